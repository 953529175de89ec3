"""What only the whole file shows: launches, nesting, headings, and what stays in doubt."""

import pytest

import runlake
from runlake.config import Config
from runlake_ingest.files.access import Files
from runlake_ingest.files.discover import discover
from runlake_ingest.readers.console.inferred.reading import left_out
from runlake_ingest.source import Source
from support import ingested, read, read_points, rows

FALLING = [(1, 3.5), (2, 2.5), (3, 1.5)]
RISING = [(1, 0.25), (2, 0.5), (3, 0.75)]


def each(template, counts=(1, 2, 3), **more):
    """The template for each count `e`, with a falling `x`, a rising `y` and a step `g`."""
    values = ({"e": e, "g": 10 * e, "x": 4.5 - e, "y": e / 4} | more for e in counts)
    return "".join(template.format(**fields) + "\n" for fields in values)


def steps(counts, start=9.0):
    return "".join(f"step {n} loss {start / (1 + n / 100):.4f}\n" for n in counts)


@pytest.fixture
def log(tmp_path):
    def saved(text, name="fit.log"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


def curves(path):
    found = {}
    for point in read_points(path):
        name = f"{point.phase}{'/' + point.task if point.task else ''} {point.key}"
        found.setdefault(name, []).append((point.step, point.value))
    return found


def doubts(path):
    preview = read(path)
    found = [*preview.entry.doubts, *(d for run in preview.runs for d in run.details.doubts)]
    return sorted({doubt.kind for doubt in found})


LONG = steps(range(0, 1001, 10))


@pytest.mark.parametrize(
    ("later", "runs", "doubted"),
    [
        (steps(range(0, 500, 10), 8), 2, []),
        (steps(range(10, 500, 10), 8), 2, []),
        (steps(range(90, 500, 10), 8), 2, ["launch"]),
        (steps(range(800, 1500, 10)), 1, []),
        (steps(range(800, 1500, 10), 8), 1, ["launch"]),
        (steps(range(800, 1500, 10), 80), 2, ["launch"]),
        ("Resuming from last.pt\n" + steps(range(90, 500, 10), 8), 1, []),
        ("Resuming from last.pt\n" + steps(range(0, 500, 10), 2), 2, ["launch"]),
    ],
    ids=["start", "second", "early", "replayed", "late", "loss-reset", "said", "said-from-0"],
)
def test_a_new_run_or_a_resume(log, later, runs, doubted):
    path = log(LONG + later)
    assert (len(read(path).runs), doubts(path)) == (runs, doubted)


@pytest.mark.parametrize(
    "template", ["Fold {f}\n" + each("epoch {e} loss {x}"), "seed {f}\n" + each("loss: {x}")]
)
def test_folds_and_seeds_are_runs_that_know_their_number(log, template):
    runs = read(log("".join(template.format(f=f) for f in (1, 2, 3)))).runs
    assert [[setting.value for setting in run.details.settings] for run in runs] == [
        ["1"],
        ["2"],
        ["3"],
    ]


def test_models_that_name_themselves_on_each_line_are_runs_with_one_key(log):
    text = (
        "gru_a epoch 1 loss 7.5\n"
        + each("lstm_b epoch {e} loss {x}")
        + each("cnn epoch {e} loss {y}")
    )
    assert [(p.run, p.key) for p in read_points(log(text))] == [
        (run, "loss") for run in (0, 1, 1, 1, 2, 2, 2)
    ]


def test_a_launch_with_another_batch_size_has_its_own_epoch_length(log):
    text = "epoch 1 batch 5/80 loss 9.5\nepoch 1 batch 10/80 loss 9.0\n"
    text += each("epoch {e} batch 5/10 loss {x}\nepoch {e} batch 10/10 loss {y}")
    assert [step for step, _ in curves(log(text))["train loss"]] == [5, 10, 5, 10, 15, 20, 25, 30]


def test_a_log_that_is_mostly_in_another_encoding(log):
    path = log("")
    path.write_bytes(("参数表" * 300 + "\n" + each("epoch {e} loss {x}")).encode("gbk"))
    assert curves(path) == {"train loss": FALLING}


def test_an_evaluation_right_before_round_steps_is_at_those(log):
    lines = (f"{'val loss 0.5' * (n % 5 == 0)}\nstep {n} loss 1.{n}\n" for n in range(12))
    assert [step for step, _ in curves(log("".join(lines)))["eval/val val loss"]] == [0, 5, 10]


def test_evaluations_that_come_more_often_than_the_training_line_are_one_curve(log):
    lines = (
        f"evaluate:dev\nf1: 0.{n}\n{f'step {n} loss 1.{n}' * (n in (1, 3, 6, 8))}\n"
        for n in range(9)
    )
    assert len(curves(log("".join(lines)))["eval/dev f1"]) == 9


def test_folds_with_one_result_each_are_one_curve(log):
    assert curves(log(each("Fold {e}/3\nauc: {y}"))) == {"eval/eval auc": RISING}


def test_without_a_counter_the_first_line_once_more_begins_a_run(log):
    assert len(read(log(2 * ("Building the network\n" + each("loss: {x}")))).runs) == 2


def test_a_first_line_that_every_epoch_prints_begins_none(log):
    epochs = (f"Shuffling the data\n{each('loss: {x}{n}', (e,) * 3, n=e)}" for e in (1, 2, 3, 4))
    assert len(read(log("".join(epochs))).runs) == 1


def test_a_later_launch_that_prints_only_its_evaluations_is_a_run(log):
    settings = "seed: 7\nbatch size: 8\nepochs: 3\n"
    first = each("iter {g} train loss {x} dev loss {x}", range(4))
    later = "".join(f"iter {10 * n} dev loss 0.{9 - n}\n" for n in range(6))
    assert len(read(log(settings + first + settings + later)).runs) == 2


@pytest.mark.parametrize(
    "one_round",
    [
        "Iteration {e}\nepoch 1 loss 9.{e}\nepoch 2 loss 8.{e}",
        "global epoch {e} local epoch 1 loss 9.{e}\nglobal epoch {e} local epoch 2 loss 8.{e}",
        "client 1 epoch 1 loss 9.{e}\nclient 1 epoch 2 loss 8.{e}\n"
        "client 2 epoch 1 loss 7.{e}\nclient 2 epoch 2 loss 6.{e}",
    ],
)
def test_rounds_are_the_epochs_of_one_run(log, one_round):
    points = read_points(log(each(one_round)))
    assert {point.run for point in points} == {0}
    assert all(point.epoch == round(point.value * 10) % 10 for point in points)


def test_the_servers_scores_are_evaluations(log):
    found = curves(
        log(each("Round {e}\nclient 1: loss {x}\nglobal model: accuracy {y} loss 0.{e}"))
    )
    assert found["eval/eval accuracy"] == RISING


def test_a_counter_that_counts_down(log):
    path = log("".join(f"step {5 - e}/5 loss {4.5 - e}\n" for e in (1, 2, 3, 4)))
    assert (curves(path)["train loss"][:3], doubts(path)) == (FALLING, ["step"])


def test_a_countdown_after_training_is_no_run(log):
    after = "".join(f"adapting: batch {n}/9 batch_loss 0.{n}\n" for n in range(8, 0, -1))
    path = log(each("step {e} loss {x}") + after)
    assert (len(read(path).runs), curves(path)["train loss"]) == (1, FALLING)


@pytest.mark.parametrize(
    ("template", "key"),
    [("lap={e} mean(payoff)={y}", "mean(payoff)"), ("Tura {e}: hiba 0.{g}, arány {y}", "arány")],
)
def test_a_counter_and_names_in_unknown_words(log, template, key):
    text = "".join(template.format(e=e, g=99 - e, y=e / 4) + "\n" for e in range(1, 13))
    assert curves(log(text))[f"train {key}"][:3] == RISING


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("epoch {e} loss {x}\nEvaluating\nepoch {e} loss {y}", "eval/eval loss"),
        ("epoch {e} loss {x}\nscoring:dev\nf1: {y}\nscoring:test\nf1: 0.{e}", "eval/dev f1"),
        ("epoch {e} loss {x}\nValid cats\nf1: 0.{e}\nValid dogs\nf1: {y}", "eval/valid dogs f1"),
        ("epoch {e} loss {x}\nValidation\n # tau: {y} Best: 0.9 @ 7 iter", "eval/validation tau"),
        ("epoch {e} loss {x}\nTrain results\naccuracy {y}", "train accuracy"),
        ("epoch {e} loss {x}\nmAP {y}\n\nval mAP 0.{e}", "train mAP"),
        ("Epoch {e} trained with loss {x}\nEpoch {e} evaluated with loss {y}", "eval/eval loss"),
        ("Epoch {e} @ 10:27 PM : {y} C.E. Loss, 9{e}.5% Accuracy", "train C.E. Loss"),
        ("epoch, loss, test acc: {e} {x} {y}", "eval/test test acc"),
        ("('epoch', {e}, 'loss', {x}, 'val loss', {y})", "eval/val val loss"),
        ("Epoch {e}: 100%|#| 1/1 [00:01<00:00, 2.00it/s, loss={y}]", "train loss"),
    ],
)
def test_the_phase_of_a_template(log, template, name):
    path = log(each(template))
    assert (curves(path)[name], doubts(path)) == (RISING, [])


