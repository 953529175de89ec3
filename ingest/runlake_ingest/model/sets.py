"""Arrays as sorted sets.

NumPy's own functions hash their input since 2.3, which on a long counter takes 70 times as long
as sorting it. Asked for counts too, `np.unique` still sorts.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def distinct(values: ArrayLike) -> NDArray[Any]:
    return np.unique(values, return_counts=True)[0]


def union(a: ArrayLike, b: ArrayLike) -> NDArray[Any]:
    return distinct(np.concatenate([a, b], axis=None))


def intersection(a: ArrayLike, b: ArrayLike) -> NDArray[Any]:
    values = distinct(a)
    return values[np.isin(values, b)]


def difference(a: ArrayLike, b: ArrayLike) -> NDArray[Any]:
    values = distinct(a)
    return values[np.isin(values, b, invert=True)]
