"""Names each number of a line that is no counter, from the text before it."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.readers.console.inferred.statements.statement import UNNAMED, CounterSlot, Field
from runlake_ingest.readers.console.templates.shapes import ANY, REAL, WHOLE, is_real, place
from runlake_ingest.text import durations
from runlake_ingest.text.units import SECONDS_IN
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, measure_of, parse

# Stands where a counter was: "Loss after epoch 3: 0.5" names its value across it.
COUNTER = "¦"

_LINKS = f"(?i:{words.pattern('link')})"
_ENDING = rf"(?:[\s:=~≈>\[({COUNTER}@#$€£₹+]|-+(?=[\s>]|$)|\.(?=\.|\s|:|$)|\b{_LINKS}\b|为|是)+$"
_SEPARATOR = (
    r"\s[-–—]+\s|\s/+\s(?![Ss]ec|s\b)|--+|\s\s+|\t|\.\.+"
    r"|(?:(?<=[a-z]{5})|(?<=\)))\. |^\. |\b(?:and|with|is)\b"
)
_PIECE = (
    r"[\w@/.+%^-]|(?<=\d):(?=[\d.])| (?=\S)|\((?:[^()|¦]|\([^()]*\))*\)|(?<=[\w@])\[[^\[\]|¦]*\]"
)
_LONGEST = 120
_PLAIN_WORDS = 4
_UNIT = (
    r"%|(?:[A-Za-z]+ ?/ ?(?:s|sec|second|it|iter|step|batch|epoch)"
    rf"|(?!d\b){durations.UNIT}|[KMG]i?B|[kKMG]|dB)(?![A-Za-z_/])"
)
_VALUE = (
    rf"(?P<clock>{WHOLE}:{WHOLE}(?::{ANY})?(?!{ANY}))"
    rf"|(?P<duration>(?:{WHOLE} ?(?:h|m|min|s)[ :]?){{1,3}}{ANY} ?(?:ms|s|sec|m)\b)"
    rf"|(?P<part>{WHOLE})\s*/\s*(?P<whole>{WHOLE})(?!\s*/)(?:\s*[(=]\s*(?P<percent>{ANY}) ?%\)?)?"
    rf"|(?P<minus>(?<![\w-])-)?(?P<value>{ANY})"
    rf"(?:(?P<unit>{_UNIT})| (?P<spaced>%|(?:{_UNIT})(?!\s*[:=]|\s+-?{ANY}|(?<= [GM]) \w)))?"
    rf"(?:(?:,(?= \({WHOLE}))?\s*\(\s*(?:(?P<mean_minus>-)?(?P<mean>{REAL})(?:%|(?P=unit))?|"
    rf"(?P<tally>{WHOLE}\s*/\s*{WHOLE}))\s*\))?"
)
_NAME_AFTER = r" ([A-Za-z](?:[\w/]|\.(?=\w| [A-Z]))*(?: [A-Za-z]\w*){0,2})\s*(?:[,;|)\].]|$)"


class Values:
    def __init__(self, text: str, counters: list[tuple[int, CounterSlot]]) -> None:
        self.fields: list[Field] = []
        # For each field, the words between it and the one before that are not its name.
        self.gaps: list[str] = []
        # How many fractions got no name.
        self.unnamed = 0
        self._counters = counters
        self._carried = ""
        self._queued: list[str] = []
        self._listing = False
        position = 0
        for match in re.finditer(_VALUE, text):
            gap = self._carried + text[position : max(position, match.start())]
            self._carried = ""
            position = match.end() + self._take(match, gap)
        self.ending = self._carried + text[position:]
        self.label = self.gaps[0] if self.fields else self.ending

    def _take(self, match: re.Match[str], gap: str) -> int:
        """Returns how many characters after the number were its name."""
        before, name = name_before(gap)
        unit = match["unit"] or match["spaced"] or ""
        slot = match["value"] or match["part"]
        whole = bool(slot) and not is_real(slot) and not unit
        if whole and not self._queued and self._counts(match, gap, name):
            total = place(match["whole"]) if match["whole"] else None
            word = "" if total is not None or gap.rstrip().endswith(("[", "(")) else name
            self._counters.append(
                (place(slot), CounterSlot("step", word, UNNAMED, place(slot), total))
            )
            self._carried = gap + COUNTER
            return 0
        if whole and _goes_on_as_a_sentence(match, name):
            self._carried = gap + "|"
            return 0
        used = 0
        joined_by: Literal["/", ","] | None = None
        if not name and self.fields and re.fullmatch(r"%?\s*/\s*", gap):
            joined_by = None if self._queued else "/"
            name = self._queued.pop(0) if self._queued else self.fields[-1].key
        elif not name and self._listing and re.fullmatch(r"\)?,? *", gap):
            name, joined_by = self.fields[-1].key, ","
        elif not name or (terms.is_filler(name) and not measure_of(name) and unit not in ("", "%")):
            after = re.match(_NAME_AFTER, match.string[match.end() :])
            if after and (not whole or "/" in after[1]):
                name, used = after[1], after.end(1)
            elif self._is_sole_value(match, gap):
                name = terms.NAMELESS
            else:
                name = "seconds" if unit in ("s", "sec") else unit if unit != "%" else ""
        elif re.match(rf"%?\s*/\s*-?{ANY}", match.string[match.end() :]):
            name, *self._queued = alternatives(name)
        if name:
            name = completed(name, before, [field.key for field in self.fields], unit)
        field = _field(match, name, unit) if name else None
        if field is None:
            self.unnamed += bool(match["value"]) and is_real(match["value"])
            self._carried = gap + "|"
            return used
        self._listing = gap.rstrip().endswith("[") or (self._listing and not gap.strip("), "))
        self.fields.append(replace(field, tallied=bool(match["tally"]), joined_by=joined_by))
        self.gaps.append(before)
        # `0.75 (75.0%)` is one figure.
        if match["mean"] and (unit or "%" not in match[0]):
            mean = ((place(match["mean"]), -1.0 if match["mean_minus"] else 1.0),)
            self.fields.append(Field(f"{name} (avg)", mean, unit=unit, mean_of=name))
            self.gaps.append("")
        return used

    def _is_sole_value(self, match: re.Match[str], gap: str) -> bool:
        """As in `Epoch 3: 0.52` and `Epoch 3: 0.52, time 9s`."""
        ends = re.match(r"$|\s*[,;|]\s*[A-Za-z]", match.string[match.end() :])
        alone = ends and re.fullmatch(rf"[^\w]*{COUNTER}\W*", gap)
        plain = match["value"] and is_real(match["value"]) and match.end("value") == match.end()
        return bool(alone and plain and not self.fields)

    def _counts(self, match: re.Match[str], gap: str, name: str) -> bool:
        """Whether a whole number that no counter's word precedes is one all the same."""
        bracketed = gap.rstrip().endswith(("[", "("))
        if match["part"]:
            unmeasured = measure_of(name) == Measure.UNKNOWN and not words.has(name, "correct")
            if bracketed:
                return not self.fields or not name
            return not name or (unmeasured and not self.fields)
        if self.fields:
            return False
        lettered = name.lower() in words.entries("counter_letter")
        return lettered or not words.without_split(name) or gap.endswith(("@ ", "@", "#"))


