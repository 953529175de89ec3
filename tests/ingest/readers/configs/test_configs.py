import json

import pytest
import yaml

from runlake_ingest import limits
from runlake_ingest.model.settings import flatten
from support import SAMPLES, ingested, read, rows


def saved(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def values(preview, run=0):
    return {setting.key: setting.value for setting in preview.runs[run].details.settings}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "# mine\nlr: 1e-2\nepochs: 3\n"),
        ("a.json", '{"lr": 0.01, "epochs": 3}'),
        ("a.json", '{\n// mine\n"lr": 0.01,\n"epochs": 3,\n}'),
        ("a.yml", '{\n  # mine\n  "lr": 0.01,\n  "epochs": 3,\n}\n'),
        ("a.toml", "lr = 0.01\nepochs = 3\n"),
        ("a.yaml", "```yaml\nlr:\xa00.01\nepochs: 3\n```\n"),
        ("renamed.txt", '{"lr": 0.01,\n"epochs": 3}'),
        ("args.txt", "Namespace(lr=0.01, epochs=3)\n/home/me/2024/train.py"),
        ("args.txt", "Arguments: Args(\nlr=0.01,\nepochs=3,\n)\n"),
        ("args.txt", "{'lr': 0.01, 'epochs': 3}\n"),
        ("args.txt", "lr=0.01\nepochs=3\n"),
        ("args.txt", "lr=0.01, epochs=3\n"),
        ("args.txt", "Settings of my run\n\nlr : 0.01\nepochs : 3\n"),
        ("args.txt", "  lr ........ 0.01\n  epochs .... 3\n"),
        ("args.txt", "lr\t0.01\nepochs\t3\n"),
        ("args.txt", "--lr\n0.01\n--epochs\n3\n"),
        ("args.txt", "--lr=0.01\n--epochs=3\n"),
        ("command.txt", "$ CUDA_VISIBLE_DEVICES=0 python train.py --lr 0.01 --epochs 3\n"),
        ("notes", "lr: 0.01\nepochs: 3\n"),
    ],
)
def test_every_way_to_save_a_config(tmp_path, name, text, line_end):
    found = read(saved(tmp_path, name, text.replace("\n", line_end)))
    assert values(found) == {"lr": "0.01", "epochs": "3"}
    assert found.runs[0].outline.place.role in ("config", "recipe")
    assert not found.warnings


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "lr: 0.01\nprompt: 'Question\xa0: 10\xa0km'\n"),
        ("a.json", '{"lr": 0.01, "prompt": "Question\xa0: 10\xa0km"}'),
        ("a.toml", 'lr = 0.01\nprompt = "Question\xa0: 10\xa0km"\n'),
        ("a.sh", 'python train.py --lr 0.01 --prompt "Question\xa0: 10\xa0km"\n'),
    ],
)
def test_a_no_break_space_is_the_users_own_unless_the_layout_has_one(tmp_path, name, text):
    assert values(read(saved(tmp_path, name, text)))["prompt"] == "Question\xa0: 10\xa0km"
    pasted = values(read(saved(tmp_path, name, text.replace(" ", "\xa0"))))
    assert pasted == {"lr": "0.01", "prompt": "Question : 10 km"}


def test_printed_options():
    found = values(read(SAMPLES / "config/opt.txt"))
    assert (found["batch_size"], found["crop_size"], found["verbose"]) == (
        "4",
        "[128, 128]",
        "false",
    )


