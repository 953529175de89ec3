"""Group the parts near a change anew, and plan the runs that this begins, changes or ends."""

import posixpath
from collections import defaultdict
from itertools import count

from runlake.load.catalog import Run, RunState
from runlake.load.plan import identities
from runlake.load.plan.changes import Plan
from runlake.load.plan.growth import being_written
from runlake.load.plan.pins import honour_pins
from runlake.load.plan.reach import load_affected
from runlake_ingest.files.tree import Tree
from runlake_ingest.model.parts import Entry
from runlake_ingest.runs.generations import Member, in_order
from runlake_ingest.runs.grouping import Group, group_into_runs
from runlake_ingest.runs.grouping.ties import Ties


def regroup(plan: Plan) -> None:
    tree = Tree([*plan.catalog.files, *(plan.files.keys() - plan.catalog.files.keys())])
    ties = Ties()
    load_affected(plan, tree, ties)
    groups = _group(plan, tree)
    groups, settled = _hold_in_place(plan, groups)
    groups = honour_pins(plan, groups)
    runs = dict(zip(identities.assign_ids(groups, plan.catalog.runs), groups, strict=True))
    heirs = {
        former: run_id
        for run_id, group in runs.items()
        for member in group.members
        for former in member.outline.run_ids
    }
    heirs |= {run_id: run_id for run_id in runs}
    removed = _split_from_removed(plan, runs)
    files, changed = _move_parts(plan, runs, heirs, settled)
    plan.dissolved = {run_id: heirs.get(run_id) for run_id in changed if run_id not in files}
    _label(plan, runs)
    _describe(plan, runs, ties)
    for run_id in removed:
        plan.runs[run_id].removed = True
    for run_id in changed - plan.dissolved.keys():
        plan.touch(run_id).state.files = sorted(set(files[run_id]))
    for run_id, heir in plan.dissolved.items():
        if heir is not None:
            _pass_on_edits(plan, plan.catalog.runs[run_id], plan.touch(heir))


def _group(plan: Plan, tree: Tree) -> list[Group]:
    entries = {path: file.entry for path, file in plan.files.items()}
    members = [
        Member(path, str(entry.reader), part)
        for path, entry in entries.items()
        for part in entry.parts
        if part.is_grouped
    ]
    named = {member.path for member in members if _is_named(member, entries[member.path], tree)}
    return group_into_runs(members, tree, named, plan.catalog.snapshot.setting("runs"))


def _is_named(member: Member, entry: Entry, tree: Tree) -> bool:
    """To name a folder that holds one config and nothing else is to name the config."""
    is_top = member.outline.place.role == "recipe" and posixpath.dirname(member.path) == entry.root
    return entry.named or (is_top and tree.count_below(entry.root) == 1)


def _split_from_removed(plan: Plan, runs: dict[str, Group]) -> list[str]:
    """New runs with nothing but points that the user has removed."""
    origins = {
        id(part): file.split_from.get(number, part.run_ids)
        for file in plan.files.values()
        for number, part in enumerate(file.entry.parts)
    }

    def was_removed(member: Member) -> bool:
        run_ids = origins[id(member.outline)]
        return bool(run_ids) and all(plan.catalog.runs[run_id].removed for run_id in run_ids)

    return [
        run_id
        for run_id, group in runs.items()
        if run_id not in plan.catalog.runs
        and {was_removed(member) for member in group.members if member.outline.points} == {True}
    ]


def _pass_on_edits(plan: Plan, ended: Run, heir: Run) -> None:
    """The heir's own edits come first."""
    if ended.removed:
        return
    state = heir.state
    added, removed = set(state.added_tags), set(state.removed_tags)
    state.added_tags = sorted(added | set(ended.state.added_tags) - removed)
    state.removed_tags = sorted(removed | set(ended.state.removed_tags) - added)
    state.set_by_hand = ended.state.set_by_hand | state.set_by_hand
    if ended.state.renamed and not state.renamed:
        plan.relabel(heir.run_id)
        plan.name([(heir, ended.name)])
        state.renamed = True


def _move_parts(
    plan: Plan, runs: dict[str, Group], heirs: dict[str, str], settled: set[str]
) -> tuple[dict[str, list[str]], set[str]]:
    """Returns each run's files, and the runs that gained or lost a part."""
    assigned: dict[int, list[str]] = defaultdict(list)
    for run_id, group in runs.items():
        for member in group.members:
            assigned[id(member.outline)].append(run_id)
    files: dict[str, list[str]] = defaultdict(list)
    changed: set[str] = set()
    for path, file in plan.files.items():
        for part, change in zip(file.entry.parts, file.changes, strict=True):
            run_ids = assigned.get(id(part), [])
            if part.closed:
                run_ids = sorted({heirs.get(run_id, run_id) for run_id in part.run_ids})
            elif not run_ids and (change == "overwritten" or (part.retired and change == "kept")):
                # It keeps its run alive, for the sake of the points that it once held.
                part.retired = bool(part.run_ids)
                run_ids = sorted({heirs.get(run_id, run_id) for run_id in part.run_ids})
            run_ids = [*run_ids, *sorted(settled.intersection(part.run_ids).difference(run_ids))]
            if sorted(run_ids) != sorted(part.run_ids):
                changed.update({*run_ids} ^ {*part.run_ids})
                part.run_ids, file.dirty = run_ids, True
            for run_id in run_ids:
                files[run_id].append(path)
    return files, changed


