"""Settings that a script printed one to a line, as in args.txt and opt.txt; and INI files."""

import re
from collections import defaultdict
from typing import Any

from runlake_ingest import limits
from runlake_ingest.errors import NotARun, OverLimit
from runlake_ingest.text.line_ends import with_line_feeds
from runlake_ingest.text.python_text import parse_value
from runlake_ingest.text.spaces import with_plain_spaces

_KEY = r"(?:--)?([A-Za-z_][\w./-]{0,200}+(?: [A-Za-z][\w-]*+){0,3}?)"
_SETTING = rf"(?:export |[-*] )?{_KEY}(?: *+\.{{2,}}+ |[ \t]*+[=:]|[\t,;]| {{2}})[ \t]*+(.*)"
_SPACED = r"(?:--)?([A-Za-z_][\w./-]{0,200}+) (\S+)"
_BANNER = r"[-=*#~_+;]{3}.*|[#;].*|[A-Za-z ]{1,40}:"
# pix2pix and its descendants print this beside a changed option.
_DEFAULT = r"[ \t]\[default: [^\t]{0,500}\]$"
_PAIR = r"([A-Za-z_][\w.-]*+)[=:] ?((?>[^\s,;\[(]|\[[^\]\[]*+\]|\([^()]*+\))++)[,;]? *+"
# Only after one word or number: within a sentence, the mark may be text.
_COMMENTED = r"""("[^"]*+"|'[^']*+'|[^\s"']++)[ \t]++[#;]\s"""
_STRAYS = 20


def as_typed(text: str) -> str:
    """With plain line ends, and the spaces that a browser or chat made non-breaking."""
    return with_plain_spaces(with_line_feeds(text))


def parse_dump(text: str) -> dict[str, Any]:
    """NotARun unless nearly every line is a setting, so that a log is left to its own reader."""
    settings: dict[str, Any] = {}
    seen: dict[str, set[str]] = defaultdict(set)
    section = ""
    strays = count = 0
    for line in filter(None, map(str.strip, text.splitlines())):
        if heading := re.fullmatch(r"\[([\w. -]{1,100})\]", line):
            section = f"{heading[1]}."
        elif pairs := _pairs(line):
            for key, value in pairs:
                settings[section + key] = parse_value(value)
                seen[section + key].add(value)
            count += len(pairs)
        elif not re.fullmatch(_BANNER, line):
            strays += 1
        if len(settings) > limits.SETTINGS:
            raise OverLimit(f"more than {limits.SETTINGS:,} settings")
        if strays > _STRAYS or count > limits.SETTINGS + len(settings):
            break
    # A dump may be appended again on each resume, but only in a log do numbers keep changing.
    changing = any(len(texts) > 2 and type(settings[key]) is float for key, texts in seen.items())
    if not settings or changing or strays > min(_STRAYS, 1 + count // 10):
        raise NotARun("it is neither a list of settings nor a log of training")
    return settings


def _pairs(line: str) -> list[tuple[str, str]]:
    if re.fullmatch(f"(?>{_PAIR}){{2,}}+", line):
        return re.findall(_PAIR, line)
    setting = re.fullmatch(_SETTING, line) or re.fullmatch(_SPACED, line)
    if setting is None:
        return []
    value = re.sub(_DEFAULT, "", setting[2])
    if commented := re.match(_COMMENTED, value):
        value = commented[1]
    return [(setting[1], value.removesuffix(","))]
