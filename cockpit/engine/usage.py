"""Reads what only the panes show: each Pod's usage, and what other workloads request of each node.

Other workloads' Pods are counted every 30 s, after each write and whenever a node changes. Past the first 300
they are read at 10 a second, so a round of 5,000 takes about 8 minutes. A node that has not been counted yet
reads `unknown`.
"""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress

from cockpit.actions.plan import Emit
from cockpit.decode.fields import namespace_of
from cockpit.decode.pods import pod_usage
from cockpit.decode.replicas import ReplicaDecoder
from cockpit.journal import events
from cockpit.journal.fold import Fold
from cockpit.kube.access import lacking
from cockpit.kube.client import Client
from cockpit.kube.metrics import Usage
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError, BadInput, CockpitError
from cockpit.model.record import Json
from cockpit.model.selector import selects
from cockpit.model.usage import Requests
from cockpit.system.tasks import set_within

_RECOUNT_SECONDS = 30
_AT_ONCE, _PODS_A_SECOND = 300, 10  # so that a large cluster costs no more CPU than a small one


class UsageFeed:
    def __init__(self, client: Client, fold: Fold, emit: Emit) -> None:
        self._client, self._fold, self._emit = client, fold, emit
        self.recount, self._decode = asyncio.Event(), ReplicaDecoder()
        self._few_pods = True

    def take(self, usage: Usage) -> None:
        """Notes the usage of the workload's Pods. If it could not be read, no Pod's usage is known."""
        measured = {}
        for item in usage if isinstance(usage, list) else ():
            with suppress(BadInput):
                measured[item["metadata"]["name"]] = pod_usage(item)
        if measured != self._fold.without_hpa().usage.pods:
            self._emit(events.PodsMeasured(measured))

    async def keep_counting(self) -> None:
        while True:
            self.recount.clear()
            began, seen, nodes = time.monotonic(), 0, self._nodes()
            try:
                if nodes and self._few_pods:
                    seen = await self._count_together(nodes)
                if not self._few_pods:
                    for node in nodes:
                        await asyncio.sleep(began + (seen - _AT_ONCE) / _PODS_A_SECOND - time.monotonic())
                        seen += 1 + await self._count(node)
            except CockpitError as error:
                self._lose(error)
            await asyncio.sleep(max(0.2, began + seen / _PODS_A_SECOND - time.monotonic()))
            await set_within(self.recount, max(0, began + _RECOUNT_SECONDS - time.monotonic()))

    def _nodes(self) -> list[str]:
        """Lists the nodes to count, beginning with those that run the workload."""
        objects = self._fold.without_hpa().objects
        used = {pod.node for pod in objects.pods}
        names = [node.name for node in objects.nodes] if objects.workload else []
        return sorted(names, key=lambda name: name not in used)

    async def _count_together(self, nodes: list[str]) -> int:
        """Counts every node with one request. If the Pods do not fit in one, that is not tried again."""
        page = await self._client.get(path("Pod"), limit=_AT_ONCE)
        if (page.get("metadata") or {}).get("continue"):
            self._few_pods = False
            return 0
        pods = page.get("items") or []
        self._report(nodes, pods)
        return len(pods)

    async def _count(self, node: str) -> int:
        # The server's cache has an index by node; without the version it would read every Pod from etcd.
        query = {"fieldSelector": f"spec.nodeName={node}", "resourceVersion": "0"}
        pods = await self._client.list(path("Pod"), **query)
        self._report([node], pods)
        return len(pods)

    def _report(self, nodes: list[str], pods: list[Json]) -> None:
        snapshot = self._fold.without_hpa()
        selector = snapshot.objects.workload.selector if snapshot.objects.workload else None
        others = defaultdict(list)
        for raw in pods:
            labels = raw["metadata"].get("labels") or {}
            if not (namespace_of(raw) == snapshot.target.namespace and selects(selector, labels)):
                pod = self._decode(raw)
                others[pod.node].append(pod)
        counted = {node: Requests().plus(others[node]) for node in nodes}
        if news := {node: sums for node, sums in counted.items() if sums != snapshot.usage.others.get(node)}:
            self._emit(events.RequestsCounted(news))

    def _lose(self, error: CockpitError) -> None:
        forbidden = isinstance(error, ApiError) and error.code == 403
        problem = lacking("list", "pods", None) if forbidden else str(error)
        if problem != self._fold.without_hpa().usage.others_problem:
            self._emit(events.RequestsCounted({}, problem))
