import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from made_warehouse import add_run, two_runs
from runlake.cli.prompt.completion import SqlCompleter, is_complete
from support import ENDLESS_QUERY

# Ctrl-C reaches a process only through its controlling terminal.
PROMPT = """
import fcntl, signal, sys, termios
from runlake.cli.main import main
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.exit(main())
"""


class Terminal:
    def __init__(self, url, state):
        self.pty, child = pty.openpty()
        termios.tcsetwinsize(child, (40, 120))
        self.process = subprocess.Popen(
            [sys.executable, "-c", PROMPT, "sql", "-w", str(url)],
            stdin=child,
            stdout=child,
            stderr=child,
            start_new_session=True,
            env={
                **os.environ,
                "TERM": "xterm",
                "PROMPT_TOOLKIT_NO_CPR": "1",
                "XDG_STATE_HOME": str(state),
            },
        )
        os.close(child)
        self.unread = ""

    def type(self, keys, until):
        os.write(self.pty, keys.encode())
        deadline = time.monotonic() + 120
        while not (found := re.search(until, self.unread, re.DOTALL)):
            assert time.monotonic() < deadline, self.unread
            if select.select([self.pty], [], [], 1)[0]:
                self.unread += os.read(self.pty, 65536).decode(errors="replace")
        self.unread = self.unread[found.end() :]

    def ask(self, keys, answer):
        self.type(keys, f"{answer}.*runlake>")


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(two_runs(tmp_path / "lake").url, tmp_path / "state")
    yield terminal
    terminal.process.kill()
    terminal.process.wait()
    os.close(terminal.pty)


def test_a_sitting_at_the_prompt(terminal, tmp_path):
    terminal.ask("", "press Tab")
    terminal.ask("create table mine as\rselect 41 + count(*) as n\rfrom runs;\r", "Count")
    terminal.ask("select rewrd from steps;\r", 'Nearest: "reward"')
    terminal.type("select max(rew\t", "ard")
    terminal.ask(") * 777 from steps;\r", r"\s777\s")

    terminal.type(f"copy (select 5 * 5) to '/dev/stdout'; {ENDLESS_QUERY};\r", "\n25\r")
    time.sleep(0.3)
    terminal.ask("\x03", "Cancelled")
    terminal.ask(".format json\r", "json.*\n")
    terminal.ask("from mine;\r", '"n":43')

    terminal.ask("select count(*) as runs_now from runs;\r", '"runs_now":2')
    add_run(tmp_path / "lake", "gamma")
    terminal.type("\x1b[A", "runs_now")
    terminal.ask("\r", '"runs_now":3')
    terminal.ask(".schema runs\r", "optim.lr")
    terminal.type("\x04", "")
    assert terminal.process.wait(60) == 0
    assert "from mine;" in (tmp_path / "state/runlake/history").read_text()


@pytest.fixture(scope="module")
def completer(tmp_path_factory):
    return SqlCompleter(two_runs(tmp_path_factory.mktemp("two-runs"))._session(), [".help"])


@pytest.mark.parametrize(
    ("text", "offers"),
    [
        ("select 1 from ste|", ["steps"]),
        ("from lead|", ["leaderboard"]),
        ("select grad|", ["grad_norm"]),
        ("select sev| from findings", ["severity"]),
        ("select opt| from runs", ['"optim.lr"']),
        ('select "Lo| from steps', ['"Loss"']),
        ("from steps where run in ('it''s', '|", ["'alpha'", "'beta'"]),
        ("from leaderboard('rew|", ["'reward'"]),
        ("from _|", []),
        (".h|", [".help"]),
    ],
)
def test_completion(completer, text, offers):
    document = Document(text.replace("|", ""), text.index("|"))
    assert [found.text for found in completer.get_completions(document, CompleteEvent())] == offers


@pytest.mark.parametrize(
    ("text", "complete"),
    [
        ("select 1", False),
        ("select 1; -- it's done", True),
        ("select 'a;", False),
        ("select 'it''s;' ;", True),
        ("select 1 -- no;", False),
        ("select /* ;", False),
    ],
)
def test_a_statement_ends_at_a_semicolon(text, complete):
    assert is_complete(text) == complete
