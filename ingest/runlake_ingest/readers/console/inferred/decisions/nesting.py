"""Epochs within rounds, as in federated learning and self-play: starting again is no new run."""

from dataclasses import replace

import numpy as np

from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.inferred.template import Counter, Template
from runlake_ingest.steps import choice
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Role

# With more epochs than this, a round is as likely a whole experiment done again.
_MOST_LOCAL_EPOCHS = 10


def without_local_epochs(templates: list[Template], resumes: Ints) -> list[Template]:
    """Lines that count local epochs get their round for an epoch, and no step."""
    counted = [t for t in templates if t.counter and t.counter.word and t.counter.moves]
    # A heading knows the round before its lines are printed.
    counted.sort(key=lambda template: bool(template.fields))
    local = {t: outer for t in templates if (outer := _outer_counter(t, counted, resumes))}
    outer_words = {counter.word for counter in local.values()}
    flat = []
    for template in templates:
        if template in local:
            flat.append(replace(template, epoch=local[template], step=None))
        elif template.step and not template.epoch and template.step.word in outer_words:
            flat.append(replace(template, epoch=template.step, step=None))
        else:
            flat.append(template)
    return flat


def _outer_counter(template: Template, counted: list[Template], resumes: Ints) -> Counter | None:
    """The counter that moves on whenever the template's epochs start again."""
    epoch, step = template.epoch, template.step
    if epoch is None:
        return None
    if any((inner.at != epoch.at).any() for inner in template.printed_epochs[1:]):
        has_global_step = step and step.role != Role.BATCH and choice.rising_share(step.at) == 1
        return None if has_global_step else epoch
    falls = np.diff(epoch.at) < 0
    is_short = epoch.at.max() <= _MOST_LOCAL_EPOCHS or words.has(template.label, "client")
    if epoch.role == Role.ROUND or not falls.any() or not is_short:
        return None
    if step and np.array_equal(np.sign(np.diff(step.at)), falls):
        return step
    # A launch that resumes may do a round again, or count its rounds anew.
    unbroken = falls & (np.diff(resumes.searchsorted(template.line)) == 0)
    falls = unbroken if unbroken.any() else falls
    for other in counted:
        outer = other.counter
        if outer is None or outer.is_bar or outer.role in (Role.EPOCH, Role.BATCH):
            continue
        if other.line[0] < template.line[0]:
            above = outer.take(np.searchsorted(other.line, template.line) - 1)
            moves = np.diff(above.at)
            stands_still = not moves[np.diff(epoch.at) > 0].any()
            if stands_still and (outer.role == Role.ROUND or np.mean(moves[falls] > 0) >= 0.5):
                return above
    return None
