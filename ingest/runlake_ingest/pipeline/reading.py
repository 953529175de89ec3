"""Read one file: choose its reader, go on from a bookmark if it only grew, keep what is good."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

import msgspec

from runlake_ingest import limits
from runlake_ingest.errors import NotARun, OverLimit, RunlakeError, Unreadable
from runlake_ingest.files import suffixes
from runlake_ingest.files.access import File, Files, plain_path
from runlake_ingest.files.archives import is_archive
from runlake_ingest.files.scratch import NoScratchRoom
from runlake_ingest.model.facts import Doubt
from runlake_ingest.model.parts import Bookmark, Entry, FileDetails, SourceStatus, Spilled
from runlake_ingest.model.points import Points, SeriesId, concatenate
from runlake_ingest.model.spill import Spill
from runlake_ingest.output import LAST_NUMBER_LEFT_OUT, Output
from runlake_ingest.reader import Evidence, Reader
from runlake_ingest.readers.configs.modules import may_be_config
from runlake_ingest.runs.histories import opening_of
from runlake_ingest.runs.launches import Part, Span, cut, extend
from runlake_ingest.source import Resume, Source
from runlake_ingest.text.redact import redact_text

_HELD_POINTS = 500_000
# Never a log, and common enough beside logs that opening each would slow a bucket's ingest.
_NEVER_LOGS = re.compile(
    rf"\.({suffixes.BINARY}|{suffixes.SOURCE_CODE})$|(^|/)(\._[^/]*|\.DS_Store)$", re.IGNORECASE
)
_UNKNOWN = "not a format that runlake knows"
_OF_PRINTED_METRICS = (Evidence.USER_PATTERN, Evidence.PATTERN, Evidence.INFERRED)
_LFS_POINTER = b"version https://git-lfs"
# Each of its trees has a list of `loss_changes`, and would be tried as a run.
_XGBOOST_MODEL = re.compile(rb'\{\s*"learner":\s*\{\s*"attributes":\s*\{')
# Thousands of files are turned down in the same words.
_redacted = lru_cache(maxsize=16)(redact_text)

# How the points that were just read stand to those that the warehouse has from this file.
#   appended:    they follow them.
#   reread:      they replace them, as a better reading of the same bytes and perhaps more.
#   overwritten: the content changed; stored points that are not among them are superseded.
#   kept:        nothing could be read, and the stored points stay.
Change = Literal["appended", "reread", "overwritten", "kept"]


class Known(NamedTuple):
    entry: Entry
    file_details: FileDetails
    stamp: str
    # Other code or options made the stored points, so the same bytes may now read differently.
    outdated: bool = False


@dataclass
class Reading:
    file: File
    entry: Entry
    file_details: FileDetails = field(default_factory=FileDetails)
    # One for each of entry.parts.
    spilled_parts: list[Spilled] = field(default_factory=list)
    change: Change = "kept"
    warnings: list[str] = field(default_factory=list)
    # The cause may pass by itself, so the next ingest tries again.
    retry: bool = False


def never_a_log(path: str) -> bool:
    return _NEVER_LOGS.search(path) is not None and not may_be_config(path)


def unread(
    file: File, known: Known | None, status: SourceStatus, message: str, *, retry: bool = False
) -> Reading:
    """A file that gave nothing this time. What it gave before stays."""
    before = known.entry if known else Entry(file.size, status)
    entry = msgspec.structs.replace(before, status=status, message=_redacted(message), doubts=[])
    # Size and edges tell a later reading whether it has the bytes behind the stored points.
    if file.size != before.size and not (retry and before.edges):
        entry.size, entry.edges = file.size, None
    file_details = FileDetails(known.file_details.details if known else [])
    return Reading(file, entry, file_details, [{} for _ in entry.parts], retry=retry)


def read_file(
    file: File,
    files: Files,
    readers: list[Reader],
    spill: Spill,
    known: Known | None = None,
    *,
    forced: bool = False,
) -> Reading:
    files.awaited.clear()
    try:
        file = files.decoded(file)
        files.start_checksum(file)
        grown = known is not None and _has_only_grown(file, files, known.entry)
        if known and not grown and (now := files.as_it_is(file)) != file:
            # The listing is old, and another writer may have read more of the file since.
            file, grown = now, _has_only_grown(now, files, known.entry)
        if not file.size:
            return unread(file, known, "skipped", "the file is empty")
        if file.size > limits.FILE_BYTES:
            raise OverLimit(f"larger than {limits.FILE_BYTES // 2**30} GiB, the limit for a file")
        edges = files.edges(file, file.size)
        reading = _read_on(file, files, readers, spill, known) if known and grown else None
        if reading is None:
            same = known is not None and (grown or _is_unchanged(file, files, edges, known))
            change: Change = "reread" if same else "overwritten"
            reading = _read_whole(Source(file, files), file, readers, spill, known, forced, change)
        if reading.change != "kept" and reading.entry.parts:
            reading.entry.checksum = files.checksum(file, file.size)
        if files.was_rewritten(file, edges):
            why = "it changed while it was being read"
            reading = unread(file, known, "skipped", why, retry=True)
            reading.warnings = [why]
        elif reading.change != "kept":
            reading.entry.edges = edges
        earlier = known.entry.awaits if known and reading.change == "appended" else ()
        reading.entry.awaits = sorted({*earlier, *files.awaited})
        return reading
    except (Unreadable, OverLimit, _Fault) as error:
        return unread(file, known, "failed", str(error))
    except NoScratchRoom:
        raise
    except MemoryError:
        return unread(file, known, "failed", "there is too little memory to read it", retry=True)
    except Exception as error:  # Each filesystem has errors of its own.
        gone = isinstance(error, FileNotFoundError)
        why = "it is gone" if gone else getattr(error, "strerror", None) or str(error)
        return unread(file, known, "skipped" if gone else "failed", why or repr(error), retry=True)


class _Fault(RunlakeError):
    """A reader met something that it did not foresee."""


class _Collector:
    """Takes points from a reader and moves them to scratch files in few, long extents."""

    def __init__(self, spill: Spill) -> None:
        self.spilled_parts: dict[str, Spilled] = defaultdict(dict)
        self.spans: dict[str, Span] = defaultdict(Span)
        self._spill = spill
        self._held: dict[tuple[str, SeriesId], list[Points]] = defaultdict(list)
        self._count = 0

    def __call__(self, slot: str, series: SeriesId, points: Points) -> None:
        self._held[slot, series].append(points)
        self._count += len(points)
        if self._count > _HELD_POINTS:
            self.flush()

    def flush(self) -> None:
        held = {key: concatenate(pieces) for key, pieces in self._held.items()}
        self._held.clear()
        self._count = 0
        for (slot, series), extent in zip(held, self._spill.put(held.values()), strict=True):
            self.spilled_parts[slot].setdefault(series, []).append(extent)
            self.spans[slot] = self.spans[slot].including(held[slot, series])


def _has_only_grown(file: File, files: Files, entry: Entry) -> bool:
    if file.size <= entry.size or entry.edges != files.edges(file, entry.size):
        return False
    # An entry without a checksum is outdated, so its file is read whole in any case.
    return entry.checksum is None or entry.checksum == files.checksum(file, entry.size)


def _is_unchanged(file: File, files: Files, edges: str, known: Known) -> bool:
    entry = known.entry
    if (file.size, edges) != (entry.size, entry.edges):
        return False
    if file.stamp == known.stamp:
        return True
    if entry.checksum is None or "+" in file.stamp + known.stamp:
        # Edges miss an edit in the middle, and SQLite's journal holds rows that the file lacks.
        # But an outdated reading cannot be compared with the new one to see what was overwritten.
        return known.outdated
    return entry.checksum == files.checksum(file, file.size)


def _run_reader(
    reader: Reader, source: Source, spill: Spill, next_record: int = 0
) -> tuple[Output, list[Part]]:
    collector = _Collector(spill)
    out = Output(collector, next_record)
    damage = None
    try:
        try:
            reader.read(source, out)
        except Unreadable as error:
            damage, out.mark = error, None
        out.flush()
        # What cannot be stored must fail this file, not the whole commit.
        msgspec.json.encode(
            [out.mark, out.format, out.notes, *(log.where for log in out.logs.values())]
        )
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError) as error:
        kind = type(error).__name__
        raise _Fault(f"cannot be read as {reader.name} ({kind}: {error})"[:500]) from error
    except RecursionError as error:
        raise OverLimit(f"nested more than {limits.NESTING} deep") from error
    for why in source.garbled:
        out.warn(why)
    collector.flush()
    for log in out.logs.values():
        log.doubts += out.doubts
    parts = [
        part
        for slot, log in out.logs.items()
        for part in cut(slot, log, collector.spilled_parts[slot], collector.spans[slot], spill)
    ]
    for part in parts:
        if part.outline.main_curve is None:
            part.outline.opening = opening_of(part.spilled, spill)
    if damage:
        if not source.resume and not any(p.outline.points or p.details.settings for p in parts):
            raise damage
        out.warn(str(damage))
    return out, parts


def _read_whole(
    source: Source,
    file: File,
    readers: list[Reader],
    spill: Spill,
    known: Known | None,
    forced: bool,
    change: Change,
) -> Reading:
    if source.head.startswith(_LFS_POINTER):
        why = "a Git LFS pointer, not the file itself: run `git lfs pull`"
        reading = unread(file, known, "skipped", why)
        reading.warnings = [why]
        return reading
    if _XGBOOST_MODEL.match(source.head):
        return unread(file, known, "skipped", "a saved XGBoost model, not a log")
    if is_archive(source.name, source.head):
        reading = unread(file, known, "skipped", "an archive: name it as a source to read it")
        reading.entry.is_archive = True
        return reading
    held, source = source, source.unwrapped()
    # Most notebooks analyse data: their tables, scores and errors tell of no run.
    is_notebook = source is not held and not forced
    refusals, doubts = [], []
    for reader in readers:
        if is_notebook and reader.evidence not in _OF_PRINTED_METRICS:
            continue
        try:
            if not forced and not _claims(reader, source):
                continue
            out, parts = _run_reader(reader, source, spill)
        except NotARun as refusal:
            generic = reader.evidence == Evidence.INFERRED
            refusals.append(f"{_UNKNOWN}: {refusal}" if generic else str(refusal))
            if refusal.doubt and not is_notebook:
                doubts.append(Doubt(refusal.doubt, redact_text(str(refusal))))
            continue
        for part in parts:
            part.outline.from_page = source.gave_page
            if part.outline.place.folder:
                part.outline.place.folder = plain_path(part.outline.place.folder)
        return _reading(file, reader, out, parts, change)
    why = [*refusals, _UNKNOWN][0]
    asked = {reader.name for reader in readers} if known else set()
    if known and known.outdated and change == "reread" and known.entry.reader in asked:
        # The reader that once took these bytes for a log no longer does: its points were a misread.
        entry = Entry(file.size, "skipped", message=redact_text(why))
        reading = Reading(file, entry, change=change)
    else:
        reading = unread(file, known, "skipped", why)
    reading.entry.doubts = doubts[:1]
    return reading


def _claims(reader: Reader, source: Source) -> bool:
    try:
        return reader.claims(source)
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError):
        return False  # Bytes that break a reader's first look are not its format.


def _read_on(
    file: File, files: Files, readers: list[Reader], spill: Spill, known: Known
) -> Reading | None:
    """Read what a file has gained. None where only reading it whole gives the right result."""
    mark = known.file_details.bookmark
    reader = next((reader for reader in readers if reader.name == known.entry.reader), None)
    if mark is None or reader is None:
        return None
    source = Source(file, files, Resume(mark.offset, mark.state))
    try:
        out, tails = _run_reader(reader, source, spill, mark.next_record)
    except NotARun:
        return None
    parts = [
        Part(*pair, {}) for pair in zip(known.entry.parts, known.file_details.details, strict=True)
    ]
    last = {part.outline.slot: n for n, part in enumerate(parts) if not part.outline.retired}
    for tail in tails:
        number = last.get(tail.outline.slot)
        if number is None or tail.outline.index:
            return None
        longer = extend(*parts[number][:2], tail, out.logs[tail.outline.slot])
        if longer is None:
            return None
        parts[number] = longer
    reading = _reading(file, reader, out, parts, "appended")
    entry, before = reading.entry, known.entry
    entry.format = out.format or before.format
    said = (
        message for text in (before.message, entry.message) if text for message in text.split("; ")
    )
    kept = (m for m in said if m != LAST_NUMBER_LEFT_OUT or m in out.notes)
    entry.message = "; ".join(list(dict.fromkeys(kept))[:40]) or None
    entry.status = "partial" if before.status == "partial" else entry.status
    return reading


def _reading(file: File, reader: Reader, out: Output, parts: list[Part], change: Change) -> Reading:
    entry = Entry(
        file.size,
        "partial" if out.damaged else "ok",
        reader=reader.name,
        format=out.format or reader.name,
        message="; ".join((*out.warnings, *out.notes)) or None,
        parts=[part.outline for part in parts],
        doubts=out.doubts,
    )
    mark = out.mark and Bookmark(*out.mark, out.next_record)
    # A reader's state may quote the log. Without a bookmark, the file is read from its start.
    if mark and redact_text(state := msgspec.json.encode(mark.state).decode()) != state:
        mark = None
    file_details = FileDetails([part.details for part in parts], mark)
    return Reading(
        file, entry, file_details, [part.spilled for part in parts], change, out.warnings
    )
