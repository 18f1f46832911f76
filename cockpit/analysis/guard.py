"""Judges a release from one moment to the next: keep it, undo it, or admit that it is unknown.

A release changes one workload or several, and any number of probes count its requests.

Only the new Pods' faults count. A running Pod may stay unready for 30 s, or for 10 s while no other Pod
serves. It gets longer if three times the slowest start of today's Pods is longer, and 2 minutes if no start
can be read from them.

Under Recreate, or with a StatefulSet of one replica, no Pod is Ready for a time. Neither that gap nor its
lost requests count against the release.

If the baseline lost any request, an undo takes a loss that is also credibly above the baseline's. The
baseline is about 100 requests, so it can miss a steady loss of 2 or 3%, which is then blamed on the release.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from enum import Enum, StrEnum, auto

from cockpit.analysis.loss import wilson
from cockpit.analysis.release_loss import Loss, LossSorter, OldPods, OldPodStop, SortedLoss, routing_lag
from cockpit.analysis.rollout import SLOW_READINESS, Rollout, Stuck, is_held, rollout, trouble
from cockpit.analysis.rollout_end import RolloutEnding, rollout_end
from cockpit.analysis.rollout_forecast.controllers import surge_and_unavailable
from cockpit.analysis.sequential import is_above, is_below, requests_needed
from cockpit.analysis.start_up import start_up_patience
from cockpit.model.errors import BadInput
from cockpit.model.history import Change, StuckCause
from cockpit.model.pod import Pod
from cockpit.model.probing import Tally
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Ref, Workload

BAKE, MAX_LOSS = 60.0, 0.01
LONGEST_EXTENSION = 30  # of the bake, to get enough requests
PODS_SOURCES = ("workload", "pods", "revisions")
ONLY_PROBE = ""  # This names the probe of a Snapshot, which has no other.
_GAP_PATIENCE, _STUCK_PATIENCE = 10, 30
_ROUTING_LAG = 1
_LEAST_COUNTED, _LONGEST_SILENCE = 0.7, 10  # a share of the requests that were due, and seconds
_HIGHEST_ALARM = 0.999
_SAMPLE, _SHORTEST_SAMPLE, SAMPLE_SECONDS = 100, 3, 10  # requests and seconds, of a baseline or a recovery


@record
class GuardOptions:
    max_loss: float = MAX_LOSS  # a share
    bake: float = BAKE
    timeout: float = 600  # for the rollout; zero is none
    ready_within: float | None = None  # with None, it goes by today's Pods

    def __post_init__(self) -> None:
        if self.max_loss >= 1 or 0 < self.max_loss < 1e-6:
            raise BadInput("the limit on lost requests must be below 100%, and either 0 or at least 0.0001%")


class GuardVerdict(StrEnum):
    KEPT = "kept"
    UNDONE = "undone"
    UNKNOWN = "unknown"


class Reason(Enum):
    HEALTHY = auto()
    STUCK = auto()
    CRASHED = auto()
    NONE_READY = auto()
    TIMED_OUT = auto()
    LOSS = auto()
    SUPERSEDED = auto()
    STALE = auto()
    NO_PROBER = auto()
    BAD_BASELINE = auto()
    BLIND_TO_ROUTING = auto()
    TOO_FEW = auto()
    TOO_CLOSE = auto()
    NOT_ALL_READY = auto()
    OLD_OR_NEW = auto()
    # Only the guard of a watch gives the following.
    COMMAND_FAILED = auto()
    NO_CHANGE = auto()
    HELD = auto()
    INTERRUPTED = auto()


_GROUNDS_TO_UNDO = (
    Reason.STUCK,
    Reason.CRASHED,
    Reason.NONE_READY,
    Reason.TIMED_OUT,
    Reason.LOSS,
    Reason.COMMAND_FAILED,
)
_TIME_MAY_SETTLE = (Reason.NO_PROBER, Reason.TOO_CLOSE)


@record
class SeenWorkload:
    workload: Workload
    rollout: Rollout

    @property
    def pods(self) -> list[Pod]:
        return [pod for revision in self.rollout.revisions for pod in revision.pods]

    @property
    def new_pods(self) -> list[Pod]:
        current = (revision for revision in self.rollout.revisions if revision.current)
        return [pod for revision in current for pod in revision.pods if pod.active]

    @property
    def is_serving(self) -> bool:
        return any(pod.healthy for pod in self.pods)


@record
class Sight:
    """Holds what the judge is shown at one moment. A workload that does not exist is left out."""

    at: float
    workloads: dict[Ref, SeenWorkload] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)  # by the probe's name
    stale: bool = False
    clock_offset: float = 0

    @classmethod
    def of(cls, snapshot: Snapshot, now: float) -> "Sight":
        workload, tally, sources = snapshot.objects.workload, snapshot.traffic.tally, snapshot.sources
        return cls(
            now,
            {workload.ref: SeenWorkload(workload, rollout(snapshot, now))} if workload else {},
            {ONLY_PROBE: tally} if tally else {},
            sources.stale_since is not None or bool(sources.problems.keys() & PODS_SOURCES),
            snapshot.cluster.clock_offset,
        )


@record
class Judgement:
    reason: Reason
    release: Loss = Loss()  # since the change, by all probes
    baked: Loss = Loss()  # since the rollout ended
    stuck: Stuck | None = None
    pod: Pod | None = None
    workload: Ref | None = None  # that the reason is about
    probe: str = ONLY_PROBE  # that the reason is about
    blamed: Loss = Loss()  # This loss was too high.
    of_old_pods: int = 0  # The old Pods lost this many requests as they stopped.
    in_doubt: int = 0  # Either the old Pods or the new ones lost this many.
    stops: tuple[OldPodStop, ...] = ()  # These are the stops at which requests were lost.

    @property
    def undoes(self) -> bool:
        return self.reason in _GROUNDS_TO_UNDO


@record
class GuardResult:
    verdict: GuardVerdict
    judgement: Judgement
    baseline: Loss
    problem: str = ""  # It says why the prober could not count.
    undo_failure: str = ""  # It says why the undo, or the deletion of broken Pods after it, failed.
    undo_by_hand: str = ""  # This command is offered where the guard judged a release that it did not make.
    recovered: bool | None = None
    after_undo: Loss = Loss()
    total: Loss = Loss()


def plans_an_outage(workload: Workload) -> bool:
    """True if the workload's strategy lets every old Pod go before a new one is Ready."""
    return workload.strategy == "Recreate" or surge_and_unavailable(workload)[1] >= workload.replicas


