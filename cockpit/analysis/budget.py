"""The arithmetic of a PodDisruptionBudget."""

import json
import shlex

from cockpit.model.cluster import Budget
from cockpit.model.quantity import share


def needed(budget: Budget, replicas: int) -> int:
    if budget.min_available is not None:
        return share(budget.min_available, replicas)
    if budget.max_unavailable is not None:
        return max(0, replicas - share(budget.max_unavailable, replicas))
    return replicas


def the_sum(budget: Budget) -> str:
    text = f"healthy {budget.healthy} − needed {budget.needed}"
    if budget.healthy - budget.needed == budget.allowed:
        return f"{text} = {budget.allowed} allowed"
    return f"{text} → {budget.allowed} allowed"


def derivation(budget: Budget) -> str:
    """How `needed` follows from the spec."""
    rule = budget.min_available if budget.min_available is not None else budget.max_unavailable
    text = f"{budget.rule} of {budget.expected} expected"
    if isinstance(rule, str):
        text += f" = ceil({int(rule.rstrip('%')) * budget.expected / 100:g}) = {share(rule, budget.expected)}"
    if budget.max_unavailable is not None:
        text += f", so {budget.needed} needed"
    return text


def patch_command(budget: Budget, spec: dict[str, object]) -> str:
    patch = json.dumps({"spec": spec}, separators=(",", ":"))
    return shlex.join(
        ["kubectl", "-n", budget.namespace, "patch", "pdb", budget.name, "--type=merge", "-p", patch]
    )


def allow_unhealthy(budget: Budget) -> str:
    return patch_command(budget, {"unhealthyPodEvictionPolicy": "AlwaysAllow"})


def loosen(budget: Budget, healthy: int, grow: str = "run {} replicas") -> str:
    """The smallest changes that let one more Pod go while `healthy` of the expected Pods are Ready."""
    replicas, field, value = budget.expected, "minAvailable", max(0, healthy - 1)
    cleared: dict[str, object] = {}
    if budget.max_unavailable is not None:
        if replicas:
            field, value = "maxUnavailable", max(1, replicas - healthy + 1)
        else:  # Pods without a controller count only under a whole-number minAvailable
            cleared = {"maxUnavailable": None}
    enough = next((n for n in range(replicas + 1, replicas + 101) if n > needed(budget, n)), None)
    scale = f"{grow.format(enough)}, or " if enough and healthy >= replicas > 0 else ""
    return f"{scale}set {field} to {value}: {patch_command(budget, {**cleared, field: value})}"