def test_one_print_for_the_batches_of_both_loops(log):
    loop = "batch 1 loss {0}.1\nbatch 2 loss {0}.2\n"
    text = "".join(f"Epoch {e}\n{loop.format(e)}Validation\n{loop.format(9)}" for e in (1, 2, 3))
    found = curves(log(text))
    assert [value for _, value in found["train loss"]] == [1.1, 1.2, 2.1, 2.2, 3.1, 3.2]
    assert [step for step, _ in found["aux/validation loss"]] == [2, 2, 4, 4, 6, 6]


def test_closing_scores_keep_their_labels_at_the_last_step_printed(log):
    closing = "step 34 val_loss 0.5 val_bpb 0.4\naveraged val_loss 0.25 val_bpb 0.2\n"
    found = curves(log(each("step {g} loss {x}\nstep {g} val_loss {x} val_bpb {x}") + closing))
    assert found["eval/val val_bpb (averaged)"] == [(34, 0.2)]


def test_a_table_whose_units_stand_apart(log):
    text = "a fit\nEpoch   Train Loss   Time\n" + each("{e}   {x}   0.{e}   s\nkept")
    assert curves(log(text))["train Train Loss"] == FALLING


@pytest.mark.parametrize(
    "noise",
    [
        "scores.py:31: RuntimeWarning: invalid value\n  acc = hits / n  # Accuracy (1 x classes)",
        "Scanning labels... {g} images, 0 corrupt: 33% ━━──── {g}/90 1.9Kit/s 0.{e}s<0.6s",
        "loss tensor is on device: cuda:0",
    ],
)
def test_lines_that_are_no_metrics(log, noise):
    assert curves(log(each(noise + "\nepoch {e} loss {x}"))) == {"train loss": FALLING}


