"""Lookups that cost what they find, and not what the cluster holds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from cockpit.model.pod import Pod, PodTerm
from cockpit.model.selector import Labels, Selector

T = TypeVar("T")

_Pods = dict[tuple[str, str], Pod]  # by namespace and name
_Grouping = Callable[[Pod], Hashable]  # None leaves the Pod out


class PodIndex:
    """A set of Pods that never changes. Each grouping is built when it is first asked for."""

    def __init__(self, pods: Iterable[Pod] = ()) -> None:
        self._all: _Pods = {(pod.namespace, pod.name): pod for pod in pods}
        self._groupings: dict[Hashable, tuple[_Grouping, dict[Hashable, _Pods]]] = {}
        self._requested: dict[str, Counter[str]] = {}
        self.ever_added = 0  # by all the changes that led to this set

    def __iter__(self) -> Iterator[Pod]:
        return iter(self._all.values())

    def __len__(self) -> int:
        return len(self._all)

    def named(self, namespace: str, name: str) -> Pod | None:
        return self._all.get((namespace, name))

    def with_claims(self, namespace: str) -> Iterable[Pod]:
        groups = self._groups("claims", lambda pod: pod.namespace if pod.spec.claims else None)
        return groups.get(namespace, {}).values()

    def with_host_ports(self, node: str) -> Iterable[Pod]:
        return (
            self._groups("ports", lambda pod: pod.node if pod.spec.host_ports else None)
            .get(node, {})
            .values()
        )

    def lowest_priority(self) -> int:
        return min((pod.spec.priority for pod in self), default=0)

    def on_node(self, node: str) -> Iterable[Pod]:
        return self._groups("node", lambda pod: pod.node).get(node, {}).values()

    def owned_by(self, uid: str) -> Iterable[Pod]:
        return self._groups("owner", lambda pod: pod.owner and pod.owner.uid).get(uid, {}).values()

    def in_namespace(self, namespace: str) -> Iterable[Pod]:
        return self._by_namespace().get(namespace, {}).values()

    def matching(self, selector: Selector | None, namespace: str | None) -> list[Pod]:
        """With no namespace, in all of them."""
        if selector is None:
            return []
        if namespace is None:
            candidates = [self._all, *(self._with_label(k, v, None) for k, v in selector.exact_labels)]
        else:
            labelled = (self._with_label(key, value, namespace) for key, value in selector.exact_labels)
            candidates = [self._by_namespace().get(namespace, {}), *labelled]
        return [pod for pod in min(candidates, key=len).values() if selector.matches(pod.labels)]

    def with_anti_affinity(self) -> Iterator[tuple[tuple[PodTerm, ...], Iterable[Pod]]]:
        """The Pods that have such terms, with those that have the same ones together."""
        for pods in self._groups("anti-affinity", lambda pod: pod.spec.anti_affinity or None).values():
            if pods:
                yield next(iter(pods.values())).spec.anti_affinity, pods.values()

    def requested_on(self, node: str) -> Counter[str]:
        if node not in self._requested:
            total = self._requested[node] = Counter()
            for pod in self.on_node(node):
                if not pod.finished:
                    total.update(pod.room_held())
        return self._requested[node]

    def changed(self, removed: Iterable[Pod] = (), added: Iterable[Pod] = ()) -> "PodIndex":
        """Another set, which shares every group that the change leaves alone."""
        twin, added = PodIndex(), list({(pod.namespace, pod.name): pod for pod in added}.values())
        twin._all, twin._requested = self._all.copy(), self._requested.copy()  # quicker than dict()
        twin.ever_added = self.ever_added + len(added)
        keys = ((pod.namespace, pod.name) for pod in (*removed, *added))
        gone = [twin._all.pop(key) for key in keys if key in twin._all]
        twin._all.update(((pod.namespace, pod.name), pod) for pod in added)
        for pods, change in ((gone, Counter.subtract), (added, Counter.update)):
            for pod in pods:
                if pod.node in twin._requested and not pod.finished:
                    twin._requested[pod.node] = total = twin._requested[pod.node].copy()
                    change(total, pod.room_held())
        for name, (group_of, groups) in self._groupings.items():
            touched = {group_of(pod) for pod in (*gone, *added)} - {None}
            if touched:
                groups = groups | {group: groups.get(group, {}).copy() for group in touched}
            for pod in gone:
                groups.get(group_of(pod), {}).pop((pod.namespace, pod.name), None)
            for pod in added:
                groups.get(group_of(pod), {})[pod.namespace, pod.name] = pod
            twin._groupings[name] = group_of, groups
        return twin

    def _by_namespace(self) -> dict[Hashable, _Pods]:
        return self._groups("namespace", lambda pod: pod.namespace)

    def _with_label(self, key: str, value: str, namespace: str | None) -> _Pods:
        if namespace is None:
            return self._groups(("label anywhere", key), lambda pod: pod.labels.get(key)).get(value, {})
        groups = self._groups(("label", key), lambda pod: (pod.namespace, pod.labels.get(key)))
        return groups.get((namespace, value), {})

    def _groups(self, name: Hashable, group_of: _Grouping) -> dict[Hashable, _Pods]:
        if name not in self._groupings:
            groups: dict[Hashable, _Pods] = {}
            for key, pod in self._all.items():
                if (group := group_of(pod)) is not None:
                    groups.setdefault(group, {})[key] = pod
            self._groupings[name] = group_of, groups
        return self._groupings[name][1]


class SelectorIndex(Generic[T]):
    """Finds the things whose selectors match a set of labels, such as a Pod's budgets."""

    def __init__(self, things: Iterable[tuple[str, Selector | None, T]]) -> None:
        """Each thing comes after its namespace and its selector."""
        listed = [(namespace, selector, thing) for namespace, selector, thing in things if selector]
        uses = Counter(label for _, selector, _ in listed for label in selector.exact_labels)
        self._by_label: dict[Hashable, list[tuple[int, Selector, T]]] = defaultdict(list)
        for position, (namespace, selector, thing) in enumerate(listed):
            rarest = min(selector.exact_labels, key=uses.__getitem__, default=None)
            self._by_label[namespace, rarest].append((position, selector, thing))

    def selecting(self, namespace: str, labels: Labels) -> list[T]:
        """In the order in which they were given."""
        keys = ((namespace, label) for label in (None, *labels.items()))
        candidates = sorted(entry for key in keys for entry in self._by_label.get(key, ()))
        return [thing for _, selector, thing in candidates if selector.matches(labels)]
