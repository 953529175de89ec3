import io
import math
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tqdm import tqdm

from runlake_ingest import source as source_module
from runlake_ingest.readers.console.lines import cleaning
from runlake_ingest.readers.console.lines.cleaning import clean_text
from runlake_ingest.readers.console.lines.prefixes import Prefixes, without_heads
from runlake_ingest.readers.console.lines.sieve import Sieve
from runlake_ingest.text.strings import JoinedLines
from support import read

CHATTER = ["loading data", "building the model", "using cuda", "warming up", "ready now", "loss 1"]


def rows(text, **options):
    return clean_text(text, **options).text.to_pylist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n\n  b\n", ["a", "", "  b"]),
        ("a\r\nb\r\n", ["a", "b"]),
        ("a\xa0b\n", ["a b"]),
        ("loss 1\rloss 2\r", ["loss 1", "loss 2"]),
        ("\x1b[38;2;1;2;3mloss\x1b[0m 1\x1b[A\n", ["loss 1"]),
        ("\x1b]0;title\x07loss 1\n", ["loss 1"]),
        ("lo\0\0\0ss 1\n", ["loss 1"]),
        ("1/3 [=>.] - a\b\b\b\b3/3 [===] - b\n", ["3/3 [===] - b"]),
        (
            "loss 2.5/opt/lib/x.py:9: UserWarning: old\n",
            ["loss 2.5", "/opt/lib/x.py:9: UserWarning: old"],
        ),
        ("/opt/lib/x.py:9: UserWarning: old\n", ["/opt/lib/x.py:9: UserWarning: old"]),
        ("a 1 b 2.7slurmstepd: error: bye\n", ["a 1 b ", "slurmstepd: error: bye"]),
        ("[rank0]:a 1[rank1]:a 2\n", ["a 1", "a 2"]),
    ],
)
def test_lines_are_what_a_reader_of_the_terminal_saw(text, expected):
    assert rows(text) == expected


def test_a_real_bar_leaves_its_last_state_before_each_record():
    screen = io.StringIO()
    with tqdm(total=6, file=screen, mininterval=0, miniters=1) as bar:
        for step in range(1, 7):
            bar.update()
            if step % 3 == 0:
                screen.write(f"record {step}\n")
    found = rows(screen.getvalue())
    assert [row for row in found if "record" in row] == ["record 3", "record 6"]
    assert " 3/6 " in found[found.index("record 3") - 1]
    assert not any(" 2/6 " in row for row in found)
    assert any(" 2/6 " in row for row in rows(screen.getvalue(), keep_redraws=True))


@pytest.mark.parametrize(
    ("prefix", "rank"),
    [
        (" 12: ", 12),
        ("[rank3]:", 3),
        ("1: [default5]:", 5),
        ("gpu-07: [rank2]:", 2),
        ("[1,4]<stdout>:", 4),
        ("\x1b[36m(Worker pid=77, ip=10.1.1.1)\x1b[0m ", -1),
        ("2025-01-02T03:04:05.123456789Z [rank1]:", 1),
    ],
)
def test_stacked_prefixes_go_and_the_rank_stays(prefix, rank):
    block = clean_text("".join(f"{prefix}{line}\n" for line in CHATTER))
    assert block.text.to_pylist() == CHATTER
    assert set(block.rank) == {rank}


@pytest.mark.parametrize("line", ["{n}: loss 0.{n}", "top1: 0.{n}"])
def test_the_programs_own_words_are_no_prefix(line):
    lines = [line.format(n=n) for n in range(1, 30)]
    assert rows("\n".join(lines) + "\n") == lines


@pytest.mark.parametrize(
    ("line", "after_three"),
    [
        ("2024-02-29 03:00:01,250 | x", 1.25),
        ("[2024/02/29 03:00:02] x", 2),
        (" [2024-02-29 03:00:02] iteration 1/ 10 |", 2),
        ("INFO 2024-02-29 03:00:03.5", 3.5),
        ("2024-02-29T05:00:04+02:00 x", 4),
    ],
)
def test_leading_times(line, after_three):
    three = datetime(2024, 2, 29, 3, tzinfo=UTC).timestamp()
    times = clean_text(f"plain\n{line}\n77 more\n").time
    assert times[1] == pytest.approx(three + after_three, abs=1e-6)
    assert math.isnan(times[0])


def test_a_date_that_reads_two_ways_gives_no_time():
    assert math.isnan(clean_text("01/02/2024 03:00:00 x\n").time[0])


def test_an_unfinished_row_loses_only_its_last_number():
    block = clean_text("step 4 loss 0.5 lr 1.2e-0", first_line=10)
    assert (block.cut, block.next_line) == (True, 11)
    assert block.without_cut_number().text.to_pylist() == ["step 4 loss 0.5 lr "]


HEADS = [
    "2024-05-06 07:08:09,010 - trainer - INFO - ",
    "05/06/2024 07:08:09 - INFO - __main__ - ",
    "INFO:app.loop:",
    "[2024-05-06 07:08:09,010][app][INFO] - ",
    "I0506 07:08:09.010111 4242 loop.py:31] ",
    "2024-05-06 07:08:09.010 | INFO     | app:fit:31 - ",
    "Mon May  6 07:08:09 2024 ",
    "[07:08:09.010] ",
    "",
]


