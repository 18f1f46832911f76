"""Waits for the extra replicas of --fix, and notices at once if another tool takes one away."""

import asyncio
from collections.abc import Sequence

from cockpit.actions.maintenance.gate import Gate, Turn
from cockpit.actions.maintenance.ledger import read_altered, surge_alterations
from cockpit.analysis.disruption.serving import members, ready_count
from cockpit.analysis.window.obstacles import Obstacle
from cockpit.analysis.window.progress import Shortfall, shortfall
from cockpit.analysis.window.surge import Surge
from cockpit.kube.retry import is_temporary
from cockpit.model.errors import CockpitError, Refused
from cockpit.model.window import Awaited
from cockpit.model.workload import Ref
from cockpit.present.words import window_run as words

_REVERT_GAP = 1


class ExtraReplicasReady(Gate):
    awaited = Awaited.EXTRA_REPLICA

    def __init__(self, turn: Turn, workloads: Sequence[Ref]) -> None:
        super().__init__(turn)
        before = {each.workload: each.ready_before for step in turn.steps for each in step.touched}
        self._wanted = {workload: before[workload] + 1 for workload in workloads}

    async def obstacles(self) -> Sequence[Obstacle]:
        cluster, found = self.turn.live.cluster, []
        for workload, wanted in self._wanted.items():
            if (ready := ready_count(cluster, workload)) < wanted:
                found.append(shortfall(cluster, workload, wanted) or Shortfall(workload, ready, wanted))
        return found


async def stop_if_reverted(turn: Turn, surge: Surge) -> None:
    """Raises Refused if the raised value is put back while the workload still has a Pod to move."""
    target = surge_alterations(surge)[0].target
    while any(
        pod.active and pod.node in turn.nodes for pod in members(turn.live.cluster, surge.workload.ref)
    ):
        # After a resume, the ledger has the original values, and the plan's may be our own.
        raised = next(each for each in turn.progress.window.altered if each.target == target)
        try:
            raw = await read_altered(turn.client, raised)
        except CockpitError as error:
            if not is_temporary(error):
                raise
        else:
            if raw and any(raw["spec"].get(name, 1) < value for name, value in raised.after.items()):
                raise Refused(words.reverted_text(surge, target))
        await asyncio.sleep(_REVERT_GAP)
