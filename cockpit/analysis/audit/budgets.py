"""Checks PodDisruptionBudgets, and finds the workloads that lack one."""

from collections.abc import Iterator
from dataclasses import replace

from cockpit.analysis.apart import Apart, kept_apart
from cockpit.analysis.audit.finding import Evidence, Finding, Severity
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.budget import Loosening, loosening, needed
from cockpit.analysis.disruption.operators import Opens, Operator, keeper_of, operator_of
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Budget
from cockpit.model.pod import Owner, Pod
from cockpit.model.record import record
from cockpit.model.selector import selects
from cockpit.model.workload import Workload


@record
class NoBudget(Evidence):
    rule = "no-budget"
    replicas: int
    spread: bool = False  # A hard spread constraint keeps them from all being on one node.


@record
class NoBudgetButApart(Evidence):
    """No node holds two of its Pods."""

    rule = "no-budget"
    severity = Severity.INFO
    replicas: int
    by: Apart


@record
class KeptByOperator(Evidence):
    rule = "budget-kept-by-operator"
    severity = Severity.INFO
    operator: Operator


@record
class NoSuccessor(Evidence):
    rule = "budget-kept-by-operator"
    operator: Operator


@record
class BudgetOverlap(Evidence):
    rule = "budget-overlap"
    severity = Severity.ERROR
    names: tuple[str, ...]
    kept: tuple[str, ...] = ()  # An operator keeps these among them.


@record
class MatchesNothing(Evidence):
    rule = "budget-matches-nothing"
    budget: Budget
    would_match_in: tuple[str, ...]  # namespaces


@record
class DefaultUnhealthyPolicy(Evidence):
    rule = "budget-unhealthy-policy"
    severity = Severity.INFO
    budget: Budget


@record
class FailsToSync(Evidence):
    rule = "budget-never-allows"
    severity = Severity.ERROR
    budget: Budget


@record
class CountsNoPod(Evidence):
    rule = "budget-never-allows"
    severity = Severity.ERROR
    pods: int
    cure: Loosening


@record
class NeedsEveryPod(Evidence):
    rule = "budget-never-allows"
    severity = Severity.ERROR
    needed: int
    cure: Loosening
    under_hpa: bool


@record
class BlocksAtHpaMinimum(Evidence):
    rule = "budget-blocks-at-hpa-min"
    needed: int
    cure: Loosening


@record
class BlocksNow(Evidence):
    rule = "budget-blocks-now"
    budget: Budget


def check(subjects: AuditSubjects) -> Iterator[Finding]:
    cluster, covering = subjects.cluster, set[str]()
    for workload in subjects.workloads:
        own = {budget.name for pod in subjects.label_bearers(workload) for budget in cluster.budgets_of(pod)}
        covering |= own
        for evidence in _coverage(subjects, workload, bool(own)):
            yield Finding.about(workload, evidence)
    for pod in subjects.unowned_pods if subjects.target is None else ():
        for evidence in _overlap(cluster, [pod]):
            yield Finding(pod.namespace, "Pod", pod.name, evidence)
    for budget in subjects.budgets:
        if subjects.target is None or budget.name in covering:
            for evidence in _budget(subjects, budget):
                yield Finding(budget.namespace, "PodDisruptionBudget", budget.name, evidence)


def _coverage(subjects: AuditSubjects, workload: Workload, covered: bool) -> Iterator[Evidence]:
    replicated = workload.replicas >= 2 and not kind_of(workload).one_pod_per_node
    if replicated and not covered and "PodDisruptionBudget" not in subjects.cluster.unread:
        new, running = subjects.next_pod(workload), subjects.pods_of(workload)
        apart = kept_apart(subjects.cluster, new, workload.replicas, running)
        if apart is None or apart is Apart.SPREAD:
            yield NoBudget(workload.replicas, spread=apart is Apart.SPREAD)
        else:
            yield NoBudgetButApart(workload.replicas, apart)
    yield from _overlap(
        subjects.cluster, [*subjects.pods_of(workload), _with_owner(subjects.next_pod(workload))]
    )


