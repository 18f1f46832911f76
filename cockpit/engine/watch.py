"""Keeps a `Watch` current from a `LiveCluster`. The overview and `cockpit watch` each run one."""

import asyncio
import secrets
import time
from dataclasses import replace

from cockpit.engine.live import LiveEngine
from cockpit.engine.watch_explanations import BlockedDrains, FailureLogs, RefusedPods
from cockpit.journal.events import Opened
from cockpit.journal.watch.watcher import Watcher
from cockpit.kinds import KINDS, workload_ref
from cockpit.kube.client import NoAnswer
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.watch import BlindSpell, Watch, WatchEnding, WatchScope
from cockpit.model.workload import NO_WORKLOAD, Ref
from cockpit.present.words.watch import HELD_UP
from cockpit.sources.live_cluster import LiveCluster
from cockpit.system.tasks import together

WATCHED_KINDS = ("Namespace", "Node", "Pod", "PodDisruptionBudget", "Service", *KINDS)
_LEAST_GAP, _LONGEST_GAP = 0.4, 1
_HELD_UP_SECONDS = 15  # After a longer pause of this program, the times of what happened are unknown.


def _unread_that_matters(cluster: Cluster) -> tuple[Unread, ...]:
    """A kind of workload that may not be read matters only if some Pod belongs to one."""
    owners = {ref.kind_key for pod in cluster.pods if (ref := workload_ref(pod))} if cluster.unread else set()
    return tuple(unread for kind, unread in cluster.unread.items() if kind in ("Pod", "Service", *owners))


class ClusterWatch:
    def __init__(self, engine: LiveEngine, live: LiveCluster, scope: WatchScope) -> None:
        """The watch begins now, so `live` must have read the `WATCHED_KINDS` and must be kept up."""
        self._client, self.live = engine.connection.client, live
        if not engine.snapshot.cluster.context:  # A recording has to say where it was made.
            engine.emit(
                Opened(
                    engine.context,
                    NO_WORKLOAD,
                    engine.lab is not None,
                    engine.readonly,
                    copy=engine.connection.copy,
                )
            )
        cluster = live.cluster
        watch = Watch(
            secrets.token_hex(4),
            engine.context,
            time.time(),
            scope,
            unread=_unread_that_matters(cluster),
            sees_nodes="Node" not in cluster.unread,
        )
        self.watcher = Watcher(watch, cluster, engine.emit, self._client.clock_offset)
        self.logs = FailureLogs(self._client, live, self.watcher)
        self._blocked_drains = BlockedDrains(self._client, live, self.watcher)
        self._refused_pods = RefusedPods(self._client, live, self.watcher)
        self._blind: BlindSpell | None = None
        self._looked_at = time.time()
        live.listeners.append(self._see)

    @property
    def watch(self) -> Watch:
        return self.watcher.watch

    async def keep_up(self) -> None:
        loops = self._keep_looking(), self._keep_noting_losses()
        explainers = self.logs, self._refused_pods, self._blocked_drains
        await together([*loops, *(each.keep_up() for each in explainers)])

    def look(self, is_last: bool = False) -> None:
        now = time.time()
        if now - self._looked_at > _HELD_UP_SECONDS:
            self.watcher.tell(blind_spells=(BlindSpell(self._looked_at, HELD_UP, now),))
        self._note_loss()
        if is_last or not self.live.lost:
            self.watcher.look(self.live.cluster, now, self._client.clock_offset, is_last)
        self._looked_at = time.time()

    def awaited(self) -> list[Ref]:
        return self.watcher.awaited(time.time(), self._client.clock_offset)

    def end(self, ending: WatchEnding) -> Watch:
        self.look(is_last=True)
        self.live.listeners.remove(self._see)
        # The change may have brought Pods of a kind of workload that may not be read.
        unread = dict.fromkeys([*self.watch.unread, *_unread_that_matters(self.live.cluster)])
        self.watcher.tell(ending=ending, ended=time.time(), unread=tuple(unread))
        return self.watch

    def _see(self, item: object, deleted: bool) -> None:
        self.watcher.see(item, deleted, time.time())

    async def _keep_looking(self) -> None:
        while True:
            began = time.monotonic()
            self.look()
            await asyncio.sleep(min(_HELD_UP_SECONDS / 3, max(_LEAST_GAP, 10 * (time.monotonic() - began))))
            await self.live.next_change(_LONGEST_GAP - _LEAST_GAP)

    async def _keep_noting_losses(self) -> None:
        """A watch that is lost and found again between two looks has missed changes all the same."""
        while True:
            await self.live.next_change(None)
            self._note_loss()

    def _note_loss(self) -> None:
        if self.live.lost and not self._blind:
            since, error = self.live.lost
            silence = error.silence if isinstance(error, NoAnswer) else 0
            self._blind = BlindSpell(max(self.watch.began, since - silence), str(error))
            self.watcher.tell(blind_spells=(self._blind,))
        elif self._blind and not self.live.lost:
            self.watcher.tell(blind_spells=(replace(self._blind, ended=time.time()),))
            self._blind = None
