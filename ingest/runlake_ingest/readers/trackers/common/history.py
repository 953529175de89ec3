"""Log calls as W&B and Trackio keep them, a row of named numbers for each, and their steps.

A tracker's own `_step` counts the calls unless the caller passed a step, so a counter among the
logged numbers is preferred. Which one is decided on the first rows, once, so that a file read as it
grows gives what it gives when read whole.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.columns import carried, whole
from runlake_ingest.model.facts import StepUnit
from runlake_ingest.model.points import MISSING, Floats, Ints, Mask
from runlake_ingest.output import RunLog
from runlake_ingest.readers.trackers.common import series
from runlake_ingest.readers.trackers.common.series import (
    Label,
    Names,
    Scalars,
    epoch_keys,
    framework_labels,
    lightning_labels,
)
from runlake_ingest.steps.choice import Candidate, counts
from runlake_ingest.steps.epochs import GlobalSteps, starts_again
from runlake_ingest.text import numbers, times
from runlake_ingest.vocabulary.keys import STEP_ROLES, Role, counters_among, parse

_LARGEST_DOUBLE_BITS = 1023
# Each call's place in its file, and its parsed JSON.
Logged = Iterable[tuple[int, Mapping[str, Any]]]

OWN_STEP, TIME = "_step", "_timestamp"
_BOOKKEEPING = (OWN_STEP, TIME, "_runtime")
_FRAMEWORKS = {"train/global_step": "huggingface", "trainer/global_step": "lightning"}
_GLOBAL_COUNTER = "global_step"
# Rows looked at to choose a counter: in a clear case, and in any other.
_FEW_ROWS, _MANY_ROWS = 100, 5000


@dataclass(slots=True)
class Calls:
    # For each row, its place in the file.
    at: Ints
    # For each number, in the order of the rows.
    row: Ints
    code: Ints
    value: Floats

    def __len__(self) -> int:
        return len(self.at)

    def column(self, names: Names, *wanted: str) -> Floats:
        """Each row's value for any of these names; NaN where it has none."""
        values = np.full(len(self), np.nan)
        found = np.flatnonzero(names.among(self.code, wanted))
        values[self.row[found]] = self.value[found]
        return values

    def first(self, rows: int) -> Calls:
        end = self.row.searchsorted(rows)
        return Calls(self.at[:rows], self.row[:end], self.code[:end], self.value[:end])

    @staticmethod
    def joined(pieces: Sequence[Calls]) -> Calls:
        if len(pieces) == 1:
            return pieces[0]
        before = np.cumsum([0, *map(len, pieces)])
        return Calls(
            np.concatenate([piece.at for piece in pieces]),
            np.concatenate([piece.row + rows for piece, rows in zip(pieces, before, strict=False)]),
            np.concatenate([piece.code for piece in pieces]),
            np.concatenate([piece.value for piece in pieces]),
        )

    @staticmethod
    def of(names: Names, rows: Logged) -> Calls:
        places, indices, codes, values = [], [], [], []
        for index, (at, logged) in enumerate(rows):
            places.append(at)
            for name, item in logged.items():
                found = [(name, item)] if type(item) is float else numbers_in(name, item, names)
                for key, value in found:
                    indices.append(index)
                    codes.append(names.code(key))
                    values.append(value)
        at_array, row, code = (np.array(column, np.int64) for column in (places, indices, codes))
        return Calls(at_array, row, code, np.array(values, np.float64))


def numbers_in(name: str, value: Any, names: Names | None = None) -> Iterator[tuple[str, float]]:
    """The numbers in a logged value, nested names joined by dots. Media have a `_type`."""
    if isinstance(value, dict):
        if "_type" not in value:
            for inner, item in value.items():
                yield from numbers_in(f"{name}.{inner}", item, names)
    elif type(value) is float:
        yield name, value
    elif type(value) is int:
        huge = value.bit_length() > _LARGEST_DOUBLE_BITS
        yield name, float(str(value)) if huge else float(value)
    elif isinstance(value, list) and len(value) == 1 and type(value[0]) in (int, float):
        yield from numbers_in(name, value[0])  # as a scheduler gives its learning rate
    elif isinstance(value, str) and (number := numbers.in_text(value)) is not None:
        yield name, number
    elif names and numbers.is_several(value):
        names.unread.add(name)


