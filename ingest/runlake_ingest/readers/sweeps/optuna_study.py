"""An Optuna study, however it was stored, and its trials as runs."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from runlake_ingest.output import Output, RunLog
from runlake_ingest.text import times

METRIC_NAMES = "study:metric_names"
_STATUSES = {"COMPLETE": "finished", "FAIL": "failed"}
_WAYS: dict[str, Literal["min", "max"]] = {"MINIMIZE": "min", "MAXIMIZE": "max"}


@dataclass
class Trial:
    number: int
    state: str
    started: str | None = None
    ended: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    # By objective, and by step.
    values: dict[int, float] = field(default_factory=dict)
    reported: dict[int, float] = field(default_factory=dict)


@dataclass
class Study:
    name: str
    directions: list[str] = field(default_factory=list)
    metric_names: list[str] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)


def param_value(stored: float, distribution: str) -> Any:
    """Optuna stores every parameter as a float, and a choice as its place in the list."""
    described = json.loads(distribution)
    if "choices" in (attributes := described.get("attributes", described)):
        return attributes["choices"][int(stored)]
    kind = described.get("name") or described.get("type", "")
    return int(stored) if kind.lower().startswith("int") else stored


def report(study: Study, out: Output) -> None:
    several = len(study.directions) > 1
    unnamed = [f"objective_{n}" if several else "objective" for n in range(len(study.directions))]
    names = study.metric_names or unnamed or ["objective"]
    for trial in study.trials:
        if trial.state != "WAITING":
            log = out.run(f"{study.name}/{trial.number}")
            _describe(log, study, trial)
            _report_scores(log, trial, names, study.directions)


def _describe(log: RunLog, study: Study, trial: Trial) -> None:
    started = times.in_text(trial.started)
    # Names are used again and again, but hardly at the same microsecond.
    log.place(tracker_id=f"optuna:{study.name}/{trial.number}/{started or 0:.6f}")
    log.place(name=f"{study.name}/trial-{trial.number}")
    log.describe(
        framework="optuna",
        status=_STATUSES.get(trial.state, "incomplete"),
        started_at=started,
        ended_at=times.in_text(trial.ended),
        tags=["pruned"] if trial.state == "PRUNED" else None,
    )
    texts = {key: value for key, value in trial.attributes.items() if not _is_figure(value)}
    log.config(trial.params | ({"user_attrs": texts} if texts else {}))


def _report_scores(log: RunLog, trial: Trial, names: list[str], directions: list[str]) -> None:
    for name, direction in zip(names, directions, strict=False):
        log.define(name, direction=_WAYS.get(direction))
    log.define("intermediate_value", direction=_WAYS.get(directions[0]) if directions else None)
    steps = sorted(trial.reported)
    log.wide({"intermediate_value": [trial.reported[s] for s in steps]}, step=steps, phase="eval")
    figures = {key: value for key, value in trial.attributes.items() if _is_figure(value)}
    # A pruned trial's value is only its last report, and must not rank beside finished ones.
    if trial.state == "COMPLETE":
        figures |= {names[n]: value for n, value in trial.values.items() if n < len(names)}
    log.record(figures, phase="summary")


def _is_figure(value: object) -> bool:
    return type(value) in (int, float)
