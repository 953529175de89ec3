"""Records that follow a print which left its line open, as in `Loading...Epoch 1 loss 0.9`."""

import re

import numpy as np

from runlake_ingest.model.points import Ints
from runlake_ingest.readers.console.lines.redraws import RECORD_OPENING
from runlake_ingest.readers.console.templates.shapes import REAL_MARK, WHOLE_MARK
from runlake_ingest.vocabulary import words

_RECORD = rf"(?i){RECORD_OPENING}{WHOLE_MARK}.*{REAL_MARK}"
# Words that end in a space or a mark, such as `[Test]`, belong to the record.
_OPEN_PRINT = rf"[^{WHOLE_MARK}{REAL_MARK}]*[^\s{WHOLE_MARK}{REAL_MARK}\[\]()<>|:=#*_/-]"
_COMMONEST = 8
_FEW_LINES = 2


def without_open_prints(shapes: list[str], counts: Ints) -> list[str]:
    """The shapes, with a rare one that only ends in a common record's shape replaced by that."""
    commonest = np.argsort(-counts, kind="stable")[:_COMMONEST].tolist()
    records = {shapes[code]: counts[code] for code in commonest if re.match(_RECORD, shapes[code])}
    endings, plain = tuple(records), list(shapes)
    for code, shape in enumerate(shapes if records else ()):
        for record in records if shape.endswith(endings) else ():
            opening = shape.removesuffix(record)
            is_rare = counts[code] <= min(_FEW_LINES, records[record]) or opening.endswith("...")
            if opening != shape and is_rare and _is_open_print(opening):
                plain[code] = record
    return plain


def _is_open_print(text: str) -> bool:
    """One word may qualify the record, as in `TestEpoch 5`."""
    qualifies = text.isalpha() and (words.split_in(text) or words.has(text, "best"))
    return not qualifies and re.fullmatch(_OPEN_PRINT, text) is not None
