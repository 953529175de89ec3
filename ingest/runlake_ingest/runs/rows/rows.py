"""Rows of many runs, gathered cheaply and turned into one Arrow table at the end."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from runlake_ingest.model.arrow_schemas import SCHEMAS
from runlake_ingest.model.points import MISSING, Ints, Mask
from runlake_ingest.runs.reconcile.inputs import Curve, Origin

POINT_TABLES = ("metrics", "superseded", "evals")
# The most rows in one piece: a Parquet row group, as DuckDB likes them.
SLICE_ROWS = 122_880
_ALL = slice(None)


class RunName(NamedTuple):
    run_id: str
    run: str


class Figures(NamedTuple):
    """A column of `steps`. NaN is a value there, so `present` says which cells are not NULL."""

    values: NDArray[Any]
    present: Mask


class StepRows(NamedTuple):
    size: int
    columns: dict[str, Figures]


# What a run adds to a table: a curve, rows of `steps`, or plain rows without the run's name.
Rows = Curve | StepRows | list[tuple[Any, ...]]


def length(rows: Rows) -> int:
    if isinstance(rows, Curve):
        return len(rows.points)
    return rows.size if isinstance(rows, StepRows) else len(rows)


def chosen(rows: Rows, places: Ints) -> Rows:
    if isinstance(rows, Curve):
        return rows.part(places)
    if isinstance(rows, StepRows):
        columns = {n: Figures(c.values[places], c.present[places]) for n, c in rows.columns.items()}
        return StepRows(len(places), columns)
    return [rows[place] for place in places]


def to_arrow(table: str, gathered: Sequence[tuple[RunName, Any]]) -> pa.Table:
    schema = SCHEMAS[table]
    counts = np.array([length(rows) for _, rows in gathered], np.int64)
    columns = {
        "run_id": repeated_text([name.run_id for name, _ in gathered], counts),
        "run": repeated_text([name.run for name, _ in gathered], counts),
    }
    pieces = [rows for _, rows in gathered]
    fields = list(schema)[len(columns) :]
    if table in POINT_TABLES:
        columns |= _point_columns(pieces, fields, counts)
    elif table == "steps":
        columns |= {field.name: _step_column(pieces, field) for field in fields}
    else:
        cells = zip(*(row for rows in pieces for row in rows), strict=True)
        columns |= {f.name: pa.array(c, f.type) for f, c in zip(fields, cells, strict=True)}
    return pa.table({name: columns[name] for name in schema.names})


def _step_column(pieces: list[StepRows], field: pa.Field) -> pa.Array:
    if not any(field.name in rows.columns for rows in pieces):
        return pa.nulls(sum(rows.size for rows in pieces), field.type)
    kind = np.float64 if pa.types.is_floating(field.type) else np.int64
    filled = [
        rows.columns.get(field.name)
        or Figures(np.zeros(rows.size, kind), np.zeros(rows.size, np.bool_))
        for rows in pieces
    ]
    values, present = (np.concatenate(column) for column in zip(*filled, strict=True))
    return with_nulls(values, field.type, present)


def _point_columns(
    curves: list[Curve], fields: list[pa.Field], counts: NDArray[Any]
) -> dict[str, pa.Array]:
    origins, places, lengths = _stretches(curves)
    columns = {}
    for field in fields:
        name = field.name
        if name in ("phase", "task", "key"):
            column = repeated_text([getattr(o.series, name) for o in origins], lengths, places)
        elif name in ("metric", "source"):
            column = repeated_text([getattr(origin, name) for origin in origins], lengths, places)
        elif name in ("rank", "shots"):
            column = repeated_integers([getattr(o.series, name) for o in origins], lengths, places)
        elif name == "reason":
            column = repeated_text([curve.reason for curve in curves], counts)
        elif name == "attempt":
            column = _attempts(curves, counts)
        elif all(getattr(curve.points, name) is None for curve in curves):
            column = pa.nulls(int(counts.sum()), field.type)
        else:
            values = np.concatenate([curve.points.filled(name) for curve in curves])
            column = (without_nulls if name in ("value", "record") else with_nulls)(
                values, field.type
            )
        columns[name] = column
    return columns


def _stretches(curves: list[Curve]) -> tuple[list[Origin], Ints, Ints]:
    """All origins, and for each stretch of points with one of them, its place and their number."""
    origins: list[Origin] = []
    places: list[Any] = []
    lengths: list[Any] = []
    for curve in curves:
        if curve.origin is None:
            places.append([len(origins)])
            lengths.append([len(curve.points)])
            origins.append(curve.origins[0])
            continue
        starts = np.flatnonzero(np.diff(curve.origin, prepend=MISSING // 2))
        used, own = np.unique(curve.origin[starts], return_inverse=True)
        places.append(len(origins) + own)
        lengths.append(np.diff(starts, append=len(curve.origin)))
        origins += (curve.origins[number] for number in used.tolist())
    return origins, np.concatenate(places), np.concatenate(lengths)


def _attempts(curves: list[Curve], counts: NDArray[Any]) -> pa.Array:
    attempts = np.zeros(int(counts.sum()), np.int64)
    for curve, end in zip(curves, np.cumsum(counts).tolist(), strict=True):
        if not isinstance(curve.attempt, int) or curve.attempt:
            attempts[end - len(curve.points) : end] = curve.attempt
    return without_nulls(attempts, pa.int64())


def with_nulls(values: NDArray[Any], kind: pa.DataType, present: Mask | None = None) -> pa.Array:
    """`MISSING`, or NaN among floats, is NULL, unless `present` says which cells are."""
    if present is None:
        present = ~np.isnan(values) if values.dtype.kind == "f" else values != MISSING
    validity = None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(kind, len(values), [validity, data])


def without_nulls(values: NDArray[Any], kind: pa.DataType) -> pa.Array:
    return pa.Array.from_buffers(
        kind, len(values), [None, pa.py_buffer(np.ascontiguousarray(values))]
    )


def repeated_text(
    texts: Sequence[str | None], counts: NDArray[Any], places: Ints | slice = _ALL
) -> pa.Array:
    """The texts at these places, each so many times, as a dictionary column."""
    codes: dict[str, int] = {}
    indices = np.array(
        [-1 if t is None else codes.setdefault(t, len(codes)) for t in texts], np.int32
    )
    spread = np.repeat(indices[places], counts)
    known = (
        with_nulls(spread, pa.int32(), spread >= 0)
        if None in texts
        else without_nulls(spread, pa.int32())
    )
    return pa.DictionaryArray.from_arrays(known, pa.array(list(codes), pa.string()), safe=False)


def repeated_integers(
    numbers: Sequence[int | None], counts: NDArray[Any], places: Ints
) -> pa.Array:
    if all(number is None for number in numbers):
        return pa.nulls(int(counts.sum()), pa.int64())
    filled = np.array([MISSING if number is None else number for number in numbers], np.int64)
    return with_nulls(np.repeat(filled[places], counts), pa.int64())
