"""Draws things as tiles, which are as large as their number allows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text

from cockpit.model.pod import Pod
from cockpit.present.layout import flowed, line
from cockpit.present.panes.view import pod_mark

_FILLS = {"●": "█", "○": "░", "◌": "▒", "×": "×", "?": "?"}
# A size is in cells, which are twice as tall as they are wide.
_SIZES = (
    (20, 10),
    (16, 8),
    (14, 7),
    (12, 6),
    (12, 5),
    (10, 5),
    (11, 4),
    (8, 4),
    (8, 3),
    (6, 3),
    (4, 2),
    (4, 1),
    (2, 1),
    (1, 1),
)


@dataclass(frozen=True)
class Tile:
    fill: str  # tells its state without colour
    style: str
    label: str = ""
    note: str = ""  # stands under the label


def pod_tile(pod: Pod, silent: set[str], colour: str, label: str, note: str = "") -> Tile:
    mark, style = pod_mark(pod, pod.node in silent, colour)
    return Tile(_FILLS[mark], colour if mark == "◌" else style, label, note)


def tile_size(number: int, width: int, height: int) -> tuple[int, int] | None:
    """Gives the largest size at which that many tiles fit, or None if not even single cells do."""
    for wide, tall in _SIZES:
        gap_x, gap_y = _gaps(wide, tall)
        if ((width + gap_x) // (wide + gap_x)) * ((height + gap_y) // (tall + gap_y)) >= max(number, 1):
            return wide, tall
    return None


def _gaps(wide: int, tall: int) -> tuple[int, int]:
    return (2 if tall > 1 else int(wide > 1)), int(wide > 2)


def tile_lines(tiles: Sequence[Tile], size: tuple[int, int] | None, width: int) -> list[Text]:
    if size is None:
        kinds = Counter((tile.fill, tile.style) for tile in tiles)
        tallies = (line((f"{number:,}", "bold"), kind) for kind, number in kinds.items())
        return flowed(tallies, width, " ")
    (wide, tall), (gap_x, gap_y) = size, _gaps(*size)
    across, lines = max(1, (width + gap_x) // (wide + gap_x)), list[Text]()
    for start in range(0, len(tiles), across):
        lines += [Text()] * (gap_y if start else 0)
        for y in range(tall):
            row = (_row(tile, wide, _words(tile, y, tall)) for tile in tiles[start : start + across])
            lines.append(Text(" " * gap_x).join(row))
    return lines


def _words(tile: Tile, y: int, tall: int) -> str:
    middle = (tall - 1) // 2
    return tile.label if y == middle else tile.note if y == middle + 1 else ""


def _row(tile: Tile, wide: int, words: str) -> Text:
    if not words or len(words) + 2 > wide:
        return line((tile.fill * wide, tile.style))
    if len(words) + 4 <= wide:
        words = f" {words} "
    before = (wide - len(words)) // 2
    label = (words, f"bold {tile.style}" + (" reverse" if tile.fill == "█" else ""))
    return line(
        (tile.fill * before, tile.style), label, (tile.fill * (wide - before - len(words)), tile.style)
    )


def legend(entries: Sequence[tuple[Tile, str]], width: int) -> list[Text]:
    return flowed((line((tile.fill, tile.style), f" {words}") for tile, words in entries), width)
