"""Which of a log's counters is its step."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import Floats, Ints

_STRIDE_SAMPLE = 10_000
# A curve's stride is that of so many of its first steps.
OPENING_STEPS = 1_000


class Candidate(NamedTuple):
    # NaN on the records that lack it.
    values: Floats
    # Its name's word for it: lower is better.
    trust: tuple[Any, ...]
    # What it was to reach, as in `40/50`.
    total: Floats | None = None


def best_first(candidates: Sequence[Candidate], epoch: Floats | None = None) -> list[int]:
    """The places of those that count. One that never goes back is the global one."""
    most = max((len(_known(c.values)) for c in candidates), default=0)

    def standing(place: int) -> tuple[Any, ...]:
        known = _known(candidates[place].values)
        return rising_share(known) < 0.999 or 2 * len(known) < most, candidates[place].trust

    return sorted((n for n, c in enumerate(candidates) if counts(c, epoch)), key=standing)


def counts(candidate: Candidate, epoch: Floats | None = None) -> bool:
    """Whether it mostly rises, within each epoch if there are any."""
    present = ~np.isnan(candidate.values)
    values, total = candidate.values[present], candidate.total
    if len(values) < 3:
        return True
    if total is not None and np.mean(np.diff(total) != 0) > 0.5:
        # So many right out of so many, unless two loops take turns and are each shown at their end.
        return np.array_equal(values, total) and len(sets.distinct(total)) == 2
    if np.ptp(values) == 0:
        return total is not None
    moves = np.diff(values)
    if epoch is not None:
        within = moves[np.diff(epoch[present]) == 0]
        moves = within if within.any() else moves
    elif total is not None:
        return True
    needed = (0.5 if len(moves) < 8 else 0.65) * np.count_nonzero(moves)
    return bool(np.count_nonzero(moves > 0) >= needed) or _cycles(values)


def is_steady(values: Floats) -> bool:
    """Whether it nearly always moves by one and the same amount, as only a counter does."""
    moves = np.diff(values[:_STRIDE_SAMPLE])
    usual = np.median(moves)
    return bool(usual != 0 and np.mean(moves == usual) >= 0.8)


def counts_down(values: Floats) -> bool:
    moves = np.diff(values[:_STRIDE_SAMPLE])
    return len(moves) > 2 and bool(np.mean(moves < 0) >= 0.8)


def is_whole(values: Floats) -> bool:
    known = _known(values)
    return bool(len(known) and (known == np.floor(known)).all() and np.abs(known).max() < 2**62)


def rising_share(values: Floats) -> float:
    moves = np.diff(values)
    return int(np.count_nonzero(moves > 0)) / max(1, int(np.count_nonzero(moves)))


def pace(values: Floats) -> float:
    """How far a counter usually moves when it rises."""
    gaps = np.diff(values[:_STRIDE_SAMPLE])
    return float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1.0


def stride(steps: Ints) -> int:
    """The usual distance from one logged step to the next, in whatever order they come."""
    gaps = np.diff(np.sort(steps[:OPENING_STEPS]))
    gaps = np.sort(gaps[gaps > 0])
    return int(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 1


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _cycles(values: Floats) -> bool:
    """Two or three values over and over, as in epochs with few prints."""
    return any(len(values) > 2 * n and np.array_equal(values[n:], values[:-n]) for n in (2, 3))
