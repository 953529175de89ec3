"""A run stays itself, whatever happens to its files."""

import gzip
import json
import shutil
from collections import Counter
from itertools import cycle, pairwise

import pytest

from scheduled.trainings import (
    KINDS,
    STREAMS,
    config,
    copy,
    curves,
    doubts,
    events,
    json_lines,
    labels,
    losses,
    move,
    printed,
    state,
    table,
    train,
)
from support import SAMPLES
from tracker_files import START

pytestmark = pytest.mark.usefixtures("in_process")


slow = pytest.mark.integration
# In which an original and its copy go on, with an ingest at each space.
ORDERS = ["exp backup", "exp+backup", "backup exp"]


def cases(names, quick, *others):
    """The first case in the quick tier, and the others in the integration tier."""
    whole = (case if isinstance(case, tuple) else (case,) for case in others)
    return pytest.mark.parametrize(names, [quick, *(pytest.param(*c, marks=slow) for c in whole)])


def kinds(quick, among=KINDS, **ways):
    """Each kind of file, with the values of one more parameter in turn."""
    ordered = [quick, *(kind for kind in among if kind != quick)]
    if not ways:
        return cases("kind", *ordered)
    [(name, values)] = ways.items()
    return cases(("kind", name), *zip(ordered, cycle(values)))


def begin(site, kind, points, folder="exp"):
    train(site, kind, folder, points, lr=0.1)
    site.ingest()
    site.lake.tag(folder, "best")


def is_settled(site):
    """Neither another ingest nor a new reading of every file changes a row."""
    before = site.tables()
    assert site.ingest().files_read == 0
    site.ingest(reread=True)
    return site.tables() == before


@kinds("checkpoints", last=[12, 8])
def test_a_moved_folder_is_the_same_run(local, kind, last):
    begin(local, kind, losses(1, 8))
    [before] = local.tables()["runs"]
    move(local, "exp", "archive/march")
    train(local, kind, "archive/march", losses(1, last))
    assert local.ingest().new == []
    assert (curves(local), labels(local)) == ({"exp": losses(1, last)}, {"exp": (["best"], 0.1)})
    tables = local.tables()
    assert tables["runs"][0]["run_id"] == before["run_id"]
    paths = [row["path"] for row in tables["runs"] + tables["sources"]]
    assert all(path.startswith(f"{local.logs}/archive/march") for path in paths)
    assert tables["superseded"] == []
    assert is_settled(local)


@slow
def test_a_renamed_run_moves_there_and_back(site):
    begin(site, "csv", losses(1, 8))
    site.lake.rename("exp", "mine")
    for old, new in (("exp", "other"), ("other", "exp")):
        move(site, old, new)
        site.ingest()
        assert (curves(site), labels(site)) == ({"mine": losses(1, 8)}, {"mine": (["best"], 0.1)})
        assert site.tables()["runs"][0]["path"].startswith(f"{site.logs}/{new}")


@slow
@kinds("jsonl", relocate=[move, copy])
def test_a_removed_run_stays_out_at_its_new_place(local, kind, relocate):
    begin(local, kind, losses(1, 8))
    local.lake.remove("exp")
    relocate(local, "exp", "other")
    assert local.ingest().new == []
    train(local, kind, "other", losses(1, 12))
    assert (local.ingest().new, curves(local)) == ([], {})
    assert local.ingest(restore=True).new == ["exp"]
    assert (curves(local), labels(local)) == ({"exp": losses(1, 12)}, {"exp": (["best"], 0.1)})


@slow
def test_a_new_training_in_a_removed_runs_place_is_shown(local):
    begin(local, "csv", losses(1, 8))
    local.lake.remove("exp")
    train(local, "csv", "exp", losses(2, 8), lr=0.2)
    local.ingest()
    assert (curves(local), labels(local)) == ({"exp": losses(2, 8)}, {"exp": ([], 0.2)})


