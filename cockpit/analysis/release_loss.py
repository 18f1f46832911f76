"""Tells the requests that a release's new Pods lose from those that its old Pods lose as they stop.

A Pod that stops is still sent requests until the routing has caught up, and those get no answer. So a request
is put down to the old Pods only if it got no answer, and was sent just after one of them had stopped.

A request is near a stop if it was sent from 1 s before an old Pod's process was told to stop, which is after
its preStop hook, until the routing lag has passed. The bake begins when the last such time is over.

- A request near a stop that got no answer counts against the old Pods. For a URL, so does a 502, 503 or 504.
- It is in doubt if the new Pods have no readiness probe, or if a Service answered 502, 503 or 504. Requests
  in doubt never undo a release, but too many of them make the cause `old-or-new`.
- Any other lost request counts against the new Pods at once.

New Pods that are Ready, but give no answer in their first seconds, are therefore taken for old ones that
stop.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cockpit.analysis.loss import WATCH_LAG, pre_stop_seconds, wilson
from cockpit.analysis.rollout import Rollout
from cockpit.model.pod import Pod
from cockpit.model.probing import Counts, Outcome, Tally, Via
from cockpit.model.record import record
from cockpit.model.workload import Ref

# For this many seconds a stopped Pod may still be sent requests, by a Service and by a load balancer.
SERVICE_LAG, BALANCER_LAG = 5, 15
_NO_ANSWER = (Outcome.REFUSED, Outcome.TIMEOUT, Outcome.RESET, Outcome.UNREACHABLE)
_GATEWAY_ERRORS = ("http_502", "http_503", "http_504")  # A proxy says with these that it got no answer.
_FEWEST_FOR_RECOVERY = 50


@record
class Loss:
    lost: int = 0
    requests: int = 0

    @classmethod
    def of(cls, tally: Tally | None) -> "Loss":
        return cls(tally.plain.lost, tally.plain.requests) if tally else cls()

    @classmethod
    def total(cls, losses: Iterable["Loss"]) -> "Loss":
        every = list(losses)
        return cls(sum(loss.lost for loss in every), sum(loss.requests for loss in every))

    def since(self, earlier: "Loss") -> "Loss":
        return Loss(self.lost - earlier.lost, self.requests - earlier.requests)

    def without(self, lost: int) -> "Loss":
        """Returns the loss as if that many of the lost requests had never been sent."""
        lost = min(lost, self.lost)
        return Loss(self.lost - lost, self.requests - lost)

    def exceeds(self, limit: float) -> bool:
        return self.lost > limit * self.requests

    def is_surely_over(self, limit: float) -> bool:
        """True if the loss is credibly above the limit. This holds only for a sample that is judged once."""
        return wilson(self.lost, self.requests)[0] > limit

    def rules_out_a_release(self, limit: float) -> bool:
        """True if a release could not be judged against this baseline."""
        return self.is_surely_over(limit) or 0 < self.lost == self.requests

    def shows_recovery(self, limit: float) -> bool | None:
        if self.is_surely_over(limit):
            return False
        return True if self.requests >= _FEWEST_FOR_RECOVERY and not self.exceeds(limit) else None


@record
class OldPodStop:
    """An old Pod's process was told to stop at some moment between `earliest` and `latest`, on our clock."""

    workload: Ref
    earliest: float
    latest: float
    has_hook: bool
    others: int  # This many Pods of the workload were sure to be taking requests then.
    in_doubt: bool  # The new Pods have no readiness probe, so they too may be sent requests and not answer.


class OldPods:
    """Notes when each old Pod of one workload stops."""

    def __init__(self, workload: Ref, before: Iterable[Pod], now: float) -> None:
        self._workload, self._looked = workload, now
        self._running = {pod.uid: pod for pod in before if pod.ready}
        self._ready_since = dict.fromkeys(self._running, -math.inf)
        self._stopped: dict[str, OldPodStop] = {}

    @property
    def stops(self) -> list[OldPodStop]:
        return list(self._stopped.values())

    def look(self, state: Rollout, now: float, clock_offset: float, has_readiness: bool) -> None:
        pods = {pod.uid: pod for revision in state.revisions for pod in revision.pods}
        pods |= {pod.uid: pod for pod in state.others if pod.uid in self._running}
        new = {pod.uid for revision in state.revisions if revision.current for pod in revision.pods}
        self._ready_since = {uid: self._ready_since.get(uid, now) for uid, pod in pods.items() if pod.healthy}
        others = sum(since < now - SERVICE_LAG for since in self._ready_since.values())
        for uid, pod in self._running.items():
            if uid not in new and not (uid in pods and pods[uid].active):
                hook = pre_stop_seconds(pod)
                earliest = self._asked_to_stop(pods.get(uid, pod), now, clock_offset) + (hook or 0)
                self._stopped[uid] = OldPodStop(
                    self._workload, earliest, now + (hook or 0), hook is not None, others, not has_readiness
                )
        for uid, stop in self._stopped.items():
            if uid in pods and pre_stop_seconds(pods[uid]) == 0:  # A hook of unknown length may still run.
                self._stopped[uid] = replace(stop, latest=now)
            elif uid not in pods and stop.latest > now:  # The grace period has cut its hook short.
                self._stopped[uid] = replace(stop, earliest=min(stop.earliest, self._looked), latest=now)
        self._running = {uid: pod for uid, pod in pods.items() if pod.active and self._has_served(pod)}
        self._looked = now

    def _has_served(self, pod: Pod) -> bool:
        return pod.ready or pod.uid in self._running

    def _asked_to_stop(self, pod: Pod, now: float, clock_offset: float) -> float:
        """The Pod ran at the last look, unless the watch was late. Its own deadline then tells better."""
        if pod.deletion is None:
            return self._looked
        return min(self._looked, max(pod.deletion - pod.spec.grace - clock_offset, now - SERVICE_LAG))


