"""Arranges the screen for a lesson's slide, above its narration."""

from cockpit.drill.slides import Slide
from cockpit.model.snapshot import Snapshot
from cockpit.present.panes.guide import Asides, Moment
from cockpit.present.panes.view import FOR_EVER, Frame, View
from widgets.app import Cockpit
from widgets.board import Board
from widgets.pane import Pane


class Exhibit(Pane):
    """Shows a slide's plan, manifest or the like. It has no place among the panes, so it fills the screen."""

    slide: Slide

    def __init__(self, title: str) -> None:
        super().__init__(title, "▸", self._view_of)

    def _view_of(self, _: Snapshot, frame: Frame) -> View:
        return View("", self.slide.lines(frame.width), keeps=FOR_EVER)


class LessonStage:
    def __init__(self, app: Cockpit) -> None:
        self._app, self._board = app, app.screen_stack[0].query_one(Board)
        self._pointed_at: Pane | None = None

    @property
    def at_rest(self) -> bool:
        """Is true if Esc has nothing to go back from: all the panes show, and the teacher has chosen none."""
        return self._board.zoomed is None and self._board.screen.focused in (None, self._pointed_at)

    def show(self, slide: Slide, then: Snapshot, moment: Moment) -> None:
        app = self._app
        self._reset(moment, slide.asides)
        app.held = None if moment is Moment.WAITING else then
        pane = next(
            (pane for pane in (*app.panes, app.window_pane) if pane.title.lower() == slide.pane), None
        )
        if slide.exhibit:
            pane = self._exhibit(slide)
        self._pointed_at = pane
        app.show_pane(None)  # which of the panes have a place is known only then
        if pane:
            app.show_pane(pane.title, full=slide.full or not pane.display)

    def clear(self, moment: Moment = Moment.WAITING, asides: Asides | None = None) -> None:
        """Goes back to all the panes, with live data."""
        self._reset(moment, asides or Asides())
        self._app.show_pane(None)

    def show_asides(self, asides: Asides) -> None:
        self._app.guide_bar.asides = asides
        self._app.paint()

    def thaw(self) -> None:
        if self._app.held:
            self._app.held, self._app.guide_bar.moment = None, Moment.WAITING
            self._app.paint()

    def _reset(self, moment: Moment, asides: Asides) -> None:
        self._app.clear_notifications()
        self._app.guide_bar.asides = asides
        self._app.held, self._app.guide_bar.moment, self._pointed_at = None, moment, None

    def _exhibit(self, slide: Slide) -> Pane:
        title = slide.exhibit
        if not isinstance(pane := self._board.panes.get(title), Exhibit):
            pane = self._board.panes[title] = Exhibit(title)
            self._board.mount(pane)
        pane.slide, pane.filter = slide, ""
        return pane