@slow
@kinds("printed")
def test_a_copy_is_the_same_run_whichever_grows(local, kind):
    begin(local, kind, losses(1, 8))
    copy(local, "exp", "backup")
    assert local.ingest().new == []
    for folder, last in (("exp", 12), ("backup", 12), ("backup", 16), ("exp", 20)):
        train(local, kind, folder, losses(1, last))
        local.ingest()
        assert (curves(local), labels(local)) == (
            {"exp": losses(1, last)},
            {"exp": (["best"], 0.1)},
        )
    assert local.tables()["superseded"] == []
    assert is_settled(local)


@cases(
    ("kind", "order"),
    ("csv", "backup exp"),
    *zip(["printed", "jsonl", "events", "state"], cycle(ORDERS)),
    *(("checkpoints", order) for order in ORDERS),
)
def test_a_copy_that_diverges_is_a_run_of_its_own(local, kind, order):
    begin(local, kind, losses(1, 8))
    copy(local, "exp", "backup")
    local.ingest()
    wanted = {"exp": losses(1, 12), "backup": losses(1, 8) | losses(2, 16, first=9)}
    for together in order.split():
        for folder in together.split("+"):
            train(local, kind, folder, wanted[folder])
        local.ingest()
    assert curves(local) == wanted
    assert labels(local) == {"exp": (["best"], 0.1), "backup": ([], 0.1)}
    assert is_settled(local)


@slow
@pytest.mark.parametrize("order", ORDERS)
def test_a_copy_that_goes_on_in_other_files_is_a_run_of_its_own(local, order):
    begin(local, "events", losses(1, 8))
    copy(local, "exp", "backup")
    local.ingest()
    seeds = {"exp": 1, "backup": 2}
    for together in order.split():
        for folder in together.split("+"):
            data = events(losses(seeds[folder], 12, first=9), START + 100)
            local.write(f"{folder}/events.out.tfevents.1700000100.{folder}", data)
        local.ingest()
    assert curves(local) == {name: losses(1, 8) | losses(n, 12, 9) for name, n in seeds.items()}


@kinds("events", [*STREAMS, "state"])
def test_runs_that_share_their_first_steps_are_two(local, kind):
    twin = losses(1, 70) | losses(2, 80, first=71)
    begin(local, kind, losses(1, 80))
    train(local, kind, "twin", twin, lr=0.1)
    local.ingest()
    assert curves(local) == {"exp": losses(1, 80), "twin": twin}


@slow
def test_equal_steps_under_other_settings_are_another_run(local):
    begin(local, "csv", losses(1, 8))
    train(local, "csv", "twin", losses(1, 8), lr=0.2)
    local.ingest()
    assert labels(local) == {"exp": (["best"], 0.1), "twin": ([], 0.2)}


@slow
def test_a_schedule_that_runs_share_is_no_sign_of_a_copy(local):
    schedule = table(losses(7, 8)).replace(b"loss", b"lr")
    for seed, folder in enumerate("ab", 1):
        local.write(f"{folder}/lr.csv", schedule)
        local.ingest()
        local.write(f"{folder}/loss.csv", table(losses(seed, 8)))
        local.ingest()
    assert sorted(curves(local).values(), key=str) == [losses(1, 8), losses(2, 8)]
    assert len(local.tables()["metrics"]) == 32


@kinds("csv", order=["config log", "config+log", "log config"])
def test_a_new_training_in_the_folder_is_a_new_run(local, kind, order):
    begin(local, kind, losses(1, 12))
    for together in order.split():
        if "config" in together:
            local.write("exp/config.yaml", config(0.2))
        if "log" in together:
            train(local, kind, "exp", losses(2, 4))
        local.ingest()
    train(local, kind, "exp", losses(2, 16))
    local.ingest()
    assert curves(local) == {"exp": losses(1, 12), "exp#2": losses(2, 16)}
    assert labels(local) == {"exp": (["best"], 0.1), "exp#2": ([], 0.2)}
    assert (local.tables()["superseded"], doubts(local)) == ([], [])
    assert is_settled(local)


