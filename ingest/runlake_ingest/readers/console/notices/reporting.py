"""What any log may hold besides metrics, reported as events and settings.

notices = Notices(log, state)
for block in blocks:
    notices.read(block, taken, positions)
notices.finish()
state = notices.state()
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runlake_ingest.model.points import MISSING
from runlake_ingest.output import RunLog
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.sieve import Sieve
from runlake_ingest.readers.console.notices import incidents, printed_settings
from runlake_ingest.readers.console.notices.incidents import TRACEBACK, Incident, IncidentFinder
from runlake_ingest.readers.console.notices.printed_settings import Dump, DumpFinder

_FATAL = ("crash", "out_of_memory", "killed")
# What a launcher raises because its worker failed.
_ECHOES = ("ChildFailedError", "CalledProcessError", "ProcessRaisedException", "ProcessExited")
_REMEMBERED = 20


class Positions(NamedTuple):
    """The lines of training records, rising, and their steps."""

    line: NDArray[np.int64]
    step: NDArray[np.int64]

    def at(self, line: int, earlier: int | None = None) -> int | None:
        """The step of the last record up to this line, or `earlier` if there is none."""
        index = int(np.searchsorted(self.line, line, "right")) - 1
        return earlier if index < 0 or self.step[index] == MISSING else int(self.step[index])

    def last(self, earlier: int | None = None) -> int | None:
        return self.at(int(self.line[-1]), earlier) if len(self.line) else earlier


NOWHERE = Positions(np.empty(0, np.int64), np.empty(0, np.int64))


def sieve_for(
    *wanted: str,
    reaches: dict[str, int] | None = None,
    own: Collection[str] = (),
    ignored: str = "",
    records: str = "",
) -> Sieve:
    """One that also keeps all that tells of an event or a setting."""
    around = {printed_settings.HINT: printed_settings.LONGEST, **(reaches or {})}
    return Sieve(*wanted, incidents.HINT, reaches=around, own=own, ignored=ignored, records=records)


class Notices:
    """`skip` names what the format reports itself: event kinds, "settings" or "command"."""

    def __init__(self, log: RunLog, state: Any = None, *, skip: Collection[str] = ()) -> None:
        state = state or {}
        # The top-level numbers found so far, such as `logging_steps`.
        self.settings: dict[str, float] = state.get("settings", {})
        self._log = log
        self._skip = skip
        self._incidents = IncidentFinder(state.get("traceback"))
        self._dumps = DumpFinder(state.get("rows"))
        self._step: int | None = state.get("step")
        # What was reported since the step last moved: ranks and libraries repeat each other.
        self._said: list[str] = state.get("said", [])
        self._said_at: int | None = state.get("said_at")

    def read(
        self, block: Block, taken: NDArray[np.bool_] | None = None, positions: Positions = NOWHERE
    ) -> None:
        """Look at the rows not `taken`. An event gets the step of the last record before it."""
        if taken is not None and taken.any():
            block = block.take(np.flatnonzero(~taken))
        for incident in self._incidents.find(block):
            self.report_incident(incident, positions.at(incident.line, self._step))
        if "settings" not in self._skip or "command" not in self._skip:
            for dump in self._dumps.find(block):
                self.report_dump(dump)
        self._step = positions.last(self._step)

    def finish(self) -> None:
        """Report a traceback in which the file ends. Reports nothing otherwise."""
        if self._incidents.traceback is not None:
            self.report_incident(
                Incident(self._incidents.traceback, "crash", TRACEBACK), self._step
            )

    def state(self) -> dict[str, Any]:
        return {
            "settings": self.settings,
            "traceback": self._incidents.traceback,
            "rows": [list(row) for row in self._dumps.open_rows],
            "step": self._step,
            "said": self._said,
            "said_at": self._said_at,
        }

    def report_incident(self, incident: Incident, reached: int | None) -> None:
        kind = incident.kind
        if reached != self._said_at:
            self._said, self._said_at = [], reached
        echo = incident.message == TRACEBACK or any(name in incident.message for name in _ECHOES)
        if kind in self._skip or (echo and any(said.startswith(_FATAL) for said in self._said)):
            return
        step = reached if incident.step is None and kind != "restart" else incident.step
        gist = f"{kind} {incident.message.partition(':')[0][:60] if kind == 'crash' else step}"
        if gist not in self._said:
            self._said = [*self._said[-_REMEMBERED:], gist]
            self._log.event(kind, incident.message, step=step, time=incident.time, at=incident.line)

    def report_dump(self, dump: Dump) -> None:
        if ("command" if dump.command else "settings") in self._skip:
            return
        if dump.command:
            self._log.describe(command=dump.command, at=dump.line)
        self._log.config(dump.settings, at=dump.line)
        for key, value in dump.settings.items():
            if isinstance(value, int | float) and abs(value) < 2**53 and len(self.settings) < 1000:
                self.settings[str(key)] = value
