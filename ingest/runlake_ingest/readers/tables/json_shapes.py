"""Find the curves in a JSON document, however it nests them."""

import heapq
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise, starmap
from typing import Any

from runlake_ingest.readers.tables.batch import BLANKS
from runlake_ingest.readers.tables.plausible import may_be_log
from runlake_ingest.readers.tables.row_kinds import Kind, split_of
from runlake_ingest.text import times
from runlake_ingest.text.numbers import NUMBER, in_text
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Role, counters_among, parse
from runlake_ingest.vocabulary.outcomes import is_outcome
from runlake_ingest.vocabulary.words import among, is_named, spaced

Record = dict[str, Any]

_CONTAINERS = {*words.entries("container")}
_FLOWER_GROUP = r"metrics_(?:distributed|centralized)(?:_fit)?"
_COUNTER_KEY = rf"(?i)(?:({words.pattern(*words.COUNTERS)})[-_ ]?)?(\d{{1,15}})"


@dataclass
class Run:
    tables: list[list[Record]] = field(default_factory=list)
    # Bare lists of numbers, by key.
    lists: dict[str, list[Any]] = field(default_factory=dict)
    # What is neither: settings and whole-run figures.
    rest: Record = field(default_factory=dict)


def runs_in(document: Any, key: str | None) -> dict[str, Run]:
    """By the keys that lead to each. `key` names a document that is one bare series."""
    runs: dict[str, Run] = defaultdict(Run)
    is_bare = isinstance(document, list) and not all(isinstance(v, dict) for v in document)
    _visit(document, (key or "Value",) if is_bare else (), runs)
    return runs


def merged(tables: list[list[Record]]) -> list[Record]:
    """One list in the order of training, each table's own order kept."""
    for wanted in ((Role.EPOCH,), ()) if len(tables) > 1 else ():
        counters = [counters_among(table[0], *wanted)[:1] for table in tables]
        keyed: list[list[tuple[Any, Record]]] = [
            [(record.get(counter[0]), record) for record in table]
            for table, counter in zip(tables, counters, strict=True)
            if counter
        ]
        if len(keyed) == len(tables) and all(_is_number(at) for rows in keyed for at, _ in rows):
            return [record for _, record in heapq.merge(*keyed, key=lambda pair: pair[0])]
    if len(tables) > 1 and not any(map(is_counted, tables)):
        # Each covers the whole run, at its own pace. Training comes before its evaluation.
        paced = [
            [(number / len(table), record) for number, record in enumerate(table, 1)]
            for table in sorted(tables, key=lambda table: table[0].get("split", "train") != "train")
        ]
        return [record for _, record in heapq.merge(*paced, key=lambda pair: pair[0])]
    return [record for table in tables for record in table]


def is_counted(table: list[Record]) -> bool:
    return bool(counters_among(_leaves(table[0])))


def counter_of(key: str) -> tuple[str | None, str] | None:
    """For a list such as `val_steps`, the split that it counts for and the column that it is."""
    named = parse(key)
    counter = parse(named.bare).counter
    return counter and (named.split, "epoch" if counter.role == Role.EPOCH else "step")


def _visit(node: Any, path: tuple[str, ...], runs: dict[str, Run]) -> None:
    if path and is_named(path[-1], "settings_holder"):
        runs[_run(path[:-1])].rest[path[-1]] = node
    elif isinstance(node, dict) and node:
        _visit_mapping(node, path, runs)
    elif isinstance(node, list) and node and all(isinstance(item, dict) for item in node):
        _visit_records(node, path, runs)
    elif _is_series(node):
        runs[_run(path[:-1])].lists[_key(path)] = node
    elif names := _tuple_names(node, _key(path)):
        runs[_run(path[:-1])].tables.append([dict(zip(names, row, strict=True)) for row in node])
    elif path:
        runs[_run(path[:-1])].rest[_key(path)] = node


def _visit_mapping(node: Record, path: tuple[str, ...], runs: dict[str, Run]) -> None:
    columns, data = node.get("columns"), node.get("data")
    if isinstance(columns, list) and isinstance(data, list):  # pandas and W&B tables
        rows = (row for row in data if isinstance(row, list))
        _visit([dict(zip(map(str, columns), row, strict=False)) for row in rows], path, runs)
        return
    counts = [found for key in node if (found := re.fullmatch(_COUNTER_KEY, key))]
    values = list(node.values())
    if (
        len(counts) == len(node)
        and _are_counts(counts, path)
        and not any(map(_holds_curves, values))
    ):
        above = counter_of(path[-1]) if path else None
        counter = counts[0][1] or (above[1] if above else "step")
        numbered = sorted(
            zip((int(found[2]) for found in counts), values, strict=True), key=lambda p: p[0]
        )
        if all(isinstance(value, dict) for value in values):
            _visit_records([{counter: n} | value for n, value in numbered], path, runs)
        elif [n for n, _ in numbered] == list(range(len(node))):  # a pandas column
            _visit([value for _, value in numbered], path, runs)
        else:
            _visit([{counter: n, "value": value} for n, value in numbered], path, runs)
        return
    for key, value in node.items():
        _visit(value, (*path, key), runs)


