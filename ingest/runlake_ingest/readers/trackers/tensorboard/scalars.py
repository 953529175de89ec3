"""The scalars in a block of records.

Past its time and step, a scalar's record differs from the tag's other records only in the bytes of
the number. With those blanked, equal records have one shape, which is parsed once; NumPy then
gathers the numbers. Records of no such shape are parsed one by one.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from runlake_ingest.model.columns import rows_by_code
from runlake_ingest.model.points import Floats, Ints
from runlake_ingest.readers.trackers.common import protobuf
from runlake_ingest.readers.trackers.common.protobuf import Bytes, Field, Malformed
from runlake_ingest.readers.trackers.common.series import Names, Scalars
from runlake_ingest.readers.trackers.tensorboard.events import Event, Slot, doubles, value_of
from runlake_ingest.readers.trackers.tensorboard.records import Block

_LONGEST_SHAPE = 2**15
_FEWEST_FOR_BULK = 8
_REMEMBERED_BYTES = 2**24
# Shapes of one length may keep their numbers in different places; so many are looked for.
_LAYOUT_TRIES = 4


class _Layout(NamedTuple):
    slots: tuple[Slot, ...]
    tags: tuple[str, ...]


class Shape(NamedTuple):
    slots: tuple[Slot, ...]
    codes: list[int]


class Piece(NamedTuple):
    """Records with equally many scalars: a row of codes and of values for each."""

    records: Ints
    codes: Ints
    values: Floats


class Decoded(NamedTuple):
    scalars: Scalars
    # Events that hold more than scalars, and records that hold no event, by place in the file.
    others: list[tuple[int, Event]]
    malformed: list[int]


class Decoder:
    def __init__(self, names: Names, *, bulk: bool = True) -> None:
        self._names, self._bulk = names, bulk
        self._shapes: dict[bytes, Shape] = {}
        self._remembered = 0

    def decode(self, block: Block) -> Decoded:
        count = len(block.starts)
        at = block.starts + block.offset
        times, steps = np.empty(count), np.zeros(count, np.int64)
        pieces: list[Piece] = []
        if self._bulk and count >= 2 * _FEWEST_FOR_BULK:
            times, steps, pieces = self._gather(block)
        left = np.ones(count, np.bool_)
        for piece in pieces:
            left[piece.records] = False

        others, malformed = [], []
        by_width: dict[int, list[tuple[int, list[int], list[float]]]] = {}
        for record in np.flatnonzero(left).tolist():
            try:
                event = Event(Field(block.data, int(block.starts[record]), int(block.ends[record])))
            except Malformed:
                malformed.append(int(at[record]))
                continue
            times[record], steps[record] = event.time, event.step
            if event.texts or event.hparams or event.session or event.unread:
                others.append((int(at[record]), event))
            if event.scalars:
                codes = [self._names.code(scalar.tag) for scalar in event.scalars]
                values = [value_of(scalar, block.data) for scalar in event.scalars]
                by_width.setdefault(len(codes), []).append((record, codes, values))
        pieces += [Piece(*map(np.array, zip(*rows, strict=True))) for rows in by_width.values()]
        return Decoded(_in_file_order(pieces, steps, times, at), others, malformed)

    def _gather(self, block: Block) -> tuple[Floats, Ints, list[Piece]]:
        buffer, starts = np.frombuffer(block.data, np.uint8), block.starts
        times = protobuf.windows(buffer, "<f8")[np.minimum(starts + 1, len(buffer) - 8)].view(
            np.float64
        )
        steps, bodies = protobuf.varints(buffer, starts + 10)
        stepless = np.flatnonzero(
            protobuf.bytes_at(buffer, starts + 9) != protobuf.key_of(2, protobuf.VARINT)
        )
        steps[stepless], bodies[stepless] = 0, starts[stepless] + 9
        lengths = block.ends - bodies
        timed = buffer[starts] == protobuf.key_of(1, protobuf.EIGHT_BYTES)
        lengths[~timed | (lengths < 0) | (lengths >= _LONGEST_SHAPE)] = 0

        pieces = []
        for length, records in rows_by_code(lengths, int(lengths.max()) + 1):
            for attempt in range(_LAYOUT_TRIES):
                if not length or len(records) < _FEWEST_FOR_BULK:
                    break
                start = bodies[records[len(records) * attempt // _LAYOUT_TRIES]]
                example = _layout(block.data[start : start + length])
                if example is not None:
                    rows = protobuf.windows(buffer, f"V{length}")[bodies[records]].view(np.uint8)
                    piece, records = self._match(records, rows.reshape(-1, length), example.slots)
                    pieces.append(piece)
        return times, steps, pieces

    def _match(self, records: Ints, rows: Bytes, slots: tuple[Slot, ...]) -> tuple[Piece, Ints]:
        """The records that keep their numbers in `slots`, and the rest."""
        values = np.empty((len(rows), len(slots)))
        for column, (start, end, layout) in enumerate(slots):
            numbers = rows[:, start:end].view(f"u{end - start}")[:, 0]
            values[:, column] = doubles(numbers.copy(), layout)
            numbers[:] = 0
        blanked = pa.Array.from_buffers(
            pa.binary(rows.shape[1]), len(rows), [None, pa.py_buffer(rows)]
        ).dictionary_encode()
        codes = np.full((len(blanked.dictionary), len(slots)), -1)
        for index, body in enumerate(blanked.dictionary.to_pylist()):
            shape = self._shapes.get(body) or self._learn(body, slots)
            if shape is not None and shape.slots == slots:
                codes[index] = shape.codes
        piece = Piece(records, codes.take(blanked.indices.to_numpy(), axis=0), values)
        if codes.min() >= 0:
            return piece, records[:0]
        fits = piece.codes[:, 0] >= 0
        return Piece(records[fits], piece.codes[fits], values[fits]), records[~fits]

    def _learn(self, body: bytes, blanked: tuple[Slot, ...]) -> Shape | None:
        layout = _blank_layout(body)
        # Blanking anything but the numbers may have changed the tags.
        if layout is None or layout.slots != blanked:
            return None
        shape = Shape(blanked, list(map(self._names.code, layout.tags)))
        if self._remembered < _REMEMBERED_BYTES:
            self._shapes[body] = shape
            self._remembered += len(body)
        return shape


def _layout(body: bytes) -> _Layout | None:
    """None unless the event holds scalars alone, each of fixed width."""
    try:
        event = Event(protobuf.message(body))
    except Malformed:
        return None
    slots = tuple(value for _, value in event.scalars if isinstance(value, Slot))
    if not event.only_scalars or not slots or len(slots) < len(event.scalars):
        return None
    return _Layout(slots, tuple(scalar.tag for scalar in event.scalars))


# The runs of a sweep log the same tags.
_blank_layout = lru_cache(maxsize=512)(_layout)


def _in_file_order(pieces: list[Piece], steps: Ints, times: Floats, at: Ints) -> Scalars:
    widths = np.zeros(len(at), np.int64)
    for piece in pieces:
        widths[piece.records] = piece.codes.shape[1]
    firsts = np.cumsum(widths) - widths
    total = int(widths.sum())
    codes, values = np.empty(total, np.int64), np.empty(total)
    for piece in pieces:
        places = (firsts[piece.records][:, None] + np.arange(piece.codes.shape[1])).ravel()
        codes[places], values[places] = piece.codes.ravel(), piece.values.ravel()
    if not (widths == 1).all():
        steps, times, at = steps.repeat(widths), times.repeat(widths), at.repeat(widths)
    return Scalars(codes, values, steps, times, at)
