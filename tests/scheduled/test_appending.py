"""A run that grows is stored as if it were built whole, though its points are not read."""

import json
import random
from pathlib import Path

import pytest

from runlake.load.write import build, history
from runlake.store.snapshot import DataFile
from runlake_ingest.steps.choice import OPENING_STEPS
from scheduled.sites import lines
from tracker_files import START, scalars, write_events

# A table with fewer rows is read again whole.
LONG = 100


class Training:
    """Writes a log, in which `odd` may change each record."""

    def __init__(self, site, seed):
        self.site, self.chance = site, random.Random(seed)
        self.step, self.text = 0, ""
        site.write("a/config.json", b'{"learning_rate": 0.1, "max_steps": 100000}')

    def go_on(self, steps, odd=lambda record: {}):
        chance = self.chance
        for _ in range(steps):
            # Later steps are further apart, so the stride changes as the run grows.
            self.step += 1 if self.step < LONG else chance.randint(2, 9)
            record = {
                "step": self.step,
                "timestamp": 1.7e9 + self.step + chance.random(),
                "loss": chance.uniform(1, 3),
                "tokens": 512 * self.step,
            }
            if chance.random() < 0.3 or self.step == 1:
                record |= {"accuracy": round(chance.random(), 1), "val_loss": chance.uniform(1, 3)}
                record["grad_norm"] = chance.choice([float("nan"), float("inf"), 0.1, 0.7])
            self.text += json.dumps(record | odd(record)) + "\n"
        self.site.write("a/metrics.jsonl", self.text.encode())

    def go_back(self, steps):
        self.step -= steps
        self.go_on(30)


# What happens, and whether the run's stored points must be read for it.
EVENTS = {
    "growth": (lambda t: t.go_on(t.chance.randint(1, 40)), False),
    "a new best": (lambda t: t.go_on(9, lambda r: {"val_loss": 1 / r["step"]}), False),
    "divergence": (lambda t: t.go_on(3, lambda r: {"loss": float("nan")}), False),
    "a restart": (lambda t: t.go_back(25), True),
    "a step again": (lambda t: t.go_on(1, lambda r: {"step": r["step"] - 1, "loss": 9}), None),
    "a new key": (lambda t: t.go_on(5, lambda r: {"lr": 0.1, "test_f1": r["loss"] / 3}), False),
    "a rival key": (lambda t: t.go_on(5, lambda r: {"train_loss": 2.5}), None),
    "a new main curve": (lambda t: t.go_on(400, lambda r: {"loss": None, "nll": 2.5}), None),
    "per cent": (lambda t: t.go_on(5, lambda r: {"accuracy": 55.0}), True),
    "a counter reset": (lambda t: t.go_on(5, lambda r: {"tokens": r["step"]}), True),
    "a blank evaluation": (lambda t: t.go_on(2, lambda r: {"val_loss": 0.0}), True),
    "no clock": (lambda t: t.go_on(5, lambda r: {"timestamp": None}), True),
    "a setting": (
        lambda t: (t.site.write("a/args.json", b'{"batch_size": 8, "seed": 1}'), t.go_on(4)),
        False,
    ),
}


@pytest.fixture
def loaded(monkeypatch, in_process):
    """The files of points that builds have read."""
    monkeypatch.setattr(build, "LONG_CURVE", LONG)
    files: list[DataFile] = []
    load = history.History.load

    def noting(self, file, run_ids):
        files.extend([file] * (file.table == "metrics"))
        load(self, file, run_ids)

    monkeypatch.setattr(history.History, "load", noting)
    return files


def began(site, seed):
    training = Training(site, seed)
    training.go_on(LONG + 20)
    site.ingest()
    return training


def assert_as_fresh(site):
    assert site.tables() == site.fresh_tables()


def quick_and_slow(cases, quick):
    slow = pytest.mark.integration
    return [case if case in quick else pytest.param(case, marks=slow) for case in cases]


@pytest.mark.parametrize("event", quick_and_slow(EVENTS, ["a new best", "a restart", "a new key"]))
def test_each_event(local, loaded, event):
    training = began(local, event)
    happen, needs_points = EVENTS[event]
    happen(training)
    local.ingest()
    assert needs_points in (None, bool(loaded))
    assert_as_fresh(local)


@pytest.mark.integration
@pytest.mark.parametrize("seed", range(15))
def test_any_series_of_events(local, loaded, seed):
    training = began(local, seed)
    for tick in range(5):
        is_odd = tick and training.chance.random() < 0.4
        EVENTS[training.chance.choice(list(EVENTS)) if is_odd else "growth"][0](training)
        local.ingest()
        assert tick or not loaded
        assert_as_fresh(local)


