"""detectron2 prints an evaluation as three lines, without a step, and before that step's line."""

from typing import Any

from runlake_ingest.readers.console.declared.formats.base import Logic
from runlake_ingest.readers.console.declared.matching import Found
from runlake_ingest.text.numbers import in_setting

_LOGGING_PERIOD = 20
_GUESSED = (
    "an evaluation prints no step, and the log has no config with TEST.EVAL_PERIOD, so it was put "
    "at the next step that has a training line. It may be up to one logging interval earlier. "
    "The log.txt of detectron2's own `default_setup` has the config"
)


class Detectron2(Logic):
    def notice(self, settings: dict[str, Any], line: int) -> None:
        for section, key in (("TEST", "EVAL_PERIOD"), ("SOLVER", "MAX_ITER")):
            values = settings.get(section)
            if isinstance(values, dict) and isinstance(values.get(key), int):
                self.state[key] = values[key]

    def adjust(self, found: Found) -> None:
        lines = [
            (line, name, row)
            for name, records in found.items()
            for row, line in enumerate(records.line.tolist())
        ]
        for line, name, row in sorted(lines):
            records = found[name]
            may_be_cut = records.block.cut and not records.block.ends_whole
            if name == "launch":
                self.state["step"] = None
            elif name in ("train", "checkpoint", "resume"):
                step, last = int(records.step[row]), self.state.get("step")
                if name == "train" and self.state.get("goes_on") and last is not None:
                    self._note_pace(step - last)
                self.state["step"] = step
                self.state["goes_on"] = name == "train"
                if name == "train" and step + 1 == self.state.get("MAX_ITER"):
                    self.log.describe(status="finished", at=line)
            elif name == "loop_ended":
                self.state["goes_on"] = False
            elif name == "dataset":
                self.state["dataset"] = records.texts["task"][row].as_py()
            elif name == "result" and not (may_be_cut and row == len(records) - 1):
                self._result(records.block.text[row].as_py().partition("copypaste: ")[2], line)

    def _note_pace(self, steps: int) -> None:
        """A longer gap than the usual one is lines that were lost."""
        if 0 < steps < self.state.get("pace", _LOGGING_PERIOD):
            self.state["pace"] = steps

    def _result(self, text: str, line: int) -> None:
        cells = [cell.strip() for cell in text.split(",")]
        numbers = [float(cell) if cell == "nan" else in_setting(cell) for cell in cells]
        if text.startswith("Task: "):
            self.state.update(kind=text.removeprefix("Task: ").strip(), names=[])
        elif None in numbers:
            self.state["names"] = [f"{self.state.get('kind', 'eval')}/{cell}" for cell in cells]
        elif len(names := self.state.pop("names", [])) == len(numbers):
            self.reported = True
            values = {n: v for n, v in zip(names, numbers, strict=True) if v is not None}
            task = self.state.get("dataset")
            step = self._evaluated_step(line)
            self.log.record(values, step=step, phase="eval", task=task, at=line)

    def _evaluated_step(self, line: int) -> int | None:
        step: int | None = self.state.get("step")
        if step is None or step + 1 == self.state.get("MAX_ITER"):
            return step
        # Without a config, the evaluation is taken to fall on the next step that has a line.
        pace: int = self.state.get("pace", _LOGGING_PERIOD)
        if "EVAL_PERIOD" not in self.state:
            if self.state.get("goes_on") and pace > 1:
                self.log.doubt("step", _GUESSED, at=line)
            return step + pace if self.state.get("goes_on") else step
        if (period := self.state["EVAL_PERIOD"]) <= 0:
            return step
        due: int = -(-(step + 1) // period) * period - 1
        return due if due - step <= _LOGGING_PERIOD else step
