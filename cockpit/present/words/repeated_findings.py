"""Words a finding that many objects share, so that it can be said once above their list."""

from collections.abc import Sequence

from cockpit.analysis.audit import budgets, workloads
from cockpit.analysis.audit.finding import Finding
from cockpit.present.words.findings import finding_words, no_budget_text


def shared_words(finding: Finding) -> tuple[str, str]:
    """Gives a message and a fix without the object's own names. Findings that get the same are said once."""
    message, fix = finding_words(finding)
    match finding.evidence:
        case workloads.NoPreStop():
            message = "Each has no preStop hook, so it is stopped while its Service still sends it requests."
        case workloads.NoReadinessProbe():
            message = "Each has no readiness probe, so its Service sends it requests before it listens."
        case workloads.SingleReplica(under_hpa=under_hpa, claim=claim):
            message = "Each is the only replica behind its Service, so a drain or a crash takes it down."
            if claim and not finding.operator:
                fix = "A second replica would need a volume of its own, as only one node can use its claim."
            elif not (under_hpa or finding.operator):
                fix = "If the app can run twice, give it a second replica."
        case budgets.NoBudget() | budgets.NoBudgetButApart():
            message = f"Each has several replicas and {no_budget_text(finding.evidence)}"
        case budgets.DefaultUnhealthyPolicy():
            fix = "Set unhealthyPodEvictionPolicy: AlwaysAllow."
    return message, fix


def own_detail(finding: Finding) -> str:
    """Gives what `shared_words` leaves out of the message."""
    match finding.evidence:
        case workloads.NoPreStop(service) | workloads.NoReadinessProbe(service):
            return f"Service {service}"
        case workloads.SingleReplica(service=service):
            return f"Service {service}"
        case budgets.NoBudget(replicas) | budgets.NoBudgetButApart(replicas):
            return f"{replicas} replicas"
    return ""


def group_words(alike: Sequence[Finding], flags: Sequence[str]) -> tuple[str, str]:
    first = alike[0]
    message, fix = finding_words(first, flags)
    if len(alike) == 1:
        return message, fix
    shared_message, shared_fix = shared_words(first)
    is_the_same_fix = shared_fix == finding_words(first)[1]
    return shared_message, fix if is_the_same_fix else shared_fix
