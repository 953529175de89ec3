"""What a table's file name says that its columns do not."""

import posixpath
import re
from typing import NamedTuple

from runlake_ingest.files.compression import plain_name
from runlake_ingest.readers.tables.row_kinds import Kind, split_of
from runlake_ingest.runs.paths import stem_of, without_extension
from runlake_ingest.source import Source
from runlake_ingest.vocabulary import words
from runlake_ingest.vocabulary.keys import claim_of, parse
from runlake_ingest.vocabulary.outcomes import is_outcome
from runlake_ingest.vocabulary.words import spaced

_TENSORBOARD_DOWNLOAD = r"run[-_](?P<run>.*?)[-,_]tag[-_](?P<tag>.+?)(?: ?\(\d+\))?"
_RUN_AND_SPLIT = rf"(?i)(?P<run>.*?)(?:^|[-_.])(?P<split>{words.pattern(*words.SPLITS)})"
_LOG_NAME = r"^(?:metrics|progress|scalars)$|train(?:er)? ?(?:log|history|metrics|stats|curve)"


class FileName(NamedTuple):
    # The metric that a lone `value` column holds.
    key: str | None = None
    # The evaluation split that all rows are of.
    split: str | None = None
    # The run, where the name spells it out.
    run: str | None = None
    # Whether it is called what training logs are called.
    is_of_log: bool = False
    # Whether it is the history so far, saved with a checkpoint.
    is_checkpoint_copy: bool = False


def file_name(source: Source) -> FileName:
    stem = without_extension(source.name)
    download = re.fullmatch(_TENSORBOARD_DOWNLOAD, stem)
    if download:
        # Keras keeps a run's curves in the folders `train` and `validation`.
        divided = re.fullmatch(_RUN_AND_SPLIT, download["run"])
        run, split = divided.groups() if divided else (download["run"], "")
        return FileName(download["tag"], split_of(split)[1], run.strip("."))
    is_metric = is_outcome(stem) or closing_metric(stem) is not None
    is_of_log = re.search(_LOG_NAME, spaced(stem)) is not None
    is_copy = "history" in stem and re.search(r"/checkpoint-\d+$", source.folder) is not None
    return FileName(stem if is_metric else None, _split_in(stem, source), None, is_of_log, is_copy)


def closing_metric(stem: str) -> str | None:
    """The common name that ends a file's name: `lr` for `resnet_learning_rate`."""
    found = spaced(parse(stem).bare).split()
    claims = (claim_of("_".join(found[-count:])) for count in (2, 1))
    return next((claim[0] for claim in claims if claim), None)


def stem_without_metric(source: Source) -> str:
    """What tells the run of a one-metric file from others: `a` for `a_grad_norm.csv`."""
    name = re.sub(r"(?i)learning[-_ ]?rate|grad[-_ ]?norm", "", without_extension(source.name))
    found = re.split(r"[-_ ]", name)
    return stem_of("_".join(word for word in found if not is_outcome(word)))


def _split_in(stem: str, source: Source) -> str | None:
    found = [(split, word) for word in spaced(stem).split() if (split := words.split_named(word))]
    if not found:
        return None
    # Its columns may name splits although they are empty so far.
    names_splits = re.search(
        rf"(?i)\b(?:{words.pattern(*words.SPLITS)})[_/]", _names_in(source.head_text[:2000])
    )
    if names_splits or any(split_of(word)[0] == Kind.TRAIN for word in spaced(stem).split()):
        return None
    sure = (
        split
        for split, word in found
        if split not in ("test", "dev") or _names_a_split(word, source)
    )
    return next(sure, None)


def _names_in(head: str) -> str:
    """The keys of JSON, or the lines above a table's figures: a cell may be a path in `train/`."""
    keys = re.findall(r'"([^"\n]*)"\s*:', head)
    return " ".join(keys) or re.split(r"(?m)^(?=.*(?:^|[,;\t]) *-?\d*\.\d)", head, maxsplit=1)[0]


def _names_a_split(word: str, source: Source) -> bool:
    """`test_3.csv` is as often a trial run, unless `train_3.csv` or `3.csv` lies beside it."""
    if without_extension(source.name).lower() != word and not stem_of(source.name):
        return True  # test_metrics.csv
    if source.name == "test_error.tsv":
        return True  # CatBoost's
    own = plain_name(posixpath.basename(source.path))
    partners = [own.replace(word, training) for training in ("train", "learn")]
    partners.append(re.sub(rf"{word}[-_]|[-_.]{word}", "", own))
    return any(source.sibling(name) for name in partners if name != own)