def test_ini_sections(tmp_path):
    path = saved(tmp_path, "run.ini", "[train]\n; mine\nlr = 0.1\nname = first try\n")
    assert values(read(path)) == {"train.lr": "0.1", "train.name": "first try"}


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("config.json", {"model_type": "bert", "tokenizer_class": "T", "weight_decay": 0.1}),
        ("adapter_config.json", {"peft_type": "LORA", "r": 8}),
        ("generation_config.json", {"max_length": 20}),
        ("data_config.yaml", {"batch_size": 8}),
        ("adam.yaml", {"_target_": "torch.optim.Adam", "lr": 0.1}),
    ],
)
def test_a_side_file_makes_no_run_by_itself(tmp_path, name, document):
    found = read(saved(tmp_path, f"checkpoint-5/{name}", json.dumps(document)))
    place = found.runs[0].outline.place
    assert (place.role, place.folder) == ("extra", str(tmp_path))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("package.json", '{"name": "x", "config": {"lr": 1}}'),
        ("ci.yml", "on: push\njobs:\n  test:\n    env:\n      lr: 0.1\n"),
        ("pyproject.toml", "[tool.train]\nlr = 0.1\n"),
        ("tokenizer_config.json", '{"model_max_length": 512}'),
        ("sweep.yaml", "method: grid\nparameters:\n  lr:\n    values: [1, 2]\n"),
        ("cars.json", '{"model": "coupe", "wd": "rear"}'),
        ("examples.json", '[{"lr": 0.1, "epochs": 2}]'),
        ("train.py", "lr = 0.1\nepochs = 3\nfit(lr, epochs)\n"),
        ("README.md", "python train.py --lr 0.1 --epochs 3\n"),
        ("setup.sh", "pip install torch\npython download.py --out data\n"),
        ("chart.yaml", "{{- if .Values.train }}\nlr: {{ .Values.lr }}\n{{- end }}\n"),
        ("hparams.yaml", "{}\n"),
    ],
)
def test_other_files_are_skipped(tmp_path, name, text):
    found = read(saved(tmp_path, name, text))
    assert (found.entry.status, found.runs) == ("skipped", [])


@pytest.mark.parametrize(
    "opening", ["lr: 0.1\nepochs: 3\n", "Namespace(lr=0.1)\n", "python t.py --lr 0.1\n"]
)
@pytest.mark.parametrize("line", ["Epoch {0}: loss 0.{0}\n", "step={0} lr=0.1 cost=0.{0}\n"])
def test_a_log_that_opens_with_settings_is_no_config(tmp_path, opening, line):
    text = opening + "".join(line.format(n) for n in range(1, 5))
    assert read(saved(tmp_path, "train.txt", text)).entry.format not in ("config", "command")


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '{"lr": 0.1,\n"epo'), ("a.yaml", "lr: 0.1\nb: [1,"), ("a.toml", "lr = 0.1\nb =\n")],
)
def test_a_damaged_config_says_where(tmp_path, name, text):
    entry = read(saved(tmp_path, name, text)).entry
    assert entry.status == "failed"
    assert "line " in entry.message


NESTED = {
    "callbacks": {
        "early": {"_target_": "a.Early", "schedule": {0: 2}},
        "monitor": {"_target_": "a.Monitor", "verbose": True},
        "saver": {"_target_": "a.Saver", "top": -1},
    },
    "name": "first",
    "optim": {"lr": 0.002, "options": {"betas": [0.9, 0.99], "eps": 1e-8}, "weight_decay": 0.1},
    "tags": ["a", "b"],
}


def test_collapsed_indentation_is_rebuilt_with_a_warning(tmp_path):
    lines = yaml.dump(NESTED).splitlines()
    text = "".join(f"{' ' * line.startswith(' ')}{line.strip()}\n" for line in lines)
    found = read(saved(tmp_path, "copied.txt", text))
    assert found.runs[0].details.settings == flatten(NESTED)
    assert "guess" in found.warnings[0]


@pytest.mark.parametrize("indent", ["", " "])
def test_collapsed_keys_in_any_order_lose_no_value(tmp_path, indent):
    body = ["z:", "lr: 1", "size: 2", "a:", "lr: 3", "lr: 4"]
    found = read(saved(tmp_path, "a.yaml", "top:\n" + "".join(f"{indent}{x}\n" for x in body)))
    assert sorted(values(found).values()) == ["1", "2", "3", "4"]
    assert found.warnings


def test_one_space_of_real_indentation_is_no_collapse(tmp_path):
    found = read(saved(tmp_path, "a.yaml", "resume:\noptim:\n lr: 0.1\n name: sgd\n"))
    assert values(found) == {"resume": None, "optim.lr": "0.1", "optim.name": "sgd"}
    assert not found.warnings


def test_a_launch_script_with_its_variables():
    found = read(SAMPLES / "command/launch.sh")
    assert values(found) == {
        "nproc_per_node": "4",
        "hidden-size": "256",
        "num-layers": "4",
        "dataset": "moss",
        "max_tokens": "4096",
        "learning_rate": "2e-05",
        "hub_token": "[redacted]",
        "lr_scheduler_kwargs.min_lr": "1e-06",
        "output_dir": "$SCRATCH/out",
        "bf16": "true",
    }
    assert "not-a-real" not in found.runs[0].details.facts.command


