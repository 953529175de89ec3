"""One warehouse: its head, and commits on top of it. docs/storage.md gives the protocol."""

import random
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from runlake.errors import RunlakeError
from runlake.store import log
from runlake.store.backend import Backend, Result
from runlake.store.disk import Disk
from runlake.store.snapshot import Change, DataFile, Settings, Snapshot
from runlake.store.tables import DEFAULT_PROJECT, PUBLIC
from runlake_ingest.files.filesystems import (
    Storage,
    is_local,
    open_filesystem,
    public_url,
    storage_errors,
)

# What an otherwise empty folder or volume may hold.
_CLUTTER = {".DS_Store", ".gitignore", ".gitkeep", ".keep", "lost+found", "Thumbs.db"}

_TRIES = 200
_LONGEST_PAUSE_SECONDS = 2.0


class NoWarehouse(RunlakeError):
    """The folder is absent or empty."""


class LostRace(RunlakeError):
    """Another writer committed first. Start again from the head, with new files."""

    def __init__(self, message: str = "another writer changed the warehouse; run again") -> None:
        super().__init__(message)


class DamagedFile(RunlakeError):
    """A data file is missing, or is not as it was written."""

    def __init__(self, file: DataFile, location: str, state: str) -> None:
        super().__init__(file, location, state)
        self.file, self.location = file, location
        self.remedy = f"{state}; run `runlake verify --repair`"

    def __str__(self) -> str:
        return f"{self.location} is {self.remedy}"


class Store:
    def __init__(self, url: str, storage: Storage | None = None) -> None:
        self.is_local = is_local(url)
        self.label = public_url(url)
        self.url = self.label if self.is_local else url
        self.storage = storage or {}
        # What this process has met with: files that it could not read, and a faster writer.
        self.damage: dict[DataFile, DamagedFile] = {}
        self.lost_a_race = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.url, self.storage)

    @property
    def fs(self) -> Any:
        return open_filesystem(self.url, self.storage)[0]

    @cached_property
    def backend(self) -> Backend:
        if self.is_local:
            return Disk(self.label)
        from runlake.store.bucket import Bucket

        return Bucket(*open_filesystem(self.url, self.storage))

    @cached_property
    def log(self) -> log.Log:
        return log.Log(self.backend, self.label)

    def location(self, file: DataFile) -> str:
        """A path, or a URL that `fs` serves."""
        return f"{self.label}/{file.path}"

    def head(self) -> Snapshot:
        with storage_errors(self.url):
            if snapshot := self.log.head():
                return snapshot
            vacant = self._is_vacant()
            # Another process may have made the warehouse in the meantime.
            if snapshot := self.log.head():
                return snapshot
        if vacant:
            raise NoWarehouse(
                f"no warehouse at {self.label}; make one with `runlake ingest SOURCE`, "
                "or name another with --warehouse"
            )
        raise RunlakeError(
            f"{self.label} holds other files and is not a runlake warehouse; "
            "name a new or empty folder with --warehouse"
        )

    def settings(self) -> Settings:
        """Those of the head, or none if there is no warehouse yet."""
        try:
            return self.head().settings
        except NoWarehouse:
            return {}

    def check_writable(self) -> None:
        """Raises for a view of the past."""

    def create(self) -> Snapshot:
        """The head, after making the warehouse if there is none."""
        try:
            return self.head()
        except NoWarehouse:
            pass
        with storage_errors(self.url):
            self.log.probe()
        try:
            return self.commit(Snapshot(0, ()), (), ())
        except LostRace:
            return self.head()

    def commit(
        self,
        base: Snapshot,
        added: Iterable[DataFile],
        removed: Iterable[DataFile],
        change: Change | None = None,
    ) -> Snapshot:
        """Make the commit after `base`, or raise LostRace.

        Without `change` it counts as upkeep. `changes.commit` makes one that history lists.
        """
        self.check_writable()
        number = base.number + 1
        files = list(base.draft(added, removed).files)
        held = {file.name for file in (base.origin or base).files}
        if any(file.number != number and file.name not in held for file in files):
            # Clean-up may delete an unused file of an earlier number at any moment.
            raise ValueError(f"commit {number} can add only files written for it")
        filled = {file.table for file in files}
        files += [self._no_rows(number, table) for table in PUBLIC if table not in filled]
        snapshot = replace(
            base, number=number, files=tuple(files), change=change, outdated=False, origin=None
        )
        with storage_errors(self.url):
            if not self.log.append(snapshot):
                self.lost_a_race = True
                raise LostRace
        return snapshot

    def mirror(self) -> None:
        """Bring what other tools read in line with the head. Writes nothing if it is."""
        from runlake.store.delta import update_delta
        from runlake.store.mirror import update_mirror

        with storage_errors(self.url):
            update_mirror(self.backend, self.log, self.head)
            update_delta(self.backend, self.log, self.head)

    def _no_rows(self, number: int, table: str) -> DataFile:
        # Imported here, since a query needs no Arrow.
        from runlake.store.encoding import SCHEMAS, encode_file

        file, data = encode_file(number, table, DEFAULT_PROJECT, SCHEMAS[table].empty_table(), ())
        with storage_errors(self.url):
            self.backend.write(file.path, data)
        return file

    def _is_vacant(self) -> bool:
        """Whether the folder holds nothing, or only the start of a warehouse."""
        names = set(self.backend.names("")) - _CLUTTER
        if log.FOLDER not in names:
            return not names
        in_log = [name for name in self.backend.names(log.FOLDER) if not name.startswith(".")]
        return names <= {log.FOLDER, "_data"} and all(map(log.is_log_name, in_log))


def until_won(attempt: Callable[[], Result]) -> Result:
    """Try again when another writer commits first."""
    for lost in range(_TRIES):
        try:
            return attempt()
        except LostRace:
            time.sleep(random.uniform(0, min(_LONGEST_PAUSE_SECONDS, 0.05 * 2**lost)))
    raise RunlakeError(f"other writers came first {_TRIES} times; try again when they are done")
