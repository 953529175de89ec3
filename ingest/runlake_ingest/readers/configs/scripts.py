"""Training commands, saved alone or in a launch script. Nothing is run."""

import re
from typing import Any

from runlake_ingest import limits
from runlake_ingest.errors import NotARun, OverLimit
from runlake_ingest.model.settings import flatten
from runlake_ingest.output import Output
from runlake_ingest.reader import Evidence, Reader
from runlake_ingest.readers.configs import roles
from runlake_ingest.readers.configs.dumps import as_typed
from runlake_ingest.source import HEAD_BYTES, Source
from runlake_ingest.text.command import parse_command
from runlake_ingest.text.redact import REDACTED, is_secret
from runlake_ingest.text.search import is_in_any_line
from runlake_ingest.text.secret_names import secrecy

_SCRIPT_NAME = r"(?i)\.(?:sh|bash|zsh|slurm|sbatch|pbs|sub|job|bat|cmd)$"
_LAUNCHER = (
    r"python[\d.]*|torchrun|deepspeed|accelerate|composer|swift|tune|yolo|llamafactory-cli|axolotl"
    r"|litgpt|[\w-]{1,40}[-_]train"
)
# Spares most texts being cut into lines.
_COMMAND_HINT = rf"(?:{_LAUNCHER}|\.py)(?:[^!-~]|[\\^]|$)|--[A-Za-z]"
_COMMAND = (
    r"(?:[$>] )?(?>[A-Z][A-Z\d_]*+=\S*+\s++)*+"
    r"(?:(?:nohup|time|exec|eval|env|srun|mpirun|uv|poetry|ray|singularity|apptainer)\s.{0,2000}?)?"
    rf"(?:(?:\S{{0,300}}/)?(?:{_LAUNCHER})|\S{{1,300}}\.py)\s"
)
_ASSIGNMENT = (
    r"""(?m)^[ \t]*+(?:export |local |readonly )?([A-Za-z_]\w*+)(\+?)="""
    r"""(?:"((?>[^"\\]|\\[\s\S])*+)"|'([^']*+)'|\(([^()]*+)\)|([^\s;]*+))[ \t]*+(?:;|$)"""
)
_VARIABLE = r"\$(?:(\w++)|\{(\w++)(?:\[[@*]\])?(?::?[-=]([^{}]*+))?\})"
_ARRAY = r'"(\$\{\w++\[@\]\})"'


def claims(source: Source) -> bool:
    if not source.is_text or len(source.head) == HEAD_BYTES:
        return False
    if roles.is_never_config(source.path, source.name):
        return False
    text = as_typed(source.head_text).lstrip()
    if re.search(_SCRIPT_NAME, source.name) or re.match(r"#!.{0,40}sh\b|#SBATCH", text):
        return True
    if re.search(r"(?i)\.(?:md|rst|py)$", source.name):
        return False
    if not is_in_any_line(text, _COMMAND_HINT):
        return False
    # A log often opens with its command; a saved command has little else.
    lines = _lines(text)
    others = [line for line in lines[:50] if not _is_command(line)]
    return len(others) < min(len(lines), 50) and not any(
        re.search(r"\d", line) and not re.match(r"export |cd |[A-Z_]++=", line) for line in others
    )


def read(source: Source, out: Output) -> None:
    commands: dict[str, dict[str, Any]] = {}
    for line in _lines(_with_variables(as_typed(source.text()))):
        if _is_command(line) and roles.shows_training(flatten(settings := parse_command(line))):
            commands[re.sub(r"\s+", " ", line)] = settings
    if not commands:
        raise NotARun("it holds no command with training settings")
    # Several commands are several runs, as in a sweep.
    for number, (command, settings) in enumerate(commands.items(), 1):
        log = out.run(str(number) if len(commands) > 1 else "")
        log.place(role=roles.training_role(source), folder=roles.output_folder(source.folder))
        log.describe(command=command)
        log.config(settings)


def _is_command(line: str) -> bool:
    return bool(re.match(_COMMAND, line) or re.match(r"--[A-Za-z]\S*+.* --[A-Za-z]", line))


def _lines(text: str) -> list[str]:
    """Whole commands: continued lines joined, comments dropped."""
    text = re.sub(r"(?m)^[ \t]*+#.*\n?", "", text)
    # argparse's argument files put a flag's value on the line below it.
    text = re.sub(r"(?m)^(--[\w.-]++)\n(?=[^\s-]|-\d)", r"\1 ", text)
    text = re.sub(r"[\\^][ \t]*+\n|\n[ \t]*+(?=--[A-Za-z])", " ", text)
    return [line for part in re.split(r"\n| && ", text) if (line := part.strip())]


def _with_variables(script: str) -> str:
    """Fill in the variables that the script itself sets, where no branch or loop decides them."""
    script = re.sub(r"(?m)(?:^|[ \t])#[^\"'\n]{0,500}$", "", script)
    script = re.sub(_ARRAY, r"\1", script)
    known: dict[str, str | None] = dict.fromkeys(re.findall(r"\bfor (\w++) in\b", script))
    room = limits.LINE_CHARACTERS

    def value(use: re.Match[str]) -> str:
        nonlocal room
        found = known.get(use[1] or use[2], use[3])
        room -= len(found or "")
        if room < 0:
            raise OverLimit(f"its variables stand for over {limits.LINE_CHARACTERS:,} characters")
        if found is None:
            return use[0]
        # The flag that takes it may have any name.
        return REDACTED if is_secret(secrecy(use[1] or use[2]), found) else found

    pieces = []
    done = depth = 0
    for assignment in re.finditer(_ASSIGNMENT, script):
        between = script[done : assignment.start()]
        depth += len(re.findall(r"(?m)^[ \t]*+(?:if|case) ", between))
        depth -= len(re.findall(r"(?m)(?:^|;)[ \t]*+(?:fi|esac)\b", between))
        pieces.append(re.sub(_VARIABLE, value, between))
        name, appends, double, single, array, bare = assignment.groups()
        text = (double or "").replace('\\"', '"') or array or bare or ""
        text = re.sub(r"\\?\n", " ", single or re.sub(_VARIABLE, value, text))
        if depth <= 0:
            known[name] = (known.get(name) or "") + " " + text if appends else text
        elif not appends and f"${name}" not in (double or "").replace("{", ""):
            known[name] = None
        done = assignment.end()
    return "".join(pieces) + re.sub(_VARIABLE, value, script[done:])


READER = Reader(
    "command",
    "Training commands and launch scripts",
    Evidence.SETTINGS,
    claims,
    read,
)
