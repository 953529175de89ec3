"""A table of the catalog, whose columns are decoded only when they are asked for."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, chain, count
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from runlake.store import packs
from runlake.store.snapshot import DataFile
from runlake.store.store import Store

# The columns that repeat a field of `entry`: that field, and its value where it is left out.
_REPEATED: dict[tuple[str, str], tuple[str, Any]] = {
    ("_files", "awaits"): ("awaits", []),
    ("_files", "project_name"): ("project", ""),
    ("_runs", "path"): ("path", ""),
    ("_runs", "files"): ("files", []),
    ("_runs", "points"): ("points", 0),
    ("_runs", "ties"): ("ties", ""),
}


class _Holder:
    """One of the table's files. All but `details` can be had after a later commit cleans it."""

    def __init__(self, store: Store, file: DataFile) -> None:
        self.file = file
        self._columns: dict[str, pa.Array] = {}
        self._rows: dict[str, dict[str, int]] = {}
        held = packs.held(store, file)
        self._read = held or (lambda names: packs.read(store, file, names))
        if not held:
            self.load([name for name in packs.SCHEMAS[file.table].names if name != "details"])

    def load(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if name not in self._columns]:
            for name, column in zip(missing, self._read(missing).columns, strict=True):
                self._columns[name] = self._filled(name, column)

    def lacks(self, names: Sequence[str]) -> bool:
        return any(name not in self._columns for name in names)

    def column(self, name: str) -> pa.Array:
        if name not in self._columns:
            self.load([name])
        return self._columns[name]

    def rows_by(self, name: str) -> dict[str, int]:
        if name not in self._rows:
            self._rows[name] = dict(zip(as_list(self.column(name)), count()))
        return self._rows[name]

    def _filled(self, name: str, column: pa.ChunkedArray) -> pa.Array:
        """Format 1 has the field only in `entry`."""
        if not column.null_count or (self.file.table, name) not in _REPEATED:
            return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        entries = map(msgspec.json.decode, self.column("entry").to_pylist())
        field, default = _REPEATED[self.file.table, name]
        return pa.array([entry.get(field, default) for entry in entries], column.type)


class CatalogTable:
    """A row is known by its place, counted through all the files."""

    def __init__(self, store: Store, table: str, files: list[DataFile]) -> None:
        self._store = store
        self._table = table
        self._spans: dict[str, list[tuple[int, str, str]]] = {}
        self._last_found: list[int] = []
        self._holders = store.backend.each(lambda file: _Holder(store, file), files)
        self._starts = [0, *accumulate(file.rows for file in files)]

    def __len__(self) -> int:
        return self._starts[-1]

    def whereabouts(self, place: int) -> tuple[DataFile, int]:
        """The file with this row, and its place there."""
        number = self._number(place)
        return self._holders[number].file, place - self._starts[number]

    def cells(self, place: int, *names: str) -> list[Any]:
        number = self._number(place)
        holder, row = self._holders[number], place - self._starts[number]
        return [holder.column(name)[row].as_py() for name in names]

    def load(self, names: Sequence[str], places: Iterable[int] | None = None) -> None:
        """Saves time, as several columns and several files are read at once."""
        numbers = range(len(self._holders)) if places is None else {*map(self._number, places)}
        holders = (self._holders[number] for number in numbers)
        self._store.backend.each(lambda h: h.load(names), [h for h in holders if h.lacks(names)])

    def column(self, name: str) -> pa.ChunkedArray:
        self.load([name])
        chunks = [holder.column(name) for holder in self._holders]
        return pa.chunked_array(chunks, packs.SCHEMAS[self._table].field(name).type)

    def values(self, name: str, only: pa.ChunkedArray | None = None) -> list[Any]:
        column = self.column(name)
        return as_list(column if only is None else column.filter(only))

    def items(self, name: str, key: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        """Side by side: the `key` of a row, and an item of its list in the column `name`."""
        lists = self.column(name)
        return self.column(key).take(pc.list_parent_indices(lists)), pc.list_flatten(lists)

    def keys_with(self, name: str, key: str, wanted: Collection[str]) -> list[str]:
        """The `key` of each row whose list in the column `name` has a wanted item."""
        lists = self.column(name)
        rows = pc.list_parent_indices(lists).filter(among(pc.list_flatten(lists), wanted))
        return [self.cells(place, key)[0] for place in as_list(rows)]

    def find(self, name: str, text: str) -> int | None:
        """For a column that the rows are sorted by, so that few files need a look."""
        # Most searches come in order, so the file that had the last one has this one too.
        for number in chain(self._last_found, self._spanning(name, text)):
            if (row := self._holders[number].rows_by(name).get(text)) is not None:
                self._last_found = [number]
                return self._starts[number] + row
        return None

    def _spanning(self, name: str, text: str) -> Iterator[int]:
        if name not in self._spans:
            self.load([name])
            spans = (pc.min_max(holder.column(name)).as_py() for holder in self._holders)
            self._spans[name] = [(n, s["min"], s["max"]) for n, s in enumerate(spans) if s["min"]]
        yield from [n for n, least, greatest in self._spans[name] if least <= text <= greatest]

    def _number(self, place: int) -> int:
        return bisect_right(self._starts, place) - 1


def as_list(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    # Many times faster than `to_pylist`.
    values: list[Any] = column.to_numpy(zero_copy_only=False).tolist()
    return values


def as_array(texts: Collection[str]) -> pa.Array:
    return pa.array(list(texts), pa.string())


def among(column: pa.Array | pa.ChunkedArray, texts: Collection[str]) -> pa.ChunkedArray:
    return pc.is_in(column, as_array(texts))