def _are_counts(keys: list[re.Match[str]], path: tuple[str, ...]) -> bool:
    """Keys that are numbers may be seeds or folds. Steps are written in their order."""
    above = path[-1] if path else ""
    if keys[0][1] or any(map(counter_of, spaced(above).split())):
        return True
    if words.has(above, "repetition") or words.has(above.removesuffix("s"), "repetition"):
        return False
    texts, numbers = [key[0] for key in keys], [int(key[2]) for key in keys]
    is_even = len({b - a for a, b in pairwise(sorted(numbers))}) == 1
    return is_even or numbers == sorted(numbers) or texts == sorted(texts)


def is_saved_again(records: list[Record]) -> bool:
    """Whether each holds the whole history so far. The first may have lists of one."""
    if len(records) < 2 or not (_holds_curves(records[-1]) and _holds_curves(records[0], 1)):
        return False
    is_longer = not _is_grown(records[-1], records[0])
    return is_longer and all(starmap(_is_grown, pairwise(records)))


def _is_grown(earlier: Any, later: Any) -> bool:
    """Whether a history is an earlier one, saved again with what came since."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return all(_is_grown(value, later.get(key)) for key, value in earlier.items())
    if isinstance(earlier, list) and isinstance(later, list):
        return repr(earlier) == repr(later[: len(earlier)])
    return not isinstance(earlier, str | list | dict) or earlier == later


def _visit_records(records: list[Record], path: tuple[str, ...], runs: dict[str, Run]) -> None:
    if is_saved_again(records):
        _visit(records[-1], path, runs)
        return
    if all(map(_holds_curves, records)) and not any(spaced(key) == "epoch" for key in records[0]):
        for number, record in enumerate(records, 1):
            names = among(record, "name", "run")
            _visit(record, (*path, str(record[names[0]] if names else number)), runs)
        return
    key = _key(path)
    if path and _is_metric(path[-1]):
        records = [
            {key if k in ("value", "y") else "step" if k == "x" else k: v for k, v in r.items()}
            for r in records
        ]
    splits = [part for part in path if split_of(part)[0] in (Kind.TRAIN, Kind.EVAL)]
    if splits and not _is_metric(splits[-1]):
        split = split_of(splits[-1])[1] or "train"
        kept = (word for word in split.split("_") if word not in _CONTAINERS)
        label = {"split": "_".join(kept)}
        records = [label | record for record in records]
    if may_be_log({name for record in records[:100] for name in _leaves(record)}):
        runs[_run(path)].tables.append(records)


def _leaves(record: Record) -> list[str]:
    return [
        *record,
        *(key for value in record.values() if isinstance(value, dict) for key in value),
    ]


def _holds_curves(node: Any, shortest: int = 2) -> bool:
    return isinstance(node, dict) and any(
        _holds_curves(value, shortest)
        or (
            isinstance(value, list)
            and len(value) >= shortest
            and _is_series(value)
            and _is_metric(key)
        )
        or (isinstance(value, list) and is_named(key, "history"))
        for key, value in node.items()
    )


def _is_metric(key: str) -> bool:
    return is_outcome(key) or is_named(key, "rate")


# It is asked of every key on the way to every value.
@lru_cache(maxsize=4_096)
def _is_part_of_key(part: str) -> bool:
    own = {word for word in spaced(part).split() if not word.isdigit()} - _CONTAINERS
    is_split = len(own) == 1 and split_of(next(iter(own)))[0] in (Kind.TRAIN, Kind.EVAL)
    return is_split or _is_metric(part) or re.fullmatch(_FLOWER_GROUP, part) is not None


def _run(path: tuple[str, ...]) -> str:
    named = (part for part in path if set(spaced(part).split()) - _CONTAINERS)
    return "/".join(part for part in named if not _is_part_of_key(part))


def _key(path: tuple[str, ...]) -> str:
    return ".".join([*filter(_is_part_of_key, path[:-1]), *path[-1:]])


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_series(node: Any) -> bool:
    if not isinstance(node, list):
        return False
    filled = (item for item in node if item is not None)
    known = next((i for i in filled if not (isinstance(i, str) and i.lower() in BLANKS)), None)
    return _is_number(known) or (isinstance(known, str) and bool(re.fullmatch(NUMBER, known)))


def _tuple_names(node: Any, key: str) -> tuple[str, ...] | None:
    """`[step, value]` pairs, or the `[time, step, value]` that TensorBoard lets one download."""
    if not (isinstance(node, list) and node and all(map(_is_series, node))):
        return None
    widths = set(map(len, node))
    if widths == {2} and _is_metric(key) and all(type(row[0]) is int for row in node):
        return "step", key
    if widths == {3} and any(times.in_number(in_text(str(row[0]))) for row in node[:2]):
        return "Wall time", "Step", key
    return None
