import random
import string

import pytest

from runlake_ingest.readers.console.templates import sorting
from support import read_points
from writers import write


def made_up_words(seed, count):
    dice = random.Random(seed)
    return " ".join("".join(dice.choices(string.ascii_lowercase, k=7)) for _ in range(count))


def records(line, count):
    return "".join(
        line.format(n=n, x=f"{1 / n:.4f}", word=made_up_words(n, 1), text=made_up_words(n, 7))
        + "\n"
        for n in range(1, count + 1)
    )


@pytest.mark.parametrize(
    "line",
    [
        "step={n} speaker={word} loss={x}",
        "iteration {n}, case: {word}_07, loss: {x}",
        'step {n} prediction: "{text}" loss: {x}',
        "{{'step': {n}, 'text': '{text}', 'loss': {x}}}",
        "step {n} loss tensor({x}) prediction: {text}",
        "step {n} 损失：{x} 预测：{text}",
        "iteration {n} mse: {x} prediction: {text}",
        "step {n} loss: {x} sample: " + "{text} " * 10,
    ],
)
def test_every_record_is_read_whatever_text_it_prints(logs, monkeypatch, line):
    monkeypatch.setattr(sorting, "_FREE_LOOKS", 5)
    monkeypatch.setattr(sorting, "_FREE_SENTENCES", 5)
    points = read_points(write(logs / "train.log", records(line, 40)))
    assert [(p.step, p.value) for p in points] == [(n, round(1 / n, 4)) for n in range(1, 41)]
    assert len({p.key for p in points}) == 1


def test_whole_rewards_beside_text_are_all_read(logs, monkeypatch):
    monkeypatch.setattr(sorting, "_FREE_SENTENCES", 5)
    text = records("episode {n} reward {n}7 actions: {text}", 40)
    assert [p.value for p in read_points(write(logs / "train.log", text))] == [
        10 * n + 7 for n in range(1, 41)
    ]


def test_the_classes_of_a_score_at_one_step_are_no_free_text(logs):
    text = "".join(
        f"Epoch {epoch} loss: 0.{9 - epoch}5\n"
        + "".join(
            f"Epoch {epoch} class: {made_up_words(n, 1)} accuracy: 0.{epoch}{n:02}\n"
            for n in range(15)
        )
        for epoch in range(1, 5)
    )
    keys = {p.key for p in read_points(write(logs / "train.log", text))}
    assert all(any(made_up_words(n, 1) in key for key in keys) for n in range(15))
