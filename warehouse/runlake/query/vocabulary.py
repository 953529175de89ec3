"""The vocabulary's words as macros, so that the SQL library holds none of its own."""

from collections.abc import Mapping

from runlake.query.quoting import literal
from runlake_ingest.vocabulary import words

_OWN_LISTS = ("surely_lower", "surely_higher", "lower", "negated", "share", "heading")
_OWN_LISTS_OF_SETTINGS = ("input", "output", "launch", "serial", "results", "digest")
_KINDS = {kind: (kind,) for kind in (*_OWN_LISTS, *_OWN_LISTS_OF_SETTINGS)} | {
    "split": words.SPLITS,
    "validation": tuple(kind for kind in words.HELD_OUT if kind != "splits.test"),
    "reward": ("measures.reward",),
    "preference": ("preference",),
    "test": ("splits.test", "benchmark"),
}


def words_macro() -> str:
    patterns = {kind: f" (?:{words.pattern(*lists, gap=' ?')}) " for kind, lists in _KINDS.items()}
    return (
        "-- A pattern for the words of one kind, in a text whose words have a space on each side.\n"
        f"create macro _words(kind) as {_lookup(patterns)};"
    )


def common_name_macro() -> str:
    cases = "".join(
        f"    when regexp_full_match(plain, {literal(words.pattern(f'metrics.{name}', gap=''))})"
        f" then '{name}'\n"
        for name in words.table("metrics")
    )
    return (
        "-- The common name that a key claims, given in lower case with only letters and digits.\n"
        f"create macro _common_name(plain) as case\n{cases}end;"
    )


def setting_pattern_macro() -> str:
    from runlake_ingest.vocabulary import incidental

    patterns = {
        "incidental": incidental.INCIDENTAL.pattern,
        "path_name": incidental.PATH_NAME.pattern,
        "path_or_time": f"^{incidental.PATH_OR_TIME.pattern}",
    }
    return (
        "-- A pattern for settings that differ between launches of one experiment.\n"
        f"create macro _setting_pattern(kind) as {_lookup(patterns)};"
    )


def _lookup(texts: Mapping[str, str]) -> str:
    cases = "".join(f"    when '{kind}' then {literal(text)}\n" for kind, text in texts.items())
    return f"case kind\n{cases}end"
