"""Brings the many ways to write one thing to the plain way, before a line's shape is read."""

import re

from runlake_ingest.readers.console.inferred.statements.legends import LEGEND
from runlake_ingest.readers.console.templates.shapes import ANY, REAL, WHOLE
from runlake_ingest.text import durations
from runlake_ingest.vocabulary import words

_TRAIN, _HELD_OUT = words.pattern("splits.train"), words.pattern(*words.HELD_OUT)
_SPLIT = f"{_TRAIN}|{_HELD_OUT}"
# As tuples print it: `('loss', 0.5)`.
_PAIR = rf"\(?'([^']{{1,40}}?)[:= ]*', (?=(?:np\.\w+\(|tensor\()?-?{ANY}[,)])"
# All names first, and then as many numbers: `epoch, loss, acc: 3 0.5 0.9`.
_NAME = r"[A-Za-z][\w@ -]{0,30}?"
_NAMES_THEN_NUMBERS = (
    rf"((?:{_NAME}, ?){{1,12}}{_NAME})[)\]]?[ :=]+[(\[]?(-?{ANY}(?:,? +-?{ANY})+)[)\]]?$"
)
_NOISE = (
    r"(?:tf\.Tensor|tensor|(?:Device)?[aA]rray|(?:np|numpy)\.\w+|Variable|OrderedDict)\("
    rf"(?:\[++(?! *-?{ANY}\.?,? +-?{ANY}))?",
    r",\s*(?:device|dtype|grad_fn|shape|requires_grad)=(?:\([^)]*\)|[^,)]*)",
    r"[\"']|\[[=>.#\- ]{5,}\]",
    rf"{WHOLE}[-/]{WHOLE}[-/]{WHOLE}[ T_]{WHOLE}:{WHOLE}(?::{ANY})?|{WHOLE}-{WHOLE}-{WHOLE}",
    rf"{ANY} ?(?i:(?:{durations.UNIT}) (?:{words.pattern('still_to_come')})\b"
    rf"(?!(?: (?:{words.pattern('duration')}))?[:= ]+-?{ANY}))",
    rf"(?i:\b(?:{words.pattern('time_left')})\b)[^|,\ue000-\uefff]{{0,8}}"
    rf"(?:{ANY}(?: days?, | ?(?:[dhms]|min|sec|hours?)\b ?|:)?)+",
    # A share once more, in per cent.
    rf"[, ](?<={REAL}.) ?or {ANY} ?%",
    rf"(?:±|\+/?-) ?{ANY}%?",
    # A former value, and a range that someone hopes for.
    rf"{REAL} ?-+> ?(?={REAL})|\+?{REAL}%?[-–]{REAL}%?",
    # The counts behind a ratio that follows them.
    rf"{ANY} ?/ ?{ANY} ?= ?(?={REAL})|{REAL} ?/ ?{ANY} ?\((?={ANY} ?%\))",
    rf"(?:@|at )? *{WHOLE}:{WHOLE}(?::{WHOLE})? ?[AP]M\b",
    rf"\bcuda:{WHOLE}",
    rf"{WHOLE}%(?=\|[^\w|]*\|)",
    rf"(?<=DataLoader) {WHOLE}",
    rf"(?i:\[line(?:no)?[: ]+{WHOLE}\])",
    rf"\b(?:(?:is|was) )?set(?:ted)? (?:as|to)\b(?=[: ]+{ANY})",
    rf"\(\* {ANY} = {ANY} loss\)|net output #{WHOLE}",
)
# The name says what the second number is: `reward (best): 3 (7)`.
_WITH_BEST = rf"(?i)([a-z][\w ]{{0,40}}?) ?\(best\) ?[:=] *(-?{ANY}%?) ?\( *(-?{ANY}%?)\)"
# A launch's own count, and that of the whole run: `round 2/10 (global 26)`.
_WITH_GLOBAL = rf"(?i){WHOLE}(?: ?/ ?{WHOLE})? *\(global:? ({WHOLE})\)"
_PADDED_SPLIT = rf"(?i)\b({_SPLIT})(\.?) {{2,}}(?=[a-z])"
_PUNCTUATION = str.maketrans("：，（）【】；│┃", ":,()[];||")
_SPELLINGS = (
    (rf"^ *([A-Za-z][^|:=]{{0,30}}?) +\| +(-?{REAL}%?) *$", r"\1: \2"),
    (rf"\{{(-?{ANY}(?:/{WHOLE})?)\}}", r"\1"),
    (rf"[\[|<]([A-Za-z][\w ]{{0,30}})[\]|>](?=\s*[:=]\s*-?{ANY})", r"|\1"),
    (
        rf"(?i)\b(epoch)s? ?[/|,-] ?(iter\w*|step|batch)\W*?({WHOLE}) ?[/|,-] ?({WHOLE})",
        r"\1 \3 \2 \4",
    ),
    # A stretch is reported at its end.
    (
        rf"(?i)\b((?:step|iter|iteration|epoch|episode)s|batch(?:es)?):? (\[?)"
        rf"{WHOLE} ?(?:-|\.\.|to) ?({WHOLE})",
        r"\1 \2\3",
    ),
    (rf"(?:{WHOLE}-)?({WHOLE}(?:/{WHOLE})?)(epoch|batch|iter|step)\b(?!/)", r" \2 \1 "),
    # Names and numbers in turn, with nothing but commas between them.
    (rf"(?:^|(?<={ANY}),)([A-Za-z]\w*),(?=-?{ANY}(?:,[A-Za-z]|$))", r" | \1: "),
    (rf"\bUpd?\. (?={WHOLE})", "update "),
    (rf"({ANY})[\[(](s|sec|ms)[\])]", r"\1\2"),
    # The split after its number.
    (
        rf"({REAL}%?) ?\(({_TRAIN})\)[ ,/|]*({REAL}%?) ?\(({_HELD_OUT})\)",
        r"\2 \1 \4 \3",
    ),
    (rf"^[-=*#]{{3,}} ?({WHOLE}) ?[-=*#]{{3,}}$", r"epoch \1"),
    (r"\bout of \d+(?= [a-z])", "|"),
    # One amount in two units.
    (rf"({ANY}) (?![Aa]cc)[A-Za-z]{{1,3}} \({ANY} [A-Za-z]{{1,3}}\)", r"\1"),
    (rf"({ANY})/s(?:/\w+)? ", r"\1| "),
)
# Prints that thousands of projects have copied, and that do not say what their numbers are.
_IDIOMS = (
    # TensorFlow's estimators
    (r"Saving dict for", "eval"),
    # Hugging Face's Trainer, warning of a score that it has already shown
    (r"^.*Trainer is attempting to log a value.*", ""),
    # PyTorch's schedulers
    (r"(?i)(?:reducing|adjusting) learning rate of group 0 to", "| learning rate"),
    # Flower
    (rf"fit progress: \(({WHOLE}), ({REAL}), (\{{.*\}}).*", r"round \1 | eval | loss \2 | \3"),
    # NGCF and LightGCN
    (rf"train==\[({REAL})=[^\]]*\]", r"loss \1"),
    # Darknet
    (
        rf"^ ?({WHOLE}): (-?{REAL}), (-?{REAL}) avg(?: loss)?, ({REAL}) rate,",
        r"iteration \1 | loss \2 | avg loss \3 | learning rate \4 |",
    ),
    # Its rows for each layer and part of a batch, the last mAP said again, and its allocations
    (r"^.*(?:Region (?:\S+ )?Avg \(?IOU: |Last accuracy mAP@|workspace_size = ).*", ""),
    # The sequence tutorials of PyTorch
    (
        rf"^{WHOLE}m {WHOLE}s \(- [^)]*\) \(({WHOLE}) {WHOLE}%\) ({REAL})$",
        r"iteration \1 | loss \2",
    ),
    # A much-followed lesson on playing Snake
    (rf"^Game:? ({WHOLE}),? (?=Score:? {WHOLE})", r"episode \1 | "),
    # Tacotron
    (rf"^((?:Train|Validation) loss) ({WHOLE}):? +(?=-?{REAL})", r"iteration \2 | \1 "),
    # scikit-learn's classification report
    (rf"^ +accuracy {{5,}}({REAL}) +{WHOLE}$", r"eval | accuracy \1"),
    (
        rf"^ *(macro|weighted) avg +({REAL}) +({REAL}) +({REAL}) +{WHOLE}$",
        r"eval | \1 precision \2 | \1 recall \3 | \1 f1 \4",
    ),
    # Nielsen's "Neural Networks and Deep Learning"
    (rf"^(Epoch {WHOLE}) ?: ({WHOLE}) / ({WHOLE})$", r"\1 | test | accuracy \2/\3"),
    # DARTS
    (
        rf"\b(train|valid|test) ({WHOLE}) ({REAL}) ({REAL}) ({REAL})$",
        r"\1 batch \2 | loss \3 | top1 \4 | top5 \5",
    ),
)


