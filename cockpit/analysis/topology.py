"""The rules that tie a Pod to nodes and to other Pods: taints, affinity and spread constraints."""

from collections import Counter
from collections.abc import Hashable

from cockpit.model.cluster import Cluster, Domains
from cockpit.model.objects import UNREACHABLE, Node
from cockpit.model.pod import NodeTerm, Pod, PodSpec, PodTerm, SpreadRule, Taint
from cockpit.model.record import record
from cockpit.model.selector import Selector, selects


@record
class Skew:
    rule: SpreadRule
    counts: dict[str, int]  # by domain; only eligible nodes make domains
    floor: int
    counts_itself: bool
    domain_of: dict[str, str]  # by the name of each eligible node

    @property
    def skew(self) -> int:
        return max(self.counts.values(), default=0) - self.floor


class SpreadCount:
    """How many Pods each domain of a spread constraint holds, kept up as copies of its Pod are placed."""

    def __init__(self, cluster: Cluster, pod: Pod, rule: SpreadRule) -> None:
        self._rule, self.key, self.max_skew = rule, rule.key, rule.max_skew
        self._eligible = eligible_domains(cluster, pod.spec, rule)
        self.domains = self._eligible.number
        selector, domain_of = _with_own_labels(rule, pod), self._eligible.of_node
        self._counts_itself = selects(selector, pod.labels)
        self._counts_pods = bool(selector and selector.requirements)  # an empty selector counts no Pod
        matched = cluster.pods.matching(selector, pod.namespace) if self._counts_pods else ()
        # Empty domains are left out, since on a large cluster nearly all of them are empty.
        self._counts = Counter([domain_of[p.node] for p in matched if p.node in domain_of and p.active])
        self._floor_moves = self.domains >= rule.min_domains
        self.floor = 0
        if self._floor_moves and len(self._counts) == self.domains:
            self.floor = min(self._counts.values(), default=0)
        self._at_floor = self._domains_at_floor()

    def as_skew(self) -> Skew:
        counts = {domain: self._counts[domain] for domain in self._eligible.of_node.values()}
        return Skew(self._rule, counts, self.floor, self._counts_itself, self._eligible.of_node)

    def fingerprint(self) -> Hashable:
        return self.key, self.max_skew, self.floor, self._counts_itself, frozenset(self._counts.items())

    def after(self, node: Node) -> int:
        return self._counts.get(node.labels.get(self.key, ""), 0) + self._counts_itself

    def refuses(self, node: Node) -> bool:
        return self.after(node) - self.floor > self.max_skew

    def add(self, node: Node) -> bool:
        """Counts a copy on this node, and returns whether the floor has risen."""
        if not (self._counts_itself and self._counts_pods):
            return False
        domain = node.labels[self.key]
        self._counts[domain] += 1
        if not self._floor_moves or self._counts[domain] != self.floor + 1:
            return False
        self._at_floor -= 1
        if self._at_floor:
            return False
        self.floor += 1
        self._at_floor = self._domains_at_floor()
        return True

    def _domains_at_floor(self) -> int:
        if self.floor == 0:
            return self.domains - len(self._counts)
        return list(self._counts.values()).count(self.floor)


def untolerated(spec: PodSpec, node: Node) -> Taint | None:
    for taint in node.taints:
        if taint.effect != "PreferNoSchedule" and not any(t.tolerates(taint) for t in spec.tolerations):
            return taint
    return None


def toleration_seconds(pod: Pod) -> float | None:
    """Returns how long the Pod stays on a lost node, or None for ever. The first match counts."""
    seconds = next((t.seconds for t in pod.spec.tolerations if t.tolerates(UNREACHABLE)), 0)
    return seconds and max(0, seconds)


def suits(spec: PodSpec, node: Node) -> bool:
    """True if the node matches the Pod's nodeSelector and required node affinity."""
    if not spec.node_selector.items() <= node.labels.items():
        return False
    return matches_terms(spec.node_affinity, node)


def matches_terms(terms: tuple[NodeTerm, ...] | None, node: Node) -> bool:
    return terms is None or any(
        (term.labels.requirements or term.fields.requirements)
        and term.labels.matches(node.labels)
        and term.fields.matches({"metadata.name": node.name})
        for term in terms
    )


def skews(cluster: Cluster, pod: Pod) -> list[Skew]:
    return [SpreadCount(cluster, pod, rule).as_skew() for rule in pod.spec.spread]


