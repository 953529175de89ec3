"""Turn a table's batches into runs. Every kind of file ends here."""

import re
from typing import Any
from unicodedata import normalize

import msgspec
import numpy as np
import pyarrow.compute as pc

from runlake_ingest.errors import NotARun, OverLimit
from runlake_ingest.model.columns import carried, rows_by_code
from runlake_ingest.model.points import Ints
from runlake_ingest.output import Output, RunLog
from runlake_ingest.readers.tables import flavours, hf_trainer
from runlake_ingest.readers.tables.batch import Batch, Column, convert_texts, is_valid, progress
from runlake_ingest.readers.tables.curves import Curves, RunState
from runlake_ingest.readers.tables.file_names import closing_metric, file_name, stem_without_metric
from runlake_ingest.readers.tables.layout import Layout, Rows
from runlake_ingest.readers.tables.row_kinds import Kind
from runlake_ingest.readers.tables.survey import survey
from runlake_ingest.runs.paths import without_extension
from runlake_ingest.source import Source
from runlake_ingest.text import durations, numbers
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import counters_among
from runlake_ingest.vocabulary.outcomes import bare_splits, is_duration, is_in_settings, is_outcome
from runlake_ingest.vocabulary.words import among

_MOST_RUNS = 100_000
_COMPARED_KEYS = 1_000
_RUN_AND_SPLIT = rf"^(?P<run>.+)[/\\](?P<split>{words.pattern(*words.SPLITS)})$"


class TableState(msgspec.Struct, omit_defaults=True):
    """All that a later ingest needs in order to go on."""

    layout: Layout | None = None
    runs: list[RunState] = []
    # The last row's run, and its epoch.
    current: int = 0
    epoch: float | None = None
    is_copy: bool = False


