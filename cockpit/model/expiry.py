"""Describes a change that is meant to be put back, as its object's annotation records it."""

from dataclasses import field

from cockpit.model.errors import BadInput
from cockpit.model.record import record

EXPIRY_NOTE, EXPIRY_FORMAT = "cockpit.kube/restore", 1
_MOST_DAYS = 400

Values = dict[str, int | str | None]  # by their path below `spec`, such as minReplicas; None where unset


@record
class Expiry:
    until: float = 0
    by: str = ""
    before: Values = field(default_factory=dict)
    after: Values = field(default_factory=dict)
    metrics: tuple[str, ...] = ()  # the HPA's, in their order, if a path leads into them
    problem: str = ""  # why the annotation cannot be read

    def is_due(self, now: float) -> bool:
        return now >= self.until


def require_deadline(until: float, now: float) -> float:
    if not now < until < now + _MOST_DAYS * 86400:
        raise BadInput(f"the deadline must be in the future, and within {_MOST_DAYS} days")
    return until
