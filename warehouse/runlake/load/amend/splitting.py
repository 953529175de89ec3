"""Make several runs of one. Its parts are pinned to them, which every later grouping honours."""

import copy
import posixpath
from collections import Counter, defaultdict
from itertools import count

import msgspec

from runlake.config import Config
from runlake.errors import RunlakeError, UsageError
from runlake.load import edits
from runlake.load.amend.merging import settle_doubts
from runlake.load.catalog import Run
from runlake.load.engines.engine import Scratch
from runlake.load.plan import identities
from runlake.load.plan.changes import Plan
from runlake.load.plan.succession.comparing import fingerprints
from runlake.load.stored_points import StoredPoints
from runlake.run_names import Roster, pick_one
from runlake.store.store import Store
from runlake_ingest.model.parts import Pin
from runlake_ingest.model.points import Ints
from runlake_ingest.runs.generations import Member, present_path
from runlake_ingest.runs.paths import output_folder

WAYS = ("file", "attempt")
# For each part with points: the pieces that it goes to, by number, and its stretch in each.
Shares = dict[Member, dict[int, Pin]]


def split_run(store: Store, config: Config, pattern: str, by: str | None) -> list[str]:
    if by not in (None, *WAYS):
        raise UsageError(f"a run is split by file or by attempt, not by {by!r}")

    def edit(plan: Plan, roster: Roster) -> list[str]:
        name = pick_one(roster, pattern)
        run = plan.relabel(plan.id_of(roster[name]))
        logs = {member: number for member, number in plan.members(run) if member.outline.points}
        shares = _by_file(run, list(logs)) if by != "attempt" else {}
        if by != "file" and _count(shares) < 2:
            shares = _by_attempt(plan, run, logs)
        if _count(shares) < 2:
            ways = " and ".join(f"one {way}" for way in WAYS if by in (None, way))
            raise RunlakeError(f"{name!r} cannot be split: its points come from {ways}")
        return [piece.name for piece in _split(plan, run, shares)]

    return edits.apply(store, config, edit)


def _count(shares: Shares) -> int:
    return len({number for pins in shares.values() for number in pins})


def _own_pin(member: Member, run: Run) -> Pin:
    return next((pin for pin in member.outline.pins if pin.run_id == run.run_id), Pin(run.run_id))


def _by_file(run: Run, logs: list[Member]) -> Shares:
    """Checkpoints of one folder hold one history between them, so they count as one file."""
    numbers: dict[str, int] = {}
    shares: Shares = {}
    # What was merged last comes last, so that the first piece is the run that had the name.
    for member in sorted(logs, key=lambda m: _own_pin(m, run).turn):
        file = _folder(member) if member.outline.place.cumulative else member.path
        shares[member] = {numbers.setdefault(file, len(numbers)): _own_pin(member, run)}
    return shares


def _by_attempt(plan: Plan, run: Run, logs: dict[Member, int]) -> Shares:
    records = _records_by_attempt(plan, run, logs)
    attempts = sorted({attempt for held in records.values() for attempt in held})
    # Every checkpoint numbers the records of their shared history alike.
    repeated: dict[tuple[str, int], int] = {}
    for member, held in records.items():
        for attempt, found in held.items() if member.outline.place.cumulative else ():
            key, first = (_folder(member), attempt), min(int(each[0]) for each in found)
            repeated[key] = min(first, repeated.get(key, first))
    shares: Shares = {}
    for member, held in records.items():
        whole = _own_pin(member, run)
        starts = {attempt: min(int(each[0]) for each in held[attempt]) for attempt in sorted(held)}
        if member.outline.place.cumulative:
            last = max((a for folder, a in repeated if folder == _folder(member)), default=0)
            starts = {a: repeated[_folder(member), a] for a in starts or [last]}
        elif starts:
            starts[min(starts)] = whole.start or 0
        starts = starts or {attempts[-1] if attempts else 0: whole.start or 0}
        ordered = sorted(starts, key=starts.__getitem__)
        ends = [*(starts[attempt] for attempt in ordered[1:]), whole.end]
        shares[member] = {}
        for attempt, end in zip(ordered, ends, strict=True):
            points = 0 if end is None else sum(map(len, held.get(attempt, ())))
            number = attempts.index(attempt) if attempts else 0
            shares[member][number] = Pin(run.run_id, 0, starts[attempt], end, points)
    return shares


