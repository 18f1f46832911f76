"""What a drain plan reads: the cluster, the owners of the node's Pods, and dry runs of their templates."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from cockpit.decode.makers import is_known, pod_maker, template_of
from cockpit.kinds import KINDS
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.paths import RESOURCES, path
from cockpit.kube.retry import BUSY
from cockpit.model.cluster import HOOK_KINDS, Cluster, Unread
from cockpit.model.errors import ApiError, NotAllowed
from cockpit.model.makers import DryRun, PodMaker
from cockpit.model.pod import Owner
from cockpit.model.record import Json
from cockpit.model.workload import Ref, Template
from cockpit.sources.reader import Selection, read_cluster
from cockpit.system.tasks import together

_AT_ONCE = 16
_NAMESPACE_DELAY = 5  # seconds for which its controller waits
OVER_QUOTA = ": exceeded quota: "  # the server gives no cause but this
SURROUNDINGS = (  # what decides whether a new Pod is admitted, and where its volumes let it go
    *("PersistentVolumeClaim", "PersistentVolume", "CSINode"),
    *("Namespace", "ResourceQuota", "LimitRange", "PriorityClass", *HOOK_KINDS),
)
_READS = ("Node", "Pod", "PodDisruptionBudget", "HorizontalPodAutoscaler", *SURROUNDINGS)


async def read_for_drain(client: Client, node: str) -> Cluster:
    return await with_makers(client, await read_cluster(client, Selection(_READS)), [node])


async def read_for_nodes(
    client: Client, nodes: Sequence[str] | None, namespace: str | None = None
) -> Cluster:
    """With the workloads too. None is every node. `namespace` is read where the whole cluster may not be."""
    cluster = await read_cluster(client, Selection((), namespace, (*_READS, *KINDS)))
    if nodes is None:
        nodes = [node.name for node in cluster.nodes]
    # A Pod that is Pending now may land on one of the nodes before its turn.
    return await with_makers(client, cluster, [*nodes, ""])


async def with_makers(client: Client, cluster: Cluster, nodes: Sequence[str]) -> Cluster:
    """Adds the owners of these nodes' Pods, but for those that it has already."""
    cluster = _with_deleted_namespaces_leaving(cluster)
    owners = {
        pod.owner: pod.namespace
        for node in nodes
        for pod in cluster.pods.on_node(node)
        if pod.active and pod.owner and is_known(pod.owner) and pod.owner.uid not in cluster.makers
    }
    spaces, turns, unread = sorted(set(owners.values())), asyncio.Semaphore(_AT_ONCE), dict(cluster.unread)

    async def may_create_pods(namespace: str) -> bool:
        try:
            async with turns:
                await require_access(client, "create", Ref("Pod", namespace, "", "v1"))
        except NotAllowed:
            return False
        return True

    async def maker(owner: Owner, namespace: str) -> PodMaker | None:
        async with turns:
            try:
                raw = await client.find(path(owner.kind, namespace, owner.name))
            except ApiError as error:
                if error.code != 403:
                    raise
                unread[owner.kind] = Unread(RESOURCES[owner.kind][1], namespace, error.not_in_files)
                return None
            if raw is None or raw["metadata"]["uid"] != owner.uid:
                return PodMaker(owner.uid, Template(), makes_pods=False)
            found = pod_maker(owner, raw)
            if found and found.makes_pods and allowed[namespace]:
                return await dry_run(client, found, owner, raw)
            return found

    allowed = dict(zip(spaces, await together(map(may_create_pods, spaces)), strict=True))
    makers = await together(maker(owner, namespace) for owner, namespace in owners.items())
    return replace(
        cluster,
        makers=cluster.makers | {found.uid: found for found in makers if found},
        unread=unread,
        node_autoscaler=await node_autoscaler(client, cluster),
    )


def _with_deleted_namespaces_leaving(cluster: Cluster) -> Cluster:
    """Their Pods are deleted only some seconds after they are, and nobody wants them replaced."""
    leaving = [
        replace(pod, deletion=space.deletion + _NAMESPACE_DELAY + pod.spec.grace)
        for space in cluster.namespaces.values()
        if space.deletion is not None
        for pod in cluster.pods.in_namespace(space.name)
        if pod.active
    ]
    return cluster.with_pods(added=leaving) if leaving else cluster


async def dry_run(client: Client, maker: PodMaker, owner: Owner, raw: Json) -> PodMaker:
    """The Pod as its owner would send it, through all of admission, and stored nowhere."""
    template = raw["spec"]["template"]
    given = template.get("metadata") or {}
    reference = {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid}
    metadata = {
        "generateName": f"{owner.name}-",
        "labels": given.get("labels"),
        "annotations": given.get("annotations"),
        "ownerReferences": [reference | {"controller": True}],
    }
    volumes = [v for v in template["spec"].get("volumes") or [] if v["name"] not in maker.claim_templates]
    volumes += [
        {"name": name, "persistentVolumeClaim": {"claimName": name}} for name in maker.claim_templates
    ]
    body = {"metadata": metadata, "spec": template["spec"] | {"volumes": volumes}}
    try:
        admitted = template_of(
            await client.create(path("Pod", raw["metadata"]["namespace"]), body, dryRun="All")
        )
    except ApiError as error:
        if error.code in BUSY:  # These say nothing about the Pod.
            return maker
        if error.code == 403 and OVER_QUOTA in str(error):
            return replace(maker, dry_run=DryRun.ONLY_OVER_QUOTA)
        return replace(maker, dry_run=DryRun.REFUSED, refusal=str(error))
    spec = replace(admitted.spec, claims=maker.template.spec.claims)
    return replace(maker, template=replace(admitted, spec=spec), dry_run=DryRun.ACCEPTED)


async def node_autoscaler(client: Client, cluster: Cluster) -> str:
    if any("karpenter.sh/nodepool" in node.labels for node in cluster.nodes):
        return "Karpenter"
    images = {container.image for pod in cluster.pods if pod.ready for container in pod.spec.containers}
    if any(
        image.rpartition("/")[2].partition(":")[0].partition("@")[0] == "cluster-autoscaler"
        for image in images
    ):
        return "cluster-autoscaler"
    try:  # a managed one runs out of sight, but writes its status here
        status = await client.find(path("ConfigMap", "kube-system", "cluster-autoscaler-status"))
    except ApiError:
        return ""
    return "cluster-autoscaler" if status else ""
