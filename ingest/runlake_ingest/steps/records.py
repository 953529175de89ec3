"""Steps for records that no counter tells apart."""

from itertools import pairwise

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import Floats, Ints, Mask


def numbered(launches: Mask, rank: Ints, epoch: Floats | None) -> Floats:
    """Each rank's records from 1 in each launch, which begins where `launches` is true."""
    step = np.empty(len(launches))
    launch = np.cumsum(launches)
    for one in sets.distinct(rank):
        rows = np.flatnonzero(rank == one)
        for start, end in pairwise([0, *np.flatnonzero(np.diff(launch[rows])) + 1, len(rows)]):
            done = 0.0
            if start and epoch is not None:
                # A resumed run counts on from the records of the epochs that it keeps.
                kept = rows[:start][epoch[rows[:start]] < epoch[rows[start]]]
                done = step[kept[-1]] if len(kept) else 0.0
            step[rows[start:end]] = done + np.arange(1, end - start + 1)
    return step


def unrounded(steps: Floats, unit: int) -> Floats:
    """Rising steps that were rounded to a `unit`, if only one even spacing gives them."""
    if len(steps) < 2 or np.diff(steps).all() or steps[-1] == steps[0]:
        return steps
    places = np.arange(len(steps))
    slack = np.where((steps >= unit) & (steps % unit == 0), unit / 2, 0)
    usual, error = (steps[-1] - steps[0]) / places[-1], unit / places[-1]
    found = []
    for pace in range(max(1, int(usual - error)), int(usual + error) + 1):
        low = np.ceil(np.max(steps - slack - pace * places) / pace)
        high = np.floor(np.min(steps + slack - pace * places) / pace)
        found += [(first + places) * float(pace) for first in range(int(low), int(high) + 1)[:2]]
    return np.asarray(found[0], float) if len(found) == 1 else steps
