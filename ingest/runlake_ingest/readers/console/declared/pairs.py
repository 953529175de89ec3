"""From `name=1.5, other=2` to a column of numbers for each name, for many lines at once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest import limits
from runlake_ingest.errors import OverLimit
from runlake_ingest.model.columns import rows_by_code
from runlake_ingest.model.points import Floats, Mask
from runlake_ingest.readers.console.declared.format import Form
from runlake_ingest.readers.console.declared.patterns import Rows
from runlake_ingest.text import durations
from runlake_ingest.text.numbers import PRINTED, plain_cells
from runlake_ingest.text.strings import offsets, pieces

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
    by_line = pc.split_pattern(text, separators[0])
    fields = by_line.flatten()
    if not assign.strip():
        fields = pc.ascii_ltrim_whitespace(fields)
    alike = _same_keys_in_every_line(by_line, fields, assign)
    return iter(alike) if alike else _any_keys(by_line, fields, assign)


def _any_keys(by_line: pa.ListArray, fields: pa.StringArray, assign: str) -> Iterator[Pair]:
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
    by_line: pa.ListArray, fields: pa.StringArray, assign: str
) -> list[Pair] | None:
    """The usual case, where comparing with the first line spares searching and hashing."""
    lines = len(by_line)
    if lines < _MANY_LINES or np.ptp(np.diff(by_line.offsets.to_numpy())):
        return None
    width, bounds, data = len(fields) // lines, offsets(fields), fields.buffers()[2]
    values = {}
    for place, field in enumerate(fields[:width].to_pylist()):
        key, assigned, _ = field.partition(assign)
        opening = (key + assigned).encode()
        starts, ends = bounds[place:-1:width], bounds[place + 1 :: width]
        rest = ends - starts - len(opening)
        if rest.min() < 0 or (rest.any() and not assigned):
            return None
        if opening:
            windows = np.ndarray(len(data) - len(opening) + 1, f"S{len(opening)}", data, 0, 1)
            if windows[starts].tobytes() != opening * lines:
                return None
        if assigned and (name := key.strip(_PADDING)):
            if name in values:
                return None
            values[name] = pieces(fields, starts + len(opening), ends)
    return [(name, np.arange(lines), text) for name, text in values.items()]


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
    # An extraction is slow, and the values of a column mostly repeat.
    encoded = text.dictionary_encode()
    codes = encoded.indices.to_numpy()
    is_number, values = _dressed(encoded.dictionary, bracketed, multipliers or {})
    valid = is_number[codes]
    return Column(rows[valid], values[codes[valid]])


def _dressed(
    text: pa.StringArray, bracketed: bool, multipliers: Mapping[str, float]
) -> tuple[Mask, Floats]:
    """Which texts are one number among other words or signs, and that number."""
    found = pc.extract_regex(text, _VALUE)
    digits = pc.binary_join_element_wise(
        *(pc.struct_field(found, group) for group in ("wrapped", "listed", "number")), ""
    )
    if bracketed:
        digits = pc.coalesce(pc.struct_field(pc.extract_regex(text, _BRACKETED), 0), digits)
    valid = pc.and_not(digits.is_valid(), pc.match_substring_regex(text, _LOOKS_LIKE_ONE))
    plain = pc.replace_substring(pc.if_else(valid, digits, "nan"), ",", "")
    values = plain.cast(pa.float64()).to_numpy()
    for suffix, factor in multipliers.items():
        has_it = pc.equal(pc.struct_field(found, "unit"), suffix).fill_null(False)
        values = np.where(has_it.to_numpy(False), values * factor, values)
    return valid.to_numpy(False), values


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
