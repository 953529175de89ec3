"""DVCLive: a TSV file for each metric under plots/metrics, and the last values in metrics.json."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from runlake_ingest.errors import Unreadable
from runlake_ingest.output import Output, RunLog
from runlake_ingest.readers.shared.delimited import Dialect, decimal_mark, is_decoration
from runlake_ingest.readers.shared.json_objects import object_in
from runlake_ingest.readers.trackers.common.curves import (
    Curve,
    check_spelling,
    curve_in,
    curve_of,
    report_curves,
)
from runlake_ingest.readers.trackers.common.series import Label
from runlake_ingest.source import Source
from runlake_ingest.text import numbers

_METRICS = "plots/metrics"
# Before version 1.0 the folder was `scalars`.
_METRIC_PATH = rf"(.*)/(?:{_METRICS}|scalars)/(.+?)\.(?i:tsv)(?:\.\w+)?"
_HEADER = r"(timestamp\t)?step\t[^\t\n]+(?:\n|\Z)"
_PLOT_PATH = r".*/plots/((?:sklearn|custom)/.+\.json)"
_SUMMARY = "metrics.json"
_KEYS_TRIED = 5
_TITLE_LINES = 20
# The Hugging Face Trainer's closing record, with `train_` turned into a folder.
_CLOSING_KEY = r"train/(?:loss|runtime|\w+_per_second)|total_flos"
_CLOSING_TIMINGS = ("runtime", "samples_per_second")


def claims(source: Source) -> bool:
    if source.name.endswith(".tsv"):
        found = re.fullmatch(_METRIC_PATH, source.path)
        if found is None or re.match(_HEADER, source.head_text):
            return found is not None
        # Read as any table, an edited file would lose the `val/` that only its path has.
        return "\n" in source.head_text and _has_summary_above(source, found[2].count("/") + 2)
    if source.name == _SUMMARY:
        keys = islice(source.shared(_latest_values), _KEYS_TRIED)
        return any(_has_curve(source, key) for key in keys)
    plot = re.fullmatch(_PLOT_PATH, source.path)
    return plot is not None and _has_summary_above(source, plot[1].count("/") + 1)


def read(source: Source, out: Output) -> None:
    if found := re.fullmatch(_METRIC_PATH, source.path):
        _read_metric(source, out, *found.groups())
    elif source.name == _SUMMARY:
        # Most of it repeats each curve's last point.
        latest = source.shared(_latest_values)
        alone = {key: value for key, value in latest.items() if not _has_curve(source, key)}
        _run(out, source.folder).record(alone, phase="summary")
    else:
        out.note("the data of a DVCLive plot, not a training curve")


def _read_metric(source: Source, out: Output, folder: str, key: str) -> None:
    dialect = _dialect(source.head_text)
    if dialect is None:
        raise Unreadable("it lacks DVCLive's header, of `step` and the metric's name")
    check_spelling(source)
    curve = _curve(source.blocks(), dialect, source.name, out)
    top = "../" * key.count("/")
    epochs = source.sibling(f"{top}epoch.tsv", watch=True)
    labels = _lightning_labels(key)
    if re.fullmatch(_CLOSING_KEY, key) and len(curve.step) == 1:
        closing = (source.sibling(f"{top}train/{name}.tsv") for name in _CLOSING_TIMINGS)
        labels = {key: Label("summary")} if all(closing) else labels
    epoch_curve = _epochs(epochs.text()) if epochs else None
    report_curves(_run(out, folder), {key: curve}, epochs=epoch_curve, labels=labels)


def _lightning_labels(key: str) -> dict[str, Label]:
    """Lightning's `train_loss_step` is filed as `train/step/loss`."""
    found = re.fullmatch(r"(train|val|test)/(step|epoch)/(.+)", key)
    if found is None:
        return {}
    split, grain, metric = found.groups()
    if split == "train":
        return {key: Label("train", "epoch" if grain == "epoch" else None, metric)}
    # Evaluation batches are counted by themselves.
    return {key: Label("eval", split, metric) if grain == "epoch" else Label("aux")}


