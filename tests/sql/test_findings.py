import json
import math
import random

import pytest

from sql.cases import mostly_slow

NAN, INF = math.nan, math.inf


def falling(points=200, noise=0.02, seed=0):
    wobble = random.Random(seed)
    return [(2 + 8 * math.exp(-n / 15)) * (1 + wobble.gauss(0, noise)) for n in range(points)]


def found(given, kind=None, columns="run, step, severity"):
    view = f"findings_{kind}" if kind else "findings"
    return given.rows(f"select {columns} from {view} order by all")


def clock(intervals):
    return [sum(intervals[: n + 1]) for n in range(len(intervals))]


def test_findings_has_the_promised_columns(given):
    columns = [row[:2] for row in given.rows("describe findings")]
    assert [name for name, _ in columns] == ["project", "run", "step", "kind", "severity", "detail"]
    assert dict(columns)["step"] == "BIGINT"


def test_healthy_runs_raise_nothing_however_noisy(given):
    dice = random.Random(1)
    for seed, noise in enumerate((0.001, 0.01, 0.1, 0.25)):
        loss = falling(1000, noise, seed)
        given.run(
            f"noise {noise}",
            loss=loss,
            grad_norm=[(1 + 50 / n) * dice.lognormvariate(0, 0.4) for n in range(1, 1001)],
            lr=[1e-3 * min(n / 100, 1) for n in range(1000)],
            elapsed=clock([dice.uniform(1.6, 2.4) for _ in loss]),
            evals={"val/loss": {n: loss[n - 1] for n in range(10, 70, 10)}},
            summary={"loss": sum(loss) / len(loss)},
            config={("lr", "lr"): 1e-3},
        )
    given.run("one example a batch", loss=[dice.lognormvariate(-1, 1) for _ in range(3000)])
    given.run("memorized", loss=[2 * 0.9**n + dice.lognormvariate(-7, 1) for n in range(500)])
    given.run("policy loss", loss=[dice.gauss(0, 0.1) + n / 200 for n in range(200)])
    given.run("value loss", loss=[1.0 + n for n in range(200)], reward=list(range(200)))
    given.run("one point", loss=[1.0])
    given.run("no metrics")
    assert found(given, columns="run, kind, detail") == []


def test_every_restart_is_reported(given):
    given.run("a", events=[("restart", 300, "tokens fell"), ("restart", None), ("checkpoint", 5)])
    assert found(given, columns="step, kind, severity, detail") == [
        (300, "resumed", "info", "resumed from step 300: tokens fell"),
        (None, "resumed", "info", "resumed"),
    ]


def test_incomplete_says_how_far_the_run_got(given):
    given.run("a", status="incomplete", last_step=677, max_steps=1354)
    given.run("b", status="incomplete", last_step=3, step_unit="epoch")
    given.run("c", status="unknown", last_step=3)
    assert found(given, columns="run, step, detail") == [
        ("a", 677, "the log ends at step 677 of 1354 (50%)"),
        ("b", 3, "the log ends at epoch 3 with no sign that the run finished"),
    ]


def test_a_crash_is_one_row_and_an_error_unless_the_run_went_on(given):
    ranks = [("crash", 7, "NCCL error"), ("out_of_memory", 7, "CUDA out of memory")]
    given.run("ranks", status="failed", last_step=7, events=ranks)
    given.run("recovered", status="incomplete", last_step=9, events=[("killed", 4, "time limit")])
    given.run("silent", status="failed", last_step=2)
    assert found(given, "crashed", "run, step, severity, detail") == [
        ("ranks", 7, "error", "CUDA out of memory"),
        ("recovered", 4, "warning", "time limit"),
        ("silent", 2, "error", "the run is marked as failed"),
    ]


