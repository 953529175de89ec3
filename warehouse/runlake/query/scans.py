"""SQL that reads a stored table's files."""

import re
from collections.abc import Sequence

from runlake.query.quoting import literal, unglobbed
from runlake.store.snapshot import DataFile
from runlake.store.store import Store
from runlake.store.tables import COLUMNS

BUCKET_PROTOCOL = "warehouse"

# As the files in runlake_sql/tables read the mirror, so that they also run by themselves.
_MIRROR_SCAN = re.compile(r"read_parquet\('\w+/\*/\*\.parquet'[^)]*\)")
# Not DuckDB's Hive support: that lets a folder `run=3` above the warehouse replace a column.
_PROJECT = "url_decode(regexp_extract(filename, 'project=([^/\\\\]*)[/\\\\][^/\\\\]*$', 1))"
# A schema that is cast from text binds faster than one that is built of expressions.
_SCHEMA_TYPE = "map(varchar, struct(name varchar, type varchar, default_value varchar))"
_NEWEST_OF_A_RUN = " qualify filename = max(filename) over (partition by number)"


def with_scan(definition: str, scan: str) -> str:
    """A table's definition, reading from `scan`."""
    return _MIRROR_SCAN.sub(lambda _: scan, definition)


def scan_files(store: Store, table: str, files: Sequence[DataFile], served: bool = False) -> str:
    """A subquery with the rows of `files`; if `served`, as `BucketFiles` gives them."""
    paths = [
        f"{BUCKET_PROTOCOL}://{file.path}" if served else store.location(file)
        for file in files
        if file.rows
    ]
    if not paths:
        return no_rows(table)
    # With the schema given, DuckDB opens no file before it needs rows.
    schema = ", ".join(
        f'{name}={{name: {name}, type: "{kind}", default_value: NULL}}'
        for name, kind, _ in COLUMNS[table]
    )
    listed = ", ".join(literal(unglobbed(path)) for path in paths)
    # A dropped row of `_runs` has been replaced in a later file, or its number has no rows.
    newest = _NEWEST_OF_A_RUN if table == "_runs" and any(file.dropped for file in files) else ""
    return _scan(f"[{listed}], schema = '{{{schema}}}'::{_SCHEMA_TYPE}", only=newest)


def no_rows(table: str) -> str:
    nulls = ", ".join(f'null::{column.type} as "{column.name}"' for column in COLUMNS[table])
    return f"(select null::varchar as project, {nulls} where false)"


def mirror_glob(root: str, table: str) -> str:
    return f"{unglobbed(root)}/{table}/*/*.parquet"


def scan_glob(glob: str, table: str, optional: bool = False) -> str:
    """A subquery with the rows of the files that `glob`, an expression, matches when it is run."""
    # Files of an earlier release lack the columns added since.
    found = _scan(f"{glob}, union_by_name = true", optional)
    return f"(from {found} union all by name from {no_rows(table)})"


def _scan(arguments: str, optional: bool = False, only: str = "") -> str:
    arguments += ", hive_partitioning = false, filename = true"
    rows = f"read_parquet({arguments})"
    if optional:
        # With no file there is no column `filename` either.
        nothing = "select null::varchar as filename where false"
        rows = f"(from read_parquet({arguments}, allow_empty = true) union all by name {nothing})"
    return f"(select {_PROJECT} as project, * exclude (filename) from {rows}{only})"
