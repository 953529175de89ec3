"""The sample was written by DVCLive 3.49."""

import math

import numpy as np

from support import SAMPLES, ingested, read, read_points, rows


def test_what_the_real_writer_logged(tmp_path):
    lake = ingested(tmp_path, SAMPLES / "dvclive")
    assert rows(lake, "select restarts from runs") == [(0,)]
    np.testing.assert_equal(
        rows(lake, "select phase, key, step, epoch, value from metrics order by all"),
        [
            *(("eval", "val/loss", step, step // 2, 2 / (step + 1)) for step in (1, 3, 5)),
            ("summary", "best_accuracy", None, None, 0.875),
            *(
                ("train", "train/loss", step, step // 2, math.nan if step == 4 else 1 / (step + 1))
                for step in range(6)
            ),
        ],
    )
    assert rows(lake, "select count(time) from metrics") == [(3,)]
    assert rows(lake, "select count(*) from superseded") == [(0,)]
    found = dict(rows(lake, "select key, number from configs"))
    assert found == {"lr": 1e-5, "epochs": 3, "model.depth": 2}


def write_metric(logs, name, text):
    path = logs / "dvclive" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_the_key_is_the_path_and_a_damaged_line_is_left_out(logs):
    text = "timestamp\tstep\ttrain/loss\r\n1700000000500\t1\t0.5\r\n1\t2\t0.5.1\r\n1\t3\t2e-"
    path = write_metric(logs, "scalars/train/loss.tsv", text)
    found = [(point.key, point.step, point.value, point.time) for point in read_points(path)]
    assert found == [("train/loss", 1, 0.5, 1_700_000_000.5)]
    assert read(path).warnings[0].startswith("line 3 ")


def test_an_edited_file_keeps_the_split_that_only_its_path_has(logs):
    write_metric(logs, "metrics.json", '{"val": {"loss": 1}}')
    path = write_metric(logs, "plots/metrics/val/loss.tsv", "note;step;loss\nx;0;2\n;1;1\n")
    assert [point[:4] for point in read_points(path)] == [
        ("val/loss", 0, 2, "eval"),
        ("val/loss", 1, 1, "eval"),
    ]


def test_the_trainers_closing_loss_is_a_summary(logs, tmp_path):
    write_metric(logs, "plots/metrics/loss.tsv", "step\tloss\n0\t4\n1\t2\n")
    for name in ("loss", "runtime", "samples_per_second"):
        write_metric(logs, f"plots/metrics/train/{name}.tsv", f"step\t{name}\n2\t3\n")
    lake = ingested(tmp_path, logs)
    assert rows(lake, "select step, loss from steps order by 1") == [(0, 4), (1, 2)]
    assert rows(lake, "select count(*) from metrics where phase = 'summary'") == [(3,)]


def test_lightnings_step_and_epoch_folders(logs, tmp_path):
    for value, name in enumerate(("train/step", "train/epoch", "val/epoch", "val/step")):
        write_metric(logs, f"plots/metrics/{name}/acc.tsv", f"step\tacc\n9\t0.{value}\n")
    lake = ingested(tmp_path, logs)
    assert rows(lake, "select accuracy from steps") == [(0,)]
    assert rows(lake, "select task, metric, value from evals") == [("val", "accuracy", 0.2)]


def test_a_resumed_run_stays_one(logs, tmp_path):
    write_metric(logs, "plots/metrics/loss.tsv", "step\tloss\n0\t4\n1\t3\n2\t9\n1\t2\n2\t1\n")
    write_metric(logs, "metrics.json", '{"step": 2, "loss": 1}')
    write_metric(logs, "plots/custom/roc.json", '[{"step": 1, "loss": 7}, {"step": 2, "loss": 8}]')
    lake = ingested(tmp_path, logs)
    assert rows(lake, "select step, value from metrics order by 1") == [(0, 4), (1, 2), (2, 1)]
    assert rows(lake, "select restarts from runs") == [(1,)]


def test_epochs_that_arrive_late_reach_the_points_already_read(logs, tmp_path):
    write_metric(logs, "plots/metrics/train/loss.tsv", "step\tloss\n0\t4\n1\t3\n2\t2\n")
    for text in ("step\tepoch\n0\t0\n1\t0\n", "step\tepoch\n0\t0\n1\t0\n2\t1\n"):
        write_metric(logs, "plots/metrics/epoch.tsv", text)
        lake = ingested(tmp_path, logs)
    assert rows(lake, "select step, epoch from metrics order by 1") == [(0, 0), (1, 0), (2, 1)]
    assert rows(lake, "select count(*) from superseded") == [(0,)]
