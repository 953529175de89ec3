"""MLflow's file stores (mlruns), and its SQLite stores (mlflow.db) with all runs in one file."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby, islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from runlake_ingest.errors import NotARun, Unreadable
from runlake_ingest.model.settings import flatten
from runlake_ingest.output import Output, RunLog
from runlake_ingest.readers.shared.sqlite import columns_of, connected, may_hold, rows_of
from runlake_ingest.readers.trackers.common.curves import (
    Curve,
    check_spelling,
    curve_in,
    curve_of,
    report_curves,
)
from runlake_ingest.readers.trackers.common.series import BATCH_POINTS, Label
from runlake_ingest.source import Source
from runlake_ingest.text import times
from runlake_ingest.text.python_text import parse_value
from runlake_ingest.text.yaml_text import parse_yaml
from runlake_ingest.vocabulary import words

if TYPE_CHECKING:
    from sqlite3 import Connection

_META = "meta.yaml"
_RUN_ID = r"[0-9a-f]{32}"
# The time, the value, and perhaps the step and a dataset.
_POINT = r"[ \t]*(-?\d{1,18}) +(\S+)(?: +(-?\d{1,18})(?: (.+) \S+)?)?\s*"
_RUN_META = r"(?m)^run_(?:uu)?id:\s['\"]?([\w-]++)(?s:.*)^status:\s"
_OTHER_META = (
    r"(?m)^(?:artifact_location|destination_type|digest|last_updated_timestamp|model_id|"
    r"request_id|trace_id|artifact_uri):\s"
)
# Logged models and traces have folders like a run's, with copies of its metrics.
_NOT_A_RUN = rf"/(?:models/m-|traces/tr-){_RUN_ID}/"
# The file store numbers them.
_STATUSES = {
    **dict.fromkeys(("1", "RUNNING", "5", "KILLED"), "incomplete"),
    **dict.fromkeys(("3", "FINISHED"), "finished"),
    **dict.fromkeys(("4", "FAILED"), "failed"),
}


# As much of a store as the reader needs, for one run that is fetched from a server.
PULLED_SCHEMA = """
pragma page_size = 512;
pragma application_id = 0x726C616B;
create table experiments (experiment_id, name, lifecycle_stage);
create table runs (run_uuid, experiment_id, name, status, start_time, end_time, lifecycle_stage);
create table params (run_uuid, key, value);
create table tags (run_uuid, key, value);
create table metrics (run_uuid, key, value, timestamp, step);
"""


def claims_pulled(source: Source) -> bool:
    return source.head[68:72] == b"rlak" and may_hold(source, "run_uuid")


def claims_database(source: Source) -> bool:
    return may_hold(source, "run_uuid") and not claims_pulled(source)


def read_database(source: Source, out: Output) -> None:
    with connected(source) as database:
        metric_columns = columns_of(database, "metrics")
        if "run_uuid" not in metric_columns & columns_of(database, "runs"):
            raise NotARun("a SQLite database, but not one that runlake knows")
        experiments = {row["experiment_id"]: row for row in rows_of(database, "experiments")}
        params, tags = _pairs(database, "params"), _pairs(database, "tags")
        for run in sorted(rows_of(database, "runs"), key=lambda run: run.get("start_time") or 0):
            run_id = str(run["run_uuid"])
            log = out.run(run_id)
            log.place(tracker_id=_tracker_id(run_id))
            more = _describe_run(log, run, experiments.get(run["experiment_id"], {}))
            _describe_tags(log, tags[run_id], more)
            log.config(_settings_of(params[run_id]), at=0)
        for run_id, curves in _curves(database, metric_columns):
            if run_id in out.logs:
                report_curves(out.run(run_id), curves)
    if not out.logs:
        out.note("an MLflow store with no runs")


def _curves(database: Connection, columns: set[str]) -> Iterator[tuple[str, dict[str, Curve]]]:
    """Each run's metrics. Stores from before MLflow 1.0 have no steps and no NaN."""
    step = "coalesce(step, 0)" if "step" in columns else "0 + 0"
    value = "case when is_nan then null else value end" if "is_nan" in columns else "value"
    rows = database.execute(
        f"select run_uuid, key, {step}, {value}, timestamp from metrics "
        f"order by run_uuid, key, timestamp, {step}, rowid"
    )
    for run_id, of_run in groupby(rows, itemgetter(0)):
        by_key = groupby(of_run, itemgetter(1))
        yield str(run_id), {str(key): _stored_curve(of_key) for key, of_key in by_key}


