"""What one shape of line says: its counters, and a name and split for each other number."""

import re
from dataclasses import replace
from functools import lru_cache

from runlake_ingest.readers.console.inferred.statements import legends, terms, values
from runlake_ingest.readers.console.inferred.statements.spelling import respelled
from runlake_ingest.readers.console.inferred.statements.statement import (
    BAR,
    BAR_WORD,
    UNNAMED,
    CounterSlot,
    Field,
    Repeat,
    Statement,
)
from runlake_ingest.readers.console.inferred.statements.values import Values
from runlake_ingest.readers.console.templates.shapes import ANY, REAL, WHOLE, is_real, place
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import Measure, Role, measure_of, parse
from runlake_ingest.vocabulary.words import TRAIN

_NOTICE = rf"(?i)(?<![A-Za-z0-9_])(?:{words.pattern('notice', gap=' ?')})(?![A-Za-z0-9_])"
# "Loaded the best model. Test loss: 0.5" goes on to something new.
_THEN_TEST = r"(?i)(?:[.,|!]| -) +(?=(?:final )?test)"
_TOTAL = rf"(?:\]?\s*(?:/|of|out of)\s*\[?\s*(?P<total>{WHOLE})|/\?)?"
_COUNTER_WORDS = f"{terms.COUNTER_WORDS}|{BAR_WORD}"
_COUNTERS = (
    rf"(?i)(?<![A-Za-z_])(?:(?:{words.pattern('counter_prefix', 'counter_amount')})[_/]|total )?"
    rf"(?P<word>{_COUNTER_WORDS}|e(?=[\s:=\[]*{WHOLE}))"
    rf"(?:[ _]?(?:{words.pattern('counter_suffix')}|end|start))?"
    rf"[\s:=#\[(_.-]*(?P<at>{ANY})(?P<thousands>k\b)?{_TOTAL}(?! ?%|m?s(?![a-z])"
    rf"|:{WHOLE}:)\s*[\])]?",
    rf"(?i)(?<![:=/])(?<![:=] )(?P<at>{WHOLE}){_TOTAL}(?:-?(?:st|nd|rd|th))?[ -](?:training )?"
    rf"(?P<word>{_COUNTER_WORDS})\b(?![ _/]?(?:loss|acc|time|size|s\b))(?!\s*[:=]?\s*{WHOLE})",
    rf"第\s*(?P<at>{WHOLE}){_TOTAL}\s*(?P<word>{words.pattern('nth_epoch', 'nth_step')})",
)
_NO_COUNTER = rf"(?i)\b(?:{words.pattern('not_counting')}) ?$"
_RANK = (
    rf"(?i)\b(?:{words.pattern('process')})[ :=#_-]*(\d{{1,4}})\b(?:/\d+)?"
    rf"(?![:=\s]*{REAL}|\s*[MG]i?B|\s*acc)"
)
_SAMPLE = rf"(?i)\W*(?:{words.pattern('sample')})\W*: *[A-Za-z]+ [A-Za-z]"
_PASSING = rf"(?i)\b(?:{words.pattern('passing')})\b"
_REPEAT = rf"(?i)\b({words.pattern('repetition')})[ :=#_\[-]*(\d{{1,9}})\b(?:/\d+)?\]?"
_BEST_SO_FAR = rf"(?i){REAL}.*(?<![a-z])(?:{words.pattern('best')})(?![a-z])[^|]*$"
_WORDS_A_VALUE = 5
_LONGEST_HEADING = 8


