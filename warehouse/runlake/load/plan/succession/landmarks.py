"""Find a run that was moved and also lost or changed the values by which it opens."""

from collections.abc import Iterator

from runlake.load.plan.succession.comparing import Comparer, Similarity
from runlake.load.plan.succession.handover import Handover
from runlake.load.plan.succession.routes import plain_basename
from runlake.load.read import Read
from runlake_ingest.model.parts import Outline
from runlake_ingest.runs import evidence, histories
from runlake_ingest.runs.generations import present_path
from runlake_ingest.runs.histories import Relation

# A log that begins midway is searched so far back for the end of a stored curve.
_SEARCHED_VALUES = 1_000
# A value that ends more curves than this tells none of them apart.
_MOST_RUNS = 20
# One value of so many characters is equal by no chance.
_TELLING_LENGTH = 9


class Landmarks:
    def __init__(self, handover: Handover, comparer: Comparer) -> None:
        self._handover = handover
        self._plan = handover.plan
        self._comparer = comparer

    def origins(self, read: Read) -> Iterator[Similarity]:
        """Files of its name that are gone, and whose curves end as a stretch of this one does."""
        parts = read.reading.entry.parts
        if len(parts) != 1 or not parts[0].main_curve or not self._comparer.has_earlier_runs:
            return
        for path, number in self._candidates(read, parts[0]):
            held = self._comparer.held(path, number)
            if held is None:
                continue
            new = self._comparer.read(read.reading, 0)
            if histories.goes_on_from_within(new, held):
                shared = histories.OPENING_VALUES
                yield Similarity(path, Relation.LONGER, shared, shared, lacks_beginning=True)
            elif histories.shares_most_with(new, held):
                similarity = self._comparer.files(path, read.reading)
                if similarity.relation is Relation.EDITED:
                    yield similarity

    def _candidates(self, read: Read, new: Outline) -> Iterator[tuple[str, int]]:
        plan, here = self._plan, read.reading.file.path
        values = histories.sketched(new)
        is_midway = not evidence.starts_fresh(new)
        if is_midway and (history := self._comparer.read(read.reading, 0)).clock:
            values.update(history[history.clock].value[-_SEARCHED_VALUES:].tolist())
        run_ids = self._comparer.with_fingerprints(list(map(histories.landmark, values)))
        for run_id in run_ids if len(run_ids) <= _MOST_RUNS else ():
            for path, old in plan.parts_of(run_id):
                is_namesake = plain_basename(present_path(path)) == plain_basename(here)
                if not is_namesake or old.place.cumulative or not histories.landmarks(old) & values:
                    continue
                shared = histories.sketched(old) & values
                is_likely = len(shared) > 1 or len(repr(min(shared))) >= _TELLING_LENGTH
                if (is_likely or is_midway) and self._handover.is_gone(path, read):
                    yield path, plan.file(path).entry.parts.index(old)