def _stored_curve(rows: Iterator[Any]) -> Curve:
    points = map(itemgetter(2, 3, 4), rows)
    pieces = map(curve_of, iter(lambda: list(islice(points, BATCH_POINTS)), []))
    curve = Curve(*map(np.concatenate, zip(*pieces, strict=True)))
    # An infinity is stored as the largest double.
    infinite = np.abs(curve.value) == sys.float_info.max
    curve.value[infinite] *= np.inf
    return curve._replace(time=times.in_milliseconds(curve.time))


def _pairs(database: Connection, table: str) -> dict[str, dict[str, str]]:
    by_run: dict[str, dict[str, str]] = defaultdict(dict)
    if columns_of(database, table):
        for run_id, key, value in database.execute(f"select run_uuid, key, value from {table}"):
            by_run[str(run_id)][str(key)] = str(value or "")
    return by_run


class _Entry(NamedTuple):
    """A file in a run's folder."""

    folder: str
    run_id: str
    kind: str
    key: str


def claims_file(source: Source) -> bool:
    """A file store has a folder for each run, with a file for each metric, parameter and tag."""
    if source.name == _META and any(
        re.search(m, source.head_text) for m in (_RUN_META, _OTHER_META)
    ):
        return True
    return bool(re.search(_NOT_A_RUN, source.path)) or source.shared(_entry) is not None


def read_file(source: Source, out: Output) -> None:
    entry = None if re.search(_NOT_A_RUN, source.path) else source.shared(_entry)
    if entry is None:
        check_spelling(source)
        _read_meta(source, out)
        return
    log = _run(out, entry.folder, entry.run_id)
    depth = entry.key.count("/") + 1
    if source.sibling("../" * depth + _META) is None:
        _describe_tags(log, {}, _describe_run(log, {}, _experiment(source, depth)))
    if entry.kind == "metrics":
        _read_metric(source, out, entry)
    elif entry.kind == "params":
        log.config(_settings_of({entry.key: source.text().rstrip("\n")}))
    else:
        _describe_tags(log, {entry.key: source.text().strip()}, [])


def _entry(source: Source) -> _Entry | None:
    # A key's slashes are folders, so `metrics/metrics/mAP` is the key `metrics/mAP`.
    for found in re.finditer(r"/(metrics|params|tags)(?=/)", source.path):
        folder, key = source.path[: found.start()], source.path[found.end() + 1 :]
        name = folder.rpartition("/")[2]
        has_id = re.fullmatch(_RUN_ID, name)
        if has_id and found[1] == "metrics" and re.match(r"\s*\d+(?: |\Z)", source.head_text):
            return _Entry(folder, name, found[1], key)
        meta = source.sibling("../" * (key.count("/") + 1) + _META)
        # A crash, or a copy, can leave a run without its meta.yaml.
        if has_id and (meta or _experiment(source, key.count("/") + 1)):
            return _Entry(folder, name, found[1], key)
        if meta and (run := re.search(_RUN_META, meta.head_text)):
            return _Entry(folder, run[1], found[1], key)
    return None


def _read_meta(source: Source, out: Output) -> None:
    found = re.search(_RUN_META, source.head_text) if source.name == _META else None
    # An experiment's runs cannot say why they lack its name, so damage must show here.
    run = _document(source) if source.name == _META else {}
    if found is None:
        out.note("describes an MLflow experiment, model or dataset, not a run")
        return
    if "model_id" in run or "creation_timestamp" in run:
        out.note("describes an MLflow model, not a run")
        return
    log = _run(out, source.folder, found[1])
    _describe_tags(log, {}, _describe_run(log, run, _experiment(source, 0)))


def _experiment(source: Source, depth: int) -> dict[str, Any]:
    """The experiment of a file that lies so many folders below its run's."""
    try:
        experiment = _document(source.sibling("../" * (depth + 1) + _META))
    except Unreadable:
        experiment = {}
    return experiment | ({"lifecycle_stage": "deleted"} if "/.trash/" in source.path else {})


