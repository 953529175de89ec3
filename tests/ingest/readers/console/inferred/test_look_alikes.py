"""Lines that only look like a training's results, and results that are easy to lose."""

import json
from datetime import UTC, datetime
from random import Random

import numpy as np
import pytest

from runlake_ingest.steps.alignment import Pairing
from support import ingested, read, read_points, rows

LOSS = "epoch {e} loss {x}\n"


def epochs(template, count=3):
    return "".join(template.format(e=e, x=9.5 - e, y=e / 8) for e in range(1, count + 1))


@pytest.fixture
def log(tmp_path):
    def written(text):
        path = tmp_path / "job" / "train.log"
        path.parent.mkdir()
        path.write_text(text)
        return path

    return written


@pytest.fixture
def series(log):
    return lambda text: {f"{point.phase} {point.key}" for point in read_points(log(text))}


@pytest.fixture
def ask(tmp_path, log):
    def answer(text, *queries):
        lake = ingested(tmp_path, log(text).parent)
        return [rows(lake, query) for query in queries]

    return answer


def test_a_record_of_two_hundred_keys_is_read(log):
    random = Random(0)
    records = {
        step: {"loss": 1 / step}
        | {f"term_{n}_norm": round(random.uniform(-1, 1), 5) for n in range(200)}
        for step in (1, 2, 4)
    }
    points = read_points(log("".join(f"step {n} {record}\n" for n, record in records.items())))
    assert {(point.step, point.key): point.value for point in points} == {
        (step, key): value for step, record in records.items() for key, value in record.items()
    }


@pytest.mark.parametrize(("beside", "kind"), [(LOSS, "unread"), ("", "skipped")])
def test_a_measure_on_lines_too_long_to_read_is_a_doubt(ask, beside, kind):
    text = epochs(beside + "checked, 'accuracy': {y}, text: " + "la " * 1100 + "\n")
    assert ask(text, "select kind from doubts where detail like '%too long%'") == [[(kind,)]]


@pytest.mark.parametrize(
    ("stamp", "day"),
    [
        ("Mar 04, 2024 15:06:0{e}", 4),
        ("[04-Mar-2024 3:06:0{e} PM]", 4),
        ("Mon Mar  4 15:06:0{e} 2024", 4),
        ("03/24/2024 15:06:0{e} - INFO -", 24),
        ("24.03.2024 15:06:0{e}", 24),
        ("03/04/2024 15:06:0{e}", None),
    ],
)
def test_a_date_with_the_year_last_gives_a_time_if_its_month_is_clear(ask, stamp, day):
    found = ask(epochs(f"{stamp} {LOSS}"), "select epoch(time) from metrics where step = 2")
    assert found == [[(day and datetime(2024, 3, day, 15, 6, 2, tzinfo=UTC).timestamp(),)]]


@pytest.mark.parametrize(
    "text",
    [
        epochs("  0%|    | 0/1 00:00Damaged image data: {e} stray bytes were ignored\n" + LOSS),
        LOSS.format(e=0, x=9.5) + "my new steel precision angle grinder 2 pack\n" + epochs(LOSS),
        "Goal: accuracy 0.95\n" + epochs(LOSS),
        "We hope for accuracy 0.90-0.95\n" + epochs(LOSS),
        "valid moves: []\n" + epochs(LOSS),
    ],
    ids=["warning", "product", "goal", "range", "adjective"],
)
def test_other_text_changes_nothing(series, text):
    assert series(text) == {"train loss"}


def test_valid_as_an_adjective_is_no_split(series):
    assert series(epochs("episode {e}: valid path found, reward: {x}\n")) == {"train reward"}


def test_a_best_value_in_brackets(series):
    text = epochs("episode {e}; reward (best): -{x} (-{y})\n")
    assert series(text) == {"train reward", "aux best reward"}


def test_a_duration_in_another_language_is_no_score(series):
    assert series(epochs("época {e} feita em {x}s, perda: {x}\n")) == {"train time", "train perda"}


def test_notes_in_which_no_wording_repeats_are_no_run(tmp_path):
    path = tmp_path / "ideas.txt"
    ideas = "Wider head", "More crops", "Longer warmup", "Second decoder", "Softer labels"
    notes = (f"{idea} costs {n}.5 days, mIoU 0.0{n}\n" for n, idea in enumerate(ideas, 1))
    path.write_text("Stop at epoch 40\n" + "".join(notes))
    assert not read_points(path)


