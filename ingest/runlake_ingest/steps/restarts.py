"""Where a counter shows that the program started again."""

from typing import NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import MISSING, Floats, Ints, Mask
from runlake_ingest.steps.choice import pace, stride

_SAMPLE = 1_000
# How much of a run counts as its beginning.
_EARLY_SHARE = 0.15
# A resumed run that logs a step again gives nearly the same value.
_SAME = 0.02


class Curve(NamedTuple):
    """The records of a log's main curve, in the file's order."""

    record: Ints
    step: Floats
    value: Floats
    rank: Ints
    # Tells the print statements apart, where several make up the curve.
    writer: Ints


class Launch(NamedTuple):
    """A start of the program after the first."""

    # The place in the curve of its first record, and that record.
    place: int
    record: int
    is_new_run: bool
    # If not, nothing settles whether it is a new run or a resume.
    is_certain: bool


def launches(curve: Curve, starts: Ints, resumes: Ints, went_back: Ints) -> list[Launch]:
    """`starts` are records that may begin a launch, as printed settings do, and `resumes` those
    that say so. `went_back` are the places in the curve at which its counter went back.
    """
    marked, announced = (_places_after(marks, curve) for marks in (starts, resumes))
    stalled = marked[curve.step[marked] <= curve.step[marked - 1]]
    found: list[Launch] = []
    begin = 0
    for place in sets.distinct(
        np.concatenate([went_back, stalled, announced, _false_starts(curve)])
    ):
        is_new_run, is_certain = _judged(curve, begin, place, place in announced)
        found.append(Launch(int(place), int(curve.record[place]), is_new_run, is_certain))
        begin = place if is_new_run else begin
    return found


def _places_after(marks: Ints, curve: Curve) -> Ints:
    below = np.searchsorted(curve.record, marks)
    return below[(below > 0) & (below < len(curve.record))]


def _judged(curve: Curve, begin: int, place: int, is_announced: bool) -> tuple[bool, bool]:
    """Whether the launch at `place` is a new run after the one from `begin`, and whether surely."""
    steps, values = curve.step[begin:place], curve.value[begin:place]
    step, value = curve.step[place], curve.value[place]
    first, high = steps[0], steps[-1]
    gap = stride(curve.step[begin : max(place, begin + 3)][:_SAMPLE].astype(np.int64))
    at_start = is_start(int(step), int(first), gap)
    if is_announced:
        # Loading weights and counting from the start is another training.
        starts_over = at_start and high > first + 2 * gap and step <= gap
        return bool(starts_over), not starts_over
    if at_start:
        return True, bool(step <= 2 * gap or step < first)
    if step >= high:
        return False, True
    own = curve.step[place : place + 3]
    if len(own) == 3 and counts_from_zero(own):
        return True, True  # It logs less often than the run before, and counts from zero.
    before = values[np.argmin(np.abs(steps - step))]
    if step - first <= _EARLY_SHARE * (high - first):
        # Nobody throws away nearly all of a run to resume it from its beginning.
        return True, bool(step <= first + gap)
    if abs(value - before) <= _SAME * abs(before):
        return False, True
    # The more of the run that a resume would throw away, the more its values must show one.
    is_deep = step - first < 0.5 * (high - first)
    needed = 2 if is_deep else _EARLY_SHARE
    return bool(abs(value - values[0]) < needed * abs(value - before)), False


def _false_starts(curve: Curve) -> Ints:
    """The places that give the first step another value, in a log that repeats no other step."""
    record, step, value, rank, writer = curve
    again = np.flatnonzero(step[1:] == step[:-1]) + 1
    if not len(again) or np.ptp(rank):
        return again[:0]
    # Prints that take turns share a step. One that takes over from another does not.
    writers, from_end = np.unique(writer[::-1], return_index=True)
    is_last = len(writer) - 1 - from_end[np.searchsorted(writers, writer[again - 1])] == again - 1
    again = again[(writer[again] == writer[again - 1]) | is_last]
    is_first = step[again] == step.min()
    proven = np.count_nonzero(step > step.min()) > 1 + 10 * np.count_nonzero(~is_first)
    differs = (value[again] != value[again - 1]) | (np.diff(record)[again - 1] > 2)
    return np.asarray(again[proven & differs & is_first])


