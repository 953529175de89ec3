"""Keras prints one shape of line for an epoch's result, its redraws and `evaluate()`."""

import math
import re
from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

import numpy as np

from runlake_ingest.errors import NotARun
from runlake_ingest.model.points import Ints
from runlake_ingest.output import LAST_NUMBER_LEFT_OUT, Output
from runlake_ingest.readers.console.declared.formats.base import Logic, Survey, planned, retold
from runlake_ingest.readers.console.declared.matching import Found
from runlake_ingest.readers.console.lines.redraws import DRAWN

_BAR = rf"\d/\d+ (?:{DRAWN}|\[[=>.])"
_NEVER = 2**62
# A line, its epoch, and the last epoch.
_Header = tuple[int, int, int]


class _Result(NamedTuple):
    line: int
    batches: float
    validated: bool
    # Keras 3 shows a full bar with no time left before it validates.
    may_be_redrawn: bool
    # How many bars were drawn in the file before this one.
    bars_before: int


class Keras(Logic):
    also_reads = _BAR

    def survey(self, blocks: Survey) -> None:
        self._epochs: dict[int, float] = {}
        self._evaluations: dict[int, float] = {}
        self._totals: dict[int, float] = {}
        self._single_epoch_fits = False
        goes_on = bool(self.state)
        headers, results = _collect(blocks, self.out)
        headers = self._without_strays(headers, [result.line for result in results])
        self._headers = [line for line, _, _ in headers]
        if goes_on and results and (not headers or results[0].line < headers[0][0]):
            raise NotARun("the epoch that was open at the last ingest went on")
        epoch = self.state.get("epoch", 0)
        places = np.searchsorted([result.line for result in results], self._headers).tolist()
        epoch = self._plan_without_header(results[: places[0] if places else None], epoch)
        for (_, number, of), start, end in zip(headers, places, [*places[1:], None], strict=False):
            # A loop around `fit(epochs=1)` trains one model.
            repeated = of == 1 and self.state.get("of") == 1
            self._single_epoch_fits |= repeated
            epoch, self.state["of"] = epoch + 1 if repeated else number, of
            self._plan_epoch(results[start:end], epoch)
            if of > 1:
                self._totals.update({result.line: of for result in results[start:end]})
        self.state["epoch"] = epoch
        self.settled = bool(headers) and not (results and results[-1].may_be_redrawn)

    def adjust(self, found: Found) -> None:
        if self._single_epoch_fits:
            found.pop("header", None)
        elif headers := found.get("header"):
            # A second fit's run begins at its first result, which therefore carries the total.
            headers.counters["max_steps"][:] = np.nan
            found["header"] = headers.where(np.isin(headers.line, self._headers))
        if (results := found.pop("result", None)) is None:
            return
        for name, plan in (("result", self._epochs), ("evaluation", self._evaluations)):
            own = results.where(np.isin(results.line, list(plan)))
            if len(own):
                own.step[:] = own.counters["epoch"][:] = planned(own, plan)
                own.counters["max_steps"][:] = planned(own, self._totals)
                if name == "evaluation":
                    own = retold(own, phase="eval", task="evaluate", several_sets=True)
                found[name] = own

    def record_of(self, lines: Ints) -> Ints:
        """Callbacks print an epoch's scores before Keras prints its result."""
        results, headers = np.array([*sorted(self._epochs), _NEVER]), np.array([-1, *self._headers])
        below = results.searchsorted(lines)
        opened = headers[headers.searchsorted(lines, "right") - 1]
        is_open = (opened >= 0) & (results.searchsorted(opened) == below)
        is_open &= headers.searchsorted(results[below]) == headers.searchsorted(lines)
        return np.where(is_open & (results[below] < _NEVER), results[below], lines)

    def _without_strays(self, headers: list[_Header], results: list[int]) -> list[_Header]:
        """TensorFlow 1.14 to 2.1 print `Epoch 1/N` again as each epoch's validation begins."""
        kept = []
        # The header that has no result yet, and how many results there were before it.
        (waiting, total), answered = self.state.get("waiting") or (0, 0), 0
        for line, number, of in headers:
            before = bisect_left(results, line)
            stray = number == 1 and of == total and before == answered
            if stray and (waiting == 1 or self.state.get("strays")):
                self.state["strays"] = True
            else:
                kept.append((line, number, of))
                waiting, total, answered = number, of, before
        self.state["waiting"] = [waiting, total] if answered == len(results) else None
        return kept

    def _plan_epoch(self, results: list[_Result], epoch: int) -> None:
        if not results:
            return
        validated = [index for index, result in enumerate(results) if result.validated]
        chosen = validated[0] if validated else 0
        while chosen + 1 < len(results) and _redraws(results[chosen], results[chosen + 1]):
            chosen += 1
        self._epochs[results[chosen].line] = epoch
        # Under Horovod every rank prints each epoch, so that is no sign of an `evaluate()`.
        alike = [later for later in results[chosen:] if later.batches == results[chosen].batches]
        ranks = self.state.get("ranks", len(alike)) if epoch > 1 else len(alike)
        self.state["ranks"] = max(ranks, len(alike))
        repeats = {result.line for result in alike[:ranks]}
        later = [r for r in results[chosen:] if r.line not in repeats and not r.validated]
        self._plan_evaluations(later, epoch)

    def _plan_without_header(self, results: list[_Result], epoch: int) -> int:
        """A fit of one epoch prints no header, and neither does `evaluate()`."""
        final = [
            result
            for result, following in zip(results, [*results[1:], None], strict=False)
            if not (following and _redraws(result, following))
        ]
        sizes = Counter(result.batches for result in final)
        fits = {result.batches for result in final if result.validated}
        fits = fits or {size for size, count in sizes.most_common(1) if count > 1}
        if final and not fits and not epoch:
            self.out.note("a lone result with no `Epoch` line is taken for evaluate(), not fit()")
        for result in final:
            if result.batches in fits:
                epoch += 1
                self._epochs[result.line] = epoch
            else:
                self._plan_evaluations([result], epoch or math.nan)
        return epoch

    def _plan_evaluations(self, results: list[_Result], epoch: float) -> None:
        for result, following in zip(results, [*results[1:], None], strict=False):
            if not (following and _redraws(result, following)):
                self._evaluations[result.line] = epoch


