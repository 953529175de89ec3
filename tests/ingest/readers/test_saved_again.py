"""Files that a tool wrote, after `jq`, an editor or a script has been over them."""

import json
import shutil

import pytest

from support import SAMPLES, ingested, read, read_points, rows
from writers import write

INSPECT = {
    "version": 2,
    "status": "success",
    "eval": {"task": "sums", "model": "acme/owl", "task_args": {}},
    "results": {"scores": [{"name": "match", "metrics": {"accuracy": {"value": 0.75}}}]},
}
CALL = {"v": 1, "kind": "metric", "project": "p", "run": "a", "metrics": {"loss": 0.5}, "step": 3}


@pytest.mark.parametrize(
    ("reader", "name", "text"),
    [
        ("inspect", "log.json", json.dumps(INSPECT)),
        ("trackio", "00000000.jsonl", json.dumps(CALL)),
        ("keras-tuner", "trial.json", (SAMPLES / "keras-tuner/trial_0/trial.json").read_text()),
        ("optuna-journal", "journal.log", (SAMPLES / "optuna-journal/journal.log").read_text()),
    ],
    ids=lambda value: value[:14],
)
def test_sorted_keys_a_name_in_capitals_and_no_last_line_end(logs, reader, name, text):
    lines = [json.dumps(json.loads(line), sort_keys=True) for line in text.splitlines()]
    changed = write(logs / "changed" / name.upper(), "\n".join(lines))
    original = write(logs / name, text)
    assert read(changed).entry.reader == reader
    assert repr(read_points(changed)) == repr(read_points(original)) != "[]"
    assert read(changed).runs[-1].details.facts == read(original).runs[-1].details.facts


def test_a_trial_keeps_its_scores_beside_one_that_is_no_number(logs):
    observed = {"loss": ["0.5", 1.5], "mae": [None]}
    metrics = {key: {"observations": [{"value": v, "step": 2}]} for key, v in observed.items()}
    trial = {"trial_id": "0", "hyperparameters": {"space": []}, "metrics": {"metrics": metrics}}
    path = write(logs / "trial.json", json.dumps(trial))
    assert [point[:3] for point in read_points(path)] == [("loss", 2, 1.0)]
    assert read(path).warnings == ["'mae' is no number, and was left out"]


def test_inspects_score_as_text(logs):
    path = write(logs / "log.json", json.dumps(INSPECT).replace("0.75", '"0.75"'))
    assert [point.value for point in read_points(path)] == [0.75]


def test_sacreds_steps_as_text(logs):
    metrics = {"loss": {"steps": ["0", "10"], "timestamps": [], "values": [2, 1]}}
    path = write(logs / "metrics.json", json.dumps(metrics))
    assert [point[:3] for point in read_points(path)] == [("loss", 0, 2), ("loss", 10, 1)]


def test_a_comment_after_a_setting_is_no_part_of_it(logs):
    text = "[train]\nlr = 0.001  # tuned\nmodel = owl ; for now\nnote = our try # 2\nepochs = 3\n"
    settings = read(write(logs / "config.ini", text)).runs[0].details.settings
    assert [setting.value for setting in settings] == ["0.001", "owl", "our try # 2", "3"]


def saved_again(logs, sample, change=lambda text: text, name=None):
    """A sample, changed within a copy of its folder."""
    top = sample.partition("/")[0]
    shutil.copytree(SAMPLES / top, logs / top)
    path = logs / sample
    text = path.read_text()
    path.unlink()
    path = path.with_name(name or path.name)
    path.write_bytes(change(text).encode())
    return path


def mac(text):
    return text.replace("\n", "\r")


def listed(text):
    return json.dumps([json.loads(line) for line in text.splitlines()], indent=2)


def quoted_backwards(text):
    rows = (line.split("\t")[::-1] for line in text.splitlines())
    return "".join(",".join(f'"{cell}"' for cell in row) + ",\n" for row in rows)


