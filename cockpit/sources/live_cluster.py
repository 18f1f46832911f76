"""Keeps a Cluster current with watches."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from cockpit.kinds import KINDS
from cockpit.kube.client import Client
from cockpit.kube.watch import Deleted, Interrupted, Relisted, Updated
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, CockpitError
from cockpit.model.indexes import PodIndex
from cockpit.model.pod import Pod
from cockpit.sources.reader import KindReader, unread_by_kind
from cockpit.system.tasks import set_within, together

WITHOUT_PODS = ("Node", *KINDS, "PodDisruptionBudget", "HorizontalPodAutoscaler")
# Many roles may list these but not watch them. They are then listed again, at least every 30 seconds.
_LISTS_ARE_ENOUGH = ("Namespace", "Service")

_Items = dict[tuple[str, str], Any]  # These are the records of one kind, by namespace and name.


def _key(item: Any) -> tuple[str, str]:
    return item.target.namespace if hasattr(item, "target") else getattr(item, "namespace", ""), item.name


def _differences(before: _Items, after: _Items) -> list[tuple[object, bool]]:
    """Returns each record that differs between two lists, and whether it has been deleted.

    The order in which the changes happened is unknown. Ready Pods come first and deletions last, so that
    a listener that counts Pods sees no outage that may never have been.
    """
    changed = [item for key, item in after.items() if before.get(key) != item]
    changed.sort(key=lambda item: not (isinstance(item, Pod) and item.healthy))
    gone = [item for key, item in before.items() if key not in after or _uid(after[key]) != _uid(item)]
    return [(item, False) for item in changed] + [(item, True) for item in gone]


def _uid(item: object) -> str:
    return getattr(item, "uid", "")


class LiveCluster:
    def __init__(self, client: Client, namespace: str | None = None) -> None:
        """`namespace` is the one to fall back on for a kind that may not be read across the cluster."""
        self._client, self._namespace = client, namespace
        self._items: dict[str, _Items] = {}  # by kind, once it has been listed
        self._readers: dict[str, KindReader] = {}
        self._lost: dict[str, tuple[float, CockpitError]] = {}
        self._built = Cluster()
        self._changed_kinds: set[str] = set()  # These have changed since `_built` was made.
        self._changed_pods: set[tuple[str, str]] | None = None  # None asks for a new index of the Pods.
        self._news = asyncio.Event()
        self.changes = 0
        # Each listener is given every record that changes, and whether it has been deleted. It is not
        # given the first list of a kind. After a later list, it is given what differs from the one before.
        self.listeners: list[Callable[[object, bool], None]] = []

    @property
    def cluster(self) -> Cluster:
        """Returns the cluster as it is now. It shares with the one before whatever has not changed."""
        if self._changed_kinds:
            before = others = self._built
            if self._changed_kinds != {"Pod"}:
                kinds = (items.values() for kind, items in self._items.items() if kind != "Pod")
                others = Cluster.of(chain.from_iterable(kinds))
            unread = unread_by_kind(self._readers.values())
            self._built = replace(others, pods=self._current_pods(), unread=unread)
            self._built.take_lookups_from(before)
            self._changed_kinds, self._changed_pods = set(), set()
        return self._built

    def _current_pods(self) -> PodIndex:
        pods, before = self._items.get("Pod", {}), self._built.pods
        if self._changed_pods is None:
            return PodIndex(pods.values())
        if not self._changed_pods:
            return before
        keys = sorted(self._changed_pods)
        gone = (pod for key in keys if key not in pods and (pod := before.named(*key)))
        return before.changed(gone, (pods[key] for key in keys if key in pods))

    def copy(self) -> Cluster:
        """Returns a Cluster with lookups of its own, so that another thread may use it."""
        records = (item for items in self._items.values() for item in items.values())
        return Cluster.of(records, unread_by_kind(self._readers.values()))

    @property
    def lost(self) -> tuple[float, CockpitError] | None:
        """Says since when the data is stale, and why. It is None while every watch works."""
        return min(self._lost.values(), key=lambda each: each[0], default=None)

    def has(self, *kinds: str) -> bool:
        return all(kind in self._items for kind in kinds)

    async def until_read(self, *kinds: str) -> None:
        while not self.has(*kinds):
            if self.lost:
                raise self.lost[1]
            await self.next_change(1)

    async def next_change(self, patience: float | None) -> None:
        await set_within(self._news, patience)

    async def keep_up(
        self, kinds: Sequence[str] = (*WITHOUT_PODS, "Pod"), namespace: str | None = None
    ) -> None:
        """With `namespace`, only that one is watched, except for kinds such as Node that have none."""
        await together(self._follow(kind, namespace) for kind in kinds)

    async def _follow(self, kind: str, namespace: str | None) -> None:
        reader = KindReader(self._client, kind, namespace, own_namespace=self._namespace)
        self._readers[kind] = reader
        async for event in reader.watch():
            match event:
                case Relisted(items):
                    self._take_list(kind, {_key(item): item for item in items})
                    self._lost.pop(kind, None)
                case Updated(item):
                    if self._items[kind].get(_key(item)) == item:
                        continue
                    self._take_change(kind, item, deleted=False)
                case Deleted(item):
                    self._take_change(kind, item, deleted=True)
                case Interrupted(ApiError(code=403), listed=True) if kind in _LISTS_ARE_ENOUGH:
                    continue
                case Interrupted(error):
                    self._lost.setdefault(kind, (time.time(), error))
            self._changed()

    def _take_list(self, kind: str, listed: _Items) -> None:
        before, self._items[kind] = self._items.get(kind), listed
        self._changed_kinds.add(kind)
        if kind == "Pod":
            self._changed_pods = None
        if before is not None:
            for item, deleted in _differences(before, listed):
                self._tell(item, deleted)

    def _take_change(self, kind: str, item: object, deleted: bool) -> None:
        if deleted:
            self._items[kind].pop(_key(item), None)
        else:
            self._items[kind][_key(item)] = item
        self._changed_kinds.add(kind)
        if kind == "Pod" and self._changed_pods is not None:
            self._changed_pods.add(_key(item))
            if len(self._changed_pods) > len(self._items[kind]):  # A new index is then less work.
                self._changed_pods = None
        self._tell(item, deleted)

    def _tell(self, item: object, deleted: bool) -> None:
        for listener in self.listeners:
            listener(item, deleted)

    def _changed(self) -> None:
        self.changes += 1
        self._news.set()
        self._news = asyncio.Event()
