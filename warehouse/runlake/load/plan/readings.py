"""Work out what a commit must change, from the catalog and the files just read."""

from collections.abc import Collection, Sequence

from runlake.load.due import Signatures
from runlake.load.engines.engine import Scratch
from runlake.load.plan.changes import Plan
from runlake.load.plan.growth import Growth
from runlake.load.plan.intake import Intake
from runlake.load.plan.regroup import regroup
from runlake.load.plan.succession import side_files
from runlake.load.plan.succession.comparing import Comparer, fingerprints
from runlake.load.plan.succession.settling import Succession
from runlake.load.read import Read


def take_readings(
    plan: Plan,
    reads: Sequence[Read],
    signatures: Signatures,
    scratch: Scratch,
    *,
    restore: bool,
    newborn: Collection[str],
) -> None:
    """`newborn` are the runs that earlier commits of this ingest began."""
    plan.outdated = plan.catalog.files.signed(signatures.is_outdated)
    intake = Intake(plan, signatures)
    with scratch.spill() as spill:
        Succession(intake, Comparer(plan, spill, newborn), reads, restore).settle()
    read_now = [file for file in plan.files.values() if file.dirty]
    plan.drop_departed_files()
    # What a run has gained may settle a doubt about its files.
    grown = {i for file in read_now for part in file.entry.parts for i in part.run_ids}
    if intake.needs_grouping or any(plan.run(run_id).state.doubts for run_id in grown):
        regroup(plan)
    for file in read_now:
        for part, change in zip(file.entry.parts, file.changes, strict=True):
            for run_id in part.run_ids if change != "kept" else ():
                plan.touch(run_id)
    side_files.accept_changed_configs(plan)
    restored = [run for run in plan.runs.values() if restore and run.removed]
    plan.name([(run, run.name) for run in restored])
    for run in restored:
        plan.relabel(run.run_id).removed = False
    growth = Growth(plan)
    for run in plan.runs.values():
        run.state.points = sum(part.points for _, part in plan.parts_of(run.run_id))
        if not run.removed and run.run_id not in newborn:
            growth.note(run)
        if not run.state.purged or not run.removed:
            run.fingerprints = fingerprints(plan, run)
