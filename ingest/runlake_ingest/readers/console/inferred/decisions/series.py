"""Turns templates into series: which fields are kept, and in what phase."""

from dataclasses import dataclass, replace

import numpy as np

from runlake_ingest.model.facts import Phase
from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.readers.console.inferred.decisions.placing import (
    Placement,
    place_main,
    place_others,
)
from runlake_ingest.readers.console.inferred.decisions.stages import Stage
from runlake_ingest.readers.console.inferred.statements.statement import Field
from runlake_ingest.readers.console.inferred.template import Template
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, parse

_MOST_PASSES = 4
_FEWEST_STALE = 4


@dataclass(eq=False)
class Series:
    """One field of one template, or some rows of it."""

    key: str
    phase: Phase
    task: str | None
    field: Field
    template: Template
    at: Placement
    values: Floats
    rows: Mask
    is_main: bool = False
    # It came before the training, and may be of other models or of launches that did not train.
    may_be_foreign: bool = False
    # It is a list that only its length shows to be by epoch.
    may_be_items: bool = False

    @property
    def moments(self) -> Floats:
        """Equal where two points would be at one step of one launch."""
        return np.asarray(self.at.launch * 2.0**40 + self.at.step)


def find_series(stage: Stage, launches: Ints) -> list[Series]:
    """Those of the main lines first, and then by how often they come."""
    main = [(t, place_main(t, stage.axis, launches)) for t in stage.main.templates]
    others = [t for t in stage.templates if t not in stage.main.templates]
    others.sort(key=lambda template: (-len(template), bool(template.label)))
    placed = place_others(others, stage.axis, launches)
    found = [series for template, at in main for series in _of_main(template, at, others)]
    copies = _usually_at_a_step(found[0])
    concluded = {
        words.same_split(field.split)
        for template, at in [*placed, main[0]]
        if not _is_pass(template, at)
        for field in template.fields
        if field.held_out and field.measure >= Measure.VAGUE and not field.is_best
    }
    for template, at in placed:
        if _is_pass(template, at):
            splits = {words.same_split(template.fields[0].split), "eval"}
            has_result = concluded if len(splits) == 1 else concluded & splits
            found += _of_pass(template, at, bool(has_result))
        else:
            found += _of_other(template, at, stage, copies)
    return [s for s in found if s.rows.any() and s.key not in words.entries("bar_bookkeeping")]


def _all_series(template: Template, at: Placement) -> list[Series]:
    found = []
    for field, values in zip(template.fields, template.values, strict=True):
        named = parse(field.key)
        own_task = named.task if named.held_out and named.task != "eval" else None
        task = (template.task or own_task or field.split) if field.held_out else None
        phase: Phase = "aux" if field.is_best else "eval" if field.held_out else "train"
        rows = np.ones(len(template), bool)
        found.append(Series(field.key, phase, task, field, template, at, values, rows))
    return found


def _of_main(template: Template, at: Placement, others: list[Template]) -> list[Series]:
    found = []
    on_bar = template.step and template.step.is_bar and not template.held_out
    everything = _all_series(template, at)
    # A score may stay as it was, but not all of an evaluation's do.
    changes = [np.diff(s.values, prepend=np.nan) != 0 for s in everything if s.phase == "eval"]
    for series in everything:
        series.is_main = True
        # A bar goes on showing the last result until there is a new one, and so do some prints.
        shown_again = on_bar and (series.phase == "eval" or series.key.endswith("_epoch"))
        if shown_again or _is_stale(series):
            series.rows = np.diff(series.values, prepend=np.nan) != 0
            if shown_again and series.phase == "eval":
                series.rows = np.logical_or.reduce(changes)
            said = [column for other in others if other.held_out for column in other.values]
            if not shown_again and said and np.isin(series.values, np.concatenate(said)).all():
                continue
        found.append(series)
    return found


def _is_stale(series: Series) -> bool:
    """Whether each training line repeats the latest evaluation's loss."""
    template = series.template
    if series.phase != "eval" or series.field.measure != Measure.LOSS or template.step is None:
        return False
    if len(template) < _FEWEST_STALE:
        return False
    own, first = (np.mean(np.diff(column) != 0) for column in (series.values, template.values[0]))
    return bool(own <= 0.5 and first > 0.9)


