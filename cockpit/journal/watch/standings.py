"""Keeps the state of each watched workload that is changing or in trouble."""

from dataclasses import replace

from cockpit.analysis.disruption.serving import members
from cockpit.analysis.rollout import is_rolled_out
from cockpit.analysis.start_up import start_up_patience
from cockpit.analysis.watch.states import is_worth_waiting_for, state_of
from cockpit.model.cluster import Cluster
from cockpit.model.history import HPA_MANAGER
from cockpit.model.watch import ChangeKind, SeenChange, Standing, WorkloadState
from cockpit.model.workload import Ref, Workload


class Standings:
    def __init__(self) -> None:
        self._states: dict[Ref, WorkloadState] = {}
        self._told: dict[Ref, WorkloadState] = {}
        self._since: dict[Ref, float] = {}  # This is when each state last changed.
        self._patience: dict[Ref, float] = {}
        self._due: set[Ref] = set()  # The next look judges these.

    def begin(self, cluster: Cluster, workloads: dict[Ref, Workload], now: float) -> None:
        """Takes the workloads as they are at the start. `now` is on the cluster's clock, here and below."""
        for ref, workload in workloads.items():
            if not is_rolled_out(workload):
                state = state_of(cluster, workload, None, now)
                is_troubled = state.cause is not None
                is_rolling = state.standing is Standing.ROLLING and not is_troubled
                self._states[ref] = replace(state, was_troubled_before=is_troubled, was_changed=is_rolling)
                self._due.add(ref)

    def touch(self, workload: Ref) -> None:
        self._due.add(workload)

    def see_change(self, cluster: Cluster, change: SeenChange) -> None:
        ref = change.subject
        state = self._states.get(ref, WorkloadState(ref, Standing.SETTLED))
        if change.kind is ChangeKind.DELETED:
            self._states[ref] = WorkloadState(ref, Standing.DELETED)
        elif change.kind is not ChangeKind.REPLICAS:
            self._patience[ref] = start_up_patience(members(cluster, ref))
            self._states[ref] = WorkloadState(ref, Standing.ROLLING, was_changed=True)
        elif state.is_at_rest or state.standing is Standing.SHORT:
            is_ours = change.writer != HPA_MANAGER and not state.was_troubled_before
            self._states[ref] = replace(state, standing=Standing.SCALING, was_changed=is_ours)
        self._due.add(ref)

    def take_news(self, cluster: Cluster, workloads: dict[Ref, Workload], now: float) -> list[WorkloadState]:
        """Returns the states that have changed since the last call."""
        news = []
        for ref in sorted(self._due, key=lambda ref: ref.full_name):
            state = self._states.get(ref)
            if workload := workloads.get(ref):
                state = state_of(cluster, workload, state, now)
            if state is None or state.is_at_rest:
                self._due.discard(ref)
            if state is None or (state.is_at_rest and ref not in self._states):
                continue
            self._states[ref] = state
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
