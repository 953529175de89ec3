"""Which of a template's numbers count its progress, by how they move."""

from dataclasses import replace
from itertools import chain

import numpy as np

from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.readers.console.inferred.statements.statement import UNNAMED, Field
from runlake_ingest.readers.console.inferred.template import Counter, Template
from runlake_ingest.steps import choice
from runlake_ingest.steps.records import unrounded
from runlake_ingest.text import times
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, Role

_ENOUGH_TO_TELL = 6
# No counter gets this far; a timestamp or an id does.
_HIGHEST_EPOCH, _HIGHEST_STEP = 1e7, 1e14


def with_counters(templates: list[Template]) -> list[Template]:
    found = [_counted(_with_unknown_counters(template)) for template in templates]
    # A counter that stands still, as that of each epoch's last batch does, is one all the same.
    counting = {t.step.word for t in found if t.step and t.epoch} - {""}
    for template in found:
        if template.epoch and not template.step:
            still = (c for c in template.printed_steps if not c.moves and c.word in counting)
            template.step = next(still, None)
    return [template for template in found if len(template)]


def _with_unknown_counters(template: Template) -> Template:
    """Whole numbers that open a line count if they rise evenly, as in `lap=3 payoff=0.5`, or if
    a counter's word is part of their name, as in `outer_epoch=3`.
    """
    if len(template) < 3 or len(template.fields) < 2:
        return template
    first, at = template.fields[0], template.values[0]
    if first.real or first.unit or first.measure or words.has(first.key, "best"):
        return template
    if words.has(first.key, "size"):
        return template  # A sweep's `batch_size` rises too.
    is_only = not (template.printed_epochs or template.printed_steps)
    is_named = terms.has_counter(first.key) and len(words.spaced(first.key).split()) <= 2
    if is_named:
        counts = np.ptp(at) > 0 and choice.rising_share(at) > 0.6
    else:
        counts = is_only and choice.is_steady(at)
    if not counts:
        return template
    rest = replace(template, fields=template.fields[1:], values=template.values[1:])
    if words.has(first.key, "counters.epoch", "counters.round"):
        rest.printed_epochs = [*rest.printed_epochs, Counter(at, None, Role.STEP, "epoch")]
    else:
        rest.printed_steps = [*rest.printed_steps, Counter(at, None, UNNAMED, first.key)]
    return _with_unknown_counters(rest)


def _counted(template: Template) -> Template:
    epochs = [c for c in template.printed_epochs if np.nanmax(c.at, initial=0) < _HIGHEST_EPOCH]
    if sum(c.role == Role.EPOCH for c in epochs) > 1:  # Beside an epoch, `ep` counts episodes.
        epochs.sort(key=lambda counter: words.has(counter.word, "maybe_episode"))
    # `epochs: 30` beside `Epoch 3` is a setting that the line repeats.
    epochs.sort(key=lambda counter: counter.word.endswith("s"))
    steps = [_exact(c) for c in template.printed_steps if _may_count(c)]
    lengths = [c for c in steps if _is_of_each_episode(c, steps)]
    steps = [_counting_up(c) for c in steps if c not in lengths]
    epoch = _counting_up(epochs[0]) if epochs else None
    if epoch is None and len(template) > 1:
        epoch, steps = _outer_and_inner(steps)
    step = _step(steps, epoch)
    fields, values = list(template.fields), list(template.values)
    lengths += [c for c in steps if c is not step and _is_a_length(c, epoch)]
    for counter in lengths if fields else ():
        fields.append(Field(counter.word, (), real=False, split=fields[0].split))
        values.append(counter.at)
    if epoch and step and np.array_equal(epoch.at, step.at) and not epoch.word:
        epoch = None
    counted = replace(template, fields=fields, values=values, epoch=epoch, step=step)
    if epoch and not np.isfinite(epoch.at).all():
        return counted.take(np.isfinite(epoch.at))
    return counted


def _may_count(counter: Counter) -> bool:
    is_bare = counter.trust == UNNAMED and counter.total is None
    is_clock = is_bare and times.in_number(counter.at.min()) is not None
    return bool(counter.at.max() < _HIGHEST_STEP and not is_clock)


def _exact(counter: Counter) -> Counter:
    if not counter.is_rounded:
        return counter
    launches = np.split(counter.at, np.flatnonzero(np.diff(counter.at) < 0) + 1)
    return replace(counter, at=np.concatenate([unrounded(steps, 1_000) for steps in launches]))


def _counting_up(counter: Counter) -> Counter:
    if not choice.counts_down(counter.at):
        return counter
    top = counter.at.max() + choice.pace(-counter.at) if counter.total is None else counter.total
    return replace(counter, at=top - counter.at, is_countdown=True)


def _outer_and_inner(steps: list[Counter]) -> tuple[Counter | None, list[Counter]]:
    """Whatever its word, a counter is the epoch if another runs through its range meanwhile."""
    if len(steps) == 1 and steps[0].total is not None:
        # "Batch 3/200" may be the epoch and the batch.
        inner = replace(steps[0], at=steps[0].total, total=None)
        if _counts_passes(steps[0], inner):
            return replace(steps[0], total=None, word="epoch"), [inner]
    if len(steps) > 1 and _counts_passes(*steps[:2]):
        return steps[0], steps[1:]
    return None, steps


def _counts_passes(outer: Counter, inner: Counter) -> bool:
    turns, moves = np.diff(outer.at) != 0, np.diff(inner.at)
    if outer.is_bar or outer.role == Role.EPISODE or not 0 < turns.mean() <= 0.5:
        return False
    return bool((moves[turns] < 0).mean() > 0.8 and (moves[~turns] > 0).mean() > 0.8)


def _step(counters: list[Counter], epoch: Counter | None) -> Counter | None:
    ranked = choice.best_first([c.candidate for c in counters], epoch.at if epoch else None)
    usable = sorted((counters[place] for place in ranked), key=lambda counter: counter.is_bar)
    # A few lines cannot show that "steps" are more than each episode's length.
    few = (c for c in usable if c.role == Role.EPISODE and len(c.at) < _ENOUGH_TO_TELL)
    return next(chain(few, usable), None)


def _is_of_each_episode(counter: Counter, counters: list[Counter]) -> bool:
    """Steps that often fall while the episodes go on are no count of them all."""
    episode = next((c for c in counters if c.role == Role.EPISODE), None)
    if episode is None or counter.trust >= Role.EPISODE or not counter.moves:
        return False
    goes_on = np.diff(episode.at) > 0
    return bool(goes_on.mean() > 0.5 and np.mean(np.diff(counter.at)[goes_on] < 0) > 0.2)


def _is_a_length(counter: Counter, epoch: Counter | None) -> bool:
    """An episode's "steps" go up and down, so they are a metric."""
    return (
        counter.trust < Role.BATCH
        and counter.moves
        and choice.rising_share(counter.at) < 0.6
        and not choice.counts(counter.candidate, epoch.at if epoch else None)
    )


def why_no_report(template: Template) -> str | None:
    """The reason for which a template neither reports nor counts anything, if there is one."""
    if template.is_wordy and not (len(template) > 2 and (template.counter or template.held_out)):
        return "a sentence that happens to hold numbers"
    if not template.fields or template.measure >= Measure.VAGUE:
        return None
    is_whole = not any(f.real or f.measure for f in template.fields)
    about = f"{template.label} {template.fields[0].key}"
    if words.has(about, "scanning") or (is_whole and words.has(about, "preparing")):
        return "it describes the data"
    has_counter = template.printed_epochs or template.printed_steps
    return None if has_counter or not is_whole else "whole numbers under no metric's name"
