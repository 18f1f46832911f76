"""Applies the stabilisation windows, the rate policies and the bounds to an HPA's raw recommendation."""

import math
from collections.abc import Callable
from dataclasses import replace

from cockpit.model.autoscaler import Autoscaler, ControllerSettings, Rules, ScalingPolicy
from cockpit.model.record import record
from cockpit.model.scaling import HpaMemory, TimedCount
from cockpit.model.text import count, span

_HAIR = 0.001


@record
class Limited:
    replicas: int
    stabilized: int
    reason: str  # as in the ScalingLimited condition
    steps: tuple[str, ...]


def windows(autoscaler: Autoscaler, settings: ControllerSettings) -> tuple[float, float]:
    """Returns the lengths of the scale-up window and the scale-down window, in seconds."""
    behavior = autoscaler.behavior
    if behavior is None:
        return 0, settings.downscale_window
    down = behavior.down.window
    return behavior.up.window or 0, settings.downscale_window if down is None else down


def age(record: TimedCount, now: float, period: float, memory: HpaMemory) -> float:
    if record.between_ticks or memory.edited:
        return now - record.at
    # Both times are ticks, and ticks are a hair more than one period apart.
    return round((now - record.at) / period) * period + _HAIR


def ticks_remembered(window: float, period: float) -> int:
    """Returns after how many ticks the `age` of a record reaches the window."""
    return max(0, math.ceil((window - _HAIR) / period))


def limit(
    wanted: int,
    current: int,
    autoscaler: Autoscaler,
    settings: ControllerSettings,
    memory: HpaMemory,
    now: float,
) -> Limited:
    up_window, down_window = windows(autoscaler, settings)
    records = [*memory.recommendations, *([memory.guess] if memory.guess else [])]
    aged = [(age(record, now, settings.sync_period, memory), record.replicas) for record in records]
    highest = max([wanted, *(replicas for old, replicas in aged if old < down_window)])
    lowest = min([wanted, *(replicas for old, replicas in aged if old < up_window)])
    behavior, low, high = autoscaler.behavior, autoscaler.minimum, autoscaler.maximum
    stabilized = highest if behavior is None else min(max(current, lowest), highest)
    steps = []
    if stabilized > wanted:
        steps.append(
            f"Stabilization: it recommended {highest} in the last {span(down_window)}, "
            f"so it goes no lower than {stabilized}"
        )
    elif stabilized < wanted:
        steps.append(
            f"Stabilization: it recommended {lowest} in the last {span(up_window)}, "
            f"so it goes no higher than {stabilized}"
        )

    def start(policy: ScalingPolicy) -> int:
        def moved(log: tuple[TimedCount, ...]) -> int:
            return sum(r.replicas for r in log if age(r, now, settings.sync_period, memory) < policy.period)

        return current - moved(memory.added) + moved(memory.removed)

    if behavior is None:
        floor, ceiling, pace = low, max(2 * current, 4), "one sync may double the count, or raise it to 4"
    elif stabilized > current:
        ceiling, pace = _paced(behavior.up, 1, current, start)
        floor = low
    else:
        floor, pace = _paced(behavior.down, -1, current, start)
        ceiling = high
    if stabilized > min(ceiling, high):
        replicas, reason = (ceiling, "ScaleUpLimit") if ceiling < high else (high, "TooManyReplicas")
        steps.append(
            _rate_step(pace, replicas) if ceiling < high else f"Maximum: maxReplicas caps it at {high}"
        )
    elif stabilized < max(floor, low):
        replicas, reason = (floor, "ScaleDownLimit") if floor > low else (low, "TooFewReplicas")
        steps.append(_rate_step(pace, replicas) if floor > low else minimum_step(low))
    else:
        replicas, reason = stabilized, "DesiredWithinRange"
    return Limited(replicas, stabilized, reason, tuple(steps))


def _rate_step(pace: str, replicas: int) -> str:
    return f"Rate limit: {pace}, so it stops at {replicas}"


def minimum_step(minimum: int) -> str:
    return f"Minimum: minReplicas raises it to {minimum}"


def _paced(rules: Rules, sign: int, current: int, start: Callable[[ScalingPolicy], int]) -> tuple[int, str]:
    """Returns the furthest count that the policies allow in one direction, and the reason in words."""
    direction = "scaleUp" if sign > 0 else "scaleDown"
    if rules.select == "Disabled":
        return current, f"{direction} is disabled"

    def reach(policy: ScalingPolicy) -> int:
        if policy.unit == "Pods":
            return start(policy) + sign * policy.value
        scaled = start(policy) * (1 + sign * policy.value / 100)
        return math.ceil(scaled) if sign > 0 else math.trunc(scaled)

    choose = min if rules.select == "Min" else max
    policy = choose(rules.policies, key=lambda candidate: sign * reach(candidate))
    amount = f"{policy.value}%" if policy.unit == "Percent" else count(policy.value, "Pod")
    text = f"{direction} allows {amount} in {span(policy.period)}, counted from {start(policy)}"
    return sign * max(sign * reach(policy), sign * current), text


def remember(
    memory: HpaMemory,
    autoscaler: Autoscaler,
    settings: ControllerSettings,
    now: float,
    recommendation: int | None,
    change: int,
) -> HpaMemory:
    """Returns the memory after one tick. Like the controller, it puts a new record in an outdated slot."""

    def stored(log: tuple[TimedCount, ...], replicas: int, lifetime: float) -> tuple[TimedCount, ...]:
        old = [i for i, record in enumerate(log) if age(record, now, settings.sync_period, memory) > lifetime]
        slot = old[-1] if old else len(log)
        return (*log[:slot], TimedCount(now, replicas, memory.edited), *log[slot + 1 :])

    lifetime = max(windows(autoscaler, settings))
    if memory.guess and age(memory.guess, now, settings.sync_period, memory) > lifetime:
        memory = replace(memory, guess=None)
    if recommendation is not None:
        memory = replace(memory, recommendations=stored(memory.recommendations, recommendation, lifetime))
    if (behavior := autoscaler.behavior) and change:
        longest = max(policy.period for policy in (behavior.up if change > 0 else behavior.down).policies)
        if change > 0:
            memory = replace(memory, added=stored(memory.added, change, longest))
        else:
            memory = replace(memory, removed=stored(memory.removed, -change, longest))
    # After an edit's reconcile, the tick that was already queued keeps its time.
    return replace(memory, edited=False) if memory.edited else replace(memory, last_tick=now)
