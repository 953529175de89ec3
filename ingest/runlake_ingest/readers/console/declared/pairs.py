"""From `name=1.5, other=2` to a column of numbers for each name, for many lines at once."""

import string
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import re2

from runlake_ingest import limits
from runlake_ingest.errors import OverLimit
from runlake_ingest.model.columns import rows_by_code
from runlake_ingest.model.points import Floats
from runlake_ingest.readers.console.declared.format import Form
from runlake_ingest.readers.console.declared.patterns import Rows
from runlake_ingest.text import durations
from runlake_ingest.text.numbers import PRINTED, has_grouped_digits, plain_cells
from runlake_ingest.text.search import masked
from runlake_ingest.text.strings import Places, offsets, pieces, places_of

_PADDING = " \t'\"{},;|"
_ONE_WORD_KEY = r"(?:^|[\s,;|]+)([\pL_][^\s:=,;|]*) ?[:=]"
_SEPARATOR, _ASSIGN = "\x1f", "\x1e"
# A number may be wrapped, or followed by a unit, a spread or a remark. `0:08:51`, `1 day, 2:00:00`
# and `0.4 0.5` are no numbers.
_VALUE = (
    rf"^(?:[A-Za-z][\w.]*\((?:(?P<wrapped>{PRINTED})(?:[,)]|$)|\[+(?P<listed>{PRINTED})\]+(?:[,)]|$))"
    rf"|(?P<number>{PRINTED})"
    r"(?:(?P<unit>[A-Za-z%/]*)(?:$|\s*[(\[+±]|\s+\pL)|[A-Za-z%]+,\s|\s%|\.$))"
)
_LOOKS_LIKE_ONE = r"^\d+ days?, |^(?i:nan)(?:[^ms\s(,%]|m[^s])"
_BRACKETED = rf"^[^(]*\( *(?P<number>{PRINTED})(?:[A-Za-z%]*[,)])"
_LIST = r"^ *(?:[A-Za-z][\w.]*\()?\[+ *-?[\d.]+(?:$|,)"
_MANY_LINES = 200
_AMOUNTS = rf"(?:[\d.]+ ?(?i:{durations.UNIT})[,: ]*)"
_DURATION = rf"(?:{_AMOUNTS}*\d+:\d[\d:.]*|{_AMOUNTS}+)"
_OF = rf"{PRINTED} */ *{PRINTED}"
# What a hole takes, by its key's `form`.
FORMS = {"ratio": _OF, "count": _OF, "duration": _DURATION}

# A key, the rows that hold it, and its values as text.
Pair = tuple[str, Rows, pa.StringArray]


class Column(NamedTuple):
    rows: Rows
    values: Floats


def split(text: pa.StringArray, separators: Sequence[str], assign: str | None) -> Iterator[Pair]:
    """Without separators, a key is a word before `:` or `=`, and its value lasts to the next."""
    text = _without_nested(text)
    if not separators or assign is None:
        text = pc.replace_substring_regex(text, _ONE_WORD_KEY, rf"{_SEPARATOR}\1{_ASSIGN}")
        separators, assign = [_SEPARATOR], _ASSIGN
    for other in separators[1:]:
        text = pc.replace_substring(text, other, separators[0])
    alike = _same_keys_in_every_line(text, separators[0], assign)
    return iter(alike) if alike else _any_keys(text, separators[0], assign)


def _any_keys(text: pa.StringArray, separator: str, assign: str) -> Iterator[Pair]:
    by_line = pc.split_pattern(text, separator)
    fields = by_line.flatten()
    if not assign.strip():
        fields = pc.ascii_ltrim_whitespace(fields)
    key_length = pc.find_substring(fields, assign).to_numpy()
    paired = np.flatnonzero(key_length > 0)
    bounds = offsets(fields)
    starts, ends = bounds[paired], bounds[paired + 1]
    key_ends = starts + key_length[paired]
    value_starts = key_ends + len(assign.encode())

    spellings = pc.dictionary_encode(pieces(fields, starts, key_ends))
    keys = pc.dictionary_encode(pc.ascii_trim(spellings.dictionary, _PADDING))
    if len(keys.dictionary) > limits.DISTINCT_KEYS:
        raise OverLimit(f"more than {limits.DISTINCT_KEYS:,} distinct metric names")
    names = keys.dictionary.to_pylist()
    codes = keys.indices.to_numpy()[spellings.indices.to_numpy()]
    line = pc.list_parent_indices(by_line).to_numpy()[paired]
    for code, chosen in rows_by_code(codes, len(names)):
        if names[code]:
            yield names[code], line[chosen], pieces(fields, value_starts[chosen], ends[chosen])