def test_summary_mismatch_needs_a_figure_that_the_curve_cannot_explain(given):
    loss = [0.6] * 10 + [0.5] * 10
    given.run("wrong", loss=loss, summary={"loss": 0.301}, restarts=1)
    given.run("mean", loss=loss, summary={"loss": 0.551})
    given.run("last", loss=[5.0] * 10 + [0.5], summary={"loss": 0.5})
    given.run("first step logged", every=100, loss=[0.2] * 5 + [0.1] * 5, summary={"loss": 0.16})
    given.insert("steps", "first step logged", [{"step": 1, "loss": 10.0}])
    given.run("last epoch", loss=[5.0] * 17 + [0.4, 0.5, 0.7], summary={"loss": 0.55})
    [(run, detail)] = found(given, "summary_mismatch", "run, detail")
    assert run == "wrong"
    assert detail.startswith("reported train loss 0.301, but the logged mean is 0.55; the run was")


def test_nonfinite_gives_a_row_to_each_stretch(given):
    given.run("loss", loss=[3, NAN, 2, 2, INF, NAN, 2, NAN, NAN])
    assert found(given, "nonfinite", "step, severity, detail") == [
        (2, "warning", "loss is NaN at step 2"),
        (5, "warning", "loss is inf from step 5 to 6"),
        (8, "error", "loss is NaN from step 8 to the end"),
    ]


def test_loss_scaling_is_not_a_finding_but_dead_gradients_are(given):
    given.run("scaling", loss=[1] * 20, grad_norm=[INF] * 8 + [1, 1, NAN] + [1] * 8 + [INF])
    given.run("dead", loss=[1] * 8, grad_norm=[1, 1] + [NAN] * 6)
    assert found(given, "nonfinite") == [("dead", 3, "error")]


def test_other_losses_are_reported_only_if_the_training_loss_is_fine(given):
    evals = {"val/loss": {1: 1, 2: NAN, 3: NAN}, "val/ap_small": {1: NAN}}
    given.run("evaluation", loss=[1, 1, 1], evals=evals)
    given.run("part", box_loss=[1, 1, NAN])
    given.run("both", loss=[1, NAN, NAN], evals=evals)
    assert found(given, "nonfinite") == [
        ("both", 2, "error"),
        ("evaluation", 2, "warning"),
        ("part", 3, "error"),
    ]


@pytest.mark.parametrize(
    ("tail", "ending"),
    [([7.0] * 50, "ends at 7"), ([30, 400] + [NAN] * 20, "ends not finite"), ([NAN], "not finite")],
)
def test_divergence_is_dated_from_where_the_loss_left_and_is_no_spike(given, tail, ending):
    given.run("a", loss=falling() + tail)
    [(step, severity, detail)] = found(given, "diverged", "step, severity, detail")
    assert (step, severity) == (201, "error")
    assert detail.endswith(ending)
    assert found(given, "loss_spike") == []


def test_a_loss_that_only_ever_grows_has_diverged(given):
    given.run("a", loss=[2.3 * 1.5**n for n in range(20)])
    assert [run for run, *_ in found(given, "diverged")] == ["a"]


@pytest.mark.parametrize(
    ("curves", "expected"),
    mostly_slow(
        [
            ({"loss": [10.40111] * 13}, ("stuck", 1, "error")),
            ({"loss": falling(50) + [2.71828] * 20}, ("stuck", 51, "error")),
            ({"loss": falling(50) + [2.5] * 500}, ("stuck", 51, "error")),
            ({"loss": falling(50) + [2.5] * 500 + falling(150)[100:]}, ("stuck", 51, "warning")),
            ({"loss": [2.3 + math.sin(n * n) / 50 for n in range(500)]}, ("stuck", 1, "warning")),
            ({"loss": [2, 1.9] + [0] * 5}, ("collapsed", 3, "error")),
            ({"loss": [0] * 5, "grad_norm": [0] * 5}, ("collapsed", 1, "error")),
            ({"loss": falling(9), "grad_norm": [1] * 3 + [0] * 6}, ("collapsed", 4, "error")),
        ]
    ),
)
def test_a_dead_run_is_found(given, curves, expected):
    given.run("a", **curves)
    assert given.rows("select kind, step, severity from findings") == [expected]


