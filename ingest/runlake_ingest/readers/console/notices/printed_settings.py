"""Settings that a program prints: its command line, a Namespace or dict, rows of `key: value`."""

import re
from collections.abc import Iterator
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from runlake_ingest.errors import RunlakeError
from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.prefixes import without_heads
from runlake_ingest.readers.console.lines.redraws import matching
from runlake_ingest.text.command import parse_command
from runlake_ingest.text.python_text import parse_python_at, parse_value
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.outcomes import is_outcome, may_be_loss_parameter

# Names that settings have and metrics do not. A dump is looked for only around them.
_ANCHOR = (
    r"(?i:batch[_ -]?size|weight[_ -]?decay|seed|workers|epochs|optimizer|dropout|momentum"
    r"|max[_ -](?:steps?|iters?|epoch)|(?:data|output|save|log)[_-]?(?:dir|path)|dataset"
    r"|hidden[_ -](?:size|dim)|n(?:um)?_layers?|warmup\w*)['\"]?\s*(?:[:=]|\.{3})|Namespace\("
)
_LAUNCHER = r"(?:python[\d.]*|torchrun|deepspeed|accelerate launch|fairseq-[a-z-]*train|bash)"
_COMMAND = (
    r"^(?:\++ |\S*[$#>] |!|(?i:(?:running |executing |full )?(?:command(?: line)?|cmd)) ?[:=] )?"
    rf"((?:[A-Z_]+=\S+ +)*(?:(?:srun|nohup|mpirun) (?:\S+ )*?)?(?:\S*/)?{_LAUNCHER} +\S.*)"
)
_COMMAND_HINT = rf"{_LAUNCHER} .*(?:--\w|\w=|\\$)"
HINT = f"{_COMMAND_HINT}|{_ANCHOR}"
_KEY = r"[A-Za-z_][\w./-]{0,80}(?: [\w()/-]{1,40}){0,3}"
_ROW = rf"^(\s*(?:[-*>|] *|--)?)({_KEY})\s*(?::|=|\.{{3,}})(.*)$"
_INSIDE = rf"^\s*(?:[-*>|] *|--)?{_KEY}\s*(?::|=|\.{{3,}})|^\s+\S|^\s*[-'\"\])}}]"
# These hold settings whatever their names, while a dict may be a record.
_OF_SETTINGS = r"Namespace|\w{0,40}(?:Arguments|Args|Config|Options)"
_OPENER = rf"\b(?:{_OF_SETTINGS}|\w{{0,40}}Dict|dict)\(|\{{\s*(?:['\"]|$)"
_PAIR = (
    r"\b([A-Za-z_][\w.-]{0,60}(?: (?:size|rate|decay))?) ?[:=] ?(\[[^\]]*\]"
    r"|[^\s,;|:=]+)(?=[\s,;|]|$)"
)
_QUOTED = r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\""
_MEASURED = rf"(?i)(?:^|[ _/])(?:{words.pattern('loss', 'accuracy', 'perplexity')})$"
# DeepSpeed lists its own internals, whose names would hide the user's.
_INTERNALS = r"config\.py:\d+:print"
# The right side of an assignment in quoted source code.
_CODE = r"\bself\.|\bargs\.\w+(?:$|[ ,)])| if .* else |^\w+\.(?:size\(|shape\b)"
# A row of a printed model, such as `(bn): BatchNorm2d(64, momentum=0.1)`.
_LAYER = r"^\s*\([\w-]+\): (?:\d+ x )?\w+\("
LONGEST = 2_000
# How many rows of a dump may come before the first name that gives it away.
_UNANCHORED = 100
_FEWEST_ROWS = 3
# Past this many, they are some loop's output and no settings.
_MOST_DUMPS = 2_000


class Dump(NamedTuple):
    line: int
    last_line: int
    settings: dict[str, Any]
    command: str | None = None


