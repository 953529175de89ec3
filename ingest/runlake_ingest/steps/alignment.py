"""Put two files' counters on one axis, by the values or the epochs that both logged."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import Floats, Ints, Mask, is_increasing

_SAMPLE = 200
_FLOAT32_ERROR = 1e-6
_MOST_DIGITS = 9
# In units of the last digit. More than half, since some writers round twice.
_ROUNDING = 0.56
# Of the places at which one curve's first value stands in the other, so many are tried.
_STARTS_TRIED = 4
# More of the pairs than this must be equal. A closing evaluation or a restart spoils a few.
_LEAST_SHARE = 0.74


def margins(values: Floats) -> Floats:
    """How far each value may lie from what was measured, going by the digits that all keep."""
    size = np.where(np.isfinite(values), np.abs(values), 0)
    margin: Floats = size * _FLOAT32_ERROR
    with np.errstate(all="ignore"):
        leading = 10 ** np.floor(np.log10(np.where(size > 0, size, 1)))
        # Rounded to so many decimals, or to so many significant digits.
        for unit in (np.ones(len(size)), np.where(size > 0, leading, 0)):
            sample = np.where(unit[:_SAMPLE] > 0, size[:_SAMPLE] / unit[:_SAMPLE], 0)
            scaled = sample * 10.0 ** np.arange(_MOST_DIGITS)[:, None]
            is_exact = (np.abs(scaled - np.rint(scaled)) <= 1e-12 * scaled).all(axis=1)
            if is_exact.any():
                margin = np.maximum(margin, _ROUNDING * unit * 10.0 ** -int(is_exact.argmax()))
    return margin


def are_equal(a: Floats, b: Floats, margin: Floats | float = 0.0) -> Mask:
    """NaN equals NaN here."""
    with np.errstate(invalid="ignore", over="ignore"):
        equal: Mask = (a == b) | (np.abs(a - b) <= margin) | (np.isnan(a) & np.isnan(b))
    return equal


def are_same_figures(a: Floats, b: Floats) -> Mask:
    """Which pairs could be one measurement, rounded by two writers."""
    same: Mask = a == b
    return same if same.all() else are_equal(a, b, np.maximum(margins(a), margins(b)))


def found_in(values: Floats, others: Floats) -> Mask:
    """Which values stand anywhere among the others, rounding aside."""
    if not len(others):
        return np.zeros(len(values), np.bool_)
    order = np.argsort(others)
    ordered, their_margins, own_margins = others[order], margins(others)[order], margins(values)
    above = np.searchsorted(ordered, values).clip(max=len(ordered) - 1)
    found = np.zeros(len(values), np.bool_)
    for near in (above, (above - 1).clip(min=0)):
        found |= are_equal(values, ordered[near], np.maximum(own_margins, their_margins[near]))
    return found


class Pairing(NamedTuple):
    """Counts of one file, and the steps at which the other has the same moments."""

    own: Ints
    axis: Ints

    @property
    def distance(self) -> float:
        return float(np.median(np.abs(self.axis - self.own)))

    def moved(self, counts: Ints) -> Ints | None:
        """The step of each count; None unless all have one."""
        own, axis = self
        if len(own) > 1:
            length = (axis[1] - axis[0]) // (own[1] - own[0])
            if (axis == axis[0] + length * (own - own[0])).all():
                steps = axis[0] + length * (counts - own[0])
                # Where steps count from 0, the end of "epoch 0" would be the step before that.
                return np.where((steps == -1) & (length > 1), 0, steps)
        places = np.searchsorted(own, counts).clip(max=len(own) - 1)
        return axis[places] if (own[places] == counts).all() else None


def pair_by_values(counts: Ints, values: Floats, steps: Ints, others: Floats) -> Pairing | None:
    """For two curves that hold the same values: a count apart, or at any counts in one order."""
    (counts, values), (steps, others) = _last_at_each(counts, values), _last_at_each(steps, others)
    shorter = min(len(values), len(others))
    if shorter < 2:
        return None
    own_margins, their_margins = margins(values), margins(others)

    def equal(here: Ints, there: Ints) -> Mask:
        margin = np.maximum(own_margins[here], their_margins[there])
        return are_equal(values[here], others[there], margin)

    def ways() -> Iterator[tuple[Ints, Ints]]:
        for shift in (0, 1, -1):
            yield np.intersect1d(counts + shift, steps, True, return_indices=True)[1:]
        # In one order, either may begin later.
        ours, theirs = np.arange(len(values)), np.arange(len(others))
        for start in np.flatnonzero(equal(ours[:1], theirs))[:_STARTS_TRIED]:
            yield ours[: len(theirs) - start], theirs[start : start + len(ours)]
        for start in np.flatnonzero(equal(ours, theirs[:1]))[:_STARTS_TRIED]:
            yield ours[start : start + len(theirs)], theirs[: len(ours) - start]

    best, best_share = None, _LEAST_SHARE
    for here, there in ways():
        if 2 * len(here) < shorter or len(sets.distinct(values[here[:_SAMPLE]])) < min(3, shorter):
            continue  # Too little to tell.
        same = equal(here, there)
        if (share := float(same[:_SAMPLE].mean())) > best_share:
            best, best_share = Pairing(counts[here[same]], steps[there[same]]), share
        if best_share == 1:
            break
    return best


def _last_at_each(steps: Ints, values: Floats) -> tuple[Ints, Floats]:
    if is_increasing(steps):
        return steps, values
    distinct, lasts = np.unique(steps[::-1], return_index=True)
    return distinct, values[::-1][lasts]


def ends_of_epochs(epochs: Floats, steps: Ints, their_epochs: Floats) -> Ints | None:
    """The step that ends each of `epochs`, by a curve that logs both; None unless all have one."""
    known = ~np.isnan(their_epochs)
    steps, their_epochs = steps[known], their_epochs[known]
    if (their_epochs % 1).any():
        # Counted as a fraction, the first epoch ends at 1.
        steps, their_epochs = steps[their_epochs > 0], np.ceil(their_epochs[their_epochs > 0])
    if not len(steps) or not len(epochs):
        return None
    named, lasts = np.unique(their_epochs[::-1], return_index=True)
    shift = named[0] - epochs.min()
    # One may count from 0 and the other from 1, but only both ends together show it.
    if abs(shift) == 1 and named[-1] - epochs.max() == shift:
        epochs = epochs + shift
    elif shift < 0 and epochs.min() <= 1:
        return None
    places = np.searchsorted(named, epochs).clip(max=len(named) - 1)
    return steps[::-1][lasts][places] if (named[places] == epochs).all() else None
