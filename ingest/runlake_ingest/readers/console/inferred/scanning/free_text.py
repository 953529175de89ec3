"""Text that a record prints among its numbers, as in `step=5 speaker=ann loss=0.3`."""

import re
from collections import defaultdict
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.text.search import found_in
from runlake_ingest.vocabulary import words

_COUNT = rf"(?i)\b{terms.BEFORE_COUNT}\d+"
_RECORD = rf"{_COUNT}.*\d\.\d"
_TEXT = r"""(?:"[^"]*"|'[^']*'|[^\s,|'"]+)"""
# The text must end where a cell does or the next name begins, and so be no name itself.
_FIELD = re.compile(
    rf"""\b([A-Za-z][A-Za-z0-9_]*)['"]? ?[:=] *({_TEXT})"""
    r"(?<![:=])(?= *(?:[,|}]|$)| +[A-Za-z][\w/]*(?: ?[:=]| -?\d))"
)
_HINT = r"[A-Za-z]['\"]? ?[:=] *(?:[^\s\d.+-]|\d+[A-Za-z_-]+[A-Za-z])"
_SAMPLE_RECORDS = 100
# Fewer may be phases, tasks or models, which tell series apart.
_MANY_WORDINGS = 12
_NEARLY_ALL = 0.9


class _Printed(NamedTuple):
    wording: str
    counts: tuple[str, ...]


class FreeText:
    """With it, hardly two records would have one shape, and no line would seem to repeat."""

    def __init__(self) -> None:
        self._names: set[str] = set()

    def removed(self, lines: pa.StringArray, kinds: pa.StringArray) -> pa.StringArray:
        """`kinds` has each of the lines that differ in more than digits."""
        if not self._names and not _may_hold_text(kinds):
            return lines
        is_record = pa.array(found_in(lines, _RECORD))
        records = lines.filter(is_record)
        if len(records) >= _MANY_WORDINGS:
            self._learn(records[:_SAMPLE_RECORDS].to_pylist())
        if not self._names or not len(records):
            return lines
        field = rf"""['"]?\b(?:{"|".join(sorted(self._names))})['"]? ?[:=] *{_TEXT}"""
        plain = pc.replace_substring_regex(records, field, "|")
        return pc.replace_with_mask(lines, is_record, plain)

    def _learn(self, records: list[str]) -> None:
        fields: dict[str, list[_Printed]] = defaultdict(list)
        for record in records:
            for name, text in _FIELD.findall(record):
                wording = re.sub(r"[\W\d_]+", " ", text).strip()
                if wording and not re.search(r"\d\.\d", text):
                    fields[name].append(_Printed(wording, tuple(re.findall(_COUNT, record))))
        self._names.update(name for name, printed in fields.items() if _is_free(name, printed))


def _may_hold_text(kinds: pa.StringArray) -> bool:
    if len(kinds) < _MANY_WORDINGS:
        return False
    with_text = kinds.filter(found_in(kinds, _HINT))
    return len(with_text) >= _MANY_WORDINGS and bool(found_in(with_text, _RECORD).any())


def _is_free(name: str, printed: list[_Printed]) -> bool:
    """Several texts at one step, such as the classes of a score, name what was measured."""
    least = _NEARLY_ALL * len(printed)
    return (
        not words.split_in(name)
        and len({each.wording for each in printed}) >= _MANY_WORDINGS
        and len({each.counts for each in printed}) >= least
        and sum(not words.split_in(each.wording) for each in printed) >= least
    )
