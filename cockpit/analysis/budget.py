"""The arithmetic of a PodDisruptionBudget."""

from cockpit.model.objects import Budget
from cockpit.model.quantity import share
from cockpit.model.record import record


@record
class Loosening:
    """The smallest changes that let one more Pod go: more replicas, or a weaker budget."""

    budget: Budget
    field: str
    value: int
    replicas: int | None  # that would do instead, if any count would


def needed(budget: Budget, replicas: int) -> int:
    if budget.min_available is not None:
        return share(budget.min_available, replicas)
    if budget.max_unavailable is not None:
        return max(0, replicas - share(budget.max_unavailable, replicas))
    return replicas


def loosening(budget: Budget, healthy: int) -> Loosening:
    """Returns what would let one more Pod go, while `healthy` of the budget's expected Pods are Ready."""
    replicas, enough = budget.expected, None
    if healthy >= replicas > 0:
        enough = next((n for n in range(replicas + 1, replicas + 101) if n > needed(budget, n)), None)
    # Pods without a controller count only under a whole-number minAvailable.
    if budget.max_unavailable is not None and replicas:
        return Loosening(budget, "maxUnavailable", max(1, replicas - healthy + 1), enough)
    return Loosening(budget, "minAvailable", max(0, healthy - 1), enough)
