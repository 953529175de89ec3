"""Decide which files make a run: one pure function over the outlines of parts."""

from collections.abc import Collection, Iterable, Mapping

from runlake_ingest.files.tree import Tree
from runlake_ingest.runs.generations import Member
from runlake_ingest.runs.grouping import copies, folders, jobs, joins, patterns, results
from runlake_ingest.runs.grouping.clusters import Cluster, Group, living
from runlake_ingest.runs.grouping.signs import sign_of_a_run

__all__ = ["Group", "group_into_runs"]


def group_into_runs(
    members: Iterable[Member],
    tree: Tree,
    named: Collection[str] = (),
    run_patterns: Mapping[str, str] | None = None,
) -> list[Group]:
    """`tree` has every known file, `named` those that the user picked, and `run_patterns` the
    user's pattern for each source folder."""
    ordered = sorted(members, key=lambda m: (m.path, m.outline.slot, m.outline.index))
    matched, rest = patterns.match(ordered, run_patterns or {})
    scores = [member for member in rest if member.outline.place.evaluates]
    placed = folders.by_folder([m for m in rest if not m.outline.place.evaluates], tree, named)
    clusters = [*matched, *placed]
    clusters += folders.by_folder(results.join(scores, clusters), tree, named)
    clusters = [run for cluster in clusters for run in cluster.in_turn()]
    joins.join_saves(clusters)
    copies.join_copies(living(clusters))
    copies.join_downloads(living(clusters))
    joins.join_echoes(living(clusters))
    joins.join_equal_curves(living(clusters))
    jobs.join_into_jobs(living(clusters), tree)
    joins.join_namesakes(living(clusters))
    copies.doubt_equal_runs(living(clusters))
    groups = (_as_run(cluster, tree, named) for cluster in living(clusters))
    return [group for group in groups if group is not None]


def _as_run(cluster: Cluster, tree: Tree, named: Collection[str]) -> Group | None:
    members = cluster.everything()
    signs = {member: sign_of_a_run(member, tree, named) for member in members}
    if not any(signs.values()) and cluster.match is None:
        return None
    evidence = {
        member.path: "; ".join(filter(None, (sign, cluster.reasons.get(member)))) or "settings"
        for member, sign in signs.items()
    }
    return Group(
        cluster.identity,
        members,
        cluster.is_folder,
        cluster.match,
        evidence,
        tuple(dict.fromkeys(cluster.doubts)),
        cluster.repeats,
    )