def report_system(
    log: RunLog, names: Names, calls: Calls, times: Floats, first: int | None, prefix: str
) -> None:
    """System metrics, numbered by sample from `first` if that is known."""
    row = calls.row
    steps = np.full(len(row), MISSING) if first is None else row + first
    scalars = Scalars(calls.code, calls.value, steps, times[row], calls.at[row])
    bookkeeping = names.among(calls.code, [name for name in names.codes if name.startswith("_")])
    labels = {name: Label("aux", key=prefix + name) for name in names.codes}
    series.report(log, names, scalars[~bookkeeping], labels)


class _State(msgspec.Struct):
    # None until it is chosen.
    counter: str | None = None
    # Names that the run declared as the x-axis of a chart.
    declared: list[str] = []
    # A metric's name, or a pattern that ends in `*`, and the one of those that it stands on.
    axes: dict[str, str] = {}
    # Names logged without the counter, several times to one of its steps.
    off_counter: list[str] = []
    counts_calls: bool = True
    rows: int = 0
    last_step: int | None = None
    last_on_axis: dict[str, int] = {}
    last_own_step: int = -1
    # The log calls of earlier launches, where the tracker counts each launch from 0.
    calls_before: int = 0
    names: list[str] = []
    across: GlobalSteps = msgspec.field(default_factory=GlobalSteps)


