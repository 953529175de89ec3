"""The second conversion task: reconcile runs, and write the rows that the warehouse lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from runlake.load.catalog import Run
from runlake.load.engines import tuning
from runlake.load.engines.engine import Scratch
from runlake.load.write.history import History, Inheritance
from runlake.load.write.pack_writer import PackWriter
from runlake.load.write.stretches import own_stretch
from runlake.store.snapshot import DataFile
from runlake.store.store import Store
from runlake_ingest.model.parts import Abridged
from runlake_ingest.model.points import Mask
from runlake_ingest.model.spill import Spill
from runlake_ingest.runs.generations import Member, launch_doubts
from runlake_ingest.runs.reconcile.curves import Reconciled
from runlake_ingest.runs.reconcile.inputs import Contribution
from runlake_ingest.runs.rows.abridging import Abridger
from runlake_ingest.runs.rows.appending import GROWING_TABLES, Appended, Appender
from runlake_ingest.runs.rows.overview import Label
from runlake_ingest.runs.rows.rows import Rows, RunName, length, to_arrow
from runlake_ingest.runs.rows.run import run_rows
from runlake_ingest.runs.rows.stored import Hashes, row_hashes

# Beyond this, a run's rows are made twice rather than held.
_HELD_POINTS = 2_000_000
# A run with a curve of so many points is abridged before it is seen to grow.
LONG_CURVE = 100_000

# Each with its table's name.
_Pieces = Iterable[tuple[str, Rows]]


class RunJob(NamedTuple):
    run: Run
    parts: list[Contribution]
    inheritance: Inheritance
    is_new: bool
    # To another project: none of its stored rows can stay.
    is_moved: bool
    # Its stored points in short, if its only log has only grown.
    abridged: Abridged | None

    @property
    def name(self) -> RunName:
        return RunName(self.run.run_id, self.run.name)


class BuildTask(NamedTuple):
    store: Store
    commit: int
    now: int
    # All of one project.
    jobs: list[RunJob]
    # The files with these runs' stored rows, and with the rows they inherit. With each, by id,
    # the names that those runs have in it.
    stored: dict[DataFile, dict[str, str]]
    aliases: Mapping[str, str]
    scratch: Scratch


@dataclass
class Built:
    files: list[DataFile] = field(default_factory=list)
    # Table -> the runs whose stored rows there are replaced rather than added to.
    replaced: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    changed: list[str] = field(default_factory=list)
    # By run id, for those that can go on without their stored points.
    abridged: dict[str, Abridged] = field(default_factory=dict)


def build(task: BuildTask) -> Built:
    with task.scratch.spill() as spill:
        return _Builder(task, spill).build()


class _Builder:
    def __init__(self, task: BuildTask, spill: Spill) -> None:
        self._task = task
        self._spill = spill
        self._built = Built()
        self._writer = PackWriter(task.store, task.commit, task.jobs[0].run.project)

    def build(self) -> Built:
        jobs = self._task.jobs
        grown = {job.run.run_id: found for job in jobs if (found := self._appended(job))}
        history = self._history(set(grown))
        for job in jobs:
            stored = history.hashes(job.run.run_id)
            if appended := grown.pop(job.run.run_id, None):
                self._built.abridged[job.run.run_id] = appended.abridged
                self._write_changes(job, appended.rows, appended.rows, stored)
            else:
                self._build_whole(job, history, stored)
        self._built.files = self._writer.close()
        return self._built

    def _appender(self, job: RunJob) -> Appender:
        return Appender(job.name, job.parts, self._task.aliases, self._label(job), self._spill)

    def _appended(self, job: RunJob) -> Appended | None:
        if not job.abridged or sum(sum(p.counts.values()) for p in job.parts) > _HELD_POINTS:
            return None
        return self._appender(job).appended(job.abridged)

    def _history(self, grown: set[str]) -> History:
        """Without the points and steps of the runs that have only grown."""
        history = History(self._task.store, self._spill)
        for file, runs in self._task.stored.items():
            if file.table in GROWING_TABLES:
                runs = {run_id: name for run_id, name in runs.items() if run_id not in grown}
            if runs:
                history.load(file, runs)
        return history

    def _build_whole(self, job: RunJob, history: History, stored: Mapping[str, Hashes]) -> None:
        run, spill, label = job.run, self._spill, self._label(job)
        is_long = run.state.points > _HELD_POINTS
        if is_long:
            tuning.release_memory()
        overwritten = history.hand_down(job.inheritance, job.parts)
        parts = [own_stretch(part, run.run_id, spill) for part in job.parts]
        reconciled = Reconciled(parts, self._task.aliases, spill)
        reconciled.doubts += launch_doubts([Member(p.path, p.reader, p.outline) for p in job.parts])
        rows = run_rows(reconciled, overwritten, label)
        abridger = Abridger(reconciled) if _is_worth_abridging(run, reconciled) else None
        rows = abridger.watch(rows) if abridger else rows
        if job.is_new or job.is_moved:
            self._write_all(job, rows, stored)
        elif is_long:
            self._write_changes(job, rows, run_rows(reconciled, overwritten, label), stored)
        else:
            held = list(rows)
            self._write_changes(job, held, held, stored)
        abridged = abridger.result() if abridger else None
        if abridged and (abridged := self._appender(job).sealed(abridged)):
            self._built.abridged[run.run_id] = abridged

    def _label(self, job: RunJob) -> Label:
        state = job.run.state
        return Label(
            state.path,
            state.added_tags,
            state.removed_tags,
            self._task.now,
            state.doubts,
            state.settings,
            list(state.set_by_hand.values()),
            state.sightings,
        )

    def _write_all(self, job: RunJob, rows: _Pieces, stored: Mapping[str, Hashes]) -> None:
        for table, piece in _filled(rows):
            self._writer.add(table, job.run.number, job.name, piece)
        self._note_change(job, stored)

    def _write_changes(
        self, job: RunJob, rows: _Pieces, same_rows: _Pieces, stored: Mapping[str, Hashes]
    ) -> None:
        """It takes one pass over the rows to compare them, and another to write them."""
        fresh = _unstored(job.name, _filled(rows), stored)
        kept = {table: sum(int((~new).sum()) for new in masks) for table, masks in fresh.items()}
        replaced = {t for t in (*stored, *fresh) if kept.get(t, 0) != len(stored.get(t, ()))}
        if not replaced and not any(new.any() for masks in fresh.values() for new in masks):
            return
        replaced.add("runs")  # For its `ingested_at`.
        for table, piece in _filled(same_rows):
            new = fresh[table].pop(0)
            only = None if table in replaced else new
            self._writer.add(table, job.run.number, job.name, piece, only)
        self._note_change(job, replaced)

    def _note_change(self, job: RunJob, replaced: Iterable[str]) -> None:
        for table in replaced:
            self._built.replaced[table].append(job.run.run_id)
        self._built.changed.append(job.run.run_id)


def _is_worth_abridging(run: Run, reconciled: Reconciled) -> bool:
    """Most runs never grow, and a short one is soon built again."""
    if run.state.sightings:
        return True
    curves = reconciled.metrics if run.state.points >= LONG_CURVE else ()
    return any(metric.grain >= LONG_CURVE for metric in curves)


def _filled(rows: _Pieces) -> Iterator[tuple[str, Rows]]:
    return ((table, piece) for table, piece in rows if length(piece))


def _unstored(name: RunName, rows: _Pieces, stored: Mapping[str, Hashes]) -> dict[str, list[Mask]]:
    """For each table and piece, which rows the warehouse lacks."""
    fresh: dict[str, list[Mask]] = defaultdict(list)
    for table, piece in rows:
        new = np.ones(length(piece), np.bool_)
        if table in stored:
            hashes = row_hashes(to_arrow(table, [(name, piece)]))
            # Looked up in order, they stay in the processor's cache.
            order = np.argsort(hashes)
            places = np.searchsorted(stored[table], hashes[order]).clip(max=len(stored[table]) - 1)
            new[order] = stored[table][places] != hashes[order]
        fresh[table].append(new)
    return fresh
