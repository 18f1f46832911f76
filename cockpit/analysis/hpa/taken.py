"""Works out again the rescale that the HPA made last, from the figures that it had then."""

from cockpit.analysis.hpa.decision import Decision, decide
from cockpit.model.snapshot import Snapshot


def taken_decision(snapshot: Snapshot) -> Decision | None:
    """Returns None unless the HPA made the latest rescale, and our working gives the HPA's own figures."""
    rescale = snapshot.hpa.rescale
    if rescale is None:
        return None
    status, scalings = rescale.status, snapshot.history.scalings
    if scalings and (scalings[-1].before, scalings[-1].after) != (status.current, status.desired):
        return None  # the count has changed again since
    decision = decide(rescale.inputs, rescale.memory, rescale.at)
    same_move = (decision.current, decision.replicas) == (status.current, status.desired)
    values = [proposal.value for proposal in decision.proposals]
    return decision if same_move and values == list(status.values) else None
