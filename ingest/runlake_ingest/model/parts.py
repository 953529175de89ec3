"""A part is what one file says about one run.

The warehouse keeps these between ingests as JSON, so the names of their fields there are fixed.
"""

from typing import Any, Literal

import msgspec

from runlake_ingest.model.facts import Doubt, Event, Facts, Meaning, Place
from runlake_ingest.model.points import SeriesId
from runlake_ingest.model.settings import Setting
from runlake_ingest.model.spill import Extent

SourceStatus = Literal["ok", "partial", "failed", "skipped"]


class MainCurve(msgspec.Struct, omit_defaults=True):
    """A sketch of the training series that stands for a part's progress."""

    key: str
    is_loss: bool
    first_step: int
    last_step: int
    stride: int
    # Step and value at places 0, 1, 2, 3, 4, 6, 8, 12...: enough to tell two histories apart.
    samples: list[tuple[int, float | None]] = msgspec.field(name="trail")
    rank: int | None = None
    last_value: float | None = None


class Pin(msgspec.Struct, omit_defaults=True, frozen=True):
    """The user's word, by `merge` or `split`, that a part belongs to a run."""

    run_id: str
    # Which of the merged runs it came with.
    turn: int = 0
    # For a part that was split by attempt: the first record of this run, and that of the next.
    start: int | None = None
    end: int | None = None
    # Of those records, if they have an end.
    points: int = 0


class Outline(msgspec.Struct, omit_defaults=True):
    """What grouping needs to know of a part."""

    slot: str
    # Counts the runs that follow one another in a slot.
    index: int
    place: Place
    points: int = 0
    main_curve: MainCurve | None = msgspec.field(default=None, name="lead")
    first_time: float | None = None
    last_time: float | None = None
    max_steps: int | None = None
    framework: str | None = None
    # So many of its points are placeholders.
    placeholders: int = 0
    # The first step of any training series. In reinforcement learning, the loss starts late.
    began: int | None = None
    # Digests of the first values of its losses and scores.
    openings: list[str] = []
    # Digests of its losses that have too few values for an opening.
    short_losses: list[str] = []
    # It opens with a resume notice.
    resumed: bool = False
    # It has settings or events.
    informative: bool = False
    from_page: bool = False
    # It has no points: its file was edited and holds it no more, or another file holds them.
    retired: bool = False
    # One run, or several for a config that they share.
    run_ids: list[str] = []
    # Its place has passed to other files. It stays in its runs, and grouping does not see it.
    closed: bool = False
    # When a resumed job wrote over it, in microseconds since 1970.
    replaced_at: int | None = None
    # For a part without a main curve, the first values of its longest evaluation.
    opening: list[float | None] = []
    pins: list[Pin] = []
    # For a config: the runs that keep an earlier version of it instead.
    outlived: list[str] = []

    @property
    def is_grouped(self) -> bool:
        return not (self.retired or self.closed)

    @property
    def has_loss(self) -> bool:
        return self.main_curve is not None and self.main_curve.is_loss

    def points_in(self, run_id: str) -> int:
        """All of them, unless it was split by attempt."""
        own = next((pin for pin in self.pins if pin.run_id == run_id), None)
        if own and own.end is not None:
            return own.points
        return self.points - sum(pin.points for pin in self.pins)


class Details(msgspec.Struct, omit_defaults=True):
    """The rest of a part, its points aside."""

    facts: Facts = msgspec.field(default_factory=Facts)
    settings: list[Setting] = []
    events: list[Event] = []
    launches: list[int] = []
    meanings: dict[str, Meaning] = {}
    last_record: int = -1
    # The lowest and highest step of a part that holds evaluations and no training series.
    evaluated: tuple[int, int] | None = None
    doubts: list[Doubt] = []
    # What the file gains can be understood only with all that came before.
    read_whole: bool = False


class AbridgedSeries(msgspec.Struct, array_like=True):
    series: SeriesId
    points: int
    nonfinite: int
    # Of its finite values.
    total: float
    # By column, the few points that stand for it.
    kept: dict[str, bytes]
    # How many more are in `superseded`.
    set_aside: int = 0


class Past(msgspec.Struct, array_like=True):
    """A log's restarts up to some record, where no later point can change them."""

    record: int
    stride: int
    # The fields of each `Restart`.
    restarts: list[tuple[int, int | None, int, float | None, str]]


class Abridged(msgspec.Struct):
    """A run in short: see `runs/rows/abridging.py`."""

    series: list[AbridgedSeries]
    main_curve: SeriesId
    # Its first steps.
    opening: bytes
    # The run's first step and its last few, and then their times.
    frame: bytes
    # Of the rows that the kept points give.
    digest: str = ""
    past: Past | None = None


class Bookmark(msgspec.Struct, omit_defaults=True):
    offset: int
    state: Any
    next_record: int
    # The points before it, as they are stored.
    abridged: Abridged | None = None


class Entry(msgspec.Struct, omit_defaults=True):
    """One file, as last read."""

    size: int
    status: SourceStatus
    # The source it was found in, and what the user said of it.
    root: str = ""
    project: str | None = None
    name: str | None = None
    forced: bool = False
    # The user picked this very file.
    named: bool = False
    reader: str | None = None
    format: str | None = None
    message: str | None = None
    edges: str | None = None
    # CRC-32C of all that was read.
    checksum: int | None = None
    is_archive: bool = False
    # Neighbours that its reader missed or watches, and folders (ending in `/`) that it listed.
    awaits: list[str] = []
    parts: list[Outline] = []
    # Microseconds since 1970.
    read_at: int = 0
    # The machine that found the file gone and its content elsewhere. `sources` leaves it out.
    missed_on: str | None = None
    # A copy that grew has taken over its run, which it gets back if it too goes on.
    is_original: bool = False
    # A config that its run found in place, as an earlier training had left it.
    is_inherited: bool = False
    # About the file as a whole. Its parts have copies, so these show only if it feeds no run.
    doubts: list[Doubt] = []

    @property
    def has_points(self) -> bool:
        return any(part.points for part in self.parts)


class Version(msgspec.Struct):
    """What a config said before it was overwritten."""

    entry: Entry
    details: list[Details]


class FileDetails(msgspec.Struct, omit_defaults=True):
    """What is needed of a file only when it or its run changes."""

    details: list[Details] = []
    bookmark: Bookmark | None = None
    earlier: Version | None = None


# The points of one part, still in scratch files.
Spilled = dict[SeriesId, list[Extent]]
