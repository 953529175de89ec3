import json

import pytest

from runlake_ingest.runs.paths import stem_of
from support import SAMPLES, ingested, rows
from writers import curve, event_file, jsonl, trainer_state, write

CONFIG = "lr: 0.001\nbatch_size: 8\nepochs: 3\nseed: 1\n"


def files_by_run(lake, root):
    found = rows(
        lake, "select run, list(path order by path) from sources where run is not null group by 1"
    )
    return {run: [path.removeprefix(f"{root}/") for path in paths] for run, paths in found}


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("args_x.yaml", "summary_x.csv", True),
        ("x_train_loss.csv", "x_val_acc.csv", True),
        ("slurm-12.out", "slurm-12.err", True),
        ("train.log", "train.log.1", True),
        ("x.log", "x.log.gz", True),
        ("slurm-12.out", "slurm-13.out", False),
        ("lr0.1.log", "lr0.01.log", False),
        ("seed1.log", "seed2.log", False),
        ("bert_train.log", "gpt_train.log", False),
        ("run.a", "run.b", False),
    ],
)
def test_names_of_one_run(a, b, same):
    assert (stem_of(a) == stem_of(b)) == same


def test_loose_logs_are_separate_runs_with_their_own_configs(tmp_path, logs):
    for name in ("x", "y"):
        jsonl(logs / f"{name}.jsonl", curve([1, 2]))
    write(logs / "args_x.yaml", CONFIG)
    write(logs / "other.yaml", CONFIG)
    assert files_by_run(ingested(tmp_path, logs), logs) == {
        "x": ["args_x.yaml", "x.jsonl"],
        "y": ["y.jsonl"],
    }


def test_loose_logs_share_a_plain_config(tmp_path, logs):
    for name in ("seed1", "seed2"):
        jsonl(logs / f"{name}.jsonl", curve([1, 2]))
    write(logs / "config.yaml", CONFIG)
    assert rows(ingested(tmp_path, logs), "select run, lr from runs order by 1") == [
        ("seed1", 0.001),
        ("seed2", 0.001),
    ]


def test_an_output_folder_is_one_run(tmp_path, logs):
    out = logs / "exp"
    trainer_state(out / "checkpoint-2", curve([1, 2]))
    jsonl(out / "logs" / "train.jsonl", curve([1, 2, 3]))
    event_file(out / "tensorboard", curve([1, 2, 3]))
    write(out / ".hydra" / "config.yaml", CONFIG)
    lake = ingested(tmp_path, logs)
    assert rows(lake, "select run, count(*) from sources group by 1") == [("exp", 4)]
    assert rows(lake, "select path, last_step from runs") == [(str(out), 3)]


def test_a_log_that_disagrees_with_the_folder_is_another_run(tmp_path, logs):
    trainer_state(logs / "exp", curve([1, 2, 3]))
    jsonl(logs / "exp" / "baseline.jsonl", curve([1, 2, 3], level=5))
    assert sorted(files_by_run(ingested(tmp_path, logs), logs)) == ["exp", "exp/baseline"]


def test_several_runs_under_a_config_do_not_merge(tmp_path, logs):
    write(logs / "config.yaml", CONFIG)
    for name in ("a", "b"):
        event_file(logs / "runs" / name, curve([1, 2]))
    lake = ingested(tmp_path, logs)
    assert rows(lake, "select run, count(*) from steps group by 1 order by 1") == [
        ("runs/a", 2),
        ("runs/b", 2),
    ]


def test_a_folder_used_twice_holds_two_runs(tmp_path, logs):
    event_file(logs / "exp", curve([1, 2, 3]), start=1_700_000_000)
    event_file(logs / "exp", curve([1, 2], level=2), start=1_700_001_000)
    event_file(logs / "exp", curve([3, 4], level=2), start=1_700_002_000)
    assert rows(ingested(tmp_path, logs), "select run, last_step from runs order by 1") == [
        ("exp", 3),
        ("exp#2", 4),
    ]


def test_two_writers_at_once_are_one_run(tmp_path, logs):
    for host in (1, 2):
        event_file(logs / "exp", curve([1, 2, 3], level=host), suffix=f".{host}")
    assert rows(ingested(tmp_path, logs), "select run, restarts from runs") == [("exp", 0)]


def test_a_history_in_several_checkpoints_is_stored_once(tmp_path, logs):
    for last in (2, 9, 10):
        trainer_state(logs / f"checkpoint-{last}", curve(range(1, last + 1)))
    counts = "(select count(*) from metrics), (select count(*) from superseded)"
    query = f"select {counts}, restarts from runs"
    assert rows(ingested(tmp_path, logs), query) == [(10, 0, 0)]


def test_checkpoints_that_disagree(tmp_path, logs):
    for folder, planned in (("resumed", 100), ("reused", 50)):
        trainer_state(logs / folder / "checkpoint-4", curve([1, 2, 3, 4]), max_steps=100)
        later = curve([1, 2]) + curve([3, 4, 5], level=2)
        trainer_state(logs / folder / "checkpoint-5", later, max_steps=planned)
    assert rows(
        ingested(tmp_path, logs), "select run, last_step, restarts from runs order by 1"
    ) == [
        ("resumed", 5, 1),
        ("reused", 4, 0),
        ("reused#2", 5, 0),
    ]


