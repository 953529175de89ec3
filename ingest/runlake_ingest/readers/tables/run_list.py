"""Tables with a row for each run, which give its settings and final scores."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple
from unicodedata import normalize

import pyarrow as pa

from runlake_ingest import limits
from runlake_ingest.errors import NotARun, OverLimit
from runlake_ingest.model.facts import Status
from runlake_ingest.output import Output, RunLog
from runlake_ingest.readers.shared.delimited import Dialect, decimal_mark
from runlake_ingest.readers.tables.batch import BLANKS
from runlake_ingest.readers.tables.csv_dialect import unix_lines
from runlake_ingest.runs.paths import without_extension
from runlake_ingest.source import Source
from runlake_ingest.text import numbers, times
from runlake_ingest.text.python_text import parse_value
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import counters_among
from runlake_ingest.vocabulary.outcomes import has_phase, is_outcome

_TITLE_LINES = 20
_MOST_RUNS = 100_000
_TOTALS = "(?:grand )?total|sum|mean|average|avg"
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("finished", "complete", "completed"), "finished"),
    **dict.fromkeys(("failed", "fail", "crashed"), "failed"),
    **dict.fromkeys(("running", "killed", "pruned"), "incomplete"),
}


class _Export(NamedTuple):
    """Each field but `framework` and `id_prefix` is a pattern for columns' names, in any case."""

    needs: tuple[str, ...] = ()
    # Their group is the name. With no pattern, the vocabulary tells scores from settings.
    scores: str = ""
    settings: str = ""
    ignored: str = r"|unnamed: \d+"
    name: str = "name|run|run[_ ]name"
    id: str = ""
    id_prefix: str = ""
    started: str = "start[_ ]time|created|datetime_start"
    framework: str | None = None


_WANDB = _Export(
    ("name", "state|_wandb|sweep", "created|runtime|_wandb"),
    ignored=r"|unnamed: \d+|notes|user|tags|runtime|sweep|_.+|group|job type|hostname|commit"
    r"|github|description|end time|updated|gpu (?:count|type)|id",
)
# W&B leaves out the columns that its page hides, but always quotes each cell, numbers too.
_WANDB_OPENING = r'"Name"(?>,"[^"]*+")++\n"[^"]*+"(?>,"[^"]*+")++\n'
_EXPORTS = (
    # mlflow.search_runs
    _Export(
        ("run_id", r"(?:metrics|params)\..+"),
        r"metrics\.(.+)",
        r"params\.(.+)",
        name=r"tags\.mlflow\.run_?name",
        id="run_id",
        id_prefix="mlflow:",
    ),
    # The same, without the prefixes
    _Export(
        ("run_id", "experiment_id", "status"),
        ignored=r"|unnamed: \d+|experiment_id|artifact_uri|end_time|(?:tags\.)?mlflow\..+",
        name=r"(?:tags\.)?mlflow\.run_?name|run_name",
        id="run_id",
        id_prefix="mlflow:",
    ),
    # MLflow's download button
    _Export(
        ("run id", "source type", "status"),
        ignored="|duration|source type|source name|user|mlflow\\..+",
        id="run id",
        id_prefix="mlflow:",
    ),
    # W&B's download button, and its API's example of an export
    _WANDB,
    _WANDB._replace(needs=("name|state", "created", "runtime")),
    _Export(("name", "summary", "config"), ignored=r"|unnamed: \d+|_.+"),
    # scikit-learn's cv_results_
    _Export(
        ("mean_test_.+", "param_.+|params"),
        r"((?:mean|std|split\d+)_(?:test|train)_.+|mean_(?:fit|score)_time)",
        r"param_(.+)",
        framework="scikit-learn",
    ),
    # Optuna's trials_dataframe
    _Export(
        ("number", "values?(?:_.+)?", "params_.+"),
        r"(value|values_.+)|user_attrs_(.+)",
        r"params_(.+)",
        framework="optuna",
    ),
)
_NEEDED = re.compile("|".join(need for export in _EXPORTS for need in export.needs), re.IGNORECASE)
# These columns hold a printed dict.
_NESTED = ("summary", "config", "params")


def claims(source: Source) -> bool:
    return source.is_text and source.shared(_find_header) is not None


def read(source: Source, out: Output, slot: str = "") -> None:
    """With `--as`, any table is taken for a list of runs."""
    export, dialect = source.shared(_find_header) or (_Export(), next(_headers(source), None))
    if dialect is None:
        raise NotARun("not a table")
    text = unix_lines(source.text()).split("\n", dialect.header_line)[-1]
    has_commas = decimal_mark(dialect, text) is numbers.Decimals.COMMA
    rows = csv.reader(io.StringIO(text), delimiter=dialect.separator)
    runs: list[dict[str, str]] = []
    try:
        for number, row in enumerate(row for row in rows if any(map(str.strip, row))):
            if number >= _MOST_RUNS:
                raise OverLimit(f"more than {_MOST_RUNS:,} runs in one table")
            if len(row) < len(dialect.names):
                out.warn(f"row {number + 1} has too few cells, and was left out")
                continue
            cells = {
                name: cell.replace(",", ".") if has_commas and _is_local_number(cell) else cell
                for name, cell in zip(dialect.names, row, strict=False)
                if cell.strip()
            }
            if _is_of_a_run(cells):
                runs.append(cells)
            else:
                out.note(f"row {number + 1} is a heading or a total, and was left out")
    except csv.Error as error:
        out.warn(f"the table is damaged: {error}")
    if not runs:
        raise NotARun("a table of runs with no rows")
    above = slot or without_extension(source.name)
    for number, (cells, start) in enumerate(zip(runs, _starts(export, runs, out), strict=True)):
        _report(export, cells, out, above, number).describe(started_at=start)