def _goes_on_as_a_sentence(match: re.Match[str], name: str) -> bool:
    """A library's `bad data: 3 stray bytes were dropped` counts the words that follow."""
    rest = match.string[match.end() :]
    is_prose = len(following := rest.split()[:3]) == 3 and all(map(str.isalpha, following))
    if not is_prose or not rest.startswith(" ") or not "".join(following).islower():
        return False
    is_measured = max(measure_of(name), measure_of(rest)) >= Measure.VAGUE
    return not is_measured and not re.search(rf"[:=]|{REAL}", rest)


def _field(match: re.Match[str], name: str, unit: str) -> Field | None:
    if match["clock"]:
        slots = re.findall(ANY, match["clock"])
        weights = durations.CLOCK_SECONDS[-len(slots) :]
        timed = measure_of(name) == Measure.RESOURCE
        return (
            Field(name, tuple(zip(map(place, slots), weights, strict=True)), unit="s")
            if timed
            else None
        )
    if match["duration"]:
        parts = re.findall(rf"({ANY}) ?(ms|[hms])", match["duration"])
        return Field(name, tuple((place(slot), SECONDS_IN[of]) for slot, of in parts), unit="s")
    if match["part"]:
        if measure_of(name) < Measure.VAGUE and not words.has(name, "correct"):
            return None
        if match["percent"]:
            return Field(name, ((place(match["percent"]), 1.0),), unit="%")
        return Field(name, ((place(match["part"]), 1.0),), place(match["whole"]))
    weight = -1.0 if match["minus"] else 1.0
    if unit in ("k", "K") or (unit == "M" and measure_of(name) != Measure.RESOURCE):
        weight, unit = weight * (1e6 if unit == "M" else 1e3), ""
    slot = match["value"]
    return Field(name, ((place(slot), weight),), unit=unit, real=is_real(slot) or unit == "%")


