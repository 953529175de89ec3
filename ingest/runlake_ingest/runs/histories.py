"""How the points that a file holds now stand to those that a file held before.

Values decide, not bytes, so a history is known again when it is compressed or written anew.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.parts import Outline, Spilled
from runlake_ingest.model.points import MISSING, Floats, Mask, Points, SeriesId, held_by
from runlake_ingest.model.spill import Extent, Spill
from runlake_ingest.steps import counters

# A part is read again until it has more samples than this, so its outline always has as many.
OPENING_VALUES = 5
# Significant digits, of several values together, that two trainings do not share by chance.
_TELLING_DIGITS = 10


class Relation(Enum):
    SAME = auto()
    # The new history begins with all of the old one.
    LONGER = auto()
    # The new history is the beginning of the old one.
    SHORTER = auto()
    # They differ here and there, and agree again.
    EDITED = auto()
    # They differ from some point on, or have nothing in common.
    DIFFERENT = auto()


class Comparison(NamedTuple):
    relation: Relation
    # The leading curve's points that are equal before the first that is not.
    shared: int = 0
    # The step of the last of them.
    shared_until: int | None = None
    # How many different values they have: a constant proves nothing.
    distinct: int = 0


class History:
    """One part's series, which load when they are asked for."""

    def __init__(
        self, series: Iterable[tuple[SeriesId, Extent]], spill: Spill, until: int | None = None
    ) -> None:
        """Points after step `until` are left out."""
        self._spill = spill
        self._until = until
        self._extents: dict[SeriesId, list[Extent]] = defaultdict(list)
        for name, extent in series:
            # Reconciling may have stored a training series as `aux`.
            phase = "train" if name.phase == "aux" else name.phase
            self._extents[name._replace(phase=phase, placeholder=False)].append(extent)
        self.counts = {name: sum(e.points for e in held) for name, held in self._extents.items()}
        clock = counters.choose_clock(self.counts)
        # None for a file of final figures.
        self.clock = clock if clock and (clock.phase == "train" or self.counts[clock] > 1) else None

    def __getitem__(self, series: SeriesId) -> Points:
        points = self._spill.get(self._extents[series])
        return points if self._until is None else points[points.step <= self._until]


def opening_of(spilled: Spilled, spill: Spill) -> list[float | None]:
    counts = {series: sum(e.points for e in extents) for series, extents in spilled.items()}
    clock = counters.choose_clock(counts)
    if clock is None or counts[clock] < 2:
        return []
    values = spill.get(spilled[clock]).value[:OPENING_VALUES].tolist()
    return [value if math.isfinite(value) else None for value in values]


def opening(part: Outline) -> list[float | None]:
    """The first values of its curve, if it has one."""
    if part.main_curve:
        return [value for _, value in part.main_curve.samples[:OPENING_VALUES]]
    return part.opening


def sequel(part: Outline) -> list[float | None]:
    """Two values from past the opening, by which a curve is known if that was edited."""
    samples = part.main_curve.samples[OPENING_VALUES:][:2] if part.main_curve else []
    values = [value for _, value in samples]
    return values if len({*values} - {None}) == 2 else []


def landmarks(part: Outline) -> set[float]:
    """Late values, by which a curve is known if its beginning was cut off or edited."""
    curve = part.main_curve
    if curve is None or len(curve.samples) < 3:
        return set()
    late = (curve.last_value, None if sequel(part) else curve.samples[-1][1])
    return {value for value in late if value is not None}


def sketched(part: Outline) -> set[float]:
    """All the values of its curve that the outline has."""
    curve = part.main_curve
    values = [*(value for _, value in curve.samples), curve.last_value] if curve else []
    return {value for value in values if value is not None}


def landmark(value: float) -> str:
    """Its fingerprint, which no opening has."""
    return fingerprint([None, value])


def fingerprint(values: Sequence[float | None]) -> str:
    return hashlib.blake2b(repr(list(values)).encode(), digest_size=8).hexdigest()


