"""Whether a file is about training, and which of its lines set the steps."""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from runlake_ingest.model.points import Floats, Ints
from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.readers.console.inferred.statements.statement import UNNAMED, Field
from runlake_ingest.readers.console.inferred.template import Counter, Template, joined_counters
from runlake_ingest.readers.console.templates.columns import joined, line_order
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, Role
from runlake_ingest.vocabulary.words import TRAIN

_STRAY_LINES = 30
_FEW_BATCHES = 10
# Where no word is known, the numbers alone must show learning, and that takes more lines.
_FEWEST_UNKNOWN = 5
_LONG_LOOP = 1_000
_TREND_SAMPLE = 10_000


class _Column(NamedTuple):
    template: Template
    field: Field
    values: Floats


@dataclass
class MainLines:
    """The lines that set the run's steps, in the file's order."""

    templates: list[Template]
    # The field that stands for the training, such as its loss.
    field: Field
    line: Ints
    rank: Ints
    # Which of `templates` each line is of.
    owner: Ints
    value: Floats
    epoch: Counter | None
    step: Counter | None

    @property
    def counter(self) -> Counter | None:
        return self.epoch or self.step

    @cached_property
    def trend(self) -> float:
        """From -1 if the values always fall to 1 if they always rise, in the longest launch."""
        values = self.value
        if self.counter:
            values = max(
                np.split(values, np.flatnonzero(np.diff(self.counter.at) < 0) + 1), key=len
            )
        values = values[:: 1 + len(values) // _TREND_SAMPLE]
        order = np.argsort(values[np.isfinite(values)], kind="stable")
        return float(np.corrcoef(order, np.arange(len(order)))[0, 1]) if len(order) > 2 else 0.0


def find_main_lines(templates: list[Template]) -> MainLines | None:
    # A print may vary from line to line, or have been edited between launches.
    families: dict[tuple[object, ...], list[_Column]] = {}
    for template in templates:
        step = template.step and (template.step.is_bar, template.step.word == "")
        counters = bool(template.epoch), step or len(template.printed_steps) > 0
        for field, values in zip(template.fields, template.values, strict=True):
            if _could_be_main(template, field):
                split = field.held_out and (template.task or field.split)
                family = split, words.squashed(field.key), counters
                families.setdefault(family, []).append(_Column(template, field, values))
    signs = _Signs.among(templates)
    worth = partial(_worth, signs=signs)
    for columns in sorted(map(_one_print, families.values()), key=worth, reverse=True):
        main = _merged(columns)
        if _is_training(main, signs):
            return main
    return None


def _could_be_main(template: Template, field: Field) -> bool:
    if field.is_best or field.mean_of or field.measure in (Measure.RESOURCE, Measure.RATE):
        return False
    return (
        field.real
        or field.measure >= Measure.SCORE
        or (field.measure == Measure.VAGUE and _says_training(template))
        or (field.measure == Measure.VAGUE and words.has(field.key, "mean"))
    )


def _one_print(columns: list[_Column]) -> list[_Column]:
    """The commonest template, with those that only vary it or that take over from it."""
    lines_by_label: dict[str, int] = {}
    for template, _, _ in columns:
        label = _plain(template.label)
        lines_by_label[label] = lines_by_label.get(label, 0) + len(template)
    commonest = max(lines_by_label, key=lines_by_label.__getitem__)
    most = max((t for t, _, _ in columns if _plain(t.label) == commonest), key=len)

    def belongs(template: Template) -> bool:
        apart = template.line[0] > most.line[-1] or template.line[-1] < most.line[0]
        counter = template.counter
        is_launch = counter and counter.at[0] <= 1 and _keys(template) == _keys(most)
        return _plain(template.label) == commonest or bool(
            apart and (len(template) > 1 or is_launch)
        )

    return [column for column in columns if belongs(column.template)]


def _keys(template: Template) -> list[str]:
    return [field.key for field in template.fields]


def _plain(label: str) -> str:
    return re.sub(r"\d| ", "", words.without(label, "best", "new"))


def _worth(columns: list[_Column], signs: "_Signs") -> tuple[object, ...]:
    template, field, _ = columns[0]
    rows = sum(len(column.template) for column in columns)
    step = template.step
    if field.held_out and step and (passes := np.count_nonzero(np.diff(step.at) < 0)) > 2:
        rows, step = int(passes), None  # The batches of an evaluation give one result.
    counted = step is not None and rows >= 3 and step.moves and not step.is_countdown
    counted |= not template.counter and rows >= 3 and rows in signs.stepped
    # The first few batches, printed to see that all is well, do not count the whole training.
    reach = max(c.template.line[-1] for c in columns) - min(c.template.line[0] for c in columns)
    # Nor do a few that were printed for being odd, which most epochs have none of.
    counted &= rows > _FEW_BATCHES or (10 * reach > signs.reach and 2 * rows > signs.epochs)
    trains = not field.held_out and rows > 1
    # A step beside an epoch or a learning rate marks the training's line, whatever its names.
    in_loop = counted and (template.has_rate or template.epoch is not None or rows > _LONG_LOOP)
    telling = field.measure >= Measure.VAGUE or (in_loop and template.measure < Measure.VAGUE)
    # So does a bare "train" beside an epoch and an evaluation's figure.
    is_paired = field.split == TRAIN and any(f.held_out for f in template.fields)
    telling |= is_paired and template.epoch is not None and template.measure < Measure.VAGUE
    # A handful of lines does not outweigh hundreds by its name alone.
    weight = (30 if counted else 15 if template.epoch else 1) * (
        4 if field.measure >= Measure.REWARD else 1
    )
    return (
        telling,
        trains,
        rows * weight,
        terms.common_meaning(field.key) == "loss",
        field.measure,
        -template.fields.index(field),
    )


def _merged(columns: list[_Column]) -> MainLines:
    templates = [column.template for column in columns]
    order = line_order([t.line for t in templates])
    return MainLines(
        templates,
        columns[0].field,
        joined([t.line for t in templates], order),
        joined([t.rank for t in templates], order),
        joined([np.broadcast_to(index, len(t)) for index, t in enumerate(templates)], order),
        joined([column.values for column in columns], order),
        joined_counters([t.epoch for t in templates if t.epoch], order),
        joined_counters([t.step for t in templates if t.step], order),
    )


def _says_training(template: Template) -> bool:
    epoch = template.epoch
    by_epoch = epoch is not None and (epoch.role == Role.EPOCH or words.has(epoch.word, "evolved"))
    by_episode = template.step is not None and template.step.role == Role.EPISODE
    return by_epoch or by_episode or template.has_rate


class _Signs(NamedTuple):
    """What the file as a whole shows of training."""

    # Headings count epochs or folds.
    is_headed: bool
    has_splits: bool
    has_rate: bool
    has_score_curve: bool
    scores: int
    templates: int
    # How many lines each template that counts steps has.
    stepped: set[int]
    # How many headings announce an epoch.
    epochs: int
    # Over how many lines the most widespread print of a loss reaches.
    reach: int

    @staticmethod
    def among(templates: list[Template]) -> "_Signs":
        fields = [field for template in templates for field in template.fields]
        # One may also give the learning rate or the time.
        asides = Measure.RATE, Measure.RESOURCE
        headings = [t for t in templates if not t.fields or t.measure in asides]
        return _Signs(
            any(t.epoch and _says_training(t) for t in headings)
            or any(t.repeat and t.repeat.moves and t.repeat.word == "fold" for t in templates),
            any(f.split and f.measure >= Measure.VAGUE for f in fields),
            any(template.has_rate for template in templates),
            any(t.held_out and t.measure == Measure.SCORE and len(t) > 2 for t in templates),
            sum(f.measure >= Measure.SCORE for f in fields),
            len(templates),
            {len(t) for t in templates if t.step and t.step.trust <= Role.BATCH and t.step.moves},
            max((len(t) for t in headings if t.epoch), default=0),
            max((int(np.ptp(t.line)) for t in templates if t.measure == Measure.LOSS), default=0),
        )


def _is_training(main: MainLines, signs: _Signs) -> bool:
    """The less a field's name says, the more its line and the rest of the file must."""
    template, field, rows = main.templates[0], main.field, len(main.line)
    counters = [counter for counter in (main.epoch, main.step) if counter]
    named = any(counter.word and counter.trust != UNNAMED for counter in counters)
    moves = any(counter.moves for counter in counters)
    varies = bool((main.value != main.value[0]).any())
    sure = signs.has_splits or template.has_rate
    text = " ".join([template.label, *(f.key for f in template.fields)])
    loss_by_epoch = field.measure == Measure.LOSS and _says_training(template)
    if words.has(text, "other_program") and not (sure or loss_by_epoch):
        return False
    # A few stray lines in a long text, with nothing to number them.
    if not counters and not signs.is_headed and rows < 10 and main.line[-1] > _STRAY_LINES * rows:
        return False
    if not counters and rows > 2 and not _repeats_wording(main):
        return False
    if field.measure == Measure.LOSS:
        if rows == 1:
            is_counted = named or signs.is_headed
            is_alone = signs.scores > 1 and signs.templates < 10
            is_planned = template.has_rate or bool(main.epoch and main.epoch.total is not None)
            return is_counted and field.real and (is_alone or (named and is_planned))
        if field.unit == "%" and not (sure or _says_training(template)):
            return False
        terse = len(words.spaced(text).split()) <= 2 * len(template.fields) + 1
        believable = sure or (rows > 2 and (terse or main.trend < -0.5))
        return moves or (varies and field.real and (named or signs.is_headed or believable))
    if field.measure >= Measure.SCORE:
        by_split = field.split is not None and not template.guess and rows > 2
        by_split &= words.has(field.key, "accuracy", "costly", "share")
        paced = rows > 2 and rows in signs.stepped
        if moves and (named or by_split or _is_learning(main, text)):
            return True
        improves = rows >= _FEWEST_UNKNOWN and main.trend > 0.7
        improves &= terms.common_meaning(field.key) == "accuracy"
        return varies and (signs.is_headed or by_split or paced or improves)
    if field.measure == Measure.VAGUE:
        fitted = words.has(field.key, "fitted") and abs(main.trend) > 0.5
        learns = _says_training(template) or field.split is not None or fitted
        if moves and learns and (named or field.split == TRAIN):
            return True
        return (signs.is_headed and varies) or (moves and _is_learning(main, text))
    if field.key == terms.NAMELESS and main.trend > -0.5:
        return False
    on_bar = template.step is not None and template.step.is_bar
    in_loop = (field.split == TRAIN or signs.has_rate) and named and not on_bar
    in_loop |= main.step is not None and rows > _LONG_LOOP and signs.has_score_curve
    in_training = _says_training(template) or in_loop or _is_learning(main, text)
    # As in `Epoch 3: train 91% | test 88%`.
    is_share = field.unit == "%" and field.split and any(f.held_out for f in template.fields)
    return in_training and moves and varies and rows > 2 and bool(is_share or not field.unit)


def _repeats_wording(main: MainLines) -> bool:
    """Notes may name one score again and again, but in other words each time."""
    wordings = {re.sub(r"\d", "", " ".join([t.label, *_keys(t)])) for t in main.templates}
    return len(wordings) < len(main.line)


def _is_learning(main: MainLines, text: str) -> bool:
    """Whether counted figures in unknown words are averages, or a falling one beside a share."""
    template = main.templates[0]
    if words.has(text, "quantity", "other_field", "solver"):
        return False
    if len(main.line) >= 2 * _FEWEST_UNKNOWN and words.has(main.field.key, "mean"):
        return True
    shares = (v for v in template.values[1:] if 0 <= v[0] < v[-1] and v.max() <= 100)
    falls = len(main.line) >= _FEWEST_UNKNOWN and main.trend < -0.7
    return falls and next(shares, None) is not None
