"""Which templates are evaluation: by their own words, their heading, or else how they recur."""

from dataclasses import replace

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.readers.console.inferred.decisions.classes import with_classes
from runlake_ingest.readers.console.inferred.decisions.headings import under_headings
from runlake_ingest.readers.console.inferred.decisions.legends import under_legends
from runlake_ingest.readers.console.inferred.statements.statement import Field
from runlake_ingest.readers.console.inferred.template import Guess, Template
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure
from runlake_ingest.vocabulary.words import TRAIN

_EVAL = "eval"
_LONGEST_BLOCK = 8


def with_splits(templates: list[Template]) -> list[Template]:
    templates = under_legends(templates)
    templates = under_headings([part for template in templates for part in _by_loop(template)])
    templates = with_classes(_with_guesses(_of_shared_model(templates)))
    return sorted(templates, key=lambda template: template.line[0])


def _by_loop(template: Template) -> list[Template]:
    """One print may serve two loops that take turns, the shorter being the evaluation."""
    if not template.is_open or template.step is None or template.step.total is None:
        return [template]
    total = template.step.total
    lengths = sets.distinct(total)
    if len(lengths) != 2 or np.count_nonzero(np.diff(total)) < 3:
        return [template]
    shorter = template.take(total == lengths[0]).under(_EVAL, Guess.LIKELY)
    return [template.take(total == lengths[1]), shorter]


def _of_shared_model(templates: list[Template]) -> list[Template]:
    """Where clients train, the server only evaluates."""
    opening = {t: f"{t.label} {t.fields[0].key}" for t in templates if t.fields}
    clients = {t for t, text in opening.items() if words.has(text, "client")}
    shared = {t for t, text in opening.items() if clients and words.has(text, "shared_model")}
    return [
        t.under(_EVAL, Guess.LIKELY) if t in shared - clients and t.is_open and not t.step else t
        for t in templates
    ]


def _with_guesses(templates: list[Template]) -> list[Template]:
    losses = [t for t in templates if t.measure >= Measure.REWARD and not t.held_out]
    training = max(losses, key=len, default=None)
    training = training or _busiest_loop(templates)
    losses = [t for t in losses if t is training or not _only_scores(t)]
    fields = [f for template in templates for f in template.fields]
    marked = {words.without_split(f.key) for f in fields if f.held_out}
    curves = [t for t in templates if len(t) > 1 and any(f.held_out for f in t.fields)]
    tracked = {
        words.without(words.without_split(f.key), "best", "new") for f in fields if f.is_best
    }
    found = []
    for template in templates:
        guess = None
        may_be = template.is_open and not template.has_rate and template is not training
        if may_be and not (training and _has_held_out_twin(template, curves)):
            guess = _as_evaluation(template, training, losses)
        if guess and any(words.without_split(f.key) in tracked for f in template.fields):
            guess = Guess.LIKELY  # The best so far is kept of evaluations.
        found.append(template.under(_EVAL, guess) if guess else _with_rankings(template, marked))
    for _ in range(_LONGEST_BLOCK):
        before, found = found, _joined_to_neighbours(found, training)
        if before == found:
            break
    return found


def _busiest_loop(templates: list[Template]) -> Template | None:
    """Where no loss is named, the training is a loop that prints far more often than any score."""
    most = max((len(t) for t in templates if t.measure >= Measure.SCORE), default=0)
    loops = (t for t in templates if t.step and t.is_open and any(f.real for f in t.fields))
    return max((t for t in loops if len(t) > 5 * most), key=len, default=None)


def _has_held_out_twin(template: Template, curves: list[Template]) -> bool:
    """Scores that are meanwhile also printed with a held-out split are the training's without."""
    if len(template) < 2 or not _only_scores(template):
        return False
    turns = {t: len(sets.distinct(np.searchsorted(template.line, t.line))) for t in curves}
    meanwhile = (t for t in curves if turns[t] > max(1, 0.2 * len(template)))
    held_out = {words.without_split(f.key) for t in meanwhile for f in t.fields if f.held_out}
    scores = (f for f in template.fields if f.measure >= Measure.SCORE)
    return all(words.without_split(f.key) in held_out for f in scores)


def _as_evaluation(
    template: Template, training: Template | None, losses: list[Template]
) -> Guess | None:
    """How likely a template that no word marks is an evaluation. None if it is not."""
    if _only_scores(template):
        return _of_scores(template, training, losses)
    if training and training.epoch and training.measure == Measure.LOSS and _is_score(template):
        return Guess.DOUBTFUL
    if training is None or template.measure != Measure.LOSS:
        return None
    if _is_shorter_loop(template, training) or _adds_costly_scores(template, training):
        return Guess.LIKELY
    return Guess.DOUBTFUL if _says_it_again(template, training) else None


def _is_score(template: Template) -> bool:
    """A line that gives nothing but "score"."""
    return len(template) > 2 and all(words.is_only(f.key, "score") for f in template.fields)


