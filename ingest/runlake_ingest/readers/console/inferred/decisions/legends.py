"""Values that slashes part take their splits from a heading such as `Dev / Test` above them."""

from dataclasses import replace

import numpy as np

from runlake_ingest.model import sets
from runlake_ingest.readers.console.inferred.statements.legends import explained, with_legend
from runlake_ingest.readers.console.inferred.template import Template


def under_legends(templates: list[Template]) -> list[Template]:
    for count in sorted({len(t.legend) for t in templates if t.legend}):
        headings = [t for t in templates if len(t.legend) == count]
        if due := _headed(templates, headings, count):
            parts = {template: _parted(template, headings) for template in due}
            # Such a heading opens no block of its last split.
            parts |= {heading: [replace(heading, split=None)] for heading in headings}
            templates = [part for t in templates for part in parts.get(t, [t])]
    return templates


def _headed(templates: list[Template], headings: list[Template], count: int) -> list[Template]:
    """A print that begins above the legend, or outnumbers the one next to it, is another loop's."""
    first = min(heading.line[0] for heading in headings)
    below = [t for t in templates if t.line[0] > first and explained(t.fields, count)]
    nearest = min(below, key=lambda template: template.line[0], default=None)
    return [t for t in below if nearest and len(t) <= 2 * len(nearest)]


def _parted(template: Template, headings: list[Template]) -> list[Template]:
    """Each line has the last legend above it."""
    legends = sorted({heading.legend for heading in headings})
    marks = sorted((line, legends.index(h.legend)) for h in headings for line in h.line.tolist())
    lines, which = np.array(marks).T
    own = which[np.searchsorted(lines, template.line) - 1]
    return [
        replace(template.take(own == index), fields=with_legend(template.fields, legends[index]))
        for index in sets.distinct(own).tolist()
    ]