# The runs of one project print the same shapes.
@lru_cache(maxsize=20_000)
def statement_of(text: str) -> Statement | None:
    """None for a line that neither reports nor announces anything."""
    if re.match(_SAMPLE, text):
        return None
    text = respelled(text)
    rank, repeat = re.search(_RANK, text), re.search(_REPEAT, text)
    reported = _before_notice(re.sub(_REPEAT, "|", re.sub(_RANK, "|", text)))
    if reported is None:
        return None
    counters: list[tuple[int, CounterSlot]] = []
    for pattern in _COUNTERS:
        reported = re.sub(pattern, lambda match: _take_counter(match, counters), reported)
    line = Values(reported, counters)
    ordered = _with_roles([counter for _, counter in sorted(counters, key=lambda pair: pair[0])])
    if line.fields and _is_about_the_best(line, bool(ordered)):
        line.fields = [f if f.is_best else replace(f, key=f"best {f.key}") for f in line.fields]
    label, legend = words.spaced(line.label), legends.legend_in(reported)
    statement = Statement(
        label,
        ordered,
        _with_splits(line, legend) if line.fields else (),
        None if line.fields else _announced_split(line.label),
        int(rank[1]) if rank else None,
        bool(line.fields) and _is_wordy(reported, line),
        Repeat(repeat[1].lower(), int(repeat[2])) if repeat else None,
        _is_unread(reported, line, ordered),
        legend if legend and not line.fields and _is_about_results(label) else (),
    )
    announces = ordered or statement.split or repeat or statement.legend
    is_heading = announces and len(label.split()) <= _LONGEST_HEADING
    return statement if line.fields or is_heading or statement.is_unread else None


def _before_notice(text: str) -> str | None:
    """A notice tells what the program does about a value that it printed before."""
    text = _without_remarks(text)
    notice = re.search(_NOTICE, text)
    if not notice:
        return text
    then = re.search(_THEN_TEST, text[notice.end() :])
    if then and words.has(notice[0], "loading"):
        text = text[notice.end() + then.end() :]
    else:
        text = text[: notice.start()]
    return text if re.search(REAL, text) else None


def _announced_split(label: str) -> str | None:
    split = _split_said(label)
    if split == TRAIN and words.has(label, "splits.eval"):
        # "Evaluating at training step 500" says when, and not on what.
        split = _split_said(re.sub(rf"(?i)train\w* ?{values.COUNTER}", "", label))
    about_data = words.has(label, "preparing") and not re.search(rf"{_PASSING}|: *$", label)
    return None if about_data and split != TRAIN else split


def _is_about_results(label: str) -> bool:
    """`Train/test split` says nothing of the figures below it."""
    rest = words.without(terms.core(label), "results", "summary", "final", "best")
    return all(measure_of(word) >= Measure.VAGUE for word in rest.split())


def _split_said(text: str) -> str | None:
    """In `valid moves` and `is valid`, the word is an everyday one. `Valid cats` is a title."""
    split = words.split_in(text)
    if split != "valid" or re.fullmatch(r"\W*V(?:alid|ALID) \w+[ =*#-]*", text):
        return split
    plain = re.sub(r"(?i)\b(?:is|are|was|not|no) valid\b", "", text)
    return words.split_in(re.sub(r"(?i)\bvalid ([a-z]{3,})", _unless_adjective, plain))


def _unless_adjective(match: re.Match[str]) -> str:
    kinds = "of_a_pass", "results", "a_set", "passing", "filler", "prose", "begun", "ended", "best"
    word = match[1]
    is_known = words.has(word, *kinds) or measure_of(word) or terms.has_counter(word)
    return match[0] if is_known else word


def _is_unread(text: str, line: Values, counters: tuple[CounterSlot, ...]) -> bool:
    if any(field.measure >= Measure.VAGUE for field in line.fields) or not line.unnamed:
        return False
    if line.unnamed > 1 and any(counter.word == "epoch" for counter in counters):
        return True
    return words.has(text, "loss", "accuracy") and not words.has(text, "knob", "other_loss", "best")


