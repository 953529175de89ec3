"""Keep a few points of each curve of a run, with which it can go on without the others.

That works for a *plain* run: one log, whose curves have all got past any restart. `appending.py`
builds the few points and the new ones as if they were the whole run.
"""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from runlake_ingest.model import sets
from runlake_ingest.model.parts import Abridged, AbridgedSeries
from runlake_ingest.model.points import (
    COLUMN_TYPES,
    MISSING,
    Ints,
    Points,
    SeriesId,
    concatenate,
    is_increasing,
)
from runlake_ingest.runs.reconcile.curves import Reconciled
from runlake_ingest.runs.reconcile.inputs import Contribution, Curve
from runlake_ingest.runs.rows.overview import running_sum
from runlake_ingest.runs.rows.progress import RECENT_STEPS
from runlake_ingest.runs.rows.rows import Rows, StepRows
from runlake_ingest.steps import counters
from runlake_ingest.steps.choice import OPENING_STEPS
from runlake_ingest.vocabulary.keys import CUMULATIVE

# Evaluations that must be kept whole are written again at each growth, at about 40 bytes a point.
_MOST_EVALUATIONS = 4_000


class Abridger:
    """Watches the rows of a run go by: all of them, or those that follow `earlier`."""

    def __init__(self, run: Reconciled, earlier: Abridged | None = None) -> None:
        self._log = only_log(run.parts)
        self._main_curve = counters.choose_main_curve(self._log.counts) if self._log else None
        self._opening = opening_of(earlier) if earlier else np.empty(0, np.int64)
        self._series = {each.series: each for each in earlier.series} if earlier else {}
        # A row of steps and one of their times.
        self._frame = np.frombuffer(earlier.frame if earlier else b"", np.int64).reshape(2, -1)
        self._counters = {
            piece.series for m in run.metrics if m.column in CUMULATIVE for piece in m.pieces
        }
        self._whole = {piece.series for piece in run.compared_evaluations}
        self._past = earlier.past if earlier else run.timeline.past
        # Only a whole build can tell which points a restart has set aside.
        self._is_sorting_out = earlier is None and self._past is not None
        self._is_plain = (
            self._main_curve is not None
            and (earlier is None or earlier.main_curve == self._main_curve)
            and _is_settled(run)
            and (self._is_sorting_out or not _has_restarts(run))
        )

    def watch(self, rows: Iterator[tuple[str, Rows]]) -> Iterator[tuple[str, Rows]]:
        for table, piece in rows:
            if self._is_plain and table == "metrics" and isinstance(piece, Curve):
                self._is_plain = self._take_points(piece)
            elif self._is_plain and table == "superseded" and isinstance(piece, Curve):
                self._is_plain = self._is_sorting_out and self._take_set_aside(piece)
            elif self._is_plain and isinstance(piece, StepRows):
                self._take_steps(piece)
            yield table, piece

    def result(self) -> Abridged | None:
        """None unless the run is plain, and every point of its log was seen."""
        if not (self._is_plain and self._log and self._main_curve):
            return None
        series = list(self._series.values())
        if sum(each.points + each.set_aside for each in series) != self._log.outline.points:
            return None
        if self._past and self._past.restarts and not self._is_interleaved(self._main_curve):
            return None
        opening, frame = self._opening.tobytes(), self._frame.tobytes()
        return Abridged(series, self._main_curve, opening, frame, past=self._past)

    def _is_interleaved(self, main_curve: SeriesId) -> bool:
        """Whether each point's attempt follows from its place among those of the main curve."""
        first, last = unpacked(self._series[main_curve].kept).record[[0, -1]]
        several = (each for each in self._series.values() if each.points + each.set_aside > 1)
        records = (unpacked(each.kept).record for each in several)
        return all(own[0] <= last and own[-1] >= first for own in records)

    def _take_set_aside(self, curve: Curve) -> bool:
        """Whether the curve has left these points behind, so that no new one is their rival."""
        own, points = self._series.get(curve.origins[0].series), curve.points
        if own is None or curve.reason not in ("abandoned", "duplicate"):
            return False
        self._series[own.series] = replace(own, set_aside=own.set_aside + len(points))
        kept = unpacked(own.kept)
        is_higher = own.series.phase == "summary" or points.step.max() < kept.step[-1]
        return bool(is_higher and points.record.max() < kept.record[-1])

    def _take_points(self, curve: Curve) -> bool:
        series, points = curve.origins[0].series, curve.points
        was = self._series.get(series) or AbridgedSeries(series, 0, 0, -0.0, {})
        before = [unpacked(was.kept)] if was.points else []
        finite = points.value[np.isfinite(points.value)]
        total = running_sum(finite, was.total)
        if series in self._whole:
            kept = concatenate([*before, points])
        else:
            kept = _telling(concatenate([*before, _telling(points)]))
        self._series[series] = AbridgedSeries(
            series,
            was.points + len(points),
            was.nonfinite + len(points) - len(finite),
            total,
            _packed(kept),
            was.set_aside,
        )
        if series == self._main_curve:
            steps = counters.with_steps(points).step[: OPENING_STEPS - len(self._opening)]
            self._opening = np.append(self._opening, steps)
        # Only a curve that had to be sorted out has an origin for each point.
        pieces = [*(each[-1:] for each in before), points]
        is_clean = curve.origin is None or (self._is_sorting_out and _is_in_order(curve, pieces))
        return is_clean and math.isfinite(total) and self._is_even(series, pieces)

    def _is_even(self, series: SeriesId, pieces: list[Points]) -> bool:
        """Whether a few of its points are handled as all of them are."""
        for name in ("step", "time"):
            unknown = sum(np.count_nonzero(each.filled(name) == MISSING) for each in pieces)
            if unknown not in (0, sum(map(len, pieces))):
                return False
        if series not in self._counters:
            return True
        values = np.concatenate([each.value for each in pieces])
        return bool(values[0] >= 0) and is_increasing(values)

    def _take_steps(self, rows: StepRows) -> None:
        steps, times = rows.columns["step"].values, rows.columns.get("time")
        new = np.stack([steps, times.values if times else np.full(len(steps), MISSING)])
        frame = np.hstack([self._frame, new])
        recent = np.flatnonzero(frame[1] != MISSING)[-RECENT_STEPS:]
        self._frame = frame[:, sets.union(recent, [0, len(frame[0]) - 1])]


