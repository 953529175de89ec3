"""Excel and OpenDocument workbooks. Each sheet is read as if saved as CSV."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import time, timedelta

from runlake_ingest import limits
from runlake_ingest.errors import NotARun, OverLimit, Unreadable
from runlake_ingest.output import Output
from runlake_ingest.readers.tables import csv_file, run_list
from runlake_ingest.runs.paths import without_extension
from runlake_ingest.source import Source
from runlake_ingest.vocabulary import words

_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def claims(source: Source) -> bool:
    return source.name.lower().endswith(_SUFFIXES) and source.head.startswith((_ZIP, _OLD_EXCEL))


def read_lists(source: Source, out: Output) -> None:
    """For `--as run-list`, which may be given a workbook as well as a CSV file."""
    if not claims(source):
        run_list.read(source, out)
        return
    for sheet, text in _sheets(source, out):
        with suppress(NotARun):
            run_list.read(source.extract(f"{sheet}.csv", text), out, sheet)
    if not out.logs:
        raise NotARun("a workbook with no table")


def read(source: Source, out: Output) -> None:
    stem, slots, refusals = without_extension(source.name), [], []
    for sheet, text in _sheets(source, out):
        # Sheets named `train` and `val` hold one run between them.
        is_split = words.split_named(sheet) is not None
        table = source.extract(f"{sheet if is_split else stem}.csv", text)
        slot = "" if is_split else sheet
        try:
            if run_list.claims(table):
                run_list.read(table, out, slot)
            else:
                csv_file.read(table, out, slot)
                slots.append(slot)
        except NotARun as refusal:
            refusals.append(f"sheet {sheet!r}: {refusal}")
    if not out.logs:
        raise NotARun("; ".join(refusals[:3]) or "a workbook with no cells")
    for slot in slots if len(out.logs) > 1 else ():
        if slot in out.logs and not out.run(slot).where.name:
            out.run(slot).place(name=f"{stem}/{slot}".rstrip("/"))
    for why in refusals[:3]:
        out.note(f"left out {why}")


def _sheets(source: Source, out: Output) -> Iterator[tuple[str, str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with source.open() as stream:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(stream) as bundle:
            if sum(member.file_size for member in bundle.infolist()) > limits.DOCUMENT_BYTES:
                raise OverLimit(f"unpacks to more than {limits.DOCUMENT_BYTES // 2**20} MiB")
            # calamine gives such a cell as an empty one.
            sheets = (name for name in bundle.namelist() if name.startswith("xl/worksheets/"))
            if any(b' t="e"' in bundle.read(name) for name in sheets):
                out.warn("cells with an error, such as #DIV/0!, are left out", damaged=False)
        stream.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(stream)
            for name in workbook.sheet_names:
                text = io.StringIO()
                rows = workbook.get_sheet_by_name(name).to_python(skip_empty_area=True)
                csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
                if rows:
                    yield name, text.getvalue()
        except CalamineError as error:
            raise Unreadable(f"the workbook cannot be opened: {error}") from None


def _cell(value: object) -> object:
    """A workbook keeps every number as a float, and a duration as a time of day."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.isoformat() if isinstance(value, time) else value