def test_a_reward_that_was_gained_and_lost_is_a_collapse(given):
    dice = random.Random(0)
    rising = [20 + min(2 * n, 180) + dice.gauss(0, 15) for n in range(200)]
    given.run("lost", reward=[*rising[:150], *(dice.gauss(20, 15) for _ in range(50))])
    given.run("one bad episode", reward=[*rising, 10])
    given.run("never learned", reward=[float(dice.random() < 0.1) for _ in range(200)])
    given.run("slipped", reward=[*rising, *(dice.gauss(150, 15) for _ in range(50))])
    assert found(given, "collapsed", "run, severity") == [("lost", "error")]
    marked = "select run from leaderboard('reward') where problem = 'collapsed'"
    assert given.rows(marked) == [("lost",)]


def test_what_only_looks_dead(given):
    given.run("learned by heart", loss=[round(2 * 0.9**n, 4) for n in range(700)])
    given.run("few decimals", loss=[round(0.3 + 0.95**n, 2) for n in range(200)])
    given.run("policy", loss=[0] * 20, grad_norm=[0.5] * 20, reward=list(range(20)))
    given.run("no norm computed", loss=falling(20), grad_norm=[0] * 20)
    given.run("late log", start=9000, loss=[2.3 + math.sin(n * n) / 50 for n in range(600)])
    assert found(given, columns="run, kind, detail") == []


def test_a_spike_is_one_row_however_long_it_takes_to_fade(given):
    loss = falling(400)
    loss[150:154] = [4, 6, 4, 3]
    loss[300] = 5
    given.run("a", every=10, loss=loss)
    rows = found(given, columns="step, kind, detail")
    assert [row[:2] for row in rows] == [(1510, "loss_spike"), (3010, "loss_spike")]
    assert rows[0][2].endswith("to 6 at step 1520")


def test_a_spike_soon_after_a_steep_start_counts_and_one_hard_batch_does_not(given):
    loss = [3.5 + 7 / n for n in range(1, 60)]
    given.run("spike", loss=[*loss[:40], 7.6, *loss[40:]])
    given.run("hard batch", loss=[*loss[:40], 5, *loss[40:]])
    assert found(given) == [("spike", 41, "warning")]


def test_overfitting_on_many_tasks_is_one_row(given):
    rising = {10: 1, 20: 2, 30: 3}
    given.run("a", loss=falling(30), evals={"x/loss": rising, "y/loss": rising})
    [(detail,)] = found(given, "overfit", "detail")
    assert detail.endswith("(2 tasks alike)")


def test_grad_spike(given):
    norms = [80, 40, 9] + [1 + n % 3 / 10 for n in range(100)]
    norms[60], norms[90] = 35, 4
    given.run("a", grad_norm=norms)
    assert found(given, columns="step, kind, detail") == [
        (61, "grad_spike", "grad_norm leapt from about 1.1 to 35 at step 61")
    ]


def test_overfit_needs_a_lasting_rise_while_training_improves(given):
    def evaluations(*values):
        return {"val/loss": {10 * n: value for n, value in enumerate(values, 1)}}

    loss = [3 - n / 40 for n in range(60)]
    given.run("overfit", loss=loss, evals=evaluations(3, 2.5, 2, 2.1, 2.3, 2.6))
    given.run("plateau", loss=loss, evals=evaluations(3, 2.5, 2, 2.02, 2.01, 2.03))
    given.run("one bad", loss=loss, evals=evaluations(3, 2.5, 2.2, 2.1, 2, 2.6))
    given.run("jumpy", loss=loss, evals=evaluations(3, 2, 2.9, 2.3, 2.8, 2.2))
    given.run("was jumpy", loss=loss, evals=evaluations(2.2, 3, 2, 2.4, 2.4, 2.4))
    given.run("both rise", loss=loss[::-1], evals=evaluations(3, 2.5, 2, 2.1, 2.3, 2.6))
    [(run, step, detail)] = found(given, "overfit", "run, step, detail")
    assert (run, step) == ("overfit", 30)
    assert detail.startswith("val loss rose from 2 to 2.6 while training loss fell")