@slow
@pytest.mark.parametrize("order", ["config+log", "config log", "log config"])
def test_a_new_event_file_leaves_the_old_run_its_config_and_results(local, order):
    local.write("exp/eval_results.json", json.dumps({"eval_loss": 1, "eval_f1": 0.1}).encode())
    begin(local, "events", losses(1, 8))
    for together in order.split():
        if "config" in together:
            local.write("exp/config.yaml", config(0.2))
        if "log" in together:
            local.write(
                "exp/events.out.tfevents.1700009000.host", events(losses(2, 8), START + 9e3)
            )
        local.ingest()
    local.write("exp/eval_results.json", json.dumps({"eval_loss": 2, "eval_f1": 0.2}).encode())
    local.ingest()
    assert labels(local) == {"exp": (["best"], 0.1), "exp#2": ([], 0.2)}
    scores = {row["run"]: row["value"] for row in local.tables()["metrics"] if "f1" in row["key"]}
    assert scores == {"exp": 0.1, "exp#2": 0.2}


@slow
@pytest.mark.parametrize("last", [4, 8, 12])
def test_a_schedule_that_a_new_training_writes_again_is_its_own(local, last):
    for seed, count in ((1, 8), (2, last)):
        local.write("exp/loss.csv", table(losses(seed, count)))
        local.write("exp/lr.csv", table(losses(7, count)).replace(b"loss", b"lr"))
        local.ingest()
    local.ingest()
    rates = Counter(row["run"] for row in local.tables()["metrics"] if row["metric"] == "lr")
    assert sorted(rates.items()) == list(zip(sorted(curves(local)), (8, last), strict=True))


@slow
def test_runs_side_by_side_each_keep_the_config_that_they_began_with(local):
    for seed in (1, 2, 3):
        local.write("config.yaml", config(seed))
        local.write(f"seed{seed}.log", printed(losses(seed, 8)))
        local.ingest()
    assert labels(local) == {f"seed{seed}": ([], seed) for seed in (1, 2, 3)}


@slow
def test_a_config_that_changes_while_its_run_goes_on_is_that_runs(local):
    begin(local, "csv", losses(1, 8))
    local.write("exp/config.yaml", config(0.2))
    local.ingest()
    train(local, "csv", "exp", losses(1, 12))
    local.ingest()
    train(local, "csv", "exp", losses(2, 8), lr=0.3)
    local.ingest()
    assert labels(local) == {"exp": (["best"], 0.2), "exp#2": ([], 0.3)}


@slow
@kinds("jsonl", ["printed", "csv", "jsonl", "state"])
def test_a_new_training_that_begins_as_the_old_one_did_takes_nothing_from_it(local, kind):
    begin(local, kind, losses(1, 12))
    train(local, kind, "exp", losses(1, 6))
    local.ingest()
    assert curves(local) == {"exp": losses(1, 12)}
    second = losses(1, 7) | losses(2, 14, first=8)
    train(local, kind, "exp", second)
    local.ingest()
    assert curves(local) == {"exp": losses(1, 12), "exp#2": second}
    assert doubts(local) == ["exp"]


@slow
@kinds("csv")
def test_a_folder_that_is_moved_away_and_then_used_again(local, kind):
    begin(local, kind, losses(1, 8))
    move(local, "exp", "exp-old")
    train(local, kind, "exp", losses(2, 8), lr=0.2)
    local.ingest()
    assert curves(local) == {"exp": losses(1, 8), "exp#2": losses(2, 8)}
    assert labels(local) == {"exp": (["best"], 0.1), "exp#2": ([], 0.2)}
    assert is_settled(local)


@slow
def test_a_run_that_is_moved_over_another_leaves_that_one_whole(local):
    train(local, "csv", "latest", losses(2, 8), lr=0.2)
    begin(local, "csv", losses(1, 8))
    move(local, "exp", "latest")
    local.ingest()
    assert curves(local) == {"exp": losses(1, 8), "latest": losses(2, 8)}
    assert labels(local) == {"exp": (["best"], 0.1), "latest": ([], 0.2)}


@kinds("printed")
def test_two_hosts_that_take_turns_under_one_path_stay_two_runs(local, kind):
    begin(local, kind, losses(1, 8))
    for seed, last in ((2, 8), (1, 8), (2, 12), (1, 16), (2, 12)):
        local.delete("exp")
        train(local, kind, "exp", losses(seed, last), lr=seed / 10)
        local.ingest()
        assert labels(local) == {"exp": (["best"], 0.1), "exp#2": ([], 0.2)}
    assert curves(local) == {"exp": losses(1, 16), "exp#2": losses(2, 12)}
    assert local.tables()["superseded"] == []