class DumpFinder:
    def __init__(self, open_rows: list[tuple[int, str]] | None = None) -> None:
        # The rows in which the last block ended, if a dump may go on from them.
        self.open_rows = [(line, text) for line, text in open_rows or ()]
        self._looked = 0

    def find(self, block: Block) -> Iterator[Dump]:
        """A dump that goes on in the next block is then given again, whole."""
        if block.cut:
            block = block.take(np.arange(len(block) - 1))
        if not len(block) or self._looked > _MOST_DUMPS:
            return
        text, line = block.text, block.line
        if self.open_rows and self.open_rows[-1][0] + 1 == line[0]:
            lines, texts = zip(*self.open_rows, strict=True)
            text = pa.concat_arrays([pa.array(texts, pa.string()), text])
            line = np.concatenate([lines, line])
        rows, done = _Rows(text, line), 0
        found = matching(text, HINT)
        for row in np.delete(found, matching(text.take(found), _LAYER)).tolist():
            if row >= done and self._looked <= _MOST_DUMPS:
                self._looked += 1
                start, done = rows.around(row, done)
                if not len(matching(text[start:done], _INTERNALS)):
                    yield from _dumps(rows.messages(start, done), int(line[start]))
        self.open_rows = []
        last = len(line) - 1
        if line[last] == block.next_line - 1 and rows.may_go_on(last):
            start = rows.around(last, 0 if done > last else max(0, last - _UNANCHORED))[0]
            if done > last or last - start < _UNANCHORED:
                texts_left = text[start:].to_pylist()
                self.open_rows = list(zip(line[start:].tolist(), texts_left, strict=True))


class _Rows:
    """Messages by row, worked out a page at a time since few are ever wanted."""

    _PAGE = 64

    def __init__(self, text: pa.StringArray, line: Ints) -> None:
        self._text = text
        self._line = line
        self._pages: dict[int, list[str]] = {}

    def message(self, row: int) -> str:
        page, place = divmod(row, self._PAGE)
        if page not in self._pages:
            rows = self._text.slice(page * self._PAGE, self._PAGE)
            self._pages[page] = without_heads(rows).to_pylist()
        return self._pages[page][place]

    def messages(self, start: int, end: int) -> list[str]:
        return [self.message(row) for row in range(start, end)]

    def may_go_on(self, row: int) -> bool:
        message = self.message(row)
        return bool(re.match(_INSIDE, message[:300])) or message.endswith(("(", "{", ",", "\\"))

    def around(self, row: int, floor: int) -> tuple[int, int]:
        start, end = row, row + 1
        while start > max(floor, row - LONGEST) and self._continues(start):
            start -= 1
        while end < min(len(self._line), row + LONGEST) and self._continues(end):
            end += 1
        return start, end

    def _continues(self, row: int) -> bool:
        if self._line[row - 1] + 1 != self._line[row]:
            return False
        if self.message(row - 1).endswith((",", "\\")) or re.match(
            _INSIDE, self.message(row)[:300]
        ):
            return True
        # Another process may have written in the middle of a pretty-printed dict.
        following = range(row + 1, min(row + 8, len(self._line)))
        return any(re.match(r" +'\w+': ", self.message(later)) for later in following)


def _dumps(messages: list[str], first_line: int) -> Iterator[Dump]:
    listed: list[tuple[int, str]] = []
    row = 0
    while row < len(messages):
        if re.match(_LAYER, messages[row]):
            row += 1
            continue
        found = _command(messages, row) or _bracketed(messages, row) or _pairs(messages, row)
        if found is None:
            listed.append((first_line + row, messages[row]))
            row += 1
            continue
        if found.settings:
            yield found._replace(line=first_line + row, last_line=first_line + found.last_line)
        row = found.last_line + 1
    if dump := _listed(listed):
        yield dump


def _command(messages: list[str], row: int) -> Dump | None:
    match = re.match(_COMMAND, messages[row][:20_000])
    if not match or re.search(r" -c | pip |launcher\.launch", match[1]):
        return None
    command, last = match[1], row
    while command.endswith("\\") and last + 1 < len(messages):
        last += 1
        command = f"{command[:-1].rstrip()} {messages[last].strip()}"
    try:
        return Dump(row, last, parse_command(command), command)
    except RunlakeError:
        return None


