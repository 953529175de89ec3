"""Below an evaluation's score may come its value for each class, under the class's name alone."""

import numpy as np

from runlake_ingest.model.points import Floats, Ints
from runlake_ingest.readers.console.inferred.template import Guess, Template
from runlake_ingest.vocabulary.keys import Measure

_FEWEST_CLASSES = 3
# Classes may be weighted, so their plain mean is only near the score.
_NEAR = 0.05


def with_classes(templates: list[Template]) -> list[Template]:
    """Rows whose mean is the score above them are of that score's split."""
    rows = [t for t in templates if len(t) > 1 and _is_bare_row(t)]
    if len(rows) < _FEWEST_CLASSES:
        return templates
    for template in templates:
        for field, values in zip(template.fields, template.values, strict=True):
            is_score = len(template) > 1 and field.measure == Measure.SCORE and field.held_out
            if is_score and len(lines := _class_lines(rows, template.line, values)):
                return [part for t in templates for part in _parted(t, lines, str(field.split))]
    return templates


def _is_bare_row(template: Template) -> bool:
    if len(template.fields) != 1 or not template.is_open or template.counter:
        return False
    return template.fields[0].real and template.fields[0].measure == Measure.UNKNOWN


def _class_lines(rows: list[Template], score_lines: Ints, scores: Floats) -> Ints:
    """None, unless most of the blocks below the score bear it out."""
    line = np.concatenate([row.line for row in rows])
    value = np.concatenate([row.values[0] for row in rows])
    above = score_lines.searchsorted(line) - 1
    # A few other lines may stand before the rows and among them.
    close = (above >= 0) & (line - score_lines[above] <= 2 * len(rows))
    sums, counts = (np.bincount(above[close], w, len(scores)) for w in (value[close], None))
    is_block = counts >= _FEWEST_CLASSES
    agrees = is_block & np.isclose(sums / counts.clip(1), scores, rtol=_NEAR)
    is_borne_out = agrees.sum() > max(1, is_block.sum() / 2)
    return np.asarray(line[close & is_block[above] & is_borne_out])


def _parted(template: Template, lines: Ints, split: str) -> list[Template]:
    own = np.isin(template.line, lines)
    if not own.any():
        return [template]
    part = template.take(own).under(split, Guess.LIKELY)
    return [part] if own.all() else [part, template.take(~own)]
