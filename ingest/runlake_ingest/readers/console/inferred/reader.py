"""Any text whose print statements repeat a training metric."""

import csv
import re

from runlake_ingest.errors import NotARun
from runlake_ingest.files import suffixes
from runlake_ingest.output import Output
from runlake_ingest.reader import Evidence, Reader
from runlake_ingest.source import HEAD_BYTES, Source
from runlake_ingest.text import numbers
from runlake_ingest.vocabulary import words

# Code and documents quote logs, but are none.
_NO_LOG = (
    rf"(?i)\.(?:{suffixes.SOURCE_CODE}|{suffixes.PERHAPS_SOURCE_CODE}|js\.(?:map|download)"
    r"|ipynb|sh|bash|sbatch|md|mdx|rmd|rst|tex|adoc|html?|xml|ya?ml|toml|ini|cfg|lock|patch|diff)"
    r"(?:\.(?:in|tp|tmpl|template|j2|jinja2?|orig|bak))?$"
    r"|^(?:readme|changelog|changes|license|makefile|dockerfile)(?:\.\w+)?$"
)
_LIST_OF_RECORDS = r'\s*\[\s*\{"[^\n]*\},\s*\{"'
_NAMED_NUMBER = rf"\s*[^\W\d][\w ]{{0,40}}[:= ] *{numbers.NUMBER}"
_MAILBOX = r"From \S+ +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) .*\n[\w-]+: "


def _claims(source: Source) -> bool:
    if re.search(_NO_LOG, source.name) or not source.is_text or source.head.startswith(b"%!PS"):
        return False
    return not _is_document(source.head_as_printed) and not _is_data(source.head_as_printed)


def _is_data(head: str) -> bool:
    """Tables and JSON lines have readers of their own. What those turn down is a dataset."""
    if head.startswith('{"') and "\n" not in head and not head.rstrip().endswith("}"):
        return True  # Its first record is still being written.
    lines = [line for line in head.split("\n", 20)[:-1] if line.strip()]
    if len(lines) < 2 or "\x1b" in head:
        return False
    if all(line.startswith('{"') and line.rstrip().endswith("}") for line in lines):
        return True
    titled = not re.search(r"\d\.\d|[:=] ?\d", lines[0])
    return titled and any(_is_table(lines, separator) for separator in ",;\t")


def _is_table(lines: list[str], separator: str) -> bool:
    """A quoted cell may hold separators and line ends, so the last row may be cut."""
    rows = list(csv.reader((line.replace("\r", "") for line in lines), delimiter=separator))
    widths = {len(row) for row in rows[: -1 if len(rows) < len(lines) else None]}
    if len(widths) != 1 or 1 in widths:
        return False
    # The cells of `iter=3, reward=0.5` name themselves, so the line above is no header.
    return not all(re.match(_NAMED_NUMBER, cell) for cell in rows[-1])


def _is_document(head: str) -> bool:
    if re.match(r"\s*\{\s*\"(?:cells|metadata|nbformat)\"|\s*[\[{]\s*\n\s+[\"{]", head):
        # A log may open with its settings as JSON; a JSON document never leaves the braces.
        return not re.search(r"\n[^\s\]}]", head.lstrip())
    if re.match(_MAILBOX, head) or re.match(_LIST_OF_RECORDS, head):
        return True
    headings = len(re.findall(r"\n\n#{1,3} [A-Z][^\n#]*\n", head))
    return headings >= 2 and "\n```" in head


def _says_nothing(source: Source) -> bool:
    """A short text without a line that a log would have, such as a dataset's label file."""
    from runlake_ingest.readers.console.inferred.scanning.scanner import may_report
    from runlake_ingest.readers.console.lines.cleaning import clean_head, is_bare_numbers

    if len(source.head) >= HEAD_BYTES or words.has(source.name, "of_curves"):
        return False
    return is_bare_numbers(source) or not may_report(source.shared(clean_head))


def _read(source: Source, out: Output) -> None:
    from runlake_ingest.readers.console.inferred.reading import NO_RUN, infer
    from runlake_ingest.readers.console.inferred.scanning.survey import sieve
    from runlake_ingest.readers.console.lines.cleaning import cleaned_ahead

    if _says_nothing(source):
        raise NotARun(NO_RUN)
    infer(cleaned_ahead(source, keep_redraws=True, sieve=sieve()), out, file_name=source.name)


READERS = [
    Reader(
        "inferred",
        "Home-made print statements, with the format worked out from the lines that repeat",
        Evidence.INFERRED,
        _claims,
        _read,
    )
]
