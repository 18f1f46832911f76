"""Evicts the Pods of some nodes, and never a workload's last Ready one unless that outage is allowed."""

import time
from dataclasses import replace

from cockpit.actions.evictions import evict
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.refusals import BUDGET_CAUSE, refusal_text
from cockpit.analysis.disruption.harm import (
    is_last_ready,
    is_serving,
    serving_siblings,
    serving_workload,
    stays_on_node,
)
from cockpit.analysis.disruption.pod_plan import DrainOptions, missing_flags
from cockpit.analysis.window.progress import has_starting_pod
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.decode.pods import pod as decode_pod
from cockpit.kinds import workload_ref
from cockpit.kube.client import Client
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.kube.retry import BUSY
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, Refused, Unreachable
from cockpit.model.pod import OWN_LABEL, Pod
from cockpit.model.window import Move
from cockpit.present.words import window_run as words

_RETRY_SECONDS = 1


class Emptying:
    def __init__(self, client: Client, progress: Progress, plan: StepPlan) -> None:
        self._client, self._progress, self._nodes = client, progress, plan.nodes
        self._may_go_down = {down.workload for down in plan.down if down.allowed}
        self._planned = {planned.pod.uid for planned in plan.pods}
        rules = progress.options.rules
        self._options = DrainOptions(rules.force, rules.delete_emptydir_data)
        self._ours: dict[str, Pod] = {}  # by uid, all that are to leave
        self._evicted: dict[str, Pod] = {}
        self._refused: dict[str, tuple[float, str]] = {}  # when to try again, and why

    async def advance(self, cluster: Cluster) -> list[str]:
        """Evicts what may go now, and says what is left."""
        here = [pod for node in self._nodes for pod in cluster.pods.on_node(node)]
        leaving = sorted(filter(self._must_leave, here), key=lambda p: (p.namespace, not p.ready, p.name))
        self._note_gone({pod.uid for pod in leaving})
        reasons = [await self._advance(cluster, pod) for pod in leaving]
        if reasons:
            return reasons
        for node in self._nodes:  # the watch may be a moment behind
            listed = await read(self._client, "Pod", fieldSelector=f"spec.nodeName={node}")
            reasons += map(words.still_there_text, filter(self._must_leave, listed))
        return reasons

    def _must_leave(self, pod: Pod) -> bool:
        # Once its containers have ended it is off the node, whatever still holds its record.
        if stays_on_node(pod) or (pod.terminating and pod.finished and pod.finalizers):
            return False
        # A replacement that lands back on the node would be chased for ever.
        came_back = pod.owner and any(pod.owner == other.owner for other in self._evicted.values())
        if not came_back:
            self._ours[pod.uid] = pod
        return pod.uid in self._ours

    async def _advance(self, cluster: Cluster, pod: Pod) -> str:
        if pod.terminating or pod.uid in self._evicted:
            return words.terminating_text(pod)
        if flags := missing_flags(pod, self._options):
            raise Refused(words.needs_flags_text(pod, flags))
        if self._is_of_unchecked_job(pod):
            return words.unchecked_job_text(pod)
        again, why = self._refused.get(pod.uid, (0, ""))
        if time.monotonic() < again:
            return why
        try:
            if not await self._is_spare(cluster, pod):
                return words.last_ready_text(pod)
            await evict(self._client, pod)
        except (ApiError, Unreachable) as error:
            why = self._refusal_text(cluster, pod, error)
            self._refused[pod.uid] = (time.monotonic() + _RETRY_SECONDS, why)
            return why
        self._evicted[pod.uid] = pod
        if OWN_LABEL not in pod.labels:
            move = Move(pod.namespace, pod.name, workload_ref(pod))
            self._progress.save_step(pod.node, moves=(*self._progress.window.step(pod.node).moves, move))
        return words.terminating_text(pod)

    def _is_of_unchecked_job(self, pod: Pod) -> bool:
        """It came between the check and the cordon, so nobody knows whether its Job survives an eviction."""
        ref = workload_ref(pod)
        if ref is None or ref.kind != "Job" or pod.finished or pod.uid in self._planned:
            return False
        return not self._progress.options.rules.allows_outage(ref)

    async def _is_spare(self, cluster: Cluster, pod: Pod) -> bool:
        workload = serving_workload(pod)
        if workload is None or not is_serving(cluster, pod):
            return True
        if is_last_ready(cluster, pod, self._evicted):
            now = time.time() + self._client.clock_offset
            siblings_leaving = any(
                workload_ref(other) == workload and other.uid in self._evicted
                for other in cluster.pods.on_node(pod.node)
            )
            hopeful = siblings_leaving or has_starting_pod(cluster, workload, now)
            return workload in self._may_go_down and not hopeful
        # An outage must not hang on a watch, which can be behind without our knowing.
        witness = next(serving_siblings(cluster, pod, self._evicted))
        raw = await self._client.find(path("Pod", witness.namespace, witness.name))
        return raw is not None and decode_pod(raw).healthy

    def _refusal_text(self, cluster: Cluster, pod: Pod, error: ApiError | Unreachable) -> str:
        if isinstance(error, Unreachable):
            return words.refused_text(pod, str(error))
        if BUDGET_CAUSE in error.causes:
            return words.budget_holds_text(pod, cluster.budgets_of(pod))
        if error.code in (404, 409, *BUSY) or "NamespaceTerminating" in error.causes:
            return words.refused_text(pod, refusal_text(error))
        raise Refused(words.refused_text(pod, refusal_text(error)))

    def _note_gone(self, present: set[str]) -> None:
        names = {(pod.namespace, pod.name) for uid, pod in self._ours.items() if uid in present}
        for node in self._nodes:
            moves = self._progress.window.step(node).moves
            marked = (replace(move, gone=(move.namespace, move.name) not in names) for move in moves)
            self._progress.save_step(node, moves=tuple(marked))
