"""The metrics and settings that can stand as columns of `steps` and `runs`."""

import re
from functools import cache
from typing import Any, NamedTuple

from runlake.query.catalog import Catalog, Runs
from runlake.query.library import Definition
from runlake.query.quoting import identifier, literal
from runlake_ingest.schemas import TABLES

PREFIXES = {"steps": "metric:", "runs": "config:"}
FIXED = {table: {"project", *(c.name for c in TABLES[table].columns)} for table in PREFIXES}
# Settings that are named like a column of another table, and that `runs` in a subquery keeps.
KEPT_BY_RUNS = {"lr"}

_IDENTITY = {"project", "run_id", "run"}
_HELD = FIXED["steps"] - _IDENTITY - {"step", "epoch", "time"}
_PLAIN = r"[a-z_][a-z0-9_]*"
_RUNS_IN_SUBQUERY = r"(?is)\(\s*(select|from|with)\b.*\bruns\b"


class Logged(NamedTuple):
    table: str
    name: str


class LoggedNames:
    """`runs` are the only runs whose steps a query reads, if that is known."""

    def __init__(self, catalog: Catalog, runs: Runs | None = None) -> None:
        self._catalog = catalog
        # A query about one run opens other runs' files only for a name that its own lack.
        self._reaches = [runs, None] if runs else [None]
        self._rows = cache(self._fetch)

    def may_shadow(self, statement: str, tables: set[str]) -> bool:
        """Whether DuckDB might bind one of our names to another column, with no error."""
        spelled = set(re.findall(r"\w+", statement))
        if KEPT_BY_RUNS & spelled and re.search(_RUNS_IN_SUBQUERY, statement):
            return True
        return any(
            self.exact(table, word)
            for table in tables
            for word in spelled - FIXED[table]
            if word.lower() in FIXED[table]
        )

    def exact(self, table: str, spelled: str) -> Logged | None:
        name = spelled.removeprefix(PREFIXES[table])
        text = literal(name)
        if table == "runs":
            found = self._exists("configs", f"key = {text} or param = {text}", None)
        elif spelled.lower() in FIXED[table]:
            # `LOSS` is the fixed column, unless a metric is kept apart under that very name.
            found = spelled.lower() not in _IDENTITY and any(
                name in self._metrics(runs) for runs in self._reaches
            )
        else:
            found = any(
                name in self._metrics(runs)
                or self._exists("metrics", f"phase = 'train' and key = {text}", runs)
                for runs in self._reaches
            )
        return Logged(table, name) if found else None

    def in_any_case(self, table: str, spelled: str) -> Logged | None:
        """The only name that differs from `spelled` in case alone."""
        name = spelled.removeprefix(PREFIXES[table]).lower()
        alike = [known for known in self.names(table) if known.lower() == name]
        return Logged(table, alike[0]) if len(alike) == 1 else None

    def names(self, table: str, *, keys: bool = False) -> set[str]:
        """All there are. The keys of metrics cost a scan."""
        if table == "runs":
            return self._distinct("key", "configs") | self._distinct("param", "configs")
        logged = self._distinct("key", "metrics", "phase = 'train'") if keys else set()
        return self._metrics(None) | logged

    def columns(self, table: str) -> list[str]:
        """How to write each name, other than the metrics that fixed columns hold."""
        reserved = (
            "select keyword_name from duckdb_keywords() where keyword_category <> 'unreserved'"
        )
        keywords = {word for (word,) in self._rows(reserved)}
        names = self.names(table) - (_HELD if table == "steps" else set())
        spelled = [
            PREFIXES[table] * (name in FIXED[table] or name.lower() in _IDENTITY) + name
            for name in sorted(names)
        ]
        return [
            name if re.fullmatch(_PLAIN, name) and name not in keywords else identifier(name)
            for name in spelled
        ]

    def is_evaluation(self, name: str) -> bool:
        return self._exists("evals", f"{literal(name)} in (metric, key)", None)

    def is_run(self, name: str) -> bool:
        return self._exists("runs", f"run = {literal(name)}", None)

    def define(self, table: str, columns: dict[str, Logged], *, in_order: bool) -> str:
        """Add a view of `table` with these columns too, and return its name."""
        selected, joins = ["fixed.*"], []
        for place, (column, logged) in enumerate(sorted(columns.items())):
            selected.append(f"logged{place}.value as {identifier(column)}")
            rows, keys = (
                (_metric_rows(logged.name), "run_id, step")
                if table == "steps"
                else (self._setting_rows(logged.name), "run_id")
            )
            joins.append(f"left join ({rows}) as logged{place} using ({keys})")
        body = f"select {', '.join(selected)} from {table} as fixed {' '.join(joins)}"
        if in_order:
            body += " order by fixed.run" + (", fixed.step" if table == "steps" else "")
        name = f"{table}_{hash(body) % 16**12:012x}"
        text = f"-- @per-run\ncreate view {name} as {body}"
        self._catalog.library.add(Definition(name, "view", text))
        return name

    def _setting_rows(self, name: str) -> str:
        named = f"(key = {literal(name)} or param = {literal(name)})"
        is_text = self._exists("configs", f"{named} and value is not null and number is null", None)
        return (
            f"select run_id, first({'value' if is_text else 'number'} "
            f"order by key <> {literal(name)}, key, source) as value "
            f"from configs where {named} group by run_id"
        )

    def _metrics(self, runs: Runs | None) -> set[str]:
        return self._distinct("metric", "summaries", "phase = 'train'", runs)

    def _distinct(
        self, column: str, table: str, where: str = "true", runs: Runs | None = None
    ) -> set[str]:
        query = f"select distinct {column} from {self._catalog.scan(table, runs)} where {where}"
        return {name for (name,) in self._rows(query) if name is not None}

    def _exists(self, table: str, where: str, runs: Runs | None) -> bool:
        scan = self._catalog.scan(table, runs)
        return bool(self._rows(f"select 1 from {scan} where {where} limit 1"))

    def _fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self._catalog.connection.execute(query).fetchall()


def _metric_rows(name: str) -> str:
    """One series for each run: by common name before key, and the one without a task first."""
    text = literal(name)
    points = "select run_id, step, value, metric, task from metrics where phase = 'train'"
    # Two scans, since Parquet's statistics cannot skip for an `or` over two columns.
    return (
        "select run_id, step, any_value(value) as value from ("
        f"from ({points} and metric = {text} "
        f"union all {points} and key = {text} and metric <> {text}) "
        "qualify rank() over "
        f"(partition by run_id order by metric <> {text}, task nulls first, metric) = 1"
        ") group by run_id, step"
    )
