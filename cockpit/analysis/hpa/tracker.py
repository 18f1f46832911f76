"""Follows one HPA over time: finds its ticks, mirrors the controller's memory, and scores each forecast."""

from collections import deque
from dataclasses import replace

from cockpit.analysis.hpa.decision import Decision, decide, seeded
from cockpit.analysis.hpa.forecast import Forecast, blank_memory, cold_memory, forecast, grace, next_tick
from cockpit.analysis.hpa.limits import remember
from cockpit.model.autoscaler import AutoscalerStatus
from cockpit.model.record import record
from cockpit.model.scaling import (
    HpaInputs,
    HpaMemory,
    Rescale,
    Score,
    ScoredForecast,
    TimedCount,
    Uncertainty,
)

_NOTABLE = 200
_SAME_MOMENT = 0.05  # a forecast this close to a decision was not made before it


@record
class _Observation:
    at: float
    inputs: HpaInputs
    forecast: Forecast
    standing_since: float
    readings_since: float


@record
class _Tick:
    """The tracker keeps the latest tick in this form, so that later evidence can correct it."""

    at: float
    memory_before: HpaMemory
    basis: _Observation
    announced: _Observation | None
    status: AutoscalerStatus | None  # None when the tick wrote nothing


class HpaTracker:
    def __init__(self) -> None:
        self.memory: HpaMemory | None = None
        self.rescale: Rescale | None = None
        self._seen: deque[_Observation] = deque(maxlen=40)
        self._tick: _Tick | None = None
        self._leader = ""  # the last one known: a released lease has no holder for a while

    def lose_sight(self) -> None:
        """After a gap nothing is known of the ticks in it, so the next observation starts cold."""
        self._seen.clear()
        self._tick = None

    def observe(self, inputs: HpaInputs, now: float) -> Forecast:
        last = self._seen[-1] if self._seen else None
        before, score = self.memory, self.memory.score if self.memory else Score()
        if self.memory is None or last is None or last.inputs.autoscaler.uid != inputs.autoscaler.uid:
            self.lose_sight()
            self.rescale = None
            self.memory, last = replace(cold_memory(inputs, now), score=score), None
        elif self._leader and inputs.leader not in ("", self._leader):
            self.memory, self._tick = replace(blank_memory(now, inputs.settings), score=score), None
        else:
            self.memory = self._advance(self.memory, last, inputs, now)
        self._leader = inputs.leader or self._leader
        due = next_tick(self.memory, inputs.settings.sync_period, now)
        if last and last.inputs is inputs and self.memory is before and last.forecast.due == due:
            made = last.forecast  # only time has passed, and no tick
        else:
            made = forecast(inputs, self.memory, now)
        standing = last.standing_since if last and _move(last.forecast) == _move(made) else now
        known = last.readings_since if last and last.inputs.readings == inputs.readings else now
        self._seen.append(_Observation(now, inputs, made, standing, known))
        return made

    def _advance(self, memory: HpaMemory, last: _Observation, inputs: HpaInputs, now: float) -> HpaMemory:
        period, status, tick = inputs.settings.sync_period, inputs.autoscaler.status, self._tick
        before = last.inputs.autoscaler.status
        if status is not None and (before is None or before.digest != status.digest):
            edited = before is not None and before.observed_generation < status.observed_generation
            if edited and inputs.settings.reconciles_at_once:
                return self._commit(self._edit_tick(memory, inputs, status, now))
            if tick and tick.status is None and now - tick.at < period / 2:
                memory = tick.memory_before  # the tick that we took to be silent was only late
            return self._commit(self._written_tick(memory, status, now))
        fresh_readings = inputs.readings != last.inputs.readings
        if tick and tick.status and fresh_readings and now - tick.at < max(period / 5, 1):
            # The controller may have read this sample a moment before we did.
            redone = replace(tick.basis, inputs=replace(tick.basis.inputs, readings=inputs.readings))
            if not _explains(tick.basis, tick.status, tick.at) and _explains(redone, tick.status, tick.at):
                memory = self._commit(replace(tick, basis=replace(redone, readings_since=now)))
        # An HPA that has not been reconciled yet always writes a status when it is.
        while status is not None and now > memory.last_tick + period + grace(period):
            at = memory.last_tick + period
            announced = next((seen for seen in reversed(self._seen) if seen.at < at - _SAME_MOMENT), None)
            basis = next((s for s in reversed(self._seen) if s.at <= at and _explains(s, status, at)), last)
            memory = self._commit(_Tick(at, memory, basis, announced, None))
        return memory

    def _written_tick(self, memory: HpaMemory, status: AutoscalerStatus, now: float) -> _Tick:
        # The rescale itself may reach us before the status does; look behind it.
        earlier = [seen for seen in reversed(self._seen) if seen.forecast.decision.current == status.current]
        announced = next((seen for seen in earlier if seen.at < now - _SAME_MOMENT), None)
        recent = (seen for seen in earlier if now - seen.at < 3)
        basis = next((seen for seen in recent if _explains(seen, status, now)), None)
        return _Tick(now, memory, basis or (earlier or [self._seen[-1]])[0], announced, status)

    def _edit_tick(self, memory: HpaMemory, inputs: HpaInputs, status: AutoscalerStatus, now: float) -> _Tick:
        """Returns the reconcile that an edit sets off. No forecast can foresee it, so it is not scored."""
        basis = self._written_tick(memory, status, now).basis
        # The edit and the answer to it may reach us together.
        autoscaler = replace(inputs.autoscaler, status=basis.inputs.autoscaler.status)
        basis = replace(basis, inputs=replace(basis.inputs, autoscaler=autoscaler))
        return _Tick(now, replace(memory, edited=True), basis, None, status)

    def _commit(self, tick: _Tick) -> HpaMemory:
        self._tick = tick
        inputs, status = tick.basis.inputs, tick.status
        decision = decide(inputs, tick.memory_before, tick.at)
        current = status.current if status else decision.current
        actual = status.desired if status and status.reason("AbleToScale") == "SucceededRescale" else current
        if status and actual != current:
            self.rescale = Rescale(tick.at, inputs, tick.memory_before, status)
        memory, recommendation = seeded(tick.memory_before, current, tick.at), decision.recommendation
        shown = status or inputs.autoscaler.status
        if shown and not (shown.holds("ScalingActive") and shown.values):
            recommendation = None
        elif shown and decision.replicas != actual and decision.current == current:
            memory, recommendation = _corrected(memory, decision, shown, actual, tick.at)
        memory = remember(
            memory, inputs.autoscaler, inputs.settings, tick.at, recommendation, actual - current
        )
        if tick.announced is None or tick.announced.forecast.decision.current != current:
            return memory
        made = tick.announced.forecast
        verdict = ScoredForecast(
            at=tick.at,
            current=current,
            predicted=made.decision.replicas,
            actual=actual,
            due=made.due,
            lead=tick.at - tick.announced.standing_since,
            sample_age=max(0, tick.at - tick.basis.readings_since),
            cause=None
            if made.decision.replicas == actual
            else _cause(tick, tick.announced, decision, actual),
            flags_from=inputs.settings.source,
        )
        return replace(memory, score=_scored(memory.score, verdict))


