"""Giving each dict that the Hugging Face Trainer prints its step, where the log settles it."""

import math
from bisect import bisect_left

import numpy as np

from runlake_ingest.errors import NotARun
from runlake_ingest.readers.console.declared.format import Key
from runlake_ingest.readers.console.declared.formats.base import Logic, Survey, planned, retold
from runlake_ingest.readers.console.declared.formats.hf_steps import (
    Anchor,
    Launch,
    steps_from_bars,
    steps_from_interval,
    steps_per_epoch,
)
from runlake_ingest.readers.console.declared.formats.hf_survey import (
    KINDS,
    Printed,
    Section,
    sections,
)
from runlake_ingest.readers.console.declared.matching import Found
from runlake_ingest.readers.shared.hf_keys import eval_sets

_ASSUMED = (
    "That was taken as a resume, though no line says so, and the earlier points from there on "
    "are in `superseded`. If it is a new run, part them with `runlake split`"
)


class HuggingFace(Logic):
    also_reads = "logging[_-]"

    def survey(self, blocks: Survey) -> None:
        self._steps: dict[int, float] = {}
        self._totals: dict[int, float] = {}
        self._unfinished: list[int] = []
        self._afterwards: list[int] = []
        self._counts_records = False
        goes_on = bool(self.state)
        launches = sections(blocks)
        unplaced = [section for section in launches if not self._place(section, goes_on)]
        if goes_on and (len(launches) > 1 or not self.settled):
            raise NotARun("the new lines do not give their steps")
        self.settled &= bool(self.state)
        if 2 * sum(len(s.dicts) for s in unplaced) > sum(len(s.dicts) for s in launches):
            self.log.describe(step_unit="record", at=0)
            self.out.note("the log does not give its steps, so its records are numbered")
            self._totals.clear()
            self._counts_records = True
            self._number(launches)
        elif unplaced:
            self.out.warn(
                "a launch does not give its steps, so its records are numbered", damaged=False
            )
            self._number(unplaced)
        self._mark_unseen(launches)

    def adjust(self, found: Found) -> None:
        found.pop("bar", None)
        if self._counts_records:
            found.pop("total", None)
        for name in found.keys() & KINDS:
            records = found[name] = found[name].where(~np.isin(found[name].line, self._unfinished))
            records.step[:] = planned(records, self._steps)
            total = records.counters["max_steps"]
            np.copyto(total, planned(records, self._totals), where=np.isnan(total))
            records.inherits = False
        if evaluations := found.get("eval"):
            for key, (task, metric) in eval_sets(evaluations.values).items():
                evaluations.keys[key] = Key(task=task, metric=metric)
            afterwards = np.isin(evaluations.line, self._afterwards)
            found["eval"] = evaluations.where(~afterwards)
            found["afterwards"] = retold(
                evaluations.where(afterwards), phase="summary", several_sets=True
            )

    def _place(self, section: Section, goes_on: bool) -> bool:
        """Plan the steps of one launch, if they can be known."""
        train, copies = section.training()
        total = self.state.get("total") if goes_on else section.bars.training_total(section.dicts)
        if total is None or math.isnan(total):
            total = section.hints.get("total", math.nan)
        self._totals.update({entry.line: total for entry in section.dicts})
        evaluated = _evaluation_steps(section, total)
        steps = np.array([d.step for d in train])
        if np.isnan(steps).any():
            interval = self.state.get("interval") if goes_on else None
            launch = _launch(section, train, evaluated, total, interval)
            found = steps_from_bars(launch)
            if found is None and len(section.dicts) == 1 and section.ends_at_a_redraw():
                found = np.array([math.nan])
            if found is None:
                self.settled = False
                if (found := steps_from_interval(launch)) is None:
                    return False
                self.out.note("steps are worked out from the logging interval")
            if np.isnan(found[-1]):  # the file ends before the redraw that tells
                self._unfinished.append(train.pop().line)
                self.settled = False
            steps = found[: len(train)]
        if len(steps):
            self.settled &= not goes_on or steps[0] > self.state["step"]
            self.state.update(step=float(steps[-1]), total=total if total > 0 else None)
        if len(steps) > 2:
            self.state["interval"] = int(np.median(np.diff(steps)))
        self._steps.update(zip((d.line for d in train), steps.tolist(), strict=True))
        self._steps.update({copy: self._steps.get(line, math.nan) for copy, line in copies.items()})
        self._place_others(section, train, evaluated, total)
        return True

    def _place_others(
        self,
        section: Section,
        train: list[Printed],
        evaluated: dict[int, float],
        total: float,
        numbered: bool = False,
    ) -> None:
        """Where no bar tells, an evaluation stands at the training dict of the same epoch."""
        last_epoch = next((d.epoch for d in section.dicts if d.kind == "closing"), math.nan)
        lines = [d.line for d in train]
        epochs = [d.epoch for d in train]
        steps = [0, *(self._steps[line] for line in lines), math.inf]
        epoch_length = math.nan if numbered else steps_per_epoch(steps[1:-1], epochs)
        closed_at: float | None = None
        for entry in section.dicts:
            if entry.kind == "train":
                continue
            before = bisect_left(lines, entry.line)
            step = entry.step
            if math.isnan(step) and entry.kind == "closing":
                step = section.bars.closing_count(entry.line, total)
            elif math.isnan(step):
                step = evaluated.get(entry.line, math.nan)
            if not steps[before] <= step < steps[before + 1]:
                self.settled = False
                if closed_at is not None:
                    step = closed_at
                elif train and not before and not entry.epoch > 0:
                    step = 0
                elif before and (numbered or train[before - 1].epoch == entry.epoch):
                    step = steps[before]
                elif entry.epoch.is_integer() and epoch_length > 0:
                    step = entry.epoch * epoch_length
                elif entry.epoch.is_integer() and last_epoch.is_integer() and last_epoch:
                    step = float(np.round(total * entry.epoch / last_epoch))
                else:
                    step = math.nan
                    if entry is section.dicts[-1] and section.ends_at_a_redraw():
                        self._unfinished.append(entry.line)
            self._steps[entry.line] = step
            closed_at = step if entry.kind == "closing" else closed_at
        self._afterwards += _afterwards(section)
        # An evaluation whose result is still to be written could not be placed on its own.
        opened = int(np.sum((section.bars.total != total) & (section.bars.count == 0)))
        self.settled &= opened <= len(evaluated)

    def _mark_unseen(self, launches: list[Section]) -> None:
        """Report the new runs that neither a banner nor a fall to the first step shows."""
        before: list[float] = []
        for section in launches:
            steps = [self._steps.get(d.line, math.nan) for d in section.dicts if d.kind == "train"]
            is_unseen = steps and before and (steps[0] > before[0] or steps[0] >= before[-1])
            if is_unseen and "launch" not in section.hints and section.starts_over():
                self.log.launch(at=section.dicts[0].line)
            before = steps or before

    def _number(self, launches: list[Section]) -> None:
        """Number the training dicts. A launch goes on from the last dict of an earlier epoch."""
        epochs: list[float] = []
        printed: set[int] = set()
        closed_at = -math.inf
        for section in launches:
            train, copies = section.training()
            begins = 0 if section.starts_over() else section.dicts[0].epoch
            # A training that came to its end is not resumed from before that.
            kept = [epoch for epoch in epochs if closed_at <= begins > epoch]
            is_new = section.dicts[0].text_hash not in printed and "resume" not in section.hints
            if is_new and 0 < len(kept) < len(epochs):
                seen = f"the epoch goes from {epochs[-1]:g} back to {begins:g}"
                self.log.doubt("launch", f"{seen}. {_ASSUMED}", at=section.dicts[0].line)
            epochs = kept
            printed.update(entry.text_hash for entry in section.dicts)
            closed_at = next((d.epoch for d in section.dicts if d.kind == "closing"), -math.inf)
            for entry in train:
                epochs.append(entry.epoch)
                self._steps[entry.line] = len(epochs)
            self._steps.update({copy: self._steps[line] for copy, line in copies.items()})
            self._place_others(section, train, {}, math.nan, numbered=True)