def samples_agree(old: Outline, new: Outline) -> bool:
    """As far as both outlines reach. This spares loading the points of most lookalikes."""
    if not (old.main_curve and new.main_curve):
        return all(a == b for a, b in zip(opening(old), opening(new), strict=False))
    pairs = zip(old.main_curve.samples, new.main_curve.samples, strict=False)
    return all(ours[1] == theirs[1] for ours, theirs in pairs)


def compare_outlines(old: Outline, new: Outline) -> Comparison:
    """For a removed run, whose points are no longer stored."""
    ours, theirs = opening(old), opening(new)
    if not samples_agree(old, new):
        samples = (part.main_curve.samples if part.main_curve else () for part in (old, new))
        equal = [a == b for a, b in zip(*samples, strict=False)]
        is_edit = len(equal) > 2 and equal.count(False) == 1 and equal[-1]
        return Comparison(Relation.EDITED if is_edit else Relation.DIFFERENT)
    shared = min(len(ours), len(theirs))
    return Comparison(_by_length(old.points, new.points), shared, None, len(set(ours[:shared])))


def compare(old: History, new: History) -> Comparison:
    if old.clock is None:
        return Comparison(_compare_figures(old, new), distinct=len(old.counts))
    before = old[old.clock]
    counterpart = _counterpart(old.clock, before, new)
    if counterpart is None or not len(before):
        return Comparison(Relation.DIFFERENT)
    leading = _compare_curves(before, new[counterpart])
    if leading.relation in (Relation.EDITED, Relation.DIFFERENT):
        return leading
    others = [
        _compare_curves(old[series], new[series])
        if series in new.counts
        else Comparison(Relation.SHORTER)
        for series in old.counts
        if series != old.clock and series.phase != "summary" and counterpart == old.clock
    ]
    relations = {each.relation for each in (leading, *others)}
    # Beside a curve, a constant adds nothing to the evidence.
    distinct = leading.distinct + sum(o.distinct for o in others if o.distinct > 1 or o.shared == 1)
    if any(series not in old.counts and series.phase != "summary" for series in new.counts):
        relations.add(Relation.LONGER if counterpart == old.clock else Relation.SAME)
    return leading._replace(relation=together(relations), distinct=distinct)


def holds_most_of(new: History, old: History) -> bool:
    """Whether most of the old curve's values are somewhere in the new one."""
    if old.clock not in new.counts or old.clock is None:
        return False
    before, after = old[old.clock].value, new[old.clock].value
    most = 2 * int(np.isin(before, after).sum()) > len(before)
    return most and _occurs_in(before[:OPENING_VALUES], after)


def begins_within(new: History, old: History) -> bool:
    """Whether the new curve opens with values from the middle of the old one."""
    if old.clock is None or old.clock not in new.counts:
        return False
    first, before = new[old.clock].value[:OPENING_VALUES], old[old.clock].value
    return len(sets.distinct(first)) > 2 and _occurs_in(first, before[1:])


def goes_on_from_within(new: History, old: History) -> bool:
    """Whether the new curve is the old one without its beginning, and perhaps with more."""
    if old.clock is None or old.clock not in new.counts:
        return False
    before, after = old[old.clock].value, new[old.clock].value
    ends = (before[at:] for at in np.flatnonzero(before == after[0])[:1000] if at)
    return any(np.array_equal(end, after[: len(end)], True) and _is_no_chance(end) for end in ends)


def shares_most_with(new: History, old: History) -> bool:
    """Whether most of the old curve's values are in the new one, beyond chance."""
    if old.clock is None or old.clock not in new.counts:
        return False
    before = old[old.clock].value
    shared = before[np.isin(before, new[old.clock].value)]
    return 2 * len(shared) > len(before) and _is_no_chance(shared)


def _is_no_chance(equal: Floats) -> bool:
    values = sets.distinct(equal[np.isfinite(equal)])[:_TELLING_DIGITS].tolist()
    digits = (len(Decimal(repr(value)).normalize().as_tuple().digits) for value in values)
    return len(values) > 1 and sum(digits) >= _TELLING_DIGITS


