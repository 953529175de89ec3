"""Tells a program's own prints from the figures in text that it quotes, such as a model's answers.

`Total cost = 7.50` looks like any print. But a program has a few prints and repeats them, while
such text brings new names all through the file. A few such figures are known by their place: within
the text below a title such as `Answer:`.
"""

from collections.abc import Callable

import numpy as np

from runlake_ingest.readers.console.inferred.scanning.samples import Samples
from runlake_ingest.readers.console.inferred.statements.statement import Field
from runlake_ingest.readers.console.inferred.template import END, Template
from runlake_ingest.readers.console.templates.columns import merged_lines
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure

_RARE, _SEVERAL, _OFTEN = 3, 10, 50
# It takes so many new names, in so many places. A report or a table is one place.
_FEWEST_PLACES = 10
_LINES_APART = 20


def quoted_among(
    templates: list[Template], sentences: int, find_samples: Callable[[], Samples | None]
) -> list[Template]:
    """`sentences` is how many different ones in the file happen to hold numbers."""
    found = _by_new_names(templates, sentences)
    known = set(found)
    return found + _within_samples([t for t in templates if t not in known], find_samples)


def _within_samples(
    templates: list[Template], find_samples: Callable[[], Samples | None]
) -> list[Template]:
    """A title stands above each of their lines, and the text goes on at or below it."""
    strays = [t for t in templates if len(t) < _OFTEN and _may_be_stray(t)]
    samples = find_samples() if strays else None
    if samples is None or samples.number < _RARE:
        return []
    # A record of the program's own ends the text.
    records = (t.line for t in templates if len(t) >= _RARE and any(map(_is_outcome, t.fields)))
    borders = np.append(merged_lines([samples.titles, *records]), END)
    text = np.append(samples.text, END)
    reach = int(np.ptp(samples.titles))
    found = []
    for template in strays:
        below = np.searchsorted(borders, template.line, "right")
        is_inside = np.isin(borders[below - 1], samples.titles)
        is_inside &= text[np.searchsorted(text, template.line)] < borders[below]
        is_inside &= borders[below] != END  # Nothing shows where the last text ends.
        comes_with_each = len(template) >= max(_RARE, samples.number / 2)
        if is_inside.all() and not comes_with_each and not _is_steady(template, reach):
            found.append(template)
    return found


def _may_be_stray(template: Template) -> bool:
    # A text's `90/60` looks like a counter too.
    is_counted = template.counter and (template.counter.word or len(template) >= _RARE)
    if is_counted or template.has_rate or any(map(_is_outcome, template.fields)):
        return False
    return template.measure >= Measure.VAGUE or any(
        f.real and not f.measure for f in template.fields
    )


def _is_outcome(field: Field) -> bool:
    """Stricter than `_is_telling`: a text has `L/min` too, and the word "test"."""
    if field.measure >= Measure.VAGUE and words.has(field.key, "best", "final", *words.SPLITS):
        return True
    kinds = "measures.loss", "measures.reward", "measures.score"
    return words.has(words.without(field.key, "everyday"), *kinds)


def _by_new_names(templates: list[Template], sentences: int) -> list[Template]:
    if sentences < _SEVERAL:
        return []
    open_to_doubt = [t for t in templates if t.fields and not any(map(_is_telling, t.fields))]
    rare = [t for t in open_to_doubt if len(t) < _RARE and t.measure != Measure.RESOURCE]
    firsts = {t.fields[0].key: t.line[0] for t in reversed(rare)}
    if np.count_nonzero(np.diff(sorted(firsts.values())) > _LINES_APART) + 1 < _FEWEST_PLACES:
        return []
    doubted = set(open_to_doubt)
    # A print that comes as often as a loss does is of the same loop.
    counts = {len(t) for t in templates if t.fields and t not in doubted}
    reach = max(t.line[-1] for t in templates) - min(t.line[0] for t in templates)
    return [
        template
        for template in open_to_doubt
        if len(template) < _OFTEN
        and (len(template) < _SEVERAL or counts.isdisjoint(len(template) + n for n in (-1, 0, 1)))
        and not _is_steady(template, reach)
    ]


def _is_telling(field: Field) -> bool:
    """Whether no other text would have this name."""
    if field.measure == Measure.RATE:
        return True
    if field.held_out or words.has(field.key, "best"):
        return field.measure >= Measure.VAGUE and field.real
    is_terse = field.measure == Measure.SCORE and field.real and len(field.key.split()) <= 2
    return is_terse or (field.measure >= Measure.SCORE and not words.has(field.key, "everyday"))


def _is_steady(template: Template, reach: int) -> bool:
    """A loop prints at even distances. What comes by chance has gaps as varied as they are long."""
    gaps = np.diff(template.line)
    return len(gaps) >= _RARE and bool(2 * gaps.sum() > reach and 2 * gaps.std() < gaps.mean())
