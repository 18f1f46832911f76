"""Finds set-ups that will surprise someone during a scale, a rollout or a drain."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cockpit.analysis.budget import loosen, needed, patch_command
from cockpit.analysis.hpa.limits import windows
from cockpit.analysis.hpa.pods import MetricFailure, request
from cockpit.analysis.placement import Placement, summarise
from cockpit.analysis.spread import next_pod, taint_trap
from cockpit.model.autoscaler import Autoscaler, ControllerSettings
from cockpit.model.cluster import Budget
from cockpit.model.pod import Pod
from cockpit.model.selector import selects
from cockpit.model.snapshot import Survey
from cockpit.model.text import listing, span
from cockpit.model.workload import WORKLOAD_KINDS, Ref, Workload

ERROR, WARNING, INFO = "error", "warning", "info"
_HIGH_TARGET = 90
_SHORT_WINDOW = 30
_MOST_PLACED = 500

Note = tuple[str, str, str, str]  # rule, severity, message, fix


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    severity: str
    namespace: str
    kind: str
    name: str
    message: str
    fix: str


def audit(
    survey: Survey, settings: ControllerSettings, namespace: str | None = None, target: Ref | None = None
) -> list[Finding]:
    """Findings for one workload, one namespace or, with neither, the cluster."""
    findings: list[Finding] = []
    objects = survey.workloads + survey.budgets
    for name in [namespace] if namespace else sorted({item.namespace for item in objects}):
        findings += _Namespace(survey, settings, name).findings(target)
    for node in survey.nodes:
        if node.cordoned:
            message = "It is cordoned and takes no new Pods."
            findings.append(
                Finding(
                    "node-cordoned", WARNING, "", "Node", node.name, message, f"cockpit uncordon {node.name}"
                )
            )
    return sorted(
        findings, key=lambda f: ((ERROR, WARNING, INFO).index(f.severity), f.namespace, f.name, f.rule)
    )


class _Namespace:
    def __init__(self, survey: Survey, settings: ControllerSettings, name: str) -> None:
        self._survey, self._settings, self._name = survey, settings, name
        here = [workload for workload in survey.workloads if workload.namespace == name]
        self._revisions: dict[str, list[Workload]] = defaultdict(list)
        for workload in here:
            if workload.owner:
                self._revisions[workload.owner.uid].append(workload)
        self._workloads = [
            w for w in here if w.kind in WORKLOAD_KINDS and not (w.kind == "ReplicaSet" and w.owner)
        ]
        self._pods = [pod for pod in survey.pods if pod.namespace == name and pod.active]
        self._budgets = [budget for budget in survey.budgets if budget.namespace == name]
        self._autoscalers = [a for a in survey.autoscalers if a.target.namespace == name]

    def findings(self, target: Ref | None) -> Iterator[Finding]:
        chosen = [w for w in self._workloads if target is None or w.ref == target]
        for workload in chosen:
            yield from self._about(workload.kind, workload.name, self._workload(workload))
            for autoscaler in self._scalers(workload):
                yield from self._about(
                    "HorizontalPodAutoscaler", autoscaler.name, self._autoscaler(autoscaler, workload)
                )
        for budget in self._budgets:
            if target is None or any(selects(budget.selector, w.template.labels) for w in chosen):
                yield from self._about("PodDisruptionBudget", budget.name, self._budget(budget))

    def _about(self, kind: str, name: str, notes: Iterator[Note]) -> Iterator[Finding]:
        return (
            Finding(rule, level, self._name, kind, name, message, fix) for rule, level, message, fix in notes
        )

    def _scalers(self, workload: Workload) -> list[Autoscaler]:
        return [autoscaler for autoscaler in self._autoscalers if autoscaler.scales(workload.ref)]

    def _workload(self, workload: Workload) -> Iterator[Note]:
        labels, scalers = workload.template.labels, self._scalers(workload)
        budgets = [budget.name for budget in self._budgets if selects(budget.selector, labels)]
        replicated = workload.replicas >= 2 and workload.kind != "DaemonSet"
        if replicated and not budgets and "PodDisruptionBudget" not in self._survey.unseen:
            message = f"{workload.replicas} replicas and no budget: a drain may evict all of them at once."
            yield "no-budget", WARNING, message, "Add a PodDisruptionBudget with maxUnavailable: 1."
        if len(budgets) > 1:
            message = f"Budgets {listing(budgets, 9)} cover the same Pods, so every eviction fails with 500."
            yield "budget-overlap", ERROR, message, "Delete or narrow all but one."
        if len(scalers) > 1:
            message = f"HPAs {listing(a.name for a in scalers)} share this target, so none of them scales it."
            yield "hpa-duplicate", ERROR, message, "Keep one HPA and give it all the metrics."
        if scalers and workload.applied_replicas:
            message = f"HPA {scalers[0].name} owns the count, but {workload.applied_replicas}."
            fix = (
                "Remove replicas from the manifest, "
                "and first from the applied copy (kubectl apply edit-last-applied)."
            )
            yield "replicas-under-hpa", WARNING, message, fix
        if others := [
            str(w.ref)
            for w in self._workloads
            if w is not workload and selects(workload.selector, w.template.labels)
        ]:
            message = f"Its selector ({workload.selector}) also matches the Pods of {listing(others)}."
            yield (
                "selector-overlap",
                WARNING,
                message,
                "Give each workload a label of its own and select on it.",
            )
        yield from self._shutdown(workload)
        yield from self._layout(workload, replicated)

    def _shutdown(self, workload: Workload) -> Iterator[Note]:
        spec = workload.template.spec
        services = [
            service.name
            for service in self._survey.services
            if service.namespace == self._name and selects(service.selector, workload.template.labels)
        ]
        if services and not any(container.has_pre_stop for container in spec.apps):
            message = (
                f"Behind Service {services[0]} with no preStop: SIGTERM comes while traffic is still routed."
            )
            yield (
                "no-prestop",
                WARNING,
                message,
                "Add lifecycle.preStop.sleep.seconds: 5, unless the app waits by itself.",
            )
        if services and not any(container.has_readiness for container in spec.containers):
            message = (
                f"Behind Service {services[0]} with no readiness probe: it gets traffic before it listens."
            )
            yield "no-readiness-probe", WARNING, message, "Add a readinessProbe."
        for container in spec.containers:
            if (sleep := container.pre_stop_seconds) and sleep >= spec.grace:
                message = (
                    f"The preStop of {container.name} takes {sleep:g} s of a {spec.grace} s grace period."
                )
                yield (
                    "prestop-exceeds-grace",
                    WARNING,
                    message,
                    f"Set terminationGracePeriodSeconds to {sleep + 10:g}.",
                )

    def _layout(self, workload: Workload, replicated: bool) -> Iterator[Note]:
        nodes, pod = self._survey.nodes, next_pod(workload, self._revisions[workload.uid])
        if pod.spec.spread:
            for skew in Placement(nodes, self._pods, room=False).skews(pod):
                if trap := taint_trap(pod, skew, nodes):
                    message, _, fix = trap.rpartition(". ")
                    yield "spread-taint-trap", WARNING, f"{message}.", fix
        hosts = (
            [p.node for p in self._pods if p.node and selects(workload.selector, p.labels)]
            if replicated
            else []
        )
        if len(hosts) > 1 == len(set(hosts)):
            message = f"All {len(hosts)} replicas are on {hosts[0]}, and nothing rebalances them."
            fix = (
                "With another node open and a spread constraint: "
                f"cockpit restart {workload.ref} -n {self._name}"
            )
            yield "single-node", WARNING, message, fix

    def _autoscaler(self, autoscaler: Autoscaler, workload: Workload) -> Iterator[Note]:
        pod = next_pod(workload, self._revisions[workload.uid])
        for metric in autoscaler.metrics:
            if metric.target_type != "Utilization":
                continue
            try:
                request(replace(pod, name="template"), metric, self._settings.minor)
            except MetricFailure as failure:
                message = (
                    f"{metric.label} stays <unknown>: "
                    f"{str(failure).replace('Pod template', 'the Pod template')}."
                )
                yield (
                    "hpa-missing-request",
                    ERROR,
                    message,
                    f"Set resources.requests.{metric.name} on every container.",
                )
            if metric.target >= _HIGH_TARGET:
                message = (
                    f"A {metric.label} target of {metric.target}% leaves little room while new Pods start."
                )
                yield "hpa-high-target", WARNING, message, "Aim for 50% to 80%, or raise the request."
        if (window := windows(autoscaler, self._settings)[1]) < _SHORT_WINDOW:
            message = f"With a scale-down window of {span(window)}, every dip in load removes Pods."
            yield (
                "hpa-flapping",
                WARNING,
                message,
                "Set behavior.scaleDown.stabilizationWindowSeconds to 60 or more.",
            )
        if not {"Node", "Pod"} & self._survey.unseen.keys():
            yield from self._ceiling(autoscaler, workload, pod)

    def _ceiling(self, autoscaler: Autoscaler, workload: Workload, pod: Pod) -> Iterator[Note]:
        placement = Placement(self._survey.nodes, (p for p in self._survey.pods if not p.terminating))
        placed = sum(bool(p.node) and selects(workload.selector, p.labels) for p in self._pods)
        for number in range(placed, min(autoscaler.maximum, placed + _MOST_PLACED)):
            node, reasons = placement.place(replace(pod, name=f"+{number}"))
            if not node:
                message = (
                    f"Only {number} of maxReplicas {autoscaler.maximum} can be "
                    f"scheduled ({summarise(reasons)})."
                )
                yield (
                    "hpa-max-unschedulable",
                    WARNING,
                    message,
                    f"Add room, relax that rule, or set maxReplicas to {max(number, 1)}.",
                )
                return

    def _budget(self, budget: Budget) -> Iterator[Note]:
        covered = [w for w in self._workloads if selects(budget.selector, w.template.labels)]
        pods = sum(selects(budget.selector, pod.labels) for pod in self._pods)
        if not covered and not pods:
            elsewhere = sorted({p.namespace for p in self._survey.pods if selects(budget.selector, p.labels)})
            message = f"Its selector ({budget.selector or 'none'}) matches no Pod here"
            message += f", but would in namespace {listing(elsewhere)}." if elsewhere else "."
            yield (
                "budget-matches-nothing",
                WARNING,
                message,
                "Correct its selector or namespace, or delete it.",
            )
            return
        replicas = sum(workload.replicas for workload in covered) or pods
        fewest = sum(min([w.replicas, *(a.minimum for a in self._scalers(w))]) for w in covered)
        if budget.failure:
            fix = "Use a whole-number minAvailable, or select only Pods of a scalable controller."
            yield (
                "budget-never-allows",
                ERROR,
                f"It fails to sync, so it allows nothing: {budget.failure}",
                fix,
            )
        elif replicas and needed(budget, replicas) >= replicas:
            message = (
                f"{budget.rule} needs {needed(budget, replicas)} of {replicas} Pods, so no drain can finish."
            )
            yield (
                "budget-never-allows",
                ERROR,
                message,
                f"To let one go, {loosen(budget, replicas, replicas)}",
            )
        elif fewest and needed(budget, fewest) >= fewest:
            message = (
                f"At the HPA's minimum of {fewest}, {budget.rule} needs {needed(budget, fewest)}: "
                "none may go."
            )
            yield (
                "budget-blocks-at-hpa-min",
                WARNING,
                message,
                f"To let one go, {loosen(budget, fewest, fewest)}",
            )
        if not budget.always_allow_unhealthy:
            message = "Under the default policy, a Pod that is not Ready can block a drain."
            yield (
                "budget-unhealthy-policy",
                INFO,
                message,
                patch_command(budget, {"unhealthyPodEvictionPolicy": "AlwaysAllow"}),
            )