def test_a_variable_that_a_branch_or_loop_decides_stays_open(tmp_path):
    script = """WD=0
    if [ -n "$1" ]; then
      WD=0.1
    fi
    for LR in 1 2; do
      python t.py --lr $LR --wd $WD
    done
    """
    assert values(read(saved(tmp_path, "a.sh", script))) == {"lr": "$LR", "wd": "$WD"}


def test_a_secret_variable_is_not_filled_in(tmp_path):
    found = read(saved(tmp_path, "a.sh", "HF_TOKEN=abcdef\npython t.py --lr 1 --who $HF_TOKEN\n"))
    assert values(found)["who"] == "[redacted]"
    assert "abcdef" not in found.runs[0].details.facts.command


def test_each_command_of_a_script_is_a_run(tmp_path):
    script = "LR=1\npython t.py --lr $LR\nLR=2\npython t.py --lr $LR\n"
    lake = ingested(tmp_path, saved(tmp_path, "logs/sweep.sh", script))
    assert rows(lake, "select lr from runs order by 1") == [(1,), (2,)]


def test_a_hydra_folder_is_one_run(tmp_path):
    folder = tmp_path / "outputs/first"
    saved(folder, ".hydra/config.yaml", (SAMPLES / "config/hydra/.hydra/config.yaml").read_text())
    saved(folder, ".hydra/overrides.yaml", "- data=moss\n- +seed=7\n- ~callbacks\n")
    saved(folder, ".hydra/hydra.yaml", "hydra:\n  sweeper:\n    batch_size: 4\n")
    lake = ingested(tmp_path, folder.parent)
    query = 'select run, lr, seed, dataset, "trainer.default_root_dir" from runs'
    assert rows(lake, query) == [("first", 3e-4, 7, "moss", "${paths.output_dir}")]
    assert rows(lake, "select key from configs where key like 'hydra%'") == []


def test_an_api_key_reaches_no_table_and_its_lookalikes_do(tmp_path):
    config = {"lr": 0.1, "api_key": "not-a-real-key", "max_tokens": 256, "tokenizer": "words"}
    path = saved(tmp_path, "logs/config.json", json.dumps(config))
    lake = ingested(tmp_path, path, SAMPLES / "lighteval")
    query = "select value, count(*) from configs where regexp_matches(key, $ending) group by 1"
    assert rows(lake, query, {"ending": "api_key$"}) == [("[redacted]", 2)]
    assert rows(lake, query, {"ending": "max_tokens$"}) == [("256", 2)]
    assert sorted(rows(lake, query, {"ending": "tokenizer$"})) == [
        ("garden/words", 1),
        ("words", 1),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("config.yaml", "batch_size: 8\n"),
        ("train.yaml", "max_steps: 10\n"),
        ("hparams.yaml", "width: 8\n"),
        (".hydra/config.yaml", "gamma: 0.5\n"),
        ("zero.json", '{"zero_optimization": {"stage": 3}, "train_batch_size": "auto"}'),
    ],
)
def test_a_name_or_kind_makes_up_for_few_settings(tmp_path, name, text):
    assert read(saved(tmp_path, name, text)).runs[0].outline.place.role in ("config", "recipe")


def test_few_settings_above_other_folders_make_no_run(tmp_path):
    (tmp_path / "first").mkdir()
    found = read(saved(tmp_path, "config.yaml", "batch_size: 8\n"))
    assert found.runs[0].outline.place.role == "extra"


def test_the_records_of_a_dataset_are_not_taken_for_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SETTING_VALUES", 1_000)
    records = [{"model": "a", "text": "word " * 20}] * 1_000
    entry = read(saved(tmp_path, "questions.json", json.dumps({"data": records}))).entry
    assert (entry.status, entry.message) == ("skipped", "it holds no training settings")


def test_a_long_config_keeps_all_of_a_list(tmp_path):
    shards = [f"shard-{number:05}.tar" for number in range(5_000)]
    found = values(read(saved(tmp_path, "a.json", json.dumps({"lr": 0.1, "shards": shards}))))
    assert json.loads(found["shards"]) == shards
