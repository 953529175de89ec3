"""The list of runs, with the settings in which they differ."""

import re
from collections.abc import Sequence

from runlake.query.logged_names import Logged, LoggedNames
from runlake.query.quoting import identifier
from runlake.query.session import Session
from runlake_ingest.schemas import PROJECT, TABLES

_OUTCOME = ("run", "project", "status", "last_step", "final_loss", "best_eval_loss")
_ORIGIN = ("max_steps", "framework", "started_at", "tags")
_PROGRESS = ("progress", "eta_at")
_FIXED = {column.name for column in (PROJECT, *TABLES["runs"].columns)}
_SETTINGS_IN_TABLE = 6
_SETTINGS_IN_FILE = 100
# Those that most runs have come first.
_VARYING = """
select coalesce(param, key) as name
from _settings
where {chosen}
group by name
having count(distinct choice) > 1
order by count(*) desc, bool_or(is_seed), count(param) = 0, name
"""


def runs_query(
    session: Session, chosen: str, sort: Sequence[str], columns: Sequence[str], is_table: bool
) -> tuple[str, str | None]:
    """The query for the runs that meet `chosen`, and a note on what it leaves out."""
    source, note = "runs", None
    if columns:
        shown = [*map(identifier, columns if "run" in columns else ["run", *columns])]
    else:
        names, note = _varying(session, chosen, is_table)
        held = [f"config:{name}" for name in names]
        if names and not sort:
            # Spares the import of sqlglot, which would find these names in the query.
            held = [f"setting {place}" for place in range(len(names))]
            logged = {own: Logged("runs", name) for own, name in zip(held, names, strict=True)}
            source = LoggedNames(session.catalog).define("runs", logged, in_order=False)
        pairs = zip(held, names, strict=True)
        settings = [f"{identifier(own)} as {identifier(name)}" for own, name in pairs]
        shown = _usual_columns(session, chosen, settings, is_table)
    order = ", ".join([*map(_ordering, sort), "project", "run"])
    return f"select {', '.join(shown)} from {source} where {chosen} order by {order}", note


def _varying(session: Session, chosen: str, is_table: bool) -> tuple[list[str], str | None]:
    varying = session.sql(_VARYING.format(chosen=chosen)).fetchall()
    names = [name for (name,) in varying if name.lower() not in _FIXED]
    most = _SETTINGS_IN_TABLE if is_table else _SETTINGS_IN_FILE
    note = f"Showing {most} of {len(names):,} settings that vary" if len(names) > most else None
    return names[:most], note


def _usual_columns(session: Session, chosen: str, settings: list[str], is_table: bool) -> list[str]:
    if not is_table:
        return [*_OUTCOME, *_ORIGIN, *_PROGRESS, *settings]
    watched = f"from runs where {chosen} and status in ('running', 'stalled') limit 1"
    is_watched = session.sql(watched).fetchall()
    return [*_OUTCOME, *(_PROGRESS if is_watched else ()), *settings, *_ORIGIN]


def _ordering(term: str) -> str:
    """`lr`, `-lr` or `lr desc`. Runs with no value, or NaN, come last either way."""
    name = re.sub(r"(?i)^-|\s+(asc|desc)$", "", term)
    is_descending = term.startswith("-") or term.lower().endswith(" desc")
    column = identifier(name)
    return f"{column}::varchar = 'nan', {column} {'desc' if is_descending else 'asc'}"
