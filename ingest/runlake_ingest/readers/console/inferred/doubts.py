"""The guesses that could change an answer, each with the way to correct it."""

from collections.abc import Iterator

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.facts import Doubt
from runlake_ingest.readers.console.inferred.decisions.main_lines import MainLines
from runlake_ingest.readers.console.inferred.decisions.scores import Score
from runlake_ingest.readers.console.inferred.decisions.series import Series
from runlake_ingest.readers.console.inferred.decisions.stages import Stage
from runlake_ingest.readers.console.inferred.fit import Fit
from runlake_ingest.readers.console.inferred.scanning.survey import Survey
from runlake_ingest.readers.console.inferred.template import Guess, Template
from runlake_ingest.readers.console.templates.columns import merged_lines
from runlake_ingest.steps import choice
from runlake_ingest.steps.restarts import Launch
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, Role

_DRAFT = "`runlake formats draft FILE` prints a format to correct and to give to `ingest --as`"
_OWN_FORMAT = "To read them, write a format and give it to `ingest --as`"
# Fewer lines than this are no curve that anyone would miss.
_FEWEST_LINES = 5
_FEWEST_MIXED = 10
_FEWEST_LONG = 3


def about_stage(stage: Stage, launches: list[Launch], series: list[Series]) -> Iterator[Doubt]:
    yield from _about_steps(stage)
    yield from (_about_launch(stage, launch) for launch in launches if not launch.is_certain)
    yield from _about_phases(stage, series, len(launches) + 1)
    yield from _about_repeats(series)
    yield from _about_mixture(stage)
    for listed in (s for s in series if s.may_be_items):
        seen = f"'{listed.key}' lists as many values as there are epochs, and was taken as a curve"
        yield Doubt("step", f"{seen}. If they are of classes or folds, {_DRAFT}", listed.key)
    if other := next((s for s in series if s.may_be_foreign), None):
        seen = f"'{other.key}' has several values before the training begins, so those are `aux`"
        yield Doubt("launch", f"{seen}. If each is of another model or launch, {_DRAFT}", other.key)


def _about_steps(stage: Stage) -> Iterator[Doubt]:
    axis, template = stage.axis, stage.main.templates[0]
    counter = axis.counter
    if counter is None:
        is_cut = axis.unit == "record" and axis.launch[-1] > 0 and not axis.epoch
        if is_cut and not any(t.repeat and t.repeat.moves for t in stage.templates):
            assumed = "no line has a counter, so each start of the program was taken as a new run"
            yield Doubt("launch", f"{assumed}. Join those that resumed with `runlake merge`")
        elif not axis.epoch and _may_be_of_models(stage.main):
            assumed = "no line has a counter, and the scores were numbered as one curve"
            yield Doubt("step", f"{assumed}. If each is of another model, {_DRAFT}")
        return
    if counter.is_countdown:
        assumed = "the counter goes down, so the step was taken to be how far it has come"
        yield Doubt("step", f"{assumed}. If that is wrong, {_DRAFT}")
    is_unnumbered = axis.epoch and not axis.epoch.word and not stage.main.epoch
    counts_batches = counter.trust == Role.BATCH or (
        counter.trust > Role.BATCH and counter.total is not None
    )
    if is_unnumbered and axis.offset is not None and not counts_batches:
        assumed = "the counter starts again with no epoch named, and was taken to begin one"
        yield Doubt("launch", f"{assumed}. If each start is a new run, {_DRAFT}")
    if (own := template.step) and axis.offset is None:
        for rival in template.printed_steps:
            is_equal = np.ptp(rival.at - own.at) == 0
            as_steady = choice.rising_share(rival.at) >= choice.rising_share(own.at)
            is_equal |= own.is_rounded and rival.word == own.word
            if rival.trust == counter.trust and rival.moves and as_steady and not is_equal:
                assumed = f"'{counter.word}' was taken as the step, and not '{rival.word}'"
                yield Doubt("step", f"{assumed}. If that is wrong, {_DRAFT}")


def _may_be_of_models(main: MainLines) -> bool:
    if main.field.measure == Measure.LOSS:
        is_result = words.has(main.templates[0].label, "results", "final")
        return is_result and len(main.line) >= _FEWEST_LINES and main.trend > -0.5
    is_curve = len(main.line) >= _FEWEST_LINES and abs(main.trend) >= 0.5
    return main.field.measure == Measure.SCORE and not is_curve


def _about_launch(stage: Stage, launch: Launch) -> Doubt:
    before, after = (f"{step:g}" for step in stage.axis.step[launch.place - 1 : launch.place + 1])
    seen = f"the {stage.axis.unit} goes from {before} back to {after}"
    if launch.is_new_run:
        advice = "a new run. If it resumed the one before, join them with `runlake merge`"
    else:
        advice = (
            "a resume, though no line says so, and the earlier points from there on are in "
            "`superseded`. If it is a new run, part them with `runlake split`"
        )
    return Doubt("launch", f"{seen}. That was taken as {advice}", record=launch.record)


