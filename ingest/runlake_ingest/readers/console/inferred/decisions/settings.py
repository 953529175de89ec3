"""Tells printed settings from printed results, which may look alike and stand side by side."""

import numpy as np

from runlake_ingest.model.points import Mask
from runlake_ingest.readers.console.inferred.template import Template
from runlake_ingest.readers.console.notices.printed_settings import Dump
from runlake_ingest.readers.console.templates.columns import merged_lines
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure
from runlake_ingest.vocabulary.outcomes import may_be_loss_parameter


def parted(templates: list[Template], dumps: list[Dump]) -> tuple[list[Template], list[Dump]]:
    """The templates without lines that are settings, and the dumps without the first results."""
    templates = [template for template in templates if not _is_setting(template)]
    dumps = _without_results(dumps, templates)
    if not dumps:
        return templates, dumps
    spans = np.array(sorted((dump.line, dump.last_line) for dump in dumps))
    reach = np.maximum.accumulate(spans[:, 1])
    kept, openings, results = [], set(), set()
    for template in templates:
        index = np.searchsorted(spans[:, 0], template.line, "right") - 1
        inside = (index >= 0) & (template.line <= reach[index])
        if inside.any():
            opening = inside & _opens_training(template, inside)
            openings |= set(template.line[opening].tolist())
            results |= {field.key for field in template.fields if opening.any()}
            template = template.take(~inside | opening)
        kept.append(template)
    return [template for template in kept if len(template)], [
        _trimmed(dump, openings, results) for dump in dumps
    ]


def _is_setting(template: Template) -> bool:
    """Its names are only like results', and their values never change.

    A title says so, as in `params: iou_norm: 0.07`, or a name does, as `Focal loss alpha`.
    """
    if template.counter:
        return False
    columns = zip(template.fields, template.values, strict=True)
    results = [(field, values) for field, values in columns if field.measure >= Measure.SCORE]
    is_titled = words.has(template.label, "setup") and not words.has(template.label, "best")
    is_titled &= len(template) > 1 and template.is_open
    is_said = is_titled or all(may_be_loss_parameter(field.key) for field, _ in results)
    return is_said and bool(results) and not any(np.ptp(values) for _, values in results)


def _without_results(dumps: list[Dump], templates: list[Template]) -> list[Dump]:
    """Rows of `name = value` below "Eval results" only look like settings."""
    titles = [t.line for t in templates if t.held_out and words.has(t.label, "results")]
    lines = merged_lines(titles)
    return [d for d in dumps if not np.ptp(np.searchsorted(lines, [d.line - 2, d.last_line]))]


def _opens_training(template: Template, inside: Mask) -> Mask | bool:
    """A print that goes on outside the settings only happened to stand beside them."""
    if template.measure >= Measure.SCORE and not inside.all() and np.ptp(template.values[0]) > 0:
        return True
    if 2 * np.count_nonzero(inside) > len(template):
        return False
    if template.measure >= Measure.VAGUE:
        return True
    counter = template.counter
    return counter.at <= counter.at[~inside].min() if counter else False


def _trimmed(dump: Dump, openings: set[int], results: set[str]) -> Dump:
    extra = 0
    while dump.last_line - extra in openings and extra + 1 < len(dump.settings):
        extra += 1
    rows = list(dump.settings.items())[: len(dump.settings) - extra]
    settings = {key: value for key, value in rows if key not in results}
    return dump._replace(last_line=dump.last_line - extra, settings=settings)
