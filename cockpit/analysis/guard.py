"""Judges a release from one Snapshot to the next: keep it, undo it, or admit that it is unknown."""

from dataclasses import replace
from enum import Enum, StrEnum, auto

from cockpit.analysis.rollout import SLOW_READINESS, Rollout, Stuck, rollout, trouble
from cockpit.analysis.rollout_end import Ending, rollout_end
from cockpit.analysis.rollout_forecast.controllers import surge_and_unavailable
from cockpit.analysis.sequential import is_above, is_below, requests_needed
from cockpit.model.errors import BadInput
from cockpit.model.history import Change, StuckCause
from cockpit.model.pod import Pod
from cockpit.model.probing import Tally
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Workload

BAKE, MAX_LOSS = 60.0, 0.01
LONGEST_EXTENSION = 30  # of the bake, to get enough requests
_GAP_PATIENCE, _STUCK_PATIENCE = 10, 30
_ROUTING_LAG = 3
_LONGEST_START = 600  # a Pod that turned Ready later than this was unready in between
_MOST_FAULTS = 0.2  # of the requests, that the prober itself may fail to send


@record
class GuardOptions:
    max_loss: float = MAX_LOSS  # a share
    bake: float = BAKE
    timeout: float = 600  # for the rollout; zero is none

    def __post_init__(self) -> None:
        if self.max_loss >= 1 or 0 < self.max_loss < 1e-6:
            raise BadInput("the most loss must be below 100%, and either 0 or at least 0.0001%")


class Verdict(StrEnum):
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


_GROUNDS_TO_UNDO = (Reason.STUCK, Reason.CRASHED, Reason.NONE_READY, Reason.TIMED_OUT, Reason.LOSS)


@record
class Loss:
    lost: int = 0
    requests: int = 0
    unsent: int = 0

    @classmethod
    def of(cls, tally: Tally | None) -> "Loss":
        return cls(tally.plain.lost, tally.plain.requests, sum(tally.faults.values())) if tally else cls()

    def since(self, earlier: "Loss") -> "Loss":
        return Loss(self.lost - earlier.lost, self.requests - earlier.requests, self.unsent - earlier.unsent)

    def exceeds(self, limit: float) -> bool:
        return self.lost > limit * self.requests


@record
class Judgement:
    reason: Reason
    release: Loss = Loss()  # since the change
    baked: Loss = Loss()  # since the rollout ended
    stuck: Stuck | None = None
    pod: Pod | None = None

    @property
    def undoes(self) -> bool:
        return self.reason in _GROUNDS_TO_UNDO


@record
class GuardResult:
    verdict: Verdict
    judgement: Judgement
    baseline: Loss
    problem: str = ""  # of the prober, or of an undo that failed
    recovered: bool | None = None
    after_undo: Loss = Loss()
    total: Loss = Loss()


def plans_an_outage(workload: Workload) -> bool:
    """Its strategy lets every old Pod go before a new one is Ready."""
    return workload.strategy == "Recreate" or surge_and_unavailable(workload)[1] >= workload.replicas


def is_probing(tally: Tally | None) -> bool:
    return tally is not None and tally.stopped is None


