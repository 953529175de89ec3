"""Carry out a plan: build its runs, take out the rows that they replace, and commit."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa

from runlake.errors import RunlakeError
from runlake.load.catalog import EntryHeader, Run, outcome, to_json
from runlake.load.engines.engine import Died, Engine, Result, Scratch, Task
from runlake.load.plan.changes import Plan
from runlake.load.write.abridged import keep_abridged, to_go_on_from
from runlake.load.write.aliases import touch_aliased_runs
from runlake.load.write.build import BuildTask, RunJob, build
from runlake.load.write.history import contributions
from runlake.load.write.tombstones import is_only_about, keep_purged_out
from runlake.store import changes, packs
from runlake.store.snapshot import DataFile, Kind
from runlake.store.store import Store
from runlake.store.tables import CATALOG_PROJECT, DEFAULT_PROJECT, FULL_ROWS, PUBLIC
from runlake_ingest.model.facts import Doubt
from runlake_ingest.model.parts import Entry

RUN_TABLES = tuple(table for table in PUBLIC if table != "sources")
# What a run costs beside its points, in points.
_RUN_COST = 1_000
_SMALLEST_TASK = 200_000
# The number of its run, if it has one, and its cells.
Row = tuple[int | None, tuple[Any, ...]]


class _Removal(NamedTuple):
    store: Store
    commit: int
    file: DataFile
    # Rows with one of these values in that column go.
    unwanted: dict[str, list[str]]
    run_numbers: list[int]


def commit(plan: Plan, engine: Engine, scratch: Scratch, kind: Kind = "edit") -> set[str]:
    """Returns the ids of the runs whose rows changed. Raises LostRace if another came first."""
    store, base = plan.catalog.store, plan.catalog.snapshot
    aliases = base.setting("aliases")
    touch_aliased_runs(plan)
    living = sorted((run for run in plan.runs.values() if not run.removed), key=plan.packing_order)
    plan.load_file_details(path for run in living for path in run.state.files)
    tasks = [
        BuildTask(
            store, base.number + 1, plan.now, jobs, _stored_files(plan, jobs), aliases, scratch
        )
        for jobs in _share_out(plan, [_job(plan, run) for run in living], engine.jobs)
    ]
    ended = [*plan.dissolved, *(run.run_id for run in plan.runs.values() if run.removed)]
    replaced = {table: list(ended) for table in RUN_TABLES}
    added: list[DataFile] = []
    changed: set[str] = set()
    for number, built in _complete(engine, build, tasks):
        for job in tasks[number].jobs:
            keep_abridged(plan, job.run, built.abridged.get(job.run.run_id))
        added += built.files
        changed.update(built.changed)
        for table, run_ids in built.replaced.items():
            replaced[table] += run_ids
    marked, rewritten = _outdated_catalog_rows(plan, kind)
    removed = list(marked)
    added += marked.values()
    removals = [*_removals(plan, replaced), *rewritten]
    for number, rest in _complete(engine, _remove, removals):
        if rest != removals[number].file:
            removed.append(removals[number].file)
            added += [rest] if rest else []
    added += _bookkeeping(plan)
    if added or removed or base.origin:
        changes.commit(store, base, added, removed, kind)
    return changed


def _complete(
    engine: Engine, work: Callable[[Task], Result], tasks: Sequence[Task]
) -> Iterator[tuple[int, Result]]:
    for number, result in engine.map(work, tasks):
        if isinstance(result, Died):
            raise RunlakeError(
                "a worker died while writing, perhaps out of memory; try fewer --jobs"
            )
        yield number, result


def _job(plan: Plan, run: Run) -> RunJob:
    parts, inheritance = contributions(plan, run)
    known = plan.catalog.runs.get(run.run_id)
    is_moved = known is not None and known.project != run.project
    abridged = to_go_on_from(plan, run, inheritance) if known and not is_moved else None
    return RunJob(run, parts, inheritance, not known, is_moved, abridged)


def _share_out(plan: Plan, jobs: list[RunJob], workers: int) -> Iterator[list[RunJob]]:
    """Tasks of about one full pack each, and as many as keep every worker busy."""
    packs_met: set[DataFile] = set()
    point_files = plan.catalog.snapshot.of("metrics")
    costs = {}
    for job in jobs:
        unread = {f for f in point_files if f.holds(job.run.number)} if not job.is_new else set()
        unread -= packs_met
        packs_met |= unread
        costs[job.run.run_id] = job.run.state.points + _RUN_COST + sum(f.rows for f in unread) // 10
    # A pack that is less than half full would be merged, and so written twice.
    filled = sum(map(_fullness, jobs)) / 0.95
    count = workers * math.ceil(filled / workers)
    share = max(_SMALLEST_TASK, sum(costs.values()) / max(count, 1))
    for _, alike in groupby(jobs, key=lambda job: plan.packing_order(job.run)[:2]):
        task: list[RunJob] = []
        size, fullness = 0, 0.0
        for job in alike:
            if task and (size >= share or fullness + _fullness(job) > 1):
                yield task
                task, size, fullness = [], 0, 0.0
            task.append(job)
            size += costs[job.run.run_id]
            fullness += _fullness(job)
        yield task


def _fullness(job: RunJob) -> float:
    """The share of a pack that a run takes up."""
    return max(job.run.state.points / FULL_ROWS["metrics"], 1 / FULL_ROWS["runs"])


def _stored_files(plan: Plan, jobs: list[RunJob]) -> dict[DataFile, dict[str, str]]:
    runs = [plan.catalog.runs[i] for job in jobs for i in job.inheritance.run_ids()]
    return {
        file: held
        for file in (plan.catalog.snapshot.files if runs else ())
        if file.table in RUN_TABLES
        if (held := {run.run_id: run.name for run in runs if file.holds(run.number)})
    }


def _removals(plan: Plan, replaced: Mapping[str, Iterable[str]]) -> Iterator[_Removal]:
    catalog = plan.catalog
    number = catalog.snapshot.number + 1
    unwanted: dict[DataFile, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    run_numbers: dict[DataFile, list[int]] = {}
    for table, run_ids in replaced.items():
        runs = [catalog.runs[run_id] for run_id in run_ids if run_id in catalog.runs]
        for file in catalog.snapshot.of(table) if runs else ():
            if held := [run for run in runs if file.holds(run.number)]:
                ids, numbers = [run.run_id for run in held], [run.number for run in held]
                unwanted[file]["run_id"], run_numbers[file] = ids, numbers
    paths = [path for path, file in plan.files.items() if file.dirty and path in catalog.files]
    runless = [path for path in paths if _doubts_without_run(catalog.header(path))]
    for table, gone in (("sources", paths), ("doubts", runless)):
        for file in catalog.snapshot.of(table):
            # An ingest leaves out the files that a damaged one may speak of.
            if gone and file.rows and file not in catalog.store.damage:
                unwanted[file]["path"] = gone
    for file, values in unwanted.items():
        yield _Removal(catalog.store, number, file, values, run_numbers.get(file, []))


def _outdated_catalog_rows(
    plan: Plan, kind: Kind
) -> tuple[dict[DataFile, DataFile], list[_Removal]]:
    """The files in which they are only marked, each with its new version, and the other files.

    An edit erases what it replaces, which may be a secret.
    """
    catalog, store = plan.catalog, plan.catalog.store
    paths = [path for path, file in plan.files.items() if file.dirty]
    run_ids = dict.fromkeys((*plan.runs, *plan.dissolved))
    keys: dict[tuple[DataFile, str], dict[int, str]] = defaultdict(dict)
    for table, column, given in ((catalog.files, "path", paths), (catalog.runs, "run_id", run_ids)):
        for key in filter(table.__contains__, given):
            file, row = table.whereabouts(key)
            keys[file, column][row] = key
    marked, rewritten, number = {}, [], catalog.snapshot.number + 1
    for (file, column), rows in keys.items():
        may_stay = kind == "growth" and file not in store.damage
        if may_stay and (version := packs.dropping(file, rows)):
            marked[file] = version
        else:
            rewritten.append(_Removal(store, number, file, {column: list(rows.values())}, []))
    return marked, rewritten


def _doubts_without_run(entry: Entry | EntryHeader) -> list[Doubt]:
    return [] if any(part.run_ids for part in entry.parts) else entry.doubts


def _remove(removal: _Removal) -> DataFile | None:
    return packs.without(*removal)


def _bookkeeping(plan: Plan) -> list[DataFile]:
    """The rows that record an ingest: the catalog's, those of `sources`, doubts without a run."""
    paths = sorted(path for path, file in plan.files.items() if file.dirty)
    plan.load_file_details(paths)
    purged = keep_purged_out(plan)
    # By table, project, and whether they are packed apart.
    tables: dict[tuple[str, str, bool], list[Row]] = defaultdict(list)
    for path in paths:
        file = plan.files[path]
        cells = (path, file.stamp, file.signature, to_json(file.entry), to_json(file.file_details))
        repeated = (file.entry.awaits, file.entry.project or "")
        tables["_files", CATALOG_PROJECT, False].append((None, (*cells, *repeated)))
        if is_only_about(file.entry, purged):
            continue
        for project, row in _source_rows(plan, path, file.entry):
            tables["sources", project, row[1][0] in plan.being_written].append(row)
        for doubt in _doubts_without_run(file.entry):
            row = (None, (None, None, path, doubt.kind, doubt.detail))
            tables["doubts", file.entry.project or DEFAULT_PROJECT, False].append(row)
    for run in sorted(plan.runs.values(), key=lambda run: run.number):
        tables["_runs", CATALOG_PROJECT, False].append((None, run.cells()))
    return [
        _write_file(plan, table, project, rows[start : start + FULL_ROWS[table]])
        for (table, project, _), rows in tables.items()
        for start in range(0, len(rows), FULL_ROWS[table])
    ]


def _source_rows(plan: Plan, path: str, entry: Entry) -> Iterator[tuple[str, Row]]:
    if entry.missed_on:
        return
    points: Counter[str] = Counter()
    for part in entry.parts:
        for run_id in part.run_ids:
            points[run_id] += part.points_in(run_id)
    runs = [run for run in map(plan.run, points) if not run.removed]
    told = (path, entry.format, *outcome(entry, bool(runs)), entry.size)
    for run in runs:
        cells = (run.run_id, run.name, *told, points[run.run_id], entry.read_at)
        yield run.project, (run.number, cells)
    if not runs:
        yield entry.project or DEFAULT_PROJECT, (None, (None, None, *told, 0, entry.read_at))


def _write_file(plan: Plan, table: str, project: str, rows: Sequence[Row]) -> DataFile:
    schema = packs.SCHEMAS[table]
    columns = zip(*(cells for _, cells in rows), strict=True)
    arrays = [pa.array(cells, field.type) for cells, field in zip(columns, schema, strict=True)]
    numbers = {number for number, _ in rows if number is not None}
    commit = plan.catalog.snapshot.number + 1
    return packs.write(
        plan.catalog.store, commit, table, project, pa.table(arrays, schema=schema), numbers
    )