def _read_metric(source: Source, out: Output, entry: _Entry) -> None:
    # Only the Trainer's keys depend on what else was logged.
    may_be_trainers = entry.key.startswith(("eval_", "train_", "total_"))
    beside = source.listed(".") if may_be_trainers else ()
    epochs = source.sibling("../" * entry.key.count("/") + "epoch", watch=True)
    epoch_curve = _epochs(epochs.text()) if epochs else None
    curve, datasets = _curve(source.blocks(), out)
    named = list(dict.fromkeys(datasets))
    if len(named) < 2:
        report_curves(out.run(), {entry.key: curve}, epochs=epoch_curve, beside=beside)
        return
    for name in named:
        rows = np.array(datasets) == name
        report_curves(
            out.run(),
            {entry.key: Curve(*(column[rows] for column in curve))},
            epochs=epoch_curve,
            beside=beside,
            labels={entry.key: _on_dataset(name)} if name else None,
        )


def _on_dataset(name: str) -> Label:
    split = words.split_named(name)
    return Label("train") if split == words.TRAIN else Label("eval", split or name)


# Each metric of a run asks for them.
@lru_cache(maxsize=1)
def _epochs(text: str) -> Curve:
    return _curve([text])[0]


def _curve(blocks: Iterable[str], out: Output | None = None) -> tuple[Curve, list[str]]:
    """The points, and the dataset that each was measured on."""
    point = re.compile(_POINT, re.ASCII).fullmatch
    datasets = []

    def parse(line: str) -> tuple[int, float, float]:
        if not (found := point(line)):
            raise ValueError(line)
        row = int(found[3] or 0), float(found[2]), int(found[1])
        datasets.append(found[4] or "")
        return row

    curve = curve_in(blocks, parse, out)
    return curve, datasets[: len(curve.step)]


def _run(out: Output, folder: str, run_id: str) -> RunLog:
    log = out.run()
    log.place(role="member", folder=folder, tracker_id=_tracker_id(run_id))
    return log


def _document(source: Source | None) -> dict[str, Any]:
    document = parse_yaml(source.text()) if source else None
    return document if isinstance(document, dict) else {}


def _tracker_id(run_id: object) -> str:
    return f"mlflow:{run_id}"


def _describe_run(log: RunLog, run: Mapping[str, Any], experiment: Mapping[str, Any]) -> list[str]:
    """Report a run's name, project, status and times. Gives the tags that follow from them."""
    name, project = run.get("run_name") or run.get("name"), experiment.get("name")
    if name:
        log.place(name=str(name))
    if project and project != "Default":
        log.place(project=str(project))
    log.describe(
        status=_STATUSES.get(str(run.get("status"))),
        started_at=_seconds(run.get("start_time")),
        ended_at=_seconds(run.get("end_time")),
        at=0,
    )
    stages = run.get("lifecycle_stage"), experiment.get("lifecycle_stage")
    return ["deleted"] if "deleted" in stages else []


def _describe_tags(log: RunLog, tags: Mapping[str, str], more: list[str]) -> None:
    """MLflow's own tags say where the run came from; the user's become `key:value`."""
    mlflows = {
        key.lower(): value for key, value in tags.items() if key.lower().startswith("mlflow.")
    }
    if name := mlflows.get("mlflow.runname"):
        log.place(name=name)
    own = flatten({key: value for key, value in tags.items() if key.lower() not in mlflows})
    # Some tools keep the author's e-mail address in a tag.
    labels = [f"{key}:{value}" if value else key for key, value, _ in own if "@" not in str(value)]
    log.describe(
        git_commit=mlflows.get("mlflow.source.git.commit") or None,
        command=mlflows.get("mlflow.source.name") or None,
        tags=[*more, *labels] or None,
        at=0,
    )


def _settings_of(params: Mapping[str, str]) -> dict[str, Any]:
    """MLflow keeps what `str` made of each value."""
    return {key: parse_value(value) for key, value in params.items()}


def _seconds(milliseconds: object) -> float | None:
    is_set = isinstance(milliseconds, int | float) and 0 < milliseconds < 2**63
    return float(times.in_milliseconds(milliseconds)) if is_set else None
