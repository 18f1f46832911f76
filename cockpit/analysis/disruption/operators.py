"""The table of operators: how to recognise each one, and what it does on a cordon or an eviction.

An operator opens and closes its own budgets, so a budget of its own that is closed is a reason to wait.
"""

from collections.abc import Sequence
from enum import Enum, auto
from fnmatch import fnmatchcase

from cockpit.model.objects import Budget
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.selector import Selector, selects
from cockpit.model.workload import Ref, group_of, is_operators_group


class Opens(Enum):
    """Says what makes an operator open a budget that it keeps closed."""

    AFTER_SWITCHOVER = auto()  # The cordon makes it promote another member.
    ONCE_VOLUMES_DETACH = auto()
    WHEN_HEALTHY = auto()
    BY_ITS_OWN_RULES = auto()


class HealthSign(Enum):
    """Says where an operator tells that it is healthy. `operator_health.py` judges each sign."""

    POSTGRES_STATUS = auto()
    ROLE_LABELS = auto()
    VOLUME_ROBUSTNESS = auto()
    BLOCKING_BUDGETS = auto()
    HEALTH_COLOUR = auto()
    READY_CONDITION = auto()


@record
class Operator:
    name: str
    opens: Opens = Opens.BY_ITS_OWN_RULES
    health_sign: HealthSign | None = None
    # Its Pods are known by their labels or by the kind of their controller.
    labels: Selector | None = None
    owner_kind: str = ""
    api_version: str = ""
    # A budget with no owner is the operator's if it selects by this label, or if its name has this pattern.
    budget_label: str = ""
    budget_name: str = ""
    # Pods that share this label's value stand in for each other, though their owners differ.
    set_label: str = ""
    set_kind: str = ""
    # Only these members of the set vote, and `voters_kind` names them together.
    voters: Selector | None = None
    voters_kind: str = ""
    serves_own_node_only: bool = False
    primary: Selector | None = None
    move_refusals: tuple[str, ...] = ()  # An eviction that is refused with any of these starts a move.
    moves_live: bool = False  # What the Pod runs keeps serving while it is moved.
    passing_refusal: str = ""  # One that is refused with these words may be tried again.
    lasting_refusal: str = ""  # One that is refused with these words never passes, whatever its code.


_ROOK, _CRUNCHY = "ceph.rook.io/v1", "postgres-operator.crunchydata.com"
OPERATORS = (
    Operator(
        "CloudNativePG",
        Opens.AFTER_SWITCHOVER,
        HealthSign.POSTGRES_STATUS,
        owner_kind="Cluster",
        api_version="postgresql.cnpg.io/v1",
        primary=Selector.parse("cnpg.io/instanceRole=primary"),
    ),
    Operator(
        "Zalando's postgres-operator",
        Opens.AFTER_SWITCHOVER,
        HealthSign.ROLE_LABELS,
        Selector.parse("application=spilo"),
        budget_label="spilo-role",
        budget_name="postgres-*-pdb",
        primary=Selector.parse("spilo-role in (master,primary)"),
    ),
    Operator(
        "Crunchy's postgres-operator",
        labels=Selector.parse(f"{_CRUNCHY}/instance,{_CRUNCHY}/cluster"),
        api_version=f"{_CRUNCHY}/v1beta1",
        set_label=f"{_CRUNCHY}/cluster",
        set_kind="PostgresCluster",
        primary=Selector.parse(f"{_CRUNCHY}/role=master"),
    ),
    Operator(
        "Strimzi",
        # The Deployments that it runs beside the brokers have the same labels.
        labels=Selector.parse("strimzi.io/kind=Kafka,strimzi.io/name,!pod-template-hash"),
        api_version="kafka.strimzi.io/v1",
        set_label="strimzi.io/name",
        set_kind="Kafka",
        voters=Selector.parse("strimzi.io/controller-role=true"),
        voters_kind="KafkaControllers",
        # A snapshot keeps only the name of the webhook.
        move_refusals=("will be rolled by the Strimzi", '"strimzi-drain-cleaner.strimzi.io" denied'),
    ),
    Operator(
        "Longhorn",
        Opens.ONCE_VOLUMES_DETACH,
        HealthSign.VOLUME_ROBUSTNESS,
        owner_kind="InstanceManager",
        api_version="longhorn.io/v1beta2",
        budget_label="longhorn.io/node",
        serves_own_node_only=True,
    ),
    Operator(
        "Longhorn",
        labels=Selector.parse("longhorn.io/component=backing-image-manager"),
        serves_own_node_only=True,
    ),
    # This is a server, though its restartPolicy is Never.
    Operator("Longhorn", labels=Selector.parse("longhorn.io/component=share-manager")),
    Operator(
        "Rook",
        Opens.WHEN_HEALTHY,
        HealthSign.BLOCKING_BUDGETS,
        Selector.parse("app in (rook-ceph-osd,rook-ceph-mgr)"),
        api_version=_ROOK,
        budget_name="rook-ceph-*",
        set_label="app",
        set_kind="CephCluster",
    ),
    Operator(
        "Rook",
        Opens.WHEN_HEALTHY,
        HealthSign.BLOCKING_BUDGETS,
        Selector.parse("app=rook-ceph-mon"),
        api_version=_ROOK,
        budget_name="rook-ceph-*",
        set_label="app",
        set_kind="CephCluster",
        voters=Selector.parse("app=rook-ceph-mon"),
        voters_kind="CephCluster",
    ),
    Operator(
        "Rook",
        labels=Selector.parse("app=rook-ceph-mds,rook_file_system"),
        api_version=_ROOK,
        set_label="rook_file_system",
        set_kind="CephFilesystem",
    ),
    Operator(
        "Rook",
        labels=Selector.parse("app in (rook-ceph-crashcollector,rook-ceph-exporter)"),
        serves_own_node_only=True,
    ),
    Operator(
        "ECK",
        Opens.WHEN_HEALTHY,
        HealthSign.HEALTH_COLOUR,
        Selector.parse("elasticsearch.k8s.elastic.co/cluster-name"),
        api_version="elasticsearch.k8s.elastic.co/v1",
        set_label="elasticsearch.k8s.elastic.co/cluster-name",
        set_kind="Elasticsearch",
        voters=Selector.parse("elasticsearch.k8s.elastic.co/node-master=true"),
        voters_kind="ElasticsearchMasters",
    ),
    Operator(
        "KubeVirt",
        labels=Selector.parse("kubevirt.io=virt-launcher"),
        move_refusals=("Eviction triggered evacuation of VMI",),
        moves_live=True,
        lasting_refusal="not live-migratable",
    ),
    Operator(
        "KubeVirt",
        labels=Selector.parse("kubevirt.io=hotplug-disk"),
        serves_own_node_only=True,
        move_refusals=("cannot evict hotplug pod",),  # The Pod goes along with its machine.
    ),
    Operator("OpenKruise", passing_refusal='"vpodeviction.kb.io" denied'),
)
SET_KINDS = frozenset((each.set_kind, each.api_version) for each in OPERATORS if each.set_kind)
VOTER_KINDS = frozenset((each.voters_kind, each.api_version) for each in OPERATORS if each.voters)

