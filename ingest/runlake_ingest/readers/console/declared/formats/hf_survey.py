"""What a Hugging Face Trainer's output says about steps: its dicts, bars and notices, by launch."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import Floats
from runlake_ingest.readers.console.declared.formats.base import Survey
from runlake_ingest.readers.console.declared.matching import Found, Records
from runlake_ingest.readers.console.declared.patterns import expand
from runlake_ingest.readers.console.lines.cleaning import Block

KINDS = {"train": "train", "other_train": "train", "eval": "eval", "closing": "closing"}

_INTERVAL = expand(r"""\blogging[_-]steps['"]?[=:, ]+['"]?(?P<steps>\d+(\.\d+)?)""")
_FIRST_STEP = expand(r"""\blogging[_-]first[_-]step['"]?(?:[=:, ]+['"]?[Tt]rue| +--|$)""")
# A bar is redrawn right after a dict, though a wiped line or another rank may come between.
_NEARBY = 3
# Epochs that are nearer than this may be printed as equal.
_ROUNDED_EPOCHS = 0.025

# A line, a name and a value.
Hint = tuple[int, str, float]


class Printed(NamedTuple):
    """One dict."""

    line: int
    kind: str
    epoch: float
    step: float
    text_hash: int
    first_key: str
    keys: int
    loss: float

    def repeats(self, other: Printed) -> bool:
        """LLaMA-Factory's web interface prints each dict a second time, with fewer keys."""
        alike = self.loss == other.loss and self.epoch == other.epoch
        return self.text_hash == other.text_hash or (alike and self.keys != other.keys)


class Bars:
    """Progress bars without a title. Evaluation and data loading have totals of their own."""

    def __init__(self, rows: Floats) -> None:
        self._rows = rows
        self.line, self.count, self.total = rows.T

    def within(self, after: int, until: int) -> Bars:
        return Bars(self._rows[slice(*np.searchsorted(self.line, [after, until], "right"))])

    def training_total(self, dicts: list[Printed]) -> float:
        """That of the first bar that often stands beside a training dict."""
        places = np.searchsorted(self.line, [d.line for d in dicts if d.kind == "train"])
        beside = np.concatenate([places - 1, places])
        totals = Counter(self.total[beside[(beside >= 0) & (beside < len(self.line))]].tolist())
        if not len(self.total):
            return math.nan
        first = dict.fromkeys(self.total.tolist())
        return float(max(first, key=lambda total: totals[total] * 3 >= totals.total()))

    def before(self, lines: list[int], total: float) -> Floats:
        own = self.total == total
        return np.append(math.nan, self.count[own])[np.searchsorted(self.line[own], lines)]

    def closing_count(self, line: int, total: float) -> float:
        """A bar that lags is drawn once more as it closes, just after the closing dict."""
        return float(np.fmax(*self.before([line + 1, line + _NEARBY], total)))

    def right_after(self, lines: list[int], dict_lines: list[int]) -> tuple[Floats, Floats]:
        """The count and total of the bar that follows each line closely, before any other dict."""
        line, count, total = np.vstack([self._rows, [math.inf, math.nan, math.nan]])[
            np.searchsorted(self.line, lines)
        ].T
        following = np.append(dict_lines, math.inf)[np.searchsorted(dict_lines, lines, "right")]
        close = line <= np.minimum(np.add(lines, _NEARBY), following)
        return np.where(close, count, math.nan), np.where(close, total, math.nan)

    def drawn_twice(self, total: float) -> Floats:
        counts = self.count[self.total == total]
        return np.asarray(counts[1:][(np.diff(counts) == 0) & (counts[1:] > 0)])

    def evaluations(self, total: float) -> list[float]:
        """The steps at which other bars opened. Writing a result redraws the training bar."""
        own = np.flatnonzero(self.total == total)
        opened = np.flatnonzero((self.total != total) & (self.count == 0))
        following = sets.distinct(np.searchsorted(own, opened))
        counts: list[float] = self.count[
            own[following[(following > 0) & (following < len(own))]]
        ].tolist()
        return counts


@dataclass
class Section:
    """One launch."""

    dicts: list[Printed]
    bars: Bars
    hints: dict[str, float]
    # Of the file, among those that are whole and not blank.
    last_line: int

    def ends_at_a_redraw(self) -> bool:
        """Whether the file ends between a dict and the bar that is drawn again after it."""
        line = self.dicts[-1].line
        between = _NEARBY - 1 if self.dicts[-1].kind == "eval" else 0  # its own bar comes first
        return line + between >= self.last_line and bool((self.bars.line == line - 1).any())

    def starts_over(self) -> bool:
        """Whether its first dict is only one interval from the start, as no resume's is."""
        first = self.dicts[0]
        alike = (d for d in self.dicts if (d.kind, d.first_key) == (first.kind, first.first_key))
        epochs = sorted({d.epoch for d in alike})
        if "resume" in self.hints or len(epochs) < 2:
            return False
        return first.epoch < 1.5 * (epochs[-1] - epochs[0]) / (len(epochs) - 1)

    def training(self) -> tuple[list[Printed], dict[int, int]]:
        """Each machine prints every dict: the first of each, and the line that a copy repeats."""
        train = [d for d in self.dicts if d.kind == "train"]
        repeats = [a.repeats(b) for a, b in pairwise(train)]
        if not repeats or not repeats[0] or sum(repeats) * 5 < len(train) * 2:
            return train, {}
        originals, copies = train[:1], {}
        for entry, repeat in zip(train[1:], repeats, strict=True):
            if repeat:
                copies[entry.line] = originals[-1].line
            else:
                originals.append(entry)
        return originals, copies


