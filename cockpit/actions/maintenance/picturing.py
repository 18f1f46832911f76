"""Tells the journal where the Pods are and how the requests fare, so that a window can be drawn."""

from collections import defaultdict

from cockpit.analysis.disruption.serving import members
from cockpit.analysis.node_contents import node_contents, pod_tally
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.window import Window
from cockpit.model.window_picture import Arrival, NodeContents, PodTally, RequestSample, WindowPicture
from cockpit.model.workload import Ref

_LOOK_SECONDS, _SAMPLE_SECONDS = 0.5, 2
_FEW_NODES = 12  # In a larger cluster, only the nodes that are out have their workloads named.
_MOST_ARRIVALS = 100


class PictureTaker:
    def __init__(self, cluster: Cluster) -> None:
        self._first_seen = dict.fromkeys((pod.uid for pod in cluster.pods), 0.0)
        self._nodes: dict[str, NodeContents] = {}
        self._arrivals: tuple[Arrival, ...] = ()
        self._looked_at = self._sampled_at = 0.0

    def see_pod(self, pod: Pod, deleted: bool, now: float) -> None:
        if deleted:
            self._first_seen.pop(pod.uid, None)
        else:
            self._first_seen.setdefault(pod.uid, now)

    def change(self, cluster: Cluster | None, window: Window, now: float) -> WindowPicture | None:
        """Returns what differs from the last picture, if anything. `cluster` is None while it is stale."""
        if 0 <= now - self._looked_at < _LOOK_SECONDS:
            return None
        self._looked_at = now
        change = WindowPicture(
            self._changed_nodes(cluster, window) if cluster else (),
            self._changed_arrivals(cluster, window) if cluster else None,
            self._new_samples(window, now),
        )
        return None if change == WindowPicture() else change

    def _changed_nodes(self, cluster: Cluster, window: Window) -> tuple[NodeContents, ...]:
        out, is_small = {step.node for step in window.under_way}, len(cluster.nodes) <= _FEW_NODES
        before = self._nodes
        self._nodes = {n.name: node_contents(cluster, n, is_small or n.name in out) for n in cluster.nodes}
        changed = (each for name, each in self._nodes.items() if each != before.get(name))
        deleted = (NodeContents(name, PodTally(), deleted=True) for name in before if name not in self._nodes)
        return (*changed, *deleted)

    def _changed_arrivals(self, cluster: Cluster, window: Window) -> tuple[Arrival, ...] | None:
        arrivals: list[Arrival] = []
        for workload, since in _moving_since(window).items():
            by_node: dict[str, list[Pod]] = defaultdict(list)
            for pod in members(cluster, workload):
                if pod.active and self._first_seen.get(pod.uid, 0) >= since:
                    by_node[pod.node].append(pod)
            arrivals += (Arrival(workload, n, pod_tally(cluster, by_node[n])) for n in sorted(by_node))
        before, self._arrivals = self._arrivals, tuple(arrivals[:_MOST_ARRIVALS])
        return None if self._arrivals == before else self._arrivals

    def _new_samples(self, window: Window, now: float) -> dict[str, tuple[RequestSample, ...]] | None:
        if not window.losses or 0 <= now - self._sampled_at < _SAMPLE_SECONDS:
            return None
        self._sampled_at = now
        return {
            loss.service: (RequestSample(round(now, 1), loss.counts.requests, loss.counts.lost),)
            for loss in window.losses
        }


def _moving_since(window: Window) -> dict[Ref, float]:
    """Names the workloads that are being moved. Their Pods that appear after the given time are new."""
    if steps := window.under_way:
        return {each.workload: step.began or window.began for step in steps for each in step.touched}
    last_end = max((step.ended or window.began for step in window.steps), default=window.began)
    return {move.workload: last_end for move in window.rebalanced if move.workload}
