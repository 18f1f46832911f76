"""Reads a column of times. Whether the day or the month comes first is decided for the whole column."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

from dateutil import parser

from cockpit.decode.trace.cells import Cell
from cockpit.decode.trace.headings import unit_of
from cockpit.decode.trace.numbers import read_numbers

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d{1,2})?", re.ASCII)
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(?:[.,'\u2019 \u00a0\u202f]\d{3})+(?:[.,]\d+)?", re.ASCII)
_COMPACT_DATE = re.compile(r"20\d{6}(?:\d{4}|\d{6})?", re.ASCII)
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\b")
_YEAR_FIRST = re.compile(r"(\d{4})[./-](\d{1,2})[./-](\d{1,2})(?!\d)")
_CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?", re.IGNORECASE)
_EARLIEST_UNIX, _LATEST_UNIX = 1e8, 1e11
_SPREADSHEET_DAYS, _SPREADSHEET_1970 = (20_000, 80_000), 25_569
_NO_DATE = datetime(4, 1, 1)  # a leap year, which stands in where the text gives none


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text) or _GROUPED_NUMBER.fullmatch(text))


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text))


def is_unix_time(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and float(text.replace(",", ".")) >= _EARLIEST_UNIX


def is_date(text: str) -> bool:
    """True for a date or a time of day. dateutil alone would also accept "1.5" or "May"."""
    if len(text) > 60 or not (
        is_clock(text) or re.search(r"\d[T:/-]\w|\d\. ?\d+\.|[a-z]{3}.*\d{4}", text, re.I)
    ):
        return False
    return _moment(text, True) is not None or _moment(text, False) is not None


def read_times(cells: Sequence[Cell], heading: Cell, order: str, mark: str) -> tuple[list[float], bool]:
    """Gives the times in seconds, and whether they are dates.

    `order` is dmy or mdy. If it is empty, the column itself must show whether the day comes first.
    `mark` is the decimal mark to assume if the column shows none.
    """
    if all(is_number(cell.text) and not _COMPACT_DATE.fullmatch(cell.text) for cell in cells):
        numbers = read_numbers({cell: cell.text for cell in cells}, mark)
        return _from_numbers(list(numbers.values()), heading)
    day_first, sure = (order == "dmy", True) if order else _day_first(cells)
    moments: list[datetime] = []
    for cell in cells:
        moment = _moment(cell.text, day_first)
        if moment is None or (is_number(cell.text) and not _COMPACT_DATE.fullmatch(cell.text)):
            raise cell.error("is not a time like the others; write it like 2025-03-01T12:00:00Z")
        if moments and (moment.year == _NO_DATE.year) != (moments[0].year == _NO_DATE.year):
            raise cell.error(f"and line {cells[0].line} do not both give a whole date")
        moments.append(moment)
    seconds = [(moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() for moment in moments]
    dated = moments[0].year != _NO_DATE.year
    if not dated and seconds not in (sorted(seconds), sorted(seconds, reverse=True)):
        raise cells[0].error("has no whole date, and the rows are not in order; give each row its date")
    return seconds, dated and sure


def _from_numbers(numbers: list[float], heading: Cell) -> tuple[list[float], bool]:
    """Unix times and a spreadsheet's days are known by their size, since "hour" may head either of them."""
    ordered = sorted(numbers)
    middle = ordered[len(ordered) // 2]
    if middle >= _EARLIEST_UNIX and ordered[0] > middle / 2:  # A count from the start begins near zero.
        parts = next((n for n in (1, 1e3, 1e6) if middle / n < _LATEST_UNIX), 1e9)
        return [number / parts for number in numbers], middle / parts < _LATEST_UNIX
    low, high = _SPREADSHEET_DAYS
    if low < ordered[0] and ordered[-1] < high and any(0 < b - a < 0.5 for a, b in pairwise(ordered)):
        return [round((days - _SPREADSHEET_1970) * 86400) for days in numbers], True
    unit = unit_of(heading) or 1
    return [number * unit for number in numbers], ordered[0] * unit >= _EARLIEST_UNIX


def _day_first(cells: Sequence[Cell]) -> tuple[bool, bool]:
    """Says whether the day comes first, and whether that is certain.

    It need not be certain for a trace within one day, where the order changes no interval.
    """
    dates: dict[str, Cell] = {}
    for cell in cells:
        if match := _DAY_AND_MONTH.match(cell.text):
            if int(match[1]) > 12 or int(match[3]) > 12 or match[2] == ".":
                return int(match[3]) <= 12, True
            dates.setdefault(match[0], cell)
    if len(dates) > 1:
        raise next(iter(dates.values())).error(
            "may have the day or the month first; say which with --dates dmy or --dates mdy"
        )
    return False, not dates


def _moment(text: str, day_first: bool) -> datetime | None:
    if match := _DAY_AND_MONTH.match(text):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = match[4] if len(match[4]) == 4 else f"20{match[4]}"
        text = f"{year}-{month:0>2}-{day:0>2}{text[match.end() :]}"
    elif match := _YEAR_FIRST.match(text):
        text = f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}{text[match.end() :]}"
    with suppress(ValueError):
        if not is_number(text):
            return datetime.fromisoformat(text)
    with suppress(ValueError, OverflowError):
        if match:  # dateutil would quietly swap a month above 12 with the day
            datetime.fromisoformat(text[:10])
        text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)  # dateutil would turn the sign round, as POSIX does
        # A zone's bare name says no offset, so the times are taken as they stand.
        moment = parser.parse(text, default=_NO_DATE, tzinfos=lambda _, offset: offset or 0)
        moment.utcoffset()  # raises for one of a day or more
        return moment
    return None
