"""A file that was copied from a web page, without the page: its chrome, gutter and table bars."""

import re
from functools import cache

from runlake_ingest.text.search import is_in_any_line

_SIZE = r"[\d.,]+ ?(?:[kKMG]i?B|B|[Bb]ytes)"
# Lines above a file that only a page has.
_HEADER = (
    r"Skip to content|Navigation Menu|File metadata and controls|Copy download link"
    r"|Learn more about bidirectional Unicode characters|Show hidden characters|Download raw file"
    r"|This file contains (?:hidden or )?bidirectional Unicode text .*|Copy raw (?:file|contents)"
    r"|Save \S+ to your computer and use it in GitHub Desktop\.|No views yet"
    r"|Instantly share code, notes, and snippets\.|Not a member of Pastebin yet\?.*"
    rf"|[\d,]+ lines \([\d,]+ s?loc\)(?: ·)? {_SIZE}|[\d,]+ lines {_SIZE}(?: [\w ]{{1,20}})?"
    r"|Raw (?:Permalink )?(?:Normal View |Blame )+(?:History|Edit)|Find file Blame.{0,30}"
    r"|raw (?:Copy download link )?history blame.{0,60}|raw download clone embed print report"
    rf"|\w+ {_SIZE} \| .{{1,40}} \| \d+ \d+|Copy file contents|Open raw|Open in Web IDE"
    r"|(?:Ubuntu|Debian) Pastebin|Paste from .{1,60} at .{1,60}|Download as text"
)
# Buttons and labels. Any one of them could be a line of a log.
_LABEL = (
    rf"[\d,]+ lines|{_SIZE}|(?i:raw|blame|history|permalink|code|copy|download|edit|delete|safe"
    r"|contribute|no virus|views|created|embed|clone|print|report|breadcrumbs|latest commit|top"
    r"|copy path|copy permalink|download zip|normal view|escape|unescape|executable file|json|yaml"
    r"|toml|csv|plaintext|plain text|text|shell|bash|sign in|sign up|star|fork|advertisement"
    r"|find file|replace|preview|view raw)"
)
# For RE2, which rules out most files in one search.
_ANY_OF_HEADER = rf"^\W*(?:{_HEADER}|{_LABEL})\W*$".replace(r"\w", r"\S")
_FILE_LABELS = {"raw", "blame", "permalink", "copy path", "view raw", "embed", " lines"}
_FOOTER = (
    r"Sign up for free(?: to join this conversation on GitHub\..*)?|Already have an account\?.*"
    r"|to join this conversation on GitHub\.|Sign in to comment|Footer(?: navigation)?"
    r"|© \d{4} GitHub, Inc\.|You can[’']t perform that action at this time\."
    r"|Powered by (?:Gitea|Forgejo).*"
    r"|Add Comment|Please, Sign In to add comment|Public Pastes|RAW Paste Data"
    r"|Reference in [Nn]ew [Ii]ssue.*|View [Gg]it [Bb]lame.*|Copy [Pp]ermalink"
    r"|(?:view raw )?\S+ hosted with ❤ by GitHub"
)
# After one of these, nothing is the user's.
_PAGE_END = r"Footer|© \d{4} GitHub, Inc\.|Powered by (?:Gitea|Forgejo).*|Public Pastes"
_DATA = (
    r"""[\w"'] ?[=:] ?[-+]?\d*\.\d|^\s*[{\[]|^[-\d.]+[,\t][-\d.]|\bloss\b.{0,5}\d"""
    r"|^[\d. -]*+[a-z_]++(?:: |=)\S+$"
)
# A code block from an issue or a chat.
_FENCE = r"```\w{0,12}"
_HEADER_LINES = 300
_GAP_LINES = 2
_TITLE_LINES = 12
_LINE = 400


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def looks_like_page(head_text: str) -> bool:
    lines = _lines(head_text[:16_384], _HEADER_LINES)
    may_have_header = is_in_any_line("\n".join(lines), _ANY_OF_HEADER)
    if (may_have_header and _header_end(lines)) or _is(_FENCE, lines[0]):
        return True
    # With no chrome to go by, only layouts that no program prints count.
    if _one_cell_to_a_line(lines) or _rows_end_in_empty_cell(lines[:-1]):
        return True
    # cgit and GitHub put all the numbers first.
    if column := re.match(r"\s*+1\r?\n2\r?\n3\r?\n(?>\d++\r?\n)*+(?=[^\n]*[A-Za-z{\[])", head_text):
        numbers = column[0].split()
        return len(numbers) >= 5 and numbers[-1] == str(len(numbers))
    return _numbered_document(lines)


