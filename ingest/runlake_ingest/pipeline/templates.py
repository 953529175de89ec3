"""What became of each kind of line in a printed log, for `runlake formats try`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from runlake_ingest.model import sets
from runlake_ingest.model.points import Ints, SeriesId
from runlake_ingest.options import ReadOptions
from runlake_ingest.pipeline.preview import Preview, console_source
from runlake_ingest.readers.console.declared.catalog import all_rules
from runlake_ingest.readers.console.declared.dumps import Dumps
from runlake_ingest.readers.console.declared.matching import Matcher, rows_with_metrics
from runlake_ingest.readers.console.declared.rules import COUNTERS, Rule, Rules
from runlake_ingest.readers.console.inferred.reading import left_out
from runlake_ingest.readers.console.lines.cleaning import Block, clean_blocks
from runlake_ingest.readers.console.lines.prefixes import without_heads
from runlake_ingest.readers.console.notices.printed_settings import DumpFinder
from runlake_ingest.readers.console.templates.shapes import wordings
from runlake_ingest.text import numbers
from runlake_ingest.text.redact import redact_text

# A decimal or a named number, but no version or address.
_NUMBER = rf"(?:^|[\s:=(\[,|]){numbers.FRACTIONAL}\d*(?:[^.\d]|$)|[A-Za-z][:=] ?-?\d+(?:[\s,]|$)"
_SAMPLE_CHARACTERS = 300
_MOST_TEMPLATES = 100_000


class Outcome(NamedTuple):
    is_used: bool
    # What a line became, or why it was left out.
    text: str


class Template(NamedTuple):
    lines: int
    sample: str
    outcome: Outcome


_SETTINGS = Outcome(True, "settings")


def templates(path: str, options: ReadOptions, preview: Preview) -> list[Template] | None:
    """Lines that differ only in their numbers and fared alike, the most frequent first.

    Lines that hold no number and gave nothing are not among them. None if the file is no log.
    """
    if (source := console_source(path, options, preview)) is None:
        return None
    known = all_rules(options)
    names = (preview.entry.format or "inferred").split("+")
    formats = [_Format(known[name]) for name in names if name in known]
    reasons: dict[int, Outcome] = {}
    if not formats:
        for lines, reason in left_out(source):
            reasons |= dict.fromkeys(lines.tolist(), Outcome(False, reason))
    otherwise = Outcome(False, "no pattern takes it" if formats else "it names no metric")
    reported, settings = _reported(preview), DumpFinder()
    counts: Counter[tuple[str, Outcome]] = Counter()
    samples: dict[tuple[str, Outcome], str] = {}
    redraws = len(names) > 1 or not formats or formats[0].rules.reads_redraws
    for block in clean_blocks(source, keep_redraws=redraws):
        said = {line: outcome for format in formats for line, outcome in format.outcomes(block)}
        for dump in settings.find(block) if preview.runs else ():
            said |= dict.fromkeys(range(dump.line, dump.last_line + 1), _SETTINGS)
        messages = pc.utf8_trim_whitespace(without_heads(block.text))
        rows = pc.match_substring_regex(messages, _NUMBER).to_numpy(False)
        used = [line for line, outcome in said.items() if outcome.is_used]
        rows = np.flatnonzero(rows | np.isin(block.line, [*reported, *used]))
        messages = pc.utf8_slice_codeunits(messages.take(rows), 0, _SAMPLE_CHARACTERS)
        columns = (block.line[rows].tolist(), wordings(messages).to_pylist(), messages.to_pylist())
        for line, wording, message in zip(*columns, strict=True):
            outcome = reported.get(line) or said.get(line) or reasons.get(line, otherwise)
            kind = ("" if outcome is _SETTINGS else wording, outcome)
            if kind in samples or len(samples) < _MOST_TEMPLATES:
                counts[kind] += 1
                samples.setdefault(kind, message)
    return [
        Template(count, redact_text(samples[kind]), kind[1]) for kind, count in counts.most_common()
    ]


class _Format:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._matcher = Matcher(rules, {})
        self._dumps = Dumps(list(rules.format.dumps.values()))

    def outcomes(self, block: Block) -> Iterator[tuple[int, Outcome]]:
        """For the lines that it knows, should they have given no point. The last one holds."""
        name = self.rules.format.name

        def each(lines: Ints, outcome: Outcome) -> Iterator[tuple[int, Outcome]]:
            return ((line, outcome) for line in lines.tolist())

        if self.rules.chatter:
            chatter = block.line[block.matching(self.rules.chatter)]
            yield from each(chatter, Outcome(False, f"it is `chatter` in {name}"))
        found, taken = self._matcher.match(block)
        yield from each(block.line[taken], Outcome(False, "a redraw, or progress towards a result"))
        for records in found.values():
            yield from each(records.line, _without_points(records.rule))
        in_dumps = np.zeros(len(block), bool)
        list(self._dumps.read(block, rows_with_metrics(block, found), in_dumps))
        yield from each(block.line[in_dumps], _SETTINGS)


def _without_points(rule: Rule) -> Outcome:
    names = rule.pattern.names
    if "settings" in names or "setting" in names:
        return _SETTINGS
    if rule.line.event in ("launch", "finished"):
        return Outcome(True, f"event: {rule.line.event}")
    if not rule.has_metrics and (counters := [name for name in names if name in COUNTERS]):
        return Outcome(True, f"counters: {', '.join(counters)}")
    return Outcome(False, f"the entry `{rule.name}` takes it, and it gives no point")


def _reported(preview: Preview) -> dict[int, Outcome]:
    """By line, its series or else its event."""
    series: dict[int, list[SeriesId]] = defaultdict(list)
    found: dict[int, Outcome] = {}
    for run in preview.runs:
        found |= {e.record: Outcome(True, f"event: {e.kind}") for e in run.details.events}
        for name, points in run.series.items():
            for line in sets.distinct(points.record).tolist():
                series[line].append(name)
    told = {names: _described(names) for names in set(map(tuple, series.values()))}
    return found | {line: told[tuple(names)] for line, names in series.items()}


def _described(series: tuple[SeriesId, ...]) -> Outcome:
    keys = defaultdict(list)
    for name in series:
        place = name.phase if name.task in (None, name.phase) else f"{name.phase} ({name.task})"
        keys[place].append(name.key)
    return Outcome(True, "; ".join(f"{place}: {', '.join(own)}" for place, own in keys.items()))
