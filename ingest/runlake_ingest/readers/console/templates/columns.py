"""A template's columns, joined from the pieces that blocks and shapes gave."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runlake_ingest.model.points import Ints

_SHORT = 200


def line_order(lines: Sequence[Ints]) -> Ints | None:
    """What puts the joined pieces in the file's order. None if they are in it."""
    if all(a[-1] < b[0] for a, b in pairwise(lines)):
        return None
    return np.argsort(np.concatenate(lines), kind="stable")


def joined(pieces: Sequence[NDArray[Any]], order: Ints | None = None) -> NDArray[Any]:
    """A long column of one value throughout takes no room."""
    if len(pieces) == 1 and order is None and len(pieces[0]) < _SHORT:
        return pieces[0]
    first = pieces[0][0]
    if all(
        (piece == first).all() or (first != first and np.isnan(piece).all()) for piece in pieces
    ):
        return np.broadcast_to(first, sum(map(len, pieces)))
    whole = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    return whole if order is None else whole[order]


def merged_lines(lines: Sequence[Ints]) -> Ints:
    """The line numbers of several templates, in order."""
    return np.sort(np.concatenate([np.empty(0, np.int64), *lines]), kind="stable")
