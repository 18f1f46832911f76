"""Reads, for many HPAs at once, what their next reconcile would look at."""

from dataclasses import replace

from cockpit.analysis.hpa.inputs import hpa_inputs
from cockpit.decode.objects import lease
from cockpit.kinds import kind_of
from cockpit.kube.client import Client
from cockpit.kube.discovery import read_workload
from cockpit.kube.lists import read
from cockpit.kube.metrics import Adapters, Usage, list_usage, read_metrics
from cockpit.kube.paths import path
from cockpit.model.action import Verb
from cockpit.model.autoscaler import Autoscaler, ControllerSettings, Reading
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, BadInput
from cockpit.model.scaling import HpaInputs
from cockpit.model.workload import Ref, Workload
from cockpit.sources.reader import Selection, read_cluster
from cockpit.sources.targets import spelled_ref
from cockpit.system.tasks import a_few_at_a_time, task_group

_HPA_SPELLINGS = ("hpa", "horizontalpodautoscaler", "horizontalpodautoscalers")


async def read_hpa_inputs(
    client: Client,
    settings: ControllerSettings,
    namespace: str | None,
    name: str | None = None,
    adapters: Adapters | None = None,
) -> list[HpaInputs]:
    """If `name` is given, it picks HPAs by their own name or their target's, with or without KIND/.

    A caller that reads again and again gives the same `adapters` each time.
    """
    everyone: list[Autoscaler] = await read(client, "HorizontalPodAutoscaler", namespace)
    chosen = await _named(client, everyone, name) if name else everyone
    if not chosen:
        return []
    kinds = {autoscaler.target.kind_key for autoscaler in everyone if _listable(autoscaler.target)}
    async with task_group() as group:
        reading = group.create_task(read_cluster(client, Selection(("Pod", *kinds), namespace)))
        measuring = group.create_task(list_usage(client, namespace))
        asking = group.create_task(_leader(client))
    cluster = await with_targets(client, replace(reading.result(), autoscalers=tuple(everyone)))
    unmeasured = [hpa_inputs(cluster, a, {}, settings, client.clock_offset, asking.result()) for a in chosen]
    return await measured(client, unmeasured, measuring.result(), adapters or Adapters(client))


async def measured(
    client: Client, hpas: list[HpaInputs], usage: Usage, adapters: Adapters
) -> list[HpaInputs]:
    """Adds the readings of their metrics to the HPAs. `usage` must cover all their namespaces."""
    listed = [] if isinstance(usage, Reading) else usage
    usage_of = {(item["metadata"]["namespace"], item["metadata"]["name"]): item for item in listed}
    adapters.keep_only(inputs.autoscaler for inputs in hpas)

    async def measure(inputs: HpaInputs) -> HpaInputs:
        own = [usage_of[key] for pod in inputs.pods if (key := (pod.namespace, pod.name)) in usage_of]
        sampled = usage if isinstance(usage, Reading) else own
        return replace(inputs, readings=await read_metrics(client, inputs, adapters, sampled))

    return await a_few_at_a_time(hpas, measure, "Reading each HPA's metrics")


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


def _listable(ref: Ref) -> bool:
    return kind_of(ref).has_template and Verb.SCALE in kind_of(ref).verbs


async def with_targets(client: Client, cluster: Cluster, *more: Ref) -> Cluster:
    """Reads the HPAs' targets and `more` one by one, where their kind cannot or may not be listed."""
    targets = dict.fromkeys([*(autoscaler.target for autoscaler in cluster.autoscalers), *more])
    known = {workload.ref for workload in cluster.workloads}
    absent = (ref for ref in targets if ref not in known and Verb.SCALE in kind_of(ref).verbs)
    unlisted = [ref for ref in absent if not _listable(ref) or ref.kind_key in cluster.unread]
    unread = set[Ref]()

    async def alone(ref: Ref) -> Workload | None:
        try:
            return await read_workload(client, ref)
        except BadInput:  # the server has no such kind
            return None
        except ApiError:
            unread.add(ref)
            return None

    others = await a_few_at_a_time(unlisted, alone, "Reading the HPAs' targets")
    workloads = (*cluster.workloads, *filter(None, others))
    return replace(cluster, workloads=workloads, unread_targets=frozenset(unread))


async def _leader(client: Client) -> str:
    """Returns the controller manager that holds the lease. A new holder remembers no recommendation."""
    try:
        return lease(await client.get(path("Lease", "kube-system", "kube-controller-manager"))).holder
    except ApiError:
        return ""
