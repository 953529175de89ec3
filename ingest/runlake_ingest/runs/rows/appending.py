"""The rows that a run gains as its log grows, made without its stored points.

The run is built as ever, from its abridged points and the new ones. If the abridged points still
give the rows that they gave, so do all the stored ones, and the other rows are new.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from runlake_ingest.model.parts import Abridged, AbridgedSeries
from runlake_ingest.model.points import MISSING
from runlake_ingest.model.spill import Spill
from runlake_ingest.runs.reconcile.curves import Reconciled
from runlake_ingest.runs.reconcile.inputs import Contribution, Curve
from runlake_ingest.runs.reconcile.restarts import Restart
from runlake_ingest.runs.rows.abridging import Abridger, frame_of, only_log, opening_of, unpacked
from runlake_ingest.runs.rows.overview import Label, Overview, Summary
from runlake_ingest.runs.rows.rows import Rows, RunName, StepRows, chosen, length
from runlake_ingest.runs.rows.run import run_rows
from runlake_ingest.steps.choice import stride

# Growth only adds to these. Of the other tables, all the run's rows are made again.
GROWING_TABLES = ("metrics", "superseded", "evals", "steps")


class Appended(NamedTuple):
    rows: list[tuple[str, Rows]]
    abridged: Abridged


class Appender(NamedTuple):
    name: RunName
    # With their new points, if any.
    parts: list[Contribution]
    aliases: Mapping[str, str]
    label: Label
    spill: Spill

    def appended(self, earlier: Abridged) -> Appended | None:
        """None if only building the whole run gives the right rows."""
        run = self._stand_in(earlier, with_new_points=True)
        if run is None:
            return None
        digest, rows = self._divided(run, earlier)
        abridger = Abridger(run, earlier)
        rows = list(abridger.watch(iter(rows)))
        abridged = abridger.result() if digest == earlier.digest else None
        if not (abridged and (abridged := self.sealed(abridged))):
            return None
        whole = {each.series[:3]: each for each in abridged.series}
        found: Any = dict(rows)["summaries"]
        summaries = [_of_all(each, whole[each.key, each.phase, each.task]) for each in found]
        past = abridged.past
        run.timeline.stride = past.stride if past else stride(opening_of(abridged))
        run.timeline.restarts = list(map(Restart._make, past.restarts if past else ()))
        overview = Overview(run, self.label)
        remade: dict[str, Rows] = {
            "summaries": list(summaries),
            "events": overview.events(),
            "runs": [overview.row(summaries, frame_of(abridged), self.label)],
        }
        attempt = len(run.timeline.restarts)
        rows = [(t, r._replace(attempt=attempt) if isinstance(r, Curve) else r) for t, r in rows]
        return Appended([(table, remade.get(table, piece)) for table, piece in rows], abridged)

    def sealed(self, abridged: Abridged) -> Abridged | None:
        """With the digest of the rows that it gives today."""
        run = self._stand_in(abridged, with_new_points=False)
        if run is None:
            return None
        return msgspec.structs.replace(abridged, digest=self._divided(run, abridged)[0])

    def _stand_in(self, abridged: Abridged, *, with_new_points: bool) -> Reconciled | None:
        if (log := only_log(self.parts)) is None:
            return None
        kept = {each.series: unpacked(each.kept) for each in abridged.series}
        new = log.spilled if with_new_points else {}
        old = dict(zip(kept, self.spill.put(kept.values()), strict=True))
        spilled = {series: [extent] for series, extent in old.items()}
        spilled |= {series: [*spilled.get(series, ()), *new[series]] for series in new}
        short = replace(
            log,
            spilled=dict(spilled),
            left_out={
                each.series: each.points + each.set_aside - len(kept[each.series])
                for each in abridged.series
            },
            settled_until=abridged.past.record if abridged.past else MISSING,
        )
        parts = [short if part is log else replace(part) for part in self.parts]
        run = Reconciled(parts, self.aliases, self.spill)
        # An alias may have moved a series to another phase.
        return run if short.spilled.keys() == spilled.keys() else None

    def _divided(self, run: Reconciled, earlier: Abridged) -> tuple[str, list[tuple[str, Rows]]]:
        """A digest of the rows that are not after the abridged points, and the other rows."""
        last_records = {each.series: unpacked(each.kept).record[-1] for each in earlier.series}
        last_step = frame_of(earlier).step[-1]
        digest = hashlib.sha256(repr(self.name).encode())
        later: list[tuple[str, Rows]] = []
        for table, rows in run_rows(run, [], self.label):
            if isinstance(rows, Curve):
                series = rows.origins[0].series
                is_old = rows.points.record <= last_records.get(series, MISSING)
                if series.phase == "train":  # A new point at a stored step changes that step's row.
                    is_old |= rows.points.step <= last_step
            elif isinstance(rows, StepRows):
                is_old = rows.columns["step"].values <= last_step
            else:
                later.append((table, rows))
                continue
            if is_old.any():
                old = chosen(rows, np.flatnonzero(is_old))
                digest.update(repr((table, *_cells(old))).encode())
            if length(new := chosen(rows, np.flatnonzero(~is_old))):
                later.append((table, new))
        return digest.hexdigest(), later


def _cells(rows: Rows) -> Iterator[object]:
    """Enough to tell whether the same points are stored in the same way."""
    if isinstance(rows, Curve):
        yield rows.origins, rows.points.record.tolist()
    elif isinstance(rows, StepRows):
        for name, (values, present) in sorted(rows.columns.items()):
            if present.any():
                yield name, np.flatnonzero(present).tolist(), values[present].tolist()


def _of_all(summary: Summary, whole: AbridgedSeries) -> Summary:
    """Its other figures are those of the kept points."""
    finite = whole.points - whole.nonfinite
    mean = whole.total / finite if finite else None
    return summary._replace(points=whole.points, nonfinite=whole.nonfinite, mean=mean)
