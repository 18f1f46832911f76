"""The one evictor, for a drain and a window. It retries what waiting can help, until the Pods are gone."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from cockpit.actions.maintenance.refusals import BUDGET_CAUSE, Refusals, is_overlap, refusal_text
from cockpit.actions.maintenance.replacement_watch import ReplacementWatch
from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.disruption.operators import mover_in, refusal_passes
from cockpit.analysis.disruption.serving import stays_on_node
from cockpit.analysis.eviction import Basis
from cockpit.decode.pods import pod as decode_pod
from cockpit.kinds import workload_ref
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.retry import BUSY
from cockpit.kube.watch import Deleted, Relisted, Updated, follow
from cockpit.model.errors import ApiError, Unreachable
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.pod import Pod
from cockpit.present.words.drain import finalizer_text, fix_text
from cockpit.present.words.drain_progress import (
    NODE_IS_DOWN,
    behind_text,
    failure_text,
    hold_text,
)
from cockpit.present.words.operators import moving_text, overlap_text
from cockpit.present.words.sentences import sentence
from cockpit.system.tasks import background, set_within, together

_EXPLAIN_SECONDS = 1
_HELD_SECONDS = 0.5
_RETURN_SECONDS = 3  # An owner and the scheduler take less than this to put a replacement back on the node.
AT_ONCE = 16


async def evict(client: Client, pod: Pod, dry_run: bool = False) -> None:
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    await client.create(
        path("Pod", pod.namespace, pod.name, "eviction"), body, dryRun="All" if dry_run else None
    )


class EvictionPolicy:
    """As it stands it is kubectl's: every Pod goes as soon as the API server lets it."""

    at_once = AT_ONCE
    retry_seconds: float = 2

    async def reason_to_stay(self, pod: Pod) -> str:
        """Is asked just before each try. It returns an empty string if the Pod may go now."""
        return ""

    def note_eviction(self, pod: Pod) -> None:
        """Is called once the API server has accepted the eviction, or an operator has begun a move."""

    def leaves_in_place(self, pod: Pod) -> bool:
        """True for a Pod that has finished, and that counts as gone without being evicted."""
        return False


