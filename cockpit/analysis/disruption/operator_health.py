"""Says which operators a window must ask whether they are healthy, which comes later than Ready."""

from collections.abc import Iterable

from cockpit.analysis.disruption.operators import HealthSign, keeper_of, operator_of, operators_set
from cockpit.analysis.disruption.serving import members
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Cluster
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref

_SPILO_ROLE = "spilo-role"
_BLOCKING_BUDGET = "rook-ceph-osd-"


@record
class HealthQuestion:
    operator: str
    sign: HealthSign
    subject: Ref


@record
class Unhealthy:
    question: HealthQuestion
    found: str = ""  # This is the status or the name that gave the answer, or why there is no answer.
    is_unread: bool = False  # Nobody could ask, so it may well be healthy.


def health_questions(cluster: Cluster, pods: Iterable[Pod]) -> list[HealthQuestion]:
    return list(dict.fromkeys(filter(None, (_question(cluster, pod) for pod in pods))))


def _question(cluster: Cluster, pod: Pod) -> HealthQuestion | None:
    operator, workload = operator_of(pod), workload_ref(pod)
    if operator and operator.health_sign and workload:
        subject = operators_set(pod) or workload
        if operator.health_sign is HealthSign.VOLUME_ROBUSTNESS:  # A volume's replicas may be on any node.
            subject = Ref("Volume", pod.namespace, "", operator.api_version)
        return HealthQuestion(operator.name, operator.health_sign, subject)
    for budget in cluster.budgets_of(pod):
        if (owner := budget.owner) and (keeper := keeper_of(budget, pod)):
            subject = Ref(owner.kind, pod.namespace, owner.name, owner.api_version)
            return HealthQuestion(keeper.name, HealthSign.READY_CONDITION, subject)
    return None


def storage_pods(cluster: Cluster) -> Iterable[Pod]:
    """Returns the Pods of a storage system that rebuilds after work on any node."""
    return cluster.pods.group(_keeps_volumes, True).pods


def _keeps_volumes(pod: Pod) -> bool | None:
    operator = operator_of(pod)
    return (operator is not None and operator.health_sign is HealthSign.VOLUME_ROBUSTNESS) or None


def by_role_labels(cluster: Cluster, question: HealthQuestion) -> Unhealthy | None:
    """Patroni is settled once one member leads and all the others follow."""
    roles = [pod.labels.get(_SPILO_ROLE) for pod in members(cluster, question.subject) if pod.active]
    if not any(roles):  # The operator has been set up with another label.
        return Unhealthy(question, f"no Pod has the label {_SPILO_ROLE}", is_unread=True)
    leaders = sum(role != "replica" for role in roles)
    return None if all(roles) and leaders == 1 else Unhealthy(question)


def by_blocking_budgets(cluster: Cluster, question: HealthQuestion) -> Unhealthy | None:
    """Rook blocks every other failure domain until Ceph's placement groups are clean."""
    budgets = [budget for budget in cluster.budgets if budget.namespace == question.subject.namespace]
    blocking = [b.name for b in budgets if b.name.startswith(_BLOCKING_BUDGET) and b.max_unavailable == 0]
    if blocking:
        return Unhealthy(question, min(blocking))
    manages_budgets = any(budget.name == "rook-ceph-osd" for budget in budgets)
    return None if manages_budgets else Unhealthy(question, "no budget of Rook's is seen", is_unread=True)
