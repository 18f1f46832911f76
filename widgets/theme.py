"""Views name ANSI colours, so that commands follow the terminal's palette and the screen its own."""

from dataclasses import replace

from rich.color import Color
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES, Theme

# background, surface, text, lines; then red, green, yellow, blue, magenta, cyan
_PALETTES = {
    "dark": "#10141c #20232b #d8dee9 #66728a #ff6b6b #69db7c #ffd43b #74a8fc #da8bf2 #56d4dd",
    "light": "#fbfbf8 #ecece6 #1f2430 #8a93a3 #c92a2a #1b7a33 #9a6400 #1c56c7 #9c36b5 #08748a",
    "projector-dark": "#000000 #141414 #ffffff #ffffff #ff7070 #5cff7a #ffee33 #8ab8ff #ff9cff #55ffff",
    "projector-light": "#ffffff #eeeeee #000000 #000000 #b00000 #005a14 #6e4600 #0030b0 #7a0090 #004f63",
}
# A terminal's own yellow and cyan cannot be read on white, nor its blue on black.
_ON_LIGHT: dict[int | None, Style] = {3: Style(color="magenta"), 6: Style(color="blue")}
_ON_DARK: dict[int | None, Style] = {4: Style(color="bright_blue")}


def theme(name: str) -> Theme:
    background, surface, text, lines, red, green, yellow, blue, _, cyan = _PALETTES[name].split()
    return Theme(
        name,
        primary=cyan,
        secondary=blue,
        accent=cyan,
        warning=yellow,
        error=red,
        success=green,
        foreground=text,
        background=background,
        surface=surface,
        panel=surface,
        dark=name.endswith("dark"),
        variables={"border-blurred": lines, "block-cursor-foreground": background},
    )


def few_colours() -> bool:
    terminal = Console()
    return terminal.no_color or terminal.color_system in ("standard", "windows")


def terminals_own(light: bool) -> Theme:
    """Uses the terminal's colours. With 16 colours or none, our palettes would be rounded to mud."""
    base = BUILTIN_THEMES["ansi-light" if light else "ansi-dark"]
    variables = {**base.variables, "border-blurred": "ansi_default"}
    return replace(
        base, name=f"own-{base.name}", primary="ansi_cyan", warning="ansi_yellow", variables=variables
    )


class Legible(LineFilter):
    def __init__(self, light: bool) -> None:
        super().__init__()
        self._swaps = _ON_LIGHT if light else _ON_DARK

    def apply(self, segments: list[Segment], background: object) -> list[Segment]:
        return [
            Segment(text, style + self._swaps.get(style.color.number) if style and style.color else style)
            for text, style, _ in segments
        ]


def ansi_colours(name: str) -> TerminalTheme:
    background, _, text, lines, *hues = (
        Color.parse(word).get_truecolor() for word in _PALETTES[name].split()
    )
    return TerminalTheme(background, text, [lines, *hues, text])
