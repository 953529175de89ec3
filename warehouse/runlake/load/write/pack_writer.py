"""Gather the rows of many runs into data files."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from runlake.store import encoding, packs
from runlake.store.snapshot import DataFile
from runlake.store.store import Store
from runlake.store.tables import FULL_ROWS
from runlake_ingest.model.points import Mask
from runlake_ingest.runs.reconcile.inputs import Curve
from runlake_ingest.runs.rows.rows import Rows, RunName, chosen, length, to_arrow

# To get at one run's rows, a reader decodes those before them in their row group.
_GROUP_PIECES = 256
# A run that fills several files has one worker, so other cores would be idle.
_THREADS = 2


class _Held(NamedTuple):
    number: int
    name: RunName
    rows: Rows


class PackWriter:
    """Gathers rows of many runs, and writes a file whenever a table has enough for one.

    Runs must come in order of name, and each run's rows in the order they are stored.
    """

    def __init__(self, store: Store, commit: int, project: str) -> None:
        self._store = store
        self._commit = commit
        self._project = project
        self._held: dict[str, list[_Held]] = defaultdict(list)
        self._counts: dict[str, int] = defaultdict(int)
        self._files: list[DataFile] = []
        self._threads = ThreadPoolExecutor(_THREADS)
        self._under_way: dict[str, list[Future[DataFile]]] = defaultdict(list)

    def add(
        self, table: str, number: int, name: RunName, rows: Rows, only: Mask | None = None
    ) -> None:
        if only is not None:
            rows = chosen(rows, np.flatnonzero(only))
        if not length(rows):
            return
        if self._held[table] and self._counts[table] + length(rows) > FULL_ROWS[table]:
            self._start(table)
        self._held[table].append(_Held(number, name, rows))
        self._counts[table] += length(rows)
        if self._counts[table] >= FULL_ROWS[table]:
            self._start(table)

    def close(self) -> list[DataFile]:
        with self._threads:
            for table in list(self._held):
                if self._under_way:
                    self._start(table)
                else:
                    self._files.append(self._write(table, self._take(table)))
            writings = chain.from_iterable(self._under_way.values())
            return self._files + [writing.result() for writing in writings]

    def _start(self, table: str) -> None:
        under_way = self._under_way[table]
        if len(under_way) >= _THREADS:
            # The oldest, so that a curve's files are listed in the order of its steps.
            self._files.append(under_way.pop(0).result())
        under_way.append(self._threads.submit(self._write, table, self._take(table)))

    def _take(self, table: str) -> list[_Held]:
        self._counts[table] = 0
        return self._held.pop(table)

    def _write(self, table: str, held: list[_Held]) -> DataFile:
        # Ordering whole curves by metric sorts the points without touching one.
        held.sort(key=_metric)
        rows: pa.Table | Iterator[pa.Table] = (
            to_arrow(table, [(each.name, each.rows) for each in group]) for group in _groups(held)
        )
        if table == "summaries":
            rows = packs.in_order(table, pa.concat_tables(rows))
        numbers = {each.number for each in held}
        return packs.write(self._store, self._commit, table, self._project, rows, numbers)


def _metric(held: _Held) -> str:
    return held.rows.origins[0].metric if isinstance(held.rows, Curve) else ""


def _groups(held: list[_Held]) -> Iterator[list[_Held]]:
    """About a row group at a time."""
    group: list[_Held] = []
    count = 0
    for each in held:
        full = count + length(each.rows) > encoding.ROW_GROUP_ROWS
        may_end = group and count >= encoding.SMALLEST_GROUP_ROWS
        is_done = may_end and (len(group) >= _GROUP_PIECES or _metric(each) != _metric(group[-1]))
        if group and (full or is_done):
            yield group
            group, count = [], 0
        group.append(each)
        count += length(each.rows)
    yield group
