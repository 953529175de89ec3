"""Gives each series a key and task that no different series has."""

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.facts import Phase
from runlake_ingest.model.points import Mask
from runlake_ingest.readers.console.inferred.decisions.axis import Axis
from runlake_ingest.readers.console.inferred.decisions.series import Series
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, measure_of

# Of many prints under one key, a newcomer is compared with this many.
_COMPARED = 20
_MOST_NUMBERED = 100
_LABEL_WORDS = 4
_FEWEST_TURNS = 4

_Named = dict[tuple[str, Phase, str | None], list[Series]]


def told_apart(found: list[Series], axis: Axis, of_batches: set[str]) -> list[Series]:
    """Earlier series keep their names. `of_batches` are the keys that some batch's line has."""
    named: _Named = {}
    for series in found:
        if not series.is_main and _is_echo(series, named):
            continue
        rivals = named.get((series.key, series.phase, series.task), [])
        if rivals and series.phase in ("train", "eval"):
            finer = rivals[0].is_main or (rivals[0].template.step and not series.template.step)
            coarser = series.phase == "train" and not series.is_main and finer
            if coarser and _is_broken_off(series, rivals, axis):
                if _clashes(series, rivals) or _has_repeats(series):
                    for piece in (series, *rivals):
                        piece.phase = "aux"
            elif not series.is_main and any(_copies(series, r) for r in rivals[:_COMPARED]):
                continue
            elif coarser and axis.unit != "epoch" and _is_by_epoch(series, axis):
                series.task = "epoch"
                means = named.get((series.key, series.phase, series.task), [])
                if _clashes(series, means):
                    _rename(series, means, named)
            elif _clashes(series, rivals):
                _rename(series, rivals, named)
        named.setdefault((series.key, series.phase, series.task), []).append(series)
    apart = [series for together in named.values() for series in together]
    # An epoch's mean is one also in a launch that does not print its batches.
    if axis.unit == "epoch":
        for series in apart:
            by_epoch = series.template.epoch and not series.template.printed_steps
            if series.phase == "train" and by_epoch and series.key in of_batches:
                series.task = "epoch"
    return apart


def _is_echo(series: Series, named: _Named) -> bool:
    """Whether it only says some of another series' values again, as "new record: 0.91" does."""
    if len(series.template.fields) > 1 or series.phase != "eval":
        return False
    longer = (
        first
        for first, *_ in list(named.values())[:_COMPARED]
        if first.phase == "eval" and len(first.template) > len(series.template) > 1
    )
    return any(
        measure_of(first.key) == measure_of(series.key) and _copies(series, first)
        for first in longer
    )


def _is_broken_off(series: Series, rivals: list[Series], axis: Axis) -> bool:
    """Whether this is the rest of a main line that other output pushed onto a line of its own."""
    on_main, lines = sum(len(rival.template) for rival in rivals), len(axis.line)
    return (
        abs(on_main + len(series.template) - lines) <= 0.05 * lines
        and on_main < 0.95 * lines
        and not series.template.epoch
        and measure_of(series.key) < Measure.LOSS
    )


def _has_repeats(series: Series) -> bool:
    return bool((np.diff(series.moments[series.rows]) == 0).any())


def _is_by_epoch(series: Series, axis: Axis) -> bool:
    template, epochs = series.template, series.at.epoch
    if epochs is None or axis.unit == "record":
        by_step = template.step and (template.step.at == series.at.step).all()
        is_uncounted = not template.printed_steps and (axis.counter or axis.epoch) is not None
        return not by_step and (2 * len(template) <= len(axis.line) or is_uncounted)
    return bool(np.count_nonzero(np.diff(epochs[series.rows]) == 0) <= 0.2 * len(epochs))


def _agreement(series: Series, rival: Series) -> Mask:
    """For each step that both have, whether they agree."""
    moments = series.moments[series.rows], rival.moments[rival.rows]
    _, mine, theirs = np.intersect1d(*moments, return_indices=True)
    values = series.values[series.rows][mine], rival.values[rival.rows][theirs]
    return np.isclose(*values, rtol=1e-6, atol=0, equal_nan=True)


def _copies(series: Series, rival: Series) -> bool:
    ours, theirs = series.template, rival.template
    if ours.label and theirs.label and len(ours) == len(theirs) < 3:
        return False  # Two sets may well give the same value once or twice.
    return bool(np.count_nonzero(_agreement(series, rival)) == np.count_nonzero(series.rows))


def _clashes(series: Series, rivals: list[Series]) -> bool:
    ranks = sets.distinct(series.template.rank)
    for rival in rivals[:_COMPARED]:
        if not np.isin(ranks, rival.template.rank).any():
            continue
        differing = np.count_nonzero(~_agreement(series, rival))
        # Two forms of one print may meet at a step by chance, as where a launch broke off.
        is_variant = len({_own_words(s).strip("0123456789") for s in (series, rival)}) == 1
        by_chance = 0.2 * min(len(series.template), len(rival.template))
        if differing > (by_chance if is_variant or series.is_main else 0):
            return True
        if not is_variant and not series.is_main and _take_turns(series, rival):
            return True
    return False


def _take_turns(series: Series, rival: Series) -> bool:
    """Whether two prints alternate all along, which two forms of one print do not."""
    ours, theirs = series.template.line, rival.template.line
    turns = len(sets.distinct(np.searchsorted(theirs, ours)))
    return turns >= max(_FEWEST_TURNS, 0.9 * max(len(ours), len(theirs)))


def _own_words(series: Series) -> str:
    """What the line says before its first measure's name: `ema` of `ema val_loss 2, val_acc 1`."""
    template = series.template
    said = words.without_split(template.label).split()
    if series.field != template.fields[0]:
        for word in words.spaced(template.fields[0].key).split():
            if words.split_in(word) or measure_of(word):
                break
            said.append(word)
        else:
            said = words.without_split(template.label).split()
    return " ".join(said[-_LABEL_WORDS:])


def _rename(series: Series, rivals: list[Series], named: _Named) -> None:
    """By the words of its line, or else by number."""
    first, own = rivals[0], _own_words(series)
    if series.is_main and series.template.label == first.template.label:
        return
    # Of `cat: f1` and `dog: f1`, the first is no more the F1 than the second.
    is_peer = len(first.template) == len(series.template) and len(rivals) == 1
    is_peer &= not first.is_main and first.key == series.key
    if is_peer and own and _own_words(first) not in ("", own):
        first.key = f"{first.key} ({_own_words(first)})"
    keys = [f"{series.key} ({own})"] if own else []
    if series.template.epoch and not series.template.step and first.template.step:
        keys.append(f"{series.key} (epoch)")
    for key in keys + [f"{series.key} #{number}" for number in range(2, _MOST_NUMBERED)]:
        if not _clashes(series, named.get((key, series.phase, series.task), [])):
            series.key = key
            return
    series.phase = "aux"
