"""Evaluations that are not what they seem: zeros for a pass that never ran, and a closing pass
over the best weights, which trainers log as if it were of the last."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import MISSING, Floats, Ints, Mask, Points, concatenate
from runlake_ingest.model.spill import Spill
from runlake_ingest.runs.reconcile.inputs import Contribution, Piece
from runlake_ingest.steps import counters
from runlake_ingest.vocabulary import keys
from runlake_ingest.vocabulary.outcomes import is_duration, is_loss, is_outcome, is_score

# A loss that has come down to this may well be rounded to 0 next.
_NEARLY_ZERO = 0.02
# One model on one set scores the same twice, but for the order of additions.
_SAME_SCORE = 1e-4


class _Series(NamedTuple):
    """One key, from all the files of one writer, in the order logged."""

    key: str
    pieces: list[Piece]
    points: Points
    # For each point, its place in the pieces laid end to end.
    places: Ints

    def by_piece(self, chosen: Mask) -> Iterator[tuple[Piece, Mask]]:
        laid = np.zeros(len(chosen), np.bool_)
        laid[self.places] = chosen
        ends = np.cumsum([piece.size for piece in self.pieces])
        found = zip(self.pieces, np.split(laid, ends[:-1]), strict=True)
        return ((piece, mask) for piece, mask in found if mask.any())


class Evaluations:
    def __init__(self, parts: list[Contribution], spill: Spill) -> None:
        self.placeholders: dict[Piece, Mask] = {}
        self.closings: dict[Piece, Mask] = {}
        # Whether points that are yet to come could change what is found of these.
        self.may_change = False
        # A closing pass is known by a comparison with every earlier point of these.
        self.compared: set[Piece] = set()
        self._parts = parts
        self._spill = spill
        passes: dict[tuple[str, str | None], dict[str, list[Piece]]] = defaultdict(dict)
        for part in (part for part in parts if not part.outline.place.evaluates):
            for series in (series for series in part.spilled if series.phase == "eval"):
                # A loss and the scores beside it need not name their split alike.
                task = None if series.task in ("val", "eval") else series.task
                passes[part.writer, task].setdefault(series.key, []).append(Piece(part, series))
        for by_key in passes.values():
            if any(map(is_outcome, by_key)):
                logged = [self._load(key, pieces) for key, pieces in by_key.items()]
                self._find_placeholders(logged)
                self._find_closing(logged)
                self.may_change |= bool(self.closings) or any(map(_has_blank_loss, logged))

    def _load(self, key: str, pieces: list[Piece]) -> _Series:
        points = concatenate([piece.load(self._spill) for piece in pieces])
        if len(pieces) == 1:
            return _Series(key, pieces, points, np.arange(len(points)))
        file = [self._parts.index(piece.part) for piece in pieces]
        counts = [piece.size for piece in pieces]
        order = np.lexsort((points.record, np.repeat(file, counts)))
        return _Series(key, pieces, points[order], order)

    def _find_placeholders(self, logged: list[_Series]) -> None:
        """Where every loss is blank, they are placeholders; and so are the scores, if all are."""
        losses = [series for series in logged if is_loss(series.key)]
        skipped = _steps_where_all(losses, [_blank_losses(s.points.value) for s in losses])
        if not len(skipped) or self._trains_to_zero():
            return
        for key, _, points, _ in logged:
            # A pass that took time did run, and a perfect score goes with a loss of 0.
            if is_duration(key) or is_score(key):
                has_run = points.value > 0 if is_duration(key) else np.isin(points.value, (1, 100))
                skipped = sets.difference(skipped, points.step[has_run])
        scores = [s for s in logged if is_outcome(s.key) and not is_loss(s.key)]
        unscored = _steps_where_all(scores, [_is_blank(s.points.value) for s in scores])
        for group, steps in ((losses, skipped), (scores, sets.intersection(skipped, unscored))):
            for series in group:
                self.placeholders.update(series.by_piece(np.isin(series.points.step, steps)))

    def _trains_to_zero(self) -> bool:
        """Some objectives, such as a policy's, are 0 or less as a matter of course."""
        for part in self._parts:
            main_curve = counters.choose_main_curve(part.counts)
            if main_curve and counters.is_loss(main_curve):
                values = self._spill.get(part.spilled[main_curve]).value
                if 2 * np.count_nonzero(values <= 0) > len(values) or (values < 0).any():
                    return True
        return False

    def _find_closing(self, logged: list[_Series]) -> None:
        pieces = [piece for s in logged if is_outcome(s.key) for piece in s.pieces]
        if any(piece.part.details.facts.framework == "huggingface" for piece in pieces):
            self.compared.update(pieces)
        judged = [s for s in logged if is_outcome(s.key) and len(s.points) > 1]
        last = max((int(series.points.step[-1]) for series in judged), default=MISSING)
        if last == MISSING:
            return
        facts = [piece.part.details.facts for series in judged for piece in series.pieces]
        turns = max(np.count_nonzero(series.points.step == last) for series in judged)
        if turns > 3:
            return  # Batches, not passes.
        is_stated = any(each.closes_with_best for each in facts)
        # The Trainer's last step need have no evaluation of its own.
        may_be_alone = any(each.framework == "huggingface" for each in facts)
        for turn in range(turns):
            if is_stated:
                is_closing = turn > 0 or last == self._last_trained() + 1
            else:
                is_closing = (turn > 0 or may_be_alone) and _repeats_the_best(judged, last, turn)
            for series in logged if is_closing else ():
                at_last = series.points.step == last
                for piece, mask in series.by_piece(at_last & (np.cumsum(at_last) == turn + 1)):
                    self.closings[piece] = mask | self.closings.get(piece, False)

    def _last_trained(self) -> float:
        curves = [part.outline.main_curve for part in self._parts]
        return max((curve.last_step for curve in curves if curve), default=np.inf)