def eligible_domains(cluster: Cluster, spec: PodSpec, rule: SpreadRule) -> Domains:
    """Returns the nodes that count for the constraint. Most Pods get the same answer, so it is kept."""
    keys = frozenset(other.key for other in spec.spread if other.hard == rule.hard)
    affinity = (tuple(spec.node_selector.items()), spec.node_affinity) if rule.honor_affinity else None
    question = (rule.key, keys, affinity)
    if question not in cluster.domains:
        nodes = (n for n in cluster.nodes if keys <= n.labels.keys() and (not affinity or suits(spec, n)))
        cluster.domains[question] = _as_domains({node.name: node.labels[rule.key] for node in nodes})
    if not rule.honor_taints:
        return cluster.domains[question]
    with_taints = (question, spec.tolerations)
    if with_taints not in cluster.untainted_domains:
        of_node = cluster.domains[question].of_node.copy()
        for node in cluster.marked_nodes:
            if untolerated(spec, node):
                of_node.pop(node.name, None)
        cluster.untainted_domains[with_taints] = _as_domains(of_node)
    return cluster.untainted_domains[with_taints]


def _as_domains(of_node: dict[str, str]) -> Domains:
    return Domains(of_node, len(set(of_node.values())))


def _with_own_labels(rule: SpreadRule, pod: Pod) -> Selector | None:
    if rule.selector is None:
        return None
    own = Selector.of({key: pod.labels[key] for key in rule.match_label_keys if key in pod.labels})
    return Selector(rule.selector.requirements + own.requirements)


def forbidden_domains(cluster: Cluster, pod: Pod) -> dict[str, set[str]]:
    """Returns the domains that the Pod must avoid, by topology key."""
    return _domains(cluster, repelling_pods(cluster, pod))


def repelling_pods(cluster: Cluster, pod: Pod) -> list[tuple[str, Pod]]:
    """Returns the Pods that anti-affinity keeps apart from this one, each after its topology key.

    Anti-affinity works both ways: the newcomer's terms count, and so do those of the Pods that are there.
    """
    clashes = [
        (term.key, other)
        for other in cluster.pods.that_may_repel(pod.labels)
        for term in other.spec.anti_affinity
        if term_matches(cluster, term, other, pod)
    ]
    for term in pod.spec.anti_affinity:
        clashes += [(term.key, other) for other in _matched_by(cluster, term, pod)]
    return clashes


def attracting_domains(cluster: Cluster, pod: Pod) -> dict[str, set[str]]:
    """Returns the domains that hold a Pod which matches all the affinity terms, by topology key."""
    first, *others = terms = pod.spec.affinity
    matched = _matched_by(cluster, first, pod)
    partners = [other for other in matched if all(term_matches(cluster, t, pod, other) for t in others)]
    return _domains(cluster, [(term.key, partner) for term in terms for partner in partners])


def _matched_by(cluster: Cluster, term: PodTerm, holder: Pod) -> list[Pod]:
    anywhere = term.any_namespace or term.namespace_selector is not None
    spaces = [None] if anywhere else term.namespaces or [holder.namespace]
    found = (other for namespace in spaces for other in cluster.pods.matching(term.selector, namespace))
    return [other for other in found if term_matches(cluster, term, holder, other)]


def _domains(cluster: Cluster, keyed: list[tuple[str, Pod]]) -> dict[str, set[str]]:
    domains: dict[str, set[str]] = {}
    for key, pod in keyed:
        if not pod.finished and (node := cluster.node(pod.node)) and key in node.labels:
            domains.setdefault(key, set()).add(node.labels[key])
    return domains


def _in_scope(cluster: Cluster, term: PodTerm, holder: Pod, namespace: str) -> bool:
    if term.any_namespace or namespace in term.namespaces:
        return True
    if term.namespace_selector:
        return term.namespace_selector.matches(cluster.namespace_labels(namespace))
    return not term.namespaces and namespace == holder.namespace


def term_matches(cluster: Cluster, term: PodTerm, holder: Pod, other: Pod) -> bool:
    if not (selects(term.selector, other.labels) and _in_scope(cluster, term, holder, other.namespace)):
        return False
    if not (term.match_label_keys or term.mismatch_label_keys):
        return True
    # The server folds these keys into a Pod's selector, but not into a template's.
    same = {key: other.labels.get(key) == value for key, value in holder.labels.items()}
    return all(same.get(key, True) for key in term.match_label_keys) and not any(
        same.get(key) for key in term.mismatch_label_keys
    )
