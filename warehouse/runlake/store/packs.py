"""Writing and reading a warehouse's data files."""

import zlib
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from runlake.store.backend import Result
from runlake.store.encoding import SCHEMAS, encode_file, without_unused_entries
from runlake.store.log import DamagedRecord
from runlake.store.snapshot import DataFile, as_ranges, numbers_in
from runlake.store.store import DamagedFile, LostRace, Store
from runlake.store.tables import ORDER, POINT_TABLES
from runlake_ingest.files.filesystems import storage_errors

__all__ = [
    "SCHEMAS",
    "dropping",
    "fault",
    "held",
    "in_order",
    "read",
    "salvage",
    "stored_schema",
    "without",
    "write",
]

# A file up to this size is read in one request, and checked whole. A larger one is by the page.
_CHECKED_BYTES = 2**20
# So many are decoded sooner than threads can share them out.
_FEW_ROWS = 10_000
# Every query reads the record that lists a file's dropped rows.
_MOST_DROPPED_RANGES = 32


class _Runs(NamedTuple):
    """Both sorted."""

    ids: list[str]
    names: list[str]


def write(
    store: Store,
    number: int,
    table: str,
    project: str,
    rows: pa.Table | Iterable[pa.Table],
    runs: Iterable[int],
) -> DataFile:
    """Store sorted rows as a new file for commit `number`.

    Rows that come a row group at a time are faster, as they need little fresh memory.
    """
    file, data = encode_file(number, table, project, rows, runs)
    with storage_errors(store.url):
        for path in filter(None, (file.path, file.spare_path)):
            store.backend.write(path, data)
    return file


def read(
    store: Store,
    file: DataFile,
    columns: Sequence[str] | None = None,
    run_ids: Iterable[str] | None = None,
    run_names: Iterable[str] | None = None,
) -> pa.Table:
    """A file's rows, or those of some runs. Text in tables of points is dictionary-typed.

    With the names under which those runs are stored, fewer row groups need a look.
    Raises LostRace if the file has been replaced and cleaned since the caller's snapshot.
    """
    wanted = list(SCHEMAS[file.table].names if columns is None else columns)
    runs = None if run_ids is None else _Runs(sorted(run_ids), sorted(run_names or ()))
    return _with_file(store, file, partial(_rows, file, wanted, runs))


def held(store: Store, file: DataFile) -> Callable[[list[str]], pa.Table] | None:
    """Fetch a small file now. Returns what decodes its columns, even once it has been cleaned."""
    if file.size > _CHECKED_BYTES:
        return None
    parquet = _with_file(store, file, lambda parquet: parquet)
    return lambda columns: _rows(file, columns, None, parquet)


def salvage(store: Store, file: DataFile, run_ids: Sequence[str]) -> tuple[pa.Table | None, bool]:
    """These runs' rows in a damaged file's sound row groups, and whether all groups are sound."""
    groups, sound_rows = [], 0
    with storage_errors(store.url), suppress(FileNotFoundError):
        data = store.backend.read(file.path)
        # Arrow reports bad bytes in many ways.
        with suppress(Exception):
            parquet = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
            for group in range(parquet.num_row_groups):
                with suppress(Exception):
                    rows = parquet.read_row_group(group).cast(SCHEMAS[file.table])
                    groups.append(rows.filter(_is_in(rows["run_id"], run_ids)))
                    sound_rows += len(rows)
    return pa.concat_tables(groups) if groups else None, sound_rows == file.rows


def stored_schema(store: Store, file: DataFile) -> pa.Schema:
    """The columns that a file has. Those of an outdated one may not be its table's."""
    return _with_file(store, file, lambda parquet: parquet.metadata.schema.to_arrow_schema())


