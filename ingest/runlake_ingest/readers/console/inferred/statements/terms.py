"""The vocabulary as printed lines use it: as patterns, and for names that are prose."""

import re
from functools import lru_cache

from runlake_ingest.readers.console.templates.shapes import ANY, REAL, REAL_MARK, WHOLE, WHOLE_MARK
from runlake_ingest.text import numbers
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import CUMULATIVE, claim_of


def _counters(*roles: str, gap: str = "[_-]?") -> str:
    listed = words.pattern(*(f"counters.{role}" for role in roles), gap=gap).split("|")
    return "|".join(f"{word}(?:e?s)?" if words.has_plural(word) else word for word in listed)


# The key of a number that follows a counter with no name of its own.
NAMELESS = "value"
EPOCH_WORDS = _counters("epoch", "round")
STEP_WORDS = f"{_counters('global', gap='[ _-]?')}|{_counters('step', 'episode', 'batch')}"
COUNTER_WORDS = f"{STEP_WORDS}|{EPOCH_WORDS}"
# A number alone between two rules, or with its total.
RULED_COUNT = r"^(?:[-=*#]{3,} ?\d+ ?[-=*#]{3,}|[-=*#\[ ]*\d+ ?/ ?\d+[-=*#\] ]*)$"
MEASURES = words.hint("measures.loss", "measures.reward", "measures.score", "measures.vague")
COUNTER_HINT = "|".join(
    (
        words.hint("nth_epoch"),
        words.hint(*(f"counters.{role}" for role in words.table("counters") if role != "other")),
        rf"\b(?:{COUNTER_WORDS})\b",
        rf"\b(?:{words.pattern('repetition')})[ :=#_-]*\d",
    )
)
# For RE2: a counter's word, a split's, or a measure's.
KNOWN_WORD = "|".join(
    (
        rf"(?:{MEASURES})(?:\d*\.\d|\d?(?:[^\d]|$))",  # but not the `ce` of `ce5921`
        words.hint(*words.SPLITS, "measures.rate"),
        COUNTER_HINT,
    )
)
_LETTER = r"[^\x00-@\[-`{-\x7f]"
# A line that has none of these is not looked at.
HINT = (
    rf"(?i){KNOWN_WORD}|{RULED_COUNT}|(?:{_LETTER}|[)'])(?:[-@]?\d+)? *[:=]\s*{numbers.FRACTIONAL}"
    rf"|\d\W+{_LETTER}+ {numbers.FRACTIONAL}\d*\W+{_LETTER}+ {numbers.FRACTIONAL}"
    r"|\d%\||\d rate,|\d%\) \d|[od] avg  "
)
_MEASURED = words.pattern(
    "loss", "accuracy", "perplexity", "costly", "measures.reward", gap=""
).replace(r"\w*", "")
BEFORE_COUNT = rf"(?:{COUNTER_WORDS})\W{{0,4}}"
_FRACTION = f"(?:{REAL_MARK}|{REAL})"
_NUMBER = f"(?:[{WHOLE_MARK}{REAL_MARK}]|{ANY})"
# For shapes: a count at the start, a measure with its number, or a measure and a fraction anywhere.
MAY_REPORT = "(?i)" + "|".join(
    (
        rf"^\W*{BEFORE_COUNT}{_NUMBER}",
        rf"(?:{MEASURES})\w*['\"]?[:：= ]+-?{_NUMBER}",
        rf"(?:{MEASURES}).*{_FRACTION}|{_FRACTION}.*(?:{MEASURES})",
        rf"{BEFORE_COUNT}{_NUMBER}.*[:：=] *-?{_FRACTION}",
    )
)
NAMED_OUTCOME = (
    rf"(?i)(?:^|[^a-z])(?:{_MEASURED})(?:acy)?[_/@]?\d*['\"]?[:= ]+(?:[\w.]+\()?-?\d+\.\d"
)
# A count near the start, an outcome with its figure, or a measure's figure in a cell of its own.
RECORD_BESIDE_TEXT = (
    rf"{NAMED_OUTCOME}|^.{{0,60}}\b{BEFORE_COUNT}\d"
    rf"|(?:{MEASURES})\w*['\"]? ?[:=] *{numbers.FRACTIONAL}\d*%?(?: *(?:[|}}\t]|$)|[, ]+\S+ ?[:=])"
)
# These spell `acc` and `f1` by chance. Each has a letter that no number has.
HEX_ID = r"\b(?:[a-df][0-9a-f]{11,}|[0-9e]+[a-df][0-9a-f]{7,}|\dx[0-9a-f]{8,})\b"
_LABELS = words.pattern("label")
_IN_NAMES = (
    rf"[A-Za-z]@\[?({ANY})(?:[:-]({REAL})(?=\]?\s*[:= ]\s*(?:{ANY}|\w+ maxDets)))?",
    rf"[A-Za-z]{WHOLE}@({ANY})(?=\s*[:= ]\s*{ANY})",
    rf"[A-Za-z][_-]?({REAL})(?:[:-]({REAL}))?(?=\s*[:=]\s*{ANY})",
    rf"[A-Za-z] ?\(\w+ ?= ?({ANY})\)(?= ?[:=] *[-+]?{ANY})",
    # Precision at k = 5: and Precision @ 5:
    rf"(?:\b[kK] ?= ?|[A-Za-z] @ ?)({WHOLE})(?= ?: *{ANY})",
    rf"[A-Za-z]{WHOLE}[-_]({WHOLE})",
    rf"(?i:(?<![a-z])(?:{_LABELS})[ #]+)({WHOLE})(?:/({WHOLE}))?(?!%)",
    rf"(?i:(?<![a-z])(?:{words.pattern('repetition', 'numbered')})"
    rf" ?[:=] ?)({WHOLE})(?:/({WHOLE}))?"
    r"(?![%A-Za-z])",
    rf"(?i:(?<![a-z])(?:{words.pattern('repetition')}):? ?\[)({WHOLE})(?:/({WHOLE}))?\]",
    rf"(?i:{WHOLE} of {WHOLE}|\b(?:the|on|of|over|last|past|first|mean|avg"
    rf"|average) ({WHOLE})(?= [a-z]| ?[):]))",
    rf"(?<![\w/])({WHOLE})(?=[dD]\b|[dD]_|-[a-z]{{3}}(?<!-epo))",
)
# Each with the counters that look like it. Those are slow to seek, and so sought only beside it.
_UNLESS_COUNTERS = {
    # top1, BLEU-4, loss_2, but not epoch5 or the 20 of 3m20s
    rf"[A-Za-z][_^-]?({WHOLE})(?!%)": (
        rf"(?<![a-z])(?:{EPOCH_WORDS}|e)[ :=]?{WHOLE}(?:/{WHOLE})?\W{{0,3}}[bis]{WHOLE}"
        rf"|(?<![a-z])(?:{COUNTER_WORDS}|(?<!_)e)[_.-]?{WHOLE}|{ANY}[hmx]{ANY}"
    ),
    # Avg(100): and reward (50 ep):
    rf"(?i:[a-z] ?\(({WHOLE})(?: ?[a-z]+)?\) ?[:=] *[-+]?{REAL})": rf"(?:{COUNTER_WORDS}) ?\(",
    # bleu[13a]: and loss[0]:
    rf"(?i:[a-z]\[({WHOLE})[a-z]*\]\s*[:=]\s*[-+]?{REAL})": rf"(?:{COUNTER_WORDS})\[",
}


