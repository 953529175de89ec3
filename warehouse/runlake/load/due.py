"""Decide which of the files that were found need reading."""

import hashlib
import posixpath

from runlake.load.catalog import Catalog, was_read
from runlake.load.found import Found, FoundFiles
from runlake.load.request import SourceRequest
from runlake_ingest.options import ReadOptions
from runlake_ingest.pipeline.registry import candidates, readers
from runlake_ingest.pipeline.version import CORE_VERSION

# After a folder in `Entry.awaits`, this stands for every file below it.
BELOW = "/**"


class Signatures:
    """Stand for the code and options that read a file: when they change, it is read again."""

    def __init__(self, options: ReadOptions, reread: bool = False) -> None:
        self._reread = reread
        self._versions = {reader.name: reader.version for reader in readers(options)}
        self._settings = _digest(
            (CORE_VERSION, sorted(options.format_files.values()), sorted(options.aliases.items()))
        )
        # A file that no reader took is worth another look when any reader is new or better.
        self._unclaimed = f"::{_digest(sorted(self._versions.items()))}{self._settings}"
        self._forced: dict[str | None, str] = {None: ""}
        self._answers: dict[tuple[str, str | None], bool] = {}

    def of(self, reader: str | None, source: SourceRequest) -> str:
        return f"{self._detected(reader)}|{self._force(source)}"

    def is_current(self, signature: str, source: SourceRequest) -> bool:
        asked = (signature, source.options.forced_format)
        if asked not in self._answers:
            self._answers[asked] = self._is_current(signature, source)
        return self._answers[asked]

    def is_outdated(self, signature: str, source: SourceRequest | None = None) -> bool:
        """Whether other code may have made a file's stored points. A failure hides which did.

        With a source, what this ingest asks of it counts too.
        """
        detected = signature.rpartition("|")[0]
        if not was_read(signature) or detected != self._detected(detected.rsplit(":", 2)[0]):
            return True
        return source is not None and not self.is_current(signature, source)

    def _is_current(self, signature: str, source: SourceRequest) -> bool:
        detected, _, force = signature.rpartition("|")
        if self._force(source) not in ("", force):
            return False
        reader = detected.rsplit(":", 2)[0] or None
        if reader not in (None, *self._versions):
            return True  # What a reader that is no longer here made of a file still stands.
        return detected == self._detected(reader) and not self._reread

    def _detected(self, reader: str | None) -> str:
        if reader is None:
            return self._unclaimed
        return f"{reader}:{self._versions.get(reader)}:{self._settings}"

    def _force(self, source: SourceRequest) -> str:
        chosen = source.options.forced_format
        if chosen not in self._forced:
            self._forced[chosen] = _digest(
                [(r.name, r.version) for r in candidates(source.options)]
            )
        return self._forced[chosen]


def outdated_signature(signature: str) -> str:
    """One under which the next ingest reads the file again, and replaces its points."""
    detected, _, force = signature.rpartition("|")
    return f"{detected.rpartition(':')[0]}:|{force}"


def is_due(found: Found, catalog: Catalog, signatures: Signatures, restore: bool) -> bool:
    row, source = catalog.files.get(found.file.path), found.source
    if row is None or row.stamp != found.file.stamp or found.neighbour_changed:
        return True
    if not signatures.is_current(row.signature, source):
        return True
    if not (restore or found.unpack or source.project or source.name):
        return False
    header = catalog.header(found.file.path)
    if source.project not in (None, header.project) or source.name not in (None, header.name):
        return True
    if found.picked and not header.named and not all(part.run_ids for part in header.parts):
        return True  # Naming a config makes a run of it.
    if found.unpack and header.is_archive and (restore or header.status == "skipped"):
        return True
    runs = (catalog.runs[run_id] for part in header.parts for run_id in part.run_ids)
    return restore and any(run.removed for run in runs)


def due_among(
    found: FoundFiles, catalog: Catalog, signatures: Signatures, restore: bool
) -> list[Found]:
    """Most files are as they were, and those are told apart without a look at their rows."""
    known, sources = catalog.files, found.sources()
    changed = set(known.changed(found.listed, found.stamps()))
    stale = _with_new_neighbours(changed, catalog) if changed else set()
    doubtful = known.signed(lambda s: not all(signatures.is_current(s, each) for each in sources))
    doubtful |= changed | stale | found.matched()
    doubtful.update(*map(known.outside, {source.project for source in sources if source.project}))
    all_may_be_due = restore or any(source.name for source in sources)
    candidates = list(found) if all_may_be_due else found.at(doubtful)
    for each in candidates:
        each.neighbour_changed = each.file.path in stale
    return [each for each in candidates if is_due(each, catalog, signatures, restore)]


def _with_new_neighbours(changed: set[str], catalog: Catalog) -> set[str]:
    """The files whose readers looked for one that has now arrived or changed."""
    folders = {posixpath.dirname(path) for path in changed if path not in catalog.files}
    news = {f"{f}/" for folder in folders for f in (folder, posixpath.dirname(folder))}
    news |= {folder + BELOW for folder in _folders_above(changed)}
    return catalog.files.awaiting(changed | news)


def _folders_above(paths: set[str]) -> set[str]:
    above: set[str] = set()
    while paths := {posixpath.dirname(path) for path in paths} - above:
        above |= paths
    return above


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
