"""The bar below the panes shows an exercise's task and goals."""

from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip

from cockpit.model.exercise import ExerciseView
from widgets.canvas import Canvas

_LEAST_LINES, _MOST_LINES = 3, 12
_FOR_THE_PANES = 17  # with the header and the footer


class ExerciseBar(Canvas):
    DEFAULT_CSS = "ExerciseBar { display: none; height: 3; padding: 0 1; background: $surface; }"

    def __init__(self) -> None:
        super().__init__("exercise")
        self.view: ExerciseView | None = None
        self._drawn_for: object = None
        self._said: list[Text] = []

    def draw(self, hidden: bool) -> int:
        """Draws the bar if there is an exercise, and returns the number of rows that it takes."""
        self.display = self.view is not None and not hidden
        if self.view is None or hidden:
            return 0
        if self._drawn_for != (self.view, self.app.size):
            from cockpit.present.exercise import bar_lines  # It stays off the start-up path.

            width, height = self.app.size
            most = max(_LEAST_LINES, min(_MOST_LINES, height - _FOR_THE_PANES))
            self._said = bar_lines(self.view, width - 2, most)
            self._drawn_for = self.view, self.app.size
            self.styles.height = len(self._said)
            self.show(self._said)
        return len(self._said)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.is_resized:  # It has grown since the lines were given.
            self.show(self._said)
        return super().render_lines(crop)
