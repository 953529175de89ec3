"""Taking apart lines that hold several things: redraws, and records glued to bars or warnings."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.text.groups import groups_in
from runlake_ingest.text.search import are_repetitive, found_in
from runlake_ingest.vocabulary import words

Rows = NDArray[np.int64]

UNFINISHED_NUMBER = r"[-+]?(?:\d[\d,.]*(?:[eE][-+]?\d*)?|\.\d*)[A-Za-z]*"
# A character of a drawn bar. A Windows console may have turned it into others, `?` or `=`.
DRAWN = "[^ -<>@-~]"
_TQDM_END = r"(?:[\d?] ?[A-Za-z]*/s|\ds/[A-Za-z]+)(?:, [^\[\]\r]*(?:\[[^\[\]\r]*\][^\[\]\r]*)*)?\]"
_AFTER_BAR = rf"(\[[\d:]+(?:<[\d:?]+)?, +[\d.kM]*{_TQDM_END}) *([^\s,])"
_SLURM = r"slurmstepd(?:-[\w.-]+)?: error: |srun: (?:error|Job step)"
# What other writers to the same stream put in the middle of a line.
_INTRUDER = (
    r"(?:/[A-Za-z_.][^\s:/]*)(?:/[^\s:/]+)+\.py:\d+: \w*Warning: "
    r"|Traceback \(most recent call last\)|\[(?:rank|default)\d+\]:"
)
_BEFORE_INTRUDER = rf"^((?:[^/\r]|[^\r]/[\d ]|\w/[A-Za-z]+[ :,=\]])*?[\w%.|)\]}}] ?)({_INTRUDER})"
_GLUED = rf"(?:/s|s/[A-Za-z]+)(?:, .*)?\] *\S|.(?:{_INTRUDER}|{_SLURM})"
SEVERAL_PIECES = rf"[\r\x08]|{_GLUED}"
# What stands before the counter with which a record opens.
RECORD_OPENING = rf"(?:{'|'.join(words.entries('opens_record'))})[ :=#\[]*"
_RECORD = rf"(?:\[?{RECORD_OPENING}\d|\[\d{{3}}\] )"
_UNENDED = rf"(?i)^ *{_RECORD}.*\d\.\d.*{_RECORD}.*\d\.\d.*{_RECORD}"
# Shorter lines than this are not searched for records that lack their line ends.
_SEVERAL_RECORDS = 160
_FEW_LINES = 50
_TQDM = r"^(?P<title>.*?) *\d+%\|[^|]*\| *(?P<done>\d+)[\d.]*[kMG]?/(?P<total>[\d.]+)"
_KERAS = r"^(?P<title>) *(?P<done>\d+)/(?P<total>\d+|Unknown) +(?:\[[=>.]+\]|━)"


def matching(lines: pa.StringArray, pattern: str) -> Rows:
    return np.flatnonzero(found_in(lines, pattern))


def split(lines: pa.StringArray) -> tuple[pa.StringArray, Rows] | None:
    """The pieces of the lines, and the line that each is from. None if all lines are whole."""
    data = bytes(lines.buffers()[2] or b"")
    redrawn = b"\r" in data or b"\b" in data
    if b"\b" in data:
        lines = pc.replace_substring_regex(lines, "\x08+", "\r")
    parent = np.arange(len(lines))
    if redrawn:
        lines, parent = _at_returns(lines, parent)
    may_be_glued = len(lines) < _FEW_LINES or are_repetitive(lines) or _may_be_glued(data)
    if may_be_glued and (glued := found_in(lines, _GLUED)).any():
        parted = pc.replace_substring_regex(lines.filter(glued), _AFTER_BAR, "\\1\r\\2")
        # A killed job's buffered output stops anywhere, even within a number.
        parted = pc.replace_substring_regex(parted, f"(?:{UNFINISHED_NUMBER})?({_SLURM})", "\r\\1")
        parted = pc.replace_substring_regex(parted, _BEFORE_INTRUDER, "\\1\r\\2")
        lines, parent = _at_returns(pc.replace_with_mask(lines, pa.array(glued), parted), parent)
    lines, parent = _at_counters(lines, parent)
    whole = not len(parent) or len(parent) == parent[-1] + 1
    return None if whole else (lines, parent)


def shown(pieces: pa.StringArray, parent: Rows, keep_redraws: bool) -> Rows:
    """The pieces to keep: not the blanks that wipe a bar, nor a state that the next replaces."""
    alone = np.bincount(parent)[parent] == 1
    filled = pc.match_substring_regex(pieces, r"\S").to_numpy(zero_copy_only=False)
    rows = np.flatnonzero(alone | filled)
    if keep_redraws:
        return rows
    replaced = np.zeros(len(pieces), bool)
    drawn = np.flatnonzero(filled & ~alone)
    candidates = pieces.take(drawn)
    for hint, pattern in ((r"%\|", _TQDM), (r"\d \[[=>.]|━", _KERAS)):
        found = matching(candidates, hint)
        if len(found) < 2:
            continue
        hinted = candidates if len(found) == len(candidates) else candidates.take(found)
        bars, (title, done, total) = groups_in(hinted, pattern)
        found = found[bars]
        count = done.cast(pa.float64())
        same = pc.and_(pc.equal(title[:-1], title[1:]), pc.equal(total[:-1], total[1:]))
        goes_on = pc.and_(same, pc.less_equal(count[:-1], count[1:]))
        at = drawn[found]
        adjacent = (np.diff(found) == 1) & (np.diff(parent[at]) == 0)
        replaced[at[:-1][adjacent & goes_on.to_numpy(zero_copy_only=False)]] = True
    return rows[~replaced[rows]]


def _may_be_glued(data: bytes) -> bool:
    """Looks at bytes, in a fraction of the time that `_GLUED` takes on many lines."""
    if b"]" in data and (_holds(data, "]:") or (b"/" in data and _holds(data, ", "))):
        return True
    return any(_holds(data, mark) for mark in ("Warning: ", "Traceback (", "un: ", "urmstepd"))


def _holds(content: bytes, text: str) -> bool:
    """Fast if the text begins with a rare character, and faster if one of them is absent."""
    if not all(byte in content for byte in text.encode()):
        return False
    data = np.frombuffer(content, np.uint8)
    starts = np.flatnonzero(data[: max(0, len(data) - len(text) + 1)] == ord(text[0]))
    for place, character in enumerate(text[1:], 1):
        starts = starts[data[starts + place] == ord(character)]
    return bool(len(starts))


def _at_counters(lines: pa.StringArray, parent: Rows) -> tuple[pa.StringArray, Rows]:
    """Parts the records of a program that writes no line ends. Each opens with one counter."""
    long = np.flatnonzero(pc.binary_length(lines).to_numpy() > _SEVERAL_RECORDS)
    if not len(long):
        return lines, parent
    if 2 * len(long) > len(lines):
        rows = long[found_in(lines, _UNENDED)[long]]
    else:
        rows = long[matching(lines.take(long), _UNENDED)]
    if not len(rows):
        return lines, parent
    mask = np.zeros(len(lines), bool)
    mask[rows] = True
    parted = pa.array(map(_with_returns, lines.take(rows).to_pylist()), pa.string())
    return _at_returns(pc.replace_with_mask(lines, pa.array(mask), parted), parent)


def _with_returns(line: str) -> str:
    opening = re.escape(re.split(r"\d", line, maxsplit=1)[0].strip())
    parted, count = re.subn(rf"(?<=[\d%s])(?:\\n|[ ,;]*)(?={opening} *\d)", "\r", line)
    return parted if count > 1 else line


def _at_returns(lines: pa.StringArray, parent: Rows) -> tuple[pa.StringArray, Rows]:
    pieces = pc.split_pattern(lines, "\r")
    return pieces.flatten(), parent[pc.list_parent_indices(pieces).to_numpy()]