def is_probing(tally: Tally | None) -> bool:
    return tally is not None and tally.stopped is None


def is_whole_sample(loss: Loss, seconds: float) -> bool:
    """True once a baseline or a recovery has been measured for long enough."""
    return seconds >= SAMPLE_SECONDS or (loss.requests >= _SAMPLE and seconds >= _SHORTEST_SAMPLE)


class _RolloutJudge:
    """Judges the Pods of one workload. Only the new ones count, as the release may be the old ones' cure."""

    def __init__(
        self,
        first: SeenWorkload,
        before: SeenWorkload | None,
        now: float,
        options: GuardOptions,
        may_get_nodes: bool,
    ) -> None:
        pods, workload = before.pods if before else [], first.workload
        self._options, self._may_get_nodes, self._began = options, may_get_nodes, now
        self._restarts = {pod.uid: pod.restarts for pod in pods}
        self._start_up = start_up_patience(pods, least=0)
        self._progress: tuple[object, float] = None, now
        self._new_ones_served = False
        self.written = workload.template.digest
        self.rolled_out: float | None = None

    def look(self, seen: SeenWorkload, sight: Sight) -> Judgement | None:
        """Returns a fault, if there is one."""
        fault = self._of_pods(seen, sight.at + sight.clock_offset)
        if fault is None and self.rolled_out is None:
            fault = self._of_rollout(seen, sight.at)
        return fault

    def _of_pods(self, seen: SeenWorkload, now: float) -> Judgement | None:
        new, serving, slow = seen.new_pods, seen.is_serving, seen.rollout.slow
        for pod in new:
            if pod.restarts > self._restarts.get(pod.uid, 0):
                return Judgement(Reason.CRASHED, pod=pod)
        patience = self._options.ready_within or max(
            SLOW_READINESS if serving else _GAP_PATIENCE, self._start_up
        )
        troubles = filter(None, (trouble(pod, now, patience) for pod in new))
        unready = next((each for each in troubles if each.cause is StuckCause.READINESS), None)
        if unready and slow and slow.pod == unready.pod:
            unready = replace(unready, event=slow.event)
        self._new_ones_served |= any(pod.healthy for pod in new)
        if not serving and (unready or self._new_ones_served):
            return Judgement(Reason.NONE_READY, stuck=unready)
        return Judgement(Reason.STUCK, stuck=unready) if unready else None

    def _of_rollout(self, seen: SeenWorkload, now: float) -> Judgement | None:
        new, state = seen.new_pods, seen.rollout
        if state.stuck and state.stuck.pod and state.stuck.pod not in new:
            troubles = (trouble(pod, pod.created) for pod in new)  # those that need no waiting to be seen
            state = replace(state, stuck=next(filter(None, troubles), None))
        progress = state.progress, state.stuck and state.stuck.cause, sum(pod.ready for pod in new)
        if progress != self._progress[0]:
            self._progress = progress, now
        unchanged, timeout = now - self._progress[1], self._options.timeout
        end = rollout_end(seen.workload, state, unchanged, bool(timeout) and now > self._began + timeout)
        if end and end.ok:
            self.rolled_out = now
            return None
        if end:
            reason = Reason.STUCK if end.ending is RolloutEnding.STUCK else Reason.TIMED_OUT
            return Judgement(reason, stuck=state.stuck)
        waited_for = (StuckCause.READINESS, *([StuckCause.UNSCHEDULABLE] if self._may_get_nodes else []))
        patience = _STUCK_PATIENCE if seen.is_serving else _GAP_PATIENCE
        if state.stuck and state.stuck.cause not in waited_for and unchanged > patience:
            return Judgement(Reason.STUCK, stuck=state.stuck)
        return None


