import io
import os
import sys
import tarfile
import time

import pytest

import runlake
from runlake.load import ingest, stdin
from runlake_ingest.schemas import TABLES
from scheduled.sites import OF_THE_INGEST
from support import SAMPLES, ingested, rows
from tiers import few
from writers import append, curve, jsonl, lines, trainer_state, write


def contents(lake):
    found = {}
    for table, schema in TABLES.items():
        names = ", ".join(f'"{c.name}"' for c in schema.columns if c.name not in OF_THE_INGEST)
        # Only a run that was seen to grow is running.
        names = names.replace('"status"', '"unfinished"') if table == "runs" else names
        found[table] = rows(lake, f"select project, {names} from {table} order by all")
    return found


def on_disk(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_second_ingest_writes_nothing(tmp_path, logs):
    jsonl(logs / "a.jsonl", curve([1, 2]))
    write(logs / "notes.txt", "remember the milk\n")
    lake = ingested(tmp_path, logs)
    before = on_disk(tmp_path / "warehouse")
    report = lake.ingest(logs)
    assert (report.unchanged, report.files_read, len(report.skipped)) == (["a"], 0, 1)
    assert on_disk(tmp_path / "warehouse") == before


def test_a_touched_file_changes_no_row(tmp_path, logs):
    log = jsonl(logs / "a.jsonl", curve([1, 2]))
    lake = ingested(tmp_path, logs)
    before = rows(lake, "from runs")
    os.utime(log, (1, 1))
    assert lake.ingest(logs).unchanged == ["a"]
    assert rows(lake, "from runs") == before


def test_a_dry_run_writes_nothing(tmp_path, logs):
    jsonl(logs / "a.jsonl", curve([1, 2]))
    assert runlake.open(tmp_path / "warehouse").ingest(logs, dry_run=True).new == ["a"]
    assert not (tmp_path / "warehouse").exists()


def test_growth_adds_a_file_and_rewrites_none(tmp_path, logs):
    log = jsonl(logs / "a.jsonl", curve(range(1, 101)))
    lake = ingested(tmp_path, logs)
    before = set(on_disk(tmp_path / "warehouse" / "metrics"))
    append(log, curve(range(101, 111)))
    report = lake.ingest(logs)
    assert (report.updated, report.points) == (["a"], 10)
    assert before < set(on_disk(tmp_path / "warehouse" / "metrics"))
    assert contents(lake) == contents(ingested(tmp_path / "fresh", logs))


@pytest.mark.parametrize("tail", [range(50, 120), range(1, 5)], ids=["restart", "new run"])
def test_growth_that_goes_back_equals_a_fresh_ingest(tmp_path, logs, tail):
    log = jsonl(logs / "a.jsonl", curve(range(1, 101)))
    lake = ingested(tmp_path, logs)
    append(log, curve(tail, level=2))
    lake.ingest(logs)
    assert contents(lake) == contents(ingested(tmp_path / "fresh", logs))


def test_a_deleted_checkpoint_takes_nothing_with_it(tmp_path, logs):
    first = trainer_state(logs / "checkpoint-2", curve([1, 2]))
    lake = ingested(tmp_path, logs)
    first.unlink()
    trainer_state(logs / "checkpoint-4", curve([1, 2, 3, 4]))
    lake.ingest(logs)
    assert rows(lake, "select count(*), count(distinct step) from metrics") == [(4, 4)]


def test_points_that_an_edit_takes_away_are_superseded(tmp_path, logs):
    log = jsonl(logs / "a.jsonl", curve([1, 2, 3, 4, 5]))
    lake = ingested(tmp_path, logs)
    jsonl(log, curve([1]) + curve([2], level=2) + curve([4, 5]))
    lake.ingest(logs)
    lost = "select step, floor(value), reason from superseded order by 1"
    assert rows(lake, lost) == [(2, 1, "overwritten"), (3, 1, "overwritten")]
    append(log, curve([6], level=2))
    lake.ingest(logs)
    assert rows(lake, lost) == [(2, 1, "overwritten"), (3, 1, "overwritten")]
    assert rows(lake, "select list(floor(loss) order by step) from steps") == [([1, 2, 1, 1, 2],)]


def test_a_run_that_an_overwrite_drops_stays(tmp_path, logs):
    log = jsonl(logs / "a.jsonl", curve([1, 2]) + curve([1, 2, 3], level=2))
    lake = ingested(tmp_path, logs)
    jsonl(log, curve([1, 2, 3, 4]))
    lake.ingest(logs)
    counts = "select run, count(*) from metrics group by 1 order by 1"
    assert rows(lake, counts) == [("a", 4), ("a#2", 3)]


def test_an_overwritten_checkpoint_leaves_the_others_whole(tmp_path, logs):
    for last in (2, 4):
        trainer_state(logs / f"checkpoint-{last}", curve(range(1, last + 1)))
    lake = ingested(tmp_path, logs)
    trainer_state(logs / "checkpoint-2", curve([1, 2], level=2), max_steps=7)
    lake.ingest(logs)
    assert rows(lake, "select run, floor(loss), count(*) from steps group by all order by 1") == [
        ("sources", 1, 4),
        ("sources#2", 2, 2),
    ]


def test_a_run_keeps_its_id_when_its_log_arrives_after_its_config(tmp_path, logs):
    write(logs / "exp" / ".hydra" / "config.yaml", "lr: 0.001\nbatch_size: 8\nepochs: 3\n")
    lake = ingested(tmp_path, logs)
    before = rows(lake, "select run_id, run from runs")
    trainer_state(logs / "exp", curve([1, 2]))
    assert lake.ingest(logs).updated == ["exp"]
    assert rows(lake, "select run_id, run from runs") == before
    assert contents(lake) == contents(ingested(tmp_path / "fresh", logs))


def test_batches_give_the_tables_of_one_commit(tmp_path, logs, monkeypatch):
    for run in "abc":
        for last in (2, 4, 6):
            trainer_state(logs / run / f"checkpoint-{last}", curve(range(1, last + 1)))
    whole = contents(ingested(tmp_path / "whole", logs))
    monkeypatch.setattr(ingest, "_BATCH_FILES", 2)
    lake = runlake.open(tmp_path / "batched")
    report = lake.ingest(logs)
    assert (report.new, report.updated) == (["a", "b", "c"], [])
    assert contents(lake) == whole


def test_a_damaged_file_fails_alone(tmp_path, logs):
    jsonl(logs / "a.jsonl", curve([1, 2]))
    (logs / "b.jsonl.gz").write_bytes(b"\x1f\x8b\x08\x00" + b"\xff" * 50)
    lake = runlake.open(tmp_path / "warehouse")
    report = lake.ingest(logs)
    assert (report.new, [notice.path for notice in report.failed]) == (
        ["a"],
        [f"{logs}/b.jsonl.gz"],
    )
    assert rows(lake, "select run, status from sources order by path") == [
        ("a", "ok"),
        (None, "failed"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("remember the milk\n", "not a format"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (
            '{"learner":{"attributes":{},"gradient_booster":{"model":{"trees":['
            '{"id":0,"loss_changes":[9.5,4.25,0.0]},{"id":1,"loss_changes":[7.5,2.5,0.0]}]}}}}',
            "XGBoost model",
        ),
    ],
)
def test_a_useless_file_is_skipped_in_a_folder_and_an_error_if_named(
    tmp_path, logs, content, cause
):
    file = write(logs / "trainer_state.json", content)
    lake = runlake.open(tmp_path / "warehouse")
    report = lake.ingest(logs)
    assert report.ok
    assert cause in report.skipped[0].message
    assert cause in lake.ingest(file).failed[0].message


def test_a_missing_source(tmp_path, logs):
    lake = runlake.open(tmp_path / "warehouse")
    with pytest.raises(runlake.RunlakeError, match="nowhere: no such file"):
        lake.ingest(logs / "nowhere")
    assert not (tmp_path / "warehouse").exists()
    report = lake.ingest(logs / "nowhere", jsonl(logs / "a.jsonl", curve([1, 2])))
    assert (report.new, len(report.failed)) == (["a"], 1)


def test_links_add_nothing_twice(tmp_path, logs):
    log = jsonl(logs / "exp" / "metrics.jsonl", curve([1, 2]))
    (logs / "latest-run").symlink_to("exp")
    (logs / "exp" / "loop").symlink_to(logs)
    (logs / "a-link.jsonl").symlink_to(log)
    (logs / "itself").symlink_to("itself")
    (logs / "broken").symlink_to("nowhere")
    assert rows(ingested(tmp_path, logs), "select run, path from sources") == [("exp", str(log))]


def test_globs_excludes_and_the_warehouse_inside_a_source(logs):
    for name in ("a/x.jsonl", "a/old/y.jsonl", "b/z.jsonl"):
        jsonl(logs / name, curve([1, 2]))
    lake = runlake.open(logs / "a" / "warehouse")
    assert lake.ingest(logs / "[a]*", exclude=["old"], project="p/q").new == ["a/x"]
    assert lake.ingest(logs).new == ["a/old/y", "b/z"]
    assert rows(lake, "select project from runs order by run") == [
        ("default",),
        ("p/q",),
        ("default",),
    ]


def test_an_unchanged_archive_is_not_read_again(tmp_path, logs):
    with tarfile.open(tmp_path / "runs.tar.gz", "w:gz") as archive:
        archive.add(jsonl(logs / "a.jsonl", curve([1, 2])), "../../exp/metrics.jsonl")
    lake = ingested(tmp_path, tmp_path / "runs.tar.gz")
    report = lake.ingest(tmp_path / "runs.tar.gz")
    assert (report.unchanged, report.files_read) == (["runs.tar.gz/exp"], 0)


def test_a_piped_log_is_ingested_while_it_grows(tmp_path, monkeypatch):
    lake = runlake.open(tmp_path / "warehouse")
    chunks = [lines(curve(range(1, 20))), lines(curve([20, 21])), ""]

    class Training(io.RawIOBase):
        def read(self, size):
            while len(chunks) == 2 and len(list(tmp_path.glob("warehouse/steps/*/*"))) < 2:
                time.sleep(0.01)
            return chunks.pop(0).encode()

        buffer = property(lambda self: self)

    monkeypatch.setattr(stdin, "PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(sys, "stdin", Training())
    assert lake.ingest("-", name="x").new == ["x"]
    assert rows(lake, "select run, count(*) from steps group by 1") == [("x", 21)]


def test_a_forced_format_leaves_the_configs_in_a_folder_to_detection(tmp_path, logs):
    jsonl(logs / "train.txt", curve([1, 2]))
    write(logs / "config.yaml", "lr: 0.001\nbatch_size: 8\nepochs: 3\n")
    write(logs / "notes.txt", "remember the milk\n")
    lake = ingested(tmp_path, logs, format="jsonl")
    assert rows(lake, "select last_step, lr from runs") == [(2, 0.001)]
    assert lake.ingest(logs, format="jsonl").files_read == lake.ingest(logs).files_read == 0


@pytest.mark.parametrize("sample", few(["sacred", "dvclive", "mlflow", "json"], 1))
@pytest.mark.parametrize("backwards", [False, True])
def test_files_may_arrive_in_any_order(tmp_path, logs, sample, backwards):
    files = sorted((p for p in (SAMPLES / sample).rglob("*") if p.is_file()), reverse=backwards)
    for file in files:
        write(logs / file.relative_to(SAMPLES), file.read_text())
        lake = ingested(tmp_path, logs)
    fresh = contents(ingested(tmp_path / "fresh", logs))
    for table, found in contents(lake).items():
        # An id, once given, never changes, even if it came from a place and not the tracker.
        assert {repr(r[:1] + r[2:]) for r in found} == {repr(r[:1] + r[2:]) for r in fresh[table]}


def test_a_project_or_name_given_later_moves_the_run_but_a_rename_stays(tmp_path, logs):
    log = jsonl(logs / "a.jsonl", curve([1, 2]))
    lake = ingested(tmp_path, logs)
    assert lake.ingest(logs, project="p", name="b").updated == ["b"]
    labels = "select distinct project, run from (from steps union all by name from sources)"
    assert rows(lake, labels) == [("p", "b")]
    lake.rename("b", "mine")
    append(log, curve([3]))
    lake.ingest(logs, name="c")
    assert rows(lake, labels) == [("p", "mine")]
    assert rows(lake, "select count(*) from metrics") == [(3,)]


@pytest.mark.parametrize("pattern", ["old", "old/", "./old", "old/**", "*/old/*", "**/old/*.jsonl"])
def test_spellings_of_an_exclude(tmp_path, logs, pattern):
    for name in ("old/a.jsonl", "x/old/b.jsonl", "older/c.jsonl"):
        jsonl(logs / name, curve([1, 2]))
    assert rows(ingested(tmp_path, logs, exclude=[pattern]), "select run from runs") == [
        ("older/c",)
    ]


def test_a_last_number_that_may_be_cut_is_left_out_with_a_note_until_its_line_ends(tmp_path, logs):
    text = "Epoch 1/2\n32/32 - 1s - loss: 2.3070 - val_loss: 2.30"
    state = "select (select list(value) from evals), message from sources"
    [(values, message)] = rows(ingested(tmp_path, write(logs / "a.log", text)), state)
    assert values is None
    assert "its last number is left out" in message
    assert rows(ingested(tmp_path, write(logs / "a.log", text + "75\n")), state) == [
        ([2.3075], None)
    ]


@pytest.mark.parametrize(("planned", "status"), [(2, "finished"), (3, "incomplete")])
def test_a_run_that_is_one_epoch_short_is_incomplete(tmp_path, logs, planned, status):
    text = "".join(f"Epoch {n}/{planned}\n40/40 - 3s - loss: 0.{9 - n}\n" for n in (1, 2))
    lake = ingested(tmp_path, write(logs / "a.log", text))
    assert rows(lake, "select status from runs") == [(status,)]


@pytest.mark.parametrize("name", ["chart.ts", "Plot.JAVA", "model.cbm"])
def test_code_and_weights_in_a_folder_are_skipped_by_name(tmp_path, logs, name):
    quoted = "".join(f"iter {n}: loss {1 / n:.4f}, time 9.50ms, mfu 30.00%\n" for n in range(1, 9))
    write(logs / name, quoted)
    write(logs / "log.c", quoted)
    lake = runlake.open(tmp_path / "warehouse")
    lake.ingest(logs)
    assert lake.sql("select message, points from sources order by points").fetchall() == [
        ("not a log, by its name", 0),
        (None, 24),
    ]
