"""Drops the noise of a long log in one search, before the many that read it."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.readers.console.lines.prefixes import Prefixes
from runlake_ingest.readers.console.lines.redraws import SEVERAL_PIECES, Rows, matching
from runlake_ingest.text.digit_bounds import bounds
from runlake_ingest.text.search import found_in, found_in_text, masked
from runlake_ingest.text.strings import JoinedLines

_SAMPLE_ROWS = 200
# After a block that is mostly wanted, even a sample of the next ones is a waste.
_BLOCKS_UNTRIED = 4
# The line above may be a heading or a warning, and the one below a value.
_NEIGHBOURS = 1
# The next block may go on from these.
_LAST_ROWS = 100
# Taking the prefix off one line costs about as much as grouping this many by shape.
_RARELY_PREFIXED = 20


class Sieve:
    """Keeps the lines in which `wanted` is found, and their neighbours.

    Around a line in which a pattern of `reaches` is found, it keeps that many lines. A line that
    cleaning would take apart always stays, so lines have the same numbers with any sieve or none.
    Nothing but `own`, a format's lines, is looked for within a word that `ignored` matches. A line
    that `records` matches holds metrics, so it keeps only its neighbours though it names a setting.
    """

    def __init__(
        self,
        *wanted: str,
        reaches: dict[str, int] | None = None,
        own: Iterable[str] = (),
        ignored: str = "",
        records: str = "",
    ) -> None:
        self._ignored = ignored
        self._records = records
        self._reaches = reaches or {}
        self.longest_reach = max(self._reaches.values(), default=_NEIGHBOURS)
        self._own = _either(own)
        self._wanted = _either((self._own, *wanted, *self._reaches, SEVERAL_PIECES))

    def rows(self, lines: JoinedLines, owed: int, prefixes: Prefixes) -> tuple[Rows | None, int]:
        """The rows to keep, or None for all, given how many the block before asked for.

        Also how many this one asks of the next.
        """
        if owed - len(lines) >= self.longest_reach:
            return None, owed - len(lines)
        printed = lines[:: max(1, len(lines) // _SAMPLE_ROWS)]
        sample, _, _ = prefixes.strip(printed)
        if len(matching(sample, self._wanted)) * 5 > len(sample):
            return None, self.longest_reach + _BLOCKS_UNTRIED * len(lines)
        if len(matching(printed, prefixes.pattern)) * _RARELY_PREFIXED > len(printed):
            candidates = self._candidates_by_shape(lines, prefixes)
        else:
            candidates = np.flatnonzero(found_in_text(lines, f"{self._wanted}|{prefixes.pattern}"))
        found, text = self._found(lines, candidates, prefixes)
        reach = np.full(len(found), _NEIGHBOURS)
        for pattern, rows in sorted(self._reaches.items(), key=lambda item: item[1]):
            reach[matching(text, pattern)] = rows
        if self._records:
            reach[matching(text, self._records)] = _NEIGHBOURS
        starts = np.concatenate([found - reach, [0, len(lines) - _LAST_ROWS]]).clip(min=0)
        ends = np.concatenate([found + reach + 1, [owed, len(lines) + _NEIGHBOURS]])
        depth = np.bincount(starts, minlength=len(lines))[: len(lines)]
        depth -= np.bincount(ends, minlength=len(lines))[: len(lines)]
        return np.flatnonzero(np.cumsum(depth)), int(ends.max()) - len(lines)

    def _candidates_by_shape(self, lines: JoinedLines, prefixes: Prefixes) -> Rows:
        """A launcher puts its prefix on every line, so it is taken off one line of each shape."""
        shapes = masked(lines[:])
        bare, _, _ = prefixes.strip(shapes.dictionary)
        may_be_wanted = found_in(bare, bounds(self._wanted).possibly)
        return np.flatnonzero(may_be_wanted[np.asarray(shapes.indices)])

    def _found(
        self, lines: JoinedLines, candidates: Rows, prefixes: Prefixes
    ) -> tuple[Rows, pa.StringArray]:
        """The wanted rows, and their text without prefixes."""
        text, _, _ = prefixes.strip(lines[candidates])
        searched = pc.replace_substring_regex(text, self._ignored, "x") if self._ignored else text
        stays = found_in(searched, self._wanted)
        if self._ignored and self._own:
            stays = stays | found_in(text, self._own)
        return candidates[stays], text.filter(stays)


def _either(patterns: Iterable[str]) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns if pattern)