class _ProbeJudge:
    """Judges the requests of one probe."""

    def __init__(
        self, tally: Tally, baseline: Loss, now: float, options: GuardOptions, reply_timeout: float
    ) -> None:
        self._options, self._reply_timeout = options, reply_timeout
        self._sorter, self._tally = LossSorter(tally, now), tally
        self._is_blind = not (is_probing(tally) and baseline.requests)
        # What was lost before too is not the release's doing.
        usual = wilson(baseline.lost, baseline.requests)[1] if baseline.lost else 0
        self._alarm = min(_HIGHEST_ALARM, max(options.max_loss, usual))
        self._last_counted, self._was_silent = (Loss.of(tally), now), False
        self._expects_an_outage = False
        self._bake: int | None = None  # This is its first second.
        self.loss = SortedLoss()

    def count(
        self,
        tally: Tally,
        now: float,
        stops: Sequence[OldPodStop],
        outages: Mapping[Ref, bool],
        rolled_out: float | None,
    ) -> None:
        """`outages` says of each changed workload whether its strategy leaves no Pod Ready for a time."""
        if not (is_probing(tally) and tally.started == self._tally.started):
            self._is_blind = True
        elif Loss.of(tally) != self._last_counted[0]:
            self._last_counted = Loss.of(tally), now
        elif now - self._last_counted[1] > _LONGEST_SILENCE + self._reply_timeout + 1 / tally.rate:
            self._was_silent = True
        if tally.started != self._tally.started:
            return
        self._tally, self._bake = tally, None
        is_behind = tally.workload is not None and tally.workload not in outages
        self._expects_an_outage = any(
            planned for ref, planned in outages.items() if is_behind or tally.workload in (None, ref)
        )
        if rolled_out is not None:
            lag = _ROUTING_LAG if self._expects_an_outage else 0
            self._bake = int(max([rolled_out + lag, *(s.latest + routing_lag(tally) for s in stops)])) + 1
        self.loss = self._sorter.sort(tally, now, stops, self._bake, is_behind)

    def too_high(self) -> Loss | None:
        """Returns the loss that is credibly too high, if one is."""
        if self._is_blind:
            return None
        limits = [(each, self._alarm) for each in self._judged()]
        # The old Pods cannot have lost more requests than were sent to them.
        if not self._expects_an_outage and self.loss.stopping_share + self._alarm < _HIGHEST_ALARM:
            limits.append((self.loss.unanswered, self.loss.stopping_share + self._alarm))
        return next((loss for loss, limit in limits if is_above(loss.lost, loss.requests, limit)), None)

    def _judged(self) -> list[Loss]:
        return [self.loss.baked] if self._expects_an_outage else [self.loss.baked, self.loss.of_new_pods]

    def after_bake(self, now: float) -> Reason | None:
        """Returns what the requests say of the release, or None while more of them may tell."""
        baked = now - self._bake if self._bake is not None else -1
        if baked < self._options.bake:
            return None
        if self._is_blind or self._was_silent:
            return Reason.NO_PROBER
        time_left = self._options.bake + LONGEST_EXTENSION - baked
        reason = self._reason(baked, max(0, time_left))
        return None if reason in _TIME_MAY_SETTLE and time_left > 0 else reason

    def _reason(self, baked: float, time_left: float) -> Reason:
        limit, loss, rate = self._options.max_loss, self.loss, self._tally.rate
        # On a busy machine, the prober may have results that this process has not read yet.
        if loss.baked.requests < _LEAST_COUNTED * rate * (baked - self._reply_timeout) - 1:
            return Reason.NO_PROBER
        if requests_needed(limit) - loss.baked.requests > time_left * rate:
            return Reason.TOO_FEW
        is_over = any(each.exceeds(limit) for each in self._judged())
        if is_over or not is_below(loss.baked.lost, loss.baked.requests, limit):
            return Reason.TOO_CLOSE
        at_worst = loss.release.without(loss.of_old_pods)
        if loss.in_doubt and at_worst.exceeds(limit) and not self._expects_an_outage:
            return Reason.OLD_OR_NEW
        return Reason.HEALTHY if self._tally.vantage.sees_routing else Reason.BLIND_TO_ROUTING


