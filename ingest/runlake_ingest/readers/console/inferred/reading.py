"""Reads a log of home-made prints: one pass finds its templates, and then the whole file decides.

The order of the decisions, each in the module of `decisions` with that name:

    records    which lines hold several records
    counters   which numbers of a template count
    settings   which lines are printed settings, and no results
    quotations which are of text that the program only quotes
    phases     which templates are evaluation, also by `headings`, `legends` and as `classes`
    processes  which lines are of which rank, if none says
    stages     where the file goes on to another training; each has `main_lines` and an `axis`
    launches   where the program started again
    series     which fields are kept, at the steps that `placing` gives them
    histories  which lists are a curve
    names      a key for each that no different series has
    scores     what a file without any curve says of its models, and the `fits` that those are of
    baselines  which scores beside the curves are of other models
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from runlake_ingest.errors import NotARun, Unreadable
from runlake_ingest.model.points import Ints
from runlake_ingest.output import LAST_NUMBER_LEFT_OUT, Output
from runlake_ingest.readers.console.inferred import doubts, reporting
from runlake_ingest.readers.console.inferred.decisions import (
    baselines,
    counters,
    histories,
    quotations,
    settings,
)
from runlake_ingest.readers.console.inferred.decisions.axis import Marks
from runlake_ingest.readers.console.inferred.decisions.fits import are_no_curve, find_fits
from runlake_ingest.readers.console.inferred.decisions.launches import find_launches
from runlake_ingest.readers.console.inferred.decisions.names import told_apart
from runlake_ingest.readers.console.inferred.decisions.phases import with_splits
from runlake_ingest.readers.console.inferred.decisions.processes import with_ranks
from runlake_ingest.readers.console.inferred.decisions.records import one_to_a_row
from runlake_ingest.readers.console.inferred.decisions.scores import (
    Score,
    closing_scores,
    with_models,
)
from runlake_ingest.readers.console.inferred.decisions.series import find_series
from runlake_ingest.readers.console.inferred.decisions.stages import find_stages
from runlake_ingest.readers.console.inferred.fit import Fit
from runlake_ingest.readers.console.inferred.reporting import Training
from runlake_ingest.readers.console.inferred.scanning.survey import Survey
from runlake_ingest.readers.console.inferred.template import Template, training_notices
from runlake_ingest.readers.console.lines.cleaning import Block, clean_blocks
from runlake_ingest.readers.console.templates.columns import joined, line_order, merged_lines
from runlake_ingest.source import Source

# A text this long without one measure is a dataset or some other program's log.
_PATIENCE_BYTES = 256 * 2**20
_MOST_BASELINES = 500
NO_RUN = "no line repeats a training metric"
_QUOTED = "a figure in text that the log quotes"


class LeftOut(NamedTuple):
    lines: Ints
    reason: str


@dataclass
class _Reading:
    survey: Survey = field(default_factory=Survey)
    damage: Unreadable | None = None
    templates: list[Template] = field(default_factory=list)
    trainings: list[Training] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def infer(blocks: Iterable[Block], out: Output, slot: str = "", *, file_name: str = "") -> None:
    """Reports the runs in these lines. If there is none, raises `NotARun` and reports nothing."""
    reading = _read(blocks)
    survey = reading.survey
    if reading.damage and not reading.trainings:
        raise reading.damage
    is_counted = any(t.stage.axis.counter or t.stage.axis.epoch for t in reading.trainings)
    scores = [] if is_counted or reading.damage else closing_scores(reading.templates, file_name)
    fits = _fits(scores, reading) if scores else []
    beside = _take_baselines(reading, file_name) if is_counted else []
    trials = survey.searches.trials
    for number, training in enumerate([] if fits else reading.trainings, 1):
        log = out.run(slot if number == 1 else f"{slot} stage {number}".strip())
        out.note(reporting.report(training, survey, log))
        trials = reporting.report_trials(trials, training, log)
    for fit in (*fits, *beside, *trials, *survey.searches.candidates):
        reporting.report_fit(fit, survey, out.run(f"{slot} {fit.slot}".strip()))
    if any(each.reason == _QUOTED for each in reading.left_out) and (fits or reading.trainings):
        out.note("the log quotes text, such as a model's answers, whose figures were left out")
    if fits or (not reading.trainings and (trials or survey.searches.candidates)):
        out.note("the log has no curve, so its scores are a summary")
        return
    if not reading.trainings:
        if why := doubts.why_like_a_log(survey, reading.templates, scores, file_name):
            raise NotARun(why, doubt="skipped")
        raise NotARun(NO_RUN)
    lines_read = sum(len(training.stage.axis.line) for training in reading.trainings)
    series = [series for training in reading.trainings for series in training.series]
    unused = doubts.about_left_out(reading.templates, series)
    for doubt in (*doubts.about_unread(survey, lines_read), *unused):
        out.doubt(doubt.kind, doubt.detail)
    if survey.ends_within_number:
        out.note(LAST_NUMBER_LEFT_OUT)
    if survey.overflowed:
        out.warn("the lines have too many templates; the rarest were left out", damaged=False)
    if reading.damage:
        raise reading.damage


def _fits(scores: list[Score], reading: _Reading) -> list[Fit]:
    """None, if the scores are better taken for the uncounted curve that was found."""
    mentions = reading.survey.mentions()
    begun = np.array(training_notices(reading.templates, "begun"), np.int64)
    fits = find_fits(with_models(scores, mentions), mentions, reading.survey.openings, begun)
    mains = (training.stage.main for training in reading.trainings)
    return fits if all(are_no_curve(fits, main, reading.templates) for main in mains) else []


def _take_baselines(reading: _Reading, file_name: str) -> list[Fit]:
    """Takes their scores out of the trainings."""
    survey, stages = reading.survey, [training.stage for training in reading.trainings]
    outside = baselines.outside_curves(reading.templates, stages)
    scores = closing_scores([t for t in outside if len(t) <= _MOST_BASELINES], file_name)
    if not scores:
        return []
    mentions, curves = survey.mentions(), merged_lines([stage.axis.line for stage in stages])
    scores = baselines.of_baselines(scores, mentions, curves)
    fits = find_fits(scores, mentions, survey.openings, np.empty(0, np.int64))
    if fits:
        reading.templates = baselines.without(reading.templates, scores)
        reading.trainings = _trainings(reading.templates, _marks(survey, reading.templates))
    return fits


def left_out(source: Source) -> list[LeftOut]:
    """The templates with named numbers that gave no point, each with the reason."""
    try:
        reading = _read(clean_blocks(source, keep_redraws=True))
    except NotARun:
        return []
    series = [series for training in reading.trainings for series in training.series]
    used = merged_lines([template.line for template in {s.template for s in series}])
    unused = [t for t in reading.templates if t.fields and not np.isin(t.line, used).any()]
    reason = "it names no metric that changes with the training, or repeats another line's"
    return reading.left_out + [LeftOut(t.line, reason if series else NO_RUN) for t in unused]


# Values may be infinite, and are compared with each other.
@np.errstate(invalid="ignore", over="ignore")
def _read(blocks: Iterable[Block]) -> _Reading:
    reading = _Reading()
    survey, size = reading.survey, 0
    try:
        for block in blocks:
            survey.add(block)
            size += block.size
            if size > _PATIENCE_BYTES and not survey.found_measure:
                raise NotARun(f"no training metric in its first {_PATIENCE_BYTES // 2**20} MiB")
    except Unreadable as damage:
        reading.damage = damage
    reports, sentences = [], 0
    for template in counters.with_counters(one_to_a_row(survey.take_templates())):
        sentences += template.is_wordy
        if reason := counters.why_no_report(template):
            reading.left_out.append(LeftOut(template.line, reason))
        else:
            reports.append(template)
    reports, survey.dumps = settings.parted(reports, survey.dumps)
    if quoted := quotations.quoted_among(reports, sentences, survey.samples):
        reading.left_out += (LeftOut(template.line, _QUOTED) for template in quoted)
        unwanted = set(quoted)
        reports = [template for template in reports if template not in unwanted]
    reports = histories.as_only_curves(reports)
    reading.templates = with_ranks(with_splits(reports), survey.openings)
    reading.trainings = _trainings(reading.templates, _marks(survey, reading.templates))
    return reading


def _marks(survey: Survey, templates: list[Template]) -> Marks:
    starts = [np.array([dump.line for dump in survey.dumps], np.int64)]
    starts.append(np.array([fit.points[0].line + 1 for fit in survey.searches.trials], np.int64))
    starts += _next_repeats(templates)
    resumes = [incident.line for incident in survey.incidents if incident.kind == "restart"]
    return Marks(merged_lines(starts), np.array(resumes, np.int64), survey.openings)


def _next_repeats(templates: list[Template]) -> Iterator[Ints]:
    """The first line to name each fold or seed. Its report may name it again after its end."""
    named = [(t.line, t.repeat) for t in templates if t.repeat and not t.held_out]
    for word in {repeat.word for _, repeat in named}:
        lines, numbers = zip(*((n, r.at) for n, r in named if r.word == word), strict=True)
        order = line_order(lines)
        yield joined(lines, order)[np.diff(joined(numbers, order), prepend=np.nan) != 0]


def _counts_batches(template: Template) -> bool:
    once_an_epoch = template.epoch and np.diff(template.epoch.at).all()
    return bool(template.step and len(template) > 1 and not once_an_epoch)


def _trainings(templates: list[Template], marks: Marks) -> list[Training]:
    loops = (t for t in templates if not t.held_out and _counts_batches(t))
    of_batches = {field.key for template in loops for field in template.fields}
    found = []
    for stage in find_stages(templates, marks):
        launches = find_launches(stage, marks)
        lines = np.array([launch.record for launch in launches], np.int64)
        series = histories.with_histories(find_series(stage, lines), stage.axis, lines)
        series = told_apart(series, stage.axis, of_batches)
        found.append(Training(stage, launches, series))
    return found