def _dialect(head: str) -> Dialect | None:
    """DVCLive writes tabs and one header, but a spreadsheet may have saved the file since."""
    for number, line in enumerate(head.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for separator in "\t;,":
            dialect = Dialect(separator, [], number)
            dialect.names = [cell.strip().lower() for cell in dialect.cells(line)]
            if "step" in dialect.names and _value_columns(dialect):
                dialect.decimals = decimal_mark(dialect, head)
                return dialect
    return None


def _value_columns(dialect: Dialect) -> list[str]:
    return [name for name in dialect.names if name not in ("", "step", "timestamp")]


# Each metric of a run asks for them.
@lru_cache(maxsize=1)
def _epochs(text: str) -> Curve:
    dialect = _dialect(text)
    return _curve([text], dialect, "epoch.tsv") if dialect else curve_of([])


def _curve(blocks: Iterable[str], dialect: Dialect, file: str, out: Output | None = None) -> Curve:
    names, stem = dialect.names, file.lower().removesuffix(".tsv")
    own, *others = sorted(_value_columns(dialect), key=lambda name: not name.endswith(stem))
    if out and others:
        out.note(f"only the column {own!r} is DVCLive's, so {others[0]!r} is left out")
    step_at, value_at = names.index("step"), names.index(own)
    time_at = names.index("timestamp") if "timestamp" in names else None
    has_commas = dialect.decimals is numbers.Decimals.COMMA
    texts: list[str] = []

    def parse(line: str) -> tuple[int, float, float] | None:
        cells = dialect.cells(line) if '"' in line else line.split(dialect.separator)
        if has_commas:
            cells = [cell.replace(",", ".") for cell in cells]
        is_row = len(cells) == len(names) and any(map(str.isdigit, cells[step_at]))
        if not is_row:
            if is_decoration(line) or "step" in map(str.strip, map(str.lower, cells)):
                return None
            raise ValueError(line)
        step, value = _step_in(cells[step_at]), cells[value_at].strip()
        milliseconds = math.nan if time_at is None else float(cells[time_at])
        try:
            return step, float(value), milliseconds
        except ValueError:
            if (number := numbers.in_text(value)) is not None:
                return step, number, milliseconds
            if re.fullmatch(r"-?\d\S*", value):
                raise
            texts[1:] = [value]  # Text can be logged too.
            return None

    curve = curve_in(blocks, parse, out, below=dialect.header_line)
    if out and texts and (len(curve.step) or numbers.is_several(texts[0])):
        out.warn(f"values such as {texts[0][:40]!r} are no numbers, and were left out")
    return curve


def _step_in(cell: str) -> int:
    step = int(cell) if cell.isdigit() else float(cell)
    if step % 1 or abs(step) >= 2**63:
        raise ValueError(cell)
    return int(step)


def _run(out: Output, folder: str) -> RunLog:
    log = out.run()
    # DVCLive empties the folder unless it resumes, so whatever is there is one run.
    log.place(role="member", folder=folder, tracker_id=f"dvclive:{folder}")
    return log


def _has_summary_above(source: Source, levels: int) -> bool:
    return source.sibling("../" * levels + _SUMMARY) is not None


def _has_curve(summary: Source, key: str) -> bool:
    return summary.sibling(f"{_METRICS}/{key}.tsv") is not None


def _latest_values(source: Source) -> dict[str, float]:
    # The name is common, and DVCLive's is small.
    document = None if len(source.head) < source.size else object_in(source.head_text)
    return {key: value for key, value in _numbers("", document) if key != "step"}


def _numbers(key: str, value: Any) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name.isprintable() and ".." not in name:
                yield from _numbers(f"{key}/{name}" if key else name, item)
    elif type(value) in (int, float) and key:
        yield key, value
    elif isinstance(value, str) and key and (number := numbers.in_text(value)) is not None:
        yield key, number
