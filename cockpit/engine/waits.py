"""Waits for the outcome of a write: a rollout, or a node that is stopped or started."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import is_not

from cockpit.analysis.rollout import rollout
from cockpit.analysis.rollout_end import RolloutEnd, rollout_end
from cockpit.analysis.stopwatch import has_run_its_course
from cockpit.engine.live import LiveEngine
from cockpit.model.errors import CockpitError, Unreachable
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import span

_BASELINE_SECONDS = 2
FOLLOW_SECONDS = 900
RETURN_SECONDS = 120


async def rollout_outcome(engine: LiveEngine, timeout: float, tell: Callable[[Snapshot], None]) -> RolloutEnd:
    """Waits until the followed workload's rollout ends. A `timeout` of zero waits for ever."""
    await engine.catch_up()
    deadline, since, progress = time.monotonic() + (timeout or math.inf), time.monotonic(), None
    while True:
        left = max(0, deadline - time.monotonic()) if timeout else None
        if not await engine.until(lambda seen: seen.sources.stale_since is None, left):
            raise Unreachable(f"the change was made, but the data is stale after {span(timeout)}")
        tell(snapshot := engine.snapshot)
        state, now = rollout(snapshot, engine.now()), time.monotonic()
        if state.progress != progress:
            since, progress = now, state.progress
        workload, history = snapshot.objects.workload, snapshot.history
        scaled_by = history.scalings[-1].by if history.scalings else ""
        if end := rollout_end(workload, state, now - since, now > deadline, history.change, scaled_by):
            return end
        await engine.until(partial(is_not, snapshot), 1)


async def baseline(engine: LiveEngine) -> None:
    def taken(snapshot: Snapshot) -> bool:
        tally = snapshot.traffic.tally
        return bool(tally and tally.plain.requests and snapshot.at - tally.started >= _BASELINE_SECONDS)

    if not await engine.until(taken, 15):
        raise Unreachable("the prober counted no request, so the node was not stopped")


async def stopped_node_outcome(
    engine: LiveEngine, restart_after: float | None, tell: Callable[[Snapshot], None]
) -> bool:
    """Waits until the latest node test ends. Returns False if it has not ended in time."""

    def over(snapshot: Snapshot) -> bool:
        tell(snapshot)
        test = snapshot.traffic.node_tests[-1]
        if test.back is not None:
            return True
        return engine.restart_failure is not None if restart_after else has_run_its_course(test)

    return await engine.until(over, restart_after + RETURN_SECONDS if restart_after else FOLLOW_SECONDS)


async def node_return(engine: LiveEngine, node: str, since: float) -> bool:
    while engine.now() - since <= RETURN_SECONDS:
        with suppress(CockpitError):  # the API server may itself be starting
            if await engine.read.node_heard_since(node, since):
                return True
        await asyncio.sleep(0.25)
    return False
