"""How runlake behaves with many runs, with many points, and on single extreme runs."""

import json
import os
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import event_files
from curves import START, settings
from measure import RUNLAKE, Bench, Timing, agree
from ray_cluster import ray_cluster
from versus import SMALL_QUERY, time_small_query
from workloads import METRICS, SCALE_STEPS, made

MEMORY_MIB = 1.5e9 / 2**20
GROWN_RUNS, GROWN_STEPS = 20, 100
SMALL_RUN_STEPS = 100
APPENDED_POINTS = 1_000
_NEW_RUN = "One new run, apart from the listing"
_SHARED_MEMORY = Path("/dev/shm")
_LISTING = """
import os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        os.stat(os.path.join(folder, name))
"""
# The command itself, which then says how long its listing took.
_TIMING_ITS_LISTING = """
import sys, time
from runlake.cli.main import main
from runlake_ingest.files import discover
listing, taken = discover.discover, []
def timed(*arguments):
    start = time.perf_counter()
    found = listing(*arguments)
    taken.append(time.perf_counter() - start)
    return found
discover.discover = timed
status = main(sys.argv[1:])
print(*taken)
sys.exit(status)
"""
_COUNTS = "select (select count(*) from runs), (select count(*) from metrics)"


class Cost(NamedTuple):
    seconds: float
    # Data, catalog, spares and commit records. On disk the mirror is links to these.
    written: int


def scale(bench: Bench) -> None:
    sizes = {"tenth": 1_000, "full": 10_000}
    seconds = {}
    for name, runs in sizes.items():
        source = made(bench.work, name)
        timing, warehouse = bench.ingest(source)
        points = runs * SCALE_STEPS * METRICS
        agree(bench.answer(warehouse, _COUNTS), [[runs, points]], name)
        seconds[name] = timing.seconds
        _report_ingest(bench, f"Ingest of {runs:,} runs, {points // 10**6}M points", timing)
        if name == "full":
            ratio = seconds["full"] / seconds["tenth"]
            bench.report(
                "Ten times the data", f"{ratio:.1f} times the time", "at most 11", ratio <= 11
            )
            size = sum(_stored_files(warehouse).values()) / points
            bench.report("Size, all tables", f"{size:.1f} bytes a point", "at most 12", size <= 12)
            _idle(bench, source, warehouse)
            _queries(bench, warehouse)


def _stored_files(warehouse: Path) -> dict[Path, int]:
    return {p: p.stat().st_size for p in warehouse.glob("_*/**/*") if p.is_file()}


def _idle(bench: Bench, source: Path, warehouse: Path) -> None:
    times = 3 * bench.repeats
    tiny = source / "run00000"
    start_up = bench.time(
        RUNLAKE, "ingest", tiny, "-w", bench.ingest(tiny, 1)[1], times=times
    ).seconds
    python = bench.time(sys.executable, "-c", "pass", times=times).seconds
    listing = bench.time(sys.executable, "-c", _LISTING, source, times=times).seconds - python
    idle = bench.time(RUNLAKE, "ingest", source, "-w", warehouse, times=times).seconds
    figures = f"{idle:.2f} s; a listing takes {listing:.2f} s and start-up {start_up:.2f} s"
    bench.report(
        "Ingest with nothing new", figures, "2 listings + start-up", idle <= 2 * listing + start_up
    )


def _queries(bench: Bench, warehouse: Path) -> None:
    times = 3 * bench.repeats
    small = bench.query(warehouse, SMALL_QUERY, times).seconds
    commands = {
        "`runs`": ("runs",),
        "`leaderboard`": ("sql", "from leaderboard('train/loss')"),
        "One run's curve": ("sql", "select step, loss from steps where run = 'run04321'"),
        "One run's `findings`": ("sql", "from findings where run = 'run04321'"),
    }
    for what, command in commands.items():
        taken = bench.time(RUNLAKE, *command, "-w", warehouse, times=times).seconds
        figures = f"{taken:.2f} s: {taken / small:.1f} times the small query"
        bounded = "findings" not in what
        bench.report(what, figures, "at most 3" * bounded, taken <= 3 * small if bounded else None)


