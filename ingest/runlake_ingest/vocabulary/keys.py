"""What a logged key means, in any format."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from runlake_ingest.text import units
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.words import TRAIN, Word


class Measure(IntEnum):
    """What a name says about its number. The higher, the better it stands for a training run."""

    UNKNOWN = 0
    RESOURCE = 1  # time, speed, memory
    RATE = 2  # the learning rate
    VAGUE = 3  # error, cost, score: also at home in logs of other programs
    SCORE = 4
    REWARD = 5
    LOSS = 6


class Role(IntEnum):
    """What a counter counts. The lower, the better it serves as a run's step."""

    GLOBAL = 0
    STEP = 1
    EPISODE = 2
    BATCH = 3
    EPOCH = 4
    ROUND = 5
    OTHER = 6


class Counter(NamedTuple):
    """Counters sort with the most trusted first."""

    role: Role
    # As `total_steps` or `eval_step`, it may count something else than the run's progress.
    is_total: bool = False
    place: int = 0
    # `steps` is as often an episode's length.
    is_plural: bool = False


class Claim(NamedTuple):
    """A common name for a key."""

    name: str
    # How usual the spelling is: 0 the most.
    trust: int
    # Times this, a value is in the unit of its column of `steps`.
    scale: float | None = None


class Key(NamedTuple):
    split: str | None
    # The split, with its number if it is one of several sets.
    task: str | None
    # The key without its split.
    bare: str
    measure: Measure
    claim: Claim | None
    unit: str | None
    counter: Counter | None
    direction: Literal["min", "max"]

    @property
    def held_out(self) -> bool:
        return self.split not in (None, TRAIN)

    @property
    def metric(self) -> str | None:
        return self.claim.name if self.claim else None


STEP_ROLES = (Role.GLOBAL, Role.STEP, Role.BATCH)
CUMULATIVE = ("tokens", "elapsed")
STEP_COLUMNS = tuple(name for name in words.table("metrics") if name != "reward")
_CLAIMS = {
    spelling.replace("_", ""): Claim(name, 2 * place)
    for name, spellings in words.table("metrics").items()
    for place, spelling in enumerate(spellings)
}
UNRANKED = 2 * len(_CLAIMS)

_SYSTEM = ("system/", "system.")
_SEPARATORS = "/_. :-"
# Lightning's suffix for each of several sets, and the number in XGBoost's and LightGBM's.
_DATALOADER = re.compile(r"(.+)/(dataloader_idx_\d+)", re.DOTALL)
_SET_NUMBER = re.compile(r"_\d+(?=[./-].)|\d+(?=[/_. :-].)")
# One learning rate for each optimizer or parameter group: `lr-AdamW/pg1`, `lr/pg0`, `lr_0`.
_GROUP_RATE = re.compile(
    rf"(?:{words.pattern('names.rate')})"
    r"(?:-(?-i:[A-Z])[\w-]*(?:/.+)?| (?:adam|sgd) ?w?|[/_ ]?(?:pg|group|param_group)?_?\d+)",
    re.IGNORECASE,
)
# Precision and recall in YOLO's tables; a term of a loss, as papers write it.
_SCORE_LETTERS = ("P", "R", "mP", "mR")
_LOSS_TERM = re.compile(r"l (?:[a-z]{2,}|[dg12]$)")
_NORM = re.compile(r"(?:^| )l [12]$")


@lru_cache(maxsize=65_536)
def parse(key: str) -> Key:
    split, task, bare = _split(key)
    return Key(
        split,
        task,
        bare,
        measure_of(key),
        claim_of(bare),
        _unit(key),
        _counter(key),
        _direction(key),
    )


def phase_and_task(key: str, phase: str | None, task: str | None) -> tuple[str, str | None]:
    """Fill in what a reader left open."""
    split, own, _ = _split(key)
    held_out = split not in (None, TRAIN)
    if phase is None:
        phase = "aux" if key.startswith(_SYSTEM) else "eval" if held_out else "train"
    if phase == "eval" and task in (None, split):
        task = own or "eval"
    elif task is None and phase == "summary" and held_out:
        task = own
    return phase, task


def bare_key(key: str, phase: str, task: str | None) -> str:
    """The key without the words that its phase and task already say."""
    split, _, bare = _split(key)
    if split is None or phase == "aux":
        return key
    if phase == "train":
        return bare if split == TRAIN else key
    return (
        key
        if split == TRAIN and phase == "eval" and words.split_named(task or "") != TRAIN
        else bare
    )


def counters_among(names: Iterable[str], *roles: Role) -> list[str]:
    """The names of counters, of any role unless given, the most trusted first."""
    found = (
        (counter, name.startswith("_"), order, name)
        for order, name in enumerate(names)
        if (counter := _counter(name)) and (not roles or counter.role in roles)
    )
    return [name for *_, name in sorted(found)]


def is_plural(name: str) -> bool:
    return bool((counter := _counter(name)) and counter.is_plural)


def is_plain_counter(name: str) -> bool:
    """Whether it says where the run is, as `epoch` does and `epochs` or `total_step` may not."""
    return bool((counter := _counter(name)) and not (counter.is_plural or counter.is_total))


@lru_cache(maxsize=65_536)
def measure_of(name: str) -> Measure:
    if words.has(name, "other_loss", "knob") and not words.has(name, "coefficient"):
        return Measure.UNKNOWN
    if words.has(name, "duration"):
        return Measure.RESOURCE
    if name in _SCORE_LETTERS:
        return Measure.SCORE
    kind = next((k for k in words.table("measures") if words.has(name, f"measures.{k}")), "unknown")
    is_term = kind != "rate" and _LOSS_TERM.match(words.spaced(name))
    return Measure.LOSS if is_term else Measure[kind.upper()]


