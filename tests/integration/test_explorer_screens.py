"""Each screen of `runlake ui`, in a real browser."""

import os
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from browsing import (
    MARKUP,
    button,
    card,
    drag,
    listed_runs,
    pick,
    readout,
    served,
    shown_sql,
    visit,
    write_run,
)
from support import ENDLESS_QUERY, REPOSITORY, ingested, rows

SEEDS = [f"sweep/lr0.003-seed{seed}" for seed in (1, 2, 3)]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return ingested(tmp_path_factory.mktemp("examples"), REPOSITORY / "examples" / "logs")


@pytest.fixture(scope="module")
def url(lake):
    with served("-w", lake.url) as url:
        yield url


def saved(page, starter):
    with page.expect_download() as download:
        starter.click()
    return download.value.path().read_bytes()


def test_runs(page, url, lake):
    visit(page, url, screen="runs")
    expect(listed_runs(page)).to_have_count(12)
    page.keyboard.press("/")
    page.keyboard.type("SWEEP seed")
    condition = page.get_by_label("Filter by a SQL condition")
    condition.fill("lr = 0.003")
    condition.press("Enter")
    button(page, "best eval/loss").click()
    best_first = [SEEDS[2], SEEDS[0], SEEDS[1]]
    expect(listed_runs(page)).to_have_text(best_first)
    assert [row[0] for row in rows(lake, shown_sql(page, page))] == best_first

    page.reload()
    expect(listed_runs(page)).to_have_text(best_first)
    page.go_back()
    expect(listed_runs(page)).to_have_text(SEEDS)

    condition.fill("lrr > 1")
    condition.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('Nearest: "lr"')
    pick(page, "Columns", "batch_size")
    page.keyboard.press("Escape")
    expect(page.get_by_role("columnheader", name="batch_size")).to_be_visible()
    pick(page, "Group by", "lr")
    expect(page.get_by_role("row", name="lr = 0.003")).to_contain_text("mean 2.382")
    page.get_by_label("Select all").uncheck()
    page.get_by_label("lr = 0.01").check()
    expect(page.locator("footer")).to_contain_text("9 of 12 runs, 3 selected")


def test_curves(page, url, lake):
    visit(page, url, metrics="loss")
    loss, other = card(page, "train/loss"), card(page, "eval/loss")
    expect(loss.locator(".curve")).to_have_count(12)
    expect(loss).to_contain_text("cut off: reaches 415.8")
    for kind in ("restart", "nonfinite"):
        expect(loss.locator(f".{kind} > *")).to_have_count(1)
    expect(loss.locator(".finding > *")).not_to_have_count(0)
    button(page, "Abandoned").click()
    expect(loss.locator(".abandoned")).to_have_count(1)

    drag(page, loss.get_by_role("slider"), (0.3, 0.5), (0.6, 0.5))
    ends = loss.get_by_role("slider").get_attribute("aria-valuemax")
    assert 200 < float(ends) < 250
    expect(other.get_by_role("slider")).to_have_attribute("aria-valuemax", ends)
    expect(other.locator(".crosshair")).to_have_count(1)
    page.mouse.move(0, 0)

    page.get_by_label("Smoothing").fill("7")
    step, smoothed, value = readout(page, "train/loss")["resumed"]
    at = f"where run = 'resumed' and step = {step}"
    [exact] = rows(lake, f"select smoothed, value from ({shown_sql(page, loss)}) {at}")
    assert (smoothed, value) == pytest.approx(exact, rel=1e-4)
    assert smoothed != value

    button(loss, "Save chart").click()
    svg = ElementTree.fromstring(saved(page, button(loss, "Save as SVG")))
    assert {"train/loss", "resumed"} <= set(svg.itertext())
    button(loss, "Save chart").click()
    assert saved(page, button(loss, "Save as PNG")).startswith(b"\x89PNG")


def test_curves_by_tokens_seeds_and_setting(page, url, lake):
    visit(page, url, metrics="eval/loss", search="sweep", marks=False, log=True)
    panel = card(page, "eval/loss")
    pick(page, "Colour by", "lr")
    expect(page.locator(".key .legend span")).to_have_text(["0.001", "0.003", "0.01"])
    colours = "lines => new Set(lines.map(line => line.getAttribute('stroke'))).size"
    expect(panel.locator(".curve")).to_have_count(9)
    assert panel.locator(".curve").evaluate_all(colours) == 3

    button(page, "tokens").click()
    button(page, "Seed bands").click()
    expect(panel.locator(".band")).to_have_count(3)
    tokens, *band = readout(page, "eval/loss")["lr=0.003 (3 seeds)"]
    query = "select avg(value), min(value), max(value) from curves('eval/loss') "
    [exact] = rows(lake, query + f"where run like '%0.003%' and tokens = {tokens}")
    assert band == pytest.approx(exact, rel=1e-4)


