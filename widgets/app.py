"""The screen has five panes and a timeline, which are repainted from the engine's latest Snapshot."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.screen import Screen

from cockpit.engine import Engine
from cockpit.model.errors import CockpitError
from cockpit.model.snapshot import Snapshot
from cockpit.model.window import WindowStatus
from cockpit.present.layout import WARN, line
from cockpit.present.panes import PANES
from cockpit.present.panes.bars import header_line, running_notice
from cockpit.present.panes.timeline import timeline_view
from cockpit.present.panes.view import AT_REST
from widgets import keys
from widgets.board import Board
from widgets.canvas import Canvas
from widgets.copy_banner import CopyBanner
from widgets.dialogs.base import Page
from widgets.exercise_bar import ExerciseBar
from widgets.guide_bar import GuideBar
from widgets.pane import Pane, Scene
from widgets.terminal_app import TerminalApp
from widgets.watch_pane import WatchPane
from widgets.window_banner import WindowBanner
from widgets.window_pane import WindowPane

if TYPE_CHECKING:
    from widgets.dialogs.what_if import RoomFor

_LEAST_GAP, _BUSY_GAP = 0.04, 0.25  # between paints: at first, and while changes keep coming
_FLOOD = 50  # after so many changes in about a second, nobody can follow each paint
_PULSE = 1.1  # a little over the engine's, so that the clock moves on even if that stops
_KEY_SHOWN_SECONDS = 3


class Cockpit(TerminalApp):
    """Has all the parts of the screen that work on any engine. LiveCockpit adds the operations."""

    CSS_PATH = ["cockpit.tcss", "dialogs/dialogs.tcss"]  # noqa: RUF012
    TITLE = "cockpit"
    FLOOD_GAP = 1.0  # between paints during a flood of changes; every other one is of the header alone
    AUTO_FOCUS = None
    ALLOW_SELECT = False
    COMMAND_PALETTE_BINDING = "colon"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.key, key.action) for key in keys.KEYS),
        *(Binding(str(index + 1), f"focus_pane({index})") for index in range(6)),
        Binding("escape", "back"),
        Binding("enter", "full_screen"),
        Binding("ctrl+c", "quit", priority=True),
    ]

    def __init__(self, engine: Engine, projector: bool = False, light: bool = False) -> None:
        super().__init__(projector, light)
        self.engine = engine
        viewers = {**PANES, "Timeline": timeline_view}
        self.panes = [Pane(name, str(key), viewers[name]) for key, name in enumerate(viewers, 1)]
        self.held: Snapshot | None = None  # drawn in place of the engine's latest
        self.window_pane, self.watch_pane = WindowPane(), WatchPane()
        self._board = Board([*self.panes, self.window_pane, self.watch_pane])
        self._window_seen: tuple[str, int] | None = None
        self._header, self._footer = Canvas("header"), Canvas("footer")
        self._banner, self._window_banner = CopyBanner(), WindowBanner()
        self.cluster_window: WindowStatus | None = None  # This is as the cluster's Lease last showed it.
        self.guide_bar = GuideBar("guide")
        self.exercise_bar = ExerciseBar()
        self._dirty = asyncio.Event()
        self._changes = 0  # since the last paint
        self._pressed = ("", 0.0)
        self._resting: Snapshot | None = None  # what was painted last, if nothing on it is under way

    def compose(self) -> ComposeResult:
        yield self._header
        yield self._banner
        yield self._window_banner
        yield self._board
        yield self.exercise_bar
        yield self.guide_bar
        yield self._footer

    def on_mount(self) -> None:
        self.engine.listeners.append(self._note_change)
        self.run_worker(self._keep_painting(), group="paint")
        self.paint()  # so that the panes have something to draw as soon as they have a size

    def on_unmount(self) -> None:
        self.engine.listeners.remove(self._note_change)

    def on_resize(self) -> None:
        self.call_after_refresh(self.paint)

    async def on_event(self, event: events.Event) -> None:
        if self._projector and isinstance(event, events.Key) and not event.is_forwarded:
            self._pressed = (
                (event.character if event.is_printable and event.key != "space" else event.key) or "",
                time.monotonic(),
            )
            self._dirty.set()
        await super().on_event(event)

    def _note_change(self) -> None:
        """Asks for a paint. If only the clock has moved, it asks every other second."""
        self._changes += 1
        if self._resting and not self.engine.snapshot.same_facts(self._resting):
            self._resting = None
        if self._resting is None or self.engine.snapshot.at - self._resting.at >= AT_REST - 0.5:
            self._dirty.set()

    async def _keep_painting(self) -> None:
        """The first change is painted at once; those that follow wait, and are painted together."""
        gap, recent, painted = _LEAST_GAP, 0.0, time.monotonic()
        while True:
            gap = min(gap * 1.5, _BUSY_GAP) if self._dirty.is_set() else _LEAST_GAP
            with suppress(TimeoutError):
                async with asyncio.timeout(_PULSE * (AT_REST if self._resting else 1)):
                    await self._dirty.wait()
            self._dirty.clear()
            started = time.monotonic()
            recent = min(recent * 0.5 ** (started - painted) + self._changes, 4 * _FLOOD)
            self._changes, painted = 0, started
            if self._panes_hold():
                self._paint_header()
                continue
            self.paint()
            pause = max(self.FLOOD_GAP if recent > _FLOOD else gap, 10 * (time.monotonic() - started))
            await asyncio.sleep(pause)
            if recent > _FLOOD and self._dirty.is_set():
                self._paint_header()
                await asyncio.sleep(self.FLOOD_GAP)

    def _panes_hold(self) -> bool:
        if self._resting is None or self._resting.scenario.guide:  # a guide may count down
            return False
        return self._board.keeps_until(self.engine.now())

    def _paint_header(self) -> None:
        if self.screen_stack and not self.held:
            snapshot = self.engine.snapshot
            header = header_line(snapshot, self.engine.now(), self.size.width, self.mode())
            self.show_directly(self._header, header)
            self._resting = self._resting and snapshot

    def paint(self) -> None:
        if not self.screen_stack:  # closing
            return
        snapshot, now, (width, height) = self.engine.snapshot, self.engine.now(), self.size
        if (window := snapshot.window) and (window.id, window.resumes) != self._window_seen:
            self._window_seen = window.id, window.resumes
            self.call_later(self.show_window)
        height -= self._banner.draw(snapshot.cluster.copy)
        height -= self._window_banner.draw(None if self._shows_clusters_window() else self.cluster_window)
        self.guide_bar.draw(self.held or snapshot)
        if self.guide_bar.display and self.guide_bar.styles.height:
            height -= int(self.guide_bar.styles.height.value)
        height -= self.exercise_bar.draw(hidden=self.guide_bar.display)
        scene = Scene(self.held or snapshot, self.held.at if self.held else now, self._projector)
        self._header.show([header_line(scene.snapshot, scene.now, width, self.mode())])
        self._board.draw(scene, Size(width, height - 2))
        calm = self.mode() == "live" and not (self._projector or snapshot.sources.stale_since)
        self._resting = (
            snapshot if calm and all(p.keeps for p in (*self.panes, self.watch_pane) if p.display) else None
        )
        key, pressed = self._pressed
        shown = (
            line((f"  {key}  ", f"bold reverse {WARN}"))
            if self._projector and time.monotonic() - pressed < _KEY_SHOWN_SECONDS
            else line()
        )
        if not self.shows_window:
            shown.append_text(running_notice(scene.snapshot))
        self._footer.show([line(shown, self.hints(width - len(shown)))])

    @property
    def shows_window(self) -> bool:
        return self._board.zoomed is self.window_pane

    @property
    def shows_watch(self) -> bool:
        return self._board.zoomed is self.watch_pane

    def _shows_clusters_window(self) -> bool:
        """True if the pane shows what the banner would. A colleague may have resumed the pane's window."""
        own, status = self.engine.snapshot.window, self.cluster_window
        if not (self.shows_window and own and status and status.window):
            return False
        return status.window.id == own.id and status.window.resumes <= own.resumes

    def note_cluster_window(self, status: WindowStatus | None) -> None:
        if status != self.cluster_window:
            self.cluster_window, self._resting = status, None
            self._dirty.set()

    def show_window(self) -> None:
        self.show_pane(self.window_pane.title, full=True)

    def show_watch(self) -> None:
        self.show_pane(self.watch_pane.title, full=True)

    def mode(self) -> str:
        return "live"

    def hints(self, width: int) -> Text:
        return keys.footer(width)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "command_palette" or len(self.screen_stack) == 1  # a colon is part of every image

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for key in keys.KEYS:
            if key.action != "command_palette":
                yield SystemCommand(key.help, f"key {key.label}", partial(self.run_action, key.action))

    def action_operate(self, name: str, nodes: Sequence[str] = ()) -> None:
        """Starts the operation of this name in the table. `nodes` are those chosen in the overview."""
        if name == "maintain" and self.engine.snapshot.window:
            self.show_window()
        elif name == "watch" and self.engine.snapshot.watch:
            self.show_watch()
        else:
            self.notify("This is a recording, so there is no cluster to act on.")

    def show_pane(self, name: str | None, full: bool = False) -> None:
        """Gives a pane the focus, and with `full` the whole screen. None shows all five again."""
        chosen = self._board.panes[name] if name else None
        for pane in self.panes:
            if not (full and pane is chosen):
                pane.filter = ""
        self._board.zoomed = chosen if full else None
        self.paint()
        self.screen_stack[0].set_focus(chosen if chosen and chosen.display else None)

    def action_focus_pane(self, index: int) -> None:
        if self.shows_watch and not self.engine.snapshot.target.name:
            return
        pane = self.panes[index]
        self.show_pane(pane.title, full=not pane.display or self._board.zoomed is not None)

    def action_full_screen(self) -> None:
        if self.shows_window or self.shows_watch:
            return
        pane = self.focused if isinstance(self.focused, Pane) else self.panes[0]
        self.show_pane(pane.title, full=self._board.zoomed is None)

    def action_filter(self) -> None:
        from widgets.filter_prompt import FilterPrompt

        # With no pane chosen, the Pods are the list that is meant.
        pane = self.focused if isinstance(self.focused, Pane) else self._board.panes["Rollout"]
        self.show_pane(pane.title, full=True)
        self.push_screen(FilterPrompt(pane))

    async def action_back(self) -> None:
        pane = self._board.zoomed
        if pane and pane.filter:
            pane.filter = ""
            pane.redraw()
        elif not (self.shows_window or self.shows_watch):
            self.show_pane(pane.title if pane else None)
        elif self.engine.snapshot.target.name:
            self.show_pane(None)

    def action_help(self) -> None:
        if not any(isinstance(screen, Page) and screen.heading == "Keys" for screen in self.screen_stack):
            self.push_screen(Page("Keys", self.help_lines, search=keys.help_lines))

    def help_lines(self, width: int) -> list[Text]:
        return keys.help_lines(width)

    def room_finder(self) -> "RoomFor | None":
        return None

    def action_what_if(self) -> None:
        from cockpit.analysis.hpa.request_cost import request_cost
        from widgets.dialogs.what_if import WhatIf

        snapshot = self.engine.snapshot
        if snapshot.hpa.inputs and snapshot.hpa.memory and snapshot.hpa.inputs.autoscaler.metrics:
            cost, now = request_cost(snapshot), self.engine.now()
            self.push_screen(WhatIf(snapshot.hpa.inputs, snapshot.hpa.memory, now, cost, self.room_finder()))
        else:
            self.notify("No HPA scales this workload. For the calculator: cockpit predict --help")

    def action_save_report(self) -> None:
        from cockpit.present.report.files import ReportSubject, save_report

        subject = replace(ReportSubject.of(self.engine.fold), now=self.engine.now())
        try:
            self.notify(f"Saved {save_report(subject, Path.cwd())}", markup=False)
        except CockpitError as error:
            self.notify(str(error), severity="error", markup=False)

    def action_projector(self) -> None:
        self._projector = not self._projector
        self._apply_colours()
        self.call_after_refresh(self.paint)

    def action_swap_theme(self) -> None:
        self._light = not self._light
        self._apply_colours()
