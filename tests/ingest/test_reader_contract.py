"""What holds for every reader, tried on every sample."""

import os
import shutil
from collections import Counter

import pytest

from runlake_ingest.files.access import File, Files
from runlake_ingest.model.spill import Spill
from runlake_ingest.pipeline.reading import read_file
from runlake_ingest.pipeline.registry import readers
from runlake_ingest.source import Source
from support import SAMPLES, read
from tiers import few, sample

READERS = readers()
FILES = sorted(path for path in SAMPLES.rglob("*") if path.is_file())
READ_TO_THE_END = ("csv", "dvclive", "inferred", "mlflow", "wandb-overview")
# Evenly spread cuts for each file. A number above the files' sizes cuts at every byte.
CUTS = int(os.environ.get("RUNLAKE_TEST_CUTS", "30"))


def folder(path):
    return SAMPLES / path.relative_to(SAMPLES).parts[0]


def owner(path):
    return "config" if path.name == "params.yaml" else folder(path).name


def label(path):
    return str(path.relative_to(SAMPLES))


def test_every_reader_has_a_sample():
    assert {reader.name for reader in READERS} == {owner(path) for path in FILES}


@pytest.mark.parametrize("path", FILES, ids=label)
def test_a_sample_goes_to_its_own_reader(path):
    entry = read(path).entry
    assert (entry.reader, entry.status) == (owner(path), "ok")


@pytest.mark.parametrize("path", FILES, ids=label)
def test_no_reader_with_as_much_evidence_claims_it(path):
    source = Source(File(str(path), path.stat().st_size, ""), Files({}))
    own = next(reader for reader in READERS if reader.name == owner(path))
    rivals = [r.name for r in READERS if r.evidence >= own.evidence and r.claims(source)]
    # One that claims it at a glance must give way on a closer look.
    takers = [name for name in rivals if read(path, forced_format=name).entry.reader]
    # `mixed` claims what a console format does, and is asked only if that one refuses the file.
    assert own.name in takers
    assert own.name == "mixed" or set(takers) <= {own.name, "mixed"}


def reported(path, scratch):
    """How often each key, step and value occurs, and the reading itself."""
    size = path.stat().st_size
    found = Counter()
    with Spill(str(scratch)) as spill:
        reading = read_file(File(str(path), size, str(size)), Files({}), READERS, spill)
        for series, extents in (item for part in reading.spilled_parts for item in part.items()):
            points = spill.get(extents)
            pairs = zip(points.step.tolist(), map(repr, points.value.tolist()), strict=True)
            found.update((series.key, *pair) for pair in pairs)
    return found, reading


@pytest.mark.parametrize("path", few(FILES, 30), ids=label)
def test_a_cut_file_gives_some_of_its_points_or_says_why(path, tmp_path, full):
    copy = shutil.copytree(folder(path), tmp_path / "sample") / path.relative_to(folder(path))
    data = path.read_bytes()
    whole, _ = reported(copy, tmp_path)
    for end in sample(range(1, len(data), len(data) // CUTS + 1), 2, full) if whole else ():
        copy.write_bytes(data[:end])
        found, reading = reported(copy, tmp_path)
        if reading.entry.reader == "inferred":
            # Which counter is the step can take more than the first lines to tell.
            found = found.keys() - whole.keys()
            found = Counter({p for p in found if p[::2] not in {known[::2] for known in whole}})
        # A last number is taken as it stands where the file is read again when it grows.
        as_it_stands = reading.entry.reader in READ_TO_THE_END
        unfinished = as_it_stands and not data[:end].endswith(b"\n")
        assert (found - whole).total() <= unfinished, (end, data[max(0, end - 60) : end])
        assert reading.entry.status == "ok" or reading.entry.message
        assert not reading.retry, (end, reading.entry.message)
        assert not (reading.entry.message or "").startswith("cannot be read as"), end
