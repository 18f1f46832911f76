"""A pane's filter is typed in this line at the foot of the screen."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Input, Label

from widgets.pane import Pane


class FilterPrompt(ModalScreen[None]):
    DEFAULT_CSS = """
    FilterPrompt { background: transparent; align: left bottom; }
    FilterPrompt > Horizontal { height: 1; background: $surface; }
    FilterPrompt Label { padding: 0 1; }
    FilterPrompt Input, FilterPrompt Input:focus { width: 1fr; height: 1; border: none; padding: 0; }
    """
    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "clear")]

    def __init__(self, pane: Pane) -> None:
        super().__init__()
        self._pane = pane

    def compose(self) -> ComposeResult:
        field = Input(self._pane.filter, max_length=80)
        field.cursor_blink = False
        yield Horizontal(Label("Filter /"), field, Label("Enter keeps it, Esc clears it"))

    def on_input_changed(self, event: Input.Changed) -> None:
        self._apply(event.value)

    def on_input_submitted(self) -> None:
        self.dismiss()

    def action_clear(self) -> None:
        self._apply("")
        self.dismiss()

    def _apply(self, text: str) -> None:
        self._pane.filter = text.strip()
        self._pane.redraw()
