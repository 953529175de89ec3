"""A commit's record, as JSON."""

import json
import os
import re
import zlib
from collections.abc import Mapping
from typing import Any

from runlake.store.snapshot import FILE_NAME, Change, DataFile, Snapshot
from runlake.store.tables import COLUMNS

FORMAT = 2
_SCHEMAS = {
    table: {column.name: column.type for column in columns} for table, columns in COLUMNS.items()
}
# A record's last field is the CRC-32 of all the bytes before it.
_CHECKSUM = b',"crc":'
_COMMAND = re.compile(rb'"command":("(?:[^"\\]|\\.)*")')
_OPTIONAL = ("outdated", "dropped")


class NewerFormat(Exception):
    """The record is of a format that this release does not know."""


def encode(snapshot: Snapshot) -> bytes:
    record = {
        "format": FORMAT,
        "number": snapshot.number,
        # Early, so that a record that was cut short may still tell what is lost with it.
        "change": snapshot.change and snapshot.change._asdict(),
        # Lets a writer tell its own record from an equal one.
        "id": os.urandom(16).hex(),
        "settings": snapshot.settings,
        "names": snapshot.names,
        "unswept": snapshot.unswept,
        "schemas": _SCHEMAS,
        "files": [file_fields(file) for file in snapshot.files],
    }
    body = json.dumps(record, separators=(",", ":")).encode().removesuffix(b"}")
    return b"%s%s%d}" % (body, _CHECKSUM, zlib.crc32(body))


def decode(data: bytes) -> Snapshot:
    """Raises ValueError if this is no commit record."""
    body, has_checksum, checksum = data.rpartition(_CHECKSUM)
    if has_checksum and checksum != b"%d}" % zlib.crc32(body):
        raise ValueError("the checksum differs")
    try:
        record = json.loads(data)
        if record["format"] > FORMAT:
            raise NewerFormat(record["format"])
        if record["format"] < FORMAT:
            files = tuple(file_from(fields, outdated=True) for fields in record["files"])
            return Snapshot(record["number"], files, outdated=True)
        if not has_checksum:
            raise ValueError("the checksum is missing")
        current = {table for table, types in record["schemas"].items() if _is_current(table, types)}
        return Snapshot(
            record["number"],
            tuple(file_from(each, each["table"] not in current) for each in record["files"]),
            record["settings"],
            record["names"],
            record["change"] and Change(**record["change"]),
            record["unswept"],
        )
    except (KeyError, TypeError) as error:
        raise ValueError("not a commit record") from error


def command_in(damaged: bytes) -> str | None:
    """The command that made a commit, if that much of its record is legible."""
    found = _COMMAND.search(damaged)
    try:
        return json.loads(found[1]) if found else None
    except ValueError:
        return None


def file_fields(file: DataFile) -> dict[str, Any]:
    return {name: value for name, value in vars(file).items() if value or name not in _OPTIONAL}


def file_from(fields: Mapping[str, Any], outdated: bool = False) -> DataFile:
    # These become paths, which must stay inside the warehouse.
    if fields["table"] not in COLUMNS or not FILE_NAME.fullmatch(fields["name"]):
        raise ValueError("a file name is not of this format")
    return DataFile(
        table=fields["table"],
        project=fields["project"],
        name=fields["name"],
        rows=fields["rows"],
        size=fields["size"],
        runs=tuple((first, last) for first, last in fields["runs"]),
        checksum=fields["checksum"],
        outdated=outdated or fields.get("outdated", False),
        dropped=tuple(map(tuple, fields["dropped"])) if "dropped" in fields else (),
    )


def _is_current(table: str, types: Mapping[str, str]) -> bool:
    # Engines that glob a table match columns by their order too.
    return list(types.items()) == list(_SCHEMAS.get(table, {}).items())
