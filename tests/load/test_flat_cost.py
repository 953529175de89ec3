"""A small change decodes the catalog rows that it concerns, and no others."""

import json
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from runlake import Lake
from runlake.cli.main import main
from runlake.load.catalog import Catalog, StoredRuns
from runlake.load.listed_paths import ListedPaths
from runlake.load.plan import growth
from runlake.store import tables
from runlake.store.store import Store


def log(folder, seed, steps):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps({"learning_rate": 0.1, "seed": seed}))
    with open(folder / "metrics.jsonl", "a") as file:
        for step in steps:
            print(json.dumps({"step": step, "loss": 3 / step + seed / 97}), file=file)


@pytest.fixture
def decoded(tmp_path, monkeypatch):
    """The names of the stored runs whose state, or the entry of one of whose files, is decoded."""
    monkeypatch.chdir(tmp_path)
    for seed in range(6):
        log(tmp_path / "logs" / f"run{seed}", seed, range(1, 6))
    assert main(["ingest", "logs", "-w", "lake", "--jobs", "1"]) == 0
    names = set()
    run, entry = StoredRuns.__getitem__, Catalog.entry

    def noting_run(runs, run_id):
        names.add(run(runs, run_id).name)
        return run(runs, run_id)

    def noting_entry(catalog, path):
        names.add(path.split("/")[-2])
        return entry(catalog, path)

    monkeypatch.setattr(StoredRuns, "__getitem__", noting_run)
    monkeypatch.setattr(Catalog, "entry", noting_entry)
    return names


def test_one_run_grows_one_begins_and_one_is_tagged(tmp_path, decoded, capsys):
    log(tmp_path / "logs" / "run2", 2, range(6, 9))
    log(tmp_path / "logs" / "run6", 6, range(1, 6))
    assert main(["ingest", "logs", "-w", "lake", "--jobs", "1"]) == 0
    assert "1 new, 1 updated, 5 unchanged" in "".join(capsys.readouterr())
    assert decoded == {"run2"}
    assert main(["tag", "run4", "best", "-w", "lake"]) == 0
    assert decoded == {"run2", "run4"}


def test_only_a_new_project_makes_files_worth_a_look(decoded, monkeypatch, capsys):
    command = ["ingest", "logs", "-w", "lake", "--jobs", "1", "--project", "p"]
    assert main(command) == 0
    assert "6 updated" in "".join(capsys.readouterr())
    monkeypatch.delattr(Catalog, "entry_json")
    assert main(command) == 0
    assert "6 unchanged" in "".join(capsys.readouterr())