def _about_phases(stage: Stage, found: list[Series], launches: int) -> Iterator[Doubt]:
    """One for each template that comes again and again, under its first measure."""
    main, axis = stage.main, stage.axis
    has_loss = axis.offset is not None or any(s.field.measure >= Measure.REWARD for s in found)
    firsts = {s.template: s for s in reversed(found) if _is_outcome(s)}
    for template, series in reversed(firsts.items()):
        if len(template) <= max(2, launches):
            continue
        if series.phase == "eval" and template.guess == Guess.DOUBTFUL:
            yield _about_phase(series.key, "an evaluation's", "training's", "train")
        elif series.phase == "train" and template.is_open and not template.has_rate:
            is_second = series.key.startswith(f"{series.field.key} #")
            if is_second or (not has_loss and words.has(series.key, "accuracy")):
                yield _about_phase(series.key, "the training's", "validation's", "val")
    keys = [field.key for field in main.templates[0].fields]
    second = f"{main.field.key} #2"
    if second not in keys and any(f.key == second for t in main.templates for f in t.fields):
        seen = f"a few lines give '{main.field.key}' twice, and the second became '{second}'"
        yield Doubt("unread", f"{seen}. If those are two records, put a line end between them")
    is_pair = second in keys and f"{main.field.key} #3" not in keys
    if is_pair and main.templates[0].is_open and axis.unit == "epoch":
        yield _about_phase(second, "the training's", "validation's", "val")
    if axis.unit == "record" and axis.epoch and main.templates[0].is_open:
        runs = np.diff(np.flatnonzero(np.diff(axis.epoch.at)))
        if len(main.templates) == 1 and len(runs) and np.mean(runs == 2) > 0.8:
            seen = f"'{main.field.key}' comes twice in each epoch, and both were taken as training"
            yield Doubt("phase", f"{seen}. If the second is an evaluation, {_DRAFT}")


def _is_outcome(series: Series) -> bool:
    return series.field.measure >= Measure.SCORE or words.is_only(series.key, "score")


def _about_phase(key: str, taken: str, other: str, split: str) -> Doubt:
    alias = f'"{key}" = "{split}/{key.partition(" #")[0]}"'
    return Doubt(
        "phase",
        f"no word says what '{key}' was measured on, and it was taken as {taken}. "
        f"If it is the {other}, add {alias} under [aliases] in runlake.toml",
        key,
    )


def _about_repeats(found: list[Series]) -> Iterator[Doubt]:
    """Curves with several values at a step, which no counter of their own explains."""
    seen: set[Template] = set()
    for series in found:
        template, field = series.template, series.field
        if series.may_be_foreign:
            continue
        if template in seen or field.measure < Measure.SCORE or len(template) < _FEWEST_LINES:
            continue
        several = f"'{series.key}' has several values at a step"
        if series.phase == "eval" and (series.task or "").endswith(" #2"):
            assumed = f"each was taken as a set of its own, the second as '{series.task}'"
            yield Doubt("phase", f"{several}, and {assumed}. To name them, {_DRAFT}")
        elif series.phase == "aux" and not field.is_best and not template.held_out:
            assumed = "so it is in the phase `aux`. If its lines count the steps"
            yield Doubt("step", f"{several}, {assumed}, {_DRAFT}")
        elif series.phase == "eval" and not series.is_main and _is_crowded(series):
            yield Doubt("step", f"{several}. If they are of different sets or launches, {_DRAFT}")
        else:
            continue
        seen.add(template)


def _is_crowded(series: Series) -> bool:
    moments, values = series.moments[series.rows], series.values[series.rows]
    rivals = (np.diff(moments) == 0) & (np.abs(np.diff(values)) > 0)
    is_one_rank = not np.ptp(series.template.rank)
    return is_one_rank and int(rivals.sum()) >= max(_FEWEST_LINES, len(values) / 3)


def _about_mixture(stage: Stage) -> Iterator[Doubt]:
    """One print may serve several processes, models or splits, and not say which."""
    main, axis = stage.main, stage.axis
    if main.templates[0].is_rank_assumed:
        seen = f"{main.rank.max() + 1} processes print each step, and were ranked by their order"
        yield Doubt("step", f"{seen}. If they train different models, give each a file of its own")
    if len(main.line) < _FEWEST_MIXED or np.ptp(main.rank) or main.field.measure < Measure.SCORE:
        return
    key, moves = main.field.key, np.diff(main.value)
    # Prints with words of their own are told apart by those.
    labels = np.unique([template.label for template in main.templates], return_inverse=True)[1]
    is_rival = (np.diff(axis.step) == 0) & (np.diff(labels[main.owner]) == 0) & (np.abs(moves) > 0)
    goes_on = np.diff(axis.launch) == 0
    is_rival &= goes_on
    turns = (moves[1:] * moves[:-1] < 0)[goes_on[1:] & goes_on[:-1]]
    if is_rival.mean() >= 0.3 and not (axis.counter and axis.counter.is_bar):
        seen = f"'{key}' has several values at most steps, and all were taken as one run's"
        yield Doubt("step", f"{seen}. If they are of different models or sets, {_DRAFT}")
    elif len(turns) >= 2 * _FEWEST_MIXED and turns.mean() >= 0.95:
        seen = f"'{key}' goes up and down by turns, and was taken as one curve"
        yield Doubt("phase", f"{seen}. If every other line is of another set or model, {_DRAFT}")


