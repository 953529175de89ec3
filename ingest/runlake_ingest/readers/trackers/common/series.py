"""What trackers have in common: named numbers in bulk, and what their names mean."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from runlake_ingest import limits
from runlake_ingest.errors import OverLimit
from runlake_ingest.model import sets
from runlake_ingest.model.facts import Phase
from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.output import RunLog
from runlake_ingest.readers.shared.hf_keys import eval_sets, is_summary_key
from runlake_ingest.vocabulary.keys import Role, claim_of, counters_among, is_plain_counter, parse

BATCH_POINTS = 500_000
# Many people log a curve as `train_loss`; only beside one of these is it the Trainer's summary.
_CLOSING_KEYS = ("train/train_runtime", "train/total_flos", "train_samples_per_second")
# Scores on the validation set. MLflow allows no brackets, so `mAP50(B)` is `mAP50B` there.
_YOLO_SCORE = r"metrics/((precision|recall|mAP50(-95)?)\(?[BMP]\)?|mAP_0\.5.*|accuracy_top[15])"
# Ray Tune hands every field of a result to TensorBoard under this prefix.
_RAY = "ray/tune/"
_ML_AGENTS_RATE = "Policy/Learning Rate"
_RUNNING_WITH_TOKENS = ("train_runtime", "train_tokens_per_second")


def epoch_keys(names: Iterable[str]) -> list[str]:
    """The names under which the epoch is logged. `epochs` is how many there are to be."""
    return list(filter(is_plain_counter, counters_among(names, Role.EPOCH)))


class Names:
    """A number for each name, in order of appearance."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.codes = {name: code for code, name in enumerate(known)}
        # Those under which several numbers were logged at once.
        self.unread: set[str] = set()

    def code(self, name: str) -> int:
        code = self.codes.setdefault(name, len(self.codes))
        if code >= limits.DISTINCT_KEYS:
            raise OverLimit(f"more than {limits.DISTINCT_KEYS:,} distinct metric names")
        return code

    def among(self, codes: Ints, names: Iterable[str]) -> Mask:
        """Which of `codes` stand for one of `names`."""
        table = np.zeros(len(self.codes), np.bool_)
        table[[self.codes[name] for name in names if name in self.codes]] = True
        return table[codes] if table.any() else np.zeros(len(codes), np.bool_)


@dataclass(slots=True)
class Scalars:
    """Points of many series, in the order logged. Unknown times and epochs are NaN."""

    code: Ints
    value: Floats
    step: Ints
    time: Floats
    at: Ints
    epoch: Floats | None = None

    def __len__(self) -> int:
        return len(self.code)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> Scalars:
        code, value, step, time, at = (column[chosen] for column in self._columns())
        return Scalars(
            code, value, step, time, at, None if self.epoch is None else self.epoch[chosen]
        )

    @staticmethod
    def joined(pieces: Sequence[Scalars]) -> Scalars:
        """The pieces one after another, without their epochs."""
        return Scalars(*map(np.concatenate, zip(*(p._columns() for p in pieces), strict=True)))

    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.code, self.value, self.step, self.time, self.at


class Label(NamedTuple):
    """How a name is reported. Whatever is None follows from the name."""

    phase: Phase | None = None
    task: str | None = None
    metric: str | None = None
    key: str | None = None


def framework_labels(names: Collection[str]) -> dict[str, Label]:
    """Labels for the names that frameworks hand to any tracker, where the name alone misleads."""
    labels = {key: Label("eval", task, metric) for key, (task, metric) in eval_sets(names).items()}
    if any(key in names for key in _CLOSING_KEYS):
        counts_tokens = "num_input_tokens_seen" in names or "train/num_input_tokens_seen" in names
        for name in filter(is_summary_key, names):
            if not (counts_tokens and name.endswith(_RUNNING_WITH_TOKENS)):
                labels[name] = Label("summary")
    for name in names:
        if _is_yolo_score(name):
            labels[name] = Label("eval")
        elif name.startswith(_RAY):
            field = parse(name.removeprefix(_RAY))
            phase: Phase = "eval" if field.held_out else "train"
            # Named as in result.json, whose nested keys are joined by dots.
            metric = field.bare.replace("/", ".")
            labels[name] = Label(phase, field.task if field.held_out else None, metric)
        elif name == _ML_AGENTS_RATE:
            labels[name] = Label(metric="lr")
    return labels


def _is_yolo_score(name: str) -> bool:
    return name.startswith("metrics/") and re.fullmatch(_YOLO_SCORE, name) is not None


def lightning_labels(names: Iterable[str]) -> dict[str, Label]:
    """Lightning counts what it logs on each evaluation batch by those batches."""
    batches = (
        n for n in names if parse(n).held_out and not n.startswith("eval") and n.endswith("_step")
    )
    return dict.fromkeys(batches, Label("aux"))


def report(log: RunLog, names: Names, scalars: Scalars, labels: Mapping[str, Label]) -> None:
    keys = []
    groups: dict[tuple[Phase | None, str | None], list[str]] = {}
    for name in names.codes:
        label = labels.get(name, Label())
        keys.append(label.key or name)
        groups.setdefault((label.phase, label.task), []).append(name)
        if label.metric:
            common = claim_of(label.metric)
            log.define(keys[-1], metric=common[0] if common else label.metric)
    if any(map(_is_yolo_score, keys)):
        log.describe(closes_with_best=True, at=0)
    dictionary = pa.array(keys, pa.string())
    for (phase, task), members in groups.items():
        part = scalars[names.among(scalars.code, members)] if len(groups) > 1 else scalars
        log.long(
            pa.DictionaryArray.from_arrays(part.code.astype(np.int32), dictionary, safe=False),
            part.value,
            step=part.step,
            epoch=part.epoch,
            time=part.time,
            phase=phase,
            task=task,
            at=part.at,
        )


def step_groups(steps: Ints) -> Ints:
    """Numbers each stretch of points at one step."""
    groups = np.zeros(len(steps), np.int64)
    np.cumsum(steps[1:] != steps[:-1], out=groups[1:])
    return groups


def with_epochs(names: Names, scalars: Scalars) -> Scalars:
    """Turn a logged epoch into the epoch of the points logged with it, at the same step.

    One that was logged alone stays a point, so that it is not lost.
    """
    is_epoch = names.among(scalars.code, epoch_keys(names.codes))
    if not is_epoch.any():
        return scalars
    groups = step_groups(scalars.step)
    epochs = np.full(groups[-1] + 1, np.nan)
    epochs[groups[is_epoch]] = scalars.value[is_epoch]
    has_points = np.zeros(len(epochs), np.bool_)
    has_points[groups[~is_epoch]] = True
    # The points that go with the very last epoch may be yet to come.
    has_points[-1] = True
    scalars.epoch = epochs[groups]
    return scalars[~is_epoch | ~has_points[groups]]


def lacks_steps(steps: Ints, values: Floats) -> bool:
    """Whether a series was logged with no step, which trackers store as step 0."""
    return len(steps) > 1 and not steps.any() and len(sets.distinct(values)) > 1