def is_code_block(head_text: str) -> bool:
    """Whether it opens with a fence, and so with nothing of a page."""
    return _is(_FENCE, _lines(head_text[:_LINE], 1)[0])


def strip_page(text: str) -> str:
    """The file on the page, then any text below it, such as comments."""
    lines = _lines(text)
    header_end = _header_end(lines[:_HEADER_LINES])
    is_paste = any("Pastebin" in line or "| None |" in line for line in lines[:header_end])
    lines = lines[header_end:]
    if lines and _is(_FENCE, lines[0]):
        lines = [line for line in lines if not _is(_FENCE, line)]
    elif _one_cell_to_a_line(lines[:_HEADER_LINES]):
        lines = [line for line in lines if line.strip() not in ("|", "||")]
    elif is_paste and all(line.startswith("- ") for line in lines[:3]):
        lines = [line.removeprefix("- ") for line in lines]  # its numbered list, as bullets
    else:
        lines = _without_gutter(_without_bars(lines))
    kept = []
    for line in lines:
        if not _is(_FOOTER, line) and not _is(_HEADER, line):
            kept.append(line)
        elif _is(_PAGE_END, line):
            break
    while kept and (not kept[-1].strip() or _is(_LABEL, kept[-1])):
        kept.pop()
    # A page shows its last line whole.
    return "\n".join(kept) + "\n"


def _lines(text: str, most: int = -1) -> list[str]:
    lines = text.replace("\r\n", "\n").replace("\xa0", " ").split("\n", most)
    return lines if most < 0 else lines[:most]


def _is(pattern: str, line: str) -> bool:
    return len(line) < _LINE and _compiled(pattern).fullmatch(line.strip()) is not None


def _header_end(lines: list[str]) -> int:
    """How many lines at the start are the page's; 0 if there is no sign of one."""
    end = data = gap = 0
    sure = False
    labels: set[str] = set()
    for index, line in enumerate(lines):
        if _is(_HEADER, line):
            sure, end, gap = True, index + 1, 0
        elif _is(_LABEL, line):
            # Further down, a label may just as well be below a short file.
            if not sure or gap <= _GAP_LINES:
                labels.add(re.sub(r"[\d.,]+", "", line.strip().lower()))
                sure |= len(labels) >= 3 and not labels.isdisjoint(_FILE_LABELS)
                end, gap = index + 1, 0
        elif line.strip():
            gap += 1
            data += bool(_compiled(_DATA).search(line[:_LINE]))
            in_file = line.strip() in ("|", "{") or line.startswith("| ")
            if data >= 3 or in_file or _is(_FOOTER, line):
                break
    if not sure:
        return 0
    while end < len(lines) and not lines[end].strip():
        end += 1
    return end


def _one_cell_to_a_line(lines: list[str]) -> bool:
    """Each line of the file stands between lines that hold only bars."""
    marks = [line.strip() for line in lines]
    return marks.count("||") >= 2 and marks.count("|") >= 2 * marks.count("||")


def _rows_end_in_empty_cell(lines: list[str]) -> bool:
    if not all(line.rstrip().endswith(" | |") for line in lines if line.strip()):
        return False
    rows = [line for line in lines if line.strip()]
    return len(rows) >= 3 and not any(_is(r"[-|:+= ]*--[-|:+= ]*", row) for row in rows)


