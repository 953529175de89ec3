"""Tell a training log from a dataset, predictions or the results of a sweep, and from whatever
else counts epochs, rounds or steps, as orbits, sports and instruments do."""

import re
from collections.abc import Collection
from enum import IntEnum

import numpy as np

from runlake_ingest.errors import NotARun
from runlake_ingest.model import sets
from runlake_ingest.model.points import Floats
from runlake_ingest.readers.tables.groups import combine, places, run_codes
from runlake_ingest.readers.tables.layout import Rows
from runlake_ingest.vocabulary import outcomes, words
from runlake_ingest.vocabulary.keys import STEP_COLUMNS, Role, claim_of, counters_among, parse
from runlake_ingest.vocabulary.outcomes import (
    bare_splits,
    has_phase,
    is_duration,
    is_of_validation,
    is_outcome,
)
from runlake_ingest.vocabulary.params import param_of
from runlake_ingest.vocabulary.words import TRAIN, among, is_named, spaced

# A log may repeat its learning rate, batch size and seed on every row.
_FEWEST_SETTINGS = 4


class Sign(IntEnum):
    """How strongly a name speaks of training."""

    NONE = 0
    FAINT = 1  # `score`, `error`, `test_day`: datasets have these as often
    LIKELY = 2  # `accuracy`, `reward`, `epsilon`
    CERTAIN = 3  # `loss`, `lr`, `val_acc`


def sign_of(name: str) -> Sign:
    # Datasets have tests of their own.
    in_phase = words.has(name, *(split for split in words.SPLITS if split != "splits.test"))
    if is_outcome(name) and in_phase:
        return Sign.CERTAIN
    if not words.has(name, "other_field"):
        is_optimised = outcomes.is_loss(name) or (
            is_outcome(name) and words.has(name, "perplexity")
        )
        if is_optimised or parse(name).metric in ("lr", "grad_norm"):
            return Sign.CERTAIN
        is_score = is_outcome(name, strictly=True) and not words.is_only(
            name, "splits.test", "score"
        )
        if is_score or in_phase or words.has(name, "of_learning"):
            return Sign.LIKELY
    return Sign.FAINT if is_outcome(name) else Sign.NONE


def worldliness(name: str) -> int:
    """How strongly a name speaks of something else: 1 for a voltage, 2 for a team."""
    if words.has(name, "other_field"):
        return 2
    return int(words.has(name, "quantity") and sign_of(name) < Sign.LIKELY)


def defeats_among(names: Collection[str]) -> set[str]:
    """`losses` beside `wins`, or `eval_loss` beside `eval_win`."""
    spelled = set(map(words.spaced, names))
    if spelled.isdisjoint(words.entries("match")):
        spelled.discard("win")  # An agent's log may have its loss beside whether it won.
    losses = (name for name in names if words.has(name, "loss"))
    return {n for n in losses if re.sub("loss(?:e(?=s))?", "win", words.spaced(n)) in spelled}


def _fills_steps(name: str) -> bool:
    claim = claim_of(name)
    return claim is not None and claim.name in STEP_COLUMNS


def _is_unmistakable(name: str) -> bool:
    """Whether only training has such a counter."""
    key = parse(name)
    in_training = key.counter and (key.split == TRAIN or key.counter.role == Role.GLOBAL)
    return bool(in_training and not words.has(name, "simulated"))


def may_be_log(names: Collection[str], *, named_as_log: bool = False) -> bool:
    """A first look, at the column names alone."""
    if bare_splits(names) or "epoch" in map(spaced, names):
        return True
    if any(_is_telling(name) or _is_unmistakable(name) for name in names):
        return True
    has_values = among(names, "value") or any(map(is_outcome, names))
    has_values = has_values or any(map(_fills_steps, names))
    return bool(counters_among(names) and (has_values or named_as_log)) or (
        len(names) > 1 and bool(among(names, "plain_step"))
    )


