import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from runlake_ingest.text.search import found_in, without_opening

LINES = ["INFO: loss 1", "", "ÉPOQUE 3", "x INFO: 损失 2", "INFO: INFO: 损失"]
# Long enough that a few lines are searched as one text.
PADDING = "|" + "z" * 100


@pytest.mark.parametrize("copies", [1, 200])
def test_few_lines_and_many_give_the_same(copies):
    lines = pa.array(["left out", *LINES * copies])[1:]
    found = found_in(lines, rf"(?i)^époque|损失$|^${PADDING}")
    assert found.tolist() == [False, True, True, False, True] * copies
    rest = without_opening(lines, rf"INFO: |\pL+QUE{PADDING}")
    assert rest.to_pylist() == ["loss 1", "", " 3", "x INFO: 损失 2", "INFO: 损失"] * copies


def test_a_faulty_pattern_is_refused_for_few_lines_too():
    with pytest.raises(pa.ArrowInvalid, match="missing"):
        found_in(pa.array(LINES), f"({PADDING}")


@pytest.mark.parametrize(
    "pattern",
    [r"step \d{4} ", "p5|^$", r"[{2}] top", r"p [^0-3]", r"\x37$", r"top1|p \d ", r"[0-9]{3} t"],
)
def test_lines_that_differ_in_digits_alone_give_what_each_would(pattern):
    lines = [f"step {n} top{n % 10}" if n % 7 else "" for n in range(6_000)]
    found = found_in(pa.array(["left out", *lines])[1:], pattern)
    assert found.tolist() == [bool(re.search(pattern, line)) for line in lines]


def test_quoted_digits_are_told_apart():
    lines = pa.array([f"top{n % 10}." for n in range(6_000)])
    assert found_in(lines, r"\Qp5.\E").tolist() == [n % 10 == 5 for n in range(6_000)]


@pytest.mark.parametrize(
    "pattern", [r"a\sb", r"a[^x]*b", r"(?s)a.b", r"x|\Ab", r"a\z", "x|^b", "a$"]
)
@pytest.mark.parametrize("lines", [["a", "b", "", "a b", "a"], ["a\nb", "b", "a"]])
def test_a_match_stays_within_its_line(lines, pattern):
    lines = lines * 5
    expected = pc.match_substring_regex(lines, pattern).to_pylist()
    assert found_in(pa.array(lines), pattern + PADDING).tolist() == expected