def _redraws(result: _Result, following: _Result) -> bool:
    same_bar = (
        following.batches == result.batches and following.bars_before <= result.bars_before + 1
    )
    return result.may_be_redrawn and same_bar


def _collect(blocks: Survey, out: Output) -> tuple[list[_Header], list[_Result]]:
    headers: list[_Header] = []
    results: list[_Result] = []
    drawn = 0
    for block, found in blocks:
        bars = block.line[block.matching(_BAR)]
        if header := found.get("header"):
            numbers = (header.line, header.step, header.counters["max_steps"])
            headers += zip(*(column.astype(int).tolist() for column in numbers), strict=True)
        if lines := found.get("result"):
            sizes = np.nan_to_num(lines.counters["batches"]).tolist()
            for line, size, text in zip(
                lines.line.tolist(), sizes, lines.block.text.to_pylist(), strict=True
            ):
                validated = " val_" in text
                if not validated and (">." in text or ">]" in text):
                    continue  # a validation, on a bar as long as the training's
                pace = re.search(rf"{DRAWN} 0s (\d+)(m?s)/step", text)
                if pace and int(pace[1]) * size > (1000 if pace[2] == "ms" else 1):
                    continue  # the 0s is the time left, not the time taken
                may_be_redrawn = bool(re.search(rf"{DRAWN} 0s ", text)) and not validated
                if may_be_redrawn and block.cut:  # a final line would have its line feed
                    out.note(LAST_NUMBER_LEFT_OUT)
                else:
                    bars_before = drawn + int(np.searchsorted(bars, line))
                    results.append(_Result(line, size, validated, may_be_redrawn, bars_before))
        drawn += len(bars)
    return headers, results
