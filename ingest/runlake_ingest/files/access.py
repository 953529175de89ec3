"""Open listed files, on any filesystem, as they were when listed."""

import hashlib
import io
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from runlake_ingest.files.filesystems import Storage, is_local, is_server, open_filesystem

_EDGE_BYTES = 64 * 1024
_READ_AHEAD_BYTES = 16 * 2**20
_CHECKSUM_BYTES = 4 * 2**20
# No format begins with this many, while a log that was truncated under its writer does.
_HOLE = bytes(16)
# Ends the stamp of an object that GCS's or Azure's client will decompress.
_ENCODED = ":gzip"
_FEW_NEIGHBOURS = 8
_VERSION_FIELDS = ("ETag", "etag", "generation", "md5Hash", "mtime", "LastModified", "created")


class File(NamedTuple):
    # What tables call it: absolute, and free of credentials.
    path: str
    size: int
    # Changes whenever the content does.
    stamp: str
    # Where the bytes are, if not at `path`: an unpacked member, or a URL with credentials.
    address: str | None = None


@dataclass
class _Checksum:
    """The CRC-32C of a file's first `reach` bytes."""

    file: File
    reach: int = 0
    value: int = 0

    def take(self, start: int, data: bytes) -> None:
        if start <= self.reach < start + len(data):
            import google_crc32c

            self.value = google_crc32c.extend(self.value, data[self.reach - start :])
            self.reach = start + len(data)


def read_ahead(files: Iterable[File]) -> None:
    """Have the system fetch the starts of local files while the first ones are being parsed."""
    if not hasattr(os, "posix_fadvise"):
        return
    for address in filter(is_local, (file.address or file.path for file in files)):
        # Whoever reads the file reports what is wrong with it.
        with suppress(OSError), open(address, "rb", buffering=0) as stream:
            os.posix_fadvise(stream.fileno(), 0, 2 * _EDGE_BYTES, os.POSIX_FADV_WILLNEED)


def local_stamp(status: os.stat_result) -> str:
    # ctime too, because copying tools put an old mtime on new content.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def modified_at(stamp: str) -> int | None:
    """Nanoseconds since 1970, which only a local file's stamp tells."""
    found = re.match(r"\d+:(\d+):\d+", stamp)
    return int(found[1]) if found else None


def remote_stamp(info: Mapping[str, Any]) -> str:
    version = next((info[field] for field in _VERSION_FIELDS if info.get(field)), "")
    settings = info.get("content_settings") or {}
    encoding = info.get("contentEncoding") or settings.get("content_encoding") or ""
    return f"{info.get('size')}:{version}{_ENCODED * (encoding.lower() == 'gzip')}"


