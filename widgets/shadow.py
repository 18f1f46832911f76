"""The shadow is a copy of what the terminal shows, so that only the cells that change are sent.

Textual sends whole lines of a widget, and the whole screen for each change behind a dialog.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat
from operator import ne

from rich.console import Console
from rich.control import Control
from textual._compositor import ChopsUpdate, CompositorUpdate, LayoutUpdate
from textual.strip import Strip

Cell = tuple[str, int]  # a character, and the hash of its style, by which Rich compares styles too
Piece = tuple[int, int, Strip]  # column, row, and what goes there


class ChangedCells(CompositorUpdate):
    def __init__(self, pieces: list[Piece]) -> None:
        self._pieces = pieces

    def render_segments(self, console: Console) -> str:
        return "".join(f"{Control.move_to(x, y)}{strip.render(console)}" for x, y, strip in self._pieces)


class Shadow:
    def __init__(self) -> None:
        self._rows: dict[int, list[Cell | None]] = defaultdict(list)

    def changes(self, update: ChopsUpdate | LayoutUpdate, width: int) -> ChangedCells:
        """Just after a resize an update can be wider than the terminal, and would smear its last column."""
        fitting = (
            (x, y, strip if x + strip.cell_length <= width else strip.crop(0, width - x))
            for x, y, strip in _pieces(update)
            if x < width
        )
        return ChangedCells([changed for piece in fitting for changed in self._changed(*piece)])

    def _changed(self, x: int, y: int, strip: Strip) -> Iterator[Piece]:
        row, end = self._rows[y], x + strip.cell_length
        row += [None] * (end - len(row))
        cells: list[Cell | None] = []
        for text, style, _ in strip:
            cells += zip(text, repeat(hash(style)))
        if len(cells) != strip.cell_length:  # with wide characters, a character is not a cell
            row[x:end] = [None] * strip.cell_length
            yield x, y, strip
        elif row[x:end] != cells:
            differs = list(map(ne, cells, row[x:end]))
            first, last = differs.index(True), len(differs) - differs[::-1].index(True)
            row[x:end] = cells
            yield x + first, y, strip.crop(first, last)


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
