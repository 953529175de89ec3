"""Take runs out of every file, those of earlier commits included.

Records are never rewritten. The purge commits the table `_substitutes`, which says what stands for
each old file that held one of the runs. The old files are then deleted.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

import msgspec

from runlake.load import writing
from runlake.load.amend import rows
from runlake.load.catalog import Catalog, Run, runs_in, to_json
from runlake.load.edits import carry_out
from runlake.load.plan.changes import Plan
from runlake.load.write.tombstones import file_tombstone, is_only_about, run_tombstone
from runlake.run_names import pick, roster_of
from runlake.store import packs
from runlake.store.history import History
from runlake.store.record import file_fields
from runlake.store.snapshot import DataFile, Snapshot, new_file_name
from runlake.store.store import DamagedFile, LostRace, Store
from runlake_ingest.model.parts import Entry, FileDetails


def purge_runs(store: Store, patterns: Sequence[str]) -> list[str]:
    return writing.change(store, lambda head: _Purge(store, head).carry_out(patterns))


class _Purge:
    def __init__(self, store: Store, head: Snapshot) -> None:
        self._store, self._head = store, head
        self._past = History(store, head)
        # Newest first.
        self._commits = [*map(self._past.without_purged, self._past.as_recorded.values())][::-1]
        self._runs = self._runs_by_commit()
        # By run id.
        self._last_known = {i: c for c in reversed(self._commits) for i in self._runs[c.number]}
        self._catalog = cache(lambda number: Catalog(store, self._past.at(number)))

    def carry_out(self, patterns: Sequence[str]) -> list[str]:
        chosen = self._pick(patterns)
        files = [(catalog, path) for run in chosen for catalog, path in self._files_of(run)]
        ids = {run.run_id for run in chosen}
        entries = {path: catalog.entry(path) for catalog, path in files}
        logs = {path for path, entry in entries.items() if any(p.points for p in entry.parts)}
        own = [path for path, entry in entries.items() if is_only_about(entry, ids)]
        held = self._held_by_files(ids, logs)
        rests = {file: self._rest(file, runs, own) for file, runs in held.items()}
        plan = Plan(Catalog(self._store, self._draft(rests)))
        for run in chosen:
            if run.run_id not in plan.catalog.runs:
                self._keep_out(plan, run)
        carry_out(plan, "purge")
        return sorted(run.name for run in chosen)

    def _runs_by_commit(self) -> dict[int, dict[str, Run]]:
        read = cache(partial(runs_in, self._store))
        found: dict[int, dict[str, Run]] = {}
        later: dict[str, Run] = {}
        for commit in self._commits:
            runs: dict[str, Run] = {}
            for file in commit.of("_runs"):
                try:
                    runs |= {run.run_id: run for run in read(file)}
                except (DamagedFile, LostRace):
                    if file in self._head.files:
                        raise
                    # Damage in history must not stop a purge, and runs keep their numbers.
                    runs = later | runs
            found[commit.number] = later = runs
        return found

    def _pick(self, patterns: Sequence[str]) -> list[Run]:
        """Also among the runs that only history holds, unless their files went to another run."""
        present = self._runs[self._head.number]
        taken = {path for run in present.values() for path in run.state.files}
        runs = [self._runs[commit.number][run_id] for run_id, commit in self._last_known.items()]
        runs = [r for r in runs if r.run_id in present or not taken.issuperset(r.state.files)]
        roster = roster_of((run.project, run.name) for run in runs)
        chosen: dict[str, Run] = {}
        for pattern in patterns:
            names = {roster[name] for name in pick(roster, pattern)}
            named = [run for run in runs if (run.project, run.name) in names]
            # By its very name, a living run is meant, and not those that had the name before.
            living = [
                run
                for run in named
                if run.run_id in present and not run.removed
                if pattern in (run.name, f"{run.project}/{run.name}")
            ]
            chosen |= {run.run_id: run for run in living or named}
        return list(chosen.values())

    def _files_of(self, run: Run) -> list[tuple[Catalog, str]]:
        catalog = self._catalog(self._last_known[run.run_id].number)
        return [(catalog, path) for path in run.state.files]

    def _held_by_files(self, ids: set[str], logs: set[str]) -> dict[DataFile, dict[str, int]]:
        """For every file of history, the runs to take out of it, with their numbers."""
        unwanted = {self._head.number: ids}
        for later, earlier in pairwise(commit.number for commit in self._commits):
            donors = _donors(self._runs[earlier], self._runs[later], unwanted[later], logs)
            unwanted[earlier] = unwanted[later] | donors
        held: dict[DataFile, dict[str, int]] = {}
        # A donor may live on, so the newest commit that uses a file decides.
        for commit in self._commits:
            runs = self._runs[commit.number]
            numbers = {i: runs[i].number for i in unwanted[commit.number] & runs.keys()}
            held |= {file: numbers for file in commit.files if file not in held}
        return held

    def _rest(self, file: DataFile, runs: dict[str, int], own: list[str]) -> DataFile | None:
        """The file itself if it holds nothing of these runs or of their own source files."""
        number = self._head.number + 1
        try:
            if file.table in ("_runs", "_files"):
                return self._with_tombstones(file, set(runs)) if runs or file.dropped else file
            unwanted = {"path": own} if file.table in ("sources", "doubts") and own else {}
            if any(map(file.holds, runs.values())):
                unwanted["run_id"] = list(runs)
            return (
                packs.without(self._store, number, file, unwanted, runs.values())
                if unwanted
                else file
            )
        except (DamagedFile, LostRace):
            if file in self._head.files:
                raise
            # It must go all the same. Its commits then fail on a missing file, as they did before.
            return replace(file, name=new_file_name(number))

    def _with_tombstones(self, file: DataFile, ids: set[str]) -> DataFile:
        if file.table == "_runs":
            runs = runs_in(self._store, file)
            before = [rows.run_row(run) for run in runs]
            after = [rows.run_row(run_tombstone(r) if r.run_id in ids else r) for r in runs]
        else:
            before = packs.read(self._store, file).to_pylist()
            after = [_file_row(row, ids) for row in before]
        # Nothing says any more whose the dropped rows were.
        if after == before and not file.dropped:
            return file
        (rest,) = rows.catalog_files(self._store, self._head.number + 1, file.table, after)
        return rest

    def _draft(self, rests: dict[DataFile, DataFile | None]) -> Snapshot:
        substitutes = {}
        for commit in self._past.as_recorded.values():
            for file in commit.files:
                rest = self._past.rest_of(file)
                rest = rest and rests[rest]
                if rest != file:
                    substitutes[file.version] = rest and json.dumps(file_fields(rest))
        table = [{"name": name, "file": rest} for name, rest in substitutes.items()]
        added = rows.catalog_files(self._store, self._head.number + 1, "_substitutes", table)
        replaced = [file for file in self._head.files if rests[file] != file]
        added += filter(None, map(rests.get, replaced))
        return self._head.draft(added, [*replaced, *self._head.of("_substitutes")], unswept=True)

    def _keep_out(self, plan: Plan, run: Run) -> None:
        """A run that only history holds gets a tombstone too, lest an ingest bring it back."""
        numbers = (each.number for each in {**plan.catalog.runs, **plan.runs}.values())
        run = plan.runs[run.run_id] = run_tombstone(run)
        run.number = max(numbers, default=-1) + 1
        files = [pair for pair in self._files_of(run) if pair[1] not in plan.catalog.files]
        run.state.files = [path for _, path in files]
        for catalog, path in files:
            if path not in plan.files:
                file = plan.files[path] = Plan(catalog).file(path)
                file.file_details, file.dirty = catalog.file_details([path])[path], True
                for part in file.entry.parts:
                    part.run_ids = []
            for part, was in zip(
                plan.files[path].entry.parts, catalog.entry(path).parts, strict=True
            ):
                part.run_ids += [run.run_id] * (run.run_id in was.run_ids)
            # Other runs in it may have been forgotten, and must be found again.
            plan.files[path].stamp = ""


def _donors(
    earlier: Mapping[str, Run], later: Mapping[str, Run], ids: set[str], logs: set[str]
) -> set[str]:
    """The runs that gave points to one of these, as by a merge or a split."""

    def gain(run_id: str) -> int:
        was, now = (runs[run_id].state.points if run_id in runs else 0 for runs in (earlier, later))
        return now - was

    if not any(gain(run_id) > 0 for run_id in ids):
        return set()
    return {i for i, run in earlier.items() if gain(i) < 0 and not logs.isdisjoint(run.state.files)}


def _file_row(row: dict[str, Any], ids: set[str]) -> dict[str, Any]:
    entry = msgspec.json.decode(row["entry"], type=Entry)
    if ids.isdisjoint(run_id for part in entry.parts for run_id in part.run_ids):
        return row
    entry, details = file_tombstone(
        entry, msgspec.json.decode(row["details"], type=FileDetails), ids
    )
    return row | {"entry": to_json(entry), "details": to_json(details)}
