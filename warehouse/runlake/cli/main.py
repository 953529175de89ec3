"""The `runlake` command: runs a command line, and turns errors into exit statuses."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from runlake.display.text import printable_lines
from runlake.errors import RunlakeError, UsageError
from runlake.store.authorship import running

_ONLY_QUERY = ("sql", "runs", "show", "diff", "plot", "check")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    args = list(sys.argv[1:] if argv is None else argv)
    # Imports and listings make many objects and little garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # Spares the collections that Python makes as it exits.
    # Taken out here, so that it may stand anywhere.
    debug = "--debug" in args[: args.index("--") if "--" in args else None]
    if debug:
        args.remove("--debug")
    try:
        try:
            with running(["runlake", *args]), _head_start(args):
                from runlake.cli.app import run

                return run(args)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if debug:
            raise
        print(printable_lines(f"runlake: {_message(error)}"), file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1


def _head_start(args: list[str]) -> AbstractContextManager[None]:
    """For a query, DuckDB starts while typer is imported. An ingest must not fork meanwhile."""
    if not args or args[0] not in _ONLY_QUERY or any(a.startswith("--from") for a in args):
        return nullcontext()
    from runlake.query.connection import connecting_ahead

    return connecting_ahead()


def _message(error: Exception) -> str:
    if isinstance(error, RunlakeError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    # A relation runs when it is read, so DuckDB's errors can come from any command.
    if "duckdb" in sys.modules and isinstance(error, sys.modules["duckdb"].Error):
        from runlake.query.messages import without_excerpt

        return without_excerpt(str(error))
    return f"{type(error).__name__}: {error} (--debug shows the traceback)"