def _overlap(cluster: Cluster, pods: list[Pod]) -> Iterator[Evidence]:
    for pod in pods:
        if len(budgets := cluster.budgets_of(pod)) < 2:
            continue
        kept = tuple(budget.name for budget in budgets if keeper_of(budget, pod))
        if len(kept) < len(budgets):  # An operator's own budgets overlap while it swaps them.
            yield BudgetOverlap(tuple(budget.name for budget in budgets), kept)
            return


def _with_owner(pod: Pod) -> Pod:
    """An operator's Pods are recognised only if they have an owner, which a Pod that we make up lacks."""
    return replace(pod, owner=Owner("", ""))


def _keeper(budget: Budget, pods: list[Pod]) -> Operator | None:
    if pods:
        return next(filter(None, (keeper_of(budget, pod) for pod in pods)), None)
    # Some operators keep a budget with no owner ready for Pods that they label only now and then.
    like = _with_owner(Pod("", labels=dict(budget.selector.exact_labels if budget.selector else ())))
    operator = operator_of(like)
    return keeper_of(budget, like) or (operator if operator and operator.budget_label else None)


def _kept(cluster: Cluster, budget: Budget, keeper: Operator, pods: list[Pod]) -> Iterator[Evidence]:
    if not pods or budget.allowed or budget.stale:
        return
    is_alone = all(pod.owner and len(cluster.pods.owned_by(pod.owner.uid)) == 1 for pod in pods)
    yield (
        NoSuccessor(keeper) if is_alone and keeper.opens is Opens.AFTER_SWITCHOVER else KeptByOperator(keeper)
    )


def _budget(subjects: AuditSubjects, budget: Budget) -> Iterator[Evidence]:
    cluster = subjects.cluster
    pods = [pod for pod in cluster.pods.matching(budget.selector, budget.namespace) if pod.active]
    if keeper := _keeper(budget, pods):
        yield from _kept(cluster, budget, keeper, pods)
        return
    owners = filter(None, map(subjects.owner_of, pods))
    covered = {
        w.uid: w for w in (*subjects.with_template_matching(budget.selector, budget.namespace), *owners)
    }
    if not covered and not pods:
        elsewhere = {pod.namespace for pod in cluster.pods.matching(budget.selector, None)} - {
            budget.namespace
        }
        yield MatchesNothing(budget, tuple(sorted(elsewhere)))
        return
    room = list(_room(subjects, budget, list(covered.values()), pods))
    yield from room
    always = any(evidence.severity is Severity.ERROR for evidence in room)
    if pods and not (budget.allowed or budget.stale or always):
        yield BlocksNow(budget)
    runs_pods = pods or any(workload.replicas for workload in covered.values())
    # Only its operator knows whether a member that is not Ready can be spared.
    if runs_pods and not budget.always_allow_unhealthy and not any(map(operator_of, pods)):
        yield DefaultUnhealthyPolicy(budget)


def _room(
    subjects: AuditSubjects, budget: Budget, covered: list[Workload], pods: list[Pod]
) -> Iterator[Evidence]:
    # A budget for some of a workload's Pods, such as the primary, has only those to count on.
    covered = [w for w in covered if all(selects(budget.selector, pod.labels) for pod in subjects.pods_of(w))]
    owned = {pod.uid for workload in covered for pod in subjects.pods_of(workload)}
    replicas = sum(workload.replicas for workload in covered) + sum(pod.uid not in owned for pod in pods)
    minima = {w.uid: a.minimum for w in covered for a in subjects.cluster.autoscalers_of(w.ref)}
    fewest = replicas - sum(max(0, w.replicas - minima[w.uid]) for w in covered if w.uid in minima)

    def cure(expected: int, healthy: int) -> Loosening:
        return loosening(replace(budget, expected=expected), healthy)

    if budget.failure:
        yield FailsToSync(budget)
    elif not covered and not isinstance(budget.min_available, int) and not any(pod.owner for pod in pods):
        yield CountsNoPod(len(pods), cure(0, len(pods)))
    elif replicas and (need := needed(budget, replicas)) >= replicas:
        yield NeedsEveryPod(need, cure(replicas, replicas), bool(minima))
    elif fewest and (need := needed(budget, fewest)) >= fewest:
        yield BlocksAtHpaMinimum(need, cure(fewest, fewest))
