"""What the rules look at, one namespace at a time, and what they report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from cockpit.analysis.spread import next_pod
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.selector import Selector, selects
from cockpit.model.snapshot import Survey
from cockpit.model.workload import Ref, Workload

ERROR, WARNING, INFO = "error", "warning", "info"

Note = tuple[str, str, str, str]  # rule, severity, message, fix


@record
class Finding:
    rule: str
    severity: str
    namespace: str
    kind: str
    name: str
    message: str
    fix: str


class Scope:
    def __init__(self, survey: Survey, namespace: str, target: Ref | None) -> None:
        self.survey, self.namespace = survey, namespace
        here = [workload for workload in survey.workloads if workload.namespace == namespace]
        owners = {w.uid: w.owner.uid for w in here if w.kind == "ReplicaSet" and w.owner}
        self.workloads = [workload for workload in here if workload.uid not in owners]
        # A Deployment's ReplicaSet stands for the Deployment.
        named = {owners.get(w.uid, w.uid) for w in here if w.ref == target}
        self.chosen = [w for w in self.workloads if target is None or w.uid in named]
        self.target = self.chosen[0].ref if target and self.chosen else target
        self.pods = [pod for pod in survey.pods if pod.namespace == namespace and pod.active]
        self.budgets = [budget for budget in survey.budgets if budget.namespace == namespace]
        self.services = [service for service in survey.services if service.namespace == namespace]
        self.autoscalers = [a for a in survey.autoscalers if a.target.namespace == namespace]
        self._revisions: dict[str, list[Workload]] = defaultdict(list)
        for workload in here:
            self._revisions[owners.get(workload.uid, "")].append(workload)
        self._pods: dict[str, list[Pod]] = defaultdict(list)
        for pod in self.pods:
            if pod.owner:
                self._pods[owners.get(pod.owner.uid, pod.owner.uid)].append(pod)

    def pods_of(self, workload: Workload) -> list[Pod]:
        return self._pods[workload.uid]

    def next_pod(self, workload: Workload) -> Pod:
        return next_pod(workload, self._revisions[workload.uid])

    def autoscalers_of(self, target: Ref) -> list[Autoscaler]:
        return [autoscaler for autoscaler in self.autoscalers if autoscaler.scales(target)]

    def covers(self, selector: Selector | None, workload: Workload) -> bool:
        """By its template or, since controllers add labels, by its Pods."""
        return selects(selector, workload.template.labels) or any(
            selects(selector, pod.labels) for pod in self.pods_of(workload)
        )

    def about(self, kind: str, name: str, notes: Iterable[Note]) -> Iterator[Finding]:
        for rule, severity, message, fix in notes:
            yield Finding(rule, severity, self.namespace, kind, name, message, fix)