def rotate(site, name, kept=2, pack=None):
    """As logrotate does: each piece moves up by one, and the oldest expires."""
    fs = site.store.fs
    names = [name, *(f"{name}.{n}{'.gz' if pack else ''}" for n in range(1, kept + 1))]
    for old, new in reversed(list(pairwise(names))):
        if fs.exists(f"{site.logs}/{old}"):
            data = fs.cat_file(f"{site.logs}/{old}")
            site.write(new, pack(data) if pack and old == name else data)
            site.delete(old)


@cases(
    ("name", "spell", "pack"),
    ("exp/train.log", printed, gzip.compress),
    ("exp/metrics.jsonl", json_lines, None),
    ("jobs/llama.out", printed, None),
)
def test_a_log_rotated_by_rename_is_one_curve(local, name, spell, pack):
    for first in range(1, 33, 8):
        local.write(name, spell(losses(1, first + 5, first)))
        local.ingest()
        local.write(name, spell(losses(1, first + 7, first)))
        rotate(local, name, pack=pack)
    local.ingest()
    assert list(curves(local).values()) == [losses(1, 32)]
    assert (local.tables()["superseded"], doubts(local)) == ([], [])
    assert is_settled(local)


def table_rows(first, last):
    points = losses(1, last, first)
    return "".join(f"{step},{value}\n" for step, value in points.items()).encode()


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_rotated_table_takes_its_header_from_the_oldest_piece(local, is_watched):
    for first in (1, 9, 17):
        rotate(local, "exp/metrics.csv")
        local.write("exp/metrics.csv", b"step,loss\n" * (first == 1) + table_rows(first, first + 7))
        if is_watched or first == 17:
            local.ingest()
    assert list(curves(local).values()) == [losses(1, 24)]
    assert (local.tables()["superseded"], doubts(local)) == ([], [])
    assert is_settled(local)


def test_a_rotated_table_whose_header_has_expired_is_a_doubt(local):
    local.write("exp/metrics.csv.1", table_rows(9, 16))
    local.write("exp/metrics.csv", table_rows(17, 24))
    local.ingest()
    assert local.rows("select distinct kind from doubts") == [("skipped",)]


def test_a_run_that_was_moved_and_had_its_first_value_edited_stays_itself(local):
    local.write("exp/metrics.csv", b"step,loss\n%d,999\n" % min(losses(1, 1)) + table_rows(2, 12))
    local.ingest()
    local.delete("exp")
    local.write("kept/exp1/metrics.csv", b"step,loss\n" + table_rows(1, 12))
    local.ingest()
    assert curves(local) == {"exp": losses(1, 12)}
    assert local.rows("select value, reason from superseded") == [(999, "overwritten")]


@cases(
    ("kind", "first", "last"),
    ("csv", 11, 16),
    ("printed", 3, 14),
    ("jsonl", 6, 30),
    ("events", 5, 14),
)
def test_a_run_that_was_moved_and_lost_its_first_rows_stays_itself(local, kind, first, last):
    begin(local, kind, losses(1, 14))
    local.delete("exp")
    train(local, kind, "kept/exp1", losses(1, last, first), lr=0.1)
    assert local.ingest().new == []
    assert (curves(local), labels(local)) == ({"exp": losses(1, last)}, {"exp": (["best"], 0.1)})
    assert is_settled(local)


@cases(("count", "edited", "last"), (4, 10, 4), (3, 20, 3), (6, 30, 12), (20, None, 20))
def test_a_short_run_that_was_moved_and_edited_stays_itself(local, count, edited, last):
    begin(local, "csv", losses(1, count))
    local.delete("exp")
    points = losses(1, last) | ({edited: 7.0} if edited else {})
    if not edited:
        del points[20]
    train(local, "csv", "kept/exp1", points, lr=0.1)
    local.ingest()
    assert (curves(local), labels(local)) == ({"exp": points}, {"exp": (["best"], 0.1)})