def _without_remarks(text: str) -> str:
    """A notice in brackets or in a cell of its own does not end the line's report."""
    if not re.search(_NOTICE, text):
        return text
    cells = re.split(r"(\([^()]*\)|\[[^\[\]]*\]|\|)", text)
    reported = False
    for index, cell in enumerate(cells):
        stands_apart = index % 2 or [cells[index - 1], *cells[index + 1 : index + 2]] == ["|", "|"]
        if not re.search(_NOTICE, cell):
            reported |= bool(re.search(rf"(?i){REAL}|(?:{_COUNTER_WORDS})\W*{WHOLE}", cell))
        elif reported and stands_apart and not re.search(REAL, cell):
            cells[index] = ""
        else:
            break
    return "".join(cells)


def _is_about_the_best(line: Values, counted: bool) -> bool:
    # In `new best model (f1 0.9)` the brackets are open, so they hold the best one's figures.
    if words.has(re.split(r"[)\]]", line.label)[-1], "best"):
        return True
    first, *rest = line.fields
    opens = words.has(words.spaced(first.key).partition(" ")[0], "best") and not counted
    return opens and not any(words.has(f.key, "latest", "measures.rate", "duration") for f in rest)


def _is_wordy(text: str, line: Values) -> bool:
    """Whether the numbers may only happen to be in a sentence."""
    if re.search(rf"[:=]\s*\[?-?{ANY}", text):
        return False
    # A whole number before a word counts that word, whatever measure's name came earlier.
    ends = line.fields[-1].real or not line.ending[:2].strip().islower()
    known = sum(f.measure > Measure.UNKNOWN for f in line.fields[: None if ends else -1])
    return len(re.findall(r"(?<!\S)[A-Za-z]+\b", text)) > _WORDS_A_VALUE + 3 * known


def _take_counter(match: re.Match[str], counters: list[tuple[int, CounterSlot]]) -> str:
    word, before = match["word"].lower(), match.string[: match.start()]
    named = parse(word).counter
    is_nth_epoch = word == "e" or word in words.entries("nth_epoch")
    role = named.role if named else Role.EPOCH if is_nth_epoch else Role.STEP
    epoch = role in (Role.EPOCH, Role.ROUND)
    stands_alone = not re.search(rf"(?<!{ANY})[A-Za-z] ?$", before)
    per = re.search(r"(?i)\b(?:m?s|secs?|time)/$", before) and not word.endswith("s")
    if re.search(_BEST_SO_FAR, before):
        return "|"  # In `acc 0.8, best 0.9 at step 400`, the counter is the best one's.
    if (
        per
        or re.search(_NO_COUNTER, before)
        or (is_real(match["at"]) and not (role == Role.EPOCH and stands_alone))
    ):
        return match[0]
    counter = CounterSlot(
        "epoch" if epoch else "step",
        word,
        BAR if word == BAR_WORD else Role.STEP if epoch else role,
        place(match["at"]),
        place(match["total"]) if match["total"] else None,
        1000.0 if match.groupdict().get("thousands") else 1.0,
    )
    counters.append((counter.slot, counter))
    return f"{'train' if match[0].lower().startswith('train') and epoch else ''}{values.COUNTER}"


def _with_roles(counters: list[CounterSlot]) -> tuple[CounterSlot, ...]:
    """In `[3/10][100/500]` and `[3, 100]`, the first is the epoch."""
    steps = [counter for counter in counters if counter.trust != BAR]
    if len(steps) > 1 and steps[0].trust == UNNAMED and all(c.role == "step" for c in steps):
        if steps[0].word:  # "Eval 3 at step 4000"
            return tuple(counter for counter in counters if counter is not steps[0])
        return tuple(replace(c, role="epoch") if c is steps[0] else c for c in counters)
    return tuple(counters)


