"""Tell apart the runs that used one folder or file name in turn, and put their parts in order."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from runlake_ingest.model.facts import Doubt
from runlake_ingest.model.parts import Outline
from runlake_ingest.runs import evidence
from runlake_ingest.runs.paths import natural_order, rank_in
from runlake_ingest.steps.restarts import is_start

# The stages of one job follow each other more closely than this.
_PAUSE_SECONDS = 60


@dataclass(eq=False, slots=True)
class Member:
    """A part, with the file that it comes from."""

    path: str
    reader: str
    outline: Outline

    @property
    def is_notebook(self) -> bool:
        return present_path(self.path).lower().endswith(".ipynb")

    @property
    def format(self) -> str:
        """Notebooks and W&B capture the lines that a job's log has too, and count as others."""
        if present_path(self.path).endswith("/files/output.log"):
            return "captured"
        return "notebook" if self.is_notebook else self.reader


def present_path(path: str) -> str:
    """The path of a file, given that or the name of a former version of it, such as `a.log@1`."""
    return re.sub(r"@\d+$", "", path) if "@" in path else path


def _begins_untrained(earlier: Outline, later: Outline) -> bool:
    """Its first loss is far nearer to the earlier part's first than to what that had reached."""
    ours, theirs = earlier.main_curve, later.main_curve
    if not (ours and theirs and ours.is_loss and theirs.is_loss and evidence.starts_fresh(earlier)):
        return False
    losses = [v for step, v in ours.samples if v is not None and step <= theirs.first_step]
    first = theirs.samples[0][1]
    if first is None or len(losses) < 3 or not 0 < max(losses[-2:]) < losses[0] / 2:
        return False
    return first > 0.8 * losses[0]


def launch_doubts(members: list[Member]) -> Iterator[tuple[str, Doubt]]:
    """Files of one run, in order, that were taken for a resume and may be a new training."""
    latest: dict[tuple[str, str, int | None], Outline] = {}
    for member in members:
        part, curve = member.outline, member.outline.main_curve
        if curve is None or part.place.tracker_id or part.pins:
            continue
        writer = (member.reader, curve.key, rank_in(member.path))
        earlier, latest[writer] = latest.get(writer), part
        if earlier is None or earlier.main_curve is None or part.resumed:
            continue
        if part.place.cumulative:
            pairs = zip(earlier.main_curve.samples, curve.samples, strict=False)
            # An overwrite is judged when it is seen, with every point at hand.
            is_open = not earlier.replaced_at and any(a != b for a, b in pairs)
            what = "begins as an earlier checkpoint's history does, and then differs"
        else:
            is_open = not evidence.starts_fresh(part) and _begins_untrained(earlier, part)
            what = f"begins at step {curve.first_step}, but with an untrained model's loss"
        if is_open:
            remedy = "if it is a new training, run `runlake split --by attempt`"
            yield member.path, Doubt("launch", f"it {what}. It was taken for a resume; {remedy}")


def placement_doubts(run: list[Member], runs: list[list[Member]]) -> Iterator[Doubt]:
    """A log that saw fewer of a place's runs than another writer, and nothing ties to this one."""

    def seen_by(reader: str) -> int:
        return sum(any(m.reader == reader and m.outline.main_curve for m in each) for each in runs)

    def is_tied(log: Member, other: Member) -> bool:
        a, b = log.outline, other.outline
        timed = evidence.time_apart(a, b) is not None
        return timed or evidence.agree(a, b) or evidence.same_values(a, b)

    logs = [member for member in run if member.outline.main_curve]
    if len({log.reader for log in logs}) < 2:
        return
    seen = {reader: seen_by(reader) for reader in {log.reader for log in logs}}
    for reader in sorted(seen):
        own = [log for log in logs if log.reader == reader]
        others = [log for log in logs if seen[log.reader] > seen[reader]]
        if others and not any(is_tied(log, other) for log in own for other in others):
            yield Doubt(
                "run",
                f"{own[0].path} lies with {len(runs)} runs, and neither its values nor its times "
                "show which it is of; if it is not of this one, run `runlake split`",
            )


def in_order(members: list[Member]) -> list[Member]:
    """In the order they were written: by time where each has one, else by step or name."""
    by_reader: dict[str, list[Member]] = defaultdict(list)
    for member in members:
        by_reader[member.reader].append(member)
    return [member for reader in sorted(by_reader) for member in _files_in_order(by_reader[reader])]


