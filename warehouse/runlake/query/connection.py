"""A DuckDB connection with runlake's settings, and its results a batch at a time."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from queue import SimpleQueue
from threading import Thread
from typing import Any, NamedTuple
from weakref import WeakSet

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from runlake.query.scans import BUCKET_PROTOCOL

_NUMERIC = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")
_OPEN: WeakSet[DuckDBPyConnection] = WeakSet()
# A forked child that collected one of these would wait for threads that only its parent has.
_INHERITED: list[DuckDBPyConnection] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _INHERITED.extend(_OPEN))
_AHEAD: list[SimpleQueue[DuckDBPyConnection | None]] = []
BATCH_ROWS = 10_000


def connect() -> DuckDBPyConnection:
    started = _AHEAD.pop().get() if _AHEAD else None
    return _prepared(started or _new_database())


@contextmanager
def connecting_ahead() -> Iterator[None]:
    """Start the database of the next `connect` on another core. That takes about 25 ms."""
    result: SimpleQueue[DuckDBPyConnection | None] = SimpleQueue()

    def start() -> None:
        try:
            result.put(_new_database())
        except Exception:
            result.put(None)  # `connect` then meets the error itself.

    Thread(target=start).start()
    _AHEAD.append(result)
    try:
        yield
    finally:
        if _AHEAD and (unused := _AHEAD.pop().get()):
            unused.close()


def _new_database() -> DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            # Otherwise a table name could find a variable in runlake's own code.
            "python_enable_replacements": False,
            # DuckDB makes it only if it spills; the default is in the working directory.
            "temp_directory": os.path.join(tempfile.gettempdir(), f"runlake-{os.urandom(8).hex()}"),
        },
    )


def connect_beside(connection: DuckDBPyConnection) -> DuckDBPyConnection:
    """Another connection to the same database, and so to its views."""
    return _prepared(connection.cursor())


def _prepared(connection: DuckDBPyConnection) -> DuckDBPyConnection:
    # Times that were logged with no zone are stored as UTC, and so print as they were logged.
    connection.execute("set TimeZone = 'UTC'")
    # Jupyter without ipywidgets has no bar, and refuses even to turn it off.
    with suppress(duckdb.InvalidInputException):
        connection.execute("set enable_progress_bar = false")
    # Where DuckDB underestimates one side of an asof join, its nested loop takes minutes.
    connection.execute("set asof_loop_join_threshold = 0")
    _OPEN.add(connection)
    return connection


def seal(connection: DuckDBPyConnection, memory_mb: int) -> None:
    """Leave DuckDB the read-only files of `BucketFiles` alone, no extensions and little memory.

    An allowed folder would not do, since DuckDB may also write there, even within a `select`.
    Only the folder that it spills to stays open to it.
    """
    connection.execute(f"""
        set memory_limit = '{memory_mb}MB';
        set max_temp_directory_size = '10GB';
        set threads = {min(os.cpu_count() or 1, 4)};
        set allowed_directories = ['{BUCKET_PROTOCOL}://'];
        set autoload_known_extensions = false;
        set allow_persistent_secrets = false;
        set enable_external_access = false;
        set lock_configuration = true
    """)


def interrupt_all() -> None:
    """Stop what our connections are running. Any thread may call this."""
    for connection in list(_OPEN):
        with suppress(duckdb.ConnectionException):
            connection.interrupt()


def kept(relation: DuckDBPyRelation, connection: DuckDBPyConnection) -> DuckDBPyRelation:
    """The rows of a relation, worked out once however often they are read."""
    name = f"_kept_{os.urandom(8).hex()}"
    relation.create(name)
    return connection.table(name)


class Result(NamedTuple):
    """A relation holds all its rows before it gives one. With its connection, they can stream."""

    relation: DuckDBPyRelation
    connection: DuckDBPyConnection | None = None
    params: Mapping[str, Any] | None = None

    def numeric_columns(self) -> list[bool]:
        return [bool(_NUMERIC.fullmatch(kind.id)) for kind in self.relation.types]

    def batches(self, projection: str, limit: int | None = None) -> Iterator[list[tuple[Any, ...]]]:
        """`projection` names the columns by place: #1, #2 and so on."""
        relation = (self.relation if limit is None else self.relation.limit(limit)).project(
            projection
        )
        if self.connection is None:
            rows = relation.iter_rows(BATCH_ROWS)
            while batch := list(islice(rows, BATCH_ROWS)):
                yield batch
        else:
            cursor = self.connection.execute(relation.sql_query(), self.params)
            while batch := cursor.fetchmany(BATCH_ROWS):
                yield batch
