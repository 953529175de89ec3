"""One file as a reader sees it: decompressed, decoded and rid of any web page around it."""

from __future__ import annotations

import io
import posixpath
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, repeat, takewhile
from typing import IO, Any, NamedTuple, TypeVar

import webencodings

from runlake_ingest import limits
from runlake_ingest.errors import OverLimit
from runlake_ingest.files.access import File, Files
from runlake_ingest.files.compression import decompressed, plain_name
from runlake_ingest.files.scratch import scratch_file
from runlake_ingest.text.line_ends import with_line_feeds
from runlake_ingest.text.notebook import printed_by
from runlake_ingest.text.page import is_code_block, looks_like_page, strip_page

__all__ = ["Resume", "Source"]

HEAD_BYTES = 64 * 1024
_BLOCK_BYTES = 4 * 2**20
_SHORT_BLOCK_BYTES = 512 * 1024
# Nobody copies more than this from a browser, and a page is cleaned whole.
_PAGE_BYTES = 32 * 2**20
# Small files of these kinds are mostly names: pickles, Parquet, SQLite and zip.
_BINARY = (b"\x80", b"PAR1", b"SQLite format 3\0", b"PK\x03\x04")
_FEW_CONTROLS = 20
_CAPITALS = re.compile(r"(?i)\.(?:[ct]sv|jsonl?|ndjson|ya?ml|toml|ini|txt|log|out|err)\Z")

T = TypeVar("T")


class Resume(NamedTuple):
    offset: int
    state: Any


