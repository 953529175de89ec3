"""Which column of a table means what, and a batch of rows seen that way."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow.compute as pc

from runlake_ingest import limits
from runlake_ingest.errors import OverLimit
from runlake_ingest.model.columns import rows_by_code
from runlake_ingest.model.facts import StepUnit
from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.readers.tables import flavours
from runlake_ingest.readers.tables.batch import Batch, is_valid
from runlake_ingest.readers.tables.row_kinds import Kind, row_kinds
from runlake_ingest.text import times
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import parse
from runlake_ingest.vocabulary.outcomes import bare_splits, is_in_settings, is_outcome, is_whole_run
from runlake_ingest.vocabulary.words import TRAIN, among, is_named


class Layout(msgspec.Struct, omit_defaults=True):
    flavour: str = ""
    unit: StepUnit = "record"
    # A row's step is in the first of these that it has.
    steps: list[str] = []
    epoch: str | None = None
    # A long table's two columns.
    key: str | None = None
    value: str | None = None
    open_split: str | None = None
    # The file's name says that it holds evaluations on this split.
    file_split: str | None = None
    # Scores without a split in their name that are taken to be of validation.
    eval_keys: list[str] = []
    task: str | None = None
    rank: str | None = None
    runs: list[str] = []
    # Columns that hold one value in each run.
    settings: list[str] = []
    ignored: list[str] = []
    # Evaluation rows are single batches, on a counter of their own.
    eval_batches: bool = False
    # The rows were sorted by something else, or shuffled.
    unordered: bool = False
    # More rows would not have changed any of this.
    settled: bool = False

    @property
    def is_numbered(self) -> bool:
        """Whether rows are counted because no column does it."""
        return self.unit == "record" or (self.unit == "epoch" and self.epoch is None)


class Rows:
    """A batch seen through a layout."""

    def __init__(self, batch: Batch, layout: Layout) -> None:
        self.batch = batch
        self.layout = layout
        self.flavour = flavours.BY_NAME[layout.flavour]
        self.kinds = row_kinds(batch, open_split=layout.open_split, key=layout.key)
        if layout.file_split:
            unlabelled = self.kinds.kind == Kind.UNLABELLED
            self.kinds.kind[unlabelled] = Kind.EVAL
            self.kinds.task[unlabelled] = len(self.kinds.tasks)
            self.kinds.tasks.append(layout.file_split)
        self.times = row_times(batch)
        self.is_eval: Mask = self.kinds.kind == Kind.EVAL
        self._epoch_column = layout.epoch or "epoch"
        self.step = batch.first_of(layout.steps)
        self.epoch = batch.first_of([self._epoch_column])
        self.counter = self.step if layout.steps else self.epoch

    @cached_property
    def metric_columns(self) -> list[str]:
        layout = self.layout
        others = {*layout.steps, self._epoch_column, layout.key, layout.task, layout.rank}
        others |= {*layout.ignored, *self.times.columns, *self.kinds.columns}
        others |= set(layout.runs) - set(among(layout.runs, "rate"))
        others |= set(flavours.matching(self.batch.numbers, self.flavour.ignored))
        return [
            name
            for name in self.batch.numbers
            if name not in others and not is_in_settings(name) and not self._is_text(name)
        ]

    @cached_property
    def series(self) -> list[tuple[str, Ints, Floats]]:
        """Each metric's key, its rows, and the whole column that holds its values."""
        found = []
        for name in self.metric_columns:
            values, present = self.batch.numbers[name]
            if name != self.layout.value or self.layout.key is None:
                found.append((name, np.flatnonzero(present), values))
                continue
            codes, keys = self.batch.labels(self.layout.key)
            if len(keys) > limits.DISTINCT_KEYS:
                raise OverLimit(f"more than {limits.DISTINCT_KEYS:,} distinct metric names")
            codes = np.where(present & (codes >= 0), codes, len(keys))
            found += [(keys[code], rows, values) for code, rows in rows_by_code(codes, len(keys))]
        return found

    @cached_property
    def keys(self) -> list[str]:
        return [key for key, _, _ in self.series]

    @cached_property
    def counted(self) -> Mask:
        """The rows that have a place on the run's counter."""
        if self.layout.is_numbered:
            return self.having(self._outcomes) | ~np.isnan(self.epoch)
        counted: Mask = ~np.isnan(self.step) | ~np.isnan(self.epoch)
        return counted

    @cached_property
    def on_curves(self) -> Mask:
        """The rows whose numbers are points of curves, unlike a config or a closing summary."""
        on_curves = self.counted.copy()
        if not on_curves.all():
            loose = self.having(self._outcomes) | self.is_eval
            loose &= ~self.having(filter(is_whole_run, self.keys))
            # A config can have a key such as `kl` too.
            is_config = self.batch.has_any(among(self.keys, "setting"))
            is_config |= self.batch.has_any(filter(is_in_settings, self.batch.numbers))
            on_curves |= loose & ~is_config
        is_measured = (self.kinds.kind == Kind.SETTINGS) & ~np.isnan(self.step)
        if is_measured.any():  # such as a first evaluation, logged with `train_begin`
            is_measured &= self.having(self._outcomes)
        on_curves &= ~self.named_in_counter & ((self.kinds.kind <= Kind.EVAL) | is_measured)
        return on_curves

    @cached_property
    def named_in_counter(self) -> Mask:
        """The rows with a word, such as `best` or `mean`, in place of a step, epoch or time."""
        named = np.zeros(len(self.batch), np.bool_)
        for name in (*self.layout.steps, self._epoch_column):
            if name in self.batch.texts:
                named |= is_valid(self.batch.texts[name])
        for name in (*among(self.batch.texts, "time", "row_number"), *self._unnamed_columns):
            last = self.batch.cell(name, len(self.batch) - 1)
            named[-1] |= is_named(str(last), "total")
        return named | self._footer

    @property
    def _unnamed_columns(self) -> list[str]:
        """Such as a spreadsheet's margin, in which only the last row has a word."""
        return [name for name in self.batch.texts if not words.spaced(name)]

    @cached_property
    def _footer(self) -> Mask:
        """Rows below the last counted one, with nothing but its columns: means, say."""
        footer = ~self.counted
        if not footer[-1]:
            return np.zeros(len(footer), np.bool_)
        end = len(footer) - int(footer[::-1].argmin())
        if self.layout.is_numbered or footer.all() or end < 2 or footer[:end].any():
            return np.zeros(len(footer), np.bool_)
        in_last = {key for key, rows, _ in self.series if end - 1 in rows}
        # An evaluation with no counter is where training stood.
        trained = [key for key in in_last if is_outcome(key) and not self.is_eval_key(key)]
        footer &= self.having(trained or in_last) & ~self.having({*self.keys} - in_last)
        footer &= self.kinds.kind == Kind.UNLABELLED
        return footer

    @cached_property
    def training(self) -> Mask:
        keys = [key for key in self.keys if not self.is_eval_key(key)]
        return self.having(keys) & self.on_curves & ~self.is_eval

    def is_eval_key(self, key: str) -> bool:
        return self.is_eval_by_layout(key) or parse(key).held_out

    def is_eval_by_layout(self, key: str) -> bool:
        is_listed = key in self.layout.eval_keys or key in self.held_out
        return is_listed or bool(flavours.matching([key], self.flavour.eval_keys))

    @cached_property
    def held_out(self) -> list[str]:
        return [n for n in bare_splits(self.batch.numbers) if words.split_named(n) != TRAIN]

    def having(self, keys: Iterable[str]) -> Mask:
        wanted = set(keys)
        found = np.zeros(len(self.batch), np.bool_)
        for key, rows, _ in self.series:
            if key in wanted:
                found[rows] = True
        return found

    @cached_property
    def _outcomes(self) -> list[str]:
        return [key for key in self.keys if is_outcome(key) or self.is_eval_key(key)]

    def _is_text(self, name: str) -> bool:
        """Whether its few numbers are chance, as in a column of notes or hashes."""
        if name not in self.batch.texts or name == self.layout.value or is_outcome(name):
            return False
        words = len(self.batch) - self.batch.texts[name].null_count
        return bool(words > self.batch.numbers[name].present.sum())


