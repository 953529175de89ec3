"""Picks the lines of a block that may report something, and reads each of their shapes once."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.model import sets
from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.readers.console.inferred.scanning import layouts
from runlake_ingest.readers.console.inferred.scanning.escapes import unescaped
from runlake_ingest.readers.console.inferred.scanning.free_text import FreeText
from runlake_ingest.readers.console.inferred.scanning.lists import HISTORY, Histories
from runlake_ingest.readers.console.inferred.scanning.long_lines import LongLines
from runlake_ingest.readers.console.inferred.scanning.prose import are_prose
from runlake_ingest.readers.console.inferred.scanning.tables import HEADER_ROWS, TABLE_ROW, Tables
from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.readers.console.inferred.statements.parsing import statement_of
from runlake_ingest.readers.console.inferred.statements.statement import BAR_WORD, Field, Statement
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.prefixes import without_heads
from runlake_ingest.readers.console.lines.redraws import matching
from runlake_ingest.readers.console.templates.sorting import Sorter
from runlake_ingest.text.numbers import BYTES_OF_TOTAL, LONE_NUMBER, NOT_WHOLE
from runlake_ingest.text.search import digits_alike, found_in, is_found

_CODE = (
    r"^\s*(?:def|class|import|from|return|if|elif|for|while|assert|raise) .*[(:]|^\s*File \""
    r"|\b(?:print\w*|info|format|write)\(|\w+Warning: |%\d*\.\d+[fe]|:\.\d+[fe]\}"
    r"|^\s*\(\w+\): \w+\(|[\x01-\x03]"
    r"|^[\s\d|]*(?:float|double|int) \w+ = .*;"
    r"|^\[CV[ \d/;]*\] "
)
# The bar of a download or an upload, which counts bytes.
_TRANSFER = rf"\d%\|[^|]*\| *{BYTES_OF_TOTAL}"
# Python quotes a line of source below these.
_QUOTES_SOURCE = r":\d+: \w*Warning: |^\s*File \".*line \d+"
# A detector's scores may all be 0 at first, and are then printed as whole numbers.
_WHOLE_SCORES = r"^ +all +\d"
FIGURES = rf"\d[\s|,&\[]+-?\d+\.\d|^[|│] |{_WHOLE_SCORES}"
# A line without a fraction must have a counter's word, or name a split or an outcome.
_TELLING = rf"{NOT_WHOLE}|^\| |{terms.KNOWN_WORD}|{terms.RULED_COUNT}|{_WHOLE_SCORES}"
_COUNTER = rf"(?i){terms.COUNTER_HINT}|{terms.RULED_COUNT}"
_DECIMAL_COMMA = r"[A-Za-z] ?[:=] *(?:0,\d+|\d+,(?:\d\d?|\d{4,}))(?:[ %;|]|, |$)"
# Lines that need rewriting: bars, boxes, tables, COCO's summary and commas between digits.
_LAID_OUT = rf"(?i:{TABLE_ROW})|\d,\d|\d%\||/s\b|\ds/|[━─╸│]|^\||^ Average "


class Batch(NamedTuple):
    """The lines of one block that one statement printed."""

    statement: Statement
    rows: Ints
    # A row for each line and a column for each number in it.
    numbers: Floats

    def values(self, field: Field) -> Floats:
        with np.errstate(all="ignore"):
            total = sum(self.numbers[:, slot] * weight for slot, weight in field.terms)
            return np.asarray(
                total if field.divisor is None else total / self.numbers[:, field.divisor]
            )


class Scanner:
    """Lines in which the RE2 pattern `hint` is not found are not looked at."""

    def __init__(self, hint: str = terms.HINT) -> None:
        self._hint = hint
        self._bars = layouts.Bars()
        self._tables = Tables()
        self._histories = Histories()
        self._long_lines = LongLines()
        self._free_text = FreeText()
        self._sorter = Sorter(terms.in_names, _is_promising)
        self._decimal_commas = False

    def scan(self, block: Block) -> Iterator[Batch]:
        rows, lines = self._plain_lines(replace(block, text=unescaped(block.text)))
        if not len(rows):
            return
        lines, signs = self._long_lines.unsigned(lines)
        for shape, found, numbers in self._sorter.sort(lines):
            if statement := statement_of(shape):
                for place, row in enumerate(found.tolist() if signs else ()):
                    numbers[place, signs.get(row, [])] *= -1
                yield Batch(statement, rows[found], numbers)

    def _plain_lines(self, block: Block) -> tuple[Ints, pa.StringArray]:
        """The rows that may report something, with bars and tables written as names and numbers."""
        # Apart, since the hint's automaton is slow to build and serves other searches too.
        rows = np.flatnonzero(found_in(block.text, self._hint) | found_in(block.text, FIGURES))
        if settings := layouts.nested_settings(block.text):
            rows = sets.difference(rows, settings)
        if not len(rows):
            return rows, block.text[:0]
        lines = without_heads(layouts.unbracketed(layouts.with_lines_below(block, rows)))
        alike = digits_alike(lines)
        if found_in(alike.dictionary, HISTORY).any():
            lines = self._histories.newest(lines)
            alike = digits_alike(lines)
        if found_in(alike.dictionary, terms.HEX_ID).any():
            lines = pc.replace_substring_regex(lines, terms.HEX_ID, "|")
            alike = digits_alike(lines)
        if (plain := self._free_text.removed(lines, alike.dictionary)) is not lines:
            lines, alike = plain, digits_alike(plain)
        distinct = alike.dictionary
        is_other = found_in(distinct, f"{_CODE}|{_TRANSFER}") | are_prose(alike)
        is_print = found_in(distinct, _TELLING) & ~is_other
        keep = is_print[alike.indices.to_numpy()] & ~_is_quoted(block, rows, lines)
        keep &= self._long_lines.readable(lines)
        if not keep.all():
            rows, lines = rows[keep], lines.filter(keep)
        is_plain = found_in(distinct, self._hint) & ~found_in(distinct, _LAID_OUT)
        if is_plain[is_print].all():
            self._tables.named(lines[-HEADER_ROWS:])  # A table may begin in the next block.
            return rows, lines
        lines = layouts.plain_coco(layouts.usual_bars(lines))
        lines = self._tables.named(layouts.joined_boxes(lines, block.line[rows]))
        lines, keep = self._bars.plain(lines)
        keep &= found_in(lines, self._hint) | found_in(lines, BAR_WORD)
        return rows[keep], self._with_decimal_points(lines.filter(keep))

    def _with_decimal_points(self, lines: pa.StringArray) -> pa.StringArray:
        commas = lines.take(matching(lines, _DECIMAL_COMMA))
        if len(commas) > len(lines) / 4 and not len(matching(commas, r"\d\.\d")):
            self._decimal_commas = True
        if self._decimal_commas:
            lines = pc.replace_substring_regex(lines, r"(\d),(\d)", r"\1.\2")
        # `[2,400]` is an epoch and a batch.
        return pc.replace_substring_regex(lines, r"(\[\d+,)(\d{3}\])", r"\1 \2")


def may_report(block: Block) -> bool:
    """A quick look. Whole numbers show a training only beside a counter, or in a repeated print."""
    hinted = block.matching(terms.HINT)
    if not len(hinted):
        return False
    # A value may stand below its name.
    near = block.take(sets.union(hinted, hinted[hinted + 1 < len(block)] + 1))
    signs = (near, rf"{NOT_WHOLE}|\.\d"), (block, FIGURES), (block, LONE_NUMBER), (near, _COUNTER)
    if any(len(lines.matching(pattern)) for lines, pattern in signs):
        return True
    wordings = {re.sub(r"[\W\d]+", "", line) for line in block.text.take(hinted).to_pylist()}
    return len(wordings) < len(hinted)


def _is_quoted(block: Block, rows: Ints, lines: pa.StringArray) -> Mask:
    found = np.zeros(len(rows), bool)
    indented = np.flatnonzero(np.asarray(pc.starts_with(lines, "  ")) & (rows > 0))
    found[indented[matching(block.text.take(rows[indented] - 1), _QUOTES_SOURCE)]] = True
    return found


def _is_promising(shape: str) -> bool:
    """A record that also prints a sample or a file's name has a new shape on every line."""
    return is_found(shape, terms.MAY_REPORT)
