"""Make one clean curve of each metric, and set aside what it replaces."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from runlake_ingest.model import sets
from runlake_ingest.model.facts import Doubt
from runlake_ingest.model.points import (
    MISSING,
    Ints,
    Mask,
    Points,
    SeriesId,
    concatenate,
    held_by,
    is_increasing,
)
from runlake_ingest.model.spill import Spill
from runlake_ingest.runs.paths import rank_in
from runlake_ingest.runs.reconcile import repeats
from runlake_ingest.runs.reconcile.axis import Axis
from runlake_ingest.runs.reconcile.evaluations import Evaluations
from runlake_ingest.runs.reconcile.inputs import Contribution, Curve, Origin, Piece
from runlake_ingest.runs.reconcile.naming import Metric, apply_split_aliases, name_metrics
from runlake_ingest.runs.reconcile.restarts import Timeline
from runlake_ingest.steps import alignment
from runlake_ingest.vocabulary.keys import CUMULATIVE

_DOUBLE_DIGITS = 17
_KEPT, _ABANDONED, _DUPLICATE, _PLACEHOLDER = range(4)
_REASONS = {_ABANDONED: "abandoned", _DUPLICATE: "duplicate", _PLACEHOLDER: "placeholder"}
_SEVERAL_PASSES = Doubt(
    "launch",
    "the step goes back to its start with no sign of a new launch, which is taken for folds or "
    "the like: `metrics` has every pass and `steps` the last. To part them, log each as a run "
    "or under a key of its own",
)


class Reconciled:
    """A run whose names, unit and restarts are settled. Its points load a metric at a time."""

    def __init__(self, parts: list[Contribution], aliases: Mapping[str, str], spill: Spill) -> None:
        self.parts = parts
        # With the file that each is about. More may come while the curves are made.
        self.doubts = [
            (part.path, doubt)
            for part in parts
            for doubt in part.details.doubts
            if doubt.key not in aliases
        ]
        self._spill = spill
        self._order = {part: number for number, part in enumerate(parts)}
        apply_split_aliases(parts, aliases)
        drop_copies(parts, spill)
        axis = Axis(parts, spill)
        evaluations = Evaluations(parts, spill)
        self.evaluations_may_change = evaluations.may_change
        self.compared_evaluations = evaluations.compared
        self.step_unit = axis.unit
        self.doubts += axis.doubts
        # What only several series together could show of a piece's points.
        self._known: dict[Piece, list[tuple[Mask, int]]] = defaultdict(list)
        for found, fate in (
            (axis.copies, _DUPLICATE),
            (evaluations.closings, _DUPLICATE),
            (evaluations.placeholders, _PLACEHOLDER),
        ):
            for piece, mask in found.items():
                self._known[piece].append((mask, fate))
        self.metrics = name_metrics(parts, aliases, self._standing_points)
        by_writer: dict[str, list[Contribution]] = defaultdict(list)
        for part in parts:
            if not part.is_stray:
                by_writer[part.writer].append(part)
        cumulative = [
            metric.pieces
            for metric in self.metrics
            if metric.column in CUMULATIVE and metric.is_claimed
        ]
        self._timelines = {
            name: Timeline(
                files,
                [[p for p in pieces if p.part.writer == name] for pieces in cumulative],
                spill,
            )
            for name, files in by_writer.items()
        }
        # Formats see the same restarts, some more of them than others.
        self.timeline = max(
            self._timelines.values(),
            key=lambda timeline: len(timeline.restarts),
            default=Timeline([], [], spill),
        )

    def curves(self, metric: Metric) -> Iterator[Curve]:
        """The metric's points in order of step, if any is kept, and then those set aside.

        Where a step has several, the one that stands for it comes last.
        """
        pieces = sorted(metric.pieces, key=lambda piece: self._order[piece.part])
        origins = [Origin(piece.series, metric.name, piece.part.path) for piece in pieces]
        loaded = [piece.load(self._spill) for piece in pieces]
        if len(pieces) == 1 and self._is_clean(pieces[0], loaded[0]):
            yield Curve(origins, None, loaded[0], 0)
            return
        judged = [self._judge(piece, points) for piece, points in zip(pieces, loaded, strict=True)]
        origin = np.repeat(np.arange(len(pieces)), [len(points) for points in loaded])
        attempt, fate = (np.concatenate(column) for column in zip(*judged, strict=True))
        repeated = _repeated_elsewhere(pieces, loaded) if len(pieces) > 1 else None
        whole = Curve(origins, origin, concatenate(loaded), attempt)
        del loaded, judged
        steps = whole.points.step
        on_curve = (steps != MISSING) & (metric.phase != "aux") | (metric.phase == "summary")
        if repeated is not None:
            fate[repeated & ~on_curve & (fate == _KEPT)] = _DUPLICATE
        rows = np.flatnonzero(on_curve & (fate == _KEPT))
        if len(rows) > 1 and (metric.phase == "summary" or not is_increasing(steps[rows])):
            rivals = _rivals(pieces, whole.points[rows], origin[rows], attempt[rows])
            dropped = repeats.duplicates(rivals)
            fate[rows[dropped]] = _DUPLICATE
            rivals = rivals.taken(~dropped)
            rows = rows[~dropped][repeats.own_last(rivals.place, rivals.piece)]
            self._doubt_passes(metric, steps[rows])
        kept = np.append(np.flatnonzero(~on_curve & (fate == _KEPT)), rows)
        if len(kept):
            yield whole.part(
                kept if metric.phase == "aux" else kept[np.argsort(steps[kept], kind="stable")]
            )
        for code, reason in _REASONS.items():
            if len(rows := np.flatnonzero(fate == code)):
                yield whole.part(rows, reason)

    def _doubt_passes(self, metric: Metric, steps: Ints) -> None:
        if metric.phase == "train" and (np.diff(steps) == 0).any():
            for part in (p for line in self._timelines.values() for p in line.with_passes):
                self.doubts.append((part.path, _SEVERAL_PASSES))

    def _standing_points(self, piece: Piece) -> Points:
        points = piece.load(self._spill)
        return points[self._known_fate(piece) == _KEPT]

    def _known_fate(self, piece: Piece) -> NDArray[np.int8]:
        fate = np.full(piece.size, _PLACEHOLDER if piece.series.placeholder else _KEPT, np.int8)
        for mask, code in () if piece.series.placeholder else self._known.get(piece, ()):
            fate[mask] = code
        return fate

    def _is_clean(self, piece: Piece, points: Points) -> bool:
        if self.timeline.restarts or piece.series.placeholder or piece in self._known:
            return False
        if piece.series.phase == "summary":
            return len(points) == 1
        return piece.series.phase == "aux" or is_increasing(points.step)

    def _judge(self, piece: Piece, points: Points) -> tuple[Ints, NDArray[np.int8]]:
        """Each point's attempt, and whether it is out before duplicates are weighed."""
        part, series = piece
        attempt, fate = np.zeros(len(points), np.int64), np.full(len(points), _KEPT, np.int8)
        on_curve = series.phase in ("train", "eval")
        own = None if part.is_stray else self._timelines[part.writer]
        if own and own.restarts:
            attempt = own.attempt_of(part, points)
            if on_curve:
                fate[attempt < own.surviving_attempt(points.step)] = _ABANDONED
        if own is not self.timeline and self.timeline.restarts:
            # Numbered as the format that saw most restarts numbers them.
            attempt = self.timeline.surviving_attempt(points.step)
            if series.phase == "summary":
                attempt[:] = len(self.timeline.restarts)
            attempt = np.maximum(attempt - (fate == _ABANDONED), 0)
        known = self._known_fate(piece)
        return attempt, np.where(known == _KEPT, fate, known)


