"""A line's shape: its text with one character, a slot, in place of each number."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.model.points import Ints
from runlake_ingest.text import search, strings
from runlake_ingest.text.numbers import AMONG_WORDS

# What the scanner puts for a whole number and for any other.
WHOLE_MARK, REAL_MARK = "\x01", "\x02"
MOST_SLOTS = 512
_WORDING_CHARACTERS = 60

# Once numbered, slots are private-use characters, so that patterns can move text around them.
_WHOLE, _REAL = 0xE000, 0xE000 + MOST_SLOTS
WHOLE = f"[{chr(_WHOLE)}-{chr(_REAL - 1)}]"
REAL = f"[{chr(_REAL)}-{chr(_REAL + MOST_SLOTS - 1)}]"
ANY = f"[{chr(_WHOLE)}-{chr(_REAL + MOST_SLOTS - 1)}]"

_PATH = (
    r"(?<![^\s'\"=:(])(?:(?:\.{0,2}/|~/|[A-Z]:\\|\w+://)[A-Za-z_.][^\s,'\"]*"
    r"|[^\s,'\"=:]{1,200}\.(?:pth?|ckpt|pkl|h5|hdf5|tar|bin|json|txt|npy|safetensors"
    rf"|png|jpe?g|bmp|tiff?|wav|flac|avi)\b|[^\s,'\"=:]{{1,200}}\.mp{WHOLE})"
)


class Shaped(NamedTuple):
    # Each line's shape.
    shapes: pa.DictionaryArray
    # The text of all numbers, and where each line's begin among them.
    numbers: pa.StringArray
    first: Ints


def of_lines(lines: pa.StringArray) -> Shaped:
    alike = search.digits_alike(lines)
    codes = alike.indices.to_numpy()
    marked, first_of_alike, starts, lengths = _of_distinct(alike.dictionary)
    # Lines that are alike have their numbers at the same bytes.
    counts = np.diff(first_of_alike)[codes]
    first = np.append(0, np.cumsum(counts))
    which = np.arange(first[-1]) + np.repeat(first_of_alike[codes] - first[:-1], counts)
    places = np.repeat(strings.offsets(lines)[:-1], counts) + starts[which]
    numbers = strings.pieces(lines, places, places + lengths[which])
    return Shaped(pc.dictionary_encode(marked).take(codes), numbers, first)


def _of_distinct(lines: pa.StringArray) -> tuple[pa.StringArray, Ints, Ints, Ints]:
    """Each line's shape and its first number; each number's start in its line, and its length."""
    parts = pc.split_pattern(pc.replace_substring_regex(lines, AMONG_WORDS, "\x03\\0\x03"), "\x03")
    pieces, offsets = parts.flatten(), parts.offsets.to_numpy().astype(np.int64)
    opening = np.repeat(offsets[:-1], np.diff(offsets))
    is_number = (np.arange(len(pieces)) - opening) % 2 == 1
    whole = pc.ascii_is_decimal(pc.replace_substring(pieces.filter(is_number), ",", ""))
    marks = pc.if_else(whole, WHOLE_MARK, REAL_MARK)
    marked = pc.replace_with_mask(pieces, pa.array(is_number), marks)
    lengths = pc.binary_length(pieces).to_numpy().astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    return (
        pc.binary_join(pa.ListArray.from_arrays(parts.offsets, marked), ""),
        (offsets - np.arange(len(offsets))) // 2,
        (starts - starts[opening])[is_number],
        lengths[is_number],
    )


def numbered(shape: str) -> str:
    """The shape with each slot numbered, and without file names."""
    places = iter(range(MOST_SLOTS))
    text = re.sub(
        f"[{WHOLE_MARK}{REAL_MARK}]",
        lambda mark: chr((_WHOLE if mark[0] == WHOLE_MARK else _REAL) + next(places)),
        re.sub(ANY, " ", shape),
    )
    return re.sub(_PATH, "|", text)


def place(slot: str) -> int:
    """Which of the line's numbers a slot stands for."""
    return (ord(slot) - _WHOLE) % MOST_SLOTS


def is_real(slot: str) -> bool:
    return ord(slot) >= _REAL


def wordings(messages: pa.StringArray) -> pa.StringArray:
    """The first words of each line: a cheap key for lines that differ only in their numbers."""
    words = pc.replace_substring_regex(messages, rf"-?(?:{AMONG_WORDS})|\s+|%\|[^|]*\|", "")
    return pc.utf8_slice_codeunits(words, 0, _WORDING_CHARACTERS)
