import io

import pytest
from tqdm import tqdm

from runlake_ingest import source
from support import SAMPLES, ingested, read, read_points, rows


def written(template, epochs=(1, 2, 3), batches=(10, 20)):
    """A log from lines marked `>` (opens an epoch), `*` (each batch), `<` (closes it), `.` (end).

    A training value `x` and an evaluation's `y` say where they were printed: epoch.batch.
    """
    lines = [line.strip() for line in template.strip().splitlines()]

    def part(mark, **values):
        return [line[2:].format(**values) + "\n" for line in lines if line[0] == mark]

    text = []
    for done, e in enumerate(epochs):
        text += part(">", e=e, x=f"{e}.00")
        for i in batches:
            text += part("*", e=e, i=i, g=done * batches[-1] + i, x=f"{e}.{i:02}")
        text += part("<", e=e, next=e + 1, g=(done + 1) * batches[-1], x=f"{e}.50", y=f"{e}.75")
    return "".join(text + part("."))


def saved(tmp_path, text, name="fit.log"):
    path = tmp_path / name
    path.write_text(text, newline="")
    return path


def curves(tmp_path, text):
    found = {}
    for point in read_points(saved(tmp_path, text)):
        name = f"{point.phase}{'/' + point.task if point.task else ''} {point.key}"
        found.setdefault(name, []).append((point.step, point.value))
    return found


BATCHES = [(10, 1.1), (20, 1.2), (30, 2.1), (40, 2.2), (50, 3.1), (60, 3.2)]
MEANS = [(20, 1.5), (40, 2.5), (60, 3.5)]
EVALS = [(20, 1.75), (40, 2.75), (60, 3.75)]
EPOCH_MEANS = [(1, 1.5), (2, 2.5), (3, 3.5)]
EPOCH_EVALS = [(1, 1.75), (2, 2.75), (3, 3.75)]


@pytest.mark.parametrize(
    "template",
    [
        "* step {g} loss {x}",
        "* epoch {e} step {g} loss {x}",
        "* epoch {e} batch {i}/20 loss {x}",
        "* [{e}, {i}] loss {x}",
        "* epoch {e} | batch {i} | global_step {g} | loss {x}",
        "* iteration {e} step {i}/20 loss {x}\n* iteration {e} step {i}/20 done",
        "> == Epoch {e} ==\n* {i}/20 loss {x}",
        "* batch {i} loss {x}\n< epoch {e} is over",
        "* batch {i}/20 loss {x}",
        "* step {g}\n* loss {x}",
        "* {{'step': {g}, 'loss': {x}}}",
        "* | loss  | {x} |\n* | steps | {g} |\n* ---",
    ],
)
def test_the_global_step(tmp_path, template):
    batches = (5, 10, 15, 20)
    found = curves(tmp_path, written(template, batches=batches))["train loss"]
    assert found == [(20 * (e - 1) + i, e + i / 100) for e in (1, 2, 3) for i in batches]


def test_counting_from_zero_with_the_last_index_as_total(tmp_path):
    text = written("* [{e}][{i}/2] loss {x}\n< test acc {y}", epochs=(0, 1), batches=(0, 1, 2))
    found = curves(tmp_path, text)
    assert [step for step, _ in found["train loss"]] == [0, 1, 2, 3, 4, 5]
    assert found["eval/test test acc"] == [(2, 0.75), (5, 1.75)]


@pytest.mark.parametrize(
    ("closing", "name"),
    [
        ("< dev loss {y}", "eval/dev dev loss"),
        ("< [valid] epoch {e}: loss {y}", "eval/valid loss"),
        ("< Results on the test set\n<   loss: {y}", "eval/test loss"),
        ("< Evaluating\n< epoch {e} step {g} loss {y}", "eval/eval loss"),
        ("< epoch {e} BLEU {y}", "eval/eval BLEU"),
        ("< epoch {e} mean SSIM {y}", "eval/eval mean SSIM"),
        ("< test acc {y}, ({e}1/9{e})", "eval/test test acc"),
        ("< loss {y} mIoU 0.{e}", "eval/eval loss"),
        ("< Test 1/2 loss 9.1 (9.1)\n< Test 2/2 loss 9.2 ({y})", "eval/test loss"),
        ("< val loss {y}\n< val loss 9.{e}", "eval/val val loss"),
    ],
)
def test_which_lines_are_evaluation(tmp_path, closing, name):
    found = curves(tmp_path, written("* epoch {e} step {g} loss {x}\n" + closing))
    assert (found["train loss"], found[name]) == (BATCHES, EVALS)


def test_training_goes_on_right_below_an_evaluation(tmp_path):
    found = curves(tmp_path, written("* loss {x}\n< Evaluating", batches=range(1, 9)))
    assert list(found) == ["train loss"]


