"""What to say of a metric's name that picks nothing."""

from collections.abc import Iterator

from runlake.query.calls import text_arguments
from runlake.query.parameters import Params
from runlake.query.quoting import literal
from runlake.query.session import Session
from runlake.run_names import nearest

_METRIC_PARAMETERS = ("metric_name", "metric_names", "select_by")
_RUN_PATTERNS = ("runs_a", "runs_b", "run_names")
_SOME = 8
_AS_STORED = """
select run from summaries
where {chosen} and phase in ('train', 'eval') and task is distinct from 'train'
    and {name} in (metric, phase || '/' || metric)
limit 1
"""


def unmatched_names(session: Session, query: str, params: Params = None) -> Iterator[str]:
    """A line for each metric, or group of runs, that a query's macros name and no run has."""
    catalog = session.catalog
    arguments = text_arguments(catalog.connection, catalog.library, query, params)
    for parameter, text in dict.fromkeys(arguments):
        if parameter in _METRIC_PARAMETERS and not is_logged(session, text):
            yield not_logged(session, text)
        elif parameter in _RUN_PATTERNS and not _column(
            session, f"select run from _runs_matching({literal(text)})"
        ):
            close = nearest(_column(session, "select run from runs"), text.strip("*"))
            yield f"No run matches {text!r}." + f" Nearest: {', '.join(close)}." * bool(close)


def is_logged(session: Session, name: str, chosen: str = "true") -> bool:
    """Whether a name picks a series of any run for which the condition `chosen` holds."""
    # `_series` takes long to plan, and most names are spelled as they are stored.
    queries = (_AS_STORED, "select run from _series({name}, 'eval') where {chosen} limit 1")
    return any(_column(session, q.format(name=literal(name), chosen=chosen)) for q in queries)


def not_logged(session: Session, name: str, chosen: str = "true", who: str = "No run") -> str:
    known = _column(
        session,
        f"""
        select distinct concat(if(phase = 'aux', null, coalesce(task, 'train') || '/'), metric)
        from summaries
        where {chosen} and (phase != 'summary' or task is not null)
        order by 1
        """,
    )
    # A bare name is closer to `loss` than to `validation/loss`.
    bare = nearest((each.partition("/")[2] for each in known), name)
    close = (nearest(known, name) or bare) if "/" in name else (bare or nearest(known, name))
    if close:
        return f"{who} logged {name!r}. Nearest: {', '.join(close)}."
    some = ", ".join(known[:_SOME]) + (", ..." if len(known) > _SOME else "")
    return f"{who} logged {name!r}. Logged: {some or 'nothing'}."


def _column(session: Session, query: str) -> list[str]:
    return [value for (value,) in session.sql(query).fetchall()]
