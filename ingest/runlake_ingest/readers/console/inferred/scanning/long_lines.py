"""Of very long lines, only wide records are read. Most are text, arrays or settings."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.model.columns import rows_by_code
from runlake_ingest.model.points import Ints, Mask
from runlake_ingest.readers.console.templates import shapes
from runlake_ingest.text.numbers import AMONG_WORDS

LONGEST_LINE = 3_000
_BYTES_A_PAIR = 80
_PAIR = r"[A-Za-z][\w./@-]*['\"]?(?: ?[:=] *| )(?:[\w.]+\()?-?\d+(?:\.\d|e-)"
_OPENING_CHARACTERS = 300
_BEFORE_SIGN = "[:=( ]"


class LongLines:
    def __init__(self) -> None:
        self._wordings: set[str] = set()

    def readable(self, lines: pa.StringArray) -> Mask:
        """The short lines, and those full of named fractions that come again with other values."""
        lengths = pc.binary_length(lines).to_numpy()
        found = np.asarray(lengths <= LONGEST_LINE)
        if found.all():
            return found
        long = np.flatnonzero(~found)
        pairs = pc.count_substring_regex(lines.take(long), _PAIR).to_numpy()
        wide = long[(pairs * _BYTES_A_PAIR >= lengths[long]) & (pairs <= shapes.MOST_SLOTS)]
        for wording, rows in by_wording(lines, wide):
            if wording in self._wordings or len(lines.take(rows).unique()) > 1:
                self._wordings.add(wording)
                found[rows] = True
        return found

    def unsigned(self, lines: pa.StringArray) -> tuple[pa.StringArray, dict[int, list[bool]]]:
        """Long lines without their minus signs, and for each such row which numbers had one.

        With them, nearly every line of a hundred signed figures would have a shape of its own.
        """
        if not self._wordings:
            return lines, {}
        is_long = pc.greater(pc.binary_length(lines), LONGEST_LINE)
        if not is_long.true_count:
            return lines, {}
        long = lines.filter(is_long)
        marked = shapes.of_lines(long).shapes.to_pylist()
        number = rf"({_BEFORE_SIGN}-)?[{shapes.WHOLE_MARK}{shapes.REAL_MARK}]"
        signs = (list(map(bool, re.findall(number, shape))) for shape in marked)
        rows = np.flatnonzero(is_long.to_numpy(zero_copy_only=False)).tolist()
        plain = pc.replace_substring_regex(long, rf"({_BEFORE_SIGN})-({AMONG_WORDS})", r"\1\2")
        return pc.replace_with_mask(lines, is_long, plain), dict(zip(rows, signs, strict=True))


def by_wording(lines: pa.StringArray, rows: Ints) -> list[tuple[str, Ints]]:
    """These rows, grouped by their first words."""
    if not len(rows):
        return []
    openings = pc.utf8_slice_codeunits(lines.take(rows), 0, _OPENING_CHARACTERS)
    encoded = shapes.wordings(openings).dictionary_encode()
    known = encoded.dictionary.to_pylist()
    groups = rows_by_code(encoded.indices.to_numpy(), len(known))
    return [(known[code], rows[found]) for code, found in groups]
