"""What the warehouse remembers of files and runs, as of one commit.

A commit changes few of many rows, so a row is decoded only when it is asked for.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property, partial
from itertools import compress, count
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake.load.catalog_table import CatalogTable, among, as_array, as_list
from runlake.load.listed_paths import ListedPaths
from runlake.store.snapshot import DataFile, Snapshot
from runlake.store.store import Store
from runlake_ingest.model.facts import Doubt
from runlake_ingest.model.parts import Entry, FileDetails, SourceStatus
from runlake_ingest.model.points import Ints
from runlake_ingest.model.settings import Setting
from runlake_ingest.runs.rows.progress import Sighting

_NO_RUN = "it has no curve of its own, and no run lies beside it; name it to make a run of it"
_SEARCHES_WORTH_AN_INDEX = 20


class FileRow(msgspec.Struct, gc=False):
    stamp: str
    # The reader, its version, the core's version and the options: see `due.Signatures`.
    signature: str

    @property
    def was_read(self) -> bool:
        return was_read(self.signature)


class RunState(msgspec.Struct, omit_defaults=True):
    # What `runs.path` shows.
    path: str
    # The source it was first found in, and the name that its files suggest, before any `#2`.
    root: str
    wanted_name: str
    renamed: bool = False
    files: list[str] = []
    points: int = 0
    added_tags: list[str] = []
    removed_tags: list[str] = []
    # By these, a file in another folder finds the run: see `grouping/ties.py`.
    ties: str = ""
    # The fields of the run pattern that it matches.
    settings: dict[str, str] = {}
    # Removed from history too. Nothing that its files say is stored.
    purged: bool = False
    # Which of "name", "project" and "path" no longer follow its files.
    keeps: list[str] = []
    # The paths of its configs that have changed since it last logged.
    changed_configs: list[str] = []
    # About which files make up the run.
    doubts: list[Doubt] = []
    # By key, what `runlake set` gave it.
    set_by_hand: dict[str, Setting] = {}
    # The latest times at which it was seen to grow. None, or at least two.
    sightings: list[Sighting] = []


class Run(msgspec.Struct):
    number: int
    run_id: str
    name: str
    project: str
    removed: bool
    state: RunState
    # By which it is found when its files turn up elsewhere. Format 1 has none.
    fingerprints: list[str] | None = None

    def cells(self) -> tuple[Any, ...]:
        """Its row of `_runs`."""
        label = (self.number, self.run_id, self.name, self.project, self.removed)
        state = self.state
        repeated = (state.path, state.files, state.points, state.ties)
        return (*label, to_json(state), self.fingerprints, *repeated)


class _PartHeader(msgspec.Struct):
    run_ids: list[str] = []


class EntryHeader(msgspec.Struct):
    """The little of an entry that is needed of a file that has not changed."""

    status: SourceStatus
    message: str | None = None
    is_archive: bool = False
    project: str | None = None
    name: str | None = None
    named: bool = False
    parts: list[_PartHeader] = []
    doubts: list[Doubt] = []


_ENTRY, _HEADER, _FILE_DETAILS, _STATE = map(
    msgspec.json.Decoder, (Entry, EntryHeader, FileDetails, RunState)
)
_RUN_COLUMNS = ("number", "run_id", "run", "project_name", "removed", "entry", "fingerprints")


class StoredRuns(Mapping[str, Run]):
    """By id. Going through its values decodes every run, which the other methods avoid."""

    def __init__(self, store: Store, files: list[DataFile]) -> None:
        self._table = CatalogTable(store, "_runs", files)
        self._table.load(["run_id", "run", "removed"])
        self._places: dict[str, int] = dict(zip(self._table.values("run_id"), count()))
        self._decoded: dict[str, Run] = {}
        self._searches = count()

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, run_id: object) -> bool:
        return run_id in self._places

    def __getitem__(self, run_id: str) -> Run:
        if run_id not in self._decoded:
            *label, state, prints = self._table.cells(self._places[run_id], *_RUN_COLUMNS)
            number, _, name, project, removed = label
            run = Run(number, run_id, name, project, removed, _STATE.decode(state), prints)
            self._decoded[run_id] = run
        return self._decoded[run_id]

    def whereabouts(self, run_id: str) -> tuple[DataFile, int]:
        return self._table.whereabouts(self._places[run_id])

    def next_number(self) -> int:
        return int(pc.max(self._table.column("number")).as_py()) + 1 if self else 0

    def numbered(self, numbers: set[int]) -> set[str]:
        return set(compress(self, map(numbers.__contains__, self._table.values("number"))))

    def removed(self) -> list[Run]:
        return self._where(self._table.column("removed"))

    def without_points(self) -> list[Run]:
        return self._where(pc.equal(self._table.column("points"), 0))

    def without_fingerprints(self) -> list[Run]:
        """Those that no ingest has touched since format 1."""
        return self._where(self._table.column("fingerprints").is_null())

    def is_living(self, run_id: str) -> bool:
        return run_id in self and not self._table.cells(self._places[run_id], "removed")[0]

    def living(self, column: str) -> list[str]:
        """`run_id`, `project_name` or `run` of each run that is not removed, in one order."""
        return self._table.values(column, pc.invert(self._table.column("removed")))

    def named(self, names: Collection[str]) -> Iterator[tuple[str, ...]]:
        """Id, project and name of at least the living runs with one of these, or with a `#`."""
        column = self._table.column("run")
        is_wanted = pc.or_(among(column, names), pc.match_substring(column, "#"))
        is_wanted = pc.and_not(is_wanted, self._table.column("removed"))
        return self._cells_where(is_wanted, "run_id", "project_name", "run")

    def paths(self) -> list[str]:
        """What `runs.path` shows."""
        return self._table.values("path")

    def paths_near(self, folders: Collection[str]) -> Iterator[tuple[str, ...]]:
        """Id and path of at least the runs whose path is one of these, or lies below one."""
        column = self._table.column("path")
        # `0` is the character after `/`.
        end = max(f"{folder.removesuffix('/')}0" for folder in folders)
        is_near = pc.and_(pc.greater_equal(column, min(folders)), pc.less(column, end))
        return self._cells_where(is_near, "run_id", "path")

    def with_files_only_among(self, paths: Collection[str]) -> set[str]:
        ids, files = self._table.items("files", "run_id")
        return set(self).difference(as_list(ids.filter(pc.invert(among(files, paths)))))

    def with_fingerprints(self, wanted: Collection[str]) -> set[str]:
        """The ids of the runs that have one of these."""
        if next(self._searches) < _SEARCHES_WORTH_AN_INDEX:
            return set(self._table.keys_with("fingerprints", "run_id", wanted))
        return {run_id for each in wanted for run_id in self._by_fingerprint.get(each, ())}

    @cached_property
    def _by_fingerprint(self) -> dict[str, list[str]]:
        ids, fingerprints = map(as_list, self._table.items("fingerprints", "run_id"))
        found = defaultdict(list)
        for run_id, fingerprint in zip(ids, fingerprints, strict=True):
            found[fingerprint].append(run_id)
        return found

    def ties(self, digests: Collection[str]) -> Iterator[tuple[str, str]]:
        """Runs' ids with their ties that begin with one of these, which are all of one length."""
        lists = pc.split_pattern(self._table.column("ties"), " ")
        ties = pc.list_flatten(lists)
        is_wanted = among(pc.utf8_slice_codeunits(ties, 0, len(next(iter(digests)))), digests)
        ids = self._table.column("run_id").take(pc.list_parent_indices(lists).filter(is_wanted))
        return zip(as_list(ids), as_list(ties.filter(is_wanted)), strict=True)

    def fed_by(
        self, listed: ListedPaths, but_paths: Collection[str], but_runs: Collection[str]
    ) -> tuple[Ints, list[int]]:
        """The rows of the living runs with a file among these, and the other paths' places."""
        lists = self._table.column("files")
        runs, files = np.asarray(pc.list_parent_indices(lists)), pc.list_flatten(lists)
        is_left_out = np.array(self._table.column("removed"), np.bool_)
        is_left_out[[self._places[i] for i in but_runs if i in self]] = True
        places = listed.places(files)
        feeds = (places >= 0) & ~is_left_out[runs] & ~np.asarray(among(files, but_paths))
        is_idle = np.ones(len(listed.paths), np.bool_)
        is_idle[places[feeds]] = False
        return runs[feeds], np.flatnonzero(is_idle).tolist()

    def names(self, rows: Ints, run_ids: Iterable[str]) -> list[str]:
        """Of the runs that have one of these rows or ids, each once."""
        is_wanted = np.zeros(len(self), np.bool_)
        is_wanted[rows] = is_wanted[[self._places[i] for i in run_ids if i in self]] = True
        return self._table.values("run", pa.array(is_wanted))

    def _cells_where(self, mask: pa.ChunkedArray, *names: str) -> Iterator[tuple[str, ...]]:
        columns = (self._table.values(name, mask) for name in names)
        return zip(*columns, strict=True) if pc.any(mask).as_py() else iter(())

    def _where(self, mask: pa.ChunkedArray) -> list[Run]:
        return [self[run_id] for run_id in self._table.values("run_id", mask)]


