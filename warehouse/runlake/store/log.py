"""The numbered commit records under `_log/`."""

import os
import re
import time
from contextlib import suppress
from functools import lru_cache

from runlake.errors import RunlakeError
from runlake.store.backend import Backend, Entry
from runlake.store.record import FORMAT, NewerFormat, decode, encode
from runlake.store.snapshot import Snapshot

FOLDER = "_log"
PROBE = "probe"
# Its time says when history was last thinned out.
CLEANED = f"{FOLDER}/cleaned"
_GROUP = re.compile(r"\d{6}")
_RECORD = re.compile(r"(\d{9})\.json")
_CREATE_ATTEMPTS = 4


class DamagedRecord(RunlakeError):
    def __init__(self, label: str, number: int) -> None:
        super().__init__(f"{label}/{record_path(number)} is damaged; run `runlake verify --repair`")
        self.number = number


def record_path(number: int) -> str:
    return f"{FOLDER}/{number // 1000:06d}/{number:09d}.json"


def is_log_name(name: str) -> bool:
    return name == PROBE or _GROUP.fullmatch(name) is not None


class Log:
    def __init__(self, backend: Backend, label: str) -> None:
        self._backend = backend
        self._label = label
        # A command asks for the head many times.
        self._decode = lru_cache(maxsize=2)(decode)

    def highest(self) -> int | None:
        # A crash can leave the last group's folder without a record.
        for group in self._groups():
            for name in sorted(self._backend.names(group), reverse=True):
                if match := _RECORD.fullmatch(name):
                    return int(match[1])
        return None

    def head(self) -> Snapshot | None:
        number = self.highest()
        while number is not None:
            if snapshot := self.read(number):
                return snapshot
            # Only a record with a successor is ever emptied.
            emptied, number = number, self.highest()
            if number == emptied:
                raise DamagedRecord(self._label, emptied)
        return None

    def read(self, number: int) -> Snapshot | None:
        """None if the record has been emptied or deleted."""
        try:
            data = self._backend.read(record_path(number))
            snapshot = self._decode(data) if data else None
        except FileNotFoundError:
            return None
        except NewerFormat as error:
            raise RunlakeError(
                f"{self._label} has storage format {error}, and this runlake knows format "
                f"{FORMAT}; upgrade runlake"
            ) from None
        except ValueError as error:
            raise DamagedRecord(self._label, number) from error
        if snapshot and snapshot.number != number:
            raise DamagedRecord(self._label, number)
        return snapshot

    def append(self, snapshot: Snapshot) -> bool:
        """Create the snapshot's record. False if another writer has its number."""
        # The name of a record is deleted a day after it was emptied, and is then free again.
        if (self.highest() or 0) >= snapshot.number:
            return False
        data = encode(snapshot)
        return self.create(record_path(snapshot.number), data) == data

    def listing(self) -> tuple[dict[int, Entry], dict[str, Entry]]:
        """The records by number, emptied ones too, and the other files among them by path."""
        records, others = {}, {}
        for path, entry in self._backend.walk(FOLDER).items():
            if match := _RECORD.fullmatch(path.rpartition("/")[2]):
                records[int(match[1])] = entry
            else:
                others[path] = entry
        return records, others

    def probe(self) -> None:
        """Refuse storage on which a second writer could replace a record."""
        path = f"{FOLDER}/{PROBE}"
        if self._backend.can_create():
            self.create(path, os.urandom(16).hex().encode())
            second = os.urandom(16).hex().encode()
            if self.create(path, second) != second:
                return
            self._backend.delete([path])
        raise RunlakeError(
            f"{self._label}: this storage cannot create a file only if it is absent, which safe "
            "commits need; use a local disk, S3, GCS, Azure or a server with conditional writes"
        )

    def create(self, path: str, data: bytes, attempt: int = 1) -> bytes:
        """Try to create a file, and return what it holds then.

        Only reading tells who won: a client that retries is refused by its own first try, and
        servers report a lost race in different ways.
        """
        try:
            self._backend.create(path, data)
        except Exception as error:
            with suppress(FileNotFoundError):
                return self._backend.read(path)
            # S3 refuses a write while a rival's is under way, and that one may yet fail.
            if "conflict" not in str(error).lower() or attempt == _CREATE_ATTEMPTS:
                raise
            time.sleep(0.1 * attempt)
            return self.create(path, data, attempt + 1)
        return self._backend.read(path)

    def _groups(self) -> list[str]:
        names = filter(_GROUP.fullmatch, self._backend.names(FOLDER))
        return [f"{FOLDER}/{name}" for name in sorted(names, reverse=True)]
