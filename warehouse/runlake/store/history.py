"""The commits that can still be read, and which of them history keeps."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise

from runlake.errors import RunlakeError, UsageError
from runlake.store.backend import Entry
from runlake.store.log import DamagedRecord
from runlake.store.record import file_from
from runlake.store.snapshot import DataFile, Snapshot
from runlake.store.store import Store
from runlake_ingest.files.filesystems import storage_errors

HOUR, DAY = 3600, 24 * 3600
DEFAULT_DAYS = 30
# How long any commit stays readable after it stopped being the head.
GRACE_SECONDS = float(HOUR)
# So many of the latest changes are never thinned out, so a quiet warehouse has them all.
LATEST_CHANGES = 50

# A commit's number or name, or a time.
Moment = int | str | datetime


class History:
    def __init__(self, store: Store, head: Snapshot) -> None:
        self._store = store
        self.head = head

    @cached_property
    def listing(self) -> tuple[dict[int, Entry], dict[str, Entry]]:
        """The records by number, emptied ones too, and the other files among them."""
        with storage_errors(self._store.url):
            return self._store.log.listing()

    @cached_property
    def as_recorded(self) -> dict[int, Snapshot]:
        """Oldest first, and with files that a purge has replaced since."""
        records = self.listing[0]
        numbers = sorted(n for n, entry in records.items() if entry.size and n < self.head.number)
        with storage_errors(self._store.url):
            found = self._store.backend.each(self._read, numbers)
        return {snapshot.number: snapshot for snapshot in (*found, self.head) if snapshot}

    @cached_property
    def substitutes(self) -> dict[str, DataFile | None]:
        """By version, the files that held a purged run, and what is left of each."""
        found = {}
        for holder in self.head.of("_substitutes"):
            from runlake.store import packs

            for row in packs.read(self._store, holder).to_pylist():
                found[row["name"]] = row["file"] and file_from(json.loads(row["file"]))
        return found

    def changes(self) -> list[Snapshot]:
        """The commits that `runlake log` lists, oldest first."""
        return [snapshot for snapshot in self.as_recorded.values() if snapshot.change]

    def last_change(self) -> int:
        if self.head.change:
            return self.head.number
        if not self.changes():
            raise RunlakeError("no change has been recorded yet")
        return self.changes()[-1].number

    def get(self, number: int) -> Snapshot | None:
        if number == self.head.number:
            return self.head
        with storage_errors(self._store.url):
            snapshot = self._read(number) if 0 < number < self.head.number else None
        return snapshot and self.without_purged(snapshot)

    def without_purged(self, snapshot: Snapshot) -> Snapshot:
        return replace(snapshot, files=tuple(filter(None, map(self.rest_of, snapshot.files))))

    def rest_of(self, file: DataFile) -> DataFile | None:
        rest = self.substitutes.get(file.version, file)
        return replace(rest, outdated=True) if rest and file.outdated else rest

    def at(self, moment: Moment) -> Snapshot:
        """For a time, the last commit up to then that is still kept."""
        number = self._number(moment)
        if snapshot := self.get(number):
            return snapshot
        if not 0 < number <= self.head.number:
            raise RunlakeError(f"there is no commit {number}; `runlake log` lists them")
        kept = [each.number for each in self.changes()]
        near = [n for n in kept if n < number][-1:] + [n for n in kept if n > number][:1]
        nearest = f"; the nearest that are: {' and '.join(map(str, near))}" if near else ""
        raise RunlakeError(f"commit {number} is no longer kept{nearest}")

    def kept(self) -> set[int]:
        """Ages go by the storage's clock, so that a writer's wrong clock expires nothing."""
        commits, records = self.as_recorded, self.listing[0]
        if self.head.number not in records:
            return set(commits)
        now = records[self.head.number].modified
        # How long ago each stopped being the head.
        ages = {old: now - records[new].modified for old, new in pairwise(commits)}
        ages[self.head.number] = 0.0
        longest = DAY * self.head.setting("history").get("days", DEFAULT_DAYS)
        kept = {n for n in self._worth_keeping(ages) if n in ages and ages[n] < longest}
        kept |= {number for number, age in ages.items() if age < GRACE_SECONDS}
        # A damaged head is repaired from the commit before it.
        kept |= {self.head.number, self.head.number - 1, *self.head.names.values()}
        return kept & commits.keys()

    def _worth_keeping(self, ages: Mapping[int, float]) -> set[int]:
        numbers: set[int] = set()
        last_of_period: dict[tuple[int, int], int] = {}
        for place, snapshot in enumerate(reversed(self.changes())):
            assert snapshot.change is not None
            if place < LATEST_CHANGES or snapshot.change.kind != "growth":
                # To undo a change takes the commit before it too.
                numbers |= {snapshot.number - 1, snapshot.number}
            period = HOUR if ages[snapshot.number] < DAY else DAY
            which = snapshot.change.time // 10**6 // period
            last_of_period.setdefault((period, which), snapshot.number)
        return numbers | set(last_of_period.values())

    def _read(self, number: int) -> Snapshot | None:
        with suppress(DamagedRecord):
            snapshot = self._store.log.read(number)
            # What an older format stored may hold secrets, so it ends with the upgrade.
            if snapshot and snapshot.outdated == self.head.outdated:
                return snapshot
        return None

    def _number(self, moment: Moment) -> int:
        if isinstance(moment, str):
            if moment in self.head.names:
                return self.head.names[moment]
            parsed = number_or_time(moment)
            if parsed is None:
                names = f"; the names are {', '.join(self.head.names)}" if self.head.names else ""
                raise UsageError(
                    f"{moment!r} is no commit's number or name, nor a time such as "
                    f"2026-03-01T12:00{names}"
                )
            moment = parsed
        if not isinstance(moment, datetime):
            return moment
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        micros = round(moment.timestamp() * 10**6)
        earlier = [each for each in self.changes() if each.change and each.change.time <= micros]
        if not earlier:
            raise RunlakeError(
                f"history does not reach back to {moment}; `runlake log` shows how far it does"
            )
        return earlier[-1].number


class PastStore(Store):
    """A warehouse whose head is an earlier commit, and which cannot be changed."""

    def __init__(self, present: Store, moment: Moment) -> None:
        super().__init__(present.url, present.storage)
        self._present = present
        self.number = History(present, present.head()).at(moment).number

    def head(self) -> Snapshot:
        # Read anew each time, since a purge changes the past too.
        return self.history().at(self.number)

    def history(self) -> History:
        return History(self._present, self._present.head())

    def check_writable(self) -> None:
        raise UsageError(f"this is the warehouse as of commit {self.number}; open it without `at`")


def number_or_time(text: str) -> int | datetime | None:
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip().removesuffix(" UTC"))
    return None
