"""The line at which each later launch of a stage begins."""

import numpy as np

from runlake_ingest.readers.console.inferred.decisions.axis import Marks
from runlake_ingest.readers.console.inferred.decisions.stages import Stage
from runlake_ingest.readers.console.templates.columns import merged_lines
from runlake_ingest.steps import restarts
from runlake_ingest.steps.restarts import Launch


def find_launches(stage: Stage, marks: Marks) -> list[Launch]:
    main, axis = stage.main, stage.axis
    curve = restarts.Curve(axis.line, axis.step, main.value, main.rank, main.owner)
    went_back = np.flatnonzero(np.diff(axis.launch)) + 1
    found = restarts.launches(curve, marks.starts, marks.resumes, went_back)
    return [launch._replace(record=_first_line(stage, marks, launch)) for launch in found]


def _first_line(stage: Stage, marks: Marks, launch: Launch) -> int:
    """Above its first main line, a launch may have its settings, a heading or an evaluation."""
    axis = stage.axis
    above, below = int(axis.line[launch.place - 1]), int(axis.line[launch.place])
    signs = [lines[lines.searchsorted(above, "right") :][:1] for lines in marks]
    for template in stage.templates:
        rows = slice(*template.line.searchsorted([above + 1, below]))
        own, main = (
            (template.epoch, axis.epoch) if template.epoch else (template.step, axis.counter)
        )
        if rows.stop > rows.start and own and main and own.word == main.word:
            is_back = (own.at[rows] <= main.at[launch.place]) & (
                own.at[rows] < main.at[launch.place - 1]
            )
            if template.epoch or axis.offset is None:
                signs.append(template.line[rows][is_back])
    return min([below, *merged_lines(signs)[:1].tolist()])
