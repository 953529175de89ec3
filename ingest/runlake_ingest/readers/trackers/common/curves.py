"""For trackers that keep each metric apart: MLflow, DVCLive and Sacred."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runlake_ingest.errors import Unreadable
from runlake_ingest.model.points import Floats, Ints
from runlake_ingest.output import Output, RunLog
from runlake_ingest.readers.trackers.common import series
from runlake_ingest.readers.trackers.common.series import Label, Names, Scalars
from runlake_ingest.source import Source
from runlake_ingest.text import times
from runlake_ingest.text.line_ends import with_line_feeds

# Gives a line's step, value and time in milliseconds, or None if it rightly holds no point.
Parse = Callable[[str], tuple[int, float, float] | None]

_ROW = [("step", "i8"), ("value", "f8"), ("time", "f8")]


class Curve(NamedTuple):
    """One metric's points in the order logged. Unknown times are NaN."""

    step: Ints
    value: Floats
    time: Floats


def report_curves(
    log: RunLog,
    curves: Mapping[str, Curve],
    *,
    epochs: Curve | None = None,
    beside: Collection[str] = (),
    labels: Mapping[str, Label] | None = None,
) -> None:
    """`epochs` and `beside` are the run's epochs and its other metrics, if in other files."""
    curves = {key: curve for key, curve in curves.items() if len(curve.step)}
    for key in series.epoch_keys(curves)[::-1]:
        if key in curves and are_epochs(curves[key]):
            epochs = curves.pop(key)
    numbered = [key for key, curve in curves.items() if series.lacks_steps(curve.step, curve.value)]
    if curves and not any(curve.step.any() for curve in curves.values()):
        log.describe(step_unit="record")
    for key in numbered:
        curves[key] = curves[key]._replace(step=np.arange(len(curves[key].step)))
    if not curves:
        return
    step, value, time = map(np.concatenate, zip(*curves.values(), strict=True))
    code = np.repeat(np.arange(len(curves)), [len(curve.step) for curve in curves.values()])
    # The curves are woven together by time, and each keeps its order if the clock goes back.
    clock = np.concatenate([np.fmax.accumulate(np.nan_to_num(c.time)) for c in curves.values()])
    order = np.argsort(clock, kind="stable")
    at = np.empty(len(order), np.int64)
    at[order] = np.arange(len(order))
    scalars = Scalars(code, value, step, time, at)
    if epochs is not None and are_epochs(epochs):
        scalars.epoch = _epochs_at(step, epochs)
    series.report(
        log,
        Names(curves),
        scalars,
        {**series.framework_labels({*curves, *beside}), **(labels or {})},
    )


def are_epochs(curve: Curve) -> bool:
    """Whether a metric named `epoch` says the epoch at steps, rather than being a lone figure."""
    return bool(curve.step.any())


def _epochs_at(steps: Ints, epochs: Curve) -> Floats:
    """The epoch logged at each step; of several, the last."""
    order = np.argsort(epochs.step, kind="stable")
    found = order[np.searchsorted(epochs.step[order], steps, side="right") - 1]
    return np.where(epochs.step[found] == steps, epochs.value[found], np.nan)


def curve_in(
    blocks: Iterable[str], parse: Parse, out: Output | None = None, *, below: int = 0
) -> Curve:
    """The point on each line below that one. `out` hears of those where `parse` raises ValueError.

    A last line with no line end counts too, unless its step goes back, as one that is cut does.
    """
    pieces, number, step = [np.empty(0, _ROW)], 0, -math.inf
    for block in map(with_line_feeds, blocks):
        *lines, unfinished = block.split("\n")
        rows = []
        for line in lines:
            number += 1
            try:
                if number > below and line.strip() and (row := parse(line)):
                    rows.append(row)
            except ValueError:
                if out:
                    out.warn(f"line {number} is not a step and a number, and was left out")
        step = rows[-1][0] if rows else step
        if number >= below and unfinished.strip():
            try:
                row = parse(unfinished)
                is_cut = row is not None and row[0] < step
            except ValueError:
                row, is_cut = None, True
            if row and not is_cut:
                rows.append(row)
            elif out and is_cut:
                out.note(f"line {number + 1} has no line end yet, and was left out")
        pieces.append(np.array(rows, _ROW))
    curve = curve_of(np.concatenate(pieces))
    return curve._replace(time=times.in_milliseconds(curve.time))


def check_spelling(source: Source) -> None:
    """For a file that the others of its run look up by name, and would not find."""
    if f"/{source.name}" not in source.path:
        raise Unreadable(f"its run's other files know it as {source.name}: give it that name")


def curve_of(rows: Sequence[tuple[int, float, float]] | NDArray[Any]) -> Curve:
    table = np.asarray(rows, _ROW)
    return Curve(table["step"], table["value"], table["time"])
