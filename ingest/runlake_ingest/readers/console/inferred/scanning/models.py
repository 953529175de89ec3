"""The lines at which a script that compares models says which one it is at."""

import re
from typing import NamedTuple

from runlake_ingest.readers.console.lines.cleaning import Block
from runlake_ingest.readers.console.lines.prefixes import without_heads
from runlake_ingest.vocabulary import words

_FAMILY = words.pattern("model_family", "network", gap="[ _-]?")
# With the rest of its word, as in `price_RandomForestRegressor`, but not as a part of a path.
_MODEL = rf"(?i)(?<![\w/\\.])(?:\w+_)?(?:{_FAMILY})\w*(?![\w/\\]|\.\w)"
_SUFFIX = f"(?:{words.pattern('model_suffix')})$"
_LONGEST = 400


class Mention(NamedTuple):
    line: int
    # The same for all spellings of one model.
    name: str
    spelling: str


def is_network(spelling: str) -> bool:
    return re.search(f"(?i){words.pattern('network')}", spelling) is not None


def mentions(block: Block) -> list[Mention]:
    rows = block.matching(f"(?i){_FAMILY}")
    texts = without_heads(block.text.take(rows)).to_pylist()
    names: dict[str, str] = {}
    found = []
    for line, text in zip(block.line[rows].tolist(), texts, strict=True):
        spellings = re.findall(_MODEL, text) if len(text) <= _LONGEST else []
        models = {re.sub(_SUFFIX, "", words.squashed(spelling)) for spelling in spellings}
        if len(models) == 1:
            found.append(Mention(line, names.setdefault(models.pop(), spellings[0]), spellings[0]))
    return found
