"""Where Python can step in for a format."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from runlake_ingest.model.points import Floats, Ints
from runlake_ingest.output import Output, RunLog
from runlake_ingest.readers.console.declared.matching import Found, Records
from runlake_ingest.readers.console.lines.cleaning import Block

Survey = Iterable[tuple[Block, Found]]


class Logic:
    """Does nothing. `state` holds JSON values and lasts from one ingest of a file to the next."""

    # The lines come from a library that some other program calls, which may print its own.
    is_add_on = False
    # An RE2 pattern for lines that it looks at, although no entry takes them.
    also_reads = ""

    def __init__(self, out: Output, log: RunLog, state: dict[str, Any], path: str) -> None:
        self.out = out
        self.log = log
        self.path = path
        self.state = state
        # False if lines yet to come could change the meaning of those already read.
        self.settled = True
        # Whether it has reported metrics by itself.
        self.reported = False

    def survey(self, blocks: Survey) -> None:
        """Look ahead before anything is reported. Iterating costs one more pass over the file."""

    def adjust(self, found: Found) -> None:
        """Change, add or remove a block's records, before lines without a step inherit one."""

    def record_of(self, lines: Ints) -> Ints:
        """For each of the user's prints, its own line or that of a later record that it is of."""
        return lines

    def notice(self, settings: dict[str, Any], line: int) -> None:
        """See the settings of a dump, before the records of the block in which it ends."""


def planned(records: Records, plan: dict[int, float]) -> Floats:
    """What a survey decided for each of these lines; NaN if nothing."""
    return np.array([plan.get(line, np.nan) for line in records.line.tolist()], float)


def retold(records: Records, **fields: Any) -> Records:
    """The records as if these fields stood in their entry under `[lines]`."""
    line = msgspec.structs.replace(records.rule.line, **fields)
    return replace(records, rule=replace(records.rule, line=line))


def before(
    found: Found, names: tuple[str, ...], counter: str | None, state: dict[str, Any]
) -> Callable[[Ints], Floats]:
    """Looks up the last record of these shapes before a line: its counter, or its place in `names`.

    Call it for every block, so that `state` carries the last one over.
    """
    key = " ".join([*names, counter or ""])
    lines, values = [np.array([-1])], [np.array([state.get(key)], float)]
    for place, name in enumerate(names):
        if records := found.get(name):
            lines.append(records.line)
            values.append(records.counters[counter] if counter else np.full(len(records), place))
    order = np.argsort(line := np.concatenate(lines), kind="stable")
    line, value = line[order], np.concatenate(values)[order]
    state[key] = None if np.isnan(value[-1]) else float(value[-1])
    return lambda wanted: value[np.searchsorted(line, wanted) - 1]
