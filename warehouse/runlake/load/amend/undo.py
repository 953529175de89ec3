"""Revert one commit, whatever command made it, by comparing the commits before and after it.

A run that has not changed since is *rewound*: it gets back its very rows. One that has, keeps its
points, and loses the name, tag or setting that the commit gave it.
"""

import copy
from collections import Counter
from dataclasses import replace
from itertools import count
from typing import Any, NoReturn

import msgspec

from runlake.errors import RunlakeError
from runlake.load import writing
from runlake.load.amend import rows
from runlake.load.amend.reverting import Conflict, reverted
from runlake.load.catalog import Catalog, Run
from runlake.load.edits import carry_out
from runlake.load.plan.changes import FilePlan, Plan
from runlake.load.write.commit import RUN_TABLES
from runlake.store.changes import differing_runs
from runlake.store.commits import Commit, described
from runlake.store.history import History, Moment
from runlake.store.snapshot import Snapshot
from runlake.store.store import DamagedFile, LostRace, Store
from runlake_ingest.model.parts import Entry


def undo(store: Store, moment: Moment | None) -> Commit:
    """Returns the commit that was reverted."""
    # Settled once: after a lost race, the last change is somebody else's.
    chosen: list[Moment] = [] if moment is None else [moment]

    def attempt(head: Snapshot) -> Commit:
        past = History(store, head)
        if not chosen:
            chosen.append(past.last_change())
        after = past.at(chosen[0])
        try:
            _Undo(store, past, after).carry_out()
        except LostRace:
            # With no rival, what seemed to be cleaned away is missing from history.
            if store.head().number == head.number:
                _refuse(after, "a file of the commit before it is missing")
            raise
        except DamagedFile as damage:
            if damage.file in head.files:
                raise
            _refuse(after, f"{damage.location}, of an earlier commit, is damaged")
        return described(after, head)

    return writing.change(store, attempt)


def _refuse(commit: Snapshot, reason: str) -> NoReturn:
    command = f" ({commit.change.command})" if commit.change else ""
    raise RunlakeError(f"cannot undo commit {commit.number}{command}: {reason}")