def _bracketed(messages: list[str], row: int) -> Dump | None:
    opener = re.search(_OPENER, messages[row])
    if not opener:
        return None
    before = messages[row][: opener.start()]
    if re.match(r"\s+\S|\s*- |\w+=$", before) and re.match(_ROW, before) and opener[0][-1] in "'\"":
        return None  # the value of one row in a list
    parts, depth = [], 0
    for last in range(row, len(messages)):
        if last > row and opener[0] == "{'" and not messages[last].startswith(" "):
            continue
        parts.append(messages[last][opener.start() if last == row else 0 :])
        bare = re.sub(_QUOTED, "", parts[-1])
        depth += sum(map(bare.count, "({[")) - sum(map(bare.count, ")}]"))
        if depth <= 0:
            break
    text = "\n".join(parts)
    nothing = Dump(row, last, {}) if len(parts) > 1 else None
    if depth > 0 or not re.search(_ANCHOR, text):
        return nothing
    try:
        settings, _ = parse_python_at(text, 0)
    except RunlakeError:
        return nothing
    if not isinstance(settings, dict):
        return None
    if not re.match(_OF_SETTINGS, opener[0]) and any(starmap(_is_measured, settings.items())):
        return None
    assigned = re.fullmatch(r"(\w+) = ", before)
    return Dump(row, last, {assigned[1]: settings} if assigned else settings)


def _pairs(messages: list[str], row: int) -> Dump | None:
    """`lr=0.1, batch_size=32, epochs=10` on one line."""
    message = messages[row]
    goes_on = re.fullmatch(r"\s+\w+=[^\s,=]+(?:, \w+=[^\s,=]+)+,?", message[:1_000])
    if len(message) > 5_000 or not (goes_on or len(re.findall(_ANCHOR, message)) > 1):
        return None
    settings = {key: _value(value) for key, value in re.findall(_PAIR, message)}
    too_few = len(settings) < _FEWEST_ROWS and not goes_on
    if too_few or any(_is_measured(*item) for item in settings.items()):
        return None
    return Dump(row, row, settings)


def _listed(rows: list[tuple[int, str]]) -> Dump | None:
    settings: dict[str, Any] = {}
    parents: list[tuple[int, str]] = []
    lines: list[int] = []
    for line, message in rows:
        match = re.match(_ROW, message[:2_000])
        if not match or re.fullmatch(r"(?i)warning|error|note|nohup|wandb|https?", match[2]):
            continue
        indent, key, text = len(match[1]), match[2], match[3].lstrip(":").strip(" \t|")
        text = re.sub(r"^(?:int|float|str|bool) = ", "", text)
        parents = [parent for parent in parents if parent[0] < indent]
        if not text:
            # A title such as "Configuration:" is no part of the names.
            if lines or not re.search(r"(?i)config|arg|param|setting|option", key):
                parents.append((indent, key))
            continue
        text = re.split(r"\s\[default: |\s+# |\.\.(?:default|updated)$", text)[0].rstrip(". \t")
        value = _value(text)
        counts = re.fullmatch(r"(?i)(?:epoch|step|iter\w*) \d.*", key)
        if (
            counts
            or re.search(_CODE, text)
            or _is_measured(key, value)
            or re.search(r"\d[ ,|]+\w+ ?[:=] ?-?\d", text)
        ):
            continue
        settings[".".join([*(name for _, name in parents), key])] = value
        lines.append(line)
    if len(settings) < _FEWEST_ROWS or not any(re.search(_ANCHOR, f"{key}:") for key in settings):
        return None
    return Dump(lines[0], lines[-1], settings)


def _value(text: str) -> Any:
    grouped = re.fullmatch(r"\d{1,3}(?:,\d{3})+", text)
    return parse_value(text.replace(",", "") if grouped else text.rstrip(","))


def _is_measured(key: object, value: object) -> bool:
    if not isinstance(value, float) or not re.search(_MEASURED, name := str(key)):
        return False
    return is_outcome(name) and not may_be_loss_parameter(name)
