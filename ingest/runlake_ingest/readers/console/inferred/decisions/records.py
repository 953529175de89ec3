"""Parts records that share a line for want of a line end: `epoch 3 loss 0.5epoch 4 loss 0.4`."""

from dataclasses import replace

import numpy as np

from runlake_ingest.model.points import Floats, Ints, Mask
from runlake_ingest.readers.console.inferred.template import Counter, Template, joined_counters
from runlake_ingest.readers.console.templates.columns import joined, line_order

# Without a counter, only so rare a line is taken for an accident.
_FEW_LINES, _RARE_SHARE = 2, 0.01
_MOST_DECIMALS = 8
_MORE_DECIMALS = 3


def one_to_a_row(templates: list[Template]) -> list[Template]:
    """Each such record joins the lines of its print, under the number of the line it shares."""
    glued = [t for t in templates if _may_be_glued(t)]
    if not glued:
        return templates
    prints = {_wording(t): t for t in sorted(templates, key=len)}
    gained: dict[Template, list[Template]] = {}
    left = {}
    for template in glued:
        label, keys = _wording(template)
        host = prints.get((label, keys[: keys.index(keys[0], 1)]))
        if host and (records := _records(template, host)):
            is_plain = _go_on(records) & _end_plainly(records, host)
            if is_plain.any():
                gained.setdefault(host, []).extend(record.take(is_plain) for record in records)
                left[template] = template.take(~is_plain)
    found = (_merged([t, *gained[t]]) if t in gained else left.get(t, t) for t in templates)
    return [template for template in found if len(template)]


def _may_be_glued(template: Template) -> bool:
    fields = template.fields
    return any(f.key == f"{fields[0].key} #2" and not f.joined_by for f in fields[1:])


def _wording(template: Template) -> tuple[str, tuple[str, ...]]:
    return template.label, tuple(field.key.partition(" #")[0] for field in template.fields)


def _records(glued: Template, host: Template) -> list[Template]:
    """Empty, unless the line has all that the host's have, a whole number of times."""
    width, own = len(host.fields), host.printed_counters
    count = len(glued.fields) // width
    most = len(host) if own else max(_FEW_LINES, _RARE_SHARE * len(host))
    if _wording(glued)[1] != _wording(host)[1] * count or len(glued) > min(most, len(host) - 1):
        return []
    counters = glued.printed_counters
    if sorted(c.word for c in counters) != sorted(c.word for c in own * count):
        return []
    if any(f.split != host.fields[n % width].split for n, f in enumerate(glued.fields)):
        return []
    # A line keeps only the first rank and fold that it names.
    if glued.repeat or host.repeat or np.ptp(np.append(host.rank, glued.rank)):
        return []
    by_word = {o.word: iter([c for c in counters if c.word == o.word]) for o in own}
    return [
        replace(
            glued,
            values=glued.values[start : start + width],
            printed_epochs=[next(by_word[c.word]) for c in host.printed_epochs],
            printed_steps=[next(by_word[c.word]) for c in host.printed_steps],
        )
        for start in range(0, len(glued.fields), width)
    ]


def _go_on(records: list[Template]) -> Mask:
    """A launch begins at a line, and so cannot begin within one."""
    found = np.ones(len(records[0]), bool)
    for counter in reversed(range(len(records[0].printed_counters))):
        moves = np.diff([record.printed_counters[counter].at for record in records], axis=0)
        found = (moves > 0) | ((moves == 0) & found)
    return np.asarray(np.atleast_2d(found).all(axis=0))


def _end_plainly(records: list[Template], host: Template) -> Mask:
    """A record that opens with a date lends its digits to the number before it."""
    decimals = range(_MOST_DECIMALS + 1)
    usual = next((n for n in decimals if _has_decimals(host.values[-1], n).all()), None)
    if usual is None:
        return np.ones(len(records[0]), bool)
    endings = np.array([record.values[-1] for record in records[:-1]])
    return np.asarray(_has_decimals(endings, usual + _MORE_DECIMALS).all(axis=0))


def _has_decimals(values: Floats, most: int) -> Mask:
    return np.isclose(values, values.round(most), rtol=1e-12, atol=0, equal_nan=True)


def _merged(parts: list[Template]) -> Template:
    order = line_order([part.line for part in parts])
    return replace(
        parts[0],
        line=joined([part.line for part in parts], order),
        rank=joined([part.rank for part in parts], order),
        time=joined([part.time for part in parts], order),
        values=[joined(same, order) for same in zip(*(p.values for p in parts), strict=True)],
        printed_epochs=_joined([part.printed_epochs for part in parts], order),
        printed_steps=_joined([part.printed_steps for part in parts], order),
    )


def _joined(counters: list[list[Counter]], order: Ints | None) -> list[Counter]:
    found = (joined_counters(list(same), order) for same in zip(*counters, strict=True))
    return [counter for counter in found if counter]
