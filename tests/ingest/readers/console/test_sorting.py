import random

import pyarrow as pa
import pytest

from runlake_ingest.readers.console.templates.sorting import Sorter
from support import read_points
from writers import write


def test_few_of_a_dumps_arrays_are_looked_at_and_later_lines_still_are():
    dice = random.Random(1)
    arrays = ["leaf=" + " ".join(str(dice.choice((1, 0.5))) for _ in range(40)) for _ in range(500)]
    sorter = Sorter(in_names=lambda shape: [], is_promising=lambda shape: False)
    looked_at = [int(alike.rows[0]) for alike in sorter.sort(pa.array([*arrays, "score 0.9"]))]
    assert len(looked_at) < 50
    assert looked_at[-1] == len(arrays)


@pytest.mark.parametrize(("prints", "is_spared"), [([], True), (["loss: 0.5"] * 3, False)])
def test_sentences_are_all_looked_at_only_beside_repeated_figures(prints, is_spared):
    sentences = [f"step 1 {'a' * (n % 40)} {'b' * (n // 40)}" for n in range(1_000)]
    sorter = Sorter(in_names=lambda shape: [], is_promising=lambda shape: False)
    lines = pa.array([*sentences, *prints, "accuracy 0.9"])
    looked_at = [int(alike.rows[0]) for alike in sorter.sort(lines)]
    assert (len(looked_at) < len(sentences)) == is_spared
    assert looked_at[-1] == len(lines) - 1


@pytest.mark.parametrize(
    ("opening", "first_step"),
    [("Loading data...", 1), ("Starting", 1), ("Val", 2), ("[Test]", 2), ("Best ", 2)],
)
def test_a_record_behind_a_print_that_left_its_line_open(logs, opening, first_step):
    text = opening + "".join(f"Epoch {n} loss 0.{10 - n}2\n" for n in range(1, 5))
    points = read_points(write(logs / "train.log", text))
    assert [p.step for p in points if p.phase == "train"] == list(range(first_step, 5))
