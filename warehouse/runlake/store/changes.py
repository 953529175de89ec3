"""What a commit did. It is worked out from its files, so no command has to say."""

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake.store import authorship, packs
from runlake.store.snapshot import Change, DataFile, Kind, Snapshot, flattened
from runlake.store.store import DamagedFile, Store

# Every query reads the head's record, so it must stay small.
NAMES_KEPT = 20


class _Run(NamedTuple):
    project: str
    name: str
    ingested_at: int


_ROWS = pa.schema(
    {"run_id": pa.string(), "project": pa.string(), "name": pa.string(), "ingested_at": pa.int64()}
)


def commit(
    store: Store,
    base: Snapshot,
    added: Iterable[DataFile] = (),
    removed: Iterable[DataFile] = (),
    kind: Kind = "edit",
    command: str | None = None,
) -> Snapshot:
    """Make the commit after `base` as a change that history lists, or raise LostRace."""
    before, after = base.origin or base, base.draft(added, removed)
    old, new = _differing(store, before, after)
    names = {
        "added": [new[run_id].name for run_id in new.keys() - old.keys()],
        "removed": [old[run_id].name for run_id in old.keys() - new.keys()],
        "changed": [new[i].name for i in new.keys() & old.keys()],
    }
    settings = _differing_settings(before, after)
    relabelled = any(_label(old[i]) != _label(new[i]) for i in new.keys() & old.keys())
    change = Change(
        command or authorship.command(),
        authorship.author(),
        time.time_ns() // 1000,
        "edit" if kind == "growth" and (settings or relabelled or names["removed"]) else kind,
        {what: len(runs) for what, runs in names.items()},
        {what: sorted(runs)[:NAMES_KEPT] for what, runs in names.items()},
        _points(after) - _points(before),
        settings[:NAMES_KEPT],
    )
    return store.commit(after, (), (), change)


def differing_runs(store: Store, before: Snapshot, after: Snapshot) -> set[str]:
    """The ids of the runs whose rows differ. Any change to those shows in `runs.ingested_at`."""
    old, new = _differing(store, before, after)
    return {*old, *new}


def _differing(store: Store, before: Snapshot, after: Snapshot) -> list[dict[str, _Run]]:
    """For each of the two, by id, the runs that the other lacks or has in another way."""
    old, new = _rows_only_in(store, before, after), _rows_only_in(store, after, before)
    # Most of them only shared a file with a run that changed.
    places = pc.index_in(old["run_id"], new["run_id"])
    alike = (pc.equal(old[name], new[name].take(places)) for name in _Run._fields)
    stayed = reduce(pc.and_, alike).fill_null(False)
    is_new = np.ones(len(new), np.bool_)
    is_new[places.filter(stayed).to_numpy()] = False
    return [_by_id(old.filter(pc.invert(stayed))), _by_id(new.filter(is_new))]


def _by_id(rows: pa.Table) -> dict[str, _Run]:
    ids, *cells = rows.to_pydict().values()
    return dict(zip(ids, map(_Run, *cells), strict=True))


def _rows_only_in(store: Store, snapshot: Snapshot, other: Snapshot) -> pa.Table:
    """The id and the `_Run` of the runs in those of its files that the other lacks."""
    shared = {file.name for file in other.of("runs")}
    found = [_ROWS.empty_table()]
    for file in snapshot.of("runs"):
        if file.rows and file.name not in shared:
            with suppress(DamagedFile):  # A repair takes such a file out.
                rows = packs.read(store, file, ["run_id", "run", "ingested_at"])
                ids, names, times = rows.columns
                projects = pa.repeat(file.project, file.rows)
                micros = times.cast("int64").fill_null(0)
                found.append(pa.table([ids, projects, names, micros], _ROWS.names))
    return pa.concat_tables(found)


def _label(run: _Run) -> tuple[str, str]:
    return run.project, run.name


def _points(snapshot: Snapshot) -> int:
    return sum(file.rows for file in snapshot.of("metrics"))


def _differing_settings(before: Snapshot, after: Snapshot) -> list[str]:
    old, new = (flattened({"names": each.names, **each.settings}) for each in (before, after))
    return sorted(key for key in old | new if old.get(key) != new.get(key))
