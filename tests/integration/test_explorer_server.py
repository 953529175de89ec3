"""Whom `runlake ui` answers, and what it lets them do."""

import json
import select
import socket
import time
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlsplit

import pytest

import runlake
from browsing import served
from runlake.cli.main import main
from runlake.config import Config
from support import ENDLESS_QUERY, REPOSITORY, ingested

LOGS = REPOSITORY / "examples" / "logs" / "sgd"


class Client:
    def __init__(self, url):
        parts = urlsplit(url)
        self.host, self.port, [self.token] = (
            parts.hostname,
            parts.port,
            parse_qs(parts.query)["token"],
        )

    def send(self, path, body=None, **headers):
        connection = HTTPConnection(self.host, self.port, timeout=120)
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        return connection

    def ask(self, path, body=None, **headers):
        response = self.send(path, body, **headers).getresponse()
        return response.status, response.read().decode()

    def query(self, sql):
        answer = json.loads(self.ask("/api/query", {"sql": sql})[1])
        return answer.get("error") or answer["rows"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def client(folder):
    with served("-w", ingested(folder, LOGS).url, cwd=folder) as url:
        yield Client(url)


@pytest.mark.parametrize("path", ["/", "/api/head", "/api/query"])
def test_only_the_printed_url_is_answered(client, path):
    body = {"sql": "from runs"} if path == "/api/query" else None
    assert client.host == "127.0.0.1"
    assert client.ask(path, body)[0] == 200
    assert client.ask(f"{path}?token={client.token}", body, Authorization="")[0] == 200
    assert client.ask(path, body, Host="localhost:9", Origin="http://localhost:9")[0] == 200
    for headers in (
        {"Authorization": ""},
        {"Authorization": "Bearer é"},
        {"Host": "example.invalid"},
        {"Host": "localhost.example.invalid"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
    ):
        status, text = client.ask(path, body, **headers)
        assert (status, "sgd" in text) == (403, False), headers


def test_sql_neither_writes_nor_leaves_the_warehouse(client, folder):
    (folder / "mine.csv").write_text("a\n1\n")
    before = sorted(folder.rglob("*"))
    assert "no other file" in client.query(f"from '{folder}/mine.csv'")
    assert "only reads" in client.query("copy runs to 'runs.csv'")
    assert "only reads" in client.query("load json")
    condition = {"condition": "(select a from 'mine.csv') = 1", "scores": []}
    assert "no other file" in client.ask("/api/matching", condition)[1]
    assert sorted(folder.rglob("*")) == before


def test_a_query_that_takes_too_much_memory_is_ended(client):
    # DuckDB's own limit does not count this text.
    assert "400 MB" in client.query(
        "select length(repeat('x', n)) from range(900000000, 900000001) t(n)"
    )
    assert client.query("select run from runs") == [["sgd"]]


def test_a_long_plan_on_few_rows_is_not_taken_for_a_large_query(client):
    thrice = " union all ".join(["from findings where run = 'sgd'"] * 3)
    once = client.query("select kind from findings")
    assert client.query(f"select kind from ({thrice}) order by 1") == sorted(once * 3)


def test_an_outline_that_was_begun_for_a_page_is_never_stale(tmp_path, logs):
    (logs / "a.csv").write_text("step,loss\n1,2\n2,1\n")
    lake = ingested(tmp_path, logs)
    with served("-w", lake.url) as url:
        client = Client(url)
        client.ask("/")
        time.sleep(1)
        (logs / "b.csv").write_text("step,loss,reward\n1,3,0\n2,1,5\n")
        ingested(tmp_path, logs)
        assert "train/reward" in client.ask("/api/outline", {"runs": None})[1]


def test_hanging_up_ends_a_query(client):
    # As many as may run at once, so that the next query starts only if one has ended.
    endless = [client.send("/api/query", {"sql": ENDLESS_QUERY}) for _ in range(2)]
    assert client.ask("/api/head")[0] == 200
    answered, _, _ = select.select([connection.sock for connection in endless], [], [], 1)
    assert not answered
    for connection in endless:
        connection.close()
    assert client.query("select 1") == [[1]]


def test_a_bad_request_gets_a_message(client):
    assert client.ask("/api/nothing", {"a": 1}) == (
        404,
        '{"error": "There is no view \'nothing\'."}',
    )
    assert "missing required field `metric`" in client.ask("/api/curves", {"runs": []})[1]
    assert "Nearest: runs" in client.query("from run")


def test_a_warehouse_in_a_bucket(minio, tmp_path):
    url = minio.new_bucket() + "/lake"
    runlake.open(url, Config(storage=minio.storage)).ingest(LOGS)
    options = minio.storage["s3"]
    lines = [f"{name} = {json.dumps(options[name])}" for name in ("key", "secret", "endpoint_url")]
    (tmp_path / "runlake.toml").write_text("\n".join(["[storage.s3]", *lines]))
    with served("-w", url, cwd=tmp_path) as address:
        client = Client(address)
        assert client.query("select count(loss) from steps") == [[60]]
        assert "no other file" in client.query(f"from '{url}/runs/*/*.parquet'")


def test_what_cannot_be_served_is_said_at_once(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, status, message in (
            (["-w", tmp_path / "none", "--port", 0], 1, "no warehouse at"),
            (["--from", tmp_path / "none"], 1, "no such file or folder"),
            (["--from", tmp_path, "-w", tmp_path], 2, "in place of a warehouse"),
            (["--from", tmp_path, "--port", taken.getsockname()[1]], 1, "is in use"),
        ):
            assert main(["ui", *map(str, arguments)]) == status
            printed = capsys.readouterr()
            assert (printed.out, message in printed.err) == ("", True)
