"""Whether a rollout will finish. It is played in many ways, and told as far as all of them agree.

Every new Pod that gets a node is taken to become Ready.

- The verdict is `completes` if every run gets to the end, or as far as a partition lets it.
- It is `stuck` if a new Pod finds no node or is refused, and no old one may go. It is also `stuck` for a
  workload that is paused, OnDelete or a bare ReplicaSet.
- It is `unknown` if the runs differ, a read is refused, a node autoscaler may add a node, a Pod that must be
  waited for is not Ready, or another Pod holds a ReadWriteOnce CSI volume. It is also `unknown` for an Argo
  Rollout, and for a StatefulSet with maxUnavailable above 1.

The time of a forecast grows with the replicas times the waves. A StatefulSet's strategy Recreate is behind a
feature gate, and its forecast has not been compared with a real controller.
"""

from dataclasses import replace

from cockpit.analysis.disruption.sampling import chances, number_of_runs, placements_for_each
from cockpit.analysis.doubts import Cause, Doubt, unread_doubt
from cockpit.analysis.placement import waiting_pods
from cockpit.analysis.rollout_forecast.controllers import CONTROLLERS, surge_and_unavailable
from cockpit.analysis.rollout_forecast.floors import by_workload, floor_of, with_floors
from cockpit.analysis.rollout_forecast.result import (
    RolloutForecast,
    RolloutHold,
    RolloutVerdict,
    WorkingStrategy,
)
from cockpit.analysis.rollout_forecast.stage import Release, Stage
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.workload import Workload


def without_playing(workload: Workload) -> RolloutForecast | None:
    """Returns the forecast if the workload alone gives the answer, and otherwise None."""
    if workload.paused:
        hold = RolloutHold.PAUSED
    elif workload.strategy == "OnDelete":
        hold = RolloutHold.ON_DELETE
    elif not kind_of(workload).rolls:
        hold = RolloutHold.NEVER_ROLLS
    elif workload.kind_key not in CONTROLLERS:
        return RolloutForecast(
            workload, RolloutVerdict.UNKNOWN, doubt=Doubt(Cause.OTHER_CONTROLLER, workload.kind)
        )
    else:
        return None
    return RolloutForecast(workload, RolloutVerdict.STUCK, workload.ready, workload.existing, hold=hold)


def forecast_rollout(cluster: Cluster, release: Release) -> RolloutForecast:
    """The forecast takes every new Pod that gets a node to become Ready."""
    workload = release.workload
    if doubt := unread_doubt(cluster, "Node", "Pod", kind_of(workload).revision_kind):
        return RolloutForecast(workload, RolloutVerdict.UNKNOWN, doubt=doubt)
    cluster = replace(cluster, makers={release.maker.uid: release.maker})
    cluster, unseen = with_floors(cluster, {workload.ref: 0})
    release = replace(
        release, workload=replace(workload, replicas=floor_of(cluster, workload, workload.replicas))
    )
    found = _with_cure(cluster, release)
    if found.verdict is not RolloutVerdict.COMPLETES:
        return replace(found, ahead=by_workload(pod for pod in waiting_pods(cluster) if pod.imagined))
    return replace(found, verdict=RolloutVerdict.UNKNOWN, doubt=unseen) if unseen else found


def _with_cure(cluster: Cluster, release: Release) -> RolloutForecast:
    workload, found = release.workload, _played(cluster, release)
    if not (found.blocked or found.throttled or (found.doubt and found.doubt.cause is Cause.SHARED_VOLUME)):
        return found
    for cure in _cures(workload):
        cured = replace(
            workload, strategy=cure.strategy, max_surge=cure.max_surge, max_unavailable=cure.max_unavailable
        )
        if cure.max_surge is None:
            cured = replace(cured, max_surge=workload.max_surge)
        tried = _played(cluster, replace(release, workload=cured))
        if tried.verdict is RolloutVerdict.COMPLETES and not tried.throttled:
            return replace(found, cure=replace(cure, min_ready=tried.min_ready or 0))
    return found


def _cures(workload: Workload) -> list[WorkingStrategy]:
    """Returns the other strategies that are worth trying, the gentlest first."""
    surge, unavailable = surge_and_unavailable(workload)
    if workload.strategy != "RollingUpdate" or kind_of(workload).keeps_pod_names:
        return []
    one_by_one = [WorkingStrategy("RollingUpdate", 0, 1)] if surge else []
    if kind_of(workload).one_pod_per_node:
        return one_by_one
    return [
        *([] if unavailable else [WorkingStrategy("RollingUpdate", None, 1)]),
        *one_by_one,
        WorkingStrategy("Recreate"),
    ]


def _played(cluster: Cluster, release: Release) -> RolloutForecast:
    workload = release.workload
    of_floors = sum(pod.imagined for pod in waiting_pods(cluster))
    runs = number_of_runs(max(1, workload.replicas) + of_floors, placements_for_each())
    stages = [Stage(cluster, release, chance) for chance in chances(runs)]
    stuck = [stage for stage in stages if not CONTROLLERS[workload.kind_key](stage)]
    for stage in stuck:
        stage.note_what_blocks()
    doubt = next((stage.doubt for stage in stages if stage.doubt), None)
    if not doubt and stuck and (len(stuck) < runs or not all(stage.blocked for stage in stuck)):
        doubt = Doubt(Cause.CONTESTED)
    waves = [stage.waves for stage in stages if stage.chance.strategy.pods_start_together]
    shown = (stuck or stages)[0]
    return RolloutForecast(
        workload,
        RolloutVerdict.UNKNOWN if doubt else RolloutVerdict.STUCK if stuck else RolloutVerdict.COMPLETES,
        min(stage.min_ready for stage in stages),
        max(stage.max_pods for stage in stages),
        (min(waves), max(waves)),
        sum(pod.ready and shown.is_new(pod) for pod in shown.pods),
        blocked=shown.blocked if stuck else None,
        doubt=doubt,
        throttled=None if stuck else shown.throttled,
        victims=tuple({pod.name: pod for stage in stages for pod in stage.victims}.values()),
    )
