"""What an RE2 pattern can tell of a line whose digits are not known."""

import re
from functools import lru_cache
from typing import NamedTuple

import re2

# Repeat counts and group names hold digits that match nothing.
_PIECE = re.compile(
    r"\{\d+,?\d*\}|\(\?P?<\w+>|(?P<quoted>\\Q(?s:.*?)(?:\\E|\Z))"
    r"|(?P<character>\\[pPx]\{[^}]*\}|\\x..|\\[0-7]{1,3}|\\.|[0-9]"
    r"|\[\^?\]?(?>\[:\^?\w+:\]|\\.|[^\]\\])*+\])"
)
_DIGITS = "0123456789"
_NOTHING = r"[^\x00-\x{10FFFF}]"


class Bounds(NamedTuple):
    """Two patterns that take one digit for another. They are equal if the given one does too."""

    # Found in a line only if the given pattern is, whichever digits the line has.
    surely: str
    # Found in every line in which some digits would let the given pattern be found.
    possibly: str


@lru_cache(maxsize=256)
def bounds(pattern: str) -> Bounds:
    def rewritten(lower: bool) -> str:
        def piece(found: re.Match[str]) -> str:
            if found["quoted"] and re.search("[0-9]", found[0]):
                spelled = re2.escape(found[0][2:].removesuffix(r"\E"))
                return bounds(spelled).surely if lower else bounds(spelled).possibly
            if found["character"] and _tells_digits_apart(found[0]):
                return _NOTHING if lower else rf"(?:{found[0]}|\d)"
            return found[0]

        return _PIECE.sub(piece, pattern)

    return Bounds(rewritten(lower=True), rewritten(lower=False))


@lru_cache(maxsize=1024)
def _tells_digits_apart(character: str) -> bool:
    if not re.search("[0-9]", character):
        return False
    return 0 < len(re2.findall(character, _DIGITS)) < len(_DIGITS)