def _is_pass(template: Template, at: Placement) -> bool:
    """Whether these are the batches of an evaluation, with a counter of their own."""
    if not template.held_out or template.step is None:
        return False
    if _is_first_batch(template):
        return True
    return bool(((np.diff(at.step) == 0) & (np.diff(template.step.at) > 0)).any())


def _is_first_batch(template: Template) -> bool:
    """A short pass may print nothing else."""
    batch = template.step
    return bool(batch and len(template) > 2 and not batch.moves and batch.at[0] == 0)


def _of_pass(template: Template, at: Placement, has_result: bool) -> list[Series]:
    """Where no other line gives the result, it is the running mean on the last batch."""
    batch = template.step
    assert batch is not None
    if _is_first_batch(template) and not has_result:
        return _all_series(template, at)
    ends = np.append(np.diff(batch.at) <= 0, True)
    if batch.total is not None:
        ends &= batch.at + np.diff(batch.at).max() >= batch.total
    has_means = any(field.mean_of for field in template.fields)
    all_run = not has_means and (batch.is_bar or any(field.tallied for field in template.fields))
    found = []
    for series in _all_series(template, at):
        field = series.field
        found.append(replace(series, phase="aux"))
        is_running = field.mean_of or all_run or words.has(field.key, "average")
        if not has_result and field.measure >= Measure.VAGUE and is_running:
            found.append(replace(series, key=field.mean_of or field.key, rows=ends))
    return found


def _of_other(template: Template, at: Placement, stage: Stage, copies: int) -> list[Series]:
    """`copies` is how many values the main lines have at a step."""
    is_known = template.measure >= Measure.VAGUE
    recurs = template.counter and (len(template) > 1 or _is_abridged(template, stage))
    if not recurs and at.early.all() and _is_a_goal(template):
        return []
    found = []
    for series in _all_series(template, at):
        field = series.field
        # What else comes before training is a setting.
        if not recurs and not (is_known and (template.held_out or not at.early.all())):
            series.rows = ~at.early
        among = int(np.count_nonzero(series.rows & ~at.late))
        if not is_known and not field.is_best and not _keeps_time(series, among, stage):
            continue
        is_result = (template.counter and is_known) or _is_bare_result(field)
        # "error 137" after the end is no measure.
        is_figure = field.real or words.has(field.key, "score")
        is_measure = field.measure >= (Measure.VAGUE if is_figure else Measure.SCORE)
        if not (among or is_result or is_measure):
            continue
        if copies == 1 and (foreign := _several_before(series)) is not None:
            found.append(replace(series, phase="aux", rows=foreign, may_be_foreign=True))
            series.rows = series.rows & ~foreign
        closes = not among and not at.early.any()
        # A report may give the outcome first, and the history below it.
        foretells = at.early.all() and not template.counter and words.has(field.key, "final")
        if foretells or (closes and (field.is_best or _sums_up(series, stage))):
            found.append(replace(series, phase="summary"))
        elif series.phase == "eval" and copies == 1:
            found += _passes(series, stage)
        elif _usually_at_a_step(series) <= copies:
            found.append(series)
        else:
            found.append(replace(series, phase="aux"))
    return found


def _is_a_goal(template: Template) -> bool:
    """As in `Target: F1 0.9`. With a split's word it is a score of the target domain."""
    opening = f"{template.label} {words.spaced(template.fields[0].key)}".split()[:1]
    is_unmarked = template.is_open or template.guess is not None
    return is_unmarked and len(template) == 1 and any(w in words.entries("goal") for w in opening)


def _several_before(series: Series) -> Mask | None:
    """The rows before a launch's training, if a score that else comes singly has several there."""
    early = series.rows & series.at.early
    if series.field.measure < Measure.SCORE or series.phase == "aux" or early.sum() < 2:
        return None
    later = replace(series, rows=series.rows & ~early)
    if not later.rows.any() or _usually_at_a_step(later) > 1:
        return None
    rows, turn = _turns(replace(series, rows=early))
    crowded = early & np.isin(series.moments, series.moments[rows[turn > 0]])
    return crowded if crowded.any() else None


