"""A format made ready for matching: its patterns expanded, and what follows from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import msgspec
import pyarrow as pa

from runlake_ingest.model.facts import StepUnit
from runlake_ingest.model.points import Mask
from runlake_ingest.readers.console.declared.format import Counter, Format, Key, Line
from runlake_ingest.readers.console.declared.pairs import FORMS
from runlake_ingest.readers.console.declared.patterns import (
    Pattern,
    any_of,
    expand,
    found_outside_json,
)
from runlake_ingest.text.search import is_found

COUNTERS: tuple[str, ...] = get_args(Counter)
# Groups that hold text. Any other that is no counter is a metric.
TEXTS = ("task", "key", "value", "pairs", "settings", "setting", "setting_value")

_PATTERN_CHARACTERS = 2_000
_PLAIN_KEY = Key()


@dataclass(frozen=True)
class Rule:
    name: str
    line: Line
    pattern: Pattern

    @cached_property
    def has_metrics(self) -> bool:
        return any(
            name in ("pairs", "key") or name not in COUNTERS + TEXTS for name in self.pattern.names
        )


class Rules:
    def __init__(self, format: Format) -> None:
        self.format = format
        holes = {key: FORMS[says.form] for key, says in format.keys.items() if says.form}
        self.lines = [
            Rule(name, line, expand(line.pattern, holes)) for name, line in format.lines.items()
        ]
        self.any_line = any_of([rule.pattern for rule in self.lines])
        with_metrics = [rule.pattern for rule in self.lines if rule.has_metrics]
        self.evidence = any_of([expand(pattern) for pattern in format.detect] or with_metrics)
        self.banner = any_of([expand(pattern) for pattern in format.banner])
        self.chatter = any_of([expand(pattern) for pattern in format.chatter]).regex
        self.reads_redraws = any(line.redrawn for line in format.lines.values())
        self._key_patterns = [(expand(f"^(?:{key})$"), says) for key, says in format.keys.items()]
        self._keys: dict[str, Key] = {}

    @cached_property
    def counters(self) -> set[str]:
        named = {name for rule in self.lines for name in rule.pattern.names if name in COUNTERS}
        return named | {key.counter for key in self.format.keys.values() if key.counter}

    @cached_property
    def counts_by(self) -> StepUnit:
        if any(rule.line.numbered for rule in self.lines):
            return "record"
        if self.counters & {"step", "batch"}:
            return "step"
        return "epoch" if "epoch" in self.counters else "record"

    @cached_property
    def numbered(self) -> list[Rule]:
        """Where steps are records, the entries whose lines are counted."""
        marked = [rule for rule in self.lines if rule.line.numbered]
        return marked or [rule for rule in self.lines if rule.has_metrics][:1]

    @property
    def takes_any_key(self) -> bool:
        return any({"pairs", "key"} & set(rule.pattern.names) for rule in self.lines)

    @property
    def fewest_lines(self) -> int:
        """How many lines show this format in a file that has another."""
        return 1 if self.format.detect else 3

    def shown_by(self, text: pa.StringArray) -> Mask:
        return found_outside_json(self.evidence, text)

    def key(self, name: str) -> Key:
        """What the first entry of `keys` that matches says, with its groups filled in."""
        if name not in self._keys:
            self._keys[name] = self._look_up(name)
        return self._keys[name]

    def faults(self) -> Iterator[str]:
        """What would stop the format from working, or make it misread."""
        format = self.format
        if not any(rule.has_metrics for rule in self.lines):
            yield "no pattern under [lines] takes a number: name one, as in `loss {loss}`"
        if "batch" in self.counters and not self.counters & {"batches", "epoch"}:
            yield "{batch} needs {epoch} to give a step"
        for rule in self.lines:
            for name in rule.line.after:
                if name not in format.lines:
                    yield f"lines.{rule.name} comes `after` {name!r}, but no entry has that name"
            names = set(rule.pattern.names)
            if bool(rule.line.separator) != bool(rule.line.assign):
                yield f"lines.{rule.name} needs both `separator` and `assign`, or neither"
            if isinstance(rule.line.separator, list) and not all(rule.line.separator):
                yield f"lines.{rule.name} has an empty separator"
            for one, other in (("key", "value"), ("setting", "setting_value")):
                if (one in names) != (other in names):
                    yield f"lines.{rule.name} needs the groups `{one}` and `{other}` together"
        for name, dump in format.dumps.items():
            groups = [set(expand(row).names) for row in dump.rows]
            if dump.syntax == "rows" and (not groups or any(g != {"key", "value"} for g in groups)):
                yield f"dumps.{name} needs `rows`: patterns with the groups `key` and `value`"
        written = [(f"lines.{name}", line.pattern) for name, line in format.lines.items()]
        written += [(f"keys.{key}", key) for key in format.keys]
        for name in ("detect", "banner", "chatter"):
            written += [(name, pattern) for pattern in getattr(format, name)]
        for name, dump in format.dumps.items():
            written += [(f"dumps.{name}", text) for text in (dump.start, dump.end, *dump.rows)]
        for place, source in written:
            if len(source) > _PATTERN_CHARACTERS:
                yield f"{place} is longer than {_PATTERN_CHARACTERS:,} characters"
            elif fault := _refusal(expand(source)):
                yield f"{place}: {fault} (patterns are RE2: no look-around or back-references)"
        if fault := _refusal(self.any_line):
            yield f"the patterns together: {fault}"

    def _look_up(self, name: str) -> Key:
        if name in self.format.keys:
            return self.format.keys[name]
        for pattern, says in self._key_patterns:
            if is_found(name, pattern.regex):
                _, groups = pattern.extract(pa.array([name]))
                named = {
                    part: groups[part][0].as_py() for part in groups.keys() & {"task", "metric"}
                }
                return msgspec.structs.replace(says, **{k: v for k, v in named.items() if v})
        return _PLAIN_KEY


def _refusal(pattern: Pattern) -> str | None:
    try:
        pattern.extract(pa.array([""]))
    except pa.ArrowInvalid as error:
        return str(error).removeprefix("Invalid regular expression: ")[:120]
    return None
