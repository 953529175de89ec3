"""Metric tables as delimited text."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from runlake_ingest import limits
from runlake_ingest.errors import NotARun, OverLimit, Unreadable
from runlake_ingest.model.points import Ints
from runlake_ingest.output import LAST_NUMBER_LEFT_OUT, Output
from runlake_ingest.readers.shared.delimited import Dialect, decimal_mark, is_decoration
from runlake_ingest.readers.tables import csv_dialect, own_layouts
from runlake_ingest.readers.tables.batch import Batch, add_cells, is_valid
from runlake_ingest.readers.tables.csv_dialect import sniff
from runlake_ingest.readers.tables.formulas import clear_averaged_counters
from runlake_ingest.readers.tables.table import Table
from runlake_ingest.source import Source
from runlake_ingest.text.numbers import NUMBER, Decimals
from runlake_ingest.vocabulary.keys import counters_among

_NOTHING = ["", "NA", "N/A", "None", "null"]
_TITLE_SETTING = r"(?m)(?:^#|,)\s*([A-Za-z_][\w.-]*)\s*[:=]\s*([^\s,;]+)(?=\s*(?:,|$))"


def claims(source: Source) -> bool:
    return source.shared(sniff) is not None


def read(source: Source, out: Output, slot: str = "") -> None:
    _CsvFile(source, out, slot).read()


class _CsvFile:
    def __init__(self, source: Source, out: Output, slot: str) -> None:
        saved: dict[str, Any] = source.resume.state if source.resume else {}
        dialect = msgspec.convert(saved["dialect"], Dialect) if saved else source.shared(sniff)
        if dialect is None:
            raise NotARun("no header that names a step, an epoch or a training metric")
        if len(dialect.names) > limits.DISTINCT_KEYS:
            raise OverLimit(f"more than {limits.DISTINCT_KEYS:,} columns")
        self._source = source
        self._out = out
        self._dialect = dialect
        self._table = Table(source, out, slot=slot, saved=saved.get("table"))
        self._is_chart = own_layouts.chart_axis(dialect.names) is not None
        self._report_whole = (
            own_layouts.report_monitor if own_layouts.is_monitor(dialect.names) else None
        )
        if not self._report_whole and own_layouts.is_evaluator(dialect.names, source):
            self._report_whole = own_layouts.report_evaluator
        self._held: list[Batch] = []
        self._lines_read: int = saved.get("lines", 0)
        self._title = ""
        self._fault: str | None = None
        self._has_short_rows = False

    def read(self) -> None:
        for block in self._source.blocks():
            whole, newline, tail = csv_dialect.unix_lines(block).rpartition("\n")
            if newline:
                self._read_lines(whole + newline)
            # An odd quote may open a cell that goes on in the lines to come.
            if block.endswith("\n") and block.count('"') % 2 == 0:
                self._bookmark()
            if tail.strip() and self._lines_read >= self._dialect.header_line:
                self._read_tail(tail)
        if self._report_whole and self._held:
            self._report_whole(self._held, self._source, self._out)
        if not self._out.logs and self._fault:
            # Any line of words above a number looks like a header with spaces between its names.
            is_sure = self._dialect.separator == self._dialect.delimiter
            is_sure = is_sure or bool(counters_among(self._dialect.names))
            raise Unreadable(self._fault) if is_sure else NotARun(self._fault)
        if not (self._held or (self._is_chart and self._out.logs)):
            self._table.finish()

    def _bookmark(self) -> None:
        table = self._table.save()
        dialect = msgspec.to_builtins(self._dialect)
        state = {"table": table, "dialect": dialect, "lines": self._lines_read}
        self._out.bookmark(self._source.offset if table else None, state)

    def _read_lines(self, text: str) -> None:
        dialect = self._dialect
        if self._lines_read < dialect.header_line:
            *above, text = text.split("\n", dialect.header_line)
            self._lines_read, self._title = len(above), "\n".join(above[:-1])
        if not text:
            return
        dialect.decimals = dialect.decimals or decimal_mark(dialect, text)
        first, count = self._lines_read + 1, text.count("\n")
        regular = self._regular_batch(text, np.arange(first, first + count))
        for batch in self._irregular_batches(text, first) if regular is None else [regular]:
            self._add(batch)
        self._lines_read += count

    def _add(self, batch: Batch) -> None:
        if self._report_whole:
            self._held.append(batch)
            for name in batch.texts.keys() & batch.numbers.keys():
                line = batch.lines[is_valid(batch.texts[name]).argmax()]
                self._out.warn(f"line {line}: {name!r} is no number; such cells are left out")
            for name in set(batch.unread) - batch.numbers.keys():
                self._out.left_out(name)
            return
        if self._is_chart:
            names = self._dialect.names
            own_layouts.report_chart(batch, own_layouts.chart_axis(names) or names[0], self._out)
            return
        clear_averaged_counters(batch)
        self._table.add(batch)
        settings = re.findall(_TITLE_SETTING, self._title) if self._title.startswith("#") else []
        for log in self._out.logs.values() if settings else ():
            log.config({k: float(v) if re.fullmatch(NUMBER, v) else v for k, v in settings}, at=0)
        self._title = ""

    def _regular_batch(self, text: str, lines: Ints) -> Batch | None:
        """The fast path, for lines that are each one full row."""
        from pyarrow import csv

        names = [str(position) for position in range(len(self._dialect.names))]
        data = self._dialect.delimited(text).encode()
        if b', "' in data or b"\n#" in data or data.startswith(b"#"):
            return None
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                csv.ParseOptions(delimiter=self._dialect.delimiter, ignore_empty_lines=False),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=_NOTHING,
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != len(lines):
            return None
        batch = self._batch([column.combine_chunks() for column in table.columns], lines)
        return batch if batch.has_any(batch.numbers).all() else None

    def _irregular_batches(self, text: str, first: int) -> Iterator[Batch]:
        rows: list[list[str]] = []
        lines: list[int] = []
        for number, line in _logical_lines(text, first):
            if is_decoration(line):
                continue
            cells = self._dialect.cells(line)
            if csv_dialect.has_number(cells):
                if self._fits(cells, number):
                    rows.append(cells)
                    lines.append(number)
            elif len(cells) > 1 and csv_dialect.is_header(cells, named_as_log=True):
                names = csv_dialect.column_names(cells)
                if names != self._dialect.names and rows:
                    yield self._batch_of(rows, lines)
                    rows, lines = [], []
                self._dialect.names = names
            elif self._dialect.names != [line.strip()]:
                self._out.warn(f"line {number} has no number and is left out", damaged=False)
        if rows:
            yield self._batch_of(rows, lines)

    def _fits(self, cells: list[str], number: int) -> bool:
        width = len(self._dialect.names)
        count = f"line {number} has {len(cells)} cells under a header of {width}"
        if any(cell.strip() for cell in cells[width:]):
            self._fault = self._fault or f"{count}: name every column, and quote cells with commas"
            self._out.warn(f"{count}, and is left out")
            return False
        is_counted = bool(counters_among([self._dialect.names[0]]))
        if len(cells) == 2 < width and is_counted and not re.search(r"\d|^$", cells[0]):
            # A remark such as `Test accuracy,0.9` lies under a column that is not its own.
            self._out.warn(f"{count}, and is left out", damaged=False)
            return False
        if len(cells) < width and self._dialect.separator != self._dialect.delimiter:
            # Between spaces, nothing shows which cell is the missing one.
            self._fault = self._fault or f"{count}: separate the columns by commas or tabs"
            self._out.warn(f"{count}, and is left out")
            return False
        if any(self._dialect.names[len(cells) :]) and not self._has_short_rows:
            self._has_short_rows = True
            self._out.warn(f"{count}; the last columns are taken as empty", damaged=False)
        return True

    def _batch_of(self, rows: list[list[str]], lines: list[int]) -> Batch:
        columns = [
            pa.array([row[at] or None if at < len(row) else None for row in rows], pa.string())
            for at in range(len(self._dialect.names))
        ]
        return self._batch(columns, np.array(lines))

    def _batch(self, columns: list[pa.Array], lines: Ints) -> Batch:
        batch = Batch(lines)
        for name, cells in zip(self._dialect.names, columns, strict=True):
            add_cells(batch, name, cells, self._dialect.decimals or Decimals.POINT)
        return batch

    def _read_tail(self, line: str) -> None:
        """A last line without its line break. No bookmark passes it, so growth reads it again."""
        dialect = self._dialect
        cells = dialect.cells(line)
        if 1 < len(cells) < len(dialect.names) and dialect.separator == dialect.delimiter:
            # Short of cells, it was cut, and most likely within its last one.
            if cells.pop().strip():
                self._out.note(LAST_NUMBER_LEFT_OUT)
            cells += [""] * (len(dialect.names) - len(cells))
        if len(cells) == len(dialect.names) and csv_dialect.has_number(cells[len(cells) > 1 :]):
            dialect.decimals = dialect.decimals or decimal_mark(dialect, line)
            self._add(self._batch_of([cells], [self._lines_read + 1]))


def _logical_lines(text: str, first: int) -> Iterator[tuple[int, str]]:
    """Lines with their numbers. One with a quoted cell that spans several is put together."""
    lines = text.split("\n")
    start = 0
    while start < len(lines):
        end = start
        if lines[start].count('"') % 2:
            closing = (
                n for n in range(start + 1, min(start + 200, len(lines))) if lines[n].count('"') % 2
            )
            end = next(closing, start) if re.search(r'(?:^|[,;\t|])"', lines[start]) else start
        yield first + start, " ".join(lines[start : end + 1])
        start = end + 1
