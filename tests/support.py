"""Ways for tests to read a file, with or without a warehouse."""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import runlake
from runlake.load.engines.local import LocalEngine
from runlake_ingest.model.points import MISSING
from runlake_ingest.options import ReadOptions
from runlake_ingest.pipeline.preview import preview

REPOSITORY = Path(__file__).parent.parent
SAMPLES = Path(__file__).parent / "samples"
# It needs every row. DuckDB answers at once if a filter can be shown to pass none.
ENDLESS_QUERY = "select sum(hash(n)) from range(1_000_000_000_000_000) as numbers(n)"


class Point(NamedTuple):
    key: str
    step: int | None
    value: float
    phase: str
    task: str | None
    epoch: float | None
    time: float | None
    rank: int | None
    stderr: float | None
    shots: int | None
    placeholder: bool
    run: int


def read(path, **options):
    """A `Preview`: `.entry.format`, `.entry.status`, `.warnings`, `.runs[0].details` and more."""
    return preview(str(path), ReadOptions(**options))


def read_points(path, **options):
    """What a reader reports, in the file's order, before names and restarts are worked out."""
    found = []
    for run, (_, _, series) in enumerate(read(path, **options).runs):
        for (key, phase, task, rank, shots, placeholder), points in series.items():
            names = ("record", "step", "value", "epoch", "time", "stderr")
            for record, step, value, epoch, time, stderr in zip(
                *(points.filled(name).tolist() for name in names), strict=True
            ):
                point = Point(
                    key,
                    None if step == MISSING else step,
                    value,
                    phase,
                    task,
                    None if math.isnan(epoch) else epoch,
                    None if time == MISSING else time / 1e6,
                    rank,
                    None if math.isnan(stderr) else stderr,
                    shots,
                    placeholder,
                    run,
                )
                found.append((record, point))
    return [point for _, point in sorted(found, key=lambda pair: pair[0])]


def without_workers():
    """While this is open, an ingest runs its tasks one by one in this process."""
    return patch(
        "runlake.load.engines.local.LocalEngine", lambda *_, **__: LocalEngine(1, in_process=True)
    )


def ingested(tmp_path, *sources, **options):
    """The warehouse under `tmp_path`, after an ingest of the sources in which nothing failed.

    Forking pytest costs more than a small ingest, so there are workers only if `jobs` is given.
    """
    lake = runlake.open(tmp_path / "warehouse")
    with nullcontext() if "jobs" in options else without_workers():
        report = lake.ingest(*sources, **options)
    assert not report.failed, report.failed
    return lake


def rows(lake, query, params=None):
    return lake.sql(query, params).fetchall()
