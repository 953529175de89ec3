"""Hands what was inferred to the output."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runlake_ingest.model import sets
from runlake_ingest.model.points import Ints
from runlake_ingest.output import RunLog
from runlake_ingest.readers.console.inferred import doubts
from runlake_ingest.readers.console.inferred.decisions.axis import Axis
from runlake_ingest.readers.console.inferred.decisions.meanings import Meanings
from runlake_ingest.readers.console.inferred.decisions.series import Series
from runlake_ingest.readers.console.inferred.decisions.stages import Stage
from runlake_ingest.readers.console.inferred.fit import Fit
from runlake_ingest.readers.console.inferred.scanning.survey import Survey
from runlake_ingest.readers.console.inferred.template import Template, training_notices
from runlake_ingest.readers.console.lines.prefixes import NO_RANK
from runlake_ingest.readers.console.notices.incidents import Incident
from runlake_ingest.readers.console.notices.reporting import Notices
from runlake_ingest.readers.console.templates.columns import joined, line_order
from runlake_ingest.steps.restarts import Launch

_PRINTED_DIGITS = 4
_BATCH_POINTS = 200_000
_MOST_LISTED = 4


class Training(NamedTuple):
    """All that was decided about a stage."""

    stage: Stage
    launches: list[Launch]
    series: list[Series]


def report(training: Training, survey: Survey, log: RunLog) -> str:
    """Returns how the stage was read."""
    stage, launches, series = training
    for launch in launches:
        log.launch(at=launch.record, new_run=launch.is_new_run)
    meanings = Meanings(series)
    _report_series(log, series, meanings)
    _report_progress(log, stage.axis, stage.templates)
    notices = Notices(log)
    for dump in survey.dumps:
        if stage.start <= dump.line < stage.end:
            notices.report_dump(dump)
    _report_repeats(log, stage, launches)
    incidents = [i for i in survey.incidents if stage.start <= i.line < stage.end]
    lines = np.array([launch.record for launch in launches], np.int64)
    _report_incidents(notices, incidents, stage.axis, lines)
    for doubt in doubts.about_stage(stage, launches, series):
        log.doubt(doubt.kind, doubt.detail, key=doubt.key, at=doubt.record)
    return _explanation(stage.axis, series, meanings)


def report_fit(fit: Fit, survey: Survey, log: RunLog) -> None:
    notices = Notices(log)
    for dump in survey.dumps:
        if fit.holds(dump.line):
            notices.report_dump(dump)
    _report_result(fit, log, [fit.points[0].line])
    if any(point.step for point in fit.points):
        log.describe(step_unit="record", at=fit.points[0].line)
    # Of several models, nothing says whose a crash was.
    for incident in [] if "model" in fit.settings else survey.incidents:
        if fit.holds(incident.line):
            notices.report_incident(incident, None)
    for doubt in doubts.about_fit(fit):
        log.doubt(doubt.kind, doubt.detail, key=doubt.key)


def report_trials(trials: list[Fit], training: Training, log: RunLog) -> list[Fit]:
    """A trial's settings are those of the runs since the trial before. Returns those with none."""
    stage, launches, _ = training
    firsts = _first_lines(stage, launches)
    others, since = [], -1
    for trial in trials:
        line = trial.points[0].line
        own = firsts[(since < firsts) & (firsts < line)].tolist() if line < stage.end else []
        if own:
            _report_result(trial, log, own)
        else:
            others.append(trial)
        since = line
    return others


def _report_result(fit: Fit, log: RunLog, settings_at: list[int]) -> None:
    for line in settings_at if fit.settings else ():
        log.config(fit.settings, at=line)
    for key, value, line, task, phase, step, time in fit.points:
        known = None if np.isnan(time) else time
        log.record({key: value}, step=step, time=known, phase=phase, task=task, at=line)


def _first_lines(stage: Stage, launches: list[Launch]) -> Ints:
    """The first main line of each run."""
    return stage.axis.line[[0, *(launch.place for launch in launches if launch.is_new_run)]]


def _report_repeats(log: RunLog, stage: Stage, launches: list[Launch]) -> None:
    """The fold or seed that tells a file's runs apart is a setting of each."""
    firsts = _first_lines(stage, launches)
    for template in stage.templates if len(firsts) > 1 else ():
        above = np.searchsorted(template.line, firsts, "right") - 1
        if template.repeat and template.repeat.moves and (np.diff(above, prepend=-1) > 0).all():
            for line, number in zip(firsts.tolist(), template.repeat.at[above], strict=True):
                log.config({template.repeat.word: int(number)}, at=line)


