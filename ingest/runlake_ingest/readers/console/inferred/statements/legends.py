"""A legend, such as `Dev / Test`, names the splits of values that slashes part: `f1 0.7 / 0.6`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from runlake_ingest.readers.console.inferred.statements.statement import Field, under_one_name
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure

_SPLIT = f"(?:{words.pattern(*words.SPLITS)})"
# Not a part of a path or of a longer name.
LEGEND = rf"(?i)(?<![\w/]){_SPLIT}(?: */ *{_SPLIT})+(?![\w/])"


def legend_in(text: str) -> tuple[str, ...]:
    found = re.search(LEGEND, text) if "/" in text else None
    splits = [words.split_in(word) for word in found[0].split("/")] if found else []
    named = tuple(filter(None, splits))
    return named if len(set(named)) == len(splits) else ()


def explained(fields: Sequence[Field], count: int) -> list[range]:
    """The places of the values that a legend of so many splits can be about."""
    return [
        places
        for places in under_one_name(fields, "/")
        if len(places) == count and _is_of_any_split(fields[places[0]])
    ]


def with_legend(fields: Sequence[Field], legend: tuple[str, ...]) -> list[Field]:
    found = list(fields)
    for places in explained(fields, len(legend)):
        key = fields[places[0]].key
        for place, split in zip(places, legend, strict=True):
            found[place] = replace(fields[place], key=key, split=split, joined_by=None)
    return found


def _is_of_any_split(field: Field) -> bool:
    is_result = field.real and field.measure not in (Measure.RESOURCE, Measure.RATE)
    return is_result and words.split_in(field.key) in (None, "eval")
