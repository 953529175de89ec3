"""Prints whose layout hides their records."""

import pytest

from support import ingested, read_points, rows

FALLING = [(1, 3.5), (2, 2.5), (3, 1.5)]


def each(template, count=3):
    """The template for each epoch `e`, with a falling `x` and the list `xs` of those so far."""
    xs = [4.5 - e for e in range(1, count + 1)]
    return "".join(template.format(e=e, x=x, xs=xs[:e]) for e, x in enumerate(xs, 1))


def bar(title, done, total, figures):
    return f"{title}: {100 * done // total}%|#| {done}/{total} [00:01<00:01, 2.0it/s{figures}]\n"


@pytest.fixture
def curves(tmp_path):
    def found(text, name="fit.log"):
        (tmp_path / name).write_text(text)
        series = {}
        for point in read_points(tmp_path / name):
            series.setdefault(f"{point.phase} {point.key}", []).append((point.step, point.value))
        return series

    return found


@pytest.mark.parametrize(
    "template",
    [
        "epoch {e} loss: {xs}\n",
        "epoch {e} {{'loss': {xs}}}\n",
        "epoch: {{{e}/3}} loss: {{{x}}}\n",
        "[2031-05-06 07:08:0{e},100: INFO: epoch {e} loss {x}]\n",
        "[190000000{e}] epoch {e} loss {x}\n",
        "epoch {e}\nloss | {x}\n",
        "fold[1/4] epoch[{e}/3] loss {x}\n",
        "epoch {e} loss {x}\nskipping the test, last test loss {x}\n",
    ],
)
def test_the_loss_is_found_and_nothing_else(curves, template):
    assert curves(each(template)) == {"train loss": FALLING}


def test_records_without_line_ends_are_parted(curves):
    text = "".join(f"Epoch {e}, loss: {20 - e}.25" for e in range(1, 13))
    assert curves(text) == {"train loss": [(e, 20.25 - e) for e in range(1, 13)]}


def test_a_list_that_does_not_grow_keeps_its_entries(curves):
    assert curves(each("epoch {e} loss [{x}, 0.25]\n"))["train loss"] == FALLING


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("epoch {e}\n\tcross ent:\t{x}\n", "train cross ent"),
        ("validation dice coefficient: {x}\n", "eval validation dice coefficient"),
        ("episode {e} mean reward (50): {x}\n", "train mean reward (50)"),
        ("E{e}/3 Loss:0.{e} TrAcc:5{e}.5% VAcc:{x}%\n", "eval VAcc"),
        ("-- Generation {e} --\nmean score: {x}\n", "train mean score"),
        ("epoch {e} cnn (train/val acc): 0.{e}/{x}\n", "eval cnn (val acc)"),
        ("epoch {e}: train 9.{e}% | test {x}%\n", "eval test"),
        ("epoch {e} (lr: 0.1)\n" + 80 * "waiting\n" + "loss={x}\n", "train loss"),
    ],
)
def test_curves_under_unusual_names(curves, template, name):
    assert curves(each(template))[name] == FALLING


def test_a_bar_that_is_used_again_does_not_count_its_old_figures(curves):
    text, shown = bar("Epoch 0", 0, 2, ""), ""
    for epoch in range(3):
        for done in (1, 2):
            text += bar(f"Epoch {epoch}", done, 2, f", loss={9 - 2 * epoch - done}.5{shown}")
        text += "\nchecking\n"
        shown = f", val_loss={3 - epoch}.5, val_acc=0.5"
        figures = f", loss={7 - 2 * epoch}.5{shown}"
        text += bar(f"Epoch {epoch}", 2, 2, figures) + bar(f"Epoch {epoch}", 0, 2, figures)
    found = curves(text)
    assert dict(found["train loss"]) == {step: 9.5 - step for step in range(1, 7)}
    assert found["eval val_acc"] == [(2, 0.5), (4, 0.5), (6, 0.5)]


def test_of_two_finished_bars_the_shorter_is_the_evaluation(curves):
    both = bar("", 10, 10, ", loss={x}") + bar("", 4, 4, ", loss=0.{e}")
    assert curves(each("Epoch {e}\n" + both)) == {
        "train loss": [(10, 3.5), (20, 2.5), (30, 1.5)],
        "eval loss": [(10, 0.1), (20, 0.2), (30, 0.3)],
    }


def test_prints_that_take_turns_stay_apart_though_they_share_no_step(curves):
    text = "".join(
        f"step {n} loss 0.{n}\n{'cats' if n % 2 else 'dogs'}: val f1 0.{n}\n" for n in range(1, 9)
    )
    found = curves(text)
    assert [step for step, _ in found["eval val f1 (cats)"]] == [1, 3, 5, 7]
    assert [step for step, _ in found["eval val f1 (dogs)"]] == [2, 4, 6, 8]


def test_a_training_that_crashed_after_one_line_is_a_run(curves):
    text = "step 0 | loss: 2.5 | lr: 0.5\nerror: 137\n"
    assert curves(text) == {"train loss": [(0, 2.5)], "train lr": [(0, 0.5)]}


def test_sets_that_are_evaluated_once_stay_apart(tmp_path):
    ending = "dev scores for cats\nf1: 0.5\ndev scores for dogs\nf1: 0.25\n"
    (tmp_path / "fit.log").write_text(each("step {e} loss {x}\n") + ending)
    found = {p.task: p.value for p in read_points(tmp_path / "fit.log") if p.key == "f1"}
    assert found == {"dev scores for cats": 0.5, "dev scores for dogs": 0.25}