RUN = "mlflow/mlruns/796183226578007136/afead39a1e7d4a25956c8c949f1959b5"
VAL_LOSS = "dvclive/dvclive/plots/metrics/val/loss.tsv"


@pytest.mark.parametrize(
    ("sample", "change"),
    [
        (VAL_LOSS, mac),
        (VAL_LOSS, str.rstrip),
        (VAL_LOSS, lambda text: "Our run\n\n" + text.upper().replace("\t", ";").replace(".", ",")),
        (VAL_LOSS, quoted_backwards),
        (f"{RUN}/metrics/train/loss", mac),
        (f"{RUN}/metrics/train/loss", str.rstrip),
        (f"{RUN}/meta.yaml", lambda text: text.replace(": ", ":\xa0")),
        ("optuna-journal/journal.log", lambda text: text.replace("+00:00", "Z")),
        ("hf-trainer/output/trainer_state.json", lambda text: f"```json\n{text}\n```\n"),
        (f"{RUN}/meta.yaml", mac),
        ("optuna-journal/journal.log", mac),
        ("optuna-journal/journal.log", listed),
        ("optuna-journal/journal.log", lambda text: f"# from the cluster\n{text}"),
        ("wandb-overview/overview.txt", lambda text: mac(text).rstrip()),
        ("speechbrain/train.log", lambda text: text.replace(" - ", " \u2013 ")),
        ("lm-eval/harness-0.3.json", lambda text: text.replace('fewshot": 5', 'fewshot": "5"')),
    ],
)
def test_a_sample_reads_the_same(logs, sample, change):
    path = saved_again(logs, sample, change)
    assert path.read_bytes() != (SAMPLES / sample).read_bytes()
    assert repr(read_points(path)) == repr(read_points(SAMPLES / sample))
    assert read(path).runs[0].details.facts == read(SAMPLES / sample).runs[0].details.facts
    assert read(path).entry.status == "ok"
    ours, theirs = (read(each).runs[0].outline.place for each in (path, SAMPLES / sample))
    assert (ours.role, ours.name, ours.project) == (theirs.role, theirs.name, theirs.project)


@pytest.mark.parametrize("change", [mac, listed, lambda text: f"// kept\n{text}"])
def test_wandbs_history_reads_the_same(logs, change):
    text = '{"loss": 0.5, "_step": 10}\n{"loss": 0.25, "_step": 20}\n'
    path = write(logs / "wandb-history.JSONL", change(text))
    assert read(path).entry.reader == "wandb"
    assert [point[:3] for point in read_points(path)] == [("loss", 10, 0.5), ("loss", 20, 0.25)]


def test_an_extension_in_capitals_hides_no_framework(logs):
    path = saved_again(logs, "csv/lightning_logs/version_0/metrics.csv", name="metrics.CSV")
    assert (read(path).entry.format, read(path).runs[0].outline.place.role) == (
        "lightning",
        "member",
    )


def test_a_file_that_its_run_would_not_find_is_refused(logs):
    entry = read(saved_again(logs, VAL_LOSS, name="loss.TSV")).entry
    assert entry.status == "failed"
    assert "know it as loss.tsv" in entry.message


def test_dvclive_takes_seconds_and_tensors_and_names_text_among_numbers(logs):
    text = "timestamp\tstep\tloss\n1750000000\t1\ttensor(0.5)\n1750000001\t2\tn/a\n"
    path = saved_again(logs, VAL_LOSS, lambda _: text)
    assert [(point.value, point.time) for point in read_points(path)] == [(0.5, 1_750_000_000)]
    assert read(path).warnings == ["values such as 'n/a' are no numbers, and were left out"]


@pytest.mark.parametrize("sample", ["fairseq/train.log", "keras/bars.log"])
def test_a_last_number_that_may_be_cut_is_not_left_out_in_silence(logs, sample):
    path = write(logs / "job.out", (SAMPLES / sample).read_bytes().decode().removesuffix("\n"))
    assert len(read_points(path)) < len(read_points(SAMPLES / sample))
    assert "last number is left out" in read(path).entry.message


