"""What a run is built from, and what reconciling it gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from runlake_ingest.model.facts import Event
from runlake_ingest.model.parts import Details, Outline, Spilled
from runlake_ingest.model.points import MISSING, Ints, Points, SeriesId
from runlake_ingest.model.spill import Spill


@dataclass(eq=False)
class Contribution:
    """One file's share in a run."""

    path: str
    reader: str
    outline: Outline
    details: Details
    spilled: Spilled
    # It counts in another unit than its run.
    is_stray: bool = False
    # Files of one writer are read as one sequence of launches; those of others run beside it.
    writer: str = ""
    # For each series, how many stored points `spilled` lacks: see `rows/appending.py`.
    left_out: dict[SeriesId, int] = field(default_factory=dict)
    # The restarts up to this record are among what is left out.
    settled_until: int = MISSING

    def __post_init__(self) -> None:
        self.writer = self.writer or self.reader

    @property
    def launches(self) -> list[int]:
        return [record for record in self.details.launches if record > self.settled_until]

    @property
    def restart_notices(self) -> list[Event]:
        events = self.details.events
        return [e for e in events if e.kind == "restart" and e.record > self.settled_until]

    @property
    def counts(self) -> dict[SeriesId, int]:
        return {series: Piece(self, series).logged for series in self.spilled}


class Piece(NamedTuple):
    """One series from one file."""

    part: Contribution
    series: SeriesId

    @property
    def size(self) -> int:
        return sum(extent.points for extent in self.part.spilled[self.series])

    @property
    def logged(self) -> int:
        return self.size + self.part.left_out.get(self.series, 0)

    def load(self, spill: Spill) -> Points:
        return spill.get(self.part.spilled[self.series])


class Origin(NamedTuple):
    """The columns that the points of one piece share."""

    series: SeriesId
    metric: str
    source: str


class Curve(NamedTuple):
    """Rows of `metrics`, or of `superseded` if there is a reason."""

    origins: list[Origin]
    # For each point, which origin it has; None if there is just one.
    origin: Ints | None
    points: Points
    attempt: Ints | int
    reason: str | None = None

    def part(self, chosen: slice | Ints, reason: str | None = None) -> Curve:
        return Curve(
            self.origins,
            None if self.origin is None else self.origin[chosen],
            self.points[chosen],
            self.attempt if isinstance(self.attempt, int) else self.attempt[chosen],
            reason or self.reason,
        )
