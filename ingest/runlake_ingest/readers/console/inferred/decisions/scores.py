"""The scores of a log without curves, each with the model and the fold that it is of."""

import re
from bisect import bisect_right
from typing import NamedTuple

from runlake_ingest.readers.console.inferred.scanning.models import Mention
from runlake_ingest.readers.console.inferred.statements.statement import Field
from runlake_ingest.readers.console.inferred.template import Template
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, measure_of
from runlake_ingest.vocabulary.words import TRAIN

# A print that comes more often than this is a loop's.
_MOST_LINES = 500


class Score(NamedTuple):
    template: Template
    field: Field
    key: str
    split: str | None
    line: int
    time: float
    value: float
    # The model named last, if the file has several, and whether this line names it.
    model: str = ""
    names_model: bool = False
    # The line that last named a fold or seed, and its number.
    fold: tuple[int, float] = (-1, -1)

    @property
    def label(self) -> str:
        return self.template.label

    @property
    def print(self) -> tuple[object, ...]:
        return self.key, self.split, self.label

    def of(self, mention: Mention) -> "Score":
        key = self.key.replace(mention.spelling, "").strip(" -_()").removesuffix(" for") or self.key
        return self._replace(key=key, model=mention.name, names_model=mention.line == self.line)

    def is_next_fold(self, earlier: "Score") -> bool:
        is_unnumbered = words.has(self.key, "repetition") and self.fold == earlier.fold
        return is_unnumbered or (self.fold[1] > earlier.fold[1] and earlier.fold[0] >= 0)


def closing_scores(templates: list[Template], file_name: str) -> list[Score]:
    """In the file's order, if it is named like a log and they are surely some model's."""
    is_of_training = words.has(file_name, "of_a_training")
    if not (is_of_training or words.has(file_name, "of_a_log")):
        return []
    columns = [
        (template, field, values)
        for template in templates
        if not template.is_wordy and not words.has(template.label, "other_program", "knob")
        for field, values in zip(template.fields, template.values, strict=True)
        if _is_result(field)
    ]
    plain = [field for _, field, _ in columns if _is_unmistakable(field)]
    is_several = len({field.key for _, field, _ in columns}) > 1
    has_sets = any(field.split for field in plain) or any(t.repeat for t, _, _ in columns)
    is_sure = plain and (is_of_training or is_several or has_sets)
    if not is_sure or any(_is_of_a_loop(template) for template, _, _ in columns):
        return []
    found = [
        Score(template, field, field.key, _split(template, field), *row)
        for template, field, values in columns
        for row in zip(template.line.tolist(), template.time.tolist(), values.tolist(), strict=True)
    ]
    return _with_folds(sorted(found, key=lambda score: score.line), templates)


def _is_result(field: Field) -> bool:
    is_score = field.measure == Measure.VAGUE and words.has(field.key, "judged")
    is_measure = field.measure in (Measure.SCORE, Measure.LOSS) or is_score
    return field.real and is_measure and not words.has(field.key, "other_program", "other_field")


def _is_unmistakable(field: Field) -> bool:
    """An `F1 score` is a model's, though a `score` or an `error` may be anything's."""
    if words.has(field.key, "regression") or (field.held_out and words.has(field.key, "judged")):
        return True
    if field.measure == Measure.SCORE and re.search(r"@\d", field.key):
        return True  # `AP@0.5`, `HR@10`
    return measure_of(words.without(field.key, "everyday")) == Measure.SCORE


def _is_of_a_loop(template: Template) -> bool:
    return len(template) > _MOST_LINES or bool(template.counter and template.counter.moves)


def _split(template: Template, field: Field) -> str | None:
    """Neither "training finished" nor another figure's split puts a score on the training set."""
    if field.split != TRAIN or words.split_in(field.key):
        return field.split
    is_beside = any(f.held_out for f in template.fields) and not words.split_in(template.label)
    return None if is_beside or words.has(template.label, "ended") else TRAIN


def _with_folds(scores: list[Score], templates: list[Template]) -> list[Score]:
    folds = sorted(
        fold
        for template in templates
        if template.repeat
        for fold in zip(template.line.tolist(), template.repeat.at.tolist(), strict=True)
    )
    lines = [line for line, _ in folds]
    above = (bisect_right(lines, score.line) for score in scores)
    return [s._replace(fold=folds[n - 1]) if n else s for s, n in zip(scores, above, strict=True)]


def with_models(scores: list[Score], mentions: list[Mention]) -> list[Score]:
    """Each score is of the model named last. A file's only model has no name."""
    lines = [mention.line for mention in mentions]
    above = (bisect_right(lines, score.line) for score in scores)
    named = [s.of(mentions[n - 1]) if n else s for s, n in zip(scores, above, strict=True)]
    return named if len({score.model for score in named} - {""}) > 1 else scores
