"""Checks that each name given to --allow-outage names something, so that a slip does not pass for consent."""

from collections.abc import Sequence

from cockpit.analysis.disruption.majority import CONTROL_PLANE_ETCD
from cockpit.kinds import KINDS, workload_ref
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, unknown


async def require_known_outages(client: Client, cluster: Cluster, allowed: Sequence[str]) -> None:
    """Each of `allowed` is NAMESPACE/NAME or NAMESPACE/*."""
    for given in allowed:
        namespace, _, name = given.partition("/")
        known = _names_in(cluster, namespace)
        if name == "*":
            is_known = bool(known) or namespace in cluster.namespaces or "Namespace" in cluster.unread
        else:
            is_known = given in known or await _may_have_no_pods(client, namespace, name)
        if not (is_known or given == CONTROL_PLANE_ETCD.path or "Pod" in cluster.unread):
            what = "workload, CronJob or Pod without an owner" if name != "*" else "namespace"
            raise unknown(f"{what} for --allow-outage", given, sorted(known), "this cluster")


def _names_in(cluster: Cluster, namespace: str) -> set[str]:
    names = {workload.name for workload in cluster.workloads if workload.namespace == namespace}
    for pod in cluster.pods.in_namespace(namespace):
        ref, maker = workload_ref(pod), cluster.makers.get(pod.owner.uid) if pod.owner else None
        names.add(ref.name if ref else pod.name)
        if maker and maker.job and maker.job.cron_job:
            names.add(maker.job.cron_job)
    return {f"{namespace}/{name}" for name in names}


async def _may_have_no_pods(client: Client, namespace: str, name: str) -> bool:
    """A CronJob between two runs has no Pod, and nor has a workload that is scaled to zero."""
    for kind in ("CronJob", "Job", *KINDS):
        try:
            if await client.find(path(kind, namespace, name)):
                return True
        except ApiError as error:
            if error.code != 403:
                raise
            if kind == "CronJob" and not error.not_in_files:  # The user may not ask, so it may be one.
                return True
    return False
