"""Config files in YAML, JSON, TOML or printed form, and Hydra's output folders."""

import posixpath
import re
from typing import Any

from runlake_ingest import limits
from runlake_ingest.errors import NotARun, OverLimit, Unreadable
from runlake_ingest.files import suffixes
from runlake_ingest.model.facts import Role
from runlake_ingest.model.settings import flatten
from runlake_ingest.output import Output
from runlake_ingest.reader import Evidence, Reader
from runlake_ingest.readers.configs import roles
from runlake_ingest.readers.configs.collapsed import is_collapsed, parse_collapsed
from runlake_ingest.readers.configs.dumps import as_typed, parse_dump
from runlake_ingest.source import HEAD_BYTES, Source
from runlake_ingest.text import numbers
from runlake_ingest.text.command import parse_command
from runlake_ingest.text.json_text import parse_json
from runlake_ingest.text.python_text import parse_python_at
from runlake_ingest.text.search import is_in_any_line
from runlake_ingest.text.yaml_text import parse_yaml
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.params import param_of

_CONFIG_SUFFIXES = {".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf", ".gin", ".json5"}
_NOT_SETTINGS = (
    rf"(?i)\.(?:{suffixes.SOURCE_CODE}|{suffixes.PERHAPS_SOURCE_CODE}|ipynb|md|rst|tex|html?|xml"
    r"|sh|bash|slurm|sbatch|bat|ps1|patch|diff|jsonl|ndjson|lock|jinja2?|j2)$"
    r"|^(?:Makefile|Dockerfile|LICENSE|README|requirements)"
)
_KEY = r"""(?<![\w.-])([A-Za-z_][\w.-]{0,80}+)["']?(?:[ \t]*+[=:]|[ \t,;]++[\d.])"""
_COMMENTS = r"(?>\s++|#.*+|//.*+|[-=*]{3}.*+|%YAML.*+)*+"
_PRINTED = r"(?:[\w ]{1,40}[:=]\s*+)?(?=[A-Za-z_][\w.]*+\(\s*+[\w\[{])"
_LOGGED_NAME = rf"(?:{words.pattern('names.logged')})"
_ITS_NUMBER = rf"""["']?[=: ]{{1,3}}{numbers.FRACTIONAL}"""
_LOGGED = rf"(?i)(?<![\w./-])((?:{words.pattern(*words.SPLITS)})?[_/ ]?{_LOGGED_NAME}){_ITS_NUMBER}"
# Their keys, such as `max_length`, would pass for the run's own.
_SIDE_SECTIONS = ("generation_config", "preprocessor_config", "processor_config")


def claims(source: Source) -> bool:
    name = source.name
    if not source.is_text or re.search(_NOT_SETTINGS, name):
        return False
    if roles.is_never_config(source.path, name):
        return False
    if _in_hydra_folder(source):
        return True
    head = as_typed(source.head_text)
    start = _start(head)
    if start.startswith("[") and not re.match(r"\[[A-Za-z_][\w. -]*+\]\s*\n", start):
        return False  # an array: records, not settings
    if roles.has_config_name(name):
        return True
    # A long text under any other name is a log.
    return (_suffix(source) in _CONFIG_SUFFIXES or len(source.head) < HEAD_BYTES) and (
        _names_a_setting(head)
    )


def read(source: Source, out: Output) -> None:
    if _suffix(source) not in _CONFIG_SUFFIXES and _repeats_a_metric(source.head_text):
        raise NotARun("it repeats metrics, as a log does")
    is_unnamed = _suffix(source) not in _CONFIG_SUFFIXES and not roles.has_config_name(source.name)
    if is_unnamed and _reports_an_epoch(source.head_text):
        raise NotARun("it gives an epoch's metrics, as a log does")
    if _in_hydra_folder(source) and source.name == "overrides.yaml":
        overrides = parse_yaml(source.text())
        document = parse_command(overrides) if isinstance(overrides, list) else {}
        guessed = False
    else:
        document, guessed = _document(source)
    if not isinstance(document, dict) or not document:
        raise NotARun("it holds no settings")
    roles.refuse_other_kinds(document)
    stem = posixpath.splitext(source.name)[0]
    is_side = stem in _SIDE_SECTIONS or (stem == "overrides" and _in_hydra_folder(source))
    role: Role = "extra" if is_side else "config"  # Hydra makes its folder for a launch.
    is_open = not is_side and not (stem == "config" and _in_hydra_folder(source))
    if is_open and len(source.head) >= HEAD_BYTES:
        # A dataset is turned down before each of its records is searched for secrets.
        roles.role_of(source, flatten(document, whole_lists=False))
    log = out.run()
    log.config({stem: document} if stem in _SIDE_SECTIONS else document)
    if is_open:
        role = roles.role_of(source, log.settings[-1][1])
    log.place(role=role, folder=roles.output_folder(source.folder))
    if guessed:
        warning = "the indentation was collapsed, so nesting below the top level is a guess"
        out.warn(warning, damaged=False)


