"""Queries on one commit of a warehouse."""

import re
from collections.abc import Mapping
from copy import copy
from typing import Any

import duckdb

from runlake.config import Config
from runlake.errors import RunlakeError, UsageError
from runlake.query.catalog import Catalog
from runlake.query.connection import Result
from runlake.query.library import words
from runlake.query.logged_names import PREFIXES, LoggedNames
from runlake.query.parameters import Params, as_fitting, as_text, by_name
from runlake.query.quoting import identifier
from runlake.query.restrictions import Restriction, find_restrictions
from runlake.store.store import Store

_READS_CATALOG = re.compile(
    r"\bshow\s+(all\s+)?tables\b|\b(show|describe)\s*(;|$)|\bshow_tables|\binformation_schema\b"
    r"|\b(duckdb|sqlite|pg)_[a-z]|\bexport\s+database\b",
    re.IGNORECASE,
)
_DEFINES = (
    r'(?i)\b(?:view|table|macro|function)\s+(?:if\s+(?:not\s+)?exists\s+)?(?:"?\w+"?\.)*"?(\w+)'
)
_COMPARES_RUN = r"""(?i)\brun[\s")]*(=|in\b|/\*|--)|=[\s(]*[\w".]*\brun\b"""
_LEAVES_NOTHING = r"(?i)\s*(copy|explain|export|pivot|from|select|with|$)"
_CHANGES_NAMES = r"(?i)\b(use|schema|search_path|default_collation)\b"


class Session:
    """Every query sees the commit that was the head when the session began."""

    def __init__(
        self,
        store: Store,
        config: Config,
        *,
        sealed_mb: int | None = None,
        unique_names: bool = False,
    ) -> None:
        self.catalog = Catalog(store, config.directions, sealed_mb, unique_names)
        self._connection = self.catalog.connection
        self._names_changed = False
        # Whether a statement has made or set something that later ones could use.
        self.has_state = False

    def branch(self) -> "Session":
        """One for queries that only read, which shares the views that this one has created."""
        other = copy(self)
        other.catalog = self.catalog.branch()
        other._connection = other.catalog.connection
        return other

    def register(self, name: str, table: object) -> None:
        """Let queries read a data frame, an Arrow table or another query's result."""
        if name.lower() in self.catalog.library.names:
            raise UsageError(f"{name!r} is one of runlake's relations; choose another name.")
        try:
            # It may be another connection's.
            rows = table.to_arrow_table() if isinstance(table, duckdb.DuckDBPyRelation) else table
            self._connection.register(name, rows)
        except duckdb.InvalidInputException as error:
            raise UsageError(
                f"The table {name!r} is a {type(table).__name__}. Give a pandas or Polars frame, "
                "an Arrow table or a query's result."
            ) from error

    def sql(
        self, query: str, params: Params = None, dialect: str | None = None
    ) -> duckdb.DuckDBPyRelation:
        """Run the statements of `query`. The last, if it only reads, runs when it is read."""
        return self.result(query, params, dialect).relation

    def result(self, query: str, params: Params = None, dialect: str | None = None) -> Result:
        """As `sql`, for a caller that wants the rows to stream."""
        if re.search("[\0\ud800-\udfff]", query):
            raise UsageError("The query holds a NUL, or bytes that are not UTF-8.")
        if dialect:
            from runlake.query.dialects import to_duckdb

            query = to_duckdb(query, dialect)
        try:
            statements = self._connection.extract_statements(query)
            if not statements:
                raise UsageError("The query is empty.")
            for statement in statements:
                given = by_name(params, statement.named_parameters)
                relation, values = self._run(statement.query, given)
                if statement.type != duckdb.StatementType.SELECT:
                    self._note_changes(statement.query)
                    self.has_state |= not re.match(_LEAVES_NOTHING, statement.query)
        except duckdb.IOException as error:
            from runlake.query.messages import without_excerpt

            raise RunlakeError(without_excerpt(str(error))) from error
        except duckdb.Error as error:
            raise RunlakeError(str(error).strip()) from error
        if statement.type != duckdb.StatementType.SELECT:
            return Result(relation)
        return Result(relation, self._connection, values)

    def close(self) -> None:
        self._connection.close()

    def _run(
        self, statement: str, given: Mapping[str, Any]
    ) -> tuple[duckdb.DuckDBPyRelation, dict[str, Any]]:
        values = as_fitting(given, statement, self.catalog.library)
        try:
            return self._with_logged_columns(statement, values), values
        except duckdb.BinderException:
            # As in starts_with(run, $year).
            text = as_text(given)
            if all(type(text[name]) is type(value) for name, value in values.items()):
                raise
            return self._with_logged_columns(statement, text), text

    def _with_logged_columns(
        self, statement: str, values: dict[str, Any]
    ) -> duckdb.DuckDBPyRelation:
        """sqlglot is slow to import, so DuckDB gets the first try wherever that is safe."""
        tables = words(statement) & PREFIXES.keys()
        restrictions = self._restrictions(statement, values)
        limits = [found.runs or () for found in restrictions if found.name == "steps"]
        names = LoggedNames(self.catalog, frozenset().union(*limits))
        rewritten = statement
        try:
            failure = None
            if not names.may_shadow(statement, tables):
                try:
                    return self._bind(statement, values, restrictions)
                except duckdb.BinderException as error:
                    if not tables:
                        raise
                    failure = error
            from runlake.query.logged_columns import with_logged_columns

            rewritten = with_logged_columns(statement, self.catalog, names)
            if failure and rewritten == statement:
                raise failure
            return self._bind(rewritten, values, self._restrictions(rewritten, values))
        except (duckdb.BinderException, duckdb.CatalogException, duckdb.InvalidInputException) as e:
            from runlake.query.messages import explain, without_excerpt

            relations = self.catalog.library.public_names()
            if message := explain(str(e), statement, tables, names, relations):
                raise RunlakeError(message) from e
            if restrictions or rewritten != statement:
                e.args = (without_excerpt(str(e)),)
            raise

    def _note_changes(self, statement: str) -> None:
        """Once a name of ours means something else, only DuckDB knows what a query reads."""
        taken = {name.lower() for name in re.findall(_DEFINES, statement)}
        self.catalog.redefined |= taken.intersection(self.catalog.library.names)
        if self.catalog.redefined or re.search(_CHANGES_NAMES, statement):
            self._names_changed = True

    def _restrictions(self, statement: str, values: dict[str, Any]) -> list[Restriction]:
        library = self.catalog.library
        named = filter(None, map(library.get, words(statement)))
        may_apply = re.search(_COMPARES_RUN, statement) or any(d.kind == "macro" for d in named)
        if self._names_changed or not may_apply:
            return []
        return find_restrictions(self._connection, library, statement, values)

    def _bind(
        self, statement: str, values: dict[str, Any], restrictions: list[Restriction]
    ) -> duckdb.DuckDBPyRelation:
        """Each restricted relation becomes a subquery over the files of its runs."""
        text = statement.encode()
        untouched, pieces, position = [], [], 0
        for start, end, name, alias, runs in restrictions:
            untouched.append(text[position:start].decode())
            narrowed = f"({self.catalog.narrowed(name, runs)} from {text[start:end].decode()})"
            pieces += [untouched[-1], f"{narrowed} as {identifier(alias)}"]
            position = end
        rest = text[position:].decode()
        self.catalog.create(words(" ".join([*untouched, rest])))
        if _READS_CATALOG.search(statement):
            self.catalog.create(self.catalog.library.names)
        return self._connection.sql("".join([*pieces, rest]), params=values or None)