def about_fit(fit: Fit) -> Iterator[Doubt]:
    if fit.is_assumed:
        seen = f"'{fit.points[0].key}' comes again, and no line says of which model or launch"
        yield Doubt("launch", f"{seen}. That was taken as a new run. If it is not, {_DRAFT}")
    if point := next((point for point in fit.points if point.phase == "aux"), None):
        seen = f"'{point.key}' comes several times for one model, so it is in the phase `aux`"
        yield Doubt("step", f"{seen}. If each is of another model or set, {_DRAFT}", point.key)


def about_left_out(templates: list[Template], found: list[Series]) -> Iterator[Doubt]:
    """Prints that come again and again with a changing figure, and gave no point."""
    used = merged_lines([template.line for template in {series.template for series in found}])
    for template in templates:
        if len(template) < max(_FEWEST_LINES, len(used) / 100) or template.is_wordy:
            continue
        figures = [
            (field, values)
            for field, values in zip(template.fields, template.values, strict=True)
            if field.real and not field.is_best and len(sets.distinct(values)) >= _FEWEST_LINES
            if field.measure >= Measure.SCORE or (template.epoch and not field.measure)
        ]
        if figures and not np.isin(template.line, used).any():
            field, values = figures[0]
            if not any(np.isin(values, series.values).mean() > 0.5 for series in found):
                seen = f"{len(template):,} lines give '{field.key}', but fit none of the curves"
                yield Doubt("unread", f"{seen}, and were left out. {_DRAFT}")
                return


def about_unread(survey: Survey, lines_read: int) -> Iterator[Doubt]:
    for sample, count in survey.unread.most_common(3):
        if count >= max(_FEWEST_LINES, lines_read / 1_000):
            seen = f"{count:,} lines such as '{sample}' hold numbers that were not read"
            yield Doubt("unread", f"{seen}, since no name could be given to them. {_DRAFT}")
    if long := _too_long(survey):
        yield Doubt("unread", f"{long}. {_OWN_FORMAT}")


def _too_long(survey: Survey) -> str | None:
    for sample, count in survey.too_long.most_common(1):
        if count >= _FEWEST_LONG:
            return f"{count:,} lines such as '{sample}' give a measure, but are too long to infer"
    return None


def why_like_a_log(
    survey: Survey, templates: list[Template], scores: list[Score], name: str
) -> str | None:
    """For a file that gave no run, what in it may be a training's all the same."""
    is_named_so = words.has(name, "of_a_training") and words.has(name, "of_a_log", "output")
    for template in templates:
        keys = " ".join(field.key for field in template.fields)
        if words.has(f"{template.label} {keys}", "other_program") or template.is_wordy:
            continue
        for field, values in zip(template.fields, template.values, strict=True):
            is_outcome = field.measure >= Measure.SCORE and not words.has(field.key, "everyday")
            is_outcome |= field.measure >= Measure.VAGUE and field.is_best and bool(template.epoch)
            is_outcome |= is_named_so and field.measure != Measure.RESOURCE and len(template) >= 20
            # A counter's word says more than further lines would.
            is_counted = any(c.word for c in template.printed_counters)
            fewest = 2 if is_counted and field.measure >= Measure.REWARD else _FEWEST_LINES
            if is_outcome and field.real and len(sets.distinct(values)) >= fewest:
                seen = f"{len(template):,} lines give '{field.key}', but show no training"
                return f"{seen}, so the file was skipped. If it is a run's log, {_DRAFT}"
    if scores:
        seen = f"scores such as '{scores[0].field.key}' are no curve, and too many to be of models"
        return f"{seen}, so the file was skipped. If it is a run's log, {_DRAFT}"
    if long := _too_long(survey):
        return f"{long}, so the file was skipped. {_OWN_FORMAT}"
    is_promised = survey.found_measure or words.has(name, "of_curves")
    for sample, count in (survey.unread + survey.lone_numbers).most_common(1):
        if count >= _FEWEST_LINES and (is_promised or any(t.epoch for t in templates)):
            seen = f"the numbers in {count:,} lines such as '{sample}' have no names"
            return f"{seen}, so the file was skipped. If it is a run's log, {_DRAFT}"
    return None