class Files:
    """Reads files for one task. `members` are the only neighbours of a file from an archive."""

    def __init__(self, storage: Storage, members: Mapping[str, File] | None = None) -> None:
        self._storage = storage
        self._members = members
        # What was looked for and may yet arrive: see `parts.Entry.awaits`.
        self.awaited: set[str] = set()
        self._listings: dict[str, frozenset[str]] = {}
        self._last_small: tuple[File, bytes] | None = None
        self._decoded: dict[tuple[str, str], bytes] = {}
        self._checksum: _Checksum | None = None
        self._holes: dict[File, int] = {}

    @contextmanager
    def open(self, file: File) -> Iterator[IO[bytes]]:
        """The content, without the NUL bytes that rotation by copy and truncate puts before it."""
        if file.size <= 2 * _EDGE_BYTES:
            data = self._small(file)
            yield io.BytesIO(data.lstrip(b"\0") if data.startswith(_HOLE) else data)
            return
        with self._ranges(file) as fetch:
            remote = not is_local(file.address or file.path)
            if file not in self._holes:
                self._holes[file] = _hole(fetch, file.size)
            hole = self._holes[file]
            window = _Window(
                lambda start, count: fetch(hole + start, count), file.size - hole, read_ahead=remote
            )
            yield io.BufferedReader(window, _EDGE_BYTES)

    def decoded(self, file: File) -> File:
        """An object with `Content-Encoding: gzip` has no ranges, and is larger than listed."""
        if not file.stamp.endswith(_ENCODED):
            return file
        if (version := (file.path, file.stamp)) not in self._decoded:
            filesystem, inner = open_filesystem(file.address or file.path, self._storage)
            self._decoded = {version: filesystem.cat_file(inner)}
        return file._replace(size=len(self._decoded[version]))

    def start_checksum(self, file: File) -> None:
        """Sum this file's bytes as they are fetched, so that `checksum` need not fetch them too."""
        self._checksum = _Checksum(file)

    def checksum(self, file: File, end: int) -> int:
        """The CRC-32C of the first `end` bytes."""
        if file.size <= 2 * _EDGE_BYTES:
            whole = _Checksum(file)
            whole.take(0, self._small(file)[:end])
            return whole.value
        if self._checksum is None or self._checksum.file != file or self._checksum.reach > end:
            self._checksum = _Checksum(file)
        with self._ranges(file) as fetch:
            for start in range(self._checksum.reach, end, _CHECKSUM_BYTES):
                fetch(start, min(_CHECKSUM_BYTES, end - start))
        return self._checksum.value

    def exists(self, path: str) -> bool:
        return self._look(path, None) is not None

    def edges(self, file: File, end: int) -> str:
        """A digest of how the first `end` bytes begin and end, which appending leaves alone."""
        if file.size <= 2 * _EDGE_BYTES:
            data = self._small(file)[:end]
        else:
            with self._ranges(file) as fetch:
                head = min(end, _EDGE_BYTES)
                tail = max(head, end - _EDGE_BYTES)
                data = fetch(0, head) + fetch(tail, end - tail)
        return hashlib.sha1(data, usedforsecurity=False).hexdigest()

    def was_rewritten(self, file: File, edges: str) -> bool:
        """Whether anything but appending happened to a file since it had these edges."""
        if file.size <= 2 * _EDGE_BYTES and not is_local(file.address or file.path):
            return False  # It came in one request.
        now = self.as_it_is(file)
        if now == file:
            return False
        self._last_small = None
        return now.size <= file.size or self.edges(now, file.size) != edges

    def as_it_is(self, file: File) -> File:
        """The file with its present size and stamp, which a listing may be too old to have."""
        fixed = self._members is not None or file.stamp == str(file.size)  # Our own copy.
        now = None if fixed else self._look(file.path, file.address)
        return file if now is None or file.stamp.startswith(now.stamp) else self.decoded(now)

    def find(self, near: File, relative: str, *, watch: bool = False) -> File | None:
        path = _beside(near.path, relative)
        if self._members is not None:
            return self._members.get(path)
        found = self._look(path, near.address and _beside(near.address, relative))
        if watch or (found is None and not path.endswith("-wal")):
            self.awaited.add(path)
        return found and self.decoded(found)

    def names_in(self, near: File, relative: str) -> frozenset[str]:
        located = near.path if self._members is not None else near.address or near.path
        folder = _beside(located, relative)
        if folder not in self._listings:
            try:
                self._listings[folder] = frozenset(self._list(folder))
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                self._listings[folder] = frozenset()
        # A folder of many runs gains one all the time, which says nothing new about the others.
        if len(self._listings[folder]) <= _FEW_NEIGHBOURS:
            self.awaited.add(f"{_beside(near.path, relative)}/")
        return self._listings[folder]

    def _list(self, folder: str) -> Iterator[str]:
        if self._members is not None:
            for path in self._members:
                if path.startswith(f"{folder}/"):
                    yield "".join(path[len(folder) + 1 :].partition("/")[:2])
        elif is_local(folder):
            with os.scandir(folder) as entries:
                yield from (entry.name + "/" * entry.is_dir() for entry in entries)
        elif not folder.startswith(("http://", "https://")):
            filesystem, inner = open_filesystem(folder, self._storage)
            for info in filesystem.ls(inner, detail=True):
                name = posixpath.basename(info["name"].rstrip("/"))
                yield name + "/" * (info["type"] == "directory")

    def _look(self, path: str, address: str | None) -> File | None:
        if is_server(path):
            return None
        try:
            if is_local(address or path):
                if not os.path.isfile(address or path):
                    return None
                status = os.stat(address or path)
                return File(path, status.st_size, local_stamp(status), address)
            filesystem, inner = open_filesystem(address or path, self._storage)
            info = filesystem.info(inner)
        except FileNotFoundError:
            return None
        found = File(path, info["size"] or 0, remote_stamp(info), address)
        return found if info["type"] == "file" else None

    def _small(self, file: File) -> bytes:
        if self._last_small is None or self._last_small[0] != file:
            with self._ranges(file) as fetch:
                self._last_small = (file, fetch(0, file.size))
        return self._last_small[1]

    @contextmanager
    def _ranges(self, file: File) -> Iterator[Callable[[int, int], bytes]]:
        with self._fetcher(file) as fetch:

            def fetch_and_sum(start: int, count: int) -> bytes:
                data = fetch(start, count)
                if self._checksum and self._checksum.file == file and file.size > 2 * _EDGE_BYTES:
                    self._checksum.take(start, data)
                return data

            yield fetch_and_sum

    @contextmanager
    def _fetcher(self, file: File) -> Iterator[Callable[[int, int], bytes]]:
        address = file.address or file.path
        if is_local(address):
            with open(address, "rb", buffering=0) as stream:

                def fetch(start: int, count: int) -> bytes:
                    stream.seek(start)
                    return stream.read(count) or b""

                yield fetch
            return
        if file.stamp.endswith(_ENCODED):
            self.decoded(file)
            whole = self._decoded[file.path, file.stamp]
            yield lambda start, count: whole[start : start + count]
            return
        filesystem, inner = open_filesystem(address, self._storage)

        def request(start: int, count: int) -> bytes:
            data: bytes = (
                filesystem.cat_file(inner, start=start, end=start + count) if count else b""
            )
            # A plain web server ignores the range and sends everything.
            return data if len(data) <= count else data[start : start + count]

        yield request