class _Undo:
    def __init__(self, store: Store, past: History, after: Snapshot) -> None:
        if after.change is None:
            _refuse(after, "it changed no row; `runlake log` lists the changes")
        if after.change.kind not in ("growth", "edit"):
            _refuse(after, f"a commit of the kind {after.change.kind!r} is final")
        before = past.get(after.number - 1)
        if before is None:
            _refuse(after, "the commit before it is no longer kept")
        self._store, self._past = store, past
        self._before, self._after, self._now = (
            Catalog(store, snapshot) for snapshot in (before, after, past.head)
        )
        self._rewound: set[str] = set()
        # By id, as they will be.
        self._relabelled: dict[str, Run] = {}

    def carry_out(self) -> None:
        self._sort_runs()
        files = self._files()
        forgotten = [path for path, file in files.items() if not file and path in self._now.files]
        draft = self._with_runs_rewound(self._with_settings(), forgotten)
        plan = Plan(Catalog(self._store, draft))
        plan.files |= {path: file for path, file in files.items() if file}
        for run_id, run in self._relabelled.items():
            plan.runs[run_id] = run
            plan.relabel(run_id)
        if self._before.snapshot.setting("aliases") != draft.setting("aliases"):
            for run_id in self._rewound & plan.catalog.runs.keys():
                plan.touch(run_id)
        if not (plan.files or plan.runs) and replace(draft, origin=None) == self._now.snapshot:
            _refuse(self._after.snapshot, "nothing is left of it")
        living = (run for run in {**plan.catalog.runs, **plan.runs}.values() if not run.removed)
        names = Counter((run.project, run.name) for run in living)
        for name in (name for (_, name), runs in names.items() if runs > 1):
            _refuse(self._after.snapshot, f"another run is now called {name!r}; rename that first")
        carry_out(plan)

    def _sort_runs(self) -> None:
        moved_on = _differing(self._after, self._now)
        touched = sorted(_differing(self._before, self._after))
        for catalog in (self._now, self._after, self._before):
            for run in filter(None, map(catalog.runs.get, touched)):
                if run.state.purged:
                    _refuse(self._after.snapshot, f"it touched {run.name!r}, which was purged")
        for run_id in touched:
            was, became, now = (c.runs.get(run_id) for c in (self._before, self._after, self._now))
            known = [run for run in (was, became, now) if run]
            stayed_removed = became and now and became.removed and now.removed
            if run_id not in moved_on or stayed_removed:
                self._rewound.add(run_id)
            elif was and became and now and _content(was) == _content(became):
                try:
                    run = msgspec.convert(reverted(*map(_plain, (was, became, now))), Run)
                except Conflict:
                    self._conflict(known)
                if run != now:
                    self._relabelled[run_id] = run
            else:
                self._conflict(known)

    def _conflict(self, versions: list[Run]) -> NoReturn:
        names, commit = {run.name for run in versions}, self._after.snapshot
        later = [
            f"commit {each.number} ({each.change.command})"
            for each in self._past.changes()
            if each.change and each.number > commit.number
            if any(names.intersection(runs) for runs in each.change.runs.values())
        ]
        culprit = later[-1] if later else "a later commit"
        _refuse(commit, f"{culprit} has changed {versions[-1].name!r} since; undo that first")

    def _with_settings(self) -> Snapshot:
        versions = [catalog.snapshot for catalog in (self._before, self._after, self._now)]
        try:
            both = reverted(*({"names": each.names, **each.settings} for each in versions))
        except Conflict as conflict:
            _refuse(versions[1], f"a later commit has changed {'.'.join(conflict.args)} again")
        names = both.pop("names", {})
        return versions[2].draft(settings={k: v for k, v in both.items() if v}, names=names)

    def _files(self) -> dict[str, FilePlan | None]:
        """What the catalog will know of each source file that this affects; None for nothing."""
        before, after, now = self._before, self._after, self._now
        paths = {p for p in {*before.files, *after.files} if _row(before, p) != _row(after, p)}
        for catalog in (before, now):
            runs = (catalog.runs[run_id] for run_id in self._rewound & catalog.runs.keys())
            paths.update(path for run in runs for path in run.state.files)
        for catalog in (before, now):
            catalog.file_details(paths & catalog.files.keys())  # In one pass.
        files = {}
        for path in paths:
            feeds = _run_ids(now, path)
            if _row(now, path) == _row(after, path) or (feeds and feeds <= self._rewound):
                files[path] = _stored(before, path) if path in before.files else None
            elif feeds or _run_ids(before, path) or _run_ids(after, path):
                files[path] = self._changed_since(path)
        return files

    def _changed_since(self, path: str) -> FilePlan:
        versions = [_row(catalog, path) for catalog in (self._before, self._after, self._now)]
        try:
            if versions[2] is None or (versions[0] != versions[1] and None in versions):
                raise Conflict
            row = reverted(*map(_comparable, versions))
        except Conflict:
            _refuse(self._after.snapshot, f"a later ingest has read {path} again; undo that first")
        file = _stored(self._now if row["stamp"] == versions[2][0] else self._before, path)
        file.entry = msgspec.convert(row["entry"] | {"read_at": file.entry.read_at}, Entry)
        file.stamp, file.signature = row["stamp"], row["signature"]
        for part in file.entry.parts:
            if rewound := self._rewound.intersection(part.run_ids):
                # These runs lack what the file has gained, so the next ingest reads all of it.
                assert file.file_details is not None
                file.stamp, file.file_details.bookmark = "", None
                strangers = rewound - _run_ids(self._before, path)
                part.run_ids = [run_id for run_id in part.run_ids if run_id not in strangers]
        file.former_runs = [part.run_ids for part in file.entry.parts]
        return file

    def _with_runs_rewound(self, draft: Snapshot, forgotten: list[str]) -> Snapshot:
        store, now, number = self._store, self._now, draft.number + 1
        present = [now.runs[run_id] for run_id in self._rewound & now.runs.keys()]
        draft = rows.without_runs(store, draft, (*RUN_TABLES, "sources"), present)
        for file in {now.runs.whereabouts(run.run_id)[0] for run in present}:
            draft = rows.without_rows(store, draft, file, "run_id", self._rewound)
        for table in ("_files", "sources", "doubts") if forgotten else ():
            for file in draft.of(table):
                draft = rows.without_rows(store, draft, file, "path", forgotten)
        runs = {
            i: copy.copy(self._before.runs[i]) for i in self._rewound & self._before.runs.keys()
        }
        # A run that had ceased to be may find its number given to another.
        taken = {run.number for run in now.runs.values() if run.run_id not in self._rewound}
        free = count(max([*taken, *(run.number for run in runs.values())], default=0) + 1)
        for run in runs.values():
            run.number = next(free) if run.number in taken else run.number
        added = rows.copied_runs(self._before, number, RUN_TABLES, runs)
        added += rows.catalog_files(store, number, "_runs", [*map(rows.run_row, runs.values())])
        return draft.draft(added)


def _differing(old: Catalog, new: Catalog) -> set[str]:
    """The ids of the runs whose rows or catalog entries differ."""
    entries = {i for i in {*old.runs, *new.runs} if old.runs.get(i) != new.runs.get(i)}
    return entries | differing_runs(old.store, old.snapshot, new.snapshot)


def _content(run: Run) -> tuple[Any, ...]:
    return run.removed, run.state.files, run.state.points


def _plain(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _row(catalog: Catalog, path: str) -> tuple[str, str, str] | None:
    row = catalog.files.get(path)
    return None if row is None else (row.stamp, row.signature, catalog.entry_json(path))


def _comparable(row: tuple[str, str, str] | None) -> dict[str, Any]:
    if row is None:
        return {}
    entry = msgspec.json.decode(row[2]) | {"read_at": 0}
    return {"stamp": row[0], "signature": row[1], "entry": entry}


def _run_ids(catalog: Catalog, path: str) -> set[str]:
    parts = catalog.header(path).parts if path in catalog.files else []
    return {run_id for part in parts for run_id in part.run_ids}


def _stored(catalog: Catalog, path: str) -> FilePlan:
    """A file as that catalog knows it, to be written again."""
    file = Plan(catalog).file(path)
    file.file_details, file.dirty = catalog.file_details([path])[path], True
    return file