def _with_splits(line: Values, legend: tuple[str, ...]) -> tuple[Field, ...]:
    """A split's word holds for the fields after it: `Train loss a, acc b | Val loss c, acc d`."""
    current: str | None = None
    # The word was part of a key such as `val_loss`, which says less about the keys after it.
    keyed = False
    seen: set[tuple[str | None, str]] = set()
    spelled_out = {(words.split_in(f.key), words.without_split(f.key)) for f in line.fields}
    initials = _splits_by_initial([field.key for field in line.fields])
    fields: list[Field] = []
    for field, before in zip(line.fields, line.gaps, strict=True):
        if announced := _split_said(before):
            current, keyed = announced, False
        own, bare = (
            words.split_in(field.key) or initials.get(field.key),
            words.without_split(field.key),
        )
        if own == "eval" and current not in (None, TRAIN):
            own = current
        split = own or current
        # Two letters alone, as in `cv=0.9`, may name anything, so they say nothing of the rest.
        is_terse = field.key.lower() in words.SHORT_SPLIT_OF and len(field.key) == 2
        if own and field.measure != Measure.RESOURCE and not (field.is_best or is_terse):
            current, keyed = own, bool(re.search(r"[_/]", field.key))
        elif not own and current != TRAIN and (current, bare) in spelled_out:
            split = None
        elif not own and keyed and field.measure not in (Measure.SCORE, Measure.VAGUE):
            repeats = any(name == bare for _, name in seen) and (current, bare) not in seen
            alone = field.measure != Measure.LOSS and all(of == current for of, _ in seen)
            split = current if repeats or alone else None
        seen.add((split, bare))
        fields.append(replace(field, split=split))
    begins_pass = re.search(r"(?i)ing\b(?! (?:set|data))", line.ending)
    if not any(field.split for field in fields) and not begins_pass:
        fields = [replace(field, split=_split_said(line.ending)) for field in fields]
    fields = _settled(fields)
    return _numbered_repeats(legends.with_legend(fields, legend) if legend else fields)


def _splits_by_initial(keys: list[str]) -> dict[str, str]:
    """`v_loss` may be a value loss, but not beside a `t_loss`, or a `v_acc` with no policy's."""
    spaced = map(words.spaced, keys)
    marked = {key for key in keys if re.match(r"[Vv][A-Z_]", key) and not words.split_in(key)}
    has_score = any(measure_of(key[1:]) == Measure.SCORE for key in marked)
    if has_score and not any(" " in key and words.has(key, "policy") for key in spaced):
        return dict.fromkeys((key for key in marked if measure_of(key[1:])), "val")
    paired = {key.lower()[1:] for key in keys if re.match(r"[Tt][_. -]\w", key)}
    paired &= {key.lower()[1:] for key in keys if key[0] in "Vv"}
    splits = {"t": TRAIN, "v": "val"}
    return {k: splits[k[0].lower()] for k in keys if k[0] in "TtVv" and k.lower()[1:] in paired}


def _settled(fields: list[Field]) -> list[Field]:
    """On a line that names a held-out split, what names none is the training's."""
    held_out = [field.split for field in fields if field.held_out]
    if not held_out:
        return fields
    trains = any(f.split == TRAIN or (not f.split and f.measure > Measure.RATE) for f in fields)
    settled = []
    for field in fields:
        shared = field.measure == Measure.RATE or (trains and _is_about_training(field))
        split = field.split
        if shared and not words.split_in(field.key):
            split = TRAIN
        elif split is None:
            split = TRAIN if trains else held_out[0]
        elif split == "eval":
            split = next((named for named in held_out if named != "eval"), split)
        settled.append(replace(field, split=split))
    return settled


def _is_about_training(field: Field) -> bool:
    """Whether it is the training's even where it follows an evaluation's figures."""
    measure = measure_of(field.key)
    return measure == Measure.RESOURCE or (not measure and words.has(field.key, "progress"))


def _numbered_repeats(fields: list[Field]) -> tuple[Field, ...]:
    seen: dict[tuple[str, str | None], int] = {}
    numbered = []
    for field in fields:
        series = field.key, field.split or TRAIN
        count = seen[series] = seen.get(series, 0) + 1
        numbered.append(replace(field, key=f"{field.key} #{count}") if count > 1 else field)
    return tuple(numbered)
