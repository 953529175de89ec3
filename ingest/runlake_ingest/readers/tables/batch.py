"""Some rows of a table as columns, whichever kind of file they came from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.text.numbers import NOT_ONE, Decimals, captured, in_cells, plain_cells
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import parse

BLANKS = (
    *("", "-", "--", "—", "–", "?", "[]", "na", "n/a", "#n/a", "<na>", "null", "none", "nat"),
    "no log",  # in the table that the Hugging Face Trainer draws in a notebook
)

_LABELS_TRIED = 100
_PROGRESS = (
    rf"(?i)^(?:(?:{words.pattern(*words.COUNTERS)})[-_ ]?)?"
    r"\[?(?P<done>\d+)(?:\s*(?:/|of)\s*(?P<total>\d+))?\]?$"
)


class Column(NamedTuple):
    """Numbers. A NaN is a logged value only where `present`; absent cells hold NaN too."""

    values: Floats
    present: Mask

    @classmethod
    def of(cls, array: pa.Array) -> Column:
        doubles = array.cast(pa.float64(), safe=False)
        return cls(doubles.to_numpy(zero_copy_only=False), is_valid(doubles))

    def with_nulls(self) -> pa.Array:
        return pa.array(self.values, mask=~self.present)


@dataclass
class Batch:
    # Each row's line in the file, or its position where the file has no lines.
    lines: Ints
    numbers: dict[str, Column] = field(default_factory=dict)
    # The cells that are no numbers. One column can have cells of both kinds.
    texts: dict[str, pa.Array] = field(default_factory=dict)
    # The rows as JSON gave them, with the lists and flags that columns leave out.
    records: Sequence[dict[str, Any]] | None = None
    # The columns that had lists of numbers.
    lists: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.numbers, *self.texts]))

    @property
    def unread(self) -> list[str]:
        """Columns with several numbers in a cell, which a user may expect as metrics."""
        spelled = (
            name
            for name, texts in self.texts.items()
            if re.match(NOT_ONE, texts[int(is_valid(texts).argmax())].as_py() or "")
        )
        return [*self.lists, *spelled]

    def take(self, rows: Ints) -> Batch:
        numbers = {
            name: Column(c.values[rows], c.present[rows]) for name, c in self.numbers.items()
        }
        return Batch(
            self.lines[rows],
            {name: column for name, column in numbers.items() if column.present.any()},
            {name: cells.take(rows) for name, cells in self.texts.items()},
            None if self.records is None else [self.records[row] for row in rows.tolist()],
        )

    def add_numbers(self, name: str, column: Column) -> None:
        """Add a column, or fill the gaps of the one of that name."""
        if name in self.numbers:
            old = self.numbers[name]
            values = np.where(old.present, old.values, column.values)
            column = Column(values, old.present | column.present)
        self.numbers[name] = column

    def has_any(self, names: Iterable[str]) -> Mask:
        """The rows with a number in one of these columns."""
        found = np.zeros(len(self), np.bool_)
        for name in names:
            if name in self.numbers:
                found |= self.numbers[name].present
        return found

    def first_of(self, names: Iterable[str]) -> Floats:
        """For each row, its first finite number in these columns, else NaN."""
        found = np.full(len(self), np.nan)
        for name in names:
            if name in self.numbers:
                values = self.numbers[name].values
                found = np.where(np.isnan(found) & np.isfinite(values), values, found)
        return found

    def labels(self, name: str) -> tuple[Ints, list[str]]:
        """A column as codes into its distinct cells, spelled as text. An empty cell is -1."""
        codes = np.full(len(self), -1)
        words: list[str] = []
        if name in self.texts:
            encoded = self.texts[name].dictionary_encode()
            codes = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
            words = encoded.dictionary.to_pylist()
        if name in self.numbers:
            values, present = self.numbers[name]
            distinct, inverse = np.unique(values[present], return_inverse=True)
            codes[present] = inverse + len(words)
            words += [str(plain_number(number)) for number in distinct.tolist()]
        return codes, words

    def cell(self, name: str, row: int) -> str | float | None:
        if name in self.numbers and self.numbers[name].present[row]:
            return plain_number(float(self.numbers[name].values[row]))
        return self.texts[name][row].as_py() if name in self.texts else None

    def record(self, row: int) -> dict[str, Any]:
        if self.records is not None:
            return self.records[row]
        cells = ((name, self.cell(name, row)) for name in self.names)
        return {name: value for name, value in cells if value is not None}


def is_valid(array: pa.Array) -> Mask:
    if not array.null_count:
        return np.ones(len(array), np.bool_)
    valid: Mask = array.is_valid().to_numpy(zero_copy_only=False)
    return valid


def plain_number(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def add_cells(
    batch: Batch, name: str, cells: pa.Array, decimals: Decimals = Decimals.POINT
) -> None:
    """Put each cell of a column of text among the batch's numbers or its texts."""
    if cells.null_count == len(cells):
        return
    if _is_label(name, cells):
        batch.texts[name] = cells
        return
    if decimals is Decimals.POINT and (doubles := plain_cells(cells)) is not None:
        batch.numbers[name] = Column.of(doubles)
        return
    encoded = pc.utf8_trim_whitespace(cells).dictionary_encode()
    distinct = _composed(encoded.dictionary)
    numbers = in_cells(distinct, decimals)
    is_blank = pc.is_in(pc.utf8_lower(distinct), pa.array(BLANKS))
    texts = pc.if_else(pc.or_(is_blank, numbers.is_valid()), None, distinct)
    _add(batch, name, numbers.take(encoded.indices), texts.take(encoded.indices))


def _composed(cells: pa.Array) -> pa.Array:
    """macOS keeps an accent apart from its letter, which would make two labels of one."""
    if pc.string_is_ascii(cells).false_count:
        return pa.array([normalize("NFC", cell) for cell in cells.to_pylist()], cells.type)
    return cells


def _is_label(name: str, cells: pa.Array) -> bool:
    """Digits that would not survive as a number: `007`."""
    sample = cells[:_LABELS_TRIED].drop_null()
    if not pc.any(pc.match_substring_regex(sample, r"^0\d+$")).as_py():
        return False
    is_number = parse(name).counter or parse(name).measure or words.is_named(name, "rank", "time")
    return not is_number and not words.is_named(name, "row_number", "value")


def convert_texts(batch: Batch, name: str, convert: Callable[[pa.Array], pa.Array]) -> None:
    """Move the text cells of a column that `convert` understands to its numbers."""
    texts = batch.texts.pop(name)
    numbers = convert(pc.utf8_normalize(texts, "NFKC"))  # for full-width digits
    _add(batch, name, numbers, pc.if_else(numbers.is_valid(), None, texts))


def progress(cells: pa.Array, part: str = "done") -> pa.Array:
    """The 10 of `10/438` and of `Epoch 10`; the part `total` is the 438."""
    return captured(pc.extract_regex(cells, _PROGRESS), part)


def _add(batch: Batch, name: str, numbers: pa.Array, texts: pa.Array) -> None:
    if numbers.null_count < len(numbers):
        batch.add_numbers(name, Column.of(numbers))
    if texts.null_count < len(texts):
        batch.texts[name] = texts
