"""The candidates of a parameter search, as Optuna and scikit-learn print them."""

import re

import numpy as np

from runlake_ingest.readers.console.inferred.fit import Fit, Point
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.text.numbers import PRINTED
from runlake_ingest.text.python_text import parse_value
from runlake_ingest.vocabulary.words import TRAIN

_HINT = r"\[CV[ \d/;]*\] |Trial \d+ finished with value"
_TRIAL = r"Trial (\d+) finished with values?: (.*?) and parameters: (\{.*\})\."
_FOLD = r"\[CV(?: (\d+)/\d+)?[ \d/;]*\] +(?:END )?[. ]*(.*?)(?:;,?|,(?= score=)) (.*?),? total\b"
_SCORE = rf"(\w+)(?:=|: )(?:({PRINTED})|\((?:train=({PRINTED}), )?test=({PRINTED})\))"
_SETTING = r"(\w+)=(.*?)(?=, \w+=|$)"
_LONGEST = 5_000


class Searches:
    def __init__(self) -> None:
        self.trials: list[Fit] = []
        self.candidates: list[Fit] = []
        # The latest candidate with each text of settings. Workers finish folds in any order.
        self._latest: dict[str, Fit] = {}
        self._is_first = True

    def take(self, block: Block) -> Block:
        """The block without the search's lines. A file shows in its first block if it has any."""
        is_due, self._is_first = self._is_first or self.trials or self.candidates, False
        if not is_due or not len(rows := block.matching(_HINT)):
            return block
        own = block.take(rows)
        for text, line, time in zip(own.text.to_pylist(), own.line.tolist(), own.time, strict=True):
            if trial := re.search(_TRIAL, text[:_LONGEST]):
                self._add_trial(trial, Point("value", 0, line, time=float(time)))
            elif fold := re.search(_FOLD, text[:_LONGEST]):
                self._add_fold(fold, line)
        return block.take(np.delete(np.arange(len(block)), rows))

    def _add_trial(self, trial: re.Match[str], point: Point) -> None:
        number, settings = int(trial[1]), parse_value(trial[3])
        values = [float(value) for value in trial[2].strip("[]").split(", ") if _is_number(value)]
        keys = [f"value_{n}" for n in range(len(values))] if len(values) > 1 else ["value"]
        points = [point._replace(key=k, value=v) for k, v in zip(keys, values, strict=False)]
        if points and isinstance(settings, dict):
            self.trials.append(
                Fit(f"trial {len(self.trials)}", {"trial": number, **settings}, points)
            )

    def _add_fold(self, fold: re.Match[str], line: int) -> None:
        points = []
        for key, plain, trained, tested in re.findall(_SCORE, fold[3]):
            points.append(Point(key, _number(plain or tested), line, "val", "eval"))
            points += [Point(key, _number(trained), line, TRAIN, "eval")] if trained else []
        if not points:
            return
        fit = self._latest.get(fold[2])
        done = {point.step for point in fit.points} if fit else set()
        step = int(fold[1] or len(done) + 1)
        if fit is None or step in done:
            settings = {key: parse_value(value) for key, value in re.findall(_SETTING, fold[2])}
            fit = self._latest[fold[2]] = Fit(f"candidate {len(self.candidates)}", settings, [])
            self.candidates.append(fit)
        fit.points += [point._replace(step=step) for point in points]
        # A step that went back would begin another run.
        lines = sorted(point.line for point in fit.points)
        fit.points.sort(key=lambda point: point.step or 0)
        fit.points = [p._replace(line=n) for p, n in zip(fit.points, lines, strict=True)]


def _is_number(text: str) -> bool:
    return re.fullmatch(PRINTED, text) is not None and "," not in text


def _number(text: str) -> float:
    return float(text.replace(",", ""))
