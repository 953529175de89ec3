"""docs/cli.md and the columns in docs/tables.md are made from the code. To renew them, run this."""

import re
from pathlib import Path

import pytest

import runlake
from made_warehouse import add_run
from runlake.cli.app import COMMANDS, load_command, root_command
from runlake_ingest.schemas import TABLES

DOCS = Path(__file__).parents[2] / "docs"
RENEW = "PYTHONPATH=tests python tests/cli/test_reference.py"
COLUMNS_HEADING = "\n## Columns\n"


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


def spelled(parameter):
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name).upper().strip("[].")
        name += "..." if parameter.nargs == -1 else ""
        return name if parameter.required else f"[{name}]"
    names = ", ".join(sorted(parameter.opts, key=len))
    if parameter.is_flag:
        return names
    return f"{names} {parameter.metavar or parameter.name.upper()}"


def command_section(name, command):
    """What `--help` shows, as a table, so that it does not depend on how typer lays it out."""
    arguments = [spelled(each) for each in command.params if each.param_type_name == "argument"]
    yield f"## {' '.join([name, *arguments])}\n\n{command.help.strip()}\n"
    rows = []
    for parameter in command.params:
        if parameter.help and "--warehouse" not in parameter.opts:
            label = spelled(parameter)
            if parameter.param_type_name == "option" and not parameter.is_flag:
                choices = re.search(
                    r"[\w]+(\|\w+)+", parameter.get_help_record(context(command))[0]
                )
                label = f"{label.rpartition(' ')[0]} {choices[0]}" if choices else label
            rows.append(f"| `{cell(label)}` | {cell(parameter.help)} |")
    if rows:
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows, ""])
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from command_section(f"{name} {inner}", subcommand)


def context(command):
    return command.context_class(command)


def overview():
    root = root_command()
    return root.make_context("runlake", [], terminal_width=100).get_help()


def command_reference():
    return "\n".join(
        [
            f"# Commands\n\n<!-- Made from --help by: {RENEW} -->\n",
            f"```text\n{overview()}\n```\n",
            "The warehouse is `--warehouse`, else `RUNLAKE_WAREHOUSE`, else the one in "
            "`runlake.toml`, else\n`./runlake-data`. Results go to stdout, all else to stderr. The "
            "exit status is 0 when done (warnings\nallowed), 1 when something failed, 2 for wrong "
            "usage and 130 when interrupted.\n",
            *(part for name in COMMANDS for part in command_section(name, load_command(name))),
        ]
    )


def table_reference():
    parts = [(DOCS / "tables.md").read_text().partition(COLUMNS_HEADING)[0] + COLUMNS_HEADING]
    for name, (grain, columns) in TABLES.items():
        alike = name == "superseded"
        shown = columns[len(TABLES["metrics"].columns) if alike else 2 :]
        rows = "".join(f"| `{column}` | {kind} | {cell(what)} |\n" for column, kind, what in shown)
        lead = f"One row per {grain}." + " The columns of `metrics`, and:" * alike
        parts.append(f"### {name}\n\n{lead}\n\n| Column | Type | Meaning |\n|---|---|---|\n{rows}")
    return "\n".join(parts)


PAGES = {"cli.md": command_reference, "tables.md": table_reference}


@pytest.mark.parametrize("page", PAGES)
def test_the_page_is_current(page):
    assert (DOCS / page).read_text() == PAGES[page](), f"run: {RENEW}"


def test_the_queries_in_the_sql_page_run(tmp_path):
    curves = {
        "loss": [2.0, 1.0],
        ("memory_gib", "memory(GiB)"): [40.0, 41.0],
        "reward": [0.1, 0.2],
        "time": [1.0, 2.0],
    }
    config = {("optim.lr", "lr"): 0.1, "seed": 1, "path": "/data"}
    add_run(tmp_path, "llama-ft", curves=curves, config=config)
    queries = re.findall(r"```sql\n(.*?)```", (DOCS / "sql.md").read_text(), re.DOTALL)
    assert queries
    for query in queries:
        assert runlake.open(tmp_path).sql(query).fetchall(), query


if __name__ == "__main__":
    for page, text in PAGES.items():
        (DOCS / page).write_text(text())