def _same_keys_in_every_line(
    text: pa.StringArray, separator: str, assign: str
) -> list[Pair] | None:
    """The usual case, where comparing with the first line spares searching and hashing."""
    if len(text) < _MANY_LINES:
        return None
    fields = text[0].as_py().split(separator)
    edges = _field_edges(text, separator, len(fields))
    if edges is None:
        return None
    values, data = {}, text.buffers()[2]
    for place, field in enumerate(fields):
        bare = field if assign.strip() else field.lstrip(string.whitespace)
        key, assigned, _ = bare.partition(assign)
        opening = (separator * (place > 0) + field.removesuffix(bare) + key + assigned).encode()
        starts, ends = edges[place] + len(opening), edges[place + 1]
        if (starts > ends).any() or (not assigned and (starts < ends).any()):
            return None
        if opening:
            windows = np.ndarray(len(data) - len(opening) + 1, f"S{len(opening)}", data, 0, 1)
            if windows[edges[place]].tobytes() != opening * len(text):
                return None
        if assigned and (name := key.strip(_PADDING)):
            if name in values:
                return None
            values[name] = pieces(text, starts, ends)
    return [(name, np.arange(len(text)), found) for name, found in values.items()]


def _field_edges(text: pa.StringArray, separator: str, fields: int) -> list[Places] | None:
    """Where the lines start, where each separator should, and where they end.

    Only the separator's first visible byte is looked for. None unless it is as frequent as that.
    """
    bounds, spelled = offsets(text), separator.encode()
    indent = len(spelled) - len(spelled.lstrip() or spelled)
    data = np.frombuffer(text.buffers()[2] or b"", np.uint8)[bounds[0] : bounds[-1]]
    marks = places_of(data, spelled[indent]) + (bounds[0] - indent)
    if len(marks) != len(text) * (fields - 1):
        return None
    return [bounds[:-1], *marks.reshape(len(text), fields - 1).T.copy(), bounds[1:]]


def numbers(
    rows: Rows,
    text: pa.StringArray,
    *,
    form: Form | None = None,
    bracketed: bool = False,
    multipliers: Mapping[str, float] | None = None,
) -> Column:
    """The values that are numbers, and their rows."""
    text = pc.ascii_trim(text, _PADDING)
    if form in (None, "count") and (plain := plain_cells(text)) is not None:
        return Column(rows, plain.to_numpy())
    if form == "count":
        text = pc.replace_substring_regex(text, " */.*", "")
    elif form:
        return _worked_out(rows, text, form)
    return _dressed(rows, text, bracketed, multipliers or {})


def _dressed(
    rows: Rows, text: pa.StringArray, bracketed: bool, multipliers: Mapping[str, float]
) -> Column:
    """The texts that are one number among other words or signs, and those numbers."""
    # An extraction is slow, and texts that differ in their digits alone have it at the same bytes.
    kinds = masked(text)
    if has_grouped_digits(kinds.dictionary):
        kinds = text.dictionary_encode()  # `1,532` is a number, and `0,532` is none.
    found = [_number_in(kind, bracketed) for kind in kinds.dictionary.view(pa.binary()).to_pylist()]
    start, end = np.array([(each.start, each.end) for each in found], int).reshape(-1, 2).T
    factor = np.array([multipliers.get(each.unit, 1) for each in found], float)
    valid = np.flatnonzero((start < end)[kinds.indices.to_numpy()])
    kind, at = kinds.indices.to_numpy()[valid], offsets(text)[valid]
    digits = pc.replace_substring(pieces(text, at + start[kind], at + end[kind]), ",", "")
    return Column(rows[valid], digits.cast(pa.float64()).to_numpy() * factor[kind])


class _Number(NamedTuple):
    start: int = 0
    end: int = 0
    unit: str = ""


@lru_cache(maxsize=4_096)
def _number_in(text: bytes, bracketed: bool) -> _Number:
    found = _compiled(_VALUE).search(text)
    unit = (found and found[b"unit"]) or b""
    found = (bracketed and _compiled(_BRACKETED).search(text)) or found
    if not found or _compiled(_LOOKS_LIKE_ONE).search(text):
        return _Number()
    group = next(number for number, digits in enumerate(found.groups(), 1) if digits)
    return _Number(found.start(group), found.end(group), unit.decode())


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode())


def holds_lists(text: pa.StringArray) -> bool:
    return bool(pc.match_substring_regex(text, _LIST).true_count)


def _worked_out(rows: Rows, text: pa.StringArray, form: Form) -> Column:
    if form == "duration":
        values = durations.in_cells(text).to_numpy(False)
        return Column(rows[~np.isnan(values)], values[~np.isnan(values)])
    parts = pc.extract_regex(text, rf"^(?P<over>{PRINTED}) */ *(?P<under>{PRINTED})")
    valid = parts.is_valid()
    over, under = (
        pc.replace_substring(pc.struct_field(parts, side).filter(valid), ",", "").cast(pa.float64())
        for side in ("over", "under")
    )
    return Column(rows[valid.to_numpy(False)], pc.divide(over, under).to_numpy())


def _without_nested(text: pa.StringArray) -> pa.StringArray:
    """The keys of a dict within a value are not the line's own."""
    data = text.buffers()[2]
    if data is None or not (np.frombuffer(data, np.uint8) == ord("{")).any():
        return text
    for _ in range(4):
        text = pc.replace_substring_regex(text, r"(.)\{[^{}]*\}", r"\1...")
    return text