class RowTimes(NamedTuple):
    seconds: Floats | None = None
    columns: tuple[str, ...] = ()
    problem: str | None = None
    # Whether later rows could show that the dates mean something else.
    open_to_doubt: bool = False


def row_times(batch: Batch) -> RowTimes:
    """From the best column of times. The others are named too, so that they are no metrics."""
    best, used = RowTimes(), []
    for name in words.among(batch.names, "time"):
        found = _from_text(batch, name) if name in batch.texts else RowTimes()
        if found.seconds is None and not found.problem and name in batch.numbers:
            found = _from_numbers(batch, name)
        if found.seconds is not None or found.problem:
            used.append(name)
            best = found if best.seconds is None else best
    # Such as `start_time`: as text it would be no metric, so as a spreadsheet's days it is none.
    for name, (values, _) in batch.numbers.items():
        if name not in used and words.has(name, "moment"):
            is_serial = times.in_serials(values, are_dates=words.has(name, "calendar")) is not None
            used += [name] * is_serial
    return best._replace(columns=tuple(used))


def _from_numbers(batch: Batch, name: str) -> RowTimes:
    values, present = batch.numbers[name]
    are_dates = words.is_named(name, "date")
    return RowTimes(times.in_numbers(values, values[present.argmax()], are_dates=are_dates))


def _from_text(batch: Batch, name: str) -> RowTimes:
    cells = batch.texts[name]
    if words.spaced(name) == "date":
        for clock in (other for other in batch.texts if words.spaced(other) == "time"):
            cells = pc.binary_join_element_wise(cells, batch.texts[clock], " ")
    found, problem = times.in_cells(cells), None
    if found.is_ambiguous:
        first = cells.drop_null()[0].as_py()
        problem = (
            f"times are left out: {first!r} in {name!r} may be day or month first; "
            "write it as YYYY-MM-DD"
        )
    return RowTimes(found.seconds, (), problem, found.is_provisional)
