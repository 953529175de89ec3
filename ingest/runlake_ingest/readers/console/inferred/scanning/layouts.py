"""Progress bars and boxes, rewritten as plain lines of names and numbers."""

import re
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.model.points import Ints, Mask
from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.readers.console.inferred.statements.statement import BAR_WORD
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.redraws import DRAWN, matching
from runlake_ingest.text import numbers
from runlake_ingest.text.groups import groups_in, spans_in
from runlake_ingest.text.search import are_repetitive, found_in
from runlake_ingest.text.strings import offsets, pieces
from runlake_ingest.vocabulary import words

_TIMES = r"\[[\d:]+(?:<[\d:?]+)?, *[\d.?]+ ?[A-Za-z]*/[A-Za-z]+"
_BAR = r"(?:\d+%(?:\|[^|]*\|| ) *(?P<share>\d+/\d+)|\b(?P<count>\d+)(?:it|batch|step)s?) " + _TIMES
_EPOCH_BAR = r"\d+%\|[^|]*\| *(\d+/\d+) \[[\d:<?]+, *[\d.?]+ ?(?:s/epochs?|epochs?/s)"
_COUNT = rf"\| (?:{BAR_WORD}|epoch) (?P<count>\d+(?:/\d+)?)"
_OWN_COUNTS = (
    rf"(?P<batch>\d+/\d+)[^/]*\| {BAR_WORD} |$",
    rf"(?i)\b(?:{terms.EPOCH_WORDS})\W{{0,3}}(?P<epoch>\d+)|$",
)
_BOXED = r"^[|│] +[A-Za-z][^|│]*[|│] +(?:-?\d\S*|nan)? +[|│]$"
_LINE_BAR = rf"(\d+%) {DRAWN}+ (\d+/\d+)(?: [\d.]+(?:[KM]?it/s|s/it))?(?: [\d.:<s]+)?"
_TWO_LINES = (
    # A bar, and the count that backspaces drew into it.
    (r"^ *\[[=>.]{5,}\]", r"^ *\d+/\d+ *$", True),
    # A name and its value from two calls of `print`.
    (r"[A-Za-z] *[:=] *$", r"^ *(?:tensor\(.*\)|-?\d+(?:\.\d+)?(?:e[-+]\d+)?%?|nan) *$", False),
)
_BRACKETED = (
    r"^\[\d{4}-\d\d-\d\d [^\[\]]{0,60}?\b(?:INFO|DEBUG) ?[:-] ?((?:[^\[\]]|\[[^\[\]]*\])*)\]$"
)
_COCO = r"^ Average \w+ +\((A[PR])\) @\[ IoU=([\d.:]+) *\| area= *(\w+) \| maxDets= *(\d+) \] = "
_CUT_COCO = r"^ Average \w+ +\(A[PR]\) @\[[^\]]*$"
_ENTRY = r"""\s+["'][^"']+["']: [^{}]+"""
_LONGEST_MAPPING = 200


class Bars:
    """Writes `tqdm 3/10` for each bar, and picks the one state that belongs to each count."""

    def __init__(self) -> None:
        # Most loops set a batch's numbers before the bar counts it; some frameworks do it after.
        self._numbers_come_first = False

    def plain(self, lines: pa.StringArray) -> tuple[pa.StringArray, Mask]:
        keep = np.ones(len(lines), bool)
        is_bar = pa.array(found_in(lines, _BAR))
        if not is_bar.true_count:
            return lines, keep
        rows = np.flatnonzero(is_bar.to_numpy(zero_copy_only=False))
        bars = _with_plain_counts(lines if len(rows) == len(lines) else lines.filter(is_bar))
        _, [count] = groups_in(bars, f"{_COUNT}|$")
        # A description may have counts of its own, which move before the bar's does.
        own = (groups_in(bars, pattern)[1][0] for pattern in _OWN_COUNTS)
        place = pc.binary_join_element_wise(*own, count, " ")
        reports = found_in(bars, numbers.FRACTIONAL)
        at_zero = pc.match_substring_regex(count, r"^0\b").to_numpy(zero_copy_only=False)
        adjacent = np.diff(rows) == 1
        same = adjacent & pc.equal(place[:-1], place[1:]).to_numpy(zero_copy_only=False)
        gains_numbers = same & ~reports[:-1] & reports[1:]
        if len(rows) > 1 and not self._numbers_come_first and gains_numbers.any():
            self._numbers_come_first = bool(at_zero[:-1][gains_numbers][0])
        keep[rows[:-1]] = ~adjacent | reports[:-1]
        if self._numbers_come_first:
            keep[rows[1:]] &= ~(same & reports[:-1])
            keep[rows] &= ~(at_zero & reports)
        else:
            keep[rows[:-1]] &= ~(same & reports[1:])
            # A bar that is used again starts with the figures of the epoch before.
            keep[rows[1:]] &= ~(adjacent & reports[:-1] & at_zero[1:])
        return pc.replace_with_mask(lines, is_bar, bars), keep


