"""Opens the overview, and shows what the loss of nodes would do."""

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


class OverviewKey:
    def __init__(self, talk: Conversation) -> None:
        self._talk, self._engine, self.place = talk, talk.engine, OverviewPosition()
        self._namespace: str | None = None  # whose workloads are shown
        self._screen: OverviewScreen | None = None

    def keep_to(self, namespace: str | None) -> None:
        self._namespace = self.place.namespace = namespace

    async def press(self) -> None:
        """Opens the overview. Its watches end when it closes, so that they cost the five panes nothing."""
        engine, talk = self._engine, self._talk
        talk.in_overview = talk.came_from_overview = True
        source = LiveOverview(engine.connection, self.place.namespace or engine.snapshot.target.namespace)
        source.namespace = self._namespace
        screen = self._screen = OverviewScreen(
            engine,
            engine.context,
            source,
            self.place,
            talk.app.action_operate,
            lambda: talk.app.cluster_window,
        )
        async with background() as tasks:
            tasks.start(self._keep_up(source, screen))
            self._talk.release()
            chosen = await self._talk.app.push_screen_wait(screen)
        self._screen, self._namespace, talk.in_overview = None, source.namespace, False
        if chosen:
            talk.app.show_pane(None)
        if chosen and chosen != engine.snapshot.target:
            engine.switch_to(chosen)

    async def _keep_up(self, source: LiveOverview, screen: OverviewScreen) -> None:
        """Shows the progress of the first reading and the first round of drain plans, but of no later one."""
        async with background() as tasks:
            async with showing_progress(self._talk.app):
                keeping_up = tasks.start(source.keep_up(first_shown=screen.redraw))
                while source.drains_at is None and not (source.drains_problem or source.lost):
                    await asyncio.sleep(TICK_SECONDS)
            await keeping_up

    def close(self) -> None:
        if self._screen:
            self._screen.leave(None)


async def outage(talk: Conversation, nodes: Sequence[str]) -> None:
    cases, grace = await read_outages(talk.engine.connection, nodes)
    title = "If these nodes were lost" if len(nodes) > 1 else "If a node were lost"
    await talk.ask(Page(title, partial(outage_lines, cases, grace)))
