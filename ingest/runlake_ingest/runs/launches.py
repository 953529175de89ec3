"""Cut what a reader reported into parts: a counter back at its start begins a new run."""

from __future__ import annotations

import math
from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from runlake_ingest.model.facts import Event, Facts
from runlake_ingest.model.parts import Details, MainCurve, Outline, Spilled
from runlake_ingest.model.points import MISSING, Points, SeriesId
from runlake_ingest.model.spill import Spill
from runlake_ingest.output import RunLog
from runlake_ingest.runs import passes
from runlake_ingest.runs.openings import first_step, openings, short_losses
from runlake_ingest.steps import counters
from runlake_ingest.steps.choice import stride
from runlake_ingest.steps.restarts import counts_from_zero, falls, is_start

_END = 2**62
SETTLED_SAMPLES = 6
_MOST_MOVED_POINTS = 50_000


class Span(NamedTuple):
    """The reach of some points, noted as they go by so that they need not be loaded again."""

    last_record: int = -1
    first_time: float | None = None
    last_time: float | None = None

    def including(self, points: Points) -> Span:
        times = [time for time in (self.first_time, self.last_time) if time is not None]
        if points.time is not None:
            known = points.time
            if MISSING in (known[0], known[-1]):
                known = known[known != MISSING]
            times += [int(known[0]) / 1e6, int(known[-1]) / 1e6] if len(known) else []
        last_record = max(self.last_record, int(points.record[-1]))
        return Span(last_record, min(times, default=None), max(times, default=None))


class Part(NamedTuple):
    outline: Outline
    details: Details
    spilled: Spilled


def is_movable(outline: Outline, details: Details) -> bool:
    """Whether its counts may be turned into another file's steps.

    Such a part is read whole when it grows, so that its points are never on two axes.
    """
    is_coarse = details.facts.step_unit in ("epoch", "record")
    return is_coarse and outline.points <= _MOST_MOVED_POINTS and not outline.place.tracker_id


def cut(slot: str, log: RunLog, spilled: Spilled, span: Span, spill: Spill) -> list[Part]:
    own_identity = log.where.tracker_id is not None or log.where.cumulative
    is_plain = not log.launches and all(event.kind != "restart" for event in log.events)
    # A counter can go back to its start within one run, too.
    is_one_run = is_plain and not own_identity and passes.join(spilled, spill)
    starts = [] if own_identity or is_one_run else log.new_runs or _run_starts(log, spilled, spill)
    if not starts:
        part = _part(slot, 0, log, spilled, span, spill, -_END, _END)
        part.details.read_whole = is_one_run
        return [part]
    bounds = [-_END, *starts, _END]
    spilled_parts: list[Spilled] = [{} for _ in bounds[1:]]
    spans = [Span() for _ in spilled_parts]
    for series, extents in spilled.items():
        points = spill.get(extents)
        for index, (start, end) in enumerate(pairwise(np.searchsorted(points.record, bounds))):
            if end > start:
                spilled_parts[index][series] = spill.put([points[start:end]])
                spans[index] = spans[index].including(points[start:end])
    return [
        _part(slot, index, log, spilled_parts[index], spans[index], spill, start, end)
        for index, (start, end) in enumerate(pairwise(bounds))
    ]


def extend(outline: Outline, details: Details, tail: Part, log: RunLog) -> Part | None:
    """A part with what its file gained since; None if that may begin another run."""
    main_curve, more = outline.main_curve, tail.outline.main_curve
    # Grouping compares how histories begin, so a short one is read again until that is settled.
    young = more is not None and (main_curve is None or len(main_curve.samples) < SETTLED_SAMPLES)
    if tail.details.launches or young or details.read_whole or is_movable(outline, details):
        return None
    before, after = details.evaluated, tail.details.evaluated
    if before and after and after[0] < before[1] and not outline.place.tracker_id:
        return None
    evaluated = (before[0], after[1]) if before and after else before or after
    events = [
        _at_step(event, main_curve.last_step) if main_curve else event
        for event in tail.details.events
    ]
    if main_curve and more:
        if (
            is_start(more.first_step, main_curve.first_step, main_curve.stride)
            or more.key != main_curve.key
        ):
            return None
        if more.first_step < main_curve.last_step and not outline.place.tracker_id:
            return None
        main_curve = msgspec.structs.replace(
            main_curve, last_step=more.last_step, last_value=more.last_value
        )
    told = {name: getattr(log.where, name) for name in log.placed}
    times = [t for o in (outline, tail.outline) for t in (o.first_time, o.last_time) if t]
    facts = _merged([details.facts, tail.details.facts])
    return Part(
        msgspec.structs.replace(
            outline,
            place=msgspec.structs.replace(outline.place, **told),
            points=outline.points + tail.outline.points,
            main_curve=main_curve,
            first_time=min(times, default=None),
            last_time=max(times, default=None),
            max_steps=facts.max_steps,
            framework=facts.framework,
            informative=outline.informative or tail.outline.informative,
        ),
        Details(
            facts,
            list({s.key: s for s in (*details.settings, *tail.details.settings)}.values()),
            details.events + events,
            details.launches,
            details.meanings | tail.details.meanings,
            max(details.last_record, tail.details.last_record),
            None if main_curve else evaluated,
            list(dict.fromkeys(details.doubts + tail.details.doubts)),
        ),
        tail.spilled,
    )


