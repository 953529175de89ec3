"""Tables as people and frameworks really save them."""

import json

import pytest

from support import ingested, read, read_points, rows
from table_files import csv, curves, jsonl, write
from tracker_files import event, field, history, run_record, simple, write_events, write_wandb

TABLE = [(1, 1.0, 0.9), (2, 0.5, 0.6), (3, 0.3, 0.75)]
CURVES = {"train loss": {1: 1.0, 2: 0.5, 3: 0.3}, "eval:val val_loss": {1: 0.9, 2: 0.6, 3: 0.75}}
HEADER = "epoch,loss,val_loss"


@pytest.mark.parametrize("footer", [",0.6,0.75\n", ",,\n,0.6,0.75\n,0.29,0.12\n", ",0.6,\n"])
def test_unlabelled_rows_below_the_table_are_no_epoch(tmp_path, footer):
    lake = ingested(tmp_path, write(tmp_path, "a.csv", csv(HEADER, TABLE) + footer))
    assert rows(lake, "select count(*) from metrics where phase <> 'summary'") == [(6,)]
    assert rows(
        lake, "select max(value) from metrics where phase = 'summary' and key = 'loss'"
    ) == [(0.6,)]


@pytest.mark.parametrize("header", ["", HEADER + "\n"])
def test_tables_joined_with_their_byte_order_marks(tmp_path, header):
    text = f"\ufeff{csv(HEADER, TABLE[:2])}\ufeff{header}3,0.3,0.75\n"
    assert curves(write(tmp_path, "a.csv", text)) == CURVES


def test_json_lines_joined_with_their_byte_order_marks(tmp_path):
    records = [dict(zip(HEADER.split(","), row, strict=True)) for row in TABLE]
    text = f"\ufeff{jsonl(records[0])}\ufeff{jsonl(*records[1:])}"
    assert curves(write(tmp_path, "a.jsonl", text)) == CURVES


def test_labels_made_of_digits_stay_as_written(tmp_path):
    table = [
        (node, model, f"00{epoch}", 1 / epoch)
        for node, model in ((4410021, "007"), (4410022, "012"))
        for epoch in (1, 2, 3)
    ]
    lake = ingested(tmp_path, write(tmp_path, "a.csv", csv("ticket,model,epoch,loss", table)))
    assert rows(lake, "select distinct key, step from metrics order by 2") == [
        ("loss", step) for step in (1, 2, 3)
    ]
    assert rows(lake, "select list(value order by key) from configs group by run order by 1") == [
        (["007", "4410021"],),
        (["012", "4410022"],),
    ]


@pytest.mark.parametrize(
    ("holder", "keys", "is_curve"),
    [
        ("seed_results", [1, 2, 3], False),
        ("folds", [0, 1, 2], False),
        ("results", [42, 7, 1234], False),
        ("results", [10, 20, 50], True),
    ],
)
def test_keys_that_are_numbers_are_steps_only_if_they_count(tmp_path, holder, keys, is_curve):
    document = {holder: {key: {"val_loss": 2 + n / 8} for n, key in enumerate(keys)}}
    path = write(tmp_path, "a.json", json.dumps(document))
    steps = {step for curve in curves(path).values() for step in curve} - {None}
    assert steps == (set(keys) if is_curve else set())


def test_a_monitors_first_episode_may_be_on_the_headers_line(tmp_path):
    text = '#{"t_start": 1741079700.5}\nr,l,t-9.0,140,1.5\n-6.0,120,3.25\n'
    assert curves(write(tmp_path, "0.monitor.csv", text))["train r"] == {140: -9, 260: -6}


@pytest.mark.parametrize("said", [(0, 0), (1, 2)])
def test_mmengine_validations_stand_where_training_stood(tmp_path, said):
    times = {"data_time": 0.1, "time": 0.2}
    records = [
        record
        for epoch, step in enumerate(said, 1)
        for record in (
            {"lr": 0.1, "loss": 3 / epoch, "epoch": epoch, "step": 50 * epoch} | times,
            {"loss": 4 / epoch, "step": step} | times,
        )
    ]
    found = curves(write(tmp_path, "x/vis_data/scalars.json", jsonl(*records)))
    assert (found["train loss"], found["eval:val loss"]) == ({50: 3, 100: 1.5}, {50: 4, 100: 2})


def pairs(value):
    return [{"step": n, "loss": 1 / n, "class_recall": value} for n in range(1, 40)]


def as_events(folder):
    shape = field(2, field(2, field(1, 2)))
    tensor = field(8, field(1, 1) + shape + field(4, bytes(8)))
    pair = field(1, "class_recall") + tensor + field(9, field(1, field(1, "scalars")))
    return write_events(folder, event(1, simple("loss", 0.5), pair))