def generations(members: list[Member]) -> list[list[Member]]:
    ordered = in_order(members)
    sequences: dict[tuple[object, ...], list[list[Member]]] = defaultdict(list)
    keys: dict[tuple[str, str], str] = {}
    for member in ordered:
        main_curve = member.outline.main_curve
        if main_curve is not None:
            rank = rank_in(member.path) if main_curve.rank is None else main_curve.rank
            key = "loss" if member.outline.place.cumulative else main_curve.key
            # The runs within one file follow each other, whichever curve each has most of.
            key = keys.setdefault((member.path, member.outline.slot), key)
            _add_to_sequence(sequences[member.reader, key, rank], member)
    if not sequences:
        # With evaluations alone, the runs within one file are all there is to go by.
        for member in ordered:
            sequences[member.path, member.outline.slot].append([member])
        sequences = {(): max(sequences.values(), key=len, default=[[]])}
    short = _short_trainings(ordered)
    if all(len(runs) == 1 for runs in sequences.values()):
        if not short:
            return [ordered]
        reference = [[member for [run] in sequences.values() for member in run]]
    else:
        reference = _matched_up(list(sequences.values()))
    reference = _with_short_trainings(reference, short)
    number = {member: n for n, run in enumerate(reference) for member in run}
    by_file = {(member.path, member.outline.slot) for member in number}
    for member in ordered:
        if member not in number:
            # The runs within one file keep their order, even one without a training series.
            cut = member.outline.index or (member.path, member.outline.slot) in by_file
            last = len(reference) - 1
            number[member] = _counterpart(
                member, reference, min(member.outline.index, last) if cut else last
            )
    return [[member for member in ordered if number[member] == n] for n in range(len(reference))]


def _short_trainings(members: list[Member]) -> list[Member]:
    """The Trainer's event files of trainings that ended before their first logging step.

    It writes its settings when a training begins, and not for an evaluation.
    """
    logs = [
        member
        for member in members
        if (member.reader, member.outline.framework) == ("tensorboard", "huggingface")
        and member.outline.informative
        and member.outline.points
    ]
    return [
        log
        for log in logs
        if len(logs) > 1
        and log.outline.main_curve is None
        and not log.outline.resumed
        and all(
            (evidence.time_apart(log.outline, other.outline) or 0) > _PAUSE_SECONDS
            for other in logs
            if other is not log
        )
    ]


def _with_short_trainings(runs: list[list[Member]], short: list[Member]) -> list[list[Member]]:
    """Each goes before the first run that is not known to be earlier."""
    runs = [run for run in runs if not any(member in short for member in run)]
    for member in short:
        began = member.outline.first_time or 0
        starts = (min(m.outline.first_time or math.inf for m in run) for run in runs)
        runs.insert(next((n for n, at in enumerate(starts) if at > began), len(runs)), [member])
    return runs


def _files_in_order(files: list[Member]) -> list[Member]:
    if len(files) == 1:
        return files
    files = sorted(files, key=_by_name)
    if any(m.outline.place.cumulative and m.outline.main_curve for m in files):
        files.sort(key=lambda m: c.last_step if (c := m.outline.main_curve) else -1)
        return sorted(files, key=_replaced_at)
    files = _by_time_or_step(files)
    if any(member.outline.replaced_at for member in files):
        # A resume may go back further than the one before it did.
        versions: dict[str, list[Member]] = defaultdict(list)
        for member in sorted(files, key=_replaced_at):
            versions[present_path(member.path)].append(member)
        return [versions[present_path(member.path)].pop(0) for member in files]
    return files


def _by_name(member: Member) -> tuple[int, list[str], str, int]:
    part = member.outline
    return part.pins[0].turn if part.pins else 0, natural_order(member.path), part.slot, part.index


def _replaced_at(member: Member) -> float:
    return member.outline.replaced_at or math.inf


def _by_time_or_step(files: list[Member]) -> list[Member]:
    counting = [member.outline for member in files if member.outline.main_curve]
    if all(member.outline.first_time for member in files if member.outline.points):
        return sorted(files, key=lambda m: m.outline.first_time or 0)
    if sum(map(evidence.starts_fresh, counting)) <= 1 and not any(o.index for o in counting):
        return sorted(
            files, key=lambda m: m.outline.main_curve.first_step if m.outline.main_curve else -1
        )
    return files