def _label(plan: Plan, runs: dict[str, Group]) -> None:
    """Path, name and project follow the files, which may arrive in any order."""
    entries = {path: file.entry for path, file in plan.files.items()}
    unnamed: list[Run] = []
    given: dict[str, str] = {}
    for run_id, group in runs.items():
        known = plan.catalog.runs.get(run_id)
        root = known.state.root if known else entries[group.members[0].path].root
        path, project = identities.location(group), identities.project_of(group, entries)
        wanted = identities.proposed_name(group, entries, root, path)
        if known:
            path, wanted, project = identities.kept_label(plan.run(run_id), path, wanted, project)
        if known is None:
            plan.runs[run_id] = Run(-1, run_id, "", project, False, RunState(path, root, wanted))
            unnamed.append(plan.runs[run_id])
        elif (known.state.path, known.state.wanted_name, known.project) != (path, wanted, project):
            run = plan.relabel(run_id)
            has_new_name = wanted != run.state.wanted_name and not run.state.renamed
            if has_new_name or project != run.project:
                given[run_id] = run.name if run.state.renamed else wanted
                unnamed.append(run)
            run.state.path, run.state.wanted_name, run.project = path, wanted, project
    plan.name([(run, given.get(run.run_id, run.state.wanted_name)) for run in unnamed])
    new = {run.run_id: runs[run.run_id] for run in unnamed if run.number < 0}
    plan.being_written = being_written(plan, new)
    # Numbered as they are packed, so that a file's runs are a short range.
    numbers = count(plan.catalog.runs.next_number())
    for run in sorted(unnamed, key=plan.packing_order):
        if run.number < 0:
            run.number = next(numbers)


def _describe(plan: Plan, runs: dict[str, Group], ties: Ties) -> None:
    for run_id, group in runs.items():
        plan.evidence[run_id] = group.evidence
        own = " ".join(sorted({tie for member in group.members for tie in ties.of(member)}))
        said = (dict(group.match.fields) if group.match else {}, list(group.doubts), own)
        state = plan.run(run_id).state
        if said != (state.settings, state.doubts, state.ties):
            state = plan.touch(run_id).state
            state.settings, state.doubts, state.ties = said


def _hold_in_place(plan: Plan, groups: list[Group]) -> tuple[list[Group], set[str]]:
    """The groups to act on, and the ids of the runs to leave as they are.

    Files that only older code has read stay in their runs, as it may be too late to read them.
    Their outlines may count other steps and keys than today's, so grouping cannot be trusted.
    """
    unread = {path for path, file in plan.files.items() if path in plan.outdated and not file.dirty}
    if not unread:
        return groups, set()
    groups = _with_their_runs(groups, unread)
    # A run of such files alone stays as it is, until a file that today's code has read joins it.
    settled = plan.catalog.runs.with_files_only_among(unread)

    def is_active(group: Group) -> bool:
        return not all(
            member.path in unread and settled.issuperset(member.outline.run_ids)
            for member in group.members
        )

    while True:
        active = list(filter(is_active, groups))
        joined = {i for group in active for member in group.members for i in member.outline.run_ids}
        if settled.isdisjoint(joined):
            return active, settled
        settled -= joined


def _with_their_runs(groups: list[Group], unread: set[str]) -> list[Group]:
    """An unread log goes where the other logs of its run went."""
    places: dict[str, list[int]] = {}
    for number, group in enumerate(groups):
        for member in group.members:
            for run_id in member.outline.run_ids if member.outline.points else ():
                if member.path not in unread:
                    places.setdefault(run_id, []).append(number)
    members: list[list[Member]] = [[] for _ in groups]
    changed: set[int] = set()
    for number, group in enumerate(groups):
        for member in group.members:
            is_unread_log = member.path in unread and member.outline.points
            others = [n for i in member.outline.run_ids if is_unread_log for n in places.get(i, ())]
            if others and number not in others:
                changed |= {number, others[0]}
                members[others[0]].append(member)
            else:
                members[number].append(member)
    return [
        group._replace(members=in_order(own)) if number in changed else group
        for number, (group, own) in enumerate(zip(groups, members, strict=True))
        if number not in changed or any(member.outline.points for member in own)
    ]
