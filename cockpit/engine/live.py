"""The live engine: follows one workload and carries out plans."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack
from typing import Any, Self

from cockpit.actions.plan import Plan
from cockpit.engine.base import Engine
from cockpit.engine.feeds import Feeds
from cockpit.engine.site import Site
from cockpit.engine.streams import LoadGenerator, Prober
from cockpit.journal import events
from cockpit.kube.credentials import Credentials
from cockpit.kube.discovery import read_workload
from cockpit.model.errors import CockpitError, Unreachable
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span
from cockpit.model.workload import Ref
from cockpit.system.debug_log import log
from cockpit.system.tasks import background, to_the_end, together

_FRESH_SECONDS = 20
_ANSWER_SECONDS = 30


class LiveEngine(Engine):
    def __init__(self, site: Site, record: Callable[[float, events.Event], str | None] | None = None) -> None:
        """`record` is given every event, and returns a warning if it has had to give up."""
        super().__init__()
        self.site = site
        self.restart_failure: CockpitError | None = None
        self._record = record
        self._feeds: Feeds | None = None
        self._restarts: dict[str, asyncio.Future[None]] = {}
        self._exit = AsyncExitStack()

    async def __aenter__(self) -> Self:
        """A task that crashes ends the block: a dead feed must not leave old data looking fresh."""
        self.tasks = await self._exit.enter_async_context(background())
        self.prober, self.load = Prober(self.emit, self.tasks), LoadGenerator(self.emit, self.tasks)
        self._exit.push_async_callback(self.aclose)
        return self

    async def __aexit__(self, *failure: Any) -> None:
        await self._exit.__aexit__(*failure)

    async def aclose(self) -> None:
        await to_the_end(self._put_back())

    async def _put_back(self) -> None:
        self.stop_following()
        await self.stop_traffic()
        for waiting in self._restarts.values():
            waiting.cancel()
        for node in list(self._restarts):
            await self._restart(node)

    async def stop_traffic(self) -> None:
        await together([self.prober.stop(0), self.load.stop(0)])

    def lend_terminal_with(self, lend: Callable[[], AbstractContextManager[object]]) -> None:
        """How the screen steps aside when a credential plugin asks for a login."""
        if isinstance(credentials := self.site.client.credentials, Credentials):
            credentials.lend_terminal = lend

    def now(self) -> float:
        return time.time()

    def emit(self, event: events.Event) -> None:
        at = time.time()
        if not isinstance(event, events.Pulse | events.Probed):
            log.debug("event %s %s", type(event).__name__, getattr(event, "source", ""))
        self.fold.apply(at, event)
        if self._record and (warning := self._record(at, event)):
            self._record = None
            self.fold.apply(at, events.Noted(warning))
        if isinstance(event, events.NodeSwitched) and self._feeds:
            self._feeds.steer()
        self._changed()

    def stop_following(self) -> None:
        if self._feeds:
            self._feeds.close()
        self._feeds = None

    async def follow(self, target: Ref, pods_first: bool = False) -> None:
        """With `pods_first`, all else waits for `widen`: a dozen connections would delay the first screen."""
        self.stop_following()
        await self.stop_traffic()
        self.emit(
            events.Opened(self.site.context, target, self.site.lab is not None, self.site.client.readonly)
        )
        self._feeds = Feeds(self.site, self.fold, self.emit, self.tasks)
        if not pods_first:
            self.widen()

    def widen(self) -> None:
        if self._feeds:
            self._feeds.widen()

    async def complete(self) -> Snapshot:
        """The first Snapshot in which every source has answered, or is named among its problems."""
        feeds = self._feeds
        assert feeds, "no workload is followed"
        if not await self.until(lambda _: not feeds.awaited(), _ANSWER_SECONDS):
            for source in feeds.awaited():
                self.emit(events.Lost(source, f"the {source} could not be read in {_ANSWER_SECONDS} s"))
        if problem := self.snapshot.problems.get("workload"):
            raise Unreachable(problem.message)
        return self.snapshot

    async def catch_up(self, timeout: float = _ANSWER_SECONDS) -> None:
        """Waits until the watch shows the workload as it is now, so that no write is judged by old data."""
        written = await read_workload(self.site.client, self.snapshot.target)

        def shown(snapshot: Snapshot) -> bool:
            if written is None or snapshot.workload is None:
                return written is snapshot.workload
            seen = snapshot.workload
            # A /scale has no generation.
            level = (
                seen.generation >= written.generation
                if seen.generation
                else seen.replicas == written.replicas
            )
            return seen.uid == written.uid and level

        if not await self.until(shown, timeout):
            raise Unreachable(f"the change was made, but the watch has not shown it after {span(timeout)}")

    async def perform(self, plan: Plan) -> str:
        waits = plan.uses_api and plan.run and not self.site.client.readonly
        if waits and not await self.until(lambda snapshot: snapshot.stale_since is None, _FRESH_SECONDS):
            raise Unreachable(f"the data on screen is stale, so nothing was changed ({plan.label})")
        return await self.site.perform(plan, self.emit)

    async def plan_stop(self, node: str, force: bool = False) -> Plan:
        from cockpit.actions.node_test import stop_node

        tally = self.snapshot.tally
        probe_node = tally.vantage.node if tally and tally.stopped is None else ""
        return await stop_node(self.site.client, self.site.ledger, self.site.driver, node, force, probe_node)

    async def plan_start(self, node: str) -> Plan:
        from cockpit.actions.node_test import start_node

        return await start_node(self.site.client, self.site.ledger, self.site.driver, node)

    def restart_later(self, node: str, delay: float) -> None:
        """Starts a stopped node after a delay, or on leaving if that comes first."""

        async def later() -> None:
            def started(snapshot: Snapshot) -> bool:
                ours = [outage for outage in snapshot.outages if outage.node == node]
                return bool(ours and ours[-1].started)

            if await self.until(started, delay):
                del self._restarts[node]
            else:
                await self._restart(node)

        self.emit(events.Noted(f"{node} will be started again in {span(delay)}"))
        if earlier := self._restarts.get(node):
            earlier.cancel()
        self._restarts[node] = self.tasks.start(later())

    async def _restart(self, node: str) -> None:
        try:
            await self.perform(await self.plan_start(node))
        except CockpitError as error:  # the ledger still names the node, and is shown on leaving
            self.restart_failure = Unreachable(f"{node} could not be started again: {error}")
            self.emit(events.Noted(str(self.restart_failure)))
        self._restarts.pop(node, None)
