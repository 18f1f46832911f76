"""Fits Textual to the user's terminal and to a slow link. Few modules but this use its private names."""

import gc
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any, TextIO, cast

from rich.console import RenderableType
from rich.segment import Segment
from rich.text import Text
from textual import events
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual._styles_cache import StylesCache
from textual.app import App
from textual.await_complete import AwaitComplete
from textual.driver import Driver
from textual.filter import LineFilter
from textual.screen import Screen
from textual.widget import AwaitMount

from cockpit.model.errors import NotAllowed
from cockpit.present.ascii import ascii_only
from widgets import theme
from widgets.canvas import AsciiFilter, Canvas
from widgets.dialogs.base import Dialog
from widgets.escape_parser import EscapeParser
from widgets.key_queue import KeyQueue
from widgets.shadow import Shadow

WIDE, TALL = 110, 36
_COLLECT_AFTER = 1  # seconds, by when a closed dialog has been taken apart
_LENT = "cockpit: the credential plugin needs the terminal. The panes return afterwards."


# Rich keeps the halves of the last 16,384 lines that it cut. Ours never come again, and would fill 7 MiB.
_split_cells: Any = lru_cache(128)(Segment._split_cells.__wrapped__)
Segment._split_cells = classmethod(_split_cells)  # type: ignore[assignment]


