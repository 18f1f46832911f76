"""Lookups that cost what they find, and not what the cluster holds."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cache, cached_property
from typing import Generic, TypeVar

from cockpit.model.pod import Amounts, Pod
from cockpit.model.selector import Labels, Selector

T = TypeVar("T")

Grouping = Callable[[Pod], Hashable]  # gives the group of a Pod, or None to leave the Pod out
Measure = Callable[[Pod], Amounts]  # gives what a Pod adds to the total of its group
_Key = tuple[str, str]  # a Pod's namespace and name

_MOST_EDITS = 512
_ANY_LABEL = "any label"


class PodGroup:
    """Some Pods, which never change. Their totals are worked out once, and then carried through changes."""

    __slots__ = ("_pods", "_totals")

    def __init__(self, pods: dict[_Key, Pod]) -> None:
        self._pods = pods
        self._totals: dict[Measure, Amounts] = {}

    @property
    def pods(self) -> Collection[Pod]:
        return self._pods.values()

    def total(self, measure: Measure) -> Amounts:
        if measure not in self._totals:
            total: Amounts = {}
            for pod in self.pods:
                _add(total, measure(pod), 1)
            self._totals[measure] = total
        return self._totals[measure]

    def changed(self, gone: list[Pod], added: list[Pod]) -> "PodGroup":
        twin = PodGroup(self._pods.copy())
        for pod in gone:
            del twin._pods[pod.namespace, pod.name]
        for pod in added:
            twin._pods[pod.namespace, pod.name] = pod
        for measure, before in list(self._totals.items()):
            total = twin._totals[measure] = before.copy()
            for pod in gone:
                _add(total, measure(pod), -1)
            for pod in added:
                _add(total, measure(pod), 1)
        return twin


_Groups = dict[Hashable, PodGroup]


def _add(total: Amounts, amounts: Amounts, times: int) -> None:
    for name, amount in amounts.items():
        total[name] = total.get(name, 0) + amount * times
        if not total[name]:
            del total[name]


class _Reading:
    """The Pods that many indexes start from. Each grouping is built when it is first asked for."""

    def __init__(self, pods: dict[_Key, Pod]) -> None:
        self.pods = pods
        self.groupings: dict[Grouping, _Groups] = {}

    @cached_property
    def lowest_priority(self) -> float:
        return min((pod.spec.priority for pod in self.pods.values()), default=math.inf)

    def groups(self, grouping: Grouping) -> _Groups:
        if grouping not in self.groupings:
            found: dict[Hashable, dict[_Key, Pod]] = defaultdict(dict)
            for key, pod in self.pods.items():
                if (name := grouping(pod)) is not None:
                    found[name][key] = pod
            self.groupings[grouping] = {name: PodGroup(pods) for name, pods in found.items()}
        return self.groupings[grouping]


class PodIndex:
    """A set of Pods that never changes.

    A plan makes thousands of sets that differ by a few Pods. So a changed set shares the reading that it
    came from, and holds only its own edits and the groups that those edits touch.
    """

    def __init__(self, pods: Iterable[Pod] = ()) -> None:
        self._reading = _Reading({(pod.namespace, pod.name): pod for pod in pods})
        self._edits: dict[_Key, Pod | None] = {}  # None for a Pod that has gone
        self._edited_groups: dict[Grouping, _Groups] = {}
        self.ever_added = 0  # by all the changes that led to this set

    def __iter__(self) -> Iterator[Pod]:
        return iter(self._all.values())

    def __len__(self) -> int:
        return len(self._all)

    def named(self, namespace: str, name: str) -> Pod | None:
        key = (namespace, name)
        return self._edits[key] if key in self._edits else self._reading.pods.get(key)

    def group(self, grouping: Grouping, name: Hashable) -> PodGroup:
        """Returns the Pods to which `grouping` gives this name. Pass the same function each time."""
        return self._edited(grouping).get(name) or self._reading.groups(grouping).get(name, _NO_PODS)

    def on_node(self, node: str) -> Collection[Pod]:
        return self.group(_by_node, node).pods

    def requested_on(self, node: str) -> Amounts:
        return self.group(_by_node, node).total(_room_held)

    def owned_by(self, uid: str) -> Collection[Pod]:
        return self.group(_by_owner, uid).pods

    def in_namespace(self, namespace: str) -> Collection[Pod]:
        return self.group(by_namespace, namespace).pods

    def terminating(self) -> Collection[Pod]:
        return self.group(_by_terminating, True).pods

    def with_claims(self, namespace: str) -> Collection[Pod]:
        return self.group(_with_claims_by_namespace, namespace).pods

    def with_host_ports(self, node: str) -> Collection[Pod]:
        return self.group(_with_host_ports_by_node, node).pods

    def that_may_repel(self, labels: Labels) -> list[Pod]:
        """Returns the Pods whose anti-affinity could select these labels. The caller checks the terms."""
        names = (_ANY_LABEL, *labels.items())
        return [pod for name in names for pod in self.group(_by_repelled_label, name).pods]

    def may_have_priority_below(self, priority: int) -> bool:
        """False if no Pod has a lower priority. It may answer True for a Pod that has since gone."""
        edited = (pod for pod in self._edits.values() if pod)
        return self._reading.lowest_priority < priority or any(p.spec.priority < priority for p in edited)

    def matching(self, selector: Selector | None, namespace: str | None) -> list[Pod]:
        """Returns the Pods that the selector matches. With no namespace, it looks in all of them."""
        if selector is None:
            return []
        candidates: Iterable[Pod]
        if labels := selector.exact_labels:
            groups = (self.group(_by_label(key, namespace is None), (namespace, v)) for key, v in labels)
            candidates = min(groups, key=lambda group: len(group.pods)).pods
        else:
            candidates = self if namespace is None else self.in_namespace(namespace)
        if len(labels) == len(selector.requirements) == 1:
            return list(candidates)
        return [pod for pod in candidates if selector.matches(pod.labels)]

    def changed(self, removed: Iterable[Pod] = (), added: Iterable[Pod] = ()) -> "PodIndex":
        """Returns another set. An added Pod takes the place of one with the same name."""
        edits: dict[_Key, Pod | None] = {(pod.namespace, pod.name): None for pod in removed}
        edits |= {(pod.namespace, pod.name): pod for pod in added}
        gone = [pod for key in edits if (pod := self.named(*key))]
        new = [pod for pod in edits.values() if pod]
        twin = object.__new__(PodIndex)
        twin._reading, twin._edits = self._reading, self._edits | edits
        twin.ever_added = self.ever_added + len(new)
        twin._edited_groups = {
            grouping: self._regrouped(grouping, groups, gone, new)
            for grouping, groups in list(self._edited_groups.items())
        }
        if len(twin._edits) > _MOST_EDITS:
            twin._fold_edits_into_a_new_reading()
        return twin

    def differences_from(self, earlier: "PodIndex") -> list[tuple[Pod | None, Pod | None]]:
        """Returns each Pod that is not the very same record in both sets, as it was and as it is."""
        if self._reading is earlier._reading:
            keys = self._edits | earlier._edits
            pairs = ((earlier.named(*key), self.named(*key)) for key in keys)
        else:
            before, after = earlier._all, self._all
            pairs = ((before.get(key), after.get(key)) for key in before | after)
        return [(old, new) for old, new in pairs if old is not new]

    @cached_property
    def _all(self) -> dict[_Key, Pod]:
        if not self._edits:
            return self._reading.pods
        pods = self._reading.pods.copy()
        for key, pod in self._edits.items():
            if pod:
                pods[key] = pod
            else:
                pods.pop(key, None)
        return pods

    def _edited(self, grouping: Grouping) -> _Groups:
        """Returns the groups that differ from those of the reading."""
        if grouping not in self._edited_groups:
            gone = [pod for key in self._edits if (pod := self._reading.pods.get(key))]
            added = [pod for pod in self._edits.values() if pod]
            self._edited_groups[grouping] = self._regrouped(grouping, {}, gone, added)
        return self._edited_groups[grouping]

    def _regrouped(self, grouping: Grouping, edited: _Groups, gone: list[Pod], added: list[Pod]) -> _Groups:
        changes: dict[Hashable, tuple[list[Pod], list[Pod]]] = {}
        for side, pods in enumerate((gone, added)):
            for pod in pods:
                if (name := grouping(pod)) is not None:
                    changes.setdefault(name, ([], []))[side].append(pod)
        if not changes:
            return edited
        as_read, regrouped = self._reading.groups(grouping), edited.copy()
        for name, (leaving, coming) in changes.items():
            regrouped[name] = (edited.get(name) or as_read.get(name, _NO_PODS)).changed(leaving, coming)
        return regrouped

    def _fold_edits_into_a_new_reading(self) -> None:
        reading = _Reading(self._all)
        for grouping, groups in list(self._reading.groupings.items()):
            merged = groups | self._edited(grouping)
            reading.groupings[grouping] = {name: group for name, group in merged.items() if group.pods}
        self._reading, self._edits, self._edited_groups = reading, {}, {}


_NO_PODS = PodGroup({})


def by_namespace(pod: Pod) -> str:
    return pod.namespace


def _by_node(pod: Pod) -> str:
    return pod.node


def _by_owner(pod: Pod) -> str | None:
    return pod.owner.uid if pod.owner else None


def _by_terminating(pod: Pod) -> bool | None:
    return pod.terminating or None


def _with_claims_by_namespace(pod: Pod) -> str | None:
    return pod.namespace if pod.spec.claims else None


def _with_host_ports_by_node(pod: Pod) -> str | None:
    return pod.node if pod.spec.host_ports else None


def _by_repelled_label(pod: Pod) -> Hashable:
    """Gives a label without which no Pod is selected by this Pod's anti-affinity."""
    demanded = [set(term.selector.exact_labels) for term in pod.spec.anti_affinity if term.selector]
    return min(set.intersection(*demanded), default=_ANY_LABEL) if demanded else None


@cache
def _by_label(key: str, in_any_namespace: bool) -> Grouping:
    def grouping(pod: Pod) -> Hashable:
        if key not in pod.labels:
            return None
        return None if in_any_namespace else pod.namespace, pod.labels[key]

    return grouping


def _room_held(pod: Pod) -> Amounts:
    return {} if pod.finished else pod.room_held()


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
        """Returns the things that select these labels, in the order in which they were given."""
        keys = ((namespace, label) for label in (None, *labels.items()))
        candidates = sorted(entry for key in keys for entry in self._by_label.get(key, ()))
        return [thing for _, selector, thing in candidates if selector.matches(labels)]
