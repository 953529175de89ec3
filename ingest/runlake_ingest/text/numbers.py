"""Numbers as programs print them and people type them. The patterns suit `re` and RE2 alike."""

import math
import re
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

EXPONENT = r"[eE][-+]?\d+"
NONFINITE = r"(?i:nan|inf(?:inity)?)"
THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+\b"
UNSIGNED = rf"(?:\d+\.?\d*|\.\d+)(?:{EXPONENT})?"
# Found in any text that holds a number.
PART_OF_ONE = rf"\d|{NONFINITE}"
# As Python reads it.
NUMBER = rf"[-+]?(?:{UNSIGNED}|{NONFINITE})"
# In a line of text, where commas may group its digits.
PRINTED_WHOLE = rf"(?:{THOUSANDS}|\d+)"
PRINTED = (
    rf"[-+]?(?:{PRINTED_WHOLE}(?:\.\d*)?(?:{EXPONENT})?|\.\d+(?:{EXPONENT})?"
    r"|(?i:nan|inf(?:inity)?\b))"
)
# Among unknown words: without its sign, a full stop after it, or the `e12345` of a hash.
AMONG_WORDS = (
    rf"{THOUSANDS}(?:\.\d+)?|(?:\d+\.\d+|\B\.\d+|\d+)(?:\.?[eE][-+]?\d{{1,3}}\b)?"
    r"|\b(?:nan|NaN|NAN|inf|Inf|Infinity)\b"
)
# The start of a number that is no mere count.
FRACTIONAL = r"-?(?:\d*\.\d|\de-\d|nan\b)"
# Found in any text with a fraction or a share.
NOT_WHOLE = r"(?i)\d[.,]\d|\de-\d|%|nan|\binf\b"
# `158MB / 597MB`
BYTES_OF_TOTAL = r"[\d.]+ ?[kKMG]?i?B? ?/ *[\d.]+ ?[kKMG]i?B\b"
# With any country's marks between its digits.
LOCAL = rf"[-+]?\d[\d.,'{chr(0xA0)}{chr(0x202F)} ]*(?:{EXPONENT})?"

# `tensor(0.5, device='cuda:0')`, `np.float32(0.5)`, `[0.001]`, `85.3%`, `12.5s`.
_WRAPPER = r"(?i:<?(?:\w+\.)*(?:\w*tensor|\w*array|float\d*|int\d*|decimal)\('?)"
_DRESSED = (
    rf"^(?:{_WRAPPER}\[*(?P<wrapped>{NUMBER})'?\]*(?:,\s*[a-z_]+=.*)?\)"
    rf"|\(?\[+\s*(?P<listed>{NUMBER}),?\s*\][\]),]*"
    rf"|\(\s*(?P<tupled>{NUMBER}),\s*\)"
    rf"|(?P<bare>{NUMBER})\s*(?:%|s|secs?|seconds)?)$"
)
# A list or tensor, `0.5 ± 0.1`, and `(0.5)` or `0.5-`, which a spreadsheet may mean as negative.
NOT_ONE = rf"^(?:{_WRAPPER}?[\[(]+\s*{NUMBER}[\s,)]|{NUMBER}(?:-$|\s*(?:±|\+/?-)))"
# `1_000`, but no hash such as `12e3456`.
_IN_SOURCE = re.compile(
    r"[-+]?(?:(?:\d{1,3}(?:_\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII
)
_LONGEST = 200
_TRIED_FIRST = 20
# A line that holds one number and nothing else.
LONE_NUMBER = r"^ *(?:-?\d+(?:\.\d+)?(?:e[-+]?\d+)?|nan) *$"
_TYPOGRAPHIC = str.maketrans("–−－＋．％０１２３４５６７８９", "---+.%0123456789")
_ANY_TYPOGRAPHIC = f"[{''.join(map(chr, _TYPOGRAPHIC))}]"


class Decimals(Enum):
    """The decimal mark, by what may group thousands beside it."""

    POINT = "[,'_ \u00a0\u202f]"
    COMMA = "[.'_ \u00a0\u202f]"


def in_ascii(text: str) -> str:
    """With plain characters for a typographic minus, an en dash and for full-width digits."""
    if text.isascii():
        return text
    # On a long text, these searches are many times as fast as one `translate` or one pattern.
    for typographic, plain in _TYPOGRAPHIC.items():
        text = text.replace(chr(typographic), chr(plain))
    return text


def in_text(text: str) -> float | None:
    """`"0.5000"`, `"85%"` or `"tensor(0.5)"`, but not a label such as `"007"`."""
    found = len(text) <= _LONGEST and re.match(_DRESSED, in_ascii(text.strip()))
    if not found or re.match(r"0\d", text):
        return None
    return float(next(filter(None, found.groups())))


def is_several(value: object) -> bool:
    """Whether a decoded value is a list of numbers, or a text that spells more than one."""
    if isinstance(value, str):
        return re.match(NOT_ONE, value[:_LONGEST]) is not None
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, list) or not value:
        return False
    return type(value[0]) in (int, float) or is_several(value[0])


def in_setting(text: str) -> float | None:
    """The finite number that the whole text spells, as a config would."""
    if len(text) > _LONGEST or not _IN_SOURCE.fullmatch(text):
        return None
    number = float(text)
    return number if math.isfinite(number) else None


def has_grouped_digits(text: pa.StringArray) -> bool:
    """Whether `THOUSANDS` may be found, the only part of `PRINTED` that tells digits apart."""
    data = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    commas = np.flatnonzero((data[:-3] == ord(",")) & (data[1:-2] >= ord("0")))
    for place in (1, 2, 3):
        commas = commas[data[commas + place] - np.uint8(ord("0")) < 10]
    return bool(len(commas))


def plain_cells(cells: pa.Array) -> pa.Array | None:
    """The doubles of cells that are all plain numbers."""
    try:
        cells[:_TRIED_FIRST].cast(pa.float64())  # Failing on a whole column is slow.
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def in_cells(cells: pa.Array, decimals: Decimals = Decimals.POINT) -> pa.Array:
    """Each cell's number, or null."""
    if pc.any(pc.match_substring_regex(cells, _ANY_TYPOGRAPHIC)).as_py():
        cells = pa.array([cell and in_ascii(cell) for cell in cells.to_pylist()], pa.string())
    grouped = rf"^[-+]?[1-9]\d{{0,2}}(?:{decimals.value}\d{{3}})+(?:[.,]\d+)?$"
    is_grouped = pc.match_substring_regex(cells, grouped)
    if pc.any(is_grouped).as_py():
        cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, decimals.value, ""), cells)
    if decimals is Decimals.COMMA:
        cells = pc.replace_substring_regex(cells, r"^([-+]?\d*),(\d)", r"\1.\2")
    if (doubles := plain_cells(cells)) is not None:
        return doubles
    return captured(pc.extract_regex(cells, _DRESSED), "wrapped", "listed", "tupled", "bare")


def captured(matches: pa.Array, *groups: str) -> pa.Array:
    """The number in the first of these groups that took part in each match."""
    texts = (pc.struct_field(matches, group) for group in groups)
    filled = [pc.if_else(pc.equal(text, ""), pa.scalar(None, pa.string()), text) for text in texts]
    return pc.coalesce(*filled).cast(pa.float64())