def _counts(spilled: Spilled) -> dict[SeriesId, int]:
    return {series: sum(extent.points for extent in extents) for series, extents in spilled.items()}


def _load(series: SeriesId | None, spilled: Spilled, spill: Spill) -> Points | None:
    return counters.with_steps(spill.get(spilled[series])) if series else None


def _run_starts(log: RunLog, spilled: Spilled, spill: Spill) -> list[int]:
    """The records at which the second and later runs begin."""
    launches = sorted(set(log.launches))
    notices = [event.record for event in log.events if event.kind == "restart" and event.step != 0]
    starts: list[int] = []
    first: int | None = None
    last: Points | None = None
    gap, previous = 1, -_END
    for begin, clock in _clocks(launches, spilled, spill):
        for index in (0, *falls(clock.step, clock.time)):
            step, record = int(clock.step[index]), int(clock.record[index])
            since = int(clock.record[index - 1]) if index else begin - 1
            resumed = any(since < notice <= record for notice in notices)
            goes_on = resumed or _is_later_epoch(clock, index)
            if first is not None and not goes_on:
                # A run that logs less often than the one before begins at a higher step.
                is_sparser = not index and last is not None and _starts_over_sparsely(clock, last)
                if not index and last is not None and last.step[0] == first:
                    gap = stride(clock.step)  # The run before ended too soon to show its own.
                goes_on = not (is_start(step, first, gap) or is_sparser)
            if first is not None and goes_on:
                continue
            if first is not None and index:
                starts.append(_boundary(log, spilled, spill, since, record, clock.step[index - 1]))
            elif first is not None:
                starts.append(_first_false_start(launches, previous, begin, log, spilled, spill))
            first, gap = step, stride(clock.step[index:])
        previous, last = int(clock.record[-1]), clock[-1:]
    return starts


def _starts_over_sparsely(clock: Points, last: Points) -> bool:
    """Whether a launch logs at 50, 100 and 150, in an earlier epoch than the `last` before it."""
    steps = clock.step[:3]
    if len(steps) < 2 or clock.epoch is None or last.epoch is None:
        return False
    return counts_from_zero(steps) and bool(clock.epoch[0] < last.epoch[0])


def _is_later_epoch(clock: Points, index: int) -> bool:
    return bool(index and clock.epoch is not None and clock.epoch[index] > clock.epoch[index - 1])


def _clocks(launches: list[int], spilled: Spilled, spill: Spill) -> list[tuple[int, Points]]:
    """For each launch that trained, where it begins and its main curve."""
    counts = _counts(spilled)
    if not launches:
        clock = _load(counters.choose_clock(counts), spilled, spill)
        return [(-_END, clock)] if clock else []
    bounds = [-_END, *launches, _END]
    cuts = {
        series: np.searchsorted(spill.get(extents).record, bounds)
        for series, extents in spilled.items()
        if series.phase in ("train", "eval")
    }
    clocks, loaded = [], {}
    for index, begin in enumerate(bounds[:-1]):
        within = {series: int(at[index + 1] - at[index]) for series, at in cuts.items()}
        if main_curve := counters.choose_clock(within):
            if main_curve not in loaded:
                loaded[main_curve] = spill.get(spilled[main_curve])
            clock = counters.with_steps(
                loaded[main_curve][cuts[main_curve][index] : cuts[main_curve][index + 1]]
            )
            if len(clock):
                clocks.append((begin, clock))
    return clocks


def _first_false_start(
    launches: list[int], previous: int, begin: int, log: RunLog, spilled: Spilled, spill: Spill
) -> int:
    """Launches that logged nothing go with the run that follows; an evaluation with the last."""
    idle = [launch for launch in launches if previous < launch < begin]
    if not idle:
        return begin
    for extents in spilled.values():
        records = spill.get(extents).record
        previous = int(records[records < begin].max(initial=previous))
    resumes = [e.record for e in log.events if e.kind == "restart" and e.record < begin]
    return next((launch for launch in idle if launch > max([previous, *resumes])), begin)


