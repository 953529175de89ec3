"""Configs and final figures, which cannot show by themselves whose they are.

A new training may write them before or after its log, so they are judged when the logs are.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection
from functools import cache

from runlake.load.plan.changes import Plan
from runlake.load.plan.intake import Intake
from runlake.load.plan.succession import overwrites, versions
from runlake.load.plan.succession.comparing import Comparer
from runlake.load.read import Read
from runlake_ingest.files.access import modified_at
from runlake_ingest.model.parts import Entry, Outline, Version
from runlake_ingest.runs import evidence, histories
from runlake_ingest.runs.generations import Member, generations
from runlake_ingest.runs.histories import Relation
from runlake_ingest.runs.paths import output_folder


def is_side_file(plan: Plan, entry: Entry) -> bool:
    """Evaluations beside a training curve may be written anew each time, as final figures are."""
    if any(part.main_curve for part in entry.parts):
        return False
    if not any(map(histories.opening, entry.parts)):
        return True
    run_ids = {run_id for part in entry.parts for run_id in part.run_ids}
    return any(part.main_curve for run_id in run_ids for _, part in plan.parts_of(run_id))


def part_from_successors(plan: Plan, waiting: dict[str, Read]) -> None:
    """Where a new training began beside a run's logs, the run keeps its side files as they were."""
    begun: dict[str, list[Member]] = defaultdict(list)
    for path, file in plan.files.items():
        for part in file.entry.parts if file.dirty else ():
            if not part.run_ids and evidence.starts_fresh(part):
                begun[_folder(path, part)].append(Member(path, str(file.entry.reader), part))
    if not begun:
        return
    rewritten = {
        run_id
        for path in waiting
        if path in plan.catalog.files and overwrites.is_config(plan, path)
        for part in plan.file(path).entry.parts
        for run_id in part.run_ids
    }
    for run_id in _runs_at(plan, begun):
        run = plan.catalog.runs[run_id].state
        is_file = run.path in run.files
        folder = output_folder(posixpath.dirname(run.path)) if is_file else run.path
        for member in begun.get(folder, ()):
            has_changed = run_id in rewritten or plan.catalog.runs[run_id].state.changed_configs
            shares_place = member.outline.place.role == "member" or member.path in run.files
            if (has_changed or shares_place) and _succeeds(plan, member, run_id):
                _keep_side_files(plan, run_id)
                break


def _runs_at(plan: Plan, folders: Collection[str]) -> list[str]:
    """Those whose path is one of the folders, or lies in one."""
    holds = cache(lambda above: output_folder(posixpath.dirname(above)) in folders)
    paths = plan.catalog.runs.paths_near(folders)
    return [i for i, path in paths if path in folders or holds(path[: path.rfind("/") + 1])]


def end_if_replaced(comparer: Comparer, plan: Plan, read: Read) -> None:
    """A run of final figures alone has ended when they are all replaced."""
    path = read.reading.file.path
    for part in plan.file(path).entry.parts:
        if not part.points or part.place.lasting_id or part.place.evaluates:
            continue
        for run_id in part.run_ids:
            has_curve = any(histories.opening(other) for _, other in plan.parts_of(run_id))
            if not has_curve and comparer.files(path, read.reading).relation is Relation.DIFFERENT:
                overwrites.close(plan, run_id, part)


def set_aside_if_closed(comparer: Comparer, plan: Plan, read: Read) -> None:
    path = read.reading.file.path
    parts = plan.file(path).entry.parts
    closed = [n for n, part in enumerate(parts) if part.closed and not part.place.lasting_id]
    if closed and comparer.files(path, read.reading).relation not in (
        Relation.SAME,
        Relation.LONGER,
    ):
        versions.set_aside(plan, path, closed)


def take(intake: Intake, read: Read) -> None:
    """A config's new settings count at once. The old ones wait, in case a new training follows."""
    plan, path = intake.plan, read.reading.file.path
    old, details = plan.file(path), plan.details(path)
    settings = [
        [each.settings for each in both] for both in (details, read.reading.file_details.details)
    ]
    has_changed = overwrites.is_config(plan, path) and settings[0] != settings[1]
    intake.take(read)
    if not has_changed or old.entry.is_inherited:
        return
    run_ids = {run_id for part in old.entry.parts for run_id in part.run_ids}
    marked = any(path in plan.run(run_id).state.changed_configs for run_id in run_ids)
    new_details = plan.file(path).file_details
    for run_id in run_ids:
        state = plan.touch(run_id).state
        if (
            state.points
            and path not in state.changed_configs
            and not _logged_since(plan, run_id, path)
        ):
            state.changed_configs = [*state.changed_configs, path]
            if new_details and not marked:
                new_details.earlier = Version(old.entry, details)


def accept_changed_configs(plan: Plan) -> None:
    """A run that logs on under a changed config has made it its own."""
    for run_id, run in plan.runs.items():
        if run.state.changed_configs:
            changed = run.state.changed_configs
            run.state.changed_configs = [p for p in changed if not _logged_since(plan, run_id, p)]


def _logged_since(plan: Plan, run_id: str, config: str) -> bool:
    """Whether one of the run's logs has gained points since the config was written."""
    written = modified_at(plan.file(config).stamp)
    for path, part in plan.parts_of(run_id):
        file = plan.file(path)
        before = plan.catalog.entry(path).parts if path in plan.catalog.files else []
        had = sum(was.points for was in before if run_id in was.run_ids)
        if part.main_curve and not part.closed and file.dirty and part.points != had:
            logged = modified_at(file.stamp)
            if written is None or logged is None:
                return plan.file(config).entry.read_at < plan.now
            if logged >= written:
                return True
    return False


def _succeeds(plan: Plan, member: Member, run_id: str) -> bool:
    own = [
        Member(path, str(plan.file(path).entry.reader), part)
        for path, part in plan.parts_of(run_id)
        if part.is_grouped and part.main_curve
    ]
    return bool(own) and [member] in generations([*own, member])


def _keep_side_files(plan: Plan, run_id: str) -> None:
    for path, part in plan.parts_of(run_id):
        file = plan.file(path)
        if part.closed or part.place.lasting_id or run_id not in part.run_ids:
            continue
        if overwrites.is_config(plan, path):
            versions.leave_config(plan, path, run_id)
        elif part.points and not part.place.evaluates and is_side_file(plan, file.entry):
            part.closed, file.dirty = True, True


def _folder(path: str, part: Outline) -> str:
    return output_folder(part.place.folder or posixpath.dirname(path))