def _report_series(log: RunLog, found: list[Series], meanings: Meanings) -> None:
    together: dict[tuple[object, ...], list[Series]] = {}
    for series in found:
        together.setdefault((series.key, series.phase, series.task), []).append(series)
    for parts in together.values():
        first = parts[0]
        pieces = list(zip(*map(_columns, parts), strict=True))
        order = line_order(pieces[0])
        line, rank, time, step, epoch, values = (joined(column, order) for column in pieces)
        meanings.define(log, first, values)
        for one, rows in _batches_by_rank(rank):
            log.wide(
                {first.key: values[rows]},
                step=None if first.phase == "summary" else np.floor(step[rows]),
                epoch=epoch[rows],
                time=time[rows],
                phase=first.phase,
                task=first.task,
                rank=None if one == NO_RANK else one,
                at=line[rows],
            )


def _batches_by_rank(rank: Ints) -> Iterator[tuple[int, Ints | slice]]:
    if (rank == rank[0]).all():
        for start in range(0, len(rank), _BATCH_POINTS):
            yield int(rank[0]), slice(start, start + _BATCH_POINTS)
        return
    for one in sets.distinct(rank).tolist():
        rows = np.flatnonzero(rank == one)
        for start in range(0, len(rows), _BATCH_POINTS):
            yield one, rows[start : start + _BATCH_POINTS]


def _columns(series: Series) -> list[NDArray[Any]]:
    template, at = series.template, series.at
    epoch = np.broadcast_to(np.nan, len(template)) if at.epoch is None else at.epoch
    columns = (template.line, template.rank, template.time, at.step, epoch, series.values)
    return list(columns) if series.rows.all() else [column[series.rows] for column in columns]


def _report_progress(log: RunLog, axis: Axis, templates: list[Template]) -> None:
    """For each launch, how far it was to go and whether it got there."""
    log.describe(step_unit=axis.unit, digits=_PRINTED_DIGITS, at=int(axis.line[0]))
    endings = training_notices(templates, "ended")
    pace = axis.pace
    ends = np.flatnonzero(np.diff(axis.launch, append=-1))
    for last in ends[-1000:].tolist():
        line = int(axis.line[last])
        following = axis.line[last + 1] if last + 1 < len(axis.line) else np.inf
        finished = any(line < ending < following for ending in endings)
        if axis.goal is not None and axis.step[last] <= axis.goal[last] < 2**53:
            # The last print comes up to one interval before the end.
            slack = pace if axis.step.min() == 0 else pace - 1
            finished |= bool(axis.step[last] + slack >= axis.goal[last])
            log.describe(max_steps=int(axis.goal[last]), at=line)
        if finished:
            log.describe(status="finished", at=line)


def _report_incidents(notices: Notices, found: list[Incident], axis: Axis, launches: Ints) -> None:
    # Only then is a step that a notice names the same as ours.
    as_printed = axis.unit == "step" and axis.offset is None
    pace = int(axis.pace)
    for incident in found:
        after = int(np.searchsorted(axis.line, incident.line, "right"))
        since = axis.line[after - 1] if after else -1
        relaunched = ((launches > since) & (launches <= incident.line)).any()
        reached = int(axis.step[after - 1]) if after and not relaunched else None
        step = incident.step if as_printed else None
        if incident.kind == "restart" and step is None and after < len(axis.line):
            step = max(0, int(axis.step[after]) - pace)
        notices.report_incident(incident._replace(step=step), reached)


def _explanation(axis: Axis, found: list[Series], meanings: Meanings) -> str:
    if axis.counter is None:
        steps = "steps are epochs" if axis.unit == "epoch" else "steps number the records"
    else:
        counter = (
            f"the '{axis.counter.word}' counter" if axis.counter.word else "the leading counter"
        )
        steps = f"steps are {counter}{'' if axis.offset is None else ', added up over epochs'}"
    remarks = [f"format inferred from {len(axis.line):,} repeated lines", steps, *axis.remarks]
    if unmarked := [s.key for s in found if s.template.guess and s.phase == "eval"]:
        remarks.append(f"taken as evaluation, though no word says so: {_listed(unmarked)}")
    for name in sorted(set(meanings.guesses.values())):
        keys = [key for key, guess in meanings.guesses.items() if guess == name]
        remarks.append(f"taken as {name}: {_listed(keys)}")
    return "; ".join(remarks)


def _listed(keys: list[str]) -> str:
    quoted = [f"'{key}'" for key in dict.fromkeys(keys)]
    more = f" and {len(quoted) - _MOST_LISTED} more" if len(quoted) > _MOST_LISTED else ""
    return ", ".join(quoted[:_MOST_LISTED]) + more
