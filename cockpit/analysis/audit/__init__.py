"""Finds set-ups that will surprise someone during a scale, a rollout or a drain."""

from cockpit.analysis.audit import autoscalers, budgets, workloads
from cockpit.analysis.audit.scope import ERROR, INFO, WARNING, Finding, Scope
from cockpit.analysis.placement import Placement
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.snapshot import Survey
from cockpit.model.workload import Ref

__all__ = ["ERROR", "INFO", "WARNING", "Finding", "audit"]


def audit(
    survey: Survey, settings: ControllerSettings, namespace: str | None = None, target: Ref | None = None
) -> list[Finding]:
    """Findings for one workload, one namespace or, with neither, the cluster."""
    placement = Placement(survey.nodes, (pod for pod in survey.pods if not pod.terminating))
    inhabited = {item.namespace for item in survey.workloads + survey.budgets}
    inhabited |= {autoscaler.target.namespace for autoscaler in survey.autoscalers}
    findings: list[Finding] = []
    for name in [namespace] if namespace else inhabited:
        scope = Scope(survey, name, target)
        findings += workloads.check(scope, placement)
        findings += autoscalers.check(scope, placement, settings)
        findings += budgets.check(scope)
    for node in survey.nodes:
        if node.cordoned:
            message, fix = "It is cordoned and takes no new Pods.", f"cockpit uncordon {node.name}"
            findings.append(Finding("node-cordoned", WARNING, "", "Node", node.name, message, fix))
    order = (ERROR, WARNING, INFO)
    return sorted(findings, key=lambda f: (order.index(f.severity), f.namespace, f.name, f.rule))
