"""This dialog shows how far a rehearsal has got, and then its report. Closing it ends the rehearsal."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.analysis.window.rehearsal import Rehearsal
from cockpit.engine import LiveEngine, rehearse
from cockpit.model.errors import CockpitError
from cockpit.model.window import WindowOptions
from cockpit.present.layout import BAD, FAINT, notes, wrapped
from cockpit.present.rehearsal import rehearsal_lines
from cockpit.present.words.sentences import sentence
from widgets.dialogs.base import Dialog

_NOTE = "The window runs on a private copy, on this machine. Your cluster is only read."
_NEWS_SHOWN = 8


class RehearsalPage(Dialog[None]):
    def __init__(self, engine: LiveEngine, nodes: Sequence[str], options: WindowOptions) -> None:
        super().__init__("Rehearsal on a copy", "↑↓ scroll · Esc back to the plan", classes="large")
        self._connection, self._chosen, self._options = engine.connection, nodes, options
        self._news: list[str] = []
        self._result: Rehearsal | CockpitError | None = None

    def on_mount(self) -> None:
        self.run_worker(self._rehearse())

    async def _rehearse(self) -> None:
        try:
            self._result = await rehearse(self._connection, self._chosen, "", self._options, self._tell)
        except CockpitError as error:
            self._result = error
        self.redraw()

    def _tell(self, news: str) -> None:
        self._news.append(sentence(news))
        if self.is_attached:
            self.redraw()

    def lines(self, width: int) -> list[Text]:
        if isinstance(self._result, Rehearsal):
            return rehearsal_lines(self._result, self._options, width)
        lines = [
            *wrapped(_NOTE, width, "bold"),
            Text(),
            *notes(self._news[-_NEWS_SHOWN:-1], width, FAINT, ""),
        ]
        lines += notes(self._news[-1:], width, "", "")
        return [*lines, *wrapped(sentence(str(self._result)), width, BAD)] if self._result else lines
