"""Put a run's files on one step axis when they count differently.

A run is built again from its stored points, so doing any of this twice must change nothing.
"""

from collections import defaultdict

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.facts import Doubt, StepUnit
from runlake_ingest.model.points import MISSING, Mask, Points, SeriesId, concatenate
from runlake_ingest.model.spill import Spill
from runlake_ingest.runs import evidence
from runlake_ingest.runs.launches import is_movable
from runlake_ingest.runs.reconcile.inputs import Contribution, Piece
from runlake_ingest.steps import alignment, counters
from runlake_ingest.steps.alignment import Pairing
from runlake_ingest.vocabulary.keys import bare_key, claim_of
from runlake_ingest.vocabulary.outcomes import is_outcome

_BEST_FIRST: tuple[StepUnit, ...] = ("step", "epoch", "record")
_FLOAT32_DIGITS = 7
_OFF_AXIS = Doubt(
    "step",
    "it counts differently from the run's other files, and shares no values or epochs with them, "
    "so its evaluations have no step. Log the step in it, or the epoch in the others",
)

_Meaning = tuple[str, str]


class Axis:
    """The counter of the run's best files. The others are moved onto it, or set aside."""

    def __init__(self, parts: list[Contribution], spill: Spill) -> None:
        self.unit: StepUnit | None = None
        # Points that only repeat the axis's values at other counts.
        self.copies: dict[Piece, Mask] = {}
        self.doubts: list[tuple[str, Doubt]] = []
        self._spill = spill
        trained = [part for part in parts if part.outline.main_curve]
        if not trained:
            evaluated = (p for p in parts if any(s.phase == "eval" for s in p.spilled))
            self.unit = next(map(_unit, evaluated), None)
            return
        self._parts = _leading(trained)
        self.unit = _unit(self._parts[0])
        others = [p for p in parts if p not in self._parts and _reach(p) is not None]
        self._series: dict[_Meaning, dict[SeriesId, list[Piece]]] = defaultdict(dict)
        for part in self._parts if others else ():
            for series in _curves(part):
                known = self._series[_meaning(part, series)]
                known.setdefault(series, []).append(Piece(part, series))
        for part in others:
            if not self._join(part):
                self._set_aside(part)
            elif self._shows_epochs(part):
                self.unit = "epoch"

    def _join(self, part: Contribution) -> bool:
        """Whether the part's steps are the axis's, if need be after moving it."""
        leader = self._parts[0]
        if part.reader == leader.reader and _unit(part) != _unit(leader):
            part.writer = f"{part.reader} by {_unit(part)}"
        pairings = self._pairings(part)
        displaced = {series: found for series, found in pairings.items() if found[0].distance}
        agrees = len(displaced) < len(pairings)
        movable = is_movable(part.outline, part.details)
        if movable and not agrees and any(self._move(part, p) for p, _ in displaced.values()):
            return True
        self.copies |= {Piece(part, series): held for series, (_, held) in displaced.items()}
        main = displaced.get(counters.choose_main_curve(part.counts) or SeriesId("", ""))
        if main and main[0].distance > 1:
            self._find_other_copies(part)
            return False
        if agrees or _unit(part) == _unit(leader) or self._counts_alike(part):
            return True
        return movable and not displaced and self._move_by_epochs(part)

    def _pairings(self, part: Contribution) -> dict[SeriesId, tuple[Pairing, Mask]]:
        """For each series that the axis has too, how they pair and which points it holds."""
        found = {}
        main_curve = counters.choose_main_curve(part.counts)
        for series in _curves(part):
            partners = self._series.get(_meaning(part, series))
            # A schedule is often logged a step early, so it shows nothing of the counter.
            if not partners or not (series == main_curve or is_outcome(series.key)):
                continue
            points = self._spill.get(part.spilled[series])
            own = counters.with_steps(points)
            for theirs in map(self._load, partners.values()):
                pairing = alignment.pair_by_values(own.step, own.value, theirs.step, theirs.value)
                if pairing:
                    held = points.step != MISSING
                    if pairing.distance:
                        held &= alignment.found_in(points.value, theirs.value)
                    found[series] = pairing, held
                    break
        return found

    def _find_other_copies(self, part: Contribution) -> None:
        """In a file that repeats the main curve, also the series that are too flat to pair."""
        for series in _curves(part):
            points = self._spill.get(part.spilled[series])
            for partner in map(self._load, self._series.get(_meaning(part, series), {}).values()):
                held = alignment.found_in(points.value, partner.value)
                if 2 * np.count_nonzero(held) > len(held):
                    self.copies.setdefault(Piece(part, series), held)

    def _load(self, pieces: list[Piece]) -> Points:
        return counters.with_steps(concatenate([piece.load(self._spill) for piece in pieces]))

    def _move(self, part: Contribution, pairing: Pairing) -> bool:
        moved = self._loaded(part)
        for points in moved.values():
            counted = points.step != MISSING
            if (steps := pairing.moved(points.step[counted])) is None:
                return False
            points.step[counted] = steps
        self._store(part, moved)
        return True

    def _move_by_epochs(self, part: Contribution) -> bool:
        """To the last step of each epoch, where the axis logs its epochs too."""
        main_curve = counters.choose_main_curve(self._parts[0].counts)
        if _unit(part) != "epoch" or main_curve is None:
            return False
        axis = self._load([Piece(p, main_curve) for p in self._parts if main_curve in p.spilled])
        moved = self._loaded(part)
        epochs = sets.distinct(np.concatenate([[], *(p.filled("epoch") for p in moved.values())]))
        epochs = epochs[~np.isnan(epochs)]
        ends = alignment.ends_of_epochs(epochs, axis.step, axis.filled("epoch"))
        if ends is None:
            return False
        for points in moved.values():
            counted = ~np.isnan(own := points.filled("epoch"))
            points.step[counted] = ends[np.searchsorted(epochs, own[counted])]
        self._store(part, moved)
        return True

    def _loaded(self, part: Contribution) -> dict[SeriesId, Points]:
        series = (s for s in part.spilled if s.phase in ("train", "eval"))
        return {s: _with_epochs(part, self._spill.get(part.spilled[s])) for s in series}

    def _store(self, part: Contribution, series: dict[SeriesId, Points]) -> None:
        for name, extent in zip(series, self._spill.put(series.values()), strict=True):
            part.spilled[name] = [extent]

    def _set_aside(self, part: Contribution) -> None:
        """Copies aside, training series become `aux` and evaluations lose their step."""
        part.is_stray = True
        for series in _curves(part):
            points = _with_epochs(part, self._spill.get(part.spilled[series]))
            piece = Piece(part, series)
            is_copy = self.copies.get(piece, np.zeros(len(points), np.bool_))
            if series.phase == "eval":
                if np.count_nonzero(~is_copy) > 1:
                    self.doubts.append((part.path, _OFF_AXIS))
                points.step[~is_copy] = MISSING
                self._store(part, {series: points})
            elif not is_copy.all():
                aside = part.spilled.setdefault(series._replace(phase="aux"), [])
                aside += self._spill.put([points[~is_copy]])
                del part.spilled[series]
                if is_copy.any():
                    self._store(part, {series: points[is_copy]})
                    self.copies[piece] = is_copy[is_copy]

    def _counts_alike(self, part: Contribution) -> bool:
        if any(evidence.agree(own.outline, part.outline) for own in self._parts):
            return True
        ours, theirs = max(_reach(own) or 0 for own in self._parts), _reach(part) or 0
        if part.outline.main_curve:
            return abs(ours - theirs) <= 1
        # Evaluations alone may stop short of the end.
        return _unit(part) != "epoch" or ours <= 2 * theirs + 1

    def _shows_epochs(self, part: Contribution) -> bool:
        """An event file cannot say that its steps are epochs; its neighbour can."""
        if _unit(part) != "epoch" or any(own.details.facts.step_unit for own in self._parts):
            return False
        ours, theirs = self._parts[0].outline.main_curve, part.outline.main_curve
        if not (ours and theirs):
            return False
        return ours.stride == theirs.stride and ours.last_step <= 2 * theirs.last_step + 2