def _afterwards(section: Section) -> list[int]:
    """Evaluations that repeat one of the last step after training: of the best model, or of a test
    set under the same keys. They must not take its place."""
    closing = next((d for d in section.dicts if d.kind == "closing"), None)
    seen: set[str] = set()
    lines = []
    for entry in section.dicts:
        if closing and entry.kind == "eval":
            if entry.line > closing.line and entry.first_key in seen:
                lines.append(entry.line)
            elif entry.line > closing.line or entry.epoch == closing.epoch:
                seen.add(entry.first_key)
    return lines


def _evaluation_steps(section: Section, total: float) -> dict[int, float]:
    """By line. Results come in the order of their bars, however late they are written."""
    lines = [d.line for d in section.dicts if d.kind == "eval"]
    steps = section.bars.evaluations(total)
    return dict(zip(lines, steps, strict=False)) if len(steps) - len(lines) in (-1, 0, 1) else {}


def _launch(
    section: Section,
    train: list[Printed],
    evaluated: dict[int, float],
    total: float,
    earlier_interval: int | None,
) -> Launch:
    lines, hints = [d.line for d in train], section.hints
    anchors = []
    for entry in section.dicts:
        least = most = evaluated.get(entry.line, math.nan)
        if entry.kind == "closing":
            least, most = hints.get("least", math.nan), hints.get("most", math.nan)
            if least <= total <= most or (total > 0 and math.isnan(most)):
                least = most = total
            elif total > 0:  # stopped early, yet the rate is of the planned steps
                least = most = section.bars.closing_count(entry.line, total)
        if 0 <= least <= most < 2**53:
            anchors.append(Anchor(least, most, entry.epoch, bisect_left(lines, entry.line)))
    bar_before = section.bars.before(lines, total)
    count, of = section.bars.right_after(lines, [d.line for d in section.dicts])
    # A dict of the same step as the evaluation that flushed it is not late.
    evaluated_there = {(a.dicts_before - 1, a.epoch, a.least) for a in anchors}
    timely = [(i, d.epoch, bar_before[i]) in evaluated_there for i, d in enumerate(train)]
    interval = hints.get("interval", earlier_interval or math.nan)
    interval = interval if interval >= 1 else interval * total  # a share of the run
    return Launch(
        np.array([d.epoch for d in train]),
        bar_before,
        np.where(of == total, count, math.nan),
        (of != total) & (count == 0) & ~np.array(timely),
        section.bars.drawn_twice(total),
        anchors,
        math.ceil(interval) if 0 < interval < 2**53 else None,
        "first_step" in hints,
        int(hints["resume"]) if "resume" in hints else None,
    )
