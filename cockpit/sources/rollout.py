"""What a rollout forecast reads: the cluster, the workload's revisions, and a dry run of the new Pod."""

from contextlib import suppress
from dataclasses import replace

from cockpit.analysis.rollout_forecast.stage import Release
from cockpit.decode.fields import digest
from cockpit.decode.makers import claim_templates, template_of
from cockpit.decode.workloads import workload as decode_workload
from cockpit.kinds import kind_of
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.model.cluster import Cluster
from cockpit.model.errors import NotAllowed
from cockpit.model.makers import PodMaker
from cockpit.model.pod import IMAGINED
from cockpit.model.record import Json
from cockpit.model.workload import Ref
from cockpit.sources.drain import SURROUNDINGS, dry_run, node_autoscaler
from cockpit.sources.reader import Selection, read_cluster


async def read_for_rollout(client: Client, ref: Ref, raw: Json, template: Json) -> tuple[Cluster, Release]:
    """`raw` is the workload as it is, and `template` the Pod template that it is to have."""
    workload, kind = decode_workload(ref.kind, raw), kind_of(ref)
    selection = Selection(
        (kind.revision_kind,) if kind.rolls else (), ref.namespace, ("Node", "Pod", *SURROUNDINGS)
    )
    cluster = await read_cluster(client, selection)
    cluster = replace(cluster, node_autoscaler=await node_autoscaler(client, cluster))
    revisions = tuple(cluster.owned_by(workload))
    unborn = replace(workload, uid=IMAGINED, revision_hash="next", template=template_of(template))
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
    with suppress(NotAllowed):
        await require_access(client, "create", Ref("Pod", ref.namespace, "", "v1"))
        changed = {**raw, "spec": {"template": template}}
        release = replace(
            release, maker=await dry_run(client, maker, replace(release.owner, uid=workload.uid), changed)
        )
    return cluster, release
