"""What the warehouse already holds of the runs that are being built again."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from runlake.load.catalog import Run
from runlake.load.engines import tuning
from runlake.load.plan.changes import Plan
from runlake.load.stored_points import OVERWRITTEN
from runlake.store import packs
from runlake.store.snapshot import DataFile
from runlake.store.store import Store
from runlake.store.tables import POINT_TABLES
from runlake_ingest.model import sets
from runlake_ingest.model.points import MISSING, Floats, Points, held_by
from runlake_ingest.model.spill import Extent, Spill
from runlake_ingest.runs.histories import divide
from runlake_ingest.runs.reconcile.inputs import Contribution, Curve, Origin, Piece
from runlake_ingest.runs.rows.stored import Hashes, row_hashes, rows_by_hash, stored_series

# The hashes that stay would pin the memory in which so many rows were read.
_MANY_ROWS = 1_000_000


class Heir(NamedTuple):
    """One of a file's parts. Several were stored under one run if the user had merged them."""

    last_record: int
    # Its number among the parts of the run being built, if it is one of them.
    number: int | None


class Inheritance(NamedTuple):
    """What becomes of stored points, each known by the run and file that they are stored under."""

    # They still count, as points of these parts, which go by their number in their file.
    kept: dict[tuple[str, str], dict[int, Heir]]
    # Their file, at this path, has other content now.
    overwritten: dict[tuple[str, str], str]
    # Their file was read again, and its new points replace them.
    reread: set[tuple[str, str]]
    # Files whose stored points other code made, perhaps under other keys and steps.
    outdated: set[str]
    # Runs whose points that were overwritten earlier this run carries on.
    predecessors: set[str]

    def run_ids(self) -> set[str]:
        return self.predecessors | {run_id for run_id, _ in (*self.kept, *self.overwritten)}


def contributions(plan: Plan, run: Run) -> tuple[list[Contribution], Inheritance]:
    """The run's parts with their new points, and where their stored ones are."""
    absorbed = {run_id for run_id, heir in plan.dissolved.items() if heir == run.run_id}
    own = absorbed | ({run.run_id} if run.run_id in plan.catalog.runs else set())
    inheritance = Inheritance({}, {}, set(), set(), own)
    parts: list[Contribution] = []
    for member, number in plan.members(run):
        if member.outline.retired:
            continue
        file = plan.file(member.path)
        places = [(former, file.stored_as or member.path) for former in file.former_runs[number]]
        if file.changes[number] in ("kept", "appended") and member.outline.points:
            for place in places:
                if place not in inheritance.kept:
                    inheritance.kept[place] = _heirs(plan, member.path, place[0])
                heirs = inheritance.kept[place]
                heirs[number] = heirs[number]._replace(number=len(parts))
        elif file.changes[number] == "reread":
            inheritance.reread.update(places)
        details, spilled = plan.details(member.path)[number], dict(file.spilled_parts[number])
        parts.append(Contribution(member.path, member.reader, member.outline, details, spilled))
    for path in {*run.state.files, *(p for i in own for p in plan.catalog.runs[i].state.files)}:
        file = plan.file(path)
        source = file.stored_as or path
        if source in plan.outdated:
            inheritance.outdated.update((source, path))
        for change, run_ids in zip(file.changes, file.former_runs, strict=True):
            for run_id in own.intersection(run_ids) if change == "overwritten" else ():
                inheritance.overwritten[run_id, source] = path
    return parts, inheritance


def _heirs(plan: Plan, path: str, run_id: str) -> dict[int, Heir]:
    file = plan.file(path)
    return {
        number: Heir(details.last_record, None)
        for number, details in enumerate(plan.details(path))
        if run_id in file.former_runs[number] and file.entry.parts[number].points
    }


class _Stored(NamedTuple):
    origin: Origin
    was_overwritten: bool
    attempt: int
    extent: Extent