def _records_by_attempt(
    plan: Plan, run: Run, logs: dict[Member, int]
) -> dict[Member, dict[int, list[Ints]]]:
    """The records of each part's stored series, in order."""
    found: dict[Member, dict[int, list[Ints]]] = {}
    with Scratch().spill() as spill:
        stored = StoredPoints(plan.catalog, spill)
        for member, number in logs.items():
            details = plan.details(member.path)
            part = member.outline
            earlier = [
                details[n].last_record
                for n, other in enumerate(plan.file(member.path).entry.parts)
                if other.slot == part.slot and other.index < part.index
            ]
            low, high = max(earlier, default=-1), details[number].last_record
            held: dict[int, list[Ints]] = defaultdict(list)
            for piece in stored.of(run.run_id, member.path):
                records = spill.get([piece.extent]).record
                if len(own := records[(records > low) & (records <= high)]):
                    held[piece.attempt].append(own)
            found[member] = held
    return found


def _split(plan: Plan, run: Run, shares: Shares) -> list[Run]:
    pieces = _pieces(plan, run, _count(shares))
    by_part = {id(member.outline): pins for member, pins in shares.items()}
    folders: dict[str, set[int]] = defaultdict(set)
    for member, pins in shares.items():
        folders[_folder(member)].update(pins)
    readers = Counter(member.reader for member in shares)
    for member, number in plan.members(run):
        part, file = member.outline, plan.file(member.path)
        pins = by_part.get(id(part), {})
        # A config goes to the pieces whose logs lie beside it, or else to all.
        numbers = sorted(pins or folders.get(_folder(member)) or range(len(pieces)))
        others = [run_id for run_id in part.run_ids if run_id != run.run_id]
        part.run_ids = [*others, *(pieces[n].run_id for n in numbers)]
        own = (msgspec.structs.replace(pins[n], run_id=pieces[n].run_id, turn=0) for n in pins)
        kept = (pin for pin in part.pins if pin.run_id != run.run_id)
        part.pins = sorted([*kept, *own], key=lambda pin: pin.start or 0)
        settle_doubts(plan, member.path, number)
        plan.add_to_runs(member.path)
        if pins and not part.closed and (len(readers) > 1 or part.place.cumulative):
            # Its points were stored as they fitted the others'. The next ingest reads it alone.
            file.stamp = ""
    plan.drop_departed_files()
    for number, piece in enumerate(pieces):
        members = [member for member, pins in shares.items() if number in pins]
        piece.state.path = _place(members, folders)
        piece.state.points = sum(member.outline.points_in(piece.run_id) for member in members)
        piece.fingerprints = fingerprints(plan, piece)
    return pieces


def _pieces(plan: Plan, run: Run, wanted: int) -> list[Run]:
    """The run itself, and new ones that are named after it."""
    run.state.keeps, run.state.doubts = ["name", "path", "project"], []
    run.state.sightings = []
    known = plan.catalog.runs
    numbers = count(known.next_number())
    ids = (identities.hashed(f"{run.run_id}/{tries}") for tries in count())
    pieces = [run]
    for _ in range(wanted - 1):
        run_id = next(i for i in ids if i not in known)
        state = msgspec.structs.replace(
            copy.deepcopy(run.state), files=[], added_tags=[], removed_tags=[]
        )
        plan.runs[run_id] = Run(next(numbers), run_id, "", run.project, False, state)
        pieces.append(plan.runs[run_id])
    plan.name([(piece, run.name) for piece in pieces[1:]])
    for piece in pieces[1:]:
        piece.state.wanted_name = piece.name
    return pieces


def _place(members: list[Member], folders: dict[str, set[int]]) -> str:
    """Its folder if no other piece lies there, or else its file."""
    folder = _folder(members[0])
    if len(folders[folder]) == 1 and members[0].outline.place.role == "member":
        return folder
    return folder if members[0].outline.place.cumulative else present_path(members[0].path)


def _folder(member: Member) -> str:
    return output_folder(member.outline.place.folder or posixpath.dirname(member.path))
