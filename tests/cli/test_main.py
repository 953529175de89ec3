import os
import signal
import subprocess
import sys
from importlib.metadata import version

import duckdb
import pytest

from made_warehouse import two_runs
from runlake import RunlakeError
from runlake.cli.app import COMMANDS
from runlake.cli.main import main
from runlake.display.text import printable

# A shell's background job inherits an ignored SIGINT.
RUN = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "from runlake.cli.main import main; status = main(); "
)
ENDLESS = "from range(1_000_000_000_000)"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    return str(two_runs(tmp_path_factory.mktemp("two-runs")).url)


def start(url, *args, then="sys.exit(status)"):
    command = [sys.executable, "-c", RUN + then, "-w", url, *args]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_help_and_version(capsys):
    assert main(["--help"]) == main(["--version"]) == 0
    out = capsys.readouterr().out
    assert all(f"\n  {name} " in out for name in COMMANDS)
    assert out.endswith(f"runlake {version('runlake')}\n")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "Usage"),
        (["rnus"], "Did you mean 'runs'"),
        (["--nope", "runs"], "No such option: --nope"),
        (["-w"], "requires an argument"),
        (["sql", "select 1", "--format", "xml"], "xml"),
        (["sql", "select 1", "--format"], "--format"),
        (["sql", "select 1", "select 2"], "extra argument"),
        (["sql", "select 1", "--param", "x"], "NAME=VALUE"),
        (["sql", "select 1", "-f", "q.sql"], "not both"),
        (["sql", "select 1", "--from", "a", "-w", "b"], "--from"),
        (["ddl"], "See `runlake ddl --help`"),
    ],
)
def test_wrong_usage(capsys, args, message):
    assert main(args) == 2
    out, err = capsys.readouterr()
    assert message in err
    assert not out


@pytest.mark.parametrize("command", [["runs"], ["sql", "select run from runs"]])
@pytest.mark.parametrize("form", ["-w {} CMD", "CMD -w {}", "--warehouse={} CMD", "-w x CMD -w {}"])
def test_the_warehouse_goes_before_or_after_the_command(capsys, url, command, form):
    args = [
        arg for word in form.split() for arg in (command if word == "CMD" else [word.format(url)])
    ]
    assert main(args) == 0
    assert "alpha" in capsys.readouterr().out


def test_a_failure_is_a_message_unless_debugging(capsys, tmp_path):
    args = ["sql", "from runs", "-w", str(tmp_path / "none\x1b[2J")]
    assert main(args) == 1
    err = capsys.readouterr().err
    assert "no warehouse at" in err
    assert "\x1b" not in err
    assert not os.listdir(tmp_path)
    with pytest.raises(RunlakeError):
        main([*args, "--debug"])


def test_a_missing_data_file_points_to_verify(capsys, tmp_path):
    lake = two_runs(tmp_path)
    file = lake._store.head().of("steps")[-1]
    os.remove(lake._store.location(file))
    assert main(["sql", "select sum(loss) from steps", "-w", str(tmp_path)]) == 1
    assert (
        capsys.readouterr().err
        == f"runlake: {file.path} is missing; run `runlake verify --repair`\n"
    )


def test_printable():
    assert printable("a\x1b[0m\r\n\x9b\u202e é\udc80") == r"a\x1b[0m\r\n\x9b\u202e é\udc80"


def test_the_list_of_runs_imports_nothing_heavy(url):
    with start(url, "runs", then="print(*sys.modules)") as process:
        out = process.communicate(timeout=120)[0].decode().split()
    assert "lr" in out and not {"sqlglot", "pyarrow", "numpy"} & set(out)


def test_a_plain_query_imports_nothing_heavy(url):
    query = "select step, loss from steps where run = $r"
    with start(
        url, "sql", query, "--param", "r=alpha", "--format", "tsv", then="print(*sys.modules)"
    ) as process:
        out = process.communicate(timeout=120)[0].decode().split()
    assert {"3.0", "duckdb"} < set(out)
    heavy = {
        "sqlglot",
        "pyarrow",
        "numpy",
        "pandas",
        "fsspec",
        "rich",
        "pydantic",
        "runlake.cli.commands.runs",
    }
    assert not heavy.intersection(out)


def test_an_endless_result_streams_and_a_closed_pipe_is_quiet(url):
    with start(url, "sql", ENDLESS, "--format", "csv") as process:
        try:
            assert process.stdout.read(10) == b"range\n0\n1\n"
            process.stdout.close()
            assert process.wait(120) == 0
            assert process.stderr.read() == b""
        finally:
            process.kill()


def test_ctrl_c_stops_a_query(url):
    script = f"copy (select 1) to '/dev/stdout'; select max(hash(range)) {ENDLESS}"
    with start(url, "sql", script) as process:
        try:
            assert process.stdout.readline() == b"1\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            assert process.stderr.read() == b""
        finally:
            process.kill()


@pytest.mark.parametrize("args", [["sql", "select 1"], ["sql", "--nope"], ["runs", "--help"]])
def test_the_database_that_starts_ahead_is_used_or_closed(url, args, monkeypatch):
    started, connect = [], duckdb.connect

    def noted(**settings):
        started.append(connect(**settings))
        return started[-1]

    monkeypatch.setattr(duckdb, "connect", noted)
    main([*args, "-w", url])
    (database,) = started
    if args[1] == "select 1":
        assert database.sql("select current_setting('TimeZone')").fetchall() == [("UTC",)]
    else:
        with pytest.raises(duckdb.ConnectionException):
            database.execute("select 1")