def _numbered_document(lines: list[str]) -> bool:
    """JSON or YAML behind line numbers. A log or table may well number its own lines."""
    if not lines[0].lstrip().startswith("1") or len(lines) < 4:
        return False
    file, used = _numbered_lines(lines, 0)
    if used < len(lines) - 1 or not file:
        return False
    if file[0].strip() in ("{", "["):
        return True
    keys = [
        found[1] for line in file if (found := re.match(r"\s*([A-Za-z_][\w.-]*):(?: |$)", line))
    ]
    return len(set(keys)) >= max(3, 0.6 * len(file))


def _without_bars(lines: list[str]) -> list[str]:
    """Rows such as `| text | |`, `text | |`, `| | text |` and `| 12 | text |`."""
    rows = [line.rstrip() for line in lines[:50] if line.strip()]
    rule = r"\|? ?-{3,} ?(?:\| ?-{3,} ?)*\|?"
    rows = [row for row in rows if not _is(rule, row)][:3]
    if rows and all(row.endswith("| |") for row in rows[:-1] or rows):
        opened = rows[0].startswith("| ")
        row = r"\| (.*?) ?\|(?: \|)?" if opened else r"(.*?) ?\| \|"
    elif rows and all(re.match(r"\| (?:\d+ )?\| .*\|$", row) for row in rows):
        row = r"\| (?:\d+ )?\| ?(.*?) ?\|"
    else:
        return lines
    cells = []
    in_table = True
    for line in lines:
        if in_table and _is(rule, line):
            continue
        found = _compiled(row).fullmatch(line.rstrip())
        # The last row has no empty cell after it, so one bar counts only straight after a row.
        if found and (in_table or line.rstrip().endswith("| |")):
            cells.append("" if found[1] == "|" else found[1].replace("\\|", "|"))
        else:
            found = None
            cells.append(line.removesuffix(" |") if in_table else line)
        in_table = bool(found) or (in_table and not line.strip())
    return cells


def _without_gutter(lines: list[str]) -> list[str]:
    for start, line in enumerate(lines[:_TITLE_LINES]):
        if not line.lstrip().startswith("1"):
            continue
        column = 0
        while start + column < len(lines) and lines[start + column].strip() == str(column + 1):
            column += 1
        if column >= 3:  # all the numbers first, then all the lines
            return lines[start + column :]
        if line.strip() == "1":
            file, end = _alternating_lines(lines, start)
        else:
            file, end = _numbered_lines(lines, start)
            # Numbers that start below a header are the first column of a table.
            if start and all(re.match(r"[,;|\s]*[-+.\d]", line) for line in file[:3]):
                return lines
        if len(file) >= 3:
            return file + lines[end:]
    return lines


def _alternating_lines(lines: list[str], start: int) -> tuple[list[str], int]:
    """Each number on a line of its own, above the line that it counts."""
    file: list[str] = []
    index = start
    while index < len(lines) and lines[index].strip() == str(len(file) + 1):
        following = str(len(file) + 2)
        index += 1
        while index < len(lines) and not lines[index].strip():
            index += 1
        if index == len(lines) or lines[index].strip() == following:
            file.append("")
            continue
        file.append(lines[index])
        index += 1
        while index < len(lines) and not lines[index].strip():
            index += 1
    return file, index


def _numbered_lines(lines: list[str], start: int) -> tuple[list[str], int]:
    """Lines that begin with 1, 2, 3 and so on, without those numbers; and where they end."""
    file: list[str] = []
    end = start
    for index in range(start, len(lines)):
        line, number = lines[index].lstrip(" "), str(len(file) + 1)
        if line.startswith(number):
            file.append(line[len(number) :])
            end = index + 1
        elif line.strip():
            break
    for separator in (". ", " | ", ": ", "\t", " "):
        filled = [line for line in file if line.strip() != separator.strip()]
        if all(line.startswith(separator) for line in filled):
            return [line[len(separator) :] for line in file], end
    return file, end
