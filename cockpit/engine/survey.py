"""Questions about the whole cluster: the overview, once or kept current, and what an outage would do.

The live overview rests between its rounds of drain plans, so that they take at most a fifth of a core. It
reads Services, volumes and quotas only once a minute. Its watch goes on while the user looks at the panes, so
it keeps every Pod of the cluster in memory until the screen closes.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cockpit.analysis.disruption.drain import DrainPlan, plan_drain
from cockpit.analysis.disruption.outage import OutageCase, Outages
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.overview import Overview, overview
from cockpit.analysis.watch.narrowing import narrowed
from cockpit.engine.connection import Connection
from cockpit.engine.live import LiveEngine
from cockpit.journal.events import Event, Opened, WatchChanged
from cockpit.kube.client import Client
from cockpit.kube.lists import choose_nodes
from cockpit.model.cluster import Cluster
from cockpit.model.errors import CockpitError, NotAllowed, unknown
from cockpit.model.makers import PodMaker
from cockpit.model.watch import WatchEnding, WatchScope
from cockpit.model.workload import Ref
from cockpit.present.words.access import unread_text
from cockpit.sources.drain import SURROUNDINGS, read_for_nodes, with_makers
from cockpit.sources.live_cluster import WITHOUT_PODS, LiveCluster
from cockpit.sources.reader import Selection, read_cluster
from cockpit.system.progress import counted
from cockpit.system.tasks import background, in_thread

if TYPE_CHECKING:
    from cockpit.engine.watch import ClusterWatch

_SURROUNDINGS_SECONDS = 60
_OWNERS_SECONDS = 600
_LEAST_REST, _REST_SHARE = 1, 4  # between rounds of drain plans: seconds, and times the round's length


def _now(client: Client) -> float:
    return time.time() + client.clock_offset


def _drain_plan(cluster: Cluster, node: str, now: float) -> DrainPlan:
    """No eviction is tried as a dry run, so where a webhook judges evictions, the answer is unknown."""
    return plan_drain(cluster, node, DrainOptions(), now, dry_run_forbidden=True, one_of=len(cluster.nodes))


async def read_overview(
    connection: Connection, namespace: str | None
) -> tuple[Overview, dict[str, DrainPlan]]:
    client = connection.client
    cluster = await read_for_nodes(client, None, namespace)
    now = _now(client)

    def drain_plans() -> dict[str, DrainPlan]:
        nodes = counted(cluster.nodes, "Planning each node's drain")
        return {node.name: _drain_plan(cluster, node.name, now) for node in nodes}

    return overview(cluster, now, namespace), await in_thread(drain_plans)


async def read_outages(
    connection: Connection, names: Sequence[str] = (), selector: str = "", each: str = ""
) -> tuple[list[OutageCase], float]:
    """Returns the cases, and the seconds after which Kubernetes misses a node.

    With no names, selector or label, each node is a case of its own.
    """
    client = connection.client
    chosen = await choose_nodes(client, names, selector)
    groups: dict[str, list[str]] = defaultdict(list)
    for node in chosen:
        if not each:
            groups["" if names or selector else node.name].append(node.name)
        elif each in node.labels:
            groups[f"{each}={node.labels[each]}"].append(node.name)
    if not groups:
        raise unknown("node label", each, (key for node in chosen for key in node.labels))
    cluster = await read_for_nodes(client, [name for group in groups.values() for name in group])
    if (unread := cluster.unread.get("Node")) and not unread.partial:
        raise NotAllowed(unread_text(unread))
    outages, keys = Outages(cluster, _now(client), len(groups)), counted(sorted(groups), "Trying each outage")
    cases = await in_thread(lambda: [outages.of(groups[key], key if each else "") for key in keys])
    return cases, (await connection.settings()).node_grace


class LiveOverview:
    """The overview and its watch, kept current by watches. The drain plans follow, a node at a time.

    Every namespace is watched, so that none lacks its history when it is shown later. The journal is told
    only of what is shown.
    """

    def __init__(self, engine: LiveEngine, own_namespace: str | None, namespace: str | None) -> None:
        """`own_namespace` is read where the whole cluster may not be. `namespace` is that one, or None."""
        self._engine, self._client, self.namespace = engine, engine.connection.client, namespace
        self._own_namespace = own_namespace
        self._live = LiveCluster(self._client, own_namespace)
        self.drains: dict[str, DrainPlan] = {}
        self.drains_at: float | None = None  # when the data of the oldest of them was read
        self.drains_problem, self.copy = "", engine.connection.copy
        self._surroundings, self._surroundings_at = Cluster(), 0.0
        self._makers: dict[str, PodMaker] = {}
        self._makers_at = 0.0
        self._own_changes = 0  # This counts the drain plans, and the news of the watch.
        self._watching: ClusterWatch | None = None
        self._running: asyncio.Future[None] | None = None

    @property
    def changes(self) -> int:
        return self._live.changes + self._own_changes

    @property
    def lost(self) -> tuple[float, CockpitError] | None:
        return self._live.lost

    def current(self) -> Overview | None:
        """Returns the overview, or None until the nodes and the workloads have been read."""
        if not self._live.has(*WITHOUT_PODS):
            return None
        now, watch = _now(self._client), self._engine.snapshot.watch
        return overview(self._live.cluster, now, self.namespace, self._live.has("Pod"), watch)

    def logs(self) -> Mapping[Ref, Sequence[str]]:
        return self._watching.logs.lines if self._watching else {}

    def show_namespace(self, namespace: str | None) -> None:
        if namespace != self.namespace:
            self.namespace = namespace
            if self._watching:
                self._tell_journal(WatchChanged(self._watching.watch, whole=True))

    def start(self) -> None:
        self._running = self._engine.tasks.start(self._keep_up())

    def stop(self) -> None:
        if self._running:
            self._running.cancel()
        if self._watching and not self._watching.watch.ended:
            self._watching.end(WatchEnding.INTERRUPTED)

    async def until_first_rows(self) -> None:
        await self._until_read(*WITHOUT_PODS)

    async def _keep_up(self) -> None:
        async with background() as tasks:
            tasks.start(self._live.keep_up(WITHOUT_PODS))
            await self.until_first_rows()
            await asyncio.sleep(0.05)  # the Pods take far longer to read, and would hold up the first screen
            from cockpit.engine.watch import WATCHED_KINDS, ClusterWatch

            tasks.start(self._live.keep_up([kind for kind in WATCHED_KINDS if kind not in WITHOUT_PODS]))
            await self._until_read(*WATCHED_KINDS)
            unfiltered = LiveEngine(self._engine.connection, self._take_event)
            self._watching = ClusterWatch(unfiltered, self._live, WatchScope())
            await self._watching.keep_up()

    def _take_event(self, _: float, event: Event) -> None:
        """Passes on to the screen's engine what the watch has told its own."""
        engine = self._engine
        if isinstance(event, WatchChanged):
            self._tell_journal(event)
        elif isinstance(event, Opened) and not engine.snapshot.cluster.context:
            engine.emit(replace(event, readonly=engine.readonly, flags=engine.flags))

    def _tell_journal(self, event: WatchChanged) -> None:
        shown, known = narrowed(event.watch, self.namespace), self._engine.snapshot.watch
        if event.whole or not known or shown != known.without_lists():
            self._own_changes += 1
            self._engine.emit(WatchChanged(shown, event.whole))

    async def _until_read(self, *kinds: str) -> None:
        while not self._live.has(*kinds):
            await self._live.next_change(None)

    def forget_drains(self) -> None:
        self.drains, self.drains_at, self.drains_problem = {}, None, ""

    async def keep_planning(self) -> None:
        await self._until_read("Pod", "Service")
        while True:
            began, changes = time.time(), self._live.changes
            try:
                cluster = await self._with_surroundings(self._live.copy())
                for name in sorted((node.name for node in cluster.nodes), key=self.drains.__contains__):
                    self.drains[name] = await in_thread(
                        partial(_drain_plan, cluster, name, _now(self._client))
                    )
                    self._own_changes += 1
                self.drains_at, self.drains_problem = began, ""
            except CockpitError as error:
                self.drains, self.drains_problem = {}, str(error)
            self._own_changes += 1
            await asyncio.sleep(max(_LEAST_REST, _REST_SHARE * (time.time() - began)))
            if changes == self._live.changes and not self.drains_problem:
                await self._live.next_change(_SURROUNDINGS_SECONDS)

    async def _with_surroundings(self, watched: Cluster) -> Cluster:
        now = time.time()
        if now - self._surroundings_at > _SURROUNDINGS_SECONDS:
            selection = Selection((), self._own_namespace, SURROUNDINGS)
            self._surroundings, self._surroundings_at = await read_cluster(self._client, selection), now
        if now - self._makers_at > _OWNERS_SECONDS:
            self._makers, self._makers_at = {}, now
        # A ReplicaSet's template never changes, which spares most of the dry runs.
        lasting = {w.uid for w in watched.workloads if w.kind == "ReplicaSet"}
        known = {uid: maker for uid, maker in self._makers.items() if uid in lasting and not maker.refusal}
        cluster = replace(
            self._surroundings,
            nodes=watched.nodes,
            pods=watched.pods,
            workloads=watched.workloads,
            budgets=watched.budgets,
            services=watched.services,
            autoscalers=watched.autoscalers,
            unread=self._surroundings.unread | watched.unread,
            makers=known,
        )
        cluster = await with_makers(self._client, cluster, [node.name for node in cluster.nodes])
        self._makers = cluster.makers
        return cluster
