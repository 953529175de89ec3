"""What one commit holds."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from runlake.store.tables import PUBLIC

FILE_NAME = re.compile(r"(\d{9})-[0-9a-f]{32}")
SPARE_FOLDER = "_data/_spare"

# Sorted pairs of first and last number.
Ranges = tuple[tuple[int, int], ...]
# By kind, such as `aliases`, and then by name.
Settings = Mapping[str, Mapping[str, Any]]
# growth: an ingest that only added runs or points. History thins these out.
# edit:   any other change that can be undone.
# purge, repair, upgrade: these cannot.
Kind = Literal["growth", "edit", "purge", "repair", "upgrade"]


@dataclass(frozen=True)
class DataFile:
    table: str
    project: str
    name: str
    rows: int
    size: int
    # The runs that have rows in it.
    runs: Ranges = ()
    # CRC-32 of its bytes.
    checksum: int = 0
    # An older release wrote it, so it may lack columns and hold secrets.
    outdated: bool = False
    # Of a catalog file: the places of the rows that newer ones have replaced. `rows` lacks them.
    dropped: Ranges = ()

    @property
    def version(self) -> str:
        """Commits that drop different rows of one file know it by different versions."""
        return self.name + "".join(f",{first}-{last}" for first, last in self.dropped)

    @property
    def number(self) -> int:
        """The commit it was written for."""
        return int(self.name[:9])

    @property
    def path(self) -> str:
        return f"_data/{self.table}/{project_folder(self.project)}/{self.name}"

    @property
    def mirror_path(self) -> str:
        return f"{self.table}/{project_folder(self.project)}/{self.name}.parquet"

    @property
    def spare_path(self) -> str | None:
        """The catalog is stored twice, since no run can be ingested without all of it."""
        return None if self.table in PUBLIC else f"{SPARE_FOLDER}/{self.name}"

    def holds(self, number: int) -> bool:
        after = bisect_right(self.runs, number, key=lambda pair: pair[0])
        return after > 0 and number <= self.runs[after - 1][1]

    def run_numbers(self) -> list[int]:
        return numbers_in(self.runs)


class Change(NamedTuple):
    """Who made a commit, and what it did."""

    command: str
    author: str
    # Microseconds since 1970, by the writer's clock.
    time: int
    kind: Kind
    # For `added`, `removed` and `changed`: how many runs, and the names of the first few.
    counts: dict[str, int]
    runs: dict[str, list[str]]
    # The rows that `metrics` gained, or lost if negative.
    points: int
    # Those that it set or removed, as `aliases.xent`.
    settings: list[str]


@dataclass(frozen=True)
class Snapshot:
    number: int
    files: tuple[DataFile, ...]
    settings: Settings = field(default_factory=dict)
    # The commits that are kept for ever, by name.
    names: Mapping[str, int] = field(default_factory=dict)
    # None for upkeep, which changes no row, and in format 1.
    change: Change | None = None
    # Files that hold something erased are yet to be deleted. Any writer will see to it.
    unswept: bool = False
    # Of a record in an older format, which history does not keep.
    outdated: bool = False
    # Of a draft: the commit that it sets out from.
    origin: "Snapshot | None" = field(default=None, repr=False)

    def of(self, table: str) -> list[DataFile]:
        return [file for file in self.files if file.table == table]

    def setting(self, kind: str) -> Mapping[str, Any]:
        return self.settings.get(kind, {})

    def draft(
        self, added: Iterable[DataFile] = (), removed: Iterable[DataFile] = (), **fields: Any
    ) -> "Snapshot":
        """This commit with changes, which the commit that is made on top of the draft includes."""
        gone = set(removed)
        files = tuple(file for file in (*self.files, *added) if file not in gone)
        return replace(self, files=files, origin=self.origin or self, **fields)


def flattened(settings: Settings) -> dict[str, Any]:
    """By kind and name, as in `aliases.xent`."""
    return {f"{kind}.{name}": each[name] for kind, each in settings.items() for name in each}


def new_file_name(number: int) -> str:
    return f"{number:09d}-{os.urandom(16).hex()}"


def project_folder(project: str) -> str:
    # Letters beyond ASCII stay, because Spark decodes each %XX as a character of its own.
    encoded = "".join(c if c >= "\xa0" else quote(c, safe="") for c in project)
    if project.upper() in ("NULL", "__HIVE_DEFAULT_PARTITION__"):
        # Spelled plainly, other tools would take these for a missing value.
        encoded = f"%{ord(project[0]):02X}{encoded[1:]}"
    return f"project={encoded}"


def numbers_in(ranges: Ranges) -> list[int]:
    return [number for first, last in ranges for number in range(first, last + 1)]


def as_ranges(numbers: Iterable[int]) -> Ranges:
    ranges: list[tuple[int, int]] = []
    for number in sorted({int(number) for number in numbers}):
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1] = (ranges[-1][0], number)
        else:
            ranges.append((number, number))
    return tuple(ranges)
