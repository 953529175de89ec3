"""SwanLab run folders: a .swanlab file of records or, before that, files for each metric."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any
from urllib.parse import unquote

from runlake_ingest.errors import NotARun, Unreadable
from runlake_ingest.output import Output, RunLog
from runlake_ingest.readers.shared.json_objects import object_in, objects_by_line
from runlake_ingest.readers.shared.sqlite import columns_of, connected
from runlake_ingest.readers.trackers.common.chunks import FIRST_RECORD, Records
from runlake_ingest.readers.trackers.common.curves import curve_of, report_curves
from runlake_ingest.readers.trackers.common.protobuf import Field, Malformed
from runlake_ingest.readers.trackers.common.series import Label
from runlake_ingest.source import Source
from runlake_ingest.text import numbers, times
from runlake_ingest.text.yaml_text import parse_yaml

_MAGIC = b":SWL"
_RUN_FOLDER = r"(.*/run-\d{8}_\d{6}-[^/]+)/"
_SERIES = re.compile(rf"{_RUN_FOLDER}logs/(.+)/\d+\.(?i:json|log)")
_CONFIG = re.compile(rf"{_RUN_FOLDER}files/config\.(?i:yaml)")
_OWN_FILES = re.compile(rf"{_RUN_FOLDER}(?:logs/.+/_summary|files/swanlab-metadata)\.json")
# The dashboard's database, above the run folders.
_BOARD = "runs.swanlab"
_START, _FINISH, _COLUMN, _SCALAR = 10, 11, 12, 13
_STATES = {1: "finished", 2: "failed"}
_BOARD_STATES = {1: "finished", -1: "failed"}
_SYSTEM_COLUMN = 2
_TRAINER_STEP = "train/global_step"

Point = tuple[int, float, float]


def _reader_for(source: Source) -> Callable[[Source, Output], None] | None:
    if source.head.startswith(_MAGIC):
        return _read_records
    if _SERIES.fullmatch(source.path) and '"index"' in source.head_text:
        return _read_series
    if _CONFIG.fullmatch(source.path) and "\n  sort: " in source.head_text:
        return _read_config
    return _pass_over if source.name == _BOARD or _OWN_FILES.fullmatch(source.path) else None


def claims(source: Source) -> bool:
    return _reader_for(source) is not None


def read(source: Source, out: Output) -> None:
    if (reader := _reader_for(source)) is None:
        raise NotARun("not a file of a SwanLab run")
    reader(source, out)


def _pass_over(source: Source, out: Output) -> None:
    out.note("SwanLab's own bookkeeping")


def _join_run(out: Output, folder: str) -> RunLog:
    log = out.run()
    log.place(role="member", folder=folder)
    return log


def _read_config(source: Source, out: Output) -> None:
    document = parse_yaml(source.text())
    entries = document.items() if isinstance(document, dict) else ()
    folder = posixpath.dirname(source.folder)
    log = _join_run(out, folder)
    # A run that logged nothing has only this file to take its name.
    _look_up(source.sibling(f"../../{_BOARD}"), folder, "", log)
    log.config({key: entry.get("value") for key, entry in entries if isinstance(entry, dict)})


class _Run:
    """Takes the records of a .swanlab file, which are protobuf since 0.8 and JSON before."""

    def __init__(self, log: RunLog) -> None:
        self._log = log
        self._points: dict[str, list[Point]] = defaultdict(list)
        self._system: set[str] = set()
        log.describe(status="incomplete", at=0)

    def add_message(self, record: Field) -> None:
        for number, body in record.fields():
            if number == _SCALAR:
                value = stored.double() if (stored := body.get(5, 1)).raw() else 0.0
                point = body.get(2).integer(), value, _seconds(body.get(4))
                self._points[body.get(1).text()].append(point)
            elif number == _COLUMN and body.get(1).integer() == _SYSTEM_COLUMN:
                self._system.add(body.get(3).text())
            elif number == _START:
                project, name, group, run_id = (body.get(n).text() for n in (1, 4, 7, 10))
                tags = [tag.text() for tag in body.every(6)] + [f"group:{group}"] * bool(group)
                self._log.place(tracker_id=f"swanlab:{project}/{run_id}", project=project or None)
                self._log.place(name=name or None)
                self._log.describe(started_at=_seconds(body.get(12)), tags=tags or None, at=0)
            elif number == _FINISH:
                status = _STATES.get(body.get(1).integer())
                self._log.describe(status=status, ended_at=_seconds(body.get(3)), at=0)
                if status == "failed":
                    self._log.event("crash", body.get(2).text().strip().rpartition("\n")[2], at=0)

    def add_object(self, kind: object, body: dict[str, Any]) -> None:
        if kind == "Scalar" and (point := _point(body.get("metric"))):
            self._points[body["key"]].append(point)
        elif kind == "Column" and body.get("cls") == "SYSTEM":
            self._system.add(body["key"])
        elif kind == "Project":
            self._log.place(project=body.get("name"))
        elif kind == "Experiment":
            run_id = body.get("id")
            self._log.place(name=body.get("name"), tracker_id=run_id and f"swanlab:{run_id}")
            self._log.describe(tags=body.get("tags") or None, at=0)
        elif kind == "Footer":
            status = "finished" if body.get("success") else "failed"
            self._log.describe(status=status, ended_at=times.in_text(body.get("create_time")), at=0)

    def finish(self) -> None:
        # Hugging Face's callback logs its step as a metric, beside SwanLab's count of calls.
        steps = {call: int(step) for call, step, _ in self._points.pop(_TRAINER_STEP, ())}
        curves = {
            key: curve_of([(steps.get(call, call), value, time) for call, value, time in points])
            if steps and key not in self._system
            else curve_of(points)
            for key, points in self._points.items()
        }
        report_curves(self._log, curves, labels=dict.fromkeys(self._system, Label("aux")))


def _read_records(source: Source, out: Output) -> None:
    run = _Run(_join_run(out, source.folder))
    with source.open() as stream:
        for batch in Records(stream, source.head, FIRST_RECORD, out.warn):
            for start, end, at in zip(*(a.tolist() for a in batch[1:]), strict=True):
                try:
                    if batch.data[start : start + 1] != b"{":
                        run.add_message(Field(batch.data, start, end))
                    elif record := object_in(batch.data[start:end]):
                        run.add_object(record.get("model_type"), record.get("data") or {})
                except Malformed:
                    out.warn(f"the record at byte {at} is malformed and was left out")
    run.finish()


def _read_series(source: Source, out: Output) -> None:
    """A thousand points of one metric: a JSON document, or later an object on each line."""
    found = _SERIES.fullmatch(source.path)
    assert found is not None
    folder, name = found.groups()
    up = "../" * (name.count("/") + 2)
    log = _join_run(out, folder)
    if source.sibling(f"{up}backup.swanlab"):
        out.note("repeats the .swanlab file beside it")
        return
    key, is_system = _look_up(source.sibling(f"{up}../{_BOARD}"), folder, name, log)
    if key.isdigit():
        out.doubt("unread", f"{_BOARD} is missing or lacks it, so this metric is named {key!r}")
    whole = (object_in(source.text()) or {}).get("data")
    lines = (row for block in objects_by_line(source, out) for _, row in block)
    rows = whole if isinstance(whole, list) else lines
    curve = curve_of(list(filter(None, map(_point, rows))))
    report_curves(log, {key: curve}, labels={key: Label("aux")} if is_system else None)


def _look_up(board: Source | None, folder: str, name: str, log: RunLog) -> tuple[str, bool]:
    """The metric that a folder stands for, and whether it is the system's. Describes the run."""
    key, is_system = unquote(name), 0
    try:
        with connected(board) if board else nullcontext() as database:
            if database is None or "run_id" not in columns_of(database, "experiment"):
                return key, False
            query = (
                "select e.id, e.name, e.status, p.name from experiment e "
                "join project p on p.id = e.project_id where e.run_id = ?"
            )
            for number, title, state, project in database.execute(
                query, [posixpath.basename(folder)]
            ):
                log.place(name=title, project=project)
                log.describe(status=_BOARD_STATES.get(state), at=0)
                if "folder" in columns_of(database, "tag"):
                    tags = "select name, system from tag where experiment_id = ? and folder = ?"
                    key, is_system = database.execute(tags, [number, name]).fetchone() or (key, 0)
    except Unreadable:
        pass  # The folder's own name must do.
    return key, bool(is_system) or key.startswith("__swanlab__")


def _point(row: Any) -> Point | None:
    """None for media, whose data is a file's name."""
    if not isinstance(row, dict):
        return None
    step, value = (numbers.in_text(str(row.get(name))) for name in ("index", "data"))
    if step is None or value is None:
        return None
    return int(step), value, times.in_text(row.get("create_time")) or float("nan")


def _seconds(stamp: Field) -> float:
    return stamp.get(1).integer() + stamp.get(2).integer() / 1e9
