"""Rows as a LaTeX tabular, with the rules of booktabs."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from runlake.cli.printing.tables import BEST_CELL, cells
from runlake.display.text import printable
from runlake.query.connection import Result

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "†": r"$^\dagger$",
    }
)
# Two hyphens would be set as a dash.
_LIGATURE = re.compile(r"(?<=-)(?=-)")


def latex(result: Result, header: bool) -> Iterator[str]:
    rest = cells(result, "")
    first = next(rest, [])
    alignment = "".join("r" if right else "l" for right in result.numeric_columns())
    yield f"\\begin{{tabular}}{{{alignment}}}\n\\toprule\n"
    if header:
        yield _line([printable(name) for name in result.relation.columns]) + "\\midrule\n"
    for rows in chain([first], rest):
        yield "".join(map(_line, rows))
    yield "\\bottomrule\n\\end{tabular}\n"


def _line(row: Sequence[str]) -> str:
    line = " & ".join(map(_cell, row))
    # The `\\` or rule before it would take either for its own option.
    return "{}" * line.startswith(("[", "*")) + line + " \\\\\n"


def _cell(text: str) -> str:
    if best := re.fullmatch(BEST_CELL, text):
        return f"\\textbf{{{_cell(best[1])}}}{_cell(best[2])}"
    return _LIGATURE.sub("{}", text.translate(_ESCAPES))
