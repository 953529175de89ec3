"""CSV files whose columns mean something else than in any other table: the episodes of Gym's and
Stable-Baselines3's Monitor, sentence-transformers' evaluators, and charts exported from W&B."""

import posixpath
import re
from collections import defaultdict

import numpy as np

from runlake_ingest.model.facts import Phase, StepUnit
from runlake_ingest.model.points import Floats
from runlake_ingest.output import Output
from runlake_ingest.readers.tables.batch import Batch
from runlake_ingest.readers.tables.row_kinds import Kind, split_of
from runlake_ingest.source import Source
from runlake_ingest.steps.epochs import steps_before
from runlake_ingest.text.numbers import NUMBER
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Role, counters_among, parse
from runlake_ingest.vocabulary.words import spaced

_MONITOR_KEYS = {"r": "reward", "l": "episode_length", "t": "elapsed"}
_EVALUATOR_COUNTERS = ("epoch", "steps")
_EVALUATOR_FILE = r".*?(?:_evaluation|Evaluator)_*(?P<set>.*?)_*results(?:_@\d+)?\.csv"
_OWN_SCORE = r"(?i)(?:cos(?:ine|sim|_sim)|dot(?:_score)?)[-_].+|accuracy_cosin.*|\w+_correlation"
_BOUNDS = ("__MIN", "__MAX")


def is_monitor(names: list[str]) -> bool:
    return {name.lower() for name in names[:3]} == set(_MONITOR_KEYS)


def with_monitor_header_apart(text: str) -> str:
    """Two writers of one file can leave the first episode on the header's line."""
    if not text.startswith("#"):
        return text
    return re.sub(r"\A(#.*\s+r,l,t)(?=-?\d)", r"\1\n", text, count=1)


def report_monitor(batches: list[Batch], source: Source, out: Output) -> None:
    """An episode is at the number of environment steps taken by its end, as SB3 plots it."""
    out.format = "sb3-monitor"
    log = out.run()
    log.describe(framework="stable-baselines3", step_unit="step", at=0)
    start = re.search(rf'"t_start":\s*({NUMBER})', source.head_text)
    if environment := re.search(r'"env_id":\s*"(?!None")([^"]+)"', source.head_text):
        log.config({"env_id": environment[1]}, at=0)
    # `make_vec_env` numbers a file for each of one run's environments; Baselines puts
    # the process before that.
    rank = re.fullmatch(r"(?:0\.)?(\d{1,4})\.monitor\.csv", source.name)
    task = f"env_{rank[1]}" if rank and int(rank[1]) else None
    if rank or source.name == "monitor.csv":
        log.place(stem="")
    if task:
        out.note("steps are those of this environment alone")
    # An evaluation environment's steps are not those of training.
    is_evaluation = re.search(rf"(?i)(?<![a-z])(?:{words.pattern('splits.eval')})", source.name)
    for key, metric in _MONITOR_KEYS.items():
        log.define(key, metric=metric)
    taken = 0.0
    for batch in batches:
        batch.numbers = {
            key.lower() if key.lower() in _MONITOR_KEYS else key: column
            for key, column in batch.numbers.items()
        }
        steps = taken + np.nancumsum(batch.first_of(["l"]))
        taken = steps[-1]
        times = batch.first_of(["t"]) + (float(start[1]) if start else np.nan)
        for key, column in batch.numbers.items():
            phase: Phase = "aux" if is_evaluation or (task and key == "t") else "train"
            values = {key: column.with_nulls()}
            log.wide(values, step=steps, time=times, phase=phase, task=task, at=batch.lines)


def is_evaluator(names: list[str], source: Source) -> bool:
    if sum(spaced(name) in _EVALUATOR_COUNTERS for name in names) != 2 or len(names) < 3:
        return False
    if any(words.has(name, "loss", "measures.reward") for name in names):
        return False  # No evaluator has these.
    return bool(
        re.fullmatch(_EVALUATOR_FILE, source.name)
        or any(re.fullmatch(_OWN_SCORE, name) for name in names)
        or (names[1] == "steps" and re.search(r"(?m)^-?\d+[,;\t]-1[,;\t]", source.head_text))
    )