# This is asked of every Pod in a cluster, so only the rows that could match are tried.
_BY_OWNER = {(each.owner_kind, group_of(each.api_version)): each for each in OPERATORS if each.owner_kind}
_BY_LABEL = [(each.labels.requirements[0], each) for each in OPERATORS if each.labels]
_OWNER_KINDS = {kind for kind, _ in _BY_OWNER}


def operator_of(pod: Pod) -> Operator | None:
    if pod.owner is None:
        return None
    if pod.owner.kind in _OWNER_KINDS:
        return _BY_OWNER.get((pod.owner.kind, group_of(pod.owner.api_version)))
    for first, operator in _BY_LABEL:
        value = pod.labels.get(first.key)
        may_match = value is not None and (value in first.values or not first.values)
        if may_match and selects(operator.labels, pod.labels):
            return operator
    return None


def operators_set(pod: Pod) -> Ref | None:
    """Returns the set that the Pod is a member of, where its operator spreads one over several owners."""
    operator = operator_of(pod)
    if operator is None or not operator.set_label:
        return None
    return Ref(operator.set_kind, pod.namespace, pod.labels[operator.set_label], operator.api_version)


def operators_voters(pod: Pod) -> Ref | None:
    """Returns the members of its operator's set that vote, if the Pod is one of them."""
    operator = operator_of(pod)
    if operator is None or not selects(operator.voters, pod.labels):
        return None
    return Ref(operator.voters_kind, pod.namespace, pod.labels[operator.set_label], operator.api_version)


def serves_own_node_only(pod: Pod) -> bool:
    operator = operator_of(pod)
    return operator is not None and operator.serves_own_node_only


def keeper_of(budget: Budget, pod: Pod) -> Operator | None:
    """Returns the operator that opens and closes this budget of the Pod, or None if people do."""
    operator = operator_of(pod)
    if budget.owner and is_operators_group(group_of(budget.owner.api_version)):
        name = f"the operator of {budget.owner.kind} {budget.owner.name}"
        return operator or Operator(name, health_sign=HealthSign.READY_CONDITION)
    if operator is None or budget.selector is None:
        return None
    by_label = any(each.key == operator.budget_label for each in budget.selector.requirements)
    return operator if by_label or fnmatchcase(budget.name, operator.budget_name) else None


def keeper_of_all(budgets: Sequence[Budget], pod: Pod) -> Operator | None:
    """Returns the operator that keeps each of these budgets. It lets them overlap only for a time."""
    keepers = {keeper_of(budget, pod) for budget in budgets}
    return keepers.pop() if len(keepers) == 1 else None


def may_move_live(pod: Pod) -> bool:
    """True if only its operator's webhook can tell whether an eviction stops the Pod's work or moves it."""
    operator = operator_of(pod)
    return operator is not None and operator.moves_live and pod.active


def mover_in(refusal: str) -> Operator | None:
    """Returns the operator that answers a refused eviction by moving the Pod itself."""
    return next((each for each in OPERATORS if any(words in refusal for words in each.move_refusals)), None)


def is_operators_pause(refusal: str) -> bool:
    """True if the refusal comes from a budget that an operator enforces with a webhook of its own."""
    return any(each.passing_refusal and each.passing_refusal in refusal for each in OPERATORS)


def refusal_passes(refusal: str, by_its_code: bool) -> bool:
    """True if a refused eviction may pass later. `by_its_code` is the answer that its status code gives."""
    if mover_in(refusal) or is_operators_pause(refusal):
        return True
    if any(each.lasting_refusal and each.lasting_refusal in refusal for each in OPERATORS):
        return False
    return by_its_code
