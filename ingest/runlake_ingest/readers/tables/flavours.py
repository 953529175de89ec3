"""The frameworks whose tables we know, and what each does differently from a home-made one."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from runlake_ingest.model.columns import carried
from runlake_ingest.model.facts import Meaning
from runlake_ingest.readers.tables.batch import Batch, Column
from runlake_ingest.readers.tables.file_names import file_name
from runlake_ingest.readers.tables.row_kinds import Kind, split_of
from runlake_ingest.source import Source

SWIFT_STEP = "global_step/max_steps"
_MIB = 1 / 1024


@dataclass(frozen=True)
class Flavour:
    name: str = ""
    # Each pattern must match one of the column names.
    needs: tuple[str, ...] = ()
    confirm: Callable[[Collection[str], Source], bool] = lambda names, source: True
    # Under such a name, it is the one run of its folder.
    files: str = ""
    # Some writers keep the same history in two files: (the copy's name, the original).
    copy: tuple[str, str] | None = None
    step: str | None = None
    # Whether `step` may start again with each epoch.
    counts_within_epochs: bool = False
    max_steps: str | None = None
    ignored: str = ""
    eval_keys: str = ""
    # Evaluation keys that are logged for each batch, on a counter of their own.
    batch_keys: str = ""
    # Keys in which -1 stands for "undefined".
    undefined_keys: str = ""
    meanings: Mapping[str, Meaning] = field(default_factory=dict)
    digits: int | None = None
    is_trainer_history: bool = False


def _is_lightning(names: Collection[str], source: Source) -> bool:
    if not source.name.endswith(".csv"):
        return False
    if re.fullmatch(r"version_\d+", posixpath.basename(source.folder)):
        return True
    own_keys = any(re.fullmatch(r"lr-[A-Z].*|.*loss_(step|epoch)", name) for name in names)
    return own_keys or (source.name == "metrics.csv" and source.sibling("hparams.yaml") is not None)


def _is_keras(names: Collection[str], source: Source) -> bool:
    """CSVLogger sorts its columns, and every `val_` one has a partner."""
    names = [name.lower() for name in names]
    keys = [name for name in names if name not in ("", "epoch", "lr", "learning_rate")]
    partners = {key.removeprefix("val_") for key in keys if key.startswith("val_")}
    is_ordered = "epoch" not in names or keys == sorted(keys)
    return (
        len(partners) > 1
        and partners == {k for k in keys if not k.startswith("val_")}
        and is_ordered
    )


HOME_MADE = Flavour(counts_within_epochs=True, meanings={"_runtime": Meaning("elapsed")})
_CATBOOST_FILES = r"(learn_error|test_error|time_left)\.tsv"
_OPENMMLAB_MEANINGS = {"memory": Meaning("memory_gib", _MIB), "time": Meaning("time")}
COCO_KEYS = r"(.*/)?((bbox|segm)_)?m?A[PR]([_ ].*)?"
_DETECTRON_KEYS = r"(.*/)?(bbox|segm|keypoints|sem_seg|panoptic_seg|box_proposals)/.*"

FLAVOURS = (
    Flavour(
        "ms-swift",
        needs=(r"global_step/max_steps|train_speed\(.*", "global_step.*|iteration"),
        files=r"logging\.jsonl",
        max_steps="max_steps",
        # Its last line repeats the history and describes the model.
        ignored="percentage|remaining_time|max_steps|log_history.*|memory|best_metric|.*_checkpoint"
        r"|(train_time|dataset_info|model_info|memory)\..*",
        meanings={"elapsed_time": Meaning("elapsed")},
        digits=6,  # eight decimals leave few digits of a learning rate
        is_trainer_history=True,
    ),
    Flavour(
        "llama-factory",
        needs=("current_steps", "total_steps", "percentage"),
        files=r"trainer_log\.jsonl",
        step="current_steps",
        max_steps="total_steps",
        ignored="percentage|remaining_time|total_steps",
        meanings={
            "accuracy": Meaning("rewards/accuracies"),
            "elapsed_time": Meaning("elapsed"),
            "throughput": Meaning("tokens_per_second"),
            "total_tokens": Meaning("tokens"),
        },
        digits=16,  # the trainer state has the same numbers under their usual names
        is_trainer_history=True,
    ),
    Flavour(
        "ray-tune",
        needs=("training_iteration", "time_total_s"),
        files=r"result\.json|progress\.csv",
        copy=(r"progress\.csv", "result.json"),
        step="training_iteration",
        ignored="pid|done|should_checkpoint|(iterations|time|timesteps)_since_restore|hostname"
        r"|node_ip|trial_id|experiment_(id|tag)|checkpoint_dir_name|(.*[./])?hist_stats[./].*",
        eval_keys=r"evaluation[./].*",
        meanings={"time_total_s": Meaning("elapsed")},
    ),
    Flavour(
        "stable-baselines3",
        needs=("time/total[_ ]timesteps",),
        files=r"progress\.(csv|json)",
        copy=(r"progress\.json", "progress.csv"),
        step="time/total[_ ]timesteps",
        meanings={"time/time_elapsed": Meaning("elapsed")},
    ),
    Flavour(
        "ultralytics",
        needs=("epoch", "(lr/pg|x/lr)0|metrics/mAP50.*"),
        files=r"results\.csv",
        eval_keys="metrics/.*",
        meanings={"time": Meaning("elapsed"), "lr/pg0": Meaning("lr"), "x/lr0": Meaning("lr")},
        digits=5,
    ),
    Flavour(
        "yolo",
        needs=("epoch", "gpu_mem", "img_size", "metrics/mAP_0.5"),
        files=r"results\.txt",
        eval_keys="metrics/.*",
        digits=4,
    ),
    Flavour(
        "build-nanogpt",
        needs=("step", "metric", "value"),
        confirm=lambda names, source: bool(re.match(r"\d+ (train|val|hella) ", source.head_text)),
        eval_keys="val|hella",
        meanings={"train": Meaning("loss"), "val": Meaning("loss")},
        digits=5,
    ),
    Flavour(
        "detectron2",
        needs=(
            "iteration",
            f"total_loss|{_DETECTRON_KEYS}",
            f"data_time|eta_seconds|{_DETECTRON_KEYS}",
        ),
        files=r"metrics\.json",
        step="iteration",
        eval_keys=_DETECTRON_KEYS,
        meanings={"total_loss": Meaning("loss"), "time": Meaning("time")},
    ),
    Flavour(
        "mmcv",
        needs=("mode", "epoch", "iter", "lr", "data_time"),
        step="iter",
        counts_within_epochs=True,
        ignored="config|env_info|hook_msgs|CLASSES|PALETTE",
        undefined_keys=COCO_KEYS,
        meanings=_OPENMMLAB_MEANINGS,
        digits=5,
    ),
    Flavour(
        "mmengine",
        needs=("step", "data_time", "time"),
        confirm=lambda names, source: (
            source.folder.endswith("/vis_data") or {"iter", "base_lr"} & set(names) != set()
        ),
        files=r"scalars\.json|\d{8}_\d{6}\.json",
        copy=(r"\d{8}_\d{6}\.json", "scalars.json"),
        step="step",
        undefined_keys=COCO_KEYS,
        meanings=_OPENMMLAB_MEANINGS,
    ),
    Flavour(
        "tensorboard",
        needs=("Wall time", "Step"),
        confirm=lambda names, source: len(names) == 3 or file_name(source).run is not None,
        digits=7,
    ),
    Flavour(
        "lightning",
        needs=("step",),
        confirm=_is_lightning,
        files=r"metrics\.csv",
        step="step",
        batch_keys=r".*(?<!_per)_step(/epoch_\d+|/dataloader_idx_\d+)*",
    ),
    Flavour(
        "huggingface",
        needs=("step", "total_flos|.*_samples_per_second", "total_flos|.*_runtime"),
        step="step",
        is_trainer_history=True,
    ),
    Flavour(
        "catboost",
        needs=("iter",),
        confirm=lambda names, source: re.fullmatch(_CATBOOST_FILES, source.name) is not None,
        files=_CATBOOST_FILES,
        step="iter",
        ignored="Remaining",
        meanings={"Passed": Meaning("elapsed", 0.001)},
    ),
    Flavour("timm", ("epoch", "train_loss", "eval_top1", "eval_top5"), files=r"summary\.csv"),
    Flavour(
        "deit",
        needs=("epoch", "train_lr", "train_loss"),
        confirm=lambda names, source: (
            source.head_text.startswith('{"train_')
            or (source.name == "log.txt" and '"train_lr"' in source.head_text)
        ),
        files=r"log\.txt",
    ),
    Flavour(
        "fastai",
        needs=("epoch", "train_loss", "valid_loss", "time"),
        confirm=lambda names, source: bool(re.search(r"[,\s]\d\d:\d\d\s*\n", source.head_text)),
        eval_keys="(?!train_|time$).*",
    ),
    Flavour("keras", ("loss", "val_loss"), _is_keras),
)
BY_NAME = {flavour.name: flavour for flavour in (*FLAVOURS, HOME_MADE)}


def recognise(names: Collection[str], source: Source) -> Flavour:
    for flavour in FLAVOURS:
        if all(matching(names, need) for need in flavour.needs) and flavour.confirm(names, source):
            return flavour
    return HOME_MADE


def matching(names: Collection[str], pattern: str | None) -> list[str]:
    """Someone may have made `Train Loss` of `train_loss`."""
    if not pattern:
        return []
    fits = re.compile(pattern, re.I).fullmatch
    return [name for name in names if fits(name) or (" " in name and fits(name.replace(" ", "_")))]


def mark_evaluations(batch: Batch, flavour: str, epoch_before: float | None) -> float | None:
    """MMEngine and mmcv give the counters of evaluation rows other meanings than in training.

    Labels those rows and clears what is no step in them. Returns the last epoch.
    """
    if flavour == "mmcv":
        codes, modes = batch.labels("mode")
        is_training = np.array([*(split_of(mode)[0] == Kind.TRAIN for mode in modes), False])[codes]
        _keep(batch, "iter", is_training)  # elsewhere it counts validation batches
    if flavour != "mmengine":
        return None
    # A validation may have a loss too, but never a learning rate or an iteration.
    marks = [name for name in batch.numbers if name == "iter" or name.endswith("lr")]
    is_training = batch.has_any(marks)
    epochs = batch.first_of(["epoch"])
    epochs = carried(epochs, ~np.isnan(epochs), np.nan if epoch_before is None else epoch_before)
    step_is_epoch = ~is_training & (batch.first_of(["step"]) == epochs)
    # Some loops give every validation the step 0.
    _keep(batch, "step", ~step_is_epoch & (is_training | (batch.first_of(["step"]) != 0)))
    batch.add_numbers("epoch", Column(np.where(step_is_epoch, epochs, np.nan), step_is_epoch))
    batch.texts["mode"] = pa.array(np.where(is_training, "train", "val"))
    return None if np.isnan(epochs[-1]) else float(epochs[-1])


def mmcv_epoch_length(source: Source) -> int | None:
    """From the `Epoch [1][50/7330]` of the text log that mmcv writes beside its JSON."""
    text_log = source.sibling(source.name.removesuffix(".json"))
    opening = next(text_log.blocks(), "") if text_log and source.name.endswith(".log.json") else ""
    found = re.search(r"Epoch \[\d+\]\[\d+/(\d{1,12})\]", opening)
    return int(found[1]) if found else None


def _keep(batch: Batch, name: str, rows: np.ndarray) -> None:
    if name in batch.numbers:
        values, present = batch.numbers[name]
        batch.numbers[name] = Column(np.where(rows, values, np.nan), present & rows)
