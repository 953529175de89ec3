"""Rows of printed tables, rewritten as plain lines of names and numbers."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.model import sets
from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.readers.console.inferred.statements.terms import COUNTER_WORDS, EPOCH_WORDS
from runlake_ingest.readers.console.lines.redraws import matching
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, measure_of

_LIST = r"\[[-+\d.e, ]*\d[. ]*\]"
_CELL = (
    r"(?:[-+]?\d[\d.,:/]*(?:e[-+]?\d+)?(?: *%|[A-Za-z]{1,2}| +(?:m?s|sec|min)\b)?\*?"
    r"|\d+[hm] ?\d+[ms]|nan|-?inf|-+|N/A"
    rf"|None|No log|{_LIST})"
)
_BETWEEN = r"[\s|│┃,;&]"
_SPLIT = f"all|{words.pattern(*words.SPLITS)}"
# What marks some rows, such as the best so far.
_FLAG = rf"(?:\*+|[✓✔★⭐✅←<-]+|{words.pattern('row_flag')})"
TABLE_ROW = (
    rf"(?i)^{_BETWEEN}*(?:(?:{_SPLIT}){_BETWEEN}+)?{_CELL}(?:{_BETWEEN}+(?:{_CELL}|{_SPLIT}))+"
    rf"(?:(?:{_BETWEEN}+{_FLAG})*{_BETWEEN}*$|: +\d+%\|)"
)
_TABLE_HEAD = rf"(?i)(?:{terms.MEASURES}|\b(?:{COUNTER_WORDS})\b)"
_NOT_A_HEAD = r"[:=] *-?\d|(?:^|\s)\d+\.\d+(?:\s|$)|^.{400}"
_MOST_HEADS = 4
# A header stands this near above its first row, which may be in the next block.
HEADER_ROWS = 3


class Tables:
    """Remembers header rows, and puts their names before the cells of later rows."""

    def __init__(self) -> None:
        self._heads: list[str] = []
        # The header of the latest row, which lines that only look like headers must not push out.
        self._in_use: list[str] = []
        self._names: dict[tuple[str, int, bool], list[str] | None] = {}

    def named(self, lines: pa.StringArray) -> pa.StringArray:
        rows = matching(lines, TABLE_ROW)
        above = np.append(rows, len(lines))[:, None] - np.arange(1, HEADER_ROWS + 1)
        above = sets.difference(above[above >= 0], rows)
        heads = above[matching(lines.take(above), _TABLE_HEAD)]
        texts = (re.sub(r": +\d+%\|.*", "", text) for text in lines.take(heads).to_pylist())
        head_at = {
            row: text
            for row, text in zip(heads.tolist(), texts, strict=True)
            if not re.search(_NOT_A_HEAD, text)
        }
        row_at = dict(zip(rows.tolist(), lines.take(rows).to_pylist(), strict=True))
        changed = np.zeros(len(lines), bool)
        rewritten = []
        for row in sorted(head_at.keys() | row_at.keys()):
            if row not in row_at:
                others = [head for head in self._heads if head != head_at[row]]
                self._heads = [head_at[row], *others][:_MOST_HEADS]
                tops_rows = any(row + 1 + gap in row_at for gap in range(HEADER_ROWS))
                if tops_rows and "%|" in lines[row].as_py():
                    changed[row] = True
                    rewritten.append("")
            elif self._heads and (text := self._row(row_at[row])):
                changed[row] = True
                rewritten.append(text)
        if not rewritten:
            return lines
        return pc.replace_with_mask(lines, pa.array(changed), pa.array(rewritten, pa.string()))

    def _row(self, text: str) -> str | None:
        text, *bar = re.split(r": +(?=\d+%\|)", text, maxsplit=1)
        if bar and not bar[0].startswith("100%"):
            return " "
        cells = _cells(text)
        for head in (*self._heads, *self._in_use):
            shape = head, len(cells), bool(words.split_in(cells[0]))
            if shape not in self._names:
                self._names[shape] = _names(*shape)
            if names := self._names[shape]:
                self._in_use = [head]
                pairs = zip(names, cells, strict=True)
                return " | ".join(
                    f"{name}: {cell}"
                    if re.search(r"(?i)\d|nan|inf", cell)
                    else cell.replace("all", "val")
                    for name, cell in pairs
                )
        return None


def _cells(row: str) -> list[str]:
    row = re.sub(r"(?<=\d) +(?=%|(?:m?s|sec|min)\b)", "", row.replace("No log", "-"))
    row = re.sub(rf"(?i)(?:{_BETWEEN}+(?!-+(?:{_BETWEEN}|$)){_FLAG})+{_BETWEEN}*$", "", row)
    # Commas may also stand within numbers.
    comma = ", " if " " in row or "\t" in row else ","
    cells = re.findall(rf"{_LIST}|\d+[hm] \d+[ms]|(?:(?!{comma})[^\s|│┃;&])+", row)
    return [cell.rstrip(",") for cell in cells]


def _names(head: str, count: int, has_split: bool) -> list[str] | None:
    # One bracket may span several columns: `Box(P  R  mAP)`.
    head = re.sub(r"\w+\(([^()]*\s\s[^()]*)\)", r"\1", head.strip(" \t#|│┃"))
    joined = re.findall(
        rf"(?i)(?:(?:{words.pattern(*words.SPLITS, 'opens_a_name')})\.? )?[^\s|,;]+(?: \(\S+\))?",
        head,
    )
    ways = [
        re.split(r"\s*[|│┃,;\t]\s*", head),
        re.split(r"\s*[|│┃\t]\s*|\s\s+", head),
        re.findall(r"[^\s|│┃,;]+", head),
        joined,
    ]
    if has_split:
        ways += [["split", *way] for way in ways]
    ways += [way[:-1] for way in ways if words.has(way[-1], "best", "remark")]
    names = next((way for way in ways if len(way) == count and all(way)), None)
    if names and names[:2] == ["E", "#"]:
        # spaCy: the losses are the training's, and the scores after them are of the dev set.
        losses = [name for name in names[2:] if name.startswith("LOSS")]
        return ["epoch", "step", *losses, *(f"dev | {name}" for name in names[2 + len(losses) :])]
    if not names or re.fullmatch(f"(?i){EPOCH_WORDS}", names[0]):
        return names
    measures = [measure_of(name) for name in names]
    # Without a counter or a split, a column named loss is as likely one of a dataset.
    only_scores = Measure.SCORE in measures and Measure.LOSS not in measures
    of_training = terms.has_counter(head) or words.split_in(head) or has_split or only_scores
    return names if of_training and max(measures) >= Measure.VAGUE else None