def _is_abridged(template: Template, stage: Stage) -> bool:
    """Whether this is the main lines' print from before all its values were known."""
    keys = {field.key for field in stage.main.templates[0].fields}
    return len(template.fields) > 1 and all(field.key in keys for field in template.fields)


def _keeps_time(series: Series, among: int, stage: Stage) -> bool:
    """Whether a line that names no known measure still comes and changes with the training."""
    template, field, values = series.template, series.field, series.values[series.rows]
    regular = among >= 2 or (among + 1 == len(stage.axis.line) == len(values))
    if field.measure == Measure.RATE:
        return bool(len(values)) and (regular or bool(template.counter) or among > 0)
    if template.held_out:
        named = len(values) and words.split_in(field.key) and _is_bare_result(field)
        return bool(regular or named) and field.real and field.measure != Measure.RESOURCE
    return regular and (field.real or bool(field.measure)) and bool((values != values[0]).any())


def _is_bare_result(field: Field) -> bool:
    """As in "Test: 91%" and "Final test: 0.91"."""
    return field.held_out and (field.unit == "%" or words.has(field.key, "final"))


def _sums_up(series: Series, stage: Stage) -> bool:
    """Whether a line after the end of training is about all of it."""
    template = series.template
    by_counter = template.epoch or (template.step and (series.at.step == template.step.at).all())
    if series.phase != "train" or by_counter:
        return False
    if _most_at_a_step(series) > _MOST_PASSES:
        return False
    return words.has(f"{template.label} {series.key}", "whole_run") or len(stage.axis.line) > 1


def _turns(series: Series) -> tuple[Ints, Ints]:
    """The rows that are no copy of the one before, and how many such came before at their step."""
    rank = series.template.rank
    rows = np.flatnonzero(series.rows)
    rows = rows[np.argsort(rank[rows], kind="stable")]
    same = (np.diff(series.moments[rows]) == 0) & (np.diff(rank[rows]) == 0)
    fresh = np.append(True, ~same | (np.diff(series.values[rows]) != 0))[: len(rows)]
    starts = np.append(True, ~same)[: len(rows)][fresh]
    index = np.arange(len(starts))
    return rows[fresh], index - np.maximum.accumulate(np.where(starts, index, 0))


def _most_at_a_step(series: Series) -> int:
    return int(_turns(series)[1].max(initial=0)) + 1


def _usually_at_a_step(series: Series) -> int:
    """How many different values a step usually has."""
    if not (np.diff(series.at.step) <= 0).any():
        return 1
    counts = np.bincount(_turns(series)[1], minlength=1)
    return max(1, int(np.count_nonzero(counts > 0.4 * counts[0])))


def _passes(series: Series, stage: Stage) -> list[Series]:
    """One print, several times a step: a few passes over different sets, or else their batches."""
    usual = _usually_at_a_step(series)
    if usual == 1:
        return [series]
    # Two sets may well give the same value, so copies have their turn too.
    rows = np.flatnonzero(series.rows)
    rows = rows[np.argsort(series.template.rank[rows], kind="stable")]
    index = np.arange(len(rows))
    begins = np.diff(series.moments[rows], prepend=np.nan) != 0
    sizes = np.diff(np.flatnonzero(begins), append=len(rows))
    if usual > _MOST_PASSES or len(sizes) == 1 or np.mean(sizes % usual == 0) < 0.8:
        # With a heading each, they are evaluations that come more often than the training's line.
        headings = (t for t in stage.templates if t.held_out and not t.fields and not t.step)
        is_whole = usual <= _MOST_PASSES or any(len(t) >= 0.9 * len(rows) for t in headings)
        return [series if is_whole else replace(series, phase="aux")]
    turn = (index - np.maximum.accumulate(np.where(begins, index, 0))) % usual
    found = []
    for number in range(usual):
        chosen = np.zeros(len(series.rows), bool)
        chosen[rows[turn == number]] = True
        task = f"{series.task} #{number + 1}" if number else series.task
        found.append(replace(series, task=task, rows=chosen))
    return found
