"""Report one run's rows: each number with its step, phase and task."""

from collections.abc import Iterator

import msgspec
import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.columns import carried
from runlake_ingest.model.facts import Phase
from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.output import RunLog
from runlake_ingest.readers.shared.hf_keys import is_summary_key
from runlake_ingest.readers.tables import flavours, hf_trainer, plausible
from runlake_ingest.readers.tables.layout import Rows
from runlake_ingest.readers.tables.other_rows import report_other_row, report_settings
from runlake_ingest.readers.tables.row_kinds import Kind
from runlake_ingest.steps.epochs import GlobalSteps
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import phase_and_task
from runlake_ingest.vocabulary.outcomes import has_phase, is_in_settings, is_progress
from runlake_ingest.vocabulary.words import among

# A key, some of its rows, and their phase and task. Without a phase, the key decides.
_Part = tuple[str, Ints, Phase | None, str | None]


class Counter(msgspec.Struct, omit_defaults=True):
    """One run's counter, kept from batch to batch."""

    last_step: float | None = None
    records: int = 0
    across: GlobalSteps = msgspec.field(default_factory=GlobalSteps)
    # The steps in an epoch, where something other than the table says so.
    epoch_length: int | None = None

    def steps(self, rows: Rows) -> Floats:
        if rows.layout.is_numbered:
            counts = rows.training if rows.training.any() else rows.on_curves
            steps = np.where(counts, self.records + np.cumsum(counts) - 1.0, np.nan)
            self.records += int(counts.sum())
        elif rows.layout.unit == "epoch":
            steps = rows.epoch
        elif rows.flavour.counts_within_epochs:
            steps = self._across_epochs(rows)
        else:
            steps = rows.step
        if np.isnan(steps).any():
            steps = self._filled(steps, rows)
        if not np.isnan(steps[-1]):
            self.last_step = float(steps[-1])
        return steps

    def _filled(self, steps: Floats, rows: Rows) -> Floats:
        """A row without a step is where training stood: just now, or at the end of its epoch."""
        known = ~np.isnan(steps)
        leading = known & rows.on_curves
        before = np.nan if self.last_step is None else self.last_step
        filled = np.where(known, steps, carried(steps, leading, before))
        late = ~known & (rows.epoch < np.floor(carried(rows.epoch, leading, np.nan)))
        if late.any():
            ends = dict(zip(rows.epoch[leading].tolist(), steps[leading].tolist(), strict=True))
            filled[late] = [ends.get(epoch, np.nan) for epoch in rows.epoch[late].tolist()]
        return filled

    def _across_epochs(self, rows: Rows) -> Floats:
        trains = rows.training & ~np.isnan(rows.step) & (rows.epoch == np.floor(rows.epoch))
        offset_before, epoch_before = self.across.standing
        offsets = np.zeros(len(trains))
        if trains.any():
            hint = rows.batch.first_of(among(rows.batch.numbers, "epoch_length"))[trains]
            stated = np.full(len(hint), float(self.epoch_length)) if self.epoch_length else None
            offsets[trains] = self.across.offsets(
                rows.step[trains], rows.epoch[trains], stated, hint
            )
        if self.across.epochs is None:
            return rows.step
        steps: Floats = rows.step + carried(offsets, trains, offset_before)
        # An evaluation row's own counter may be its batch; it is where training stood.
        trained_epoch = carried(rows.epoch, trains, epoch_before)
        elsewhere = (rows.epoch < trained_epoch) | (rows.epoch > trained_epoch)
        steps[rows.is_eval | (elsewhere & ~trains)] = np.nan
        return steps


class RunState(msgspec.Struct, omit_defaults=True):
    # Its cells in the layout's run columns.
    labels: list[str] = []
    counter: Counter = msgspec.field(default_factory=Counter)
    has_points: bool = False
    # Whether a point came since the last row of settings.
    is_under_way: bool = False
    # The keys that were logged step by step.
    stepwise: set[str] = set()
    constants: dict[str, float] = {}


