"""Follows the cluster for the whole length of a window, and notes in its record what happens there."""

import asyncio
import time

from cockpit.actions.maintenance.picturing import PictureTaker
from cockpit.actions.maintenance.progress import Progress
from cockpit.analysis.window.brakes import rollouts_under_way
from cockpit.analysis.window.outcome import new_unannounced_gaps
from cockpit.journal.observer import Observer
from cockpit.model.availability import Availability
from cockpit.model.pod import Pod
from cockpit.model.window import Phase
from cockpit.sources.live_cluster import LiveCluster

_LEAST_GAP, _LONGEST_GAP = 0.1, 0.5


class WindowObserver:
    def __init__(self, live: LiveCluster, progress: Progress) -> None:
        self._live, self._progress = live, progress
        self._news: list[Availability] = []
        self._observer = Observer(self._news.append, (*progress.window.workloads, *progress.window.services))
        self._picture_taker = PictureTaker(live.cluster)
        live.listeners.append(self._see_change)
        self.look()

    async def keep_looking(self) -> None:
        while True:
            began = time.monotonic()
            self.look()
            self._show_picture()
            await asyncio.sleep(max(_LEAST_GAP, 4 * (time.monotonic() - began)))
            await self._live.next_change(_LONGEST_GAP)

    def look(self, is_last: bool = False) -> None:
        if self._live.lost:
            self._progress.tell(went_stale=True)
        else:
            self._observer.see_cluster(self._live.cluster, time.time(), is_last)
            self._forget_mended_rollouts()
        news = self._news.copy()
        self._news.clear()
        if gaps := new_unannounced_gaps(self._progress.window, news):
            self._progress.tell(unannounced_gaps=(*self._progress.window.unannounced_gaps, *gaps))
        if news:
            self._progress.tell_workloads(news)
        # A kill must not make an outage forgotten.
        if any(each.is_down or each.ready < each.majority for each in news):
            self._progress.save()
        for step in self._progress.window.under_way:
            node = self._live.cluster.node(step.node)
            is_out = step.phase in (Phase.WORKING, Phase.RETURNING)
            if is_out and node and node.uid == step.uid and not node.cordoned:
                self._progress.save_step(step.node, uncordoned_early=True)

    def _forget_mended_rollouts(self) -> None:
        """A rollout that was stuck at the start is excused only until it ends. The next one is not."""
        if stuck := self._progress.window.stuck_before:
            rolling = {workload.ref for workload in rollouts_under_way(self._live.cluster)}
            self._progress.tell(stuck_before=tuple(ref for ref in stuck if ref in rolling))

    def _show_picture(self) -> None:
        cluster = None if self._live.lost else self._live.cluster
        if change := self._picture_taker.change(cluster, self._progress.window, time.time()):
            self._progress.show(picture=change)

    def _see_change(self, item: object, deleted: bool) -> None:
        if isinstance(item, Pod):
            self._observer.see_pod(item, deleted, time.time())
            self._picture_taker.see_pod(item, deleted, time.time())