class StoredFiles(Mapping[str, FileRow]):
    """By path."""

    def __init__(self, store: Store, files: list[DataFile]) -> None:
        self._table = CatalogTable(store, "_files", files)
        self._find = cache(partial(self._table.find, "path"))

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[str]:
        return iter(self._table.values("path"))

    def __contains__(self, path: object) -> bool:
        return self._find(path) is not None

    def __getitem__(self, path: str) -> FileRow:
        return FileRow(*self._table.cells(self._place(path), "stamp", "reader"))

    def whereabouts(self, path: str) -> tuple[DataFile, int]:
        return self._table.whereabouts(self._place(path))

    def cell(self, path: str, column: str) -> str:
        text: str = self._table.cells(self._place(path), column)[0]
        return text

    def cells(self, paths: list[str], column: str) -> list[str]:
        self._table.load([column], map(self._place, paths))
        return [self.cell(path, column) for path in paths]

    def changed(self, listed: ListedPaths, stamps: list[str]) -> list[str]:
        """Those of these files that are not known, or with another stamp."""
        self._table.load(["path", "stamp", "reader", "awaits"])
        paths, places = listed.paths, listed.places(self._table.column("path"))
        present = as_array(stamps).take(pa.array(places, mask=places < 0))
        is_same = pc.equal(self._table.column("stamp"), present).fill_null(False)
        is_changed = np.ones(len(paths), np.bool_)
        is_changed[places[np.asarray(is_same)]] = False
        return [paths[place] for place in np.flatnonzero(is_changed).tolist()]

    def signed(self, is_wanted: Callable[[str], bool]) -> set[str]:
        """The paths whose signatures are wanted."""
        wanted = list(filter(is_wanted, self._signatures))
        if not wanted:
            return set()
        return set(self._table.values("path", among(self._table.column("reader"), wanted)))

    def outside(self, project: str) -> set[str]:
        """The paths of the files that the user has not put in this project."""
        return set(
            self._table.values("path", pc.not_equal(self._table.column("project_name"), project))
        )

    def awaiting(self, news: set[str]) -> set[str]:
        """The paths of the files whose readers looked for one of these neighbours."""
        return set(self._table.keys_with("awaits", "path", news))

    @cached_property
    def _signatures(self) -> list[str]:
        return as_list(self._table.column("reader").unique())

    def _place(self, path: str) -> int:
        if (place := self._find(path)) is None:
            raise KeyError(path)
        return place