def _is_telling(name: str) -> bool:
    return is_outcome(name, strictly=True) or has_phase(name) or is_named(name, "rate")


def check_is_log(rows: Rows, *, named_as_log: bool) -> None:
    keys = rows.keys
    results = [key for key in keys if is_outcome(key, strictly=True)]
    if len(rows.batch) == 1 and not results:
        raise NotARun("a single record without a loss or another outcome of training")
    if not rows.layout.steps and not rows.layout.epoch:
        if not _is_bare_curve(rows, keys, results):
            raise NotARun(
                "a table with no step or epoch, which does not look like a training log; "
                "if each row is a run, use `--as run-list`"
            )
        return
    if len(among(rows.batch.texts, "example")) > 1 and not any(map(_fills_steps, keys)):
        raise NotARun("a table of examples or predictions, not of metrics")
    if not keys or not _is_about_training(rows, keys, named_as_log):
        raise NotARun("a table without a column that names a training metric")


def _is_about_training(rows: Rows, keys: list[str], named_as_log: bool) -> bool:
    """The less its metrics say, the more the counter and the other columns must look the part."""
    counter = _counter_name(rows)
    counters = {counter, spaced(rows.layout.epoch or "")} - {""}
    # `epoch` is also what datasets call seconds since 1970.
    if counter == "epoch" and np.nanmin(rows.epoch, initial=np.inf) >= 1e6:
        return False
    if any(map(_is_unmistakable, counters)):
        return True
    names = [*keys, *rows.batch.texts]
    defeats = defeats_among(names)
    signs = [Sign.FAINT if key in defeats else sign_of(key) for key in keys]
    sign = max(signs)
    has_loss = any(words.has(key, "loss") and key not in defeats for key in keys)
    if sign == Sign.CERTAIN or (has_loss and among(counters, "learning_counter")):
        return True
    by_episode = bool(counters_among([counter], Role.EPISODE))
    weights = list(map(worldliness, names))
    worldly = sum(weights)
    if sign == Sign.LIKELY:
        return by_episode or worldly <= max(2, signs.count(Sign.LIKELY))
    if named_as_log or (rows.is_eval.any() and rows.training.any()):
        return max(weights) < 2 and (worldly <= 2 or by_episode)
    if worldly > (by_episode) or _has_names_of_things(rows):
        return False
    if sign == Sign.FAINT or any(map(_fills_steps, keys)):
        return len(among(counters, "everyday_counter")) < len(counters)
    is_narrow = (
        is_named(counter, "plain_step") and len(rows.batch.names) <= 4 and not rows.batch.texts
    )
    return (is_narrow or "epoch" in counters) and _counts_from_the_start(rows)


def _counter_name(rows: Rows) -> str:
    return spaced((rows.layout.steps or [rows.layout.epoch or ""])[0])


def _has_names_of_things(rows: Rows) -> bool:
    known = {*rows.times.columns, *rows.kinds.columns, rows.layout.key, *rows.batch.numbers}
    known |= set(among(rows.batch.texts, "run", "task", "time"))
    return any(
        len(rows.batch.labels(name)[1]) > min(4, len(rows.batch) - 1)
        for name in rows.batch.texts
        if name not in known and not is_duration(name)
    )


def _counts_from_the_start(rows: Rows) -> bool:
    counter = rows.counter[~np.isnan(rows.counter)]
    if len(counter) < 2 or among(rows.batch.names, "example") or (counter % 1).any():
        return False
    strides = np.diff(counter)
    return bool((strides > 0).mean() > 0.8 and 0 <= counter[0] <= np.median(strides))


