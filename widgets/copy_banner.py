"""The banner says on every screen of a copied cluster that it is only a copy."""

from cockpit.model.copy import Copy
from cockpit.present.panes.bars import copy_banner
from widgets.canvas import Canvas


class CopyBanner(Canvas):
    def __init__(self) -> None:
        super().__init__("copy")
        self.display = False
        self._copy: Copy | None = None

    def draw(self, copy: Copy | None) -> int:
        """Draws the banner if this is a copy, and returns the number of rows that it takes."""
        if copy is None:
            return 0
        self.display, self._copy = True, copy
        self.show(copy_banner(copy, self.app.size.width))
        return 1

    def on_resize(self) -> None:
        self.draw(self._copy)
