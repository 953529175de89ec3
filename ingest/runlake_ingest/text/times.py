"""Dates and times as seconds since 1970. A time without a zone is taken as UTC."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runlake_ingest.text.strings import offsets

Seconds = NDArray[np.float64]

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
# For RE2: how loggers write a day, a time of day, and both.
DAY = (
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d\d[-/]\d\d|\d{8}|[IWE]\d{4}(?:\d{4})?"
    rf"|(?:[A-Z][a-z]{{2}},? )?(?:{_MONTH}[ /-]+\d\d?|\d\d?[ /-]{_MONTH})(?:,?[ /-]\d{{4}})?)"
)
CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d+)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| [A-Z]{2}T| UTC)?"
STAMP = (
    rf"(?:[A-Z][a-z]{{2}} {_MONTH} +\d\d? {CLOCK} \d{{4}}|(?:{DAY}[ T_,-]+)?{CLOCK}"
    r"|\d{4}[-/]\d\d[-/]\d\d(?:[ T_-]\d\d[:_-]\d\d(?:[_-]\d\d)?)?)"
)
YEAR_FIRST = r"[12]\d{3}[-/][01]\d[-/][0-3]\d[ T_-]\d\d:\d\d:\d\d"

_LINE_START = r"^\W{0,2}(?:[A-Z]{4,7}\W{1,3})?(?:[A-Z][a-z]{2},? )??"
_YEAR_LAST = (
    rf"{_LINE_START}(?P<day>(?:{_MONTH}[ /-]+\d\d?,?|\d\d?[ /-]{_MONTH},?|\d\d?[-/.]\d\d?)"
    r"[ /.-][12]\d{3})[ T:,_-]+(?P<hour>\d\d?)(?P<rest>:\d\d:\d\d.{0,20})|$"
)
_CTIME = rf"{_LINE_START}({_MONTH} +\d\d?) (\d\d:\d\d:\d\d) ([12]\d{{3}})\b"
_HAS_YEAR_LAST = r".{0,25}?(?:\w,?[ /.-][12]\d{3}\D{1,3}\d\d?:\d\d:|:\d\d:\d\d [12]\d{3}\b)"
_SAMPLE_LINES = 20

_WIDTH = len("2024-01-31 23:59:59.123456")
_AFTER_SECONDS = (
    r"^.{19}(?:[.,]\d+)? ?(?:(?P<half>[AaPp])[Mm]\b ?)?"
    r"(?:(?P<sign>[+-])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d)\b)?"
)
_HAS_MORE = r"^.{19}(?:[.,]\d+)? ?(?:[AaPp][Mm]\b|[+-][01]\d:?[0-5]\d\b)"
_TIME_OF_DAY = re.compile(
    r"(?i)(?:(?<![\d:])|(?<=:\d{4}:))(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([ap]m)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([-+])(\d\d):?(\d\d)?)?"
)
_IN_FILE_NAME = r"^(\d{4})-?(\d\d)-?(\d\d)[-_T ](\d\d)[-_]?(\d\d)[-_]?(\d\d(?:\.\d+)?)$"
# The years 2001 to 2100: as seconds since 1970, and as a spreadsheet's days since 1900.
_UNIX, _SERIAL = (1e9, 4.1e9), (36_892, 73_051)
_SERIAL_OF_1970 = 25_569
_DAY_SECONDS = 86_400
_MOST_MISSES = 50


class Times(NamedTuple):
    # NaN for a cell that is no time; None if none is.
    seconds: Seconds | None = None
    # The days read as well with the day first as with the month first, so there are no seconds.
    is_ambiguous: bool = False
    # More cells could show that the days mean something else.
    is_provisional: bool = False


def in_text(text: object) -> float | None:
    found = _spelled_out([str(text)]).seconds
    return None if found is None else float(found[0])


def in_cells(cells: pa.Array) -> Times:
    if not cells.null_count and pc.all(pc.match_substring_regex(cells, f"^{YEAR_FIRST}")).as_py():
        return Times(year_first(cells))
    encoded = cells.dictionary_encode()
    found = _spelled_out(encoded.dictionary.to_pylist())
    if found.seconds is None:
        return found
    return found._replace(seconds=pa.array(found.seconds).take(encoded.indices).to_numpy(False))


def in_numbers(values: Seconds, sample: float, *, are_dates: bool = False) -> Seconds | None:
    """Seconds to nanoseconds since 1970 or a spreadsheet's days."""
    if per_second := _per_second(sample):
        return values / per_second
    return in_serials(values, are_dates=are_dates)


def in_number(value: object) -> float | None:
    """Seconds, if it is a time since 1970 in seconds to nanoseconds."""
    if isinstance(value, int | float) and (per_second := _per_second(value)):
        return value / per_second
    return None


def _per_second(time: float) -> float | None:
    units = (1, 1e3, 1e6, 1e9)
    return next((unit for unit in units if _UNIX[0] * unit <= time <= _UNIX[1] * unit), None)


def in_milliseconds(values: Any) -> Any:
    """For a tracker's field that its user may have filled with seconds. For arrays too."""
    return values / np.where((values >= _UNIX[0]) & (values <= _UNIX[1]), 1, 1000)


def in_serials(values: Seconds, *, are_dates: bool) -> Seconds | None:
    """A spreadsheet's days. Unless called dates, they could be a duration, and must show
    themselves by long fractions that make whole seconds."""
    days = values[~np.isnan(values)]
    if not len(days) or not _SERIAL[0] <= days[0] <= _SERIAL[1]:
        return None
    seconds = np.round((values - _SERIAL_OF_1970) * _DAY_SECONDS, 4)
    is_whole = not (seconds[~np.isnan(values)] % 1).any() if np.isfinite(days).all() else False
    return seconds.round(3) if are_dates or (is_whole and (days.round(6) != days).any()) else None