def sections(blocks: Survey) -> list[Section]:
    dicts: list[Printed] = []
    hints: list[Hint] = []
    bar_rows = [np.empty((0, 3))]
    last_line = -1
    for block, found in blocks:
        filled = block.line[block.matching(r"\S")]
        last_line = int((filled[:-1] if block.cut else filled).max(initial=last_line))
        printed = _dicts(found)
        dicts += printed
        hints += sorted(_hints(block, found))
        if "bar" in found:
            bar_rows.append(_telling_bars(found["bar"], [d.line for d in printed]))
    bars = Bars(np.concatenate(bar_rows))
    launches = _launches(dicts, [line for line, name, _ in hints if name == "launch"])
    found_sections, after, bars_after = [], -1, -1
    for launch, following in zip(launches, [*launches[1:], None], strict=False):
        end = launch[-1].line
        until = _bars_end(bars, end, following[0].line) if following else 2**62
        told = {name: value for line, name, value in hints if after < line <= end}
        found_sections.append(Section(launch, bars.within(bars_after, until), told, last_line))
        after, bars_after = end, until
    return found_sections


def _bars_end(bars: Bars, last_dict: int, next_dict: int) -> int:
    """The next launch's bars begin with the first one that opens after this launch's last dict."""
    between = bars.within(last_dict, next_dict)
    opened = between.line[between.count == 0]
    return int(opened[0]) - 1 if len(opened) else last_dict + 1


def _dicts(found: Found) -> list[Printed]:
    return sorted(
        Printed(
            line,
            KINDS[name],
            epoch,
            step,
            hash(text),
            text.partition(":")[0],
            text.count(":"),
            loss,
        )
        for name in found.keys() & KINDS
        for line, epoch, step, text, loss in zip(
            found[name].line.tolist(),
            found[name].counters["epoch"].tolist(),
            found[name].step.tolist(),
            found[name].texts["pairs"].to_pylist(),
            _losses(found[name]).tolist(),
            strict=True,
        )
    )


def _losses(records: Records) -> Floats:
    losses = np.full(len(records), math.nan)
    if column := records.values.get("loss"):
        losses[column.rows] = column.values
    return losses


def _hints(block: Block, found: Found) -> list[Hint]:
    hints: list[Hint] = []
    for name, counter in (("launch", "step"), ("resume", "step"), ("total", "max_steps")):
        if notices := found.get(name):
            counts = notices.counters[counter].tolist()
            hints += [(n, name, c) for n, c in zip(notices.line.tolist(), counts, strict=True)]
    if closing := found.get("closing"):
        for line, values in zip(closing.line.tolist(), closing.dicts(), strict=True):
            # The rate is rounded to three decimals, and newer versions keep four digits of both.
            rate = values.get("train_steps_per_second", math.nan)
            seconds = values.get("train_runtime", math.nan)
            slack = 0.001 if float(f"{seconds:.4g}") == seconds else 0.00001
            hints.append((line, "least", max(0.0, rate - 0.0005) * seconds * (1 - slack)))
            hints.append((line, "most", (rate + 0.0005) * seconds * (1 + slack)))
    told = block.take(block.matching("logging[_-]"))
    rows, groups = _INTERVAL.extract(told.text)
    for line, steps in zip(told.line[rows].tolist(), groups["steps"].to_pylist(), strict=True):
        hints.append((line, "interval", float(steps)))
    return hints + [
        (n, "first_step", 1) for n in told.line[_FIRST_STEP.matches(told.text)].tolist()
    ]


def _telling_bars(bars: Records, dict_lines: list[int]) -> Floats:
    """Of each stretch in which one bar only rises, only the first and the last matter."""
    total = bars.counters["max_steps"]
    stretch = np.searchsorted(dict_lines, bars.line)
    breaks = (np.diff(total) != 0) | (np.diff(stretch) != 0) | (np.diff(bars.step) <= 0)
    keep = np.concatenate([[True], breaks]) | np.concatenate([breaks, [True]])
    return np.asarray(np.column_stack([bars.line, bars.step, total])[keep])


def _launches(dicts: list[Printed], banners: list[int]) -> list[list[Printed]]:
    launches: list[list[Printed]] = []
    banner_counts = np.searchsorted(banners, [d.line for d in dicts]).tolist()
    closed = False
    for index, entry in enumerate(dicts):
        if (
            not index
            or entry.epoch < dicts[index - 1].epoch
            or banner_counts[index] > banner_counts[index - 1]
            or (closed and entry.kind == "train")
            or (len(launches[-1]) == 1 and _is_false_start(dicts[index - 1 : index + 3]))
        ):
            launches.append([])
            closed = False
        launches[-1].append(entry)
        closed |= entry.kind == "closing"
    return launches


def _is_false_start(dicts: list[Printed]) -> bool:
    """Whether the first epoch comes twice, where later ones come once and are far apart."""
    if len(dicts) < 4 or any(d.kind != "train" for d in dicts):
        return False
    first, again, second, third = (d.epoch for d in dicts)
    return first == again and min(second - again, third - second) > _ROUNDED_EPOCHS
