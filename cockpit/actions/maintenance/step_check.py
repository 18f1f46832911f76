"""The gate before each step: planned afresh, the step must be no worse than what the user agreed to."""

import time
from collections.abc import Collection, Sequence

from cockpit.actions.maintenance.checking import recheck
from cockpit.actions.maintenance.gate import Gate, Turn
from cockpit.analysis.window.brakes import brakes, rollouts_under_way
from cockpit.analysis.window.consent import PlanDoubt, Uncertain, doubts_of
from cockpit.analysis.window.obstacles import (
    ClusterOutOfReach,
    NewDoubt,
    Obstacle,
    OtherNodeFell,
    StepRefused,
    UnlistedSurge,
)
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.progress import has_starting_pod
from cockpit.model.errors import Refused
from cockpit.model.window import Awaited, GateState
from cockpit.present.words import gates as words

_PASSING_SECONDS = 10  # For this long, a worse plan may prove to be a passing state.
_CHECK_GAP = 1


async def plan_afresh(turn: Turn) -> WindowPlan:
    ours = [node for node in turn.nodes if turn.progress.window.has_cordoned(node)]
    return await recheck(turn.client, turn.nodes, turn.progress.options.rules, ours)


class StepIsAsAgreed(Gate):
    def __init__(
        self, turn: Turn, were_ready: Collection[str], awaits_new_node: bool, whatever_the_plan: bool
    ) -> None:
        """`were_ready` are the nodes that were Ready when this run of the window began."""
        super().__init__(turn)
        self.awaited = Awaited.NEW_NODE if awaits_new_node else Awaited.CHECK
        self._were_ready, self._whatever_the_plan = were_ready, whatever_the_plan
        self.check: WindowPlan | None = None  # This is the latest plan of the step.
        self._checked_at = 0.0
        self._hopeful_until = 0.0  # So far into the wait, the cluster could still be expected to improve.

    async def obstacles(self) -> Sequence[Obstacle]:
        if self.check is None or time.time() - self._checked_at >= _CHECK_GAP:
            self.check = await plan_afresh(self.turn)
            self._checked_at = time.time()
        progress = self.turn.progress
        out = {step.node for step in progress.window.under_way}
        found: list[Obstacle] = [
            OtherNodeFell(node.name)
            for node in self.turn.live.cluster.nodes
            if not node.ready and node.name in self._were_ready and node.name not in out
        ]
        if not self._whatever_the_plan:
            found += self._objections(self.check)
        return found + [UnlistedSurge(ref) for ref in self.check.surges if ref not in progress.agreed_surges]

    def _objections(self, check: WindowPlan) -> list[Obstacle]:
        if not check.may_start:
            return [StepRefused(check)]
        # Work that failed may well have left its node down, and it is run again to mend that.
        expected = [PlanDoubt(Uncertain.NODE, step.node) for step in self.turn.steps if step.work_began]
        agreed = {*self.turn.progress.agreed_doubts, *expected}
        return [NewDoubt(doubt, check) for doubt in doubts_of(check, check.steps[0]) if doubt not in agreed]

    def give_up_if_due(self, state: GateState, found: list[Obstacle], waited: float) -> None:
        if any(isinstance(each, ClusterOutOfReach) for each in found):
            self._hopeful_until = waited
            super().give_up_if_due(state, found, waited)
        elif self._may_mend_itself():
            self._hopeful_until = waited
        timeout = self.turn.progress.options.timeout
        if waited - self._hopeful_until > _PASSING_SECONDS or (timeout and waited > timeout):
            # The user is told of these doubts now, and so agrees to them by resuming.
            self.turn.progress.agree_to([each.doubt for each in found if isinstance(each, NewDoubt)])
            raise Refused(words.worse_text(state.nodes, found))

    def _may_mend_itself(self) -> bool:
        """True if a deleted node's successor is awaited, or Pods that we moved before a stop are starting."""
        cluster, now = self.turn.live.cluster, self.turn.cluster_time
        touched = (each.workload for step in self.turn.steps for each in step.touched)
        window = self.turn.progress.window
        if brakes(cluster, window, now) or any(
            w.ref not in window.stuck_before for w in rollouts_under_way(cluster)
        ):
            return True  # Someone else's release, or the trouble that it has caused, may be over soon.
        return self.awaited is Awaited.NEW_NODE or any(has_starting_pod(cluster, ref, now) for ref in touched)
