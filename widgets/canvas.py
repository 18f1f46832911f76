"""A canvas draws lines of text, and repaints only those that changed."""

from itertools import zip_longest
from typing import Self

from rich.segment import Segment
from rich.text import Text
from textual.color import Color
from textual.filter import LineFilter
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from cockpit.present.ascii import to_ascii


class Canvas(Widget):
    _rendered: tuple[object, list[Strip]] | None = None

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: list[Text] = []
        self._strips: list[Strip] = []
        self._width = 0

    def refresh(self, *regions: Region, **options: bool) -> Self:
        self._rendered = None
        return super().refresh(*regions, **options)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Caches the lines, because Textual asks every widget for them whenever one cell changes."""
        key = crop, self.app.theme
        if self._rendered is None or self._rendered[0] != key:
            self._rendered = key, super().render_lines(crop)
        return self._rendered[1]

    @property
    def is_resized(self) -> bool:
        """Is true if the size has changed since the lines were last shown."""
        return self.size != (self._width, len(self._strips))

    def show(self, lines: list[Text]) -> None:
        if changed := self._take(lines):
            self.refresh(*changed)

    def rendered_with(self, line: Text) -> Strip:
        """Takes one line as `show` does, and returns it for the caller to send to the terminal itself."""
        self._take([line])
        self._rendered = None
        self._styles_cache.clear()
        strip, background = self.render_line(0), self.background_colors[1]
        for line_filter in self.get_line_filters():
            strip = strip.apply_filter(line_filter, background)
        return strip

    def _take(self, lines: list[Text]) -> list[Region]:
        """Stores the lines, and returns the regions of those that changed."""
        width, height = self.size
        lines = lines[:height]
        if (width, height) != (self._width, len(self._strips)):
            self.lines = self.lines[:height] if width == self._width else []
            blank = [Strip.blank(width)] * (height - len(self.lines))
            self._width, self._strips = width, self._strips[: len(self.lines)] + blank
            self.refresh()
        changed = []
        for y, (new, old) in enumerate(zip_longest(lines, self.lines, fillvalue=Text())):
            if new != old or new.style != old.style:
                self._strips[y] = self._strip(new, width)
                changed.append(Region(0, y, width, 1))
        self.lines = lines
        return changed

    def _strip(self, text: Text, width: int) -> Strip:
        fitted = Text.assemble(text)
        fitted.rstrip()
        fitted.truncate(width, overflow="ellipsis", pad=True)
        return Strip(fitted.render(self.app.console), width).simplify()

    def render_line(self, y: int) -> Strip:
        strip = self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width)
        return strip.apply_style(self.rich_style)


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(to_ascii(text), style, control) for text, style, control in segments]
