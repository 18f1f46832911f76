"""The live engine follows one workload, plans operations and carries them out."""

import asyncio
import shlex
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING

from cockpit.actions.local_clusters import is_local
from cockpit.actions.plan import NewCount, NewCounts, NewTemplate, Plan, cluster_flags
from cockpit.analysis.rollout import is_rolled_out
from cockpit.engine.connection import Connection
from cockpit.engine.feeds import Feeds
from cockpit.engine.local import EventSink, LocalEngine
from cockpit.engine.reader import Reader
from cockpit.journal import events
from cockpit.kube.credentials import Credentials
from cockpit.kube.discovery import read_workload
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.kube.writes import create_object
from cockpit.model.action import Verb
from cockpit.model.errors import CockpitError, Unreachable
from cockpit.model.history import ChangedNode, NodeChange
from cockpit.model.selector import Labels
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span
from cockpit.model.workload import NO_WORKLOAD, Ref, Workload
from cockpit.present.words.stopwatch import will_start_text
from cockpit.system.tasks import to_the_end

if TYPE_CHECKING:
    from cockpit.analysis.rollout_forecast.result import Room

_FRESH_SECONDS = 20
_READ_AGAIN_SECONDS = 2
_ANSWER_SECONDS = 30
_FORECAST_SECONDS = 5


