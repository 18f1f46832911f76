"""Styles, and the tools that lay text out in lines."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.text import Text

T = TypeVar("T")

GOOD, WARN, BAD, ACCENT, FAINT = "green", "yellow", "red", "cyan", "dim"
_BLOCKS = " ▁▂▃▄▅▆▇█"
_WRAPPER = Console()


def line(*parts: str | Text | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True)


def wrapped(text: str | Text, width: int, style: str = "", lead: str = "") -> list[Text]:
    """A sentence over as many lines as it needs, hanging from `lead`."""
    body = Text(text, style) if isinstance(text, str) else text
    room = max(width - len(lead), 10)
    fits = body.cell_len <= room and "\n" not in body.plain
    rows = [body] if fits else body.wrap(_WRAPPER, room, no_wrap=False)
    return [line((lead if not n else " " * len(lead), style), row) for n, row in enumerate(rows)]


def notes(texts: Iterable[str], width: int, style: str = WARN, lead: str = "! ") -> list[Text]:
    return [row for text in texts for row in wrapped(text, width, style, lead)]


def heading(text: str) -> list[Text]:
    return [Text(), Text(text, "bold")]


def short(name: str, width: int) -> str:
    """Cuts from the middle: the end of a name is what tells it from its siblings."""
    if len(name) <= width:
        return name
    tail = max(6, (width - 1) * 2 // 3)
    return f"{name[: max(0, width - tail - 1)]}…{name[-tail:]}"


def table(rows: Sequence[Sequence[str | Text]], gap: int = 2) -> list[Text]:
    cells = [[Text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    joined = []
    for row in cells:
        text = line()
        for cell, width in zip(row, widths, strict=True):
            if width:
                text.append_text(cell).append(" " * (width - cell.cell_len + gap))
        text.rstrip()
        joined.append(text)
    return joined


def header(*names: str) -> list[Text]:
    return [Text(name, FAINT) for name in names]


def window(items: Sequence[T], size: int, around: int) -> Sequence[T]:
    start = max(0, min(around - size // 2, len(items) - size))
    return items[start : start + size]


def block(eighths: float) -> str:
    return _BLOCKS[max(0, min(8, round(eighths)))]
