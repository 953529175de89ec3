"""The share of an ingest's CPU time that imports and compiled libraries take, by sampling."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import RUNLAKE

_LIBRARY = re.compile(r"arrow|parquet|_re2|multiarray|msgspec|yaml|crc32c")
_WAITING = re.compile(r"selectors\.py|Condition\.wait|Queue\.get|fsync")
_PYTHON_FRAME = re.compile(r"\.py:\d+\)$")


def library_share(source: Path, *flags: str) -> float:
    """At least. The interpreter, the allocator and system calls count as runlake's own time."""
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "samples")
        spy = (Path(sys.executable).with_name("py-spy"), "record", "--subprocesses", "--native")
        ingest = (RUNLAKE, "ingest", source, "-w", Path(folder, "lake"), "--jobs", "1", *flags)
        command = (*spy, "--format", "raw", "--output", samples, "--", *ingest)
        subprocess.run(command, capture_output=True)
        lines = samples.read_text().splitlines()
    stacks = [line.rsplit(" ", 1) for line in lines if not _WAITING.search(line)]
    in_library = sum(int(count) for stack, count in stacks if _is_in_library(stack.split(";")))
    return in_library / sum(int(count) for _, count in stacks)


def _is_in_library(frames: list[str]) -> bool:
    if any("importlib._bootstrap" in frame for frame in frames):
        return True
    last = max((n for n, frame in enumerate(frames) if _PYTHON_FRAME.search(frame)), default=0)
    return "(re/__init__.py" in frames[last] or any(map(_LIBRARY.search, frames[last + 1 :]))
