"""CatBoost's catboost_training.json, whose lists of figures are named in its `meta`."""

from collections import defaultdict
from typing import Any

from runlake_ingest.errors import NotARun
from runlake_ingest.output import Output
from runlake_ingest.readers.shared.benchmarks import mapping
from runlake_ingest.source import Source
from runlake_ingest.text import numbers
from runlake_ingest.text.json_text import parse_json

_ORIGINAL = "learn_error.tsv"


def claims(source: Source) -> bool:
    has_keys = b'"learn_metrics"' in source.head and b'"learn_sets"' in source.head
    return has_keys and source.name.lower().endswith(".json")


def read(source: Source, out: Output) -> None:
    if source.name == "catboost_training.json" and source.sibling(_ORIGINAL):
        out.note(f"a copy of {_ORIGINAL} and its like, which are read in its place")
        return
    document = mapping(parse_json(source.text()))
    meta = mapping(document.get("meta"))
    if "learn_sets" not in meta:
        raise NotARun("not the history of a CatBoost fit")
    log = out.run()
    log.describe(framework="catboost", max_steps=meta.get("iteration_count"))
    by_set: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for each in document["iterations"]:
        for name in (name for name, figures in each.items() if isinstance(figures, list)):
            by_set[name].append(each)
    for name, rounds in by_set.items():
        is_training = name == "learn" or name in meta["learn_sets"]
        for place, metric in enumerate(meta["learn_metrics" if is_training else "test_metrics"]):
            if not isinstance(key := mapping(metric).get("name"), str):
                out.warn(f"metric {place + 1} of {name!r} has no name in `meta`, and is left out")
                continue
            # A metric may be computed only now and then, and NaN is written as text.
            logged = [each for each in rounds if place < len(each[name])]
            log.wide(
                {key: [numbers.in_text(str(each[name][place])) for each in logged]},
                step=[each["iteration"] for each in logged],
                phase="train" if is_training else "eval",
                task=None if is_training else name,
            )