@pytest.mark.parametrize(("score", "phase"), [("{y}", "eval"), ("0.99", "train")])
def test_rows_whose_mean_is_the_validation_score_are_its_classes(series, score, phase):
    head = f"epoch {{e}} train loss {{x}} val auc {score}\n"
    found = series(epochs(head + "  oak: {y}\n  elm: {y}1\n  fir: {y}2\n"))
    assert {f"{phase} {tree}" for tree in ("oak", "elm", "fir")} <= found


def test_the_evaluation_of_a_saved_model_is_at_its_step(log):
    lines = "Evaluating at training step 7000", "Batch: 0, mean nll: 1.25", "Mean NLL: 1.25"
    text = "".join(f"2024-03-04 15:06:07 - INFO - {line}\n" for line in lines)
    assert {(point.phase, point.step) for point in read_points(log(text))} == {("eval", 7000)}


def test_several_scores_before_the_training_are_not_its_own(ask):
    text = "val acc: 0.7\nval acc: 0.6\n" + epochs(LOSS + "val acc: {y}\n", 5)
    found = ask(text, "select min(step) from evals", "select kind from doubts")
    assert found == [[(1,)], [("launch",)]]


def test_a_sweep_s_batch_size_is_no_counter(ask):
    opening = "Trying: batch_size={0}, width=32, lr=0.0{0}\n"
    text = "".join(opening.format(n) + epochs(LOSS) for n in (1, 2, 3, 4))
    query = "select count(distinct run), count(*) filter (key = 'lr' and step > 0) from metrics"
    assert ask(text, query) == [[(4, 0)]]


def test_self_play_that_resumes_within_its_rounds_is_one_run(ask):
    def launch(*rounds):
        headings = (f"Iteration {n}/9 (global {g})\n" for n, g in enumerate(rounds, 1))
        return "Resuming from last.pt\n" + "".join(h + epochs(LOSS, 2) for h in headings)

    text = launch(4, 5) + launch(5) + launch(5) + launch(5, 6)
    assert ask(text, "select count(*) from metrics where key = 'loss' group by run") == [[(12,)]]


def test_epoch_0_does_not_end_before_step_0():
    ends = Pairing(own=np.array([1, 2]), axis=np.array([99, 199]))
    assert ends.moved(np.array([0, 1, 3])).tolist() == [0, 99, 299]


WARES = ("hats", "jars", "nets")
GOODS = [f"{kind} {ware}" for kind in ("red", "old", "big", "wet") for ware in WARES]


def answers(chance):
    """A step of a model that does sums, with the answer that it gave."""
    for step, goods in enumerate(GOODS * 2, 1):
        yield "Let me think.\n" * chance.randint(25, 35)
        yield f"So the {goods} that she wants to take home with her cost {step}.50 in all\n"
        yield f"Total cost of {goods} = {chance.uniform(1, 90):.2f}\n"
        if step < 5:
            yield f"The ratio is {chance.random():.2f}\n"
        yield f"drift: {chance.random():.3f}\n"
        yield f"step {step} loss {3 / step:.3f}\n"
    yield "Test error: 0.125\n"


def test_figures_in_a_models_answers_are_no_metrics(ask):
    text = "".join(answers(Random(0)))
    counted = "select key, count(*) from metrics group by 1 order by 1"
    keys, messages = ask(text, counted, "select message from sources")
    assert keys == [("Test error", 1), ("drift", 24), ("loss", 24)]
    assert "quotes text" in messages[0][0]


@pytest.mark.parametrize("between", ["", "Loading.\n" * 30])
def test_a_report_of_many_names_is_no_quoted_text(series, between):
    report = "".join(f"{between}{goods} score: 0.{n + 11}\n" for n, goods in enumerate(GOODS))
    assert len(series(epochs(LOSS) + report)) == 1 + len(GOODS)


PARAGRAPH = (
    "We followed the people who had been given {goods} for two years, and asked each of them in "
    "the spring and in the autumn how well they had slept during the month before. The test "
    "group slept longer, with an accuracy of 0.{n} in their diaries (n = {n}), as all had hoped."
)


def test_a_dataset_of_abstracts_is_no_log(log):
    lines = (PARAGRAPH.format(goods=goods, n=n) for n, goods in enumerate(GOODS, 11))
    assert read(log("\n".join(lines) + "\n")).entry.status == "skipped"


