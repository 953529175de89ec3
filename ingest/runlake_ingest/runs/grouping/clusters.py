"""A run while its parts are being gathered, and when that is done."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import NamedTuple

from runlake_ingest.model.facts import Doubt
from runlake_ingest.model.parts import Outline
from runlake_ingest.runs import evidence
from runlake_ingest.runs.generations import Member, generations, in_order, placement_doubts
from runlake_ingest.runs.paths import output_folder, stem_of

# Of a cluster with hundreds of checkpoints, so many are compared with another's.
_COMPARED = 20


class Match(NamedTuple):
    """A folder or file that fits the user's pattern."""

    # For a file, without its extension.
    path: str
    fields: Mapping[str, str]


class Group(NamedTuple):
    # The tracker's id, or the run's location and its place there: what `run_id` is made from.
    identity: str
    # In the order they were written.
    members: list[Member]
    # Whether the run is a whole folder rather than a file among others.
    is_folder: bool
    match: Match | None = None
    # For each file, what it holds and why it is in this run.
    evidence: Mapping[str, str] = MappingProxyType({})
    doubts: tuple[Doubt, ...] = ()
    # Copies, downloads and notebooks that only show again what its own logs hold.
    repeats: frozenset[Member] = frozenset()


@dataclass(eq=False)
class Cluster:
    """Parts that belong together, unless several runs used their place in turn."""

    identity: str
    folder: str
    # What tells it from other loose logs in its folder.
    stem: str = ""
    members: list[Member] = field(default_factory=list)
    # Other clusters may have these too.
    configs: list[Member] = field(default_factory=list)
    # A whole output folder, which takes in the logs and configs that lie in it.
    is_output: bool = False
    is_folder: bool = False
    # It is one of several runs that its files hold.
    is_one_of_several: bool = False
    match: Match | None = None
    reasons: dict[Member, str] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    repeats: frozenset[Member] = frozenset()

    def everything(self) -> list[Member]:
        return in_order(list(dict.fromkeys((*self.members, *self.configs))))

    def trackers(self) -> set[str]:
        places = (member.outline.place for member in self.members)
        return {place.tracker_id for place in places if place.tracker_id and not place.evaluates}

    def curves(self) -> list[Member]:
        return [member for member in self.members if member.outline.main_curve]

    def logs(self) -> list[Member]:
        """The parts with a curve, of training or of evaluations."""
        return [
            member
            for member in self.members
            if member.outline.main_curve or member.outline.openings or member.outline.short_losses
        ]

    def formats(self) -> set[str]:
        """Those of its logs."""
        return {member.format for member in self.logs()}

    def has_points(self) -> bool:
        return any(member.outline.points for member in self.members)

    def is_notebook(self) -> bool:
        return all(member.is_notebook for member in self.members)

    def add_config(self, config: Member, reason: str) -> None:
        self.configs.append(config)
        self.reasons[config] = reason

    def absorb(self, other: Cluster, reason: str) -> None:
        if other.trackers() and not self.trackers() and self.match is None:
            self.identity = other.identity
        self.reasons |= dict.fromkeys(other.members, reason) | other.reasons
        self.members += other.members
        self.configs += other.configs
        self.doubts += other.doubts
        self.repeats |= other.repeats
        other.members, other.configs = [], []

    def absorb_repeat(self, other: Cluster, reason: str) -> None:
        self.repeats |= {*other.members, *other.configs}
        self.absorb(other, reason)

    def in_turn(self) -> list[Cluster]:
        """A cluster for each run that used this one's place."""
        if self.match or self.trackers():
            return [self]
        if self.is_output:
            runs = [(run, list[Member]()) for run in generations(self.members + self.configs)]
        else:
            shared = [
                c for c in self.configs if c.outline.place.role not in ("companion", "failure")
            ]
            *earlier, last = generations(self.members)
            runs = [*((run, list(shared)) for run in earlier), (last, self.configs)]
        if len(runs) == 1:
            return [self]
        in_turn = [members for members, _ in runs]
        return [
            replace(
                self,
                identity=f"{self.identity}#{number}" if number else self.identity,
                members=members,
                configs=configs,
                is_one_of_several=True,
                reasons=self.reasons | _reason_for_cut(members, number),
                doubts=[*self.doubts, *placement_doubts(members, in_turn)],
            )
            for number, (members, configs) in enumerate(runs)
        ]


def _reason_for_cut(members: list[Member], number: int) -> dict[Member, str]:
    opening = [member for member in members if member.outline.points][:1] if number else []
    return dict.fromkeys(opening, "starts afresh after an earlier run in the same place")


def living(clusters: Iterable[Cluster]) -> list[Cluster]:
    """Those that no other has absorbed."""
    return [cluster for cluster in clusters if cluster.members]


def folder_of(member: Member) -> str:
    return output_folder(member.outline.place.folder or posixpath.dirname(member.path))


def stem_in(member: Member) -> str:
    place = member.outline.place
    if place.stem is not None:
        return place.stem.lower()
    return "" if place.folder else stem_of(member.path)


def curve_pairs(a: Cluster, b: Cluster) -> list[tuple[Outline, Outline]]:
    theirs = b.curves()[:_COMPARED]
    return [(x.outline, y.outline) for x in a.curves()[:_COMPARED] for y in theirs]


def have_rival_ids(a: Cluster, b: Cluster) -> bool:
    """One tracker's ids tell its runs apart; two trackers can watch one run."""
    ids = a.trackers() | b.trackers()
    return len({tracker.partition(":")[0] for tracker in ids}) < len(ids)


def compatible(a: Cluster, b: Cluster) -> bool:
    """Nothing speaks against their being one run."""
    if have_rival_ids(a, b):
        return False
    pairs = curve_pairs(a, b)
    return not pairs or not all(evidence.unrelated(x, y) for x, y in pairs)


def agree(a: Cluster, b: Cluster) -> bool:
    return any(evidence.agree(x, y) for x, y in curve_pairs(a, b))


def at_other_times(a: Cluster, b: Cluster) -> bool:
    pairs = curve_pairs(a, b)
    return bool(pairs) and all(evidence.at_other_times(x, y) for x, y in pairs)


def simultaneous(a: Cluster, b: Cluster) -> bool:
    return any(evidence.simultaneous(x, y) for x, y in curve_pairs(a, b))
