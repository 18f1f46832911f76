"""Questions about the whole cluster: the overview, once or kept current, and what an outage would do."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from cockpit.analysis.disruption.drain import DrainPlan, plan_drain
from cockpit.analysis.disruption.outage import OutageCase, Outages
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.overview import Overview, overview
from cockpit.engine.connection import Connection
from cockpit.kube.client import Client
from cockpit.kube.lists import choose_nodes
from cockpit.model.cluster import Cluster
from cockpit.model.errors import CockpitError, NotAllowed, unknown
from cockpit.model.makers import PodMaker
from cockpit.present.words.access import unread_text
from cockpit.sources.drain import SURROUNDINGS, read_for_nodes, with_makers
from cockpit.sources.live_cluster import WITHOUT_PODS, LiveCluster
from cockpit.sources.reader import Selection, read_cluster
from cockpit.system.progress import counted
from cockpit.system.tasks import background, in_thread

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
    """The overview, kept current by watches. The drain plans follow, a node at a time."""

    def __init__(self, connection: Connection, namespace: str | None) -> None:
        self._client, self.namespace = connection.client, namespace
        self._live = LiveCluster(connection.client, namespace)
        self.drains: dict[str, DrainPlan] = {}
        self.drains_at: float | None = None  # when the data of the oldest of them was read
        self.drains_problem, self.copy = "", connection.copy
        self._surroundings, self._surroundings_at = Cluster(), 0.0
        self._makers: dict[str, PodMaker] = {}
        self._makers_at = 0.0
        self._plans_made = 0

    @property
    def changes(self) -> int:
        return self._live.changes + self._plans_made

    @property
    def lost(self) -> tuple[float, CockpitError] | None:
        return self._live.lost

    def current(self) -> Overview | None:
        """Returns the overview, or None until the nodes and the workloads have been read."""
        if not self._live.has(*WITHOUT_PODS):
            return None
        return overview(self._live.cluster, _now(self._client), self.namespace, self._live.has("Pod"))

    async def keep_up(self, first_shown: Callable[[], object]) -> None:
        async with background() as tasks:
            tasks.start(self._live.keep_up(WITHOUT_PODS))
            await self._until_read(*WITHOUT_PODS)
            first_shown()
            await asyncio.sleep(0.05)  # the Pods take far longer to read, and would hold up the first screen
            tasks.start(self._live.keep_up(["Pod"]))
            await self._until_read("Pod")
            await self._keep_planning()

    async def _until_read(self, *kinds: str) -> None:
        while not self._live.has(*kinds):
            await self._live.next_change(None)

    async def _keep_planning(self) -> None:
        while True:
            began, changes = time.time(), self._live.changes
            try:
                cluster = await self._with_surroundings(self._live.copy())
                for name in sorted((node.name for node in cluster.nodes), key=self.drains.__contains__):
                    self.drains[name] = await in_thread(
                        partial(_drain_plan, cluster, name, _now(self._client))
                    )
                    self._plans_made += 1
                self.drains_at, self.drains_problem = began, ""
            except CockpitError as error:
                self.drains, self.drains_problem = {}, str(error)
            self._plans_made += 1
            await asyncio.sleep(max(_LEAST_REST, _REST_SHARE * (time.time() - began)))
            if changes == self._live.changes and not self.drains_problem:
                await self._live.next_change(_SURROUNDINGS_SECONDS)

    async def _with_surroundings(self, watched: Cluster) -> Cluster:
        now = time.time()
        if now - self._surroundings_at > _SURROUNDINGS_SECONDS:
            selection = Selection((), self.namespace, ("Service", *SURROUNDINGS))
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
            autoscalers=watched.autoscalers,
            unread=self._surroundings.unread | watched.unread,
            makers=known,
        )
        cluster = await with_makers(self._client, cluster, [node.name for node in cluster.nodes])
        self._makers = cluster.makers
        return cluster