def _hole(fetch: Callable[[int, int], bytes], size: int) -> int:
    """How many NUL bytes a file begins with, if they are too many to be content."""
    if fetch(0, len(_HOLE)) != _HOLE:
        return 0
    for start in range(0, size, _CHECKSUM_BYTES):
        data = fetch(start, min(_CHECKSUM_BYTES, size - start))
        if rest := data.lstrip(b"\0"):
            return start + len(data) - len(rest)
    return size


def plain_path(location: str) -> str:
    """A path or URL without `.` and `..`."""
    scheme, separator, rest = location.rpartition("://")
    return scheme + separator + posixpath.normpath(rest)


def _beside(location: str, relative: str) -> str:
    return plain_path(posixpath.join(posixpath.dirname(location), relative))


class _Window(io.RawIOBase):
    """The first `size` bytes of a file. Read-ahead doubles for as long as reads follow on."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int, *, read_ahead: bool) -> None:
        self._fetch = fetch
        self._size = size
        self._read_ahead = read_ahead
        self._position = 0
        self._held_from = 0
        self._held = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        within = self._position - self._held_from
        if not 0 <= within < len(self._held):
            follows = self._read_ahead and within == len(self._held)
            wanted = max(len(buffer), min(2 * len(self._held), _READ_AHEAD_BYTES) * follows)
            count = max(0, min(wanted, self._size - self._position))
            self._held = self._fetch(self._position, count)
            self._held_from, within = self._position, 0
        data = memoryview(self._held)[within : within + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