@pytest.mark.parametrize(
    "make",
    [
        as_events,
        lambda f: write_wandb(f, run_record(), *history(pairs([0.5, 0.25]))),
        lambda f: write_wandb(f, run_record(), *history(pairs([0.123456789] * 9))),
        lambda f: write(f, "a.jsonl", jsonl(*pairs([1, 2]))),
        lambda f: write(f, "a.jsonl", jsonl({"step": 0, "loss": 2}, *pairs([0.5, 0.25]))),
        lambda f: write(
            f, "a.json", json.dumps([*pairs("tensor([1, 2])"), {"step": 40, "loss": 1}])
        ),
        lambda f: write(f, "trainer_state.json", json.dumps({"log_history": pairs([0.5, 0.2])})),
        lambda f: write(f, "a.csv", 'step,loss,class_recall\n1,0.5,"tensor([0.5, 0.25])"\n'),
    ],
)
def test_several_numbers_under_one_key_are_named_as_left_out(tmp_path, make):
    entry = read(make(tmp_path)).entry
    assert "'class_recall' holds no single numbers" in entry.message
    assert [doubt.kind for doubt in entry.doubts] == ["unread"]


def test_a_header_longer_than_the_first_look_at_a_file(tmp_path):
    names = [f"{'layer' * 40}_{n}" for n in range(400)]
    text = csv(",".join(["step", "loss", *names]), [(n, 1 / n, *[0.5] * 400) for n in (1, 2)])
    assert len(curves(write(tmp_path, "a.csv", text))) == 401


@pytest.mark.parametrize("name", ["date", "time", "start_time", "finished_at"])
def test_a_spreadsheets_dates_are_no_metric(tmp_path, name):
    table = [(1, 0.5, 45730.4166666667), (2, 0.25, 45730.4791666667)]
    path = write(tmp_path, "a.csv", csv(f"epoch,loss,{name}", table))
    assert curves(path) == {"train loss": {1: 0.5, 2: 0.25}}
    if name in ("date", "time"):
        assert [point.time for point in read_points(path)] == [1741946400, 1741951800]


@pytest.mark.parametrize("seconds", [(45730, 45731), (45730.25, 45741.5), (45730.1234567, 45800)])
def test_seconds_that_look_like_a_spreadsheets_dates_stay(tmp_path, seconds):
    path = write(
        tmp_path, "a.csv", csv("epoch,loss,time", zip((1, 2), (2, 1), seconds, strict=True))
    )
    assert tuple(curves(path)["train time"].values()) == seconds


def test_full_width_digits(tmp_path):
    text = "epoch,loss,elapsed\n１/２,０．５,０:０１:００\n２/２,０．２５,０：０２：００\n"
    assert curves(write(tmp_path, "a.csv", text)) == {
        "train loss": {1: 0.5, 2: 0.25},
        "train elapsed": {1: 60, 2: 120},
    }


@pytest.mark.parametrize(
    "text",
    [
        '{"test_acc": "0.75", "version": "1.10", "url": "http://a/#b,}"}',
        '// run 3\n{"test_acc": 0.75, # final\n "version": "1.10", "url": "http://a/#b,}",\n}',
    ],
)
def test_results_that_were_edited_by_hand(tmp_path, text):
    path = write(tmp_path, "results.JSON", text)
    assert curves(path) == {"eval:test test_acc": {None: 0.75}}
    settings = {setting.key: setting.value for setting in read(path).runs[0].details.settings}
    assert settings == {"version": "1.10", "url": "http://a/#b,}"}


def test_catboosts_folder_is_one_run(tmp_path):
    folder, errors = tmp_path / "catboost_info", [14.5, 13.25, 12.125]
    write(folder, "learn_error.tsv", csv("iter,RMSE", enumerate(errors)).replace(",", "\t"))
    write(folder, "time_left.tsv", "iter\tPassed\tRemaining\n0\t1\t2\n1\t2\t1\n2\t3\t0\n")
    iterations = [
        {"learn": [error], "iteration": n, "passed_time": n, "remaining_time": 2 - n}
        for n, error in enumerate(errors)
    ]
    document = {"meta": {"learn_sets": ["learn"]}, "iterations": iterations}
    write(folder, "catboost_training.json", json.dumps(document))
    query = "select count(distinct run), count(*) filter (value > 10) from metrics"
    assert rows(ingested(tmp_path, folder), query) == [(1, 3)]


def test_a_last_row_that_is_cut_keeps_its_whole_cells_and_says_so(tmp_path):
    path = write(tmp_path, "a.csv", "epoch,loss,acc,lr\n1,0.5,0.25,0.1\n2,0.4,0.3")
    assert curves(path)["train loss"] == {1: 0.5, 2: 0.4}
    assert curves(path)["train acc"] == {1: 0.25}
    assert "last number is left out" in read(path).entry.message


def test_a_header_with_commas_above_rows_with_tabs(tmp_path):
    text = "epoch, loss, val_loss\n" + "".join("\t".join(map(str, row)) + "\n" for row in TABLE)
    assert curves(write(tmp_path, "a.txt", text)) == CURVES


def test_a_header_that_was_written_again_before_the_first_row(tmp_path):
    text = f"# {HEADER}\n{HEADER}\n{csv(HEADER, TABLE)}"
    assert curves(write(tmp_path, "a.txt", text)) == CURVES
