"""The cells of delimited text, whoever wrote or saved it."""

import csv
import re

import msgspec

from runlake_ingest.errors import Unreadable
from runlake_ingest.text.numbers import EXPONENT, LOCAL, THOUSANDS, Decimals, in_ascii

# Columns set apart by spaces: by several where names have one within.
GAPS = {"  ": r" *\t[ \t]*| {2,}", " ": r"[ \t]+"}
_SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])[,;\t]"


class Dialect(msgspec.Struct):
    separator: str
    names: list[str]
    # Lines up to and including the header.
    header_line: int
    decimals: Decimals | None = None

    @property
    def delimiter(self) -> str:
        return "\t" if self.separator in GAPS else self.separator

    def delimited(self, text: str) -> str:
        if self.separator not in GAPS:
            return text
        return re.sub(GAPS[self.separator], "\t", re.sub(r"(?m)^[ \t]+|[ \t]+$", "", text))

    def cells(self, line: str) -> list[str]:
        if self.separator == " " and '"' not in line and "\n" not in line:
            return [cell for cell in line.replace("\t", " ").split(" ") if cell]
        try:
            rows = csv.reader(
                [self.delimited(line)], delimiter=self.delimiter, skipinitialspace=True
            )
            return next(rows, [])
        except csv.Error:
            return []


def is_decoration(line: str) -> bool:
    """An empty row, a rule or a comment."""
    is_comment = line.startswith("#") and not re.match(_SPREADSHEET_ERROR, line)
    return is_comment or not line.strip(' \t,;|:+=-"')


def decimal_mark(dialect: Dialect, text: str) -> Decimals:
    """A comma between digits is a decimal mark, unless it can be shown to group thousands."""
    if dialect.delimiter == "," and not re.search(r'"[-+]?[\d.]*\d,\d', text):
        return Decimals.POINT
    lines = text.split("\n", 2000)[:2000]
    if not any("," in line for line in lines):
        return Decimals.POINT
    cells = [in_ascii(cell).strip().rstrip("% ") for line in lines for cell in dialect.cells(line)]
    commas = [c for c in cells if re.search(r"\d,\d", c) and re.fullmatch(LOCAL, c)]
    if not commas:
        return Decimals.POINT
    is_grouped = re.compile(rf"[-+]?{THOUSANDS}(?:\.\d+)?").fullmatch
    if not all(map(is_grouped, commas)):
        return Decimals.COMMA
    if any(re.fullmatch(rf"[-+]?[\d,]*\.\d+(?:{EXPONENT})?", cell) for cell in cells):
        return Decimals.POINT
    if dialect.delimiter == ";":
        return Decimals.COMMA
    raise Unreadable(
        f"{commas[0]!r} may have a decimal comma or a thousands separator: "
        "save the file with decimal points"
    )
