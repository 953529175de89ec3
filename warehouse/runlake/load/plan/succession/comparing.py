"""Compare what was just read with what the catalog's files hold, and find those worth a look."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from runlake.load.catalog import Run
from runlake.load.plan.changes import Plan
from runlake.load.plan.matching import pair_live_parts
from runlake.load.stored_points import StoredPoints
from runlake_ingest.model.parts import Entry, Outline
from runlake_ingest.model.points import SeriesId
from runlake_ingest.model.spill import Extent, Spill
from runlake_ingest.pipeline.reading import Reading
from runlake_ingest.runs import histories
from runlake_ingest.runs.histories import Comparison, History, Relation


class Similarity(NamedTuple):
    """How a reading stands to one of the catalog's files."""

    path: str
    relation: Relation
    # Of the curve that shares most.
    shared: int
    distinct: int
    # It has only the end of that file's curve, and perhaps more.
    lacks_beginning: bool = False


class Comparer:
    def __init__(self, plan: Plan, spill: Spill, newborn: Collection[str]) -> None:
        """`newborn` are the runs that this same ingest began, of which nothing is a later copy."""
        self._plan = plan
        self._spill = spill
        self._newborn = newborn
        self.stored = StoredPoints(plan.catalog, spill)

    def lookalikes(self, reading: Reading) -> list[str]:
        """The runs with a file that opens as this one does, or as this one did when shorter."""
        if not self.has_earlier_runs:
            return []
        wanted = [reading.entry.edges or ""]
        for values in map(histories.opening, reading.entry.parts):
            wanted += [histories.fingerprint(values[: n + 1]) for n in range(len(values))]
        wanted += map(
            histories.fingerprint, filter(None, map(histories.sequel, reading.entry.parts))
        )
        return self.with_fingerprints(wanted)

    def with_fingerprints(self, wanted: list[str]) -> list[str]:
        found = self._plan.catalog.runs.with_fingerprints(wanted)
        found.update(i for each in wanted for i in self._by_derived_fingerprint.get(each, ()))
        return sorted(run_id for run_id in found if run_id not in self._newborn)

    def parts(self, path: str, was: int, reading: Reading, number: int) -> Comparison:
        old, new = self._plan.file(path).entry.parts[was], reading.entry.parts[number]
        if old.run_ids and all(self._plan.run(run_id).state.purged for run_id in old.run_ids):
            # Nothing is left of it but its fingerprints.
            is_known = not set(old.run_ids).isdisjoint(self.lookalikes(reading))
            return Comparison(Relation.LONGER if is_known else Relation.DIFFERENT)
        held = self.held(path, was)
        if held is None:
            return histories.compare_outlines(old, new)
        return histories.compare(held, self.read(reading, number))

    def files(self, path: str, reading: Reading) -> Similarity:
        entry = self._plan.file(path).entry
        pairs = pair_live_parts(entry, reading.entry)
        old = {n for n, part in enumerate(entry.parts) if part.points}
        new = {n for n, part in enumerate(reading.entry.parts) if part.points}
        if not (old and new):
            same = (entry.size, entry.edges) == (reading.entry.size, reading.entry.edges)
            return Similarity(path, Relation.SAME if same else Relation.DIFFERENT, 0, 0)
        compared = [self.parts(path, was, reading, pairs[was]) for was in old & pairs.keys()]
        relations = {comparison.relation for comparison in compared} or {Relation.DIFFERENT}
        relations |= {Relation.SHORTER} if old - pairs.keys() else set()
        relations |= {Relation.LONGER} if new - set(pairs.values()) else set()
        relation = histories.together(relations)
        if Relation.DIFFERENT in relations:
            relation = Relation.DIFFERENT
        shared = max((comparison.shared for comparison in compared), default=0)
        distinct = max((comparison.distinct for comparison in compared), default=0)
        return Similarity(path, relation, shared, distinct)

    def read(self, reading: Reading, number: int) -> History:
        spilled = reading.spilled_parts[number]
        return History(((s, e) for s, extents in spilled.items() for e in extents), self._spill)

    def held(self, path: str, number: int) -> History | None:
        """The part's points as this commit will have them; None if they cannot be had."""
        plan = self._plan
        file = plan.file(path)
        part, change = file.entry.parts[number], file.changes[number]
        pieces = [(s, e) for s, extents in file.spilled_parts[number].items() for e in extents]
        if change in ("reread", "overwritten"):
            return History(pieces, self._spill)
        run_ids = file.former_runs[number]
        if not run_ids or not all(map(self.stored.has, run_ids)):
            return None
        if part.place.cumulative and part.main_curve:
            # A history that checkpoints repeat is stored under the first that held it.
            sources = {source for run_id in run_ids for source in self._checkpoints(run_id, part)}
            stored = self._stored(run_ids, sorted(sources))
            return History(stored, self._spill, until=part.main_curve.last_step)
        stored = self._stored(run_ids, [file.stored_as or path])
        return History([*self._own_records(path, number, stored), *pieces], self._spill)

    def _stored(self, run_ids: list[str], sources: list[str]) -> list[tuple[SeriesId, Extent]]:
        pieces = (p for i in run_ids for source in sources for p in self.stored.of(i, source))
        return [(piece.series, piece.extent) for piece in pieces]

    def _checkpoints(self, run_id: str, latest: Outline) -> Iterator[str]:
        assert latest.main_curve is not None
        catalog = self._plan.catalog
        for path in catalog.runs[run_id].state.files:
            for part in catalog.entry(path).parts:
                curve = part.main_curve if part.place.cumulative else None
                if curve and histories.opening(part)[:1] == histories.opening(latest)[:1]:
                    yield path

    def _own_records(
        self, path: str, number: int, stored: list[tuple[SeriesId, Extent]]
    ) -> Iterable[tuple[SeriesId, Extent]]:
        """After a merge, several parts of one file may be stored under one run."""
        file = self._plan.file(path)
        sharing = [n for n, ids in enumerate(file.former_runs) if ids == file.former_runs[number]]
        if len(sharing) == 1:
            return stored
        ends = [self._plan.details(path)[n].last_record for n in sharing]
        divided = ((s, histories.divide(e, ends, self._spill)) for s, e in stored)
        return [(s, own) for s, shares in divided if (own := shares[sharing.index(number)])]

    @cached_property
    def has_earlier_runs(self) -> bool:
        return any(run_id not in self._newborn for run_id in self._plan.catalog.runs)

    @cached_property
    def _by_derived_fingerprint(self) -> dict[str, list[str]]:
        """The runs that have none stored."""
        found: dict[str, list[str]] = defaultdict(list)
        for run in self._plan.catalog.runs.without_fingerprints():
            for fingerprint in fingerprints(self._plan, run):
                found[fingerprint].append(run.run_id)
        return found


def fingerprints(plan: Plan, run: Run) -> list[str]:
    """How its curves open and end, or for a run without any, digests of its files."""
    entries: list[Entry] = [plan.file(path).entry for path in run.state.files]
    own = [
        (entry, part)
        for entry in entries
        for part in entry.parts
        if run.run_id in part.run_ids and not part.retired
    ]
    stretches = (of(part) for _, part in own for of in (histories.opening, histories.sequel))
    openings = {histories.fingerprint(values) for values in stretches if values}
    openings |= {
        histories.landmark(value) for _, part in own for value in histories.landmarks(part)
    }
    return sorted(openings or {entry.edges for entry, _ in own if entry.edges})