@pytest.mark.parametrize("record", ["step {n} loss {x} | {text}", "{text} | step {n} | f1: {x}"])
def test_a_record_is_read_beside_its_paragraph(log, record):
    text = PARAGRAPH.format(goods="tea", n=1).partition(" The test")[0] + " And so on." * 5
    lines = (record.format(n=n, x=n / 8, text=text) + "\n" for n in (1, 20, 300))
    points = read_points(log("".join(lines)))
    assert [(point.step, point.value) for point in points] == [(1, 0.125), (20, 2.5), (300, 37.5)]


def test_the_names_of_media_files_are_no_part_of_a_print(log):
    lines = (f"step {n} clip{n:03}.mp4 loss {1 / n:.3f}\n" for n in range(1, 9))
    assert {point.key for point in read_points(log("".join(lines)))} == {"loss"}


def test_the_header_of_a_wide_table_is_no_paragraph(series):
    names = ["loss", *(goods.replace(" ", "") * 3 for goods in GOODS)]
    table = "".join(f"{e}{f' {1 / e:.2f}' * len(names)}\n" for e in (1, 2, 3))
    assert "train loss" in series("Ready\n" * 50 + f"epoch {' '.join(names)}\n{table}")


@pytest.mark.parametrize(
    ("text", "value"),
    [("Test accuracy:\n91.5%\n", 91.5), ("".join(f"val acc: {n}\n" for n in range(50, 59)), 58)],
)
def test_a_short_log_needs_no_fraction_beside_a_name(log, text, value):
    assert read_points(log(text))[-1].value == value


def test_a_darknet_log_has_its_iterations_and_no_settings_for_scores(log):
    layers = "".join(
        f"[yolo] params: iou loss: ciou (4), iou_norm: 0.07, obj_norm: {n}.00, scale_x_y: 1.{n}\n"
        for n in (1, 4)
    )
    text = layers
    for step in range(1, 7):
        for n in range(64):
            text += (
                "v3 (iou loss, Normalizer: (iou: 0.07, obj: 1.00, cls: 1.00) "
                f"Region {16 + n % 2} Avg (IOU: 0.{n}), count: 2, total_loss = {n}.{step}\n"
            )
        text += " Last accuracy mAP@0.50 = 37.50 %, best = 37.50 %\n" * (step > 3)
        text += f" {step}: {9.5 - step}, 9.5 avg loss, 0.001 rate, 1.5 seconds, 2.5 hours left\n"
        if step % 3 == 0:
            text += f" try to allocate additional workspace_size = {step}.25 MB\n"
            text += f" mean average precision (mAP@0.50) = {step / 8}, or {step * 12.5} %\n"
    found = {}
    for point in read_points(log(text + layers)):
        found.setdefault(point.key, []).append((point.step, point.value))
    assert found.pop("loss") == [(step, 9.5 - step) for step in range(1, 7)]
    assert found.pop("mean average precision (mAP@0.50)") == [(3, 0.375), (6, 0.75)]
    assert set(found) == {"avg loss", "learning rate", "seconds"}


def test_a_score_beside_its_settings_is_kept(series):
    assert "eval f1" in series(epochs(LOSS + "params: depth=3, f1={y}\n"))


@pytest.mark.parametrize("record", ["iter={e:04}, reward={x}\n", "Episode {e}; reward: {x}\n"])
def test_a_first_line_with_a_separator_does_not_make_prints_a_table(log, record):
    title = "Training; please wait, or not\n"
    points = read_points(log(title + epochs(record)))
    assert [(point.step, point.value) for point in points] == [(1, 8.5), (2, 7.5), (3, 6.5)]


def test_rewards_beside_a_counter_that_stands_still_are_a_doubt(ask):
    assert ask(epochs("iter=0000, reward={x}\n"), "select kind from doubts") == [[("skipped",)]]


def few_answers(*figures):
    for step, figure in enumerate(figures, 1):
        yield f"step {step} loss {3 / step:.3f}\nQuestion: How much does she pay?\nAnswer:\n"
        yield f"{figure}\nSo that is what she has to pay at the till.\ndrift: 0.{step}5\n"
        yield "We now go on to the next one.\n"


def test_a_few_figures_within_titled_answers_are_no_metrics(ask):
    figures = "Total cost = 7.50", "Hm.", "At 90/60, flow in L/min = 1.85", "Z-score: 1.5", "Hm."
    text = "".join(few_answers(*figures)) + "Test error: 0.125\nThe model is now in its folder.\n"
    counted = "select key, count(*) from metrics group by 1 order by 1"
    keys, messages = ask(text, counted, "select message from sources")
    assert keys == [("Test error", 1), ("drift", 5), ("loss", 5)]
    assert "quotes text" in messages[0][0]