@lru_cache(maxsize=20_000)
def in_names(text: str) -> list[str]:
    """The slots that are part of a name, and no value."""
    rules = [
        f"(?i:{counters})|{rule}"
        for rule, counters in _UNLESS_COUNTERS.items()
        if re.search(rule, text)
    ]
    matches = (match for rule in (*_IN_NAMES, *rules) for match in re.finditer(rule, text))
    found = {slot for match in matches for slot in match.groups()}
    return sorted(found - {None})


def has_counter(text: str) -> bool:
    return re.search(rf"\b(?:{COUNTER_WORDS})\b", words.spaced(text)) is not None


def is_filler(name: str) -> bool:
    """Whether the words only say of what or when, and not what was measured."""
    return words.is_only(core(name), "best")


def core(name: str) -> str:
    """The words that say what was measured."""
    rest = words.without(words.without_split(name), "filler", "prose").split()
    return " ".join(word for word in rest if not (word.isdigit() and len(word) > 2))


def common_meaning(name: str) -> str | None:
    """The common name for a wordy one, such as "Accuracy of the network on the test images"."""
    measured = core(name)
    if (claim := claim_of(measured)) and claim.name not in CUMULATIVE:
        return claim.name
    printed = words.table("printed_metrics")
    return next((metric for metric, names in printed.items() if measured in names), None)
