"""Steps of the Trainer's dicts. trainer_output/ holds real output, buffered in several ways."""

from pathlib import Path

import pytest

from support import SAMPLES, read, read_points
from tiers import few, sample

OUTPUT = Path(__file__).parent / "trainer_output"
EPOCH_ENDS = [70, 140, 210]
# The steps in the Trainer's own log_history: of training, and of evaluation.
LOGGED = {
    SAMPLES / "hf-console" / "train.log": (range(20, 201, 20), EPOCH_ENDS),
    OUTPUT / "evaluations-only.log": ([], [0, *EPOCH_ENDS]),
    OUTPUT / "held-past-later-steps.log": ([80, 160], EPOCH_ENDS),
    OUTPUT / "held-single-dict.log": ([150], EPOCH_ENDS),
    OUTPUT / "held-slow-steps.log": (range(5, 141, 5), [48, 96, 140]),
    OUTPUT / "held-to-the-end.log": ([100, 200], []),
    OUTPUT / "held-until-each-evaluation.log": (range(30, 211, 30), range(30, 211, 30)),
    OUTPUT / "info-level.log": (range(30, 211, 30), EPOCH_ENDS),
    OUTPUT / "logged-by-epoch.log": (EPOCH_ENDS, EPOCH_ENDS),
    OUTPUT / "no-bars.log": (range(10, 211, 10), [50, 100, 150, 200, 210]),
    OUTPUT / "resumed.log": (range(120, 201, 20), [140, 210]),
}


def steps(path, key="loss"):
    return [point.step for point in read_points(path) if point.key == key]


def dicts(epochs, times=1):
    return "".join(
        f"{{'loss': {3 - epoch}, 'learning_rate': 0.001, 'epoch': {epoch}}}\n" * times
        for epoch in epochs
    )


@pytest.mark.parametrize("path", LOGGED, ids=lambda path: path.stem)
def test_steps_are_those_that_the_trainer_counted(path):
    assert (steps(path), steps(path, "eval_loss")) == tuple(map(list, LOGGED[path]))


@pytest.mark.parametrize("path", few(LOGGED, 3), ids=lambda path: path.stem)
def test_a_running_job_has_true_steps_or_says_that_it_counts_records(path, tmp_path, full):
    data, cut = path.read_bytes(), tmp_path / "job.out"
    true = {(point.key, point.value, point.step) for point in read_points(path)}
    for size in sample(range(len(data) // 3, len(data), len(data) // 7), 2, full):
        cut.write_bytes(data[:size])
        found = read(cut)
        if found.entry.format == "hf-console" and found.runs[0].details.facts.step_unit == "step":
            placed = [point for point in read_points(cut) if point.step is not None]
            assert {(point.key, point.value, point.step) for point in placed} <= true


def test_two_launches_in_one_file_each_have_their_own_bar(tmp_path):
    names = ("logged-by-epoch.log", "held-slow-steps.log")
    (tmp_path / "nohup.out").write_bytes(b"".join((OUTPUT / name).read_bytes() for name in names))
    found = [(p.run, p.step) for p in read_points(tmp_path / "nohup.out") if p.key == "loss"]
    assert found == [(0, step) for step in EPOCH_ENDS] + [(1, step) for step in range(5, 141, 5)]


def test_without_any_sign_of_the_interval_records_are_numbered(tmp_path):
    (tmp_path / "job.out").write_text(dicts([0.1, 0.2, 0.3]))
    assert steps(tmp_path / "job.out") == [1, 2, 3]
    assert read(tmp_path / "job.out").runs[0].details.facts.step_unit == "record"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (dicts([0.1, 0.2, 0.3]), [25, 50, 75]),
        (dicts([0.0, 0.1, 0.2, 0.3]), [1, 25, 50, 75]),
        (dicts([0.5, 0.6, 0.7, 0.8]), [125, 150, 175, 200]),
        (dicts([0.1, 0.2, 0.3], times=2), [25, 25, 50, 50, 75, 75]),
        (dicts([0.1, 0.2, 0.3, 0.6, 0.7]), [1, 2, 3, 4, 5]),
    ],
    ids=["plain", "first step too", "resumed", "two machines", "dicts are missing"],
)
def test_a_printed_interval_gives_the_steps_if_the_epochs_agree(text, expected, tmp_path):
    (tmp_path / "job.out").write_text("+ python sft.py --logging_steps 25 --seed 1\n" + text)
    assert steps(tmp_path / "job.out") == expected


def test_the_step_that_ms_swift_prints_is_used(tmp_path):
    (tmp_path / "job.out").write_text(
        "{'loss': 1.5, 'learning_rate': 0.1, 'epoch': 0.1, 'global_step/max_steps': '7/70',"
        " 'percentage': '10.00%', 'elapsed_time': '3s'}\n"
        "{'eval_loss': 1.25, 'eval_runtime': 2.0, 'epoch': 0.2, 'global_step/max_steps': '14/70'}\n"
    )
    found = {point.key: point.step for point in read_points(tmp_path / "job.out")}
    assert found == {"loss": 7, "learning_rate": 7, "eval_loss": 14, "eval_runtime": 14}


def test_a_dict_repeated_with_fewer_keys_is_one_record(tmp_path):
    text = "".join(
        f"INFO >> {{'loss': {3 - epoch:.4f}, 'learning_rate': 1.0000e-03, 'epoch': {epoch:.2f}}}\n"
        f"{{'loss': {3 - epoch}, 'grad_norm': 1.5, 'learning_rate': 0.001, 'epoch': {epoch}}}\n"
        for epoch in (0.25, 0.5, 0.75)
    )
    (tmp_path / "job.out").write_text("logging_steps=5\n" + text)
    assert steps(tmp_path / "job.out") == [5, 5, 10, 10, 15, 15]


def test_a_training_that_closed_is_not_resumed_by_one_that_logs_less_often(tmp_path):
    path = tmp_path / "fit.log"
    path.write_text(
        dicts([0.3, 0.4, 2.0])
        + "{'train_runtime': 9.5, 'train_loss': 1.5, 'epoch': 2.0}\n"
        + dicts([1.1, 1.2, 1.9])
    )
    assert steps(path) == [1, 2, 3, 1, 2, 3]


@pytest.mark.parametrize(
    ("first", "second", "settings"),
    [
        ([0.1, 0.2, 0.3, 0.4], [0.25, 0.5, 0.75], ("", "")),
        ([0.25], [0.25, 0.5, 0.75], ("", "")),
        ([0.1, 0.2, 0.3, 0.4], [0.25, 0.5, 0.75], ("logging_steps=10\n", "logging_steps=25\n")),
        ([0.2, 0.4, 0.6], [0.25, 0.5, 0.75], ("logging_steps=2\n", "logging_steps=25\n")),
    ],
    ids=["numbered", "one dict", "steps fall", "steps rise"],
)
def test_a_launch_one_interval_from_the_start_is_a_new_run(first, second, settings, tmp_path):
    path = tmp_path / "fit.log"
    path.write_text(settings[0] + dicts(first) + settings[1] + dicts(second))
    runs = [point.run for point in read_points(path) if point.key == "loss"]
    assert runs == [0] * len(first) + [1] * len(second)


def test_an_epoch_that_goes_back_unannounced_is_doubted(tmp_path):
    (tmp_path / "job.out").write_text(dicts([0.2, 0.4, 0.6, 0.8, 0.5, 0.7]))
    assert [doubt.kind for doubt in read(tmp_path / "job.out").runs[0].details.doubts] == ["launch"]
