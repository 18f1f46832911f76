"""Judges a release from one Snapshot to the next: keep it, undo it, or admit that it is unknown."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, StrEnum, auto

from cockpit.analysis.loss import wilson
from cockpit.analysis.rollout import SLOW_READINESS, Rollout, Stuck, is_held, rollout, trouble
from cockpit.analysis.rollout_end import RolloutEnding, rollout_end
from cockpit.analysis.rollout_forecast.controllers import surge_and_unavailable
from cockpit.analysis.sequential import is_above, is_below, requests_needed
from cockpit.analysis.start_up import start_up_times
from cockpit.model.errors import BadInput
from cockpit.model.history import Change, StuckCause
from cockpit.model.pod import Pod
from cockpit.model.probing import Tally
from cockpit.model.record import record
from cockpit.model.snapshot import Snapshot
from cockpit.model.workload import Workload

BAKE, MAX_LOSS = 60.0, 0.01
LONGEST_EXTENSION = 30  # of the bake, to get enough requests
PODS_SOURCES = ("workload", "pods", "revisions")
_GAP_PATIENCE, _STUCK_PATIENCE, _UNMEASURED_START = 10, 30, 120
_ROUTING_LAG = 1
_LONGEST_START = 600  # a Pod that turned Ready later than this was unready in between
_LEAST_COUNTED, _LONGEST_SILENCE = 0.7, 10  # a share of the requests that were due, and seconds
_FEWEST_FOR_RECOVERY = 50


@record
class GuardOptions:
    max_loss: float = MAX_LOSS  # a share
    bake: float = BAKE
    timeout: float = 600  # for the rollout; zero is none
    ready_within: float | None = None  # with None, it goes by today's Pods

    def __post_init__(self) -> None:
        if self.max_loss >= 1 or 0 < self.max_loss < 1e-6:
            raise BadInput("the most loss must be below 100%, and either 0 or at least 0.0001%")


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


_GROUNDS_TO_UNDO = (Reason.STUCK, Reason.CRASHED, Reason.NONE_READY, Reason.TIMED_OUT, Reason.LOSS)


@record
class Loss:
    lost: int = 0
    requests: int = 0

    @classmethod
    def of(cls, tally: Tally | None) -> "Loss":
        return cls(tally.plain.lost, tally.plain.requests) if tally else cls()

    def since(self, earlier: "Loss") -> "Loss":
        return Loss(self.lost - earlier.lost, self.requests - earlier.requests)

    def exceeds(self, limit: float) -> bool:
        return self.lost > limit * self.requests

    def is_surely_over(self, limit: float) -> bool:
        """True if the loss is credibly above the limit. This holds only for a sample that is judged once."""
        return wilson(self.lost, self.requests)[0] > limit

    def shows_recovery(self, limit: float) -> bool | None:
        if self.is_surely_over(limit):
            return False
        return True if self.requests >= _FEWEST_FOR_RECOVERY and not self.exceeds(limit) else None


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


def _start_up(pods: Sequence[Pod]) -> float:
    """Returns how many seconds a new Pod may take to become Ready, going by how long these Pods took."""
    plausible = start_up_times(pods, _LONGEST_START)
    return 3 * max(plausible) if plausible else _UNMEASURED_START


class Judge:
    def __init__(
        self,
        before: Snapshot,
        baseline: Loss,
        options: GuardOptions,
        reply_timeout: float,
        may_get_nodes: bool = False,
    ) -> None:
        """Takes the Snapshot from just before the change.

        If the cluster `may_get_nodes`, the judge waits for a Pod that no node has room for.
        """
        workload, pods, tally = before.objects.workload, before.objects.pods, before.traffic.tally
        assert workload
        self._options, self._may_get_nodes, self._began = options, may_get_nodes, before.at
        self._plans_outage, self._reply_timeout = plans_an_outage(workload), reply_timeout
        self._restarts, self._start_up = {pod.uid: pod.restarts for pod in pods}, _start_up(pods)
        self._probing, self._at_start = tally and tally.started, Loss.of(tally)
        self._blind = None if is_probing(tally) and baseline.requests else Reason.NO_PROBER
        if baseline.is_surely_over(options.max_loss):
            self._blind = Reason.BAD_BASELINE
        # What was lost before too is not the release's doing.
        usual = wilson(baseline.lost, baseline.requests)[1] if baseline.lost else 0
        self._alarm = min(0.999, max(options.max_loss, usual))
        self._progress: tuple[object, float] = None, before.at
        self._last_counted, self._last_seen = (self._at_start, before.at), before.at
        self._was_silent = self._new_ones_served = False
        self._bake: tuple[Loss, float] | None = None  # the count at its start, and when that was
        self.rolled_out: float | None = None

    def look(self, snapshot: Snapshot, now: float, change: Change) -> Judgement | None:
        """Returns the judgement, or None if the guard must go on watching."""
        tally, workload = snapshot.traffic.tally, snapshot.objects.workload
        seen = self._count(tally, now)
        if workload is None or (workload.uid, workload.template.digest) != (change.uid, change.written):
            return replace(seen, reason=Reason.SUPERSEDED)
        if is_held(workload) or not workload.replicas:
            return replace(seen, reason=Reason.SUPERSEDED)
        if snapshot.sources.stale_since is not None or snapshot.sources.problems.keys() & PODS_SOURCES:
            return replace(seen, reason=Reason.STALE) if now - self._last_seen > _STUCK_PATIENCE else None
        state, self._last_seen = rollout(snapshot, now), now
        if fault := self._of_pods(seen, state, now + snapshot.cluster.clock_offset):
            return fault
        if not self._blind and any(
            is_above(each.lost, each.requests, self._alarm) for each in self._judged(seen)
        ):
            return replace(seen, reason=Reason.LOSS)
        if self.rolled_out is None:
            return self._of_rollout(seen, workload, state, now)
        return self._after_bake(seen, tally, state, now)

    def _count(self, tally: Tally | None, now: float) -> Judgement:
        counted = Loss.of(tally)
        if not (tally and is_probing(tally) and tally.started == self._probing):
            self._blind = self._blind or Reason.NO_PROBER
        elif counted != self._last_counted[0]:
            self._last_counted = counted, now
        elif now - self._last_counted[1] > _LONGEST_SILENCE + self._reply_timeout + 1 / tally.rate:
            self._was_silent = True
        # A request that was sent in a planned outage is counted only when it has timed out.
        lag = _ROUTING_LAG + self._reply_timeout if self._plans_outage else 0
        if self.rolled_out is not None and self._bake is None and now >= self.rolled_out + lag:
            self._bake = counted, now
        baked = counted.since(self._bake[0]) if self._bake else Loss()
        return Judgement(Reason.HEALTHY, counted.since(self._at_start), baked)

    def _judged(self, seen: Judgement) -> list[Loss]:
        return [seen.baked] if self._plans_outage else [seen.release, seen.baked]

    def _of_pods(self, seen: Judgement, state: Rollout, now: float) -> Judgement | None:
        """Looks for faults of the new Pods only, since the release may be the cure for the old ones."""
        new, serving = _new_pods(state), _is_serving(state)
        for pod in new:
            if pod.restarts > self._restarts.get(pod.uid, 0):
                return replace(seen, reason=Reason.CRASHED, pod=pod)
        patience = self._options.ready_within or max(
            SLOW_READINESS if serving else _GAP_PATIENCE, self._start_up
        )
        troubles = filter(None, (trouble(pod, now, patience) for pod in new))
        unready = next((each for each in troubles if each.cause is StuckCause.READINESS), None)
        if unready and state.slow and state.slow.pod == unready.pod:
            unready = replace(unready, event=state.slow.event)
        self._new_ones_served |= any(pod.healthy for pod in new)
        if not serving and (unready or self._new_ones_served):
            return replace(seen, reason=Reason.NONE_READY, stuck=unready)
        return replace(seen, reason=Reason.STUCK, stuck=unready) if unready else None

    def _of_rollout(
        self, seen: Judgement, workload: Workload, state: Rollout, now: float
    ) -> Judgement | None:
        new = _new_pods(state)
        if state.stuck and state.stuck.pod and state.stuck.pod not in new:
            troubles = (trouble(pod, pod.created) for pod in new)  # those that need no waiting to be seen
            state = replace(state, stuck=next(filter(None, troubles), None))
        progress = state.progress, state.stuck and state.stuck.cause, sum(pod.ready for pod in new)
        if progress != self._progress[0]:
            self._progress = progress, now
        unchanged, timeout = now - self._progress[1], self._options.timeout
        end = rollout_end(workload, state, unchanged, bool(timeout) and now > self._began + timeout)
        if end and end.ok:
            self.rolled_out = now
            return None
        if end:
            reason = Reason.STUCK if end.ending is RolloutEnding.STUCK else Reason.TIMED_OUT
            return replace(seen, reason=reason, stuck=state.stuck)
        waited_for = (StuckCause.READINESS, *([StuckCause.UNSCHEDULABLE] if self._may_get_nodes else []))
        patience = _STUCK_PATIENCE if _is_serving(state) else _GAP_PATIENCE
        if state.stuck and state.stuck.cause not in waited_for and unchanged > patience:
            return replace(seen, reason=Reason.STUCK, stuck=state.stuck)
        return None

    def _after_bake(
        self, seen: Judgement, tally: Tally | None, state: Rollout, now: float
    ) -> Judgement | None:
        limit, baked = self._options.max_loss, now - self._bake[1] if self._bake else -1
        if baked < self._options.bake:
            return None
        if self._blind or tally is None:
            return replace(seen, reason=self._blind or Reason.NO_PROBER)
        if self._was_silent:
            return replace(seen, reason=Reason.NO_PROBER)
        time_left = self._options.bake + LONGEST_EXTENSION - baked
        if seen.baked.requests < _LEAST_COUNTED * tally.rate * (baked - self._reply_timeout) - 1:
            # On a busy machine, the prober may have results that this process has not read yet.
            return None if time_left > 0 else replace(seen, reason=Reason.NO_PROBER)
        if requests_needed(limit) - seen.baked.requests > max(0, time_left) * tally.rate:
            return replace(seen, reason=Reason.TOO_FEW)
        is_over = any(each.exceeds(limit) for each in self._judged(seen))
        if is_over or not is_below(seen.baked.lost, seen.baked.requests, limit):
            return None if time_left > 0 else replace(seen, reason=Reason.TOO_CLOSE)
        if not state.available:
            return None if time_left > 0 else replace(seen, reason=Reason.NOT_ALL_READY)
        return seen if tally.vantage.sees_routing else replace(seen, reason=Reason.BLIND_TO_ROUTING)


def _new_pods(state: Rollout) -> list[Pod]:
    return [pod for revision in state.revisions if revision.current for pod in revision.pods if pod.active]


def _is_serving(state: Rollout) -> bool:
    return any(pod.healthy for revision in state.revisions for pod in revision.pods)
