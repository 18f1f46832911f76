"""Says where a workload of a watched cluster stands, and whether it is worth waiting for."""

from dataclasses import replace

from cockpit.analysis.disruption.serving import is_serving, members
from cockpit.analysis.rollout import Rollout, Stuck, is_held, past_deadline, rollout
from cockpit.analysis.rollout_end import HOPELESS, HOPELESS_SECONDS
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.history import StuckCause
from cockpit.model.objects import Notice
from cockpit.model.snapshot import Objects, Snapshot
from cockpit.model.watch import Standing, WorkloadState
from cockpit.model.workload import Workload

_SLOW_TO_STOP = 10  # An old Pod that is this many seconds past its deadline is no longer waited for.
_STEADY_SECONDS = 15  # A Pod that has crashed must stay Ready for this long before its workload has settled.
_BROKEN_POD = (StuckCause.CRASH_LOOP, StuckCause.IMAGE_PULL, StuckCause.CONTAINER_CONFIG)


def rollout_in(
    cluster: Cluster, workload: Workload, now: float, refusals: tuple[Notice, ...] = ()
) -> Rollout:
    """Returns the rollout as the panes would show it. `now` is on the cluster's clock."""
    revisions = (
        each for each in cluster.owned_by(workload) if each.kind_key == kind_of(workload).revision_kind
    )
    objects = Objects(workload, tuple(revisions), tuple(members(cluster, workload.ref)), warnings=refusals)
    return rollout(Snapshot(now, workload.ref, objects=objects), now)


def state_of(
    cluster: Cluster,
    workload: Workload,
    before: WorkloadState | None,
    now: float,
    refusals: tuple[Notice, ...] = (),
) -> WorkloadState:
    """The flags of the state `before` are carried over. `now` is on the cluster's clock."""
    before = before or WorkloadState(workload.ref, Standing.SETTLED)
    found = rollout_in(cluster, workload, now, refusals)
    ready = sum(is_serving(cluster, pod) for pod in members(cluster, workload.ref))
    standing = _standing(workload, found, ready, before, now)
    state = WorkloadState(
        workload.ref, standing, ready, workload.replicas, workload.updated, workload.template.spec.images
    )
    # Under OnDelete, the deletion of a Pod is what sets the rollout going.
    was_let_go = workload.strategy == "OnDelete" and standing is Standing.STUCK and _has_a_broken_pod(found)
    state = replace(
        state,
        was_changed=before.was_changed or (was_let_go and not before.was_troubled_before),
        was_troubled_before=before.was_troubled_before and not state.is_at_rest,
        is_autoscaling=before.is_autoscaling and not state.is_at_rest,
        fewest_ready=ready if before.fewest_ready is None else min(ready, before.fewest_ready),
    )
    return _with_cause(state, found.stuck) if found.stuck and not state.is_at_rest else state


def _standing(workload: Workload, found: Rollout, ready: int, before: WorkloadState, now: float) -> Standing:
    if workload.terminating:
        return Standing.DELETED
    leaving = [pod for pod in found.old_pods if not pod.deletion or now < pod.deletion + _SLOW_TO_STOP]
    has_old_pods = bool(leaving) or _is_behind(workload, found)
    # A change is under way until the workload has settled. A Pod that is lost later is no part of it.
    is_changing = before.standing in (Standing.ROLLING, Standing.SCALING, Standing.STUCK, Standing.HELD)
    is_over = found.available or not (is_changing or has_old_pods)
    if is_over and ready >= workload.replicas and not leaving:
        may_crash_again = is_changing and before.was_changed and _has_just_restarted(found, now)
        return Standing.ROLLING if may_crash_again else Standing.SETTLED
    if found.stuck:
        # A new Pod may be Ready at first, and fail once the workload has settled.
        fails_late = before.was_changed and _has_a_broken_pod(found)
        if (
            (is_changing and not before.is_autoscaling)
            or has_old_pods
            or fails_late
            or past_deadline(workload)
        ):
            return Standing.STUCK
    if is_held(workload) and workload.observed and (has_old_pods or workload.updated < workload.replicas):
        never_began = workload.paused and not workload.existing
        return Standing.HELD if ready >= workload.replicas or never_began else Standing.SHORT
    if before.standing is Standing.SCALING:
        return Standing.SCALING
    return Standing.ROLLING if is_changing or (has_old_pods and workload.observed) else Standing.SHORT


def _has_a_broken_pod(found: Rollout) -> bool:
    return found.stuck is not None and found.stuck.cause in _BROKEN_POD


def _has_just_restarted(found: Rollout, now: float) -> bool:
    pods = (pod for revision in found.revisions for pod in revision.pods if pod.healthy)
    return any(pod.restarts and now - pod.readiness_since < _STEADY_SECONDS for pod in pods)


def _is_behind(workload: Workload, found: Rollout) -> bool:
    """True if some Pods have an earlier template. A StatefulSet's status says so of an evicted Pod too."""
    kind = kind_of(workload)
    if not kind.keeps_pod_names:
        return kind.rolls and workload.existing > workload.updated
    pods = (pod for revision in found.revisions for pod in revision.pods if pod.active)
    hashes = {kind.pod_revision_key(workload, pod) for pod in pods}
    return not workload.partition and bool(hashes - {workload.revision_hash})


def _with_cause(state: WorkloadState, stuck: Stuck) -> WorkloadState:
    if stuck.pod is None:
        return replace(state, cause=stuck.cause, detail=stuck.message)
    # A crashing Pod's status goes round in circles, and the cause says as much.
    detail = "" if stuck.cause is StuckCause.CRASH_LOOP else stuck.pod.message
    return replace(state, cause=stuck.cause, pod=stuck.pod.name, detail=detail)


def is_worth_waiting_for(state: WorkloadState, unchanged_for: float, start_up: float) -> bool:
    """`start_up` is the number of seconds for which a Pod that is in trouble may yet become Ready."""
    if state.is_at_rest or state.standing is Standing.HELD or state.was_troubled_before:
        return False
    if state.is_autoscaling and state.standing is Standing.SCALING:  # In a busy cluster, some HPA always is.
        return False
    if state.cause is None:
        return True
    # A Pod that was only evicted may wait for its node for as long as that is out.
    is_hopeless = state.cause in (*HOPELESS, StuckCause.DEADLINE) or state.standing is Standing.SHORT
    return unchanged_for < (HOPELESS_SECONDS if is_hopeless else start_up)