def test_a_logger_line_full_of_commas_heads_no_table(log):
    settings = "2025-01-02 03:04:05,678 - fit - INFO - {'epochs': 3, 'lr': 0.1, 'loss': 'l1'}\n"
    lines = each("2025-01-02 03:04:0{e},678 - fit - INFO - epoch {e}, loss {x}, lr 0.1")
    assert curves(log(settings + lines, "train.out"))["train loss"] == FALLING


def test_a_last_result_without_a_line_end_is_kept(log):
    found = curves(log(each("epoch {e} loss {x}") + "test accuracy: 0.75"))
    assert found["eval/test test accuracy"] == [(3, 0.75)]


@pytest.mark.parametrize(
    ("template", "kind"),
    [
        ("step {g} iter {g}0 loss {x}", "step"),
        ("epoch {e} loss 0.{e}\nepoch {e} loss {y}", "phase"),
        ("step {g} loss 0.{e}\nstep {g}5 loss 0.{e}\n\nepoch {e} accuracy {y}", "phase"),
        ("epoch {e} val loss {y}\n[{e}] {g} 0.{e} {y}", "unread"),
        ("precision 0.{e}", "skipped"),
        ("epoch {e} loss {x}\n" + 400 * "loss 0.5", "unread"),
        ("step {g} loss {x}\nstep {g} loss 1{e}.5", "step"),
        ("loss 1.{e}\nloss 0.{e}\nloss 1.{e}1\nloss 0.{e}1", "phase"),
        ("epoch {e} loss {x}/{y}", "phase"),
        ("epoch {e} loss {x}\nscore: {y}", "phase"),
        ("epoch:{e}/9 ?? {x} ?? {y}%", "skipped"),
        ("test accuracy 0.9\ntest accuracy 0.{e}\ntest accuracy 0.0{g}", "step"),
        ("step {g} loss 1{e}.5\nstep {g} lr 0.5 loss {x}", "step"),
        ("generation {e} best fitness {y}", "skipped"),
        ("epoch {e}\n{y}", "skipped"),
    ],
)
def test_what_the_file_leaves_open_is_doubted(log, template, kind):
    assert kind in doubts(log(each(template, range(1, 7))))


