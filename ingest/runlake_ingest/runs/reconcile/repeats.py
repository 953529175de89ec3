"""Several points at one step: which are copies, and which one is the step's own."""

from typing import NamedTuple

import numpy as np

from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.steps.alignment import are_equal


class Rivals(NamedTuple):
    """Points of one curve, in the order logged."""

    # Shared by the points that stand at one step.
    place: Ints
    value: Floats
    attempt: Ints
    # Its piece, numbered so that the better of two has the higher number.
    piece: Ints
    writer: Ints
    # How far its writer's rounding may have moved it.
    margin: Floats

    def taken(self, rows: Ints | Mask) -> "Rivals":
        return Rivals._make(column[rows] for column in self)


def duplicates(rivals: Rivals) -> Mask:
    """What a later attempt logged again, and what only repeats another point's value."""
    dropped = np.zeros(len(rivals.place), np.bool_)
    for find in (_redone, _repeated, _copied):
        left = np.flatnonzero(~dropped)
        dropped[left[find(rivals.taken(left))]] = True
    return dropped


def own_last(place: Ints, piece: Ints) -> Ints:
    """An order by step, in which the value that stands for each step comes last."""
    logged = np.arange(len(place))
    order = np.lexsort((piece, place))
    places = place[order]
    again = (np.diff(places) == 0) & (np.diff(piece[order]) == 0)
    if not again.any():
        return order
    # What is only now and then added to a step, such as an epoch's mean, is not the step's own.
    is_rare = 2 * _distinct(places[1:][again]) <= _distinct(places)
    return np.lexsort((-logged if is_rare else logged, piece, place))


def _distinct(rising: Ints) -> int:
    return 1 + int(np.count_nonzero(np.diff(rising)))


def _redone(rivals: Rivals) -> Mask:
    return rivals.attempt < _highest(rivals.attempt, rivals.place)


def _repeated(rivals: Rivals) -> Mask:
    """Within one piece. Where its values at one step mostly differ, equal ones are chance."""
    # Ranks meet at every step, but each has the step once.
    if np.diff(np.sort(rivals.piece * (rivals.place.max() + 1) + rivals.place)).all():
        return np.zeros(len(rivals.place), np.bool_)
    order = np.lexsort((rivals.value, rivals.place, rivals.piece))
    piece, value = rivals.piece[order], rivals.value[order]
    again = (np.diff(piece) == 0) & (np.diff(rivals.place[order]) == 0)
    equal = again & are_equal(value[1:], value[:-1])
    found = np.zeros(len(order), np.bool_)
    found[order[:-1]] = _if_usual(equal, again, piece[:-1])
    return found


def _copied(rivals: Rivals) -> Mask:
    """Of a better piece. Two formats round differently; two files of one format do not."""
    if not np.ptp(rivals.piece):
        return np.zeros(len(rivals.piece), np.bool_)
    order = np.lexsort((rivals.value, rivals.place))
    place, value, _, piece, writer, margin = rivals.taken(order)
    allowed = np.where(np.diff(writer) != 0, np.maximum(margin[1:], margin[:-1]), 0)
    is_same = (np.diff(place) == 0) & are_equal(value[1:], value[:-1], allowed)
    figure = np.append(0, np.cumsum(~is_same))
    is_copy = piece < _highest(piece, figure)
    # Two folds may meet by chance, but formats that were made one curve are known to agree.
    is_known = _highest(writer, figure) != -_highest(-writer, figure)
    found = np.zeros(len(order), np.bool_)
    found[order] = _if_usual(is_copy, piece < _highest(piece, place), piece) | is_copy & is_known
    return found


def _if_usual(found: Mask, tried: Mask, piece: Ints) -> Mask:
    """What was found, in the pieces where a third of those tried were."""
    usual: Mask = found & (3 * np.bincount(piece, found) >= np.bincount(piece, tried))[piece]
    return usual


def _highest(values: Ints, groups: Ints) -> Ints:
    """For each value, the highest in its group. Groups are numbered from 0."""
    highest = np.full(groups.max() + 1, values.min())
    np.maximum.at(highest, groups, values)
    return highest[groups]
