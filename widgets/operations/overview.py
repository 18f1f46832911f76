"""Opens the overview and its watch, and shows what the loss of nodes would do."""

import asyncio
from collections.abc import Sequence
from functools import partial

from cockpit.engine import LiveOverview, read_outages
from cockpit.present.outage import outage_lines
from cockpit.system.progress import TICK_SECONDS
from cockpit.system.tasks import background
from widgets.dialogs.base import Page
from widgets.operations.conversation import Conversation
from widgets.overview import OverviewPosition, OverviewScreen
from widgets.progress_line import showing_progress


async def overview(talk: Conversation) -> None:
    await talk.kept(OverviewKey).press()


async def watch(talk: Conversation) -> None:
    talk.kept(OverviewKey).show_watch()


class OverviewKey:
    def __init__(self, talk: Conversation) -> None:
        self._talk, self._engine, self.place = talk, talk.engine, OverviewPosition()
        self._source: LiveOverview | None = None
        self._screen: OverviewScreen | None = None

    def keep_to(self, namespace: str | None) -> None:
        self.place.namespace = namespace

    def _started_source(self) -> LiveOverview:
        """The watches begin when they are first needed, and go on until the screen closes."""
        if self._source is None:
            own = self.place.namespace or self._engine.snapshot.target.namespace
            self._source = LiveOverview(self._engine, own, self.place.namespace)
            self._source.start()
        return self._source

    async def press(self) -> None:
        """Opens the overview. Drains are planned only while it is open, since that takes the most CPU."""
        engine, talk, source = self._engine, self._talk, self._started_source()
        talk.in_overview = talk.came_from_overview = True
        if talk.app.shows_watch:  # Otherwise Esc would only go to and fro between the two.
            talk.app.show_pane(None)
        screen = self._screen = OverviewScreen(
            engine,
            engine.context,
            source,
            self.place,
            talk.app.action_operate,
            lambda: talk.app.cluster_window,
        )
        async with background() as tasks:
            tasks.start(self._keep_planning(source, screen))
            self._talk.release()
            chosen = await self._talk.app.push_screen_wait(screen)
        self._screen, talk.in_overview = None, False
        if chosen:
            talk.app.show_pane(None)
        if chosen and chosen != engine.snapshot.target:
            engine.switch_to(chosen)

    async def _keep_planning(self, source: LiveOverview, screen: OverviewScreen) -> None:
        """Shows the progress of the first reading and the first round of drain plans, but of no later one."""
        source.forget_drains()
        async with background() as tasks:
            async with showing_progress(self._talk.app):
                await source.until_first_rows()
                screen.redraw()
                planning = tasks.start(source.keep_planning())
                while source.drains_at is None and not (source.drains_problem or source.lost):
                    await asyncio.sleep(TICK_SECONDS)
            await planning

    def show_watch(self) -> None:
        app = self._talk.app
        app.watch_pane.read_logs = self._started_source().logs
        if not app.shows_watch:
            app.watch_pane.leads_back_to_overview = (
                self._talk.in_overview or not self._engine.snapshot.target.name
            )
        self.close()
        app.show_watch()

    def end_watch(self) -> None:
        if self._source:
            self._source.stop()

    def close(self) -> None:
        if self._screen:
            self._screen.leave(None)


async def outage(talk: Conversation, nodes: Sequence[str]) -> None:
    cases, grace = await read_outages(talk.engine.connection, nodes)
    title = "If these nodes were lost" if len(nodes) > 1 else "If a node were lost"
    await talk.ask(Page(title, partial(outage_lines, cases, grace)))
