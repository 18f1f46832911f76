"""What the next reconcile of many HPAs would look at, read once from the API server."""

import asyncio
from dataclasses import replace

from cockpit.analysis.hpa.inputs import hpa_inputs
from cockpit.decode.objects import lease
from cockpit.kinds import kind_of
from cockpit.kube.client import Client
from cockpit.kube.discovery import read_workload, spelled_ref
from cockpit.kube.lists import read
from cockpit.kube.metrics import list_usage, read_metrics
from cockpit.kube.paths import path
from cockpit.model.action import Verb
from cockpit.model.autoscaler import Autoscaler, ControllerSettings
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, BadInput
from cockpit.model.scaling import HpaInputs
from cockpit.model.workload import Ref, Workload
from cockpit.sources import Selection
from cockpit.sources.api_server import ApiServer
from cockpit.system.tasks import task_group, together

_AT_ONCE = 8
_HPA_SPELLINGS = ("hpa", "horizontalpodautoscaler", "horizontalpodautoscalers")


async def read_hpa_inputs(
    client: Client, settings: ControllerSettings, namespace: str | None, name: str | None = None
) -> list[HpaInputs]:
    """`name` picks by an HPA's own name or its target's, with or without KIND/ before it."""
    everyone: list[Autoscaler] = await read(client, "HorizontalPodAutoscaler", namespace)
    chosen, turns = await _named(client, everyone, name) if name else everyone, asyncio.Semaphore(_AT_ONCE)
    if not chosen:
        return []
    async with task_group() as group:
        reading = group.create_task(_with_targets(client, everyone, namespace, turns))
        measuring = group.create_task(list_usage(client, namespace))
        asking = group.create_task(_leader(client))
    cluster, usage, leader = reading.result(), measuring.result(), asking.result()
    listed = [] if isinstance(usage, ApiError) else usage
    usage_of = {(item["metadata"]["namespace"], item["metadata"]["name"]): item for item in listed}

    async def inputs_of(autoscaler: Autoscaler) -> HpaInputs:
        inputs = hpa_inputs(cluster, autoscaler, {}, settings, client.clock_offset, leader)
        if not (inputs.workload and inputs.workload.selector):
            return inputs
        own = [usage_of[key] for pod in inputs.pods if (key := (pod.namespace, pod.name)) in usage_of]
        async with turns:
            sampled = usage if isinstance(usage, ApiError) else own
            return replace(
                inputs, readings=await read_metrics(client, autoscaler, inputs.workload.selector, sampled)
            )

    return await together(map(inputs_of, chosen))


async def _named(client: Client, autoscalers: list[Autoscaler], text: str) -> list[Autoscaler]:
    spelling, _, name = text.rpartition("/")
    by_own_name = [autoscaler for autoscaler in autoscalers if autoscaler.name == name]
    by_target = [autoscaler for autoscaler in autoscalers if autoscaler.target.name == name]
    if not spelling:
        return by_own_name or by_target
    if spelling.lower().partition(".")[0] in _HPA_SPELLINGS:
        return by_own_name
    if not by_target:
        return []
    ref = await spelled_ref(client, spelling, "", name)
    return [a for a in by_target if a.scales(replace(ref, namespace=a.target.namespace))]


async def _with_targets(
    client: Client, autoscalers: list[Autoscaler], namespace: str | None, turns: asyncio.Semaphore
) -> Cluster:
    """Kinds with an adapter are listed. A target that is not, or may not be, is asked for alone."""
    targets = list(dict.fromkeys(autoscaler.target for autoscaler in autoscalers))
    listable = [ref for ref in targets if kind_of(ref).has_template and Verb.SCALE in kind_of(ref).verbs]
    cluster = await ApiServer(client).read(Selection(("Pod", *{ref.kind for ref in listable}), namespace))
    listed, unread = {ref for ref in listable if ref.kind not in cluster.unread}, set[Ref]()

    async def alone(ref: Ref) -> Workload | None:
        if Verb.SCALE not in kind_of(ref).verbs:
            return None
        try:
            async with turns:
                return await read_workload(client, ref)
        except BadInput:  # the server has no such kind
            return None
        except ApiError:
            unread.add(ref)
            return None

    others = filter(None, await together(alone(ref) for ref in targets if ref not in listed))
    return replace(
        cluster,
        workloads=(*cluster.workloads, *others),
        autoscalers=tuple(autoscalers),
        unread_targets=frozenset(unread),
    )


async def _leader(client: Client) -> str:
    """A new holder of this lease is a controller that remembers nothing."""
    try:
        return lease(await client.get(path("Lease", "kube-system", "kube-controller-manager"))).holder
    except ApiError:
        return ""
