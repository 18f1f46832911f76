"""Reads what a forecast of new Pods needs: the cluster, its floors, and a dry run of each new Pod."""

from collections.abc import Sequence
from dataclasses import replace

from cockpit.analysis.rollout_forecast.floors import FLOOR_KINDS
from cockpit.analysis.rollout_forecast.stage import Release
from cockpit.decode.fields import digest
from cockpit.decode.makers import template_of
from cockpit.decode.workloads import workload as decode_workload
from cockpit.kinds import KINDS, kind_of
from cockpit.kinds.stateful_set import claim_templates
from cockpit.kube.client import Client
from cockpit.kube.discovery import read_workload
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, BadInput
from cockpit.model.makers import PodMaker
from cockpit.model.pod import NEW_POD_SUFFIX
from cockpit.model.record import Json
from cockpit.model.workload import Ref, Workload
from cockpit.sources.drain import SURROUNDINGS, node_autoscaler
from cockpit.sources.makers import dry_run, namespaces_allowing
from cockpit.sources.reader import Selection, read_cluster
from cockpit.system.tasks import a_few_at_a_time


async def read_for_rollout(
    client: Client, changes: Sequence[tuple[Ref, Json, Json]]
) -> tuple[Cluster, list[Release]]:
    """Each change holds a workload, its object as it is now, and the Pod template that it is to have.

    The workloads must be of one namespace.
    """
    namespace = changes[0][0].namespace
    revision_kinds = {kind_of(ref).revision_kind for ref, _, _ in changes if kind_of(ref).rolls}
    custom_kinds = (key for key, kind in KINDS.items() if kind.is_custom)
    everywhere = ("Node", "Pod", *SURROUNDINGS, *FLOOR_KINDS, *custom_kinds)
    cluster = await read_cluster(client, Selection(tuple(revision_kinds), namespace, everywhere))
    cluster = replace(cluster, node_autoscaler=await node_autoscaler(client, cluster))
    cluster = await _with_other_targets(client, cluster)
    may_try = bool(await namespaces_allowing(client, [namespace]))
    releases = await a_few_at_a_time(
        changes,
        lambda change: _release(client, cluster, *change, may_try),
        "Trying the new Pods as a dry run",
    )
    return cluster, releases


async def _release(
    client: Client, cluster: Cluster, ref: Ref, raw: Json, template: Json, may_try: bool
) -> Release:
    workload, kind = decode_workload(ref.kind_key, raw), kind_of(ref)
    revisions = tuple(cluster.owned_by(workload))
    unborn = replace(workload, uid=NEW_POD_SUFFIX, revision_hash="next", template=template_of(template))
    target = next((each for each in revisions if each.template.digest == digest(template)), unborn)
    labels = kind.next_pod_labels(target)
    template = {**template, "metadata": {**template["metadata"], "labels": labels}}
    maker = PodMaker(
        target.uid if kind.hash_label else workload.uid,
        template_of(template),
        node_name=template["spec"].get("nodeName") or "",
        claim_templates=claim_templates(raw),
    )
    release = Release(workload, maker, kind.revision_key(target), revisions)
    if not may_try:
        return release
    owner = replace(release.owner, uid=workload.uid)
    return replace(release, maker=await dry_run(client, maker, owner, ref.namespace, template))


def _may_be_below_its_minimum(autoscaler: Autoscaler) -> bool:
    return autoscaler.status is None or 0 < autoscaler.status.current < autoscaler.minimum


async def _with_other_targets(client: Client, cluster: Cluster) -> Cluster:
    """Adds the workloads of kinds that were not listed, where an HPA may be about to raise them."""
    targets = {
        autoscaler.target: None
        for autoscaler in cluster.autoscalers
        if _may_be_below_its_minimum(autoscaler)
        and autoscaler.target.kind_key not in FLOOR_KINDS
        and cluster.target_of(autoscaler) is None
    }
    found: list[Workload] = []
    unread: set[Ref] = set()

    async def read(target: Ref) -> None:
        try:
            if workload := await read_workload(client, target):
                found.append(workload)
        except BadInput:  # The cluster has no such kind, so the HPA scales nothing.
            return
        except ApiError:
            unread.add(target)

    if not targets:
        return cluster
    await a_few_at_a_time(list(targets), read, "Reading the HPAs' targets")
    return replace(cluster, workloads=(*cluster.workloads, *found), unread_targets=frozenset(unread))