class Source:
    def __init__(self, file: File, files: Files, resume: Resume | None = None) -> None:
        # Absolute, with `/`; a URL unless local. An archive counts as a folder.
        self.path = file.path
        self.folder, base = posixpath.split(file.path)
        # Without `.gz` and its like, and with a known extension in lower case.
        self.name = _CAPITALS.sub(lambda found: found[0].lower(), plain_name(base))
        self.size = file.size
        # Set when the file has only grown since this reader left a bookmark in it.
        self.resume = resume
        # How far the whole lines that `blocks` gave reach; None if reading cannot go on from there.
        self.offset: int | None = None
        # Why some of the text that was read from this file, or from a sibling, is garbled.
        self.garbled: list[str] = []
        self._file = file
        self._files = files
        self._shared: dict[Callable[[Source], Any], Any] = {}

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes from the start, up to the size the file had when it was listed."""
        with self._files.open(self._file) as raw, decompressed(raw, self.size) as stream:
            self._seekable = stream is raw
            yield stream

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head_text(self) -> str:
        """The start of the text, with line feeds as line ends. Its last line may be cut."""
        return with_line_feeds(self.head_as_printed)

    @cached_property
    def head_as_printed(self) -> str:
        """The same with its carriage returns, which in a console's output begin redraws."""
        if self._page is None and len(self.head) < HEAD_BYTES and self.is_text:
            return self._checked(self.head)
        return self._page[:HEAD_BYTES] if self._page is not None else _decode(self.head)

    @cached_property
    def is_text(self) -> bool:
        # A crash can leave runs of NUL in a log, so they do not count against it.
        sample = _decode(self.head[:8192]).replace("\0", "")
        odd = sum(sample.count(character) for character in "\x01\x02\x03\x04\x05\x06\x10\x12")
        if odd > max(_FEW_CONTROLS, len(sample) * 0.01):
            return False  # Protocol buffers and object files are mostly names.
        # Text in another encoding has many bytes that cannot be decoded, but none of those.
        odd += sample.count("\ufffd") if odd or "\n" not in sample else 0
        return bool(sample) and odd <= len(sample) * 0.2 and not self.head.startswith(_BINARY)

    @property
    def is_pasted(self) -> bool:
        """Whether a page or a code fence was around it."""
        return self._page is not None

    @property
    def from_page(self) -> bool:
        """Saved pages lie side by side whatever runs they show, so their folder says nothing."""
        return self.is_pasted and not is_code_block(_decode(self.head))

    @property
    def gave_page(self) -> bool:
        """As `from_page`, but free of cost for a file that no reader took for text."""
        return "_page" in vars(self) and self.from_page

    def text(self) -> str:
        """The whole text, for a format that is parsed as one document."""
        if self._page is not None:
            return self._page
        return with_line_feeds(self._checked(self._whole(limits.DOCUMENT_BYTES)))

    def blocks(self, *, short_start: bool = False) -> Iterator[str]:
        """The text from `resume` on, in blocks of whole lines that end in a line feed.

        What follows the last line feed comes as a last block of its own. A stretch of redraws too
        long for one block is cut after a carriage return. `short_start` shortens the first block.
        """
        self.offset = None
        if self._page is not None:
            whole, newline, rest = self._page.rpartition("\n")
            yield from filter(None, (whole + newline, rest))
            return
        decoder = webencodings.IncrementalDecoder("utf-8")
        with self.open() as stream:
            position = self.resume.offset if self.resume else 0
            if position:
                stream.seek(position)
                self.offset = position
            rest = ""
            sizes = chain([_SHORT_BLOCK_BYTES] if short_start else [], repeat(_BLOCK_BYTES))
            for data in chain(takewhile(bool, map(stream.read, sizes)), [b""]):
                text = decoder.decode(data, final=not data)
                if self._check(data, text, decoder.encoding, position) and not data:
                    self.offset = None  # A writer may be in the middle of a character.
                rest += text
                end = rest.rfind("\n") + 1
                if end:
                    resumable = self._seekable and decoder.encoding.name == "utf-8"
                    self.offset = position + data.rfind(b"\n") + 1 if resumable else None
                elif len(rest) > _BLOCK_BYTES:
                    rest, self.offset = rest.replace("\0", ""), None
                    end = rest.rfind("\r") + 1
                    if len(rest) - end > limits.LINE_CHARACTERS:
                        raise OverLimit(
                            f"a line is longer than {limits.LINE_CHARACTERS:,} characters"
                        )
                position += len(data)
                if end:
                    block, rest = rest[:end], rest[end:]
                    yield block
            if rest:
                yield rest

    def extract(self, name: str, text: str) -> Source:
        """Text from within this file, such as a sheet of a workbook, as if a file beside it."""
        return _Extract(self, name, text)

    def unwrapped(self) -> Source:
        """For a notebook, the log that its cells printed; else the file itself."""
        if not self.name.lower().endswith(".ipynb"):
            return self
        return self.extract(f"{self.name[:-6]}.out", printed_by(self.text()))

    def sibling(self, relative: str, *, watch: bool = False) -> Source | None:
        """Another file, by its path from this one's folder.

        This one is read again when the other arrives, and with `watch` whenever it changes.
        """
        file = self._files.find(self._file, relative, watch=watch)
        if file is None:
            return None
        sibling = Source(file, self._files)
        sibling.garbled = self.garbled
        return sibling

    def listed(self, relative: str) -> frozenset[str]:
        """The names in a folder, given by its path from this file's; subfolders end in `/`."""
        return self._files.names_in(self._file, relative)

    @contextmanager
    def on_disk(self, *companions: str) -> Iterator[str]:
        """The path of a private copy, with the files that add these suffixes to its name.

        For SQLite, which needs a real file and writes beside it even to read.
        """
        with tempfile.TemporaryDirectory(prefix="runlake-") as folder:
            base = posixpath.basename(self.path)
            for suffix in ("", *companions):
                source = self.sibling(base + suffix) if suffix else self
                if source is not None:
                    with source.open() as stream, scratch_file(f"{folder}/copy{suffix}") as copy:
                        shutil.copyfileobj(stream, copy, _BLOCK_BYTES)
            yield f"{folder}/copy"

    def shared(self, work: Callable[[Source], T]) -> T:
        """`work(self)`, done once however many readers ask for it."""
        if work not in self._shared:
            self._shared[work] = work(self)
        result: T = self._shared[work]
        return result

    @cached_property
    def _page(self) -> str | None:
        if self.size > _PAGE_BYTES or not self.is_text or not looks_like_page(_decode(self.head)):
            return None
        return strip_page(self._checked(self._whole(limits.DOCUMENT_BYTES)))

    def _checked(self, data: bytes) -> str:
        text, encoding = webencodings.decode(data, "utf-8")
        self._check(data, text, encoding)
        return str(text)

    def _check(self, data: bytes, text: str, encoding: Any, position: int = 0) -> bool:
        """Note whether the decoder put U+FFFD for bytes, rather than finding it there."""
        if "\ufffd" not in text:
            return False
        codec = encoding.codec_info.name
        is_garbled = text.count("\ufffd") > data.count("\ufffd".encode(codec))
        if is_garbled and not self.garbled:
            at = position + len(text.partition("\ufffd")[0].encode(codec))
            self.garbled.append(
                f"{self.name} holds bytes that are not {encoding.name.upper()}, from about byte "
                f"{at:,}, which were read as \ufffd. Save it as UTF-8"
            )
        return is_garbled

    def _whole(self, limit: int) -> bytes:
        with self.open() as stream:
            too_large = self._seekable and self.size > limit
            data = b"" if too_large else stream.read(self.size if self._seekable else limit + 1)
            if len(data) <= limit:
                stream.read(1)  # A cut archive gives a short read, and only then its error.
        if too_large or len(data) > limit:
            raise OverLimit(f"larger than {limit // 2**20} MiB, the limit for one document")
        return data


def _decode(data: bytes) -> str:
    text: str = webencodings.decode(data, "utf-8")[0]
    return text


class _Extract(Source):
    def __init__(self, holder: Source, name: str, text: str) -> None:
        super().__init__(holder._file, holder._files)
        self._data = text.encode(errors="replace")
        self.name, self.size, self.garbled = name, len(self._data), holder.garbled

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self._seekable = False
        yield io.BytesIO(self._data)
