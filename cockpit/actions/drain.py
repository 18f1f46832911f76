"""Drains a node through the Eviction API, and never by deleting."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from cockpit.actions.cordon import read_node, require_cordon_access, set_cordon
from cockpit.actions.ledger import Ledger
from cockpit.actions.plan import Emit, Plan, kubectl
from cockpit.analysis.drain import BLOCKED, EVICT, SKIP, WAIT, DrainOptions, DrainPlan, Fate, plan_drain
from cockpit.journal.events import Draining
from cockpit.kube.access import require_access
from cockpit.kube.client import ApiError, Client
from cockpit.kube.decode_pod import pod as decode_pod
from cockpit.kube.paths import path
from cockpit.kube.survey import survey
from cockpit.kube.watch import Changed, Deleted, Relisted, follow
from cockpit.model.errors import NotAllowed, Refused, Unreachable
from cockpit.model.pod import Pod
from cockpit.model.snapshot import Eviction
from cockpit.model.text import count, listing, span
from cockpit.model.workload import Ref
from cockpit.system.tasks import background, set_within, together

_RETRY_SECONDS = 2
_AT_ONCE = 16
_PASSING = (429, 502, 503, 504)  # refusals that a retry can outlast


async def _evict(client: Client, pod: Pod, dry_run: bool = False) -> None:
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    await client.create(
        path("Pod", pod.namespace, pod.name, "eviction"), body, dryRun="All" if dry_run else None
    )


def _blocker(error: ApiError) -> str:
    return error.causes.get("DisruptionBudget") or str(error)


async def preview(client: Client, node: str, options: DrainOptions) -> DrainPlan:
    """The plan, cross-checked with the server's own dry run. Changes nothing."""
    await read_node(client, node)
    seen = await survey(client, ["Node", "Pod", "PodDisruptionBudget"])
    plan = plan_drain(seen, node, options, time.time() + client.clock_offset)
    turns, unchecked = asyncio.Semaphore(_AT_ONCE), set()

    async def checked(fate: Fate) -> Fate:
        # The server can refuse for reasons that we cannot read, such as a webhook.
        if fate.verdict != EVICT:
            return fate
        try:
            async with turns:
                await _evict(client, fate.pod, dry_run=True)
        except ApiError as error:
            if error.code == 403 and "cannot create resource" in str(error):
                unchecked.add("the server's dry run (you may not create pods/eviction)")
            elif error.code not in (404, 409) and "NamespaceTerminating" not in error.causes:
                reason = f"{fate.reason}; but the server's dry run refuses: {_blocker(error)}"
                if error.code in _PASSING and "PodDisruptionBudget" not in seen.unseen:
                    return replace(fate, verdict=WAIT, reason=reason)
                return replace(fate, verdict=BLOCKED, reason=reason, fits=None, fit="")
        return fate

    fates = tuple(await together(map(checked, plan.fates)))
    partial = tuple(
        f"Partial sight: {why}, so this plan may miss Pods or budgets" for why in seen.unseen.values()
    )
    return replace(
        plan, fates=fates, warnings=partial + plan.warnings, not_checked=(*unchecked, *plan.not_checked)
    )


async def drain(client: Client, ledger: Ledger, node: str, options: DrainOptions) -> Plan:
    plan = await preview(client, node, options)
    flags = ["--force"] * options.force + ["--delete-emptydir-data"] * options.delete_emptydir_data
    command = kubectl(
        client, None, "drain", node, "--ignore-daemonsets", *flags, f"--timeout={options.timeout:g}s"
    )

    async def run(emit: Emit) -> str:
        _refuse_unless_flagged(plan, "Nothing was changed")
        await require_cordon_access(client, node)
        await require_access(client, "list", Ref("Pod", "", "", "v1"))
        for namespace in sorted({fate.pod.namespace for fate in plan.fates if fate.verdict != SKIP}):
            await require_access(client, "create", Ref("Pod", namespace, "", "v1"), "eviction")
        if not (await read_node(client, node)).cordoned:
            await set_cordon(client, ledger, node, True)
        # Pods may have arrived since the preview; after the cordon no more can.
        seen = await survey(client, ["Pod"], on_node=node)
        if seen.unseen:
            raise NotAllowed(f"{seen.unseen['Pod']}; nothing was evicted and {node} stays cordoned")
        final = plan_drain(seen, node, options, time.time())
        _refuse_unless_flagged(final, f"Nothing was evicted and {node} stays cordoned")
        pods = [fate.pod for fate in final.fates if fate.verdict != SKIP]
        return await _Evictions(client, node, pods, plan, emit).run(options.timeout)

    limit = f"Gives up after {span(options.timeout)}" if options.timeout else "Waits for ever"
    effect = f"Cordons it, then evicts its Pods: {plan.summary}. {limit}."
    return Plan(f"drain {node}", f"Node {node}", (effect,), command, run, plan.warnings, drain=plan)


