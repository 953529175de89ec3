"""Optuna's journal storage: a line of JSON for each operation, to be replayed."""

from enum import IntEnum
from itertools import chain
from typing import Any

from runlake_ingest.errors import Unreadable
from runlake_ingest.output import Output
from runlake_ingest.readers.shared.json_objects import first_object, objects_by_line
from runlake_ingest.readers.sweeps.optuna_study import (
    METRIC_NAMES,
    Study,
    Trial,
    param_value,
    report,
)
from runlake_ingest.source import Source

_STATES = ("RUNNING", "COMPLETE", "PRUNED", "FAIL", "WAITING")
_DIRECTIONS = ("NOT_SET", "MINIMIZE", "MAXIMIZE")


class _Operation(IntEnum):
    CREATE_STUDY = 0
    DELETE_STUDY = 1
    SET_STUDY_SYSTEM_ATTR = 3
    CREATE_TRIAL = 4
    SET_PARAM = 5
    SET_STATE = 6
    REPORT = 7
    SET_USER_ATTR = 8


def claims(source: Source) -> bool:
    if b'"op_code"' not in source.head[:4096]:
        return False
    first = first_object(source)
    return first.get("op_code") in (_Operation.CREATE_STUDY, "0") and "worker_id" in first


def read(source: Source, out: Output) -> None:
    journal = _Journal()
    for line, entry in chain.from_iterable(objects_by_line(source, out)):
        try:
            journal.replay(entry)
        except (LookupError, TypeError):
            # Ids count what came before, so nothing after it can be trusted either.
            raise Unreadable(
                f"line {line} is not as Optuna writes it: a field is missing or of another type"
            ) from None
    for study in filter(None, journal.studies):
        report(study, out)
    if not out.logs:
        out.note("an Optuna journal with no trials")


class _Journal:
    """Ids count what was created. An operation that Optuna refused is in the file too."""

    def __init__(self) -> None:
        # None where it was deleted.
        self.studies: list[Study | None] = []
        self._trials: list[Trial] = []

    def replay(self, entry: dict[str, Any]) -> None:
        operation = entry["op_code"]
        if operation == _Operation.CREATE_STUDY:
            if all(study.name != entry["study_name"] for study in filter(None, self.studies)):
                directions = [_DIRECTIONS[code] for code in entry.get("directions", ())]
                self.studies.append(Study(entry["study_name"], directions))
        elif "trial_id" in entry:
            if entry["trial_id"] < len(self._trials):
                _change(self._trials[entry["trial_id"]], operation, entry)
        elif entry["study_id"] < len(self.studies) and (study := self.studies[entry["study_id"]]):
            if operation == _Operation.DELETE_STUDY:
                self.studies[entry["study_id"]] = None
            elif operation == _Operation.SET_STUDY_SYSTEM_ATTR:
                study.metric_names = entry["system_attr"].get(METRIC_NAMES, study.metric_names)
            elif operation == _Operation.CREATE_TRIAL:
                self._trials.append(_created(len(study.trials), entry))
                study.trials.append(self._trials[-1])


def _created(number: int, entry: dict[str, Any]) -> Trial:
    """A trial that was enqueued or copied comes with its fields."""
    values = entry.get("values") or [entry.get("value")]
    return Trial(
        number,
        _STATES[entry.get("state", 0)],
        entry.get("datetime_start"),
        entry.get("datetime_complete"),
        {k: param_value(v, entry["distributions"][k]) for k, v in entry.get("params", {}).items()},
        entry.get("user_attrs", {}),
        {place: value for place, value in enumerate(values) if value is not None},
        {int(step): value for step, value in entry.get("intermediate_values", {}).items()},
    )


def _change(trial: Trial, operation: int, entry: dict[str, Any]) -> None:
    if trial.state not in ("RUNNING", "WAITING"):
        return
    if operation == _Operation.SET_PARAM:
        value = param_value(entry["param_value_internal"], entry["distribution"])
        trial.params[entry["param_name"]] = value
    elif operation == _Operation.REPORT:
        trial.reported[entry["step"]] = entry["intermediate_value"]
    elif operation == _Operation.SET_USER_ATTR:
        trial.attributes |= entry["user_attr"]
    elif operation == _Operation.SET_STATE:
        trial.state = _STATES[entry["state"]]
        trial.values = dict(enumerate(entry.get("values") or ()))
        trial.started = trial.started or entry.get("datetime_start")
        trial.ended = entry.get("datetime_complete")