def _is_bare_curve(rows: Rows, keys: list[str], results: list[str]) -> bool:
    names = [name for name in rows.batch.names if name not in rows.times.columns]
    if among(names, "example") or rows.layout.key is not None:
        return False
    settings = among(rows.batch.numbers, "setting")
    if any(len(rows.batch.labels(name)[1]) == len(rows.batch) > 1 for name in settings):
        return False  # a sweep's results
    labels = {*rows.kinds.columns, *among(names, "run"), *rows.batch.numbers}
    defeats = defeats_among(names)
    telling = [key for key in results if key not in defeats and sign_of(key) > Sign.FAINT]
    is_curve = any(words.has(key, "loss", "reward") for key in telling)
    is_curve |= len(results) == len(keys) > 0 and all(map(has_phase, keys))
    by_split = all(map(has_phase, keys)) and any(map(is_of_validation, keys))
    by_split |= bool(bare_splits(keys)) and len(keys) <= 3
    if by_split and not is_curve and labels >= set(names):
        # Whole numbers are more likely the sizes or members of the splits.
        return all((values[present] % 1).any() for _, present, values in rows.series)
    of_training = [key for key in keys if _is_telling(key) or words.has(key, "of_learning")]
    return is_curve and labels >= set(names) and 2 * len(of_training) >= len(keys)


def check_counts_up(rows: Rows) -> None:
    """Turn down what has a step and a loss but is no curve: sweep results, or scored examples."""
    layout, data = rows.layout, rows.on_curves
    if not data.any():
        raise NotARun("a table without a row of metrics")
    runs = run_codes(rows)[data]
    count = runs.max() - runs.min() + 1
    is_counted = bool(layout.steps or layout.epoch)
    is_a_list = is_counted and (_lists_runs(rows) or _lists_settings(rows))
    if (count > 2 and data.sum() < 2 * count) or is_a_list:
        raise NotARun("a table with one row for each run, not a curve")
    if not is_counted:
        return
    per_step = data.sum() / len(sets.distinct(combine(places(rows)[data], runs)))
    if per_step > 1.5 and layout.task is None and among(rows.batch.names, "example"):
        raise NotARun("a table of examples or predictions, not of metrics")


def _lists_runs(rows: Rows) -> bool:
    """Whether the counter only says how far each row's run got."""
    batch, counter = rows.batch, rows.counter[rows.on_curves]
    is_total = _counter_name(rows).endswith("s")
    if len(counter) < 3 - is_total or ((np.diff(counter) > 0).all() and not is_total):
        return False
    names = among(batch.texts, "name", "run")
    if any(len(batch.labels(name)[1]) == len(counter) for name in names if name != rows.layout.key):
        return True
    settings = among(batch.numbers, "setting")
    return is_unordered(rows) and any(len(batch.labels(name)[1]) > 1 for name in settings)


def _lists_settings(rows: Rows) -> bool:
    """Whether each row is a launch's arguments, among which `epoch` says how many are to come."""
    counter = rows.counter[rows.on_curves]
    if len(counter) < 3 or (np.diff(counter) > 0).mean() > 0.5:
        return False
    if len({param_of(name) for name in rows.batch.numbers} - {None}) < _FEWEST_SETTINGS:
        return False
    return not any(_is_measured(key, values[at]) for key, at, values in rows.series)


def _is_measured(key: str, values: Floats) -> bool:
    """A sweep sets a few values again and again, while a measurement hardly ever repeats."""
    distinct = len(sets.distinct(values))
    if is_outcome(key, strictly=True):
        return distinct > 1
    return param_of(key) is None and distinct > max(3, 0.8 * len(values))


def is_unordered(rows: Rows) -> bool:
    """Whether each step occurs once, yet in no order, or the last one first."""
    counter = rows.counter[rows.on_curves]
    if len(counter) < 3 or np.isnan(counter).any() or rows.is_eval.any():
        return False
    # One step back is a restart.
    falls = np.diff(counter) < 0
    is_falling = falls.mean() > 0.3 and falls.sum() > 1
    is_uniform = len({len(present) for _, present, _ in rows.series}) == 1
    return bool(is_falling) and is_uniform and len(sets.distinct(counter)) == len(counter)
