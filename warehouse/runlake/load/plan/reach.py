"""Find the files whose runs a change may alter, so that no others need be grouped again."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from runlake.load.plan.changes import Plan
from runlake_ingest.files.tree import Tree
from runlake_ingest.runs.generations import Member
from runlake_ingest.runs.grouping.clusters import folder_of
from runlake_ingest.runs.grouping.jobs import job_around
from runlake_ingest.runs.grouping.patterns import match_of
from runlake_ingest.runs.grouping.ties import Ties, are_tied, ties_of
from runlake_ingest.runs.paths import filed_as, holders_of, is_kind_folder, output_folder, stem_of


def load_affected(plan: Plan, tree: Tree, ties: Ties) -> None:
    """Add to `plan.files` until grouping them alone gives what grouping all files would."""
    catalog = plan.catalog
    patterns = catalog.snapshot.setting("runs")
    before = (catalog.snapshot.origin or catalog.snapshot).setting("runs")
    reach = _Reach(plan, tree, ties)
    for root in {*patterns, *before}:
        if patterns.get(root) != before.get(root):
            reach.add_folder(root)
    # The runs that older code made have no ties.
    reach.add(path for path in plan.outdated if catalog.files[path].was_read)
    reach.close()


class _Reach:
    def __init__(self, plan: Plan, tree: Tree, ties: Ties) -> None:
        self._plan, self._tree, self._ties_of = plan, tree, ties.of
        self._patterns = plan.catalog.snapshot.setting("runs")
        self._pending = list(plan.files)
        # What has been followed already.
        self._folders: set[str] = set()
        self._surroundings: set[str] = set()
        self._runs: set[str] = set()
        self._ties: set[str] = set()
        self._new_ties: set[str] = set()
        self._stems: dict[str, dict[str, list[str]]] = {}

    def close(self) -> None:
        self._add_runs(self._plan.runs)
        while self._pending and len(self._plan.files) < len(self._tree):
            self._follow(self._pending.pop())
            if not self._pending:
                self._add_tied()

    def add(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self._plan.files:
                self._plan.file(path)
                self._pending.append(path)

    def add_folder(self, folder: str) -> None:
        if folder not in self._folders:
            self._folders.add(folder)
            self.add(self._tree.below(folder))

    def _add_runs(self, run_ids: Iterable[str]) -> None:
        for run_id in set(run_ids) - self._runs:
            self._runs.add(run_id)
            for runs in (self._plan.catalog.runs, self._plan.runs):
                self.add(runs[run_id].state.files if run_id in runs else ())

    def _follow(self, path: str) -> None:
        entry = self._plan.files[path].entry
        self._add_surroundings(output_folder(posixpath.dirname(path).removesuffix("/weights")))
        if entry.parts and (match := match_of(path, self._patterns)):
            self.add_folder(match.path)
            above, name = posixpath.split(match.path)
            self.add(f"{above}/{n}" for n in self._tree.files_in(above) if n.startswith(name))
        if self._plan.files[path].dirty and path in self._plan.catalog.files:
            # A run that was tied to what the file held may have a doubt that is now settled.
            for part in (former := self._plan.catalog.entry(path)).parts:
                self._new_ties.update(ties_of(Member(path, str(former.reader), part)))
        for part in entry.parts:
            member = Member(path, str(entry.reader), part)
            self._add_runs([*part.run_ids, *(pin.run_id for pin in part.pins)])
            self._new_ties.update(self._ties_of(member))
            # A tracker's database says nothing of the folder that it lies in.
            if part.place.folder or not part.place.tracker_id:
                self.add_folder(folder := folder_of(member))
                self._add_surroundings(folder)
                self._add_namesakes(folder)
                self._add_namesakes(path)

    def _add_surroundings(self, folder: str) -> None:
        """The folders that may claim what lies in this one."""
        if folder in self._surroundings:
            return
        self._surroundings.add(folder)
        for host in (folder, *(above for above, _ in holders_of(folder))):
            if host not in self._folders and self._has_parts(host):
                self.add_folder(host)
        if job := job_around(folder, self._tree):
            self.add_folder(job)
        lone = self._lone_configs.items()
        self._add_runs(run_id for root, run_id in lone if f"{folder}/".startswith(f"{root}/"))

    def _has_parts(self, folder: str) -> bool:
        if folder in self._run_paths:
            return True
        files, known = self._tree.files_in(folder), self._plan.catalog.files
        if any((row := known.get(f"{folder}/{name}")) and row.was_read for name in files):
            return True
        below = (f"{folder}/{name}" for name in self._tree.folders_in(folder))
        return any(self._has_parts(side) for side in below if output_folder(side) != side)

    def _add_tied(self) -> None:
        """One pass over the runs for all the ties that were met since the last."""
        sides: dict[str, list[str]] = defaultdict(list)
        for tie in self._new_ties - self._ties:
            digest, _, side = tie.partition(":")
            sides[digest].append(side)
        self._ties |= self._new_ties
        self._new_ties = set()
        for run_id, tie in self._plan.catalog.runs.ties(sides) if sides else ():
            digest, _, side = tie.partition(":")
            if any(are_tied(side, other) for other in sides[digest]):
                self._add_runs([run_id])

    def _add_namesakes(self, path: str) -> None:
        if (place := filed_as(path)) is None:
            return
        project, (between, stem) = place[0], posixpath.split(place[1])
        for kind in filter(is_kind_folder, self._tree.folders_in(project)):
            folder = "/".join(filter(None, (project, kind, between)))
            if not path.startswith(f"{folder}/"):
                for namesake in self._by_stem(folder).get(stem, ()):
                    self.add([namesake] if namesake in self._tree else self._tree.below(namesake))

    def _by_stem(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._stems:
            self._stems[folder] = defaultdict(list)
            for name in (*self._tree.files_in(folder), *self._tree.folders_in(folder)):
                self._stems[folder][stem_of(name)].append(f"{folder}/{name}")
        return self._stems[folder]

    @cached_property
    def _run_paths(self) -> set[str]:
        return set(self._plan.catalog.runs.paths())

    @cached_property
    def _lone_configs(self) -> dict[str, str]:
        """By its source, each run that may be one only while that folder holds nothing else."""
        return {
            run.state.root: run.run_id
            for run in self._plan.catalog.runs.without_points()
            if list(map(posixpath.dirname, run.state.files)) == [run.state.root]
        }
