"""The step and epoch of the lines that are not main lines.

A line has its own counter if that is the run's. Otherwise it stands at the step reached, or,
if its template always comes ahead of a main line, at that line's step.
"""

from typing import NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.readers.console.inferred.decisions.axis import Axis, Heading
from runlake_ingest.readers.console.inferred.template import Template
from runlake_ingest.readers.console.templates.columns import joined, line_order
from runlake_ingest.steps import choice


class Placement(NamedTuple):
    step: Floats
    epoch: Floats | None
    launch: Ints
    # Before the first main line of their launch, and after the last.
    early: Mask
    late: Mask


class _Neighbours(NamedTuple):
    """For each line of a template, its place among the main lines."""

    # How many main lines come before it, and the nearest on each side, or else on the other.
    after: Ints
    above: Ints
    below: Ints
    early: Mask
    late: Mask


def place_main(template: Template, axis: Axis, launches: Ints) -> Placement:
    is_only = len(template) == len(axis.line)
    rows = slice(None) if is_only else _rows_among(axis.line, template.line)
    never = np.zeros(len(template), bool)
    epoch = axis.epoch.at[rows] if axis.epoch and (axis.epoch.word or template.epoch) else None
    return Placement(axis.step[rows], epoch, _launch_of(template, launches), never, never)


def _rows_among(lines: Ints, own: Ints) -> Ints:
    """Records that share a line follow each other."""
    return np.searchsorted(lines, own) + np.arange(len(own)) - np.searchsorted(own, own)


def place_others(
    templates: list[Template], axis: Axis, launches: Ints
) -> list[tuple[Template, Placement]]:
    """The templates with fields. `launches` are the lines at which the program started again."""
    near = {template: _neighbours(template, axis, launches) for template in templates}
    own = {template: _own_step(template, axis, near[template]) for template in templates}
    lines, steps = [np.array([-1])], [np.array([-np.inf])]
    for template, step in own.items():
        if step is not None and (reached := _is_reached(step, axis, near[template])).any():
            lines.append(template.line[reached])
            steps.append(step[reached])
    order = line_order(lines)
    told = joined(lines, order), joined(steps, order)
    return [
        (t, _placed(t, axis, launches, near[t], own[t], told)) for t in templates if t.fields
    ]  # fmt: skip


def _launch_of(template: Template, launches: Ints) -> Ints:
    if not len(launches):
        return np.broadcast_to(0, len(template))
    return np.searchsorted(launches, template.line, "right")


def _neighbours(template: Template, axis: Axis, launches: Ints) -> _Neighbours:
    last = len(axis.line) - 1
    after = np.searchsorted(axis.line, template.line)
    above, below = np.maximum(after - 1, 0), np.minimum(after, last)
    launch = _launch_of(template, launches)
    early = (after == 0) | (launch > np.searchsorted(launches, axis.line[above], "right"))
    ends = launch < np.searchsorted(launches, axis.line[below], "right")
    return _Neighbours(after, above, below, early, ~early & ((after > last) | ends))


def _is_reached(step: Floats, axis: Axis, near: _Neighbours) -> Mask:
    """Which of a counter's values tell where the run is, and do not merely mention a step."""
    high = np.where(near.late, axis.step[near.above] + axis.pace, axis.step[near.below])
    return np.asarray((near.early | (axis.step[near.above] <= step)) & (step <= high))


def _placed(
    template: Template,
    axis: Axis,
    launches: Ints,
    near: _Neighbours,
    own: Floats | None,
    told: tuple[Ints, Floats],
) -> Placement:
    """`told` are the other lines that give the step, and those steps."""
    ahead = _comes_ahead(template, axis, near)
    anchor = np.where(near.early | (ahead & ~near.late), near.below, near.above)
    launch = _launch_of(template, launches)
    step = own
    if step is None:
        # A print that follows every main line is a part of its record.
        in_record = len(template) >= 0.9 * len(axis.line) and not template.held_out
        in_record &= not template.epoch and not near.early.any()
        step = axis.step[anchor] if ahead or in_record else _step_reached(axis, near)
        latest = np.searchsorted(told[0], template.line) - 1
        since = np.where(near.early, np.append(-1, launches - 1)[launch], axis.line[near.above])
        step = np.where(told[0][latest] > since, np.maximum(step, told[1][latest]), step)
    if template.epoch:
        epoch = template.epoch.at
    elif axis.unit == "epoch":
        epoch = step
    elif axis.epoch and axis.epoch.word:
        epoch = np.where(near.early, np.nan, axis.epoch.at[anchor])
    else:
        epoch = None
    return Placement(step, epoch, launch, near.early & (not ahead), near.late)


def _step_reached(axis: Axis, near: _Neighbours) -> Floats:
    """That of the main line above or, between two epochs, the last of the earlier one."""
    step = axis.step[near.above]
    if axis.epoch_end is not None and axis.epoch is not None:
        end = axis.epoch_end[near.above]
        turned = near.late | (axis.epoch.at[near.below] != axis.epoch.at[near.above])
        step = np.where(turned & (end - step <= axis.pace), end, step)
    before_training = np.floor(np.maximum(axis.step[near.below] - axis.pace, 0))
    return np.where(near.early, before_training, step)


