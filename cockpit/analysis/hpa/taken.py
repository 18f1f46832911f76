"""Works out again the rescale that the HPA made last, from the figures that it had then."""

from cockpit.analysis.hpa.decision import Decision, decide
from cockpit.model.snapshot import Snapshot


def taken_decision(snapshot: Snapshot) -> Decision | None:
    """Returns None if no rescale was seen, or if our working does not give the controller's own figures."""
    rescale = snapshot.hpa.rescale
    if rescale is None:
        return None
    decision, status = decide(rescale.inputs, rescale.memory, rescale.at), rescale.status
    same_move = (decision.current, decision.replicas) == (status.current, status.desired)
    values = [proposal.value for proposal in decision.proposals]
    return decision if same_move and values == list(status.values) else None
