"""Paragraphs, as in a dataset of abstracts or of word problems. Their numbers are no metrics."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from runlake_ingest.model.points import Mask
from runlake_ingest.readers.console.inferred.statements import terms
from runlake_ingest.text.search import found_in
from runlake_ingest.vocabulary import words

# A print may be a whole sentence, but is seldom longer than this.
_SHORTEST_BYTES = 200
# The header of a wide table has many words in a row too.
_SENTENCE = rf"(?:[A-Za-z']+,? ){{4}}(?:{words.pattern('link')}) (?:[A-Za-z']+,? ){{2}}"
_NEXT_SENTENCE = r"[.?!]\s+[A-Z][a-z ]"
_RARE = 3


def are_prose(alike: pa.DictionaryArray) -> Mask:
    """For each kind of line. A record that also prints a paragraph is none."""
    kinds = alike.dictionary
    is_rare = np.bincount(alike.indices.to_numpy(), minlength=len(kinds)) < _RARE
    found: Mask = is_rare & (pc.binary_length(kinds).to_numpy() >= _SHORTEST_BYTES)
    if found.any():
        long = kinds.filter(found)
        found[found] = found_in(long, _SENTENCE) & found_in(long, _NEXT_SENTENCE)
    if found.any():
        found[found] = ~found_in(kinds.filter(found), terms.RECORD_BESIDE_TEXT)
    return found