class Table:
    def __init__(self, source: Source, out: Output, *, slot: str = "", saved: Any = None) -> None:
        """`saved` is from an earlier `save`."""
        self._source = source
        self._out = out
        self._slot = slot
        self._name = file_name(source)
        self._state = msgspec.convert(saved or {}, TableState, str_keys=True)
        self._warned: set[str] = set()
        self._described: set[int] = set()

    @property
    def is_copy(self) -> bool:
        """Of a file beside it, which is read in its place."""
        return self._state.is_copy

    def save(self) -> Any:
        """The state as JSON types, or None while more rows could change how these are read."""
        layout = self._state.layout
        if layout is None or not layout.settled:
            return None
        return msgspec.to_builtins(self._state, str_keys=True)

    def add(self, batch: Batch) -> None:
        if not len(batch):
            return
        _read_counts_and_durations(batch)
        _take_splits_from_runs(batch)
        self._name_lone_value(batch)
        layout = self._state.layout or self._start(batch)
        if self._state.is_copy:
            return
        self._state.epoch = flavours.mark_evaluations(batch, layout.flavour, self._state.epoch)
        rows = Rows(batch, layout)
        self._warn_of_cells(rows)
        if layout.unordered:
            lines, batch = batch.lines, batch.take(np.argsort(rows.counter, kind="stable"))
            batch.lines = lines
            rows = Rows(batch, layout)
        codes = self._run_of_each(rows)
        is_one_run = codes.min() == codes.max()
        for run, chosen in rows_by_code(codes, len(self._state.runs)):
            self._report(run, rows if is_one_run else Rows(batch.take(chosen), layout))
        if len(self._state.runs) > 1:
            self._name_runs(layout)

    def finish(self) -> None:
        if self._state.layout is None:
            raise NotARun("a table with no whole row")

    def _start(self, batch: Batch) -> Layout:
        flavour = flavours.recognise(batch.names, self._source)
        layout = survey(batch, flavour, self._name)
        self._state.layout = layout
        if flavour.copy and re.fullmatch(flavour.copy[0], self._source.name):
            original = self._source.sibling(flavour.copy[1])
            self._state.is_copy = original is not None and original.size > 0
            if self._state.is_copy:
                self._out.note(f"a copy of {flavour.copy[1]}, which is read in its place")
        if layout.eval_keys:
            self._out.note(f"taken to be of validation: {', '.join(layout.eval_keys)}")
        for key in layout.eval_keys:
            self._out.doubt(
                "phase",
                f"{key!r} names no split, and is taken to be of validation as it follows the "
                f'validation loss; if it is not, add the alias "{key}" = "train/{key}"',
                key=key,
            )
        self._out.format = flavour.name or None
        return layout

    def _name_lone_value(self, batch: Batch) -> None:
        lone = [name for name in batch.numbers if words.spaced(name) == "value"]
        if lone and self._name.key and not among(batch.texts, "key", "weak_key"):
            batch.numbers[self._name.key] = batch.numbers.pop(lone[0])

    def _warn_of_cells(self, rows: Rows) -> None:
        if rows.times.open_to_doubt:
            rows.layout.settled = False
        if rows.times.problem and "times" not in self._warned:
            self._warned.add("times")
            self._out.warn(rows.times.problem, damaged=False)
        for name in set(rows.metric_columns) & set(rows.batch.texts) - self._warned:
            odd = np.flatnonzero(is_valid(rows.batch.texts[name]) & rows.on_curves)
            if len(odd):
                self._warned.add(name)
                cell = rows.batch.texts[name][int(odd[0])].as_py()[:40]
                self._out.warn(
                    f"line {rows.batch.lines[odd[0]]}: {cell!r} in {name!r} is no number; "
                    "such cells are left out"
                )
        if rows.layout.key and (alike := _spelled_alike(rows.batch.labels(rows.layout.key)[1])):
            self._out.note(f"{alike[0]!r} and {alike[1]!r} are kept as two metrics")
        # Odd cells among a metric's numbers have had their warning.
        used = {*rows.layout.settings, *rows.layout.runs, *self._warned}
        used |= {*flavours.matching(rows.batch.unread, rows.flavour.ignored)}
        for name in rows.batch.unread:
            if name not in used and not is_in_settings(name):
                self._out.left_out(name)

    def _run_of_each(self, rows: Rows) -> Ints:
        """Each row's place in the list of runs. A row without a label belongs with the last."""
        state, count = self._state, len(rows.batch)
        labelled = np.isin(rows.kinds.kind, (Kind.SUMMARY, Kind.END), invert=True)
        before = state.runs[state.current].labels if state.runs else None
        columns, spellings = [], []
        for position, name in enumerate(rows.layout.runs):
            codes, words = rows.batch.labels(name)
            known = (codes >= 0) & labelled
            first = words[codes[known.argmax()]] if known.any() else ""
            words.append(before[position] if before else first)
            columns.append(carried(codes, known, len(words) - 1))
            spellings.append(words)
        if not columns:
            state.runs = state.runs or [RunState()]
            return np.zeros(count, np.int64)
        distinct, firsts, inverse = np.unique(
            np.column_stack(columns), axis=0, return_index=True, return_inverse=True
        )
        places = {tuple(run.labels): place for place, run in enumerate(state.runs)}
        found = np.empty(len(distinct), np.int64)
        for code in np.argsort(firsts).tolist():
            labels = [words[i] for words, i in zip(spellings, distinct[code], strict=True)]
            found[code] = places.setdefault(tuple(labels), len(places))
            if len(places) > len(state.runs):
                state.runs.append(RunState(labels))
        if len(places) > _MOST_RUNS:
            raise OverLimit(f"more than {_MOST_RUNS:,} runs in one table")
        state.current = int(found[inverse[-1]])
        return found[inverse]

    def _log(self, run: int) -> RunLog:
        # The first run keeps its slot, and so its identity, when a second one is appended.
        return self._out.run(f"{self._slot}/{run + 1}".lstrip("/") if run else self._slot)

    def _report(self, run: int, rows: Rows) -> None:
        log, state, flavour = self._log(run), self._state.runs[run], rows.flavour
        first, last = int(rows.batch.lines[0]), int(rows.batch.lines[-1])
        if run not in self._described:
            self._described.add(run)
            self._describe(log, rows, first)
            if flavour.name == "mmcv" and not state.has_points:
                state.counter.epoch_length = flavours.mmcv_epoch_length(self._source)
        Curves(rows, state, log).report()
        if (added := state.counter.across.epochs) and added.is_estimate:
            self._out.note("steps count within epochs, whose length is worked out from their rows")
        totals = rows.batch.first_of(flavours.matching(rows.batch.numbers, flavour.max_steps))
        for row in np.flatnonzero((totals > 0) & (totals < 2**62))[-1:].tolist():
            reached = state.counter.last_step
            log.describe(max_steps=int(totals[row]), reached_step=reached, at=last)
        if _has_ended(rows):
            log.describe(status="finished", at=last)

    def _describe(self, log: RunLog, rows: Rows, at: int) -> None:
        flavour = rows.flavour
        if flavour.files and re.fullmatch(flavour.files, self._source.name):
            log.place(role="loose" if self._source.from_page else "member")
        if self._name.is_checkpoint_copy:
            log.place(cumulative=True)
        key = self._name.key
        if key and key in rows.batch.numbers and self._name.run is None:
            stem = stem_without_metric(self._source)
            log.place(stem=stem)
            # What comes before the metric names the run.
            if stem and (metric := closing_metric(key)):
                log.define(key, metric=metric)
        if rows.held_out and key and (metric := closing_metric(key.replace("history", ""))):
            for split in bare_splits(rows.batch.numbers):
                log.define(split, metric=metric)
        if self._name.run is not None:
            log.place(stem=self._name.run, name=self._name.run or None)
        for key, meaning in flavour.meanings.items():
            for name in (key, *flavours.matching(rows.batch.numbers, re.escape(key))):
                log.define(name, metric=meaning.metric, scale=meaning.scale)
        log.describe(
            framework=flavour.name or None, step_unit=rows.layout.unit, digits=flavour.digits, at=at
        )

    def _name_runs(self, layout: Layout) -> None:
        runs = self._state.runs
        varied = [i for i in range(len(layout.runs)) if len({run.labels[i] for run in runs}) > 1]
        above = self._slot or without_extension(self._source.name)
        for place, run in enumerate(runs):
            parts = (
                f"{layout.runs[i]}={run.labels[i]}" if _is_number(run.labels[i]) else run.labels[i]
                for i in varied
            )
            self._log(place).place(name=f"{above}/{','.join(parts)}")


