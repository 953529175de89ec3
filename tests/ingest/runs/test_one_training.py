"""One training in several files or folders is one run, and lookalikes stay apart."""

import json

import pytest

from runlake_ingest.files.tree import Tree
from runlake_ingest.model.facts import Place
from runlake_ingest.model.parts import MainCurve, Outline
from runlake_ingest.runs.generations import Member
from runlake_ingest.runs.grouping import group_into_runs
from support import ingested, rows
from writers import event_file, trainer_state, write

LOSSES = [2.31874, 1.90412, 1.55238, 1.31977, 1.20456]
OTHER = [5.12873, 4.40912, 3.98121, 3.51762, 3.20934]
DAY = 86_400


def log(path, values=LOSSES, *, first=1, at=None, key="loss", **place):
    reader = "tensorboard" if "events" in path else path.rpartition(".")[2]
    samples = list(enumerate(values, first))
    curve = MainCurve(key, key == "loss", first, samples[-1][0], 1, samples)
    place = Place(**{"role": "member" if reader == "tensorboard" else "loose", **place})
    end = at and at + 600
    return Member(f"/p/{path}", reader, Outline("", 0, place, len(values), curve, at, end))


def config(path, role="recipe"):
    folder, in_hydra, _ = f"/p/{path}".partition("/.hydra/")
    place = Place("config", folder) if in_hydra else Place(role)
    return Member(f"/p/{path}", "config", Outline("", 0, place, informative=True))


def groups(members, others=()):
    tree = Tree([*(member.path for member in members), *(f"/p/{path}" for path in others)])
    return group_into_runs(members, tree)


def numbered(members, others=()):
    """Each run as the digits of its members' places in the list."""
    runs = (sorted(map(members.index, group.members)) for group in groups(members, others))
    return " ".join(sorted("".join(map(str, run)) for run in runs))


CASES = {
    "equal values": ([log("a/x.csv"), log("b/events")], "01"),
    "rounded": ([log("a/x.log", [round(v, 3) for v in LOSSES]), log("b/events")], "01"),
    "another axis": ([log("a/x.csv", first=0), log("b/events")], "01"),
    "three loggers": ([log("a/x.csv"), log("b/events"), log("c/y.log")], "012"),
    "one ends early": ([log("a/x.csv", LOSSES[:4]), log("b/events")], "01"),
    "they part later": ([log("a/x.csv", [*LOSSES[:4], 1.1]), log("b/events")], "0 1"),
    "too few digits": ([log("a/x.csv", [3, 2.5, 2]), log("b/events", [3, 2.5, 2])], "0 1"),
    "one schedule": ([log("a/x.csv", key="lr"), log("b/events", key="lr")], "0 1"),
    "a week apart": ([log("a/x.csv", at=DAY), log("b/events", at=8 * DAY)], "0 1"),
    "reruns, told apart by time": (
        [
            log("a/x.csv", at=9),
            log("b/y.csv", at=999),
            log("c/events", at=999),
            log("d/events", at=9),
        ],
        "03 12",
    ),
    "a job's output, which W&B captured too": (
        [log("slurm/7.log"), log("wandb/r/files/output.log", tracker_id="wandb:/r")],
        "01",
    ),
    "two ids of one tracker": (
        [log("a/x.csv", tracker_id="t:1"), log("b/y.log", tracker_id="t:2")],
        "0 1",
    ),
    "saves": ([log(f"history_{n}.csv", LOSSES[:n]) for n in (2, 4, 5)], "012"),
    "saves in folders": ([log(f"epoch_{n}/history.csv", LOSSES[:n]) for n in (2, 5)], "01"),
    "saves of two runs": ([log("h_2.csv", OTHER[:2]), log("h_5.csv")], "0 1"),
    "only a schedule in common": (
        [log(f"history_{n}.csv", LOSSES[:n], key="lr") for n in (4, 5)],
        "0 1",
    ),
    "a rerun that got further": ([log("v0/x.csv", LOSSES[:4]), log("v1/x.csv")], "0 1"),
    "namesakes": (
        [log("runs/a/events", key="reward"), log("logs/a.log", OTHER), config("configs/a.yaml")],
        "012",
    ),
    "namesakes that disagree": ([log("runs/a/events"), log("logs/a.log", OTHER)], "0 1"),
    "a job's log": ([log("a/metrics.csv", OTHER, key="reward"), log("a/slurm-7.out")], "01"),
    "a config above two runs": (
        [config("logs/config.yaml"), log("logs/a/x.csv", OTHER, key="acc"), log("logs/b/events")],
        "1 2",
    ),
    "a config above its loggers": (
        [
            config("a/args.yaml"),
            log("a/tb/v0/events", OTHER, key="acc"),
            log("a/csv/v0/metrics.csv"),
        ],
        "012",
    ),
    "a log beside another run's folder": (
        [log("logs/a.log", OTHER, key="acc"), log("logs/b/events")],
        "0 1",
    ),
    "a folder of events above another": (
        [log("logs/events", at=9), log("runs/a/events", OTHER, key="reward", at=9999)],
        "0 1",
    ),
    "a crash alone": ([config("a/args.yaml"), config("a/job-1.err", "failure")], "01"),
    "a notebook with an error alone": ([config("a.ipynb", "failure")], ""),
    "a crash beside another log": ([log("job-1.out"), config("job-2.err", "failure")], "0 1"),
    "a crash in an output folder": ([log("a/events"), config("a/worker.1", "failure")], "0"),
    "a Hydra job": (
        [config("j/.hydra/config.yaml"), log("j/parts/a.csv"), log("j/parts/b.csv", OTHER)],
        "012",
    ),
    "a Hydra job that trains twice": (
        [config("j/.hydra/config.yaml"), log("j/f0/events"), log("j/f1/events", OTHER)],
        "01 02",
    ),
    "a Hydra job in another": (
        [config("j/.hydra/config.yaml"), config("j/0/.hydra/config.yaml"), log("j/0/a/x.csv")],
        "0 12",
    ),
}


