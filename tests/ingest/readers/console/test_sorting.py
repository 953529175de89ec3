import random

import pyarrow as pa
import pytest

from runlake_ingest.readers.console.templates.sorting import Sorter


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
