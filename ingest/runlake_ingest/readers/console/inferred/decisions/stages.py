"""A file may go on to a training that prints other lines, as after pretraining or an edit."""

from dataclasses import dataclass

import numpy as np

from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.inferred.decisions.axis import Axis, Marks, find_axis
from runlake_ingest.readers.console.inferred.decisions.main_lines import MainLines, find_main_lines
from runlake_ingest.readers.console.inferred.decisions.nesting import without_local_epochs
from runlake_ingest.readers.console.inferred.template import END, Template, between
from runlake_ingest.steps import choice
from runlake_ingest.vocabulary.keys import Measure, Role

_DEEPEST = 12
_MOST_GAPS = 50
_FEWEST_STEPS = 5


@dataclass
class Stage:
    """A stretch of the file with main lines of its own."""

    start: int
    end: int
    templates: list[Template]
    main: MainLines
    axis: Axis


def find_stages(
    templates: list[Template], marks: Marks, start: int = 0, end: int = END, depth: int = 0
) -> list[Stage]:
    within = without_local_epochs(between(templates, start, end), marks.resumes)
    main = find_main_lines(within)
    if main is None:
        return []
    axis = find_axis(main, within, marks)
    border = _border(within, main, axis, marks.starts) if depth < _DEEPEST else None
    if border is None:
        return [Stage(start, end, within, main, axis)]
    earlier = find_stages(templates, marks, start, border, depth + 1)
    return earlier + find_stages(templates, marks, border, end, depth + 1)


def _border(templates: list[Template], main: MainLines, axis: Axis, starts: Ints) -> int | None:
    """A line that parts the main lines' launches from a training outside them, if there is one."""
    breaks = np.flatnonzero(np.diff(axis.launch))[:_MOST_GAPS]
    for above in (-1, *breaks.tolist(), len(main.line) - 1):
        below = above + 1
        start = int(main.line[above]) + 1 if above >= 0 else 0
        end = int(main.line[below]) if below < len(main.line) else END
        other = find_main_lines(between(templates, start, end))
        if other is None or not _is_whole_training(other, templates, end):
            continue
        # Evaluations that count from the start are of saved models, unless a launch came between.
        is_launched = ((start <= starts) & (starts < other.line[0])).any()
        if other.templates[0].held_out and not (above >= 0 and is_launched):
            continue
        if above >= 0:
            return _opening(templates, start, int(other.line[0]), starts)
        if _begins_anew(main, other):
            return _opening(templates, int(other.line[-1]) + 1, end, starts)
    return None


def _is_whole_training(other: MainLines, templates: list[Template], end: int) -> bool:
    """Whether it counts from a start of its own, and does not count on after `end`."""
    template, counter = other.templates[0], other.counter
    if counter is None or not counter.moves or counter.is_countdown:
        return False
    if template.measure < Measure.REWARD:
        return False
    # An evaluation's unmarked batches count from their start too, but their loss does not fall.
    is_batch = counter.total is not None or counter.role not in (Role.GLOBAL, Role.STEP)
    if template.held_out and not other.epoch and is_batch:
        return False
    if not other.epoch and (len(other.line) < _FEWEST_STEPS or other.trend > -0.5):
        return False
    later = (t.counter for t in between(templates, end, END) if t.fields == template.fields)
    goes_on = any(then.at[0] > counter.at[-1] for then in later if then)
    return bool(counter.at[0] <= choice.pace(counter.at)) and not goes_on


def _begins_anew(main: MainLines, earlier: MainLines) -> bool:
    ours, theirs = main.counter, earlier.counter
    if ours is None or theirs is None or bool(main.epoch) != bool(earlier.epoch):
        return ours is not None and bool(ours.at[0] <= choice.pace(ours.at))
    return bool(ours.at[0] < theirs.at[-1])


def _opening(templates: list[Template], start: int, end: int, starts: Ints) -> int:
    """The later training opens with its settings, or with a line about its first epoch."""
    first_epochs = [
        line
        for template in between(templates, start, end)
        if template.epoch and not template.held_out
        for line in template.line[template.epoch.at <= 1].tolist()
    ]
    return min([end, *first_epochs, *starts[(start <= starts) & (starts < end)].tolist()])
