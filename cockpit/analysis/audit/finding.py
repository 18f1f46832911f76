"""Defines what a rule reports."""

from enum import StrEnum
from typing import ClassVar

from cockpit.kinds import kind_of
from cockpit.model.record import record
from cockpit.model.saved import Place
from cockpit.model.workload import Ref, Workload

_SYSTEM_PREFIXES = ("kube-", "openshift-", "gke-", "local-path-storage")


class Severity(StrEnum):
    """The severities are in order, with the worst first."""

    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


class Evidence:
    """Each subclass is a record that holds the numbers and names of one kind of finding."""

    __slots__ = ()
    rule: ClassVar[str]
    severity: ClassVar[Severity] = Severity.WARNING


@record
class Finding:
    namespace: str
    kind: str
    name: str
    evidence: Evidence
    place: Place | None = None  # of the object, if it was read from a file
    operator: str = ""  # This operator makes the workload, and would undo a change to it.

    @classmethod
    def about(cls, workload: Workload | Ref, evidence: Evidence) -> "Finding":
        """A registered kind goes by its key, under which the files hold the object."""
        kind = kind_of(workload).key if kind_of(workload).has_template else workload.kind
        return cls(workload.namespace, kind, workload.name, evidence)

    @property
    def rule(self) -> str:
        return self.evidence.rule

    @property
    def severity(self) -> Severity:
        return self.evidence.severity

    @property
    def is_gap(self) -> bool:
        """True if the finding is about something that could not be checked."""
        return self.rule == "not-checked"

    @property
    def in_system_namespace(self) -> bool:
        """True if the namespace comes with the cluster, so that the user may have no say in it."""
        return self.namespace.startswith(_SYSTEM_PREFIXES)
