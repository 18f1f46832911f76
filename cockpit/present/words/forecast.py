"""A forecast's answer, and why it may be wrong. Its working is written beside its arithmetic."""

from cockpit.analysis.hpa.forecast import Forecast
from cockpit.model.scaling import ScoredForecast, Uncertainty
from cockpit.model.text import span

UNCERTAINTIES = {
    Uncertainty.UNSEEN_RECOMMENDATION: (
        "the window holds a recommendation from before we watched; it may expire sooner"
    ),
    Uncertainty.UNSEEN_RESCALE: "a rescale from before we watched may have used up the rate policy",
    Uncertainty.ESTIMATE: "an estimate: per-Pod corrections and newer samples cannot be seen",
    Uncertainty.LATE_SAMPLE: "a new sample arrived just before the decision",
    Uncertainty.LATE_CHANGE: "the Pods or the HPA changed just before the decision",
    Uncertainty.UNSEEN_SAMPLE: "the controller read a sample that we did not see",
    Uncertainty.SILENT_CONTROLLER: (
        "the controller wrote nothing: it is late, stopped, or saw an older sample"
    ),
    Uncertainty.OTHER_HISTORY_OR_FLAGS: "the controller's history or flags differ from ours",
}


def forecast_headline(made: Forecast, now: float) -> str:
    current, replicas = made.decision.current, made.decision.replicas
    if replicas != current:
        when = f"in {span(made.due - now)}" if made.due > now + 0.5 else "now"
        return f"{current} → {replicas} {when}"
    if made.later:
        bound = "within" if made.low != made.high else "in"
        return f"{current} → {made.later.replicas} {bound} {span(made.later.at - now)}"
    return f"stays at {current}"


def doubt_texts(made: Forecast) -> list[str]:
    return [UNCERTAINTIES[doubt] for doubt in made.doubts]


def miss_cause(scored: ScoredForecast) -> str:
    if scored.cause is None:
        return ""
    text = UNCERTAINTIES[scored.cause]
    return f"{text} ({scored.flags_from})" if scored.cause is Uncertainty.OTHER_HISTORY_OR_FLAGS else text


def miss_text(scored: ScoredForecast) -> str:
    return f"said {scored.predicted}, the HPA chose {scored.actual}; {miss_cause(scored)}"
