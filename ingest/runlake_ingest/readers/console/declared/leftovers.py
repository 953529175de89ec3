"""The lines of numbers that a format does not take: another training's, or just unread."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc

from runlake_ingest.model import sets
from runlake_ingest.model.columns import rows_by_code
from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.declared.extras import CHATTER, MEASURE, PRINT_HINT
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.prefixes import without_heads
from runlake_ingest.readers.console.templates.shapes import wordings
from runlake_ingest.text.numbers import FRACTIONAL
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import phase_and_task

# Three numbers that are no counts, versions or addresses.
THREE_NUMBERS = r"(?:(?:^|[\s:=(\[,|])-?\d+\.\d+(?:e-?\d+)?(?:[^.\d].*)?){3}"
_SAMPLE_CHARACTERS = 200
_MOST_SHAPES = 200
# Fewer lines are a notice or a table, not a curve.
_FEWEST_OF_A_TRAINING = 3
_FEWEST_UNREAD = 10
_LONGEST_TABLE = 100


class _Shape(msgspec.Struct, omit_defaults=True):
    sample: str
    first: int
    last: int = 0
    # How many come before the format's first metric, between two, and since its latest.
    before: int = 0
    among: int = 0
    since: int = 0
    # How many gave nothing, and whether their numbers differ.
    unread: int = 0
    changes: bool = False


class Leftovers:
    def __init__(self, state: dict[str, Any] | None = None, *, chatter: str = "") -> None:
        state = state or {}
        self._chatter = f"{CHATTER}|{chatter}" if chatter else CHATTER
        self._shapes = msgspec.convert(state.get("shapes", {}), dict[str, _Shape])
        self._began: bool = state.get("began", False)

    def see(self, left: Block, metrics: Ints, read: Ints) -> None:
        """`metrics` are the format's lines with metrics, and `read` those of `left` that count."""
        if len(metrics):
            for shape in self._shapes.values():
                shape.among, shape.since = shape.among + shape.since, 0
        # The hint's automaton is built already, which for so many words takes longer than a search.
        hinted = left.matching(PRINT_HINT)
        measured = hinted[left.take(hinted).matching(rf"(?i:{MEASURE}).*{FRACTIONAL}")]
        left = left.take(sets.union(measured, left.matching(THREE_NUMBERS)))
        if len(left):
            left = left.take(np.delete(np.arange(len(left)), left.matching(self._chatter)))
        if len(left):
            self._count(left, metrics, read)
        self._began |= bool(len(metrics))

    def trainings(self, *, anywhere: bool = False) -> list[tuple[int, int]]:
        """The first and last line of each print that counts its way through a training of its own.

        Among the format's lines a print is part of the same training, unless `anywhere`.
        """
        return [
            (shape.first, shape.last)
            for shape in self._shapes.values()
            if (anywhere or not shape.among)
            and shape.before + shape.among + shape.since >= _FEWEST_OF_A_TRAINING
            and shape.changes
            and _reports_training(shape.sample)
        ]

    def unread(self) -> Iterator[str]:
        """A sample of each kind of line that keeps printing new numbers and gave nothing."""
        for shape in self._shapes.values():
            # Lines that all stand together before or after the training are mostly one table.
            fewest = _FEWEST_UNREAD if shape.among else _LONGEST_TABLE
            if shape.unread >= fewest and shape.changes:
                yield shape.sample

    def state(self) -> dict[str, Any]:
        return {"shapes": msgspec.to_builtins(self._shapes), "began": self._began}

    def _count(self, left: Block, metrics: Ints, read: Ints) -> None:
        messages = pc.utf8_trim_whitespace(without_heads(left.text))
        messages = pc.utf8_slice_codeunits(messages, 0, _SAMPLE_CHARACTERS)
        shapes = pc.dictionary_encode(wordings(messages))
        names = shapes.dictionary.to_pylist()
        place = np.searchsorted(metrics, left.line)
        is_unread = ~np.isin(left.line, read)
        for code, rows in rows_by_code(shapes.indices.to_numpy(), len(names)):
            if names[code] not in self._shapes and not self._has_room():
                continue
            opening = _Shape(messages[rows[0]].as_py(), int(left.line[rows[0]]))
            shape = self._shapes.setdefault(names[code], opening)
            before = 0 if self._began else int(np.count_nonzero(place[rows] == 0))
            since = int(np.count_nonzero(place[rows] == len(metrics)))
            since = since if self._began or len(metrics) else 0
            shape.before += before
            shape.since += since
            shape.among += len(rows) - before - since
            shape.unread += int(np.count_nonzero(is_unread[rows]))
            shape.last = int(left.line[rows[-1]])
            shape.changes |= messages[rows[-1]].as_py() != shape.sample

    def _has_room(self) -> bool:
        """Generated text never repeats its shape, and must not crowd out what does."""
        if len(self._shapes) >= _MOST_SHAPES:
            self._shapes = {name: s for name, s in self._shapes.items() if s.last > s.first}
        return len(self._shapes) < _MOST_SHAPES


def _reports_training(line: str) -> bool:
    """It counts epochs or steps, and its first loss or reward is not that of an evaluation."""
    counter = words.pattern("counters.step", "counters.epoch", "counters.episode")
    counts = re.search(rf"(?i)\b(?:{counter})\W{{0,3}}\d", line)
    outcome = re.search(rf"(?i){words.pattern('loss', 'measures.reward')}", line)
    if not counts or not outcome:
        return False
    named = re.sub(r"[\W\d]+", " ", line[: outcome.end()]).strip()
    return phase_and_task(named, None, None)[0] == "train"
