"""A run needs evidence that something was trained, evaluated or started, or the user's word."""

import sqlite3
from contextlib import closing

import pytest

from support import ingested, rows
from writers import curve, event_file, jsonl, write

CONFIG = "lr: 0.001\nbatch_size: 8\nepochs: 3\n"
TABLE = "step,loss\n1,0.9\n2,0.7\n"
WANDB_CONFIG = "wandb_version: 1\nlr:\n  value: 0.1\n"


def names(lake):
    return [name for (name,) in rows(lake, "select run from runs order by 1")]


def test_what_a_project_holds_besides_its_runs(tmp_path, logs):
    files = {
        "train.py": "import torch\n",
        "config.yaml": CONFIG,
        "config.py": "lr = 0.1\nepochs = 3\n",
        "train.sh": "python train.py --lr 0.1\npython train.py --lr 0.2\n",
        "configs/small.yaml": CONFIG,
        "recipes/sft/config.yaml": CONFIG,
        "model.pt": "weights",
        "wandb/sweep-abc/config-one.yaml": WANDB_CONFIG,
        "tests/test_loop.py": "",
        "tests/expected/metrics.csv": TABLE,
        "src/fixtures/metrics.csv": TABLE,
        "runs/a/metrics.csv": TABLE,
        "runs/a/metrics.csv.tmp": TABLE,
        "runs/a/.metrics.csv.Xy12Ab": TABLE,
        "runs/a/metrics.csv~": TABLE,
        "runs/a/.~tmp~/metrics.csv": TABLE,
    }
    for name, text in files.items():
        write(logs / name, text)
    lake = ingested(tmp_path, logs)
    assert (names(lake), rows(lake, "from configs")) == (["runs/a"], [])
    assert len(lake.ingest(logs).skipped) == len(files) - 1


def test_a_config_alone_is_a_run_only_for_hydra_or_wandb_or_beside_weights(tmp_path, logs):
    files = {
        "hydra/.hydra/config.yaml": CONFIG,
        "wandb/run-20250101_090000-abc/files/config.yaml": WANDB_CONFIG,
        "lightning_logs/version_3/hparams.yaml": CONFIG,
        "detect/train2/args.yaml": CONFIG,
        "trained/config.yaml": CONFIG,
        "trained/weights/best.pt": "weights",
    }
    for name, text in files.items():
        write(logs / name, text)
    assert names(ingested(tmp_path, logs)) == [
        "hydra",
        "trained",
        "wandb/run-20250101_090000-abc",
    ]


@pytest.mark.parametrize("source", ["configs/small.yaml", "configs/s*.yaml"])
def test_a_named_config_is_a_run_and_stays_one(tmp_path, logs, source):
    for name in ("small", "large"):
        write(logs / "configs" / f"{name}.yaml", CONFIG)
    assert names(ingested(tmp_path, logs)) == []
    assert names(ingested(tmp_path, logs / source)) == ["configs/small"]
    assert names(ingested(tmp_path, logs, reread=True)) == ["configs/small"]


@pytest.mark.parametrize("name", ["fixtures/metrics.csv", "metrics.csv.tmp"])
def test_a_named_file_is_read_whatever_it_is_called(tmp_path, logs, name):
    lake = ingested(tmp_path, write(logs / name, TABLE))
    assert rows(lake, "select count(*) from steps") == [(2,)]


def test_a_config_is_no_run_once_runs_appear_below_it(tmp_path, logs):
    write(logs / "config.yaml", CONFIG)
    lake = ingested(tmp_path, logs)
    assert names(lake) == ["sources"]
    for level, name in enumerate(("sweep/a", "sweep/b")):
        jsonl(logs / name / "metrics.jsonl", curve([1, 2], level))
    assert lake.ingest(logs).ended == ["sources"]
    assert names(lake) == ["sweep/a", "sweep/b"]


def test_an_output_folder_may_be_called_train(tmp_path, logs):
    for level, name in enumerate(("detect/train", "detect/train2", "segment/train")):
        event_file(logs / name, curve([1, 2], level))
    jsonl(logs / "segment/train/results.jsonl", curve([1, 2], 2))
    for split in ("train", "eval"):
        event_file(logs / "estimator" / split, curve([1, 2], 3))
    write(logs / "estimator/train/log.txt", "started\n")
    found = names(ingested(tmp_path, logs))
    assert found == ["detect/train", "detect/train2", "estimator", "segment/train"]


def test_a_placeholder_is_no_evidence(tmp_path, logs):
    event_file(logs / "lightning_logs/version_0", [{"step": 0, "hp_metric": -1}])
    assert names(ingested(tmp_path, logs)) == []


def test_datasets_and_other_programs_files_neither_fail_nor_become_runs(tmp_path, logs):
    films = [f"{n},Return of the Score {n} ({1950 + n}),Drama" for n in range(1, 30)]
    mail = "From a@example.org Mon Jan  5 10:00:00 2026\nX-Spam-Status: score=0.{0} required=5\n\n"
    files = {
        "films.csv": "\n".join(["id,title,genre", '0,"Loss, The (1949)",Drama', *films, ""]),
        "inbox.txt": "".join(mail.format(n) for n in range(1, 30)),
        "shop.json": "[\n" + "".join(f'{{"note": "step {n} cost 0.{n}"}},\n' for n in range(1, 9)),
        "Dockerfile": "FROM base\nRUN python src/train.py\nEXPOSE 8000\n",
        "graph.meta": "".join(f"\n\x12\x04step {n}\x12\x04 loss: 0.{n}" for n in range(99, 1, -1)),
    }
    for name, text in files.items():
        write(logs / name, text)
    with closing(sqlite3.connect(logs / "shop.db")) as database:
        database.execute("create table orders (item)")
    with open(logs / "shop.db", "ab") as file:
        file.write(b"\r\n")
    found = rows(ingested(tmp_path, logs), "select status, count(*) from sources group by 1")
    assert found == [("skipped", 6)]
