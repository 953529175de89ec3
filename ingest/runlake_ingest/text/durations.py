"""Lengths of time: `12.5s`, `2 hours`, `1d 2h 46m 13s`, `08:23` and `1 day, 0:08:23`."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.text import numbers
from runlake_ingest.text.units import SECONDS_IN

UNIT = "|".join(sorted(SECONDS_IN, key=len, reverse=True))
# What each number of a clock counts, of which the last two may stand alone.
CLOCK_SECONDS = (3_600.0, 60.0, 1.0)

_AMOUNT = re.compile(rf"({numbers.UNSIGNED}) ?({UNIT})(?![a-z])[,: ]*", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")
_OPENING = rf"(?i)^(?:(?:{numbers.UNSIGNED}) ?(?:{UNIT})|\d+:\d)"


def seconds(text: str) -> float | None:
    """None unless the whole text is a duration."""
    total, position = 0.0, 0
    while amount := _AMOUNT.match(text, position):
        total += float(amount[1]) * SECONDS_IN[amount[2].lower()]
        position = amount.end()
    if clock := _CLOCK.fullmatch(text, position):
        parts = zip(clock.groups("0"), CLOCK_SECONDS, strict=True)
        return total + sum(float(count) * length for count, length in parts)
    return total if 0 < position == len(text) else None


def in_cells(cells: pa.Array) -> pa.Array:
    # A column of dates or names may have a million different cells.
    encoded = pc.if_else(pc.match_substring_regex(cells, _OPENING), cells, None).dictionary_encode()
    distinct = [seconds(text) for text in encoded.dictionary.to_pylist()]
    return pa.array(distinct, pa.float64()).take(encoded.indices)
