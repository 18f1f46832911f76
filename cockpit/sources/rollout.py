"""Reads what a rollout forecast needs: the cluster, the workload's revisions and a dry run of the new Pod."""

from dataclasses import replace

from cockpit.analysis.rollout_forecast.stage import Release
from cockpit.decode.fields import digest
from cockpit.decode.makers import template_of
from cockpit.decode.workloads import workload as decode_workload
from cockpit.kinds import kind_of
from cockpit.kinds.stateful_set import claim_templates
from cockpit.kube.client import Client
from cockpit.model.cluster import Cluster
from cockpit.model.makers import PodMaker
from cockpit.model.pod import NEW_POD_SUFFIX
from cockpit.model.record import Json
from cockpit.model.workload import Ref
from cockpit.sources.drain import SURROUNDINGS, node_autoscaler
from cockpit.sources.makers import dry_run, namespaces_allowing
from cockpit.sources.reader import Selection, read_cluster


async def read_for_rollout(client: Client, ref: Ref, raw: Json, template: Json) -> tuple[Cluster, Release]:
    """`raw` is the workload as it is now, and `template` is the Pod template that it is to have."""
    workload, kind = decode_workload(ref.kind_key, raw), kind_of(ref)
    selection = Selection(
        (kind.revision_kind,) if kind.rolls else (), ref.namespace, ("Node", "Pod", *SURROUNDINGS)
    )
    cluster = await read_cluster(client, selection)
    cluster = replace(cluster, node_autoscaler=await node_autoscaler(client, cluster))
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
    if await namespaces_allowing(client, [ref.namespace]):
        owner = replace(release.owner, uid=workload.uid)
        release = replace(release, maker=await dry_run(client, maker, owner, ref.namespace, template))
    return cluster, release
