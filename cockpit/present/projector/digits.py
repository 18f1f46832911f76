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
    "?": "### ..# .## ... .#.",
}
_HALVES = {"..": " ", "#.": "▀", ".#": "▄", "##": "█"}


def large(figure: str, width: int, height: int) -> list[str]:
    """Draws the figure in five rows if they fit, and otherwise in three rows of half blocks."""
    shapes = (_SHAPES.get(character, _SHAPES["?"]).split() for character in figure)
    rows = [".".join(parts) for parts in zip(*shapes, strict=True)]
    if height >= 5 and 2 * len(rows[0]) <= width:
        return [row.replace(".", "  ").replace("#", "██") for row in rows]
    rows.append("." * len(rows[0]))
    return ["".join(_HALVES[a + b] for a, b in zip(*rows[y : y + 2], strict=True)) for y in (0, 2, 4)]
