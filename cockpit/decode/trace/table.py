"""Finds the table in a file, and in the table its column of times and its column of loads."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from cockpit.decode.trace import times
from cockpit.decode.trace.cells import Cell
from cockpit.decode.trace.headings import names_time, names_unit_of_time
from cockpit.decode.trace.loads import is_load, is_missing, read_loads
from cockpit.model.errors import BadInput, unknown
from cockpit.model.record import record
from cockpit.model.text import clean, listing
from cockpit.model.trace import MOST_ROWS, Trace

_SEPARATORS = "\t;|, "  # on a tie the first wins, since a comma may be a decimal mark
_SAMPLED = 200
_SERIES_HEADING = re.compile(r"pod|instance|series|node|host|container|metric|name|label", re.IGNORECASE)
_ONE_SERIES = "Export their total, or give each a column of its own and add those up with --column all"
_MARKS = {"point": ".", "comma": ","}


@record
class Hints:
    """What the user has said, for a file that leaves it open."""

    columns: tuple[str, ...] = ()  # by heading or number; they are added up
    dates: str = ""  # dmy or mdy
    decimal: str = ""  # point or comma


class TableRow(NamedTuple):
    line: int
    texts: list[str]

    def cell(self, *columns: int) -> Cell:
        return Cell(self.line, " ".join(self.texts[c] for c in columns if c < len(self.texts)))


def parse_trace(text: str, name: str, hints: Hints) -> Trace:
    try:
        separator = max(_SEPARATORS, key=lambda candidate: _regularity(text, candidate))
        rows = list(islice(_rows(text, separator), MOST_ROWS + 1))
        if len(rows) > MOST_ROWS:
            raise BadInput(f"it has more than the limit of {MOST_ROWS:,} rows")
        time_columns = _time_columns(rows)
        heading, body, skipped = _split(rows, time_columns)
        mark = _MARKS.get(hints.decimal) or ("." if separator in ", " else "")
        cells = [row.cell(*time_columns) for row in body]
        moments, dated = times.read_times(cells, heading.cell(*time_columns), hints.dates, mark)
        if separator == ",":
            _require_no_split_numbers(heading, body)
        columns = _load_columns(heading, body, time_columns, hints.columns)
        parts = [read_loads([row.cell(column) for row in body], mark) for column in columns]
        loads = [_sum(values) for values in zip(*(values for values, _ in parts), strict=True)]
        _require_one_series(heading, body, moments, (*time_columns, *columns))
        by_time, repeated = _by_time(body, time_columns, moments, loads)
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{name}{',' if str(error).startswith('line') else ':'} {error}") from None
    trace = Trace.of(name, by_time.items(), dated)
    return replace(trace, unit=parts[0][1], skipped_lines=tuple(skipped), repeated_lines=tuple(repeated))


def _rows(text: str, separator: str) -> Iterator[TableRow]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        texts = [cell.strip() for cell in cells]
        if any(texts) and not (texts[0].startswith("#") and texts[0] != "#"):
            yield TableRow(reader.line_num, texts)


def _is_time(text: str) -> bool:
    return times.is_number(text) or times.is_date(text)


def _is_data(row: TableRow) -> bool:
    texts = row.texts[:20]
    usable = sum(is_load(text) or _is_time(text) for text in texts)
    return usable >= 2 and any(map(is_load, texts)) and any(map(_is_time, texts))


def _regularity(text: str, separator: str) -> int:
    """Counts how many of the first rows hold a time and a number, if they are split at this separator."""
    try:
        return sum(map(_is_data, islice(_rows(text[:1_000_000], separator), _SAMPLED)))
    except csv.Error:
        return 0


def _time_columns(rows: Sequence[TableRow]) -> tuple[int, ...]:
    """Finds the column of the times. It gives two columns if the date and the time of day stand apart."""
    sample = list(islice(filter(_is_data, rows[: 10 * _SAMPLED]), _SAMPLED))
    if not sample:
        raise BadInput("no row has a time and a load, like 2025-03-01T12:00:00Z,140")
    texts = sample[len(sample) // 2].texts
    for column, text in enumerate(texts):
        if times.is_date(text):
            apart = column + 1 < len(texts) and times.is_clock(texts[column + 1]) and ":" not in text
            return (column, column + 1) if apart else (column,)
    above = [row for row in rows[: 10 * _SAMPLED] if row.line < sample[0].line]
    # The row right above the data may hold only units, or be a damaged row of data.
    candidates = [row.texts for row in above[-2:] if any(map(_heads_times, row.texts))]
    headings = candidates[-1] if candidates else []
    named = (column for column, text in enumerate(headings) if names_time(text))
    numbers = [column for column, text in enumerate(texts) if times.is_number(text)]
    unix = (column for column in numbers if times.is_unix_time(texts[column]))
    counted = (column for column, text in enumerate(headings) if names_unit_of_time(text, headings))
    return (next((column for column in (*named, *unix, *counted) if column in numbers), numbers[0]),)


def _split(
    rows: Sequence[TableRow], time_columns: tuple[int, ...]
) -> tuple[TableRow, list[TableRow], list[int]]:
    """Gives the heading, the rows of data, and the numbers of the lines with no time, such as a total."""
    heading, skipped, begun = TableRow(0, []), [], False
    body: list[TableRow] = []
    for row in rows:
        when = row.cell(*time_columns).text
        begun = begun or _begins_the_data(row, time_columns)
        if not begun and not _is_time(when):
            if _has_only_a_damaged_time(row, heading, time_columns):
                skipped.append(row.line)
            else:
                heading, body, skipped = _merged_heading(heading, row), [], []  # A date above it was a title.
        elif not (begun or heading.texts):
            continue
        elif re.search(r"\d", when):
            body.append(row)
        elif row.texts != heading.texts:
            skipped.append(row.line)
    return heading, body, skipped


def _merged_heading(upper: TableRow, lower: TableRow) -> TableRow:
    """A second row of headings, such as one of units, keeps the heading of the times if it gives none."""
    if len(upper.texts) != len(lower.texts) or not all(upper.texts):
        return lower
    pairs = zip(upper.texts, lower.texts, strict=True)
    texts = [above if is_missing(below) and _heads_times(above) else below for above, below in pairs]
    return TableRow(lower.line, texts)


def _heads_times(text: str) -> bool:
    return names_time(text) or names_unit_of_time(text, ())


def _has_only_a_damaged_time(row: TableRow, heading: TableRow, time_columns: tuple[int, ...]) -> bool:
    """True for a row of loads that stands under the heading, and so must not be taken for a new one."""
    others = [text for column, text in enumerate(row.texts) if column not in time_columns]
    if len(row.texts) != len(heading.texts) or not all(map(is_load, others)):
        return False
    return _heads_times(heading.cell(*time_columns).text) and not _heads_times(row.cell(*time_columns).text)


def _begins_the_data(row: TableRow, time_columns: tuple[int, ...]) -> bool:
    """True for a row of data. A damaged one counts too, so that it is refused and not taken for a title."""
    when = row.cell(*time_columns).text
    others = [text for column, text in enumerate(row.texts) if column not in time_columns]
    if _is_time(when):
        return not all(map(is_missing, others))
    return when[:1].isdigit() and any(map(is_load, others))


def _load_columns(
    heading: TableRow, body: Sequence[TableRow], time_columns: tuple[int, ...], wanted: Sequence[str]
) -> list[int]:
    sample = body[:: max(1, len(body) // _SAMPLED)]
    found = {}
    for column in range(max(len(row.texts) for row in sample)):
        texts = [text for row in sample if not is_missing(text := row.cell(column).text)]
        if column not in time_columns and texts and 2 * sum(map(is_load, texts)) >= len(texts):
            found[column] = clean(heading.cell(column).text, 80)
    if wanted:
        return sorted({column for name in wanted for column in _named(name, found)})
    if len(found) > 1 and not found.get(0, "x").strip("#"):
        del found[0]  # the row numbers of a data frame
    if not found:
        raise BadInput("no column beside the times holds numbers")
    if len(found) > 1:
        names = listing((f'"{name}"' if name else column + 1 for column, name in found.items()), 8)
        raise BadInput(
            f"the columns {names} all hold numbers. Choose the load with --column NAME, "
            "or add them up with --column all"
        )
    return list(found)


def _named(name: str, found: dict[int, str]) -> list[int]:
    by_heading = [column for column, text in found.items() if text.casefold() == name.casefold()]
    by_number = [column for column in found if name in ("all", str(column + 1))]
    if not (by_heading or by_number):
        raise unknown("column of numbers", name, (text or str(c + 1) for c, text in found.items()))
    return by_heading or by_number


def _sum(values: Sequence[float | None]) -> float | None:
    """Adds up the cells that have a value, since a Pod's column is empty while that Pod does not exist."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _require_no_split_numbers(heading: TableRow, body: Sequence[TableRow]) -> None:
    """Refuses a row in which an unquoted number such as 1,234 has been split, and would be read as 1."""
    width = len(heading.texts)
    if width < 2:
        ((width, _),) = Counter(len(row.texts) for row in body).most_common(1)
    for row in body:
        if len(row.texts) > width and row.texts[width][:1].isdigit():
            raise Cell(row.line, ",".join(row.texts)).error(
                "has more columns than the others; a number with a comma in it needs quotes"
            )


