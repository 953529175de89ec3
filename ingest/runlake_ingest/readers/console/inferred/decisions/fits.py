"""Parts the scores of a log without curves into fits: one for each launch and model."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.inferred.decisions.main_lines import MainLines
from runlake_ingest.readers.console.inferred.decisions.scores import Score
from runlake_ingest.readers.console.inferred.fit import Fit, Point
from runlake_ingest.readers.console.inferred.scanning.models import Mention
from runlake_ingest.readers.console.inferred.template import END, Template, training_notices
from runlake_ingest.vocabulary.keys import Measure

# A recap may round a score to two decimals.
_ROUNDING = 0.0051
# More lines than this that nothing tells apart are of samples or batches, and not of models.
_MOST_UNTOLD = 20
_FEWEST_IN_A_CURVE = {Measure.LOSS: 3, Measure.SCORE: 5}


class _Draft(NamedTuple):
    model: str
    # The scores of each print, in the order in which the prints first came.
    prints: dict[tuple[object, ...], list[Score]]
    is_assumed: bool


def find_fits(
    scores: list[Score], mentions: list[Mention], openings: Ints, begun: Ints
) -> list[Fit]:
    """`openings` are the lines at which the program may have started, and `begun` a training."""
    fits: list[Fit] = []
    made: dict[str, int] = defaultdict(int)
    openings = sets.difference(openings, [score.line for score in scores])
    for launch, start, end in _launches(scores, openings.tolist()):
        drafts = _drafts(launch, sorted(begun.tolist()))
        for draft in drafts:
            made[draft.model] += 1
            slot = f"{draft.model} {made[draft.model]}".removesuffix(" 1").strip()
            spans = [(start, end)] if len(drafts) == 1 else _spans(draft, mentions, start, end)
            settings = {"model": draft.model} if draft.model else {}
            fits.append(Fit(slot, settings, list(_points(draft)), spans, draft.is_assumed))
    steps = [point.step or 0 for fit in fits for point in fit.points if point.phase == "aux"]
    assumed = [len(fit.points) for fit in fits if fit.is_assumed]
    is_a_list = len(assumed) >= _FEWEST_IN_A_CURVE[Measure.SCORE] and max(assumed) == 1
    return [] if is_a_list or max([len(assumed), *steps]) > _MOST_UNTOLD else fits


def are_no_curve(fits: list[Fit], main: MainLines, templates: list[Template]) -> bool:
    """Whether uncounted main lines are each another fit's, and not the steps of one."""
    untold = np.isin(main.line, list(_untold(fits))).mean()
    if sum(not fit.is_assumed for fit in fits) < 2 or untold > 0.25:
        return False
    if len({fit.settings.get("model") for fit in fits}) > 1:
        return True
    # What looked like the program's first line may be one that every epoch prints.
    learns = -main.trend if main.field.measure == Measure.LOSS else abs(main.trend)
    fewest = _FEWEST_IN_A_CURVE.get(main.field.measure, 0)
    is_curve = len(main.line) >= fewest and learns > (0.7 if len(main.line) < 4 * fewest else 0.4)
    return not is_curve or 2 * len(training_notices(templates, "ended")) > len(main.line)


def _untold(fits: list[Fit]) -> set[int]:
    """The lines that give a score once more, with nothing to say of what."""
    lines = {point.line for fit in fits for point in fit.points if fit.is_assumed}
    return lines | {point.line for fit in fits for point in fit.points if point.phase == "aux"}


def _launches(scores: list[Score], openings: list[int]) -> Iterator[tuple[list[Score], int, int]]:
    """With their first line and their end. A launch says again what the one before has said."""
    launch: list[Score] = []
    start = 0
    for opened, group in groupby(scores, lambda score: bisect_right(openings, score.line)):
        later = list(group)
        if {(s.model, s.print) for s in launch} & {(s.model, s.print) for s in later}:
            yield launch, start, openings[opened - 1]
            launch, start = [], openings[opened - 1]
        launch += later
    if launch:
        yield launch, start, END