def _add_to_sequence(runs: list[list[Member]], member: Member) -> None:
    part = member.outline
    if part.place.cumulative:
        fitting = [r for r in runs if not evidence.separate_histories(r[-1].outline, part)]
        # Runs can share a first stretch; the planned length then says which one goes on.
        fitting.sort(key=lambda run: run[-1].outline.max_steps != part.max_steps)
    else:
        fitting = [run for run in runs if _is_same_launch(run[0], member)]
        if runs and not _returns_to_start(runs[-1][0], member):
            fitting.append(runs[-1])
    if fitting:
        fitting[0].append(member)
    else:
        runs.append([member])


def _is_same_launch(first: Member, member: Member) -> bool:
    return first.path != member.path and evidence.same_launch(first.outline, member.outline)


def _returns_to_start(first: Member, member: Member) -> bool:
    opening, main_curve = first.outline.main_curve, member.outline.main_curve
    if member.outline.index:
        return True
    if opening is None or main_curve is None or member.outline.resumed:
        return False
    if is_start(main_curve.first_step, opening.first_step, opening.stride):
        return True
    began = first.outline.began
    starts_late = began is not None and began + opening.stride < opening.first_step
    return starts_late and _begins_as(first.outline, member.outline)


def _begins_as(first: Outline, part: Outline) -> bool:
    """Going by all their training series, the part is back where the first began."""
    if first.began is None or part.began is None or first.main_curve is None:
        return False
    return is_start(part.began, first.began, first.main_curve.stride)


def _is_another_launch(member: Member, others: list[Member]) -> bool:
    """One logger wrote them all into one folder, and this one from the start at another time."""

    def is_apart(other: Member) -> bool:
        return (other.reader, posixpath.dirname(other.path)) == (
            member.reader,
            posixpath.dirname(member.path),
        ) and (evidence.time_apart(member.outline, other.outline) or 0) > _PAUSE_SECONDS

    return all(map(is_apart, others)) and _begins_as(others[0].outline, member.outline)


def _matched_up(sequences: list[list[list[Member]]]) -> list[list[Member]]:
    """The runs that several writers saw, each with its parts from all of them."""
    longest = max(sequences, key=len)
    found = [list(run) for run in longest]
    others = (runs for runs in sequences if runs is not longest)
    for runs in sorted(others, key=lambda runs: runs[0][0].reader != longest[0][0].reader):
        for run, place in zip(runs, _counterparts(runs, found), strict=True):
            if place is None:
                found.append(list(run))
            else:
                found[place] += run
        if len(found) > len(longest) and all(run[0].outline.first_time for run in found):
            found.sort(key=lambda run: run[0].outline.first_time or 0)
    return found


def _counterparts(runs: list[list[Member]], reference: list[list[Member]]) -> list[int | None]:
    """For each run of another writer, the one that it goes with. No two go with the same."""
    first = len(reference) - len(runs)
    places = [_counterpart(run[0], reference, first + n) for n, run in enumerate(runs)]

    def claim(n: int) -> tuple[bool, int]:
        return any(evidence.agree(runs[n][0].outline, m.outline) for m in reference[places[n]]), n

    holders = {places[n]: n for n in sorted(range(len(runs)), key=claim)}
    return [
        place if holders[place] == n and not _is_another_launch(run[0], reference[place]) else None
        for n, (run, place) in enumerate(zip(runs, places, strict=True))
    ]


def _counterpart(member: Member, runs: list[list[Member]], fallback: int) -> int:
    """The run that a part from another writer goes with."""
    part, folder = member.outline, posixpath.dirname(member.path)
    numbered = list(enumerate(runs))
    agreeing = [n for n, run in numbered if any(evidence.agree(part, m.outline) for m in run)]
    beside = [n for n, run in numbered if any(posixpath.dirname(m.path) == folder for m in run)]
    for found in (agreeing, beside):
        if len(found) == 1:
            return found[0]
    gaps = [[evidence.time_apart(part, m.outline) for m in run] for run in runs]
    if all(gap is not None for run in gaps for gap in run):
        return min(range(len(runs)), key=lambda n: min(gap or 0 for gap in gaps[n]))
    return max(0, fallback)