class Curves:
    def __init__(self, rows: Rows, state: RunState, log: RunLog) -> None:
        self._rows = rows
        self._state = state
        self._log = log
        self._defeats = plausible.defeats_among(rows.batch.numbers)
        self._steps = state.counter.steps(rows)
        self._tasks, self._task_names = self._row_tasks()
        is_stepless = np.isnan(rows.step) if rows.layout.unit == "step" else ~rows.counted
        is_over_epoch = (rows.kinds.kind == Kind.EPOCH) & (rows.layout.unit != "epoch")
        self._is_coarse: Mask = is_stepless | is_over_epoch
        self._is_plain = not (self._is_coarse | rows.is_eval).any() and not self._tasks.any()

    def report(self) -> None:
        self._report_other_rows()
        rows, state = self._rows, self._state
        if not rows.on_curves.any():
            return
        if not state.has_points:
            self._report_constants(int(rows.on_curves.argmax()))
        state.has_points = True
        columns = {key: values for key, _, values in rows.series}
        for key, chosen, phase, task in self._parts():
            if len(chosen):
                # Say what a key means where its spelling would mislead or say nothing.
                if key in self._defeats:
                    self._log.define(key, metric="defeats")
                task = task or (words.split_named(key) if key in rows.held_out else None)
                self._emit(key, columns[key], chosen, phase, task)

    def _report_other_rows(self) -> None:
        rows, state = self._rows, self._state
        previous = -1
        for row in np.flatnonzero(~rows.on_curves).tolist():
            state.is_under_way |= row > previous + 1
            launches = len(self._log.launches)
            step = self._steps[row]
            report_other_row(rows, row, self._log, step=step, follows_points=state.is_under_way)
            state.is_under_way &= launches == len(self._log.launches)
            previous = row
        state.is_under_way |= previous + 1 < len(rows.batch)

    def _report_constants(self, row: int) -> None:
        batch, layout = self._rows.batch, self._rows.layout
        cells = {name: batch.cell(name, row) for name in (*layout.runs, *layout.settings)}
        self._state.constants = {
            name: cell
            for name, cell in cells.items()
            if name in layout.settings and isinstance(cell, int | float)
        }
        holders = {
            key: value
            for key, value in batch.record(row).items()
            if is_in_settings(key) or (isinstance(value, dict) and is_in_settings(key + "."))
        }
        known = {name: cell for name, cell in cells.items() if cell is not None}
        report_settings(holders | known, self._log, at=int(batch.lines[row]))

    def _parts(self) -> Iterator[_Part]:
        rows = self._rows
        is_history = rows.flavour.is_trainer_history or (
            rows.layout.key is None and "eval_runtime" in rows.batch.numbers and self._is_plain
        )
        if is_history or hf_trainer.closing_rows(rows.batch).any():
            keys = [key for key in rows.metric_columns if key not in self._state.constants]
            for key, mask, phase, task in hf_trainer.shares(rows.batch, keys, self._log):
                yield key, np.flatnonzero(mask & rows.on_curves), phase, task
            return
        for key, present, values in rows.series:
            present = present[rows.on_curves[present]]
            if key in self._state.constants:
                present = present[values[present] != self._state.constants[key]]
            yield from self._parts_of(key, present)

    def _parts_of(self, key: str, present: Ints) -> Iterator[_Part]:
        rows, stepwise = self._rows, self._state.stepwise
        phase: Phase | None = "eval" if rows.is_eval_by_layout(key) else None
        if "train/total_flos" in rows.batch.numbers and is_summary_key(key) and len(present) == 1:
            phase = "summary"  # the Trainer's closing record, by way of a tracker
        if rows.is_eval_key(key) and flavours.matching([key], rows.flavour.batch_keys):
            phase = "aux"
        if self._is_plain:
            stepwise.add(key)
            yield key, present, phase, None
            return
        is_eval, is_coarse = rows.is_eval[present], self._is_coarse[present]
        if (~is_eval & ~is_coarse).any():
            stepwise.add(key)
        own_phase, own_task = phase_and_task(key, None, None)
        is_training_key = not rows.is_eval_key(key)
        # An epoch's mean, or the learning rate beside an evaluation, must not replace a step's.
        is_rival = is_training_key and key in stepwise
        describes_training = is_training_key and (is_progress(key) or has_phase(key))
        groups = self._tasks[present] * 3 + np.where(is_eval, 2, is_coarse)
        for group in sets.distinct(groups).tolist():
            chosen, task = present[groups == group], self._task_names[group // 3]
            if group % 3 < 2:
                yield key, chosen, phase, task or ("epoch" if group % 3 and is_rival else None)
            elif rows.layout.eval_batches or (describes_training and is_rival):
                yield key, chosen, "aux", task
            elif describes_training:
                yield key, chosen, None, None
            else:
                is_named = own_phase == "eval" and own_task != "eval" and not rows.layout.task
                yield key, chosen, "eval", None if is_named else task

    def _row_tasks(self) -> tuple[Ints, list[str | None]]:
        rows = self._rows
        if rows.layout.task is None:
            return rows.kinds.task, rows.kinds.tasks
        codes, words = rows.batch.labels(rows.layout.task)
        if rows.layout.task not in rows.batch.texts:
            words = [f"{rows.layout.task}={word}" for word in words]
        pairs, tasks = np.unique(
            (codes + 1) * len(rows.kinds.tasks) + rows.kinds.task, return_inverse=True
        )
        names: list[str | None] = [None]
        for pair in pairs.tolist():
            word, split = divmod(pair, len(rows.kinds.tasks))
            split_name = rows.kinds.tasks[split]
            parts = [
                words[word - 1] if word else None,
                None if word and split_name == "eval" else split_name,
            ]
            names.append("/".join(filter(None, parts)) or None)
        return tasks + 1, names

    def _emit(
        self, key: str, values: Floats, chosen: Ints, phase: Phase | None, task: str | None
    ) -> None:
        rows = self._rows
        steps = rows.step if phase == "aux" and rows.layout.eval_batches else self._steps
        ranks = rows.batch.first_of([rows.layout.rank])[chosen] if rows.layout.rank else None
        groups: list[tuple[Ints, int | None, bool]] = [(chosen, None, False)]
        if ranks is not None:
            ranks = np.nan_to_num(ranks, nan=-1).clip(-1, 2**31 - 1)
            groups = [
                (chosen[ranks == rank], None if rank < 0 else int(rank), False)
                for rank in sets.distinct(ranks).tolist()
            ]
        elif flavours.matching([key], rows.flavour.undefined_keys):
            undefined = values[chosen] == -1
            groups = [(chosen[~undefined], None, False), (chosen[undefined], None, True)]
        for part, rank, is_placeholder in groups:
            self._log.wide(
                {key: values[part]},
                step=steps[part],
                epoch=rows.epoch[part],
                time=None if rows.times.seconds is None else rows.times.seconds[part],
                at=rows.batch.lines[part],
                phase=phase,
                task=task,
                rank=rank,
                placeholder=is_placeholder,
            )