def _rivals(pieces: list[Piece], points: Points, origin: Ints, attempt: Ints) -> repeats.Rivals:
    """The better piece is the more precise, then of the lower rank, then of the later file."""
    merit = [
        (part.details.facts.digits or _DOUBLE_DIGITS, -(series.rank or rank_in(part.path) or 0))
        for part, series in pieces
    ]
    standing = np.argsort(sorted(range(len(pieces)), key=merit.__getitem__))
    writer = np.unique([piece.part.writer for piece in pieces], return_inverse=True)[1][origin]
    margin = np.zeros(len(points))
    for each in sets.distinct(writer) if writer.any() else ():
        own = writer == each
        margin[own] = alignment.margins(points.value[own])
    # A figure for the whole run has one place, whatever step it was logged at.
    steps = points.step * (pieces[0].series.phase != "summary")
    shots = np.array([-1 if s.shots is None else s.shots for _, s in pieces])
    place = np.unique(steps, return_inverse=True)[1]
    if np.ptp(shots):
        kinds, kind = np.unique(shots, return_inverse=True)
        place = place * len(kinds) + kind[origin]
    return repeats.Rivals(place, points.value, attempt, standing[origin], writer, margin)


def _repeated_elsewhere(pieces: list[Piece], loaded: list[Points]) -> Mask:
    """Points off the run's counter repeat freely, and count as doubles only in a second file."""
    repeated = [np.zeros(len(points), np.bool_) for points in loaded]
    for later, (piece, points) in enumerate(zip(pieces, loaded, strict=True)):
        if piece.series.phase != "aux" and (points.step != MISSING).all():
            continue
        for earlier, other in zip(pieces[:later], loaded, strict=False):
            same = (earlier.series.rank, earlier.series.shots) == (
                piece.series.rank,
                piece.series.shots,
            )
            if same and earlier.part is not piece.part:
                held = held_by(points, other)
                # A value can recur by chance; a copy repeats all that the shorter side holds.
                repeated[later] |= held & (held.sum() >= min(len(points), len(other)))
    return np.concatenate(repeated)


def drop_copies(parts: list[Contribution], spill: Spill) -> None:
    """Keep a history once, in the first file that held it, so a new checkpoint only adds rows."""
    histories = [part for part in parts if part.outline.place.cumulative]
    if len(histories) < 2:
        return
    seen: dict[SeriesId, Points] = {}
    for part in histories:
        fresh = {}
        for series, extents in part.spilled.items():
            points = spill.get(extents)
            if series in seen:
                points = points[~held_by(points, seen[series])]
            if len(points):
                fresh[series] = points
                seen[series] = concatenate([seen[series], points]) if series in seen else points
        extents = spill.put(fresh.values())
        part.spilled = {series: [extent] for series, extent in zip(fresh, extents, strict=True)}
