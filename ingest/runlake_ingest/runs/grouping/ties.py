"""Keys by which parts in unrelated folders may prove to be of one run.

A tie is a digest and a side. Two parts are tied if their digests are equal and their sides differ
or are empty, so that the runs of a sweep, which are all on one side, do not tie each other.
"""

import hashlib
import posixpath
from collections.abc import Iterator

from runlake_ingest.runs import evidence
from runlake_ingest.runs.generations import Member
from runlake_ingest.runs.grouping import copies
from runlake_ingest.runs.grouping.clusters import folder_of
from runlake_ingest.runs.grouping.joins import echo_mark, save_mark
from runlake_ingest.runs.grouping.results import evaluated_folder
from runlake_ingest.runs.paths import is_of_a_save


def ties_of(member: Member) -> Iterator[str]:
    for key, side in _keys(member):
        digest = hashlib.blake2b(key.encode(errors="replace"), digest_size=4).hexdigest()
        yield f"{digest}:{side}"


class Ties:
    """`ties_of`, worked out once for each part, since planning asks before and after grouping."""

    def __init__(self) -> None:
        # Each with its part, which so keeps its `id`.
        self._known: dict[tuple[str, int], tuple[Member, list[str]]] = {}

    def of(self, member: Member) -> list[str]:
        key = member.path, id(member.outline)
        if key not in self._known:
            self._known[key] = member, list(ties_of(member))
        return self._known[key][1]


def are_tied(side: str, other: str) -> bool:
    return side != other or not side


def _keys(member: Member) -> Iterator[tuple[str, str]]:
    part = member.outline
    if part.place.tracker_id:
        yield part.place.tracker_id, ""
    if part.place.evaluates:
        yield posixpath.basename(evaluated_folder(member)), "scores"
    else:
        yield posixpath.basename(folder_of(member)), "folder"
    for mark in evidence.marks(part):
        yield mark, member.format.replace(" ", "_")
    for mark in copies.marks(member):
        yield mark, ""
    if part.first_time and part.openings:
        yield echo_mark(member), ""
    if part.main_curve and is_of_a_save(member.path, part.main_curve.last_step):
        yield save_mark(member), ""
