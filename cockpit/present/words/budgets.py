"""Words a PodDisruptionBudget's arithmetic, and the commands that change the budget."""

import json
import shlex
from collections.abc import Sequence

from cockpit.analysis.budget import Loosening
from cockpit.model.objects import Budget
from cockpit.model.quantity import share
from cockpit.model.text import count

SYNC_ADVICE = "a whole-number minAvailable, or select only Pods of a scalable controller"


def rule_text(budget: Budget) -> str:
    if budget.min_available is not None:
        return f"minAvailable {budget.min_available}"
    if budget.max_unavailable is not None:
        return f"maxUnavailable {budget.max_unavailable}"
    return "neither minAvailable nor maxUnavailable"


def subtraction(budget: Budget) -> str:
    sign = "=" if budget.healthy - budget.needed == budget.allowed else "→"
    return f"{budget.healthy} healthy − {budget.needed} needed {sign} {budget.allowed}"


def the_sum(budget: Budget) -> str:
    return f"{subtraction(budget)} allowed"


def derivation(budget: Budget) -> str:
    """Says how the number of Pods that the budget needs follows from its spec."""
    rule = budget.min_available if budget.min_available is not None else budget.max_unavailable
    if rule is None:
        return f"it sets {rule_text(budget)}"
    text = f"{rule_text(budget)} of {count(budget.expected, 'Pod')}"
    if isinstance(rule, str):
        exact, whole = int(rule.rstrip("%")) * budget.expected / 100, share(rule, budget.expected)
        text += f" is {whole}" if exact == whole else f" is {exact:g}, rounded up to {whole}"
    if budget.max_unavailable is not None:
        text += f", so {count(budget.needed, 'is', 'are')} needed"
    return text


def allow_unhealthy(budget: Budget, flags: Sequence[str]) -> str:
    return _patch_command(budget, {"unhealthyPodEvictionPolicy": "AlwaysAllow"}, flags)


def loosening_text(cure: Loosening, flags: Sequence[str], under_hpa: bool = False) -> str:
    spec: dict[str, object] = {}
    if cure.field == "minAvailable" and cure.budget.max_unavailable is not None:
        spec["maxUnavailable"] = None
    kept = cure.value if cure.field == "minAvailable" else max(0, cure.budget.expected - cure.value)
    cost = f"leaves as few as {count(kept, 'Ready Pod')}" if kept else "lets all its Pods be down at once"
    command = _patch_command(cure.budget, {**spec, cure.field: cure.value}, flags)
    weaken = f"as a last resort set {cure.field} to {cure.value}, which {cost}: {command}"
    if cure.replicas is None:
        return weaken
    grow = f"raise the HPA's minReplicas to {cure.replicas}" if under_hpa else f"run {cure.replicas} replicas"
    return f"{grow}, or {weaken}"


def _patch_command(budget: Budget, spec: dict[str, object], flags: Sequence[str]) -> str:
    patch = json.dumps({"spec": spec}, separators=(",", ":"))
    return shlex.join(
        ["kubectl", *flags, "-n", budget.namespace, "patch", "pdb", budget.name, "--type=merge", "-p", patch]
    )
