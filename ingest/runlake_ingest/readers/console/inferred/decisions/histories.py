"""Lists that give a whole curve at once, as `val_accs: [0.5, 0.6, 0.7]` after the training."""

from dataclasses import replace

import numpy as np

from runlake_ingest.model.points import Floats, Ints
from runlake_ingest.readers.console.inferred.decisions.axis import Axis
from runlake_ingest.readers.console.inferred.decisions.placing import Placement
from runlake_ingest.readers.console.inferred.decisions.series import Series
from runlake_ingest.readers.console.inferred.statements.statement import under_one_name
from runlake_ingest.readers.console.inferred.template import Counter, Guess, Template
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, Role
from runlake_ingest.vocabulary.words import TRAIN

_FEWEST_ENTRIES = 3
# One print may round what another gives in full.
_ROUNDING = 0.01


def as_only_curves(templates: list[Template]) -> list[Template]:
    """Where no line counts anything, a list that says it is by epoch has a row for each."""
    if any(t.counter for t in templates) or not any(map(_lists, templates)):
        return templates
    unrolled = {t: _unrolled(t) for t in templates}
    if any(len(t) > 1 and t.measure >= Measure.SCORE and not u for t, u in unrolled.items()):
        return templates  # Those lines may be the curve.
    return [rows or template for template, rows in unrolled.items()]


def with_histories(found: list[Series], axis: Axis, launches: Ints) -> list[Series]:
    """A closing list with as many entries as its launch has epochs becomes one series."""
    by_template: dict[Template, dict[str, Series]] = {}
    for series in found:
        if not series.is_main and series.at.late.all() and _lists(series.template):
            by_template.setdefault(series.template, {})[series.field.key] = series
    for template, by_key in by_template.items():
        for places in _lists(template):
            entries = [s for n in places if (s := by_key.get(template.fields[n].key))]
            curve = _curve(entries, axis, launches) if len(entries) == len(places) else None
            if curve:
                found = [series for series in found if series not in entries]
                found += [] if any(_repeats(curve, series) for series in found) else [curve]
    return found


def _lists(template: Template) -> list[range]:
    return [
        places
        for places in under_one_name(template.fields, ",")
        if len(places) >= _FEWEST_ENTRIES and not _says(template, places[0], "over_items")
    ]


def _says(template: Template, place: int, kind: str) -> bool:
    return words.has(f"{template.label} {template.fields[place].key}", kind)


def _one_after_another(columns: list[Floats]) -> Floats:
    return np.column_stack(columns).ravel()


def _unrolled(template: Template) -> Template | None:
    lists = _lists(template)
    if not lists or not all(_says(template, places[0], "over_time") for places in lists):
        return None
    count = len(lists[0])
    if any(len(places) != count for places in lists) or count * len(lists) < len(template.fields):
        return None
    epochs = np.tile(np.arange(1.0, count + 1), len(template))
    return replace(
        template.take(np.repeat(np.arange(len(template)), count)),
        fields=[template.fields[places[0]] for places in lists],
        values=[_one_after_another([template.values[n] for n in places]) for places in lists],
        epoch=Counter(epochs, None, Role.STEP, "epoch"),
    )


def _epoch_ends(axis: Axis, launch: Ints) -> Ints:
    """The last main line of each epoch. Where no epochs are counted, every main line."""
    epochs = axis.epoch.at if axis.epoch else axis.step
    return np.flatnonzero((np.diff(epochs, append=np.inf) != 0) | (np.diff(launch, append=-1) != 0))


def _curve(entries: list[Series], axis: Axis, launches: Ints) -> Series | None:
    first, count = entries[0], len(entries)
    launch = np.searchsorted(launches, axis.line, "right")
    ends = _epoch_ends(axis, launch)
    ends = ends[np.isin(launch[ends], first.at.launch)]
    if first.field.is_best or not np.array_equal(launch[ends], np.repeat(first.at.launch, count)):
        return None
    never = np.zeros(len(ends), bool)
    step = (axis.step if axis.epoch_end is None else axis.epoch_end)[ends]
    at = Placement(step, axis.epoch.at[ends] if axis.epoch else None, launch[ends], never, never)
    template = first.template.take(np.repeat(np.arange(len(first.template)), count))
    task = first.task
    if template.guess or (not first.field.split and first.field.measure == Measure.SCORE):
        task, template = "eval", replace(template, guess=Guess.DOUBTFUL)
    has_batches = axis.epoch and axis.unit != "epoch"
    is_said = _says(template, template.fields.index(first.field), "over_time")
    return Series(
        first.key,
        "eval" if task else "train",
        task or ("epoch" if has_batches else None),
        first.field,
        template,
        at,
        _one_after_another([series.values for series in entries]),
        ~never,
        may_be_items=not is_said and first.field.measure != Measure.LOSS,
    )


def _repeats(curve: Series, other: Series) -> bool:
    values = other.values[other.rows]
    if len(values) != len(curve.values) or other.field.measure != curve.field.measure:
        return False
    splits = {words.same_split(series.field.split or TRAIN) for series in (curve, other)}
    is_unmarked = curve.template.guess is not None or curve.field.split is None
    if len(splits) > 1 and not is_unmarked:
        return False
    return np.allclose(values, curve.values, rtol=_ROUNDING, atol=0)
