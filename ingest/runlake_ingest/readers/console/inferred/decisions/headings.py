"""Lines that name no split take that of the heading above them.

A *marker* is a line that says what the program is doing: a heading, or a line with a split, a
counter or a learning rate. Each line looks to the last marker above it. Whether that counts is
decided once for each template under each split, from all of its lines.
"""

from dataclasses import replace

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.model.points import Ints, Mask
from runlake_ingest.readers.console.inferred.template import Template
from runlake_ingest.readers.console.templates.columns import merged_lines
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, Role
from runlake_ingest.vocabulary.words import TRAIN

# How many lines may lie between two rows of one block.
_BLOCK_GAP = 3
_NONE = -1


def under_headings(templates: list[Template]) -> list[Template]:
    # Lines with counters are markers for those without, so they are settled first.
    for counted in (True, False):
        due = {t for t in templates if t.is_open and not t.has_rate and _is_counted(t) == counted}
        if due and any(map(_opened_split, templates)):
            outline = _Outline(templates)
            templates = [
                part
                for template in templates
                for part in (outline.parted(template) if template in due else [template])
            ]
    return templates


def _is_counted(template: Template) -> bool:
    return bool(template.printed_steps or template.epoch)


def _opened_split(template: Template) -> str | None:
    """The split that the lines below may be of."""
    if not template.fields:
        rest = words.without_split(template.label)
        says_results = words.has(rest, "results") or (rest and words.is_only(rest, "a_set"))
        return template.split if template.held_out or says_results else None
    is_evaluation = template.held_out and template.measure >= Measure.VAGUE
    return template.fields[-1].split if is_evaluation else None


def _is_marker(template: Template) -> bool:
    if _opened_split(template):
        return True
    if template.fields:
        trains = template.has_rate or any(f.split == TRAIN for f in template.fields)
        return trains or (template.is_open and _is_counted(template))
    if template.epoch or template.split == TRAIN:
        return True
    # A bare progress bar is the pass that the heading announced, and `global_step = 9` a result.
    step = template.step
    return bool(step and not step.is_bar and (step.trust != Role.GLOBAL or template.label))


def _losses(template: Template) -> set[str]:
    return {words.without_split(f.key) for f in template.fields if f.measure == Measure.LOSS}


