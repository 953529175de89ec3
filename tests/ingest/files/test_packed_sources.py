"""Compressed files and archives give the same tables as the plain files."""

import bz2
import gzip
import io
import json
import lzma
import shutil
import tarfile
import zipfile

import pytest
import zstandard

import runlake
from support import ingested, read, read_points, rows

CODECS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstandard.compress}


def history(run):
    """Its own for each run, since files with equal values are one training."""
    return [{"step": step, "loss": run + 1 / step} for step in range(1, 9)]


FILES = {
    "state/trainer_state.json": json.dumps({"global_step": 8, "log_history": history(0)}),
    "state/config.yaml": "lr: 0.001\nepochs: 2\n",
    "table/metrics.csv": "step,loss\n" + "".join("{step},{loss}\n".format(**r) for r in history(1)),
    "lines/metrics.jsonl": "".join(json.dumps(record) + "\n" for record in history(2)),
    "console/train.log": "".join("step {step} | loss {loss}\n".format(**r) for r in history(3)),
}
CURVES = "select run_id, list(loss order by step) from steps group by 1"


def write_runs(folder, suffix="", compress=bytes):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}{suffix}").write_bytes(compress(text.encode()))
    return folder


def oldest_tar(name, data):
    """As `tar --format=v7` writes it, which Python's module cannot."""
    member = tarfile.TarInfo(name)
    member.size = len(data)
    header = bytearray(member.tobuf(tarfile.USTAR_FORMAT))
    header[148:156], header[257:265] = b" " * 8, bytes(8)
    header[148:155] = b"%06o\0" % sum(header)
    return bytes(header) + data + bytes(1024 + -len(data) % 512)


def assert_all_runs(lake):
    assert sorted(curve for _, curve in rows(lake, CURVES)) == [
        [r["loss"] for r in history(run)] for run in range(4)
    ]
    assert rows(lake, "select lr from runs order by 1 nulls last") == [(0.001,), *[(None,)] * 3]


@pytest.mark.parametrize("suffix", CODECS)
def test_compressed_files(tmp_path, suffix):
    assert_all_runs(ingested(tmp_path, write_runs(tmp_path / "logs", f".{suffix}", CODECS[suffix])))


def test_compression_is_known_without_a_suffix(tmp_path):
    assert_all_runs(ingested(tmp_path, write_runs(tmp_path / "logs", "", gzip.compress)))


@pytest.mark.parametrize("name", ["table/metrics.csv", "lines/metrics.jsonl", "console/train.log"])
def test_a_cut_stream_keeps_its_whole_records_and_warns(tmp_path, name):
    path = tmp_path / f"{name.split('/')[1]}.gz"
    # Stored without compression, so that the cut falls inside the last number.
    path.write_bytes(gzip.compress(FILES[name].encode(), 0)[:-12])
    whole = history(["state", "table", "lines", "console"].index(name.split("/")[0]))
    assert [point.value for point in read_points(path)] == [r["loss"] for r in whole[:7]]
    assert "cut short" in read(path).entry.message


def test_a_cut_config_is_not_taken_for_whole(tmp_path):
    (tmp_path / "config.yaml.gz").write_bytes(gzip.compress(b"epochs: 2\nlr: 0.001\n", 0)[:-10])
    found = read(tmp_path / "config.yaml.gz")
    assert (found.entry.status, found.runs) == ("failed", [])


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_is_a_folder(tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "logs", kind, write_runs(tmp_path / "logs"))
    assert_all_runs(ingested(tmp_path, archive))
    assert_all_runs(ingested(tmp_path, archive))


def test_compressed_files_inside_an_archive(tmp_path):
    folder = write_runs(tmp_path / "logs", ".gz", gzip.compress)
    assert_all_runs(ingested(tmp_path, shutil.make_archive(folder, "zip", folder)))


def test_an_archive_writes_nothing_under_its_members_names(tmp_path):
    data = FILES["table/metrics.csv"].encode()
    with tarfile.open(tmp_path / "odd.tar", "w") as archive:
        member = tarfile.TarInfo(f"{tmp_path}/escaped/metrics.csv")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
        link = tarfile.TarInfo("link/metrics.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(write_runs(tmp_path / "outside"))
        archive.addfile(link)
    assert rows(ingested(tmp_path, tmp_path / "odd.tar"), "select count(*) from runs") == [(1,)]
    assert not (tmp_path / "escaped").exists()


def test_a_cut_archive_is_reported_and_its_whole_members_are_read(tmp_path):
    folder = write_runs(tmp_path / "logs")
    with tarfile.open(tmp_path / "cut.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        archive.add(folder / "table/metrics.csv", "table/metrics.csv")
        archive.add(folder / "lines/metrics.jsonl", "lines/metrics.jsonl")
    (tmp_path / "cut.tar").write_bytes((tmp_path / "cut.tar").read_bytes()[: 3 * 512 + 50])
    lake = runlake.open(tmp_path / "warehouse")
    lake.ingest(tmp_path / "cut.tar")
    assert rows(lake, "select count(*) from steps") == [(8,)]
    ((message,),) = rows(lake, "select message from sources where path like '%cut.tar'")
    assert "cannot be unpacked" in message


def test_a_damaged_zip_fails_alone(tmp_path):
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("metrics.csv", FILES["table/metrics.csv"])
    (tmp_path / "bad.zip").write_bytes((tmp_path / "bad.zip").read_bytes()[:-30])
    lake = runlake.open(tmp_path / "warehouse")
    assert len(lake.ingest(tmp_path / "bad.zip", write_runs(tmp_path / "logs")).failed) == 1
    assert_all_runs(lake)


def test_a_tar_of_the_oldest_kind_is_an_archive(tmp_path):
    path = tmp_path / "old.tar"
    path.write_bytes(oldest_tar("job/train.log", FILES["console/train.log"].encode()))
    assert read(path).entry.is_archive
    assert rows(ingested(tmp_path, path), "select count(loss) from steps") == [(8,)]