def resumed(site, seed):
    """Long enough for its stride to be settled, and past the step at which it broke off."""
    training = Training(site, seed)
    training.go_on(LONG - 10)
    training.go_back(10)
    training.go_on(OPENING_STEPS)
    site.ingest()
    return training


def test_an_old_restart_is_no_reason_to_read_the_points(local, loaded):
    training = resumed(local, 0)
    training.go_on(20, lambda r: {"lr": 0.1})
    local.ingest()
    assert not loaded
    assert local.rows("select restarts from runs") == [(1,)]
    assert local.rows("select distinct attempt from metrics where key = 'lr'") == [(1,)]
    assert_as_fresh(local)


@pytest.mark.integration
@pytest.mark.parametrize("seed", range(6))
def test_any_series_of_events_after_a_restart(local, loaded, seed):
    training = resumed(local, seed)
    for tick in range(5):
        EVENTS[training.chance.choice(list(EVENTS)) if tick % 2 else "growth"][0](training)
        local.ingest()
        assert tick or not loaded
        assert_as_fresh(local)


@pytest.mark.integration
@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_restarts(local, loaded, seed):
    """A new attempt may take several ingests to get past the steps of the old one."""
    training = resumed(local, seed)
    for tick in range(8):
        loaded.clear()
        if tick in (0, 2):
            training.step -= training.chance.randint(100, 200)
        training.go_on(80 if tick == 5 else training.chance.randint(15, 25))
        local.ingest()
        assert_as_fresh(local)
    assert not loaded


@pytest.mark.parametrize("last_step", quick_and_slow([160, 163], [163]))
def test_a_trainer_closes_with_its_best_weights(local, loaded, last_step):
    """The pass repeats the best by accuracy, whose loss is neither the lowest nor the highest."""
    chance, folder = random.Random(0), Path(local.logs, "a")
    records, scores = [], {}

    def log(step, values):
        records.append(scalars(step, START + len(records), **values, **{"train/epoch": step / 99}))

    def train_until(last):
        for step in range(len(scores) + 1, last + 1):
            loss = 2.0123456 if step == 50 else 1 + step % 20 / 5 + chance.random() / 2
            scores[step] = {"eval/loss": loss, "eval/accuracy": 0.9 if step == 50 else 0.5}
            log(step, {"train/loss": chance.random()})
            if step % 10 == 0:
                log(step, scores[step] | {"eval/runtime": 2.0})
        write_events(folder, *records)
        local.ingest()

    for last in (120, 140, last_step):
        train_until(last)
    assert local.rows("select framework from runs") == [("huggingface",)] and not loaded
    log(last_step, scores[50])
    train_until(last_step)
    assert local.rows("select count(*) from superseded") == [(2,)]
    assert_as_fresh(local)


def test_a_short_run_is_abridged_once_it_has_grown(local, loaded, monkeypatch):
    monkeypatch.setattr(build, "LONG_CURVE", 1_000)
    for last_step, needs_points in ((110, False), (115, True), (120, False)):
        loaded.clear()
        local.log("a", last_step)
        local.ingest()
        assert bool(loaded) == needs_points
    assert_as_fresh(local)


def test_a_run_may_end_between_two_logged_steps(local, loaded):
    """Whether it did depends on the stride, which a few of its points do not show."""
    local.write("a/config.json", b'{"learning_rate": 0.1, "max_steps": 1520}')
    steps = list(range(10, 1410, 10))
    for more, status in (([], "incomplete"), ([1500], "incomplete"), ([1515], "unknown")):
        steps += more
        local.write("a/metrics.jsonl", lines(steps))
        local.ingest()
        assert local.tables("runs")["runs"][0]["status"] == status
    assert not loaded


def test_the_expected_end_is_that_of_a_whole_build(local, loaded):
    training = began(local, 0)
    training.go_on(20)
    local.ingest()
    [(end,)] = local.rows("select epoch_us(eta_at) from runs")
    assert end and not loaded
    local.lake.tag("a", "best")
    assert loaded and local.rows("select epoch_us(eta_at) from runs") == [(end,)]


@pytest.mark.integration
def test_edits_between_appends(local, loaded):
    training = began(local, 0)
    local.lake.rename("a", "b")
    local.lake.set("b", tokens_per_step=3)
    for edit in (lambda: None, local.lake.undo, lambda: local.lake.rename("b", "a")):
        edit()
        loaded.clear()
        training.go_on(20)
        local.ingest()
        assert not loaded
    assert local.rows("select distinct run from steps") == [("a",)]
    assert local.rows("select count(*) from steps") == [(LONG + 80,)]
