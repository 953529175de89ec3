"""Evidence, from their outlines alone, that two files do or do not tell of one run."""

import math
from collections.abc import Iterator
from decimal import Decimal
from itertools import product

from runlake_ingest.model.parts import Outline
from runlake_ingest.steps.restarts import is_start
from runlake_ingest.vocabulary.outcomes import is_outcome

# Printed times carry no zone, so clocks may be a day apart.
_CLOCK_SLACK_SECONDS = 26 * 3600
# Equal values prove one training once they have so many significant digits between them.
CONVINCING_DIGITS = 12
_MARKED_VALUES = 3
# Frameworks with a training loop of their own, of which one run has one.
_TRAINERS = {
    **{name: name for name in ("fairseq", "megatron", "torchtitan", "nanogpt", "detectron2")},
    **dict.fromkeys(("huggingface", "ms-swift", "llama-factory"), "huggingface"),
    **dict.fromkeys(("mmengine", "mmcv"), "openmmlab"),
    **{name: name for name in ("lightning", "ultralytics", "llm.c", "modded-nanogpt")},
}


def agree(a: Outline, b: Outline) -> bool:
    """They hold the same values at the same steps, rounding aside."""
    pairs = list(_shared_values(a, b))
    if not (a.main_curve or b.main_curve) and min(len(a.opening), len(b.opening)) > 1:
        firsts = zip(a.opening, b.opening, strict=False)
        return all(x and y and _close(x, y, 1e-6, 0) for x, y in firsts) or _share_an_opening(a, b)
    if not pairs or (a.openings and b.openings and not follows_a_score(a)):
        return _share_an_opening(a, b)
    return all(_close(x, y, 0.002, 0.0006) for x, y in pairs)


def unrelated(a: Outline, b: Outline) -> bool:
    """Their losses differ beyond what averaging explains, or their trainers or dates do."""
    trainers = {_TRAINERS.get(part.framework or "") for part in (a, b)} - {None}
    if len(trainers) > 1 and not agree(a, b):
        return True
    pairs = list(_shared_values(a, b))
    if pairs and not any(_close(x, y, 0.25 if len(pairs) == 1 else 0.1, 0.01) for x, y in pairs):
        return True
    if not (a.main_curve and b.main_curve and a.main_curve.first_step < b.main_curve.last_step > 0):
        return False
    both_fresh = not (a.resumed or b.resumed) and starts_fresh(a) and starts_fresh(b)
    return both_fresh and not agree(a, b) and at_other_times(a, b)


def starts_fresh(part: Outline) -> bool:
    return part.main_curve is not None and part.main_curve.first_step <= max(
        1, part.main_curve.stride
    )


def time_apart(a: Outline, b: Outline) -> float | None:
    """Seconds from the end of one to the start of the other; negative if they overlap."""
    if a.first_time is None or b.first_time is None:
        return None
    ends = (a.last_time or a.first_time, b.last_time or b.first_time)
    return max(a.first_time, b.first_time) - min(ends)


def same_launch(a: Outline, b: Outline) -> bool:
    """Two writers of one launch: they start at one step, at the same time or with equal values."""
    ours, theirs = a.main_curve, b.main_curve
    if not (ours and theirs and is_start(theirs.first_step, ours.first_step, ours.stride)):
        return False
    apart = time_apart(a, b)
    return not writes_again(a, b) and (apart < 0 if apart else _open_alike(a, b))


def writes_again(earlier: Outline, later: Outline) -> bool:
    """The later is known to be a resume, by an overwrite or a merge, and repeats the beginning."""
    if not (earlier.main_curve and later.main_curve):
        return False
    turns = {pin.turn for part in (earlier, later) for pin in part.pins}
    is_resume = bool(earlier.replaced_at) or len(turns) > 1
    return is_resume and earlier.main_curve.samples[:2] == later.main_curve.samples[:2]


def simultaneous(a: Outline, b: Outline) -> bool:
    return (time_apart(a, b) or 0) < 0


def at_other_times(a: Outline, b: Outline) -> bool:
    return (time_apart(a, b) or 0) > _CLOCK_SLACK_SECONDS