def divide(extent: Extent, ends: Sequence[int], spill: Spill) -> list[Extent | None]:
    """Share stored points out among a file's parts, which end with these records."""
    points = spill.get([extent])
    order = np.argsort(ends, kind="stable")
    places = np.searchsorted(np.asarray(ends)[order], points.record).clip(max=len(ends) - 1)
    shares = (points[order[places] == number] for number in range(len(ends)))
    return [spill.put([share])[0] if len(share) else None for share in shares]


def together(relations: set[Relation]) -> Relation:
    unequal = relations - {Relation.SAME}
    if not unequal:
        return Relation.SAME
    if unequal in ({Relation.LONGER}, {Relation.SHORTER}):
        return unequal.pop()
    return Relation.EDITED


def _occurs_in(stretch: Floats, values: Floats) -> bool:
    """Rounded values recur by chance, but not several in a row."""
    starts = np.flatnonzero(values == stretch[0]) if len(stretch) else np.arange(0)
    return any(np.array_equal(values[at : at + len(stretch)], stretch) for at in starts[:1000])


def _compare_figures(old: History, new: History) -> Relation:
    relations = [
        _compare_curves(old[series], new[series]).relation
        for series in old.counts
        if series in new.counts
    ]
    if len(old.counts) > 1 and set(relations) <= {Relation.DIFFERENT}:
        return Relation.DIFFERENT
    if len(relations) < len(old.counts):
        return Relation.EDITED
    return together({*relations, _by_length(len(old.counts), len(new.counts))})


def _counterpart(series: SeriesId, before: Points, new: History) -> SeriesId | None:
    """A column may have been renamed, or an older release may have named it otherwise."""
    if series in new.counts:
        return series
    alike = (other for other in new.counts if _equal(new[other].value[:1], before.value[:1]).any())
    return next(alike, new.clock) if len(before) else None


def _compare_curves(old: Points, new: Points) -> Comparison:
    length = min(len(old), len(new))
    equal = _equal(old.value[:length], new.value[:length])
    shared = length if equal.all() else int(equal.argmin())
    until = int(new.step[shared - 1]) if shared else None
    distinct = len(sets.distinct(new.value[: min(shared, 1000)]))
    if shared == length:
        return Comparison(_by_length(len(old), len(new)), shared, until, distinct)
    if shared == length - 1 > 0 and len(new) >= len(old):
        # Only the last value differs, which may have been half written.
        return Comparison(Relation.EDITED, shared, until, distinct)
    by_step = old.step[0] == new.step[0] != MISSING and (shared < 2 or old.step[1] == new.step[1])
    if not by_step:
        # Reconciling may have moved the stored steps, so only places can be compared.
        relation = Relation.EDITED if _is_edit(new.value[:length], equal) else Relation.DIFFERENT
        return Comparison(relation, shared, until, distinct)
    common = new[np.isin(new.step, old.step)]
    held = held_by(common, old)
    relation = Relation.EDITED if _is_edit(common.value, held) else Relation.DIFFERENT
    if held.all() and np.isin(old.step, new.step).all() and len(sets.distinct(old.step)) < len(old):
        # The old history also has the points that a resume abandoned.
        relation = _by_length(len(common), len(new))
    return Comparison(relation, shared, until, distinct)


def _is_edit(values: Floats, agree: Mask) -> bool:
    """Whether the values agree again after they first differ, as two trainings' never do."""
    if agree.all():
        return len(agree) > 1
    first, last = np.flatnonzero(~agree)[[0, -1]]
    rest = agree[first:]
    return 2 * int(rest.sum()) >= len(rest) or len(sets.distinct(values[last + 1 :])) > 1


def _by_length(old: int, new: int) -> Relation:
    return Relation.SAME if old == new else Relation.LONGER if old < new else Relation.SHORTER


def _equal(a: Floats, b: Floats) -> Mask:
    equal: Mask = (a == b) | (np.isnan(a) & np.isnan(b))
    return equal
