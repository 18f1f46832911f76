"""Finds set-ups that will surprise someone during a scale, a rollout or a drain."""

from cockpit.analysis.audit import autoscalers, budgets, workloads
from cockpit.analysis.audit.finding import Evidence, Finding, Severity
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.disruption import without_terminating
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.record import record
from cockpit.model.workload import Ref


@record
class NodeCordoned(Evidence):
    rule = "node-cordoned"
    node: str


@record
class NotChecked(Evidence):
    rule = "not-checked"
    severity = Severity.INFO
    unread: Unread


def audit(
    cluster: Cluster, settings: ControllerSettings, namespace: str | None = None, target: Ref | None = None
) -> list[Finding]:
    """Findings for one workload, one namespace or, with neither, the cluster."""
    subjects = AuditSubjects(without_terminating(cluster), namespace, target)
    findings = [*workloads.check(subjects), *autoscalers.check(subjects, settings), *budgets.check(subjects)]
    findings += [
        Finding("", "Node", node.name, NodeCordoned(node.name)) for node in cluster.nodes if node.cordoned
    ]
    findings.sort(key=lambda f: (list(Severity).index(f.severity), f.namespace, f.name, f.rule))
    unread = sorted(cluster.unread.items())
    return findings + [Finding(namespace or "", kind, "", NotChecked(what)) for kind, what in unread]
