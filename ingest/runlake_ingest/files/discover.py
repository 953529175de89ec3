"""List the files of a source, without opening any."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from operator import attrgetter, itemgetter
from types import MappingProxyType
from typing import NamedTuple

from runlake_ingest.errors import RunlakeError
from runlake_ingest.files.access import File, local_stamp, remote_stamp
from runlake_ingest.files.filesystems import (
    Storage,
    is_local,
    open_filesystem,
    public_url,
    storage_errors,
)

_NEVER_ENTERED = frozenset(
    {".git", ".hg", ".svn", ".venv", ".ipynb_checkpoints", "node_modules", "site-packages"}
    | {"__pycache__", "__MACOSX"}
)
# What editors, downloads, rsync and atomic writers leave beside a file while they work.
_TEMPORARY_FILE = re.compile(
    r"\.(?:te?mp|tmp[.-]?[0-9a-f]+|part|partial|crdownload|gstmp|sw[op])$|~$"
    r"|^\..+\.[A-Za-z0-9]{6}$|^(?:\.nfs\w|\.fuse_hidden|\.#|~\$)"
)
_TEMPORARY_FOLDER = re.compile(r"/(?:\.~tmp~|\.rsync-partial|tmp-checkpoint-\d+|[^/]+\.tmp)/")
_FIXTURES = re.compile(
    r"/(?:_*fixtures_*|testdata|tests/(?:[^/]+/)*(?:\w+_)?(?:data|assets|resources|samples))/"
)
_TEST_SUITE = re.compile(r"(.*?/tests/)(?:[^/]+/)*(?:test_[^/]*|conftest)\.py$")
_COPY = "a temporary copy"
_FIXTURE = "a test fixture; name it or its folder as a source to read it"


class Listing(NamedTuple):
    # Runs are named by their path below this.
    root: str
    files: list[File]
    # Whether the source is one file that the user named, rather than a folder or pattern.
    named: bool
    # Paths that a pattern matched directly: like named ones, archives among them are opened.
    matched: frozenset[str]
    # Folder -> why it could not be listed.
    unlisted: dict[str, str]
    # File -> why it is not among `files`.
    passed_over: Mapping[str, str] = MappingProxyType({})


def discover(source: str, exclude: Sequence[str], storage: Storage) -> Listing:
    listing = _local(source, exclude) if is_local(source) else _remote(source, exclude, storage)
    files = _with_journals(sorted(listing.files, key=itemgetter(0)))
    passed_over = {} if listing.named else _passed_over(listing.root, files)
    kept = [file for file in files if file.path not in passed_over] if passed_over else files
    return listing._replace(files=kept, passed_over=passed_over)


def _passed_over(root: str, files: list[File]) -> dict[str, str]:
    """Files that hold real-looking curves and are no run's. What lies above the source is no
    matter: whoever names such a folder wants it read."""
    code = (file.path for file in files if file.path.endswith(".py"))
    suites = (_TEST_SUITE.match(path.removeprefix(root)) for path in code)
    tested = tuple({root + suite[1] for suite in suites if suite})
    # Runs name their files alike, and a folder's files mostly come together.
    has_temporary_name = cache(_TEMPORARY_FILE.search)
    last_folder = why_folder = None
    found = {}
    for file in files:
        folder, _, name = file.path.rpartition("/")
        if folder != last_folder:
            last_folder, relative = folder, f"{folder}/".removeprefix(root)
            is_fixture = _FIXTURES.search(relative) or f"{folder}/".startswith(tested)
            is_temporary = _TEMPORARY_FOLDER.search(relative)
            why_folder = _FIXTURE if is_fixture else _COPY if is_temporary else None
        if why := why_folder or (has_temporary_name(name) and _COPY):
            found[file.path] = why
    return found


def is_excluded(relative: str, exclude: Sequence[str]) -> bool:
    """A pattern may match any run of whole names in the path, as in .gitignore."""
    if not _NEVER_ENTERED.isdisjoint(relative.split("/")):
        return True
    bare = (re.sub(r"^(?:\.|\*\*?)/|/\*\*$", "", pattern).strip("/") for pattern in exclude)
    return any(fnmatchcase(f"/{relative}/", f"*/{pattern}/*") for pattern in bare)


def _fixed_part(pattern: str) -> str:
    while glob.has_magic(pattern):
        pattern = posixpath.dirname(pattern)
    return pattern


def _local(source: str, exclude: Sequence[str]) -> Listing:
    path = os.path.abspath(os.path.expanduser(source.removeprefix("file://")))
    literal = os.path.exists(path)
    matches = [path] if literal else sorted(glob.glob(path, recursive=True))
    if not matches:
        what = "nothing matches" if glob.has_magic(source) else "no such file or folder"
        raise RunlakeError(f"{source}: {what}")
    named = literal and not os.path.isdir(path)
    if named and not os.path.isfile(path):
        raise RunlakeError(f"{source}: not a regular file; to read a pipe, give `-` as the source")
    top = os.path.dirname(path) if named else path if literal else _fixed_part(path)
    walk = _Walk(exclude)
    matched = set()
    for match in matches:
        if not named and match != top and is_excluded(os.path.relpath(match, top), exclude):
            continue
        if os.path.isdir(match):
            walk.enter(os.path.realpath(match))
        elif os.path.isfile(match):
            folder, name = os.path.split(match)
            matched.add(walk.add(os.path.join(os.path.realpath(folder), name), os.stat(match)))
    root = _slashed(os.path.realpath(top))
    return Listing(root, list(walk.files.values()), named, frozenset(matched), walk.unlisted)


def _slashed(path: str) -> str:
    return path.replace(os.sep, "/")


class _Walk:
    """Follows links, and reaches each folder and file once."""

    def __init__(self, exclude: Sequence[str]) -> None:
        self.files: dict[str, File] = {}
        self.unlisted: dict[str, str] = {}
        self._exclude = exclude
        self._entered: set[str] = set()

    def enter(self, top: str) -> None:
        pending = [(top, "")]
        while pending:
            folder, relative = pending.pop()
            if folder not in self._entered:
                self._entered.add(folder)
                try:
                    with os.scandir(folder) as found:
                        # Made in the order of their use, files lie together in memory.
                        entries = sorted(found, key=attrgetter("name"))
                    pending += reversed([*self._take(entries, relative)])
                except FileNotFoundError:
                    continue
                except OSError as error:
                    self.unlisted[_slashed(folder)] = error.strerror or str(error)

    def add(self, path: str, status: os.stat_result, target: str | None = None) -> str:
        """A link keeps its own name, which says what it is, unless its target is listed too."""
        shown = _slashed(path)
        if not shown.isascii():
            shown = os.fsencode(shown).decode(errors="backslashreplace")
        file = File(shown, status.st_size, local_stamp(status), None if shown == path else path)
        if target is None:
            self.files[path] = file
        else:
            self.files.setdefault(target, file)
        return shown

    def _take(self, entries: list[os.DirEntry[str]], relative: str) -> Iterator[tuple[str, str]]:
        names = [entry.name for entry in entries]
        if "_log" in names and "_data" in names:
            return  # A warehouse: its tables are no logs.
        for entry, name in zip(entries, names, strict=True):
            inner = relative + name
            if name in _NEVER_ENTERED or (self._exclude and is_excluded(inner, self._exclude)):
                continue
            target = os.path.realpath(entry.path) if entry.is_symlink() else None
            try:
                if entry.is_file():
                    self.add(entry.path, entry.stat(), target)
                elif entry.is_dir():
                    yield target or entry.path, inner + "/"
            except OSError as error:
                # A file may vanish and a link may lead nowhere, but a refusal is to be told.
                if isinstance(error, PermissionError) and target:
                    self.unlisted[_slashed(entry.path)] = str(error.strerror)
                elif target is None and not isinstance(error, FileNotFoundError):
                    raise


def _remote(source: str, exclude: Sequence[str], storage: Storage) -> Listing:
    shown = public_url(source).rstrip("/")
    with storage_errors(source):
        filesystem, inner = open_filesystem(source, storage)
        inner = inner.rstrip("/")
        web = source.startswith(("http://", "https://"))
        # A name such as `lr=[0.1]` is a pattern only if nothing has it.
        pattern = glob.has_magic(inner) and not web and not filesystem.exists(inner)
        top = _fixed_part(inner) if pattern else inner
        infos = {inner: filesystem.info(inner)} if web else filesystem.find(top, detail=True)
        if isinstance(infos, list):  # as adlfs gives for a single file
            infos = {name: filesystem.info(name) for name in infos}
    named = list(infos) == [inner] and not pattern
    if named:
        info = infos[inner]
        if info.get("size") is None:
            raise RunlakeError(f"{shown}: the server gives no size; download the file first")
        file = File(shown, info["size"], remote_stamp(info), None if source == shown else source)
        return Listing(posixpath.dirname(shown), [file], True, frozenset([shown]), {})
    beyond = inner[len(top) :].strip("/")
    root, address = (url.rstrip("/").removesuffix(beyond).rstrip("/") for url in (shown, source))
    listed = {
        name[len(top) :].lstrip("/"): info
        for name, info in infos.items()
        if info["type"] == "file" and not name.endswith("/")
    }
    kept = [name for name in _outside_warehouses(listed) if not is_excluded(name, exclude)]
    matched: list[str] = []
    if pattern:
        kept, matched = _matching(kept, beyond)
    if not (kept if pattern else infos):
        raise RunlakeError(f"{shown}: {'nothing matches' if pattern else 'no such file or folder'}")
    files = [
        File(
            f"{root}/{name}",
            listed[name]["size"],
            remote_stamp(listed[name]),
            None if address == root else f"{address}/{name}",
        )
        for name in kept
    ]
    return Listing(root, files, False, frozenset(f"{root}/{name}" for name in matched), {})


def _matching(names: list[str], pattern: str) -> tuple[list[str], list[str]]:
    """The names that match or lie in a folder that does, and those that match."""
    from fsspec.utils import glob_translate

    itself, below = (re.compile(glob_translate(p)).match for p in (pattern, f"{pattern}/**"))
    return [n for n in names if itself(n) or below(n)], [n for n in names if itself(n)]


def _outside_warehouses(names: Iterable[str]) -> list[str]:
    rooted = [f"/{name}" for name in names]
    logs, data = (
        {name[: name.index(marker) + 1] for name in rooted if marker in name}
        for marker in ("/_log/", "/_data/")
    )
    warehouses = tuple(logs & data)
    return [name[1:] for name in rooted if not name.startswith(warehouses)]


def _with_journals(files: list[File]) -> list[File]:
    """SQLite's newest rows may be in `-wal` alone, so that file's changes count as its own."""
    beside = [file for file in files if file.path.endswith(("-wal", "-shm"))]
    journals = {file.path[:-4]: file.stamp for file in beside if file.path.endswith("-wal")}
    if len(files) == 1 and is_local(path := files[0].path) and os.path.isfile(f"{path}-wal"):
        journals[path] = local_stamp(os.stat(f"{path}-wal"))
    if not (beside or journals):
        return files
    return [
        file._replace(stamp=f"{file.stamp}+{journals[file.path]}")
        if file.path in journals
        else file
        for file in files
        if not file.path.endswith(("-wal", "-shm"))
    ]
