"""A choice from a list, which typing narrows."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.text import Text
from textual.events import Key, Paste
from textual.widget import Widget
from textual.widgets import OptionList, Static

from cockpit.model.text import clean
from cockpit.present.layout import ACCENT, FAINT, line
from widgets.dialogs.base import Dialog, typed

T = TypeVar("T")


class Options(OptionList):
    """It stops at its ends: a held arrow must not come round to a node that was not meant."""

    def action_cursor_down(self) -> None:
        if self.highlighted is not None:
            self.highlighted = min(self.highlighted + 1, self.option_count - 1)

    def action_cursor_up(self) -> None:
        if self.highlighted is not None:
            self.highlighted = max(self.highlighted - 1, 0)


class Picker(Dialog[T]):
    AUTO_FOCUS = "Options"

    def __init__(
        self, title: str, choices: Sequence[tuple[Text, T]], first: int = 0, columns: Text | None = None
    ) -> None:
        super().__init__(title, "Type to filter · ↑↓ choose · Enter go on · Esc cancel")
        self._choices, self._shown, self._first, self._columns = choices, choices, first, columns
        self._options, self._status = Options(*(label for label, _ in choices)), Static()
        self._options.highlighted, self._status.display = first, False

    def controls(self) -> Iterable[Widget]:
        yield self._status
        if self._columns:
            yield Static(self._columns, classes="columns")
        yield self._options

    def edit_filter(self, event: Key) -> bool:
        if event.key == "slash" and not self.filter:  # the habit of the panes; here any key filters
            return True
        if (edited := typed(self.filter, event)) is None:
            return False
        self._narrow(edited)
        return True

    def on_paste(self, event: Paste) -> None:
        self._narrow(self.filter + clean(event.text, 253))

    def _narrow(self, query: str) -> None:
        self.filter, wanted = query, query.casefold().strip()
        self._shown = [choice for choice in self._choices if wanted in choice[0].plain.casefold()]
        self._options.set_options(label for label, _ in self._shown)
        # A name that is typed in full wins over the longer ones that hold it.
        names = [label.plain.casefold().partition(" ")[0] for label, _ in self._shown]
        exact = next((n for n, name in enumerate(names) if wanted in (name, name.partition("/")[2])), 0)
        if self._shown:
            self._options.highlighted = exact if wanted else self._first
        tally = (
            f"  {len(self._shown):,} of {len(self._choices):,} match" if self._shown else "  nothing matches"
        )
        self._status.update(line("Filter: ", (f"{query}_", f"bold {ACCENT}"), (tally, FAINT)))
        self._status.display = bool(query)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.leave(self._shown[event.option_index][1])