def _starts(export: _Export, runs: list[dict[str, str]], out: Output) -> list[float | None]:
    """Read together, since one row may settle the order of day and month for all."""
    cells = pa.array(
        [next((run[name] for name in run if _is(export.started, name)), None) for run in runs],
        pa.string(),
    )
    seconds = None
    if cells.null_count < len(cells):
        figures = numbers.in_cells(cells)
        if figures.null_count == cells.null_count:
            sample = figures.drop_null()[0].as_py()
            seconds = times.in_numbers(figures.to_numpy(False), sample, are_dates=True)
        else:
            seconds = times.in_cells(cells).seconds
        if seconds is None:
            out.note("start times were left out: write them as YYYY-MM-DD")
    if seconds is None:
        return [None] * len(runs)
    return [None if math.isnan(start) else start for start in seconds.tolist()]


def _headers(source: Source) -> Iterator[Dialect]:
    lines = unix_lines(source.head_text).split("\n", _TITLE_LINES)[:-1]
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        separator = max(",;\t", key=line.count)
        if separator in line and len(line) < limits.DISTINCT_KEYS:
            names = [name.strip() for name in next(csv.reader([line], delimiter=separator))]
            yield Dialect(separator, names, number)


def _find_header(source: Source) -> tuple[_Export, Dialect] | None:
    if not source.name.lower().endswith((".csv", ".tsv")):
        return None
    for dialect in _headers(source):
        # Someone may have made `Mean Test Score` of `mean_test_score`.
        as_written = [
            name.lower().replace(" ", "_") if " " in name else name for name in dialect.names
        ]
        for names in (dialect.names, as_written):
            if export := _export_with(names):
                return export, Dialect(dialect.separator, names, dialect.header_line)
        if dialect.header_line == 1 and re.match(_WANDB_OPENING, source.head_text):
            has_score = any(is_outcome(name, strictly=True) for name in dialect.names)
            if has_score and not counters_among(dialect.names):
                return _WANDB, dialect
    return None


def _export_with(names: list[str]) -> _Export | None:
    telling = list(filter(_NEEDED.fullmatch, names))
    for export in _EXPORTS if telling else ():
        if all(any(_is(need, name) for name in telling) for need in export.needs):
            return export
    return None


def _is_of_a_run(cells: dict[str, str]) -> bool:
    """Not the header again, a row of units or one of totals."""
    filled = [cell.strip() for cell in cells.values()]
    has_digits = any(re.search(r"\d", cell) for cell in filled)
    is_header = filled == list(cells)
    return has_digits and not is_header and not _is(_TOTALS, filled[0])


def _report(export: _Export, cells: dict[str, str], out: Output, above: str, number: int) -> RunLog:
    def take(pattern: str) -> str | None:
        column = next((name for name in cells if pattern and _is(pattern, name)), None)
        return None if column is None else cells.pop(column).strip()

    run_id, name = take(export.id), take(export.name)
    status, started = take("status|state"), take(export.started)
    # A later export lists new runs first, so the row's number is the last choice.
    slot = run_id or (f"{above}/{name}/{started}" if name and started else f"{above}/{number}")
    log = out.run(f"{slot}/{number}" if slot in out.logs else slot)
    log.place(name=name or f"{above}/{number}", tracker_id=run_id and export.id_prefix + run_id)
    log.describe(
        framework=export.framework,
        status=_STATUSES.get(words.spaced(normalize("NFKC", status or ""))),
    )
    for column in _report_cells(export, cells, log):
        out.warn(
            f"run {number}: {cells[column][:40]!r} in {column!r} is no number, and is left out"
        )
    return log


def _report_cells(export: _Export, cells: dict[str, str], log: RunLog) -> list[str]:
    """Returns the columns whose scores could not be read."""
    unread = []
    scores: dict[str, float] = {}
    settings: dict[str, Any] = {}
    for column, cell in cells.items():
        figure = numbers.in_text(cell)
        if figure is not None:
            cell = numbers.in_ascii(cell)
        if column in _NESTED and isinstance(held := parse_value(cell), dict):
            held = {key: value for key, value in held.items() if not _is(export.ignored, str(key))}
            if column == "summary":
                scores |= {k: v for k, v in held.items() if type(v) in (int, float)}
            else:
                settings |= held
        elif export.scores:
            if (found := _is(export.scores, column)) and figure is not None:
                scores[found[found.lastindex or 0]] = figure
            elif found and not _is("user_attrs_.+", column):
                unread += [column] if cell.strip().lower() not in BLANKS else []
            elif found := _is(export.settings, column):
                settings.setdefault(found[1], parse_value(cell))
        elif _is(export.ignored, column) or cell == "-":
            continue
        elif figure is not None and _is_score(column):
            scores[column] = figure
        else:
            settings[column] = parse_value(cell)
    log.config(settings)
    for key in scores:
        # scikit-learn negates its losses, so that more is always better.
        if export.framework == "scikit-learn" and key.startswith(("mean_test", "mean_train")):
            log.define(key, direction="max")
    log.record(scores, phase="summary")
    return unread


def _is_score(column: str) -> bool:
    """W&B and MLflow put settings and scores side by side, and only their names differ."""
    # The Trainer's `train/learning_rate` is its last rate, not its setting.
    if "/" in column and words.split_named(column.partition("/")[0]):
        return True
    is_logged = "/" in column or has_phase(column)
    return is_outcome(column) or (is_logged and not words.has(column, "knob", "weak_knob"))


def _is(pattern: str, name: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, name, re.IGNORECASE)


def _is_local_number(cell: str) -> bool:
    return "." not in cell and numbers.in_text(cell.replace(",", ".")) is not None
