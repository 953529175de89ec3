"""The first conversion task: read files, and leave their points in scratch space."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import msgspec

from runlake.load.catalog import Catalog
from runlake.load.due import Signatures
from runlake.load.engines.engine import Died, Engine, Scratch
from runlake.load.found import Found
from runlake_ingest.errors import OverLimit, Unreadable
from runlake_ingest.files.access import File, Files, read_ahead
from runlake_ingest.files.archives import unpack
from runlake_ingest.files.discover import is_excluded
from runlake_ingest.model.parts import Entry
from runlake_ingest.model.spill import Spill
from runlake_ingest.options import ReadOptions
from runlake_ingest.pipeline import registry
from runlake_ingest.pipeline.reading import Known, Reading, never_a_log, read_file, unread
from runlake_ingest.reader import Reader

_TASK_BYTES = 32 * 2**20
# Opening a file costs about as much as reading this much of it.
_BYTES_PER_FILE = 64 * 1024


class Read(NamedTuple):
    found: Found
    reading: Reading


class _Task(NamedTuple):
    found: list[Found]
    # By path: these files, and the members of archives among them.
    known: dict[str, Known]
    scratch: Scratch


def read_all(
    due: Sequence[Found],
    catalog: Catalog,
    signatures: Signatures,
    engine: Engine,
    scratch: Scratch,
    advance: Callable[[int], None],
) -> Iterator[Read]:
    known = _known(due, catalog, signatures)
    worth_reading = []
    for found in due:
        before = known.get(found.file.path)
        # A file that was read because the user once named it stays a log, whatever its name.
        if never_a_log(found.file.path) and not (found.named or (before and before.entry.parts)):
            advance(found.file.size)
            yield Read(found, unread(found.file, None, "skipped", "not a log, by its name"))
        else:
            worth_reading.append(found)

    def task(group: list[Found]) -> _Task:
        paths = {found.file.path for found in group}
        within = tuple(f"{found.file.path}/" for found in group if found.unpack)
        own = [*(paths & known.keys()), *(p for p in known if within and p.startswith(within))]
        return _Task(group, {path: known[path] for path in own}, scratch)

    tasks = [task(group) for group in _share_out(worth_reading, engine.jobs)]
    while tasks:
        again = []
        for number, result in engine.map(_read, tasks):
            group = tasks[number].found
            if not isinstance(result, Died):
                yield from (Read(group[place], reading) for place, reading in result)
            elif len(group) > 1:
                again += [task([found]) for found in group]
                continue
            else:
                file, why = group[0].file, "the worker that read it died, perhaps out of memory"
                yield Read(group[0], unread(file, known.get(file.path), "failed", why, retry=True))
            advance(sum(found.file.size for found in group))
        tasks = again


def _known(due: Sequence[Found], catalog: Catalog, signatures: Signatures) -> dict[str, Known]:
    seen = {found.file.path: found for found in due if found.file.path in catalog.files}
    for path, found in list(seen.items()):
        if found.unpack and catalog.header(path).is_archive:
            seen |= {inner: found for inner in catalog.files if inner.startswith(f"{path}/")}
    known = {}
    for path, file_details in catalog.file_details(seen).items():
        row, entry, found = catalog.files[path], catalog.entry(path), seen[path]
        runs = (catalog.runs[run_id] for part in entry.parts for run_id in part.run_ids)
        outdated = signatures.is_outdated(row.signature, found.source)
        if outdated or found.neighbour_changed or any(run.removed for run in runs):
            file_details.bookmark = None
        known[path] = Known(entry, file_details, row.stamp, outdated)
    return known


def _share_out(due: list[Found], jobs: int) -> Iterator[list[Found]]:
    """Several tasks for each worker, so that all end at about the same time."""
    total = sum(found.file.size + _BYTES_PER_FILE for found in due)
    share = max(min(_TASK_BYTES, total // (16 * jobs)), 4 * _BYTES_PER_FILE)
    for _, same_source in groupby(due, key=lambda found: id(found.source)):
        group: list[Found] = []
        size = 0
        for found in same_source:
            group.append(found)
            size += found.file.size + _BYTES_PER_FILE
            if size >= share:
                yield group
                group, size = [], 0
        if group:
            yield group


def _read(task: _Task) -> list[tuple[int, Reading]]:
    options = task.found[0].source.options
    readers, files = registry.readers(options), Files(options.storage)
    read_ahead(found.file for found in task.found)
    results = []
    with task.scratch.spill() as spill:
        for place, found in enumerate(task.found):
            reading = _read_one(found.file, found, files, readers, spill, task.known)
            members: list[Reading] = []
            if reading.entry.is_archive and found.unpack:
                reading, members = _read_archive(found, files, readers, spill, task.known)
            results += [(place, each) for each in (reading, *members)]
        spill.publish()
    return results


def _read_one(
    file: File,
    found: Found,
    files: Files,
    readers: list[Reader],
    spill: Spill,
    known: Mapping[str, Known],
) -> Reading:
    before = known.get(file.path)
    # A format that the user chose once still holds when the file grows.
    wanted = found.source.options.forced_format or (
        before and before.entry.forced and before.entry.reader
    )
    if wanted and (chosen := _called(wanted, readers, found.source.options)):
        reading = read_file(file, files, chosen, spill, before, forced=True)
        reading.entry.forced = True
        # In a folder, the format is meant for the logs and not for the configs beside them.
        alone = found.named and file == found.file
        if alone or (reading.change != "kept" and any(p.points for p in reading.entry.parts)):
            return reading
    return read_file(file, files, readers, spill, before)


def _called(name: str, readers: list[Reader], options: ReadOptions) -> list[Reader]:
    if text := options.remembered_formats.get(path := f"{name}.toml"):
        readers = registry.readers(replace(options, format_files={path: text}))
    return [reader for reader in readers if name in (reader.name, reader.origin)]


def _read_archive(
    found: Found, files: Files, readers: list[Reader], spill: Spill, known: Mapping[str, Known]
) -> tuple[Reading, list[Reading]]:
    def wanted(name: str) -> bool:
        return not (never_a_log(name) or is_excluded(name, found.source.exclude))

    entry = Entry(found.file.size, "ok", format="archive", is_archive=True)
    members: dict[str, File] = {}
    with tempfile.TemporaryDirectory(prefix="runlake-") as folder:
        try:
            for member in unpack(found.file, files, folder, wanted):
                members[member.path] = member
        except (Unreadable, OverLimit) as error:
            if isinstance(error, OverLimit):
                members.clear()
            status = "partial" if members else "failed"
            entry = msgspec.structs.replace(entry, status=status, message=str(error))
        inner = Files(found.source.options.storage, members)
        readings = [_read_one(m, found, inner, readers, spill, known) for m in members.values()]
    warnings = [str(entry.message)] if entry.status == "partial" else []
    return Reading(found.file, entry, warnings=warnings), readings
