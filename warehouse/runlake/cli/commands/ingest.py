"""`runlake ingest`: its options, progress, the closing summary and the exit status."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, partial
from typing import Annotated, Any, Literal, NamedTuple

import typer

from runlake.cli.common import WarehouseOption, open_store, say, say_some
from runlake.config import load_config
from runlake.display.text import printable
from runlake.errors import RunlakeError, UsageError
from runlake.lake import Lake
from runlake.load.report import Report
from runlake.load.schedule import Tick, parse_interval, repeat

Engine = Literal["local", "ray"]
_FILES_SHOWN = 20


def ingest(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="Files, folders, globs, URLs, or - for stdin. Default: those in runlake.toml.",
        ),
    ] = None,
    warehouse: WarehouseOption = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Put the runs in this project.")
    ] = None,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Give the run this name.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option("--as", metavar="FORMAT", help="Read as this format, or format file."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Leave out these files or folders. Repeatable."),
    ] = None,
    runs: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="One run for each path like lr{lr}/seed{seed}."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", "-j", min=1, metavar="N", help="Workers. Default: one per core."),
    ] = None,
    engine: Annotated[Engine, typer.Option(help="Where files are converted.")] = "local",
    every: Annotated[
        str | None,
        typer.Option(metavar="INTERVAL", help="Ingest again every 30s, 5m or 1h, until stopped."),
    ] = None,
    on_finding: Annotated[
        str | None,
        typer.Option(
            metavar="COMMAND", help="With --every, run this for each new finding: JSON on stdin."
        ),
    ] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Bring back removed runs found in the sources.")
    ] = False,
    reread: Annotated[
        bool, typer.Option("--reread", help="Read unchanged files again, and replace their points.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the runs that it would make, and why.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> None:
    """Read training logs into the warehouse. Only what is new or changed is read."""
    _tune_process()
    sources = sources or []
    run = partial(
        Lake(warehouse).ingest,
        *sources,
        project=project,
        name=name,
        format=format,
        exclude=exclude or (),
        runs=runs,
        jobs=jobs,
        engine=engine,
        dry_run=dry_run,
        restore=restore,
        reread=reread,
    )
    if on_finding is not None and (every is None or dry_run):
        raise UsageError("--on-finding needs --every, and no --dry-run")
    if every is not None:
        if "-" in sources:
            raise UsageError("--every cannot read stdin more than once; name a file or folder")
        if reread:
            raise UsageError("--every would repeat --reread; run that once, on its own")
        work = (lambda: _Outcome(run(), [])) if dry_run else _watched(run, warehouse)
        log = partial(_log_tick, as_json=as_json, strict=strict, on_finding=on_finding)
        repeat(work, parse_interval(every), log)
        return
    with _progress_bar() as progress:
        report = run(progress=progress)
    if as_json:
        print(json.dumps(report.as_dict()))
    _print_runs(report)
    _print_details(report)
    say(("Dry run, nothing written: " if dry_run else "") + _summary(report))
    if not _passed(report, strict):
        raise typer.Exit(1)


def _tune_process() -> None:
    # NumPy would start a thread for each core, for matrix products that never come.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator takes fresh huge pages, which slows the loading of a large catalog.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    from runlake.load.engines.tuning import spare_pandas

    spare_pandas()


def _passed(report: Report, strict: bool) -> bool:
    return report.ok and not (strict and report.warnings)


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn())
    # No refresh thread: workers may be forked while it holds a lock.
    bar = progress.Progress(
        "Reading", *columns, console=Console(stderr=True), transient=True, auto_refresh=False
    )
    with bar:
        task = bar.add_task("", total=None)
        shown = -1

        def update(done: int, due: int) -> None:
            nonlocal shown
            thousandths = 1000 * done // max(due, 1)
            bar.update(task, completed=done, total=due, refresh=thousandths != shown)
            shown = thousandths

        yield update


def _print_runs(report: Report) -> None:
    here = f"{os.getcwd()}/"
    for run in report.runs:
        say(f"{run.change}: {run.name}")
        if run.settings:
            say("    " + " ".join(f"{key}={value}" for key, value in run.settings.items()))
        for path, evidence in run.files[:_FILES_SHOWN]:
            say(f"    {path.removeprefix(here)}: {evidence}")
        if len(run.files) > _FILES_SHOWN:
            say(f"    and {len(run.files) - _FILES_SHOWN:,} more; --json lists them all")


def _print_details(report: Report) -> None:
    sections = {
        "ended": report.ended,
        "skipped": [f"{notice.path}: {notice.message}" for notice in report.skipped],
        "warning": [f"{notice.path}: {notice.message}" for notice in report.warnings],
        "failed": [f"{notice.path}: {notice.message}" for notice in report.failed],
    }
    for label, lines in sections.items():
        say_some(label, lines, "; --json lists them all")


def _summary(report: Report) -> str:
    warnings = len(report.warnings)
    return (
        f"Runs: {len(report.new):,} new, {len(report.updated):,} updated, "
        f"{len(report.unchanged):,} unchanged. "
        f"Files: {report.files_read:,} read, {len(report.skipped):,} skipped, "
        f"{len(report.failed):,} failed. Points: {report.points:,}."
        + (f" Warnings: {warnings:,}." if warnings else "")
        + (f" Doubts: {report.doubts:,}; `runlake check` lists them." if report.doubts else "")
    )


class _Outcome(NamedTuple):
    report: Report
    findings: list[dict[str, Any]]


def _watched(run: Callable[[], Report], warehouse: str | None) -> Callable[[], _Outcome]:
    from runlake.query.questions.watch import Watch

    config = load_config()
    # Made in the first tick that can reach the warehouse.
    started = cache(lambda: Watch(open_store(warehouse, config), config))

    def work() -> _Outcome:
        watch = started()
        return _Outcome(run(), [finding._asdict() for finding in watch.news()])

    return work


def _log_tick(tick: Tick[_Outcome], as_json: bool, strict: bool, on_finding: str | None) -> None:
    from runlake.cli.alerts import hand_over

    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    findings: list[dict[str, Any]] = []
    if isinstance(tick.outcome, Exception):
        error = tick.outcome
        message = str(error) if isinstance(error, RunlakeError) else repr(error)
        record = {"ok": False, "error": message}
        line = f"error {message}. Next try in {tick.wait:g} s."
    else:
        outcome, findings = tick.outcome
        record = {**outcome.as_dict(), "ok": _passed(outcome, strict), "findings": findings}
        line = f"{'ok' if record['ok'] else 'failed'} {_summary(outcome)} {tick.seconds:.1f} s."
        for notice in (*outcome.failed, *outcome.warnings)[:1]:
            line += f" First: {notice.path}: {notice.message}"
    if as_json:
        print(json.dumps({"time": now, "seconds": round(tick.seconds, 3), **record}), flush=True)
    else:
        say(f"{now} {line}")
    for finding in findings:
        if not as_json:
            where = "" if finding["step"] is None else f" at step {finding['step']}"
            text = "{severity} {run}: {kind}{0}: {detail}".format(where, **finding)
            print(printable(f"{now} {text}"), flush=True)
        if on_finding:
            hand_over(finding, on_finding)
