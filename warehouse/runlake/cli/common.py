"""Options and helpers that the commands share."""

import re
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from runlake.config import Config, load_config
from runlake.display.text import UNSAFE, printable
from runlake.store.history import PastStore
from runlake.store.store import Store

if TYPE_CHECKING:
    from runlake.query.session import Session


class Format(StrEnum):
    table = "table"
    csv = "csv"
    tsv = "tsv"
    json = "json"
    jsonl = "jsonl"
    markdown = "markdown"
    latex = "latex"
    parquet = "parquet"


WarehouseOption = Annotated[
    str | None,
    typer.Option(
        "--warehouse",
        "-w",
        metavar="URL",
        help="The warehouse. Default: RUNLAKE_WAREHOUSE, else runlake.toml, else ./runlake-data.",
    ),
]
FormatOption = Annotated[
    Format | None, typer.Option("--format", help="How to print the result.", show_default=False)
]
RunsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="[RUN]...", help="Names, prefixes or globs. Default: all runs."),
]
AxisOption = Annotated[
    Literal["step", "epoch", "tokens", "time", "hours"] | None,
    typer.Option("--x", "--axis", help="Compare at equal values of this. Default: step."),
]
ProjectOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this project's runs.")
]

_LINES_SHOWN = 10


def open_store(warehouse: str | None, config: Config) -> Store:
    return Store(config.warehouse_url(warehouse), config.storage)


def open_session(
    warehouse: str | None, at: str | None = None, *, unique_names: bool = False
) -> "Session":
    """For a command whose queries must all see one commit."""
    from runlake.query.session import Session

    config = load_config()
    store = open_store(warehouse, config)
    if at is not None:
        store = PastStore(store, at)
        if at != str(store.number):
            say(f"As of commit {store.number}.")
    return Session(store, config, unique_names=unique_names)


def listed(values: list[str] | None) -> list[str]:
    """Of an option that may be repeated, or take several values with commas between them."""
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]


def printable_json(text: str) -> str:
    """As `printable_lines`, with JSON's own escapes."""
    return re.sub(UNSAFE, lambda odd: "\n" if odd[0] == "\n" else f"\\u{ord(odd[0]):04x}", text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def say_some(label: str, lines: list[str], rest: str = "") -> None:
    for line in lines[:_LINES_SHOWN]:
        say(f"{label}: {line}")
    if len(lines) > _LINES_SHOWN:
        say(f"{label}: and {len(lines) - _LINES_SHOWN:,} more{rest}")
