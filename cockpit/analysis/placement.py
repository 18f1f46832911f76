"""The scheduler's hard filters: which nodes could take a Pod, and why not the others."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from cockpit.model.cluster import CORDON, Node
from cockpit.model.pod import AntiAffinity, Pod, PodSpec, SpreadRule, Taint
from cockpit.model.quantity import show
from cockpit.model.record import record
from cockpit.model.selector import Selector, selects


@record
class Skew:
    rule: SpreadRule
    counts: dict[str, int]  # by domain; only eligible nodes make domains
    floor: int
    counts_itself: bool

    @property
    def skew(self) -> int:
        return max(self.counts.values(), default=0) - self.floor

    @property
    def topology(self) -> str:
        return self.rule.key.rpartition("/")[2]


def untolerated(spec: PodSpec, node: Node) -> Taint | None:
    hard = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
    return next((taint for taint in hard if not any(t.tolerates(taint) for t in spec.tolerations)), None)


def suits(spec: PodSpec, node: Node) -> bool:
    """Whether the node matches the Pod's nodeSelector and required node affinity."""
    return all(node.labels.get(key) == value for key, value in spec.node_selector.items()) and (
        spec.node_affinity is None
        or any(
            (term.labels.requirements or term.fields.requirements)
            and term.labels.matches(node.labels)
            and term.fields.matches({"metadata.name": node.name})
            for term in spec.node_affinity
        )
    )


def cordoned(node: Node) -> Node:
    return replace(node, cordoned=True, taints=(*node.taints, CORDON))


