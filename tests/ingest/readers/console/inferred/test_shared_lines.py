"""Lines that hold several values under one name: of several splits, records or epochs."""

import pytest

from support import ingested, read_points, rows

LOSS = "epoch {e} loss {x}\n"
FALLING = [(e, 9.5 - e) for e in range(1, 7)]
RISING = [(e, e / 8) for e in range(1, 7)]
LOWER = [(e, e / 16) for e in range(1, 7)]


def epochs(template, count=6):
    return "".join(template.format(e=e, x=9.5 - e, y=e / 8, z=e / 16) for e in range(1, count + 1))


@pytest.fixture
def log(tmp_path):
    def written(text):
        path = tmp_path / "train.log"
        path.write_text(text)
        return path

    return written


@pytest.fixture
def curves(log):
    def found(text):
        series = {}
        for point in read_points(log(text)):
            name = f"{point.task or point.phase} {point.key}"
            series.setdefault(name, []).append((point.step, point.value))
        return series

    return found


@pytest.fixture
def doubts(tmp_path, log):
    return lambda text: [
        kind for (kind,) in rows(ingested(tmp_path, log(text)), "select kind from doubts")
    ]


@pytest.mark.parametrize(
    "text",
    [
        epochs(LOSS + "Dev / Test\nf1: {y} / {z}\n"),
        epochs(LOSS + "Dev / Test: f1: {y} / {z}\n"),
        epochs(LOSS + "f1 = {y} / {z} (dev / test)\n"),
        epochs(LOSS + "test/dev scores\nf1 {z}/{y}\n"),
        epochs("epoch {e} loss {x} | Dev/Test | f1: {y}% / {z}%\n"),
        "== Results (Dev / Test) ==\n" + epochs(LOSS + "f1: {y} / {z}\n"),
    ],
)
def test_a_legend_gives_each_value_its_split(curves, text):
    assert curves(text) == {"train loss": FALLING, "dev f1": RISING, "test f1": LOWER}


def test_a_legend_holds_for_the_whole_line(curves):
    found = curves(epochs("epoch {e} train / val loss: {x} / {y}, acc: {y} / {z}\n"))
    assert (found["val val loss"], found["train acc"], found["val acc"]) == (RISING, RISING, LOWER)


def test_a_legend_outweighs_the_word_eval_in_a_name(curves):
    found = curves("Dev / Test\n" + epochs("step {e}:\nf1 : {y} / {z}  eval_loss: {x} / {y}\n"))
    expected = {"dev eval_loss": FALLING, "test eval_loss": RISING}
    assert found == {"dev f1": RISING, "test f1": LOWER, **expected}


def test_each_line_has_the_last_legend_above_it(curves):
    found = curves(epochs(LOSS + "train/val\nacc {x} / {y}\ndev/test\nacc {y} / {z}\n"))
    accuracies = [found[f"{split} acc"] for split in ("train", "val", "dev", "test")]
    assert accuracies == [FALLING, RISING, RISING, LOWER]


@pytest.mark.parametrize("above", ["Making the train/test split\n", "train/val/test\n"])
def test_other_mentions_of_splits_are_no_legend(curves, above):
    found = curves(above + epochs("epoch {e} loss {x} / {y}\n"))
    assert found == {"train loss": FALLING, "train loss #2": RISING}


def test_a_legend_is_not_about_the_batches_between_evaluations(curves):
    batches = "".join(f"epoch {{e}} batch {n} loss {{x}} / {{y}}\n" for n in (1, 2, 3))
    found = curves(epochs("Dev / Test\nf1: {y} / {z}\n" + batches))
    assert set(found) == {"train loss", "train loss #2", "dev f1", "test f1"}


def glued(text, line):
    lines = text.splitlines(keepends=True)
    lines[line] = lines[line].rstrip("\n")
    return "".join(lines)


@pytest.mark.parametrize("line", [0, 2, 4])
@pytest.mark.parametrize(
    "record",
    [LOSS, "loss: {x}\n", "[{e}/6] loss: {x} acc: {y}\n", "Train step {e} loss={x} lr=0.1 \n"],
)
def test_two_records_on_one_line_are_read_as_on_two(curves, record, line):
    found = curves(glued(epochs(record), line))
    assert found["train loss"] == FALLING
    assert found == curves(epochs(record))


def test_records_on_one_line_keep_their_epochs_and_batches(tmp_path, log):
    text = epochs("epoch {e} batch 1/2 loss {x}\nepoch {e} batch 2/2 loss {y}\n", 3)
    text = glued(text, 1) + "epoch 4 batch 1/2 loss 5.5 scale 2.5\n"
    lake = ingested(tmp_path, log(text))
    losses = rows(lake, "select step, loss from steps order by step")
    assert losses == list(enumerate([8.5, 0.125, 7.5, 0.25, 6.5, 0.375, 5.5], 1))
    assert rows(lake, "select kind from doubts") == []


def test_a_second_value_that_some_records_have_is_no_record(curves):
    found = curves(epochs(LOSS).replace("6.5", "6.5 loss 0.25"))
    assert (found["train loss"], found["train loss #2"]) == (FALLING, [(3, 0.25)])


@pytest.mark.parametrize(
    "text", [glued(epochs(LOSS) * 2, 5), glued(epochs("2024-01-02 03:04:0{e} " + LOSS), 2)]
)
def test_records_that_cannot_be_parted_are_doubted(doubts, text):
    assert "unread" in doubts(text)


SCORES = [value for _, value in RISING]
LOSSES = [value for _, value in FALLING]


@pytest.mark.parametrize(
    ("name", "series", "expected"),
    [
        ("val_acc history", "val val_acc history", []),
        ("val_accs", "val val_accs", ["step"]),
        ("aux losses", "train aux losses", []),
        ("kept f1", "eval kept f1", ["phase", "step"]),
    ],
)
def test_a_closing_list_as_long_as_the_epochs_is_a_curve(curves, doubts, name, series, expected):
    text = epochs(LOSS) + f"{name}: {SCORES}\n"
    assert curves(text) == {"train loss": FALLING, series: RISING}
    assert sorted(doubts(text)) == expected


def test_a_list_s_entries_stand_at_the_ends_of_their_launch_s_epochs(log):
    launch = epochs("epoch {e} batch 4/10 loss {x}\nepoch {e} batch 8/10 loss {y}\n")
    points = read_points(log(f"{launch}val_loss: {SCORES}\n{launch}val_loss: {LOSSES}\n"))
    listed = [(p.run, p.step, p.value) for p in points if p.phase == "eval"]
    assert listed == [(n, 10 * e, x) for n in (0, 1) for e, x in (RISING, FALLING)[n]]


def test_a_list_that_repeats_a_curve_adds_nothing(curves):
    text = epochs(LOSS) + f"all losses: {[value + 0.001 for value in LOSSES]}\n"
    assert curves(text) == {"train loss": FALLING}


@pytest.mark.parametrize(("name", "count"), [("test f1 per class", 6), ("test f1", 5)])
def test_other_lists_are_no_curve(curves, name, count):
    found = curves(epochs(LOSS) + f"{name}: {SCORES[:count]}\n")
    assert found[f"test {name} #5"] == [(6, 0.625)]


def test_lists_by_epoch_are_the_curves_of_a_log_that_has_no_others(curves):
    found = curves(f"loss per epoch: {LOSSES}\nval acc history: {SCORES}\n")
    assert found == {"train loss per epoch": FALLING, "val val acc history": RISING}
