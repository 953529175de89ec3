"""Sorts lines by shape, so that Python looks at each shape once and at no line."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.model.columns import rows_by_code
from runlake_ingest.model.points import Floats, Ints
from runlake_ingest.readers.console.templates import shapes
from runlake_ingest.readers.console.templates.glued import without_open_prints

_REMEMBERED_SHAPES = 20_000
# Digits with more spellings than this are identifiers, not names.
_MOST_SPELLINGS = 1_000
# Lines that never repeat their shape, such as generated text, may cost this many looks.
_FREE_LOOKS = 3_000
_RARE = 3
_SHORT = 40
# A model's weights or a printed matrix: signs and lengths give nearly every line its own shape.
_MARKS = shapes.WHOLE_MARK + shapes.REAL_MARK
_ARRAY = re.compile(rf"[^{_MARKS}]{{0,40}}+(?>[{_MARKS}][\s,;-]*+){{16,}}+[^{_MARKS}]{{0,40}}")
_FREE_ARRAYS = 30
# Until some shape repeats a named fraction, the text may be prose, whose lines are all rare.
_NAMED_FRACTION = re.compile(rf"[^\W\d][\s:=]+-?{shapes.REAL_MARK}")
_FREE_SENTENCES = 300


class Alike(NamedTuple):
    """Lines of one shape."""

    shape: str
    rows: Ints
    # A row for each line and a column for each number in it.
    numbers: Floats


class Sorter:
    """`in_names` gives the slots of a shape whose digits are text: `top1` is not `top5`.

    Once many shapes have been seen, a rare new one is passed over unless it is short or
    `is_promising`. Arrays and prose run out of looks sooner.
    """

    def __init__(
        self, in_names: Callable[[str], list[str]], is_promising: Callable[[str], bool]
    ) -> None:
        self._in_names = in_names
        self._is_promising = is_promising
        self._numbered: dict[str, tuple[str, list[str]]] = {}
        self._given: set[str] = set()
        self._looks = self._arrays = self._sentences = 0
        self._may_be_prose = True

    def sort(self, lines: pa.StringArray) -> Iterator[Alike]:
        encoded, texts, first = shapes.of_lines(lines)
        numbers = _values(texts)
        counts = np.bincount(encoded.indices.to_numpy(), minlength=len(encoded.dictionary))
        known = without_open_prints(encoded.dictionary.to_pylist(), counts)
        if self._may_be_prose:
            repeated = np.flatnonzero(counts >= _RARE)
            self._may_be_prose = not any(_NAMED_FRACTION.search(known[code]) for code in repeated)
        for code, found in rows_by_code(encoded.indices.to_numpy(), len(known)):
            count = int(first[found[0] + 1] - first[found[0]])
            if count > shapes.MOST_SLOTS:
                continue
            if known[code] not in self._numbered and not self._is_admitted(known[code], found):
                continue
            for shape, rows in self._spelled(known[code], found, texts, first):
                if shape not in self._given:
                    if not self._deserves_look(shape, rows):
                        continue
                    self._looks += 1
                    self._given.add(shape)
                yield Alike(shape, rows, numbers[first[rows][:, None] + np.arange(count)])
        if len(self._numbered) + len(self._given) > 2 * _REMEMBERED_SHAPES:
            self._numbered.clear()
            self._given.clear()

    def _is_admitted(self, marked: str, rows: Ints) -> bool:
        if len(rows) >= _RARE:
            return True
        if _ARRAY.fullmatch(marked):
            self._arrays += 1
            return self._arrays <= _FREE_ARRAYS or self._stands_out(marked)
        if self._may_be_prose and not _NAMED_FRACTION.search(marked):
            self._sentences += 1
            is_share = "%" in marked and len(marked) < _SHORT
            return self._sentences <= _FREE_SENTENCES or is_share or self._is_promising(marked)
        return self._deserves_look(marked, rows)

    def _deserves_look(self, shape: str, rows: Ints) -> bool:
        return len(rows) >= _RARE or self._looks <= _FREE_LOOKS or self._stands_out(shape)

    def _stands_out(self, shape: str) -> bool:
        return len(shape) < _SHORT or self._is_promising(shape)

    def _spelled(
        self, marked: str, found: Ints, texts: pa.StringArray, first: Ints
    ) -> Iterator[tuple[str, Ints]]:
        """The shape with its slots numbered, and with the digits of its names put back."""
        if marked not in self._numbered:
            shape = shapes.numbered(marked)
            self._numbered[marked] = shape, self._in_names(shape)
        shape, in_names = self._numbered[marked]
        if not in_names:
            yield shape, found
            return
        digits = [texts.take(first[found] + shapes.place(slot)) for slot in in_names]
        spellings = pc.dictionary_encode(pc.binary_join_element_wise(*digits, " "))
        known = spellings.dictionary.to_pylist()
        if len(known) > _MOST_SPELLINGS:
            yield shape.translate(dict.fromkeys(map(ord, in_names), "")), found
            return
        for code, rows in rows_by_code(spellings.indices.to_numpy(), len(known)):
            table = dict(zip(map(ord, in_names), known[code].split(" "), strict=True))
            yield shape.translate(table), found[rows]


def _values(texts: pa.StringArray) -> Floats:
    has_commas = len(texts) and b"," in texts.buffers()[2].to_pybytes()
    plain = pc.replace_substring(texts, ",", "") if has_commas else texts
    return np.asarray(plain.cast(pa.float64()))
