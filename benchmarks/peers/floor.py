"""Only what no ingest can leave out: parse the sources, and write tables that are already made.

Each format goes through the fastest library call that we know for it, told the exact layout.
No library decodes event files in bulk, so they go through runlake's decoder, which is NumPy.
"""

import multiprocessing
import sys
from pathlib import Path

import msgspec
import pyarrow as pa
from pyarrow import csv

from runlake.load.engines import tuning
from runlake.store.encoding import encode_file
from runlake_ingest.text.numbers import in_setting


class Record(msgspec.Struct, gc=False):
    step: float
    epoch: float
    loss: float = 0
    learning_rate: float = 0
    grad_norm: float = 0
    mean_token_accuracy: float = 0
    entropy: float = 0


class State(msgspec.Struct):
    log_history: list[Record]


def parse(path: Path) -> None:
    if path.suffix == ".json":
        msgspec.json.decode(path.read_bytes(), type=State)
    elif path.suffix == ".log":
        data = path.read_bytes().translate(bytes.maketrans(b"=:|", b",,,"))
        cells = data[: data.index(b"\n")].decode().split(",")
        places = [n for n, cell in enumerate(cells) if in_setting(cell.strip()) is not None]
        numbers = {f"f{place}": pa.float64() for place in places}
        csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=False, autogenerate_column_names=True),
            convert_options=csv.ConvertOptions(column_types=numbers, include_columns=[*numbers]),
        )
    else:
        from runlake_ingest.readers.trackers.common.series import Names
        from runlake_ingest.readers.trackers.tensorboard.records import Records
        from runlake_ingest.readers.trackers.tensorboard.scalars import Decoder

        decoder = Decoder(Names(()))
        with open(path, "rb") as file:
            for block in Records(file, 0, lambda *_: True, print):
                decoder.decode(block)


def write(path: Path) -> None:
    stream = pa.ipc.open_stream(pa.memory_map(str(path)))
    groups = (pa.Table.from_batches([rows]) for rows in stream)
    path.with_suffix(".parquet").write_bytes(encode_file(1, path.parent.name, "", groups, ())[1])


sources, tables = map(Path, sys.argv[1:])
tuning.spare_pandas()
with multiprocessing.get_context("fork").Pool(initializer=tuning.reuse_memory) as workers:
    workers.map(parse, [path for path in sources.rglob("*") if path.is_file()])
    largest_first = sorted(tables.glob("*/*.arrows"), key=lambda path: -path.stat().st_size)
    workers.map(write, largest_first, chunksize=1)
