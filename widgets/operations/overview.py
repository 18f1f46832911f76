"""The overview's key, and what can be done to nodes from there."""

from collections.abc import Callable, Sequence
from functools import partial

from cockpit.engine.survey import LiveOverview, read_outages
from cockpit.model.action import Verb
from cockpit.present.outage import outage_lines
from cockpit.present.plans import drain_lines
from cockpit.system.tasks import background
from widgets.dialogs.base import Page
from widgets.operations.conversation import Conversation
from widgets.overview import OverviewPosition, OverviewScreen


class OverviewKey:
    def __init__(
        self, talk: Conversation, act: Callable[[str, list[str]], None], show_panes: Callable[[], None]
    ) -> None:
        self._talk, self._engine, self._act = talk, talk.engine, act
        self._show_panes, self.place = show_panes, OverviewPosition()
        self._namespace: str | None = None  # whose workloads are shown
        self._screen: OverviewScreen | None = None

    def keep_to(self, namespace: str | None) -> None:
        self._namespace = self.place.namespace = namespace

    async def press(self) -> None:
        """Its watches last only as long as it is on the screen, so that the five panes cost what they did."""
        engine, talk = self._engine, self._talk
        talk.in_overview = talk.came_from_overview = True
        source = LiveOverview(engine.connection, self.place.namespace or engine.snapshot.target.namespace)
        source.namespace = self._namespace
        screen = self._screen = OverviewScreen(engine, engine.context, source, self.place, self._act)
        async with background() as tasks:
            tasks.start(source.keep_up(first_shown=screen.redraw))
            self._talk.release()
            chosen = await self._talk.app.push_screen_wait(screen)
        self._screen, self._namespace, talk.in_overview = None, source.namespace, False
        if chosen:
            self._show_panes()
        if chosen and chosen != engine.snapshot.target:
            engine.switch_to(chosen)

    def close(self) -> None:
        if self._screen:
            self._screen.leave(None)


async def drain_plan(talk: Conversation, nodes: Sequence[str]) -> None:
    plan = (await talk.engine.plan(Verb.DRAIN, nodes[0])).drain
    assert plan
    await talk.ask(Page(f"If {nodes[0]} were drained now", partial(drain_lines, plan)))


async def outage(talk: Conversation, nodes: Sequence[str]) -> None:
    cases, grace = await read_outages(talk.engine.connection, nodes)
    title = "If these nodes were lost" if len(nodes) > 1 else "If a node were lost"
    await talk.ask(Page(title, partial(outage_lines, cases, grace)))
