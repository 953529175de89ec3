"""Strings as stretches of one buffer, cut out of it without a Python object for any."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Places = NDArray[np.integer[Any]]

# What is compared in one go stays in the processor's cache until it has been searched.
_CACHED_BYTES = 2**18


def offsets(strings: pa.StringArray) -> NDArray[np.int32]:
    """Where each string starts among the array's bytes, and where the last one ends."""
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, strings.offset * 4)


def pieces(strings: pa.StringArray, starts: Places, ends: Places) -> pa.StringArray:
    """Stretches of the array's bytes, which must be in order and not overlap."""
    if not len(starts):
        return strings[:0]
    edges = np.empty(2 * len(starts), np.int32)
    edges[::2], edges[1::2] = starts, ends
    with_gaps = pa.StringArray.from_buffers(
        len(edges) - 1, pa.py_buffer(edges), strings.buffers()[2] or pa.py_buffer(b"")
    )
    return with_gaps.take(np.arange(0, len(edges), 2))


class JoinedLines:
    """A text whose lines are copied out only when they are asked for."""

    def __init__(self, text: pa.StringArray, *, is_ended: bool = False) -> None:
        """`text` holds one string. If it `is_ended`, no line follows its last line feed."""
        self._text = text
        data = memoryview(text.buffers()[2] or b"")[: offsets(text)[1]]
        breaks = places_of(np.frombuffer(data, np.uint8), ord("\n"))
        count = len(breaks) + (not is_ended)
        self.data = data[:-1] if is_ended else data
        self.starts = np.append(0, breaks + 1)[:count]
        self._ends = np.append(breaks, len(data))[:count]

    @classmethod
    def of(cls, lines: pa.StringArray) -> Self:
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
        return cls(joined, is_ended=not len(lines))

    def __len__(self) -> int:
        return len(self.starts)

    def any_ends_with(self, character: str) -> bool:
        last = self._ends[self._ends > self.starts] - 1
        return bool((np.frombuffer(self.data, np.uint8)[last] == ord(character)).any())

    def __getitem__(self, rows: Places | slice) -> pa.StringArray:
        """These rows, given in rising order."""
        return pieces(self._text, self.starts[rows], self._ends[rows])


def places_of(data: NDArray[np.uint8], byte: int) -> NDArray[np.int64]:
    if len(data) <= _CACHED_BYTES:
        return np.flatnonzero(data == byte)
    starts = range(0, len(data), _CACHED_BYTES)
    return np.concatenate([at + places_of(data[at : at + _CACHED_BYTES], byte) for at in starts])
