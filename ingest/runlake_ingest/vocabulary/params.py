"""Common names for settings, and the hash by which the seeds of one experiment agree."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache

from runlake_ingest.model.settings import Setting
from runlake_ingest.text.redact import REDACTED
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.incidental import INCIDENTAL, PATH_NAME, PATH_OR_TIME

_NUMBERS, _TEXTS = words.table("number_settings"), words.table("text_settings")
_ENDINGS = {
    ending: (param, rank)
    for param, endings in (_NUMBERS | _TEXTS).items()
    for rank, ending in enumerate(endings)
}
# The least value that is one, where that is not 1. Frameworks write 0 or -1 for "not set".
_LEAST = dict.fromkeys(("lr", "warmup_steps", "warmup_ratio", "weight_decay", "seed"), 0.0)
_LEAST |= {"epochs": 1e-9, "grad_clip": 1e-9}
_PER_NODE = re.compile(r"(?:per[-_]node|devices|\.gpus|^num[-_]gpus)$")
_NODES = {"nnodes", "num_nodes", "n_nodes", "nodes"}
# A section whose settings describe something other than the training of the main model.
_OTHER_SECTION = re.compile(
    rf"(?:^|[._])(?:{words.pattern(*words.HELD_OUT)}|evaluator|predict|inference|rollout"
    r"|generation|generate|sampling|tokenizer|callbacks?|loggers?|hydra|wandb|profiler"
    r"|benchmark|auto_scale_lr|quantization|early_stopping)(?:[._]|$)"
)
_SECOND_MODEL = re.compile(
    r"(?:^|[._])(?:critic|ref|reference|reward|teacher|discriminator|ema|scheduler)(?:[._]|$)"
)
_UNSET = {"", "none", "null", "auto", "true", "false", "{}", "[]", "???"}

# All that a trainer_state.json says. Runs that agree on no more need not be one experiment.
_TOO_LITTLE = {"max_steps", "num_train_epochs", "train_batch_size"}
_TOO_LITTLE |= {"logging_steps", "eval_steps", "save_steps"}
_SEED_NUMBER = r"(?i)(seed[-_=/ ]?)\d+"


def assign_params(settings: Sequence[Setting]) -> dict[str, str]:
    """The common name of each key that has one. A name goes to one key of the run, the best."""
    best: dict[str, tuple[tuple[int, ...], str]] = {}
    several_nodes = deepspeed = generates = False
    whole_batch = None
    for key, value, number in settings:
        leaf, param, rank = _meaning(key)
        several_nodes |= leaf in _NODES and number != 1 and value is not None
        deepspeed |= leaf == "train_micro_batch_size_per_gpu" and "." not in key
        generates |= leaf in ("min_length", "suppress_tokens")
        if param is None or not _fits(param, value, number):
            continue
        if key in ("train_batch_size", "train-batch-size"):
            whole_batch = key
        if param not in best or rank < best[param][0]:
            best[param] = rank, key
    chosen = {param: key for param, (_, key) in best.items()}
    if several_nodes and _PER_NODE.search(chosen.get("world_size", "")):
        del chosen["world_size"]
    if generates and chosen.get("seq_len", "").rpartition(".")[2] == "max_length":
        del chosen["seq_len"]  # a model's default for generation
    # DeepSpeed's `train_batch_size` covers all devices; Hugging Face's is for one.
    if deepspeed and whole_batch and "per_device" not in chosen["batch_size"]:
        chosen.setdefault("global_batch_size", whole_batch)
        if chosen["batch_size"] == whole_batch == chosen["global_batch_size"]:
            del chosen["batch_size"]
    return {key: param for param, key in chosen.items()}


def config_hash(settings: Sequence[Setting]) -> str | None:
    """Twelve hex digits for what was trained and how; None if no setting says."""
    lines = set()
    for key, value, number in settings:
        if value is None or value == REDACTED:
            continue
        name, incidental, names_a_path, is_input = _hashed_name(key)
        if incidental:
            continue
        if _meaning(key)[1] == "model":
            # Where a model is kept does not matter; which one it is does.
            if PATH_OR_TIME.match(value):
                value = value.rstrip("/").rpartition("/")[2]
        elif is_input:
            value = re.sub(_SEED_NUMBER, r"\1*", value)
        elif number is None and (names_a_path or PATH_OR_TIME.match(value)):
            continue
        lines.add(f"{name}\0{value if number is None else number}\0")
    if all(line.partition("\0")[0] in _TOO_LITTLE for line in lines):
        return None
    return hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()[:12]


def param_of(key: str) -> str | None:
    """The common name that this key could have, whatever its value and its rivals."""
    return _meaning(key)[1]


def _fits(param: str, value: str | None, number: float | None) -> bool:
    if param in _NUMBERS:
        return number is not None and number >= _LEAST.get(param, 1)
    if value is None or value.lower() in _UNSET or value.startswith(("${", "<")):
        return False
    return number is None or param == "precision"


def _plain(key: str) -> str:
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", key).lower().replace("/", ".")
    return ".".join(part.strip("_") for part in plain.split("."))


@lru_cache(maxsize=65_536)
def _meaning(key: str) -> tuple[str, str | None, tuple[int, ...]]:
    """A key's last part, its common name, and its rank among rivals for that name."""
    parts = _plain(key).split(".")
    for length in (2, 1):
        if known := _ENDINGS.get(".".join(parts[-length:])):
            section = ".".join(parts[:-length]).replace("actor_rollout_ref", "actor")
            if not _OTHER_SECTION.search(section):
                second = bool(_SECOND_MODEL.search(section))
                return parts[-1], known[0], (second, known[1], len(parts), key != key.lower())
    return parts[-1], None, ()


@lru_cache(maxsize=65_536)
def _hashed_name(key: str) -> tuple[str, bool, bool, bool]:
    name = _plain(key)
    is_input = words.has(key, "input") and not words.has(key, "output")
    is_input |= param_of(key) == "dataset"
    return name, bool(INCIDENTAL.search(name)), bool(PATH_NAME.search(name)), is_input