class _Forgiving:
    """Textual's writer dies at the first write to a dropped link, and then the app blocks on its queue."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal, self.fileno = terminal, terminal.fileno

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._terminal.write(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._terminal.flush()


class _Base(Screen[object]):
    BLANK = True  # its widgets cover it, so Textual need not draw it


class TerminalApp(App[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "short"), (TALL, "tall")]  # noqa: RUF012

    def __init__(self, projector: bool, light: bool) -> None:
        super().__init__(ansi_color=theme.few_colours())
        self.animation_level = "none"
        self.failure: Exception | None = None
        self._projector, self._light = projector, light
        self._shadow = Shadow()
        self._typed = KeyQueue(self, self._deliver, self.must_wait)
        self._lent: ExitStack | None = None
        self._apply_colours()
        self.stylesheet.set_variables(self.get_css_variables())

    def get_default_screen(self) -> Screen[object]:
        return _Base(id="_default")

    def on_mount(self) -> None:
        # Textual would add these after a first layout, and restyle every widget. Only dialogs use them.
        self.screen.add_class(*self._size_classes(), update=False)
        self.app_resume_signal.subscribe(self, lambda _: self._send_everything(), immediate=True)
        self.run_worker(self._typed.run(), group="keys")

    def _size_classes(self) -> tuple[str, str]:
        width, height = self.size
        return "wide" if width >= WIDE else "narrow", "tall" if height >= TALL else "short"

    def _get_screen(self, screen: Screen[object] | str) -> tuple[Screen[object], AwaitMount]:
        if isinstance(screen, Dialog) and not screen.is_running:  # or it would be laid out and drawn twice
            screen.add_class(*self._size_classes(), update=False)
        return super()._get_screen(screen)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.InputEvent) and not self.screen_stack:  # The screen has just closed.
            return
        interrupt = isinstance(event, events.Key) and event.key == "ctrl+c"
        if isinstance(event, events.Key | events.Paste) and not (event.is_forwarded or interrupt):
            self._typed.add(event)
        else:
            await super().on_event(event)

    async def _deliver(self, event: events.Key | events.Paste) -> None:
        if (
            self.screen_stack and self._lent is None
        ):  # What was typed ahead for a shell must not act on the panes.
            await super().on_event(event)

    def must_wait(self, event: events.Key | events.Paste) -> bool:
        return self.keys_must_wait()

    def keys_must_wait(self) -> bool:
        """Is true while the top dialog is not on the screen yet, or is still working on what was typed."""
        if len(self.screen_stack) < 2:
            return False
        top = self.screen
        if not top.is_mounted or (isinstance(top, Dialog) and top.shown_at is None):
            return True
        return any(worker.node is top and not worker.is_finished for worker in self.workers)

    def on_resize(self) -> None:
        self._send_everything()

    def _send_everything(self) -> None:
        """After a resize or a suspension, nobody knows what the terminal shows."""
        self._shadow = Shadow()
        self.refresh()

    def _apply_colours(self) -> None:
        self._recoloured = self.is_running
        name = "light" if self._light else "dark"
        if self._projector:
            name = f"projector-{name}"
        self.ansi_theme_dark = self.ansi_theme_light = theme.ansi_colours(name)
        chosen = theme.terminals_own(self._light) if self.ansi_color else theme.theme(name)
        self._extra_filters: list[LineFilter] = [AsciiFilter()] if ascii_only() else []
        if self.ansi_color:
            self._extra_filters.append(theme.Legible(self._light))
        self.register_theme(chosen)
        self.theme = chosen.name

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._extra_filters]

    def refresh_css(self, animate: bool = True) -> None:
        if self._recoloured:  # choosing the first theme asks for this too, and it costs a second parse
            super().refresh_css(animate)

    def pop_screen(self) -> AwaitComplete:
        # This cache of Textual's is keyed by widget, and would keep the lines of a thousand closed ones.
        StylesCache.get_inner_outer.cache_clear()
        # A dialog's widgets refer to each other, and Python would let dozens of closed ones pile up.
        self.set_timer(_COLLECT_AFTER, gc.collect)
        return super().pop_screen()

    def _build_driver(self, *args: Any, **options: Any) -> Driver:
        driver = super()._build_driver(*args, **options)
        if hasattr(driver, "_file"):
            driver._file = _Forgiving(driver._file)
        vars(sys.modules[type(driver).__module__])["XTermParser"] = EscapeParser  # it takes no parser
        return driver

    def show_directly(self, canvas: Canvas, line: Text) -> None:
        """Sends the line past Textual's queues and its compositor, unless something may cover the canvas."""
        if len(self.screen_stack) > 1 or self._notifications or self._batch_count or canvas.is_resized:
            canvas.show([line])
        else:
            self._display(self.screen, LayoutUpdate([[canvas.rendered_with(line)]], canvas.region))

    def _display(self, screen: Screen[object], renderable: RenderableType | None) -> None:
        if isinstance(renderable, ChopsUpdate | LayoutUpdate):
            if self._batch_count:  # it will not be written, so the shadow must not take it in
                return
            if isinstance(screen, Dialog) and screen.shown_at is None and screen.box.size.height:
                screen.shown_at = time.monotonic()
            renderable = cast(RenderableType, self._shadow.changes(renderable, self.size.width))
        super()._display(screen, renderable)

    def _handle_exception(self, error: Exception) -> None:
        # Textual's own report prints local variables, and those can hold credentials.
        self.failure = self.failure or getattr(error, "error", error)
        self.exit(return_code=3)

    def exit(self, *args: Any, **options: Any) -> None:
        if self._lent:  # Textual can close only a terminal that it has.
            self._lent.close()
        super().exit(*args, **options)

    @contextmanager
    def lend_terminal(self, notice: str = _LENT) -> Iterator[ExitStack]:
        """Hands the terminal to a login or a shell. Nothing is painted until that ends, well or badly.

        Callbacks on the yielded stack run before the terminal is taken back, also if the app ends first.
        """
        if self._lent:
            raise NotAllowed("the terminal is in use, so nobody could be asked to log in")
        lent = self._lent = ExitStack()
        lent.callback(setattr, self, "_lent", None)
        try:
            if self.is_running and not self.is_headless:
                lent.enter_context(self.batch_update())
                lent.enter_context(self.suspend())
                with suppress(OSError):  # the link may have dropped
                    print(notice, flush=True)
            yield lent
        finally:
            lent.close()  # told of an error, `suspend` would not resume
