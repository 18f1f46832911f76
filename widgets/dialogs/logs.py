"""This dialog follows one container's log as it grows."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Log
from textual.worker import Worker

from cockpit.model.errors import CockpitError
from cockpit.model.pod import Pod
from cockpit.present.layout import BAD, FAINT, GOOD, WARN, wrapped
from widgets.dialogs.base import Dialog

Read = Callable[[Pod, str, bool], AsyncIterator[str]]  # given the container, and whether its previous run

_KEPT_LINES = 2000
_REFRESH_SECONDS = 0.2


class Logs(Dialog[None]):
    AUTO_FOCUS = "Log"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("q", "leave"),
        Binding("c", "next_container"),
        Binding("p", "previous_run"),
        Binding("r", "read"),
    ]
    filters = True

    def __init__(self, pod: Pod, read: Read) -> None:
        self._names = [container.name for container in pod.spec.containers]
        choice = "c container · " if len(self._names) > 1 else ""
        super().__init__("", f"{choice}p previous run · / filter · End follow · Esc close", classes="full")
        self._pod, self._read, self._previous = pod, read, False
        default = pod.default_container
        self._container = default if default in self._names else pod.spec.apps[0].name
        self._log = Log(max_lines=_KEPT_LINES, auto_scroll=False)
        self._at_end, self._left_at = True, 0.0
        self._kept, self._unshown = deque[str](maxlen=_KEPT_LINES), deque[str](maxlen=_KEPT_LINES)
        self._state = ("", "")
        self._reading: Worker[None] | None = None

    def controls(self) -> Iterable[Widget]:
        yield self._log

    def lines(self, width: int) -> list[Text]:
        text, style = self._state
        if style == GOOD and not self._at_end:
            text, style = "You have scrolled up. Press End to follow the log again.", WARN
        elif not self._kept and style != BAD:
            text = f"It has written nothing. {text}"
        elif self.filter and not self._log.line_count:
            text = f"No line matches the filter. {text}"
        return wrapped(text, width, style)

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, self._show_new_lines)
        self.action_read()

    def on_unmount(self) -> None:
        if self._reading:
            self._reading.cancel()

    def action_next_container(self) -> None:
        self._container = self._names[(self._names.index(self._container) + 1) % len(self._names)]
        self.action_read()

    def action_previous_run(self) -> None:
        self._previous = not self._previous
        self.action_read()

    def action_read(self) -> None:
        which = (
            f" ({self._names.index(self._container) + 1} of {len(self._names)})" if self._names[1:] else ""
        )
        run = ", previous run" if self._previous else ""
        self.heading = f"Logs of {self._pod.name}, container {self._container}{which}{run}"
        self.label_edges()
        self._kept.clear()
        self.apply_filter()
        # The app owns this worker, because keys would wait for a worker of the dialog.
        self._reading = self.app.run_worker(self._follow(), group="logs", exclusive=True)

    async def _follow(self) -> None:
        self._state = ("Reading…", FAINT) if self._previous else ("Following: new lines appear here.", GOOD)
        try:
            async for text in self._read(self._pod, self._container, self._previous):
                self._kept.append(text)
                self._unshown.append(text)
        except CockpitError as error:
            self._state = (f"The log cannot be read: {error}", BAD)
            return
        if self._previous:
            self._state = ("That run has ended. Press p for the present one.", FAINT)
        else:
            self._state = ("The log has ended: the container or the link stopped. r reads it again.", WARN)

    def _show_new_lines(self) -> None:
        log, wanted = self._log, self.filter.casefold()
        # It follows until the user scrolls up, and again once they are back at the end.
        self._at_end = log.is_vertical_scroll_end or (self._at_end and log.scroll_y >= self._left_at)
        if lines := [text or " " for text in self._unshown if wanted in text.casefold()]:
            log.write_lines(lines)
        self._unshown.clear()
        if self._at_end:
            log.scroll_to(y=log.max_scroll_y, animate=False, immediate=True)
        self._left_at = log.scroll_y
        self.redraw()

    def apply_filter(self) -> None:
        self._log.clear()
        self._at_end, self._left_at = True, 0
        self._unshown = self._kept.copy()
        self._show_new_lines()
