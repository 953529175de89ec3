"""Printed lists, rewritten as lines with a name and one number."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.prefixes import without_heads
from runlake_ingest.readers.console.lines.redraws import matching
from runlake_ingest.text.numbers import LONE_NUMBER
from runlake_ingest.vocabulary.keys import Measure, measure_of

HISTORY = r"[A-Za-z]['\"]?[ :=]*\[(?:[\w.]+\()?-?\d+\.\d"
_LIST = re.compile(r"\[((?:[\w.]+\()?-?\d[^\[\]]*)\]")
_MOST_HISTORIES = 1_000
_PROBES = 9


class Columns:
    """Names the numbers that stand one to a line below a heading such as `Epoch 3 losses`."""

    def __init__(self) -> None:
        self._name = ""

    def named(self, block: Block) -> Block:
        probes = block.text[:: 1 + len(block) // _PROBES].to_pylist()
        if 2 * sum(bool(re.match(LONE_NUMBER, text)) for text in probes) <= len(probes):
            return block
        is_lone = np.zeros(len(block), bool)
        is_lone[block.matching(LONE_NUMBER)] = True
        others = without_heads(block.text.filter(~is_lone)).to_pylist()
        names = [self._name]
        for text in others:
            names.append(_name_in(text) if text.strip() else names[-1])
        self._name = names[-1]
        prefixes = pa.array(names, pa.string()).take(np.cumsum(~is_lone))
        prefixes = pc.if_else(pa.array(is_lone), prefixes, "")
        return replace(block, text=pc.binary_join_element_wise(prefixes, block.text, ""))


def _name_in(heading: str) -> str:
    found = re.search(r"([A-Za-z][A-Za-z_ ]{0,40})\W*$", heading[-100:])
    return f"{found[1].strip()}: " if found and measure_of(found[1]) >= Measure.SCORE else ""


class Histories:
    """Of a history that is printed whole each time, keeps the newest entry."""

    def __init__(self) -> None:
        self._last: dict[str, str] = {}

    def newest(self, lines: pa.StringArray) -> pa.StringArray:
        rows = matching(lines, HISTORY)
        if not len(rows):
            return lines
        mask = np.zeros(len(lines), bool)
        mask[rows] = True
        rewritten = [self._line(text) for text in lines.take(rows).to_pylist()]
        return pc.replace_with_mask(lines, pa.array(mask), pa.array(rewritten, pa.string()))

    def _line(self, text: str) -> str:
        parts = _LIST.split(text)
        wording = ""
        for place in range(1, len(parts), 2):
            wording += re.sub(r"[\W\d]+", "", parts[place - 1]) + "|"
            entries, before = parts[place], self._last.get(wording)
            if before or len(self._last) < _MOST_HISTORIES:
                self._last[wording] = entries
            if before and entries.startswith(f"{before},"):
                entries = entries[len(before) + 1 :].lstrip()
            parts[place] = f"[{entries}]"
        return "".join(parts)