class LiveEngine(LocalEngine):
    def __init__(self, connection: Connection, record: EventSink | None = None) -> None:
        super().__init__(record)
        self.connection, self._client = connection, connection.client
        self.context, self.namespace = self._client.context.name, self._client.context.namespace
        if connection.copy:
            self.context = f"copy of {connection.copy.origin}"
        self.readonly, self.lab = self._client.readonly, connection.lab
        self.read = Reader(connection)
        self.restart_failure: CockpitError | None = None
        self.reads_usage = False  # set by those who show the panes, before they follow a workload
        self.guarded: Ref | None = None  # from its release until the guard's verdict
        self._feeds: Feeds | None = None
        self._restarts: dict[str, asyncio.Future[None]] = {}

    async def wind_down(self) -> None:
        await to_the_end(self._put_back())

    async def _put_back(self) -> None:
        self.stop_following()
        await self.stop_traffic()
        for waiting in self._restarts.values():
            waiting.cancel()
        for node in list(self._restarts):
            await self._restart(node)

    def emit(self, event: events.Event) -> None:
        super().emit(event)
        if isinstance(event, events.NodeSwitched) and self._feeds:
            self._feeds.steer()
        if isinstance(event, events.WriteEnded) and self._feeds:  # a drain moves Pods that no feed watches
            self._feeds.recount()

    def lend_terminal_with(self, lend: Callable[[], AbstractContextManager[object]]) -> None:
        """Sets the function with which the screen steps aside when a credential plugin asks for a login."""
        if isinstance(credentials := self._client.credentials, Credentials):
            credentials.lend_terminal = lend

    async def follow(self, target: Ref, pods_first: bool = False) -> None:
        """Watches a workload. With `pods_first`, most watches wait for `widen`, for a quick first screen."""
        self.stop_following()
        await self.stop_traffic()
        self._open(target)
        if not pods_first:
            self.widen()

    def switch_to(self, target: Ref) -> None:
        """Follows another workload, while the prober, the load and a drain go on."""
        self.stop_following()
        self._open(target, continues=True)
        self.widen()

    def _open(self, target: Ref, continues: bool = False) -> None:
        self.emit(
            events.Opened(
                self.context,
                target,
                self.lab is not None,
                self.readonly,
                continues,
                self.connection.copy,
                self.flags,
            )
        )
        self._feeds = Feeds(self.connection, self.fold, self.emit, self.tasks, self.reads_usage)

    async def follow_nodes(self) -> None:
        await self.follow(NO_WORKLOAD)

    def widen(self) -> None:
        if self._feeds:
            self._feeds.widen()

    def stop_following(self) -> None:
        if self._feeds:
            self._feeds.close()
        self._feeds = None

    async def complete(self) -> Snapshot:
        """Waits for the first Snapshot in which every source has answered or is named among the problems."""
        feeds = self._feeds
        assert feeds, "no workload is followed"
        if not await self.until(lambda _: not feeds.awaited(), _ANSWER_SECONDS):
            for source in feeds.awaited():
                self.emit(events.Lost(source, f"the {source} could not be read in {span(_ANSWER_SECONDS)}"))
        if problem := self.snapshot.sources.problems.get("workload"):
            raise Unreachable(problem.message)
        return self.snapshot

    async def catch_up(self, timeout: float = _ANSWER_SECONDS) -> None:
        """Waits until the watch shows the workload as it is now, so that no write is judged by old data."""
        deadline = time.monotonic() + timeout
        # It is read again each time, since the watch may have passed what an earlier read found.
        while time.monotonic() < deadline:
            written = await retry(partial(read_workload, self._client, self.snapshot.target))
            if await self.until(partial(_shows, written), min(timeout, _READ_AGAIN_SECONDS)):
                return
        raise Unreachable(f"the change was made, but the watch has not shown it after {span(timeout)}")

    async def plan(self, verb: Verb, subject: Ref | str, /, **values: object) -> Plan:
        """Plans an operation, and adds its forecast if it has one and that is quick."""
        return await self.with_quick_forecast(await self.bare_plan(verb, subject, **values))

    async def with_quick_forecast(self, plan: Plan) -> Plan:
        return await self.with_forecast(plan, _FORECAST_SECONDS)

    async def with_forecast(self, plan: Plan, patience: float | None) -> Plan:
        if plan.intent is None:
            return plan
        if plan.run is None and isinstance(plan.intent, NewTemplate) and is_rolled_out(plan.intent.workload):
            return plan
        from cockpit.engine.foresight import with_forecast  # it stays off the start-up path

        return await with_forecast(self._client, plan, patience)

    async def room_for(self, workload: Workload, replicas: int) -> "Room":
        from cockpit.analysis.rollout_forecast.result import Room
        from cockpit.engine.foresight import foresee

        room = await foresee(self._client, NewCounts((NewCount(workload, replicas),)), None)
        assert isinstance(room, Room)
        return room

    async def bare_plan(self, verb: Verb, subject: Ref | str, /, **values: object) -> Plan:
        from cockpit.engine.planners import PLANNERS, Planning

        planning = Planning(self.connection, self.snapshot, self.prober, self.load)
        return await PLANNERS[verb](planning, subject, **values)

    def require_writable(self, plan: Plan) -> None:
        self._client.require_writable(plan.label)

    async def perform(self, plan: Plan) -> str:
        if not plan.writes:
            return await super().perform(plan)
        waits = self._feeds and plan.uses_api and plan.run and not self.readonly
        if waits and not await self.until(lambda seen: seen.sources.stale_since is None, _FRESH_SECONDS):
            raise Unreachable(f"the data on screen is stale, so nothing was changed ({plan.label})")
        return await self.connection.perform(plan, self.emit)

    async def put_back(self, verb: Verb, subject: Ref | str) -> None:
        """Plans and performs a clean-up, which does not wait for fresh data."""
        await self.connection.perform(await self.bare_plan(verb, subject), self.emit)

    async def create_namespace(self, name: str, labels: Labels) -> None:
        await create_object(self._client, path("Namespace"), {"metadata": {"name": name, "labels": labels}})

    @property
    def can_stop_nodes(self) -> bool:
        """True on the lab, kind, k3d and minikube. The first node speaks for all, as each paint asks."""
        return self.lab is not None or any(map(is_local, self.snapshot.objects.nodes[:1]))

    async def changed_nodes(self) -> list[ChangedNode]:
        """Lists the nodes as we noted them. `read.still_changed` asks the cluster whether they still are."""
        return await self.connection.changed_nodes.entries()

    async def disown_cordon(self, node: str) -> None:
        await self.connection.changed_nodes.remove(node, NodeChange.CORDONED)

    @property
    def flags(self) -> tuple[str, ...]:
        return tuple(self._client.flags)

    def command(self, program: str, namespace: str | None, *words: str) -> str:
        """Returns a command for the user to paste, with the flags that reach this cluster as this user."""
        flags = cluster_flags(self._client, namespace)
        return shlex.join([program, *flags, *words] if program == "kubectl" else [program, *words, *flags])

    def restart_later(self, node: str, delay: float) -> None:
        """Starts a stopped node after a delay, or on leaving if that comes first."""

        def started(snapshot: Snapshot) -> bool:
            ours = [test for test in snapshot.traffic.node_tests if test.node == node]
            return bool(ours and ours[-1].started)

        async def later() -> None:
            if await self.until(started, delay):
                del self._restarts[node]
            else:
                await self._restart(node)

        self.emit(events.Noted(will_start_text(node, delay)))
        if earlier := self._restarts.get(node):
            earlier.cancel()
        self._restarts[node] = self.tasks.start(later())

    async def _restart(self, node: str) -> None:
        try:
            await self.put_back(Verb.START_NODE, node)
        except CockpitError as error:  # the list of changed nodes still names it, and is shown on leaving
            self.restart_failure = Unreachable(f"{node} could not be started again: {error}")
            self.emit(events.Noted(str(self.restart_failure)))
        self._restarts.pop(node, None)


def _shows(written: Workload | None, snapshot: Snapshot) -> bool:
    seen = snapshot.objects.workload
    if written is None or seen is None:
        return written is seen
    if seen.generation:
        return seen.uid == written.uid and seen.generation >= written.generation
    return seen.uid == written.uid and seen.replicas == written.replicas  # a /scale has no generation
