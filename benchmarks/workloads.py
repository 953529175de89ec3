"""The files that are measured on. Each workload is made once, and kept in the work folder."""

import json
import math
import random
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import event_files
from curves import START, clock, curves, settings

METRICS = 10
SCALE_STEPS = 1_000
_PROSE = "the of a cat went to market and bought some model answer is 42 because we need more time"


def made(work: Path, name: str) -> Path:
    folder = work / name
    if not folder.exists():
        unfinished = work / f"{name}.unfinished"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        WORKLOADS[name](unfinished)
        unfinished.rename(folder)
    return folder


def _events(
    runs: int, steps: int, metrics: int = METRICS, configs: bool = False
) -> Callable[[Path], None]:
    def make(folder: Path) -> None:
        for seed in range(runs):
            event_files.write_run(folder / f"run{seed:05}", seed, steps, metrics)
            if configs:
                (folder / f"run{seed:05}" / "config.json").write_text(json.dumps(settings(seed)))

    return make


def _trainer_states(folder: Path) -> None:
    """500 runs of 2,000 records with five metrics, as TRL logs them."""
    keys = ("loss", "learning_rate", "grad_norm", "mean_token_accuracy", "entropy")
    for seed in range(500):
        columns = [curve.tolist() for curve in curves(seed, 2_000, len(keys)).values()]
        history: list[dict[str, float]] = []
        for step, values in enumerate(zip(*columns, strict=True), 1):
            position = {"epoch": step / 2_000, "step": step}
            history.append(dict(zip(keys, values, strict=True)) | position)
            if step % 200 == 0:
                history.append({"eval_loss": values[0] * 1.02, "eval_runtime": 3.25, **position})
        state = {"epoch": 1.0, "global_step": 2_000, "log_history": history, "max_steps": 2_000}
        (folder / f"run{seed:05}").mkdir()
        text = json.dumps(state | {"is_world_process_zero": True}, indent=2, sort_keys=True)
        (folder / f"run{seed:05}" / "trainer_state.json").write_text(text)


def _fairseq_line(step: int, when: str, loss: float, lr: float, norm: float, speed: float) -> str:
    return (
        f"{when} | INFO | train_inner | epoch 001: {step:6} / 10000 loss={loss:.3f}, "
        f"nll_loss={loss * 0.9:.3f}, ppl={2 ** (loss * 0.9):.2f}, wps={speed:.6g}, "
        f"ups={speed / 20_000:.2f}, wpb={speed / 2:.6g}, bsz={speed / 70:.1f}, num_updates={step}, "
        f"lr={lr:.6g}, gnorm={norm:.3f}, train_wall=1, wall={step // 2 + 9}\n"
    )


def _megatron_line(step: int, when: str, loss: float, lr: float, norm: float, speed: float) -> str:
    return (
        f" [{when}] iteration {step:8}/{10_000:8} | consumed samples: {step * 512:12} | "
        f"elapsed time per iteration (ms): {2e7 / speed:.1f} | "
        f"throughput per GPU (TFLOP/s/GPU): {speed / 100:.1f} | learning rate: {lr:.6E} | "
        f"global batch size: {512:5} | lm loss: {loss:.6E} | loss scale: 1.0 | "
        f"grad norm: {norm:.3f} | number of skipped iterations: {0:3} | "
        f"number of nan iterations: {0:3} |\n"
    )


def _console(line: Callable[..., str]) -> Callable[[Path], None]:
    def make(folder: Path) -> None:
        for seed in range(50):
            loss, lr, norm, _, speed = (
                curve.tolist() for curve in curves(seed, 10_000, 5).values()
            )
            times = (time.strftime("%F %T", time.gmtime(t)) for t in clock(seed, 10_000))
            with open(folder / f"run{seed:05}.log", "w") as file:
                file.writelines(map(line, range(1, 10_001), times, loss, lr, norm, speed))

    return make


