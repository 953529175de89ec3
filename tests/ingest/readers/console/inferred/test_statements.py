import math

import pytest

from runlake_ingest.readers.console.inferred.scanning.scanner import Scanner
from runlake_ingest.readers.console.lines.cleaning import clean_text


def reading(line):
    """The line as `counters; split:key=value, ...`."""
    batches = list(Scanner().scan(clean_text(line + "\n")))
    if not batches:
        return None
    (batch,) = batches
    counters = [
        f"{c.role} {batch.numbers[0, c.slot] * c.scale:g}" for c in batch.statement.counters
    ]
    values = [
        f"{f.split + ':' if f.split else ''}{f.key}={batch.values(f)[0]:g}"
        for f in batch.statement.fields
    ]
    return f"{' '.join(counters)}; {', '.join(values)}"


CASES = {
    "ep 4 it 1,200 || nll -0.25 || lr=3e-4": "epoch 4 step 1200; nll=-0.25, lr=0.0003",
    "[7/20][300/900]\tcost 1.5": "epoch 7 step 300; cost=1.5",
    "[2,400] loss: .75": "epoch 2 step 400; loss=0.75",
    "Epoch5 iter100 loss0.5": "epoch 5 step 100; loss=0.5",
    "[epoch]: 2, [loss]: 0.5": "epoch 2; loss=0.5",
    "step 3k loss nan": "step 3000; loss=nan",
    "Mean error after round 6: 0.125": "epoch 6; Mean error=0.125",
    "After 50 updates, reward is 12": "step 50; reward=12",
    "top1 71.5% top 5 acc 90.0 R@10 0.5": "; top1=71.5, top 5 acc=90, R@10=0.5",
    "mAP@0.5:0.95: 0.25 ROUGE-2 18.5": "; mAP@0.5:0.95=0.25, ROUGE-2=18.5",
    "f1@10: 0.25 F2@0.5 0.75": "; f1@10=0.25, F2@0.5=0.75",
    "acc: 45.0/50.0=0.9 loss 2.5": "; acc=0.9, loss=2.5",
    "acc: 45.0/50 (90.0%) loss 2.5": "; acc=90, loss=2.5",
    "Learning rate is set to: 0.25": "; Learning rate=0.25",
    "Learning rate for next epoch: 0.25": "; Learning rate for next epoch=0.25",
    "[fit.py][line:12] loss 0.5": "; loss=0.5",
    "Epoch 2: 7.5, took 9.5s": "epoch 2; value=7.5, time=9.5",
    "Rank-1: 88.5% acc 2.0": "; Rank-1=88.5, acc=2",
    "loss 0.5 (0.75) acc 45/50": "; loss=0.5, loss (avg)=0.75, acc=0.9",
    "acc: 45/50 (90.0%)": "; acc=90",
    "loss 0.5 +/- 0.1 eta 0:10:00 time 1m 5s": "; loss=0.5, time=65",
    "loss 0.5 (800.5 img/s)": "; loss=0.5, img/s=800.5",
    "loss tensor(0.5, device='cuda:0', grad_fn=<Mean0>)": "; loss=0.5",
    "steps 1-50: used=6.5 kWh (23.4 MJ), loss 0.5": "step 50; used=6.5, loss=0.5",
    "dice [0.25, 0.5]": "; dice=0.25, dice #2=0.5",
    "Train loss 1.5 acc 0.25 | Dev loss 2.5 acc 0.5 | lr 0.1": (
        "; train:Train loss=1.5, train:acc=0.25, dev:Dev loss=2.5, dev:acc=0.5, train:lr=0.1"
    ),
    "val_acc=0.5, grad_norm=2.0, loss=1.5": "; val:val_acc=0.5, train:grad_norm=2, train:loss=1.5",
    "Val loss 1.5 | Token Acc 0.5 | Train loss 0.5": (
        "; val:Val loss=1.5, val:Token Acc=0.5, train:Train loss=0.5"
    ),
    "train/test loss: 0.5/0.75": "; train:train loss=0.5, test:test loss=0.75",
    "Loss: train 0.5, val 0.75": "; train:train Loss=0.5, val:val Loss=0.75",
    "loss 0.5 on the test set": "; test:loss=0.5",
    "第3轮 验证损失：0.5": "epoch 3; val:验证损失=0.5",
    "New best! val acc 0.5": "; val:best val acc=0.5",
    "loss 0.5, saving to out/ep3_0.91.pt": "; loss=0.5",
    "2epoch:train:51-100batch: loss=0.5": "epoch 2 step 100; train:loss=0.5",
    "Epoch[2] Batch [50-100] acc=0.5": "epoch 2 step 100; acc=0.5",
    "Ep. 2 : Up. 700 : Cost 0.5": "epoch 2 step 700; Cost=0.5",
    "[box7] 2024-01-02 03:04:05,678 (loop:12) INFO: loss=0.5": "; loss=0.5",
    "Loss: 0.5, Val: 0.75": "; train:Loss=0.5, val:Val=0.75",
    "test: [('hit@3', 0.5), ('mrr', 0.25)]": "; test:hit@3=0.5, test:mrr=0.25",
    "dice [np.float32(0.5), np.float32(0.25)]": "; dice=0.5, dice #2=0.25",
    "bleu[13a]: 20.5": "; bleu[13a]=20.5",
    "Rank-1  :50.5%": "; Rank-1=50.5",
    "[L1: 0.5]": "; L1=0.5",
    "Loaded the best weights. Test loss: 0.5": "; test:Test loss=0.5",
    "7: 0.5, 0.75 avg, 0.01 rate, 9 images": "step 7; loss=0.5, avg loss=0.75, learning rate=0.01",
    "valid 050 0.5 80.5 99.5": "step 50; valid:loss=0.5, valid:top1=80.5, valid:top5=99.5",
    "Validation loss 700: 0.5": "step 700; validation:Validation loss=0.5",
    "2024-01-02 03:04:05 | INFO | app.loop:88 - loss: 0.5": "; loss=0.5",
    "Trainer is attempting to log a value of \"{'f1': 0.5}\" of type <class 'dict'>": None,
    "val loss decrease from 0.5 to 0.25": None,
    "val loss improved from 0.5 to 0.25": None,
    'print(f"epoch {e} loss {x:.3f}", 0.5)': None,
    "   12 |     float recall = 0.5;": None,
    "loss 0.5, 3.5 min remaining": "; loss=0.5",
    "loss 0.5, time 3.5s remaining: 9.5s": "; loss=0.5, time=3.5",
    r"\U0001f680Epoch 2 \U0001f4c9 loss: 0.5 \u26a0\ufe0f lr: 0.25": "epoch 2; loss=0.5, lr=0.25",
    r"\u7b2c3\u8f6e \u9a8c\u8bc1\u635f\u5931\uff1a0.5 \xb1 0.1": "epoch 3; val:验证损失=0.5",
    r"\x1b[1;32mloss: 0.5\x1b[0m \xf0\x9f\x9a\x80 acc: 0.25": "; loss=0.5, acc=0.25",
    r"\ud83d\ude80 p\xe9rdida: 0.5": "; pérdida=0.5",
    "Sample: the loss was 3.5 at step 4": None,
}


@pytest.mark.parametrize(("line", "expected"), CASES.items())
def test_a_line(line, expected):
    assert reading(line) == expected


def test_lines_of_one_shape_keep_their_own_numbers_and_names():
    text = "".join(f"top{k} acc: {k}.{n}\n" for n in range(3) for k in (1, 5)) + "top1 acc: inf\n"
    found = {}
    for batch in Scanner().scan(clean_text(text)):
        (field,) = batch.statement.fields
        found.setdefault(field.key, []).extend(batch.values(field))
    assert found == {"top1 acc": [1.0, 1.1, 1.2, math.inf], "top5 acc": [5.0, 5.1, 5.2]}