class History:
    def __init__(self, log: RunLog, state: Any = None) -> None:
        self._log = log
        self._state = _State() if state is None else msgspec.convert(state, _State)
        self.names = Names(self._state.names)
        self._waiting: list[Calls] = []
        self._is_first_reading = state is None

    @property
    def _epoch_keys(self) -> list[str]:
        return epoch_keys(self.names.codes)

    @property
    def _likely_counters(self) -> list[str]:
        """These may count something else than the run's steps, so the rows must bear them out."""
        names = (name for name in self.names.codes if name != OWN_STEP and not parse(name).held_out)
        return counters_among(names, *STEP_ROLES)

    def declare_counter(self, name: str, metrics: str) -> None:
        self._state.axes[metrics] = name
        if name not in self._state.declared:
            self._state.declared.append(name)

    def go_on_from(self, calls: int) -> None:
        self._state.calls_before = calls

    def add(self, calls: Calls) -> None:
        if len(calls):
            self._waiting.append(calls)
        if self._state.counter is not None or sum(map(len, self._waiting)) >= _MANY_ROWS:
            self._report_waiting()

    def finish(self) -> Any:
        """Report what waits. Gives the state to go on from, unless more rows could change steps."""
        settled = self._report_waiting()
        state = self._state
        if state.counter is not None:
            self._log.describe(framework=_FRAMEWORKS.get(state.counter), step_unit=self._unit())
        if state.calls_before and self._unit() == "record" and self._is_first_reading:
            self._log.event("restart", "the run was resumed", step=state.calls_before - 1, at=0)
        for name in sorted(self.names.unread):
            self._log.left_out(name)
        state.names = list(self.names.codes)
        return msgspec.to_builtins(state) if settled else None

    def _report_waiting(self) -> bool:
        if not self._waiting:
            return True
        calls, self._waiting, settled = Calls.joined(self._waiting), [], True
        if self._state.counter is None:
            rows = _FEW_ROWS if self._is_clear(calls.first(_FEW_ROWS)) else _MANY_ROWS
            self._choose_counter(calls.first(rows))
            settled = len(calls) >= rows
        self._report(calls)
        return settled

    def _unit(self) -> StepUnit:
        if self._state.counter in self._epoch_keys:
            return "epoch"
        return "record" if self._state.counter == OWN_STEP and self._state.counts_calls else "step"

    def _is_clear(self, calls: Calls) -> bool:
        for name in (*_FRAMEWORKS, _GLOBAL_COUNTER):
            if (known := whole(calls.column(self.names, name))).any():
                return name in _FRAMEWORKS and bool(known.all())
        others = (*self._state.declared, *self._likely_counters, *self._epoch_keys)
        return not self.names.among(calls.code, others).any()

    def _choose_counter(self, calls: Calls) -> None:
        state = self._state
        declared = sorted(
            state.declared, key=lambda name: (name in self._epoch_keys, parse(name).held_out)
        )
        candidates = [*_FRAMEWORKS, _GLOBAL_COUNTER, *(n for n in declared if n[0] != "_")]
        if (np.diff(self._own_steps(calls)) == 1).all():
            candidates += [*self._likely_counters, *self._epoch_keys]
        state.counter = next((name for name in candidates if self._counts(calls, name)), OWN_STEP)
        if state.counter != OWN_STEP:
            lacking = np.isnan(calls.column(self.names, state.counter))
            placed = {n for axis in self._own_axes(state.counter) for n in self._on_axis(axis)}
            repeated = self._repeated(calls, state.counter, lacking)
            state.off_counter = [name for name in repeated if name not in placed]

    def _counts(self, calls: Calls, name: str) -> bool:
        """Whether the name serves as the step of these rows."""
        column = calls.column(self.names, name)
        known = ~np.isnan(column)
        if name in _FRAMEWORKS:
            return bool(whole(column).any())
        # Rows that stand on an axis of their own say nothing against this one.
        others = [axis for axis in self._own_axes(name) if parse(axis).held_out]
        rest = np.isnan(calls.column(self.names, *others)).sum()
        if not known.any() or 2 * known.sum() < rest or not whole(column[known]).all():
            return False
        if name == _GLOBAL_COUNTER:
            return True
        epoch = calls.column(self.names, *self._epoch_keys)[known]
        if (
            whole(epoch).all()
            and name in self._likely_counters
            and starts_again(column[known], epoch)
        ):
            return counts(Candidate(column[known], ()), epoch)
        if counters_among([name], Role.BATCH) and name not in self._state.declared:
            return False
        judged = known | (name not in self._state.declared)
        if (np.diff(column[known]) < 0).any() or self._repeated(calls, name, judged):
            return False
        if name in self._likely_counters and len(calls) == _MANY_ROWS:
            # Within a first epoch, nothing shows whether the counter will start again.
            return (
                len(sets.distinct(calls.value[self.names.among(calls.code, self._epoch_keys)])) != 1
            )
        return True

    def _repeated(self, calls: Calls, counter: str, rows: Mask) -> list[str]:
        """The names that in these rows would often repeat their step."""
        chosen = rows[calls.row] & ~self.names.among(calls.code, self._not_metrics(counter))
        steps = _carried(calls.column(self.names, counter), None)[calls.row[chosen]]
        order = np.argsort(calls.code[chosen], kind="stable")
        codes, steps = calls.code[chosen][order], steps[order]
        again = codes[1:][(codes[1:] == codes[:-1]) & (steps[1:] == steps[:-1])]
        count = len(self.names.codes)
        often = 4 * np.bincount(again, minlength=count) > np.bincount(codes, minlength=count)
        return [name for name, code in self.names.codes.items() if often[code]]

    def _not_metrics(self, counter: str) -> tuple[str, ...]:
        return (*_BOOKKEEPING, counter, *self._epoch_keys, *self._own_axes(counter))

    def _own_axes(self, counter: str) -> list[str]:
        """The other step counters that metrics were declared to stand on."""
        declared = (name for name in self._state.declared if name not in (counter, *_BOOKKEEPING))
        return counters_among(declared, *STEP_ROLES)

    def _on_axis(self, axis: str) -> list[str]:
        """The metrics that stand on it. A name counts before a pattern, a longer pattern first."""
        axes = self._state.axes
        patterns = sorted((p for p in axes if p.endswith("*")), key=len, reverse=True)

        def axis_of(name: str) -> str | None:
            matching = (axes[p] for p in patterns if name.startswith(p[:-1]))
            return axes.get(name) or next(matching, None)

        return [name for name in self.names.codes if axis_of(name) == axis]

    def _own_steps(self, calls: Calls) -> Ints:
        column = calls.column(self.names, OWN_STEP)
        numbered = np.arange(len(calls)) + self._state.rows
        return np.where(whole(column), column, numbered).astype(np.int64)

    def _across_epochs(self, calls: Calls, counter: str) -> Floats:
        column = calls.column(self.names, counter)
        if counter in _FRAMEWORKS or counter not in self._likely_counters:
            return column
        epoch = calls.column(self.names, *self._epoch_keys)
        both = whole(column) & whole(epoch)
        if both.any():
            column[both] += self._state.across.offsets(column[both], epoch[both])
        return np.where(both, column, np.nan) if self._state.across.epochs else column

    def _report(self, calls: Calls) -> None:
        state, names = self._state, self.names
        counter = state.counter or OWN_STEP
        own = steps = self._own_steps(calls)
        before = state.last_own_step if state.rows else own[0] - 1
        state.counts_calls &= bool((np.diff(own, prepend=before) == 1).all())
        if not state.rows and (own[:_FEW_ROWS] != np.arange(len(own[:_FEW_ROWS]))).any():
            state.calls_before = 0  # The caller passes steps.
        state.rows, state.last_own_step = state.rows + len(calls), int(own[-1])
        if state.calls_before:
            own = steps = own + state.calls_before
        if counter != OWN_STEP:
            steps = _carried(self._across_epochs(calls, counter), state.last_step)
            state.last_step = None if steps[-1] == MISSING else int(steps[-1])

        kept = ~names.among(calls.code, self._not_metrics(counter))
        epochs = None
        if self._epoch_keys:
            epochs = calls.column(names, *self._epoch_keys)
            if counter not in self._epoch_keys:
                # An epoch that was logged alone stays a point, so that it is not lost.
                alone = np.bincount(calls.row[kept], minlength=len(calls)) == 0
                kept |= names.among(calls.code, self._epoch_keys) & alone[calls.row]
        chosen = np.flatnonzero(kept)
        row, code = calls.row[chosen], calls.code[chosen]
        scalars = Scalars(
            code,
            calls.value[chosen],
            steps[row],
            _seconds(calls, names)[row],
            calls.at[row],
            None if epochs is None else epochs[row],
        )
        labels = dict.fromkeys(state.off_counter, Label("aux"))
        if labels:
            scalars.step = np.where(names.among(code, labels), own[row], scalars.step)
        for axis in self._own_axes(counter):
            along = _carried(calls.column(names, axis), state.last_on_axis.get(axis))
            stands = names.among(code, self._on_axis(axis)) & (along[row] != MISSING)
            scalars.step = np.where(stands, along[row], scalars.step)
            if along[-1] != MISSING:
                state.last_on_axis[axis] = int(along[-1])
        if _FRAMEWORKS.get(counter) == "lightning":
            labels |= lightning_labels(names.codes)
        series.report(self._log, names, scalars, framework_labels(names.codes) | labels)


def report_logged(log: RunLog, batches: Iterable[Logged]) -> None:
    history = History(log)
    try:
        for rows in batches:
            history.add(Calls.of(history.names, rows))
    finally:
        history.finish()


def report_sampled(
    log: RunLog, batches: Iterable[Logged], prefix: str, *, numbered: bool = True
) -> None:
    names, samples = Names(), 0
    for rows in batches:
        calls = Calls.of(names, rows)
        report_system(
            log, names, calls, _seconds(calls, names), samples if numbered else None, prefix
        )
        samples += len(calls)


def _seconds(calls: Calls, names: Names) -> Floats:
    """Since 1970, also where a script wrote them in a smaller unit."""
    stamps = calls.column(names, TIME)
    scaled = times.in_numbers(stamps, float(np.fmax.reduce(stamps, initial=0)))
    return stamps if scaled is None else scaled


def _carried(column: Floats, before: int | None) -> Ints:
    """Each row's step, or the last one before it."""
    known = whole(column)
    if known.all():
        return column.astype(np.int64)
    steps = np.where(known, column, 0).astype(np.int64)
    return np.asarray(carried(steps, known, MISSING if before is None else before))
