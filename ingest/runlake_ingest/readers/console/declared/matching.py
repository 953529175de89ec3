"""Finding a format's lines in a block of clean text, and taking their numbers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.model.columns import rows_by_code
from runlake_ingest.model.points import Floats, Mask
from runlake_ingest.readers.console.declared import pairs
from runlake_ingest.readers.console.declared.format import Key
from runlake_ingest.readers.console.declared.pairs import Column
from runlake_ingest.readers.console.declared.patterns import Rows
from runlake_ingest.readers.console.declared.rules import COUNTERS, TEXTS, Rule, Rules
from runlake_ingest.readers.console.lines.cleaning import Block

_MANY_ROWS = 1_000
_SAMPLE_ROWS = 20


@dataclass
class Records:
    """The lines of one shape within a block."""

    rule: Rule
    block: Block
    # Every one of COUNTERS, NaN where a line does not give it.
    counters: dict[str, Floats]
    texts: dict[str, pa.StringArray]
    values: dict[str, Column]
    # What a format's logic knows of some keys, in place of what the format says.
    keys: dict[str, Key] = field(default_factory=dict)
    # Whether a line without a step takes that of the lines before it.
    inherits: bool = True

    def __len__(self) -> int:
        return len(self.block)

    @property
    def line(self) -> NDArray[np.int64]:
        return self.block.line

    @property
    def step(self) -> Floats:
        return self.counters["step"]

    def where(self, keep: Mask) -> Records:
        if keep.all():
            return self
        rows, renumbered = np.flatnonzero(keep), np.cumsum(keep) - 1
        values = {
            key: Column(renumbered[at[keep[at]]], numbers[keep[at]])
            for key, (at, numbers) in self.values.items()
            if keep[at].any()
        }
        return Records(
            self.rule,
            self.block.take(rows),
            {name: column[rows] for name, column in self.counters.items()},
            {name: column.take(rows) for name, column in self.texts.items()},
            values,
            self.keys,
            self.inherits,
        )

    def holds(self, key: str) -> Mask:
        held = np.zeros(len(self), bool)
        if key in self.values:
            held[self.values[key].rows] = True
        return held

    def dicts(self) -> list[dict[str, float]]:
        """The values line by line, for lines that are rare."""
        found: list[dict[str, float]] = [{} for _ in range(len(self))]
        for key, (rows, numbers) in self.values.items():
            for row, number in zip(rows.tolist(), numbers.tolist(), strict=True):
                found[row][key] = number
        return found


# The records of a block, by the name of their shape.
Found = dict[str, Records]
# An entry, the lines that its pattern matches, and their groups.
_Match = tuple[Rule, Block, dict[str, pa.StringArray]]


class Matcher:
    def __init__(self, rules: Rules, state: dict[str, Any]) -> None:
        self._rules = rules
        self._state = state
        # Also true if such lines gave nothing, being cut short or redraws of a first epoch.
        self.saw_metric_lines = False
        # Keys that had a list, or a tensor of several numbers, as their value.
        self.not_numbers: set[str] = set()

    def match(self, block: Block) -> tuple[Found, Mask]:
        """The records of each shape that occurs, and which rows are the format's own."""
        block = block.without_cut_number()
        # Where nearly every line is the format's, searching for them first would spare nothing.
        sample = block.text[:: max(1, len(block) // _SAMPLE_ROWS)]
        is_dense = len(block) > _MANY_ROWS and bool(self._rules.any_line.matches(sample).all())
        is_dense = is_dense and not any(rule.line.after for rule in self._rules.lines)
        taken = np.ones(len(block), bool) if is_dense else self._rules.any_line.matches(block.text)
        taken = taken.copy()
        rest = block if taken.all() else block.take(np.flatnonzero(taken))
        matched: list[_Match] = []
        for rule in self._rules.lines:
            if not len(rest):
                break
            if rule.line.after and not self._may_follow(rule, block.text):
                continue
            rows, groups = rule.pattern.extract(rest.text)
            if len(rows):
                self.saw_metric_lines |= rule.has_metrics
                matched.append((rule, rest if len(rows) == len(rest) else rest.take(rows), groups))
                if not rule.line.after:
                    rest = rest.take(np.delete(np.arange(len(rest)), rows))
        matched = self._chosen(matched)
        # What is left matches no entry, or only some whose `after` does not hold.
        taken[np.searchsorted(block.line, rest.line)] = False
        for rule, lines, _ in matched:
            if rule.line.after:
                taken[np.searchsorted(block.line, lines.line)] = True
        found = {match[0].name: self._records(*match) for match in matched}
        hidden = self._hidden(found)
        shown = {name: self._shown(records, hidden) for name, records in found.items()}
        return {name: records for name, records in shown.items() if len(records)}, taken

    def _may_follow(self, rule: Rule, text: pa.StringArray) -> bool:
        """A cheap look, which spares most blocks a second extraction."""
        others = (r for r in self._rules.lines if r.name in rule.line.after and r is not rule)
        return self._state.get("last") in rule.line.after or any(
            other.pattern.matches(text).any() for other in others
        )

    def _chosen(self, matched: list[_Match]) -> list[_Match]:
        """Each line goes to the first entry that matches it and whose `after` holds."""
        if not any(rule.line.after for rule, _, _ in matched):
            if matched:
                self._state["last"] = max(matched, key=lambda match: match[1].line[-1])[0].name
            return matched
        offers = sorted(
            (line, place, row)
            for place, (_, block, _) in enumerate(matched)
            for row, line in enumerate(block.line.tolist())
        )
        rows: list[list[int]] = [[] for _ in matched]
        given = None
        for line, place, row in offers:
            rule = matched[place][0]
            if line != given and (
                not rule.line.after or self._state.get("last") in rule.line.after
            ):
                rows[place].append(row)
                given, self._state["last"] = line, rule.name
        return [
            (
                rule,
                block.take(np.array(own)),
                {name: text.take(own) for name, text in groups.items()},
            )
            for (rule, block, groups), own in zip(matched, rows, strict=True)
            if own
        ]

    def _records(self, rule: Rule, block: Block, groups: dict[str, pa.StringArray]) -> Records:
        counters = {name: np.full(len(block), np.nan) for name in COUNTERS}
        values: dict[str, Column] = {}
        for name, rows, text in _fields(rule, groups, len(block)):
            says = self._rules.key(name)
            if says.ignore:
                continue
            counter = says.counter or (name if name in COUNTERS and name in groups else None)
            line = rule.line
            column = pairs.numbers(
                rows, text, form=says.form, bracketed=line.bracketed, multipliers=line.multipliers
            )
            if len(column.rows) < len(rows) and pairs.holds_lists(text):
                self.not_numbers.add(name)
            if counter:
                counters[counter][column.rows] = column.values
            elif line.repeated_keys:
                values |= _numbered_repeats(name, column)
            elif len(column.rows):
                values[name] = column
        step = counters["step"]
        # Past 2**53 a double no longer holds every whole number.
        step[(step != np.floor(step)) | (np.abs(step) > 2**53)] = np.nan
        step += rule.line.step_offset
        texts = {name: groups[name] for name in TEXTS if name in groups}
        return Records(rule, block, counters, texts, values)

    def _hidden(self, found: Found) -> list[int]:
        """The lines that follow one with `hides_next`."""
        hidden = list(self._state.get("hidden", []))
        for records in found.values():
            if records.rule.line.hides_next:
                hidden += (records.line + 1).tolist()
        self._state["hidden"] = sorted(hidden)[-1:]
        return hidden

    def _shown(self, records: Records, hidden: list[int]) -> Records:
        rule = records.rule
        if hidden:
            records = records.where(~np.isin(records.line, hidden))
        if rule.line.last_batch:
            records = records.where(~(records.counters["batch"] < records.counters["batches"]))
        if rule.line.needs_step:
            records = records.where(~np.isnan(records.step))
        if records.block.cut and self._lacks_its_end(records):
            records = records.where(records.line < records.line[-1])
        if rule.line.redrawn and len(records) and "pairs" in records.texts:
            drawn = records.texts["pairs"]
            before = pa.array([self._state.get(f"drawn {rule.name}", "")])
            self._state[f"drawn {rule.name}"] = drawn[-1].as_py()
            changed = pc.not_equal(drawn, pa.concat_arrays([before, drawn[:-1]]))
            records = records.where(changed.to_numpy(False))
        return records

    def _lacks_its_end(self, records: Records) -> bool:
        """Whether the rest of a cut line could change the meaning of its start."""
        if records.rule.line.bracketed:
            return not records.block.text[-1].as_py().endswith(")")
        if "pairs" not in records.texts or records.block.text[-1].as_py().endswith("}"):
            return False
        step_in_pairs = any(key.counter == "step" for key in self._rules.format.keys.values())
        return step_in_pairs and bool(np.isnan(records.step[-1]))


def rows_with_metrics(block: Block, found: Found) -> Mask:
    rows = np.zeros(len(block), bool)
    for records in found.values():
        rows[np.searchsorted(block.line, records.line)] = bool(records.values)
    return rows


def _numbered_repeats(name: str, column: Column) -> dict[str, Column]:
    """A key's second value on a line goes by `name #2`, and so on."""
    repeat = np.arange(len(column.rows)) - np.searchsorted(column.rows, column.rows)
    return {
        f"{name} #{number + 1}" if number else name: Column(column.rows[own], column.values[own])
        for number, own in rows_by_code(repeat, int(repeat.max(initial=0)) + 1)
    }


def _fields(
    rule: Rule, groups: dict[str, pa.StringArray], count: int
) -> list[tuple[str, Rows, pa.StringArray]]:
    every_row = np.arange(count)
    fields = [(name, every_row, text) for name, text in groups.items() if name not in TEXTS]
    if "pairs" in groups:
        separator = rule.line.separator
        separators = [separator] if isinstance(separator, str) else separator
        fields += pairs.split(groups["pairs"], separators, rule.line.assign)
    if "key" in groups:
        keys = pc.dictionary_encode(groups["key"])
        names = keys.dictionary.to_pylist()
        for code, rows in rows_by_code(keys.indices.to_numpy(), len(names)):
            fields.append((names[code], rows, groups["value"].take(rows)))
    return fields
