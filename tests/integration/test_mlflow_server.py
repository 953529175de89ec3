"""Pulls from a real `mlflow server` on loopback, some of them through a proxy that misbehaves."""

import math
import shutil
import sqlite3
import threading
import urllib.error
import urllib.request
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

import runlake
from mlflow_server import add_runs, serving
from runlake.config import load_config
from runlake.load.servers import mlflow_server, pull
from support import ingested, rows

MANY, LONG = 1_010, 25_100
NOW = 1_750_000_000_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    database = tmp_path_factory.mktemp("mlflow") / "mlflow.db"
    with serving(database) as address:
        client = MlflowClient(address)
        add_runs(database, client.create_experiment("many"), MANY, steps=2)
        add_runs(database, client.create_experiment("long"), 1, steps=LONG)
        add_runs(database, client.create_experiment("some"), 40, steps=3)
        yield address, client, database


class Proxy(ThreadingHTTPServer):
    """Counts the requests for points, and answers with whatever status `refuse` gives."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Forward)
        self.target, self.histories, self.refuse = target, 0, lambda request: None
        self.url = f"mlflow+http://127.0.0.1:{self.server_port}"


class Forward(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        self.server.histories += "get-history" in self.path
        status, data = self.server.refuse(self), b"{}"
        if not status:
            kind = {"Content-Type": "application/json"}
            try:
                reply = urllib.request.urlopen(
                    urllib.request.Request(self.server.target + self.path, body, kind)
                )
            except urllib.error.HTTPError as error:
                reply = error
            status, data = reply.status, reply.read()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(server, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_BACKOFF_JITTER", "0")
    with Proxy(server[0]) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy
        proxy.shutdown()


def points(lake):
    return rows(lake, "select (select count(*) from metrics), (select count(*) from superseded)")[0]


def test_more_runs_and_points_than_a_page_holds(server, tmp_path):
    seen = []
    url = f"mlflow+{server[0]}"
    lake = ingested(tmp_path, url, progress=lambda done, due: seen.append(done / due), jobs=2)
    query = "select project, count(distinct run), count(loss), max(step) from steps group by all"
    assert {("many", MANY, 2 * MANY, 1), ("long", 1, LONG, LONG - 1)} < set(rows(lake, query))
    assert seen == sorted(seen) and 0 < seen[len(seen) // 2] < seen[-1] == 1
    report = lake.ingest(url)
    assert (report.files_read, report.new, report.updated) == (0, [], [])
    assert len(report.unchanged) > MANY


def test_a_point_that_the_listing_does_not_show_arrives_too(server, tmp_path, monkeypatch):
    address, client, _ = server
    run = client.create_run(client.create_experiment("late"), NOW).info.run_id
    client.log_metric(run, "val_loss", 1.0, NOW, 200)
    for minutes, steps in ((5, [200]), (6, [200]), (11, [100, 200])):
        clock = SimpleNamespace(time=lambda minutes=minutes: NOW / 1000 + 60 * minutes)
        monkeypatch.setattr(mlflow_server, "time", clock)
        lake = ingested(tmp_path, f"mlflow+{address}/late")
        assert [step for (step,) in rows(lake, "select step from evals order by 1")] == steps
        client.log_metric(run, "val_loss", 2.0, NOW + 1, 100)


def test_a_run_arrives_whole_and_only_what_changed_is_fetched_again(server, proxy, tmp_path):
    _, client, database = server
    experiment = client.create_experiment("lr sweep")
    first, _ = (
        client.create_run(experiment, NOW, {"team": "vision"}, name).info.run_id
        for name in ("first", "idle")
    )
    losses = [2.0, math.inf, math.nan, 0.0]
    metrics = [Metric("loss", loss, NOW + step, step) for step, loss in enumerate(losses)]
    client.log_batch(first, metrics, [Param("lr", "0.01"), Param("api_key", "hunter2hunter2")])
    url = f"{proxy.url}?experiment=lr sweep"
    lake = ingested(tmp_path, url)
    lake.tag("first", "mine")

    client.log_metric(first, "loss", 0.5, NOW + 4, 4)
    lake.ingest(url)
    statuses = rows(lake, "select run, status from runs order by run")
    assert statuses == [("first", "running"), ("idle", "incomplete")]
    client.set_terminated(first)
    proxy.histories = 0
    report = lake.ingest(f"{proxy.url}/lr%20sweep")
    assert (report.updated, report.unchanged, proxy.histories) == (["first"], ["idle"], 1)
    query = "select project, status, tags, lr, api_key from runs where run = 'first'"
    expected = ("lr sweep", "finished", ["mine", "team:vision"], 0.01, "[redacted]")
    assert rows(lake, query) == [expected]
    curve = rows(lake, "select step, loss from steps order by step")
    np.testing.assert_equal(curve, list(enumerate([*losses, 0.5])))
    assert points(lake) == (5, 0)

    # The same run in the server's own database.
    copy = tmp_path / "backup.db"
    with closing(sqlite3.connect(shutil.copy(database, copy), isolation_level=None)) as store:
        store.execute("delete from runs where run_uuid != ?", [first])
    assert lake.ingest(copy).new == []
    np.testing.assert_equal(rows(lake, "select step, loss from steps order by step"), curve)
    assert rows(lake, "select restarts from runs where run = 'first'") == [(0,)]


def test_rate_limits_are_retried(proxy, tmp_path):
    asked = set()

    def refuse_once(request):
        is_new = request.path not in asked
        asked.add(request.path)
        return 429 if is_new else None

    proxy.refuse = refuse_once
    assert points(ingested(tmp_path, f"{proxy.url}/some")) == (120, 0)


def test_an_outage_keeps_what_came_and_the_next_pull_goes_on(proxy, tmp_path, monkeypatch):
    monkeypatch.setattr(pull, "BATCH_SECONDS", 0)
    proxy.refuse = lambda request: 503 if proxy.histories > 12 else None
    lake = runlake.open(tmp_path / "warehouse")
    report = lake.ingest(f"{proxy.url}/some")
    kept = len(report.new)
    assert not report.ok and 8 <= kept <= 12 and points(lake) == (3 * kept, 0)
    assert "left for the next ingest" in report.failed[-1].message

    proxy.refuse, proxy.histories = lambda request: None, 0
    assert lake.ingest(f"{proxy.url}/some").ok
    assert (proxy.histories, points(lake)) == (40 - kept, (120, 0))


def test_an_interrupt_keeps_what_came(proxy, tmp_path):
    def interrupt(done, due):
        if done > 16:
            raise KeyboardInterrupt

    proxy.refuse = lambda request: threading.Event().wait(0.1)
    lake = runlake.open(tmp_path / "warehouse")
    with pytest.raises(KeyboardInterrupt):
        lake.ingest(f"{proxy.url}/some", progress=interrupt)
    assert 0 < points(lake)[0] < 120
    lake.ingest(f"{proxy.url}/some")
    assert points(lake) == (120, 0)


def test_credentials_come_from_mlflows_settings_and_are_not_stored(proxy, tmp_path, monkeypatch):
    login = "Basic " + b64encode(b"me:swordfish").decode()
    proxy.refuse = lambda request: None if request.headers["Authorization"] == login else 401
    (tmp_path / "runlake.toml").write_text(f'[[sources]]\nurl = "{proxy.url}/some"\n')
    monkeypatch.chdir(tmp_path)
    lake = runlake.Lake(tmp_path / "warehouse", load_config())
    with pytest.raises(runlake.RunlakeError, match="MLFLOW_TRACKING_USERNAME"):
        lake.ingest()
    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "me")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "swordfish")
    assert len(lake.ingest().new) == 40
    assert lake.ingest(proxy.url.replace("://", "://me:swordfish@") + "/some", reread=True).ok
    stored = [repr(rows(lake, f"from {table}")) for table in ("runs", "sources")]
    stored += [path.read_text() for path in Path(lake.url).glob("_log/*/*")]
    assert "swordfish" not in "".join(stored)


def test_a_wrong_experiment_is_told_the_names(server, tmp_path):
    with pytest.raises(runlake.RunlakeError, match=r"no experiment is named 'lnog'.*long"):
        runlake.open(tmp_path / "warehouse").ingest(f"mlflow+{server[0]}/lnog")