def _read_counts_and_durations(batch: Batch) -> None:
    """`10/438` and `0:08:23` are numbers only in columns whose names say so."""
    if flavours.SWIFT_STEP in batch.texts:
        totals = progress(batch.texts[flavours.SWIFT_STEP], "total")
        batch.add_numbers("max_steps", Column.of(totals))
    for name in list(batch.texts):
        if bool(counters_among([name])) or name == flavours.SWIFT_STEP:
            convert_texts(batch, name, progress)
        elif is_duration(name):
            convert_texts(batch, name, durations.in_cells)


def _take_splits_from_runs(batch: Batch) -> None:
    """To TensorBoard, `x/train` and `x/validation` are two runs."""
    runs = [name for name in batch.texts if words.spaced(name) in ("run", "dir name")]
    if not runs or "split" in batch.names:
        return
    parts = pc.extract_regex(batch.texts[runs[0]], _RUN_AND_SPLIT)
    if not parts.null_count:
        batch.texts[runs[0]], batch.texts["split"] = parts.flatten()


def _spelled_alike(keys: list[str]) -> tuple[str, str] | None:
    """Two that differ only in case or punctuation, as a slip in typing one row leaves them."""
    seen: dict[str, str] = {}
    for key in keys[:_COMPARED_KEYS]:
        if (other := seen.setdefault(words.squashed(normalize("NFKC", key)), key)) != key:
            return other[:100], key[:100]
    return None


def _is_number(label: str) -> bool:
    return re.fullmatch(numbers.NUMBER, label) is not None


def _has_ended(rows: Rows) -> bool:
    if rows.flavour.name == "ray-tune":
        return rows.batch.record(len(rows.batch) - 1).get("done") in (True, "True")
    if rows.flavour.name == "llama-factory":
        # Its last line has no metrics.
        logged = rows.having(filter(is_outcome, rows.keys))
        return bool(not logged[-1] and rows.batch.first_of(["percentage"])[-1] > 99)
    return hf_trainer.ends_closed(rows.batch)
