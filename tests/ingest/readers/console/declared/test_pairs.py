import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runlake_ingest.readers.console.declared import pairs


def parsed(lines, separators=(), assign=None, **options):
    found = [{} for _ in lines]
    for key, rows, text in pairs.split(pa.array(lines, pa.string()), separators, assign):
        for row, value in zip(*pairs.numbers(rows, text, **options), strict=True):
            found[row][key] = float(value)
    return found


KEYS = st.sampled_from(["loss", "lr", "a/b", "Acc@1", "précision", "x_1"])
VALUES = (
    st.floats(allow_nan=False) | st.integers(-(10**9), 10**9) | st.sampled_from(["N/A", "", "on"])
)


@pytest.mark.integration
@given(
    st.lists(st.dictionaries(KEYS, VALUES), max_size=8),
    st.sampled_from([(", ", "="), (" | ", " "), ("|", ": "), (" - ", ":")]),
)
def test_splitting_in_arrow_equals_splitting_in_python(records, style):
    separator, assign = style
    lines = [separator.join(f"{k}{assign}{v}" for k, v in record.items()) for record in records]
    expected = [{k: v for k, v in record.items() if not isinstance(v, str)} for record in records]
    assert parsed(lines, [separator], assign) == expected
    if assign.strip() and separator != " - ":
        assert parsed(lines) == expected


FIELDS = st.sampled_from(
    [
        "loss: 1.5",
        "loss: 22",
        " loss: 7",
        "lr: 3",
        "lr 3",
        "los: 4",
        "",
        " ",
        "é: 5",
        ":6",
        "n: 1,234",
    ]
)


@given(
    st.lists(FIELDS, min_size=1, max_size=4),
    st.none() | FIELDS,
    st.integers(0, 4),
    st.sampled_from(["|", ", ", " | ", "  ", " "]),
    st.sampled_from([":", " "]),
)
def test_many_like_lines_split_as_they_do_one_by_one(fields, odd, place, separator, assign):
    last = fields if odd is None else [*fields[:place], odd, *fields[place + 1 :]]
    usual, last = separator.join(fields), separator.join(last)
    style = [separator], assign
    expected = parsed([usual], *style) * 300 + parsed([last], *style)
    assert parsed([usual] * 300 + [last], *style) == expected


def test_a_line_with_a_field_more_does_not_make_up_for_one_with_a_field_less():
    found = parsed(["a=1, b=2"] * 300 + ["a=3", "a=4, b=5, b=6"], [", "], "=")
    assert found[-2:] == [{"a": 3}, {"a": 4, "b": 6}]


def test_values_that_differ_in_their_digits_alone_are_each_read_for_themselves():
    lines = ["a: 1,532 b: 2.45 (2.41)", "a: 0,532 b: 9.07 (3.33)", "a: 7,001 b: 0.5k (1)"]
    assert parsed(lines) == [{"a": 1532, "b": 2.45}, {"b": 9.07}, {"a": 7001, "b": 0.5}]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ('"1.5"', 1.5),
        ("139.2TFLOPS", 139.2),
        ("39.86GiB(28.51%)", 39.86),
        ("1,816", 1816),
        ("2.45 (2.41)", 2.45),
        ("2.0s,  123.19/s", 2.0),
        ("0.5+0.01", 0.5),
        ("np.float64(1e-06)", 1e-6),
        ("tensor(0.25, device='cuda:0')", 0.25),
        ("-inf", -math.inf),
        ("nanms", math.nan),
        ("0:08:51", None),
        ("1 day, 2:03:04", None),
        ("0.36 0.53 0.48", None),
        ("[0.1, 0.2]", None),
        ("0,532", None),
        ("2.1.0", None),
        ("2024-05-06", None),
        ("inference", None),
        ("nanogpt", None),
    ],
)
def test_what_counts_as_a_number(text, number):
    # Plain numbers come first, so that the quick way is tried and has to give up.
    column = pairs.numbers(np.arange(6), pa.array(["1"] * 5 + [text]))
    assert repr(column.values[5:].tolist()) == repr([] if number is None else [float(number)])


def test_the_keys_of_a_nested_dict_are_not_the_lines_own():
    line = "'loss': 1.5, 'rouge': {'f': 0.1, 'loss': 0.2, 'p': {'x': 1, 'y': 2}}, 'lr': 0.5"
    assert parsed([line], [", "], "':") == [{"loss": 1.5, "lr": 0.5}]


def test_bracketed_means_and_multipliers():
    assert parsed(["a: 2.5 ( 3.5)  b: 7"], bracketed=True) == [{"a": 3.5, "b": 7}]
    assert parsed(["a=2.5k b=7s"], multipliers={"k": 1e3}) == [{"a": 2500, "b": 7}]
