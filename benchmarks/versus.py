"""runlake beside the other ways to do the same work."""

import json
import sqlite3
import statistics
import sys
import tempfile
import timeit
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from library_share import library_share
from measure import PEERS, Bench, agree
from workloads import made

import runlake

LOSS = "select count(loss), sum(loss) from steps"
SMALL_QUERY = "select count(*) from runs"


def _compare(bench: Bench, what: str, ours: float, theirs: float, target: float | None) -> None:
    ratio = theirs / ours
    figures = f"{ours:.3g} s against {theirs:.3g} s: {ratio:.1f}x"
    bench.report(
        what, figures, f"{target:g}x" if target else "", ratio >= target if target else None
    )


def _without_python(bench: Bench, source: Path, ours: float, theirs: float, *flags: str) -> None:
    """The ratio if runlake made the same calls, and its own Python took no time."""
    share = library_share(source, *flags)
    what = f"Only the {share:.0%} that imports and libraries take"
    _compare(bench, what, ours * share, theirs, None)


def _floor(bench: Bench, source: Path, warehouse: Path, theirs: float) -> None:
    """The ratio if an ingest only parsed and wrote. See `peers/floor.py`."""
    with tempfile.TemporaryDirectory(dir=bench.work) as folder:
        for path in warehouse.glob("[a-z]*/*/*.parquet"):
            schema = pq.read_schema(path)
            texts = [field.name for field in schema if field.type == pa.string()]
            file = pq.ParquetFile(path, read_dictionary=texts)
            copy = Path(folder, path.parent.parent.name, f"{path.stem}.arrows")
            copy.parent.mkdir(exist_ok=True)
            if file.metadata.num_rows:
                with pa.ipc.new_stream(copy, file.schema_arrow) as stream:
                    for group in range(file.num_row_groups):
                        stream.write_table(file.read_row_group(group))
        least = bench.time(sys.executable, PEERS / "floor.py", source, folder)
    _compare(bench, "Its floor: the libraries' parsing and writing", least.seconds, theirs, None)
    with tempfile.TemporaryDirectory(dir=bench.work) as nothing:
        idle = bench.time(sys.executable, PEERS / "floor.py", nothing, nothing).seconds
    start_up = bench.ingest(made(bench.work, "ten-points"))[0].seconds
    what = f"The same with the {start_up:.2f} s of an ingest of ten points, not its {idle:.2f} s"
    _compare(bench, what, least.seconds - idle + start_up, theirs, None)


def rust_loader(bench: Bench) -> None:
    from peers.rust_loader import load

    source = made(bench.work, "events-subset")
    ours, warehouse = bench.ingest(source)
    loads = [load(source) for _ in range(bench.repeats)]
    agree(bench.answer(warehouse, LOSS)[0], loads[0][1], "Rust loader")
    theirs = statistics.median(seconds for seconds, _ in loads)
    _compare(bench, "Event files, against TensorBoard's Rust loader", ours.seconds, theirs, 1.5)
    _without_python(bench, source, ours.seconds, theirs)
    _floor(bench, source, warehouse, theirs)


def _scripts(
    workload: str, what: str, peers: dict[str, tuple[str, float | None]], bench: Bench
) -> None:
    source = made(bench.work, workload)
    ours, warehouse = bench.ingest(source)
    for script, (name, target) in peers.items():
        # tbparse takes minutes.
        times = 1 if name == "tbparse" else 0
        command = (sys.executable, PEERS / f"{script}.py", source, bench.work / "peer.parquet")
        theirs = bench.time(*command, times=times)
        agree(bench.answer(warehouse, LOSS)[0], json.loads(theirs.output), name)
        _compare(bench, f"{what}, against {name}", ours.seconds, theirs.seconds, target)
        if script in ("json_pandas", "regex_pandas"):
            _without_python(bench, source, ours.seconds, theirs.seconds)
            _floor(bench, source, warehouse, theirs.seconds)


def _against_release(
    bench: Bench, what: str, source: Path, target: float | None, answer: str, *flags: str
) -> tuple[float, float] | None:
    """The CPU time of both, which take turns since the machine's speed drifts."""
    if bench.release is None:
        bench.report(what, "not measured: give --release", f"{target:g}x" if target else "", None)
        return None
    our_times, their_times = [], []
    for _ in range(bench.repeats):
        timing, former = bench.ingest(source, 1, flags=flags, by_release=True)
        their_times.append(timing.cpu_seconds)
        timing, warehouse = bench.ingest(source, 1, flags=flags)
        our_times.append(timing.cpu_seconds)
    ours, theirs = statistics.median(our_times), statistics.median(their_times)
    found = bench.answer(warehouse, answer)
    if lost := [row for row in bench.answer(former, answer) if row not in found]:
        sys.exit(f"{what}: only the release gives {str(lost)[:400]}")
    what = f"{what}, CPU time, against the release"
    _compare(bench, what, ours, theirs, target)
    return ours, theirs