class Placement:
    """Nodes and the Pods on them. `room` says that these are all the Pods, so requests can be judged."""

    def __init__(self, nodes: Iterable[Node], pods: Iterable[Pod], room: bool = True) -> None:
        self._nodes = {node.name: node for node in nodes}
        self._room = room
        self._pods: dict[str, dict[str, Pod]] = defaultdict(dict)
        self._repelling: dict[tuple[str, str], Pod] = {}
        self._used: dict[str, Counter[str]] = defaultdict(Counter)
        self._counted: dict[str, dict[Selector, Counter[str]]] = defaultdict(dict)
        for pod in pods:
            if pod.node in self._nodes and not pod.finished:
                self._account(pod, 1)

    def remove(self, pod: Pod) -> None:
        if placed := self._pods[pod.namespace].get(pod.name):
            self._account(placed, -1)

    def place(self, pod: Pod) -> tuple[str, dict[str, str]]:
        """Puts the Pod on the emptiest node that takes it. Returns that node or "", and the reasons."""
        reasons = self.judge(pod)
        if not (open_nodes := [name for name, reason in reasons.items() if not reason]):
            return "", reasons
        chosen = min(
            open_nodes, key=lambda n: self._used[n]["cpu"] / (self._nodes[n].allocatable.get("cpu") or 1)
        )
        self._account(replace(pod, node=chosen), 1)
        return chosen, reasons

    def skews(self, pod: Pod) -> list[Skew]:
        found = []
        for rule in pod.spec.spread:
            keys = [other.key for other in pod.spec.spread if other.hard == rule.hard]
            selector = _merged(rule, pod)
            on_node = (
                self._count(pod.namespace, selector) if selector and selector.requirements else Counter()
            )
            counts: dict[str, int] = defaultdict(int)
            for node in self._nodes.values():
                if (
                    all(key in node.labels for key in keys)
                    and (not rule.honor_affinity or suits(pod.spec, node))
                    and not (rule.honor_taints and untolerated(pod.spec, node))
                ):
                    counts[node.labels[rule.key]] += on_node[node.name]
            floor = min(counts.values()) if len(counts) >= rule.min_domains else 0
            found.append(Skew(rule, dict(counts), floor, selects(selector, pod.labels)))
        return found

    def judge(self, pod: Pod) -> dict[str, str]:
        """For each node, why it cannot take the Pod; "" when it can."""
        skews = [skew for skew in self.skews(pod) if skew.rule.hard]
        taken = self._forbidden_domains(pod)
        demand = {**pod.spec.demand(), "pods": 1000} if self._room else {}

        def reason(node: Node) -> str:
            if node.cordoned and not any(t.tolerates(CORDON) for t in pod.spec.tolerations):
                return "cordoned"
            if taint := untolerated(pod.spec, node):
                return f"taint {taint.key.rpartition('/')[2]}"
            if not suits(pod.spec, node):
                return "node selector or affinity"
            for resource, amount in demand.items():
                free = node.allocatable.get(resource, 0) - self._used[node.name][resource]
                if amount and amount > free:
                    return f"{resource}: needs {show(amount, resource)}, {show(max(free, 0), resource)} free"
            for skew in skews:
                if skew.rule.key not in node.labels:
                    return f"no {skew.topology} label"
                after = skew.counts.get(node.labels[skew.rule.key], 0) + skew.counts_itself
                if after - skew.floor > skew.rule.max_skew:
                    return f"{skew.topology} skew {after} − {skew.floor} > {skew.rule.max_skew}"
            return "Pod anti-affinity" if any(node.labels.get(key) == value for key, value in taken) else ""

        return {name: reason(node) for name, node in self._nodes.items()}

    def _account(self, pod: Pod, sign: int) -> None:
        if sign > 0:
            self._pods[pod.namespace][pod.name] = pod
            if pod.spec.anti_affinity:
                self._repelling[pod.namespace, pod.name] = pod
        else:
            del self._pods[pod.namespace][pod.name]
            self._repelling.pop((pod.namespace, pod.name), None)
        if self._room:
            for resource, amount in {**pod.spec.demand(), "pods": 1000}.items():
                self._used[pod.node][resource] += sign * amount
        for selector, on_node in self._counted[pod.namespace].items():
            on_node[pod.node] += sign * (not pod.terminating and selector.matches(pod.labels))

    def _count(self, namespace: str, selector: Selector) -> Counter[str]:
        known = self._counted[namespace]
        if selector not in known:
            pods = self._pods[namespace].values()
            known[selector] = Counter(
                p.node for p in pods if not p.terminating and selector.matches(p.labels)
            )
        return known[selector]

    def _forbidden_domains(self, pod: Pod) -> set[tuple[str, str]]:
        """Anti-affinity works both ways: the newcomer's terms, and those of the Pods already there."""
        clashes = [
            (term.key, other.node)
            for other in self._repelling.values()
            for term in other.spec.anti_affinity
            if _repels(term, other, pod)
        ]
        for term in pod.spec.anti_affinity:
            for namespace in list(self._pods) if term.any_namespace else term.namespaces or (pod.namespace,):
                clashes += [
                    (term.key, o.node) for o in self._pods[namespace].values() if _repels(term, pod, o)
                ]
        return {(key, self._nodes[n].labels[key]) for key, n in clashes if key in self._nodes[n].labels}


def _repels(term: AntiAffinity, holder: Pod, other: Pod) -> bool:
    in_scope = term.any_namespace or other.namespace in (term.namespaces or (holder.namespace,))
    if not (in_scope and selects(term.selector, other.labels)):
        return False
    # The server folds these keys into a Pod's selector, but not into a template's.
    same = {key: other.labels.get(key) == value for key, value in holder.labels.items()}
    return all(same.get(key, True) for key in term.match_label_keys) and not any(
        same.get(key) for key in term.mismatch_label_keys
    )


def _merged(rule: SpreadRule, pod: Pod) -> Selector | None:
    if rule.selector is None:
        return None
    own = Selector.of({key: pod.labels[key] for key in rule.match_label_keys if key in pod.labels})
    return Selector(rule.selector.requirements + own.requirements)


def summarise(reasons: dict[str, str]) -> str:
    """Each node's reason, grouped: "worker: cordoned; 3 nodes: taint gpu"."""
    nodes: dict[str, list[str]] = defaultdict(list)
    for name, reason in reasons.items():
        nodes[reason].append(name)
    groups = sorted(nodes.items(), key=lambda group: -len(group[1]))[:4]
    return "; ".join(
        f"{', '.join(ns) if len(ns) < 3 else f'{len(ns)} nodes'}: {reason}" for reason, ns in groups
    )
