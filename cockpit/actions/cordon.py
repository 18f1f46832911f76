"""Cordon and uncordon."""

from cockpit.actions.ledger import CORDONED, Ledger
from cockpit.actions.plan import Emit, Plan, kubectl, patch_once
from cockpit.kube import decode
from cockpit.kube.access import require_access
from cockpit.kube.client import ApiError, Client
from cockpit.kube.discovery import require
from cockpit.kube.paths import path
from cockpit.model.cluster import Node
from cockpit.model.errors import BadInput
from cockpit.model.workload import Ref


async def read_node(client: Client, name: str) -> Node:
    if not name:
        raise BadInput("give the name of a node")
    return decode.node(await require(client, "Node", None, name))


async def require_cordon_access(client: Client, name: str) -> None:
    await require_access(client, "patch", Ref("Node", "", name, "v1"))


async def set_cordon(client: Client, ledger: Ledger, name: str, cordoned: bool) -> None:
    if cordoned:  # noted first: the link may drop between the two
        ledger.add(name, CORDONED, kubectl(client, None, "uncordon", name))
    body = {"spec": {"unschedulable": cordoned or None}}
    try:
        await patch_once(
            client, path("Node", None, name), body, "merge", lambda raw: decode.node(raw).cordoned == cordoned
        )
    except ApiError:
        if cordoned:
            ledger.remove(name, CORDONED)
        raise
    if not cordoned:
        ledger.remove(name, CORDONED)


async def cordon(client: Client, ledger: Ledger, name: str, cordoned: bool) -> Plan:
    node, verb = await read_node(client, name), "cordon" if cordoned else "uncordon"
    if node.cordoned == cordoned:
        state = "already cordoned" if cordoned else "not cordoned"
        return Plan(f"{verb} {name}", f"Node {name}", (f"{name} is {state}; nothing to change.",), "", None)
    await require_cordon_access(client, name)

    async def run(_: Emit) -> str:
        await set_cordon(client, ledger, name, cordoned)
        return f"{name} {verb}ed"

    closing = "No new Pods are scheduled on it. Those there keep running."
    effect = closing if cordoned else "It takes new Pods again. No Pod moves back by itself."
    return Plan(f"{verb} {name}", f"Node {name}", (effect,), kubectl(client, None, verb, name), run)
