"""A warehouse in an object store, through fsspec."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime
from typing import Any

from runlake.store.backend import Entry, Item, Result
from runlake_ingest.files.filesystems import is_missing_bucket

_REQUESTS_AT_ONCE = 16
_TIME_FIELDS = ("LastModified", "mtime", "last_modified", "created")


class Bucket:
    def __init__(self, fs: Any, root: str) -> None:
        self._fs = fs
        self._root = root.rstrip("/")

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if len(items) < 2:
            return list(map(work, items))
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
            return list(threads.map(work, items))

    def names(self, folder: str) -> list[str]:
        full = self._full(folder).rstrip("/")
        try:
            paths = [path.rstrip("/") for path in self._fs.ls(full, detail=False)]
        except FileNotFoundError as error:
            if is_missing_bucket(error):
                raise
            return []
        # Consoles make a folder by storing an object of its name.
        return [path.rpartition("/")[2] for path in paths if path != full]

    def walk(self, folder: str) -> dict[str, Entry]:
        found = self._fs.find(self._full(folder), detail=True)
        return {
            path.removeprefix(f"{self._root}/"): Entry(info["size"], _modified(info))
            for path, info in found.items()
            if info["type"] == "file"
        }

    def read(self, path: str) -> bytes:
        # Otherwise s3fs first asks for the size, to see whether to read in parts.
        options = {"max_concurrency": 1} if "s3" in self._fs.protocol else {}
        data: bytes = self._fs.cat_file(self._full(path), **options)
        return data

    def for_arrow(self, path: str) -> Any:
        return self._fs.open(self._full(path), "rb", cache_type="none")

    def write(self, path: str, data: bytes) -> None:
        self._fs.pipe_file(self._full(path), data)

    def create(self, path: str, data: bytes) -> None:
        self._fs.pipe_file(self._full(path), data, mode="create")

    def can_create(self) -> bool:
        from fsspec import AbstractFileSystem

        # The generic version looks first and writes after.
        return getattr(self._fs.pipe_file, "__func__", None) is not AbstractFileSystem.pipe_file

    def empty(self, path: str) -> None:
        self.write(path, b"")

    def replace(self, path: str, data: bytes) -> None:
        self.write(path, data)

    def turn(self) -> AbstractContextManager[None]:
        return nullcontext()

    def copy(self, source: str, target: str) -> None:
        self._fs.cp_file(self._full(source), self._full(target))

    def delete(self, paths: list[str]) -> None:
        self.each(self._delete, paths)

    def _delete(self, path: str) -> None:
        # Not `rm`, which would take characters in the warehouse's path for a glob.
        with suppress(FileNotFoundError):
            self._fs.rm_file(self._full(path))

    def _full(self, path: str) -> str:
        return f"{self._root}/{path}"


def _modified(info: Mapping[str, Any]) -> float:
    value = next((info[field] for field in _TIME_FIELDS if info.get(field)), 0.0)
    return value.timestamp() if isinstance(value, datetime) else float(value)
