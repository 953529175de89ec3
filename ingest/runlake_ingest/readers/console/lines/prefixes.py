"""What launchers, schedulers and loggers put in front of a line."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.text import times
from runlake_ingest.text.digit_bounds import bounds
from runlake_ingest.text.groups import spans_in
from runlake_ingest.text.numbers import FRACTIONAL
from runlake_ingest.text.search import digits_alike, found_in, without_opening
from runlake_ingest.text.strings import JoinedLines, offsets, pieces
from runlake_ingest.text.times import CLOCK, DAY, STAMP
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, measure_of

_LEVEL = r"(?:INFO|DEBUG|WARNING|WARN|ERROR|CRITICAL|SUCCESS|NOTICE)"
_PLACE = r"[\w./-]+\.(?:py|cpp|cc|lua)(?:[: ,]*\[?(?:line:? ?)?L?\d+\]?)?(?::[\w<>]+)?"
_NAME = r"[A-Za-z_][\w./\\-]*"
_GAP = r"(?: *(?:[|:]|-+ |>>|\])| )"
_PART = "|".join(
    (
        rf"{_LEVEL}:[\w.]+:",
        rf"\[[^\[\]]*(?:{STAMP}|\b{_LEVEL}\b|{_PLACE})[^\[\]]*\](?:\[{_NAME}\]\[{_LEVEL}\])?",
        rf"{STAMP}(?: +\d+ {_PLACE}\])?",
        rf"\[[\w.:/-]+\] {DAY} {CLOCK} \(\w+:\d+\)",
        rf"\({STAMP}\)|\(?{_PLACE}\)?",
        rf"{_LEVEL}\b|\[(?:info|debug|I|D) *\]",
        r"[\w.]+:[\w<>]+:\d+ -|[a-z_]\w*(?:\.\w+)+:\d+ -|__\w+__|root\b",
        r"\[[a-z_]\w*(?:\.\w+)+\]|[a-z_]\w*(?:\.[a-z_]\w*)+ [|-] ",
    )
)
# A logger's name is known by the level that follows it.
_NAMED = rf"(?:(?:\[{_NAME}\]|{_NAME}|\d+)(?: *[|-] *|:| +)){{1,2}}\[?{_LEVEL}\b\]?"
_HEAD = rf"(?:{_PART})(?:{_GAP}* *(?:{_NAMED}|{_PART}))*(?: *(?:[|:]|- |>>))? ?"
_DATED = rf"^ *(?:\[?(?:INFO|DEBUG|WARNING|ERROR|[IWE])\]?[ :|-]+)?\[?{times.YEAR_FIRST}"
_FEW_LINES = 200
NO_RANK = -1

_STAMP = (
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)(?: std(?:out|err) [FP])?(?: |$)"
)
_TORCHRUN = r"\[(?:rank|default)(\d{1,6})\]:"
_MPI = r"\[\d+,(?:mpirank:)?(\d{1,6})(?:,algo-\d+)?\]<std(?:out|err)>:"
_RAY = r"\((?:[\w.:<> -]+ )?pid=\d+[^()]*\)(?: |$)"
_COMPOSE = r"[a-z][\w.-]*[-_]\d+ +\| "
_SRUN = r" {0,4}(\d{1,5}):(?: |$)"
_HOST = r"(?:localhost|[A-Za-z][\w.-]*\d[\w.-]*|\d+(?:\.\d+){3}):(?: |$)"
_VALUE = rf" *{FRACTIONAL}"
_SAMPLE_ROWS = 500
_STACKED = 5


class Prefixes:
    """`12: ` and `node1: ` could be the program's own words, so the text must prove them."""

    def __init__(self, kinds: Iterable[str] = (_STAMP, _TORCHRUN, _MPI, _RAY)) -> None:
        self._kinds = list(kinds)

    def copy(self) -> "Prefixes":
        return Prefixes(self._kinds)

    @property
    def pattern(self) -> str:
        """Found in the lines that have a prefix."""
        return f"^(?:{'|'.join(self._kinds)})"

    def learn(self, lines: JoinedLines) -> None:
        sample = lines[:: max(1, len(lines) // _SAMPLE_ROWS)]
        if not found_in(sample, f"^(?:{_STAMP})?(?:{_SRUN}|{_HOST}|{_COMPOSE})").any():
            return
        sample = without_opening(sample, _STAMP)
        for kind in (_SRUN, _HOST, _COMPOSE):
            if kind not in self._kinds:
                labelled = sample.filter(pc.match_substring_regex(sample, f"^{kind}"))
                if len(labelled) > len(sample) / 4 and _are_labels(kind, labelled.to_pylist()):
                    self._kinds.append(kind)

    def strip(
        self, lines: pa.StringArray
    ) -> tuple[pa.StringArray, NDArray[np.int64], NDArray[np.float64] | None]:
        """The lines without prefixes, their ranks, and the cluster's times if it gave any."""
        rank = np.full(len(lines), NO_RANK)
        stamped = None
        left = list(self._kinds)
        for _ in range(_STACKED):
            if not found_in(lines, f"^(?:{'|'.join(left)})").any():
                break
            for kind in list(left):
                if not (found := found_in(lines, f"^{kind}")).any():
                    continue
                named = kind.replace(r"(\d", r"(?P<rank>\d")
                rows, (prefix, *ranks) = spans_in(lines, f"^(?P<prefix>{named})")
                if kind == _STAMP and stamped is None:
                    stamped = np.where(found, leading_times(lines), np.nan)
                # The innermost prefix is the process's own.
                for own in ranks:
                    rank[rows] = pieces(lines, own.starts, own.ends).cast(pa.int64()).to_numpy()
                starts, ends = offsets(lines)[:-1].copy(), offsets(lines)[1:]
                starts[rows] = prefix.ends
                lines = pieces(lines, starts, ends)
                if kind in (_SRUN, _HOST, _COMPOSE):
                    left.remove(kind)
        return lines, rank, stamped


def _are_labels(kind: str, lines: list[str]) -> bool:
    """A label stands before lines of any wording. A counter or a name has its own few."""
    wordings = defaultdict(set)
    worded = 0
    for line in lines:
        label = re.match(kind, line)
        if label and not (kind == _HOST and _is_own_word(label[0], line[label.end() :])):
            wording = re.sub(r"[^A-Za-z]+", "", line[label.end() : label.end() + 40])
            wordings[label[0]].add(wording)
            worded += len(wording) > 3
    if any(len(seen) >= 5 for seen in wordings.values()):
        return True
    # Otherwise few labels, each on many lines; a counter within epochs looks the same.
    few = 1 if kind == _SRUN else len(lines) // 2
    labels = sorted(int(label.strip(": ")) for label in wordings) if kind == _SRUN else []
    ranks = labels == list(range(len(labels))) and len(labels) in (2, 4, 8)
    return worded >= max(2, len(lines) / 2) and (
        len(wordings) <= few or (ranks and len(lines) >= 3 * len(labels))
    )


def _is_own_word(label: str, rest: str) -> bool:
    """`f1: 0.5`, `top5: 93` and `fold2: ` are spelled like a host's name."""
    name = label.rstrip(": ")
    is_known = words.is_only(name.rstrip("0123456789"), "over_items", *words.COUNTERS)
    return is_known or measure_of(name) >= Measure.VAGUE or bool(re.match(_VALUE, rest))


def without_heads(lines: pa.StringArray) -> pa.StringArray:
    """The messages alone, with their indentation."""
    if len(lines) < _FEW_LINES:
        return without_opening(lines, _HEAD)
    encoded = digits_alike(lines)
    shapes = encoded.dictionary
    heads = pc.subtract(pc.binary_length(shapes), pc.binary_length(without_opening(shapes, _HEAD)))
    if not heads.to_numpy().any():
        return lines
    edges = offsets(lines)
    return pieces(lines, edges[:-1] + heads.take(encoded.indices).to_numpy(), edges[1:])


def leading_times(lines: pa.StringArray) -> times.Seconds:
    """The time with which each line begins, else NaN. Only a year first is beyond doubt."""
    found = np.full(len(lines), np.nan)
    # With any digits, one line of each kind is searched. `year_first` checks their ranges.
    dated = found_in(lines, bounds(_DATED).possibly)
    if dated.any():
        stamps = lines if dated.all() else lines.filter(dated)
        found[dated] = times.year_first(pc.ascii_ltrim(stamps, "[] :|-INFODEBUGWAR"))
    return found