def respelled(text: str) -> str:
    text = re.sub(_PAIR, r"| \1: ", text)
    for noise in _NOISE:
        text = re.sub(noise, "", text)
    text = text.translate(_PUNCTUATION)
    # These patterns are slow, so they are tried only where they may match.
    if "  " in text:
        text = re.sub(_PADDED_SPLIT, r"\1\2 ", text)
    if " /" in text or "/ " in text:
        text = re.sub(LEGEND, lambda legend: re.sub(" */ *", "/", legend[0]), text)
    if "(best)" in text.lower():
        text = re.sub(_WITH_BEST, r"\1: \2 | best \1: \3", text)
    if "(global" in text.lower():
        text = re.sub(_WITH_GLOBAL, r"\1", text)
    for spelling, plain in (*_SPELLINGS, *_IDIOMS):
        text = re.sub(spelling, plain, text)
    if re.search(rf"{ANY},? +-?{ANY}[)\]]?$", text):
        text = re.sub(_NAMES_THEN_NUMBERS, _paired, text)
    return text


def _paired(match: re.Match[str]) -> str:
    names, numbers = match[1].split(","), match[2].replace(",", "").split()
    if len(names) != len(numbers):
        return match[0]
    return " | ".join(f"{name}: {number}" for name, number in zip(names, numbers, strict=True))
