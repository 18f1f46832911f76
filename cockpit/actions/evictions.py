"""Evicts a node's Pods, retrying what waiting can help, until they are gone."""

import asyncio
from contextlib import suppress

from cockpit.actions.plan import Emit
from cockpit.analysis.drain import DrainPlan
from cockpit.analysis.drain_run import stays_on_node
from cockpit.decode.pods import pod as decode_pod
from cockpit.journal.events import Draining
from cockpit.kube.client import Client
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.kube.watch import Changed, Deleted, Relisted, follow
from cockpit.model.errors import ApiError, Refused, Unreachable
from cockpit.model.history import Eviction, EvictionState
from cockpit.model.pod import Pod
from cockpit.present.words.drain import came_back_text, drained_text, finalizer_text, not_drained_text
from cockpit.system.tasks import background, set_within, together

_RETRY_SECONDS = 2
_RETURN_SECONDS = 3  # for an owner and the scheduler to put a replacement back on the node
AT_ONCE = 16
PASSING = (429, 502, 503, 504)  # refusals that a retry can outlast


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


def blocker(error: ApiError) -> str:
    return error.causes.get("DisruptionBudget") or str(error)


class Evictions:
    def __init__(self, client: Client, node: str, pods: list[Pod], plan: DrainPlan, emit: Emit) -> None:
        # The server's answer to overlapping budgets does not name them.
        self._budgets = {
            planned.pod.uid: f"Its budgets: {', '.join(budget.name for budget in planned.budgets)}."
            for planned in plan.pods
            if len(planned.budgets) > 1
        }
        self._client, self._node, self._pods, self._emit = client, node, pods, emit
        self._states = {
            pod.uid: Eviction(f"{pod.namespace}/{pod.name}", EvictionState.EVICTING) for pod in pods
        }
        self._gone = {pod.uid: asyncio.Event() for pod in pods}
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._failed = False  # the node cannot be emptied, so no more Pods are disturbed
        self._may_return = any(planned.may_return for planned in plan.pods)
        self._returned = asyncio.Event()

    async def run(self, timeout: float) -> str:
        self._emit(Draining(tuple(self._states.values())))
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout or None), background() as tasks:
                tasks.start(self._watch())
                await together(map(self._remove, self._pods))
                if self._may_return and not self._failed:
                    await set_within(self._returned, _RETURN_SECONDS)
        if left := [state for state in self._states.values() if state.state != EvictionState.GONE]:
            raise Refused(not_drained_text(self._node, left))
        there = await read(self._client, "Pod", fieldSelector=f"spec.nodeName={self._node}")
        if returned := [pod for pod in there if self._is_newcomer(pod)]:
            raise Refused(came_back_text(self._node, returned))
        return drained_text(self._node, list(self._states.values()))

    def _is_newcomer(self, pod: Pod) -> bool:
        return pod.active and pod.uid not in self._states and not stays_on_node(pod)

    def _see(self, pod: Pod) -> None:
        if self._is_newcomer(pod):
            self._returned.set()
        elif pod.uid in self._states and pod.terminating:
            # Once its containers have ended it is off the node, whatever still holds its record.
            ended = pod.finished and pod.finalizers
            self._mark(
                pod.uid, EvictionState.GONE if ended else EvictionState.TERMINATING, finalizer_text(pod)
            )

    def _mark(self, uid: str, state: EvictionState, detail: str = "") -> None:
        before = self._states[uid]
        moves_on = before.state != EvictionState.GONE or state == EvictionState.GONE
        if moves_on and (before.state, before.detail) != (state, detail):
            self._states[uid] = Eviction(before.pod, state, detail)
            self._emit(Draining(tuple(self._states.values())))
        if state == EvictionState.GONE:
            self._gone[uid].set()

    async def _watch(self) -> None:
        async for event in follow(
            self._client, path("Pod"), decode_pod, fieldSelector=f"spec.nodeName={self._node}"
        ):
            match event:
                case Relisted(pods):
                    for uid in self._states.keys() - {pod.uid for pod in pods}:
                        self._mark(uid, EvictionState.GONE)
                    for pod in pods:
                        self._see(pod)
                case Deleted(pod) if pod.uid in self._states:
                    self._mark(pod.uid, EvictionState.GONE)
                case Changed(pod):
                    self._see(pod)

    async def _remove(self, pod: Pod) -> None:
        gone = self._gone[pod.uid]
        while not (gone.is_set() or self._failed):
            try:
                async with self._turns:
                    # The server spends the budget before it checks the UID, so check it here first.
                    raw = await self._client.find(path("Pod", pod.namespace, pod.name))
                    if raw is None or raw["metadata"]["uid"] != pod.uid:
                        return self._mark(pod.uid, EvictionState.GONE)
                    if self._failed:  # checked last: another may have failed while we read
                        return None
                    if not raw["metadata"].get("deletionTimestamp"):
                        await evict(self._client, pod)
                self._mark(pod.uid, EvictionState.TERMINATING, finalizer_text(decode_pod(raw)))
                await gone.wait()
            except Unreachable as error:
                self._mark(pod.uid, EvictionState.WAITING, str(error))
            except ApiError as error:
                if error.code not in (404, 409, *PASSING) and "NamespaceTerminating" not in error.causes:
                    self._failed = True
                    return self._mark(
                        pod.uid, EvictionState.FAILED, f"{error} {self._budgets.get(pod.uid, '')}".strip()
                    )
                self._mark(pod.uid, EvictionState.WAITING, blocker(error))
            await set_within(gone, _RETRY_SECONDS)
        return None
