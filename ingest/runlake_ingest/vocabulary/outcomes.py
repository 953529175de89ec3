"""Whether a name is something that training yields, as `val_acc1` is and `lr` is not."""

import re
from collections.abc import Collection
from functools import lru_cache

from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, measure_of, parse
from runlake_ingest.vocabulary.words import TRAIN

_OUTCOMES = tuple(f"measures.{kind}" for kind in ("loss", "reward", "score", "vague"))


@lru_cache(maxsize=65_536)
def is_outcome(name: str, *, strictly: bool = False) -> bool:
    """With `strictly`, not if a dataset could as well have it."""
    measure = measure_of(name)
    if measure < Measure.VAGUE or is_in_settings(name):
        return False
    if measure != Measure.LOSS and words.has(name, "weak_knob"):
        return False
    if not strictly or parse(name).split:
        return words.has(name, *_OUTCOMES)
    return words.has(words.without(name, "everyday"), *_OUTCOMES)


def is_score(name: str) -> bool:
    """Whether it is an outcome that training itself does not compute, as it does a loss."""
    return is_outcome(name) and not words.has(name, "objective", "best")


def is_loss(name: str) -> bool:
    return words.has(name, "loss") and is_outcome(name)


def may_be_loss_parameter(name: str) -> bool:
    """`focal_loss_gamma` is a setting, though SAC logs a `loss_alpha`."""
    return is_loss(name) and words.has(words.spaced(name).rpartition(" ")[2], "loss_parameter")


def has_phase(name: str) -> bool:
    """Whether it names a split, and is no setting such as `eval_interval`."""
    return parse(name).split is not None and not words.has(name, "knob", "weak_knob")


def is_of_validation(name: str) -> bool:
    return has_phase(name) and words.same_split(words.spaced(name).split()[0]) == "val"


def is_progress(name: str) -> bool:
    """Whether it describes training, also when logged beside an evaluation."""
    return not is_outcome(name) and words.has(name, "progress")


def is_whole_run(name: str) -> bool:
    return words.has(name, "best", "final")


def is_duration(name: str) -> bool:
    if words.is_named(name, "time") and name.lower() != "time":
        return False
    return words.has(name, "duration", "runtime")


def is_in_settings(name: str) -> bool:
    holder, *rest = re.split(r"[./]", name, maxsplit=1)
    return bool(rest) and words.is_named(holder, "settings_holder")


def bare_splits(names: Collection[str]) -> list[str]:
    """`train`, and `val` or `test` beside it: one metric that goes unnamed, by split."""
    splits = {name: split for name in names if (split := words.split_named(name))}
    return list(splits) if TRAIN in splits.values() and len(set(splits.values())) > 1 else []
