"""Print a relation in any format."""

import json
import re
import sys
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

from duckdb import DuckDBPyRelation

from runlake.cli.common import Format, printable_json
from runlake.cli.printing import tables
from runlake.display.text import printable_lines
from runlake.errors import UsageError
from runlake.outputs import replacing
from runlake.query.connection import Result
from runlake.query.delimited import delimited
from runlake.query.quoting import literal

_SUFFIXES = {f".{kind}": kind for kind in Format} | {
    ".tex": Format.latex,
    ".md": Format.markdown,
    ".ndjson": Format.jsonl,
    ".pq": Format.parquet,
}
_ROW_GROUP = 122_880
_STRING_OR_NONFINITE = r'("[^"\\]*(?:\\.[^"\\]*)*")|(NaN|-?Infinity)'


def print_relation(
    relation: DuckDBPyRelation | Result,
    format: Format | None = None,
    output: Path | None = None,
    *,
    header: bool = True,
    escape: bool = True,
) -> None:
    """Write to stdout, or to `output`, whose suffix gives the format if none is asked for."""
    result = relation if isinstance(relation, Result) else Result(relation)
    if format is None:
        format = _SUFFIXES.get(output.suffix.lower(), Format.table) if output else Format.table
    if format == Format.parquet:
        _write_parquet(result.relation, output)
    elif output is None:
        _write_text(result, format, sys.stdout, header, escape)
    else:
        with replacing(output) as path, path.open("w", encoding="utf-8", newline="") as stream:
            _write_text(result, format, stream, header, escape)


def _write_parquet(relation: DuckDBPyRelation, output: Path | None) -> None:
    if output is not None:
        with replacing(output) as path, path.open("wb") as stream:
            _stream_parquet(relation, stream)
    elif sys.stdout.isatty():
        raise UsageError("Parquet is binary: name a file with -o, or redirect the output.")
    else:
        _stream_parquet(relation, sys.stdout.buffer)


def _stream_parquet(relation: DuckDBPyRelation, stream: BinaryIO) -> None:
    """Through pyarrow, which can write to a pipe and keeps names that differ only in case."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    reader = relation.to_arrow_reader(_ROW_GROUP)
    # With statistics on a float column, DuckDB's isnan() misses its NaNs.
    counted = [field.name for field in reader.schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(
        stream, reader.schema, compression="zstd", write_statistics=counted
    ) as writer:
        for batch in reader:
            writer.write_batch(batch)


def _write_text(result: Result, format: Format, stream: TextIO, header: bool, escape: bool) -> None:
    terminal = stream.isatty()
    harmless = printable_json if format in (Format.json, Format.jsonl) else printable_lines
    if isinstance(stream, TextIOWrapper) and not terminal:
        stream.reconfigure(encoding="utf-8", newline="")
    if format == Format.table and result.relation.columns == ["explain_key", "explain_value"]:
        chunks: Iterator[str] = (printable_lines(plan) for _, plan in result.relation.fetchall())
    elif format == Format.table:
        chunks = tables.fitted_table(result, header) if terminal else tables.table(result, header)
    elif format == Format.markdown:
        chunks = tables.markdown(result, header)
    elif format == Format.latex:
        from runlake.cli.printing.latex import latex

        chunks = latex(result, header)
    elif format in (Format.json, Format.jsonl):
        chunks = _json(result, lines=format == Format.jsonl)
    else:
        chunks = delimited(result, "," if format == Format.csv else "\t", header, escape)
    for chunk in chunks:
        stream.write(harmless(chunk) if terminal else chunk)


def _json(result: Result, *, lines: bool) -> Iterator[str]:
    relation = result.relation
    keys: list[str] = []
    members = []
    for place, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        key, repeat = name, 0
        while key in keys or (repeat and key in relation.columns):
            repeat += 1
            key = f"{name}_{repeat}"
        keys.append(key)
        value = f"#{place}"
        if kind.id.startswith("timestamp"):
            iso = f"regexp_replace({value}::varchar, ' ', 'T')"
            value = rf"regexp_replace({iso}, '(:\d\d(\.\d+)?[+-]\d\d)$', '\1:00')"
        start = ("{" if place == 1 else ",") + json.dumps(key, ensure_ascii=False) + ":"
        members.append(f"{literal(start)}, coalesce(to_json({value})::varchar, 'null')")
    between = "\n" if lines else ",\n"
    started = False
    for rows in result.batches(f"concat({', '.join(members)}, '}}')"):
        text = between.join([row[0] for row in rows])
        if "NaN" in text or "Infinity" in text:
            text = re.sub(_STRING_OR_NONFINITE, lambda found: found[1] or f'"{found[2]}"', text)
        yield text + "\n" if lines else (between if started else "[") + text
        started = True
    if not lines:
        yield "]\n" if started else "[]\n"