def _boundary(
    log: RunLog, spilled: Spilled, spill: Spill, since: int, record: int, high: int
) -> int:
    """A run opens with its settings, or any low step, between two points of the main curve."""
    found = [record, *(at for at, _ in log.settings if since < at <= record)]
    for series, extents in spilled.items():
        if series.phase in ("train", "eval"):
            points = spill.get(extents)
            between = points[slice(*np.searchsorted(points.record, [since + 1, record]))]
            found += between.record[(between.step < high) & (between.step != MISSING)][:1].tolist()
    return min(found)


def _part(
    slot: str,
    index: int,
    log: RunLog,
    spilled: Spilled,
    span: Span,
    spill: Spill,
    start: int,
    end: int,
) -> Part:
    counts = _counts(spilled)
    series = counters.choose_main_curve(counts)
    clock = _load(series, spilled, spill)
    launches = sorted({launch for launch in log.launches if start <= launch < end})
    events = [event for event in log.events if start <= event.record < end]
    if clock:
        events = [_at_last_step(event, clock) for event in events]
    facts = _facts(log, launches, start, end)
    batches = [(at, batch) for at, batch in log.settings if start <= at < end]
    if clock:
        # A last launch that never trained (a failed start, an evaluation) only fills gaps.
        idle = launches[bisect_right(launches, int(clock.record[-1])) :]
        batches.sort(key=lambda batch: not idle or batch[0] < idle[0])
    settings = list({setting.key: setting for _, batch in batches for setting in batch}.values())
    opening = int(clock.record[0]) if clock else end
    times = [t for t in (span.first_time, span.last_time) if t] or [facts.started_at or 0.0]
    outline = Outline(
        slot,
        index,
        log.where,
        sum(counts.values()),
        _sketch(series, clock) if series and clock else None,
        min(times) or None,
        max(times) or None,
        facts.max_steps,
        facts.framework,
        placeholders=sum(count for each, count in counts.items() if each.placeholder),
        began=first_step(spilled, spill),
        openings=openings(spilled, spill),
        short_losses=short_losses(spilled, spill),
        resumed=any(e.kind == "restart" and e.step != 0 and e.record <= opening for e in events),
        informative=bool(settings or events),
    )
    details = Details(facts, settings, events, launches, log.meanings, span.last_record)
    details.doubts = [d for d in log.doubts if d.record is None or start <= d.record < end]
    if not series and (evaluations := _load(counters.choose_clock(counts), spilled, spill)):
        details.evaluated = (int(evaluations.step.min()), int(evaluations.step.max()))
    return Part(outline, details, spilled)


def _at_last_step(event: Event, clock: Points) -> Event:
    before = int(np.searchsorted(clock.record, event.record, side="right"))
    return _at_step(event, int(clock.step[before - 1])) if before else event


def _at_step(event: Event, step: int) -> Event:
    """An event that names no step happened at the last one logged."""
    settled = event.step is not None or event.kind == "restart"
    return event if settled else msgspec.structs.replace(event, step=step)


def _facts(log: RunLog, launches: list[int], start: int, end: int) -> Facts:
    # What the format is, such as its unit of loss, holds for every run in the file.
    lasting = _merged([facts for _, facts in log.facts])
    said = [
        Facts(
            framework=lasting.framework,
            step_unit=lasting.step_unit,
            loss_unit=lasting.loss_unit,
            digits=lasting.digits,
            closes_with_best=lasting.closes_with_best,
        )
    ]
    for at, facts in log.facts:
        if start <= at < end:
            outdated = launches and at < launches[-1]
            said.append(
                msgspec.structs.replace(facts, status=None, ended_at=None) if outdated else facts
            )
    return _merged(said)


def _merged(said: list[Facts]) -> Facts:
    fields = {
        name: value
        for facts in said
        for name, value in msgspec.structs.asdict(facts).items()
        if value is not None
    }
    starts = [facts.started_at for facts in said if facts.started_at]
    return msgspec.structs.replace(Facts(**fields), started_at=min(starts, default=None))


_SAMPLE_PLACES = (0, 1, 2, 3, *(base << shift for shift in range(1, 20) for base in (2, 3)))


def _sketch(series: SeriesId, clock: Points) -> MainCurve:
    places = [place for place in _SAMPLE_PLACES if place < len(clock)]
    samples = [
        (step, value if math.isfinite(value) else None)
        for step, value in zip(
            clock.step[places].tolist(), clock.value[places].tolist(), strict=True
        )
    ]
    first, last = int(clock.step[0]), int(clock.step[-1])
    gap = stride(clock.step)
    end = float(clock.value[-1]) if math.isfinite(clock.value[-1]) else None
    is_loss = counters.is_loss(series)
    return MainCurve(series.key, is_loss, first, last, gap, samples, series.rank, end)
