"""Gathers a whole file's templates, printed settings and incidents. Its text is not kept."""

import re
from collections import Counter as Tally
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.inferred.scanning.lists import Columns
from runlake_ingest.readers.console.inferred.scanning.long_lines import LONGEST_LINE, by_wording
from runlake_ingest.readers.console.inferred.scanning.models import Mention, mentions
from runlake_ingest.readers.console.inferred.scanning.samples import Samples, samples_in
from runlake_ingest.readers.console.inferred.scanning.scanner import FIGURES, Batch, Scanner
from runlake_ingest.readers.console.inferred.scanning.searches import Searches
from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.readers.console.inferred.statements.statement import Statement
from runlake_ingest.readers.console.inferred.statements.terms import common_meaning
from runlake_ingest.readers.console.inferred.template import Counter, Template
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.prefixes import without_heads
from runlake_ingest.readers.console.lines.sieve import Sieve
from runlake_ingest.readers.console.notices.incidents import TRACEBACK, Incident, IncidentFinder
from runlake_ingest.readers.console.notices.printed_settings import Dump, DumpFinder
from runlake_ingest.readers.console.notices.reporting import sieve_for
from runlake_ingest.readers.console.templates.columns import joined, line_order, merged_lines
from runlake_ingest.text import times
from runlake_ingest.text.search import found_in
from runlake_ingest.vocabulary.keys import Measure
from runlake_ingest.vocabulary.outcomes import may_be_loss_parameter

_MOST_TEMPLATES = 3_000
_MOST_INCIDENTS = 100_000
# One line with more numbers than this lists settings.
_MOST_RESULTS = 12
# No total gets this far; a timestamp or an id does.
_HIGHEST_TOTAL = 1e11
_OPENING_ROWS = 5
# A count and then fractions, as in a table whose header is missing or not understood.
_BARE_ROW = r"^[\s|\[]*\d+(?:[\s|,/\[\]]+\d+)*\]?(?:[\s|,;:]+-?\d+\.\d+(?:e[-+]?\d+)?%?){2,}[\s|]*$"
_FRACTIONS = r"^(?:\s*-?\d+\.\d+(?:e[-+]?\d+)?,?){1,6}\s*$"
_LOSS = r"(?i)loss[:= ]+\d+\.\d"
_SAMPLE_CHARACTERS = 100


@dataclass
class _Pieces:
    statement: Statement
    # Each holds line, rank, time and repeat, then each counter and its total, then each field.
    columns: list[list[NDArray[Any]]] = field(default_factory=list)
    # The words of the counters that some line gave in thousands.
    rounded: set[str] = field(default_factory=set)


def sieve() -> Sieve:
    """One that keeps every line which a survey could use."""
    return sieve_for(terms.HINT, FIGURES, _BARE_ROW, _FRACTIONS, ignored=terms.HEX_ID)


