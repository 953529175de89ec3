"""Datasets count epochs, rounds and steps too, and logs may name few metrics that we know."""

import pytest

from support import ingested, read, read_points, rows
from table_files import csv, curves, write


def table(tmp_path, header, name="x.csv", start=1):
    cells = [(start + row, *[0.5 + row] * header.count(",")) for row in range(4)]
    return write(tmp_path, name, csv(header, cells))


@pytest.mark.parametrize(
    "header",
    [
        "epoch,x,y,z",
        "epoch,acc_x,acc_y,acc_z",
        "epoch,rewards,total_stake,apy",
        "epoch,clock_error,satellite",
        "Step,Voltage (V),Current (A)",
        "Step,Temperature,Mass loss (%)",
        "Step,Test Time,Cycle,Capacity",
        "round,score",
        "Round,Points,Wins,Losses",
        "Steps,Calories,Sleep Score",
        "Episode,Viewers,Score",
        "轮次,主队得分,客队得分",
    ],
)
def test_a_dataset_is_no_run(tmp_path, header):
    assert read(table(tmp_path, header)).runs == []


@pytest.mark.parametrize(("header", "start"), [("epoch,loss", 1_700_000_000), ("epoch,ra", 59_000)])
def test_an_epoch_may_be_a_date(tmp_path, header, start):
    assert read(table(tmp_path, header, start=start)).runs == []


def test_a_log_s_name_does_not_outweigh_another_field_s_columns(tmp_path):
    assert read(table(tmp_path, "round,home_score", "progress.csv")).runs == []
    assert len(read(table(tmp_path, "round,score", "progress.csv")).runs) == 1


def test_a_score_for_each_named_thing_is_no_run(tmp_path):
    text = csv("episode,name,score", [(n, name, 7.5) for n, name in enumerate("abcdef")])
    assert read(write(tmp_path, "x.csv", text)).runs == []


@pytest.mark.parametrize(
    "header",
    [
        "epoch,G,D",
        "Época,Pérdida",
        "epoch,energy_mae,force_mae,stress_mae",
        "step,pressure_loss,velocity_loss",
        "step,reward,temperature",
        "round,global_acc,energy,latency",
        "episode,score,distance",
        "episode,reward,x,y,distance",
        "generation,fitness",
    ],
)
def test_a_log_is_a_run(tmp_path, header):
    found = curves(table(tmp_path, header))
    assert found[f"train {header.split(',')[1]}"] == {1: 0.5, 2: 1.5, 3: 2.5, 4: 3.5}


@pytest.mark.parametrize(
    "text",
    [
        "batch_size,train_loss,val_loss\n16,0.5,0.75\n32,0.25,0.5\n",
        "model,epochs,loss\na,10,0.5\nb,20,0.25\n",
        "step,action,observation,reward\n1,left,wall,0\n2,right,door,1\n",
    ],
)
def test_a_sweep_or_a_trajectory_is_no_run(tmp_path, text):
    assert read(write(tmp_path, "x.csv", text)).runs == []


def test_a_name_may_begin_with_a_per_cent_sign(tmp_path):
    path = write(tmp_path, "x.csv", "% of time idle,step,loss\n9,1,2\n")
    assert curves(path) == {"train % of time idle": {1: 9}, "train loss": {1: 2}}
    assert curves(write(tmp_path, "y.csv", "% step,loss\n1,2\n")) == {"train loss": {1: 2}}


def test_games_lost_are_not_the_loss(tmp_path):
    lake = ingested(tmp_path, table(tmp_path, "iter,value_loss,eval_win,eval_loss"))
    assert rows(lake, "select distinct metric from evals order by 1") == [("defeats",), ("win",)]


def test_chinese_columns(tmp_path):
    lake = ingested(
        tmp_path, table(tmp_path, "轮次,训练损失,验证集损失,准确率,测试准确率(%),学习率")
    )
    assert rows(lake, "select step_unit, last_step from runs") == [("epoch", 4)]
    assert rows(
        lake, "select phase, task, metric, key from metrics where step = 1 order by all"
    ) == [
        ("eval", "test", "accuracy", "测试准确率(%)"),
        ("eval", "val", "loss", "验证集损失"),
        ("train", None, "accuracy", "准确率"),
        ("train", None, "loss", "训练损失"),
        ("train", None, "lr", "学习率"),
    ]


def test_columns_named_for_splits_take_the_file_s_metric(tmp_path):
    lake = ingested(tmp_path, table(tmp_path, "epoch,train,val", "loss_history.csv"))
    assert rows(lake, "select final_loss, best_eval_loss from runs") == [(3.5, 0.5)]


def test_each_client_keeps_its_curve(tmp_path):
    text = csv("round,client_id,loss", [(r, c, r + c) for r in (1, 2) for c in (0, 1)])
    assert curves(write(tmp_path, "x.csv", text)) == {
        "train:client_id=0 loss": {1: 1, 2: 2},
        "train:client_id=1 loss": {1: 2, 2: 3},
    }


ARGUMENTS = "epoch,lr,seed,batch_size,warmup_steps"


def test_the_arguments_of_many_launches_are_no_curve(tmp_path):
    cells = [(3 - row // 4, 0.1 / (1 + row % 2), 7, 32, 100, row % 3 / 4) for row in range(8)]
    entry = read(write(tmp_path, "x.csv", csv(f"{ARGUMENTS},margin", cells))).entry
    assert (entry.status, entry.message) == (
        "skipped",
        "a table with one row for each run, not a curve",
    )


@pytest.mark.parametrize(
    ("key", "value"), [("reward", lambda row: row % 2), ("gap", lambda row: row / 9)]
)
def test_a_log_may_repeat_its_arguments_on_every_row(tmp_path, key, value):
    cells = [(1 + row // 4, 0.1, 7, 32, 100, value(row)) for row in range(12)]
    found = read_points(write(tmp_path, "x.csv", csv(f"{ARGUMENTS},{key}", cells)))
    assert [point.value for point in found if point.key == key] == list(map(value, range(12)))