def test_a_run(page, url):
    visit(page, url, screen="run", run="sgd")
    expect(card(page, "Findings")).to_contain_text("loss is NaN from step 150 to the end")
    expect(card(page, "Source files")).to_contain_text("train.log")
    expect(card(page, "Doubts")).to_be_visible()

    visit(page, url, screen="run", run=SEEDS[0])
    pick(page, "Diff against", "sweep/lr0.01-seed1")
    differing = card(page, "Settings").locator("tbody tr")
    expect(differing.first.locator("> *")).to_have_text(["lr", "0.003", "0.01"])
    expect(differing.filter(has_text="adam_beta1")).to_have_count(0)
    visit(page, url, screen="run", run="gone")
    expect(page.get_by_role("status")).to_contain_text("No run is named “gone”")


def test_a_sweep(page, url):
    visit(page, url, screen="sweep", search="sweep")
    parallel, scatter = card(page, "Parallel coordinates"), card(page, "Scatter")
    expect(parallel.locator(".curve path")).to_have_count(9)
    expect(card(page, "Importance").locator("tbody tr").first).to_contain_text(
        re.compile(r"learning_rate\d+%0.003")
    )
    # The middle of the first axis, where lr is 0.003.
    drag(page, parallel.locator(".surface"), (0.08, 0.4), (0.08, 0.7))
    expect(parallel).to_contain_text("3 of 9 runs in the ranges")
    expect(scatter.locator(".dots circle")).to_have_count(3)
    pick(page, "Across", "seed")
    expect(scatter.locator("[aria-label='x-axis label']")).to_have_text("seed")
    page.get_by_role("link", name="Draw their curves").click()
    expect(card(page, "train/loss").locator(".curve")).to_have_count(3)


def test_sql(page, url):
    visit(page, url, screen="sql")
    expect(page.locator("summary", has_text="leaderboard")).to_be_visible()
    editor = page.get_by_label("Query")
    editor.fill("select step, loss, run from ste")
    editor.press("Control+Space")
    page.get_by_role("option", name=re.compile("^steps")).click()
    page.keyboard.insert_text(" where step <= 10 and run in ('sgd', 'resumed') order by run, step")
    editor.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("4 rows")
    assert saved(page, button(page, "Download CSV")).startswith(b"step,loss,run\n5,")
    for kind, shapes in (("line", "[aria-label=line] path"), ("dots", "[aria-label=dot] circle")):
        button(page, kind).click()
        expect(page.locator(shapes)).to_have_count(2 if kind == "line" else 4)

    editor.fill(ENDLESS_QUERY)
    button(page, "Run").click()
    button(page, "Cancel").click()
    expect(page.get_by_role("status")).to_have_text("Cancelled")
    editor.fill("drop view runs")
    button(page, "Run").click()
    expect(page.get_by_role("alert")).to_contain_text("only reads")


def test_the_keyboard_and_themes(page, url):
    visit(page, url, screen="runs", smoothing="7", zoom="[", selected=["sgd"])
    page.get_by_label("resumed").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    expect(page.get_by_label("small-data/version_0")).to_be_checked()
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.locator("footer")).to_contain_text("2 selected")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Search metrics")


def test_a_folder_is_followed_as_it_grows(page, logs, tmp_path):
    scratch = tmp_path / ("longer-than-the-path-of-a-socket-" * 4)
    scratch.mkdir()
    losses = [9 if step == 5_000 else 2 + step * 7 % 11 / 10 for step in range(1, 12_001)]
    with served("--from", logs, env={**os.environ, "TMPDIR": str(scratch)}) as url:
        visit(page, url, metrics="train/loss", marks=False)
        expect(page.get_by_role("status")).to_contain_text("No runs yet")
        write_run(logs / "growing", losses[:100])
        chart = card(page, "train/loss").get_by_role("slider")
        expect(chart).to_have_attribute("aria-valuemax", re.compile(r"^101\."))
        write_run(logs / "growing", losses)
        expect(card(page, "train/loss")).to_contain_text("cut off: reaches 9 · thinned")

        visit(page, url, metrics="train/loss", marks=False, zoom=[4_950, 5_050])
        expect(card(page, "train/loss")).not_to_contain_text("thinned")
        assert readout(page, "train/loss") == {"growing": [5_002, losses[5_001]]}
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    assert list(scratch.iterdir()) == []


def test_markup_in_names_stays_text(page, logs, tmp_path):
    for number in (1, 2):
        settings = {"learning_rate": number, MARKUP: f"{MARKUP}{number}"}
        write_run(logs / f"run{number}", [3, number], "<i>x", **settings)
    lake = ingested(tmp_path, logs, project=MARKUP)
    lake.rename("run1", MARKUP)
    with served("-w", lake.url) as url:
        for view, place in (
            ({"screen": "runs", "group": f"config:{MARKUP}"}, "tr.group"),
            ({"screen": "run", "run": MARKUP, "against": ["run2"]}, ".settings"),
            ({"screen": "sql", "sql": "select run, key, value from configs"}, ".grid"),
            ({"screen": "curves", "colour": f"config:{MARKUP}"}, ".key"),
        ):
            visit(page, url, marks=False, **view)
            expect(page.locator(place).first).to_contain_text(MARKUP)
            assert page.locator("img, i:not(.muted)").count() == 0
        expect(card(page, "train/<i>x").locator(".curve")).to_have_count(2)
        assert page.title() != "taken"
