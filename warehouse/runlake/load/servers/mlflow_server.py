"""An MLflow tracking server, through its REST API.

MLflow's own package sends the requests, so its settings for credentials, TLS and retries hold.
The replies are decoded here, which is several times faster than through its protobuf classes.
"""

import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any
from urllib.parse import parse_qs, unquote

import msgspec

from runlake.errors import RunlakeError
from runlake.load.servers.remote import RemoteRun, missing_extra, stamp_of
from runlake_ingest.files.filesystems import public_url
from runlake_ingest.files.scratch import scratch_file
from runlake_ingest.readers.trackers.mlflow import PULLED_SCHEMA

_PREFIX = "mlflow+"
_LISTED_AT_ONCE = 1_000
_POINTS_AT_ONCE = 25_000
# Until a server has answered once, a mistyped address is likelier than an outage.
_FIRST_RETRIES = 3
_FIRST_PERIOD_SECONDS = 600


class _NotFound(RunlakeError):
    pass


class _Point(msgspec.Struct, gc=False):
    value: float = 0.0
    timestamp: int = 0
    step: int = 0


class _History(msgspec.Struct):
    metrics: list[_Point] = []
    next_page_token: str = ""


# Not strict, since NaN comes as text.
_HISTORY = msgspec.json.Decoder(_History, strict=False)


def list_runs(url: str) -> tuple[str, list[RemoteRun]]:
    """The server's URL and its runs, or those of the experiment that `url` names."""
    address, _, query = url.partition("?")
    wanted = next(iter(parse_qs(query).get("experiment", ())), None)
    server = _Server(address)
    try:
        experiments = server.experiments()
    except _NotFound:
        # A server may be mounted under a path, so only now is the last name an experiment's.
        address, _, last = address.rstrip("/").rpartition("/")
        if wanted or address.endswith("/"):
            raise
        server, wanted = _Server(address), unquote(last)
        experiments = server.experiments()
    if wanted is not None:
        experiments = [_named(experiments, wanted)]
    return server.label, [run for experiment in experiments for run in server.runs(experiment)]


def _named(experiments: list[dict[str, Any]], wanted: str) -> dict[str, Any]:
    for field in ("name", "experiment_id"):
        for experiment in experiments:
            if experiment.get(field) == wanted:
                return experiment
    names = ", ".join(sorted(experiment["name"] for experiment in experiments)[:20])
    raise RunlakeError(f"no experiment is named {wanted!r}; there are: {names}")


def _idle_period(run: dict[str, Any]) -> int:
    """Goes up by one each time that the run has been idle four times as long.

    A point below a metric's highest step changes nothing in the listing. So an unchanged run is
    fetched again too, ever more seldom.
    """
    times = [run["info"].get(name) for name in ("start_time", "end_time")]
    times += [metric.get("timestamp") for metric in run.get("data", {}).get("metrics", ())]
    idle = time.time() - max(int(each or 0) for each in times) / 1000
    return math.ceil(math.log(max(idle / _FIRST_PERIOD_SECONDS, 1), 4))


class _Server:
    def __init__(self, address: str) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        try:
            from mlflow.environment_variables import MLFLOW_HTTP_REQUEST_MAX_RETRIES
            from mlflow.utils.credentials import get_default_host_creds
        except ImportError as error:
            raise missing_extra("mlflow") from error

        self.label = public_url(address)
        self._login = get_default_host_creds(address[len(_PREFIX) :])
        usual = MLFLOW_HTTP_REQUEST_MAX_RETRIES.get()
        self._retries: int | None = min(_FIRST_RETRIES, usual)

    def experiments(self) -> list[dict[str, Any]]:
        return list(self._search("experiments", view_type="ALL"))

    def runs(self, experiment: dict[str, Any]) -> Iterator[RemoteRun]:
        number = experiment["experiment_id"]
        for run in self._search("runs", experiment_ids=[number], run_view_type="ALL"):
            # Each metric is listed with its last point, so a new point changes the stamp.
            data = {name: sorted(map(str, items)) for name, items in run.get("data", {}).items()}
            about = experiment["name"], experiment.get("lifecycle_stage")
            path = f"{self.label}/{number}/{run['info']['run_id']}"
            stamp = stamp_of([run["info"], data, about, _idle_period(run)])
            yield RemoteRun(path, stamp, partial(self._fetch, experiment, run))

    def _search(self, kind: str, **body: Any) -> Iterator[dict[str, Any]]:
        body["max_results"] = _LISTED_AT_ONCE
        while True:
            try:
                page = msgspec.json.decode(self._call("POST", f"{kind}/search", json=body))
            except msgspec.DecodeError as error:
                raise _NotFound("the reply is not an MLflow server's; check the address") from error
            yield from page.get(kind, ())
            if not page.get("next_page_token"):
                return
            body["page_token"] = page["next_page_token"]

    def _fetch(self, experiment: dict[str, Any], run: dict[str, Any], path: str) -> None:
        """Writes the tables of MLflow's SQLite store, so that one reader serves both."""
        info, data = run["info"], run.get("data", {})
        run_id, number = info["run_id"], experiment["experiment_id"]
        times = (int(info.get(name) or 0) for name in ("start_time", "end_time"))
        about = (info.get("run_name"), info.get("status"), *times, info.get("lifecycle_stage"))
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(PULLED_SCHEMA)
            row = (number, experiment["name"], experiment.get("lifecycle_stage"))
            database.execute("insert into experiments values (?, ?, ?)", row)
            database.execute("insert into runs values (?,?,?,?,?,?,?)", (run_id, number, *about))
            for table in ("params", "tags"):
                pairs = sorted((run_id, p["key"], p.get("value", "")) for p in data.get(table, ()))
                database.executemany(f"insert into {table} values (?, ?, ?)", pairs)
            for key in sorted({metric["key"] for metric in data.get("metrics", ())}):
                points = self._history(run_id, key)
                rows = ((run_id, key, p.value, p.timestamp, p.step) for p in points)
                database.executemany("insert into metrics values (?, ?, ?, ?, ?)", rows)
            with scratch_file(path) as file:
                file.write(database.serialize())

    def _history(self, run_id: str, key: str) -> Iterator[_Point]:
        """Not from the bulk endpoints, which sample."""
        query = {"run_id": run_id, "metric_key": key, "max_results": _POINTS_AT_ONCE}
        while True:
            try:
                page = _HISTORY.decode(self._call("GET", "metrics/get-history", params=query))
            except msgspec.DecodeError as error:
                raise RunlakeError(f"the history of {key!r} came damaged: {error}") from error
            yield from page.metrics
            if not page.next_page_token:
                return
            query["page_token"] = page.next_page_token

    def _call(self, method: str, endpoint: str, **request: Any) -> bytes:
        from mlflow.exceptions import MlflowException
        from mlflow.utils.rest_utils import http_request

        try:
            reply = http_request(
                self._login, f"/api/2.0/mlflow/{endpoint}", method, self._retries, **request
            )
        except MlflowException as error:
            # Its message repeats the URL, which may hold a password.
            cause = type(error.__context__).__name__
            raise RunlakeError(f"the server does not answer ({cause}); try again later") from None
        self._retries = None
        if reply.status_code in (401, 403):
            raise RunlakeError(
                f"the server refuses access ({reply.status_code}); set MLFLOW_TRACKING_TOKEN, or "
                "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
            )
        if reply.status_code != 200:
            kind = _NotFound if reply.status_code in (404, 405) else RunlakeError
            raise kind(f"the server answers {endpoint} with {reply.status_code} {reply.reason}")
        return bytes(reply.content)
