"""Fits the parts of a picture to the room that its pane has."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from cockpit.present.layout import line, wrapped
from cockpit.present.projector.digits import large


def centred(lines: Sequence[Text], width: int) -> list[Text]:
    """Moves the lines to the middle as one block."""
    indent = max(0, width - max((row.cell_len for row in lines), default=0)) // 2
    return [line(" " * indent, row) for row in lines]


def spaced(blocks: Sequence[Sequence[Text]], height: int) -> list[Text]:
    """Shares the spare lines out above, between and below the blocks."""
    blocks = [block for block in blocks if block]
    spare, gaps = max(0, height - sum(map(len, blocks))), len(blocks) + 1
    lines: list[Text] = []
    for number, block in enumerate(blocks):
        extra = 0 < number <= spare % gaps  # the gaps between the blocks come first
        lines += [*[Text()] * (spare // gaps + extra), *block]
    return lines


def that_fit(texts: Iterable[str], width: int, height: int, style: str = "bold") -> list[Text]:
    """Wraps the texts in order, and stops before the first that would be cut off."""
    lines: list[Text] = []
    for text in texts:
        rows = wrapped(text, width, style)
        if len(lines + rows) > height:
            break
        lines += rows
    return lines


def captioned(terms: Sequence[tuple[str, str, str]], width: int, height: int) -> list[Text]:
    """Draws a sum's terms side by side, as large as they fit. Each has a figure, a caption and a style."""
    lines: list[Text] = []
    for tall in (most for most in (10, 5, 3, 1) if most < height):
        drawn = [large(figure, 10 * width, tall) for figure, _, _ in terms]
        columns = []
        for rows, (_, caption, style) in zip(drawn, terms, strict=True):
            wide = max(len(rows[0]), len(caption))
            columns.append(
                [*(Text(row.center(wide), style) for row in rows), Text(caption.center(wide), "bold")]
            )
        lines = [Text("  ").join(cells) for cells in zip(*columns, strict=True)]
        if lines[0].cell_len <= width:
            break
    return lines