def _wandb(folder: Path) -> None:
    """Through wandb's own messages and file writer, laid out as its Go core lays them out."""
    from wandb.proto.wandb_internal_pb2 import Record
    from wandb.sdk.internal.datastore import DataStore

    for seed in range(50):
        run_id = f"bench{seed:03}"
        home = folder / f"run-20240101_000000-{run_id}"
        home.mkdir()
        store = DataStore()
        store.open_for_write(str(home / f"run-{run_id}.wandb"))
        opening = Record()
        opening.run.run_id, opening.run.display_name = run_id, f"run{seed:05}"
        store.write(opening)
        values = {key: curve.tolist() for key, curve in curves(seed, 10_000).items()}
        for step, now in enumerate(clock(seed, 10_000).tolist()):
            row = {key: curve[step] for key, curve in values.items()}
            row |= {"_step": step, "_timestamp": now, "_runtime": now - START}
            history, summary = Record(), Record()
            history.history.step.num = step
            for key, value in row.items():
                history.history.item.add(nested_key=[key], value_json=repr(value))
                summary.summary.update.add(nested_key=[key], value_json=repr(value))
            store.write(history)
            store.write(summary)
        store.close()


def _mlflow(folder: Path) -> None:
    """The points of `tenth`, in a database with the tables and indexes that MLflow makes."""
    import numpy as np
    from mlflow import MlflowClient

    experiment = MlflowClient(f"sqlite:///{folder}/mlflow.db").get_experiment("0").experiment_id
    with closing(sqlite3.connect(folder / "mlflow.db")) as database, database:
        database.executescript("pragma journal_mode = off; pragma cache_size = -2000000")
        for seed in range(1_000):
            run = np.random.default_rng(seed).bytes(16).hex()
            database.execute(
                "insert into runs (run_uuid, name, experiment_id, status, lifecycle_stage) "
                "values (?, ?, ?, 'FINISHED', 'active')",
                (run, f"run{seed:05}", experiment),
            )
            params = [(key, str(value), run) for key, value in settings(seed).items()]
            database.executemany(
                "insert into params (key, value, run_uuid) values (?, ?, ?)", params
            )
            values = {
                k: c.astype(np.float32).tolist() for k, c in curves(seed, SCALE_STEPS).items()
            }
            database.executemany(
                "insert into metrics (key, value, timestamp, run_uuid, step, is_nan) "
                "values (?, ?, ?, ?, ?, 0)",
                (
                    (f"train/{key}", curve[place], math.floor(now * 1000), run, place + 1)
                    for place, now in enumerate(clock(seed, SCALE_STEPS).tolist())
                    for key, curve in values.items()
                ),
            )
        database.execute("analyze")


