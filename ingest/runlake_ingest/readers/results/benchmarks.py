"""Results of lm-evaluation-harness (0.3 and 0.4) and lighteval."""

import re
from typing import Any

from runlake_ingest.errors import NotARun
from runlake_ingest.output import Output
from runlake_ingest.readers.shared.benchmarks import (
    evaluated_model,
    identified,
    mapping,
    model_arguments,
    model_in,
    report_scores,
)
from runlake_ingest.source import Source
from runlake_ingest.text import times
from runlake_ingest.text.json_text import parse_json, uncommented

_SCORES = r'"results"\s*+:\s*+\{\s*+"[^"]{1,300}+"\s*+:\s*+\{'
_HARNESS = r'(?:_stderr|,none|,[\w-]{1,40}-(?:match|extract))"\s*+:|"(?:model_args|n-shot)"\s*+:'
_SECTIONS = r'"(?:versions"\s*+:\s*+\{|config"\s*+:\s*+\{\s*+"model"\s*+:\s*+"(?:hf|gpt|vllm))'
# The `results` section saved alone.
_BARE_SCORES = (
    r'\{\s*+"[^"]{1,300}+"\s*+:\s*+\{[^{}]{0,2000}?"(?:\w+,none|acc_stderr|\w+_stderr,[\w-]+)"'
)


def claims_harness(source: Source) -> bool:
    head = uncommented(source.head_text)
    if not head.startswith("{") or '"config_general"' in head:
        return False
    if '"model_args"' in head and '"bootstrap_iters"' in head:
        return True  # Saved again with sorted keys, its scores come last.
    if '"results"' not in head:
        return re.match(_BARE_SCORES, head) is not None
    return bool(re.search(_SCORES, head) and re.search(f"{_HARNESS}|{_SECTIONS}", head))


def claims_lighteval(source: Source) -> bool:
    head = uncommented(source.head_text)
    return head.startswith("{") and '"config_general"' in head and '"results"' in head


def read_harness(source: Source, out: Output) -> None:
    document = _results(source)
    config = mapping(document.get("config"))
    arguments = model_arguments(config.get("model_args"))
    given = model_in(arguments)
    # GPT-NeoX gives its own settings as the arguments, with `load` and `iteration`.
    given = given or arguments.get("load") or document.get("model_name") or config.get("model_name")
    model = evaluated_model(given, arguments, source.path)
    log = identified(out.run(), model, source.path, "lm-eval")
    if config:
        log.config({"benchmark": config | ({"model_args": arguments} if arguments else {})})
    if version := document.get("lm_eval_version"):
        log.config({"benchmark.lm_eval_version": version})
    time = times.in_number(document.get("date")) or _time_in(source.name)
    shots, tasks = mapping(document.get("n-shot")), mapping(document.get("configs"))
    for task, scores in (mapping(document.get("groups")) | document["results"]).items():
        count = shots.get(task, mapping(tasks.get(task)).get("num_fewshot"))
        count = config.get("num_fewshot") if count is None else count
        stated = _stated_directions(mapping(tasks.get(task)).get("metric_list"), "metric")
        stated |= mapping(mapping(document.get("higher_is_better")).get(task))
        report_scores(log, task, mapping(scores), model.step, time, count, stated)


def read_lighteval(source: Source, out: Output) -> None:
    document = _results(source)
    config = mapping(document.get("config_general"))
    arguments = mapping(config.get("model_config"))
    model = evaluated_model(
        config.get("model_name") or arguments.get("model_name"), arguments, source.path
    )
    log = identified(out.run(), model, source.path, "lighteval")
    # These two are readings of a monotonic clock.
    kept = {key: value for key, value in config.items() if key not in ("start_time", "end_time")}
    log.config({"benchmark": kept})
    stated: dict[str, Any] = {}
    for task in map(mapping, mapping(document.get("config_tasks")).values()):
        stated |= _stated_directions(task.get("metrics") or task.get("metric"), "metric_name")
    for task, scores in document["results"].items():
        report_scores(log, task, mapping(scores), model.step, _time_in(source.name), None, stated)


def _stated_directions(metrics: Any, name: str) -> dict[str, Any]:
    """`higher_is_better` by metric, from a task's list of metrics. A group has a mapping."""
    stated: dict[str, Any] = {}
    for metric in map(mapping, metrics if isinstance(metrics, list) else ()):
        higher = metric.get("higher_is_better")
        stated |= higher if isinstance(higher, dict) else {str(metric.get(name)): higher}
    return stated


def _results(source: Source) -> dict[str, Any]:
    document = parse_json(uncommented(source.text()))
    if "results" not in mapping(document):
        document = {"results": document}
    if isinstance(document["results"], list):  # BigScience's fork: a record for each prompt
        document["results"] = {
            "/".join(str(r[name]) for name in ("task_name", "prompt_name") if name in r): r
            for r in document["results"]
            if "task_name" in mapping(r)
        }
    if not mapping(document["results"]):
        raise NotARun("it holds no benchmark results")
    return mapping(document)


def _time_in(name: str) -> float | None:
    """The time in `results_2025-01-31T09-30-00.123456.json`, taken as UTC."""
    found = re.search(r"\d{4}-\d\d-\d\dT[\d:_.-]*\d", name)
    return times.in_text(found[0]) if found else None