def _of_scores(
    template: Template, training: Template | None, losses: list[Template]
) -> Guess | None:
    """Scores on a line of their own are an evaluation's, unless the training's loop prints them."""
    scores = [f.key for f in template.fields if f.measure >= Measure.SCORE]
    is_costly = any(words.has(key, "costly") for key in scores)
    if training is None:
        # With no loss in the file, they may be all that the training loop prints.
        is_error = all(words.has(key, "regression") for key in scores)
        return Guess.LIKELY if is_costly and not _is_by_batch(template) and not is_error else None
    if len(template) == 1 and template.line[0] > training.line[-1] and not template.counter:
        # With more words it may be of any model or data, so it stays a summary.
        is_plain = all(len(key.split()) <= 2 and not words.has(key, "whole_run") for key in scores)
        return Guess.LIKELY if is_plain and not template.label else None
    if _is_by_batch(training) and 2 * len(template) > len(training) > 2 * _epochs(training):
        return None  # Nobody evaluates after every batch.
    for other in losses:
        if 2 * len(template) > len(other) and _is_below(template, other):
            own = {words.without_split(f.key) for f in other.fields if not f.held_out}
            if not own & set(map(words.without_split, scores)):
                # One more row of the training's own block, unless nobody works it out there.
                return Guess.LIKELY if is_costly and not other.step else None
    trained = {word for f in training.fields for word in words.spaced(f.key).split()}
    for key in scores:
        is_new = words.has(key, "costly") and words.spaced(key).split()[-1] not in trained
        if words.has(key, "average", "running") and not is_new:
            return None
    return Guess.LIKELY if is_costly else Guess.DOUBTFUL


def _is_by_batch(template: Template) -> bool:
    return bool(template.step and (template.epoch or template.step.total is not None))


def _epochs(template: Template) -> float:
    """How many epochs its lines show. Infinite if it counts none."""
    return int(np.count_nonzero(np.diff(template.epoch.at))) + 1 if template.epoch else np.inf


def _is_shorter_loop(template: Template, training: Template) -> bool:
    ours, theirs = template.step, training.step
    if not (ours and theirs) or ours.total is None or theirs.total is None:
        return False
    among = training.line[0] < template.line[0] < training.line[-1]
    return bool(among and ours.total.max() < theirs.total.min() and ours.trust == theirs.trust)


def _adds_costly_scores(template: Template, training: Template) -> bool:
    """A loss beside scores that the training's lines lack, and far less often than those."""
    own = {words.without_split(f.key) for f in training.fields}
    costly = {words.without_split(f.key) for f in template.fields if words.has(f.key, "costly")}
    if 2 * len(template) > len(training) or template.step or not costly or own & costly:
        return False
    # Some print a longer training line for the epochs that they evaluate.
    ours, theirs = template.epoch, training.epoch
    if ours and theirs and not np.isin(ours.at, theirs.at).any():
        return False
    return not words.has(template.label, "ended", "summary", "average")


def _says_it_again(template: Template, training: Template) -> bool:
    """A loss and a score once more after each epoch's own, with other values."""
    if template.counter or training.step or not training.epoch or len(template) != len(training):
        return False
    own = {f.key: values for f, values in zip(training.fields, training.values, strict=True)}
    return len(template.fields) > 1 and all(
        f.key in own and not np.allclose(values, own[f.key], rtol=0.01)
        for f, values in zip(template.fields, template.values, strict=True)
    )


def _with_rankings(template: Template, marked: set[str]) -> Template:
    """`epoch 3: loss 0.4, HR 0.6, NDCG 0.3` is the training's loss and an evaluation's scores."""
    if _is_by_batch(template) or not template.is_open or template.measure != Measure.LOSS:
        return template
    scores = [f for f in template.fields if f.measure == Measure.SCORE]
    if not any(words.has(f.key, "of_a_whole_set") for f in scores):
        return template
    if marked & {words.without_split(f.key) for f in scores}:
        return template
    fields = [replace(f, split=_EVAL if f in scores else TRAIN) for f in template.fields]
    return replace(template, fields=fields, guess=Guess.LIKELY)


def _joined_to_neighbours(templates: list[Template], training: Template | None) -> list[Template]:
    """Scores share the split of the evaluation right above them, or of the scores right below."""
    ends = [(template, _last_measure(template)) for template in templates if len(template) > 1]
    evaluations = [(template, last.split) for template, last in ends if last and last.held_out]
    joined = []
    for template in templates:
        split = None
        if template is not training and len(template) > 1 and _is_bare_score(template):
            splits = (
                split
                for other, split in evaluations
                if _is_below(template, other) or (other.guess and _is_below(other, template))
            )
            split = next(splits, None)
        elif template.guess == Guess.DOUBTFUL:
            sure = (other for other, _ in evaluations if other.guess != Guess.DOUBTFUL)
            if any(_is_below(template, other) or _is_below(other, template) for other in sure):
                split = _EVAL
        joined.append(template.under(split, Guess.LIKELY) if split else template)
    return joined


def _last_measure(template: Template) -> Field | None:
    measures = [f for f in template.fields if f.measure >= Measure.VAGUE and not f.is_best]
    return measures[-1] if measures else None


def _is_below(template: Template, other: Template) -> bool:
    above = np.minimum(np.searchsorted(other.line, template.line - 1), len(other) - 1)
    return bool(np.mean(other.line[above] == template.line - 1) > 0.5)


def _is_bare_score(template: Template) -> bool:
    keys = " ".join(f.key for f in template.fields)
    if not template.is_open or template.step or template.has_rate or words.has(keys, "running"):
        return False
    return template.measure == Measure.SCORE or (
        template.measure == Measure.VAGUE and words.has(keys, "score")
    )


def _only_scores(template: Template) -> bool:
    losses = [f.key for f in template.fields if f.measure > Measure.SCORE]
    return template.measure >= Measure.SCORE and all(words.has(k, "perplexity") for k in losses)