def test_a_score_below_the_last_answer_is_kept(series):
    closing = "CIDEr: 0.75\nThe results are now in their folder.\n"
    assert "eval CIDEr" in series("".join(few_answers(*["Hm."] * 4)) + closing)


@pytest.mark.parametrize("name", ["f1", "top5", "bleu4", "zeta2"])
def test_a_name_that_opens_many_lines_is_no_hosts(log, name):
    points = read_points(log(epochs(LOSS + name + ": {y} precision: 0.5\n", 6)))
    assert [point.value for point in points if point.key == name] == [n / 8 for n in range(1, 7)]


def test_scores_of_numbered_tasks_stay_apart(log):
    points = read_points(log(epochs(LOSS + "task1: accuracy {y}\ntask2: accuracy 0.{e}\n", 6)))
    curves = {}
    for point in points:
        curves.setdefault((point.task, point.key), []).append(point.value)
    assert [n / 8 for n in range(1, 7)] in curves.values()
    assert [n / 10 for n in range(1, 7)] in curves.values()


def test_a_threshold_in_a_printed_config_is_a_setting(ask):
    config = "MODEL:\n  HEADS:\n    SCORE_THRESH_TEST: 0.05\n    L1_LOSS_BETA: 0.1\n  DEPTH: 50\n"
    text = f"SEED: 3\nWEIGHT_DECAY: 0.01\n{config}Starting\n{epochs(LOSS)}"
    numbers = "select key, number from configs where key like 'MODEL%' order by 1"
    keys, settings = ask(text, "select distinct key from metrics", numbers)
    assert keys == [("loss",)]
    assert settings == [
        ("MODEL.DEPTH", 50),
        ("MODEL.HEADS.L1_LOSS_BETA", 0.1),
        ("MODEL.HEADS.SCORE_THRESH_TEST", 0.05),
    ]


def test_a_losss_parameter_is_a_metric_only_if_it_changes(series):
    text = "Focal Loss Alpha: 0.25\nStarting\n" + epochs(LOSS + "loss_gamma: {y}\n")
    assert series(text) == {"train loss", "train loss_gamma"}


def test_printed_thresholds_are_no_scores(log):
    result = {"thresholds": {"score": 0.3, "iou": 0.5}, "test_f1": 0.75, "test_recall": 0.5}
    points = read_points(log(f"Loading\n{json.dumps(result, indent=2)}\n"))
    assert {point.key: point.value for point in points} == {"test_f1": 0.75, "test_recall": 0.5}


@pytest.mark.parametrize(
    "cut", ["IoU=0.50:0.95 | area=", "IoU=0.75      | area=   all | maxDets=1"]
)
def test_a_cut_row_of_a_coco_summary_gives_nothing(log, cut):
    row = " Average Precision  (AP) @[ "
    whole = "".join(
        f"{row}IoU={iou:9} | area=   all | maxDets=100 ] = {value}\n"
        for iou, value in (("0.50:0.95", 0.125), ("0.50", 0.375))
    )
    assert [point.value for point in read_points(log(f"{whole}{row}{cut}"))] == [0.125, 0.375]


@pytest.mark.parametrize(
    "dump",
    [
        "Namespace(batch_size=8, cls_loss_coef=2.5, seed=1)",
        "Namespace(aux_loss=2.5, batch_size=8, seed=1)",
        "{'batch_size': 8, 'loss_scale': 2.5, 'seed': 1}",
        "batch_size=8, target_accuracy=2.5, seed=1",
        "batch_size: 8\nloss_weight: 2.5\nseed: 1",
    ],
)
def test_a_setting_may_be_named_after_a_measure(ask, dump):
    queries = "select number from configs order by 1", "select distinct key from metrics"
    assert ask(f"{dump}\nStarting\n{epochs(LOSS)}", *queries) == [[(1,), (2.5,), (8,)], [("loss",)]]


def test_the_bars_of_an_upload_are_no_metrics(series):
    bars = "".join(
        f"Upload (0 / 1) :  {share}%|██▋    |  {share}{{e}}MB /  597MB, 1{{e}}.{share}MB/s\n"
        for share in (10, 20, 30)
    )
    assert series(epochs(LOSS + bars, 8)) == {"train loss"}


def test_two_letters_among_many_names_do_not_make_the_rest_an_evaluation(series):
    found = series(epochs("step {e} | loss {x} | cV={y} rank=1.{e} | drift={y}\n"))
    assert {"train loss", "train rank", "train drift"} <= found