class Judge:
    def __init__(
        self, before: Snapshot, baseline: Loss, options: GuardOptions, may_get_nodes: bool = False
    ) -> None:
        """`before` is from just before the change. With `may_get_nodes`, a Pending Pod is waited for."""
        workload, pods, tally = before.objects.workload, before.objects.pods, before.traffic.tally
        assert workload
        self._options, self._may_get_nodes, self._began = options, may_get_nodes, before.at
        self._plans_outage, self._was_serving = plans_an_outage(workload), any(pod.healthy for pod in pods)
        self._restarts = {pod.uid: pod.restarts for pod in pods}
        starts = [pod.readiness_since - pod.created for pod in pods if pod.ready and not pod.restarts]
        self._start_up = 3 * max((seconds for seconds in starts if seconds < _LONGEST_START), default=0)
        self._probing, self._at_start = tally and tally.started, Loss.of(tally)
        self._blind = None if is_probing(tally) and baseline.requests else Reason.NO_PROBER
        if baseline.exceeds(options.max_loss):
            self._blind = Reason.BAD_BASELINE
        self._progress: tuple[object, float] = None, before.at
        self._at_bake: Loss | None = None
        self.rolled_out: float | None = None

    def look(self, snapshot: Snapshot, now: float, change: Change) -> Judgement | None:
        """None while it must go on watching."""
        tally, workload = snapshot.traffic.tally, snapshot.objects.workload
        if not (tally and is_probing(tally) and tally.started == self._probing):
            self._blind = self._blind or Reason.NO_PROBER
        if (
            self.rolled_out
            and not self._at_bake
            and now >= self.rolled_out + _ROUTING_LAG * self._plans_outage
        ):
            self._at_bake = Loss.of(tally)
        counted = Loss.of(tally)
        seen = Judgement(
            Reason.HEALTHY, counted.since(self._at_start), counted.since(self._at_bake or counted)
        )
        if workload is None or (workload.uid, workload.template.digest) != (change.uid, change.written):
            return replace(seen, reason=Reason.SUPERSEDED)
        if snapshot.sources.stale_since is not None:
            return (
                replace(seen, reason=Reason.STALE)
                if now - snapshot.sources.stale_since > _STUCK_PATIENCE
                else None
            )
        state = rollout(snapshot, now)
        if fault := self._of_pods(seen, state, now + snapshot.cluster.clock_offset):
            return fault
        if not self._blind and any(
            is_above(each.lost, each.requests, self._options.max_loss) for each in self._judged(seen)
        ):
            return replace(seen, reason=Reason.LOSS)
        if self.rolled_out is None:
            return self._of_rollout(seen, workload, state, now)
        return self._after_bake(seen, tally, state, now - self.rolled_out)

    def _judged(self, seen: Judgement) -> list[Loss]:
        return [seen.baked] if self._plans_outage else [seen.release, seen.baked]

    def _of_pods(self, seen: Judgement, state: Rollout, now: float) -> Judgement | None:
        """`now` is on the cluster's clock."""
        new = [pod for revision in state.revisions if revision.current for pod in revision.pods if pod.active]
        for pod in new:
            if pod.restarts > self._restarts.get(pod.uid, 0):
                return replace(seen, reason=Reason.CRASHED, pod=pod)
        serving = any(pod.healthy for revision in state.revisions for pod in revision.pods)
        patience = max(SLOW_READINESS if serving else _GAP_PATIENCE, self._start_up)
        troubles = filter(None, (trouble(pod, now, patience) for pod in new))
        unready = next((each for each in troubles if each.cause is StuckCause.READINESS), None)
        if unready and state.slow and state.slow.pod == unready.pod:
            unready = replace(unready, event=state.slow.event)
        is_planned = self._plans_outage and self.rolled_out is None
        if not serving and self._was_serving and (unready or not is_planned):
            return replace(seen, reason=Reason.NONE_READY, stuck=unready)
        return replace(seen, reason=Reason.STUCK, stuck=unready) if unready else None

    def _of_rollout(
        self, seen: Judgement, workload: Workload, state: Rollout, now: float
    ) -> Judgement | None:
        if state.progress != self._progress[0]:
            self._progress = state.progress, now
        unchanged, timeout = now - self._progress[1], self._options.timeout
        end = rollout_end(workload, state, unchanged, bool(timeout) and now > self._began + timeout)
        if end and end.ok:
            self.rolled_out = now
            return None
        if end:
            return replace(
                seen,
                reason=Reason.STUCK if end.ending is Ending.STUCK else Reason.TIMED_OUT,
                stuck=state.stuck,
            )
        waited_for = (StuckCause.READINESS, *([StuckCause.UNSCHEDULABLE] if self._may_get_nodes else []))
        if state.stuck and state.stuck.cause not in waited_for and unchanged > _STUCK_PATIENCE:
            return replace(seen, reason=Reason.STUCK, stuck=state.stuck)
        return None

    def _after_bake(
        self, seen: Judgement, tally: Tally | None, state: Rollout, baked: float
    ) -> Judgement | None:
        limit, extended = self._options.max_loss, baked - self._options.bake
        if extended < 0:
            return None
        if self._blind or tally is None or seen.release.unsent > _MOST_FAULTS * seen.release.requests + 5:
            return replace(seen, reason=self._blind or Reason.NO_PROBER)
        time_left, lacking = LONGEST_EXTENSION - extended, requests_needed(limit) - seen.baked.requests
        if lacking > max(0, time_left) * tally.rate:
            return replace(seen, reason=Reason.TOO_FEW)
        if not is_below(seen.baked.lost, seen.baked.requests, limit) or any(
            each.exceeds(limit) for each in self._judged(seen)
        ):
            return None if time_left > 0 else replace(seen, reason=Reason.TOO_CLOSE)
        if not state.available:
            return None if time_left > 0 else replace(seen, reason=Reason.NOT_ALL_READY)
        return seen if tally.vantage.sees_routing else replace(seen, reason=Reason.BLIND_TO_ROUTING)
