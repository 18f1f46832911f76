"""Drains a node through the Eviction API, and never by deleting."""

import asyncio
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from cockpit.actions.cordon import require_cordon_access, set_cordon
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.evictor import AT_ONCE, EvictionPolicy, Evictor, evict
from cockpit.actions.maintenance.refusals import BUDGET_CAUSE, is_overlap, refusal_text
from cockpit.actions.plan import Emit, Plan, kubectl
from cockpit.analysis.disruption.drain import DrainPlan, hooks_see_evictions, plan_drain
from cockpit.analysis.disruption.operators import keeper_of_all, may_move_live, refusal_passes
from cockpit.analysis.disruption.pod_plan import (
    NO_ANSWER,
    DrainFlag,
    DrainOptions,
    EvictionRefusal,
    PodPlan,
    Verdict,
    first_answers,
)
from cockpit.analysis.eviction import Budgets
from cockpit.decode.saved.messages import LEFT_OUT
from cockpit.journal.events import Draining
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.lists import read, read_node
from cockpit.kube.retry import BUSY
from cockpit.model.action import Action, Verb
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, NotAllowed, Refused
from cockpit.model.history import EvictionState
from cockpit.model.pod import Pod
from cockpit.model.text import listing
from cockpit.model.workload import Ref
from cockpit.present.words import drain_previews
from cockpit.present.words.access import unread_text
from cockpit.present.words.drain import reason_clauses
from cockpit.present.words.drain_progress import came_back_text, drained_text, not_drained_text
from cockpit.sources.drain import read_for_drain
from cockpit.sources.outage_names import require_known_outages
from cockpit.sources.reader import Selection, read_cluster
from cockpit.system.tasks import in_thread, together


async def preview(client: Client, node: str, options: DrainOptions) -> DrainPlan:
    """Returns the plan, checked against the server's own dry run. It changes nothing."""
    await read_node(client, node)
    cluster, now = await read_for_drain(client, node), time.time() + client.clock_offset
    await require_known_outages(client, cluster, options.allowed_outages)
    cluster = _within_scope(cluster, node, options)
    first = first_answers(cluster, node, options, Budgets(cluster, now)).values()
    going = [planned.pod for planned in first if planned.verdict is Verdict.EVICT]
    refusals, forbidden = await dry_run_evictions(client, cluster, going)
    if hooks_see_evictions(cluster):  # a hook answers before the budget does, so waiting may not help
        waiting = [planned.pod for planned in first if planned.verdict is Verdict.WAIT]
        by_hooks, unasked = await dry_run_evictions(client, cluster, waiting, budgets_too=False)
        refusals, forbidden = refusals | by_hooks, forbidden or unasked
    plan = await in_thread(lambda: plan_drain(cluster, node, options, now, refusals, forbidden))
    return replace(plan, flags=tuple(client.flags))


async def dry_run_evictions(
    client: Client, cluster: Cluster, pods: Iterable[Pod], budgets_too: bool = True
) -> tuple[dict[str, EvictionRefusal], bool]:
    """The server can refuse for reasons that we cannot read, such as a webhook.

    Returns its refusals by the Pod's uid, and whether we may not even ask.
    """
    turns, forbidden = asyncio.Semaphore(AT_ONCE), False
    refusals: dict[str, EvictionRefusal] = {}

    async def check(pod: Pod) -> None:
        nonlocal forbidden
        try:
            async with turns:
                await evict(client, pod, dry_run=True)
        except ApiError as error:
            if error.not_in_files or (error.code == 403 and "cannot create resource" in str(error)):
                forbidden = True
            elif BUDGET_CAUSE in error.causes and not budgets_too:
                return
            elif is_overlap(error) and keeper_of_all(cluster.budgets_of(pod), pod):
                pass  # The plan waits for that operator.
            elif may_move_live(pod) and error.code == 429 and LEFT_OUT in str(error):
                refusals[pod.uid] = NO_ANSWER  # A snapshot does not keep the webhook's reason.
            elif error.code not in (404, 409) and "NamespaceTerminating" not in error.causes:
                passing = error.code in BUSY and "PodDisruptionBudget" not in cluster.unread
                refusals[pod.uid] = EvictionRefusal(refusal_text(error), refusal_passes(str(error), passing))

    await together(map(check, pods))
    return refusals, forbidden


