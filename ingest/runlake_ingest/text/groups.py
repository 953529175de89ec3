"""Taking the groups of an RE2 pattern out of many lines.

That is many times as slow as a search. Lines that differ in their digits alone have their groups
at the same bytes, so one of each kind is taken apart.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.text.digit_bounds import bounds
from runlake_ingest.text.search import are_repetitive, digits_alike
from runlake_ingest.text.strings import Places, offsets, pieces


class Span(NamedTuple):
    """Where one group is among the array's bytes, for each line that matches."""

    starts: Places
    ends: Places
    took_part: NDArray[np.bool_]


def spans_in(lines: pa.StringArray, pattern: str) -> tuple[NDArray[np.int64], list[Span]]:
    """The rows that match, and the span of each named group. It is empty if it took no part."""
    searched, kind = lines, np.arange(len(lines))
    if are_repetitive(lines) and bounds(pattern).surely == pattern:
        alike = digits_alike(lines)
        searched, kind = alike.dictionary, alike.indices.to_numpy()
    found = pc.extract_regex_span(searched, pattern)
    rows = np.flatnonzero(found.is_valid().to_numpy(False)[kind])
    kind, line_starts = kind[rows], offsets(lines)[rows]
    spans = []
    for group in map(found.field, range(found.type.num_fields)):
        took_part = group.is_valid().to_numpy(False)
        start, length = group.values.fill_null(0).to_numpy().reshape(-1, 2).T * took_part
        starts = line_starts + start[kind]
        spans.append(Span(starts, starts + length[kind], took_part[kind]))
    return rows, spans


def groups_in(
    lines: pa.StringArray, pattern: str
) -> tuple[NDArray[np.int64], list[pa.StringArray]]:
    """The rows that match, and the text of each named group in them."""
    rows, spans = spans_in(lines, pattern)
    return rows, [pieces(lines, span.starts, span.ends) for span in spans]