def _rows(
    file: DataFile, columns: list[str], runs: _Runs | None, parquet: pq.ParquetFile
) -> pa.Table:
    """Columns that an outdated file lacks are NULL."""
    present = [c for c in columns if c in parquet.schema_arrow.names] if file.outdated else columns
    rows = _stored_rows(parquet, present, runs)
    if file.dropped:
        assert runs is None, "the catalog is read whole"
        rows = rows.take(_live_places(file))
    if not file.outdated:
        return rows.select(columns)
    nulls = {name: pa.nulls(len(rows), SCHEMAS[file.table].field(name).type) for name in columns}
    return pa.table(nulls | dict(zip(rows.column_names, rows.columns, strict=True)))


def _stored_rows(parquet: pq.ParquetFile, wanted: list[str], runs: _Runs | None) -> pa.Table:
    if runs is None:
        return parquet.read(wanted, use_threads=parquet.metadata.num_rows > _FEW_ROWS)
    found = []
    everywhere = range(parquet.num_row_groups)
    for group in _row_groups(parquet, "run", runs.names) if runs.names else everywhere:
        keys = parquet.read_row_group(group, ["run_id"], use_threads=False)["run_id"]
        places = pc.indices_nonzero(_is_in(keys, runs.ids))
        if len(places) == len(keys):
            found.append(parquet.read_row_group(group, wanted, use_threads=False))
        elif len(places):
            found.append(_first_rows(parquet, group, wanted, places[-1].as_py() + 1).take(places))
    return pa.concat_tables(found) if found else parquet.read_row_groups([], wanted)


def dropping(file: DataFile, rows: Collection[int]) -> DataFile | None:
    """A catalog file as it is, with these of its rows marked as replaced.

    None if it has too many such rows then, and is to be written again without them.
    """
    places = [*numbers_in(file.dropped), *_live_places(file)[list(rows)].tolist()]
    left, dropped = file.rows - len(rows), as_ranges(places)
    if len(places) > left or len(dropped) > _MOST_DROPPED_RANGES:
        return None
    return replace(file, rows=left, dropped=dropped)


def _live_places(file: DataFile) -> NDArray[np.int64]:
    dropped = numbers_in(file.dropped)
    return np.delete(np.arange(file.rows + len(dropped)), dropped)


def without(
    store: Store,
    number: int,
    file: DataFile,
    unwanted: Mapping[str, Iterable[Any]],
    runs: Iterable[int],
) -> DataFile | None:
    """A new file that lacks the rows with an unwanted value in some column, and `runs` in its map.

    None if no row is left; `file` itself if no row matches.
    """
    if not file.rows:
        return file
    values = {column: sorted(given) for column, given in unwanted.items()}

    def matching(rows: pa.Table) -> pa.ChunkedArray:
        return reduce(pc.or_, (_is_in(rows[column], values[column]) for column in values))

    def count_matches(parquet: pq.ParquetFile) -> int:
        if file.dropped:
            keys = _rows(file, list(values), None, parquet)
        else:
            groups = {g for column in values for g in _row_groups(parquet, column, values[column])}
            keys = parquet.read_row_groups(sorted(groups), list(values))
        return pc.sum(matching(keys)).as_py() or 0

    def rows_to_sift(parquet: pq.ParquetFile) -> tuple[int, pa.Table | None]:
        matches = count_matches(parquet)
        if matches in (0, file.rows):
            return matches, None
        return matches, _rows(file, SCHEMAS[file.table].names, None, parquet)

    matches, rows = _with_file(store, file, rows_to_sift)
    if rows is None:
        return None if matches else file
    rows = without_unused_entries(rows.filter(pc.invert(matching(rows))), longer_than=0)
    return write(store, number, file.table, file.project, rows, {*file.run_numbers()} - {*runs})


def in_order(table: str, rows: pa.Table) -> pa.Table:
    """The rows in the order that the table's files have. Equal ones keep theirs."""
    keys = pa.table({name: _sort_key(rows[name]) for name in ORDER[table]})
    return rows.take(pc.sort_indices(keys, [(name, "ascending") for name in ORDER[table]]))


