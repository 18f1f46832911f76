"""Draws what a lesson shows in place of the panes: lines of manifests, and what to remember."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.present.layout import ACCENT, FAINT, line, side_by_side, wrapped

_GAP = 3


def manifest_lines(excerpts: Sequence[Sequence[str]], width: int) -> list[Text]:
    """Sets the objects side by side if they fit, and otherwise one below the other."""
    columns = [[_yaml_line(text) for text in excerpt] for excerpt in excerpts]
    widest = [max(text.cell_len for text in column) for column in columns]
    each = max(widest[:-1], default=0)
    if (each + _GAP) * (len(columns) - 1) + widest[-1] <= width:
        spare = (width - widest[-1]) // max(1, len(columns) - 1) - _GAP
        return side_by_side(columns, max(each, min(spare, width // len(columns))), _GAP)
    return [text for column in columns for text in (Text("---", FAINT), *column)][1:]


def _yaml_line(text: str) -> Text:
    key, colon, value = text.partition(": ")
    if text.startswith("#"):
        return line((text, "bold"))
    return line(key, colon, (value, f"bold {ACCENT}"))


def remember_lines(points: Sequence[str], width: int) -> list[Text]:
    return [row for point in points for row in (Text(), *wrapped(point, width, "bold", "• "))]
