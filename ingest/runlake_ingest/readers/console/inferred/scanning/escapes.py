"""Characters that a console could not encode, and that Python printed as `\\U0001f680` instead."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.text import numbers
from runlake_ingest.text.search import found_in
from runlake_ingest.text.strings import offsets

_COLOUR = r"\\x1b\[[0-9;]*m"
# In lower case only, as Python writes them.
_ESCAPES = rf"{_COLOUR}|(?:\\x[89a-f][0-9a-f])+|(?:\\u[0-9a-f]{{4}}|\\U000[0-9a-f]{{5}})+"


def unescaped(lines: pa.StringArray) -> pa.StringArray:
    edges = offsets(lines)
    data = np.frombuffer(lines.buffers()[2] or b"", np.uint8)[edges[0] : edges[-1]]
    if not (data == ord("\\")).any() or not (found := found_in(lines, _ESCAPES)).any():
        return lines
    marked = pc.replace_substring_regex(lines.filter(found), _ESCAPES, "\n\\0\n")
    parts = pc.split_pattern(marked, "\n")
    pieces, starts = parts.flatten(), parts.offsets.to_numpy()
    is_escape = pa.array((np.arange(len(pieces)) - np.repeat(starts[:-1], np.diff(starts))) % 2 > 0)
    # A log has few different ones, however many lines have them.
    escapes = pieces.filter(is_escape).dictionary_encode()
    meant = pa.array(map(_characters, escapes.dictionary.to_pylist()), pa.string())
    pieces = pc.replace_with_mask(pieces, is_escape, meant.take(escapes.indices))
    plain = pc.binary_join(pa.ListArray.from_arrays(parts.offsets, pieces), "")
    return pc.replace_with_mask(lines, pa.array(found), plain)


def _characters(escapes: str) -> str:
    if re.match(_COLOUR, escapes):
        return ""
    text = escapes.encode().decode("unicode_escape")
    if escapes.startswith("\\x"):
        # Printed bytes are UTF-8, and a string's escapes are a character each.
        text = text.encode("latin-1").decode(errors="ignore") or text
    return numbers.in_ascii("".join(each if each.isprintable() else " " for each in text))