def test_round_values_that_agree_by_chance_show_no_move(local):
    local.write("a/metrics.csv", table({1: 0.9, 2: 0.6, 3: 0.3, 4: 0.25}))
    local.ingest()
    local.delete("a")
    local.write("b/metrics.csv", table({1: 0.8, 2: 0.6, 3: 0.3, 4: 0.25}))
    assert local.ingest().new == ["b"]


def test_a_copy_with_too_few_values_to_show_it_is_a_doubt_until_it_differs(local):
    begin(local, "csv", losses(1, 2))
    copy(local, "exp", "second")
    local.ingest()
    assert local.rows("select run, kind from doubts") == [("second", "run")]
    train(local, "csv", "second", losses(1, 2) | losses(2, 4, first=3))
    local.ingest()
    assert local.rows("from doubts") == []


@cases(("hole", "seen_empty"), (300, False), (0, True), (200_000, True))
def test_a_log_rotated_by_copy_and_truncate_is_one_curve(local, hole, seen_empty):
    begin(local, "printed", losses(1, 6))
    local.write("exp/train.log-20260302", printed(losses(1, 8)))
    if seen_empty:
        local.write("exp/train.log", b"")
        local.ingest()
    for last in (16, 20):
        local.write("exp/train.log", bytes(hole) + printed(losses(1, last, first=9)))
        local.ingest()
    assert (curves(local), labels(local)) == ({"exp": losses(1, 20)}, {"exp": (["best"], 0.1)})
    assert local.tables()["superseded"] == []


@kinds("csv", STREAMS)
def test_a_resumed_job_that_overwrites_its_log_is_one_curve(local, kind):
    begin(local, kind, losses(1, 12))
    wanted = losses(1, 12)
    # They go on, log the last step again, and go back further than the one before.
    for seed, first, last in ((2, 13, 20), (3, 20, 24), (4, 15, 30)):
        piece = losses(seed, last, first)
        wanted = {step: loss for step, loss in wanted.items() if step < min(piece)} | piece
        if kind == "events":
            local.write("exp/events.out.tfevents.1700000000.host", events(piece, START + 99 * seed))
        else:
            train(local, kind, "exp", piece)
        local.ingest()
        assert (curves(local), labels(local)) == ({"exp": wanted}, {"exp": (["best"], 0.1)})
    assert {row["reason"] for row in local.tables()["superseded"]} == {"abandoned"}
    assert is_settled(local)


@slow
def test_a_resume_from_an_earlier_checkpoint_writes_over_the_later_ones(local):
    begin(local, "checkpoints", losses(1, 16))
    for last in (12, 20):
        wanted = losses(1, 8) | losses(2, last, first=9)
        train(local, "checkpoints", "exp", wanted)
        local.ingest()
        assert curves(local) == {"exp": wanted}
    assert doubts(local) == ["exp"]


@slow
def test_checkpoints_side_by_side_that_part_ways_are_doubted(local):
    local.write("exp/checkpoint-100/trainer_state.json", state(losses(1, 10)))
    later = losses(1, 4) | losses(2, 12, first=5)
    local.write("exp/checkpoint-120/trainer_state.json", state(later))
    local.ingest()
    assert (curves(local), doubts(local)) == ({"exp": later}, ["exp"])


@slow
def test_a_job_that_resumes_in_the_only_copy_left_is_the_same_run(local):
    begin(local, "csv", losses(1, 8))
    copy(local, "exp", "backup")
    local.ingest()
    local.delete("exp")
    train(local, "csv", "backup", losses(2, 12, first=7))
    local.ingest()
    assert curves(local) == {"exp": losses(1, 6) | losses(2, 12, first=7)}
    assert labels(local) == {"exp": (["best"], 0.1)}


@slow
@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_the_samples_of_every_format_are_known_at_another_place(local, relocate):
    def points():
        tables = local.tables("metrics", "superseded", "configs", "runs")
        return {table: Counter(row["run"] for row in rows) for table, rows in tables.items()}

    # These have too few values to show that a copy is no second run.
    few_values = {"composer", "config", "keras-tuner", "mlperf", "run-list"}
    slight = few_values if relocate is shutil.copytree else set()
    names = {folder.name for folder in SAMPLES.iterdir() if folder.is_dir()} - slight
    for name in names:
        shutil.copytree(SAMPLES / name, f"{local.logs}/old/{name}")
    local.lake.ingest(local.logs)
    before = points()
    relocate(f"{local.logs}/old", f"{local.logs}/new")
    local.lake.ingest(local.logs)
    assert points() == before


