"""Reads the command line with typer, and loads the one command asked for."""

import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from runlake.cli.plain_values import accept_plain_values
from runlake.errors import UsageError

# Command: its module in `commands`, and its line in the overview.
COMMANDS = {
    "ingest": ("ingest", "Read training logs into the warehouse."),
    "sql": ("sql", "Run a query, or open a SQL prompt."),
    "runs": ("runs", "List the runs."),
    "show": ("show", "One run at a glance."),
    "diff": ("diff", "Two runs side by side."),
    "plot": ("plot", "Draw curves in the terminal, or as PNG, SVG or PDF."),
    "ui": ("ui", "Explore runs in a browser."),
    "report": ("report", "Write the explorer as one offline HTML file."),
    "check": ("check", "Print what went wrong, or whether a run regressed."),
    "schema": ("schema", "Explain the tables, views and macros."),
    "formats": ("formats", "List the log formats, or try one on a file."),
    "tag": ("edits", "Add tags to runs, or take them off."),
    "set": ("edits", "Give runs settings that their logs lack."),
    "rename": ("edits", "Give a run another name."),
    "merge": ("edits", "Make runs part of another."),
    "split": ("edits", "Part a run by file or by attempt."),
    "rm": ("edits", "Remove runs."),
    "log": ("history", "List the changes to the warehouse."),
    "undo": ("history", "Revert a change."),
    "name": ("history", "Name a commit, and keep it for ever."),
    "settings": ("history", "Show or remove the settings that the warehouse stores."),
    "verify": ("edits", "Check the warehouse for damage, and repair it."),
    "export": ("export", "Write a Parquet snapshot, or a .duckdb file of views."),
    "publish": ("export", "Make the tables Delta Lake tables too."),
    "ddl": ("export", "Print table definitions for Spark, Trino or Athena."),
}


def load_command(name: str) -> Any:
    module = import_module(f"runlake.cli.commands.{COMMANDS[name][0]}")
    app = getattr(module, "app", None)
    if app is None:
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        app.command(name)(getattr(module, name))
    return accept_plain_values(typer.main.get_command(app))


def root_command() -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.callback(
        cls=_LazyGroup,
        context_settings={"help_option_names": ["-h", "--help"]},
    )(_root)
    return accept_plain_values(typer.main.get_command(app))


class _LazyGroup(TyperGroup):
    """Lists every command, and imports only the one that runs."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, line) in COMMANDS.items():
            self.add_command(TyperCommand(name, short_help=line))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        assert name is not None
        if name == "sql":
            # A query that opens with a comment is no option.
            rest = [f" {word}" if word.startswith("-- ") else word for word in rest]
        return name, load_command(name), rest


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"runlake {version('runlake')}")
        raise typer.Exit


def _root(
    context: typer.Context,
    warehouse: Annotated[
        str | None,
        typer.Option(
            "--warehouse",
            "-w",
            metavar="URL",
            help="The warehouse, a path or URL. Also works after the command.",
        ),
    ] = None,
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Ask questions of ML training runs in SQL, whatever logged them."""
    context.default_map = {name: {"warehouse": warehouse} for name in COMMANDS}


def run(args: list[str]) -> int:
    # Not typer's own `main`, which ends with status 1 when a pipe is closed.
    root = root_command()
    try:
        with root.make_context("runlake", list(args)) as context:
            if not args:
                print(context.get_help(), file=sys.stderr)
                return 2
            root.invoke(context)
    except typer.Exit as done:
        return done.exit_code
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "runlake")
        message = error.format_message()
        end = "" if message.endswith((".", "?")) else "."
        raise UsageError(f"{message}{end} See `{path} --help`.") from error
    return 0