class _Outline:
    """The lines of all templates, in the file's order."""

    def __init__(self, templates: list[Template]) -> None:
        self._templates = templates
        lines = np.concatenate([template.line for template in templates])
        order = np.argsort(lines, kind="stable")
        self._line = lines[order]
        self._owner = np.repeat(np.arange(len(templates)), [len(t) for t in templates])[order]
        self._splits = [_opened_split(template) for template in templates]
        self._opens = np.array([split is not None for split in self._splits])
        self._is_heading = np.array([not template.fields for template in templates])
        is_marker = np.array([_is_marker(template) for template in templates])[self._owner]
        latest = np.maximum.accumulate(np.where(is_marker, np.arange(len(lines)), _NONE))
        self._marker_above = np.append(_NONE, latest[:-1])
        reports = ~self._is_heading[self._owner]
        self._reports_so_far = np.cumsum(reports)
        # A heading may stand far above its results, but results stand together.
        is_gap = (np.diff(self._line) > _BLOCK_GAP) & reports[:-1]
        self._gaps_so_far = np.append(0, np.cumsum(is_gap))
        self._printing: dict[str, list[Ints]] = {}
        for template in templates:
            for name in _losses(template):
                self._printing.setdefault(name, []).append(template.line)

    def parted(self, template: Template) -> list[Template]:
        """The template's lines under each split that the file bears out, and the rest."""
        place = np.searchsorted(self._line, template.line)
        marker = self._marker_above[place]
        owner = np.where(marker == _NONE, _NONE, self._owner[marker])
        owner[~self._opens[owner]] = _NONE
        if (owner == _NONE).all():
            return [template]
        # No other results stand between a heading and the line.
        leads = (owner != _NONE) & self._is_heading[owner]
        leads &= self._reports_so_far[place - 1] == self._reports_so_far[marker]
        if _is_counted(template):
            heading = self._of_loop(template, place, marker, owner, leads)
        else:
            heading = self._of_block(template, place, marker, owner, leads)
        if self._is_the_training(template, heading):
            return [template]
        return self._by_heading(template, heading)

    def _of_loop(
        self, template: Template, place: Ints, marker: Ints, owner: Ints, leads: Mask
    ) -> Ints:
        """For each line with counters, the heading's template. A pass counts from its own start."""
        move = np.diff(template.step.at, prepend=np.inf) if template.step else np.zeros(len(place))
        same_epoch = np.ones(len(place), bool)
        if template.epoch:
            same_epoch = np.diff(template.epoch.at, prepend=np.nan) == 0
        near = template.line - self._line[marker] <= _BLOCK_GAP
        # The training's own print once more, for the same step.
        again = leads & near & (move == 0) & same_epoch
        if not template.step:
            return np.where(leads if leads.mean() > 0.3 else again, owner, _NONE)
        if again.any():
            return np.where(again, owner, _NONE)
        begins = leads & (move < 0)
        if template.step.total is None and not template.epoch and leads.mean() > 0.9:
            begins = leads
        goes_on = np.append(False, marker[1:] == place[:-1]) & (move > 0)
        heading = _carried(np.where(begins, owner, _NONE), goes_on)
        share = np.mean(heading != _NONE)
        takes_turns = np.count_nonzero(begins) > 1 and share <= 0.5 and same_epoch[begins].all()
        return heading if share >= 0.9 or takes_turns else _none(place)

    def _of_block(
        self, template: Template, place: Ints, marker: Ints, owner: Ints, leads: Mask
    ) -> Ints:
        """For each line without counters, the marker's template. A block says each loss once."""
        said = merged_lines([template.line, *(
            lines for name in _losses(template) for lines in self._printing[name]
        )])  # fmt: skip
        is_new = np.searchsorted(said, template.line) == np.searchsorted(said, self._line[marker])
        if len(template) == 1 and owner[0] != _NONE:
            # The result of a pass may have the name that its batches have.
            batch = self._templates[owner[0]].step
            is_new |= batch is not None and batch.role == Role.BATCH
        close = self._gaps_so_far[place] == self._gaps_so_far[marker]
        repeats = np.append(False, marker[1:] == marker[:-1])
        # A scorer prints each result as it comes, and then all of them again.
        copies = repeats & _says_the_same(template)
        # If it mostly stands in such a block and never elsewhere, chatter does not end the block.
        if (owner != _NONE).all() and (is_new | copies).all() and np.mean(close[is_new]) >= 0.5:
            return owner
        firsts = np.where(is_new & close, owner, _NONE)
        # Below a heading it may come again and again, for the batches of a pass.
        passes = _carried(np.where(leads, owner, _NONE), repeats)
        if (repeats & (passes != _NONE)).any() and np.mean(passes != _NONE) <= 0.5:
            return np.where(passes == _NONE, firsts, passes)
        if np.mean(firsts != _NONE) >= 0.3:
            return firsts
        # A training line that now and then comes first after an evaluation is not part of it.
        alone = leads & ~np.append(repeats[1:], False)
        alone &= template.line - self._line[marker] <= _BLOCK_GAP
        followed = np.bincount(owner[alone], minlength=len(self._templates))
        mostly = followed >= 0.8 * np.array([len(t) for t in self._templates])
        return np.where(alone & mostly[owner], owner, _NONE)

    def _is_the_training(self, template: Template, heading: Ints) -> bool:
        """Whether the heading, whose own results are not printed, only comes before it."""
        held_out = np.array([split not in (None, TRAIN) for split in self._splits])
        if template.measure < Measure.REWARD or np.mean(held_out[heading] & (heading >= 0)) <= 0.75:
            return False
        if self._is_of_a_saved_model(template, heading):
            return False
        return not any(
            other is not template
            and not other.held_out
            and other.measure >= Measure.REWARD
            and 2 * len(other) >= len(template)
            for other in self._templates
        )

    def _is_of_a_saved_model(self, template: Template, heading: Ints) -> bool:
        """Below the only `Evaluating at step 9000`, one pass over batches is no training."""
        if len(template) == 1 and not template.counter:
            return True
        above = self._templates[int(heading.max())]
        if len(above) > 1 or not above.step or above.step.at[0] <= 1 or template.epoch:
            return False
        step = template.step
        is_pass = step and step.role == Role.BATCH and (np.diff(step.at) > 0).all()
        return bool(is_pass or len(template) == 1)

    def _by_heading(self, template: Template, heading: Ints) -> list[Template]:
        groups: dict[str, list[int]] = {}
        for index in sets.distinct(heading[heading != _NONE]).tolist():
            groups.setdefault(str(self._splits[index]), []).append(index)
        parts = []
        for split, indices in groups.items():
            if self._are_sets(indices, heading):
                for index in indices:
                    part = template.take(heading == index).under(split)
                    parts.append(replace(part, task=self._templates[index].label))
            else:
                parts.append(template.take(np.isin(heading, indices)).under(split))
        if not parts:
            return [template]
        return [*parts, template.take(heading == _NONE)] if (heading == _NONE).any() else parts

    def _are_sets(self, indices: list[int], heading: Ints) -> bool:
        """Whether several headings of one split take turns, as for two validation sets."""
        headings = [self._templates[index] for index in indices]
        labels = {h.label for h in headings if not h.fields}
        if all(len(h) == 1 for h in headings):
            # They come only once, so their wording must show it: "dev scores for cats".
            openings = {tuple(label.split()[:2]) for label in labels}
            return 1 < len(labels) == len(headings) and len(openings) == 1
        turns = int(np.count_nonzero(np.diff(heading[np.isin(heading, indices)])))
        lengths = [len(h) for h in headings]
        as_often = min(lengths) > 1 and max(lengths) - min(lengths) <= 1
        return 1 < len(labels) == len(headings) <= turns and as_often


def _says_the_same(template: Template) -> Mask:
    """The lines with the values of the one before, unless its values never change."""
    same = [np.diff(values, prepend=np.nan) == 0 for values in template.values]
    found: Mask = np.all([np.ones(len(template), bool), *same], axis=0)
    return found & (not found[1:].all())


def _none(like: Ints) -> Ints:
    return np.full(len(like), _NONE)


def _carried(heading: Ints, goes_on: Mask) -> Ints:
    """Lines that go on from the one before are under its heading."""
    return heading[np.maximum.accumulate(np.where(goes_on, 0, np.arange(len(heading))))]
