"""The paths of a listing, among which those of the catalog are looked up in bulk."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake.load.catalog_table import among, as_array, as_list
from runlake_ingest.model.points import Ints

# To hash this many paths costs as much as to search for one.
_WIDEST_STRETCH = 10


class ListedPaths:
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        self._array = as_array(paths)
        self._is_sorted = pc.all(pc.less(self._array[:-1], self._array[1:])).as_py()

    def among(self, wanted: Collection[str]) -> list[int]:
        """The places of these paths, in rising order."""
        if not self._is_sorted or _WIDEST_STRETCH * len(wanted) > len(self.paths):
            return as_list(pc.indices_nonzero(among(self._array, wanted)))
        return sorted(place for place in map(self._place, wanted) if place >= 0)

    def places(self, column: pa.ChunkedArray) -> Ints:
        """For each cell, its first place among the paths, or -1."""
        if not self._is_sorted:
            return _places_in(self._array, column)
        chunks = filter(len, column.chunks)
        return np.concatenate([np.empty(0, np.int64), *map(self._places_nearby, chunks)])

    def _places_nearby(self, cells: pa.Array) -> Ints:
        """A catalog file mostly holds a stretch of the listing, which spares a large hash table."""
        paths = self.paths
        start = bisect_left(paths, cells[0].as_py())
        if cells.equals(self._array.slice(start, len(cells))):
            return np.arange(start, start + len(cells))
        span = pc.min_max(cells).as_py()
        start, end = bisect_left(paths, span["min"]), bisect_right(paths, span["max"])
        if end - start <= _WIDEST_STRETCH * len(cells):
            places = _places_in(self._array[start:end], cells)
            return np.where(places < 0, -1, start + places)
        return np.array(list(map(self._place, as_list(cells))))

    def _place(self, path: str) -> int:
        """Among sorted paths, or -1."""
        place = bisect_left(self.paths, path)
        return place if self.paths[place : place + 1] == [path] else -1


def _places_in(paths: pa.Array, cells: pa.Array | pa.ChunkedArray) -> Ints:
    return np.asarray(pc.index_in(cells, paths).fill_null(-1), np.int64)
