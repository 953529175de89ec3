"""Beside a network's curves, a script may print the scores of models that have none."""

from bisect import bisect_right

import numpy as np

from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.inferred.decisions.scores import Score
from runlake_ingest.readers.console.inferred.decisions.stages import Stage
from runlake_ingest.readers.console.inferred.scanning.models import Mention, is_network
from runlake_ingest.readers.console.inferred.template import Template
from runlake_ingest.readers.console.templates.columns import merged_lines

# How far below the line that names it a model's scores may stand.
_REACH = 30


def outside_curves(templates: list[Template], stages: list[Stage]) -> list[Template]:
    """The lines without a counter before, between and after the launches."""
    lines = merged_lines([stage.axis.line for stage in stages])
    firsts = [s.axis.line[np.diff(s.axis.launch, prepend=-1) > 0] for s in stages]
    is_outside = np.append(np.isin(lines, np.concatenate(firsts)), True)
    parts = ((t, is_outside[lines.searchsorted(t.line)]) for t in templates if not t.counter)
    return [t if rows.all() else t.take(rows) for t, rows in parts if rows.any()]


def of_baselines(scores: list[Score], mentions: list[Mention], curves: Ints) -> list[Score]:
    """Those below a heading that names such a model, with none of the `curves`' lines between."""
    scored = sorted({score.line for score in scores})
    headings = [mention for mention in mentions if mention.line not in scored]
    # A boosted model may have a curve after all.
    with_curves = {
        heading.name
        for heading in headings
        if _next(curves, heading.line) < _next(scored, heading.line)
    }
    lines, found = [heading.line for heading in headings], []
    for score in scores:
        if above := bisect_right(lines, score.line):
            line, model, spelling = headings[above - 1]
            is_near = score.line - line <= _REACH and score.line < _next(curves, line)
            if is_near and model not in with_curves and not is_network(spelling):
                found.append(score.of(headings[above - 1]))
    return found


def without(templates: list[Template], scores: list[Score]) -> list[Template]:
    lines = [score.line for score in scores]
    parts = ((template, np.isin(template.line, lines)) for template in templates)
    rest = (t.take(~taken) if taken.any() else t for t, taken in parts)
    return [template for template in rest if len(template)]


def _next(lines: Ints | list[int], line: int) -> float:
    place = int(np.searchsorted(lines, line))
    return float(lines[place]) if place < len(lines) else np.inf
