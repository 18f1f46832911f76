"""Finds the other HPAs that make one's selector ambiguous."""

from collections.abc import Iterable, Sequence

from cockpit.model.autoscaler import Autoscaler
from cockpit.model.pod import Pod
from cockpit.model.selector import Selector


def rivals(
    autoscaler: Autoscaler, pods: Sequence[Pod], others: Iterable[tuple[Autoscaler, Selector | None]]
) -> tuple[str, ...]:
    """`others` pairs each HPA of the namespace with its target's selector, where that is known."""

    def ambiguous(candidate: Autoscaler) -> bool:
        return (
            candidate.status is not None and candidate.status.reason("ScalingActive") == "AmbiguousSelector"
        )

    def competes(other: Autoscaler, selector: Selector | None) -> bool:
        # The controller learns an HPA's selector only once a reconcile gets as far as its metrics.
        reason = other.status.reason("ScalingActive") if other.status else ""
        if reason in ("", "ScalingDisabled", "InvalidSelector"):
            return False
        if selector is None:
            return ambiguous(other) and ambiguous(autoscaler)
        return any(selector.matches(pod.labels) for pod in pods)

    return tuple(o.name for o, selector in others if o.name != autoscaler.name and competes(o, selector))
