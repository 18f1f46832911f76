"""Words what a workload suffers when its node stops, for an outage and for the preview of a stop alike."""

from cockpit.analysis.disruption.services import RoleGap
from cockpit.analysis.disruption.sudden_harm import Minority, SuddenHarm
from cockpit.model.text import agreeing, count, listing, plural

CONTROL_PLANE_STOPS = "Kubernetes can then change nothing, and replaces no Pod until that majority is back."


def majority_text(minority: Minority) -> str:
    are = agreeing(minority.left, minority.size, "is", "are")
    left = f"{minority.left:,} of {count(minority.size, 'member')} {are} left"
    return f"has no majority even now: {left}" if minority.already else f"loses its majority: {left}"


def harm_clause(harm: SuddenHarm) -> str:
    """Follows the name of a workload that keeps a Ready Pod. It is empty if that is enough."""
    clauses = []
    if harm.empty_services:
        services = f"{plural(len(harm.empty_services), 'Service')} {listing(harm.empty_services)}"
        clauses.append(f"goes down: it leaves {services} with no endpoint, though it has other Ready Pods")
    if harm.minority and harm.operators_set:
        clauses.append(f"is part of {harm.operators_set.full_name}, which {majority_text(harm.minority)}")
    elif harm.minority:
        clauses.append(majority_text(harm.minority))
    return ". It also ".join(clauses)


def stand_in_clause(harm: SuddenHarm) -> str:
    """Says why a workload with no Ready Pod left is not down. It is empty for any other workload."""
    if harm.serves_own_node_only:
        return "serves only the node that it runs on"
    if harm.operators_set and harm.left_in_set:
        return (
            f"is part of {harm.operators_set.full_name}, which keeps {count(harm.left_in_set, 'Ready Pod')}"
        )
    return ""


def gap_text(gap: RoleGap) -> str:
    if not gap.service:
        return (
            "A lost Pod has a label that the others lack, and it is unknown whether a Service needs that Pod."
        )
    if gap.is_failover:
        return (
            f"It loses its primary: Service {gap.service} has no endpoint until another member is promoted."
        )
    return f"Service {gap.service} selects only its replicas, and has no endpoint until one is back."
