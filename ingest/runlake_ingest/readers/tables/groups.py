"""Find the columns that tell a table's runs, ranks and tasks apart."""

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.columns import carried
from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.readers.tables.layout import Rows
from runlake_ingest.readers.tables.row_kinds import Kind, split_of
from runlake_ingest.vocabulary.outcomes import is_in_settings, is_outcome
from runlake_ingest.vocabulary.words import among, is_named

# Past this share of changes from row to row, a column's values take turns.
_INTERLEAVED = 0.4


def find_groups(rows: Rows) -> bool:
    """Add to the layout each column that sets apart rows which would otherwise clash at one step.

    True if a column that has not changed so far may do so later.
    """
    batch, layout = rows.batch, rows.layout
    data = np.flatnonzero(rows.on_curves)
    if not len(data):
        return True
    place = places(rows)[data]
    counter = np.where(np.isnan(rows.step), rows.epoch, rows.step)[data]
    undecided, guessed = False, []
    for name in _candidates(rows, has_clashes=place.max() < 0.75 * len(data)):
        own, words = batch.labels(name)
        if name in rows.kinds.columns and _names_only_splits(name, words):
            continue
        is_task, is_run = is_named(name, "task"), is_named(name, "run")
        is_rank = is_named(name, "rank") and words[:1] == ["0"]
        label = (own if is_task else carried(own, own >= 0, own[(own >= 0).argmax()]))[data]
        changes = label[1:] != label[:-1]
        if not changes.any():
            if len(words) == 1 and (own[data] >= 0).all():
                layout.rank = name if is_rank and not layout.rank else layout.rank
                layout.runs += [name] if is_run else []
                undecided |= not is_run and not is_rank
            continue
        finer = combine(place, label)
        goes_back = is_run and not layout.runs and (changes & (np.diff(counter) < 0)).any()
        if finer.max() == place.max() and not goes_back:
            continue
        if is_rank:
            layout.rank = name
        elif is_task and layout.task is None and _is_within_run(rows, name, changes):
            layout.task = name
        elif is_run or _reads_as_runs(rows, name, label, counter):
            layout.runs.append(name)
            guessed += [] if is_run else [name]
        else:
            continue
        place = finer
    if place.max() < 0.75 * len(data) and layout.unit == "step":
        # They explain too little to be believed.
        layout.runs = [name for name in layout.runs if name not in guessed]
    return undecided


def _candidates(rows: Rows, *, has_clashes: bool) -> list[str]:
    """The most likely first."""
    batch, layout = rows.batch, rows.layout
    names = [
        *among(batch.names, "rank", "run"),
        *batch.texts,
        *among(batch.numbers, "task", "setting", "rate"),
        *filter(is_in_settings, batch.numbers),
    ]
    if has_clashes and not layout.is_numbered:
        names += [name for name in rows.metric_columns[:50] if not is_outcome(name)]
    taken = {layout.key, layout.value, layout.open_split, layout.epoch, *layout.steps}
    taken |= {*rows.times.columns, *among(batch.names, "example")}
    return [
        name for name in dict.fromkeys(names) if name not in taken and not _is_curve(rows, name)
    ]


def _is_curve(rows: Rows, name: str) -> bool:
    """Whether it has too many values to be a label, as a scheduled learning rate has."""
    if name not in rows.batch.numbers or is_named(name, "run"):
        return False
    return len(sets.distinct(rows.batch.numbers[name].values)) > max(1000, len(rows.batch) // 2)


def _reads_as_runs(rows: Rows, name: str, label: Ints, counter: Floats) -> bool:
    """Whether each value of a column that we do not know has a curve from the start."""
    is_setting = is_named(name, "setting", "rate")
    # A number that takes turns is more likely a micro-batch.
    if (
        name not in rows.batch.texts
        and not is_setting
        and (np.diff(label) != 0).mean() > _INTERLEAVED
    ):
        return False
    _, firsts, sizes = np.unique(label, return_index=True, return_counts=True)
    start = sets.distinct(counter)[:2].max()
    return bool(np.median(sizes) >= 2 and (counter[firsts] <= start).all())


def _names_only_splits(name: str, words: list[str]) -> bool:
    is_event = is_named(name, "event")
    return is_event or all(split_of(word)[0] != Kind.UNLABELLED for word in words)


def places(rows: Rows) -> Ints:
    """A number for each row, shared by the rows that log the same things at the same step."""
    logged = np.zeros(len(rows.batch), np.int64)
    weights = np.random.default_rng(0).integers(2**40, size=len(rows.series))
    for weight, (_, present, _) in zip(weights, rows.series, strict=True):
        logged[present] += weight
    return combine(logged, rows.step, rows.epoch, rows.kinds.kind, rows.kinds.task)


def combine(*columns: Ints | Floats) -> Ints:
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct, inverse = np.unique(column, return_inverse=True)
        codes = np.unique(codes * len(distinct) + inverse, return_inverse=True)[1]
    return codes


def _is_within_run(rows: Rows, name: str, changes: Mask) -> bool:
    """Training on one dataset after another, each from step 0, is several runs."""
    trained = rows.batch.labels(name)[0][rows.training]
    is_source = is_named(name, "source")
    return not is_source or len(sets.distinct(trained)) <= 1 or bool(changes.mean() > _INTERLEAVED)


def run_codes(rows: Rows) -> Ints:
    labels = [rows.batch.labels(name)[0] for name in rows.layout.runs]
    filled = [carried(codes, codes >= 0, -1) for codes in labels]
    return combine(np.zeros(len(rows.batch)), *filled)
