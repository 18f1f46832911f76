"""Says which workloads set a window's pace, and how long the window should take."""

from cockpit.analysis.disruption.pace import PaceLimit, PaceRule
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.strain import Strain
from cockpit.model.text import count, span

_MOST_NAMED = 3
_REASONS = {
    PaceRule.ONE_MEMBER: "",
    PaceRule.ROLLING_UPDATE: ", as in its rolling update",
    PaceRule.NO_ROLLING_UPDATE: ", as it has no budget or rolling update to go by",
    PaceRule.LOAD: ", as its HPA shows that the others could bear no more",
}


def at_once_text(limit: PaceLimit) -> str:
    if limit.rule is PaceRule.ONE_MEMBER:
        return "one member at a time"
    return f"{count(limit.at_once, 'Pod')} at a time{_REASONS[limit.rule]}"


def duration_text(plan: WindowPlan) -> str:
    text = f"Moving the Pods should take about {span(plan.seconds)}, besides the work on each node"
    waits = (planned.waits_for_others for step in plan.steps for planned in step.pods)
    if any(waits) or any(step.operators_unhealthy for step in plan.steps):
        return f"{text} and the waits for operators or for work to end."
    return f"{text}."


def pace_texts(plan: WindowPlan) -> list[str]:
    return [pace_text(plan, strain, turns) for strain, turns in plan.pace_setters[:_MOST_NAMED]]


def pace_text(plan: WindowPlan, strain: Strain, turns: int) -> str:
    how = (
        "as many Pods at a time as its budget allows" if strain.has_budget else "all but its last Pod at once"
    )
    if strain.limit:
        how = at_once_text(strain.limit)
    each = span(plan.turn_seconds[strain.group])
    return (
        f"{strain.group.full_name} sets the pace: it loses {how}, in {count(turns, 'turn')} of about {each}."
    )


def overload_text(strain: Strain) -> str:
    load = strain.overload
    assert load
    return (
        f"{strain.group.full_name} may not bear its load with {count(max(1, strain.short), 'Pod')} fewer: "
        f"the others would go from {load.now:,}% to {load.after:,}% of their {load.metric.name} request."
    )
