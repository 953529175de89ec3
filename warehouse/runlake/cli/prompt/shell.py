"""The SQL prompt."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import duckdb
from prompt_toolkit import PromptSession
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from runlake.cli.common import Format
from runlake.cli.interrupts import cancellable
from runlake.cli.printing import schema
from runlake.cli.printing.schema import describe
from runlake.cli.prompt.completion import SqlCompleter, is_complete
from runlake.display.text import printable, printable_lines
from runlake.errors import RunlakeError
from runlake.query.connection import Result
from runlake.query.logged_names import PREFIXES
from runlake.query.messages import without_excerpt
from runlake.query.questions.metric_names import unmatched_names
from runlake.query.session import Session

_COMMANDS = {
    ".tables": "List the tables, views and macros.",
    ".schema": "Explain one of them: .schema steps",
    ".format": "Print results another way: .format csv",
    ".help": "Show this.",
    ".quit": "Leave, as Ctrl-D does.",
}
_QUIT = {".quit", ".exit", ".q", "\\q", "quit", "exit"}


class Prompt:
    def __init__(
        self,
        session: Session,
        params: Mapping[str, str],
        dialect: str | None,
        format: Format | None,
        show: Callable[[Result, Format | None], None],
    ) -> None:
        self._session = session
        self._params = params
        self._dialect = dialect
        self._format = format
        self._show = show

    def run(self) -> None:
        reader: PromptSession[str] = PromptSession(
            "runlake> ",
            multiline=True,
            prompt_continuation="     ... ",
            history=_history(),
            completer=SqlCompleter(self._session, _COMMANDS),
            complete_while_typing=False,
            key_bindings=_enter_runs_whole_statements(),
            output=create_output(always_prefer_tty=True),
        )
        label = printable(self._session.catalog.store.label)
        _say(f"{label}\nEnd a query with ; and press Tab to complete. .help says more.")
        while True:
            try:
                text = reader.prompt().strip()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            if _command(text) in _QUIT:
                return
            self._answer(text)

    def _answer(self, text: str) -> None:
        try:
            self._session.catalog.refresh()
            if _command(text):
                self._obey(*text.removesuffix(";").split())
            elif text.strip("; \n"):
                with cancellable():
                    result = self._session.result(text, self._params, self._dialect)
                    self._show(result, self._format)
                    for line in unmatched_names(self._session, text, self._params):
                        _say(line)
            sys.stdout.flush()
        except KeyboardInterrupt:
            _say("\nCancelled.")
        except RunlakeError as error:
            _say(str(error))
        except duckdb.Error as error:
            _say(without_excerpt(str(error)))

    def _obey(self, command: str, argument: str | None = None, *_: str) -> None:
        catalog = self._session.catalog
        if command == ".tables":
            for definition in map(catalog.library.get, catalog.library.public_names()):
                print(definition and f"{definition.kind:<6}{definition.signature}")
        elif command == ".schema":
            schema.print_described(
                describe(catalog.library, schema.chosen(catalog.library, argument))
            )
            if argument in PREFIXES:
                schema.print_logged(catalog, argument)
        elif command == ".format":
            allowed = [kind for kind in Format if kind != Format.parquet]
            if argument not in allowed:
                raise RunlakeError(f"The formats are {', '.join(allowed)}.")
            self._format = Format(argument)
        else:
            _say("\n".join(f"{name:<9}{meaning}" for name, meaning in _COMMANDS.items()))
            _say("Ctrl-C cancels a query or clears the line; Ctrl-R searches the history.")


def _command(text: str) -> str | None:
    """The first word of a line that is for the prompt and not SQL."""
    text = text.strip().removesuffix(";")
    if text.lower() in (*_QUIT, "help"):
        return text.lower()
    return text.split()[0] if text.startswith((".", "\\")) else None


def _enter_runs_whole_statements() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif not buffer.text.strip() or _command(buffer.text) or is_complete(buffer.text):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    return keys


def _history() -> History:
    try:
        folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "runlake"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "history").touch(mode=0o600)
    except (OSError, RuntimeError):
        return InMemoryHistory()
    return FileHistory(folder / "history")


def _say(text: str) -> None:
    print(printable_lines(text), file=sys.stderr)
