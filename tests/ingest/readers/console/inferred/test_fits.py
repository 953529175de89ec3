"""Logs without a curve: a run for each launch, model, trial or candidate."""

import pytest

from support import ingested, read, read_points, rows


@pytest.fixture
def log(tmp_path):
    def written(text):
        (tmp_path / "fit.log").write_text(text)
        return tmp_path / "fit.log"

    return written


def runs(path):
    found = {}
    for point in read_points(path):
        found.setdefault(point.run, []).append((point.phase, point.key, point.step, point.value))
    return [sorted(points) for points in found.values()]


def summaries(path):
    return sorted([value for *_, value in points] for points in runs(path))


def doubts(path):
    found = read(path)
    return [d.kind for run in found.runs for d in run.details.doubts] + [
        d.kind for d in found.entry.doubts
    ]


def test_scores_without_a_curve_are_a_summary(log):
    assert runs(log("Fitting the forest\nTest accuracy: 0.75\nTest F1 score: 0.5\n")) == [
        [("summary", "Test F1 score", None, 0.5), ("summary", "Test accuracy", None, 0.75)]
    ]


def test_each_launch_is_a_run(log):
    scores = (0.75, 0.5, 0.5, 0.875)
    path = log("".join(f"Reading the table\nTest accuracy: {score}\n" for score in scores))
    assert (summaries(path), doubts(path)) == ([[0.5], [0.5], [0.75], [0.875]], [])


def test_a_line_that_every_epoch_prints_is_no_launch(log):
    path = log("".join(f"Going round again\nloss: {4.5 - e} acc: 0.{e}\n" for e in (1, 2, 3)))
    assert [p.step for p in read_points(path) if p.key == "loss"] == [1, 2, 3]


def test_scores_that_come_again_unexplained_are_another_run_and_a_doubt(log):
    path = log("Ours\nTest accuracy: 0.75\nTheirs\nTest accuracy: 0.5\n")
    assert (summaries(path), doubts(path)) == ([[0.5], [0.75]], ["launch"])


def test_each_model_that_a_line_names_is_a_run(log, tmp_path):
    path = log(
        "Fitting Random Forest...\nTest accuracy: 0.75\nFitting SVM...\nTest accuracy: 0.5\n"
        "Fitting KNN...\nTest accuracy: 0.25\nBest accuracy: 0.75\n"
        "Winner: random_forest\nTest accuracy: 75.0%\n"
    )
    found = rows(
        ingested(tmp_path, path),
        "select model, value from runs join metrics using (run) order by value",
    )
    assert found == [("KNN", 0.25), ("SVM", 0.5), ("Random Forest", 0.75)]


def test_each_model_has_its_own_folds(log):
    path = log(
        "".join(
            f"Fitting {model}\nfold 1 RMSE: {x}.5\nfold 2 RMSE: {x}.25\n"
            for x, model in enumerate(("Lasso", "Ridge"))
        )
    )
    assert runs(path) == [
        [("eval", "RMSE", 1, x + 0.5), ("eval", "RMSE", 2, x + 0.25)] for x in (0, 1)
    ]


def test_a_score_of_each_class_is_no_summary(log):
    path = log("accuracy: 0.75\ncats\nrecall: 0.5\ndogs\nrecall: 0.25\n")
    assert [point[0] for point in runs(path)[0]] == ["aux", "aux", "summary"]
    assert doubts(path) == ["step"]


def test_scores_under_one_name_keep_the_words_of_their_lines(log):
    found = runs(log("north: test MAE = 0.5\nsouth: test MAE = 0.25\n"))
    assert [point[1] for point in found[0]] == ["test MAE (north)", "test MAE (south)"]


def trial(number, value, depth):
    return (
        f"[I 2025-03-01 09:00:0{number},000] Trial {number} finished with value: {value} and "
        f"parameters: {{'depth': {depth}, 'dropout': 0.5}}. Best is trial 0 with value: 0.5.\n"
    )


@pytest.mark.parametrize("curve", ["", "epoch 1 loss 2.5\nepoch 2 loss 1.5\n"])
def test_a_trial_has_its_settings_its_value_and_its_curve(log, tmp_path, curve):
    path = log(curve + trial(0, 0.5, 3) + curve.replace(".5", ".25") + trial(1, 0.25, 7))
    found = rows(
        ingested(tmp_path, path),
        "select depth, value, final_loss from runs join metrics using (run)"
        " where key = 'value' order by 1",
    )
    assert found == [(3, 0.5, 1.5 if curve else None), (7, 0.25, 1.25 if curve else None)]


def test_a_search_has_a_run_for_each_candidate_whatever_the_order_of_its_folds(log):
    path = log(
        "[CV 2/2] END ....depth=3, kind=a;, score=0.250 total time=   0.2s\n"
        "[CV 1/2] END ....depth=7, kind=a;, score=(train=1.000, test=0.750) total time=   0.2s\n"
        "[CV 1/2] END ....depth=3, kind=a;, score=0.500 total time=   0.2s\n"
    )
    assert summaries(path) == [[0.5, 0.25], [0.75, 1.0]]


def test_a_training_that_starts_again_is_a_run_though_its_scores_are_the_same(log):
    path = log("An earlier version\n" + "Starting the training\nTest accuracy: 0.5, AUC: nan\n" * 2)
    assert (len(runs(path)), doubts(path)) == (2, [])


def test_a_baseline_beside_a_curve_is_a_run_of_its_own(log):
    curve = "epoch 1 loss 2.5\nepoch 2 loss 1.5\ntest accuracy: 0.75\n"
    path = log(f"Fitting Lasso\ntest accuracy: 0.25\n{curve}Fitting SVM\ntest accuracy: 0.5\n")
    assert summaries(path) == [[0.25], [0.5], [0.75, 2.5, 1.5]]
