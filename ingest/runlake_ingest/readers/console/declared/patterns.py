"""Patterns of console formats: RE2, which takes linear time on any input, with `{name}` holes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.text.groups import spans_in
from runlake_ingest.text.numbers import PRINTED, PRINTED_WHOLE, THOUSANDS, has_grouped_digits
from runlake_ingest.text.search import are_repetitive, digits_alike, found_in
from runlake_ingest.text.strings import offsets, pieces

Rows = NDArray[np.int64]

_HOLES = {
    "step": PRINTED_WHOLE,
    "max_steps": PRINTED_WHOLE,
    "batch": PRINTED_WHOLE,
    "batches": PRINTED_WHOLE,
    "epoch": r"\d+(?:\.\d+)?",
    # Only marks a place: capturing the rest of each line would triple the time.
    "pairs": "",
}
_JSON_ROW = r'^\s*(?:[\[{]\s*)*"'
_MANY_ROWS = 1_000
_PIECE = re.compile(
    r"\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?>\[:\w+:\]|\\.|[^\]\\])*+\]"
    r"|\{(?P<hole>[^\W\d][^{}]*)\}|\(\?P?<(?P<group>\w+)>|(?P<plain>\()(?!\?)|(?P<end>\$)"
)


@dataclass(frozen=True)
class Pattern:
    regex: str
    # Of the holes and named groups, in order. A hole's name may be one that RE2 would refuse.
    names: tuple[str, ...]

    def matches(self, text: pa.StringArray) -> NDArray[np.bool_]:
        return found_in(text, self.regex)

    def extract(self, text: pa.StringArray) -> tuple[Rows, dict[str, pa.StringArray]]:
        """The rows that match and, for each name, its text in them; empty where it took no part."""
        if not self.names:
            return np.flatnonzero(self.matches(text)), {}
        regex = self.regex
        if len(text) > _MANY_ROWS:
            # A search fails many times as fast as an extraction does.
            if not self.matches(text[:10]).any() and not self.matches(text).any():
                return np.arange(0), dict.fromkeys(self.names, text[:0])
            # Without this branch, RE2 can take numbers in one pass.
            kinds = digits_alike(text).dictionary if are_repetitive(text) else text
            if not has_grouped_digits(kinds):
                regex = regex.replace(f"{THOUSANDS}|", "")
        rows, spans = spans_in(text, regex)
        groups: dict[str, pa.StringArray] = {}
        for name, (starts, ends, took_part) in zip(self.names, spans, strict=True):
            if name == "pairs":
                ends = np.where(took_part & (starts == ends), offsets(text)[rows + 1], ends)
            found = pieces(text, starts, ends)
            if name in groups:  # in another branch of an alternation
                found = pc.if_else(pa.array(took_part), found, groups[name])
            groups[name] = found
        return rows, groups


def expand(source: str, holes: Mapping[str, str] | None = None) -> Pattern:
    """`holes` gives the expression of each name that is not one plain number."""
    takes = {**_HOLES, **(holes or {})}
    names: list[str] = []

    def rewritten(piece: re.Match[str]) -> str:
        name = piece["hole"] or piece["group"]
        if piece["plain"]:
            return "(?:"
        if piece["end"]:
            return r"\s*$"
        if name is None:
            return piece[0]
        if piece["hole"] == "_":
            return f"(?:{PRINTED})"
        names.append(name)
        opening = f"(?P<g{len(names)}>"
        return f"{opening}{takes.get(name, PRINTED)})" if piece["hole"] else opening

    return Pattern(_PIECE.sub(rewritten, source), tuple(names))


def any_of(patterns: list[Pattern]) -> Pattern:
    plain = (re.sub(r"\(\?P<g\d+>", "(?:", pattern.regex) for pattern in patterns)
    return Pattern("|".join(f"(?:{regex})" for regex in plain), ())


def found_outside_json(pattern: Pattern, text: pa.StringArray) -> NDArray[np.bool_]:
    """A string in a dataset may quote a log."""
    found = pattern.matches(text)
    if found.any() and (quoted := found & Pattern(_JSON_ROW, ()).matches(text)).any():
        found = np.where(quoted, Pattern(f"^(?:{pattern.regex})", ()).matches(text), found)
    return found
