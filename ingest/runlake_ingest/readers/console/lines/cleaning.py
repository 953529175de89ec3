"""Console text as a terminal would have shown it: one clean line a row, in Arrow blocks.

    for block in clean_blocks(source, first_line=state["line"]):
        ...
        state["line"] = block.next_line

Gone are escape codes, NUL runs, launchers' prefixes and all but the last state of each progress
bar. What was glued to a bar or a warning has a row of its own. Indentation, empty lines and the
program's own timestamp stay.
"""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.errors import Unreadable
from runlake_ingest.readers.console.lines import redraws
from runlake_ingest.readers.console.lines.endings import judge_ending
from runlake_ingest.readers.console.lines.prefixes import NO_RANK, Prefixes, leading_times
from runlake_ingest.readers.console.lines.sieve import Sieve
from runlake_ingest.source import HEAD_BYTES, Source
from runlake_ingest.text import numbers
from runlake_ingest.text.strings import JoinedLines

_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78M])"
# Erasing the line or moving to its start begins a redraw, as a carriage return does.
_RETURN = r"\x1b\[(?:2K|[01]?G|\d{3,}D)"
_OF_NUMBERS = b"0123456789+-.eE, \t\r\n"
_COMPARED_ROWS = 300
_BLOCKS_OF_NOISE = 4
_NOISE_SHARE = 0.05
_LONG_FILE_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Block:
    text: pa.StringArray
    # From a launcher's prefix, else NO_RANK (-1).
    rank: NDArray[np.int64]
    # A number for each row that rises through the file, for `at=`.
    line: NDArray[np.int64]
    # The last row has no line end, so its last number may be cut short. Only in a last block.
    cut: bool
    # The `first_line` of whatever follows.
    next_line: int
    # From a cluster's timestamp that was taken off the text.
    stamped: NDArray[np.float64] | None = None
    # The cut row ends in as many decimals as all numbers like it, so that number is whole.
    ends_whole: bool = False
    # The characters of the file that it was made from, before any line was dropped.
    size: int = 0
    # Nothing shows it to be cut. That is enough for home-made prints, which often lack a last line
    # end; a framework ends every line.
    ends_plausibly: bool = False

    def __len__(self) -> int:
        return len(self.line)

    @cached_property
    def time(self) -> NDArray[np.float64]:
        """Seconds since 1970 (UTC unless a zone is printed) of a leading timestamp, else NaN."""
        own = leading_times(self.text)
        return own if self.stamped is None else np.where(np.isnan(self.stamped), own, self.stamped)

    def take(self, rows: NDArray[np.int64]) -> Block:
        """These rows, given in rising order."""
        if len(rows) == len(self):
            return self
        return Block(
            self.text.take(rows),
            self.rank[rows],
            self.line[rows],
            self.cut and len(rows) > 0 and int(rows[-1]) == len(self) - 1,
            self.next_line,
            None if self.stamped is None else self.stamped[rows],
            self.ends_whole,
            ends_plausibly=self.ends_plausibly,
        )

    def matching(self, pattern: str) -> NDArray[np.int64]:
        """The rows in which an RE2 pattern is found."""
        return redraws.matching(self.text, pattern)

    @property
    def may_end_within_number(self) -> bool:
        return self.cut and self.without_cut_number().text[-1:] != self.text[-1:]

    def without_cut_number(self) -> Block:
        """The block without the number, if any, in which an unfinished last row ends."""
        if not self.cut or self.ends_whole or not len(self):
            return self
        last = pc.replace_substring_regex(self.text[-1:], f"{redraws.UNFINISHED_NUMBER}$", "")
        return replace(self, text=pa.concat_arrays([self.text[:-1], last]))


def clean_blocks(
    source: Source, first_line: int = 0, *, keep_redraws: bool = False, sieve: Sieve | None = None
) -> Iterator[Block]:
    """The file from `source.resume` on. With `keep_redraws`, every state of a bar is a row.

    The `sieve` leaves the first block whole, since a log opens with its settings.
    """
    before = None
    for block in _blocks(source, first_line, keep_redraws, sieve):
        if len(block):
            if block.cut and len(block) > 1:
                before = block.text[:-1]  # Records without line ends come as one block.
            if block.cut and before is not None:
                earlier = before[-_COMPARED_ROWS:].to_pylist()
                whole, plausible = judge_ending(block.text[-1].as_py(), earlier)
                block = replace(block, ends_whole=whole, ends_plausibly=plausible)
            before = block.text
            yield block


def _blocks(
    source: Source, first_line: int, keep_redraws: bool, sieve: Sieve | None
) -> Iterator[Block]:
    """Every search compiles its pattern anew, so noise is sieved in long stretches of text."""
    opening = source.shared(_Opening)
    prefixes = opening.prefixes(source.head_as_printed)
    owed: int | None = None
    held: list[str] = []
    is_long = bool(sieve) and source.size > _LONG_FILE_BYTES

    def cleaned(text: str) -> tuple[Block, bool]:
        """Also whether the text was noise."""
        nonlocal owed, first_line, prefixes
        rows = None
        if owed is None and not is_long:
            pieces, prefixes = opening.pieces(text), opening.prefixes(text)
            owed = sieve.longest_reach if sieve else 0
        else:
            lines = _split(text)
            prefixes.learn(lines)
            if sieve and owed is None:
                # Only in a long file is it worth finding out how far the first block reaches.
                owed = sieve.rows(lines, 0, prefixes)[1]
            elif sieve and owed is not None:
                rows, owed = sieve.rows(lines, owed, prefixes)
            pieces = _taken_apart(lines, rows, prefixes)
        block = _shown(pieces, text, first_line, keep_redraws)
        first_line = block.next_line
        return block, rows is not None

    def released() -> Iterator[Block]:
        if held:
            text = "".join(held)
            held.clear()
            yield cleaned(text)[0]

    is_noise = False
    try:
        # The first block is not sieved, so in a long file it is kept short.
        for text in source.blocks(short_start=is_long):
            if not text.endswith("\n"):
                yield from released()
            elif is_noise and len(held) + 1 < _BLOCKS_OF_NOISE:
                held.append(text)
                continue
            text = "".join([*held, text])
            held.clear()
            block, is_noise = cleaned(text)
            yield block
    except Unreadable:
        yield from released()
        raise
    yield from released()


