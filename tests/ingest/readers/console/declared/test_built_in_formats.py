"""What holds for every built-in console format."""

import json
from functools import cache

import pytest

from runlake_ingest import source as source_module
from runlake_ingest.errors import NotARun
from runlake_ingest.files.access import Files
from runlake_ingest.files.discover import discover
from runlake_ingest.output import Output
from runlake_ingest.readers.console.declared.catalog import built_in_rules, sample_faults
from runlake_ingest.readers.console.declared.engine import read_log
from runlake_ingest.readers.console.lines.cleaning import clean_text
from runlake_ingest.source import Resume, Source
from support import SAMPLES, ingested, read, read_points, rows
from tiers import few, sample

FORMATS = built_in_rules()
TEXTS = {
    f"{name}-{number}": (name, sample.text)
    for name, rules in FORMATS.items()
    for number, sample in enumerate(rules.format.samples, 1)
}
TEXTS |= {
    f"{name}-{path.name}": (name, path.read_bytes().decode())
    for name in ("hf-console", "keras")
    for path in sorted((SAMPLES / name).iterdir())
}
each_text = pytest.mark.parametrize(("name", "text"), TEXTS.values(), ids=TEXTS)
some_texts = pytest.mark.parametrize(("name", "text"), few(TEXTS.values(), 12), ids=TEXTS)


def reading(name, path, data, resume=None):
    """The points and events that one pass reports, and its bookmark."""
    path.write_bytes(data)
    found = []

    def keep(_, series, points):
        columns = (points.record, points.step, points.value)
        found.extend(
            (line, series.key, series.phase, series.task, step, repr(value))
            for line, step, value in zip(*(column.tolist() for column in columns), strict=True)
        )

    out = Output(keep)
    source = Source(discover(str(path), (), {}).files[0], Files({}), resume)
    read_log(FORMATS[name], source, out)
    out.flush()
    found += [
        (event.record, event.kind, "event", None, event.step, "") for event in out.run().events
    ]
    return sorted(found, key=lambda row: row[:3]), out.mark


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_sound_and_gives_what_its_samples_expect(name):
    rules = FORMATS[name]
    assert rules.format.samples and rules.format.description
    assert [*rules.faults(), *sample_faults(rules)] == []


@each_text
def test_a_sample_is_claimed_by_its_own_format_and_no_other(name, text, tmp_path):
    lines = clean_text(text).text
    assert [other for other, rules in FORMATS.items() if rules.evidence.matches(lines).any()] == [
        name
    ]
    (tmp_path / "job.out").write_bytes(text.encode())
    assert read(tmp_path / "job.out").entry.format == name


@some_texts
def test_where_blocks_end_changes_nothing(name, text, tmp_path, monkeypatch):
    whole, _ = reading(name, tmp_path / "job.out", text.encode())
    monkeypatch.setattr(
        source_module, "_BLOCK_BYTES", 1 + max(map(len, text.encode().split(b"\n")))
    )
    assert reading(name, tmp_path / "job.out", text.encode())[0] == whole


