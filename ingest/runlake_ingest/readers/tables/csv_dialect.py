"""Find the table in a delimited text file: its separator and its header."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from itertools import islice

from runlake_ingest import limits
from runlake_ingest.errors import NotARun, OverLimit
from runlake_ingest.files.compression import plain_name
from runlake_ingest.readers.shared.delimited import GAPS, Dialect, is_decoration
from runlake_ingest.readers.tables.file_names import file_name
from runlake_ingest.readers.tables.own_layouts import (
    chart_axis,
    is_monitor,
    run_and_key,
    with_monitor_header_apart,
)
from runlake_ingest.readers.tables.plausible import may_be_log
from runlake_ingest.source import HEAD_BYTES, Source
from runlake_ingest.text.line_ends import with_line_feeds
from runlake_ingest.text.numbers import LOCAL, NUMBER, PART_OF_ONE, in_ascii
from runlake_ingest.vocabulary.keys import counters_among

_SEPARATORS = (",", "\t", ";", "|", *GAPS)
_SUFFIXES = (".csv", ".tsv")
_PIECE = r"(.+\.[ct]sv)(?:[-._][-_\d]+|\.old)?"
# A dataset's folder, which is not worth searching for each of its files.
_CROWDED_FOLDER = 1_000
# `% time spent exploring` is a name.
_COMMENT_MARK = r"^[# ]*(?:%++ *+(?!\w+ \w+ \w))?"
# Nothing but numbers, and more to a line than a step and a value: a dataset's labels.
_BOXES = r"[-.\d]++ [-.\d]++ [-.\d][-.\d\s]*+"
_MONITOR_TITLE = r'# ?\{.*"t_start"'
_TITLE_LINES = 40
_SAMPLE_LINES = 30
# `top(5)` and `out[0]` are names.
_WRAPPER = r"(?:(?:\w+\.)*(?i:[a-z]*(?:tensor|array)|u?int\d*|float\d*|decimal))?[(\[]+"
# A number, a date or `3/10`, perhaps within `tensor(...)` or before a unit.
_NUMERIC_CELL = rf"(?:{_WRAPPER})?(?:{NUMBER}|{LOCAL}(?:[/:][\d/: ]+)?)(?:[%s\])].*|, .*)?"
_PART_OF_A_NUMBER = re.compile(PART_OF_ONE)
_NO_LETTERS = re.compile(r"\W+")
# Known writers that print no header: their rows, and what they call the columns elsewhere.
_HEADLESS_FORMATS = {
    rf"\d+ (?:train|val|hella) {NUMBER}": "step metric value",  # build-nanogpt
    rf"\d+/\d+ +[\d.]+G(?: +{NUMBER}){{13}}": (  # early YOLOv5, and YOLOv7
        "epoch gpu_mem train/box_loss train/obj_loss train/cls_loss train/total_loss targets "
        "img_size metrics/precision metrics/recall metrics/mAP_0.5 metrics/mAP_0.5:0.95 "
        "val/box_loss val/obj_loss val/cls_loss"
    ),
}
# A logger's time has a comma, and so has a progress bar, but neither line heads a table.
_LOGGED = r"^\W?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}|\d%\|"


def unix_lines(text: str) -> str:
    """Also without the byte-order marks of files that were joined."""
    return with_monitor_header_apart(with_line_feeds(text).replace("\0", "").replace("\ufeff", ""))


def _opening(source: Source) -> str:
    """The start of the text, with the header and a row although they are very long."""
    head = source.head_text
    if len(source.head) < HEAD_BYTES or head.count("\n") > 2:
        return head
    if not source.name.lower().endswith(_SUFFIXES):
        return head
    head = "".join(islice(source.blocks(), 2))
    header = head.partition("\n")[0]
    if max(map(header.count, _SEPARATORS[:4])) >= limits.DISTINCT_KEYS:
        raise OverLimit(f"more than {limits.DISTINCT_KEYS:,} columns")
    return "".join(head.splitlines(keepends=True)[:3])


def sniff(source: Source) -> Dialect | None:
    """The dialect of a table that may be a training log."""
    dialect = _own_dialect(source) or _dialect_of_pieces(source)
    if dialect is None and re.match(_MONITOR_TITLE, source.head_text):
        raise NotARun("a monitor's file that lacks its header of `r`, `l` and `t`")
    if dialect is None and source.name.endswith(_SUFFIXES) and source.is_text:
        raise NotARun("no header names a training metric above rows of numbers")
    return dialect


def _dialect_of_pieces(source: Source) -> Dialect | None:
    """Of a rotated table only the oldest piece has the header."""
    own = re.fullmatch(_PIECE, source.name)
    first = unix_lines(source.head_text).partition("\n")[0] if own and source.is_text else ""
    if not own or not has_number(re.split(r"[,;\t]", first)):
        return None
    beside = source.listed(".")
    names = [n for n in beside if n.startswith(own[1])] if len(beside) < _CROWDED_FOLDER else []
    pieces = sorted(name for name in names if re.fullmatch(_PIECE, plain_name(name)))
    for piece in filter(None, map(source.sibling, pieces if len(pieces) > 1 else ())):
        dialect = _own_dialect(piece)
        if dialect and dialect.header_line and len(dialect.cells(first)) == len(dialect.names):
            return Dialect(dialect.separator, dialect.names, 0)
    if len(pieces) > 1 and file_name(source).is_of_log:
        raise NotARun(
            "no piece of this rotated table has its header: put it back as a first line",
            doubt="skipped",
        )
    return None


def _own_dialect(source: Source) -> Dialect | None:
    head = source.head_text
    is_named_table = source.name.lower().endswith(_SUFFIXES)
    # A table in colour was printed to a console, and needs that cleaning first.
    is_printed = "\x1b" in head and not is_named_table
    if not source.is_text or is_printed or head.lstrip().startswith(("{", "[", "<")):
        return None
    if re.fullmatch(_BOXES, head):
        return None
    lines = unix_lines(_opening(source)).split("\n", _TITLE_LINES + _SAMPLE_LINES)[:-1]
    name = file_name(source)
    for row, names in _HEADLESS_FORMATS.items():
        if lines and all(re.fullmatch(row, line.strip()) for line in lines if line.strip()):
            return Dialect(" ", names.split(), 0) if lines[0].strip() else None
    if name.key and lines and has_number([re.split(r"[,;\s]", lines[0].strip())[0]]):
        return _headless(lines, name.key)
    places = [n for n, line in enumerate(lines, 1) if not is_decoration(line)]
    filled = [lines[n - 1] for n in places]
    # Each line is tried as a header, and as a row below the lines above it.
    cells_of = cache(lambda separator, line: Dialect(separator, [], 0).cells(line))
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        if line.strip() and line in lines[: number - 1]:
            continue  # It headed no table above, so it is a log's repeated print.
        below = filled[bisect_right(places, number) :][:_SAMPLE_LINES]
        if not (is_named_table or _may_have_a_row(line, below)):
            continue
        if not re.search(r"[^\W\d]", line) or re.search(_LOGGED, line):
            continue
        found = []
        for separator in (s for s in _SEPARATORS if s in line or s in (",", "  ")):
            if separator == "\t" and "\t\t" in line.strip():
                continue  # the tabs line columns up
            cells = cells_of(separator, re.sub(_COMMENT_MARK, "", line))
            if separator in GAPS:  # A header may be typed with commas that its rows lack.
                cells = [cell.removesuffix(",") for cell in cells]
            others = (row for row in map(partial(cells_of, separator), below) if row != cells)
            rows = list(islice(others, 2 if is_named_table else 1))
            # Judging names is slow, and most lines of a text have no row of a table below them.
            if not (any(map(has_number, rows)) or (is_named_table and not rows)):
                continue
            if is_header(cells, named_as_log=name.is_of_log):
                dialect = Dialect(separator, column_names(cells), number)
                rows += others
                if not is_named_table and _are_other_prints(rows):
                    continue
                if _fit(rows, cells) or _fit_loosely(rows, dialect, source.name):
                    found.append(dialect)
        if found:
            return max(
                found, key=lambda d: (d.separator not in GAPS and len(d.names) > 1, len(d.names))
            )
    return None


def _may_have_a_row(header: str, below: list[str]) -> bool:
    """A look at whole lines, which spares prose and word lists being cut at each separator."""
    for line in below:
        if _PART_OF_A_NUMBER.search(line):
            return True
        if _NO_LETTERS.sub("", line) != _NO_LETTERS.sub("", header):
            break  # Else it may be the header again.
    return False


def _headless(lines: list[str], key: str) -> Dialect | None:
    """A file such as `val_loss.txt`, with a value on each line and perhaps its step."""
    filled = [line.strip() for line in lines if line.strip()]
    if all(re.fullmatch(NUMBER, line) for line in filled):
        return Dialect(",", [key], 0)
    for separator in (",", "\t", " "):
        pairs = [re.fullmatch(rf"(\d+){separator} *{NUMBER}", line) for line in filled]
        steps = [int(pair[1]) for pair in pairs if pair]
        if len(steps) == len(filled) and steps == sorted(set(steps)):
            return Dialect(separator, ["step", key], 0)
    return None


def _fit(rows: list[list[str]], header: list[str]) -> bool:
    fitting = [
        row for row in rows if _width(row) <= len(header) <= len(row) + 1 and has_number(row)
    ]
    share = 0.8 if _width(header) > 1 else 1
    return bool(rows) and len(fitting) >= share * len(rows) and has_number(rows[0])


def _are_other_prints(rows: list[list[str]]) -> bool:
    """Whether many lines have words where the first has numbers, as around a table in a log."""
    places = [n for n, cell in enumerate(rows[0]) if has_number([cell])] if rows else []
    cells = ([row[n] for n in places if n < len(row)] for row in rows)
    worded = sum(
        any(re.search(r"[^\W\d]{5}", c) and not has_number([c]) for c in own) for own in cells
    )
    return worded > max(2, len(rows) / 5)


def _fit_loosely(rows: list[list[str]], dialect: Dialect, file: str) -> bool:
    """A file that calls itself a table is read, with a message for each row that does not fit."""
    if not file.lower().endswith(_SUFFIXES) or dialect.separator in GAPS:
        return False
    is_table = not rows or (len(rows[0]) > 1 and any(map(has_number, rows[:2])))
    has_counter = len(dialect.names) > 1 and counters_among(dialect.names)
    return is_table and bool(has_counter or is_monitor(dialect.names))


def is_header(cells: list[str], *, named_as_log: bool = False) -> bool:
    names = [cell.strip() for cell in cells]
    if not any(names) or max(map(len, names)) > 300 or has_number(names):
        return False
    counted = re.match(r"\W*([^\W\d]+)\W{1,3}\d", names[0]) if len(names) == 1 else None
    if counted and counters_among([counted[1]]):
        return False  # `Epoch 1 losses` heads a part of a printed log.
    is_known = chart_axis(names) is not None or is_monitor(names)
    return is_known or may_be_log(names, named_as_log=named_as_log)


def has_number(cells: Iterable[str]) -> bool:
    return any(_is_numeric(cell.strip()[:100]) for cell in cells)


@lru_cache(maxsize=4_096)
def _is_numeric(cell: str) -> bool:
    return re.fullmatch(_NUMERIC_CELL, in_ascii(cell)) is not None


def column_names(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for position, cell in enumerate(cells, 1):
        name = " ".join(cell.split())
        seen[name] += 1
        if seen[name] > 1 and " - " in name:  # W&B runs may share a name.
            run, key = run_and_key(name)
            name = f"{run}#{seen[name]} - {key}"
        names[f"{name or 'column'} {position}" if name in names else name] = None
    return list(names)


def _width(cells: list[str]) -> int:
    """Without the empty cells at its end."""
    filled = [position for position, cell in enumerate(cells, 1) if cell.strip()]
    return filled[-1] if filled else 0
