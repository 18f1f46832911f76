"""Words a forecast's answer, and why it may be wrong. The working is worded in `analysis/hpa`."""

from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.forecast import Forecast
from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.pods import PodCategory
from cockpit.analysis.hpa.proposal import Tolerance
from cockpit.model.scaling import HpaInputs, Score, ScoredForecast, Uncertainty
from cockpit.model.text import count, listing, span
from cockpit.present.words.sentences import capital

UNCERTAINTIES = {
    Uncertainty.UNSEEN_RECOMMENDATION: (
        "the HPA keeps a recommendation that the cockpit did not see, which may expire sooner"
    ),
    Uncertainty.UNSEEN_RESCALE: "a rescale that the cockpit did not see may have used up the rate limit",
    Uncertainty.ESTIMATE: "this is an estimate, as each Pod's own sample cannot be seen",
    Uncertainty.LATE_SAMPLE: "a new sample arrived just before the decision",
    Uncertainty.LATE_CHANGE: "the Pods or the HPA changed just before the decision",
    Uncertainty.UNSEEN_SAMPLE: "the controller read a sample that the cockpit did not see",
    Uncertainty.SILENT_CONTROLLER: (
        "the controller wrote nothing: it is late, stopped, or saw an older sample"
    ),
    Uncertainty.OTHER_HISTORY_OR_FLAGS: ("the controller's history or flags are not as the cockpit assumed"),
}


def forecast_answer(made: Forecast, inputs: HpaInputs, now: float) -> str:
    decision = made.decision
    current, replicas = decision.current, decision.replicas
    if replicas != current:
        direction = "up" if replicas > current else "down"
        verb = "Scaling" if made.low == made.high else "Probably scaling"
        return f"{verb} {direction} from {current:,} to {count(replicas, 'replica')} {_due(made, now)}"
    verb = "Holding" if made.later else "Staying"
    if made.estimate or made.low != made.high:
        verb = f"Probably {verb.lower()}"
    return f"{verb} at {current:,}: {_why_it_stays(made, inputs)}"


def taken_answer(decision: Decision) -> str:
    direction = "up" if decision.replicas > decision.current else "down"
    move = f"Scaled {direction} from {decision.current:,} to {count(decision.replicas, 'replica')}"
    if (winner := decision.winner) is None:
        return f"{move}, as {decision.reason}"
    return f"{move}, when {winner.metric.label} was {winner.metric.show(winner.value)}"


def reason_texts(decision: Decision) -> list[str]:
    """Gives the deciding steps, or the reason for a decision that needed no metric."""
    return list(decision.deciding_steps) if decision.proposals else [f"{capital(decision.reason)}."]


def _due(made: Forecast, now: float) -> str:
    return f"in {span(made.due - now)}" if made.due > now + 0.5 else "now"


def _after(made: Forecast, seconds: float) -> str:
    return f"in {span(seconds)}" if made.low == made.high else f"within {span(seconds)}"


def _why_it_stays(made: Forecast, inputs: HpaInputs) -> str:
    decision, autoscaler = made.decision, inputs.autoscaler
    winner, wanted, current = decision.winner, decision.recommendation, decision.current
    if winner is None or wanted is None:
        unknown = [proposal.metric.label for proposal in decision.proposals if proposal.replicas is None]
        return f"the HPA cannot read {listing(unknown)}" if unknown else decision.reason
    if wanted > current >= autoscaler.maximum:
        return f"that is the maximum, but the load needs {wanted:,}"
    if wanted < current <= autoscaler.minimum:
        return "that is the minimum, and the load needs no more"
    up, down = windows(autoscaler, inputs.settings)
    if decision.code == "ScaleDownStabilized":
        return f"the HPA waits {span(down)} before it scales down"
    if decision.code == "ScaleUpStabilized":
        return f"the HPA waits {span(up)} before it scales up"
    if wanted != current:
        return f"its behavior allows no step towards {wanted:,} now"
    if any(row.group in (PodCategory.MISSING, PodCategory.UNREADY) for row in winner.rows):
        return "some Pods have no usable sample yet"
    if Tolerance.of(inputs).covers((winner.value or 0) / winner.metric.target):
        return f"{winner.metric.label} is close enough to the target"
    return "that is what the load needs"


def countdown_text(made: Forecast, now: float) -> str:
    if made.later is None:
        return ""
    direction = "up" if made.later.replicas > made.decision.current else "down"
    when = _after(made, made.later.at - now)
    return f"If this load holds, it scales {direction} to {made.later.replicas:,} {when}."


def score_text(score: Score) -> str:
    return (
        f"Forecasts were right for {score.rescales_right} of {count(score.rescales, 'rescale')} "
        f"and {score.holds_right:,} of {count(score.holds, 'hold')}"
    )


def forecast_headline(made: Forecast, now: float) -> str:
    """Gives the forecast in a few words, for a table's cell."""
    current, replicas = made.decision.current, made.decision.replicas
    if replicas != current:
        return f"{current} → {replicas} {_due(made, now)}"
    if made.later:
        return f"{current} → {made.later.replicas} {_after(made, made.later.at - now)}"
    return f"stays at {current}"


def doubt_texts(made: Forecast) -> list[str]:
    return [UNCERTAINTIES[doubt] for doubt in made.doubts]


def miss_cause(scored: ScoredForecast) -> str:
    if scored.cause is None:
        return ""
    text = UNCERTAINTIES[scored.cause]
    return f"{text} ({scored.flags_from})" if scored.cause is Uncertainty.OTHER_HISTORY_OR_FLAGS else text


def miss_text(scored: ScoredForecast) -> str:
    return f"it said {scored.predicted}, but the HPA chose {scored.actual}; {miss_cause(scored)}"
