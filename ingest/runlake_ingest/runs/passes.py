"""Where a file's counter goes back to its start although the run goes on: its history was written
again whole, or it counts the batches of each epoch."""

from itertools import pairwise

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.parts import Spilled
from runlake_ingest.model.points import MISSING, Floats, Ints, Points, SeriesId, held_by
from runlake_ingest.model.spill import Spill
from runlake_ingest.steps import counters
from runlake_ingest.steps.choice import stride
from runlake_ingest.steps.epochs import Epochs
from runlake_ingest.steps.restarts import falls, is_start


def join(spilled: Spilled, spill: Spill) -> bool:
    """Whether there are several passes, all of one run. Batches then get their global step."""
    counts = {series: sum(e.points for e in extents) for series, extents in spilled.items()}
    main_curve = counters.choose_clock(counts)
    if main_curve is None:
        return False
    clock = counters.with_steps(spill.get(spilled[main_curve]))
    starts = falls(clock.step, clock.time)
    first, gap = int(clock.step[0]) if starts else 0, stride(clock.step)
    if not starts or not all(is_start(int(clock.step[at]), first, gap) for at in starts):
        return False
    passes = [clock[start:end] for start, end in pairwise([0, *starts, len(clock)])]
    if all(_is_copy(*pair) for pair in pairwise(passes)):
        return True
    curves = {s: extents for s, extents in spilled.items() if s.phase in ("train", "eval")}
    if not (np.diff(clock.filled("epoch"))[np.array(starts) - 1] > 0).all():
        openings = clock.record[starts]
        is_counted = any(_counts_passes(spill.get(e), openings) for e in curves.values())
        if not is_counted or _learns_anew(main_curve, passes):
            return False
    number = np.searchsorted(starts, np.arange(len(clock)), side="right").astype(np.float64)
    offsets = Epochs(first=0).add(clock.step.astype(np.float64), number).astype(np.int64)
    for series, extents in curves.items():
        spilled[series] = spill.put([_recounted(spill.get(extents), clock, offsets)])
    return True


def _is_copy(earlier: Points, later: Points) -> bool:
    """The last copy may be cut short. A second launch with the same seed has other times."""
    shorter, longer = sorted((earlier, later), key=len)
    is_same_time = shorter.filled("time")[0] == longer.filled("time")[0]
    return bool(is_same_time and held_by(shorter, longer).all())


def _counts_passes(points: Points, openings: Ints) -> bool:
    """Whether a series has one point in each pass, and counts them 0, 1, 2 or 1, 2, 3."""
    if not 2 <= len(points) <= len(openings) + 1 or len(points) < len(openings):
        return False
    is_each = (np.diff(np.searchsorted(openings, points.record)) == 1).all()
    return bool(is_each and points.step[0] in (0, 1) and (np.diff(points.step) == 1).all())


def _learns_anew(series: SeriesId, passes: list[Points]) -> bool:
    """Folds may be counted like epochs, but each one's loss begins at the top again."""
    top, bottom = passes[0].value[[0, -1]]
    openings: Floats = np.array([each.value[0] for each in passes[1:]])
    has_learnt = counters.is_loss(series) and top - bottom > 0.1 * abs(top)
    return bool(has_learnt and np.median(openings) > (top + bottom) / 2)


def _recounted(points: Points, clock: Points, offsets: Ints) -> Points:
    """A series by batch gains its epoch's offset. One by epoch is where training stood."""
    stood = (np.searchsorted(clock.record, points.record, side="right") - 1).clip(min=0)
    counted = points.step != MISSING
    if (np.diff(points.step[counted]) < 0).any():
        # It may be logged just ahead of the main curve, and so open the next epoch.
        coming = (stood + 1).clip(max=len(clock) - 1)
        is_ahead = (points.step != clock.step[stood]) & (points.step == clock.step[coming])
        points.step[counted] += offsets[np.where(is_ahead, coming, stood)][counted]
    elif points.step.max() <= len(sets.distinct(offsets)):
        if points.epoch is None:
            points.epoch = np.where(counted, points.step, np.nan)
        points.step[counted] = (clock.step + offsets)[stood][counted]
    return points
