"""Draws figures that are large enough for the back of a room."""

_SHAPES = {
    "0": "### #.# #.# #.# ###",
    "1": ".#. ##. .#. .#. ###",
    "2": "### ..# ### #.. ###",
    "3": "### ..# ### ..# ###",
    "4": "#.# #.# ### ..# ..#",
    "5": "### #.. ### ..# ###",
    "6": "### #.. ### #.# ###",
    "7": "### ..# ..# ..# ..#",
    "8": "### #.# ### #.# ###",
    "9": "### #.# ### ..# ###",
    "→": "...#.. ....#. ###### ....#. ...#..",
    "+": "... .#. ### .#. ...",
    "-": "... ... ### ... ...",
    ":": ". # . # .",
    " ": "... ... ... ... ...",
    ".": ". . . . #",
    "×": "... #.# .#. #.# ...",
    "÷": ".#. ... ### ... .#.",
    "=": "... ### ... ### ...",
    "?": "### ..# .## ... .#.",
}
_HALVES = {"..": " ", "#.": "▀", ".#": "▄", "##": "█"}


def large(figure: str, width: int, height: int) -> list[str]:
    """Draws the figure in the largest size that fits: ten rows, five, three of half blocks, or plain text."""
    shapes = (_SHAPES.get(character, _SHAPES["?"]).split() for character in figure)
    rows = [".".join(parts) for parts in zip(*shapes, strict=True)]
    for scale in (2, 1):
        if height >= 5 * scale and 2 * scale * len(rows[0]) <= width:
            wide = [row.replace(".", "  " * scale).replace("#", "██" * scale) for row in rows]
            return [row for row in wide for _ in range(scale)]
    if height < 3 or len(rows[0]) > width:
        return [figure]
    rows.append("." * len(rows[0]))
    return ["".join(_HALVES[a + b] for a, b in zip(*rows[y : y + 2], strict=True)) for y in (0, 2, 4)]
