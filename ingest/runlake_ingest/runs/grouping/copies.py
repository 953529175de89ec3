"""Files that someone made from a run's log: copies, and downloads of TensorBoard's charts."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from runlake_ingest.model.facts import Doubt
from runlake_ingest.runs import evidence, histories
from runlake_ingest.runs.generations import Member
from runlake_ingest.runs.grouping.clusters import Cluster, have_rival_ids

# What file managers, browsers and Jupyter add to the name of a copy.
_COPY = re.compile(r"(?i)[ _-]+(?:copy|backup)(?: ?\d+)?(?=[./]|$)| \(\d+\)(?=[./]|$)")
# A logger writes the scalars of one step within this time.
_MOMENT_SECONDS = 0.05
_EQUAL = (
    "it has the same values as {}, and was taken for a rerun with one seed; if it is a copy, "
    "`runlake rm` removes it"
)


def join_copies(clusters: list[Cluster]) -> None:
    """Equal values alone may be a rerun with one seed, so the name too must show a copy."""
    originals: dict[str, tuple[Member, Cluster]] = {}
    logs = _first_logs(clusters)
    for log, cluster in sorted(logs, key=lambda held: len(held[0].path)):
        if mark := _copy_mark(log):
            original, host = originals.setdefault(mark, (log, cluster))
            is_whole = _extent(host) == _extent(cluster)
            if original.path != log.path and is_whole and not have_rival_ids(host, cluster):
                host.absorb_repeat(cluster, f"a copy of {posixpath.basename(original.path)}")


def doubt_equal_runs(clusters: list[Cluster]) -> None:
    """Nothing shows them to be copies, but if they are, every mean counts them twice."""
    firsts: dict[str, tuple[Member, Cluster]] = {}
    logs = _first_logs(clusters)
    for log, cluster in sorted(logs, key=lambda held: (len(held[0].path), held[0].path)):
        if mark := _values_mark(log):
            first, other = firsts.setdefault(mark, (log, cluster))
            is_open = not (log.outline.pins or first.outline.pins or have_rival_ids(other, cluster))
            if first.path != log.path and is_open:
                cluster.doubts.append(Doubt("run", _EQUAL.format(first.path)))


def join_downloads(clusters: list[Cluster]) -> None:
    """A download names neither run nor key, but it has the event file's own wall times."""
    downloads = [c for c in clusters if not c.match and all(map(_is_download, c.members))]
    if not downloads:
        return
    logs: dict[str, list[tuple[Member, Cluster]]] = defaultdict(list)
    for cluster in clusters:
        for member in cluster.members:
            for mark in _moments(member) if member.reader == "tensorboard" else ():
                logs[mark].append((member, cluster))
    for download in downloads:
        hosts = {
            host: log
            for chart in download.members
            for mark in _moments(chart)
            for log, host in logs.get(mark, ())
            if _is_cut_from(chart, log)
        }
        if len(hosts) == 1 and not _clashes(download, *hosts):
            [(host, log)] = hosts.items()
            host.absorb_repeat(
                download, f"a chart with the times of {posixpath.basename(log.path)}"
            )


def marks(member: Member) -> Iterator[str]:
    """A copy or a download shares one of these with its log."""
    yield from filter(None, (_copy_mark(member), _values_mark(member)))
    if member.reader == "tensorboard" or _is_download(member):
        yield from _moments(member)


def _first_logs(clusters: list[Cluster]) -> list[tuple[Member, Cluster]]:
    """Of the clusters that no pattern of the user's has made."""
    return [(log, c) for c in clusters if not c.match for log in c.logs()[:1]]


def _copy_mark(member: Member) -> str | None:
    part = member.outline
    if not part.openings:
        return None
    return f"{_COPY.sub('', member.path)} {part.slot} {part.index} {part.openings}"


def _values_mark(member: Member) -> str | None:
    """For a log of losses or scores that are not all one value."""
    part = member.outline
    has_scores = evidence.follows_a_score(part) and len(histories.sketched(part)) > 1
    if not (has_scores or part.openings or part.short_losses):
        return None
    values = (part.points, part.main_curve, part.openings, part.short_losses)
    return f"{member.format} {part.first_time} {part.last_time} {values}"


def _extent(cluster: Cluster) -> list[object]:
    parts = (member.outline for member in cluster.logs())
    return [(part.points, part.main_curve, part.first_time, part.last_time) for part in parts]


def _is_download(member: Member) -> bool:
    return member.outline.framework == "tensorboard" and member.reader != "tensorboard"


def _clashes(download: Cluster, host: Cluster) -> bool:
    """Two charts that are both called `Value` would pass for one series."""
    return any(
        ours.key == theirs.key and ours.samples != theirs.samples
        for chart, other in product(download.members, filter(_is_download, host.members))
        if (ours := chart.outline.main_curve) and (theirs := other.outline.main_curve)
    )


def _moments(member: Member) -> list[str]:
    """The seconds in which it begins and ends. Whole seconds are too coarse to prove anything."""
    part = member.outline
    times = [time for time in (part.first_time, part.last_time) if time and time % 1]
    slack = (-_MOMENT_SECONDS, _MOMENT_SECONDS)
    return sorted({f"at {int(time + shift)}" for time in times for shift in slack})


def _is_cut_from(chart: Member, log: Member) -> bool:
    """It lies within the log's time, and begins or ends with it."""
    ours, theirs = chart.outline, log.outline
    if not (ours.first_time and ours.last_time and theirs.first_time and theirs.last_time):
        return False
    margins = ours.first_time - theirs.first_time, theirs.last_time - ours.last_time
    return abs(min(margins)) < _MOMENT_SECONDS
