"""Defines the styles, and lays text out in lines and tables."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import TypeVar

from rich.console import Console
from rich.text import Text

from cockpit.model.record import record

T = TypeVar("T")

GOOD, WARN, BAD, ACCENT, FAINT = "green", "yellow", "red", "cyan", "dim"
_BLOCKS = " ▁▂▃▄▅▆▇█"
_WRAPPER = Console()


def line(*parts: str | Text | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True)


class _Continued(Text):
    """A line whose sentence goes on in the next."""


def wrapped(text: str | Text, width: int, style: str = "", lead: str = "") -> list[Text]:
    """Wraps a sentence to the width. `lead` begins the first line, and the others are indented to match."""
    body = Text(text, style) if isinstance(text, str) else text
    room = max(width - len(lead), 10)
    fits = body.cell_len <= room and "\n" not in body.plain
    rows = [body] if fits else body.wrap(_WRAPPER, room, no_wrap=False)
    return [
        (Text if n == len(rows) - 1 else _Continued).assemble(
            (" " * len(lead) if n else lead, style), row, no_wrap=True
        )
        for n, row in enumerate(rows)
    ]


def cut(lines: Sequence[Text], most: int) -> list[Text]:
    """Keeps the first lines, and adds an ellipsis if that breaks a sentence off."""
    kept = list(lines[: max(0, most)])
    if kept and isinstance(kept[-1], _Continued):
        kept[-1] = line(kept[-1])
        kept[-1].rstrip()
        kept[-1].append("…")
    return kept


def whole_sentences(lines: Sequence[Text], most: int) -> list[Text]:
    kept = list(lines[: max(0, most)])
    while kept and isinstance(kept[-1], _Continued):
        kept.pop()
    return kept


def flowed(entries: Iterable[Text], width: int, gap: str = "  ") -> list[Text]:
    """Sets the entries side by side, on as many lines as it takes to break none of them."""
    lines = [line()]
    for entry in entries:
        if lines[-1] and lines[-1].cell_len + len(gap) + entry.cell_len > width:
            lines.append(line())
        lines[-1].append(gap if lines[-1] else "").append_text(entry)
    return lines


def fitted(text: Text, width: int) -> Text:
    """Returns a copy that is cut or padded to exactly this width."""
    copy = line(text)
    copy.truncate(width, overflow="ellipsis", pad=True)
    return copy


def side_by_side(columns: Sequence[Sequence[Text]], width: int, gap: int) -> list[Text]:
    """Each column but the last is given this width."""
    return [
        line(*(line(fitted(cell, width), " " * gap) for cell in cells[:-1]), cells[-1])
        for cells in zip_longest(*columns, fillvalue=Text())
    ]


def notes(texts: Iterable[str], width: int, style: str = WARN, lead: str = "! ") -> list[Text]:
    return [row for text in texts for row in wrapped(text, width, style, lead)]


def heading(text: str) -> list[Text]:
    return [Text(), Text(text, "bold")]


def short(name: str, width: int) -> str:
    """Shortens a name in the middle, since its end is what tells it from its siblings."""
    if len(name) <= width:
        return name
    tail = max(6, (width - 1) * 2 // 3)
    return f"{name[: max(0, width - tail - 1)]}…{name[-tail:]}"


def table(rows: Sequence[Sequence[str | Text]], gap: int = 2) -> list[Text]:
    cells = [[Text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    return [_joined(row, widths, gap) for row in cells]


def wrapped_table(rows: Sequence[Sequence[str | Text]], width: int) -> list[Text]:
    """The last column is wrapped, so that no row is wider than `width`."""
    starts = table([row[:-1] for row in rows])
    indent = max(start.cell_len for start in starts) + 2
    lines = []
    for start, row in zip(starts, rows, strict=True):
        first, *rest = wrapped(row[-1], width, lead=" " * indent)
        lines += [line(start, first[start.cell_len :]), *rest]
    return lines


def _joined(cells: Sequence[Text], widths: Sequence[int], gap: int) -> Text:
    text = line()
    for cell, width in zip(cells, widths, strict=False):
        if width:
            text.append_text(cell).append(" " * (width - cell.cell_len + gap))
    text.rstrip()
    return text


@record
class Column:
    heading: str
    cells: Sequence[Text]
    goes: int = 0  # where the table is too wide, the highest goes first; 0 always stays


def fitted_table(
    columns: Sequence[Column], width: int, endings: Mapping[int, tuple[int, Text]] | None = None
) -> list[Text]:
    """Lays out a table with a heading, and drops columns until it fits the width.

    `endings` maps a row to a number of cells to keep, and to a text that replaces the row's other cells.
    """
    sized = [(c, max(len(c.heading), *(cell.cell_len for cell in c.cells))) for c in columns if any(c.cells)]
    while sum(size + 2 for _, size in sized) - 2 > width and (last := max(c.goes for c, _ in sized)):
        sized = [(column, size) for column, size in sized if column.goes != last]
    rows = [
        header(*(c.heading for c, _ in sized)),
        *map(list, zip(*(c.cells for c, _ in sized), strict=True)),
    ]
    for row, (kept, ending) in (endings or {}).items():
        rows[row + 1][kept:] = [ending]
    widths = [size for _, size in sized]
    return [_joined(row, [*widths, 1], 2) for row in rows]


def meter(share: float, width: int, style: str) -> Text:
    filled = min(width, max(1, round(share * width))) if share > 0 else 0
    return line(("■" * filled, style), ("·" * (width - filled), FAINT))


def header(*names: str) -> list[Text]:
    return [Text(name, FAINT) for name in names]


def window(items: Sequence[T], size: int, around: int) -> Sequence[T]:
    start = max(0, min(around - size // 2, len(items) - size))
    return items[start : start + size]


def block(eighths: float) -> str:
    return _BLOCKS[max(0, min(8, round(eighths)))]