@pytest.mark.parametrize("copies", [1, 100])
def test_loggers_heads_go_on_the_plain_and_the_fast_path(copies):
    lines = pa.array(["skipped"] + [f"{head}损失 log_level: INFO 3" for head in HEADS] * copies)
    assert set(without_heads(lines[1:]).to_pylist()) == {"损失 log_level: INFO 3"}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.sampled_from([*"\r\n\b\0 1:", "\x1b[2K", "[rank1]:", "5%|#| 1/9 [0:1<0:2, 1it/s]"]))
)
def test_any_mess_gives_aligned_columns_without_control_characters(pieces):
    block = clean_text("".join(pieces))
    assert len(block.text) == len(block.rank) == len(block.time) == block.next_line
    assert not set("".join(block.text.to_pylist())) & set("\r\n\b\0\x1b")


NOISE = "worker 3 heartbeat ok, queue depth 17\n"
RARE = [
    "Namespace(batch_size=8, lr=0.1, seed=1)",
    "Settings:\n  colour: red\n  shape: round\n  size: 3\n  batch_size: 16\n  kind: 2",
    "Validation:\nloss:\n0.{0}",
    "probe entropy: 0.{0}",
    " 10%|#| 1/10 [00:01<?, ?it/s]\r 20%|##| 2/10 [00:02<00:08, 1.0it/s]Saving checkpoint to a",
    'Traceback (most recent call last):\n  File "a.py", line 1\n    go()\nKeyError: 3',
]


@pytest.mark.parametrize(
    "line", ["step {0} loss 1.{0}", " iteration {0}/ 99 | consumed samples: 8 | lm loss: 1.{0} |"]
)
def test_dropping_noise_changes_nothing_that_is_read(line, tmp_path, monkeypatch):
    gap = NOISE * 4_000
    text = "".join(f"{line}\n{gap}{RARE[n % len(RARE)]}\n{gap}".format(n) for n in range(1, 8))
    (tmp_path / "job.out").write_bytes(f"Hello from the start\n{text}".encode())
    monkeypatch.setattr(source_module, "_BLOCK_BYTES", 160_000)
    monkeypatch.setattr(source_module, "_SHORT_BLOCK_BYTES", 160_000)
    monkeypatch.setattr(cleaning, "_LONG_FILE_BYTES", 0)
    kept = []
    rows = Sieve.rows

    def counted(sieve, lines, *more):
        found = rows(sieve, lines, *more)
        kept.append(len(lines if found[0] is None else found[0]) / len(lines))
        return found

    monkeypatch.setattr(Sieve, "rows", counted)
    sieved = read(tmp_path / "job.out").runs
    assert min(kept) < 0.5
    assert sieved[0].details.settings and sieved[0].details.events
    monkeypatch.setattr(Sieve, "rows", lambda *_: (None, 0))
    assert repr(sieved) == repr(read(tmp_path / "job.out").runs)


def test_a_long_log_among_ids_is_read_whole_after_a_short_first_block(tmp_path, monkeypatch):
    noise = "".join(f"GET /data/{n:04}acc0123456789 200\n" for n in range(10))
    noise += "fetching a shard\n" * 400
    text = "".join(f"{noise}step {n} loss {1 / n:.4f} id acc0123456789\n" for n in range(1, 41))
    (tmp_path / "job.out").write_text(text)
    whole = read(tmp_path / "job.out").runs
    assert whole[0].outline.points >= 40
    monkeypatch.setattr(cleaning, "_LONG_FILE_BYTES", 0)
    monkeypatch.setattr(source_module, "_SHORT_BLOCK_BYTES", 1_000)
    assert repr(read(tmp_path / "job.out").runs) == repr(whole)


@pytest.mark.parametrize("label", ["3", "Car"])
def test_label_files_are_no_logs_but_such_rows_are_doubted_under_a_logs_name(tmp_path, label):
    text = "".join(f"{label} 0.{n}1 0.{n}2 0.{n}3 0.{n}4\n" for n in range(9))
    for name in ("000001.txt", "losses.txt"):
        (tmp_path / name).write_text(text)
    entry = read(tmp_path / "000001.txt").entry
    assert (entry.status, entry.doubts) == ("skipped", [])
    if label.isdigit():
        assert [doubt.kind for doubt in read(tmp_path / "losses.txt").entry.doubts] == ["skipped"]


def test_a_metric_line_that_names_a_setting_keeps_no_noise_around_it():
    lines = pa.array(["noise"] * 1000 + ["step 1 batch size 8"] + ["noise"] * 1000)
    reaches = {"batch size": 500}
    sieves = (Sieve(reaches=reaches, records=p) for p in ("", r"step \d"))
    kept = [len(sieve.rows(JoinedLines.of(lines), 0, Prefixes())[0]) for sieve in sieves]
    assert kept[0] - kept[1] == 998


@pytest.mark.parametrize("noise", ["[rank0]:noise", "noise"])
def test_the_sieve_looks_past_a_launchers_prefix_and_tells_digits_apart(noise):
    told = ["[rank1]:step 7", "noise", "noise", "noise", "[rank1]:step 1"]
    lines = pa.array([noise, "noise"] * 500 + told + ["noise"] * 1000)
    rows, _ = Sieve("^step 7", "rank").rows(JoinedLines.of(lines), 0, Prefixes())
    assert rows[rows < 1500].tolist() == [999, 1000, 1001]


def test_the_sieve_passes_over_a_hash_unless_the_format_reads_it():
    told = ["blob f1e2d3c4b5a6", "noise", "noise", "noise", "saved f1e2d3c4b5a6"]
    lines = pa.array(["noise"] * 1000 + told + ["noise"] * 1000)
    sieve = Sieve(r"\bf1", own=["saved [0-9a-f]{12}"], ignored="[0-9a-f]{12}")
    rows, _ = sieve.rows(JoinedLines.of(lines), 0, Prefixes())
    assert rows[rows < 1500].tolist() == [1003, 1004, 1005]