class Survey:
    def __init__(self) -> None:
        self.dumps: list[Dump] = []
        self.found_measure = False
        self.searches = Searches()
        self._first: Block | None = None
        # Templates that report a measure were left out for being too many.
        self.overflowed = False
        self.ends_within_number = False
        # How many lines there are like each of these, whose numbers got no names.
        self.unread: Tally[str] = Tally()
        # The same for lines of fractions alone, which in a run's log are mostly some array.
        self.lone_numbers: Tally[str] = Tally()
        # And for lines with a measure that were too long to read.
        self.too_long: Tally[str] = Tally()
        self._samples: dict[str, str] = {}
        self._columns = Columns()
        self._scanner = Scanner()
        self._pieces: dict[tuple[object, ...], _Pieces] = {}
        self._dump_finder = DumpFinder()
        self._incident_finder = IncidentFinder()
        self._incidents: list[Incident] = []
        self._opening: str | None = None
        self._openings: list[Ints] = []

    def add(self, block: Block) -> None:
        if block.ends_plausibly:
            block = replace(block, ends_whole=True)
        self.ends_within_number = block.may_end_within_number
        block = self._columns.named(block.without_cut_number())
        block = self.searches.take(block)
        if not len(block):
            return
        if block.stamped is None and (stamped := times.year_last(block.text)) is not None:
            block = replace(block, stamped=stamped)
        if self._first is None:
            self._first = block
        no_result = np.ones(len(block), bool)
        unknown = np.ones(len(block), bool)
        for batch in self._scanner.scan(block):
            unknown[batch.rows] = False
            if batch.statement.is_unread:
                self._tally(self.unread, batch.statement.label, block, batch.rows)
            self._add_batch(batch, block)
            no_result[batch.rows] = _may_be_settings(batch)
        no_result[block.matching(r"\d%\|")] = False  # A bar named "Epochs:" is no setting.
        rest = block if no_result.all() else block.take(np.flatnonzero(no_result))
        self.dumps += self._dump_finder.find(rest)
        self._find_openings(rest, int(np.append(no_result, False).argmin()))
        bare = block.matching(_BARE_ROW)
        self._tally(self.unread, _BARE_ROW, block, bare[unknown[bare]])
        long = np.flatnonzero((pc.binary_length(block.text).to_numpy() > LONGEST_LINE) & unknown)
        if len(long):
            self._tally_long(block, long)
        if not self.found_measure:
            self._tally(self.lone_numbers, _FRACTIONS, block, block.matching(_FRACTIONS))
        if len(self._incidents) < _MOST_INCIDENTS:
            self._incidents += self._incident_finder.find(block)

    def mentions(self) -> list[Mention]:
        """Only in the first block, since a log without curves is short."""
        return [] if self._first is None else mentions(self._first)

    def samples(self) -> Samples | None:
        """Only in the first block, since longer texts give themselves away by their many names."""
        return None if self._first is None else samples_in(self._first)

    @property
    def incidents(self) -> list[Incident]:
        open_at = self._incident_finder.traceback
        unfinished = [] if open_at is None else [Incident(open_at, "crash", TRACEBACK)]
        return self._incidents + unfinished

    @property
    def openings(self) -> Ints:
        """The lines that say again what the file's first line says."""
        return merged_lines(self._openings)

    def take_templates(self) -> list[Template]:
        """In the order of their first lines. The survey keeps no copy."""
        found = []
        while self._pieces:
            found.append(_template(self._pieces.popitem()[1]))
        return sorted(found, key=lambda template: template.line[0])

    def _tally(self, counts: Tally[str], label: str, block: Block, rows: Ints) -> None:
        """Counts the rows under the first line that had this label."""
        if len(rows) and (label in self._samples or len(self._samples) < _MOST_TEMPLATES):
            message = without_heads(block.text[rows[0] : rows[0] + 1])[0].as_py()
            sample = self._samples.setdefault(label, " ".join(message.split())[:_SAMPLE_CHARACTERS])
            counts[sample] += len(rows)

    def _tally_long(self, block: Block, rows: Ints) -> None:
        lines = block.text.take(rows)
        measured = rows[found_in(lines, terms.NAMED_OUTCOME)]
        for wording, alike in by_wording(block.text, measured):
            self._tally(self.too_long, wording, block, alike)
        # Uncounted records with no line end between them make one long line.
        records = pc.count_substring_regex(lines, _LOSS).to_numpy()
        self._tally(self.unread, _LOSS, block, np.repeat(rows, records * (records > 1)))

    def _find_openings(self, block: Block, before_results: int) -> None:
        if self._opening is None:
            first = without_heads(block.text[: min(before_results, _OPENING_ROWS)]).to_pylist()
            # A path may change from launch to launch.
            texts = (re.sub(r"\S*[/\\]\S*", "0", text[:200]) for text in first)
            phrases = (re.search(r"[^\W\d]{2}\D{8,80}", text) for text in texts)
            self._opening = next((phrase[0].strip() for phrase in phrases if phrase), "")
        if self._opening:
            found = block.matching(rf"\Q{self._opening}\E")
            self._openings.append(block.line[found])

    def _add_batch(self, batch: Batch, block: Block) -> None:
        statement = batch.statement
        if statement.signature not in self._pieces and not self._admits(batch, block):
            return
        pieces = self._pieces.setdefault(statement.signature, _Pieces(statement))
        # A field is a fraction if it is one on any line.
        pairs = list(zip(statement.fields, pieces.statement.fields, strict=True))
        if any(new.real > old.real for new, old in pairs):
            fields = tuple(new if new.real else old for new, old in pairs)
            pieces.statement = replace(statement, fields=fields)
        pieces.rounded.update(slot.word for slot in statement.counters if slot.scale > 1)
        self.found_measure |= statement.has_measure
        pieces.columns.append([joined([column]) for column in _columns(batch, block)])

    def _admits(self, batch: Batch, block: Block) -> bool:
        statement = batch.statement
        if block.cut and batch.rows[0] == len(block) - 1 and self._begins_another(statement):
            return False
        if len(self._pieces) >= _MOST_TEMPLATES * (2 if statement.has_measure else 1):
            self.overflowed |= statement.has_measure
            return False
        return True

    def _begins_another(self, statement: Statement) -> bool:
        """Whether a last line without an end is only the start of a known template."""
        keys = [f.key for f in statement.fields]
        return any(
            known.label == statement.label and [f.key for f in known.fields[: len(keys)]] == keys
            for known in (pieces.statement for pieces in self._pieces.values())
        )