def _drafts(launch: list[Score], begun: list[int]) -> list[_Draft]:
    """A model is fitted again where a print comes again, after a start or as its first one."""
    drafts: list[_Draft] = []
    current: dict[str, _Draft] = {}
    latest = None
    for score in launch:
        draft = current.get(score.model)
        earlier = draft.prints.get(score.print) if draft else None
        is_again = bool(earlier and not score.is_next_fold(earlier[-1]))
        is_retrained = draft is not None and _is_retrained(score, draft, begun)
        if not is_retrained and _is_recap(score, draft, drafts):
            continue
        if draft is None or is_retrained or (is_again and score.print == next(iter(draft.prints))):
            is_assumed = draft is not None and draft is latest and not is_retrained
            draft = current[score.model] = _Draft(score.model, {}, is_assumed)
            drafts.append(draft)
        draft.prints.setdefault(score.print, []).append(score)
        latest = draft
    return drafts


def _is_retrained(score: Score, draft: _Draft, begun: list[int]) -> bool:
    """Whether a training began since the score was last given, in whatever words."""
    alike = (
        other
        for *_, other in draft.prints.values()
        if other.key.lower() == score.key.lower()
        if len({other.split, score.split} - {None, "eval"}) < 2
    )
    last = max(alike, key=lambda other: other.line, default=None)
    if last is None or score.is_next_fold(last):
        return False
    return bisect_right(begun, last.line) < bisect_right(begun, score.line)


def _is_recap(score: Score, own: _Draft | None, drafts: list[_Draft]) -> bool:
    if score.field.is_best and not score.names_model and len(drafts) > 1:
        # The best of several models is not the last one's.
        others = (s for d in drafts for said in d.prints.values() for s in said)
        return any(_is_rounded(score.value, other.value) for other in others)
    return any(
        (said[-1].key, said[-1].split) == (score.key, score.split)
        and (said[-1].label == score.label or not (said[-1].label and score.label))
        and not score.is_next_fold(said[-1])
        and (repr(said[-1].value) == repr(score.value) or _is_restated(score, said[-1]))
        for said in (own.prints.values() if own else ())
    )


def _is_restated(score: Score, earlier: Score) -> bool:
    """One print has one way to write its number, so there a near value is another."""
    is_shorter = round(score.value, 2) == score.value
    is_other = score.template is not earlier.template
    return (is_other or is_shorter) and _is_rounded(score.value, earlier.value)


def _is_rounded(one: float, other: float) -> bool:
    pairs = (one, other), (one / 100, other), (one, other / 100)
    return any(math.isclose(*pair, abs_tol=_ROUNDING) for pair in pairs)


def _points(draft: _Draft) -> Iterator[Point]:
    """With each line's own words, where those alone tell two scores apart."""
    firsts = [said[0] for said in draft.prints.values()]
    for said in draft.prints.values():
        first = said[0]
        is_shared = sum((s.key, s.split) == (first.key, first.split) for s in firsts) > 1
        key = f"{first.key} ({first.label})" if is_shared and first.label else first.key
        points = [Point(key, s.value, s.line, s.split, time=s.time) for s in said]
        folds = 1
        while folds < len(said) and said[folds].is_next_fold(said[folds - 1]):
            folds += 1
        if folds > 1 and len(said) <= folds + 1:  # One more line may give their mean.
            for step, point in enumerate(points[:folds], 1):
                yield point._replace(phase="eval", task=point.task or "val", step=step)
            yield from points[folds:]
        elif len(said) > 1:
            yield from (p._replace(phase="aux", step=step) for step, p in enumerate(points, 1))
        else:
            yield from points


def _spans(draft: _Draft, mentions: list[Mention], start: int, end: int) -> list[tuple[int, int]]:
    """What comes before any model is named is every model's."""
    named = [mention for mention in mentions if start <= mention.line < end]
    ends = [*(mention.line for mention in named), end]
    own = [
        (m.line, until) for m, until in zip(named, ends[1:], strict=True) if m.name == draft.model
    ]
    first = min(said[0].line for said in draft.prints.values())
    return [(start, min(ends[0], first)), *own]