def _sort_key(column: pa.ChunkedArray) -> Any:
    if not pa.types.is_dictionary(column.type):
        return column
    coded = column.combine_chunks()
    return pc.rank(coded.dictionary, tiebreaker="dense").take(coded.indices)


def _is_in(column: pa.ChunkedArray, values: Sequence[Any]) -> pa.ChunkedArray:
    if not pa.types.is_dictionary(column.type):
        return pc.is_in(column, pa.array(values, column.type))
    among = pa.array(values, pa.string())
    chunks = []
    for chunk in column.chunks:
        codes = pc.indices_nonzero(pc.is_in(chunk.dictionary, among)).cast(chunk.indices.type)
        single = len(codes) == 1  # Comparing is many times faster than looking up.
        chunks.append(
            pc.equal(chunk.indices, codes[0]) if single else pc.is_in(chunk.indices, codes)
        )
    return pa.chunked_array(chunks, pa.bool_()).fill_null(False)


def _first_rows(parquet: pq.ParquetFile, group: int, columns: list[str], count: int) -> pa.Table:
    """At least so many of a row group, whose rest is not decoded."""
    batches = []
    for batch in parquet.iter_batches(count, [group], columns, use_threads=False):
        batches.append(batch)
        if sum(map(len, batches)) >= count:
            break
    return pa.Table.from_batches(batches)


def _row_groups(parquet: pq.ParquetFile, column: str, values: Sequence[Any]) -> list[int]:
    """Those that may hold one of the sorted `values`."""
    position = parquet.schema.names.index(column)

    def may_hold(group: int) -> bool:
        statistics = parquet.metadata.row_group(group).column(position).statistics
        if statistics is None or not statistics.has_min_max:
            return True
        first = bisect_left(values, statistics.min)
        return first < len(values) and values[first] <= statistics.max

    return list(filter(may_hold, range(parquet.num_row_groups)))


def _with_file(store: Store, file: DataFile, work: Callable[[pq.ParquetFile], Result]) -> Result:
    """Raises DamagedFile, unless the file has a sound spare."""
    with storage_errors(store.url):
        for path in filter(None, (file.path, file.spare_path)):
            try:
                return _with_copy(store, file, path, work)
            except Exception as error:
                # Arrow reports bad bytes in many ways, and the checksum tells them from the rest.
                state = fault(store, file, path)
                if state is None:
                    raise
                if state == "missing" and _was_cleaned(store, file):
                    store.lost_a_race = True
                    raise LostRace from error
                store.damage.setdefault(file, DamagedFile(file, store.location(file), state))
    raise store.damage[file]


def _with_copy(
    store: Store, file: DataFile, path: str, work: Callable[[pq.ParquetFile], Result]
) -> Result:
    if file.size <= _CHECKED_BYTES:
        data = store.backend.read(path)
        if not _is_sound(data, file):
            raise ValueError("the checksum differs")
        opened = nullcontext(pa.BufferReader(data))
    else:
        opened = store.backend.for_arrow(path)
    coded = file.table in POINT_TABLES
    text = [field.name for field in SCHEMAS[file.table] if coded and field.type == pa.string()]
    with opened as source:
        metadata = pq.read_metadata(source)
        parquet = pq.ParquetFile(
            source,
            metadata=metadata,
            read_dictionary=[name for name in text if name in metadata.schema.names],
            pre_buffer=not store.is_local,
            page_checksum_verification=True,
        )
        return work(parquet)


def _was_cleaned(store: Store, file: DataFile) -> bool:
    """Whether a file is gone because the warehouse has moved on."""
    try:
        return all(file.name != each.name for each in store.head().files)
    except DamagedRecord:
        return False


def fault(store: Store, file: DataFile, path: str) -> str | None:
    """Whether this copy of a file is `missing` or `damaged`."""
    try:
        return None if _is_sound(store.backend.read(path), file) else "damaged"
    except FileNotFoundError:
        return "missing"


def _is_sound(data: bytes, file: DataFile) -> bool:
    return (len(data), zlib.crc32(data)) == (file.size, file.checksum)
