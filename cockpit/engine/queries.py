"""Says what must be watched for one workload, given what is known of it so far."""

from cockpit.analysis.rollout import rollout
from cockpit.journal.events import Family, source_of
from cockpit.journal.stopped_nodes import is_open
from cockpit.kinds import kind_of
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import NO_WORKLOAD


@record
class Query:
    kind: str
    namespace: str | None = None
    labels: str | None = None
    fields: str | None = None


def wanted(snapshot: Snapshot) -> dict[str, Query | None]:
    """Returns each source's query, which the server narrows. A source with nothing to hold has None."""
    target, workload = snapshot.target, snapshot.objects.workload
    space, kind = target.namespace, kind_of(target)
    if target == NO_WORKLOAD:
        return {"workload": None, "autoscalers": None, "nodes": Query("Node"), **_leases(snapshot)}
    queries: dict[str, Query | None] = {}
    if kind.has_template:
        queries["workload"] = Query(target.kind_key, space, fields=f"metadata.name={target.name}")
    if "workload" not in snapshot.sources.loaded:  # its Pods first: they are what the user waits for
        return queries | ({"nodes": Query("Node")} if "workload" in snapshot.sources.problems else {})
    selector = str(workload.selector) if workload and workload.selector else None
    if workload or "pods" not in snapshot.sources.loaded:  # a deleted workload's Pods are still worth seeing
        queries["pods"] = Query("Pod", space, selector) if selector else None
        queries["revisions"] = Query(kind.revision_kind, space, selector) if selector and kind.rolls else None
    queries |= {
        "autoscalers": Query("HorizontalPodAutoscaler", space),
        "nodes": Query("Node"),
        "budgets": Query("PodDisruptionBudget", space),
        "services": Query("Service", space),
        "warnings": Query("Event", space, fields=f"involvedObject.name={target.name},reason=FailedCreate"),
        "pod warnings": _pod_warnings(snapshot),
        "leader": Query("Lease", "kube-system", fields="metadata.name=kube-controller-manager"),
    }
    if "services" in snapshot.sources.loaded:
        names = ",".join(service.name for service in snapshot.objects.services)
        queries["endpoints"] = (
            Query("EndpointSlice", space, f"kubernetes.io/service-name in ({names})") if names else None
        )
    if workload and workload.selector:
        spec = workload.template.spec
        counted = [rule.selector for rule in spec.spread] + [term.selector for term in spec.anti_affinity]
        for other in filter(None, counted):
            if other.requirements and not set(workload.selector.requirements) <= set(other.requirements):
                queries[source_of(Family.NEIGHBOURS, str(other))] = Query("Pod", space, str(other))
    return queries | _leases(snapshot)


def _pod_warnings(snapshot: Snapshot) -> Query | None:
    """Only an Event says why a probe fails."""
    state = rollout(snapshot, snapshot.at)
    for wait in (state.stuck, state.slow):
        if wait and wait.pod:
            return Query(
                "Event", wait.pod.namespace, fields=f"involvedObject.uid={wait.pod.uid},type=Warning"
            )
    return None


def _leases(snapshot: Snapshot) -> dict[str, Query | None]:
    nodes = [test.node for test in snapshot.traffic.node_tests if is_open(test)]
    return {
        source_of(Family.LEASE, node): Query("Lease", "kube-node-lease", fields=f"metadata.name={node}")
        for node in nodes
    }
