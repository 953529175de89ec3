"""Ranks for the lines of several processes that write to one file and do not name themselves."""

from dataclasses import replace

import numpy as np

from runlake_ingest.model.points import Floats, Ints
from runlake_ingest.readers.console.inferred.template import Template
from runlake_ingest.vocabulary.keys import Measure

_FEWEST_STEPS = 3


def with_ranks(templates: list[Template], openings: Ints) -> list[Template]:
    """Each process prints the program's first line, and then each step: in their order there."""
    trained = (t for t in templates if t.counter and t.measure >= Measure.REWARD)
    busiest = max(trained, key=len, default=None)
    if busiest is None or np.ptp(busiest.rank):
        return templates
    count = int(np.searchsorted(openings, busiest.line[0]))
    if count < 2 or not _is_from_each(busiest, count):
        return templates
    if np.mean(np.diff(busiest.values[0]) == 0) > 0.3:
        return templates  # A logger with several handlers prints copies.
    return [
        replace(t, rank=_turns(_places(t)) % count, is_rank_assumed=True)
        if t.counter and _is_from_each(t, count)
        else t
        for t in templates
    ]


def _places(template: Template) -> Floats:
    epoch, step = (c.at if c else 0.0 for c in (template.epoch, template.step))
    return np.asarray(epoch * 2.0**32 + step)


def _is_from_each(template: Template, count: int) -> bool:
    places = _places(template)
    if np.mean(np.diff(places, prepend=np.nan) == 0) < 0.3:
        return False
    times = np.unique(places, return_counts=True)[1]
    return len(times) >= _FEWEST_STEPS and bool(np.mean(times == count) >= 0.8)


def _turns(places: Floats) -> Ints:
    """How many lines before each had its place."""
    order = np.argsort(places, kind="stable")
    turns = np.empty(len(places), np.int64)
    turns[order] = np.arange(len(places)) - np.searchsorted(places[order], places[order])
    return turns
