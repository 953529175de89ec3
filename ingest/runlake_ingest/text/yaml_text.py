"""YAML, built from the parser's events so that no tag is ever acted on.

Scalars follow YAML 1.2: `1e-05` is a number, while `no`, `12:30` and dates stay text.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

from runlake_ingest import limits
from runlake_ingest.errors import OverLimit, Unreadable
from runlake_ingest.text.python_text import number_or_text
from runlake_ingest.text.spaces import with_plain_spaces

_WORDS: dict[str, Any] = {
    spelling: value
    for word, value in {
        "": None,
        "~": None,
        "null": None,
        "true": True,
        "false": False,
        ".inf": math.inf,
        "+.inf": math.inf,
        "-.inf": -math.inf,
        ".nan": math.nan,
    }.items()
    for spelling in (word, word.upper(), word.title(), word.replace("nan", "NaN"))
}
_TOO_DEEP = f"YAML is nested more than {limits.NESTING} levels deep"
_STANDARD = "tag:yaml.org,2002:"
# Classes that only hold settings, so that their fields are worth keeping.
_HOLDER = r"(?i)(?:namespace|dict|config\w*|cfg\w*|args|arguments|params|options|settings|munch)$"


def parse_yaml(text: str) -> Any:
    """The document; of several mappings, their union. A Python object becomes `<its.Class>`."""
    import yaml

    text = with_plain_spaces(text)
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        documents = [each for each in _Builder(yaml.parse(text, loader)).documents() if each]
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # The parser looks ahead, and got there first.
            raise OverLimit(_TOO_DEEP) from None
        raise Unreadable(_explained(error, text)) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise Unreadable(f"invalid YAML: {str(error).splitlines()[0]}") from None
    if len(documents) > 1 and all(isinstance(each, dict) for each in documents):
        return {key: value for each in documents for key, value in each.items()}
    return documents[0] if documents else {}


def _explained(error: Any, text: str) -> str:
    if not error.problem_mark:
        return f"invalid YAML: {error.problem}"
    number = error.problem_mark.line
    has_tab = any(re.match(" *\t", line) for line in text.split("\n")[number : number + 1])
    problem = "it is indented with a tab: use spaces" if has_tab else error.problem
    return f"invalid YAML at line {number + 1}: {problem}"


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Any] = {}
        self._values = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if type(event).__name__ == "DocumentStartEvent":
                yield self._node(next(self._events), 1)

    def _node(self, event: Any, depth: int) -> Any:
        self._spend(1)
        kind = type(event).__name__
        if kind == "AliasEvent":
            if event.anchor not in self._anchors:
                line = event.start_mark.line + 1
                raise Unreadable(f"invalid YAML at line {line}: *{event.anchor} is not defined")
            return self._anchors[event.anchor]
        tag = (event.tag or "").removeprefix(_STANDARD)
        if kind == "ScalarEvent":
            value = _scalar(event.value, tag, plain=not event.style)
        else:
            if depth > limits.NESTING:
                raise OverLimit(_TOO_DEEP)
            if event.anchor:
                self._anchors[event.anchor] = "<cycle>"  # until it is complete
            children = []
            while not type(child := next(self._events)).__name__.endswith("EndEvent"):
                children.append(self._node(child, depth + 1))
            value = self._mapping(children) if kind == "MappingStartEvent" else children
            if tag.startswith("python/"):
                value = _python_object(tag.partition(":")[2], value)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, children: list[Any]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if key != "<<":
                mapping[_key(key)] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if isinstance(base, dict):
                    self._spend(len(base))
                    for name, inherited in base.items():
                        mapping.setdefault(name, inherited)
                self._spend(1)
        return mapping

    def _spend(self, values: int) -> None:
        self._values += values
        if self._values > limits.SETTING_VALUES:
            raise OverLimit(f"the YAML holds more than {limits.SETTING_VALUES:,} values")


def _scalar(text: str, tag: str, *, plain: bool) -> Any:
    if tag == "binary":
        return "<binary>"
    if tag.startswith(("python/name:", "python/module:")):
        return f"<{tag.partition(':')[2]}>"
    if tag in ("int", "float", "bool", "null") or (plain and not tag.endswith("str")):
        return _WORDS[text] if text in _WORDS else number_or_text(text)
    return text


def _key(key: Any) -> str:
    if isinstance(key, list):
        return ",".join("..." if isinstance(part, list | dict) else str(part) for part in key[:20])
    return "<mapping>" if isinstance(key, dict) else str(key)


def _python_object(name: str, content: Any) -> Any:
    """What PyYAML dumped for an object of this class, if that is plain data."""
    if not name:  # python/tuple and its like
        return content
    if isinstance(content, list):
        if name.startswith("pathlib") and all(isinstance(part, str) for part in content):
            return "/".join(content[:200]).replace("//", "/", 1)
        if name.endswith("OrderedDict") and len(content) == 1 and isinstance(content[0], list):
            pairs = (pair for pair in content[0] if isinstance(pair, list) and len(pair) == 2)
            return {_key(key): value for key, value in pairs}
        if len(content) == 1 and isinstance(content[0], str | int | float):
            return content[0]  # an enum, or torch.device
        return f"<{name}>"
    state = content["state"] if isinstance(content.get("state"), dict) else content
    if name.startswith("omegaconf."):
        return state.get("_content", state.get("_val"))
    if isinstance(content.get("dictitems"), dict):
        return content["dictitems"]
    if re.search(_HOLDER, name[-100:]):
        return {key: value for key, value in state.items() if not key.startswith("_")}
    return f"<{name}>"