def _require_one_series(
    heading: TableRow, body: Sequence[TableRow], moments: list[float], used: Sequence[int]
) -> None:
    """Refuses a table with a row for each Pod, even where no two Pods were sampled at the same time."""
    for column, title in enumerate(heading.texts):
        if column in used or not _SERIES_HEADING.search(title):
            continue
        names = [row.cell(column) for _, row in sorted(zip(moments, body, strict=True))]
        if all(is_load(name.text) for name in names):
            continue  # The column holds a figure, such as the number of Pods.
        ended = set()
        for before, name in pairwise(name for name in names if name.text):
            if name.text in ended:
                raise name.error(f'and "{clean(before.text, 60)}" are separate series. {_ONE_SERIES}')
            if name.text != before.text:
                ended.add(before.text)


def _by_time(
    body: Sequence[TableRow], time_columns: tuple[int, ...], moments: list[float], loads: list[float | None]
) -> tuple[dict[float, float | None], list[int]]:
    """Gives the load at each time, and the lines that were left out as exact copies of an earlier one.

    Exports that overlap have such copies. Any other second row for one time belongs to a second series.
    """
    found: dict[float, float | None] = {}
    rows: dict[float, TableRow] = {}
    repeated = []
    is_always_repeated = all(len(list(same)) > 1 for _, same in groupby(moments))
    for row, at, load in zip(body, moments, loads, strict=True):
        if found.get(at) is None:
            found[at], rows[at] = load, row
        elif load is None:
            continue
        elif row.texts == rows[at].texts and not is_always_repeated:
            repeated.append(row.line)
        else:
            raise row.cell(*time_columns).error(
                f"is also on line {rows[at].line}, so the file seems to hold several series. {_ONE_SERIES}. "
                "If it is one series, export it with seconds in its times, and in UTC if the clocks went back"
            )
    return found, repeated
