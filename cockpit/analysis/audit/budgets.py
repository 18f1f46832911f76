"""Rules about PodDisruptionBudgets, and the lack of one."""

from collections.abc import Iterator
from dataclasses import replace

from cockpit.analysis.audit.scope import ERROR, INFO, WARNING, Finding, Note, Scope
from cockpit.analysis.budget import allow_unhealthy, loosen, needed
from cockpit.model.cluster import Budget
from cockpit.model.pod import Pod
from cockpit.model.selector import selects
from cockpit.model.text import count, listing
from cockpit.model.workload import Workload


def check(scope: Scope) -> Iterator[Finding]:
    for workload in scope.chosen:
        yield from scope.about(workload.kind, workload.name, _coverage(scope, workload))
    if scope.target is None:
        owned = {pod.uid for workload in scope.workloads for pod in scope.pods_of(workload)}
        for pod in scope.pods:
            if pod.uid not in owned:
                yield from scope.about("Pod", pod.name, _overlap(scope, [pod]))
    for budget in scope.budgets:
        if scope.target is None or any(scope.covers(budget.selector, w) for w in scope.chosen):
            yield from scope.about("PodDisruptionBudget", budget.name, _budget(scope, budget))


def _coverage(scope: Scope, workload: Workload) -> Iterator[Note]:
    replicated = workload.replicas >= 2 and workload.kind != "DaemonSet"
    covered = any(scope.covers(budget.selector, workload) for budget in scope.budgets)
    if replicated and not covered and "PodDisruptionBudget" not in scope.survey.unseen:
        message = f"{workload.replicas} replicas and no budget: a drain may evict all of them at once."
        yield "no-budget", WARNING, message, "Add a PodDisruptionBudget with maxUnavailable: 1."
    yield from _overlap(scope, [scope.next_pod(workload), *scope.pods_of(workload)])


def _overlap(scope: Scope, pods: list[Pod]) -> Iterator[Note]:
    for pod in pods:
        if len(names := [b.name for b in scope.budgets if selects(b.selector, pod.labels)]) > 1:
            message = f"Budgets {listing(names, 9)} cover the same Pods, so every eviction fails with 500."
            yield "budget-overlap", ERROR, message, "Delete or narrow all but one."
            return


def _budget(scope: Scope, budget: Budget) -> Iterator[Note]:
    covered = [workload for workload in scope.workloads if scope.covers(budget.selector, workload)]
    pods = [pod for pod in scope.pods if selects(budget.selector, pod.labels)]
    if not covered and not pods:
        yield _matches_nothing(scope, budget)
        return
    yield from _room(scope, budget, covered, pods)
    if not budget.always_allow_unhealthy:
        message = "Under the default policy, a Pod that is not Ready can block a drain."
        yield "budget-unhealthy-policy", INFO, message, allow_unhealthy(budget)


def _matches_nothing(scope: Scope, budget: Budget) -> Note:
    matching = {pod.namespace for pod in scope.survey.pods if selects(budget.selector, pod.labels)}
    if budget.selector is None:
        message = "It has no selector, so it matches no Pod."
    elif not budget.selector.requirements:
        message = "Its empty selector matches every Pod here, and there is none."
    else:
        message = f"Its selector ({budget.selector}) matches no Pod here"
        elsewhere = sorted(matching - {scope.namespace})
        message += f", but would in namespace {listing(elsewhere)}." if elsewhere else "."
    return "budget-matches-nothing", WARNING, message, "Correct its selector or namespace, or delete it."


def _room(scope: Scope, budget: Budget, covered: list[Workload], pods: list[Pod]) -> Iterator[Note]:
    # A budget for some of a workload's Pods, such as the primary, has only those to count on.
    covered = [w for w in covered if all(selects(budget.selector, pod.labels) for pod in scope.pods_of(w))]
    owned = {pod.uid for workload in covered for pod in scope.pods_of(workload)}
    replicas = sum(workload.replicas for workload in covered) + sum(pod.uid not in owned for pod in pods)
    minima = {w.uid: a.minimum for w in covered for a in scope.autoscalers_of(w.ref)}
    fewest = replicas - sum(max(0, w.replicas - minima[w.uid]) for w in covered if w.uid in minima)

    def fix(expected: int, healthy: int) -> str:
        grow = "raise the HPA's minReplicas to {}" if minima else "run {} replicas"
        return f"To let one go, {loosen(replace(budget, expected=expected), healthy, grow)}"

    if budget.failure:
        message = f"It fails to sync, so it allows nothing: {budget.failure}"
        advice = "Use a whole-number minAvailable, or select only Pods of a scalable controller."
        yield "budget-never-allows", ERROR, message, advice
    elif not covered and not isinstance(budget.min_available, int) and not any(pod.owner for pod in pods):
        message = f"{budget.rule} counts only Pods with a controller; of its {len(pods)}, none has one."
        yield "budget-never-allows", ERROR, message, fix(0, len(pods))
    elif replicas and (need := needed(budget, replicas)) >= replicas:
        message = f"{budget.rule} needs {need} of {count(replicas, 'Pod')}, so no drain can finish."
        yield "budget-never-allows", ERROR, message, fix(replicas, replicas)
    elif fewest and (need := needed(budget, fewest)) >= fewest:
        message = f"At the HPA's minimum of {fewest}, {budget.rule} needs {need}: none may go."
        yield "budget-blocks-at-hpa-min", WARNING, message, fix(fewest, fewest)
