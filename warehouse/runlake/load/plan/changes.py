"""The files and runs that a commit changes, as they will be."""

import copy
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from runlake.load.catalog import Catalog, Run
from runlake.load.plan import identities
from runlake.run_names import FullName, places_named, roster_of
from runlake_ingest.model.parts import Details, Entry, FileDetails, Outline, Spilled
from runlake_ingest.pipeline.reading import Change
from runlake_ingest.runs.generations import Member, in_order


@dataclass
class FilePlan:
    stamp: str
    signature: str
    entry: Entry
    # None until it is needed, for a file that was not read.
    file_details: FileDetails | None = None
    # For each part: its new points, what they mean for the stored ones, and the runs with those.
    spilled_parts: list[Spilled] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    former_runs: list[list[str]] = field(default_factory=list)
    # The path that its stored points have, if it has just got another.
    stored_as: str | None = None
    # Its rows in the catalog and in `sources` must be written.
    dirty: bool = False
    # By number, the parts that an earlier reading took for a stretch of these runs.
    split_from: dict[int, list[str]] = field(default_factory=dict)


class Plan:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.now = time.time_ns() // 1000
        self.files: dict[str, FilePlan] = {}
        # The files whose stored points other code made than this ingest's.
        self.outdated: set[str] = set()
        # The runs whose rows or catalog entry change, as they will be.
        self.runs: dict[str, Run] = {}
        # Runs that end, and the run that takes over their history, if any.
        self.dissolved: dict[str, str | None] = {}
        # For the runs that were grouped anew, why each file is in them.
        self.evidence: dict[str, Mapping[str, str]] = {}
        # New runs that are likely to grow. Their rows get files of their own, which are small.
        self.being_written: set[str] = set()
        self._ids: dict[tuple[str, str], str] = {}

    def file(self, path: str) -> FilePlan:
        if path not in self.files:
            row, entry = self.catalog.files[path], self.catalog.entry(path)
            self.files[path] = FilePlan(
                row.stamp,
                row.signature,
                entry,
                spilled_parts=[{} for _ in entry.parts],
                changes=["kept" for _ in entry.parts],
                former_runs=[part.run_ids for part in entry.parts],
            )
        return self.files[path]

    def knows(self, path: str) -> bool:
        return path in self.files or path in self.catalog.files

    def details(self, path: str) -> list[Details]:
        self.load_file_details([path])
        file_details = self.files[path].file_details
        assert file_details is not None
        return file_details.details

    def run(self, run_id: str) -> Run:
        return self.runs.get(run_id) or self.catalog.runs[run_id]

    def touch(self, run_id: str) -> Run:
        """The run, to be changed and built again."""
        if run_id not in self.runs:
            self.runs[run_id] = copy.deepcopy(self.catalog.runs[run_id])
        return self.runs[run_id]

    def relabel(self, run_id: str) -> Run:
        """As `touch`, for a change that shows in `sources` too."""
        run = self.touch(run_id)
        for path in run.state.files:
            self.file(path).dirty = True
        return run

    def packing_order(self, run: Run) -> tuple[str, bool, str]:
        return run.project, run.run_id in self.being_written, run.name

    def name(self, wishes: Sequence[tuple[Run, str]]) -> None:
        """Give each of these runs its wanted name, numbered if another of the project has it."""
        if not wishes:
            return
        stored = self.catalog.runs.named({wanted for _, wanted in wishes})
        taken = {run_id: (project, name) for run_id, project, name in stored}
        taken |= {run_id: (run.project, run.name) for run_id, run in self.runs.items()}
        removed = (run_id for run_id, run in self.runs.items() if run.removed)
        for run_id in {*self.dissolved, *removed, *(run.run_id for run, _ in wishes)}:
            taken.pop(run_id, None)
        names = identities.Names(taken.values())
        for run, wanted in wishes:
            run.name = names.unique(run.project, wanted)

    def roster(self, patterns: Collection[str] = ()) -> dict[str, FullName]:
        """The living runs as the user names them, or at least those that the patterns can pick."""
        ids, projects, names = self._labels
        places = places_named(projects, names, patterns) or range(len(ids))
        self._ids = {(projects[place], names[place]): ids[place] for place in places}
        return roster_of(self._ids)

    def id_of(self, name: FullName) -> str:
        """Of a run in the roster."""
        return self._ids[name]

    @cached_property
    def _labels(self) -> list[list[str]]:
        return list(map(self.catalog.runs.living, ("run_id", "project_name", "run")))

    def add_to_runs(self, path: str) -> None:
        """List a file in the runs that its parts name, without waiting for grouping to do it."""
        for run_id in {run_id for part in self.file(path).entry.parts for run_id in part.run_ids}:
            state = self.touch(run_id).state
            state.files = sorted({*state.files, path})

    def drop_departed_files(self) -> None:
        """The reverse of `add_to_runs`, for every run that changes."""
        for run_id, run in self.runs.items():
            run.state.files = [
                path
                for path in run.state.files
                if any(run_id in part.run_ids for part in self.file(path).entry.parts)
            ]

    def parts_of(self, run_id: str) -> list[tuple[str, Outline]]:
        """The parts that hold something of the run, each with its file's path."""
        return [
            (path, part)
            for path in self.run(run_id).state.files
            for part in self.file(path).entry.parts
            if run_id in part.run_ids and not part.retired
        ]

    def members(self, run: Run) -> list[tuple[Member, int]]:
        """The run's parts in order, each with its number in its file."""
        numbers = {
            Member(path, str(self.file(path).entry.reader), part): number
            for path in run.state.files
            for number, part in enumerate(self.file(path).entry.parts)
            if run.run_id in part.run_ids
        }
        return [(member, numbers[member]) for member in in_order(list(numbers))]

    def load_file_details(self, paths: Iterable[str]) -> None:
        missing = [path for path in paths if self.file(path).file_details is None]
        for path, file_details in self.catalog.file_details(missing).items():
            self.files[path].file_details = file_details
