"""Reading a console log in a declared format, block by block."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from runlake_ingest.errors import NotARun, Unreadable
from runlake_ingest.model import columns
from runlake_ingest.output import LAST_NUMBER_LEFT_OUT, Output
from runlake_ingest.readers.console.declared.counters import Counters
from runlake_ingest.readers.console.declared.dumps import LONGEST_DUMP, Dumps, Printed
from runlake_ingest.readers.console.declared.extras import PRINT_HINT, Extras
from runlake_ingest.readers.console.declared.formats import logic_named
from runlake_ingest.readers.console.declared.formats.base import Survey
from runlake_ingest.readers.console.declared.leftovers import THREE_NUMBERS, Leftovers
from runlake_ingest.readers.console.declared.matching import (
    Found,
    Matcher,
    Records,
    rows_with_metrics,
)
from runlake_ingest.readers.console.declared.patterns import any_of, expand
from runlake_ingest.readers.console.declared.reporting import Reporter
from runlake_ingest.readers.console.declared.rules import Rules
from runlake_ingest.readers.console.inferred.statements.terms import HEX_ID
from runlake_ingest.readers.console.lines.cleaning import Block, clean_blocks
from runlake_ingest.readers.console.lines.sieve import Sieve
from runlake_ingest.readers.console.notices.reporting import NOWHERE, Notices, Positions, sieve_for
from runlake_ingest.source import Source
from runlake_ingest.text.python_text import parse_python_at

_FATAL = ("crash", "out_of_memory", "killed")
_NAMED_KEYS = 5
_SEVERAL = "it holds the lines of several programs"
_UNREAD = (
    "lines like `{}` are not of the {} format, and were not read. To read them, add a pattern for "
    "them in a format of your own; to pass over them, name them in its `chatter`"
)


def read_log(
    rules: Rules, source: Source, out: Output, others: Sequence[Rules] | None = None
) -> None:
    """Given `others`, it refuses a file that also holds one of them or a home-made training."""
    state = copy.deepcopy(source.resume.state) if source.resume else {"line": 0}
    reading = Reading(rules, out, state, path=source.path, others=others or ())
    blocks = partial(
        clean_blocks, source, state["line"], keep_redraws=rules.reads_redraws, sieve=reading.sieve()
    )
    reading.survey(blocks)
    whole_up_to = source.resume.offset if source.resume else None
    for block in blocks():
        # What follows the last line feed is read again next time.
        unfinished = source.offset == whole_up_to
        whole_up_to = source.offset
        if unfinished:
            out.bookmark(whole_up_to, reading.state())
        reading.read(block)
        if not unfinished:
            out.bookmark(whole_up_to, reading.state())
    settled = reading.finish()
    if not source.resume and not reading.found_a_run():
        raise NotARun(f"it holds no metrics in the {rules.format.name} format")
    if others is not None and reading.found_another_training():
        raise NotARun(_SEVERAL)
    if not settled:
        out.bookmark(None)


class Reading:
    """One pass over a log, from its start or from a bookmark's `state`."""

    def __init__(
        self,
        rules: Rules,
        out: Output,
        state: dict[str, Any] | None = None,
        *,
        path: str = "",
        slot: str = "",
        others: Sequence[Rules] = (),
    ) -> None:
        format, state = rules.format, state or {"line": 0}
        self._rules = rules
        self._others = [other for other in others if other is not rules]
        self._any_other = any_of([other.evidence for other in self._others])
        self._out = out
        self._log = out.run(slot)
        self._line: int = state["line"]
        self._own: dict[str, dict[str, Any]] = defaultdict(dict, state.get("own", {}))
        self._matcher = Matcher(rules, self._own["matcher"])
        self._counters = Counters(rules, self._own["counters"])
        self._reporter = Reporter(rules, self._log, self._own["reporter"])
        self._dumps = Dumps(list(format.dumps.values()))
        told = {
            kind for line in format.lines.values() if (kind := line.event) and kind not in _FATAL
        }
        self._notices = Notices(self._log, state.get("notices"), skip=told)
        self._leftovers = Leftovers(state.get("leftovers"), chatter=rules.chatter)
        self._log.describe(
            framework=format.framework or format.name,
            loss_unit=format.loss_unit,
            step_unit=format.step_unit or rules.counts_by,
            digits=format.digits,
            at=0,
        )
        self.logic = logic_named(format.logic)(out, self._log, self._own["logic"], path)
        self._extras = Extras(
            self._log, state.get("extras"), chatter=rules.chatter, record_of=self.logic.record_of
        )

    def sieve(self) -> Sieve:
        """One that keeps every line which this reading could use."""
        starts = (expand(dump.start) for dump in self._rules.format.dumps.values())
        dumps = {any_of([start]).regex: LONGEST_DUMP for start in starts}
        own = (self._rules.any_line.regex, self.logic.also_reads, self._any_other.regex, *dumps)
        records = self._rules.evidence.regex
        return sieve_for(
            PRINT_HINT, THREE_NUMBERS, reaches=dumps, own=own, ignored=HEX_ID, records=records
        )

    def survey(self, blocks: Callable[[], Iterable[Block]]) -> None:
        """The blocks are read only if the format or its logic looks ahead."""

        def matched() -> Survey:
            matcher = Matcher(self._rules, dict(self._own["matcher"]))
            return ((block, matcher.match(block)[0]) for block in blocks())

        self.logic.survey(matched())
        if any(rule.line.next_step for rule in self._rules.lines):
            self._counters.look_ahead([*found.values()] for _, found in matched())
            self.logic.settled = False

    def read(self, block: Block) -> None:
        found, taken = self._matcher.match(block)
        metrics = rows_with_metrics(block, found)
        if block.may_end_within_number and (
            taken[-1] or self._rules.any_line.matches(block.text[-1:])[0]
        ):
            self._out.note(LAST_NUMBER_LEFT_OUT)
        for printed in self._dumps.read(block, metrics, taken):
            self._report_dump(printed)
        self.logic.adjust(found)
        every = [records for records in found.values() if len(records)]
        self._counters.fill(every)
        self._reporter.report_events(every)
        for records in every:
            self._report_settings(records)
            self._reporter.report_new_runs(records)
            self._reporter.report_max_steps(records)
            self._reporter.report_points(records)
        positions = _positions(found)
        left = block.take(np.flatnonzero(~taken))
        self._look_for_others(left)
        self._notices.read(left, None, positions)
        prints = self._extras.read(left, None, positions)
        self._leftovers.see(left, block.line[metrics], prints)
        self._line = block.next_line

    def finish(self) -> bool:
        """Report what is still open. True if a later ingest can build on what was reported."""
        if self._dumps.open:
            self._report_dump(self._dumps.open, whole=False)
        self._notices.finish()
        self._extras.finish()
        if keys := ", ".join(sorted(self._matcher.not_numbers)[:_NAMED_KEYS]):
            self._out.note(f"values that are not one number were left out: {keys}")
        if sample := next(self._leftovers.unread(), None):
            self._log.doubt("unread", _UNREAD.format(sample, self._rules.format.name))
        return self.logic.settled and not self._dumps.open

    def found_a_run(self) -> bool:
        """Without metrics, only a failure makes one; else another reader may know the lines."""
        failed = any(event.kind in _FATAL for event in self._log.events)
        has_metrics = self._matcher.saw_metric_lines or self.logic.reported
        return has_metrics or (failed and not self._extras.state()["phases"])

    def found_another_training(self) -> bool:
        return bool(self._leftovers.trainings(anywhere=self.logic.is_add_on))

    def state(self) -> dict[str, Any]:
        parts = {"notices": self._notices.state(), "extras": self._extras.state()}
        parts["leftovers"] = self._leftovers.state()
        return copy.deepcopy({"line": self._line, "own": dict(self._own), **parts})

    def _look_for_others(self, left: Block) -> None:
        if not self._others or not len(left):
            return
        text = left.text.filter(self._any_other.matches(left.text))
        seen = self._own["others"]
        for other in self._others if len(text) else ():
            name = other.format.name
            seen[name] = seen.get(name, 0) + int(np.count_nonzero(other.shown_by(text)))
            if seen[name] >= other.fewest_lines:
                raise NotARun(_SEVERAL)

    def _report_dump(self, printed: Printed, *, whole: bool = True) -> None:
        try:
            settings = printed.settings()
        except Unreadable as error:
            if whole:
                self._out.warn(
                    f"settings that the log prints were left out: {error}", damaged=False
                )
            return
        self._log.config(settings, at=printed.line)
        self.logic.notice(settings, printed.line)

    def _report_settings(self, records: Records) -> None:
        texts = records.texts["settings"].to_pylist() if "settings" in records.texts else []
        for line, text in zip(records.line.tolist(), texts, strict=False):
            with suppress(Unreadable):  # cut short, or another process wrote into it
                settings, _ = parse_python_at(text, 0)
                if isinstance(settings, dict):
                    self._log.config(settings, at=line)


def _positions(found: Found) -> Positions:
    training = [r for r in found.values() if r.values and r.rule.line.phase in (None, "train")]
    line = np.concatenate([NOWHERE.line, *(records.line for records in training)])
    step = np.concatenate([NOWHERE.step, *(columns.steps(records.step) for records in training)])
    order = np.argsort(line, kind="stable")
    return Positions(line[order], step[order])
