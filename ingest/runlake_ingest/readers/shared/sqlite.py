"""SQLite stores, read from a private copy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from posixpath import basename
from typing import TYPE_CHECKING, Any

from runlake_ingest.errors import Unreadable
from runlake_ingest.source import Source

if TYPE_CHECKING:
    import sqlite3

_MAGIC = b"SQLite format 3\0"
# Of a larger database only the first pages, which hold its schema, are searched.
_SEARCHED = 64 * 2**20
_SCHEMA_BYTES = 4 * 2**20
_LARGEST_PAGE = 65536


def may_hold(source: Source, column: str) -> bool:
    """Whether the file is a database that may have a column of this name."""
    if not source.head.startswith(_MAGIC):
        return False
    with source.open() as stream:
        if column.encode() in stream.read(_SEARCHED if source.size <= _SEARCHED else _SCHEMA_BYTES):
            return True
    # A new database has its schema only in its write-ahead log.
    return source.size <= _SEARCHED and bool(source.sibling(f"{basename(source.path)}-wal"))


@contextmanager
def connected(source: Source) -> Iterator[sqlite3.Connection]:
    import os
    import sqlite3

    with source.on_disk("-wal", "-journal") as path:
        # SQLite fills a cut page with zeros, and would read them as values.
        page = int.from_bytes(source.head[16:18], "big")
        if os.path.getsize(path) % (page if page > 1 else _LARGEST_PAGE):
            raise Unreadable("the database is cut short: copy it again")
        try:
            with closing(sqlite3.connect(path)) as database:
                database.text_factory = lambda data: data.decode(errors="replace")
                yield database
        except sqlite3.Error as error:
            raise Unreadable(f"the database cannot be read: {error}") from None


def columns_of(database: sqlite3.Connection, table: str) -> set[str]:
    """Empty unless it is a real table: a view could compute for ever."""
    query = (
        "select info.name from sqlite_master as master, pragma_table_info(master.name) as info "
        "where master.type = 'table' and master.name = ?"
    )
    return {name for (name,) in database.execute(query, [table])}


def rows_of(database: sqlite3.Connection, table: str) -> list[dict[str, Any]]:
    if not columns_of(database, table):
        return []
    cursor = database.execute(f"select * from {table}")
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