def test_epoch_means_are_kept_apart_from_batch_values(tmp_path):
    found = curves(tmp_path, written("* epoch {e} step {i}/20 loss {x}\n< epoch {e} loss {x}"))
    assert found == {"train loss": BATCHES, "train/epoch loss": MEANS}


@pytest.mark.parametrize(
    "template",
    [
        "< Epoch {e}/3 loss {x} val loss {y}",
        "> Epoch {e}\n<   loss: {x}\n<   val loss: {y}",
        "< Epoch {e} loss {x}\n< Epoch {next} val loss {y}",
        "< [{e}/3] loss {x} | val loss {y}",
        "> beginning epoch {e}\n< epoch {e} loss {x}\n< val loss {y}",
        "< 50%|#| {e}/3 [00:01<00:01, 2.00s/epoch, loss={x}, val loss={y}]",
        "> Epoch   loss   val loss\n< {e}   {x}   {y}\n. that was all",
    ],
)
def test_one_line_an_epoch(tmp_path, template):
    text = "the fit begins\n" + written(template)
    assert curves(tmp_path, text) == {"train loss": EPOCH_MEANS, "eval/val val loss": EPOCH_EVALS}
    assert read(saved(tmp_path, text)).runs[0].details.facts.step_unit == "epoch"


def test_without_a_counter_records_are_numbered(tmp_path):
    found = curves(tmp_path, written("* epoch {e} loss {x}\n< epoch {e} val loss {y}"))
    assert found["train loss"] == [(step // 10, value) for step, value in BATCHES]
    assert found["eval/val val loss"] == [(step // 10, value) for step, value in EVALS]


def test_before_and_after_training(tmp_path):
    text = "val loss 9.5\n" + written("* step {g} loss {x}\n. Best val loss: 0.5\n. test acc 0.25")
    found = curves(tmp_path, text)
    assert found["eval/val val loss"] == [(0, 9.5)]
    assert found["summary/val Best val loss"] == [(None, 0.5)]
    assert found["eval/test test acc"] == [(60, 0.25)]


def test_a_closing_comparison_of_models_is_no_curve(tmp_path):
    closing = "".join(f"\n. {name} model: ppl {n}.5" for n, name in enumerate(["a", "b", "c", "d"]))
    found = curves(tmp_path, written("< epoch {e} loss {x}" + closing))
    assert found["train loss"] == EPOCH_MEANS
    assert not any(name.startswith("eval") for name in found)


def test_a_bar_and_an_epochs_line_under_one_name(tmp_path):
    template = "* loss {x}: 50%|#| {i}/20 [00:01<00:01, 9.00it/s]\n< [{e}/3] loss {x}"
    assert curves(tmp_path, written(template)) == {"train loss": BATCHES, "train/epoch loss": MEANS}


def test_a_value_that_is_announced_again_is_stored_once(tmp_path):
    text = written("< epoch {e} loss {x} val loss {y}\n< val loss record ({y})")
    found = curves(tmp_path, text.rpartition("val loss record")[0])
    assert found == {"train loss": EPOCH_MEANS, "eval/val val loss": EPOCH_EVALS}


def test_a_heading_that_counts_from_another_base_is_not_followed(tmp_path):
    text = written("> epoch {e} begins\n< epoch {next} loss {x}\n< val loss {y}", (0, 1, 2))
    assert [step for step, _ in curves(tmp_path, text)["eval/val val loss"]] == [1, 2, 3]


def test_falling_values_named_only_by_their_split_are_the_loss(tmp_path):
    text = "".join(f"step {n} | train {9 - n}.5 | val {9 - n}.75\n" for n in range(1, 5))
    lake = ingested(tmp_path, saved(tmp_path, text))
    assert rows(lake, "select final_loss, best_eval_loss from runs") == [(5.5, 5.75)]


def test_classes_do_not_pass_for_the_whole(tmp_path):
    found = curves(tmp_path, written("* step {g} loss {x}\n< cat | f1 {y}\n< dog | f1 {x}"))
    assert (found["eval/eval f1 (cat)"], found["eval/eval f1 (dog)"]) == (EVALS, MEANS)


def test_a_real_bar_gives_each_batch_its_own_loss(tmp_path):
    screen = io.StringIO()
    for epoch in (1, 2):
        with tqdm(total=3, desc=f"Epoch {epoch}", file=screen, mininterval=0, miniters=1) as bar:
            for batch in (1, 2, 3):
                bar.set_postfix(loss=epoch + batch / 10)
                bar.update()
    found = curves(tmp_path, screen.getvalue())
    assert found == {"train loss": [(1, 1.1), (2, 1.2), (3, 1.3), (4, 2.1), (5, 2.2), (6, 2.3)]}


@pytest.mark.parametrize("unit", ["it", "batch"])
def test_a_bar_of_many_redraws_gives_each_batch_its_own_loss(tmp_path, unit):
    screen = io.StringIO()
    losses = [(step, round(3 - step / 2_000, 4)) for step in range(1, 4_001)]
    for epoch, own in enumerate((losses[:2_000], losses[2_000:]), 1):
        options = {"file": screen, "mininterval": 0, "miniters": 1, "unit": unit}
        with tqdm(total=len(own), desc=f"Epoch {epoch}", **options) as bar:
            for _, loss in own:
                bar.set_postfix(loss=f"{loss:.4f}")
                bar.update()
    assert curves(tmp_path, screen.getvalue()) == {"train loss": losses}


def test_decimal_commas(tmp_path):
    text = written("< epoch {e} loss: {x}").replace(".", ",")
    assert curves(tmp_path, text) == {"train loss": EPOCH_MEANS}


def test_block_boundaries_change_nothing(tmp_path, monkeypatch):
    path = SAMPLES / "inferred" / "classifier.log"
    whole = read_points(path)
    monkeypatch.setattr(source, "_BLOCK_BYTES", 150)
    assert read_points(path) == whole


def test_a_cut_number_is_never_reported(tmp_path):
    text = written("* step {g} loss {x}")
    for end in range(len(text) - 18, len(text) - 1):
        assert curves(tmp_path, text[:end])["train loss"] == BATCHES[:-1]
    assert curves(tmp_path, text[:-1])["train loss"] == BATCHES


LAUNCH = "Namespace(batch_size=8, lr={})\n"
LOOP = "* Epoch {e}/3 batch {i}/20 loss {x}"


def test_launches_are_new_runs_unless_they_resume(tmp_path):
    text = LAUNCH.format(0.1) + written(LOOP, (1, 2))
    text += LAUNCH.format(0.1) + "Resuming from last.pt\n" + written(LOOP, (2, 3))
    text += LAUNCH.format(0.2) + written(LOOP, (1,))
    text += "Traceback (most recent call last):\nRuntimeError: CUDA out of memory\n"
    lake = ingested(tmp_path, saved(tmp_path, text))
    assert rows(lake, "select lr, last_step, restarts, status from runs order by lr") == [
        (0.1, 60, 1, "finished"),
        (0.2, 20, 0, "failed"),
    ]


def test_common_names_and_units(tmp_path):
    line = "* step {g} Cost {x} Train Acc 50.0% Grad 2.0 Elapsed: 1.5"
    lake = ingested(tmp_path, saved(tmp_path, written(line)))
    query = "select loss, accuracy, grad_norm, elapsed from steps where step = 60"
    assert rows(lake, query) == [(3.2, 0.5, 2.0, None)]
    assert rows(lake, "select restarts from runs") == [(0,)]
    ((form, message),) = rows(lake, "select format, message from sources")
    assert form == "inferred"
    assert message == "format inferred from 6 repeated lines; steps are the 'step' counter"


@pytest.mark.parametrize(
    "template",
    [
        "* GET /score?batch={g} 200 in {x} ms",
        "* Step {g}/60 : RUN make loss.o\n< built in {x}s",
        "* Collecting torch=={e}.{i}.0 ({x} MB)",
        "* {g} packets sent, {x}% packet loss",
        "* link up rtt={x} loss={x}",
        "* trade {g}: profit={x} loss={x}",
        "* epoch {g}: leader elected after {x}",
        "* Iteration {g}: residual {x}",
        "* batch {g} written, cost {x}s",
        "* The firm said that it made a net loss of {x} million in the last of its quarters.",
        '* print("epoch {e} loss {x}")',
        "> id,width,loss\n* {g},{x},{x}",
        '* {{"id": {g}, "text": "a", "loss": {x}}}',
    ],
)
def test_other_programs_logs_are_no_run(tmp_path, template):
    assert read(saved(tmp_path, written(template))).runs == []


def test_a_few_stray_lines_in_a_long_text_are_no_run(tmp_path):
    text = "".join(f"loss = 0.{n}\n" + "pass\n" * 90 for n in (9, 7, 5, 3))
    assert read(saved(tmp_path, text)).runs == []


def test_postscript_is_no_run(tmp_path):
    assert read(saved(tmp_path, "%!PS-Adobe-3.0\n" + written(LOOP))).runs == []


def test_markdown_is_no_run_under_any_name(tmp_path):
    text = f"# Tool\n\n## Use\nRun it.\n\n## Output\n```\n{written(LOOP)}```\n"
    assert read(saved(tmp_path, text)).runs == []


@pytest.mark.parametrize("name", ["README", "notes.md", "fit.sh", "fit.pyx.tp", "fit.py.bak"])
def test_documents_that_quote_a_log_are_no_run(tmp_path, name):
    assert read(saved(tmp_path, written(LOOP), name)).runs == []


@pytest.mark.parametrize(
    ("template", "train", "held_out"),
    [
        ("* Batch {e}/{i} loss {x}\n< epoch {e} cv_loss {y}", "loss", "val cv_loss"),
        ("* iter {g}0 step {g} loss {x}\n< iter {g}0 val loss {y}", "loss", "val val loss"),
        ("* iter {g} lr 0.1 pix {x}\n< iter {g} val psnr {y}", "pix", "val val psnr"),
        ("* step {g} loss {x}\n< eval dev loss {y}", "loss", "dev eval dev loss"),
        ("* step {g} loss {x}\n< Evaluating dataset\n< bus: {y}", "loss", "eval bus"),
        ("* timesteps {g}, FPS 9\n* reward {x}\n< test reward {y}", "reward", "test test reward"),
        ("* step {g} loss {x}\n< test 2857\n< mse: {y}", "loss", "test mse"),
        ("* step {g} loss {x}\n< │ val_f1 │ {y} │\n< │ val_n │ 9 │", "loss", "val val_f1"),
        (
            "* step {g} loss {x}\n< ** Eval results **\n< acc = {y}\n< f1 = 0.5\n< em = 0.5\n"
            "< mcc = 0.5\n< seen = 9",
            "loss",
            "eval acc",
        ),
        (
            "> Epoch: {e}\n* [==>....] Loss: {x}  \b\b\b {i}/20\n"
            "< [======>] Val loss: {y}  \b\b\b 5/5",
            "Loss",
            "val Val loss",
        ),
    ],
)
def test_curves_of_much_copied_loops(tmp_path, template, train, held_out):
    found = curves(tmp_path, written(template))
    assert (found[f"train {train}"], found[f"eval/{held_out}"]) == (BATCHES, EVALS)


@pytest.mark.parametrize(
    ("batches", "second_epoch"), [((1, 11, 21), 31), ((1, 10, 20, 30), 31), ((0, 10, 20, 24), 25)]
)
def test_an_epochs_length_without_a_total(tmp_path, batches, second_epoch):
    found = curves(tmp_path, written("* epoch {e} batch {i} loss {x}", batches=batches))
    assert found["train loss"][len(batches)][0] == second_epoch


def test_an_evaluation_that_training_lines_go_on_showing_counts_once(tmp_path):
    template = "* step {g} train loss {x}, val {e}.25\n< step {g} val loss {next}.25"
    found = curves(tmp_path, "val loss 1.25\n" + written(template, batches=(5, 10, 15, 20)))
    evaluations = [points for name, points in found.items() if name.startswith("eval")]
    assert evaluations == [[(0, 1.25), (20, 2.25), (40, 3.25), (60, 4.25)]]


def test_a_first_record_that_lacks_the_loss_is_kept(tmp_path):
    text = "step 5 reward 0.5 len 9.5\n" + written("* step {g} reward {x} len 9.5 loss {x}")
    assert curves(tmp_path, text)["train reward"] == [(5, 0.5), *BATCHES]


def test_a_table_outlasts_lines_that_look_like_headers(tmp_path):
    text = "epoch  loss\n" + written("< {e}  {x}\n< {g} iter, {e} epoch", epochs=range(1, 9))
    assert curves(tmp_path, text)["train loss"] == [(e, e + 0.5) for e in range(1, 9)]


def test_rows_that_end_in_a_bar_drawn_as_a_line(tmp_path):
    bar = "100% ━━━━━━ 8/8 3.1it/s 2.6s"
    found = curves(tmp_path, written(f"> Epoch  box_loss  Size\n< {{e}}/3  {{x}}  640: {bar}"))
    assert found["train box_loss"] == EPOCH_MEANS


def test_a_cost_in_seconds_is_no_loss(tmp_path):
    lake = ingested(tmp_path, saved(tmp_path, written("* step {g} acc 0.{g} cost {x}s")))
    assert rows(lake, "select count(accuracy), count(loss) from steps") == [(6, 0)]


def test_an_evaluation_ahead_of_its_epochs_training_line_keeps_its_epoch(tmp_path):
    text = written("> Epoch {e}\n< epoch {e} loss {x}") + "Epoch 4\nepoch 4 val loss 0.5\n"
    assert curves(tmp_path, text)["eval/val val loss"] == [(4, 0.5)]