def cleaned_ahead(source: Source, *, keep_redraws: bool, sieve: Sieve) -> Iterator[Block]:
    """As `clean_blocks`, for a reader that leaves no bookmark and so needs no `source.offset`.

    A long file has one worker, so another core cleans its next block meanwhile.
    """
    blocks = clean_blocks(source, keep_redraws=keep_redraws, sieve=sieve)
    if source.size <= _LONG_FILE_BYTES:
        yield from blocks
        return
    with ThreadPoolExecutor(1) as thread:
        block = next(blocks, None)
        while block is not None:
            # Little is left to read of noise, and a second thread would only add to the cost.
            is_noise = block.text.nbytes < _NOISE_SHARE * block.size
            coming = None if is_noise else thread.submit(next, blocks, None)
            yield block
            block = coming.result() if coming else next(blocks, None)


def clean_text(text: str, first_line: int = 0, *, keep_redraws: bool = False) -> Block:
    """A piece of text as one block."""
    lines, prefixes = _split(text), Prefixes()
    prefixes.learn(lines)
    return _shown(_taken_apart(lines, None, prefixes), text, first_line, keep_redraws)


def clean_head(source: Source) -> Block:
    """The start of a file, for claiming it. Call it as `source.shared(clean_head)`."""
    head = source.head_as_printed
    return _shown(source.shared(_Opening).pieces(head), head, 0, keep_redraws=False)


def is_bare_numbers(source: Source) -> bool:
    """Whether a short file holds nothing else, as a dataset's label files do."""
    return len(source.head) < HEAD_BYTES and not source.head.translate(None, _OF_NUMBERS)


def _split(text: str) -> JoinedLines:
    # Logs that were pasted from a web page have no-break spaces.
    text = numbers.in_ascii(text.replace("\xa0", " "))
    whole = pa.array([text.replace("\0", "") if "\0" in text else text], pa.string())
    if "\x1b" in text:
        whole = pc.replace_substring_regex(whole, _RETURN, "\r")
        whole = pc.replace_substring_regex(whole, _ESCAPE, "")
    lines = JoinedLines(whole, is_ended=text.endswith("\n") or not text)
    has_returns = "\r" in text and lines.any_ends_with("\r")
    return JoinedLines.of(pc.utf8_rtrim(lines[:], "\r")) if has_returns else lines


class _Pieces(NamedTuple):
    """Lines without their prefixes, with a row for each redraw and for what was glued to a line."""

    text: pa.StringArray
    rank: NDArray[np.int64]
    stamped: NDArray[np.float64] | None
    # The line that each row is from. None if all lines are whole.
    parent: NDArray[np.int64] | None
    # How many lines a sieve dropped before each row, and in all.
    dropped_before: NDArray[np.int64]
    dropped: int


class _Opening:
    """A file's head and first block, which are taken apart once for all who read them."""

    def __init__(self, source: Source) -> None:
        self._known: dict[str, tuple[_Pieces, Prefixes]] = {}
        self._of_head = Prefixes()
        self._of_head = self.prefixes(source.head_as_printed)

    def pieces(self, text: str) -> _Pieces:
        return self._look_up(text)[0]

    def prefixes(self, text: str) -> Prefixes:
        """Those that the head or this text shows, to go on learning from."""
        return self._look_up(text)[1].copy()

    def _look_up(self, text: str) -> tuple[_Pieces, Prefixes]:
        if text not in self._known:
            lines, prefixes = _split(text), self._of_head.copy()
            prefixes.learn(lines)
            self._known[text] = _taken_apart(lines, None, prefixes), prefixes
        return self._known[text]


def _taken_apart(whole: JoinedLines, kept: NDArray[np.int64] | None, prefixes: Prefixes) -> _Pieces:
    lines, rank, stamped = prefixes.strip(whole[:] if kept is None else whole[kept])
    dropped = len(whole) - len(lines)
    before = np.zeros(len(lines), np.int64) if kept is None else kept - np.arange(len(kept))
    pieces = redraws.split(lines)
    if pieces is None:
        return _Pieces(lines, rank, stamped, None, before, dropped)
    lines, parent = pieces
    lines, own_rank, _ = prefixes.strip(lines)
    rank = np.where(own_rank == NO_RANK, rank[parent], own_rank)
    stamped = None if stamped is None else stamped[parent]
    return _Pieces(lines, rank, stamped, parent, before[parent], dropped)


def _shown(pieces: _Pieces, text: str, first_line: int, keep_redraws: bool) -> Block:
    lines, rank, stamped, parent, dropped_before, dropped = pieces
    if parent is not None:
        rows = redraws.shown(lines, parent, keep_redraws)
        lines, rank, dropped_before = lines.take(rows), rank[rows], dropped_before[rows]
        stamped = None if stamped is None else stamped[rows]
    # The lines that were dropped keep their numbers.
    line = first_line + np.arange(len(lines)) + dropped_before
    end = first_line + len(lines) + dropped
    cut = bool(text) and not text.endswith(("\n", "\r"))
    return Block(lines, rank, line, cut, end, stamped, size=len(text))
