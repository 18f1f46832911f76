"""A screen that shows the one below it, dimmed. Textual's own way takes most of a dialog's time to open."""

from functools import lru_cache
from typing import TypeVar

from rich.segment import Segment
from rich.style import Style
from textual._context import visible_screen_stack
from textual.color import Color
from textual.events import ScreenResume
from textual.geometry import Region
from textual.renderables.background_screen import BackgroundScreen
from textual.screen import ModalScreen
from textual.strip import Strip

T = TypeVar("T")


class Backdrop(ModalScreen[T]):
    _below: tuple[Region, list[Strip]] | None = None
    _styled_for = ""  # the theme

    def on_mount(self) -> None:
        self._styled_for = self.app.theme

    def on_screen_resume(self, event: ScreenResume) -> None:
        """Textual would work out every style again, and then wait for its next frame."""
        event.refresh_styles = event.refresh_styles and self._styled_for != self.app.theme
        self._styled_for = self.app.theme
        self.call_next(self._on_timer_update)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._below is None or self._below[0] != crop or self._dirty_regions:
            self._dirty_regions.clear()
            self._below = crop, self._dimmed_lines(crop)
        return self._below[1]

    def _dimmed_lines(self, crop: Region) -> list[Strip]:
        stack, veil = self.app.screen_stack, self.styles.background
        lower = stack[: stack.index(self)] if self in stack else stack
        if not lower:  # closing
            return [Strip.blank(crop.width)] * crop.height
        visible_screen_stack.set(lower[:-1])  # in case that one shows another in its turn
        lines = [
            Strip([Segment(text, _dimmed(style, veil)) for text, style, _ in strip], strip.cell_length)
            for strip in lower[-1]._compositor.render_strips()
        ]
        # During a resize, the two screens differ in size for a moment.
        lines += [Strip.blank(crop.width)] * (crop.height - len(lines))
        return [strip.adjust_cell_length(crop.width) for strip in lines[: crop.height]]


@lru_cache(maxsize=512)
def _dimmed(style: Style | None, veil: Color) -> Style | None:
    (segment,) = BackgroundScreen.process_segments([Segment(" ", style)], veil)
    return segment.style
