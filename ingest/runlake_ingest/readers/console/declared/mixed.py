"""A log that several programs printed: each format reads its own lines, and inference the rest.

Trainings that follow each other are separate runs. A format whose lines stand among another's,
without a counter that starts again, is a guest: it reports on the same run.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import cast

import numpy as np

from runlake_ingest.errors import NotARun
from runlake_ingest.model import sets
from runlake_ingest.model.facts import Phase
from runlake_ingest.model.points import MISSING, Ints, Points, SeriesId
from runlake_ingest.output import Output, RunLog
from runlake_ingest.readers.console.declared.engine import Reading
from runlake_ingest.readers.console.declared.formats import logic_named
from runlake_ingest.readers.console.declared.leftovers import Leftovers
from runlake_ingest.readers.console.declared.matching import Matcher
from runlake_ingest.readers.console.declared.rules import Rules
from runlake_ingest.readers.console.inferred.reading import infer
from runlake_ingest.readers.console.lines.cleaning import Block, clean_blocks
from runlake_ingest.source import Source
from runlake_ingest.vocabulary.keys import claim_of

_NONE = np.empty(0, np.int64)
_END = 2**62

Blocks = Callable[[], Iterator[Block]]


@dataclass(eq=False)
class _Writer:
    """One of the programs. Without rules, it is the user's own prints."""

    rules: Rules | None
    # The lines that it takes, and those of them that hold metrics.
    taken: Ints = field(default_factory=lambda: _NONE)
    metrics: Ints = field(default_factory=lambda: _NONE)
    starts_again: bool = False
    host: "_Writer | None" = None

    @property
    def name(self) -> str:
        return self.rules.format.name if self.rules else "inferred"

    @property
    def has_counters(self) -> bool:
        return self.rules is None or bool(self.rules.counters)

    @property
    def is_add_on(self) -> bool:
        return self.rules is not None and logic_named(self.rules.format.logic).is_add_on


def read_mixed(formats: Sequence[Rules], source: Source, out: Output) -> None:
    """Of formats that take the same lines, the earlier has them."""
    blocks = partial(clean_blocks, source, keep_redraws=True)
    writers = _writers(_present(formats, blocks), blocks)
    if not writers:
        raise NotARun("it holds no metrics in a known format")
    if prints := _prints(writers, blocks):
        try:
            infer(_own_blocks(prints, [*writers, prints], blocks)(), Output(lambda *_: None))
            writers.append(prints)
        except NotARun:
            for writer in writers:
                writer.host = None
    writers.sort(key=lambda writer: writer.metrics[0])
    hosts = [writer for writer in writers if not writer.host]
    for writer in hosts:
        slot = "" if writer is hosts[0] else writer.name
        read = partial(_read, writer, _own_blocks(writer, writers, blocks), source.path)
        read(out, slot)
        for guest in (guest for guest in writers if guest.host is writer):
            read_guest = partial(_read, guest, _own_blocks(guest, writers, blocks), source.path)
            _join(read_guest, _points(read)[1], out.run(slot))
    out.format = "+".join(writer.name for writer in writers)


def _present(formats: Sequence[Rules], blocks: Blocks) -> list[Rules]:
    """The formats with evidence of their own. One that fits another's lines is its rival."""
    evidence: dict[Rules, list[Ints]] = {rules: [_NONE] for rules in formats}
    for block in blocks():
        for rules in formats:
            evidence[rules].append(block.line[rules.shown_by(block.text)])
    shown = {rules: np.concatenate(lines) for rules, lines in evidence.items()}
    present, claimed = [], _NONE
    for rules, lines in shown.items():
        if len(lines) >= rules.fewest_lines and not np.isin(lines, claimed).any():
            present.append(rules)
            claimed = np.append(claimed, lines)
    return present or [rules for rules in formats if len(shown[rules])][:1]


def _writers(formats: list[Rules], blocks: Blocks) -> list[_Writer]:
    writers: list[_Writer] = []
    for rules in formats:
        writer, matcher = _Writer(rules), Matcher(rules, {})
        counts: dict[tuple[str, str], list[float]] = {}
        for block in blocks():
            block = _without(block, [other.metrics for other in writers])
            found, taken = matcher.match(block)
            lines = [records.line for records in found.values() if records.values]
            writer.taken = np.append(writer.taken, block.line[taken])
            shown = block.line[rules.shown_by(block.text)]
            writer.metrics = sets.union(writer.metrics, np.concatenate([shown, *lines]))
            for name, records in found.items():
                for counter in ("step", "epoch"):
                    counts.setdefault((name, counter), []).extend(records.counters[counter])
        writer.starts_again = any((np.diff(values) < 0).any() for values in counts.values())
        if len(writer.metrics):
            writers.append(writer)
    if trainers := [writer for writer in writers if not writer.is_add_on]:
        main = max(trainers, key=lambda writer: (writer.has_counters, len(writer.metrics)))
        for writer in writers:
            gaps = sets.distinct(np.searchsorted(main.metrics, writer.metrics))
            inner = np.count_nonzero((gaps > 0) & (gaps < len(main.metrics)))
            if writer is not main and inner >= 2 and not writer.starts_again:
                writer.host = main
    return writers


