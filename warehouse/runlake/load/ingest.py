"""One ingest: list the sources, then read, plan and commit what is due, a batch at a time."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from runlake.errors import RunlakeError, UsageError
from runlake.load import settings, stdin, writing
from runlake.load.catalog import Catalog
from runlake.load.due import Signatures, due_among, is_due
from runlake.load.engines.engine import Engine, Scratch
from runlake.load.found import Found, FoundFiles
from runlake.load.listing import Served, list_sources
from runlake.load.report import Notice, Report
from runlake.load.request import STDIN, Request
from runlake.load.servers.remote import Outage
from runlake.load.tally import Tally
from runlake.store.snapshot import Kind, Snapshot
from runlake.store.store import DamagedFile, NoWarehouse, Store, until_won
from runlake.store.upkeep import tidy
from runlake_ingest.files.access import File
from runlake_ingest.files.discover import is_excluded
from runlake_ingest.files.filesystems import storage_errors
from runlake_ingest.pipeline.registry import candidates

if TYPE_CHECKING:
    from runlake.load.plan.changes import Plan
    from runlake.load.read import Read

# A crash costs at most one batch, and scratch space and the driver's memory stay bounded.
_BATCH_BYTES = 4 * 2**30
_BATCH_FILES = 20_000

Progress = Callable[[int, int], None]


def ingest(store: Store, request: Request, progress: Progress | None = None) -> Report:
    store.check_writable()
    store.damage.clear()
    stored = store.settings()
    try:
        request = settings.settled(request, stored)
        for source in request.sources:
            candidates(source.options)
    except RunlakeError as error:
        raise UsageError(str(error)) from error
    tally = Tally()
    found, served, patterns = list_sources(request, tally)
    request = replace(request, settings=settings.merged(request.settings, {"runs": patterns}))
    with closing(_Ingest(store, request, tally, progress)) as job:
        job.take(found)
        for each in served:
            job.pull(each)
        for source in [source for source in request.sources if source.url == STDIN][:1]:
            for listing in stdin.listings(source.name):
                job.take(FoundFiles.in_listing(source, listing))
        report = tally.report(job.catalog())
    if not request.dry_run:
        head = store.head()
        report.doubts = sum(file.rows for file in head.of("doubts"))
        damage = (store.damage[file] for file in head.files if file in store.damage)
        report.failed[:0] = [Notice(each.location, f"it is {each.remedy}") for each in damage]
    return report


class _Ingest:
    def __init__(
        self, store: Store, request: Request, tally: Tally, progress: Progress | None
    ) -> None:
        self.tally = tally
        self._store = store
        self._request = request
        self._progress = progress
        self._signatures = Signatures(request.options, request.reread)
        self._catalog: Catalog | None = None
        # Those that are yet to be stored.
        self._settings = request.settings
        self._done = self._due = 0

    @cached_property
    def _engine(self) -> Engine:
        if self._request.engine == "ray" and not self._request.dry_run:
            from runlake.load.engines.ray_engine import RayEngine

            return RayEngine(self._store, self._request.jobs)
        from runlake.load.engines.local import LocalEngine

        # What a forked worker writes to fsspec's memory filesystem stays in that worker.
        return LocalEngine(self._request.jobs, in_process=self._store.url.startswith("memory:"))

    def close(self) -> None:
        if "_engine" in vars(self):
            self._engine.close()

    def catalog(self) -> Catalog:
        return self._catalog or until_won(self._refresh)

    def take(self, found: FoundFiles) -> None:
        self.tally.see(found)
        catalog = self.catalog()
        due = due_among(found, catalog, self._signatures, self._request.restore)
        self._due += sum(each.file.size for each in due)
        committed = False
        batches = [due] if self._request.dry_run and due else list(_batches(due))
        # New settings are committed even if no file is due.
        for batch in batches or ([[]] if catalog.snapshot.origin else []):
            if committed:
                self._store.mirror()
            with storage_errors(self._store.url), self._engine.scratch() as scratch:
                cache: dict[str, tuple[object, list[Read]]] = {}
                committed |= until_won(partial(self._take_batch, batch, found, scratch, cache))
        if committed:
            tidy(self._store)
        elif not self._request.dry_run:
            self._store.mirror()
        self._settings = {}

    def pull(self, served: Served) -> None:
        """Fetch and take the runs of a server that changed."""
        from runlake.load.servers.pull import batches

        source, root, runs = served
        found = partial(FoundFiles.served, source, root)
        runs = [run for run in runs if not is_excluded(run.path.removeprefix(root), source.exclude)]
        listed, catalog = found([File(run.path, 0, run.stamp) for run in runs]), self.catalog()
        changed = {each.file.path for each in listed if self._is_due(each, catalog)}
        due = [run for run in runs if run.path in changed]
        self.tally.see(listed.without(changed))
        # Fetching takes the time, so progress is in runs and not in the bytes that are read.
        progress, self._progress = self._progress, None
        try:
            for files in batches(due, self.tally.fail, progress):
                self.take(found(files))
        except Outage as outage:
            self.tally.fail(root, str(outage))
        finally:
            self._progress = progress

    def _is_due(self, found: Found, catalog: Catalog) -> bool:
        return is_due(found, catalog, self._signatures, self._request.restore)

    def _refresh(self) -> Catalog:
        store = self._store
        try:
            head = store.head() if self._request.dry_run else writing.ready(store, store.create())
        except NoWarehouse:
            head = Snapshot(0, ())
        if self._catalog is None or self._catalog.snapshot.number != head.number:
            self._catalog = None  # So that two are never held at once.
            draft = settings.applied(head, self._settings)
            self._catalog = Catalog(store, draft)
        return self._catalog

    def _take_batch(
        self,
        batch: list[Found],
        listed: FoundFiles,
        scratch: Scratch,
        cache: dict[str, tuple[object, list[Read]]],
    ) -> bool:
        from runlake.load.write.commit import commit

        catalog = self._refresh()
        reads = self._read([f for f in batch if self._is_due(f, catalog)], catalog, scratch, cache)
        reads += self._read(_sharing_a_history(reads, catalog, listed), catalog, scratch, cache)
        while True:
            plan, reads = self._plan(catalog, reads, scratch)
            changed = {run_id for run_id, run in plan.runs.items() if not run.removed}
            has_news = catalog.snapshot.origin or any(file.dirty for file in plan.files.values())
            writes = bool(has_news) and not self._request.dry_run
            known_damage = set(self._store.damage)
            try:
                if writes:
                    changed = commit(plan, self._engine, scratch, self._kind(plan, reads))
            except DamagedFile as damage:
                if damage.file in known_damage:
                    raise
                self._store.damage[damage.file] = damage
            else:
                self.tally.count(plan, reads, changed)
                if self._request.dry_run:
                    self.tally.preview(plan)
                return writes

    def _plan(
        self, catalog: Catalog, reads: list[Read], scratch: Scratch
    ) -> tuple[Plan, list[Read]]:
        """Files that would change a run with rows in a damaged file wait for the repair."""
        from runlake.load.plan.changes import Plan
        from runlake.load.plan.readings import take_readings

        while True:
            plan = Plan(catalog)
            restore, newborn = self._request.restore, self.tally.new_run_ids
            take_readings(plan, reads, self._signatures, scratch, restore=restore, newborn=newborn)
            waiting = _needing_damaged_files(plan) & {read.reading.file.path for read in reads}
            if not waiting:
                return plan, reads
            self.tally.hold(waiting)
            reads = [read for read in reads if read.reading.file.path not in waiting]

    def _kind(self, plan: Plan, reads: list[Read]) -> Kind:
        """Growth, unless it replaces what was stored. A new name or project shows by itself."""
        stored = plan.catalog
        for found, reading in reads:
            path = reading.file.path
            row = stored.files.get(path)
            if row is None:
                parts = plan.files[path].entry.parts if found.source.name else ()
                if any(run_id not in stored.runs for part in parts for run_id in part.run_ids):
                    return "edit"
            elif row.was_read and self._signatures.is_outdated(row.signature, found.source):
                return "edit"
        runs = [(stored.runs[i], run) for i, run in plan.runs.items() if i in stored.runs]
        return "edit" if any(new.state.points < old.state.points for old, new in runs) else "growth"

    def _read(
        self,
        due: list[Found],
        catalog: Catalog,
        scratch: Scratch,
        cache: dict[str, tuple[object, list[Read]]],
    ) -> list[Read]:
        """After a lost race, a file is read again only if the winner has read it meanwhile."""
        from runlake.load.read import read_all

        def basis(found: Found) -> object:
            row = catalog.files.get(found.file.path)
            if row is None:
                return ()
            runs = (
                catalog.runs[i] for p in catalog.header(found.file.path).parts for i in p.run_ids
            )
            entry = catalog.entry_json(found.file.path)
            return row.stamp, row.signature, entry, [run.removed for run in runs]

        unread = [f for f in due if cache.get(f.file.path, (None,))[0] != basis(f)]
        cache |= {found.file.path: (basis(found), []) for found in unread}
        for read in read_all(
            unread, catalog, self._signatures, self._engine, scratch, self._advance
        ):
            cache[read.found.file.path][1].append(read)
        return [read for found in due for read in cache[found.file.path][1]]

    def _advance(self, size: int) -> None:
        self._done += size
        if self._progress:
            self._progress(min(self._done, self._due), self._due)


def _needing_damaged_files(plan: Plan) -> set[str]:
    catalog = plan.catalog
    if not catalog.store.damage:
        return set()
    damaged = catalog.damaged_runs()
    heirs = (heir for run_id, heir in plan.dissolved.items() if heir and run_id in damaged)
    blocked = damaged.union(heirs)
    # Rows about a file that feeds no run may be in any file of these tables.
    runless_too = any(file.table in ("sources", "doubts") for file in catalog.store.damage)
    paths = set()
    for path, file in plan.files.items():
        parts = catalog.header(path).parts if file.dirty and path in catalog.files else None
        former = {run_id for part in parts or () for run_id in part.run_ids}
        present = {run_id for part in file.entry.parts for run_id in part.run_ids}
        runless = parts is not None and all(catalog.runs[run_id].removed for run_id in former)
        if (former | present) & blocked or (runless and runless_too):
            paths.add(path)
    return paths


def _batches(due: list[Found]) -> Iterator[list[Found]]:
    """Cut where neighbours are least related, so that a run is seldom built twice."""
    start = size = 0
    for end, found in enumerate(due, 1):
        size += found.file.size
        if end < len(due) and (size >= _BATCH_BYTES or end - start >= _BATCH_FILES):
            cut = min(range(end, (start + end) // 2, -1), key=lambda at: _shared_depth(due, at))
            yield due[start:cut]
            start, size = cut, sum(each.file.size for each in due[cut:end])
    if due:
        yield due[start:]


def _shared_depth(due: list[Found], at: int) -> int:
    return posixpath.commonprefix([due[at - 1].file.path, due[at].file.path]).count("/")


def _sharing_a_history(reads: list[Read], catalog: Catalog, listed: FoundFiles) -> list[Found]:
    """Checkpoints whose points are stored under another one, which now holds something else."""
    paths = set()
    for _, reading in reads:
        if reading.change != "kept" and reading.file.path in catalog.files:
            for part in catalog.entry(reading.file.path).parts:
                for run_id in part.run_ids if part.place.cumulative else ():
                    paths.update(catalog.runs[run_id].state.files)
    paths -= {reading.file.path for _, reading in reads}
    by_path = {each.file.path: each for each in listed.at(paths)}
    return [
        by_path[path]
        for path in sorted(by_path)
        if any(part.place.cumulative for part in catalog.entry(path).parts)
    ]
