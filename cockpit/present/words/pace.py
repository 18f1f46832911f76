"""Says which workloads set a window's pace, and how long the window should take."""

from cockpit.analysis.disruption.pace import PaceLimit, PaceRule
from cockpit.analysis.disruption.serving import peer_group
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.analysis.window.strain import Strain
from cockpit.model.pod import Pod
from cockpit.model.text import count, listing, span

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
    setters = (pace_text(plan, strain, turns) for strain, turns in plan.pace_setters[:_MOST_NAMED])
    return [*setters, *dict.fromkeys(text for step in plan.steps for text in beyond_pace_texts(step))]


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


def beyond_pace_texts(step: StepPlan) -> list[str]:
    """Tells of the workloads that are shorter than their pace allows, in a run that is not shown."""
    texts = []
    for strain in step.strains:
        shown = sum(each.fits is False and peer_group(each.pod) == strain.group for each in step.pods)
        if strain.limit and strain.is_beyond_its_pace and shown < strain.short:
            texts.append(
                f"{strain.group.full_name} may run {count(strain.short, 'Pod')} short during the work on "
                f"{listing(step.nodes)}, though it otherwise loses {at_once_text(strain.limit)}."
            )
    return texts


def overload_text(strain: Strain) -> str:
    load = strain.overload
    assert load
    return (
        f"{strain.group.full_name} may not bear its load with {count(max(1, strain.short), 'Pod')} fewer: "
        f"the others would go from {load.now:,}% to {load.after:,}% of their {load.metric.name} request."
    )


def awaits_role_text(sibling: Pod) -> str:
    return f"It stays because its sibling {sibling.name} is Ready, but has not been given its role yet."