def test_small_runs_fill_their_packs_and_are_found_in_any(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for table, rows in (("metrics", 21), ("_files", 3), ("_runs", 3)):
        monkeypatch.setitem(tables.FULL_ROWS, table, rows)
    for seed in range(8):
        log(tmp_path / "logs" / f"run{seed}", seed, range(1, 6))
    command = ["ingest", "logs", "-w", "lake", "--jobs", "1"]
    assert main(command) == 0
    head = Store("lake").head()
    assert head.change and [file.rows for file in head.of("metrics")] == [0, 20, 20]
    for steps in (range(6, 8), range(8, 9)):
        for seed in (1, 6):
            log(tmp_path / "logs" / f"run{seed}", seed, steps)
        assert main(command) == 0
        assert "0 new, 2 updated, 6 unchanged" in "".join(capsys.readouterr())


def catalog_files():
    return {file.name: file for file in Store("lake").head().files if file.spare_path}


def test_growth_marks_catalog_rows_until_they_are_many(tmp_path, decoded):
    lake, first = Lake("lake"), catalog_files()
    for turn, stays in enumerate((True, True, True, False)):
        log(tmp_path / "logs" / f"run{turn}", turn, range(6, 8))
        assert lake.ingest("logs", jobs=1).updated == [f"run{turn}"]
        now = [file for name, file in catalog_files().items() if name in first]
        expected = [("_files", 10 - 2 * turn), ("_runs", 5 - turn)]
        assert sorted((file.table, file.rows) for file in now) == expected * stays
    assert len(lake.ingest("logs", jobs=1).unchanged) == 6


def test_a_marked_row_does_not_speak_for_its_run(tmp_path, decoded):
    lake = Lake("lake")
    log(tmp_path / "logs" / "run2", 2, range(6, 9))
    lake.ingest("logs", jobs=1)
    lake.rename("run2", "b")
    assert any(file.dropped for file in Store("lake").head().of("_runs"))
    query = "select distinct run from steps where run in ('b', 'run2')"
    assert lake.sql(query).fetchall() == [("b",)]
    lake.undo()
    lake.undo(3)
    assert lake.sql("select max(step) from steps").fetchall() == [(5,)]
    assert lake.ingest("logs", jobs=1).updated == ["run2"]


def test_a_purge_erases_marked_rows(tmp_path, decoded):
    lake = Lake("lake")
    for seed in (2, 3):
        log(tmp_path / "logs" / f"run{seed}", seed, range(6, 9))
        lake.ingest("logs", jobs=1)
    lake.remove("run2", purge=True)
    stored = tmp_path.glob("lake/_data/_files/*/*")
    rows = [row for path in stored for row in pq.read_table(path).to_pylist()]
    assert {"/run2/" in row["path"] for row in rows if "seed" in row["details"]} == {False}
    assert not any("/run2/" in row["path"] and "trail" in row["entry"] for row in rows)
    for number, last_step in ((3, 5), (4, 8)):
        past = Lake("lake", at=number).sql("select max(step) from steps where run = 'run3'")
        assert past.fetchall() == [(last_step,)]


def test_runs_that_are_being_written_are_packed_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(growth, "_MANY_RUNS", 3)
    for seed in range(5):
        log(tmp_path / "logs" / f"run{seed}", seed, range(1, 6))
    for seed in (0, 2, 4):
        os.utime(tmp_path / "logs" / f"run{seed}" / "metrics.jsonl", (1e9, 1e9))
    Lake("lake").ingest("logs", jobs=1)
    still = {file for file in Store("lake").head().files if file.holds(0)}
    assert {file.runs for file in still} == {((0, 2),)}
    for seed in (1, 3):
        log(tmp_path / "logs" / f"run{seed}", seed, range(6, 9))
    assert Lake("lake").ingest("logs", jobs=1).updated == ["run1", "run3"]
    assert still <= {*Store("lake").head().files}


def test_cells_are_found_in_a_listing_however_it_is_ordered():
    chance = random.Random(0)
    paths = [f"run{number:03}/{name}" for number in range(100) for name in "aé"]
    stretches = [paths[:50], paths[50:90:3], [], chance.sample(paths, 4), ["a", "z"], paths[190:]]
    column = pa.chunked_array(stretches, pa.string())
    some = chance.sample(paths, 150)
    for listed in (paths, sorted(some), some, sorted(2 * some), []):
        expected = [listed.index(p) if p in listed else -1 for p in column.to_pylist()]
        assert ListedPaths(listed).places(column).tolist() == expected
        for wanted in ({"a", *paths[3:6]}, set(paths[:80]), set()):
            places = [place for place, path in enumerate(listed) if path in wanted]
            assert ListedPaths(listed).among(wanted) == places


def test_new_runs_are_numbered_past_stored_namesakes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["exp", "exp#2", "exp#3"]):
        log(tmp_path / f"logs{seed}" / "exp", seed, range(1, 6))
        assert Lake("lake").ingest(f"logs{seed}", jobs=1).new == [name]


def test_a_run_that_fills_several_packs_is_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(tables.FULL_ROWS, "metrics", 5)
    monkeypatch.setattr("runlake_ingest.runs.rows.run.SLICE_ROWS", 5)
    log(tmp_path / "logs" / "run", 0, range(1, 18))
    assert main(["ingest", "logs", "-w", "lake", "--jobs", "1"]) == 0
    assert [file.rows for file in Store("lake").head().of("metrics")] == [0, 5, 5, 5, 2]
