"""Users' text and numbers, made fit to show."""

import re

# C0 and C1 controls, line separators, direction overrides and undecodable bytes.
UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """`text` on one line, with anything that a terminal would obey spelled out."""
    if text.isprintable():
        return text
    return re.sub(UNSAFE, lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    """As `printable`, but line breaks and tabs stay."""
    return re.sub("[^\n\t]+", lambda found: printable(found[0]), text)


def figure(value: object, digits: int = 6) -> object:
    """A float to so many significant digits, or to all that stand before its point."""
    if not isinstance(value, float):
        return value
    is_whole = value.is_integer() or abs(value) >= 10 ** (digits - 1)
    return round(value) if is_whole and abs(value) < 1e15 else f"{value:.{digits}g}"
