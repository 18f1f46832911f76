"""Keeps the state of each watched workload that is changing or in trouble."""

from dataclasses import replace

from cockpit.analysis.disruption.serving import members
from cockpit.analysis.rollout import is_rolled_out
from cockpit.analysis.start_up import start_up_patience
from cockpit.analysis.watch.states import is_worth_waiting_for, state_of
from cockpit.model.cluster import Cluster
from cockpit.model.history import HPA_MANAGER, StuckCause
from cockpit.model.objects import Notice
from cockpit.model.pod import Pod
from cockpit.model.watch import ChangeKind, SeenChange, Standing, WorkloadState
from cockpit.model.workload import Ref, Workload


class Standings:
    def __init__(self) -> None:
        self._states: dict[Ref, WorkloadState] = {}
        self._told: dict[Ref, WorkloadState] = {}
        self._since: dict[Ref, float] = {}  # This is when each state last changed.
        self._patience: dict[Ref, float] = {}
        self._due: set[Ref] = set()  # The next look judges these.
        self._lost_a_pod: dict[Ref, Pod] = {}  # Each has lost this Pod since the last look.
        self._next_try: dict[Ref, float] = {}  # By then the controller has tried the quota that a Pod freed.
        self.refusals: dict[Ref, tuple[Notice, ...]] = {}

    def begin(self, cluster: Cluster, workloads: dict[Ref, Workload], now: float) -> None:
        """Takes the workloads as they are at the start. `now` is on the cluster's clock, here and below."""
        for ref, workload in workloads.items():
            if not is_rolled_out(workload):
                state = state_of(cluster, workload, None, now)
                # Between two crashes, nothing but its restarts shows that a Pod is in trouble.
                has_crashed = any(pod.restarts and not pod.ready for pod in members(cluster, ref))
                is_short = state.standing is Standing.SHORT and workload.observed
                is_troubled = state.cause is not None or has_crashed or is_short
                is_rolling = state.standing is Standing.ROLLING and not is_troubled
                self._states[ref] = replace(state, was_troubled_before=is_troubled, was_changed=is_rolling)
                self._due.add(ref)

    def touch(self, workload: Ref) -> None:
        self._due.add(workload)

    def see_pod_gone(self, workload: Ref, pod: Pod) -> None:
        self._lost_a_pod[workload] = pod

    def see_change(self, cluster: Cluster, change: SeenChange) -> None:
        ref = change.subject
        state = self._states.get(ref, WorkloadState(ref, Standing.SETTLED))
        if change.kind is ChangeKind.DELETED:
            state = WorkloadState(ref, Standing.DELETED)
        elif change.kind is ChangeKind.REPLICAS:
            state = _scaled(state, change)
        else:
            self._patience[ref] = start_up_patience(members(cluster, ref))
            state = WorkloadState(ref, Standing.ROLLING, was_changed=True, fewest_ready=state.fewest_ready)
        self._states[ref] = state
        self._due.add(ref)

    def take_news(self, cluster: Cluster, workloads: dict[Ref, Workload], now: float) -> list[WorkloadState]:
        """Returns the states that have changed since the last call."""
        for ref, pod in self._lost_a_pod.items():
            if (
                pod.deletion
            ):  # The controller doubles its wait after each refusal, so it may wait as long again.
                self._next_try[ref] = now + min(pod.spec.grace, now - (pod.deletion - pod.spec.grace))
        self._lost_a_pod = {}
        self._next_try = {ref: at for ref, at in self._next_try.items() if at > now}
        news = []
        for ref in sorted(self._due, key=lambda ref: ref.full_name):
            state = self._states.get(ref)
            if workload := workloads.get(ref):
                state = state_of(cluster, workload, state, now, self.refusals.get(ref, ()))
            if state is None or state.is_at_rest:
                self._due.discard(ref)
            if state is None or (state.is_at_rest and ref not in self._states):
                continue
            self._states[ref] = state
            if state.cause is StuckCause.QUOTA and ref in self._next_try:
                self._since[ref] = now
            if state != self._told.get(ref):
                self._told[ref], self._since[ref] = state, now
                news.append(state)
        return news

    def awaited(self, now: float) -> list[Ref]:
        """Returns the workloads that have yet to settle, and still may."""
        unmeasured = start_up_patience(())
        return [
            ref
            for ref, state in self._states.items()
            if is_worth_waiting_for(
                state, now - self._since.get(ref, now), self._patience.get(ref, unmeasured)
            )
        ]


def _scaled(state: WorkloadState, change: SeenChange) -> WorkloadState:
    """An HPA's scaling is no part of anyone's change. Nor is a scale-down to blame for an earlier trouble."""
    if change.writer == HPA_MANAGER:
        return replace(state, standing=Standing.SCALING, is_autoscaling=True) if state.is_at_rest else state
    if state.was_troubled_before and int(change.after) < int(change.before):
        return state
    standing = state.standing if state.standing is Standing.ROLLING else Standing.SCALING
    return replace(
        state, standing=standing, was_changed=True, was_troubled_before=False, is_autoscaling=False
    )