def report_evaluator(batches: list[Batch], source: Source, out: Output) -> None:
    out.format = "sentence-transformers"
    log, named = out.run(), re.fullmatch(_EVALUATOR_FILE, source.name)
    if named and not source.from_page:
        above, folder = posixpath.split(source.folder)
        log.place(role="member", folder=above if folder == "eval" else None)
    epochs, counts = (
        np.concatenate(
            [batch.first_of(n for n in batch.numbers if spaced(n) == name) for batch in batches]
        )
        for name in _EVALUATOR_COUNTERS
    )
    epochs[epochs < 0] = np.nan
    steps, unit = _steps(epochs, counts, source)
    if unit == "record":
        out.note("`steps` counts within epochs of unknown length, so the rows are numbered")
    log.describe(framework="sentence-transformers", step_unit=unit, at=0)
    first, task = 0, (named["set"] if named else None) or "eval"
    for batch in batches:
        rows = slice(first, first + len(batch))
        keys = (key for key in batch.numbers if spaced(key) not in _EVALUATOR_COUNTERS)
        scores = {key: batch.numbers[key].with_nulls() for key in keys}
        log.wide(
            scores, step=steps[rows], epoch=epochs[rows], phase="eval", task=task, at=batch.lines
        )
        first += len(batch)


def _steps(epochs: Floats, counts: Floats, source: Source) -> tuple[Floats, StepUnit | None]:
    """Before version 3, an evaluator's `steps` counts within the epoch and is -1 at its end. Since
    then it is the global step. Both counters are -1 for an evaluation outside training."""
    in_training = ~np.isnan(epochs)
    ends_epoch = in_training & (counts == -1)
    if not in_training.any():
        return epochs, None
    if not ends_epoch.any():
        return np.where(counts < 0, np.nan, counts), "step"
    if length := _epoch_length(source):
        return steps_before(epochs, 0, length) + np.where(ends_epoch, length, counts), "step"
    if ends_epoch[in_training].all():
        return epochs, "epoch"
    return np.where(in_training, np.cumsum(in_training) - 1.0, np.nan), "record"


def _epoch_length(source: Source) -> int | None:
    """From the model card that `fit` writes."""
    card = source.sibling("../README.md") if source.folder.endswith("/eval") else None
    text = card.head_text if card else ""
    lengths = re.findall(r'"steps_per_epoch": (\d{1,12})', text)
    lengths = lengths or re.findall(r"DataLoader` of length (\d{1,12})", text)
    return min(map(int, lengths), default=None)


def chart_axis(names: list[str]) -> str | None:
    """The x-axis, if there is a `<run> - <metric>` column for each line of a chart beside it."""
    lines = [name for name in names if " - " in name]
    others = [name for name in names if name and " - " not in name] or names[:1]
    if any(name.endswith(_BOUNDS) for name in lines):
        return next(iter(counters_among(others)), others[0])
    runs = (name.rpartition(" - ")[0] for name in lines)
    is_chart = lines and others == ["Step"] and all(split_of(r)[0] == Kind.UNLABELLED for r in runs)
    return "Step" if is_chart else None


def run_and_key(name: str) -> tuple[str, str]:
    """Either may have a dash of its own. A split alone is no key: `run - Loss - val`."""
    run, _, key = name.rpartition(" - ")
    if " - " in run and re.fullmatch(rf"(?i)({words.pattern(*words.SPLITS)})(__M..)?", key):
        run, _, metric = run.rpartition(" - ")
        key = f"{metric} - {key}"
    return run, key


def report_chart(batch: Batch, axis: str, out: Output) -> None:
    out.format = "wandb-export"
    by_run: dict[str, dict[str, str]] = defaultdict(dict)
    for name in batch.numbers:
        run, key = run_and_key(name)
        if run and name != axis and not name.endswith(_BOUNDS):
            by_run[run][key] = name
        elif not run and name != axis:
            out.note(f"{name[:200]!r} is of no run in the chart, and is left out")
    x = batch.first_of([axis])
    is_epoch = bool(counters_among([axis], Role.EPOCH))
    is_count = bool(parse(axis).counter or counters_among(spaced(axis).split(), Role.STEP))
    is_count &= not (x % 1 > 0).any()
    for run, columns in by_run.items():
        log = out.run(run)
        # Exports of different charts hold the same runs.
        log.place(stem="wandb", name=run)
        logging_calls = batch.first_of([columns.pop("_step")] if "_step" in columns else [])
        unit = "epoch" if is_count and is_epoch else "step"
        if not is_count and np.isnan(logging_calls).all():
            logging_calls, unit = (batch.lines - 2).astype(np.float64), "record"
        log.describe(step_unit=unit, at=int(batch.lines[0]))
        if not is_count and not is_epoch:
            # The axis is a logged number too, and the only link to the chart's curves.
            logged = batch.has_any(columns.values()) & ~np.isnan(x)
            log.wide({axis: x[logged]}, step=logging_calls[logged], at=batch.lines[logged])
        curves = {key: batch.numbers[name].with_nulls() for key, name in columns.items()}
        step = x if is_count else logging_calls
        log.wide(curves, step=step, epoch=x if is_epoch else None, at=batch.lines)