@slow
def test_a_log_with_only_its_preamble_so_far_ends_nothing(local):
    begin(local, "csv", losses(1, 8))
    for data in (b"step,loss\n", table(losses(1, 12, first=9))):
        local.write("exp/metrics.csv", data)
        local.ingest()
    assert curves(local) == {"exp": losses(1, 12)}


@slow
def test_a_first_record_that_looks_like_a_resume_may_prove_a_new_training(local):
    begin(local, "jsonl", losses(1, 12))
    sparse = {step * 5: loss for step, loss in losses(2, 6).items()}
    for count in (1, 6):
        train(local, "jsonl", "exp", dict(list(sparse.items())[:count]))
        local.ingest()
    assert curves(local) == {"exp": losses(1, 12), "exp#2": sparse}


def test_a_resume_that_begins_untrained_is_doubted(local):
    begin(local, "csv", {10 * n: 8 / n for n in range(1, 13)})
    train(local, "csv", "exp", {10 * n: 8.5 / (n - 9) for n in range(10, 20)})
    local.ingest()
    assert doubts(local) == ["exp"]
    assert local.lake.split("exp", by="attempt") == ["exp", "exp#2"]
    assert doubts(local) == []


@pytest.mark.integration
@cases(
    ("name", "spell", "grown"),
    ("metrics.csv", table, 10),
    ("train.log", printed, 10),
    ("metrics.jsonl", json_lines, 0),
)
def test_an_edit_in_the_middle_of_a_large_file_is_seen(site, name, spell, grown):
    points = {step: 2 + step / 2**17 for step in range(1, 20_001 + grown, 2)}
    before = dict(list(points.items())[:10_000])
    site.write(f"exp/{name}", spell(before))
    site.ingest()
    points[10_001] += 1
    assert len(spell(before)) > 200_000
    site.write(f"exp/{name}", spell(points))
    site.ingest()
    assert list(curves(site).values()) == [points]
    lost = [(row["step"], row["reason"]) for row in site.tables()["superseded"]]
    assert lost == [(10_001, "overwritten")]


@slow
@pytest.mark.parametrize("edit", ["first value", "row", "head", "stretch"])
def test_other_edits_make_no_new_run(local, edit):
    points = {step - 10: loss for step, loss in losses(1, 12).items()}
    begin(local, "csv", points)
    edited = {
        "first value": points | {0: 7.0},
        "row": {step: loss for step, loss in points.items() if step != 50},
        "head": {step: loss for step, loss in points.items() if step},
        "stretch": points | losses(2, 9, first=2),
    }[edit]
    train(local, "csv", "exp", edited)
    local.ingest()
    assert curves(local) == {"exp": points if edit == "head" else edited}


@slow
def test_one_run_of_a_table_is_replaced_and_the_other_goes_on(local):
    def write(**runs):
        rows = (f"{run},{s},{v}\n" for run, points in runs.items() for s, v in points.items())
        local.write("all.csv", ("run,step,loss\n" + "".join(rows)).encode())
        local.ingest()

    write(a=losses(1, 8), b=losses(2, 8))
    write(a=losses(1, 12), b=losses(3, 8))
    assert sorted(curves(local).values(), key=str) == [losses(1, 12), losses(2, 8), losses(3, 8)]
    assert is_settled(local)


def test_a_copied_export_of_runs_doubles_none(local):
    header = (SAMPLES / "run-list/wandb_export.csv").read_text().splitlines()[0]
    row = "r{0},finished,-,,,2025-01-02T10:0{0}:00.000Z,6{0},,64,0.0{0},50,3,0.2{0},0.7{0}"
    export = "\n".join([header, *map(row.format, range(1, 5)), ""]).encode()
    local.write("old/wandb_export.csv", export)
    assert len(local.ingest().new) == 4
    local.write("new/wandb_export.csv", export)
    assert local.ingest().new == []