def _document(source: Source) -> tuple[Any, bool]:
    """The parsed text, and whether its nesting is a guess."""
    text, suffix = as_typed(source.text()), _suffix(source)
    start = _start(text)
    try:
        if start.startswith("{"):
            # What a page shows below the file is no part of it.
            return _braces(text[: text.rfind("}") + 1] if source.is_pasted else text, start), False
        if printed := re.match(_PRINTED, start):
            return _first_value(start, printed.end()), False
        if suffix == ".toml" or re.match(r"""\[|[\w.-]++ *=""", start):
            return _toml(text, strict=suffix == ".toml"), False
        if is_collapsed(text, from_page=source.is_pasted) and _is_yaml(start, suffix):
            return parse_collapsed(text), True
        if _is_yaml(start, suffix):
            return _yaml(text, strict=suffix in (".yaml", ".yml")), False
        return parse_dump(text), False
    except Unreadable as error:
        # Templates and other programs' dialects are everywhere, and are no failure of ours.
        if suffix in _CONFIG_SUFFIXES and "{{" not in text and _is_meant_as_config(source):
            raise
        raise NotARun(f"it cannot be read as a config: {error}") from None


def _braces(text: str, start: str) -> Any:
    try:
        return parse_json(text)
    except Unreadable as error:
        if re.match(r"\{.*\}[ \t\r]*\n\s*\{", start[:HEAD_BYTES]):
            raise NotARun("it holds records, not settings") from None
        # GPT-NeoX writes YAML that looks like JSON; `print` writes Python.
        try:
            if re.match(r"\{\s*'", start):
                return _first_value(start, 0)
            return parse_yaml(re.sub(r"(?m)(?:^|[ \t])//[^\"\n]{0,500}$", "", text))
        except Unreadable:
            raise error from None


def _first_value(text: str, start: int) -> Any:
    value, end = parse_python_at(text, start)
    rest = text[end:].strip()
    # The command line may follow, or the arguments again after a resume.
    harmless = rest.count("\n") < 2 and not re.search(_LOGGED, rest)
    if re.search(r"\d", rest) and not harmless and not rest.startswith(text[: start + 8]):
        raise NotARun("more than settings follow")
    return value


def _toml(text: str, *, strict: bool) -> Any:
    import tomllib

    # tomllib's cost grows with the square of a dotted key's length.
    if re.search(rf"""(?m)^[ \t\[]*+(?:[\w"' -]++\.){{{limits.NESTING}}}""", text):
        raise OverLimit(f"TOML is nested more than {limits.NESTING} levels deep")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        if strict:
            raise Unreadable(f"invalid TOML: {error}") from None
        return parse_dump(text)


def _is_yaml(start: str, suffix: str) -> bool:
    if suffix in (".yaml", ".yml"):
        return True
    # A flat list is read as a dump, which knows Python's `None` and `(1, 2)`.
    nested = re.search(r"(?m)^[\w.-]++:(?: [&!]\S++)?[ \r]*+\n\s*+(?:- |[\w.-]++:)", start)
    return bool(nested) and bool(re.match(r"!!python|[\w.-]++:\s", start))


def _yaml(text: str, *, strict: bool) -> Any:
    try:
        return parse_yaml(text)
    except Unreadable:
        if strict:
            raise
        return parse_dump(text)


def _is_meant_as_config(source: Source) -> bool:
    found = {param_of(key) for key in re.findall(_KEY, as_typed(source.head_text))}
    return bool(found & {"lr", "epochs", "batch_size", "optimizer", "weight_decay", "grad_accum"})


def _names_a_setting(text: str) -> bool:
    return any(map(param_of, set(re.findall(_KEY, text))))


def _repeats_a_metric(text: str) -> bool:
    seen: set[str] = set()
    for found in re.finditer(_LOGGED, text) if _may_log(text) else ():
        if found[1] in seen:
            return True
        seen.add(found[1])
    return False


def _reports_an_epoch(text: str) -> bool:
    opening = rf"(?im)^\W*+(?:{words.pattern('counters.epoch')})\W{{1,3}}\d.*+(?:\n.*+){{0,2}}"
    records = re.finditer(opening, text) if _may_log(text) else ()
    return any(re.search(_LOGGED, record[0]) for record in records)


def _may_log(text: str) -> bool:
    """In a fraction of the time that `_LOGGED` takes."""
    return is_in_any_line(text, f"(?i){_LOGGED_NAME}{_ITS_NUMBER}")


def _in_hydra_folder(source: Source) -> bool:
    return source.folder.endswith("/.hydra")


def _suffix(source: Source) -> str:
    return posixpath.splitext(source.name)[1].lower()


def _start(text: str) -> str:
    """The text from its first line that is no comment or rule."""
    return re.sub(_COMMENTS, "", text, count=1)


READER = Reader(
    "config",
    "Configs in YAML, JSON, TOML or INI, Hydra output folders, and printed arguments",
    Evidence.SETTINGS,
    claims,
    read,
)
