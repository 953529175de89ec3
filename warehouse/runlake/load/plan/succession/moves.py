"""A run's files turn up in another folder: it was moved or copied.

A run is at one place at a time. Files elsewhere that only repeat it are copies, which hold no
points. When anything changes among them they are read again, and judged afresh.
"""

import posixpath

from runlake.load.due import BELOW
from runlake.load.plan.succession.comparing import Comparer, Similarity
from runlake.load.plan.succession.divergence import Divergence
from runlake.load.plan.succession.handover import Handover
from runlake.load.plan.succession.landmarks import Landmarks
from runlake.load.plan.succession.lookalikes import (
    VALUES_OF_A_COPY,
    VALUES_OF_A_MOVE,
    Lookalikes,
    is_open_log,
    last_step,
)
from runlake.load.plan.succession.routes import Route, is_within, plain_basename
from runlake.load.read import Read
from runlake_ingest.runs import histories
from runlake_ingest.runs.generations import present_path
from runlake_ingest.runs.histories import Relation

_COVERING = (Relation.SAME, Relation.LONGER, Relation.EDITED)
_REPEATING = (Relation.SAME, Relation.SHORTER)


class Moves:
    def __init__(self, handover: Handover, comparer: Comparer, restore: bool) -> None:
        self._handover = handover
        self._plan = handover.plan
        self._comparer = comparer
        self._waiting = handover.waiting
        self._restore = restore
        self._lookalikes = Lookalikes(handover, comparer)
        self._landmarks = Landmarks(handover, comparer)
        self._divergence = Divergence(handover, comparer)
        # Runs that went to another folder.
        self.relocated: set[str] = set()

    def place_run(self, read: Read) -> None:
        """If the file is one of a run that was moved or copied, place all of that run's files."""
        others = [
            f for f in self._lookalikes.similar_files(read) if self._route(f, read) is not None
        ]
        for similarity in self._lookalikes.best_first(
            read, self._one_checkpoint_each(others, read)
        ):
            if self._follow(similarity, read):
                return
        for similarity in self._landmarks.origins(read):
            if self._route(similarity.path, read) and self._follow(similarity, read):
                return
        self._hand_back(read)

    def _route(self, source: str, read: Read) -> Route | None:
        old, new = present_path(source), read.reading.file.path
        if plain_basename(old) != plain_basename(new):
            return None
        places = [
            next((part.place for part in entry.parts if part.place.cumulative), None)
            for entry in (self._plan.file(source).entry, read.reading.entry)
        ]
        folders = [
            (place and all(places) and place.folder) or posixpath.dirname(path)
            for place, path in zip(places, (old, new), strict=True)
        ]
        if folders[0] == folders[1] and (all(places) or old == new):
            return None  # The next checkpoint of one run.
        ours, theirs = (folder.split("/") for folder in folders)
        while min(len(ours), len(theirs)) > 1 and ours[-1] == theirs[-1] and ours != theirs:
            del ours[-1], theirs[-1]
        return Route("/".join(ours), "/".join(theirs))

    def _one_checkpoint_each(self, paths: list[str], read: Read) -> list[str]:
        """Checkpoints repeat one history, so the one of this name, or the last, will do."""
        best: dict[object, str] = {}
        for path in sorted(paths, key=lambda path: last_step(self._plan.file(path).entry)):
            [first, *_] = self._plan.file(path).entry.parts
            key = tuple(first.run_ids) if first.place.cumulative else path
            route = self._route(path, read)
            chosen = route and route.target(best[key]) if key in best else None
            if chosen != read.reading.file.path:
                best[key] = path
        return list(best.values())

    def _follow(self, anchor: Similarity, read: Read) -> bool:
        """Returns whether the files around this one bear out that it is the run's."""
        plan, route = self._plan, self._route(anchor.path, read)
        assert route is not None
        run_ids = sorted({i for part in plan.file(anchor.path).entry.parts for i in part.run_ids})
        files = {
            path: target
            for run_id in run_ids
            for path, _ in plan.parts_of(run_id)
            if (target := route.target(present_path(path)))
        }
        logs = [path for path in files if is_open_log(plan.file(path).entry)] or [anchor.path]
        is_gone = all(self._handover.is_gone(path, read) for path in logs)
        if not self._lookalikes.is_telling(
            anchor, read, VALUES_OF_A_MOVE if is_gone else VALUES_OF_A_COPY
        ):
            return False
        pairs = self._counterparts(files, anchor, read)
        places = [plan.run(run_id).state.path for run_id in run_ids]
        folders = [route.target(place) for place in places if not plan.knows(place)]
        awaits = [f"{folder}{BELOW}" for folder in folders if folder] or list(pairs)
        others = self._others_in(list(filter(None, folders)), pairs, anchor)
        if not is_gone and self._divergence.is_another_run(run_ids, files, pairs, others, read):
            return False
        is_wanted = self._restore and any(plan.run(run_id).removed for run_id in run_ids)
        has_more = any(
            each.relation is Relation.LONGER for each in (*pairs.values(), *others.values())
        )
        if has_more and not is_gone and self._divergence.goes_on_at_home(places, route, read):
            return False
        is_stale = all(each.relation is Relation.SHORTER for each in pairs.values() if each.shared)
        if has_more or ((is_gone or is_wanted) and not (is_stale and anchor.shared)):
            self._relocate(run_ids, route, files, pairs, awaits)
            return True
        for path, similarity in (pairs | others).items():
            if (
                similarity.relation in _REPEATING
                or not self._waiting[path].reading.entry.has_points
            ):
                self._handover.take_copy(self._waiting[path], similarity.path, awaits)
        return read.reading.file.path not in self._waiting

    def _counterparts(
        self, files: dict[str, str], anchor: Similarity, read: Read
    ) -> dict[str, Similarity]:
        """By path, the waiting files that lie as one of the run's does."""
        pairs = {read.reading.file.path: anchor}
        # Of a file's versions, the present one comes first.
        for source, target in sorted(files.items()):
            is_open = target not in pairs or pairs[target].relation is Relation.DIFFERENT
            if is_open and target in self._waiting:
                pairs[target] = self._comparer.files(source, self._waiting[target].reading)
        return pairs

    def _others_in(
        self, folders: list[str], pairs: dict[str, Similarity], anchor: Similarity
    ) -> dict[str, Similarity]:
        """The waiting files that only the new place has. All but old checkpoints are news."""
        others = {}
        is_checkpoint = any(p.place.cumulative for p in self._plan.file(anchor.path).entry.parts)
        for path, read in self._waiting.items() if folders else ():
            parts = read.reading.entry.parts
            if path not in pairs and parts and any(is_within(path, f) for f in folders):
                others[path] = Similarity(anchor.path, Relation.LONGER, 0, 0)
                if is_checkpoint and parts[0].place.cumulative:
                    others[path] = self._comparer.files(anchor.path, read.reading)
        return others

    def _relocate(
        self,
        run_ids: list[str],
        route: Route,
        files: dict[str, str],
        pairs: dict[str, Similarity],
        awaits: list[str],
    ) -> None:
        plan = self._plan
        is_first = not any(plan.run(run_id).state.keeps for run_id in run_ids)
        back = Route(route.new, route.old)
        behind = list(filter(None, map(back.target, awaits)))
        # If a new training has begun at the old place, the config that is still there is its own.
        is_reused = any(present_path(each.path) != each.path for each in pairs.values())
        for path, similarity in pairs.items():
            read, source = self._waiting[path], similarity.path
            entry = plan.file(source).entry
            has_curve = any(map(histories.opening, entry.parts))
            if has_curve and similarity.relation is Relation.SHORTER:
                self._handover.take_copy(read, source, awaits)
            elif has_curve and (similarity.lacks_beginning or files.get(source) != path):
                # Such as a later checkpoint. The earlier file keeps what is stored under it.
                self._handover.take_new(read, run_ids if similarity.relation in _COVERING else [])
            elif not has_curve or similarity.relation in _COVERING:
                is_gone = self._handover.is_gone(source, read)
                self._handover.take_over(read, source, is_gone, behind, is_reused and not is_gone)
                plan.file(source).entry.is_original |= is_first
                for part in plan.file(path).entry.parts:
                    part.closed = False
        for run_id in run_ids:
            state = plan.touch(run_id).state
            if "path" in state.keeps:
                state.path = route.target(state.path) or state.path
            for path, part in plan.parts_of(run_id):
                if (
                    path in files
                    and path not in pairs
                    and not part.closed
                    and len(part.run_ids) == 1
                ):
                    part.closed, plan.file(path).dirty = True, True
        self.relocated.update(run_ids)

    def _hand_back(self, read: Read) -> None:
        """The original has gone on in another way than its copy, which becomes a run of its own."""
        plan, path = self._plan, read.reading.file.path
        entry = plan.file(path).entry if plan.knows(path) else None
        if not (entry and entry.is_original and not entry.missed_on):
            return
        named = {run_id for part in entry.parts for run_id in part.run_ids}
        run_ids = sorted(named.intersection(self._comparer.lookalikes(read.reading)))
        parts = [found for run_id in run_ids for found in plan.parts_of(run_id)]
        if len(run_ids) != 1 or any(p.pins or present_path(f) == path for f, p in parts):
            return
        place = plan.run(run_ids[0]).state.path
        for other, part in parts:
            if not part.closed or is_within(other, place):
                part.run_ids, part.closed = [i for i in part.run_ids if i not in run_ids], False
                plan.file(other).dirty = True
        self._handover.take_new(read, run_ids)
        self.relocated.update(run_ids)
