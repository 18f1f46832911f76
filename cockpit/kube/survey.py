"""One-off reads of the wider cluster, for drain plans, audits and forecasts of many HPAs."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from cockpit.analysis.hpa.rivals import rivals
from cockpit.kube import decode, decode_pod
from cockpit.kube.access import lacking
from cockpit.kube.client import ApiError, Client, Json
from cockpit.kube.decode_autoscaler import autoscaler
from cockpit.kube.discovery import built_in, read_workload, spells
from cockpit.kube.metrics import list_usage, read_metrics
from cockpit.kube.paths import CLUSTER_SCOPED, RESOURCES, path
from cockpit.model.autoscaler import Autoscaler, ControllerSettings
from cockpit.model.errors import BadInput
from cockpit.model.pod import Pod
from cockpit.model.scaling import Situation
from cockpit.model.selector import Selector
from cockpit.model.snapshot import Survey
from cockpit.model.workload import WORKLOAD_KINDS, Workload
from cockpit.system.tasks import task_group, together

DECODERS: dict[str, Callable[[Json], Any]] = {
    "Node": decode.node,
    "Pod": decode_pod.pod,
    "PodDisruptionBudget": decode.budget,
    "HorizontalPodAutoscaler": autoscaler,
    "Service": decode.service,
    "EndpointSlice": decode.endpoint_slice,
    "Lease": decode.lease,
    "Event": decode.notice,
    **{kind: partial(decode.workload, kind) for kind in (*WORKLOAD_KINDS, "ControllerRevision")},
}


async def read(client: Client, kind: str, namespace: str | None = None, **params: Any) -> list[Any]:
    """A list, trimmed to records page by page."""
    pages = client.pages(path(kind, None if kind in CLUSTER_SCOPED else namespace), **params)
    return [DECODERS[kind](item) async for page in pages for item in page.get("items") or []]


async def survey(
    client: Client,
    kinds: Iterable[str],
    namespace: str | None = None,
    wide: Iterable[str] = (),
    on_node: str = "",
) -> Survey:
    """Reads `kinds` in the namespace and `wide` everywhere. What is forbidden is named, not left empty."""
    unseen: dict[str, str] = {}

    async def attempt(kind: str, scope: str | None) -> list[Any]:
        try:
            return await read(
                client, kind, scope, fieldSelector=f"spec.nodeName={on_node}" if on_node else None
            )
        except ApiError as error:
            if error.code != 403:
                raise
        unseen[kind] = lacking("list", RESOURCES[kind][1], scope) + ("" if scope else " across the cluster")
        if scope or kind in CLUSTER_SCOPED:
            return []
        return await attempt(kind, namespace or client.context.namespace)

    scopes = {**dict.fromkeys(kinds, namespace), **dict.fromkeys(wide)}
    found = dict(zip(scopes, await together(attempt(*item) for item in scopes.items()), strict=True))
    return Survey(
        nodes=tuple(found.get("Node", ())),
        pods=tuple(found.get("Pod", ())),
        workloads=tuple(workload for kind in WORKLOAD_KINDS for workload in found.get(kind, ())),
        budgets=tuple(found.get("PodDisruptionBudget", ())),
        autoscalers=tuple(found.get("HorizontalPodAutoscaler", ())),
        services=tuple(found.get("Service", ())),
        unseen=unseen,
    )


class _PodIndex:
    """Finds a selector's Pods without trying every Pod."""

    def __init__(self, pods: Iterable[Pod]) -> None:
        self._by_label: dict[tuple[str, ...], list[Pod]] = defaultdict(list)
        for pod in pods:
            for key in [(pod.namespace,), *((pod.namespace, *label) for label in pod.labels.items())]:
                self._by_label[key].append(pod)

    def select(self, namespace: str, selector: Selector | None) -> tuple[Pod, ...]:
        if selector is None:
            return ()
        exact = [
            (r.key, r.values[0]) for r in selector.requirements if r.operator == "In" and len(r.values) == 1
        ]
        candidates = min(
            [self._by_label[namespace,], *(self._by_label[namespace, *key] for key in exact)], key=len
        )
        return tuple(pod for pod in candidates if selector.matches(pod.labels))