def _leading(trained: list[Contribution]) -> list[Contribution]:
    """The files of one format that have the finest counter."""
    tracked = {_unit(part) for part in trained if part.outline.place.tracker_id}

    def standing(part: Contribution) -> tuple[bool, int, bool, bool, str]:
        facts = part.details.facts
        is_printed = (facts.digits or _FLOAT32_DIGITS) < _FLOAT32_DIGITS
        # A tracker holds everything that a run logged, and its console only a little of it.
        is_outranked = is_printed and bool(tracked) and _unit(part) not in tracked
        place = _BEST_FIRST.index(_unit(part))
        return is_outranked, place, is_printed, not facts.step_unit, part.reader

    best = min(trained, key=standing)
    return [part for part in trained if (part.reader, _unit(part)) == (best.reader, _unit(best))]


def _unit(part: Contribution) -> StepUnit:
    return part.details.facts.step_unit or "step"


def _reach(part: Contribution) -> int | None:
    """The last count that the file itself gives."""
    if part.outline.main_curve:
        return part.outline.main_curve.last_step
    return part.details.evaluated[1] if part.details.evaluated else None


def _curves(part: Contribution) -> list[SeriesId]:
    return [s for s in part.spilled if s.phase in ("train", "eval") and not s.placeholder]


def _with_epochs(part: Contribution, points: Points) -> Points:
    """A count of epochs is kept as the epoch, since the step is about to change."""
    if _unit(part) == "epoch":
        lacking = np.isnan(points.filled("epoch")) & (points.step != MISSING)
        points.epoch = np.where(lacking, points.step, points.filled("epoch"))
    return points


def _meaning(part: Contribution, series: SeriesId) -> _Meaning:
    defined = part.details.meanings.get(series.key)
    bare = (defined and defined.metric) or bare_key(series.key, series.phase, series.task)
    common = claim_of(bare)
    # Formats name one split differently, or not at all, and equal values settle it anyway.
    return series.phase, common.name if common else bare