class Judge:
    def __init__(
        self,
        before: Sight,
        baselines: Mapping[str, Loss],
        options: GuardOptions,
        reply_timeout: float,
        may_get_nodes: bool = False,
    ) -> None:
        """Takes the Sight from just before the release, and each probe's baseline.

        If the cluster `may_get_nodes`, the judge waits for a Pod that no node has room for.
        """
        self._before, self._options, self._may_get_nodes = dict(before.workloads), options, may_get_nodes
        self._probes = {
            name: _ProbeJudge(tally, baselines.get(name, Loss()), before.at, options, reply_timeout)
            for name, tally in before.tallies.items()
        }
        self._rollouts: dict[Ref, _RolloutJudge] = {}
        self._old_pods: dict[Ref, OldPods] = {}
        self._looked = self._last_seen = before.at
        self.rolled_out: float | None = None

    def remember(self, workloads: Iterable[SeenWorkload]) -> None:
        """Takes workloads as they were just before the release came to them."""
        self._before |= {seen.workload.ref: seen for seen in workloads}

    def look(self, sight: Sight, changes: Mapping[Ref, Change], is_whole: bool = True) -> Judgement | None:
        """Returns the judgement, or None if the guard must go on watching.

        `changes` holds what the release has written so far, and `is_whole` says that it will write no more.
        Only the probes that are in the Sight are judged.
        """
        found = self._of_workloads(sight, changes)
        ends = [self._rollouts[ref].rolled_out if ref in self._rollouts else None for ref in changes]
        if not is_whole or None in ends:
            self.rolled_out = None
        elif self.rolled_out is None:
            self.rolled_out = sight.at
        probes = self._counted(sight, changes)
        if found is None and not sight.stale:
            found = self._of_loss(probes) or self._after_bake(sight, changes, probes)
        self._looked = sight.at
        return found and self.with_counts(found, sight)

    def with_counts(self, found: Judgement, sight: Sight) -> Judgement:
        """Adds what the probes had counted at the last look."""
        losses = [probe.loss for name, probe in self._probes.items() if name in sight.tallies]
        return replace(
            found,
            release=Loss.total(loss.release for loss in losses),
            baked=Loss.total(loss.baked for loss in losses),
            of_old_pods=sum(loss.of_old_pods for loss in losses),
            in_doubt=sum(loss.in_doubt for loss in losses),
            stops=tuple(stop for loss in losses for stop in loss.stops),
        )

    def _of_workloads(self, sight: Sight, changes: Mapping[Ref, Change]) -> Judgement | None:
        for ref, change in changes.items():
            if _is_superseded(sight.workloads.get(ref), change):
                return Judgement(Reason.SUPERSEDED, workload=ref)
        if sight.stale:
            return Judgement(Reason.STALE) if sight.at - self._last_seen > _STUCK_PATIENCE else None
        self._last_seen, faults = sight.at, []
        for ref in changes:
            seen, before = sight.workloads[ref], self._before.get(ref)
            if ref not in self._rollouts or self._rollouts[ref].written != changes[ref].written:
                self._rollouts[ref] = _RolloutJudge(
                    seen, before, self._looked, self._options, self._may_get_nodes
                )
            if ref not in self._old_pods:
                self._old_pods[ref] = OldPods(ref, before.pods if before else (), self._looked)
            has_readiness = any(each.has_readiness for each in seen.workload.template.spec.containers)
            self._old_pods[ref].look(seen.rollout, sight.at, sight.clock_offset, has_readiness)
            if fault := self._rollouts[ref].look(seen, sight):
                faults.append(replace(fault, workload=ref))
        return faults[0] if faults else None

    def _counted(self, sight: Sight, changes: Mapping[Ref, Change]) -> dict[str, _ProbeJudge]:
        stops = [stop for ref in changes if ref in self._old_pods for stop in self._old_pods[ref].stops]
        outages = {
            ref: ref in sight.workloads and plans_an_outage(sight.workloads[ref].workload) for ref in changes
        }
        probes = {name: probe for name, probe in self._probes.items() if name in sight.tallies}
        for name, probe in probes.items():
            probe.count(sight.tallies[name], sight.at, stops, outages, self.rolled_out)
        return probes

    def _of_loss(self, probes: Mapping[str, _ProbeJudge]) -> Judgement | None:
        for name, probe in probes.items():
            if loss := probe.too_high():
                return Judgement(Reason.LOSS, probe=name, blamed=loss)
        return None

    def _after_bake(
        self, sight: Sight, changes: Mapping[Ref, Change], probes: Mapping[str, _ProbeJudge]
    ) -> Judgement | None:
        if self.rolled_out is None or sight.at - self.rolled_out < self._options.bake:
            return None
        if not probes:
            return Judgement(Reason.NO_PROBER)
        reasons = {name: probe.after_bake(sight.at) for name, probe in probes.items()}
        if None in reasons.values():
            return None
        for name, reason in reasons.items():
            if reason and reason is not Reason.HEALTHY:
                return Judgement(reason, probe=name)
        for ref in changes:
            if not sight.workloads[ref].rollout.available:
                is_late = sight.at - self.rolled_out >= self._options.bake + LONGEST_EXTENSION
                return Judgement(Reason.NOT_ALL_READY, workload=ref) if is_late else None
        return Judgement(Reason.HEALTHY)


def _is_superseded(seen: SeenWorkload | None, change: Change) -> bool:
    if seen is None:
        return True
    workload = seen.workload
    if (workload.uid, workload.template.digest) != (change.uid, change.written):
        return True
    return is_held(workload) or not workload.replicas