def _refuse_unless_flagged(plan: DrainPlan, consequence: str) -> None:
    if held := [fate for fate in plan.fates if fate.needs_flag]:
        raise Refused(f"{listing(fate.pod.name for fate in held)}: {held[0].reason}. {consequence}.")


class _Evictions:
    def __init__(self, client: Client, node: str, pods: list[Pod], plan: DrainPlan, emit: Emit) -> None:
        # The server's answer to overlapping budgets does not name them.
        self._budgets = {
            fate.pod.uid: f"Its budgets: {', '.join(budget.name for budget in fate.budgets)}."
            for fate in plan.fates
            if len(fate.budgets) > 1
        }
        self._client, self._node, self._pods, self._emit = client, node, pods, emit
        self._states = {pod.uid: Eviction(f"{pod.namespace}/{pod.name}", "evicting") for pod in pods}
        self._gone = {pod.uid: asyncio.Event() for pod in pods}
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._failed = False  # the node cannot be emptied, so no more Pods are disturbed

    async def run(self, timeout: float) -> str:
        self._emit(Draining(tuple(self._states.values())))
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout or None), background() as tasks:
                tasks.start(self._watch())
                await together(map(self._remove, self._pods))
        if left := [state for state in self._states.values() if state.state != "gone"]:
            first = min(left, key=lambda state: (state.state != "failed", not state.detail))
            raise Refused(
                f"{count(len(left), 'Pod')} did not leave, and {self._node} stays cordoned. "
                f"{first.pod} is {first.state}. {first.detail}".strip()
            )
        return f"{self._node} drained of {count(len(self._pods), 'Pod')}; it stays cordoned"

    def _mark(self, uid: str, state: str, detail: str = "") -> None:
        before = self._states[uid]
        if before.state != "gone" and (before.state, before.detail) != (state, detail):
            self._states[uid] = Eviction(before.pod, state, detail)
            self._emit(Draining(tuple(self._states.values())))
        if state == "gone":
            self._gone[uid].set()

    async def _watch(self) -> None:
        async for event in follow(
            self._client, path("Pod"), decode_pod, fieldSelector=f"spec.nodeName={self._node}"
        ):
            match event:
                case Relisted(pods):
                    for uid in self._states.keys() - {pod.uid for pod in pods}:
                        self._mark(uid, "gone")
                case Deleted(pod) if pod.uid in self._states:
                    self._mark(pod.uid, "gone")
                case Changed(pod) if pod.uid in self._states and pod.terminating:
                    self._mark(pod.uid, "terminating")

    async def _remove(self, pod: Pod) -> None:
        gone = self._gone[pod.uid]
        while not gone.is_set():
            try:
                async with self._turns:
                    if self._failed:
                        return None
                    # The server spends the budget before it checks the UID, so check it here first.
                    raw = await self._client.find(path("Pod", pod.namespace, pod.name))
                    if raw is None or raw["metadata"]["uid"] != pod.uid:
                        return self._mark(pod.uid, "gone")
                    if not raw["metadata"].get("deletionTimestamp"):
                        await _evict(self._client, pod)
                self._mark(pod.uid, "terminating")
                await gone.wait()
            except Unreachable as error:
                self._mark(pod.uid, "waiting", str(error))
            except ApiError as error:
                if error.code not in (404, 409, *_PASSING) and "NamespaceTerminating" not in error.causes:
                    self._failed = True
                    return self._mark(pod.uid, "failed", f"{error} {self._budgets.get(pod.uid, '')}".strip())
                self._mark(pod.uid, "waiting", _blocker(error))
            await set_within(gone, _RETRY_SECONDS)
        return None
