"""Plays a trace to the HPA model, tick by tick, leaving out the ticks at which nothing can change.

The model makes these assumptions:

- Use is in proportion to load, with none at idle and no limit, and the Ready Pods share the load evenly. For
  an AverageValue target, the trace must be the total of that metric.
- A new Pod always finds room, and is Ready after --startup.
- The metrics are --metric-delay old, and never fail.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator

from cockpit.analysis.hpa.limits import Limited, limit, remember, ticks_remembered, windows
from cockpit.analysis.hpa.proposal import Tolerance, propose_for_alike
from cockpit.analysis.simulation.setup import Setup
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs, HpaMemory, TimedCount
from cockpit.model.trace import Trace

_NEVER = math.inf


@record
class Steps:
    """A count over time. Each count holds from its own time until the next one."""

    times: list[float]
    counts: list[int]

    def set(self, at: float, count: int) -> None:
        if self.times[-1] == at:
            self.counts[-1] = count
        else:
            self.times.append(at)
            self.counts.append(count)


@record
class SimulatedRun:
    replicas: Steps
    ready: Steps


class _Pods:
    """The simulated Pods. A scale-down removes the newest first, as a ReplicaSet does."""

    def __init__(self, count: int, startup: float) -> None:
        self.count, self._startup = count, startup
        self.run = SimulatedRun(Steps([0], [count]), Steps([0], [count]))
        # Each batch of Pods that has no sample yet: when it turns Ready, and how many it has.
        self.young: list[tuple[float, int]] = []

    def advance(self, now: float, sampled: float) -> None:
        ready = self.count - sum(number for _, number in self.young)
        for at, number in self.young:
            ready += number
            if at <= now and ready > self.run.ready.counts[-1]:
                self.run.ready.set(at, ready)
        self.young = [batch for batch in self.young if batch[0] > sampled]

    def scale(self, now: float, count: int) -> None:
        if count > self.count:
            self.young.append((now + self._startup, count - self.count))
        surplus = self.count - count
        while surplus > 0 and self.young:
            at, number = self.young.pop()
            if number > surplus:
                self.young.append((at, number - surplus))
            surplus -= number
        self.count = count
        self.run.replicas.set(now, count)
        if count < self.run.ready.counts[-1]:
            self.run.ready.set(now, count)


class _Controller:
    """The HPA's memory. Of equal recommendations only the latest counts, so only that one is kept."""

    def __init__(self, setup: Setup, replicas: int) -> None:
        self._autoscaler, self._settings = setup.autoscaler, setup.settings
        self._period = setup.settings.sync_period
        self._up, self._down = (
            ticks_remembered(w, self._period) for w in windows(setup.autoscaler, setup.settings)
        )
        self._last_asked = {replicas: 0}  # the tick, by recommendation
        self._rescales = HpaMemory(0)
        behavior = setup.autoscaler.behavior
        policies = (*behavior.up.policies, *behavior.down.policies) if behavior else ()
        self._policy_ticks = {ticks_remembered(policy.period, self._period) for policy in policies}

    def decide(self, tick: int, wanted: int, current: int) -> Limited:
        now, rescales = tick * self._period, self._rescales
        records = tuple(TimedCount(at * self._period, count) for count, at in self._last_asked.items())
        memory = HpaMemory(now, True, records, rescales.added, rescales.removed)
        limited = limit(wanted, current, self._autoscaler, self._settings, memory, now)
        if self._policy_ticks and limited.replicas != current:
            change = limited.replicas - current
            self._rescales = remember(rescales, self._autoscaler, self._settings, now, None, change)
        return limited

    def next_expiry(self, tick: int, wanted: int, limited: Limited) -> float:
        """Gives the first tick at which the HPA forgets something that now holds the count back."""
        ticks = []
        if limited.stabilized > wanted:
            held = (at for count, at in self._last_asked.items() if count >= limited.stabilized)
            ticks.append(max(held) + self._down)
        elif limited.stabilized < wanted:
            held = (at for count, at in self._last_asked.items() if count <= limited.stabilized)
            ticks.append(max(held) + self._up)
        if limited.reason in ("ScaleUpLimit", "ScaleDownLimit"):
            rescales = (round(r.at / self._period) for r in (*self._rescales.added, *self._rescales.removed))
            ticks += [at + lifetime for at in rescales for lifetime in self._policy_ticks]
        return min((later for later in ticks if later > tick), default=_NEVER)

    def asked(self, tick: int, wanted: int) -> None:
        """Remembers this recommendation, and forgets those whose stabilization window has passed."""
        self._last_asked = {
            count: at
            for count, at in self._last_asked.items()
            if at + (self._down if count > wanted else self._up) > tick + 1
        }
        self._last_asked[wanted] = tick


def _changes(trace: Trace) -> Iterator[tuple[float, float]]:
    last = None
    for at, load in zip(trace.times, trace.loads, strict=True):
        if load != last:
            yield at, (last := load)


def play(trace: Trace, setup: Setup) -> SimulatedRun:
    """Simulates the HPA over the trace. The workload starts with the replicas that the first load needs."""
    period, delay, metric = setup.settings.sync_period, setup.metric_delay, setup.metric
    tolerance = Tolerance.of(HpaInputs(setup.autoscaler, None, settings=setup.settings))
    scale = setup.request / setup.per_pod if metric.target_type == "Utilization" else 1000
    times, loads = zip(*_changes(trace), strict=True)
    pods = _Pods(setup.needs(loads[0]), setup.startup)
    controller, ready = _Controller(setup, pods.count), pods.run.ready
    tick, end = 1, math.floor(trace.seconds / period) + 1
    while tick < end:
        now = tick * period
        sampled = max(0, now - delay)
        pods.advance(now, sampled)
        row, step = bisect_right(times, sampled), bisect_right(ready.times, sampled)
        starting = sum(number for at, number in pods.young if at > now)
        unsampled = sum(number for _, number in pods.young) - starting
        total = loads[row - 1] * scale
        usage = math.ceil(round(total / ready.counts[step - 1] if metric.per_pod else total, 6))
        wanted = propose_for_alike(metric, tolerance, usage, setup.request, pods.count, starting, unsampled)
        limited = controller.decide(tick, wanted, pods.count)
        following: float = tick + 1
        if limited.replicas != pods.count:
            pods.scale(now, limited.replicas)
        else:
            seen = [at + delay for at in (*times[row : row + 1], *ready.times[step : step + 1])]
            news = min([*seen, *(at for at, _ in pods.young if at > now), trace.seconds + period])
            following = min(math.ceil(news / period - 1e-9), controller.next_expiry(tick, wanted, limited))
        tick = max(tick + 1, int(following))
        controller.asked(tick - 1, wanted)
    pods.advance(trace.seconds, 0)
    return pods.run
