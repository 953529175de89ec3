"""Values for a statement's parameters."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from runlake.query.library import Library

Params = Mapping[str, Any] | Sequence[Any] | None

_INTEGER = r"-?(0|[1-9][0-9]{0,17})"
_DECIMAL = r"-?((0|[1-9][0-9]*)?\.[0-9]+([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+)"
_MATCHED_BEFORE = r"(?i)((?<![<>:])=|<>|\|\||\b(i?like|glob)|\bin\s*\([^()]*)\s*$"
_MATCHED_AFTER = r"(?i)\s*(=|<>|!=|\|\||(not\s+)?in\b|::\s*(varchar|text))"
_ARITHMETIC_AFTER = r"\s*[-+*/%^]"
_IN_CALL = r"(\w+)\s*\(([^()]*?)(?:(\w+)\s*(?::=|=>)\s*)?$"
_NAMES_SOMETHING = r"run|metric|project|task|key"


class Untyped(str):
    """A value from the command line: text or a number, whichever the query needs."""


def by_name(params: Params, used: Collection[str]) -> dict[str, Any]:
    """The values that a statement uses. DuckDB names positional parameters "1", "2" and so on."""
    if isinstance(params, Mapping):
        folded = {name.lower() for name in used}
        return {name: value for name, value in params.items() if name.lower() in folded}
    return {str(place): value for place, value in enumerate(params or (), 1)} if used else {}


def as_text(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: str(v) if isinstance(v, Untyped) else v for name, v in params.items()}


def as_fitting(params: Mapping[str, Any], statement: str, library: Library) -> dict[str, Any]:
    """Numbers for what looks like one, unless the statement only matches it against something.

    Left as text, the 0.9 in `1 - $weight` would be rounded to an integer. Made a number, the 0.9
    in `run = $name` would fail on every other run's name.
    """
    fitted = as_text(params)
    for name, value in params.items():
        if isinstance(value, Untyped) and not _only_matched(name, statement, library):
            if re.fullmatch(_INTEGER, value):
                fitted[name] = int(value)
            elif re.fullmatch(_DECIMAL, value):
                fitted[name] = float(value)
    return fitted


def _only_matched(name: str, statement: str, library: Library) -> bool:
    def is_matched(before: str, after: str) -> bool:
        if re.match(_ARITHMETIC_AFTER, after):
            return False
        if re.search(_MATCHED_BEFORE, before) or re.match(_MATCHED_AFTER, after):
            return True
        call = re.search(_IN_CALL, re.sub(r"'[^']*'", "", before))
        macro = library.get(call[1].lower()) if call else None
        if call is None or macro is None:
            return False
        parameter = call[3] or "".join(macro.parameters[call[2].count(",") :][:1])
        return bool(re.match(_NAMES_SOMETHING, parameter))

    uses = list(re.finditer(rf"\${re.escape(name)}\b", statement, re.IGNORECASE))
    return all(is_matched(statement[: use.start()], statement[use.end() :]) for use in uses)
