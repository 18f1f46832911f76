"""This dialog offers a choice from a list, which typing narrows."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.text import Text
from textual.events import Key, Paste
from textual.widget import Widget
from textual.widgets import OptionList, Static

from cockpit.model.text import clean
from cockpit.present.layout import ACCENT, FAINT, header, line, table
from widgets.dialogs.base import Dialog, typed

T = TypeVar("T")


def _name(label: Text) -> str:
    """Returns the text of the row's first column."""
    return label.plain.casefold().partition("  ")[0]


class Options(OptionList):
    """The cursor stops at the ends, so that a held arrow cannot come round to a node that was not meant."""

    def action_cursor_down(self) -> None:
        if self.highlighted is not None:
            self.highlighted = min(self.highlighted + 1, self.option_count - 1)

    def action_cursor_up(self) -> None:
        if self.highlighted is not None:
            self.highlighted = max(self.highlighted - 1, 0)


class Picker(Dialog[T]):
    AUTO_FOCUS = "Options"

    def __init__(
        self,
        title: str,
        rows: Sequence[tuple[Sequence[str | Text], T]],
        first: int = 0,
        columns: Sequence[str] = (),
    ) -> None:
        super().__init__(title, "Type to filter · ↑↓ choose · Enter go on · Esc cancel")
        labels = table([*([header(*columns)] if columns else []), *(cells for cells, _ in rows)])
        self._columns = labels.pop(0) if columns else None
        choices = [(label, value) for label, (_, value) in zip(labels, rows, strict=True)]
        self._choices, self._shown, self._first = choices, choices, first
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
        anywhere = [choice for choice in self._choices if wanted in choice[0].plain.casefold()]
        # Digits are meant for a node's name, not for its count of Pods.
        self._shown = [choice for choice in anywhere if wanted in _name(choice[0])] or anywhere
        self._options.set_options(label for label, _ in self._shown)
        # A name that is typed in full wins over the longer ones that hold it.
        names = [_name(label) for label, _ in self._shown]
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
