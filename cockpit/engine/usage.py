"""Reads what only the panes show: each Pod's usage, and what other workloads request of each node."""

import asyncio
import time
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
from cockpit.model.selector import selects
from cockpit.model.usage import Requests
from cockpit.system.tasks import set_within

_RECOUNT_SECONDS = 30
_AT_ONCE, _PODS_A_SECOND = 300, 10  # so that a large cluster costs no more CPU than a small one


class UsageFeed:
    def __init__(self, client: Client, fold: Fold, emit: Emit) -> None:
        self._client, self._fold, self._emit = client, fold, emit
        self.recount, self._decode = asyncio.Event(), ReplicaDecoder()

    def take(self, usage: Usage) -> None:
        """Of the workload's Pods. Where it could not be read, none is known."""
        measured = {}
        for item in usage if isinstance(usage, list) else ():
            with suppress(BadInput):
                measured[item["metadata"]["name"]] = pod_usage(item)
        if measured != self._fold.without_hpa().usage.pods:
            self._emit(events.PodsMeasured(measured))

    async def keep_counting(self) -> None:
        while True:
            self.recount.clear()
            began, seen = time.monotonic(), 0
            for node in self._nodes():
                await asyncio.sleep(began + (seen - _AT_ONCE) / _PODS_A_SECOND - time.monotonic())
                try:
                    seen += 1 + await self._count(node)
                except CockpitError as error:
                    self._lose(error)
                    break
            await asyncio.sleep(max(0.2, began + seen / _PODS_A_SECOND - time.monotonic()))
            await set_within(self.recount, max(0, began + _RECOUNT_SECONDS - time.monotonic()))

    def _nodes(self) -> list[str]:
        """Those that run the workload first."""
        objects = self._fold.without_hpa().objects
        used = {pod.node for pod in objects.pods}
        names = [node.name for node in objects.nodes] if objects.workload else []
        return sorted(names, key=lambda name: name not in used)

    async def _count(self, node: str) -> int:
        # The server's cache has an index by node; without the version it would read every Pod from etcd.
        pods = await self._client.list(
            path("Pod"), fieldSelector=f"spec.nodeName={node}", resourceVersion="0"
        )
        snapshot = self._fold.without_hpa()
        selector = snapshot.objects.workload.selector if snapshot.objects.workload else None
        others = [
            self._decode(raw)
            for raw in pods
            if namespace_of(raw) != snapshot.target.namespace
            or not selects(selector, raw["metadata"].get("labels") or {})
        ]
        if (requests := Requests().plus(others)) != snapshot.usage.others.get(node):
            self._emit(events.RequestsCounted({node: requests}))
        return len(pods)

    def _lose(self, error: CockpitError) -> None:
        forbidden = isinstance(error, ApiError) and error.code == 403
        problem = lacking("list", "pods", None) if forbidden else str(error)
        if problem != self._fold.without_hpa().usage.others_problem:
            self._emit(events.RequestsCounted({}, problem))
