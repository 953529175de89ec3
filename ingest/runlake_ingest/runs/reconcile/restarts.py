"""Find where a run was resumed, and say which attempt each point belongs to."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from runlake_ingest.model.facts import Event
from runlake_ingest.model.parts import Past
from runlake_ingest.model.points import MISSING, Ints, Points, SeriesId, concatenate, held_by
from runlake_ingest.model.spill import Spill
from runlake_ingest.runs import evidence
from runlake_ingest.runs.paths import rank_in
from runlake_ingest.runs.reconcile.inputs import Contribution, Piece
from runlake_ingest.steps import counters
from runlake_ingest.steps.choice import OPENING_STEPS, stride
from runlake_ingest.steps.restarts import every_fall_repeats, falls, is_start

_NEVER = int(np.iinfo(np.int64).max)


class Restart(NamedTuple):
    # The number of points that the clock had before it.
    place: int
    resumed_from: int | None
    # Earlier attempts' points from this step on were abandoned.
    cut: int
    time: float | None
    message: str


class Timeline:
    """The restarts in one writer's files, found on their main curves laid end to end."""

    def __init__(
        self, files: list[Contribution], cumulative: list[list[Piece]], spill: Spill
    ) -> None:
        self._starts: dict[Contribution, int] = {}
        self._ends: dict[Contribution, int] = {}
        self._has_slipping_counter = False
        clock = self._wind(files, spill)
        self._record, self._step, self._time = clock.record, clock.step, clock.time
        self.stride = stride(clock.step)
        fallen = falls(clock.step, clock.time)
        passes = {index for index in fallen if self._begins_a_pass(index)}
        signs = {index: "the step went back" for index in fallen if index not in passes}
        for index in filter(lambda at: 0 < at < len(clock), self._starts.values()):
            last, first = clock[index - 1 : index], clock[index : index + 1]
            if first.step == last.step and not held_by(first, last).all():
                signs.setdefault(index, "the next file logged the last step again")
        for pieces in cumulative:
            own = [p for p in pieces if p.part in self._starts and p.series == pieces[0].series]
            for index in self._resets(own, spill) if own else ():
                signs.setdefault(index, f"{own[0].series.key} started again")
        notices: dict[int, Event] = {}
        for part in files:
            for launch in part.launches if part in self._starts else ():
                if 0 < (index := self._index_of(part, launch, None)) < len(clock):
                    signs.setdefault(index, "the program started again")
            for event in part.restart_notices:
                index = self._index_of(part, event.record, event.time)
                telling = event.step is not None or index not in notices
                if telling and not self._is_fresh_start(index, event):
                    notices[index] = event
        self.restarts: list[Restart] = [
            self._restart(index, signs.get(index), notices.get(index))
            for index in sorted(signs.keys() | notices.keys())
        ]
        # The files in which the step goes back to its start, for no reason that they give.
        self.with_passes = [
            part
            for part, start in self._starts.items()
            if any(start < at < self._ends[part] for at in passes - {*signs, *notices})
        ]
        cuts = np.array([restart.cut for restart in self.restarts], np.int64)
        self._cuts = np.minimum.accumulate(cuts[::-1])[::-1]
        self.past = self._past() if len(self._starts) == 1 and not passes else None
        if not self.restarts:
            self._record = self._step = np.empty(0, np.int64)
            self._time = None

    def surviving_attempt(self, steps: Ints) -> Ints:
        """The attempt whose points count at each step."""
        return np.searchsorted(self._cuts, steps, side="right")

    def attempt_of(self, part: Contribution, points: Points) -> Ints:
        """The attempt that logged each point."""
        places = self._places(part, points)
        if places is None:
            # Nothing ties this series to the clock, so it speaks for itself.
            later = np.minimum.accumulate(np.append(points.step[1:], _NEVER)[::-1])[::-1]
            went_back = later <= points.step
            return np.maximum(self.surviving_attempt(points.step) - went_back, 0)
        attempt = np.searchsorted([r.place for r in self.restarts], places, side="left")
        for number, restart in enumerate(self.restarts):
            # Between the old attempt's last main point and the new one's first, the step decides.
            between = np.flatnonzero(places == restart.place)
            if len(between) and restart.place < len(self._step):
                attempt[between[self._after(part, points[between], restart)]] = number + 1
        return attempt

    def _past(self) -> Past | None:
        """None unless ever higher steps and counts would leave these restarts as they are."""
        steps = self._step
        if len(steps) < OPENING_STEPS or self._has_slipping_counter:
            return None
        is_resumed = all(restart.place < len(steps) for restart in self.restarts)
        # A fall is judged by how the steps get past the old ones, and by how many repeat.
        if not is_resumed or steps[-1] <= steps[:-1].max() or (steps[1:] == steps[:-1]).any():
            return None
        if not every_fall_repeats(steps):
            return None
        return Past(int(self._record[-1]), self.stride, list(self.restarts))

    def _begins_a_pass(self, index: int) -> bool:
        """Nothing is resumed from the very start: that is a fold, a client or a copy.

        But a new file under one tracker's id is the same run, launched again.
        """
        step = int(self._step[index])
        if not is_start(step, int(self._step[0]), self.stride) or step > max(1, self.stride):
            return False
        begun = [part.outline for part, start in self._starts.items() if start == index]
        before = [part.outline for part, start in self._starts.items() if start < index]
        if any(evidence.writes_again(earlier, later) for earlier in before for later in begun):
            return False
        places = [outline.place for outline in begun]
        return not any(place.tracker_id or place.cumulative for place in places)

    def _after(self, part: Contribution, points: Points, restart: Restart) -> Ints:
        first = self._step[restart.place]
        if restart.place == 0 or self._starts.get(part) == restart.place < self._ends[part]:
            return np.arange(len(points))
        if self._starts.get(part, _NEVER) < restart.place == self._ends[part]:
            return np.arange(0)
        high = self._step[restart.place - 1]
        new = points.step < high if first < high else points.step >= first
        if part in self._starts:
            new |= points.record == self._record[restart.place]
        return np.flatnonzero(np.logical_or.accumulate(new & (points.step != MISSING)))

    def _wind(self, files: list[Contribution], spill: Spill) -> Points:
        totals: Counter[SeriesId] = Counter()
        for part in files:
            totals.update(part.counts)
        main_curve = counters.choose_main_curve(totals)
        pieces: list[Points] = []
        wound: list[Contribution] = []
        ranks = {part: rank_in(part.path) or 0 for part in files if main_curve in part.spilled}
        for part in (part for part, rank in ranks.items() if rank == min(ranks.values())):
            is_second_writer = not part.outline.place.cumulative and any(
                evidence.same_launch(other.outline, part.outline) for other in wound
            )
            if main_curve and not is_second_writer:
                pieces.append(counters.with_steps(spill.get(part.spilled[main_curve])))
                self._starts[part] = sum(map(len, pieces[:-1]))
                self._ends[part] = sum(map(len, pieces))
                wound.append(part)
        empty = Points(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        return concatenate(pieces) if pieces else empty

    def _places(self, part: Contribution, points: Points) -> Ints | None:
        """For each point, how many of the clock's came before it."""
        if part in self._starts:
            start = self._starts[part]
            records = self._record[start : self._ends[part]]
            interleaved = len(records) and (
                len(points) == 1
                or (points.record[0] <= records[-1] and points.record[-1] >= records[0])
            )
            restarted_within = any(start < r.place < self._ends[part] for r in self.restarts)
            if interleaved or not restarted_within:
                return start + np.searchsorted(records, points.record)
        if self._time is not None and points.time is not None and (points.time != MISSING).all():
            return np.searchsorted(np.maximum.accumulate(self._time), points.time)
        return None

    def _index_of(self, part: Contribution, record: int, time: float | None) -> int:
        if part in self._starts:
            start = self._starts[part]
            return start + int(np.searchsorted(self._record[start : self._ends[part]], record))
        time = time or part.outline.first_time
        if self._time is not None and time:
            return int(np.searchsorted(np.maximum.accumulate(self._time), time * 1e6))
        main_curve = part.outline.main_curve
        return (
            int(np.count_nonzero(self._step < main_curve.first_step))
            if main_curve
            else len(self._step)
        )

    def _resets(self, pieces: list[Piece], spill: Spill) -> list[int]:
        """Where a cumulative counter starts again although the step goes on."""
        points = counters.with_steps(concatenate([piece.load(spill) for piece in pieces]))
        values, steps = points.value, points.step
        slips = (values[1:] < values[:-1]) & (steps[1:] > steps[:-1])
        self._has_slipping_counter |= bool(slips.any())
        found = counters.resets(values)
        if found is None or not len(found) or counters.times_each_epoch(points, found):
            return []
        rising = np.minimum.accumulate(self._step[::-1])[::-1]
        indices = []
        for place in found.tolist():
            before, after = points.step[place - 1 : place + 1]
            # Where the step goes back too, the clock shows the restart itself.
            index = int(np.searchsorted(rising, before, side="right"))
            if before < after and 0 < index < len(rising) and self._step[index - 1] <= before:
                indices.append(index)
        return indices

    def _is_fresh_start(self, index: int, notice: Event) -> bool:
        """Loading weights and then counting from the start is fine-tuning, not resuming."""
        if index:
            return False
        if not len(self._step):
            return not notice.step
        return notice.step == 0 or (
            self._step[0] <= max(1, self.stride)
            and not (notice.step and notice.step <= self._step[0])
        )

    def _restart(self, index: int, sign: str | None, notice: Event | None) -> Restart:
        said = notice.step if notice else None
        message = notice.message if notice else str(sign)
        time = notice.time if notice else None
        if index == len(self._step):
            return Restart(index, said, _NEVER, time, message)
        first = int(self._step[index])
        if time is None and self._time is not None and self._time[index] != MISSING:
            time = int(self._time[index]) / 1e6
        if said is not None and 0 <= first - said <= 2 * self.stride + 1:
            return Restart(index, said, said + 1, time, message)
        earlier = self._step[:index]
        if index and (earlier < first).any():
            said = int(earlier[earlier < first].max())
        elif index:
            said = max(0, first - self.stride)
        return Restart(index, said, first, time, message)
