"""A running window's waits: each is bounded, says its reason, and keeps count of the Ready Pods meanwhile."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from inspect import isawaitable

from cockpit.actions.maintenance.progress import Progress
from cockpit.kube.retry import is_temporary
from cockpit.model.cluster import Cluster
from cockpit.model.errors import CockpitError, Refused
from cockpit.model.window import Awaited, Wait
from cockpit.present.words import window_run as words
from cockpit.sources.live_cluster import LiveCluster

Reasons = Callable[[Cluster], list[str] | Awaitable[list[str]]]  # none once the wait is over

_LEAST_GAP, _LONGEST_GAP = 0.05, 0.5
_MOST_REASONS = 12


class Waiting:
    def __init__(self, live: LiveCluster, progress: Progress) -> None:
        self._live, self._progress = live, progress

    async def until(
        self,
        awaited: Awaited,
        nodes: Sequence[str],
        reasons: Reasons,
        steady: float = 0,
        needs_cluster: bool = True,
    ) -> None:
        """`steady` is how long there must be no reason, where the cluster is slow to tell of one."""
        since, clear_since = time.time(), None
        timeout = 0 if awaited is Awaited.OPERATOR else self._progress.options.timeout
        while True:
            began, changes = time.time(), self._live.changes
            found = await self._ask(reasons, needs_cluster)
            clear_since = None if found else clear_since or began
            if clear_since and began - clear_since >= steady:
                self._progress.tell(wait=None)
                return
            if found:
                wait = Wait(awaited, tuple(nodes), since, tuple(words.at_most(found, _MOST_REASONS)))
                self._progress.tell(wait=wait)
                if timeout and began - since > timeout:
                    raise Refused(words.timed_out_text(wait, timeout))
            await asyncio.sleep(max(_LEAST_GAP, min(_LONGEST_GAP, time.time() - began)))
            if changes == self._live.changes:
                await self._live.next_change(_LONGEST_GAP)

    async def _ask(self, reasons: Reasons, needs_cluster: bool) -> list[str]:
        if needs_cluster and (lost := self._live.lost):
            return [words.out_of_reach_text(lost[1])]
        try:
            found = reasons(self._live.cluster)
            return await found if isawaitable(found) else found
        except CockpitError as error:
            if not is_temporary(error):
                raise
            return [words.out_of_reach_text(error)]