def test_the_alias_that_a_doubt_suggests_settles_it(log, tmp_path):
    path = log(each("step {e}1 loss {x}\nstep {e}2 loss {x}\n\naccuracy {y}"))
    lake = ingested(tmp_path, path)
    ((detail,),) = rows(lake, "select detail from doubts")
    assert '"accuracy" = "train/accuracy"' in detail
    lake = runlake.Lake(lake.url, Config(aliases={"accuracy": "train/accuracy"}))
    assert lake.ingest(path, jobs=1).doubts == 0
    assert rows(lake, "select count(accuracy) from steps") == [(3,)]


def test_each_template_that_gave_nothing_has_a_reason(log):
    path = log(each("epoch {e} loss {x}\nqueue length: 7\nwidth: 0.5"))
    source = Source(discover(str(path), (), {}).files[0], Files({}))
    assert [(found.lines.tolist(), found.reason[:14]) for found in left_out(source)] == [
        ([2, 5, 8], "it names no me")
    ]


def test_a_score_that_is_printed_again_or_after_chatter_stays_under_its_heading(log):
    def scored(split, bleu, cider, chatter):
        waiting = "loading the tokenizer\n" * chatter
        scores = f"Bleu_4: {bleu}\n{waiting}CIDEr: {cider}\nCIDEr: {cider}\nBleu_4: {bleu}\n"
        return f"Scores on the {split} set:\n{scores}"

    text = "".join(
        steps(range(100 * n - 90, 100 * n + 1, 10))
        + scored("validation", n / 8, n / 4, chatter=5 * (n == 2))
        + scored("test", n / 16, n / 2, chatter=0)
        for n in (1, 2, 3)
    )
    path = log(text)
    found = {name: sorted(set(points)) for name, points in curves(path).items()}
    del found["train loss"]
    assert found == {
        f"eval/{split} {key}": [(100 * n, n / share) for n in (1, 2, 3)]
        for split, key, share in (
            ("validation", "Bleu_4", 8),
            ("validation", "CIDEr", 4),
            ("test", "Bleu_4", 16),
            ("test", "CIDEr", 2),
        )
    }
    assert doubts(path) == []


def test_a_planned_number_of_epochs_on_each_line_is_not_the_epoch(log):
    path = log(each("options: {{'num_epochs': 3, 'net': 'wide'}}, Epoch {e}/3, loss: {x}", (1, 3)))
    assert curves(path) == {"train loss": [(1, 3.5), (3, 1.5)]}


def test_saved_models_that_are_evaluated_afterwards_keep_their_epochs(log):
    path = log(each("== epoch {e} ==\ntrain loss {x}") + each("== epoch {e} ==\ntest acc {y}"))
    assert curves(path) == {"train train loss": FALLING, "eval/test test acc": RISING}


def test_checksums_spell_no_scores(log):
    path = log("41d7b20a9acc3b58dc71fa6bd310e8  cats2.zip\n", "train.md5")
    assert read(path).entry.status == "skipped"


def test_a_few_odd_batches_do_not_set_the_steps(log):
    odd = {1: "batch 0: loss=7.5\nbatch 4: loss=8.5\n", 9: "batch 80: loss=9.5\n"}
    epochs = range(1, 11)
    text = "".join(f"Epoch {n}/10\n{odd.get(n, '')}train_loss={1 + 8 / 2**n}\n" for n in epochs)
    assert curves(log(text))["train train_loss"] == [(n, 1 + 8 / 2**n) for n in epochs]
