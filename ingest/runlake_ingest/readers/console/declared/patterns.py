"""Patterns of console formats: RE2, which takes linear time on any input, with `{name}` holes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.text.digit_bounds import bounds
from runlake_ingest.text.numbers import PRINTED, PRINTED_WHOLE, THOUSANDS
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
        regex, searched, kind = self.regex, text, np.arange(len(text))
        if len(text) > _MANY_ROWS:
            # A search fails many times as fast as an extraction does.
            if not self.matches(text[:10]).any() and not self.matches(text).any():
                return np.arange(0), dict.fromkeys(self.names, text[:0])
            alike = digits_alike(text) if are_repetitive(text) else None
            # Without this branch, RE2 can take numbers in one pass.
            if not _has_grouped_digits(alike.dictionary if alike else text):
                regex = regex.replace(f"{THOUSANDS}|", "")
            # Lines that are alike then have their groups at the same bytes.
            if alike and bounds(regex).surely == regex:
                searched, kind = alike.dictionary, alike.indices.to_numpy()
        spans = pc.extract_regex_span(searched, regex)
        rows = np.flatnonzero(spans.is_valid().to_numpy(False)[kind])
        if not len(rows):
            return rows, dict.fromkeys(self.names, text[:0])
        kind, line_starts, line_ends = kind[rows], offsets(text)[rows], offsets(text)[rows + 1]
        groups: dict[str, pa.StringArray] = {}
        for index, name in enumerate(self.names):
            span = spans.field(index)
            took_part = span.is_valid().to_numpy(False)[kind]
            start, length = span.values.fill_null(0).to_numpy().reshape(-1, 2)[kind].T * took_part
            starts = line_starts + start
            to_the_end = took_part & (name == "pairs") & (length == 0)
            found = pieces(text, starts, np.where(to_the_end, line_ends, starts + length))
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


def _has_grouped_digits(text: pa.StringArray) -> bool:
    data = np.frombuffer(text.buffers()[2], np.uint8)
    commas = np.flatnonzero((data[:-3] == ord(",")) & (data[1:-2] >= ord("0")))
    for place in (1, 2, 3):
        commas = commas[data[commas + place] - np.uint8(ord("0")) < 10]
    return bool(len(commas))
