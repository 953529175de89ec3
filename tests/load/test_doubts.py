"""What readers doubt reaches the relation `doubts`, and leaves it once it is settled."""

import pytest

import runlake
from runlake.config import Config
from runlake_ingest.errors import NotARun
from runlake_ingest.pipeline import registry
from runlake_ingest.reader import Evidence, Reader
from support import ingested, rows
from writers import write


def read(source, out):
    words = source.head_text.split()
    if "locked" in words:
        raise NotARun("a locked store; export it", doubt="store")
    log, first = out.run(), ord(source.name[0])
    for launch in range(2):
        for step in range(1, 6):
            log.record(
                {"loss": first / step + launch, "zeta": step}, step=step, at=10 * launch + step
            )
    if "unsure" in words:
        out.doubt("phase", "zeta was taken as training", key="zeta")
        log.doubt("launch", "taken as a new launch", at=11)


@pytest.fixture(autouse=True)
def reader(monkeypatch):
    ours = Reader("ours", "", Evidence.SIGNATURE, lambda s: s.name.endswith(".ours"), read)
    monkeypatch.setattr(registry, "_plugin_offers", lambda: [[ours]])


def doubts(lake):
    return rows(lake, "select run, kind from doubts order by all")


def test_a_doubt_belongs_to_its_launch_or_to_the_whole_file(tmp_path, logs):
    write(logs / "a.ours", "unsure")
    lake = ingested(tmp_path, logs)
    assert doubts(lake) == [("a.ours", "phase"), ("a.ours#2", "launch"), ("a.ours#2", "phase")]
    assert lake.ingest(logs).doubts == 3
    lake.rename("a.ours#2", "b")
    lake.remove("a.ours")
    assert doubts(lake) == [("b", "launch"), ("b", "phase")]


def test_a_file_without_a_run_is_doubted_until_it_can_be_read(tmp_path, logs):
    write(logs / "a.ours", "unsure")
    write(logs / "b.ours", "locked")
    lake = ingested(tmp_path, logs)
    query = "select path, detail from doubts where run is null"
    assert rows(lake, query) == [(str(logs / "b.ours"), "a locked store; export it")]
    write(logs / "a.ours", "sure")
    write(logs / "b.ours", "opened now")
    assert lake.ingest(logs).doubts == 0
    assert doubts(lake) == []


def test_an_alias_settles_a_doubt_about_its_key(tmp_path, logs):
    write(logs / "a.ours", "unsure")
    lake = ingested(tmp_path, logs)
    runlake.Lake(lake.url, Config(aliases={"zeta": "test/loss"})).ingest(logs)
    assert doubts(lake) == [("a.ours#2", "launch")]


def test_twins_that_grow_apart_are_no_longer_doubted(tmp_path, logs):
    rows_so_far = "step,loss\n1,0.91234\n2,0.71234\n3,0.61234\n4,0.51234\n"
    for name in "ab":
        write(logs / name / "metrics.csv", rows_so_far)
    assert rows(ingested(tmp_path, logs), "select run from doubts") == [("b",)]
    write(logs / "a" / "metrics.csv", rows_so_far + "5,0.41234\n")
    assert rows(ingested(tmp_path, logs), "select run from doubts") == []
