"""What a print statement says in one shape of line: its counters and its named numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from runlake_ingest.text.units import SECONDS_IN
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, Role, measure_of
from runlake_ingest.vocabulary.words import TRAIN

# How far a step counter is trusted, after those with a role.
UNNAMED = max(Role) + 1
BAR = UNNAMED + 1
BAR_WORD = "tqdm"


@dataclass(frozen=True)
class CounterSlot:
    role: Literal["epoch", "step"]
    word: str
    trust: int
    # Which of the line's numbers it is, and which is its total.
    slot: int
    total: int | None = None
    scale: float = 1.0


class Repeat(NamedTuple):
    """As in "fold 3"."""

    word: str
    number: int


@dataclass(frozen=True)
class Field:
    key: str
    # The value is the sum of these numbers of the line, each times its weight...
    terms: tuple[tuple[int, float], ...]
    # ...and divided by this one.
    divisor: int | None = None
    unit: str = ""
    split: str | None = None
    real: bool = True
    # The running mean in brackets after the field of this key.
    mean_of: str | None = None
    # It is followed by its count so far, as in `98% (49/50)`.
    tallied: bool = False
    # It has the name of the field before it: as in `f1 0.7 / 0.6`, or in a list.
    joined_by: Literal["/", ","] | None = None

    @cached_property
    def measure(self) -> Measure:
        measure = measure_of(self.key)
        # "cost 3.2s"
        return (
            Measure.RESOURCE
            if measure <= Measure.VAGUE and self.unit in SECONDS_IN and self.unit not in ("m", "d")
            else measure
        )

    @property
    def held_out(self) -> bool:
        return self.split not in (None, TRAIN)

    @cached_property
    def is_best(self) -> bool:
        if self.measure == Measure.UNKNOWN:
            return self.real and words.has(self.key, "best")
        # "Test error of the best model" is an evaluation like any other.
        extreme = words.has(self.key, "best", "extreme") and not words.has(self.key, "best_model")
        return extreme and self.measure > Measure.RATE


def under_one_name(fields: Sequence[Field], mark: Literal["/", ","]) -> list[range]:
    """The places of each run of fields that this mark joins."""
    starts = [place for place, field in enumerate(fields) if field.joined_by != mark]
    return [range(*ends) for ends in pairwise([*starts, len(fields)]) if ends[1] - ends[0] > 1]


@dataclass(frozen=True)
class Statement:
    # The words before the first field that belong to no name.
    label: str
    counters: tuple[CounterSlot, ...]
    fields: tuple[Field, ...]
    # For a line without fields, the split that it announces.
    split: str | None = None
    rank: int | None = None
    # It reads like a sentence, so it means something only if it comes again and again.
    wordy: bool = False
    repeat: Repeat | None = None
    # It names a loss or a score, but no number could be tied to that name.
    is_unread: bool = False
    # For a heading such as `Dev / Test`, the splits of the values below it, in their order.
    legend: tuple[str, ...] = ()

    @cached_property
    def has_measure(self) -> bool:
        return any(field.measure >= Measure.VAGUE for field in self.fields)

    @cached_property
    def signature(self) -> tuple[object, ...]:
        """Equal for shapes that differ only in padding, signs and the spelling of numbers."""
        return (
            self.label,
            self.repeat and self.repeat.word,
            tuple((counter.role, counter.word) for counter in self.counters),
            tuple((field.key, field.split, field.unit == "%") for field in self.fields),
        )