async def _leader(client: Client) -> str:
    """A new holder of this lease is a controller that remembers nothing."""
    try:
        return decode.lease(await client.get(path("Lease", "kube-system", "kube-controller-manager"))).holder
    except ApiError:
        return ""


def _named(autoscalers: list[Autoscaler], text: str) -> list[Autoscaler]:
    spelling, _, name = text.rpartition("/")
    by_own_name = [autoscaler for autoscaler in autoscalers if autoscaler.name == name]
    by_target = [autoscaler for autoscaler in autoscalers if autoscaler.target.name == name]
    if not spelling:
        return by_own_name or by_target
    if spelling.lower().partition(".")[0] in ("hpa", "horizontalpodautoscaler", "horizontalpodautoscalers"):
        return by_own_name
    return [autoscaler for autoscaler in by_target if spells(spelling, autoscaler.target)]


async def situations(
    client: Client, settings: ControllerSettings, namespace: str | None, name: str | None = None
) -> list[Situation]:
    """What each HPA's next reconcile would look at. `name` picks one, by its own or its target's name."""
    everyone: list[Autoscaler] = await read(client, "HorizontalPodAutoscaler", namespace)
    chosen = _named(everyone, name) if name else everyone
    if not chosen:
        return []
    kinds = {a.target.kind for a in everyone if built_in(a.target) and a.target.kind != "DaemonSet"}
    async with task_group() as group:
        surveying = group.create_task(survey(client, ["Pod", *kinds], namespace))
        measuring = group.create_task(list_usage(client, namespace))
        asking = group.create_task(_leader(client))
    seen, usage, leader = surveying.result(), measuring.result(), asking.result()
    workloads = {workload.ref: workload for workload in seen.workloads}
    usage_of = (
        {}
        if isinstance(usage, ApiError)
        else {(u["metadata"]["namespace"], u["metadata"]["name"]): u for u in usage}
    )
    index, turns = _PodIndex(seen.pods), asyncio.Semaphore(8)

    async def target_of(hpa: Autoscaler) -> tuple[Workload | None, str]:
        if hpa.target.kind in kinds and built_in(hpa.target) and hpa.target.kind not in seen.unseen:
            return workloads.get(replace(hpa.target, api_version="apps/v1")), ""
        try:
            async with turns:
                return await read_workload(client, hpa.target), ""
        except BadInput:
            return None, ""
        except ApiError:
            count = hpa.status.desired if hpa.status else hpa.minimum
            return Workload(hpa.target.kind, hpa.target.name, selector=Selector(), replicas=count), str(
                hpa.target
            )

    targets = dict(zip((a.uid for a in everyone), await together(map(target_of, everyone)), strict=True))
    selectors = {uid: w.selector if w and not unseen else None for uid, (w, unseen) in targets.items()}
    pods = {hpa.uid: index.select(hpa.target.namespace, selectors[hpa.uid]) for hpa in everyone}
    claimants: dict[str, list[Autoscaler]] = defaultdict(list)
    for hpa in everyone:
        for pod in pods[hpa.uid]:
            claimants[pod.uid].append(hpa)

    async def situation(hpa: Autoscaler) -> Situation:
        (workload, unseen), own = targets[hpa.uid], pods[hpa.uid]
        unseen = unseen or ("Pods" if "Pod" in seen.unseen else "")
        readings = {}
        if workload and workload.selector:
            keys = ((pod.namespace, pod.name) for pod in own)
            sampled = (
                usage if isinstance(usage, ApiError) else [usage_of[key] for key in keys if key in usage_of]
            )
            async with turns:
                readings = await read_metrics(client, hpa, workload.selector, sampled)
        others = {other.uid: (other, selectors[other.uid]) for pod in own for other in claimants[pod.uid]}
        competing = rivals(hpa, own, others.values())
        return Situation(
            hpa, workload, own, readings, competing, settings, client.clock_offset, leader, unseen
        )

    return await together(map(situation, chosen))