@pytest.mark.parametrize(("members", "runs"), CASES.values(), ids=CASES)
def test_grouping(members, runs):
    assert numbered(members) == runs
    assert not any(group.doubts for group in groups(members))


def test_a_job_that_wrote_into_the_project_does_not_own_it():
    members = [config(".hydra/config.yaml"), log("a/x.csv"), log("b/x.csv", OTHER)]
    assert numbered(members, ["train.py"]) == "0 1 2"


def records(values):
    return [{"step": step, "loss": loss} for step, loss in enumerate(values, 1)]


def test_a_state_and_its_events_far_apart_give_each_point_once(tmp_path, logs):
    trainer_state(logs / "results" / "checkpoint-5", records(LOSSES))
    lake = ingested(tmp_path, logs)
    lake.tag("results", "mine")
    event_file(logs / "tb" / "x", records(LOSSES))
    ingested(tmp_path, logs)
    assert rows(lake, "select run, tags from runs") == [("results", ["mine"])]
    assert rows(lake, "select list(value order by step) from metrics") == [(LOSSES,)]


def test_a_log_that_fits_two_reruns_is_a_doubt(tmp_path, logs):
    for name in "ab":
        trainer_state(logs / name, records(LOSSES))
    event_file(logs / "c", records(LOSSES))
    lake = ingested(tmp_path, logs)
    assert rows(lake, "select count(*) from runs") == [(3,)]
    doubted = "select run from doubts where detail like '%so has another log%' order by 1"
    assert rows(lake, doubted) == [("a",), ("b",)]


def test_a_history_written_whole_at_each_save(tmp_path, logs):
    for count in (2, 4, 5):
        table = "".join(f"{n},{loss}\n" for n, loss in enumerate(LOSSES[:count], 1))
        write(logs / f"history_epoch_{count}.csv", f"epoch,loss\n{table}")
        lake = ingested(tmp_path, logs)
    assert rows(lake, "select restarts from runs") == [(0,)]
    assert rows(lake, "select list(value order by step) from metrics") == [(LOSSES,)]


def test_loggers_that_share_only_a_lesser_series(tmp_path, logs):
    table = "".join(f"{n},{1 / n},{score / 9}\n" for n, score in enumerate(LOSSES, 1))
    write(logs / "a/results.csv", f"epoch,lr,val_acc\n{table}")
    scores = [{"step": n, "val_acc": score / 9} for n, score in enumerate(LOSSES, 1)]
    event_file(logs / "b", scores)
    assert rows(ingested(tmp_path, logs), "select count(distinct run), count(*) from evals") == [
        (1, 5)
    ]


def test_a_jobs_output_repeats_its_log_file(tmp_path, logs):
    lines = (f"2025-01-31 09:0{n}:00 step {n} loss {x}\n" for n, x in enumerate(LOSSES, 1))
    text = "".join(lines)
    write(logs / "work/a/train.log", text)
    write(logs / "slurm-7.out", f"Job 7 started\n{text}")
    assert rows(ingested(tmp_path, logs), "select count(distinct run), count(*) from steps") == [
        (1, 5)
    ]


def test_a_copy_of_wandbs_latest_run(tmp_path, logs):
    folders = {"run-20250101_090000-a": 1, "run-20250102_090000-b": 2, "latest-run": 2}
    for name, day in folders.items():
        files = logs / "wandb" / name / "files"
        write(files / "wandb-metadata.json", f'{{"startedAt": "2025-01-0{day}T09:00:00"}}')
        write(files / "wandb-summary.json", f'{{"loss": 0.{day}}}')
    assert rows(ingested(tmp_path, logs), "select count(*) from runs") == [(2,)]


