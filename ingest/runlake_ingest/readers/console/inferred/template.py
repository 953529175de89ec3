"""A template: all lines that one print statement wrote, as columns of numbers."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.readers.console.inferred.statements.statement import BAR, Field
from runlake_ingest.readers.console.templates.columns import joined
from runlake_ingest.steps import choice
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, Role, parse
from runlake_ingest.vocabulary.words import TRAIN

Rows = Ints | Mask | slice
# A line past the last of any file.
END = 2**62


class Guess(Enum):
    """How well the file supports a split that no word gives."""

    LIKELY = "likely"
    DOUBTFUL = "doubtful"


@dataclass(eq=False)
class Counter:
    """A counter's values, and what it was to reach."""

    at: Floats
    total: Floats | None
    # A `Role`, `UNNAMED` or `BAR`: the lower, the better it serves as the step.
    trust: int
    word: str
    # It was printed counting down, and `at` is how far it has come.
    is_countdown: bool = False
    # Some of it was printed in thousands, as `12K`.
    is_rounded: bool = False

    @property
    def role(self) -> Role | None:
        if self.word in words.entries("nth_epoch"):
            return Role.EPOCH
        counter = parse(self.word).counter
        return counter.role if counter else None

    @property
    def is_bar(self) -> bool:
        return self.trust == BAR

    @property
    def moves(self) -> bool:
        return bool(self.at.min() < self.at.max())

    @property
    def candidate(self) -> choice.Candidate:
        return choice.Candidate(
            self.at, (self.trust, *(parse(self.word).counter or ())), self.total
        )

    def take(self, rows: Rows) -> Counter:
        return replace(
            self, at=self.at[rows], total=None if self.total is None else self.total[rows]
        )


def joined_counters(counters: list[Counter], order: Ints | None) -> Counter | None:
    if not counters:
        return None
    totals = [counter.total for counter in counters if counter.total is not None]
    total = joined(totals, order) if len(totals) == len(counters) else None
    return replace(counters[0], at=joined([c.at for c in counters], order), total=total)


@dataclass(eq=False)
class Template:
    """Without fields it is a heading, such as "Epoch 3" or "Testing"."""

    # The words before the first field that belong to no name.
    label: str
    # The split that a heading announces.
    split: str | None
    line: Ints
    rank: Ints
    time: Floats
    fields: list[Field]
    # A column for each field.
    values: list[Floats]
    # The counters as printed, by what their words say...
    printed_epochs: list[Counter] = field(default_factory=list)
    printed_steps: list[Counter] = field(default_factory=list)
    # ...and the two that their values bear out.
    epoch: Counter | None = None
    step: Counter | None = None
    # The fold, seed or trial.
    repeat: Counter | None = None
    is_wordy: bool = False
    # Its ranks are only the order in which the lines of a step came.
    is_rank_assumed: bool = False
    guess: Guess | None = None
    # The set that it evaluates, where its split has several.
    task: str | None = None
    # The splits that a heading such as `Dev / Test` names.
    legend: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.line)

    @property
    def counter(self) -> Counter | None:
        """The outermost."""
        return self.epoch or self.step

    @property
    def printed_counters(self) -> list[Counter]:
        return [*self.printed_epochs, *self.printed_steps]

    @cached_property
    def measure(self) -> Measure:
        return max((f.measure for f in self.fields if not f.is_best), default=Measure.UNKNOWN)

    @cached_property
    def has_rate(self) -> bool:
        return any(f.measure == Measure.RATE for f in self.fields)

    @cached_property
    def held_out(self) -> bool:
        """Whether all that it measures is from an evaluation."""
        splits = [f.split for f in self.fields if f.measure != Measure.RATE] or [self.split]
        return all(split not in (None, TRAIN) for split in splits)

    @cached_property
    def is_open(self) -> bool:
        """Whether it reports numbers, and nothing has given them a split."""
        return bool(self.fields) and all(f.split is None for f in self.fields)

    def take(self, rows: Rows) -> Template:
        return replace(
            self,
            line=self.line[rows],
            rank=self.rank[rows],
            time=self.time[rows],
            values=[column[rows] for column in self.values],
            printed_epochs=[counter.take(rows) for counter in self.printed_epochs],
            printed_steps=[counter.take(rows) for counter in self.printed_steps],
            epoch=self.epoch and self.epoch.take(rows),
            step=self.step and self.step.take(rows),
            repeat=self.repeat and self.repeat.take(rows),
        )

    def under(self, split: str, guess: Guess | None = None) -> Template:
        """The same lines, with this split for the fields that name none."""
        fields = [replace(f, split=f.split or split) for f in self.fields]
        return replace(self, fields=fields, guess=guess)


def training_notices(templates: list[Template], kind: str) -> list[int]:
    """The lines that say that the whole training has "begun" or "ended"."""
    return [
        line
        for template in templates
        if not template.epoch
        and not (template.repeat and kind == "begun")
        and words.has(template.label, "whole_training")
        and words.has(template.label, kind)
        for line in template.line.tolist()
    ]


def between(templates: list[Template], start: int, end: int) -> list[Template]:
    """The templates with only their lines from `start` up to `end`."""
    taken = []
    for template in templates:
        first, last = template.line.searchsorted([start, end])
        if last - first == len(template):
            taken.append(template)
        elif last > first:
            taken.append(template.take(slice(first, last)))
    return taken