def test_totals_labelled_in_a_sheets_margin_are_no_epoch(logs):
    path = write(logs / "sheet.csv", ",epoch,loss\n,1,2\n,2,1\n,3,0.5\nTotal,6,3.5\n")
    assert [point.step for point in read_points(path) if point.phase == "train"] == [1, 2, 3]


@pytest.mark.parametrize(
    ("last", "steps"),
    [("2.5,1.25", [1, 2, 3, 4]), ("10,5", [1, 2, 3, 4]), ("10,0.25", [1, 2, 3, 4, 10])],
)
def test_a_formula_that_was_dragged_under_the_counter_too_is_no_epoch(logs, last, steps):
    path = write(logs / "sheet.csv", f"epoch,loss\n1,2\n2,1.5\n3,1\n4,0.5\n{last}\n")
    assert [point.step for point in read_points(path) if point.phase == "train"] == steps


def test_a_serial_date_under_another_languages_name_is_a_time(logs):
    path = write(logs / "sheet.csv", "Datum,epoch,loss\n45508.5,1,2\n45528.5,2,1\n")
    found = [(point.key, point.time) for point in read_points(path)]
    assert found == [("loss", 1722772800), ("loss", 1724500800)]


@pytest.mark.parametrize("form", ["tensor([0.{}5, 0.25])", "array([ 0.{}5  0.25])"])
def test_a_printed_tensor_of_two_keeps_both(logs, form):
    text = "".join(f"step {n} loss {form.format(9 - n)}\n" for n in range(1, 6))
    first = [point[:3] for point in read_points(write(logs / "job.out", text)) if point.step == 1]
    assert sorted(first) == [("loss", 1, 0.85), ("loss #2", 1, 0.25)]


@pytest.mark.parametrize("name", ["lightning_logs/version_0/metrics.csv", "ppo/progress.csv"])
def test_a_frameworks_table_with_its_header_in_capitals(logs, name):
    header, _, body = (SAMPLES / "csv" / name).read_text().partition("\n")
    changed, original = write(logs / name, f"{header.upper()}\n{body}"), SAMPLES / "csv" / name
    assert read(changed).entry.format == read(original).entry.format
    assert [p[1:4] for p in read_points(changed)] == [p[1:4] for p in read_points(original)]


def test_wandbs_times_in_milliseconds(logs):
    row = {"_step": 0, "_timestamp": 1_700_000_000_500, "_runtime": 1, "loss": 2}
    path = write(logs / "wandb-history.jsonl", json.dumps(row) + "\n")
    assert {point.time for point in read_points(path)} == {1_700_000_000.5}


def test_an_mlflow_tag_in_a_file_whose_name_lost_its_case(logs):
    run = logs / "mlruns" / "1" / ("ab" * 16)
    write(run / "meta.yaml", f"run_id: {run.name}\nexperiment_id: '1'\nlifecycle_stage: active\n")
    write(run / "metrics/loss", "1700000000000 0.5 1\n")
    write(run / "tags/mlflow.runname", "owl")
    assert rows(ingested(logs.parent, logs), "select run, tags from runs") == [("owl", [])]


@pytest.mark.parametrize(
    ("last", "losses"),
    [
        ("iter 30: loss 1.25", [2.5125, 1.7525]),
        ("step 20: train loss 1.8125, val loss 1.9375", [2.5125, 1.7525, 1.8125, 1.9375]),
    ],
)
def test_a_last_number_stands_unless_earlier_lines_show_it_to_be_cut(logs, last, losses):
    line = "iter {}: loss {}, time 120.31ms, mfu 31.20%\n"
    path = write(logs / "job.out", line.format(10, 2.5125) + line.format(20, 1.7525) + last)
    assert [point.value for point in read_points(path) if "loss" in point.key] == losses