def many_runs(bench: Bench) -> None:
    sizes = enumerate((1_000, 10_000, 100_000), 1)
    few, some, many = (max((1 + least) * GROWN_RUNS, bench.scaled(runs)) for least, runs in sizes)
    seconds, costs = defaultdict(list), {}
    # The machine's speed drifts, so the short ingest is timed on both sides of the long one.
    for runs in (few, some, some, many, some, some):
        source = _event_runs(bench.work / f"small-runs-{runs}", range(runs), SMALL_RUN_STEPS)
        _date_logs(source, runs)
        timing, warehouse = bench.ingest(source, times=1)
        seconds[runs].append(timing.seconds)
        points = runs * SMALL_RUN_STEPS * METRICS
        agree(bench.answer(warehouse, _COUNTS), [[runs, points]], "many runs")
        _report_ingest(bench, f"Ingest of {runs:,} small runs", timing)
        if runs != some:
            time_small_query(bench, warehouse, f"A small query on {runs:,} runs")
            costs[runs] = dict(_small_changes(bench, source, warehouse, runs))
    ratio = statistics.mean(seconds[many]) / statistics.mean(seconds[some])
    bench.report("Ten times the runs", f"{ratio:.1f} times the time", "at most 11", ratio <= 11)
    for what, small in costs[few].items():
        large = costs[many][what]
        for unit, a, b in (
            ("s", small.seconds, large.seconds),
            ("kB", small.written / 1e3, large.written / 1e3),
        ):
            figures = f"{a:,.2f} {unit} at {few:,} runs, {b:,.2f} at {many:,}: {b / a:.1f} times"
            bounded = what != _NEW_RUN
            bench.report(what, figures, "at most 2" * bounded, b <= 2 * a if bounded else None)