def _opening(axis: Axis) -> Heading | None:
    """The heading that gives the step of the lines below it."""
    opens = axis.heading and not axis.heading.closes and axis.offset is None
    return axis.heading if opens else None


def _comes_ahead(template: Template, axis: Axis, near: _Neighbours) -> bool:
    """Whether the print comes before its main line, as an epoch's learning rate often does."""
    after, count = near.after, len(axis.line)
    outlasts = after[-1] == count
    if len(template) < 2 or after[-1] == 0 or after[0] > 0:
        return False
    if axis.epoch_openings is not None and not template.held_out:
        since = np.where(after == 0, -1, axis.line[near.above])
        opened = axis.epoch_openings.searchsorted([since, template.line], "right")
        if (opened[1] > opened[0]).all():
            return True
    if (outlasts or near.early.all()) and len(template) <= count // 2:
        return False
    if template.epoch and axis.epoch and axis.offset is not None:
        own, epochs = template.epoch.at, axis.epoch.at
        if np.mean((own == epochs[near.above]) & (own < epochs[near.below])) >= 0.5:
            return False  # It names the epoch that has just ended.
    opening = _opening(axis)
    if opening and template.line[0] > opening.line[0]:
        return True
    inner = (after > 0) & (after < count)
    nearer = axis.line[near.below] - template.line <= template.line - axis.line[near.above]
    is_nearer = bool(inner.any() and nearer[inner].mean() > 0.5)
    if template.held_out and _opens_round_steps(axis, near):
        return True
    if template.held_out:
        # Otherwise it is an evaluation before training, and then after each stretch.
        paired = len(template) == count and not outlasts
        return bool(paired and (is_nearer or (axis.unit != "step" and not opening)))
    return not opening and bool(not outlasts or is_nearer)


def _opens_round_steps(axis: Axis, near: _Neighbours) -> bool:
    """An evaluation right before steps 0, 250 and 500 is at those, and not at 249 and 499."""
    below = axis.step[near.below][~near.late]
    period = choice.pace(below)
    return (
        axis.unit == "step"
        and axis.pace == 1 < period
        and below[0] == 0
        and bool(np.mean(below % period == 0) >= 0.6)
    )


def _own_step(template: Template, axis: Axis, near: _Neighbours) -> Floats | None:
    """The line's own counter, if it is the same one as the main lines'."""
    if axis.unit == "epoch":
        if template.epoch:
            return _own_epoch(template, template.epoch.at, axis, near)
        return _epoch_gone_over(template, axis, near)
    counter = template.step
    if counter is None or axis.counter is None:
        return None
    totals = counter.total, axis.counter.total
    if totals[0] is not None and totals[1] is not None and totals[0][0] not in totals[1]:
        return None  # It is of another loop.
    together, falls = np.diff(near.after) == 0, np.diff(counter.at) < 0
    if (
        template.held_out
        and 2 * together.sum() >= len(together)
        and falls.any()
        and falls[~together].all()
    ):
        return None  # Each pass counts its own batches.
    choices = [counter.at]
    if axis.offset is not None and axis.epoch is not None:
        next_epoch = axis.epoch.at[near.below]
        own_epoch = template.epoch.at if template.epoch else np.nan
        begun = near.early | ((own_epoch == next_epoch) & (next_epoch != axis.epoch.at[near.above]))
        steps = counter.at + axis.offset[np.where(begun, near.below, near.above)]
        ended = near.early & (own_epoch == next_epoch - 1)
        choices.insert(0, np.where(ended, axis.offset[near.below], steps))
    low = np.where(near.early, -np.inf, axis.step[near.above] - axis.pace)
    high = np.where(near.late, np.inf, axis.step[near.below] + axis.pace)
    return next((s for s in choices if np.mean((low <= s) & (s <= high)) >= 0.7), None)


def _own_epoch(template: Template, epochs: Floats, axis: Axis, near: _Neighbours) -> Floats | None:
    """One print may count epochs from 0 and another from 1."""
    opening = _opening(axis)
    if opening and (opening.at(template.line).at == epochs).all():
        return epochs
    if (epochs % 1 != 0).any() or np.median(epochs) > 2 * (axis.step.max() + axis.pace):
        return None
    shift = sets.distinct((epochs - axis.step[near.above])[~near.early])
    off_by_one = len(shift) == 1 and not near.early.any() and abs(shift[0]) == 1
    if off_by_one and (shift[0] < 0 or epochs[-1] > axis.step[near.below[-1]]):
        return np.asarray(epochs - shift[0])
    return epochs


def _epoch_gone_over(template: Template, axis: Axis, near: _Neighbours) -> Floats | None:
    """After the training, each saved model may be evaluated under its epoch's heading."""
    opening = _opening(axis)
    if not opening or not template.held_out or len(template) < 2 or not near.late.all():
        return None
    epochs = opening.at(template.line).at
    return epochs if (np.diff(epochs) > 0).all() else None