class Catalog:
    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self.store = store
        self.snapshot = snapshot
        self.files = StoredFiles(store, snapshot.of("_files"))
        self.runs = StoredRuns(store, snapshot.of("_runs"))

    def damaged_runs(self) -> set[str]:
        """The ids of the runs with rows in a file that this process could not read."""
        damaged = self.store.damage.keys() & self.snapshot.files if self.store.damage else ()
        numbers = {number for file in damaged for number in file.run_numbers()}
        return self.runs.numbered(numbers) if numbers else set()

    def entry_json(self, path: str) -> str:
        return self.files.cell(path, "entry")

    def entry(self, path: str) -> Entry:
        entry: Entry = _ENTRY.decode(self.entry_json(path))
        return entry

    def header(self, path: str) -> EntryHeader:
        header: EntryHeader = _HEADER.decode(self.entry_json(path))
        return header

    def file_details(self, paths: Iterable[str]) -> dict[str, FileDetails]:
        wanted = list(paths)
        details = map(_FILE_DETAILS.decode, self.files.cells(wanted, "details"))
        return dict(zip(wanted, details, strict=True))


def runs_in(store: Store, holder: DataFile) -> list[Run]:
    return list(StoredRuns(store, [holder]).values())


def was_read(signature: str) -> bool:
    """Whether a reader made something of the file when it was last opened."""
    return not signature.startswith(":")


def outcome(entry: Entry | EntryHeader, feeds_a_run: bool) -> tuple[SourceStatus, str | None]:
    """A file that was read well still counts as skipped if no run has a use for it."""
    if entry.status != "ok" or feeds_a_run or entry.is_archive:
        return entry.status, entry.message
    if any(part.run_ids for part in entry.parts):
        return "skipped", "its run was removed; `runlake ingest --restore` brings it back"
    return "skipped", entry.message or _NO_RUN


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