def values_start_over(values: Floats, suspects: Mask) -> Mask:
    """Which of these places have a value more like the first than like the one before."""
    nearer = np.abs(values - values[0]) < np.abs(np.diff(values, prepend=values[0]))
    if not suspects.any() or nearer[suspects].mean() < 0.7:
        return np.zeros(len(values), bool)
    return suspects


def goes_back(values: Floats, rank: Ints) -> Mask:
    """Where a counter goes back. Ranks that lag behind each other do not count."""
    if np.ptp(rank) == 0:
        return np.append(False, values[1:] < values[:-1])
    ranks, counts = np.unique(rank, return_counts=True)
    rows = np.flatnonzero(rank == ranks[np.argmax(counts)])
    falls = np.zeros(len(values), bool)
    falls[rows[1:]] = np.diff(values[rows]) < 0
    return falls


def is_start(step: int, first: int, gap: int) -> bool:
    """Whether a counter that began at `first` is back there. Some log at uneven steps."""
    return step <= first or step < first + gap // 2


def falls(steps: Ints, times: Ints | None = None) -> list[int]:
    """Where the step goes back because the program did, not because a writer was late."""
    found: list[int] = (np.flatnonzero(steps[1:] < steps[:-1]) + 1).tolist()
    if not found:
        return []
    if len(found) > 1 and (steps[found] == steps[0]).all():
        return found  # A writer that lags does not keep to the first step.
    gap = stride(steps)
    ends = [*found[1:], len(steps)]
    late = _written_late(steps, times)
    real = []
    for index, end in zip(found, ends, strict=True):
        # After a restart the counter climbs through the old steps. A writer that lags is
        # instead overtaken: the counter leaps from its step to beyond the old high mark.
        high = steps[index - 1]
        beyond = index + int(np.searchsorted(steps[index:end], high, side="right"))
        leaps = (
            beyond < end and steps[beyond] - steps[beyond - 1] > gap and steps[beyond - 1] < high
        )
        if late[index:beyond].all():
            continue
        if not (leaps and (beyond - index <= 2 or steps[beyond] - steps[beyond - 1] > 4 * gap)):
            real.append(index)
    doubled = np.count_nonzero(steps[1:] == steps[:-1]) * 5 > len(steps)
    if len(real) == len(found) and not doubled:
        return real
    # Among several writers, only a fall that is deeper than their usual lag is a restart.
    lags = [int(steps[i - 1] - steps[i]) for i in set(found) - set(real)]
    if len(lags) * 4 < len(found) and not doubled:
        return real
    usual = max([gap, *lags])
    return [index for index in real if steps[index - 1] - steps[index] > 2 * usual]


def counts_from_zero(steps: Ints | Floats) -> bool:
    """As 50, 100 and 150 do."""
    return bool((np.diff(steps) == steps[0]).all())


def every_fall_repeats(steps: Ints) -> bool:
    """Whether after each fall some step is logged again. If not, it is judged by the pace."""
    found = np.flatnonzero(steps[1:] < steps[:-1]) + 1
    if not len(found):
        return True
    _, places, counts = np.unique(steps, return_inverse=True, return_counts=True)
    return all(
        (counts[places[index:end]][steps[index:end] <= steps[index - 1]] > 1).any()
        for index, end in zip(found, [*found[1:], len(steps)], strict=True)
    )


def _written_late(steps: Ints, times: Ints | None) -> Mask:
    """Steps that are logged only once, and that fill a hole or carry an earlier time."""
    distinct, places, counts = np.unique(steps, return_inverse=True, return_counts=True)
    is_even = np.diff(distinct) == pace(steps.astype(np.float64))
    is_late = (np.append(False, is_even) & np.append(is_even, False))[places]
    if times is not None:
        is_late |= (times != MISSING) & (times < np.maximum.accumulate(times))
    return np.asarray(is_late & (counts[places] == 1))
