"""Unpack a zip or tar source, so that its members read like files in a folder."""

import os
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from runlake_ingest import limits
from runlake_ingest.errors import OverLimit, Unreadable
from runlake_ingest.files.access import File, Files
from runlake_ingest.files.compression import decompressed
from runlake_ingest.files.scratch import scratch_file

_COPY_BYTES = 2**20
# Zip files that a reader takes whole.
_DOCUMENTS = (".eval", ".xlsx", ".xlsm", ".ods")


def is_archive(name: str, head: bytes) -> bool:
    if name.lower().endswith(_DOCUMENTS):
        return False
    return head.startswith(b"PK\x03\x04") or _opens_a_tar(head)


def _opens_a_tar(head: bytes) -> bool:
    """The oldest kind of tar has no mark of its own, only its header's checksum."""
    try:
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return head[257:262] == b"ustar"
    return True


def unpack(
    archive: File, files: Files, folder: str, wanted: Callable[[str], bool]
) -> Iterator[File]:
    """Write wanted members under numbers, never their own names, which could point anywhere."""
    allowed = max(limits.COMPRESSION_RATIO_FROM_BYTES, archive.size * limits.COMPRESSION_RATIO)
    room = allowed = min(allowed, limits.DECOMPRESSED_BYTES)
    try:
        for number, (name, stream) in enumerate(_members(archive, files)):
            inner = posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")
            if not wanted(inner):
                continue
            address, size, checksum = os.path.join(folder, str(number)), 0, 0
            with scratch_file(address) as copy:
                while data := stream.read(_COPY_BYTES):
                    size, checksum = size + len(data), zlib.crc32(data, checksum)
                    if size > room:
                        raise OverLimit(f"unpacks to more than {allowed // 2**20:,} MiB")
                    copy.write(data)
            room -= size
            yield File(f"{archive.path}/{inner}", size, f"{size}:{checksum}", address)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError) as error:
        raise Unreadable(f"the archive cannot be unpacked: {error}") from error


def _members(archive: File, files: Files) -> Iterator[tuple[str, IO[bytes]]]:
    with files.open(archive) as raw:
        zipped = raw.read(2) == b"PK"
        raw.seek(0)
        if zipped:
            with zipfile.ZipFile(raw) as bundle:
                for entry in bundle.infolist():
                    if not entry.is_dir():
                        with bundle.open(entry) as stream:
                            yield entry.filename, stream
            return
        with decompressed(raw, archive.size) as plain, tarfile.open(None, "r|", plain) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, content