def test_throughput_drop_is_a_lasting_one(given):
    given.run("logged", tokens_per_second=[10, 500] + [1000] * 38 + [400] * 200)
    given.run("clock", elapsed=clock([10] * 40 + [20] * 10 + [10] * 40))
    given.run("pauses", elapsed=clock([10] * 19 + [90] + [10] * 19 + [90] + [10] * 20))
    given.run("too brief", elapsed=clock([0.1] * 40 + [0.3] * 10))
    ramp = [10] * 40 + [20] * 40
    given.run("larger batches", elapsed=clock(ramp), tokens=clock([100 * t for t in ramp]))
    assert found(given, "throughput_drop", "run, step, detail") == [
        ("clock", 41, "speed fell from 0.1 to 0.05 steps a second"),
        ("logged", 41, "speed fell from 1000 to 400 tokens a second"),
    ]


def test_low_utilization_leaves_out_time_between_attempts(given):
    given.run("idle", elapsed=clock([40] * 20), train_wall=[10] * 20)
    given.run("busy", elapsed=clock([40] * 20), train_wall=[38] * 20)
    given.run("queued", elapsed=clock([40] * 10 + [9000] + [40] * 9), events=[("restart", 10)])
    given.run("stalled", elapsed=clock([40] * 10 + [9000] + [40] * 9))
    assert found(given, "low_utilization", "run, detail") == [
        ("idle", "200 s of training in 800 s (25%)"),
        ("stalled", "about 800 s of training in 9760 s (8%)"),
    ]


@pytest.mark.parametrize(
    ("devices", "accumulation", "ending"),
    [
        (96, 32, None),
        (48, 32, "micro batch 4 x accumulation 32 x 48 devices / 8 per replica = 768"),
        (96, None, None),
        (80, None, "= 40, which does not divide it"),
        (None, 32, None),
    ],
)
def test_global_batch_against_its_factors(given, devices, accumulation, ending):
    params = {"global_batch_size": 1536, "micro_batch_size": 4, "grad_accum": accumulation}
    params |= {"world_size": devices, "tensor_parallel": 2, "pipeline_parallel": 4}
    given.run("a", config={(name, name): value for name, value in params.items() if value})
    details = [detail for (detail,) in found(given, "config_mismatch", "detail")]
    assert [detail.endswith(ending) for detail in details] == ([True] if ending else [])


def test_observed_against_configured_learning_rate(given):
    config = {("learning_rate", "lr"): 1e-3}
    decay = [1 - n / 20 for n in range(20)]
    given.run("too high", lr=[8e-3 * x for x in decay], config=config)
    given.run("too low", lr=[1e-4 * x for x in decay], config=config)
    given.run("warming up", lr=[1e-4 * x for x in decay[::-1]], config=config)
    given.run("late log", start=900, lr=[1e-4 * x for x in decay], config=config)
    given.run("other group", lr=[1e-4 * x for x in decay], config=config | {"lr_backbone": 1e-4})
    given.run("bias", lr=[0.07 * x for x in decay], config=config | {"warmup_bias_lr": 0.1})
    assert found(given, "config_mismatch", "run, detail") == [
        ("too high", "learning rate peaked at 0.008, but 0.001 is configured"),
        ("too low", "learning rate peaked at 0.0001, but 0.001 is configured"),
    ]


@pytest.mark.parametrize(
    "relation", ["findings", "lr_schedules", "wall_time", "smooth('eval/loss', 0.9)"]
)
def test_a_filter_on_the_run_reaches_every_scan(given, relation):
    for run in "abc":
        given.run(
            run,
            loss=[*falling(20), NAN],
            lr=[1.0] * 21,
            elapsed=clock([1] * 21),
            evals={"val/loss": {1: 1, 2: 2}},
            config={("lr", "lr"): 1},
            events=[("restart", 1), ("crash", 1), ("checkpoint", 1)],
        )
    [(_, plan)] = given.rows(f"explain (format json) from {relation} where run = 'b'")

    def scans(node):
        if "Table" in node["extra_info"]:
            yield node["extra_info"]
        for child in node["children"]:
            yield from scans(child)

    # DuckDB may read `summaries`, which is small, once for several uses.
    every = [scan for scan in scans(json.loads(plan)[0]) if "summaries" not in scan["Table"]]
    if relation.startswith("smooth"):
        # Its series are looked up once, in the small tables, and the join picks their points.
        every = [scan for scan in every if scan["Table"].endswith("steps")]
    assert every
    assert [scan for scan in every if "'b'" not in str(scan.get("Filters"))] == []
