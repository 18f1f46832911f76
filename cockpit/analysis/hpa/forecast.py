"""Forecasts an HPA's next decision: when it comes, how sure it is, and what follows if nothing changes."""

import math
from dataclasses import replace

from cockpit.analysis.hpa.decision import Decision, decide, seeded
from cockpit.analysis.hpa.limits import limit, remember, windows
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs, HpaMemory, TimedCount, Uncertainty

_LOOK_AHEAD = 400  # ticks


@record
class Forecast:
    decision: Decision
    due: float
    low: int
    high: int
    later: TimedCount | None  # while a window or policy holds the count: the move that ends the hold
    doubts: tuple[Uncertainty, ...]

    @property
    def estimate(self) -> bool:
        return any(proposal.estimate for proposal in self.decision.proposals)


def grace(period: float) -> float:
    """Returns for how long after a tick is due its status write may still be on the way."""
    return min(1.5, period / 4)


def next_tick(memory: HpaMemory, period: float, now: float) -> float:
    return memory.last_tick + period * max(1, math.ceil((now - grace(period) - memory.last_tick) / period))


def blank_memory(met: float, settings: ControllerSettings) -> HpaMemory:
    """Returns the memory of a controller that met the HPA at that time, and has yet to reconcile it."""
    return HpaMemory(met + settings.first_wait - settings.sync_period, seeded=False)


def forecast(inputs: HpaInputs, memory: HpaMemory, now: float) -> Forecast:
    due, status = next_tick(memory, inputs.settings.sync_period, now), inputs.autoscaler.status
    if inputs.settings.reconciles_at_once:
        if status is None:
            due = now
        elif status.observed_generation < inputs.autoscaler.generation:
            due, memory = now, replace(memory, edited=True)
    decision = decide(inputs, memory, due)
    possible, doubts = {decision.replicas}, []
    if decision.recommendation is not None:
        if memory.guess:
            early = replace(memory, guess=replace(memory.guess, at=memory.guess_earliest))
            args = (decision.recommendation, decision.current, inputs.autoscaler, inputs.settings)
            if (sooner := limit(*args, early, due).replicas) != decision.replicas:
                possible.add(sooner)
                doubts.append(Uncertainty.UNSEEN_RECOMMENDATION)
        if _policy_may_be_spent(inputs, memory, due) and decision.replicas != decision.current:
            possible.add(decision.current)
            doubts.append(Uncertainty.UNSEEN_RESCALE)
    if any(proposal.estimate for proposal in decision.proposals):
        possible.add(decision.current)
        doubts.append(Uncertainty.ESTIMATE)
    later = _later(inputs, memory, decision, due)
    return Forecast(decision, due, min(possible), max(possible), later, tuple(doubts))


def _policy_may_be_spent(inputs: HpaInputs, memory: HpaMemory, due: float) -> bool:
    behavior = inputs.autoscaler.behavior
    if behavior is None or memory.unsized_rescale is None:
        return False
    longest = max(policy.period for policy in behavior.up.policies + behavior.down.policies)
    return due - memory.unsized_rescale < longest - 1


def _later(inputs: HpaInputs, memory: HpaMemory, decision: Decision, due: float) -> TimedCount | None:
    wanted, current = decision.recommendation, decision.current
    autoscaler, settings = inputs.autoscaler, inputs.settings
    if wanted is None or decision.replicas != current:
        return None
    if min(max(wanted, autoscaler.minimum), autoscaler.maximum) == current:
        return None
    # The ticks to come only repeat `wanted`, which `limit` counts anyway, so they need no records.
    period = settings.sync_period
    first = next_tick(memory, period, due) if memory.edited else due + period
    memory = remember(seeded(memory, current, due), autoscaler, settings, due, wanted, 0)
    for tick in range(_LOOK_AHEAD):
        at = first + tick * period
        if (replicas := limit(wanted, current, autoscaler, settings, memory, at).replicas) != current:
            return TimedCount(at, replicas)
    return None


def cold_memory(inputs: HpaInputs, now: float) -> HpaMemory:
    """Reconstructs the controller's memory as far as the HPA's status alone tells it."""
    autoscaler, period, offset = inputs.autoscaler, inputs.settings.sync_period, inputs.clock_offset
    status = autoscaler.status
    # Cluster timestamps are cut to whole seconds, so the middle of the second is the best guess.
    created = autoscaler.created + 0.5 - offset
    if status is None:
        return blank_memory(created, inputs.settings)
    first_tick = created + inputs.settings.first_wait
    written = status.written + 0.5 - offset if status.written else now - period / 2
    last_tick = written + period * max(0, (now - grace(period) - written) // period)
    last_scale = status.last_scale + 0.5 - offset if status.last_scale else None
    able, limited = status.reason("AbleToScale"), status.reason("ScalingLimited")
    change = status.desired - status.current if able == "SucceededRescale" else 0
    memory = HpaMemory(
        last_tick,
        added=(TimedCount(last_tick, change),) if change > 0 else (),
        removed=(TimedCount(last_tick, -change),) if change < 0 else (),
        unsized_rescale=None if change else last_scale,
    )
    # The last raw recommendation is not reported, but the metric values that led to it are.
    asked = decide(replace(inputs, unseen="past samples"), memory, now).recommendation or 0
    capped = limited in ("TooManyReplicas", "ScaleUpLimit")
    remembered = max(status.desired + 1, asked) if capped else status.desired
    if able == "ScaleDownStabilized" and asked:
        memory = replace(memory, recommendations=(TimedCount(last_tick, min(asked, remembered - 1)),))
    if limited == "ScaleDownLimit":
        return memory
    if status.holds("ScalingActive") and (able == "ReadyForNewScale" or change > 0):
        return replace(memory, recommendations=(TimedCount(last_tick, remembered),))
    if change and not status.values and now - first_tick < period:
        remembered = status.current  # the first tick took a short cut, so only the seed is remembered
    up_window, down_window = windows(autoscaler, inputs.settings)
    # What holds a scale-down is older than the write that reported it, unless it is a new HPA's seed.
    # An edit's reconcile may have come at any time after the tick before it.
    latest = written if written - first_tick < period or status.observed_generation > 1 else written - period
    if able != "ScaleDownStabilized" or not status.written or last_tick - latest >= down_window:
        latest = last_tick
    # It was still inside the window at the last tick.
    oldest = (math.ceil(max(up_window, down_window) / period) - 1) * period
    earliest = max(first_tick, last_tick - oldest)
    return replace(memory, guess=TimedCount(latest, remembered), guess_earliest=min(earliest, latest))
