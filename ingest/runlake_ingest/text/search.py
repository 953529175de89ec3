"""Searching lines with RE2 patterns.

Arrow compiles a pattern anew in every call, which for a long pattern takes longer than searching
a small file. So lines are searched as one text, with a pattern that is compiled once, and Arrow
takes over only where many match. Many lines mostly differ in their digits alone, and then one of
each kind is searched.
"""

import re
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import re2
from numpy.typing import NDArray

from runlake_ingest.text.digit_bounds import bounds
from runlake_ingest.text.strings import JoinedLines, offsets

# A call from Python costs about as much as compiling this many characters of a pattern.
_CHARACTERS_PER_CALL = 2
# On varied text a long pattern overflows Arrow's automaton, and is then a hundred times as slow.
# So the longer it is, the more lines may match before Arrow takes over; at this length, all.
_LONG_PATTERN = 10_000
# The default is too little for the automata of the longest patterns.
_AUTOMATON_BYTES = 32 * 2**20
# These would mean the ends of the joined text, or match a line feed all the same.
_OF_WHOLE_TEXT = r"\\[AzC]|\(\?[imsU]*-[isU]*m"
_BLOCKS_AT_ONCE = 3
_FEW_LINES = 12
_MANY_LINES = 5_000
# Enough to see the few hundred kinds of line that a progress bar draws.
_SAMPLE_LINES = 1_000
# To copy more than this out of Arrow takes longer than to compile a pattern.
_FEW_BYTES = 2**16


def found_in(lines: pa.StringArray, pattern: str) -> NDArray[np.bool_]:
    """Whether the pattern is found in each line."""
    if not are_repetitive(lines):
        return _found_in_each(lines, pattern)
    alike = digits_alike(lines)
    kind = np.asarray(alike.indices, np.int64)
    surely, possibly = bounds(pattern)
    may_be = _found_in_each(alike.dictionary, possibly)
    if surely == possibly or not may_be.any():
        return may_be[kind]
    is_sure = _found_in_each(alike.dictionary, surely)
    found, is_open = is_sure[kind], (may_be & ~is_sure)[kind]
    if is_open.any():
        found[is_open] = _found_in_each(lines if is_open.all() else lines.filter(is_open), pattern)
    return found


def _found_in_each(lines: pa.StringArray, pattern: str) -> NDArray[np.bool_]:
    """Without first comparing the lines."""
    # All the redraws of a progress bar are one line.
    are_long = len(lines) > 0 and offsets(lines)[-1] - offsets(lines)[0] > _FEW_BYTES
    if len(lines) <= _FEW_LINES and not lines.null_count and not are_long:
        return np.array([is_found(line, pattern) for line in lines.to_pylist()], bool)
    # Line by line, an anchored pattern looks at only the first bytes.
    are_many = len(lines) * _CHARACTERS_PER_CALL > len(pattern)
    is_quick = pattern.startswith("^") and (are_many or are_long)
    if not lines.null_count and not is_quick:
        text = _joined(_Same(lines))
        # Otherwise some line holds a line feed.
        if len(text) == len(lines):
            return found_in_text(text, pattern)
    return _found_by_arrow(lines, pattern)


def is_found(line: str, pattern: str) -> bool:
    if "\n" not in line and (compiled := _compiled(pattern)):
        return compiled.search(line.encode()) is not None
    return bool(_found_by_arrow(pa.array([line]), pattern)[0])


def is_in_any_line(text: str, pattern: str) -> bool:
    """For a pattern of our own, which names neither end of the whole text."""
    return _compiled(pattern).search(text.encode(errors="replace")) is not None


def found_in_text(text: JoinedLines, pattern: str) -> NDArray[np.bool_]:
    """As `found_in`, for lines that are still one text."""
    found, row = np.zeros(len(text), bool), 0
    # A match takes the rest of its line, so that the next one is in another.
    if len(text) and (compiled := _compiled(f"(?:{pattern}).*")):
        calls = len(pattern) // _CHARACTERS_PER_CALL + len(text) * len(pattern) // _LONG_PATTERN
        ends = [match.span()[1] for match in islice(compiled.finditer(text.data), calls + 1)]
        following = text.starts.searchsorted(ends, "right")
        found[following - 1] = True
        if len(ends) <= calls:
            return found
        row = int(following[-1])
    found[row:] = _found_by_arrow(text[row:], pattern)
    return found


def _found_by_arrow(lines: pa.StringArray, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False))


def without_opening(lines: pa.StringArray, pattern: str) -> pa.StringArray:
    """Each line without what the pattern matches at its start."""
    anchored = f"^(?:{pattern})"
    are_few = len(lines) * _CHARACTERS_PER_CALL <= len(anchored) and not lines.null_count
    if are_few and (compiled := _compiled(anchored)):
        matches = ((line, compiled.match(line)) for line in lines.view(pa.binary()).to_pylist())
        return pa.array([line[m.end() :] if m else line for line, m in matches], pa.string())
    if not pc.match_substring_regex(lines, anchored).true_count:
        return lines  # A search is several times as fast as a replacement.
    return pc.replace_substring_regex(lines, anchored, "", max_replacements=1)


def digits_alike(lines: pa.StringArray) -> pa.DictionaryArray:
    """The lines with a 1 for every digit. Few then differ, and patterns run on those alone."""
    return _digits_alike(_Same(lines)) if len(lines) > _MANY_LINES else masked(lines)


class _Same:
    """Equal only for one and the same array."""

    def __init__(self, lines: pa.StringArray) -> None:
        self.lines = lines

    def __hash__(self) -> int:
        return id(self.lines)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.lines is self.lines


# One block is searched many times in a row, while the next ones are being cleaned.
@lru_cache(maxsize=_BLOCKS_AT_ONCE)
def _digits_alike(same: _Same) -> pa.DictionaryArray:
    return masked(same.lines)


def masked(lines: pa.StringArray) -> pa.DictionaryArray:
    """As `digits_alike`, for lines that are searched only once and so are not kept."""
    starts = offsets(lines)
    data = np.frombuffer(lines.buffers()[2], np.uint8)[starts[0] : starts[-1]] - np.uint8(ord("0"))
    # Four times as fast as `bytes.translate`.
    is_other = data > 9
    data -= 1
    data *= is_other.view(np.uint8)
    data += ord("1")
    buffers = pa.py_buffer(starts - starts[0]), pa.py_buffer(data)
    return pc.dictionary_encode(pa.StringArray.from_buffers(len(lines), *buffers))


def are_repetitive(lines: pa.StringArray) -> bool:
    """Whether they are many lines of few kinds, so that one more search costs next to nothing."""
    return len(lines) > _MANY_LINES and not lines.null_count and _has_few_kinds(_Same(lines))


@lru_cache(maxsize=_BLOCKS_AT_ONCE)
def _has_few_kinds(same: _Same) -> bool:
    sample = masked(same.lines[:: len(same.lines) // _SAMPLE_LINES])
    return len(sample.dictionary) * 2 < len(sample)


@lru_cache(maxsize=_BLOCKS_AT_ONCE)
def _joined(same: _Same) -> JoinedLines:
    return JoinedLines.of(same.lines)


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> Any:
    """One that matches within the lines of a text. None where Arrow is to search."""
    if re.search(_OF_WHOLE_TEXT, pattern):
        return None
    options = re2.Options()
    options.never_capture, options.never_nl, options.log_errors = True, True, False
    options.max_mem = _AUTOMATON_BYTES
    try:
        return re2.compile(f"(?m){pattern}".encode(), options)
    except re2.error:
        return None  # Arrow says what is wrong with it, the same for any number of lines.