def year_first(stamps: pa.StringArray) -> Seconds:
    """For texts that begin like `YEAR_FIRST`, as every line of a long log may. NaN for no day."""
    data = np.frombuffer(stamps.buffers()[2], np.uint8)
    starts, lengths = offsets(stamps)[:-1], np.diff(offsets(stamps))
    characters = np.take(data, starts + np.arange(_WIDTH, dtype=np.int32)[:, None], mode="clip")
    digits = characters - np.uint8(ord("0"))

    def number(at: int) -> NDArray[np.int64]:
        return np.asarray(digits[at].astype(np.int64) * 10 + digits[at + 1])

    century, month, day = number(0), number(5), number(8)
    months = (century * 100 + number(2) - 1970) * 12 + month - 1
    days = months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) + day - 1
    seconds = days * 86400.0 + number(11) * 3600 + number(14) * 60 + number(17)
    fraction = np.zeros(len(stamps))
    going = (characters[19] == ord(".")) | (characters[19] == ord(","))
    for place in range(20, _WIDTH):
        going &= (digits[place] < 10) & (lengths > place)
        fraction += going * digits[place] * 10.0 ** (19 - place)
    seconds += fraction
    if pc.match_substring_regex(stamps, _HAS_MORE).true_count:
        half, sign, *zone = pc.extract_regex(stamps, _AFTER_SECONDS).flatten()
        hours, minutes = (pc.utf8_lpad(part, 1, "0").cast(pa.int64()).to_numpy() for part in zone)
        halves = pc.utf8_lower(half).to_numpy(False)
        seconds += _shift(number(11), halves, sign.to_numpy(False), hours, minutes)
    is_day = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return np.where(is_day & (century >= 10) & (century < 30), seconds, np.nan)


def year_last(lines: pa.StringArray) -> Seconds | None:
    """The times with which lines begin, if a month's name or the days show which is the month."""
    sample = lines[:: 1 + len(lines) // _SAMPLE_LINES].to_pylist()
    if not any(text.count(":", 0, 45) > 1 and re.match(_HAS_YEAR_LAST, text) for text in sample):
        return None
    lines = pc.replace_substring_regex(lines, _CTIME, r"\1 \3 \2 |")
    day, hour, rest = pc.extract_regex(lines, _YEAR_LAST).flatten()
    dated = pc.not_equal(day, "")
    days = in_cells(day.filter(dated)).seconds if dated.true_count else None
    if days is None:
        return None
    clocks = pc.binary_join_element_wise("1970-01-01 ", pc.utf8_lpad(hour, 2, "0"), rest, "")
    found = np.full(len(lines), np.nan)
    found[dated.to_numpy(False)] = days + year_first(clocks.filter(dated))
    return found


def _shift(hour: Any, half: Any, sign: Any, zone_hours: Any, zone_minutes: Any) -> Any:
    """The seconds that AM or PM and a zone add, for one time or for arrays."""
    hours = 12 * ((half == "p") & (hour < 12)) - 12 * ((half == "a") & (hour == 12))
    return hours * 3600 + (2 * (sign == "-") - 1) * (zone_hours * 3600 + zone_minutes * 60)


def _spelled_out(texts: list[str]) -> Times:
    if not texts:
        return Times()
    days, clocks = zip(*map(_day_and_clock, texts), strict=True)
    readings = [_read_days(frozenset(days), day_first) for day_first in (False, True)]
    best = max(readings, key=len)
    if len(readings[0]) == len(readings[1]) and readings[0] != readings[1]:
        return Times(is_ambiguous=True, is_provisional=True)
    if not best:
        return Times()
    seconds = np.array([best.get(day, np.nan) for day in days]) + clocks
    return Times(seconds, is_provisional=not re.match(r"\d{4}", days[0]))


def _day_and_clock(text: str) -> tuple[str, float]:
    """Days are few and slow to read, and times of day are many and quick."""
    text = re.sub(_IN_FILE_NAME, r"\1-\2-\3 \4:\5:\6", normalize("NFKC", text[:100]))
    seconds = 0.0
    if clock := _TIME_OF_DAY.search(text):
        hour, minute, second, half, sign, *zone = clock.groups("")
        seconds = int(hour) * 3600 + int(minute) * 60 + float(second.replace(",", ".") or 0)
        seconds += _shift(int(hour), half[:1].lower(), sign, *(int(part or 0) for part in zone))
        text = f"{text[: clock.start()].removesuffix('T')} {text[clock.end() :]}"
    parts = re.findall(r"\d+|[^\W\d_]{3,}", text)
    return " ".join(parts[:4] if parts[:1] and parts[0].isalpha() else parts[:3]), seconds


# Times that are read one by one mostly fall on the same day.
@lru_cache(maxsize=16)
def _read_days(days: frozenset[str], day_first: bool) -> dict[str, float]:
    from dateutil import parser

    read: dict[str, float] = {}
    for tried, day in enumerate(days):
        parts = day.split()
        if tried - len(read) > _MOST_MISSES or len(parts) < 3:
            continue
        is_year_first = len(parts[0]) == 4 and parts[0].isdigit()
        try:
            # With two defaults, a part that is missing shows.
            one, other = (
                parser.parse(day, default=default, dayfirst=day_first and not is_year_first)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
        except (ValueError, OverflowError):
            continue
        # The parser swaps day and month where the order that it was given is impossible.
        in_order = is_year_first or not all(map(str.isdigit, parts))
        if one == other and (in_order or int(parts[0]) == (one.day if day_first else one.month)):
            read[day] = one.replace(tzinfo=UTC).timestamp()
    return read
