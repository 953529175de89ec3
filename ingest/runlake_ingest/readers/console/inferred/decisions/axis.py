"""The step of each main line, from whatever counters the file prints."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.facts import StepUnit
from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.readers.console.inferred.decisions.main_lines import MainLines
from runlake_ingest.readers.console.inferred.template import Counter, Template, joined_counters
from runlake_ingest.readers.console.templates.columns import joined, line_order
from runlake_ingest.steps import choice, epochs, records, restarts
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Role

# A counter that moves by this many or more, in eights, may count samples.
_FEWEST_SAMPLES = 64
_MOST_UNNAMED_EPOCHS = 2_000


class Marks(NamedTuple):
    """The lines at which the program may have started again."""

    # Printed settings, and the headings of folds and seeds.
    starts: Ints
    # Notices that training resumed.
    resumes: Ints
    # The file's first line once more, which may also be one that every epoch prints.
    openings: Ints


@dataclass
class Heading:
    """Lines that carry a counter for the main lines below them or, if `closes`, above them."""

    line: Ints
    counter: Counter
    closes: bool

    def at(self, lines: Ints) -> Counter:
        pace = choice.pace(self.counter.at)
        if self.closes:
            index = np.searchsorted(self.line, lines)
            counter = self.counter.take(np.minimum(index, len(self.line) - 1))
            return replace(counter, at=counter.at + pace * (index == len(self.line)))
        index = np.searchsorted(self.line, lines, "right") - 1
        counter = self.counter.take(np.maximum(index, 0))
        return replace(counter, at=np.maximum(counter.at - pace * (index < 0), 0))


@dataclass
class Axis:
    """All arrays have an entry for each main line."""

    unit: StepUnit
    line: Ints
    step: Floats
    epoch: Counter | None
    # Rises by one wherever the counter shows that the program started again.
    launch: Ints
    # The counter as printed, and what is added to it where it starts again in each epoch.
    counter: Counter | None = None
    offset: Floats | None = None
    # The last step of the line's epoch, where the file settles it.
    epoch_end: Floats | None = None
    # The step that the run was to reach.
    goal: Floats | None = None
    # Where the main lines have their counter from, if not from themselves.
    heading: Heading | None = None
    # The lines that open each epoch, where the main lines count its batches.
    epoch_openings: Ints | None = None
    remarks: list[str] = field(default_factory=list)

    @cached_property
    def pace(self) -> float:
        return choice.pace(self.step)


def find_axis(main: MainLines, templates: list[Template], marks: Marks) -> Axis:
    others = [template for template in templates if template not in main.templates]
    by_epoch = _heading(main, [(t, t.epoch) for t in others if t.epoch and _numbers(t.epoch)])
    epoch = main.epoch or (by_epoch.at(main.line) if by_epoch else None)
    if by_epoch and epoch and np.mean(by_epoch.at(main.line).at == epoch.at) < 0.5:
        by_epoch = None  # It counts from another base.
    if rounds := _rounds_of_clients(main):
        return _by_records(main, rounds, marks)
    if saved := _evaluated_at(main, others):
        return replace(_by_steps(main, saved.at(main.line), None, marks), heading=saved)
    counter, by_step = main.step, None
    if counter and counter.is_bar and epoch and _counts_epochs(counter, epoch):
        counter = None
    if counter and not epoch and not counter.moves and len(main.line) > 2:
        counter = None  # Only the last of each stretch is printed.
    if counter and not epoch and _is_unnamed_epoch(counter, templates):
        epoch, counter = counter, None
    once_an_epoch = epoch is not None and _tells_apart(epoch.at, main)
    if counter is None and not once_an_epoch:
        frequent = [t for t in others if 2 * len(t) > len(main.line) and not t.held_out]
        by_step = _heading(main, [(t, t.step) for t in frequent if t.step and _may_lend(t, main)])
        borrowed = by_step.at(main.line) if by_step else None
        counter = borrowed if borrowed and _tells_apart(borrowed.at, main) else None
    if counter is not None:
        if counter.total is None and epoch and epochs.starts_again(counter.at, epoch.at):
            counter = replace(counter, total=_stated_length(counter, others))
        openings = by_epoch.line if by_epoch and not by_epoch.closes else None
        axis = _by_steps(main, counter, epoch, marks)
        return replace(axis, heading=by_step, epoch_openings=openings)
    if epoch is not None and once_an_epoch and (epoch.at % 1 == 0).all():
        launch: Ints = np.cumsum(restarts.goes_back(epoch.at, main.rank), dtype=np.int64)
        return Axis("epoch", main.line, epoch.at, epoch, launch, goal=epoch.total, heading=by_epoch)
    return _by_records(main, epoch, marks, by_epoch)


def _evaluated_at(main: MainLines, others: list[Template]) -> Heading | None:
    """A file that only evaluates a saved model has the step that its one heading names."""
    if not main.field.held_out or main.epoch or len(main.line) > 1:
        return None
    if main.step and main.step.role != Role.BATCH:
        return None
    above = [t for t in others if t.held_out and not t.fields and t.line[-1] < main.line[0]]
    named = (Heading(t.line, t.step, False) for t in above if t.step and t.step.trust < Role.BATCH)
    return next(named, None)


def _numbers(epoch: Counter) -> bool:
    """Fractions that go up and down say how long each training took."""
    return choice.is_whole(epoch.at) or choice.rising_share(epoch.at) > 0.8


def _may_lend(template: Template, main: MainLines) -> bool:
    """Where a bar happened to stand says nothing about an evaluation."""
    return not (template.step and template.step.is_bar and main.field.held_out)


def _heading(main: MainLines, counted: list[tuple[Template, Counter]]) -> Heading | None:
    """The heading that best numbers the main lines: the most complete, and one that opens."""
    alike: dict[tuple[object, ...], list[tuple[Template, Counter]]] = {}
    for template, counter in counted:
        first_key = [f.key for f in template.fields[:1]]
        wording = template.label.strip("0123456789 "), counter.word, *first_key
        alike.setdefault(wording, []).append((template, counter))
    headings = []
    for members in alike.values():
        order = line_order([template.line for template, _ in members])
        line = joined([template.line for template, _ in members], order)
        template, first = members[0]
        counter = joined_counters([counter for _, counter in members], order) or first
        reaches = line[-1] > main.line[0] or (first.at[0] <= 1 and not template.fields)
        # A heading for every tenth epoch does not number the epochs between.
        if reaches and (len(line) > 1 or first.at[0] <= 1):
            closes = bool(line[0] > main.line[0]) and not _opens_later(line, counter, main)
            headings.append(Heading(line, counter, closes))
    # One that stands among few of the main lines is another loop's.
    among = [len(sets.distinct(np.searchsorted(main.line, heading.line))) for heading in headings]
    headings = [h for h, count in zip(headings, among, strict=True) if 10 * count >= max(among)]
    distinct = [len(sets.distinct(heading.counter.at)) for heading in headings]
    complete = [
        h for h, count in zip(headings, distinct, strict=True) if count >= max(distinct) - 1
    ]
    return min(complete, key=lambda h: (h.closes, -len(h.line)), default=None)


def _opens_later(line: Ints, counter: Counter, main: MainLines) -> bool:
    """In a file whose start is missing, a heading opens if it sits right above main lines."""
    if counter.at[0] <= 1 or line[-1] > main.line[-1]:
        return False
    below = np.searchsorted(main.line, line)
    return bool(np.median(main.line[below] - line) < np.median(line - main.line[below - 1]))


def _rounds_of_clients(main: MainLines) -> Counter | None:
    """Clients that count their epochs in turn, again and again, do so once a round."""
    if main.epoch is None or not all(words.has(t.label, "client") for t in main.templates):
        return None
    turns = np.flatnonzero(np.diff(main.owner)) + 1
    if len(turns) <= len(main.templates) or np.mean(np.diff(main.epoch.at)[turns - 1] < 0) < 0.5:
        return None
    begins = np.zeros(len(main.line))
    begins[turns[main.owner[turns] < main.owner[turns - 1]]] = 1
    return Counter(np.cumsum(begins) + 1, None, Role.ROUND, "")


def _stated_length(counter: Counter, others: list[Template]) -> Floats | None:
    """As in `Epoch 3, Steps: 284` after prints at 100 and 200."""
    high, pace = counter.at.max(), choice.pace(counter.at)
    for template in others:
        for stated in template.printed_steps if template.epoch else ():
            if stated.word.endswith("s") and not stated.moves and 0 < stated.at[0] - high < pace:
                return np.full(len(counter.at), stated.at[0])
    return None


def _is_unnamed_epoch(counter: Counter, templates: list[Template]) -> bool:
    """A bare `[3/30]` that moves by one and has an evaluation each time."""
    if counter.word or counter.total is None or choice.pace(counter.at) != 1:
        return False
    evaluations = sum(len(t) for t in templates if any(f.held_out for f in t.fields))
    return counter.total.max() <= _MOST_UNNAMED_EPOCHS and evaluations >= 0.8 * len(counter.at)


def _counts_epochs(bar: Counter, epoch: Counter) -> bool:
    return epoch.moves and bool(np.ptp(bar.at - epoch.at) <= 1)


def _tells_apart(counter: Floats, main: MainLines) -> bool:
    """Whether each value belongs to one line of each print and rank, copies aside."""
    order = np.lexsort((main.line, main.owner, main.rank))
    same = (np.diff(counter[order]) == 0) & (np.diff(main.owner[order]) == 0)
    same &= np.diff(main.rank[order]) == 0
    copy = same & (main.value[order][1:] == main.value[order][:-1])
    return bool(np.count_nonzero(same & ~copy) <= 0.25 * (len(counter) - np.count_nonzero(copy)))


def _after(lines: Ints, marks: Ints) -> Mask:
    """Whether a mark lies between each line and the one before."""
    found = np.zeros(len(lines) + 1, bool)
    found[np.searchsorted(lines, marks, "right")] = True
    found[0] = False
    return found[:-1]


def _by_steps(main: MainLines, counter: Counter, epoch: Counter | None, marks: Marks) -> Axis:
    relaunched = _after(main.line, sets.union(marks.starts, marks.resumes))
    falls = restarts.goes_back(counter.at, main.rank)
    remarks = []
    if main.epoch is None and (epoch is None or not epoch.moves):
        is_batch = counter.role == Role.BATCH
        passes = epochs.unnumbered(counter.at, main.value, falls, relaunched, is_batch=is_batch)
        if passes is not None:
            epoch = Counter(passes, None, counter.trust, "")
            remarks.append("a counter that starts again was taken as a new epoch")
    if epoch is None or epochs.is_global(counter.at, epoch.at, has_total=counter.total is not None):
        launch = np.cumsum(falls, dtype=np.int64)
        return Axis("step", main.line, counter.at, epoch, launch, counter, goal=counter.total)
    whole = np.floor(epoch.at)
    again = falls & (np.diff(whole, prepend=whole[0]) == 0)
    if np.count_nonzero(again & ~relaunched) > max(1, np.count_nonzero(np.diff(whole)) / 2):
        return _by_records(main, epoch, marks)  # There is a loop between the two.
    launch = np.cumsum(restarts.goes_back(whole, main.rank) | again, dtype=np.int64)
    axis = Axis("step", main.line, counter.at, epoch, launch, counter, remarks=remarks)
    return _added_up(axis, counter, epoch)


def _added_up(axis: Axis, counter: Counter, epoch: Counter) -> Axis:
    """The axis of a counter that starts again in each epoch."""
    from_zero = counter.at.min() == 0
    pace, added = choice.pace(counter.at), epochs.Epochs()
    length = None
    if counter.total is not None:
        # Some print the last index after the slash, not the count.
        last_index = from_zero and not counter.is_bar and (counter.at == counter.total).any()
        length = counter.total + bool(last_index and (pace == 1 or counter.total[0] % pace))
        if not counter.word and pace >= _FEWEST_SAMPLES and pace % 8 == 0:
            axis.remarks.append("if that counter is of samples, so are the steps")
    offset = added.add(counter.at, epoch.at, length)
    if added.is_estimate:
        axis.remarks.append(f"an epoch was taken to be {added.length:.0f} steps long")
    if length is not None and added.is_each_epoch:
        axis.goal = None if epoch.total is None else epoch.total * length
        axis.epoch_end = offset + length - (from_zero and not (counter.at == length).any())
    return replace(axis, step=offset + counter.at, offset=offset)


def _by_records(
    main: MainLines, epoch: Counter | None, marks: Marks, heading: Heading | None = None
) -> Axis:
    if epoch and epoch.moves:
        back = restarts.goes_back(epoch.at, main.rank)
    else:
        back = _after(main.line, marks.starts)
        back |= restarts.values_start_over(main.value, _after(main.line, marks.openings))
        back &= ~_after(main.line, marks.resumes)
        # Folds or seeds with a line or two each make one curve.
        back &= len(main.line) > 2 * (np.count_nonzero(back) + 1)
    if epoch and epoch.role == Role.EPOCH:
        # A launch may end within its first epoch.
        begins = _after(main.line, marks.starts)
        if heading and not heading.closes:
            begins |= _after(main.line, heading.line[_after(heading.line, marks.openings)])
        is_first = (epoch.at == epoch.at.min()) & (np.diff(epoch.at, prepend=np.inf) == 0)
        back |= begins & is_first & (epoch.at <= 1)
    step = records.numbered(back, main.rank, epoch.at if epoch else None)
    return Axis("record", main.line, step, epoch, np.cumsum(back))
