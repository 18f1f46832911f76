"""A drain that nobody confirms at a prompt may take down only the workloads that were named beforehand."""

import shlex
from collections.abc import Sequence

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.model.errors import Refused
from cockpit.model.text import listing
from cockpit.model.window import WindowRules
from cockpit.model.workload import Ref


class OutageNotAllowed(Refused):
    """The drain was not begun, because it would take down a workload that nobody has allowed to go down."""

    def __init__(self, node: str, workloads: Sequence[Ref]) -> None:
        flags = shlex.join(word for ref in workloads for word in ("--allow-outage", ref.path))
        names = listing(ref.full_name for ref in workloads)
        super().__init__(
            f"Draining {node} would take down {names}, so nothing was changed. To accept that, add {flags}"
        )


def require_outages_allowed(plan: DrainPlan, allowed: Sequence[str]) -> None:
    """Each of `allowed` is NAMESPACE/NAME or NAMESPACE/*, and is matched as a window matches it.

    A blocked drain still evicts the other Pods, so this does not depend on the plan's verdict.
    """
    rules = WindowRules(allowed_outages=tuple(allowed))
    if unallowed := [down.name_to_allow for down in plan.down if not down.is_allowed_by(rules)]:
        raise OutageNotAllowed(plan.node, unallowed)
