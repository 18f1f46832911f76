"""What a rule reports."""

from enum import StrEnum
from typing import ClassVar

from cockpit.model.record import record


class Severity(StrEnum):
    """The worst first."""

    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class Evidence:
    """The base of a record that holds one finding's numbers and names."""

    __slots__ = ()
    rule: ClassVar[str]
    severity: ClassVar[Severity] = Severity.WARNING


@record
class Finding:
    namespace: str
    kind: str
    name: str
    evidence: Evidence

    @property
    def rule(self) -> str:
        return self.evidence.rule

    @property
    def severity(self) -> Severity:
        return self.evidence.severity