def _prints(writers: list[_Writer], blocks: Blocks) -> _Writer | None:
    """A home-made training before or after the formats' lines, or among those of add-ons."""
    chatter = "|".join(w.rules.chatter for w in writers if w.rules and w.rules.chatter)
    leftovers = Leftovers(chatter=chatter)
    metrics = np.sort(np.concatenate([writer.metrics for writer in writers]))
    for block in blocks():
        left = _without(block, [writer.taken for writer in writers])
        leftovers.see(left, metrics[np.isin(metrics, block.line)], _NONE)
    only_add_ons = all(writer.is_add_on for writer in writers)
    if not (spans := leftovers.trainings(anywhere=only_add_ons)):
        return None
    prints = _Writer(None, metrics=sets.distinct(spans))
    for writer in writers if only_add_ons else ():
        if ((writer.metrics > prints.metrics[0]) & (writer.metrics < prints.metrics[-1])).any():
            writer.host = prints
    return prints


def _own_blocks(writer: _Writer, writers: list[_Writer], blocks: Blocks) -> Blocks:
    """A guest has the lines that it takes. Hosts share the others by where they stand."""
    hosts = [other for other in writers if not other.host]
    guests_lines = [guest.taken for guest in writers if guest.host and guest.is_add_on]
    guests_lines += [guest.metrics for guest in writers if guest.host]
    starts, owners = _turns(hosts)

    def own() -> Iterator[Block]:
        for block in blocks():
            if writer.host:
                block = block.take(np.flatnonzero(np.isin(block.line, writer.taken)))
            else:
                owner = owners[np.searchsorted(starts, block.line, "right") - 1]
                block = block.take(np.flatnonzero(owner == hosts.index(writer)))
                block = _without(block, guests_lines)
            if len(block):
                yield block

    return own


def _turns(hosts: list[_Writer]) -> tuple[Ints, Ints]:
    """The lines at which another writer takes over, and its place among `hosts`."""
    line = np.concatenate([host.metrics for host in hosts])
    owner = np.repeat(np.arange(len(hosts)), [len(host.metrics) for host in hosts])
    line, owner = np.sort(line), owner[np.argsort(line)]
    turns = np.flatnonzero(np.diff(owner, prepend=-1))
    starts = [0]
    for earlier, turn in pairwise(turns.tolist()):
        last, first = line[turn - 1], line[turn]
        leaving, coming = hosts[owner[earlier]], hosts[owner[turn]]
        if coming.rules:
            # What comes before its banner, such as a crash, is still the earlier one's.
            opening = coming.taken[(coming.taken > last) & (coming.taken < first)]
            starts.append(int(opening.min(initial=first)))
        else:
            closing = leaving.taken[(leaving.taken > last) & (leaving.taken < first - 1)]
            starts.append(int(closing.max(initial=last)) + 1)
    return np.array(starts), owner[turns]


def _without(block: Block, lines: list[Ints]) -> Block:
    return block.take(np.flatnonzero(~np.isin(block.line, np.concatenate([_NONE, *lines]))))


def _read(writer: _Writer, blocks: Blocks, path: str, out: Output, slot: str) -> None:
    if writer.rules is None:
        infer(blocks(), out, slot)
        return
    reading = Reading(writer.rules, out, path=path, slot=slot)
    reading.survey(blocks)
    for block in blocks():
        reading.read(block)
    reading.finish()


def _points(read: Callable[[Output, str], None]) -> tuple[RunLog, list[tuple[SeriesId, Points]]]:
    """What a reading would report."""
    found: list[tuple[SeriesId, Points]] = []
    out = Output(lambda _, series, points: found.append((series, points)))
    read(out, "")
    out.flush()
    return out.run(), found


def _join(
    read: Callable[[Output, str], None], hosts: list[tuple[SeriesId, Points]], log: RunLog
) -> None:
    """Add a guest's points at the host's steps. Its own count only where it agrees with those."""
    trained = [points for series, points in hosts if series.phase == "train"]
    line = np.concatenate([[-1], *(points.record for points in trained), [_END]])
    step = np.concatenate([[0], *(points.step for points in trained), [_END]])[np.argsort(line)]
    line.sort()
    guest, found = _points(read)
    counts_steps = any(facts.step_unit == "step" for _, facts in guest.facts)
    for series, points in found:
        place = np.searchsorted(line, points.record)
        reached, following = step[place - 1], step[place]
        agrees = counts_steps & (points.step != MISSING)
        agrees &= (points.step >= reached) & (points.step <= following) & (following < _END)
        # The host's loss must stay the run's loss.
        rival = series.phase == "train" and (claim_of(series.key) or ("",))[0] == "loss"
        log.wide(
            {series.key: points.value},
            step=np.where(agrees, points.step, reached),
            phase="aux" if rival else cast(Phase, series.phase),
            task=series.task,
            rank=series.rank,
            at=points.record,
        )
    log.settings[:0] = guest.settings
    log.meanings = guest.meanings | log.meanings
