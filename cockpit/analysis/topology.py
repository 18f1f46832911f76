"""The rules that tie a Pod to nodes and to other Pods: taints, affinity and spread constraints."""

from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node
from cockpit.model.pod import NodeTerm, Pod, PodSpec, PodTerm, SpreadRule, Taint
from cockpit.model.record import record
from cockpit.model.selector import Selector, selects


@record
class Skew:
    rule: SpreadRule
    counts: dict[str, int]  # by domain; only eligible nodes make domains
    floor: int
    counts_itself: bool
    counts_pods: bool

    @property
    def skew(self) -> int:
        return max(self.counts.values(), default=0) - self.floor


class SpreadCount:
    """A hard constraint's counts, kept up as copies of its Pod are placed."""

    def __init__(self, skew: Skew) -> None:
        rule = skew.rule
        self.key, self.max_skew, self.floor, self.domains = (
            rule.key,
            rule.max_skew,
            skew.floor,
            len(skew.counts),
        )
        self._counts, self._own = dict(skew.counts), int(skew.counts_itself)
        self._copies_count = skew.counts_itself and skew.counts_pods
        self._floor_moves = self.domains >= rule.min_domains
        self._at_floor = list(self._counts.values()).count(self.floor)

    def after(self, node: Node) -> int:
        return self._counts.get(node.labels.get(self.key, ""), 0) + self._own

    def refuses(self, node: Node) -> bool:
        return self.after(node) - self.floor > self.max_skew

    def add(self, node: Node) -> bool:
        """Whether the floor has risen."""
        if not self._copies_count:
            return False
        domain = node.labels[self.key]
        self._counts[domain] += 1
        if not self._floor_moves or self._counts[domain] != self.floor + 1:
            return False
        self._at_floor -= 1
        if self._at_floor:
            return False
        self.floor += 1
        self._at_floor = list(self._counts.values()).count(self.floor)
        return True


def untolerated(spec: PodSpec, node: Node) -> Taint | None:
    for taint in node.taints:
        if taint.effect != "PreferNoSchedule" and not any(t.tolerates(taint) for t in spec.tolerations):
            return taint
    return None


def suits(spec: PodSpec, node: Node) -> bool:
    """Whether the node matches the Pod's nodeSelector and required node affinity."""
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
    found, spec = [], pod.spec
    for rule in spec.spread:
        domain_of = _eligible_domains(cluster, spec, rule)
        counts, selector = dict.fromkeys(domain_of.values(), 0), _with_own_labels(rule, pod)
        counted = bool(selector and selector.requirements)  # an empty selector counts no Pod
        for other in cluster.pods.matching(selector, pod.namespace) if counted else ():
            if other.active and other.node in domain_of:
                counts[domain_of[other.node]] += 1
        floor = min(counts.values()) if len(counts) >= rule.min_domains else 0
        found.append(Skew(rule, counts, floor, selects(selector, pod.labels), counted))
    return found


def _eligible_domains(cluster: Cluster, spec: PodSpec, rule: SpreadRule) -> dict[str, str]:
    """By node. Most Pods of a cluster get the same answer, so it is kept."""
    keys = frozenset(other.key for other in spec.spread if other.hard == rule.hard)
    affinity = (tuple(spec.node_selector.items()), spec.node_affinity) if rule.honor_affinity else None
    question = (rule.key, keys, affinity, spec.tolerations if rule.honor_taints else None)
    if (known := cluster.domains.get(question)) is None:
        known = cluster.domains[question] = {
            node.name: node.labels[rule.key]
            for node in cluster.nodes
            if keys <= node.labels.keys()
            and (not rule.honor_affinity or suits(spec, node))
            and not (rule.honor_taints and untolerated(spec, node))
        }
    return known


def _with_own_labels(rule: SpreadRule, pod: Pod) -> Selector | None:
    if rule.selector is None:
        return None
    own = Selector.of({key: pod.labels[key] for key in rule.match_label_keys if key in pod.labels})
    return Selector(rule.selector.requirements + own.requirements)


def forbidden_domains(cluster: Cluster, pod: Pod) -> dict[str, set[str]]:
    """By topology key. Anti-affinity works both ways: the newcomer's terms, and those of the Pods there."""
    clashes = [
        (term.key, other)
        for terms, holders in cluster.pods.with_anti_affinity()
        for term in terms
        if selects(term.selector, pod.labels)
        for other in holders
        if term_matches(cluster, term, other, pod)
    ]
    for term in pod.spec.anti_affinity:
        clashes += [(term.key, other) for other in _matched_by(cluster, term, pod)]
    return _domains(cluster, clashes)


def attracting_domains(cluster: Cluster, pod: Pod) -> dict[str, set[str]]:
    """By topology key. Only a Pod that matches all the affinity terms counts, for any of them."""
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
    # The server folds these keys into a Pod's selector, but not into a template's.
    same = {key: other.labels.get(key) == value for key, value in holder.labels.items()}
    return all(same.get(key, True) for key in term.match_label_keys) and not any(
        same.get(key) for key in term.mismatch_label_keys
    )