async def drain(client: Client, changed_nodes: ChangedNodeList, node: str, options: DrainOptions) -> Plan:
    plan = await preview(client, node, options)

    async def run(emit: Emit) -> str:
        _refuse_unless_flagged(plan.pods, "Nothing was changed")
        await require_cordon_access(client, node)
        await require_access(client, "list", Ref("Pod", "", "", "v1"))
        for namespace in sorted({pod.namespace for pod in _leaving(plan.pods)}):
            await require_access(client, "create", Ref("Pod", namespace, "", "v1"), "eviction")
        if not (await read_node(client, node)).cordoned:
            await set_cordon(client, changed_nodes, node, True)
        # Pods may have arrived since the preview; after the cordon only those that tolerate it can.
        cluster = await read_cluster(client, Selection(("Pod",), node=node))
        if unread := cluster.unread.get("Pod"):
            raise NotAllowed(f"{unread_text(unread)}, so nothing was evicted. {node} stays cordoned.")
        cluster = _within_scope(cluster, node, options)
        final = first_answers(cluster, node, options, Budgets(cluster, time.time())).values()
        _refuse_unless_flagged(final, f"Nothing was evicted, and {node} stays cordoned")
        return await empty_node(client, _leaving(final), plan, emit, options.timeout)

    words = ["drain", node, "--ignore-daemonsets", *options.flags, f"--timeout={options.timeout:g}s"]
    command = kubectl(client, None, *words)
    if plan.first:  # kubectl keeps no order
        command = shlex.join(["cockpit", *words, DrainFlag.ORDERED, *client.flags])
    return Plan.of(
        drain_previews.drain(plan, options.timeout, await read_node(client, node)),
        Action(Verb.DRAIN, node=node),
        run,
        command=command,
        maintain_command=shlex.join(["cockpit", "maintain", node, *options.flags, *client.flags]),
    )


async def empty_node(client: Client, pods: list[Pod], plan: DrainPlan, emit: Emit, timeout: float) -> str:
    """Evicts the Pods as kubectl would. It returns the outcome, or raises Refused if any is left."""
    evictor = Evictor(client, pods, plan, lambda evictions: emit(Draining(evictions)), EvictionPolicy())
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout or None):
            await evictor.run()
    if left := [each for each in evictor.evictions if each.state is not EvictionState.GONE]:
        raise Refused(not_drained_text(plan.node, left))
    there = await read(client, "Pod", fieldSelector=f"spec.nodeName={plan.node}")
    if returned := [pod for pod in there if evictor.is_newcomer(pod)]:
        raise Refused(came_back_text(plan.node, returned))
    return drained_text(plan.node, evictor.evictions)


def _within_scope(cluster: Cluster, node: str, options: DrainOptions) -> Cluster:
    if not options.only_namespace:
        return cluster
    return cluster.with_pods(
        [pod for pod in cluster.pods.on_node(node) if pod.namespace != options.only_namespace]
    )


def _leaving(plans: Iterable[PodPlan]) -> list[Pod]:
    return [planned.pod for planned in plans if planned.verdict is not Verdict.SKIP]


def _refuse_unless_flagged(plans: Iterable[PodPlan], consequence: str) -> None:
    if held := [planned for planned in plans if planned.missing_flags]:
        reasons = []
        for flags in dict.fromkeys(planned.missing_flags for planned in held):
            alike = [planned for planned in held if planned.missing_flags == flags]
            names = listing(f"{planned.pod.namespace}/{planned.pod.name}" for planned in alike)
            reasons.append(f"{names} cannot be evicted: {'; '.join(reason_clauses(alike[0], len(alike)))}.")
        raise Refused(f"{' '.join(reasons)} {consequence}.")