def corpus(bench: Bench) -> None:
    """Readings have been mended since the release, so only which files give points must agree."""
    what = "A corpus of real logs"
    if bench.corpus is None:
        bench.report(what, "not measured: give --corpus", "2x", None)
        return
    logs = "select distinct path from sources where points > 0"
    source, flags = bench.corpus.resolve(), ("--exclude", "case.json")
    if times := _against_release(bench, what, source, 2, logs, *flags):
        _without_python(bench, source, *times, *flags)


def _releases(workload: str, what: str, target: float | None, bench: Bench) -> None:
    losses = "select count(loss), round(sum(loss), 3) from steps"
    _against_release(bench, what, made(bench.work, workload), target, losses)


def _warm(ask: Callable[[], list[Any]], times: int) -> tuple[float, list[list[Any]]]:
    rows = [list(row) for row in ask()]
    return statistics.median(timeit.repeat(ask, number=1, repeat=times)), rows


def mlflow(bench: Bench) -> None:
    database = made(bench.work, "mlflow") / "mlflow.db"
    lake = runlake.open(bench.ingest(made(bench.work, "tenth"), times=1)[1])
    best = """select run, summaries.min as best, configs.value
        from summaries join configs using (run)
        where metric = 'loss' and configs.key = 'lr' order by best, run"""
    from_points = """select run, best, configs.value
        from (select run, min(value) as best from metrics where metric = 'loss' group by run)
        join configs using (run) where key = 'lr' order by best, run"""
    in_mlflow = """select name, best, params.value
        from (select run_uuid, min(value) as best from metrics
              where key = 'train/loss' group by run_uuid)
        join params using (run_uuid) join runs using (run_uuid)
        where key = 'lr' order by best, name"""
    with closing(sqlite3.connect(database)) as store:
        theirs, expected = _warm(lambda: store.execute(in_mlflow).fetchall(), bench.repeats)

    def compare(what: str, query: str, target: float | None) -> None:
        ours, rows = _warm(lambda: lake.sql(query).fetchall(), 5 * bench.repeats)
        agree(rows, expected, what)
        _compare(bench, f"{what}, warm, against MLflow's SQLite", ours, theirs, target)

    compare("Best value of each run joined to a setting", best, 50)
    compare("The same from the points, without `summaries`", from_points, None)


def small_query(bench: Bench) -> None:
    time_small_query(bench, bench.ingest(made(bench.work, "events"), times=1)[1], "A small query")


def time_small_query(bench: Bench, warehouse: Path, what: str) -> None:
    """In turns, since the machine's speed drifts by more than the two differ."""
    bare = (sys.executable, "-c", "import duckdb; duckdb.sql('select 1').fetchall()")
    pairs = [
        (bench.query(warehouse, SMALL_QUERY, 1).seconds, bench.time(*bare, times=1).seconds)
        for _ in range(7 * bench.repeats)
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    figures = f"{ours:.3f} s against bare DuckDB's {theirs:.3f} s: {ours / theirs:.2f} times"
    bench.report(what, figures, "at most 1.2", ours <= 1.2 * theirs)


_REGEX: dict[str, tuple[str, float | None]] = {"regex_pandas": ("regex + pandas", 6)}
_NOISY = "250 MB with one {} line in 2,000"
CASES = {
    "corpus": corpus,
    "dataset": partial(_releases, "beside-dataset", "One run beside a dataset", 15),
    "noisy-megatron": partial(_releases, "noisy-megatron", _NOISY.format("Megatron"), 3),
    "noisy-home-made": partial(_releases, "noisy-home-made", _NOISY.format("home-made"), 3),
    "progress-bars": partial(_releases, "progress-bars", "A bar drawn 500,000 times", None),
    "many-ranks": partial(_releases, "many-ranks", "Eight ranks, 50,000 steps each", None),
    "rust-loader": rust_loader,
    "tbparse": partial(_scripts, "events-subset", "Event files", {"with_tbparse": ("tbparse", 50)}),
    "trainer-states": partial(
        _scripts,
        "trainer-states",
        "Trainer states",
        {"json_pandas": ("json + pandas", 4), "duckdb_json": ("DuckDB's read_json", None)},
    ),
    "fairseq": partial(_scripts, "fairseq", "fairseq logs", _REGEX),
    "megatron": partial(_scripts, "megatron", "Megatron logs", _REGEX),
    "home-made": partial(
        _scripts, "home-made", "1M home-made lines", {"own_regex": ("a script written for them", 1)}
    ),
    "wandb": partial(_scripts, "wandb", ".wandb files", {"with_wandb": ("the wandb package", 2)}),
    "mlflow": mlflow,
    "small-query": small_query,
}
