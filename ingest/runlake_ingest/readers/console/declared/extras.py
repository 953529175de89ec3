"""A user's own prints among the lines that a known format did not take.

It is used as `Notices` is: `read` for each block, then `finish` and `state`. A print counts once
it has come three times with changing values. It is `aux` unless it comes once a step and either
names a held-out split (eval) or prints the run's own step (train).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runlake_ingest.model.points import MISSING, Ints
from runlake_ingest.output import RunLog
from runlake_ingest.readers.console.inferred.scanning.scanner import Batch, Scanner
from runlake_ingest.readers.console.inferred.statements.statement import BAR, Field
from runlake_ingest.readers.console.inferred.statements.terms import MEASURES, common_meaning
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.notices.reporting import NOWHERE, Positions
from runlake_ingest.text.numbers import FRACTIONAL
from runlake_ingest.vocabulary.keys import Measure, measure_of
from runlake_ingest.vocabulary.words import TRAIN

MEASURE = rf"{MEASURES}|norm\b"
# A measure by name, or a short line that is nothing but `name: number` pairs.
_PRINT = (
    rf"(?i)(?:{MEASURE})[^.]{{0,40}}{FRACTIONAL}"
    rf"|^[\w /@\[\]:=,|-]{{1,60}}[:=] ?(?:tensor\()?{FRACTIONAL}"
)
# Found wherever `_PRINT` is, at a third of its cost.
PRINT_HINT = rf"(?i:{MEASURE})|[:=] ?(?i:(?:tensor\()?{FRACTIONAL})"
# What libraries that run beside any framework print again and again.
CHATTER = (
    r"\d%\||\b(?:NCCL|wandb|WARNING|Warning|Error)\b|\[(?:logging|timer|engine|utils"
    r"|stage\w*|config)\.py"
    r"|(?i:loss.scal|example|hypothesis|reference|prompt|response)|Average "
    r"(?:Precision|Recall) +\(|^.{300}|^\s*\(\w+\): \w+\(|\bkernel_size="
)
_PROOF = 3
_MOST_PRINTS = 200


class Extras:
    """`chatter` is an RE2 pattern for the format's own lines that hold numbers but no metrics.

    `record_of` is that of the format's `Logic`.
    """

    def __init__(
        self,
        log: RunLog,
        state: Any = None,
        *,
        chatter: str = "",
        record_of: Callable[[Ints], Ints] = np.asarray,
    ) -> None:
        self._record_of = record_of
        state = state or {}
        self._log = log
        self._chatter = f"{CHATTER}|{chatter}" if chatter else CHATTER
        self._scanner = Scanner(_PRINT)
        self._step: int | None = state.get("step")
        self._last_line: int = state.get("last line", -1)
        self._cut_line: int | None = None
        # By print: its phase once proven, and until then its [line, step, own step, value] rows.
        self._phases: dict[str, str] = state.get("phases", {})
        self._waiting: dict[str, list[list[Any]]] = state.get("waiting", {})

    def read(
        self, block: Block, taken: NDArray[np.bool_] | None = None, positions: Positions = NOWHERE
    ) -> Ints:
        """Returns the lines that it took for prints."""
        # A line that is cut short may be the start of one of the format's own.
        self._cut_line = int(block.line[-1]) if block.cut else None
        block = block.without_cut_number()
        prints: list[int] = []
        if taken is not None and taken.any():
            block = block.take(np.flatnonzero(~taken))
        block = block.take(block.matching(PRINT_HINT))
        block = block.take(block.matching(_PRINT))
        if len(block):
            block = block.take(np.delete(np.arange(len(block)), block.matching(self._chatter)))
            found: dict[tuple[str, str], list[list[Any]]] = {}
            for batch in self._scanner.scan(block):
                for field in filter(_is_measure, batch.statement.fields):
                    by_line = self._rows(batch, field, block, positions)
                    found.setdefault((field.key, field.split or TRAIN), []).extend(by_line.values())
                    prints += by_line.keys()
            for (key, split), rows in found.items():
                self._add(key, split, sorted(rows, key=lambda row: row[0]))
        self._step = positions.last(self._step)
        self._last_line = int(positions.line.max(initial=self._last_line))
        return np.array(prints, np.int64)

    def finish(self) -> None:
        """Of prints that never came often enough, only scores after the training are kept."""
        for name, rows in self._waiting.items():
            split, _, key = name.partition(" ")
            task = None if split == TRAIN else split
            for line, step, _, value in rows[-1:]:
                is_closing = line > self._last_line >= 0 and line != self._cut_line
                if is_closing and measure_of(key) > Measure.VAGUE:
                    score = {key: float(value)}
                    self._log.record(score, step=step, phase="summary", task=task, at=line)

    def state(self) -> dict[str, Any]:
        return {
            "step": self._step,
            "last line": self._last_line,
            "phases": self._phases,
            "waiting": self._waiting,
        }

    def _rows(
        self, batch: Batch, field: Field, block: Block, positions: Positions
    ) -> dict[int, list[Any]]:
        """By the line on which each was printed."""
        printed_on = block.line[batch.rows]
        lines = self._record_of(printed_on)
        steps = np.concatenate([[MISSING if self._step is None else self._step], positions.step])
        reached = steps[np.searchsorted(positions.line, lines, "right")]
        counters = [c for c in batch.statement.counters if c.role == "step" and c.trust != BAR]
        own = batch.numbers[:, counters[0].slot] if counters else np.full(len(lines), -1)
        rows = zip(
            printed_on.tolist(),
            lines.tolist(),
            reached.tolist(),
            own.tolist(),
            batch.values(field).tolist(),
            strict=True,
        )
        # Values are kept as text because JSON has no NaN.
        return {
            printed: [
                line,
                None if step == MISSING else step,
                int(at) if 0 <= at < 2**53 else None,
                repr(value),
            ]
            for printed, line, step, at, value in rows
            if counters or step != MISSING or field.measure > Measure.VAGUE
        }

    def _add(self, key: str, split: str, rows: list[list[Any]]) -> None:
        name = f"{split} {key}"
        if name not in self._phases:
            if name not in self._waiting and len(self._waiting) + len(self._phases) >= _MOST_PRINTS:
                return
            rows = self._waiting.pop(name, []) + rows
            values = {row[3] for row in rows}
            if len(rows) < _PROOF or (len(values) == 1 and math.isfinite(float(rows[0][3]))):
                self._waiting[name] = rows[-100:]
                return
            self._phases[name] = _phase(key, split, rows[:_PROOF])
        if not rows:
            return
        lines, reached, own, values_seen = zip(*rows, strict=True)
        steps = [step if at is None else at for step, at in zip(reached, own, strict=True)]
        columns = {key: [float(value) for value in values_seen]}
        task = None if split == TRAIN else split
        if self._phases[name] == "aux":
            self._log.wide(columns, step=steps, phase="aux", task=task, at=lines)
        else:
            self._log.wide(
                columns, step=steps, phase="eval" if task else "train", task=task, at=lines
            )


def _is_measure(field: Field) -> bool:
    if field.measure == Measure.UNKNOWN:
        return field.real and not field.unit and len(field.key.split()) <= 2
    return field.measure >= Measure.VAGUE and not field.is_best


def _phase(key: str, split: str, rows: list[list[Any]]) -> str:
    reached = [row[1] or 0 for row in rows]
    own = [row[2] for row in rows]
    if None in own:
        return "eval" if split != TRAIN and len(set(reached)) == len(rows) else "aux"
    # A print may come just before or just after the format's own line for that step.
    stride = own[-1] - own[-2]
    follows = len(set(reached)) > 1 and all(
        abs(a - b) <= stride for a, b in zip(own, reached, strict=True)
    )
    if len(set(own)) < len(rows) or not follows:
        return "aux"
    if split != TRAIN:
        return "eval"
    # The format's own loss must stay the run's loss.
    return "aux" if common_meaning(key) in ("loss", "perplexity", "grad_norm") else "train"
