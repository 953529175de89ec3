"""Where a log prints a model's inputs and answers, under titles such as `Question:`."""

from collections import Counter as Tally
from typing import NamedTuple

import pyarrow.compute as pc

from runlake_ingest.model import sets
from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.prefixes import without_heads
from runlake_ingest.readers.console.lines.redraws import matching
from runlake_ingest.vocabulary import words

_TITLE = rf"(?i:(?:\b|_)(?:{words.pattern('sample_title')})[ #]*\d*[\]*]*:)"
_OPENS = rf"^\W*(?:[A-Za-z]+ )?{_TITLE}"
_RUNNING_TEXT = r"(?:\b[A-Za-z’']+,? ){5}"


class Samples(NamedTuple):
    titles: Ints
    # How many there are, by the commonest title.
    number: int
    # The lines of running text, other than titles.
    text: Ints


def samples_in(block: Block) -> Samples:
    rows = block.matching(_TITLE)
    messages = without_heads(block.text.take(rows))
    opening = matching(messages, _OPENS)
    if not len(opening):
        return Samples(opening, 0, opening)
    rows = rows[opening]
    titles = pc.replace_substring_regex(messages.take(opening), r"[ #\d]*:.*", "").to_pylist()
    text = sets.difference(block.matching(_RUNNING_TEXT), rows)
    return Samples(block.line[rows], max(Tally(titles).values()), block.line[text])