def _chatty_log(folder: Path) -> None:
    chatter = "".join(
        f"[rank{n % 8}]: NCCL INFO Channel {n:02}/0 : 3[3] -> 4[4] via P2P/CUMEM comm 0x55d0\n"
        for n in range(13_000)
    )
    with open(folder / "train.log", "w") as file:
        for step in range(1, 2 * 2**30 // len(chatter) + 2):
            file.write(
                _megatron_line(step, "2024-01-01 00:00:00", 1 / step, 1e-4, 1, 40_000) + chatter
            )


def _home_made_line(step: int, loss: float, lr: float, norm: float, accuracy: float) -> str:
    return (
        f"Epoch {step // 50_000} step {step}: loss={loss:.4f} acc={accuracy:.4f} "
        f"lr={lr:.3e} grad_norm={norm:.3f}\n"
    )


def _home_made_lines(steps: int) -> Iterator[str]:
    columns = (curve.tolist() for curve in curves(0, steps, 4).values())
    return map(_home_made_line, range(1, steps + 1), *columns)


def _megatron_lines(steps: int) -> Iterator[str]:
    loss, lr, norm, _, speed = (curve.tolist() for curve in curves(0, steps, 5).values())
    times = (time.strftime("%F %T", time.gmtime(t)) for t in clock(0, steps))
    return map(_megatron_line, range(1, steps + 1), times, loss, lr, norm, speed)


def _home_made(folder: Path) -> None:
    with open(folder / "train.log", "w") as file:
        file.writelines(_home_made_lines(1_000_000))


def _noise(dice: random.Random, when: str) -> str:
    """What loaders, libraries and samplers print. Most of these lines hold numbers too."""
    pick = dice.randrange
    match pick(6):
        case 0:
            shard, taken = pick(99_999), dice.random() * 40
            return f"{when} INFO loader: fetched shard-{shard:05}.tar from cache in {taken:.1f} ms"
        case 1:
            process = f"node{pick(8)}:{pick(9999)}:{pick(9999)} [{pick(8)}]"
            return f"{process} NCCL INFO Channel {pick(16):02}/0 : 3[3] -> 4[4] via P2P/CUMEM"
        case 2:
            request = f'"GET /data/{dice.getrandbits(64):x} HTTP/1.1" 200 {pick(99_999)}'
            return f"{when} DEBUG urllib3.connectionpool: https://store.example:443 {request}"
        case 3:
            return f"{when} WARNING decoder: skipping sample {pick(10**6)} as its image is broken"
        case 4:
            return "sample: " + " ".join(dice.choices(_PROSE.split(), k=14))
        case _:
            return f"{when} INFO worker {pick(8)} heartbeat ok, queue depth {pick(64)}"


def _noisy_log(metric_lines: Callable[[int], Iterator[str]]) -> Callable[[Path], None]:
    """250 MB, with one metric line in 2,000."""

    def make(folder: Path) -> None:
        dice = random.Random(1)
        with open(folder / "train.log", "w") as file:
            for number, line in enumerate(metric_lines(1_480)):
                second = time.strftime("%F %T", time.gmtime(START + number))
                file.writelines(f"{_noise(dice, f'{second},{n // 2:03}')}\n" for n in range(1_999))
                file.write(line)

    return make


def _progress_bars(folder: Path) -> None:
    """50 epochs of 5,000 batches. As in tqdm, the count and the loss each redraw the bar."""
    losses, batches = iter(curves(0, 250_000, 1)["loss"].tolist()), 5_000
    with open(folder / "train.log", "w", newline="") as file:
        for epoch in range(1, 51):
            postfix = ""
            for batch in range(batches + 1):
                spent, left = (f"{n // 600:02}:{n // 10 % 60:02}" for n in (batch, batches - batch))
                drawn = f"{100 * batch // batches:3}%|{'█' * (10 * batch // batches):10}|"
                bar = f"\rEpoch {epoch}/50: {drawn} {batch}/{batches} [{spent}<{left}, 10.00it/s"
                file.write(f"{bar}{postfix}]")
                if batch < batches:
                    postfix = f", loss={next(losses):.4f}"
                    file.write(f"{bar}{postfix}]")
            file.write("\n")


def _many_ranks(folder: Path) -> None:
    with open(folder / "train.log", "w") as file:
        for line in _home_made_lines(50_000):
            file.writelines(f"[rank{rank}]: {line}" for rank in range(8))


def _beside_dataset(folder: Path) -> None:
    """One run, and a detection dataset of 3,000 images with a YOLO label file for each."""
    dice = random.Random(1)
    event_files.write_run(folder / "runs" / "exp", 0, SCALE_STEPS, METRICS)
    (folder / "runs" / "exp" / "config.json").write_text(json.dumps(settings(0)))
    images, labels = (folder / "dataset" / kind / "train" for kind in ("images", "labels"))
    images.mkdir(parents=True)
    labels.mkdir(parents=True)
    for number in range(3_000):
        (images / f"{number:012}.jpg").write_bytes(b"\xff\xd8\xff\xe0" + dice.randbytes(20_000))
        boxes = (
            f"{dice.randrange(80)} " + " ".join(f"{dice.random():.6f}" for _ in range(4)) + "\n"
            for _ in range(dice.randint(1, 14))
        )
        (labels / f"{number:012}.txt").write_text("".join(boxes))


WORKLOADS: dict[str, Callable[[Path], None]] = {
    "events": _events(100, 10_000),
    "events-subset": _events(50, 10_000),
    "trainer-states": _trainer_states,
    "fairseq": _console(_fairseq_line),
    "megatron": _console(_megatron_line),
    "home-made": _home_made,
    "noisy-megatron": _noisy_log(_megatron_lines),
    "noisy-home-made": _noisy_log(_home_made_lines),
    "progress-bars": _progress_bars,
    "many-ranks": _many_ranks,
    "ten-points": _events(1, 10, metrics=1),
    "beside-dataset": _beside_dataset,
    "wandb": _wandb,
    "mlflow": _mlflow,
    "tenth": _events(1_000, SCALE_STEPS, configs=True),
    "full": _events(10_000, SCALE_STEPS, configs=True),
    "many-runs": _events(10_000, 100, configs=True),
    "long-curves": _events(200, 10_000, metrics=5, configs=True),
    "report-runs": _events(200, 2_000, configs=True),
    "wide-run": _events(1, 1_000, metrics=5_000),
    "images": lambda folder: event_files.write_images(folder / "run", 4 * 1024),
    "chatty-log": _chatty_log,
}