def _move(made: Forecast) -> tuple[int, int]:
    return made.decision.current, made.decision.replicas


def _explains(seen: _Observation, status: AutoscalerStatus, at: float) -> bool:
    """True if these inputs give the metric values that the controller reported."""
    proposals = decide(seen.inputs, HpaMemory(at), at).proposals
    values = [proposal.value for proposal in proposals]
    return values == list(status.values) or not any(v is not None for v in [*values, *status.values])


def _corrected(
    memory: HpaMemory, decision: Decision, status: AutoscalerStatus, actual: int, at: float
) -> tuple[HpaMemory, int | None]:
    """Adjusts our copy of the memory to what the controller did, so that one miss does not cause the next."""
    wanted = decision.recommendation
    if status.reason("ScalingLimited") in ("ScaleUpLimit", "ScaleDownLimit"):
        return memory, wanted
    exact = status.reason("AbleToScale") == "ReadyForNewScale" or actual > decision.current
    if wanted is None or exact or wanted > actual:
        wanted = actual
    if actual < decision.replicas:
        capped = tuple(replace(r, replicas=min(r.replicas, actual)) for r in memory.recommendations)
        memory = replace(memory, recommendations=capped, guess=None)
    if wanted < actual:
        memory = replace(memory, guess=TimedCount(at, actual), guess_earliest=0)
    return memory, wanted


def _cause(tick: _Tick, announced: _Observation, hindsight: Decision, actual: int) -> Uncertainty:
    then, used = announced.inputs, tick.basis.inputs
    if hindsight.replicas == actual and then.readings != used.readings:
        return Uncertainty.LATE_SAMPLE
    if hindsight.replicas == actual and then != used:
        return Uncertainty.LATE_CHANGE
    if announced.forecast.doubts:
        return announced.forecast.doubts[0]
    if tick.status and not _explains(tick.basis, tick.status, tick.at):
        return Uncertainty.UNSEEN_SAMPLE
    if tick.status is None:
        return Uncertainty.SILENT_CONTROLLER
    return Uncertainty.OTHER_HISTORY_OR_FLAGS


def _scored(score: Score, verdict: ScoredForecast) -> Score:
    if verdict.actual != verdict.current or not verdict.hit:
        score = replace(score, notable=(*score.notable, verdict)[-_NOTABLE:])
    if verdict.actual != verdict.current:
        return replace(score, rescales=score.rescales + 1, rescales_right=score.rescales_right + verdict.hit)
    return replace(score, holds=score.holds + 1, holds_right=score.holds_right + verdict.hit)
