"""How many more replicas the nodes and the quotas have room for."""

from dataclasses import replace

from cockpit.analysis.admission import copies_admitted
from cockpit.analysis.disruption.changes import place_replicas, with_replicas, without_terminating
from cockpit.analysis.doubts import Cause, Doubt, unjudged_need, unread_doubt
from cockpit.analysis.new_nodes import could_use_a_new_node
from cockpit.analysis.owners import Landing, NewPod, replacement
from cockpit.analysis.rollout_forecast.result import Room
from cockpit.analysis.rollout_forecast.stage import Release
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod


def room_for(cluster: Cluster, release: Release, replicas: int) -> Room:
    """The workload's Pods that are Pending now count among the new ones."""
    cluster = without_terminating(replace(cluster, makers={release.maker.uid: release.maker}))
    pods = release.pods_in(cluster)
    wanted = max(0, replicas - sum(bool(pod.node) for pod in pods))
    if doubt := unread_doubt(cluster, "Node", "Pod", kind_of(release.workload).revision_kind):
        return Room(replicas, max(0, replicas - release.workload.replicas), doubt=doubt)
    if not wanted:
        return Room(replicas, 0)
    cluster = cluster.with_pods(removed=[pod for pod in pods if not pod.node])
    new = replacement(cluster, replace(release.like(cluster, "next"), node=""))
    if new.made is None or new.made.spec.gates:
        return Room(replicas, wanted, blocked=replace(new, landing=Landing.GATED) if new.made else new)
    admitted, refusal = copies_admitted(cluster, new.made, wanted)
    copies = place_replicas(cluster, new.made, admitted)
    fit, last = sum(copy.landing is Landing.PLACED for copy in copies), copies[-1]
    if last.landing is Landing.PENDING:
        return Room(replicas, wanted, fit, last, _way_out(with_replicas(cluster, copies), new.made))
    doubt = (
        last.doubt or new.doubt or unjudged_need(cluster, replace(new.made, spec=release.maker.template.spec))
    )
    if release.maker.claim_templates:
        doubt = doubt or Doubt(Cause.NEW_VOLUME)
    if refusal:
        return Room(
            replicas,
            wanted,
            admitted if last.doubt else fit,
            NewPod(new.like, Landing.REFUSED, refusal=refusal),
        )
    return Room(replicas, wanted, fit, doubt=doubt)


def _way_out(cluster: Cluster, pod: Pod) -> Doubt | None:
    if could_use_a_new_node(cluster, pod):
        return Doubt(Cause.NEW_NODE, cluster.node_autoscaler)
    if pod.spec.preempts and any(other.spec.priority < pod.spec.priority for other in cluster.pods):
        return Doubt(Cause.PREEMPTION)
    return None