def equally_long(a: Outline, b: Outline) -> bool:
    ours, theirs = a.main_curve, b.main_curve
    if not (ours and theirs):
        return False
    counts = [(c.last_step - c.first_step) / max(c.stride, 1) for c in (ours, theirs)]
    return abs(counts[0] - counts[1]) < 1


def same_values(a: Outline, b: Outline) -> bool:
    """They hold a series that is equal beyond chance, though its key and step axis may differ."""
    if at_other_times(a, b):
        return False
    # Main curves that open alike can be followed further, and may part.
    if not set(_curve_marks(a)).isdisjoint(_curve_marks(b)):
        return _same_main_curve(a, b)
    return _share_an_opening(a, b) or not set(a.short_losses).isdisjoint(b.short_losses)


def marks(part: Outline) -> list[str]:
    """Parts with the same values share one of these."""
    return [*_curve_marks(part), *part.openings, *part.short_losses]


def _share_an_opening(a: Outline, b: Outline) -> bool:
    return not set(a.openings).isdisjoint(b.openings)


def _same_main_curve(a: Outline, b: Outline) -> bool:
    digits: dict[Decimal, int] = {}
    for (_, x), (_, y) in zip(_samples(a), _samples(b), strict=False):
        if x is None or y is None:
            continue
        # float32 keeps six digits for certain. The one with fewer was rounded for printing.
        written = (Decimal(f"{value:.6g}").normalize() for value in (x, y))
        rounded = min(written, key=lambda number: len(number.as_tuple().digits))
        last_place = 10.0 ** min(0, int(rounded.as_tuple().exponent))
        if not _close(x, y, 1e-5, 0.51 * last_place):
            return False
        digits[rounded] = len(rounded.as_tuple().digits)
    return len(digits) >= _MARKED_VALUES and sum(digits.values()) >= CONVINCING_DIGITS


def _curve_marks(part: Outline) -> list[str]:
    values = [value for _, value in _samples(part)[:_MARKED_VALUES] if value is not None]
    if len(values) < _MARKED_VALUES or not follows_a_score(part):
        return []
    # Near a boundary, a value that was rounded for printing may have crossed it.
    spellings = [sorted({f"{v * 0.9995:.2g}", f"{v * 1.0005:.2g}"}) for v in values]
    return [" ".join(mark) for mark in product(*spellings)]


def is_earlier_save(a: Outline, b: Outline) -> bool:
    """The second history repeats the first, and goes on."""
    ours, theirs = a.main_curve, b.main_curve
    if not (ours and theirs and ours.last_step < theirs.last_step):
        return False
    same_job = (a.first_time, a.max_steps) == (b.first_time, b.max_steps)
    return same_job and _open_alike(a, b) and (follows_a_score(a) or _share_an_opening(a, b))


def _open_alike(a: Outline, b: Outline) -> bool:
    if a.openings and b.openings and not _share_an_opening(a, b):
        return False
    return all(x == y for x, y in zip(_samples(a), _samples(b), strict=False))


def follows_a_score(part: Outline) -> bool:
    """Else its main curve may be a schedule or a count, which is the same in many runs."""
    curve = part.main_curve
    return curve is not None and (curve.is_loss or is_outcome(curve.key))


def _samples(part: Outline) -> list[tuple[int, float | None]]:
    return part.main_curve.samples if part.main_curve else []


def separate_histories(a: Outline, b: Outline) -> bool:
    """Of two checkpoints' histories: they come from different runs in one folder."""
    if not (a.main_curve and b.main_curve):
        return False
    differs = [x != y for x, y in zip(a.main_curve.samples, b.main_curve.samples, strict=False)]
    return differs[0] or (any(differs) and a.max_steps != b.max_steps)


def _shared_values(a: Outline, b: Outline) -> Iterator[tuple[float, float]]:
    ours, theirs = a.main_curve, b.main_curve
    if ours and theirs and (ours.key == theirs.key or (ours.is_loss and theirs.is_loss)):
        values = dict(theirs.samples)
        for step, value in ours.samples:
            if value is not None and (other := values.get(step)) is not None:
                yield value, other


def _close(x: float, y: float, relative: float, absolute: float) -> bool:
    return math.isclose(x, y, rel_tol=relative, abs_tol=absolute)