def test_a_last_line_whose_step_goes_back_was_cut(logs):
    path = saved_again(logs, f"{RUN}/metrics/train/loss", lambda text: text[:-2])
    assert [point.step for point in read_points(path)] == [10, 20, 30, 40]
    assert "no line end" in read(path).entry.message


def test_a_monitor_with_its_header_in_capitals(logs):
    path = write(logs / "monitor.csv", '#{"t_start": 1700000000}\nR,L,T\n1.5,10,1\n2.5,20,2\n')
    assert [point[1:3] for point in read_points(path) if point.key == "r"] == [(10, 1.5), (30, 2.5)]


def test_a_chart_with_its_columns_moved_and_one_added(logs):
    header = "owl - loss__MAX,elk - loss,owl - loss,Remarks,Step,\n"
    path = write(logs / "export.csv", f"{header}9,4,2,fine,10,\n9,3,1,fine,20,\n")
    assert [run.outline.place.name for run in read(path).runs] == ["elk", "owl"]
    assert [point[:3] for point in read_points(path) if point.run] == [
        ("loss", 10, 2),
        ("loss", 20, 1),
    ]


def test_a_word_among_unix_times_makes_no_metric_of_them(logs):
    text = "timestamp,step,loss\n1700000000,1,2\n1700000010,2,1\nTotal,3,3\n"
    found = [p for p in read_points(write(logs / "sheet.csv", text)) if p.phase == "train"]
    assert [(p.key, p.time) for p in found] == [("loss", 1700000000), ("loss", 1700000010)]


def test_an_accent_in_either_form_is_one_label(logs):
    text = "run,step,loss\ncaf\xe9,1,4\nowl,1,3\ncafe\u0301,2,2\nowl,2,1\n"
    assert [point.run for point in read_points(write(logs / "all.csv", text))] == [0, 1, 0, 1]


def test_a_score_that_is_no_number_in_a_list_of_runs_is_named(logs):
    text = "number,value,params_lr,state\n0,#DIV/0!,0.1,Complete.\n1,0.5,0.2,COMPLETE\n"
    found = read(write(logs / "trials.csv", text))
    assert "'#DIV/0!' in 'value'" in found.warnings[0]
    assert [run.details.facts.status for run in found.runs] == ["finished"] * 2


def test_catboosts_test_file_is_of_evaluation_even_alone(logs):
    path = write(logs / "test_error.tsv", "iter\tLogloss\n0\t0.75\n1\t0.5\n")
    assert [(point.phase, point.task) for point in read_points(path)] == [("eval", "test")] * 2


def test_a_tab_in_yaml_is_named(logs):
    path = write(logs / "config.yaml", "optim:\n\tlr: 0.1\nepochs: 3\n")
    assert "line 2: it is indented with a tab" in read(path).entry.message


def test_an_agents_lists_without_a_counter(logs):
    lists = {"episode_rewards": [1.5, 2.5], "episode_lengths": [9, 7], "epsilon_values": [1, 0.5]}
    path = write(logs / "agent.json", json.dumps(lists))
    assert [p.value for p in read_points(path) if p.key == "episode_rewards"] == [1.5, 2.5]


def test_a_path_among_a_files_values_says_nothing_of_its_split(logs):
    records = [{"epoch": n, "weights": f"out/train/{n}.pt", "iou": n / 4} for n in (1, 2)]
    path = write(logs / "evaluation_results.json", json.dumps(records))
    assert [point.phase for point in read_points(path)] == ["eval", "eval"]


def test_two_spellings_of_a_key_in_a_long_table_are_named(logs):
    path = write(logs / "all.csv", "step,metric,value\n1,Loss,3\n2,loss,2\n3,loss,1\n")
    assert read(path).entry.message == "'Loss' and 'loss' are kept as two metrics"


def test_a_table_that_is_skipped_says_what_it_lacks(logs):
    entry = read(write(logs / "prices.csv", "city,price\nOslo,3\nLima,2\n")).entry
    assert (entry.status, entry.message.partition(" above")[0]) == (
        "skipped",
        "no header names a training metric",
    )