def _has_blank_loss(series: _Series) -> bool:
    return is_loss(series.key) and bool(_is_blank(series.points.value).any())


def _is_blank(values: Floats) -> Mask:
    blank: Mask = (values == 0) | (values == -1)
    return blank


def _blank_losses(values: Floats) -> Mask:
    """The zeros, and the -1s, that the curve did not come down to."""
    blank = _is_blank(values)
    if not blank.any() or (values[~blank] < 0).any():
        return np.zeros(len(values), np.bool_)
    first = int(blank.argmax())
    before = values[max(0, first - 2) : first]
    was_near = first > 0 and before[-1] <= _NEARLY_ZERO
    was_heading = first > 1 and before[1] <= 1.01 * (before[0] - before[1]) and blank[first:].all()
    return values == -1 if was_near or was_heading else blank


def _steps_where_all(logged: list[_Series], found: list[Mask]) -> Ints:
    if not any(mask.any() for mask in found):
        return np.empty(0, np.int64)
    steps, holds = np.concatenate([s.points.step for s in logged]), np.concatenate(found)
    return sets.difference(steps[holds], steps[~holds])


def _repeats_the_best(judged: list[_Series], last: int, turn: int) -> bool:
    """Whether this pass at the last step gave the scores of an earlier step, the best by one."""
    votes: Counter[int] = Counter()
    best, voters = set(), 0
    for key, _, points, _ in judged:
        closing, earlier = points.value[points.step == last], points[points.step < last]
        if len(closing) <= turn or not len(earlier):
            continue
        voters += 1
        # With no score of the step's own beside it, only all of a loss's digits are proof.
        is_same = np.isclose(earlier.value, closing[turn], rtol=_SAME_SCORE * bool(turn), atol=0)
        if not turn and is_loss(key) and (is_same.sum() != 1 or closing[0] == closing[0].round(5)):
            return False
        votes.update(set(earlier.step[is_same].tolist()))
        sign = 1 if keys.parse(key).direction == "min" else -1
        best.update(earlier.step[earlier.value == sign * np.fmin.reduce(sign * earlier.value)])
    has_proof = turn > 0 or any(is_loss(series.key) for series in judged)
    return has_proof and any(2 * votes[step] > voters for step in best)
