"""Keep count of an ingest, for its report."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from runlake.load.catalog import Catalog, EntryHeader, outcome, was_read
from runlake.load.found import Found, FoundFiles
from runlake.load.report import Notice, PlannedFile, PlannedRun, Report
from runlake_ingest.files.tree import Tree
from runlake_ingest.runs.paths import natural_order

if TYPE_CHECKING:
    from runlake.load.plan.changes import Plan
    from runlake.load.read import Read


class _Shown(NamedTuple):
    """What a report needs of a run. A large ingest could not hold more of each."""

    name: str
    removed: bool


class Tally:
    def __init__(self) -> None:
        self._report = Report()
        # In the order listed. A path may come more than once.
        self._listed: list[FoundFiles] = []
        # What this ingest changed, which the last catalog that it loaded may not have yet.
        self._entries: dict[str, EntryHeader] = {}
        self._runs: dict[str, _Shown] = {}
        self._passed_over: dict[str, str] = {}
        self._new: set[str] = set()
        self._changed: set[str] = set()

    @property
    def new_run_ids(self) -> frozenset[str]:
        return frozenset(self._new)

    def see(self, found: FoundFiles) -> None:
        self._listed.append(found)

    def fail(self, path: str, message: str) -> None:
        self._report.failed.append(Notice(path, message))

    def warn(self, path: str, message: str) -> None:
        self._report.warnings.append(Notice(path, message))

    def hold(self, paths: set[str]) -> None:
        self._listed = [found.without(paths) for found in self._listed]
        for path in sorted(paths):
            self.fail(path, "not ingested, as its run has rows in a damaged file")

    def pass_over(self, reasons: Mapping[str, str]) -> None:
        self._passed_over |= reasons

    def count(self, plan: Plan, reads: list[Read], changed: set[str]) -> None:
        self._entries |= {
            path: msgspec.convert(file.entry, EntryHeader, from_attributes=True)
            for path, file in plan.files.items()
            if file.dirty
        }
        self._runs |= {i: _Shown(r.name, r.removed) for i, r in plan.runs.items()}
        shown = {run_id for run_id, run in plan.runs.items() if not run.removed}
        self._new.update(run_id for run_id in shown if run_id not in plan.catalog.runs)
        self._new.difference_update(plan.dissolved)
        self._new |= {i for i in changed if i in plan.catalog.runs and plan.catalog.runs[i].removed}
        self._changed = (self._changed | changed) - plan.dissolved.keys()
        ended = (plan.catalog.runs[run_id] for run_id in plan.dissolved)
        self._report.ended += sorted(run.name for run in ended if not run.removed)
        for _, reading in reads:
            self._report.warnings += [Notice(reading.file.path, text) for text in reading.warnings]
            self._report.files_read += reading.change != "kept"
            extents = (
                e for spilled in reading.spilled_parts for held in spilled.values() for e in held
            )
            self._report.points += sum(extent.points for extent in extents)

    def preview(self, plan: Plan) -> None:
        """Note the runs that a plan would write."""
        runs = (r for r in plan.runs.values() if not (r.removed or r.run_id in plan.dissolved))
        for run in sorted(runs, key=lambda run: natural_order(run.name)):
            evidence = plan.evidence.get(run.run_id, {})
            files = [
                PlannedFile(path, evidence.get(path, "already in the run"))
                for path in sorted(run.state.files, key=natural_order)
            ]
            change = "new" if run.run_id in self._new else "updated"
            planned = PlannedRun(run.name, run.project, change, run.state.settings, files)
            self._report.runs.append(planned)

    def report(self, catalog: Catalog) -> Report:
        report, runs = self._report, catalog.runs
        # Most files feed a run as before, and their entries need no decoding.
        doubtful = catalog.files.signed(lambda signature: not was_read(signature))
        doubtful.update(self._entries)
        found = FoundFiles.joined(self._listed)
        paths = found.listed.paths
        fed, others = runs.fed_by(found.listed, but_paths=doubtful, but_runs=self._runs)
        seen = self._note_outcomes(catalog, {paths[place]: found[place] for place in others})
        unread = set(self._passed_over).difference(paths) if self._passed_over else ()
        report.skipped += [Notice(path, self._passed_over[path]) for path in sorted(unread)]
        failures = set(report.failed)
        report.warnings = [warning for warning in report.warnings if warning not in failures]

        def names(run_ids: set[str]) -> list[str]:
            return sorted(self._runs[run_id].name for run_id in run_ids)

        report.new = names(self._new)
        report.updated = names(self._changed - self._new)
        rebuilt = seen.intersection(self._runs) - self._changed - self._new
        report.unchanged = sorted([*runs.names(fed, seen.difference(self._runs)), *names(rebuilt)])
        return report

    def _note_outcomes(self, catalog: Catalog, found: dict[str, Found]) -> set[str]:
        """Report those that failed or were skipped. Returns the ids of the runs that they feed."""

        def is_living(run_id: str) -> bool:
            run = self._runs.get(run_id)
            return not run.removed if run else catalog.runs.is_living(run_id)

        known = cache(lambda: Tree({*catalog.files, *self._entries}))
        seen: set[str] = set()
        pending = list(found)
        for path in pending:
            entry = self._entries.get(path) or catalog.header(path)
            run_ids = [run_id for part in entry.parts for run_id in part.run_ids]
            fed = list(filter(is_living, run_ids))
            seen.update(fed)
            status, message = outcome(entry, bool(fed))
            named = path in found and found[path].named
            # A file whose run was removed is passed over on purpose.
            if status == "failed" or (status == "skipped" and named and (fed or not run_ids)):
                self._report.failed.append(Notice(path, str(message)))
            elif status == "skipped":
                self._report.skipped.append(Notice(path, str(message)))
            if entry.is_archive and status != "skipped" and path in found:
                pending += known().below(path)
        return seen
