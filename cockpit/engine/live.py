"""The live engine: follows one workload and carries out plans."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Self

from cockpit.actions.plan import Plan
from cockpit.engine.base import Engine
from cockpit.engine.feeds import Feeds
from cockpit.engine.site import Site
from cockpit.engine.streams import LoadGenerator, Prober
from cockpit.journal import events
from cockpit.kube.discovery import read_workload
from cockpit.model.errors import CockpitError, Unreachable
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span
from cockpit.model.workload import Ref

_PANE_SOURCES = ("workload", "pods", "revisions", "autoscalers", "nodes", "budgets", "services", "metrics")
_FRESH_SECONDS = 20


def is_complete(snapshot: Snapshot) -> bool:
    """Every source has answered, with data or with a problem."""
    heard = snapshot.loaded | snapshot.problems.keys()
    return heard.issuperset(_PANE_SOURCES) and ("endpoints" in heard or "services" in snapshot.problems)


class LiveEngine(Engine):
    def __init__(self, site: Site, record: Callable[[float, events.Event], str | None] | None = None) -> None:
        """`record` is given every event, and returns a warning if it has had to give up."""
        super().__init__()
        self.site = site
        self.prober, self.load = Prober(self.emit), LoadGenerator(self.emit)
        self.crashed: Callable[[Exception], None] | None = None
        self.restart_failure: CockpitError | None = None
        self._record = record
        self._feeds: Feeds | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._restarts: dict[str, asyncio.Task[None]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await asyncio.gather(self.prober.stop(drain=False), self.load.stop(drain=False))
        promised = [node for node, task in self._restarts.items() if not task.done()]
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for node in promised:
            await self._restart(node)

    def now(self) -> float:
        return time.time()

    def emit(self, event: events.Event) -> None:
        at = time.time()
        self.fold.apply(at, event)
        if self._record and (warning := self._record(at, event)):
            self._record = None
            self.fold.apply(at, events.Noted(warning))
        if isinstance(event, events.NodeSwitched) and self._feeds:
            self._feeds.steer()
        self._changed()

    def spawn(self, work: Awaitable[None]) -> asyncio.Task[None]:
        def done(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                # A dead feed must not leave old data on screen looking fresh.
                self.emit(events.Lost("workload", f"internal error: {error!r}"))
                if self.crashed:
                    self.crashed(error)

        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(done)
        return task

    def stop_following(self) -> None:
        if self._feeds:
            self._feeds.close()
        self._feeds = None

    async def follow(self, target: Ref, pods_first: bool = False) -> None:
        """With `pods_first`, all else waits for `widen`: a dozen connections would delay the first screen."""
        self.stop_following()
        await asyncio.gather(self.prober.stop(drain=False), self.load.stop(drain=False))
        self.emit(
            events.Opened(self.site.context, target, self.site.lab is not None, self.site.client.readonly)
        )
        self._feeds = Feeds(self.site, self.fold, self.emit, self.spawn)
        if not pods_first:
            self.widen()

    def widen(self) -> None:
        if self._feeds:
            self._feeds.widen()

    async def complete(self) -> Snapshot:
        """The first Snapshot in which every source has answered."""
        await self.until(is_complete, 30)
        if problem := self.snapshot.problems.get("workload"):
            raise Unreachable(problem.message)
        return self.snapshot

    async def catch_up(self, timeout: float = 10) -> bool:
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

        return await self.until(shown, timeout)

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

            if not await self.until(started, delay):
                await self._restart(node)

        self.emit(events.Noted(f"{node} will be started again in {span(delay)}"))
        self._restarts[node] = self.spawn(later())

    async def _restart(self, node: str) -> None:
        try:
            await self.perform(await self.plan_start(node))
        except CockpitError as error:  # the ledger still names the node, and is shown on leaving
            self.restart_failure = Unreachable(f"{node} could not be started again: {error}")
            self.emit(events.Noted(str(self.restart_failure)))
