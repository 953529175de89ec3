"""A fit: a training of which the log has no curve, only how well it did."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from runlake_ingest.model.facts import Phase


class Point(NamedTuple):
    key: str
    value: float
    line: int
    task: str | None = None
    phase: Phase = "summary"
    step: int | None = None
    time: float = math.nan


@dataclass
class Fit:
    # Tells it from the file's other fits.
    slot: str
    settings: dict[str, Any]
    points: list[Point]
    # The stretches of the file whose printed settings and incidents are its own.
    spans: list[tuple[int, int]] = field(default_factory=list)
    # Nothing but its scores shows that it is not the fit before.
    is_assumed: bool = False

    def holds(self, line: int) -> bool:
        return any(start <= line < end for start, end in self.spans)
