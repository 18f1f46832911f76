"""A copy of what the terminal shows, so that it is sent only the cells that change.

Textual sends whole lines of a widget, and the whole screen for each change behind a dialog.
"""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import Console
from rich.control import Control
from rich.style import Style
from textual._compositor import ChopsUpdate, CompositorUpdate, LayoutUpdate
from textual.strip import Strip

Piece = tuple[int, int, Strip]  # column, row, and what goes there


class Changes(CompositorUpdate):
    def __init__(self, pieces: list[Piece]) -> None:
        self._pieces = pieces

    def render_segments(self, console: Console) -> str:
        return "".join(f"{Control.move_to(x, y)}{strip.render(console)}" for x, y, strip in self._pieces)


class Shadow:
    def __init__(self) -> None:
        self._rows: dict[int, list[tuple[str, Style | None] | None]] = defaultdict(list)

    def changes(self, update: ChopsUpdate | LayoutUpdate) -> Changes:
        return Changes([changed for piece in _pieces(update) for changed in self._changed(*piece)])

    def _changed(self, x: int, y: int, strip: Strip) -> Iterator[Piece]:
        row, end = self._rows[y], x + strip.cell_length
        row += [None] * (end - len(row))
        cells = [(character, segment.style) for segment in strip for character in segment.text]
        if len(cells) != strip.cell_length:  # with wide characters, a character is not a cell
            row[x:end] = [None] * strip.cell_length
            yield x, y, strip
        elif row[x:end] != cells:
            differing = [index for index, cell in enumerate(cells) if cell != row[x + index]]
            row[x:end] = cells
            yield x + differing[0], y, strip.crop(differing[0], differing[-1] + 1)


def _pieces(update: ChopsUpdate | LayoutUpdate) -> Iterator[Piece]:
    if isinstance(update, LayoutUpdate):
        for y, line in enumerate(update.strips, update.region.y):
            x = update.region.x
            for strip in line:
                yield x, y, strip
                x += strip.cell_length
    else:
        for y, start, end in update.spans:
            for x, chop in update.chops[y].items():
                if chop is not None and x < end and start < x + chop.cell_length:
                    yield x, y, chop
