"""Settings that differ between launches of one experiment. A query imports this, and no NumPy."""

import re

INCIDENTAL = re.compile(
    r"seed|random_state|^(?:hydra|mlflow|slurm|swanlab|comet|system|hardware|benchmark)[._]"
    r"|(?:^|\.)(?:wandb[._]|loggers?\.|(?:device|node|time|gpu)$)"
    r"|(?:^|[._])(?:host|hostname|addr|address|ip|port|pid|nodelist|gpu_ids?|device_ids?"
    r"|process_index|date|datetime|timestamp|runtime|uuid|hub_model_id|resume(?:_from\w*)?"
    r"|(?:local|global|node|machine|distributed)_rank|(?:start|end|current|create|run)_time"
    r"|dist(?:ributed)?_init_method|rdzv_\w+|cuda_visible_devices"
    r"|(?:run|exp|experiment|job|trial|sweep)(?:_?(?:name|id|tag|number|idx))?"
    r"|(?:created|started|ended|finished|updated)_at)$"
    r"|^(?:name|id|group|tags?|notes?|comment|description|project|version|save|load|out|output|log"
    r"|command|cmd|config|global_step|step|iteration|start_epoch|total_flos|evaluated_model"
    r"|num_input_tokens_seen|consumed_\w+|best_\w+|is_\w+_process_zero|stateful_callbacks\..*)$"
)
PATH_NAME = re.compile(r"(?:dir|directory|path|folder|file|filename|root|url|uri|[._]prefix)s?$")
PATH_OR_TIME = re.compile(r'(?:\[")?(?:[/~]|\.\.?/|[A-Za-z]:\\|\w+://|\d{4}-\d\d-\d\d)')
