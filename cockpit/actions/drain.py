"""Drains a node through the Eviction API, and never by deleting."""

import asyncio
import time
from dataclasses import replace

from cockpit.actions.changed_nodes import ChangedNodeList
from cockpit.actions.cordon import require_cordon_access, set_cordon
from cockpit.actions.evictions import AT_ONCE, PASSING, Evictions, blocker, evict
from cockpit.actions.plan import Emit, Plan, kubectl
from cockpit.analysis.drain import DrainOptions, DrainPlan, PodPlan, Verdict, plan_drain
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.lists import read_node
from cockpit.model.action import Action, Verb
from cockpit.model.errors import ApiError, NotAllowed, Refused
from cockpit.model.pod import Pod
from cockpit.model.text import listing
from cockpit.model.workload import Ref
from cockpit.present.words import drain_previews
from cockpit.present.words.access import unread_text
from cockpit.present.words.drain import reason_text
from cockpit.sources import Selection
from cockpit.sources.api_server import ApiServer
from cockpit.system.tasks import together

_READS = Selection(("Node", "Pod", "PodDisruptionBudget"))


async def preview(client: Client, node: str, options: DrainOptions) -> DrainPlan:
    """The plan, cross-checked with the server's own dry run. Changes nothing."""
    await read_node(client, node)
    cluster = await ApiServer(client).read(_READS)
    plan = plan_drain(cluster, node, options, time.time() + client.clock_offset)
    turns, forbidden = asyncio.Semaphore(AT_ONCE), False

    async def checked(planned: PodPlan) -> PodPlan:
        # The server can refuse for reasons that we cannot read, such as a webhook.
        nonlocal forbidden
        if planned.verdict is not Verdict.EVICT:
            return planned
        try:
            async with turns:
                await evict(client, planned.pod, dry_run=True)
        except ApiError as error:
            if error.code == 403 and "cannot create resource" in str(error):
                forbidden = True
            elif error.code not in (404, 409) and "NamespaceTerminating" not in error.causes:
                refused = replace(planned, server_refusal=blocker(error))
                if error.code in PASSING and "PodDisruptionBudget" not in cluster.unread:
                    return replace(refused, verdict=Verdict.WAIT)
                return replace(refused, verdict=Verdict.BLOCKED, replacement=None)
        return planned

    pods = tuple(await together(map(checked, plan.pods)))
    return replace(plan, pods=pods, dry_run_forbidden=forbidden)


async def drain(client: Client, changed_nodes: ChangedNodeList, node: str, options: DrainOptions) -> Plan:
    plan = await preview(client, node, options)

    async def run(emit: Emit) -> str:
        _refuse_unless_flagged(plan, "Nothing was changed")
        await require_cordon_access(client, node)
        await require_access(client, "list", Ref("Pod", "", "", "v1"))
        for namespace in sorted({pod.namespace for pod in _leaving(plan)}):
            await require_access(client, "create", Ref("Pod", namespace, "", "v1"), "eviction")
        if not (await read_node(client, node)).cordoned:
            await set_cordon(client, changed_nodes, node, True)
        # Pods may have arrived since the preview; after the cordon no more can.
        cluster = await ApiServer(client).read(Selection(("Pod",), node=node))
        if unread := cluster.unread.get("Pod"):
            raise NotAllowed(f"{unread_text(unread)}; nothing was evicted and {node} stays cordoned")
        final = plan_drain(cluster, node, options, time.time())
        _refuse_unless_flagged(final, f"Nothing was evicted and {node} stays cordoned")
        return await Evictions(client, node, _leaving(final), plan, emit).run(options.timeout)

    words = ["drain", node, "--ignore-daemonsets", *options.flags, f"--timeout={options.timeout:g}s"]
    command = kubectl(client, None, *words)
    return Plan.of(drain_previews.drain(plan, options.timeout), Action(Verb.DRAIN), run, command=command)


def _leaving(plan: DrainPlan) -> list[Pod]:
    return [planned.pod for planned in plan.pods if planned.verdict is not Verdict.SKIP]


def _refuse_unless_flagged(plan: DrainPlan, consequence: str) -> None:
    if held := [planned for planned in plan.pods if planned.missing_flags]:
        names = listing(planned.pod.name for planned in held)
        raise Refused(f"{names}: {reason_text(held[0])}. {consequence}.")
