"""Rows as columns of text."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat

from runlake.display.text import figure, printable
from runlake.query.connection import Result

TERMINAL_ROWS = 200
_NARROWEST = 24
_DIGITS = (4, 5, 6)
_EMPTY_NAMED = 3
_MARKUP = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
# How `results_table` marks the best of a column, with any remarks after it.
BEST_CELL = r"\*\*(-?[\d.]+(?: ± [\d.]+)?)\*\*((?: \([\w ]+\))*)"
GAP = "  "

Row = Sequence[str]


def table(result: Result, header: bool) -> Iterator[str]:
    """Every row in full. The first batch sets the widths, so that the rest can stream.

    Not rich's table, which holds all rows and takes 0.25 s of CPU for each 1,000 of three columns.
    """
    names = [printable(name) for name in result.relation.columns]
    rest = cells(result, "NULL")
    first = next(rest, [])
    widths = column_widths([names, *first] if header else first)
    right = result.numeric_columns()
    if header:
        yield padded([names, ["-" * width for width in widths]], widths, right)
    for rows in chain([first], rest):
        yield padded(rows, widths, right)


def fitted_table(result: Result, header: bool) -> Iterator[str]:
    """As much as a terminal shows well, and a last line that says what was left out."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    names, right, rows, notes = _for_people(result)
    room = shutil.get_terminal_size().columns
    # rich would squeeze in every column, and cut numbers. Only text may be cut.
    widths = column_widths([names, *rows])
    least = [w if whole else min(w, _NARROWEST) for w, whole in zip(widths, right, strict=True)]
    count = max((n for n in range(1, len(names) + 1) if _span(least[:n]) <= room), default=1)
    if count < len(names):
        notes.append(f"{count} of {len(names)} columns")
    if _span(widths[:count]) > room:
        notes.append("text cut at …")

    def plain(cell: str) -> Text:
        return Text(cell, no_wrap=True, overflow="ellipsis")

    grid = Table(box=SIMPLE_HEAD, show_header=header, show_edge=False, padding=(0, 1, 0, 0))
    grid.pad_edge = False
    for name, numeric in zip(names[:count], right, strict=False):
        grid.add_column(plain(name), justify="right" if numeric else "left", no_wrap=numeric)
    for row in rows:
        grid.add_row(*map(plain, row[:count]))
    console = Console(width=room, height=TERMINAL_ROWS)
    for line in console.render_lines(grid, pad=False):
        yield "".join(segment.text for segment in line).rstrip(" ") + "\n"
    if notes:
        yield f"(shortened: {', '.join(notes)}; a pipe or --format csv gives all)\n"
    elif header and not rows:
        yield "(no rows)\n"


def _for_people(result: Result) -> tuple[list[str], list[bool], list[Row], list[str]]:
    """Names, whether each is of numbers, the first rows, and what was done to shorten them."""
    names = [printable(name) for name in result.relation.columns]
    texts = ", ".join(f"#{n}::varchar" for n in range(1, len(names) + 1))
    found = list(chain.from_iterable(result.batches(texts, TERMINAL_ROWS + 1)))
    notes = [f"first {TERMINAL_ROWS} rows"] if len(found) > TERMINAL_ROWS else []
    exact = list(zip(*found[:TERMINAL_ROWS], strict=True))
    columns = [
        _rounded(column) if kind.id in ("float", "double") else column
        for column, kind in zip(exact, result.relation.types, strict=False)
    ]
    pairs = zip(chain(*exact), chain(*columns), strict=True)
    if any(cell != short and repr(float(cell)) != repr(float(short or 0)) for cell, short in pairs):
        notes.append("numbers rounded")
    filled = [n for n, column in enumerate(columns) if set(column) != {None}]
    kept = filled or list(range(len(names)))
    if empty := [name for n, name in enumerate(names) if n not in kept]:
        named = " and ".join(empty) if len(empty) <= _EMPTY_NAMED else f"{len(empty)} columns"
        notes.append(f"{named} all NULL")
    rows: list[Row] = [
        ["NULL" if row[n] is None else printable(row[n]) for n in kept]
        for row in zip(*columns, strict=True)
    ]
    right = result.numeric_columns()
    return [names[n] for n in kept], [right[n] for n in kept], rows, notes


def markdown(result: Result, header: bool) -> Iterator[str]:
    def escaped(cell: str) -> str:
        return cell if re.fullmatch(BEST_CELL, cell) else re.sub(_MARKUP, r"\\\g<0>", cell)

    def line(row: Row) -> str:
        return "| " + " | ".join(map(escaped, row)) + " |\n"

    rest = cells(result, "")
    first = next(rest, [])
    if header:
        yield line([printable(name) for name in result.relation.columns])
        yield line(["--:" if right else "---" for right in result.numeric_columns()])
    for rows in chain([first], rest):
        yield "".join(map(line, rows))


def cells(result: Result, null: str) -> Iterator[Sequence[Row]]:
    places = range(1, len(result.relation.columns) + 1)
    texts = ", ".join(f"coalesce(#{n}::varchar, '{null}')" for n in places)
    for rows in result.batches(texts):
        is_safe = "".join(chain.from_iterable(rows)).isprintable()
        yield rows if is_safe else [tuple(map(printable, row)) for row in rows]


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _rounded(column: Sequence[str | None]) -> Sequence[str | None]:
    """To the fewest digits that keep different values apart, within reason."""
    for digits in _DIGITS:
        rounded = [cell and str(figure(float(cell), digits)) for cell in column]
        if len(set(rounded)) == len(set(column)):
            break
    return rounded


def aligned(rows: Iterable[Sequence[object]]) -> list[str]:
    """A line for each row, with blanks for None."""
    texts = [["" if value is None else printable(str(value)) for value in row] for row in rows]
    widths = column_widths(texts)
    return padded(texts, widths, [False] * len(widths)).splitlines()


def column_widths(rows: Sequence[Row]) -> list[int]:
    return [max(map(_measure(column), column)) for column in zip(*rows, strict=True)]


def padded(rows: Sequence[Row], widths: Sequence[int], right: Sequence[bool]) -> str:
    columns = []
    for column, width, to_right in zip(zip(*rows, strict=True), widths, right, strict=False):
        pad, measure = str.rjust if to_right else str.ljust, _measure(column)
        sizes = repeat(width) if measure is len else [width + len(c) - measure(c) for c in column]
        columns.append(map(pad, column, sizes))
    return "".join([GAP.join(row).rstrip(" ") + "\n" for row in zip(*columns, strict=True)])


def _measure(column: Row) -> Callable[[str], int]:
    """On a terminal, some characters are twice as wide as others, and some have no width."""
    if "".join(column).isascii():
        return len
    from rich.cells import cell_len

    return cell_len


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[object]], indent: str = "") -> None:
    for line in aligned([columns, *rows]):
        print(indent + line)