class Evictor:
    def __init__(
        self,
        client: Client,
        pods: list[Pod],
        plan: DrainPlan,
        tell: Callable[[tuple[Eviction, ...]], None],
        policy: EvictionPolicy,
    ) -> None:
        """`tell` is given the state of all the Pods whenever one of them changes."""
        self._client, self._pods, self._tell, self._policy = client, pods, tell, policy
        self._plan, self._planned = plan, {planned.pod.uid: planned for planned in plan.pods}
        self._states = {
            pod.uid: Eviction(
                f"{pod.namespace}/{pod.name}", EvictionState.EVICTING, workload=workload_ref(pod)
            )
            for pod in pods
        }
        self._gone = {pod.uid: asyncio.Event() for pod in pods}
        self._turns = asyncio.Semaphore(policy.at_once)
        self._failed = False  # the node cannot be emptied, so no more Pods are disturbed
        self._may_return = any(planned.may_return for planned in plan.pods)
        self._returned = asyncio.Event()
        self._refused: dict[str, ApiError] = {}  # by uid, those that a budget refused at their last try
        self._refusal_came = asyncio.Event()
        self._moving: set[str] = set()  # An operator is moving the Pods with these UIDs.

    @property
    def evictions(self) -> tuple[Eviction, ...]:
        return tuple(self._states.values())

    async def run(self) -> None:
        """Returns once every Pod has gone, or one can never go and the evicted ones have gone."""
        self._tell(self.evictions)
        async with background() as tasks:
            for node in {pod.node for pod in self._pods}:
                tasks.start(self._watch(node))
            tasks.start(self._explain_refusals())
            for pod in (pod for pod in self._plan.first if pod.uid in self._states):
                await self._remove_before_the_rest(pod)
            await together(map(self._remove, self._pods))
            if self._may_return and not self._failed:
                await set_within(self._returned, _RETURN_SECONDS)

    def is_newcomer(self, pod: Pod) -> bool:
        if self._plan.only_namespace not in ("", pod.namespace):
            return False
        return pod.active and pod.uid not in self._states and not stays_on_node(pod)

    def _see(self, pod: Pod) -> None:
        if self.is_newcomer(pod):
            self._returned.set()
        elif pod.uid in self._states and pod.terminating:
            # Once its containers have ended it is off the node, whatever still holds its record.
            if pod.finished and pod.finalizers:
                self._mark(pod.uid, EvictionState.GONE, finalizer_text(pod))
            else:
                self._mark_terminating(pod.uid, pod)

    def _mark_terminating(self, uid: str, pod: Pod) -> None:
        planned = self._planned.get(uid)
        if planned and planned.stays_terminating:
            self._mark(uid, EvictionState.TERMINATING, NODE_IS_DOWN, blocked=True)
        else:
            held = planned is not None and planned.basis is Basis.HELD_BY_FINALIZER and bool(pod.finalizers)
            self._mark(uid, EvictionState.TERMINATING, finalizer_text(pod), blocked=held)

    def _mark(self, uid: str, state: EvictionState, why: str = "", blocked: bool = False) -> None:
        self._refused.pop(uid, None)
        if self._set(uid, state, why, blocked):
            self._tell(self.evictions)
        if state == EvictionState.GONE:
            self._gone[uid].set()

    def _set(self, uid: str, state: EvictionState, why: str, blocked: bool) -> bool:
        """Returns True if the Pod's state has changed."""
        before, planned = self._states[uid], self._planned.get(uid)
        if before.state is EvictionState.GONE and state is not EvictionState.GONE:
            return False
        stuck = blocked or state is EvictionState.FAILED
        fix = fix_text(self._plan, planned) if planned and stuck else ""
        self._states[uid] = replace(before, state=state, detail=sentence(why), blocked=blocked, fix=fix)
        return self._states[uid] != before

    async def _explain_refusals(self) -> None:
        """Explains all the refusals together, because many Pods share a budget."""
        refusals = Refusals(self._client, self._plan)
        while True:
            await self._refusal_came.wait()
            self._refusal_came.clear()
            began, asked = time.monotonic(), [pod for pod in self._pods if pod.uid in self._refused]
            holds, news = await refusals.holds(asked), False
            for uid in (pod.uid for pod in asked if pod.uid in self._refused):
                why = hold_text(holds[uid]) if uid in holds else refusal_text(self._refused[uid])
                news |= self._set(uid, EvictionState.WAITING, why, refusals.is_blocked(uid))
            if news:
                self._tell(self.evictions)
            await asyncio.sleep(max(_EXPLAIN_SECONDS, 3 * (time.monotonic() - began)))

    async def _watch(self, node: str) -> None:
        here = {pod.uid for pod in self._pods if pod.node == node}
        async for event in follow(
            self._client, path("Pod"), decode_pod, fieldSelector=f"spec.nodeName={node}"
        ):
            match event:
                case Relisted(pods):
                    for uid in here - {pod.uid for pod in pods}:
                        self._mark(uid, EvictionState.GONE)
                    for pod in pods:
                        self._see(pod)
                case Deleted(pod) if pod.uid in self._states:
                    self._mark(pod.uid, EvictionState.GONE)
                case Updated(pod):
                    self._see(pod)

    async def _remove_before_the_rest(self, first: Pod) -> None:
        if self._failed:
            return
        untouched = (EvictionState.EVICTING, EvictionState.WAITING)
        self._mark(first.uid, EvictionState.EVICTING)
        for uid in [uid for uid, now in self._states.items() if now.state in untouched and uid != first.uid]:
            self._set(uid, EvictionState.WAITING, behind_text(first), False)
        self._tell(self.evictions)
        replacement = ReplacementWatch(self._client, first)
        async with background() as tasks:
            tasks.start(replacement.run())
            await replacement.begun.wait()
            await self._remove(first)
            if not self._failed:
                await replacement.placed.wait()

    async def _remove(self, pod: Pod) -> None:
        gone = self._gone[pod.uid]
        while not (gone.is_set() or self._failed):
            pause = self._policy.retry_seconds
            try:
                async with self._turns:
                    is_leaving = await self._try_to_evict(pod)
                if is_leaving:
                    await gone.wait()
                pause = _HELD_SECONDS
            except Unreachable as error:
                self._mark(pod.uid, EvictionState.WAITING, f"the eviction will be tried again: {error}")
            except ApiError as error:
                self._take_refusal(pod, error)
            if not self._failed:
                await set_within(gone, pause)

    async def _try_to_evict(self, pod: Pod) -> bool:
        """Returns True if the Pod has gone or is terminating, and False if we have let it stay."""
        # The server spends the budget before it checks the UID, so check it here first.
        raw = await self._client.find(path("Pod", pod.namespace, pod.name))
        if raw is None or raw["metadata"]["uid"] != pod.uid:
            self._mark(pod.uid, EvictionState.GONE)
            return True
        fresh = decode_pod(raw)
        if self._policy.leaves_in_place(fresh):
            self._mark(pod.uid, EvictionState.GONE)
            return True
        if not fresh.terminating:
            if pod.uid not in self._moving and (reason := await self._policy.reason_to_stay(fresh)):
                self._mark(pod.uid, EvictionState.WAITING, reason)
                return False
            if self._failed:  # This is checked last, because another eviction may have failed while we read.
                return False
            await evict(self._client, pod)
            if pod.uid not in self._moving:
                self._policy.note_eviction(pod)
        self._mark_terminating(pod.uid, fresh)
        return True

    def _take_refusal(self, pod: Pod, error: ApiError) -> None:
        uid, planned = pod.uid, self._planned.get(pod.uid)
        passes = error.code in (404, 409, *BUSY) or "NamespaceTerminating" in error.causes
        if mover := mover_in(str(error)):
            if uid not in self._moving:
                self._moving.add(uid)
                self._policy.note_eviction(pod)
            self._mark(uid, EvictionState.WAITING, moving_text(mover))
        elif is_overlap(error) and planned and (keeper := planned.keeper):
            self._mark(uid, EvictionState.WAITING, overlap_text(keeper))
        elif not refusal_passes(str(error), passes):
            self._failed = True
            self._mark(uid, EvictionState.FAILED, failure_text(error, planned.budgets if planned else ()))
        elif BUDGET_CAUSE in error.causes:
            self._refused[uid] = error
            self._refusal_came.set()
        else:
            self._mark(uid, EvictionState.WAITING, f"the API server refuses the eviction for now: {error}")
