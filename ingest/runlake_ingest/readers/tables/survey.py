"""Work out a table's layout from its first rows."""

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import Ints
from runlake_ingest.readers.tables import flavours
from runlake_ingest.readers.tables.batch import Batch
from runlake_ingest.readers.tables.file_names import FileName
from runlake_ingest.readers.tables.flavours import HOME_MADE, Flavour
from runlake_ingest.readers.tables.groups import combine, find_groups, places, run_codes
from runlake_ingest.readers.tables.layout import Layout, Rows
from runlake_ingest.readers.tables.plausible import check_counts_up, check_is_log, is_unordered
from runlake_ingest.readers.tables.row_kinds import Kind, split_of
from runlake_ingest.steps import choice
from runlake_ingest.steps.epochs import is_global
from runlake_ingest.vocabulary import outcomes, words
from runlake_ingest.vocabulary.keys import (
    STEP_ROLES,
    Role,
    counters_among,
    is_plain_counter,
    is_plural,
    parse,
)
from runlake_ingest.vocabulary.words import TRAIN, among, is_named, spaced

_OUTER_ROLES = (Role.EPISODE, Role.ROUND, Role.OTHER)
_SETTLING_ROWS = 100
# With this many, waiting for more would cost more than it could tell.
_PLENTY_OF_ROWS = 20_000


def survey(batch: Batch, flavour: Flavour, name: FileName) -> Layout:
    layout = Layout(
        flavour.name,
        ignored=[n for n in batch.numbers if not spaced(n) or is_named(n, "row_number")],
    )
    _find_long_columns(batch, layout)
    _find_counters(batch, layout, flavour)
    _find_open_split(batch, layout)
    if name.split and _is_silent_on_phases(Rows(batch, layout)):
        layout.file_split = name.split
    undecided = False
    if flavour is HOME_MADE:
        check_is_log(Rows(batch, layout), named_as_log=name.is_of_log)
        layout.eval_keys = _scores_after_validation_loss(list(batch.numbers))
        undecided = find_groups(Rows(batch, layout))
        rows = Rows(batch, layout)
        check_counts_up(rows)
        _number_rows_within_epochs(rows)
        layout.eval_batches = _has_eval_batches(rows)
        layout.unordered = is_unordered(rows) and not layout.runs and not _counts_within(rows)
        undecided |= layout.unordered or _may_yet_count_within_epochs(rows)
    _find_settings(Rows(batch, layout))
    layout.settled = len(batch) >= (_PLENTY_OF_ROWS if undecided else _SETTLING_ROWS)
    return layout


def _find_long_columns(batch: Batch, layout: Layout) -> None:
    values = among(batch.numbers, "value")
    named = among(batch.texts, "key", "weak_key", "kind")
    of_metrics = [n for n in named if any(map(outcomes.is_outcome, batch.labels(n)[1][:200]))]
    keys = of_metrics or among(batch.texts, "key")
    if values and keys:
        layout.key, layout.value = keys[0], values[0]


def _find_counters(batch: Batch, layout: Layout, flavour: Flavour) -> None:
    epochs = counters_among(batch.numbers, Role.EPOCH)
    layout.epoch = next((n for n in epochs if not is_plural(n) or _counts(batch, n)), None)
    steps = flavours.matching(batch.numbers, flavour.step or flavours.SWIFT_STEP)
    named = counters_among(batch.numbers, *STEP_ROLES)
    whole = [name for name in named if choice.is_whole(batch.first_of([name]))]
    epoch = batch.first_of([layout.epoch]) if layout.epoch else None
    moving = [name for name in whole if _counts(batch, name)]
    candidates = [choice.Candidate(batch.first_of([name]), (n,)) for n, name in enumerate(moving)]
    counting = [moving[place] for place in choice.best_first(candidates, epoch)]
    # Rows may have been sorted by something else.
    steps = steps or counting or moving
    if not steps and (layout.epoch is None or not _counts(batch, layout.epoch)):
        # Too few rows to see it count.
        steps = [name for name in whole if not is_plural(name)]
    if not steps and layout.epoch is None:
        others = counters_among(batch.numbers, *_OUTER_ROLES)
        steps = [name for name in others if choice.is_whole(batch.first_of([name]))]
    first_choice = steps[:1]
    if flavour is HOME_MADE:
        steps = _nest_counters(batch, layout, steps)
        epoch = None if layout.epoch is None else batch.first_of([layout.epoch])
    if steps:
        # Rows of another kind may count under another name.
        taken = batch.numbers[steps[0]].present
        spare = [name for name in whole if not (batch.numbers[name].present & taken).any()]
        layout.steps = [steps[0], *(name for name in spare if not is_plural(name))]
        layout.unit = "step"
    elif (epoch is not None and choice.is_whole(epoch)) or flavour.name == "keras":
        layout.unit = "epoch"
    # Beside the step these say nothing more, whereas `env_steps` and a random `timestep` do.
    plain = (n for n in whole if (n in counting or n not in moving) and is_plain_counter(n))
    layout.ignored += [name for name in plain if name not in (*layout.steps, *first_choice)]


