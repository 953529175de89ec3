"""Nested settings as the flat, redacted rows of `configs`."""

import json
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from runlake_ingest import limits
from runlake_ingest.errors import OverLimit
from runlake_ingest.text import numbers
from runlake_ingest.text.redact import REDACTED, is_secret, redact_text
from runlake_ingest.text.secret_names import Secrecy, secrecy

_MOST_CHARACTERS = limits.LINE_CHARACTERS

_FEW_ITEMS = 3
_SEQUENCES = (list, tuple, set, frozenset)


class Setting(NamedTuple):
    key: str
    value: str | None
    number: float | None


def flatten(mapping: Mapping[Any, Any], *, whole_lists: bool = True) -> list[Setting]:
    """One setting for each leaf, keys joined by dots. Of two with one key, the later stays.

    Without `whole_lists`, a list has only its first few items.
    """
    walk = _Walk(None if whole_lists else _FEW_ITEMS)
    walk.add(mapping, "", 1)
    return list(walk.settings.values())


class _Walk:
    def __init__(self, most_items: int | None) -> None:
        self._most_items = most_items
        self.settings: dict[str, Setting] = {}
        self._values = 0
        self._characters = 0

    def add(self, mapping: Mapping[Any, Any], prefix: str, depth: int) -> None:
        for name, value in mapping.items():
            key = prefix + self._text(name)
            self._spend(depth, len(prefix))
            if isinstance(value, Mapping) and value:
                self.add(value, key + ".", depth + 1)
                continue
            self.settings[key] = _setting(key, self._clean(value, key, depth))
            if len(self.settings) > limits.SETTINGS:
                raise OverLimit(f"more than {limits.SETTINGS:,} settings")

    def _clean(self, value: Any, name: str, depth: int) -> Any:
        """The value in JSON's types, without what its dotted name shows to be secret."""
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, Mapping):
            return self._clean_mapping(value, name, depth + 1)
        if isinstance(value, _SEQUENCES):
            return self._clean_list(value, name, depth + 1)
        if isinstance(value, int) and value.bit_length() > 1000:
            value = hex(value)  # too large for a double, and perhaps for `str`
        level = secrecy(name)
        if isinstance(value, int | float):
            return REDACTED if level is Secrecy.CERTAIN else value
        text = self._text(value)
        return REDACTED if level and is_secret(level, text) else text

    def _clean_mapping(self, mapping: Mapping[Any, Any], above: str, depth: int) -> Any:
        cleaned = {}
        for name, value in mapping.items():
            self._spend(depth)
            key = self._text(name)
            # Environment variables are often listed as {name: ..., value: ...}.
            label = mapping.get("name") if key == "value" else key
            own = label if isinstance(label, str) else key
            cleaned[key] = self._clean(value, f"{above}.{own}"[-1000:], depth)
        return cleaned

    def _clean_list(self, values: Any, name: str, depth: int) -> list[Any]:
        cleaned = []
        announced = name
        ordered = sorted(values, key=str) if isinstance(values, set | frozenset) else values
        for value in ordered[: self._most_items]:
            self._spend(depth)
            flag = isinstance(value, str) and value.startswith("--")
            cleaned.append(self._clean(value, name if flag else announced, depth))
            # The name comes first in a list of arguments, and in a pair.
            is_name = isinstance(value, str) and "=" not in value
            names = is_name and (flag or (len(values) == 2 and secrecy(value) is Secrecy.CERTAIN))
            announced = max(name, value, key=secrecy) if names else name
        return cleaned

    def _text(self, value: Any) -> str:
        if isinstance(value, bytes):
            return f"<{len(value)} bytes>"
        text = str(value)
        self._spend(0, len(text))
        return _safe_short(text) if len(text) < 200 else _safe(text)

    def _spend(self, depth: int, characters: int = 0) -> None:
        self._values += depth > 0
        self._characters += characters
        if depth > limits.NESTING:
            raise OverLimit(f"settings are nested more than {limits.NESTING} levels deep")
        if self._values > limits.SETTING_VALUES:
            raise OverLimit(f"the settings hold more than {limits.SETTING_VALUES:,} values")
        if self._characters > _MOST_CHARACTERS:
            raise OverLimit(f"the settings hold more than {_MOST_CHARACTERS:,} characters")


def _safe(text: str) -> str:
    return redact_text(text if text.isascii() else text.encode(errors="replace").decode())


# The runs of a sweep repeat nearly every key and value.
_safe_short = lru_cache(maxsize=16_384)(_safe)


def _setting(key: str, value: Any) -> Setting:
    if value is None:
        return Setting(key, None, None)
    if isinstance(value, str):
        return Setting(key, value, numbers.in_setting(value))
    if isinstance(value, bool):
        return Setting(key, "true" if value else "false", None)
    only = value[0] if isinstance(value, list) and len(value) == 1 else value
    if isinstance(only, str):
        number = numbers.in_setting(only)
    else:
        number = float(only) if isinstance(only, int | float) and type(only) is not bool else None
    if type(value) in (int, float) and math.isfinite(value):
        return Setting(key, str(value), number)
    return Setting(key, json.dumps(value, ensure_ascii=False), number)
