"""Metric tables as one JSON document: a list of records, a list for each metric, or a mix."""

import re
from collections import Counter
from typing import Any

import numpy as np

from runlake_ingest.errors import NotARun, Unreadable
from runlake_ingest.output import Output
from runlake_ingest.readers.tables import json_shapes, jsonl_file
from runlake_ingest.readers.tables.batch import Batch
from runlake_ingest.readers.tables.file_names import file_name
from runlake_ingest.readers.tables.json_records import (
    add_values,
    line_of,
    record_batches,
    whole_members,
    whole_records,
)
from runlake_ingest.readers.tables.json_shapes import Record, Run
from runlake_ingest.readers.tables.results_file import report_results
from runlake_ingest.readers.tables.table import Table
from runlake_ingest.runs.paths import without_extension
from runlake_ingest.source import HEAD_BYTES, Source
from runlake_ingest.text.json_text import parse_json, uncommented
from runlake_ingest.text.numbers import NUMBER
from runlake_ingest.text.python_text import parse_python
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import counters_among, parse
from runlake_ingest.vocabulary.outcomes import bare_splits, is_of_validation, is_outcome
from runlake_ingest.vocabulary.words import among

_KEY = r'"([^"\\]{1,200})"\s*:\s*'
# A key, then perhaps one of a split, and the start of a list or a numbered mapping.
_SERIES = (
    rf'{_KEY}(?=(?:\{{\s*"\w+"\s*:\s*)?'
    r'(?:\[\s*(?:\[\s*|\{\s*"\w+"\s*:\s*)?|\{\s*"\d+"\s*:\s*)"?(?:[-\d]|NaN|null))'
)
# `str(history)`, perhaps saved as one JSON string.
_PRINTED_LISTS = r""""?\{'[^']{1,200}': ?\["""
_CONFIG_NAME = r"(?i)config|args|params"
# Not a log line that opens with a bracketed time or level.
_OPENING = rf'\{{|\[\s*(?:[\[{{"]|(?:{NUMBER}|null)\s*,)'
_LONG_COUNTER = rf"{_KEY}\[(?:\s*\d+\s*,){{500}}"


def claims(source: Source) -> bool:
    head = uncommented(source.head_text)
    if re.search(_CONFIG_NAME, source.name):
        return False
    if re.match(_PRINTED_LISTS, head):
        is_alone = re.search(r"\}[ \r]*\n\s*\S", head) is None
        return is_alone and _has_series(head.replace("'", '"'))
    if not re.match(_OPENING, head):
        return False
    # A whole record and then more: JSON lines, or a console log that prints some.
    following = re.match(r"\{[^\n]*\}[ \t\r]*\n\s*([^\s,\]}])", head)
    if following and (following[1] != "{" or jsonl_file.claims(source)):
        return False
    if re.match(r'\[\s*\[\s*"?1\d{9}[.,"]', head) or file_name(source).run is not None:
        return True
    if re.match(rf"\[\s*\[?\s*{NUMBER}\s*,", head):
        return file_name(source).key is not None
    if _has_series(head) or (re.search(r'"columns"\s*:\s*\[[^\]]*loss', head) is not None):
        return True
    counts = Counter(re.findall(rf'{_KEY}"?(?:[-\d]|NaN)', head))
    is_one_record = head.startswith("[") and head.count("{") == 1
    if is_one_record and counters_among(counts):
        return any(is_outcome(key, strictly=True) for key in counts)
    repeated = [key for key, count in counts.items() if count > 1]
    if not any(map(_tells_of_training, repeated)):
        return False
    if counters_among(repeated) or re.search(r'"(?:[a-z]+[-_ ]?)?\d+"\s*:\s*\{', head):
        return True
    keys = re.findall(_KEY, head[:4096])
    return words.has(" ".join(repeated), "loss") and not among(keys, "example")


def read(source: Source, out: Output) -> None:
    found = json_shapes.runs_in(_document(source, out), file_name(source).key)
    runs = {name: run for name, run in found.items() if run.tables or _outcomes(run)}
    # What lies outside every run describes them all.
    shared = {
        f"{name}.{key}".lstrip("."): value
        for name, part in found.items()
        if name not in runs
        for key, value in part.rest.items()
    }
    refusal = NotARun("JSON without a series of training metrics")
    is_read = False
    for name, run in runs.items():
        run.rest = shared | run.rest
        try:
            _report_run(run, name if len(runs) > 1 else "", source, out)
            is_read = True
        except NotARun as reason:
            refusal = reason
    if not is_read:
        raise refusal


def _report_run(run: Run, slot: str, source: Source, out: Output) -> None:
    astray = _tabulate(run, out)
    records = json_shapes.merged(run.tables)
    table = Table(source, out, slot=slot)
    for batch in record_batches(records, np.arange(1, len(records) + 1)):
        table.add(batch)
    table.finish()
    if table.is_copy:
        return
    log, after = out.run(slot), len(records) + 1
    if slot:
        log.place(name=f"{without_extension(source.name)}/{slot}")
    report_results(run.rest, log, at=after)
    for key, values in astray.items():
        _report_astray(key, values, after, slot, out)


def _has_series(head: str) -> bool:
    keys = set(re.findall(_SERIES, head))
    if any(map(_tells_of_training, keys)) or bare_splits(keys):
        return True
    # A long list of steps can fill all of the first bytes.
    return len(head) > HEAD_BYTES / 2 and any(
        map(json_shapes.counter_of, re.findall(_LONG_COUNTER, head))
    )