@some_texts
def test_reading_on_from_a_bookmark_equals_reading_whole(name, text, tmp_path, full):
    data, path = text.encode(), tmp_path / "job.out"
    whole, _ = reading(name, path, data)
    ends = [at + 1 for at, byte in enumerate(data) if byte == ord("\n")]
    resumed = 0
    sizes = [*ends[:: 1 + len(ends) // 8], *(end + 3 for end in ends[1::3])]
    for size in [*sample(sizes, 3, full), ends[-1]]:
        try:
            first, mark = reading(name, path, data[:size])
            if mark is None:
                continue
            rest, _ = reading(name, path, data, Resume(mark[0], json.loads(json.dumps(mark[1]))))
        except NotARun:  # the whole file is then read again
            continue
        resumed += 1
        assert sorted(first + rest, key=lambda row: row[:3]) == whole, size
    assert resumed


@some_texts
def test_a_cut_line_never_gives_a_wrong_point(name, text, tmp_path, full):
    data, path = text.encode(), tmp_path / "job.out"
    whole = {row[1:] for row in reading(name, path, data)[0]}
    for size in sample(range(11, len(data), max(17, len(data) // 12)), 2, full):
        try:
            found, _ = reading(name, path, data[:size])
        except NotARun:
            continue
        assert {row[1:] for row in found} <= whole, size


@pytest.mark.parametrize("name", ["megatron", "olmo", "mmengine", "composer", "keras", "llmc"])
def test_launchers_prefixes_colours_and_other_line_ends_change_nothing(name, tmp_path):
    text = FORMATS[name].format.samples[0].text
    (tmp_path / "plain.out").write_text(text)
    dressed = "".join(f"[rank0]:\x1b[32m{line}\x1b[0m \r\n" for line in text.splitlines())
    (tmp_path / "dressed.out").write_bytes(dressed.encode())
    plain, other = (read_points(tmp_path / file) for file in ("plain.out", "dressed.out"))
    assert plain
    assert repr([point._replace(rank=0) for point in plain]) == repr(other)


@cache
def banner():
    return "".join(f"node{n % 7} is waiting for its peers, attempt {n}\n" for n in range(5_000))


def test_a_format_is_found_below_a_long_banner(tmp_path):
    (tmp_path / "job.out").write_text(banner() + TEXTS["nanogpt-1"][1])
    assert read(tmp_path / "job.out").entry.format == "nanogpt"


def test_metric_lines_outweigh_another_frameworks_banner(tmp_path):
    arguments = "-------------------- end of arguments ---------------------\n"
    (tmp_path / "job.out").write_text(arguments + banner() + TEXTS["verl-1"][1])
    assert read(tmp_path / "job.out").entry.format == "verl"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("README.md", "It prints:\n\niter 10: loss 3.5000, time 20.25ms\n"),
        ("chat.txt", '{"question": "why iter 10: loss 3.5000, time 20.25ms ?"}\n' * 3),
    ],
)
def test_text_that_only_quotes_a_log_is_not_claimed(file, text, tmp_path):
    (tmp_path / file).write_text(text)
    assert read(tmp_path / file).entry.format not in FORMATS


@pytest.mark.parametrize(("pace", "doubts"), [(20, 1), (5, 1), (1, 0)])
def test_detectron2_doubts_the_step_of_an_evaluation_without_a_config(tmp_path, pace, doubts):
    trained = "[01/02 03:04:09 d2.utils.events]:  iter: {}  total_loss: 1.25  lr: 0.001\n"
    result = "[01/02 03:04:30 d2.evaluation.testing]: copypaste: {}\n"
    lines = [trained.format(n * pace - 1) for n in (1, 2, 3)]
    lines[2:2] = map(result.format, ("Task: bbox", "AP", "20.5"))
    (path := tmp_path / "log.txt").write_text("".join(lines))
    lake = ingested(tmp_path, path)
    assert rows(lake, "select step from evals") == [(3 * pace - 1,)]
    assert rows(lake, "select kind from doubts") == [("step",)] * doubts


def test_what_a_keras_callback_prints_before_the_result_is_of_that_epoch(tmp_path):
    text = "".join(
        f"Epoch {epoch}/3\nAUC: 0.{60 + epoch}\n20/20 - 4s - loss: {fit}.{9 - epoch}000\n"
        for fit in (0, 1)
        for epoch in (1, 2, 3)
    )
    (tmp_path / "fit.log").write_text(text)
    scores = [(p.run, p.step, p.value) for p in read_points(tmp_path / "fit.log") if p.key == "AUC"]
    assert scores == [(run, epoch, (60 + epoch) / 100) for run in (0, 1) for epoch in (1, 2, 3)]


@pytest.mark.parametrize(
    ("crashed_at", "steps", "last_steps"), [(18, (19, 39, 59), [18, 59]), (19, (39, 59, 79), [79])]
)
def test_a_launch_after_one_that_logged_once_is_judged_by_its_own_pace(
    tmp_path, crashed_at, steps, last_steps
):
    launch = "[01/02 03:04:00] detectron2 INFO: Rank of current process: 0. World size: 1\n"
    trained = "[01/02 03:04:09] d2.utils.events INFO:  iter: {0}  total_loss: 1.{0}  lr: 0.001\n"
    text = launch + trained.format(crashed_at) + launch + "".join(map(trained.format, steps))
    (path := tmp_path / "log.txt").write_text(text)
    found = rows(ingested(tmp_path, path), "select last_step from runs order by 1")
    assert found == [(step,) for step in last_steps]
