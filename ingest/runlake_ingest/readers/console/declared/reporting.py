"""Handing what a format's lines say to the run's log: points, events and facts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from runlake_ingest.model import sets
from runlake_ingest.model.facts import Phase
from runlake_ingest.model.points import Floats
from runlake_ingest.output import RunLog
from runlake_ingest.readers.console.declared.format import Key
from runlake_ingest.readers.console.declared.matching import Records
from runlake_ingest.readers.console.declared.patterns import Rows
from runlake_ingest.readers.console.declared.rules import Rules
from runlake_ingest.readers.console.lines.prefixes import NO_RANK
from runlake_ingest.text.python_text import parse_value
from runlake_ingest.vocabulary.keys import claim_of


class Reporter:
    def __init__(self, rules: Rules, log: RunLog, state: dict[str, Any]) -> None:
        self._rules = rules
        self._log = log
        # By kind of event, the step of the last one; and by entry, its last step.
        self._state: dict[str, Any] = state.setdefault("events", {})
        self._steps: dict[str, float | None] = state.setdefault("steps", {})

    def report_points(self, records: Records) -> None:
        if "setting" in records.texts:
            self._report_settings(records)
        for rank, task, part in _by_rank_and_task(records):
            # Keys that every line holds share their steps and times.
            together: dict[tuple[Phase | None, str | None], dict[str, Floats]] = defaultdict(dict)
            for printed, (rows, values) in part.values.items():
                says = part.keys.get(printed) or self._rules.key(printed)
                key = says.rename or printed
                self._define(key, says, task)
                phase = part.rule.line.phase
                series = (phase if phase == "summary" else says.phase or phase, says.task or task)
                if says.placeholder_below is not None:
                    unreal = values < says.placeholder_below
                    self._write(part, rows[unreal], {key: values[unreal]}, *series, rank, True)
                    rows, values = rows[~unreal], values[~unreal]
                if len(rows) == len(part) and (np.diff(rows) == 1).all():
                    together[series][key] = values
                else:
                    self._write(part, rows, {key: values}, *series, rank)
            for series, columns in together.items():
                self._write(part, slice(None), columns, *series, rank)

    def report_new_runs(self, records: Records) -> None:
        if records.rule.line.starts_run:
            name = f"last step of {records.rule.name}"
            steps = np.append(np.array([self._steps.get(name)], float), records.step)
            for line in records.line[np.diff(steps) <= 0].tolist():
                self._log.launch(at=line, new_run=True)
            self._steps[name] = known(steps, -1)

    def report_max_steps(self, records: Records) -> None:
        totals = records.counters["max_steps"]
        rows = np.flatnonzero((totals > 0) & (totals < 2**53))
        # A file may hold several runs, and each needs telling.
        anew = (np.diff(totals[rows], prepend=0) != 0) | (
            np.diff(records.step[rows], prepend=0) < 0
        )
        for row in rows[anew].tolist():
            self._log.describe(max_steps=int(totals[row]), at=int(records.line[row]))

    def report_events(self, found: list[Records]) -> None:
        noticed = [
            (line, records, row)
            for records in found
            if records.rule.line.event
            for row, line in enumerate(records.line.tolist())
        ]
        for line, records, row in sorted(noticed, key=lambda notice: notice[0]):
            kind = records.rule.line.event
            step, time = known(records.step, row), known(records.block.time, row)
            if kind == "launch":
                self._log.launch(at=line)
                self._state.clear()
            elif kind == "finished":
                self._log.describe(status="finished", ended_at=time, at=line)
            elif kind is not None and not (kind == "restart" and step is not None and step <= 0):
                # Each rank may print the same notice.
                if kind == "overflow" or self._state.get(kind, "") != step:
                    message = records.block.text[row].as_py().strip()
                    at_step = None if step is None else int(step)
                    self._log.event(kind, message, step=at_step, time=time, at=line)
                self._state[kind] = step
                if kind == "checkpoint" and records.rule.line.epoch_end and step is not None:
                    # The last batches of an epoch may have no line of their own.
                    self._log.describe(reached_step=int(step), at=line)

    def _report_settings(self, records: Records) -> None:
        keys, values = (records.texts[name].to_pylist() for name in ("setting", "setting_value"))
        whole = records.line[:-1] if records.block.cut else records.line
        for line, key, value in zip(whole.tolist(), keys, values, strict=False):
            self._log.config({key: parse_value(value)}, at=line)

    def _define(self, key: str, says: Key, task: str | None) -> None:
        metric = says.metric
        if not metric and task and task != "epoch" and key.startswith(f"{task}_"):
            metric = key.removeprefix(f"{task}_")
        if metric or says.scale or says.column:
            common = claim_of(metric) if metric else None
            self._log.define(
                key, metric=common[0] if common else metric, scale=says.scale, column=says.column
            )

    def _write(
        self,
        records: Records,
        rows: Rows | slice,
        values: dict[str, Floats],
        phase: Phase | None,
        task: str | None,
        rank: int | None,
        placeholder: bool = False,
    ) -> None:
        self._log.wide(
            values,
            step=records.step[rows],
            epoch=records.counters["epoch"][rows],
            time=records.block.time[rows],
            phase=phase,
            task=task,
            rank=rank,
            placeholder=placeholder,
            at=records.line[rows],
        )


def known(column: Floats, row: int) -> float | None:
    return None if np.isnan(column[row]) else float(column[row])


def _by_rank_and_task(records: Records) -> Iterator[tuple[int | None, str | None, Records]]:
    ranks = records.block.rank
    for rank in (ranks[:1] if (ranks == ranks[0]).all() else sets.distinct(ranks)).tolist():
        part = records.where(ranks == rank)
        given = None if rank == NO_RANK else rank
        if "task" not in part.texts:
            yield given, part.rule.line.task, part
            continue
        for task in pc.unique(part.texts["task"]).to_pylist():
            same = pc.equal(part.texts["task"], task).to_numpy(False)
            yield given, task or part.rule.line.task, part.where(same)