def _tells_of_training(key: str) -> bool:
    return is_outcome(key, strictly=True) or is_of_validation(key)


def _document(source: Source, out: Output) -> Any:
    text = source.text()
    if re.match(_PRINTED_LISTS, uncommented(text)):
        return parse_python(uncommented(text).strip().strip('"'))
    try:
        return parse_json(text)
    except Unreadable:
        opening = re.match(r"\s*\[?", text)
        records, stop = whole_records(text, opening.end() if opening else 0)
        if not records and (members := whole_members(text)):
            out.warn("the text ends too early; the series that are whole were read")
            return members
        if not records:
            raise
    if text[stop:].strip() not in ("", "]"):
        out.warn(f"cut or damaged at line {line_of(text, stop)}; the records before it were read")
    return records


def _outcomes(run: Run) -> list[str]:
    series = [
        key for key in run.lists if _tells_of_training(key) and not json_shapes.counter_of(key)
    ]
    # Alone, `val_indices` is no curve; beside `train_cos`, `val_cos` is.
    bare = {key: parse(key).bare.lstrip("0123456789.") for key in run.lists}
    uses = Counter(bare.values())
    paired = [key for key in series if uses[bare[key]] > 1]
    paired += bare_splits(run.lists)
    return [
        *(key for key in series if is_outcome(key, strictly=True)),
        *(key for key in paired if any(type(v) is float for v in run.lists[key][:5])),
    ]


def _tabulate(run: Run, out: Output) -> dict[str, list[Any]]:
    """Add the run's bare lists to its tables. Returns those that cannot be placed."""
    _lend_counters(run)
    counters = {key: found for key in run.lists if (found := json_shapes.counter_of(key))}
    lengths = {len(run.lists[key]) for key in _outcomes(run)}
    tables: dict[tuple[str, ...], dict[str, list[Any]]] = {}
    unplaced = {}
    for key, values in run.lists.items():
        fitting = [name for name in counters if len(run.lists[name]) == len(values)]
        if len(values) not in lengths:
            if len(values) > 100 and key not in counters:
                out.note(f"{key!r} is as long as no curve, and is left out")
            run.rest[key] = values if len(values) <= 100 and key not in counters else None
        elif key not in counters and fitting:
            is_eval = parse(key).held_out
            own = [n for n in fitting if (parse(n).held_out) == is_eval]
            columns = {counters[name][1]: run.lists[name] for name in reversed(own or fitting)}
            tables.setdefault(tuple(own or fitting), columns)[key] = values
        elif key not in counters:
            unplaced[key] = values
    run.rest = {key: value for key, value in run.rest.items() if value is not None}
    for key in list(unplaced):
        if paced := _counted_by_position(key, unplaced[key], list(tables.values())):
            tables[key,] = paced | {key: unplaced.pop(key)}
    for columns in tables.values():
        run.tables.append(
            [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        )
    is_placed = not unplaced or any(map(json_shapes.is_counted, run.tables))
    return unplaced if is_placed else _number(unplaced, run, out)


def _counted_by_position(
    key: str, values: list[Any], tables: list[dict[str, list[Any]]]
) -> dict[str, list[Any]]:
    """Steps for a training list that has about as many values as `val_steps` counts to."""
    if parse(key).held_out:
        return {}
    for name, counts in (next(iter(columns.items())) for columns in tables):
        if len(counts) > 1 and all(type(count) is int for count in counts):
            last, stride = counts[-1], counts[-1] - counts[-2]
            if last <= len(values) <= last + stride:
                first = int(counts[0] == stride or last == len(values))
                return {name: list(range(first, first + len(values)))}
    return {}


def _lend_counters(run: Run) -> None:
    """Records with no counter of their own go with the list of epochs or steps that is as long."""
    for table in run.tables:
        if json_shapes.is_counted(table):
            continue
        for key, values in run.lists.items():
            if (found := json_shapes.counter_of(key)) and len(values) == len(table):
                for record, value in zip(table, values, strict=True):
                    record.setdefault(found[1], value)


def _number(lists: dict[str, list[Any]], run: Run, out: Output) -> dict[str, list[Any]]:
    """With no counter, the longest lists set the pace."""
    records: list[Record] = [{} for _ in range(max(map(len, lists.values())))]
    astray = {}
    for key, values in lists.items():
        every, left_over = divmod(len(records), len(values))
        if left_over:
            astray[key] = values
            continue
        if every > 1:
            out.note("shorter lists are taken to be logged at even intervals")
            out.doubt(
                "step",
                f"{key!r} is taken to be logged once in {every} records, going by its length; "
                "save a list of its steps beside it to settle that",
            )
        for record, value in zip(records[every - 1 :: every], values, strict=True):
            record[key] = value
    run.tables.append(records)
    return astray


def _report_astray(key: str, values: list[Any], line: int, slot: str, out: Output) -> None:
    batch = Batch(np.arange(line, line + len(values)))
    add_values(batch, key, values)
    if key not in batch.numbers:
        return
    numbers, present = batch.numbers[key]
    is_eval = parse(key).held_out
    out.note(f"nothing says at which steps {key!r} was logged")
    out.doubt("step", f"{key!r} is on no step; save a list of its steps beside it to place it")
    out.run(slot).wide(
        {key: numbers[present]},
        step=None if is_eval else np.flatnonzero(present),
        phase=None if is_eval else "aux",
        at=batch.lines[present],
    )
