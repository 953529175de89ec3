"""Note when a run is seen to grow, which is what makes it `running`."""

from collections.abc import Mapping
from functools import cache

from runlake.load.catalog import Run
from runlake.load.plan.changes import Plan
from runlake_ingest.files.access import modified_at
from runlake_ingest.runs.grouping import Group
from runlake_ingest.runs.rows.progress import Sighting

_SIGHTINGS_KEPT = 10
_LATELY_NANOSECONDS = 3600 * 10**9
# To write the rows of fewer runs again costs less than to keep more files.
_MANY_RUNS = 100


def being_written(plan: Plan, groups: Mapping[str, Group]) -> set[str]:
    """Among many new runs that lie still, the ids of those with a log that was written lately."""
    if len(groups) <= _MANY_RUNS:
        return set()
    since = 1000 * plan.now - _LATELY_NANOSECONDS
    recent = {
        run_id
        for run_id, group in groups.items()
        for member in group.members
        if member.outline.points and (modified_at(plan.files[member.path].stamp) or 0) > since
    }
    return recent if len(groups) - len(recent) >= _MANY_RUNS else set()


class Growth:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._files = plan.catalog.files
        # A tracker's database is the file of thousands of runs.
        self._stored = cache(plan.catalog.entry)

    def note(self, run: Run) -> None:
        """It takes new points to begin. After that, any new line is a sign of life."""
        before, state = self._plan.catalog.runs.get(run.run_id), run.state
        if before is None or not (state.sightings or state.points > before.state.points > 0):
            return
        logs = [p for p in before.state.files if p in self._files and self._stored(p).has_points]
        if not logs:
            return
        read_at = max(self._stored(path).read_at for path in logs)
        if writes := [time for path in state.files if (time := self._grew_at(run, path, read_at))]:
            written = max(_written_at(self._files[path].stamp, read_at) for path in logs)
            earlier = state.sightings or [Sighting(written, before.state.points)]
            state.sightings = [*earlier, Sighting(max(writes), state.points)][-_SIGHTINGS_KEPT:]

    def _grew_at(self, run: Run, path: str, read_at: int) -> int | None:
        """When a file of the training was written to, if that is news since `read_at`."""
        file = self._plan.file(path)
        own = [p for p in file.entry.parts if run.run_id in p.run_ids and not p.place.evaluates]
        points = sum(part.points for part in own)
        if not file.dirty or not points:
            return None
        written = _written_at(file.stamp, self._plan.now)
        if path not in self._files:
            # A new checkpoint or a resumed job's log, but not an old file that is only found now.
            return written if written > read_at and any(p.main_curve for p in own) else None
        was = self._stored(path)
        has_more = points > sum(part.points for part in was.parts if run.run_id in part.run_ids)
        # Of a file with other runs in it, the size says nothing.
        is_longer = file.entry.size > was.size and len(own) == len(file.entry.parts)
        is_changed = file.stamp != self._files[path].stamp
        return written if is_changed and (has_more or is_longer) else None


def _written_at(stamp: str, read_at: int) -> int:
    """Buckets and servers do not say, and a file server's clock may be ahead."""
    modified = modified_at(stamp)
    return read_at if modified is None else min(modified // 1000, read_at)