@record
class SortedLoss:
    """Sorts the requests that one probe has lost since the release began."""

    release: Loss = Loss()  # All requests count here.
    of_new_pods: Loss = Loss()  # This leaves out those that the old Pods lost, or may have lost.
    of_old_pods: int = 0
    in_doubt: int = 0
    baked: Loss = Loss()  # These were sent after the rollout, once no old Pod could be sent any.
    unanswered: Loss = Loss()  # These were sent as old Pods stopped, and `lost` counts those with no answer.
    stopping_share: float = 0  # At most this share of them can have gone to a Pod that had stopped.
    stops: tuple[OldPodStop, ...] = ()  # These are the stops at which requests were lost.


def routing_lag(tally: Tally) -> float:
    return BALANCER_LAG if tally.vantage.via is Via.THIS_MACHINE else SERVICE_LAG


def _number(counts: Counts, outcomes: Iterable[str]) -> int:
    return sum(counts.outcomes.get(outcome, 0) for outcome in outcomes)


def _stopping_share(stops: Sequence[OldPodStop]) -> float:
    stopped = Counter(stop.workload for stop in stops)
    return max(stopped[stop.workload] / (stopped[stop.workload] + stop.others) for stop in stops)


class LossSorter:
    """Follows one probe from the start of a release."""

    def __init__(self, tally: Tally | None, now: float) -> None:
        self._at_start, self._began = Loss.of(tally), int(now)
        self._seconds: dict[int, Counts] = {}  # A Tally holds only its last minutes.

    def sort(
        self, tally: Tally, now: float, stops: Sequence[OldPodStop], bake: int | None, is_behind: bool
    ) -> SortedLoss:
        """`bake` is the bake's first second. `is_behind` says that the probed workload is unchanged.

        Such a workload may call one that was changed, and pass its failures on as errors of any sort.
        """
        self._seconds |= {second: counts for second, counts in tally.seconds.items() if second >= self._began}
        is_url = tally.vantage.via is Via.THIS_MACHINE
        no_answer = (*_NO_ANSWER, *_GATEWAY_ERRORS) if is_url else _NO_ANSWER
        stopping: dict[int, list[OldPodStop]] = defaultdict(list)
        for stop in stops:
            for second in range(int(stop.earliest - WATCH_LAG), int(stop.latest + routing_lag(tally)) + 1):
                stopping[second].append(stop)
        old = in_doubt = too_fresh = unanswered = sent = 0
        reachable, harmful = 0.0, list[OldPodStop]()
        for second, counts in self._seconds.items():
            suspect = counts.lost if is_behind else _number(counts, (*_NO_ANSWER, *_GATEWAY_ERRORS))
            if second not in stopping:
                # A request can be lost before the watch has told of the Pod that stopped.
                too_fresh += suspect if second + 1 > now - WATCH_LAG else 0
                continue
            silent = _number(counts, no_answer)
            excused = 0 if any(stop.in_doubt for stop in stopping[second]) else silent
            old, in_doubt = old + excused, in_doubt + suspect - excused
            unanswered, sent = unanswered + silent, sent + counts.requests
            reachable += counts.requests * _stopping_share(stopping[second])
            harmful += stopping[second] if suspect else []
        release = Loss.of(tally).since(self._at_start)
        baking = (counts for second, counts in self._seconds.items() if bake is not None and second >= bake)
        return SortedLoss(
            release,
            release.without(old + in_doubt + too_fresh),
            min(old, release.lost),
            min(in_doubt, release.lost),
            Loss.total(Loss(counts.lost, counts.requests) for counts in baking),
            Loss(unanswered, sent),
            reachable / sent if sent else 0,
            tuple(dict.fromkeys(harmful)),
        )