@lru_cache(maxsize=4_096)
def name_before(gap: str) -> tuple[str, str]:
    """The text that is no part of the name, and the name, which may be empty."""
    early, near = gap[:-_LONGEST], gap[-_LONGEST:]
    near = re.sub(_SEPARATOR, "|", re.sub(_ENDING, "", near))
    tail = re.search(f"(?:{_PIECE})+$", near)
    if not tail:
        return early + near, ""
    before, name = early + near[: tail.start()], tail[0]
    if opening := re.match(rf"(?:[\s./%+-]|\([^()]*\)|\b{_LINKS}\b|\b[Tt]he\b)+", name):
        before, name = before + opening[0], name[opening.end() :]
    if not re.search(r"[^\W\d_]", name):
        return before + name, ""
    parts = name.split(" ")
    if len(parts) > _PLAIN_WORDS:
        start = _start_in_prose(parts)
        before, name = f"{before} {' '.join(parts[:start])}", " ".join(parts[start:])
    return before, name


def alternatives(name: str) -> list[str]:
    """`train/val loss` before `0.5/0.6` is two names."""
    match = re.search(r"(\()?([\w@.-]+(?: ?/ ?[\w@.-]+)+)(?(1)\))", name)
    if not match:
        return [name]
    choices = [choice.strip() for choice in match[2].split("/")]
    return [f"{name[: match.start()]}{choice}{name[match.end() :]}" for choice in choices]


def completed(name: str, before: str, earlier: list[str], unit: str) -> str:
    """In `Loss: train 0.5, val 0.6`, what was measured is said once."""
    if SECONDS_IN.get(unit) == 1 and words.is_only(name, "ended"):
        return "time"
    if unit in SECONDS_IN and words.is_only(name.rpartition(" ")[2], "taking"):
        return "time"
    heading = name_before(before.rstrip(" ,|"))[1]
    # In capitals, even a small word is a name: PER is the phoneme error rate.
    if not terms.is_filler(name) or _is_acronym(name):
        # "Accuracy for class: plane is 50%"
        titled = before.rstrip().endswith(":") and measure_of(heading) >= Measure.SCORE
        return f"{heading} {name}" if titled and not measure_of(name) else name
    if measure_of(heading) >= Measure.VAGUE:
        return f"{name} {heading}"
    if not earlier or "_" in name or unit in ("s", "sec"):
        return name
    if measure_of(earlier[-1]) < Measure.VAGUE and not words.has(name, "best"):
        return name
    # After a plain "loss", a bare "val" is as often a score.
    is_loss = measure_of(earlier[-1]) == Measure.LOSS
    paired = words.split_in(name) and (not is_loss or (words.split_in(earlier[-1]) and unit != "%"))
    if paired or words.has(name, "best", "mean"):
        measured = [w for w in parse(earlier[-1]).bare.split(" ") if not terms.is_filler(w)]
        # `best dev 0.9, test 0.8` is all about the best.
        is_best = words.has(earlier[-1], "best") and not words.has(name, "best")
        return " ".join([*["best"] * is_best, name, *measured])
    return name


def _is_acronym(name: str) -> bool:
    last = name.rpartition(" ")[2]
    is_known = words.has(last, "best", "mean", *words.SPLITS)
    return last.isupper() and not name.isupper() and not is_known


def _start_in_prose(parts: list[str]) -> int:
    measures = [index for index, part in enumerate(parts) if measure_of(part) >= Measure.VAGUE]
    if not measures:
        pairs = (" ".join(pair) for pair in pairwise(parts))
        rates = (index for index, pair in enumerate(pairs) if measure_of(pair) == Measure.RATE)
        return min(next(rates, len(parts)), len(parts) - _PLAIN_WORDS)
    start = measures[0]
    while start and (
        words.split_in(parts[start - 1])
        or words.has(parts[start - 1], "mean", "best", "total", "qualifier")
        or re.search(r"(?<!\d)\d\d?(?!\d)", parts[start - 1])
    ):
        start -= 1
    return start