def _may_be_settings(batch: Batch) -> bool:
    statement = batch.statement
    measures = [
        f
        for f in statement.fields
        if f.measure >= Measure.VAGUE and not may_be_loss_parameter(f.key)
    ]
    outcome = any(
        f.real and (common_meaning(f.key) in ("loss", "accuracy") or f.split) for f in measures
    )
    if outcome or (statement.counters and measures):
        return len(statement.fields) > _MOST_RESULTS and len(batch.rows) == 1
    return True


def _columns(batch: Batch, block: Block) -> list[NDArray[Any]]:
    statement, rows = batch.statement, batch.rows
    rank = block.rank[rows] if statement.rank is None else np.full(len(rows), statement.rank)
    repeat = np.full(len(rows), statement.repeat.number if statement.repeat else np.nan)
    # Reading times is slow, so in a block of mostly other lines only these are looked at.
    time = block.take(rows).time if 20 * len(rows) < len(block) > 20_000 else block.time[rows]
    columns: list[NDArray[Any]] = [block.line[rows], rank, time, repeat]
    for slot in statement.counters:
        total = np.full(len(rows), np.nan) if slot.total is None else batch.numbers[:, slot.total]
        columns += [batch.numbers[:, slot.slot] * slot.scale, total]
    return columns + [batch.values(f) for f in statement.fields]


def _template(pieces: _Pieces) -> Template:
    statement = pieces.statement
    parts = list(zip(*pieces.columns, strict=True))
    pieces.columns.clear()
    order = line_order(parts[0])
    # One column at a time, so that only one is ever held twice.
    line, rank, time, repeat, *rest = [joined(parts.pop(0), order) for _ in range(len(parts))]
    counters: dict[str, list[Counter]] = {"epoch": [], "step": []}
    for slot in statement.counters:
        at, total, *rest = rest
        known = total if (total < _HIGHEST_TOTAL).all() else None
        is_rounded = slot.word in pieces.rounded
        counters[slot.role].append(Counter(at, known, slot.trust, slot.word, is_rounded=is_rounded))
    return Template(
        statement.label,
        statement.split,
        line,
        rank,
        time,
        list(statement.fields),
        rest,
        printed_epochs=counters["epoch"],
        printed_steps=counters["step"],
        repeat=statement.repeat and Counter(repeat, None, 0, statement.repeat.word),
        is_wordy=statement.wordy,
        legend=statement.legend,
    )