def test_results_join_the_run_whose_checkpoint_they_score(tmp_path, logs):
    trainer_state(logs / "tuned" / "checkpoint-2", curve([1, 2]))
    lake = ingested(tmp_path, logs)
    for name, model in (("a", "/scratch/job/tuned/checkpoint-2"), ("b", "some-org/tuned")):
        results = {
            "results": {"piqa": {"acc": 0.7, "acc_stderr": 0.01}},
            "versions": {"piqa": 0},
            "config": {"model": "hf", "model_args": f"pretrained={model}", "num_fewshot": 0},
        }
        lake.ingest(write(tmp_path / "scores" / f"{name}.json", json.dumps(results)))
    assert rows(lake, "select step, task, value from evals where run = 'tuned'") == [
        (2, "piqa", 0.7)
    ]
    assert rows(lake, "select count(*) from runs") == [(2,)]


def test_a_parent_or_child_folder_adds_no_copy(tmp_path, logs):
    trainer_state(logs / "exp" / "checkpoint-2", curve([1, 2]))
    lake = ingested(tmp_path, logs / "exp" / "checkpoint-2")
    before = rows(lake, "from runs")
    for source in (logs, logs / "exp"):
        assert lake.ingest(source).unchanged == ["exp"]
    assert rows(lake, "from runs") == before
    fresh = ingested(tmp_path / "fresh", logs)
    assert rows(fresh, "select run_id from runs") == rows(lake, "select run_id from runs")


def test_names_are_unique_across_sources(tmp_path, logs):
    paths = [jsonl(logs / team / "exp" / "metrics.jsonl", curve([1, 2])) for team in "ab"]
    lake = ingested(tmp_path, *(path.parent for path in paths))
    assert rows(lake, "select run from runs order by 1") == [("exp",), ("exp#2",)]


def test_a_file_on_another_counter_does_not_mix_into_the_curve(tmp_path, logs):
    trainer_state(logs, curve([100, 200, 300, 400]))
    table = "epoch,train_loss,reward,val_loss\n1,1.3,5,2.5\n2,1.1,6,1.5\n"
    for content in (table, table.replace("1.1", "1.0")):
        write(logs / "results.csv", content)
        lake = ingested(tmp_path, logs)
        assert rows(lake, "select list(step order by step) from steps") == [([100, 200, 300, 400],)]
        assert rows(lake, "select distinct phase from metrics where key = 'reward'") == [("aux",)]
        evals = rows(lake, "select step, epoch, value from evals order by epoch")
        assert evals == [(None, 1, 2.5), (None, 2, 1.5)]
    assert rows(lake, "select value from superseded where reason = 'overwritten'") == [(1.1,)]


def test_another_trainers_log_in_an_output_folder_is_another_run(tmp_path, logs):
    trainer_state(logs, curve([1, 2]))
    write(logs / "old.log", (SAMPLES / "fairseq" / "train.log").read_text())
    found = rows(ingested(tmp_path, logs), "select framework from runs order by 1")
    assert found == [("fairseq",), ("huggingface",)]


def test_an_error_stream_tells_how_its_own_job_ended(tmp_path, logs):
    killed = (SAMPLES / "stderr" / "job-7.err").read_text()
    for name in ("a/job-7.err", "b/job-6.err"):
        write(logs / name, killed)
        jsonl((logs / name).with_name("job-7.out"), curve([1, 2]))
    found = rows(ingested(tmp_path, logs), "select run, status from runs order by 1")
    assert found == [("a/job-7", "failed"), ("b/job-7", "unknown")]


@pytest.mark.parametrize("names", [("metrics", "test_metrics"), ("x", "x_test")])
def test_a_file_of_test_figures_is_no_part_of_the_training_curve(tmp_path, logs, names):
    write(logs / f"{names[0]}.csv", "step,loss\n1,0.5\n2,0.4\n")
    write(logs / f"{names[1]}.csv", "step,loss\n2,0.7\n")
    found = rows(ingested(tmp_path, logs), "select task, value from metrics order by value")
    assert found == [(None, 0.4), (None, 0.5), ("test", 0.7)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("eval_results.csv", "epoch,weights,iou\n1,train/a.pt,0.5\n2,train/b.pt,0.7\n"),
        ("eval_results.jsonl", '{"epoch": 1, "weights": "train/a.pt", "iou": 0.5}\n'),
    ],
)
def test_a_path_among_evaluations_names_no_split(tmp_path, logs, name, text):
    write(logs / name, text)
    assert rows(ingested(tmp_path, logs), "select distinct phase from metrics") == [("eval",)]


@pytest.mark.parametrize(("losses", "doubted"), [([0.71, 0.66], ["exp#2"]), ([0.7, 0.6], [])])
def test_a_log_that_fits_none_of_a_folders_runs_is_doubted(tmp_path, logs, losses, doubted):
    for start, values in ((1_700_000_000, [0.7, 0.6]), (1_700_001_000, [0.72, 0.65])):
        event_file(
            logs / "exp", [{"step": n, "loss": v} for n, v in enumerate(values, 1)], start=start
        )
    write(logs / "exp" / "metrics.csv", f"step,loss\n1,{losses[0]}\n2,{losses[1]}\n")
    found = rows(ingested(tmp_path, logs), "select run from doubts where kind = 'run'")
    assert [run for (run,) in found] == doubted