def test_two_trainings_of_one_logger_are_never_one_run(tmp_path, logs):
    trainer_state(logs / "checkpoint-4", records(OTHER[:4]))
    trainer_state(logs / "checkpoint-5", records([2 * loss for loss in OTHER]))
    event_file(logs, records([2 * loss for loss in OTHER]), start=1_700_000_000)
    event_file(logs, records(LOSSES), start=1_700_005_000)
    query = "select count(*) from steps group by run order by 1"
    assert rows(ingested(tmp_path, logs), query) == [(4,), (5,), (5,)]


def test_trainings_whose_loss_starts_late_are_no_resumes(tmp_path, logs):
    for number, learning_starts in enumerate((2, 4, 9)):
        logged = [
            {
                "step": n,
                "reward": number + n / 7,
                **({"loss": 1 / n} if n > learning_starts else {}),
            }
            for n in range(1, 11)
        ]
        event_file(logs, logged, start=1_700_000_000 + 5000 * number)
    assert rows(ingested(tmp_path, logs), "select count(*), sum(restarts) from runs") == [(3, 0)]


def notebook(path, lines):
    output = {"output_type": "stream", "name": "stdout", "text": [f"{line}\n" for line in lines]}
    write(path, json.dumps({"cells": [{"cell_type": "code", "outputs": [output]}], "nbformat": 4}))


def table(path, values, header="epoch,loss"):
    write(path, header + "\n" + "".join(f"{n},{x}\n" for n, x in enumerate(values, 1)))


def run_names(tmp_path, logs):
    return sorted(run for (run,) in rows(ingested(tmp_path, logs), "select run from runs"))


@pytest.mark.parametrize(("epochs", "decimals"), [(5, 4), (3, 6)])
def test_a_notebook_joins_the_training_that_it_printed(tmp_path, logs, epochs, decimals):
    losses = [loss / 27 for loss in LOSSES[:epochs]]
    table(logs / "out/a/history.csv", losses, "epoch,val_loss")
    table(logs / "out/b/history.csv", OTHER, "epoch,val_loss")
    lines = (f"Epoch {n}: val_loss {x:.{decimals}f}" for n, x in enumerate(losses, 1))
    notebook(logs / "Train.ipynb", lines)
    assert run_names(tmp_path, logs) == ["out/a", "out/b"]
    query = "select count(*) from evals where run = 'out/a'"
    assert rows(ingested(tmp_path, logs), query) == [(epochs,)]


def test_a_notebook_joins_the_log_file_with_its_lines(tmp_path, logs):
    lines = [f"step {n} loss {x}" for n, x in enumerate(LOSSES, 1)]
    write(logs / "out/a/train.log", "\n".join(lines) + "\n")
    notebook(logs / "demo/Demo.ipynb", lines)
    assert rows(ingested(tmp_path, logs), "select count(distinct run), count(*) from steps") == [
        (1, 5)
    ]


def test_a_copy_is_told_from_a_rerun_by_its_name(tmp_path, logs):
    for folder in ("a", "a - Copy", "b"):
        table(logs / folder / "history.csv", LOSSES)
    table(logs / "b (1)/history.csv", [*LOSSES[:4], 0.9])
    assert run_names(tmp_path, logs) == ["a", "b", "b (1)"]
    query = "select count(*), (select sum(restarts) from runs) from steps where run = 'a'"
    assert rows(ingested(tmp_path, logs), query) == [(5, 0)]
    assert rows(ingested(tmp_path, logs), "select run, kind from doubts") == [("b", "run")]


def test_a_downloaded_chart_joins_the_log_with_its_times():
    def chart(name, at, values=OTHER):
        member = log(f"charts/{name}.csv", values, key="Value", at=at)
        member.outline.framework = "tensorboard"
        return member

    logs = [log("tb/a/events", at=9.25), log("tb/b/events", LOSSES[::-1], at=9.75)]
    assert numbered([*logs, chart("kl", 9.251), chart("fps", 10.5)]) == "02 1 3"
    assert numbered([*logs, chart("kl", 9.251), chart("std", 9.251, OTHER[::-1])]) == "02 1 3"


def test_a_training_that_ended_before_its_first_logging_step_is_a_run():
    def events(number, at, values=None, *, has_settings=True):
        member = log(f"logs/events.{number}", values or LOSSES, at=at)
        member.outline.framework, member.outline.informative = "huggingface", has_settings
        if values is None:
            member.outline.main_curve = None
        return member

    training, short = events(0, 9, LOSSES), events(2, 5000)
    evaluations = [events(1, 900, has_settings=False), events(3, 5610, has_settings=False)]
    assert numbered([training, short, *evaluations]) == "02 13"
    assert numbered([short, events(4, 9000), evaluations[1]]) == "02 1"
