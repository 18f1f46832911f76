"""Answers the questions that are put to the cluster once, and are not followed afterwards."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from cockpit.actions import objects
from cockpit.engine.connection import Connection
from cockpit.engine.forecasts import Forecasts
from cockpit.kinds import KINDS
from cockpit.kube import discovery
from cockpit.kube.lists import heard_since, read, read_node
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError, BadInput, CockpitError, NotAllowed, Unreachable
from cockpit.model.history import ChangedNode
from cockpit.model.objects import Node, Notice
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.model.text import clean_lines
from cockpit.model.workload import Ref
from cockpit.present.words.access import unread_text
from cockpit.present.words.copy import NO_LOG
from cockpit.sources import targets
from cockpit.sources.reader import Selection, read_cluster
from cockpit.system.files import MIB
from cockpit.system.tasks import a_few_at_a_time, task_group

if TYPE_CHECKING:
    from cockpit.analysis.audit.finding import Finding

_LOG_LINES, _LOG_BYTES = 500, 64 * MIB
_QUIET_LOG_SECONDS = 3600
_COUNT_SECONDS = 1.5
_AUDITED = (*KINDS, "PodDisruptionBudget", "HorizontalPodAutoscaler", "Service")


class Reader:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._client = connection, connection.client

    async def resolve(self, target: str, namespace: str | None = None) -> Ref:
        return await targets.resolve(self._client, target, namespace)

    async def workloads(self, namespace: str) -> list[Ref]:
        return await targets.workloads_in(self._client, namespace)

    async def namespaces(self) -> list[str]:
        return await discovery.names(self._client, "Namespace")

    async def require_namespace(self, namespace: str) -> None:
        await discovery.require_namespace(self._client, namespace)

    async def wait_for_service_account(self, namespace: str) -> None:
        """The server refuses Pods in a new namespace until it has its default service account."""
        for _ in range(300):
            if await self._client.find(path("ServiceAccount", namespace, "default")):
                return
            await asyncio.sleep(0.1)
        raise Unreachable(f"namespace {namespace} got no service account in 30 s")

    async def require_namespaced(self, ref: Ref) -> None:
        await objects.require_namespaced(self._client, ref)

    def object_named(self, text: str, namespace: str, known: Sequence[Ref]) -> Ref:
        return objects.named(text, namespace, known)

    async def objects(self, ref: Ref, selector: str = "") -> list[Json]:
        """Returns the object as the server has it, or none. With no name, it returns all of the kind."""
        url = await discovery.object_path(self._client, ref)
        if not ref.name:
            return await self._client.list(url, labelSelector=selector)
        return [found] if (found := await self._client.find(url)) else []

    async def nodes(self) -> list[Node]:
        """Returns none if the user may not list them."""
        try:
            return await read(self._client, "Node")
        except ApiError:
            return []

    async def node(self, name: str) -> Node:
        return await read_node(self._client, name)

    async def require_stoppable(self, name: str | None) -> None:
        """Raises unless the node test is offered for this node or, with no name, for the first."""
        if self._connection.lab is None:
            for node in [n for n in await read(self._client, "Node") if name in (None, n.name)][:1]:
                await self._connection.driver.machine(node.name, node)

    async def node_heard_since(self, name: str, since: float) -> bool:
        return (await self.node(name)).ready and await heard_since(self._client, name, since) is not False

    async def still_changed(self, patience: float = 2) -> list[ChangedNode]:
        return await self._connection.still_changed(patience)

    async def audit(self, namespace: str | None, target: Ref | None = None) -> "list[Finding]":
        from cockpit.analysis.audit import audit
        from cockpit.analysis.audit.autoscalers import FOR_PLACEMENT
        from cockpit.analysis.audit.of_files import as_when_saved, of_files
        from cockpit.analysis.audit.subjects import AuditSubjects
        from cockpit.sources.live_state import read_live_state

        async with task_group() as group:
            settings = group.create_task(self._connection.settings())
            cluster = await read_cluster(
                self._client, Selection(_AUDITED, namespace, ("Node", "Pod", *FOR_PLACEMENT))
            )
        built_in = (kind.name for kind in KINDS.values() if not kind.is_custom)
        if all(kind in cluster.unread for kind in built_in) and not cluster.workloads:
            raise NotAllowed(unread_text(cluster.unread[next(iter(KINDS))]))
        subjects, seen = AuditSubjects(cluster, namespace, target), cluster
        if namespace and subjects.sees_pods_in(namespace):  # all that an HPA here needs
            seen = replace(cluster, unread={k: v for k, v in cluster.unread.items() if k != "Pod"})
        live = await read_live_state(
            self._client, seen, settings.result(), subjects.workloads, subjects.autoscalers, subjects.target
        )
        if (saved := self._connection.saved) is None:
            return audit(cluster, settings.result(), namespace, target, live)
        return of_files(audit(cluster, settings.result(), namespace, target, as_when_saved(live)), saved)

    def forecasts(self, namespace: str | None, name: str | None) -> Forecasts:
        return Forecasts(self._connection, namespace, name)

    async def events_of(self, pod: Pod) -> list[Notice] | ApiError:
        try:
            return await read(
                self._client, "Event", pod.namespace, fieldSelector=f"involvedObject.uid={pod.uid}"
            )
        except ApiError as error:
            return error

    async def log(self, pod: Pod, container: str, previous: bool) -> AsyncIterator[str]:
        """Yields the log's last lines, and then each new line until the container stops."""
        if self._connection.copy:
            raise BadInput(NO_LOG)
        url = path("Pod", pod.namespace, pod.name, "log")
        query = {"container": container, "tailLines": _LOG_LINES, "limitBytes": _LOG_BYTES}
        query["previous" if previous else "follow"] = "true"
        async with self._client.stream("GET", url, query, patience=_QUIET_LOG_SECONDS) as response:
            async for text in response.aiter_lines():
                yield "".join(clean_lines(text))

    async def pod_counts(self, nodes: Sequence[str]) -> dict[str, int]:
        """Counts each node's Pods in every namespace. A node that is not counted in time is left out."""
        counts = {}

        async def count(node: str) -> None:
            query = {"fieldSelector": f"spec.nodeName={node}", "resourceVersion": "0"}
            counts[node] = len(await self._client.names(path("Pod"), **query))

        with suppress(TimeoutError, CockpitError):
            async with asyncio.timeout(_COUNT_SECONDS):
                await a_few_at_a_time(nodes, count, "Counting each node's Pods")
        return counts