def test_a_table_with_garbled_bars_and_scores_of_zero(curves):
    found = curves(
        each(
            "   Epoch   box_loss   Size\n     {e}/3   {x}   64: 100% ?????? 5/5 2.0it/s 2.5s\n"
            "   Class   Images   mAP50: 100% ?????? 1/1 2.0it/s 0.5s\n     all   8   0\n"
        )
    )
    assert found["train box_loss"] == FALLING
    assert found["eval mAP50"] == [(1, 0), (2, 0), (3, 0)]


def test_launches_stay_apart_though_each_has_most_of_another_curve(tmp_path):
    first = "".join(f"step {n} cost {9 - n}.5\nstep {n} loss {n}.5\n" for n in (1, 2, 3))
    second = "".join(f"step {n} cost {8 - n}.25\n" for n in range(1, 21))
    (tmp_path / "fit.log").write_text(first + second)
    lake = ingested(tmp_path, tmp_path / "fit.log")
    assert rows(lake, "select last_step from runs order by 1") == [(3,), (20,)]


@pytest.mark.parametrize(
    "text",
    [
        "Batch size: 4\nLR: 0.01\nEpochs: 1\nEpoch: 1 | time: 5s\n loss: 2.5\n val loss: 3.5\n",
        "Epoch 1/1, loss: 2.5\n",
    ],
)
def test_one_epoch_is_a_run(curves, text):
    assert curves(text)["train loss"] == [(1, 2.5)]


def test_bare_numbers_are_named_by_their_heading(curves):
    found = curves(each("Epoch {e} loss\n{x}\n{x}1\n{x}2\n{x}3\n{x}4\n", 2))
    assert list(found) == ["train loss"]
    assert found["train loss"][4:6] == [(5, 3.54), (6, 2.5)]


def test_a_plus_sign_and_an_episodes_own_steps(curves):
    lengths = (90, 70, 50, 40, 30, 20, 10)
    found = curves(
        "".join(f"episode {e} reward: +{e}.5 steps: {n}\n" for e, n in enumerate(lengths))
    )
    assert found["train reward"] == [(e, e + 0.5) for e in range(7)]
    assert found["train steps"] == list(enumerate(lengths))


def test_processes_that_share_a_file_get_ranks(tmp_path):
    steps = (1, 1, 2, 3, 2, 3, 4, 4, 5, 5)
    lines = "".join(f"step {step} loss {20 - n}.5\n" for n, step in enumerate(steps))
    (tmp_path / "fit.log").write_text("Joining the group\n" * 2 + lines)
    lake = ingested(tmp_path, tmp_path / "fit.log")
    query = "select rank, list(step order by step) from metrics group by run, rank order by 1"
    assert rows(lake, query) == [(0, [1, 2, 3, 4, 5]), (1, [1, 2, 3, 4, 5])]
    assert rows(lake, "select kind from doubts") == [("step",)]


def test_launches_that_end_within_their_first_epoch_stay_apart(tmp_path):
    launch = "Reading the corpus\nEpoch 1\nloss: {0}.75\nloss: {0}.5\nloss: {0}.25\n"
    (tmp_path / "fit.log").write_text(launch.format(3) + launch.format(4) + "Epoch 2\nloss: 1.5\n")
    assert [p.run for p in read_points(tmp_path / "fit.log")] == [0, 0, 0, 1, 1, 1, 1]


def test_a_folds_report_stays_with_its_fold(tmp_path):
    fold = each("fold {{0}} epoch {e} loss {x}{{0}}\n", 2) + "Report of fold {0}\nf1: 0.{0}\n"
    (tmp_path / "fit.log").write_text(fold.format(1) + fold.format(2))
    found = [(p.run, p.step, p.value) for p in read_points(tmp_path / "fit.log") if p.key == "f1"]
    assert found == [(0, 2, 0.1), (1, 2, 0.2)]


def test_an_outcome_above_its_history_is_a_summary(curves):
    found = curves("Final test accuracy: 0.5\n" + each("epoch {e} [loss, gain]: [{x}, 0.{e}]\n"))
    assert (found["summary Final test accuracy"], found["train loss"]) == ([(None, 0.5)], FALLING)


def test_steps_in_thousands_get_their_even_spacing(curves):
    steps = range(250, 4001, 250)
    shown = (step if step < 1000 else f"{step / 1000:.0f}K" for step in steps)
    found = curves("".join(f"step:{step} loss:{30 - n}.5\n" for n, step in enumerate(shown)))
    assert [step for step, _ in found["train loss"]] == list(steps)


def test_a_run_that_logs_less_often_is_no_resume(tmp_path):
    steps = (1, 2, 3, 4, 5, 6, 5, 10, 15)
    lines = (f"step {step} loss {20 - n}.5\n" for n, step in enumerate(steps))
    (tmp_path / "fit.log").write_text("".join(lines))
    assert [p.run for p in read_points(tmp_path / "fit.log")] == [0] * 6 + [1] * 3


def test_a_keras_bar_of_equals_signs_gives_only_the_epochs_result(curves):
    epoch = "Epoch {e}/3\n1/2 ===== 1s 9ms/step - loss: 9.5\n2/2 ===== 2s 9ms/step - loss: {x}\n"
    assert curves(each(epoch)) == {"train loss": FALLING}


def test_names_and_numbers_between_commas(curves):
    assert curves(each("epoch,{e},loss,{x},gain,0.{e}\n"))["train loss"] == FALLING