def _nest_counters(batch: Batch, layout: Layout, steps: list[str]) -> list[str]:
    """Steps may count within episodes or rounds as they do within epochs, or be their lengths."""
    inner = steps[0] if steps else layout.epoch
    epochs = counters_among(batch.numbers, Role.EPOCH)
    for outer in epochs + counters_among(batch.numbers, *_OUTER_ROLES):
        if inner is None or inner == outer:
            continue
        both = batch.numbers[inner].present & batch.numbers[outer].present
        falls = np.diff(batch.first_of([inner])[both]) < 0
        rises = np.diff(batch.first_of([outer])[both]) > 0
        if not falls.any() or (falls & rises).sum() < 0.8 * falls.sum():
            continue
        if rises.mean() > 0.8:
            return [] if outer == layout.epoch else [outer]
        if outer == layout.epoch or not (steps and layout.epoch):
            layout.epoch = outer
            return [inner]
    return steps


def _counts(batch: Batch, name: str) -> bool:
    values = batch.first_of([name])
    changes = np.diff(values[~np.isnan(values)])
    rises, falls = int((changes > 0).sum()), int((changes < 0).sum())
    if is_plural(name):  # `steps` is as often an episode's length
        return rises > 0 and rises >= 4 * falls
    return rises + falls > 0


def _find_open_split(batch: Batch, layout: Layout) -> None:
    for name in among(batch.texts, "split"):
        if any(split_of(word)[0] == Kind.TRAIN for word in batch.labels(name)[1]):
            layout.open_split = name


def _scores_after_validation_loss(names: list[str]) -> list[str]:
    """In `train_loss, val_loss, accuracy` the accuracy is of the validation set."""
    splits = [parse(name).split for name in names]
    losses = [at for at, name in enumerate(names) if splits[at] and words.has(name, "loss")]
    if len(losses) != 2 or [words.same_split(splits[at]) for at in losses] != [TRAIN, "val"]:
        return []
    prefixed = {
        spaced(parse(name).bare) for name, split in zip(names, splits, strict=True) if split
    }
    return [
        name
        for name, split in list(zip(names, splits, strict=True))[losses[1] :]
        if not split and outcomes.is_score(name) and spaced(name) not in prefixed
    ]


def _is_silent_on_phases(rows: Rows) -> bool:
    is_training = any(parse(key).metric in ("lr", "grad_norm") for key in rows.keys)
    return not (is_training or rows.kinds.kind.any() or any(map(outcomes.has_phase, rows.keys)))


def _number_rows_within_epochs(rows: Rows) -> None:
    """Several different training rows in each epoch are steps that nobody numbered."""
    layout = rows.layout
    if layout.unit != "epoch" or layout.key or layout.task or layout.rank:
        return
    training = np.flatnonzero(rows.training)
    place = combine(places(rows), run_codes(rows))[training]
    repeats = place[1:] == place[:-1]
    if repeats.any():
        values = np.nan_to_num(
            rows.batch.first_of(filter(outcomes.is_outcome, rows.metric_columns))
        )
        if (repeats & (np.diff(values[training]) != 0)).mean() > 0.4:
            layout.unit = "record"


def _has_eval_batches(rows: Rows) -> bool:
    chosen = rows.is_eval & ~np.isnan(rows.step)
    step, epoch = np.diff(rows.step[chosen]), np.diff(rows.epoch[chosen])
    adjacent = np.diff(np.flatnonzero(chosen)) == 1
    goes_on = adjacent & (epoch == 0) & (step > 0)
    starts_again = (epoch > 0) & (step < 0)
    return bool(goes_on.any() and starts_again.any())


def _counts_within(rows: Rows) -> bool:
    counted = ~np.isnan(rows.step + rows.epoch)
    return not is_global(rows.step[counted], rows.epoch[counted])


def _may_yet_count_within_epochs(rows: Rows) -> bool:
    is_counted = rows.layout.unit == "step" and choice.is_whole(rows.epoch)
    return is_counted and len(sets.distinct(rows.epoch[~np.isnan(rows.epoch)])) < 3


def _tells_runs_apart(rows: Rows, name: str, runs: Ints) -> bool:
    """Whether it is a whole number, of no known measure, that differs from run to run."""
    values = rows.batch.numbers[name].values[rows.on_curves]
    if parse(name).measure or parse(name).split or not choice.is_whole(values):
        return False
    return len(runs) >= 2 * len(sets.distinct(runs)) and len(sets.distinct(values)) > 1


def _find_settings(rows: Rows) -> None:
    batch, layout = rows.batch, rows.layout
    data = rows.on_curves
    runs = run_codes(rows)[data]
    taken = {layout.key, layout.task, layout.rank, layout.epoch, *layout.steps}
    taken |= {*rows.kinds.columns, *among(batch.names, "time")}
    taken |= set(flavours.matching(batch.names, rows.flavour.ignored))
    numbers = among(batch.numbers, "setting", "run", "epoch_length")
    if len(sets.distinct(runs)) > 1:
        numbers += [name for name in rows.metric_columns if _tells_runs_apart(rows, name, runs)]
    for name in dict.fromkeys([*batch.texts, *numbers]):
        is_other = name in taken or outcomes.is_in_settings(name) or outcomes.is_duration(name)
        if is_other or not len(runs) or (name not in numbers and name in batch.numbers):
            continue
        label = batch.labels(name)[0][data]
        is_steady = combine(runs, label).max() == combine(runs).max()
        if (label >= 0).all() and is_steady and (len(runs) > 1 or name in numbers):
            layout.settings.append(name)
