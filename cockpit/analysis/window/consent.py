"""Names each doubt of a window's plan, so that agreeing to one is no agreement to another."""

from enum import StrEnum

from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.operator_health import HealthQuestion
from cockpit.analysis.disruption.pod_plan import PodPlan
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.kinds import workload_ref
from cockpit.model.pod import Pod
from cockpit.model.record import record


class Uncertain(StrEnum):
    """What the plan cannot tell. A window's file holds these values."""

    UNREAD = "unread"
    ADMISSION = "admission"
    PLACEMENT = "placement"
    EVICTION = "eviction"
    REPLACEMENT = "replacement"
    IMAGE = "image"
    PREEMPTION = "preemption"
    NODE = "node"
    ROLE_GAP = "role gap"
    LOAD = "load"
    REVERT = "revert"
    PACE = "pace"
    MAJORITY = "majority"
    RESIDENT = "resident"
    NEEDS = "needs"  # The replacements name objects of a kind that cannot be listed.
    OPERATOR = "operator"  # An operator's health cannot be seen.
    STEP = "step"  # The step is unknown for a cause that has no name of its own here.


@record
class PlanDoubt:
    about: Uncertain
    subject: str = ""  # This names the workload, node or resource that is in doubt.


def doubts_of(plan: WindowPlan, step: StepPlan) -> list[PlanDoubt]:
    """Returns the doubts of one step that need the user's agreement. A mere wait needs none."""
    found = [PlanDoubt(Uncertain.UNREAD, unread.resource) for unread in plan.blind_spots]
    if plan.evictions_in_doubt:
        found.append(PlanDoubt(Uncertain.ADMISSION))
    if step.contested:
        found += [PlanDoubt(Uncertain.PLACEMENT, node) for node in step.nodes]
    for planned in step.doubtful:
        if _only_takes_time(planned):
            continue
        may_not_start = planned.is_replaced and planned.fits is None
        about = Uncertain.REPLACEMENT if may_not_start else Uncertain.EVICTION
        found.append(PlanDoubt(about, subject_of(planned.pod)))
    found += [PlanDoubt(Uncertain.IMAGE, ref.full_name) for ref in step.other_images]
    if step.risky_preemption:
        found += [PlanDoubt(Uncertain.PREEMPTION, subject_of(pod)) for pod in step.preempted]
    found += [PlanDoubt(Uncertain.NODE, node) for node in step.not_ready]
    found += [PlanDoubt(Uncertain.ROLE_GAP, gap.workload.full_name) for gap in step.role_gaps]
    found += [PlanDoubt(Uncertain.LOAD, strain.group.full_name) for strain in step.overloaded]
    found += [PlanDoubt(Uncertain.REVERT, surge.workload.ref.full_name) for surge in step.surges_in_doubt]
    found += [PlanDoubt(Uncertain.MAJORITY, ref.full_name) for ref in step.without_majority]
    found += [PlanDoubt(Uncertain.RESIDENT, ref.full_name) for ref in step.residents_in_doubt]
    only_waits = step.doubtful or step.operators_unhealthy
    if not (found or only_waits) and plan.standing_if_needs_exist(step) is Answer.UNKNOWN:
        found = [PlanDoubt(Uncertain.STEP, node) for node in step.nodes]
    found += [
        PlanDoubt(Uncertain.PACE, each.group.full_name) for each in step.strains if each.is_beyond_its_pace
    ]
    found += [PlanDoubt(Uncertain.NEEDS, unread.resource) for unread in step.unseen]
    found += [doubt_about(answer.question) for answer in step.operators_unhealthy if answer.is_unread]
    return list(dict.fromkeys(found))


def doubt_about(question: HealthQuestion) -> PlanDoubt:
    return PlanDoubt(Uncertain.OPERATOR, question.subject.full_name)


def _only_takes_time(planned: PodPlan) -> bool:
    """True if the Pod waits for its work to end or for its operator, and nothing else is in doubt."""
    if planned.is_replaced and planned.fits is None:
        return False
    return planned.waits_for_others


def subject_of(pod: Pod) -> str:
    workload = workload_ref(pod)
    return workload.full_name if workload else f"Pod {pod.namespace}/{pod.name}"