def _with_plain_counts(bars: pa.StringArray) -> pa.StringArray:
    """For lines that all have a bar."""
    if found_in(bars, _EPOCH_BAR).any():
        bars = pc.replace_substring_regex(bars, _EPOCH_BAR, r"| epoch \1 |")
    elif are_repetitive(bars):
        _, (whole, share, count) = spans_in(bars, f"(?P<whole>{_BAR})")
        edges = offsets(bars)
        after = pieces(bars, whole.ends, edges[1:])
        if not found_in(after, _BAR).any():
            before = pieces(bars, edges[:-1], whole.starts)
            counts = (pieces(bars, span.starts, span.ends) for span in (share, count))
            return pc.binary_join_element_wise(before, f"| {BAR_WORD} ", *counts, " |", after, "")
    return pc.replace_substring_regex(bars, _BAR, f"| {BAR_WORD} \\1\\2 |")


def unbracketed(lines: pa.StringArray) -> pa.StringArray:
    """The message alone, where a logger's brackets hold it too."""
    if not pc.ends_with(lines, "]").true_count:
        return lines
    return pc.replace_substring_regex(lines, _BRACKETED, r"\1")


def usual_bars(lines: pa.StringArray) -> pa.StringArray:
    """Bars that are drawn as a line, in tqdm's spelling."""
    if not len(matching(lines, _LINE_BAR)):
        return lines
    return pc.replace_substring_regex(lines, _LINE_BAR, r"\1|#| \2 [00:00, ?it/s]")


def with_lines_below(block: Block, rows: Ints) -> pa.StringArray:
    """These rows of the block, each joined to a number below it that is its own."""
    text = block.text
    lines = text if len(rows) == len(text) else text.take(rows)
    for upper, lower, goes_first in _TWO_LINES:
        found = matching(lines, upper)
        if not len(found):
            continue
        found = found[rows[found] + 1 < len(text)]
        found = found[block.line[rows[found] + 1] == block.line[rows[found]] + 1]
        found = found[matching(text.take(rows[found] + 1), lower)]
        if len(found):
            mask = np.zeros(len(lines), bool)
            mask[found] = True
            above, below = lines.take(found), text.take(rows[found] + 1)
            parts = (below, above, " | ") if goes_first else (above, below, " ")
            lines = pc.replace_with_mask(lines, pa.array(mask), pc.binary_join_element_wise(*parts))
    return lines


def plain_coco(lines: pa.StringArray) -> pa.StringArray:
    """The summary that the COCO tools print in every detection project."""
    if not pc.starts_with(lines, " Average Precision").true_count:
        return lines
    lines = pc.replace_substring_regex(lines, _COCO, r"eval: \1@\2 \3 maxDets\4: ")
    return pc.replace_substring_regex(lines, _CUT_COCO, "")


def nested_settings(lines: pa.StringArray) -> list[int]:
    """The rows within a pretty-printed mapping such as `"thresholds": {`."""
    found: list[int] = []
    for row in pc.indices_nonzero(pc.ends_with(lines, ": {")).to_pylist():
        if words.is_only(lines[row].as_py(), "knobs"):
            below = lines[row + 1 : row + _LONGEST_MAPPING].to_pylist()
            entries = takewhile(lambda line: re.fullmatch(_ENTRY, line), below)
            found += range(row + 1, row + 1 + len(list(entries)))
    return found


def joined_boxes(lines: pa.StringArray, line_numbers: Ints) -> pa.StringArray:
    """A box with one `| name | value |` a row, as one line in its last row."""
    boxed = matching(lines, _BOXED)
    if len(boxed) < 2:
        return lines
    ends = np.append(np.diff(line_numbers[boxed]) > 1, True)
    rewritten, pairs, section = [], [], ""
    for text, ends_box in zip(lines.take(boxed).to_pylist(), ends, strict=True):
        text = text.replace("│", "|")
        name, value = (cell.strip() for cell in text.strip(" |").partition("|")[::2])
        if re.fullmatch(r"\d(?:\.\d+)?e\+\d\d", value) and terms.has_counter(name):
            value = f"{float(value):.0f}"
        if value:
            pairs.append(f"{section if text.startswith('|   ') else ''}{name}: {value}")
        else:
            section = name
        rewritten.append(" | ".join(pairs) if ends_box else "")
        if ends_box:
            pairs, section = [], ""
    mask = np.zeros(len(lines), bool)
    mask[boxed] = True
    return pc.replace_with_mask(lines, pa.array(mask), pa.array(rewritten, pa.string()))