def _event_runs(folder: Path, seeds: range, steps: int, metrics: int = METRICS) -> Path:
    """Made once, and kept."""
    if not folder.exists():
        unfinished = folder.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        write = partial(_event_run, unfinished, steps, metrics)
        with ProcessPoolExecutor() as workers:
            list(workers.map(write, seeds, chunksize=1 + len(seeds) // 100))
        unfinished.rename(folder)
    return folder


def _event_run(folder: Path, steps: int, metrics: int, seed: int) -> None:
    event_files.write_run(folder / _name(seed), seed, steps, metrics)
    (folder / _name(seed) / "config.json").write_text(json.dumps(settings(seed)))


def _name(seed: int) -> str:
    return f"run{seed:06}"


def _report_ingest(bench: Bench, what: str, timing: Timing) -> None:
    figures = f"{timing.seconds:.1f} s, {timing.peak_mib:.0f} MiB"
    bench.report(what, figures, "at most 1.5 GB", timing.peak_mib <= MEMORY_MIB)


def _spread(runs: int, offset: int = 0) -> list[int]:
    return [number * runs // GROWN_RUNS + offset for number in range(GROWN_RUNS)]


def _log(source: Path, seed: int) -> Path:
    return source / _name(seed) / event_files.NAME


def _date_logs(source: Path, runs: int) -> None:
    """All but a few were last written long ago, whenever they were generated."""
    for seed in range(runs):
        os.utime(_log(source, seed), (START, START))
    for seed in _spread(runs, 1):
        os.utime(_log(source, seed))


def _small_changes(
    bench: Bench, source: Path, warehouse: Path, runs: int
) -> Iterator[tuple[str, Cost]]:
    """Old runs from all over the warehouse are the worst case, and live ones the usual one."""
    scattered, live = _spread(runs), _spread(runs, 1)
    newest = list(range(runs - GROWN_RUNS, runs))
    last_steps = dict.fromkeys((*scattered, *live, *newest), SMALL_RUN_STEPS)
    ingest = partial(_cost, bench, warehouse, "ingest", source)
    with _restored(*(_log(source, seed) for seed in last_steps)):
        for what, seeds in (
            (f"The {GROWN_RUNS} newest runs grew", newest),
            (f"{GROWN_RUNS} scattered old runs grew", scattered),
            ("They grew again", scattered),
            (f"{GROWN_RUNS} scattered runs grew that were live when first ingested", live),
        ):
            for seed in seeds:
                first = last_steps[seed] + 1
                last_steps[seed] += GROWN_STEPS
                _append(_log(source, seed), seed, first, last_steps[seed])
            yield f"{what}, apart from the listing", ingest()
            grown = f"select sum(last_step)::bigint from runs where last_step > {SMALL_RUN_STEPS}"
            expected = sum(last for last in last_steps.values() if last > SMALL_RUN_STEPS)
            agree(bench.answer(warehouse, grown), [[expected]], "growth")
        event_files.write_run(source / _name(runs), runs, SMALL_RUN_STEPS)
        try:
            yield _NEW_RUN, ingest()
        finally:
            shutil.rmtree(source / _name(runs))
    yield "`tag` of one run", _cost(bench, warehouse, "tag", _name(runs // 2 - 1), "best")
    tagged = "select count(*) from runs where list_contains(tags, 'best')"
    agree(bench.answer(warehouse, tagged), [[1]], "tag")


def _cost(bench: Bench, warehouse: Path, *command: object) -> Cost:
    """The median of several tries, each on the warehouse as it is now. The last one stays."""
    before, seconds = _stored_files(warehouse), []
    original = warehouse.with_suffix(".original")
    shutil.rmtree(original, ignore_errors=True)
    warehouse.rename(original)
    for _ in range(bench.repeats):
        shutil.rmtree(warehouse, ignore_errors=True)
        # No file of a warehouse is ever changed in place.
        shutil.copytree(original, warehouse, copy_function=os.link)
        timing = bench.time(
            sys.executable, "-c", _TIMING_ITS_LISTING, *command, "-w", warehouse, times=1
        )
        listing = float(timing.output.splitlines()[-1]) if command[0] == "ingest" else 0
        seconds.append(timing.seconds - listing)
    shutil.rmtree(original)
    written = sum(size for path, size in _stored_files(warehouse).items() if path not in before)
    return Cost(statistics.median(seconds), written)


def _append(path: Path, seed: int, first: int, last: int, metrics: int = METRICS) -> None:
    with open(path, "ab") as file:
        file.writelines(event_files.scalars(seed, last, metrics, first))


@contextmanager
def _restored(*paths: Path) -> Iterator[None]:
    """Takes back what is appended to these files."""
    sizes = {path: path.stat().st_size for path in paths}
    try:
        yield
    finally:
        for path, size in sizes.items():
            os.truncate(path, size)


def append(bench: Bench) -> None:
    points = bench.scaled(20_000_000)
    for metrics, shape in ((METRICS, f"{METRICS} metrics"), (1, "a single series")):
        steps = points // metrics
        source = _event_runs(bench.work / f"long-{steps}x{metrics}", range(1), steps, metrics)
        first, warehouse = bench.ingest(source, times=1)
        log, last = source / _name(0) / event_files.NAME, steps + APPENDED_POINTS // metrics
        with _restored(log):
            _append(log, 0, steps + 1, last, metrics)
            grown = bench.time(RUNLAKE, "ingest", source, "-w", warehouse, times=1)
        agree(bench.answer(warehouse, _COUNTS), [[1, last * metrics]], "append")
        _report_ingest(bench, f"One run of {points:,} points in {shape}", first)
        _report_ingest(bench, f"The same, after {APPENDED_POINTS:,} more", grown)
        ratio = grown.seconds / first.seconds
        bench.report("Appending", f"{ratio:.2f} of the first ingest", "at most 0.1", ratio <= 0.1)


def billion(bench: Bench, engine: str) -> None:
    """1,000 runs of a million points. Each batch of sources is deleted once it is ingested."""
    runs, steps, per_batch = bench.scaled(1_000), 100_000, max(5, bench.scaled(50))
    warehouse = bench.work / "warehouses" / "billion"
    shutil.rmtree(warehouse, ignore_errors=True)
    bench.work.mkdir(parents=True, exist_ok=True)
    timings = []
    # They would be read from the page cache anyway, and writing 55 GB to a disk takes long.
    in_memory = "RAY_ADDRESS" not in os.environ and _has_room(_SHARED_MEMORY, per_batch * 60e6)
    with ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(dir=_SHARED_MEMORY if in_memory else bench.work)
        sources = Path(stack.enter_context(folder), "billion")
        if engine == "ray":
            stack.enter_context(ray_cluster())
        for start in range(0, runs, per_batch):
            _event_runs(sources, range(start, min(runs, start + per_batch)), steps)
            command = (RUNLAKE, "ingest", sources, "-w", warehouse, "--engine", engine)
            timings.append(bench.time(*command, times=1))
            shutil.rmtree(sources)
    points = runs * steps * METRICS
    agree(bench.answer(warehouse, _COUNTS), [[runs, points]], "a billion points")
    seconds = [timing.seconds for timing in timings]
    whole = timings[0]._replace(seconds=sum(seconds), peak_mib=max(t.peak_mib for t in timings))
    _report_ingest(bench, f"Ingest of {points:,} points, engine {engine}", whole)
    figures = f"the first took {seconds[0]:.1f} s, the last {seconds[-1]:.1f} s"
    bench.report(f"Its {len(timings)} batches", figures, "", None)
    if engine == "ray":
        # Ray's workers are no children of the command, so its CPU time is the driver's.
        driver = sum(timing.cpu_seconds for timing in timings)
        bench.report("The driver's CPU time", f"{driver:.1f} s", "", None)
    size = sum(_stored_files(warehouse).values())
    bench.report("Its size", f"{size / 1e9:.2f} GB, {size / points:.1f} bytes a point", "", None)
    for what, query, rows in (
        (
            "The mean of one metric",
            "count(*), avg(value) from metrics where key = 'train/loss'",
            runs,
        ),
        ("The mean of every metric", "count(*), avg(value) from metrics", runs * METRICS),
        ("One run's curve", f"count(*), min(loss) from steps where run = '{_name(0)}'", 1),
    ):
        timing = bench.query(warehouse, f"select {query}")
        agree(next(iter(json.loads(timing.output)[0].values())), rows * steps, what)
        bench.report(what, f"{timing.seconds:.2f} s, {timing.peak_mib:.0f} MiB", "", None)
    shutil.rmtree(warehouse)


def _has_room(folder: Path, size: float) -> bool:
    return folder.is_dir() and shutil.disk_usage(folder).free > 2 * size


def extremes(bench: Bench) -> None:
    for name, what, points, limit in (
        ("wide-run", "One run of 5,000 metrics", 5_000_000, MEMORY_MIB),
        ("images", "A 4 GB event file of images", 4_096, MEMORY_MIB),
        ("chatty-log", "A 2 GB log with few metric lines", None, 500e6 / 2**20),
    ):
        source = made(bench.work, name)
        timing, warehouse = bench.ingest(source, times=1)
        if points is None:
            with open(source / "train.log", "rb") as log:
                lines = sum(b"lm loss" in line for line in log)
            agree(bench.answer(warehouse, "select count(loss) from steps"), [[lines]], name)
        else:
            agree(bench.answer(warehouse, "select count(*) from metrics"), [[points]], name)
        figures = f"{timing.seconds:.1f} s, {timing.peak_mib:.0f} MiB"
        target = f"at most {limit * 2**20 / 1e9:g} GB"
        bench.report(what, figures, target, timing.peak_mib <= limit)


CASES = {
    "scale": scale,
    "many-runs": many_runs,
    "append": append,
    "extremes": extremes,
    "billion": partial(billion, engine="local"),
    "billion-ray": partial(billion, engine="ray"),
}