@lru_cache(maxsize=65_536)
def claim_of(bare: str) -> Claim | None:
    """The common name that a key without a split asks for."""
    if found := _CLAIMS.get(words.squashed(bare)):
        # Of `Loss` and `loss`, the name is the second one's.
        return found._replace(trust=found.trust + (bare != bare.lower()))
    if _GROUP_RATE.fullmatch(bare):
        return Claim("lr", UNRANKED)
    heading, *below = re.split(r"[/.]", bare, maxsplit=1)
    if below and heading and words.is_only(heading, "heading") and (found := parse(below[0]).claim):
        return found._replace(trust=found.trust + 2)
    unit = _unit(bare)
    rest = words.spaced(bare).rpartition(" ")[0]
    if unit in units.GIB_IN and words.has(rest, "memory"):
        if words.is_only(rest, "memory", "memory_qualifier"):
            return Claim("memory_gib", UNRANKED, units.GIB_IN[unit])
    elif unit in units.SECONDS_IN and (found := claim_of(rest)) and found.name == "elapsed":
        return Claim("elapsed", UNRANKED, units.SECONDS_IN[unit])
    # "Accuracy on the set" is the accuracy, but tokens for each step are not all tokens.
    found = _CLAIMS.get(words.without(bare, "filler").replace(" ", ""))
    return Claim(found.name, UNRANKED - 1) if found and found.name not in CUMULATIVE else None


@lru_cache(maxsize=65_536)
def _split(key: str) -> tuple[str | None, str | None, str]:
    if (loader := _DATALOADER.fullmatch(key)) and (inner := _split(loader[1]))[0]:
        return inner[0], f"{inner[0]}/{loader[2]}", inner[2]
    found = words.words_in(key)
    if len(found) < 2:
        return None, None, key
    first, last = found[0], found[-1]
    split = words.split_named(first.text)
    if not split and first.text in words.SHORT_SPLIT_OF:
        is_measure = measure_of(key[first.end :]) >= Measure.VAGUE
        split = words.SHORT_SPLIT_OF[first.text] if is_measure else None
    if split:
        return _after_prefix(key, first, split)
    for word in (last, *found[1:-1]):
        if (split := words.split_named(word.text)) and not key[word.end :][:1].isdigit():
            before, after = key[: word.start], key[word.end :]
            if before.endswith("(") and after.startswith(")"):
                before, after = before[:-1], after[1:]
            if word is last:
                return split, split, before.rstrip(_SEPARATORS) + after
            return split, split, before + after.lstrip(_SEPARATORS)
    return None, None, key


def _after_prefix(key: str, prefix: Word, split: str) -> tuple[str | None, str | None, str]:
    rest = key[prefix.end :]
    number = _SET_NUMBER.match(rest)
    if number and split != TRAIN:
        return split, split + number[0], rest[number.end() :].lstrip(_SEPARATORS)
    if rest[0].isdigit():
        return None, None, key
    bare = rest.lstrip(_SEPARATORS + ")]") or rest
    # Some loggers file everything under `train/`, a test pass and `train_runtime` included.
    opens_again = any(words.split_named(word.text) for word in words.words_in(bare)[:1])
    if "/" in rest[: -len(bare)] and opens_again and (again := _split(bare))[0]:
        return again
    return split, split, bare


def _unit(key: str) -> str | None:
    *rest, last = words.spaced(key).split() or [""]
    if "%" in key:
        return "%"
    is_speed = rest[-1:] == ["per"] or re.search(r"/ ?\w+\)?$", key)
    return (
        last
        if rest and not is_speed and (last in units.SECONDS_IN or last in units.GIB_IN)
        else None
    )


@cache
def _counter_grammar() -> tuple[re.Pattern[str], dict[str, tuple[Role, int]]]:
    known = {
        entry.replace("_", ""): (Role[role.upper()], place)
        for role, listed in words.table("counters").items()
        for place, entry in enumerate(listed)
    }
    kinds = ("counter_prefix",), ("counter_amount", *words.HELD_OUT), ("counter_suffix",)
    prefix, total, suffix = (words.pattern(*each, gap="") for each in kinds)
    counter = "|".join(sorted(known, key=len, reverse=True))
    return re.compile(rf"({prefix})?({total})??({counter})(e?s)?(?:{suffix})?"), known


@lru_cache(maxsize=65_536)
def _counter(key: str) -> Counter | None:
    grammar, known = _counter_grammar()
    found = grammar.fullmatch(words.squashed(key))
    # `it/s` is a speed.
    if not found or words.spaced(key).endswith(" s"):
        return None
    prefix, total, word, plural = found.groups()
    role, place = known[word]
    if plural and (not words.has_plural(word) or (total and role > Role.STEP)):
        return None  # `num_epochs` is a setting.
    is_total = bool(total) and role != Role.GLOBAL
    # `train_step` says more than `step`, and that more than `steps`.
    place += len(known) * (-1 if prefix else bool(plural))
    return Counter(role, is_total, place, (plural or word).endswith("s"))


def _direction(key: str) -> Literal["min", "max"]:
    is_lower = words.has(key, "surely_lower") or (
        not words.has(key, "surely_higher")
        and (words.has(key, "lower") or _NORM.search(words.spaced(key)) is not None)
    )
    return "min" if is_lower != words.has(key, "negated") else "max"