class History:
    """Reads a file at a time, and keeps points in scratch space and rows only as hashes."""

    def __init__(self, store: Store, spill: Spill) -> None:
        self._store = store
        self._spill = spill
        self._series: dict[str, list[_Stored]] = defaultdict(list)
        self._hashes: dict[str, dict[str, list[Hashes]]] = defaultdict(dict)

    def load(self, file: DataFile, runs: Mapping[str, str]) -> None:
        """`runs` has their stored names, by id."""
        read = partial(packs.read, self._store, file, run_ids=runs, run_names=runs.values())
        if self._keep(file.table, read()) > _MANY_ROWS:
            tuning.release_memory()

    def _keep(self, table: str, rows: pa.Table) -> int:
        hashes = row_hashes(rows)
        for own in rows_by_hash(row_hashes(rows.select(["run_id"]))):
            run_id = rows["run_id"][own[0]].as_py()
            self._hashes[run_id].setdefault(table, []).append(hashes[own])
        if table in POINT_TABLES and len(rows):
            found = list(stored_series(rows))
            for series, extent in zip(found, self._spill.put(s.points for s in found), strict=True):
                stored = _Stored(
                    series.origin, series.reason == OVERWRITTEN, series.attempt, extent
                )
                self._series[series.run_id].append(stored)
        return len(rows)

    def hashes(self, run_id: str) -> dict[str, Hashes]:
        """For each table, the sorted hashes of the run's rows."""
        tables = self._hashes.pop(run_id, {})
        joined = {table: np.concatenate(tables.pop(table)) for table in list(tables)}
        for hashes in joined.values():
            hashes.sort()
        return joined

    def hand_down(self, inheritance: Inheritance, parts: list[Contribution]) -> list[Curve]:
        """Give the parts their stored points. Returns those that no file holds any more."""
        lost: list[_Stored] = []
        rereading = Rereading(parts, inheritance.outdated, self._spill)
        for run_id in sorted(inheritance.run_ids()):
            reread = {path for former, path in inheritance.reread if former == run_id}
            current = [(s.origin, s.extent) for s in self._series[run_id] if not s.was_overwritten]
            repeats = rereading.repeats(reread, current)
            for stored in self._series[run_id]:
                origin, place = stored.origin, (run_id, stored.origin.source)
                if stored.was_overwritten:
                    lost += [stored] * (run_id in inheritance.predecessors)
                elif place in inheritance.kept:
                    repeat = repeats.get(origin.source)
                    if extent := rereading.not_replaced(origin, stored.extent, repeat):
                        self._give(parts, list(inheritance.kept[place].values()), origin, extent)
                elif place in inheritance.overwritten:
                    path = inheritance.overwritten[place]
                    lost += [stored] * (not rereading.still_holds(path, stored.extent))
        logged: dict[str, list[Piece]] = defaultdict(list)
        for part in parts if lost else ():
            for series in part.spilled:
                logged[series.key].append(Piece(part, series))
        curves = [
            Curve([stored.origin], None, points, stored.attempt, OVERWRITTEN)
            for stored in lost
            if len(points := self._held_by_none(stored, logged[stored.origin.series.key]))
        ]
        return sorted(curves, key=lambda curve: curve.origins[0].metric)

    def _give(
        self, parts: list[Contribution], heirs: list[Heir], origin: Origin, extent: Extent
    ) -> None:
        ends = [heir.last_record for heir in heirs]
        shares = divide(extent, ends, self._spill) if len(heirs) > 1 else [extent]
        for heir, share in zip(heirs, shares, strict=True):
            if share and heir.number is not None:
                spilled = parts[heir.number].spilled
                spilled[origin.series] = [*spilled.get(origin.series, ()), share]

    def _held_by_none(self, stored: _Stored, same_key: list[Piece]) -> Points:
        points, was = self._spill.get([stored.extent]), stored.origin.series
        for piece in same_key:
            # A series on another counter than its run's is stored as `aux`, or without steps.
            if len(points) and (piece.series[1:4] == was[1:4] or was.phase == "aux"):
                logged = piece.load(self._spill)
                if (points.step == MISSING).all():
                    logged.step[:] = MISSING
                points = points[~held_by(points, logged)]
        return points


class Repeat(NamedTuple):
    """A checkpoint just read, which is known to hold an earlier one's records below `end`."""

    part: Contribution
    end: float


class Rereading:
    """Finds stored points that a new reading gives in another form, so that none is kept twice."""

    def __init__(self, parts: list[Contribution], outdated: set[str], spill: Spill) -> None:
        """`parts` must not have been given their stored points yet."""
        self._checkpoints = [part for part in parts if part.outline.place.cumulative]
        if not all(part.outline.main_curve for part in self._checkpoints):
            # Without a training curve each, they do not come in order of steps.
            self._checkpoints.sort(key=lambda part: part.details.last_record)
        self._read = [part for part in parts if part.spilled]
        self._outdated = outdated
        self._spill = spill
        self._values: dict[str, Floats] = {}

    def repeats(self, reread: set[str], stored: list[tuple[Origin, Extent]]) -> dict[str, Repeat]:
        """By path, the checkpoints that were not read now, each with a later one that was.

        A point is stored under the first checkpoint that held it. So an unchanged later checkpoint
        shares all that comes before the first record stored under it, or under one in between.
        """
        starts: dict[str, float] = defaultdict(lambda: math.inf)
        if any(part.path in reread for part in self._checkpoints):
            for origin, extent in stored:
                if origin.series.phase != "summary":
                    first = int(self._spill.get([extent]).record.min())
                    starts[origin.source] = min(starts[origin.source], first)
        repeats: dict[str, Repeat] = {}
        later: Repeat | None = None
        for part in reversed(self._checkpoints):
            if part in self._read:
                later = Repeat(part, starts[part.path] if part.path in reread else 0)
            elif later:
                repeats[part.path] = later
                later = Repeat(later.part, min(later.end, starts[part.path]))
        return repeats

    def not_replaced(self, origin: Origin, extent: Extent, repeat: Repeat | None) -> Extent | None:
        """A stored series, without the points that a later checkpoint now gives differently."""
        if repeat is None:
            return extent
        whole = origin.source in self._outdated and self._has_values(repeat.part.path, extent)
        if not (whole or repeat.end):
            return extent
        points = self._spill.get([extent])
        stays = points.record >= (math.inf if whole else repeat.end)
        if origin.series in repeat.part.spilled:
            stays |= held_by(points, Piece(repeat.part, origin.series).load(self._spill))
        if stays.all():
            return extent
        return self._spill.put([points[stays]])[0] if stays.any() else None

    def still_holds(self, path: str, extent: Extent) -> bool:
        """Whether an overwritten file has a series yet, which older code read in another way."""
        return path in self._outdated and self._has_values(path, extent)

    def _has_values(self, path: str, extent: Extent) -> bool:
        """Keys, phases and steps may all have changed, so only values can be compared."""
        if path not in self._values:
            pieces = (
                Piece(p, series) for p in self._read if p.path == path for series in p.spilled
            )
            values = [piece.load(self._spill).value for piece in pieces]
            self._values[path] = sets.distinct(np.concatenate([np.empty(0), *values]))
        logged, stored = self._values[path], self._spill.get([extent]).value
        found = np.isin(stored, logged) | (np.isnan(stored) & np.isnan(logged).any())
        return bool(found.all())