def only_log(parts: list[Contribution]) -> Contribution | None:
    logs = [part for part in parts if part.outline.points]
    return logs[0] if len(logs) == 1 and not logs[0].outline.pins else None


def _is_settled(run: Reconciled) -> bool:
    """Whether nothing that the run logs later is judged by points that are left out."""
    # Of two metrics for one column of `steps`, the longer gets it.
    columns = [metric.column for metric in run.metrics if metric.column]
    is_contested = len(set(columns)) < len(columns)
    at_hand = sum(piece.size for piece in run.compared_evaluations)
    can_compare = at_hand == sum(p.logged for p in run.compared_evaluations) <= _MOST_EVALUATIONS
    # What a config or the like says of a restart is placed by time, or at the log's end.
    is_told = any(part.restart_notices for part in run.parts if not part.outline.points)
    return can_compare and not (is_told or is_contested or run.evaluations_may_change)


def _has_restarts(run: Reconciled) -> bool:
    return bool(run.timeline.restarts) or any(part.restart_notices for part in run.parts)


def _is_in_order(curve: Curve, pieces: list[Points]) -> bool:
    """Whether what is left of a curve could have been logged just so."""
    whole = concatenate(pieces)
    is_stepping = curve.origins[0].series.phase == "aux" or is_increasing(whole.step)
    return len(curve.origins) == 1 and is_stepping and is_increasing(whole.record)


def _telling(points: Points) -> Points:
    """The first and the last, and the first of the lowest and of the highest."""
    places = [0, len(points) - 1]
    if len(finite := np.flatnonzero(np.isfinite(points.value))):
        values = points.value if len(finite) == len(points) else points.value[finite]
        places += [int(finite[values.argmin()]), int(finite[values.argmax()])]
    return points[sets.distinct(places)]


def _packed(points: Points) -> dict[str, bytes]:
    return {name: column.tobytes() for name, column in points.columns().items()}


def unpacked(columns: dict[str, bytes]) -> Points:
    return Points(**{n: np.frombuffer(data, COLUMN_TYPES[n]) for n, data in columns.items()})


def frame_of(abridged: Abridged) -> Points:
    """The first step, and the last few with their times."""
    steps, times = np.frombuffer(abridged.frame, np.int64).reshape(2, -1)
    return Points(steps[:0], steps, np.empty(0), times)


def opening_of(abridged: Abridged) -> Ints:
    return np.frombuffer(abridged.opening, np.int64)
