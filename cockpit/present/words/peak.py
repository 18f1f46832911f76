"""Says how many replicas a rate of requests needs."""

from cockpit.analysis.hpa.request_cost import RequestCost
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.text import count

NO_COST = "To try a rate in requests a second, first send load (L) for a minute, to measure their cost."


def peak_text(cost: RequestCost, rate: float, replicas: int, autoscaler: Autoscaler) -> str:
    metric = autoscaler.metrics[0]
    text = (
        f"{rate:,g} requests/s need {metric.amount(cost.total_at(rate))} of {metric.label} in all, "
        f"which is {count(replicas, 'replica')} at the target."
    )
    return f"{text} The HPA stops at {autoscaler.maximum:,}." if replicas > autoscaler.maximum else text


def cost_text(cost: RequestCost, autoscaler: Autoscaler) -> str:
    metric = autoscaler.metrics[0]
    return (
        f"The load of {cost.rate:g} requests/s raised {metric.label} from {metric.amount(cost.before)} to "
        f"{metric.amount(cost.during)} in all. "
        "The estimate assumes that the peak's requests cost the same and add to the earlier load, "
        "and that no Pod was at its limit."
    )
