"""Cordon and uncordon."""

from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.plan import Emit, Plan, kubectl
from cockpit.decode import objects as decode
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.lists import read_node
from cockpit.kube.paths import path
from cockpit.kube.writes import patch_values
from cockpit.model.action import Action, Verb
from cockpit.model.errors import ApiError
from cockpit.model.history import NodeChange
from cockpit.model.record import Json
from cockpit.model.workload import WINDOW_NOTE, Ref
from cockpit.present.words import drain_previews


async def require_cordon_access(client: Client, name: str) -> None:
    await require_access(client, "patch", Ref("Node", "", name, "v1"))


async def set_cordon(
    client: Client, changed_nodes: ChangedNodeList, name: str, cordoned: bool, window_note: str | None = None
) -> None:
    """`window_note` becomes the node's annotation, and an empty one removes it."""
    if cordoned:  # noted first: the link may drop between the two
        await changed_nodes.add(name, NodeChange.CORDONED, kubectl(client, None, "uncordon", name))
    body: Json = {"spec": {"unschedulable": cordoned or None}}
    if window_note is not None:
        body["metadata"] = {"annotations": {WINDOW_NOTE: window_note or None}}
    try:
        await patch_values(
            client, path("Node", None, name), body, lambda raw: decode.node(raw).cordoned == cordoned
        )
    except ApiError:
        if cordoned:
            await changed_nodes.remove(name, NodeChange.CORDONED)
        raise
    if not cordoned:
        await changed_nodes.remove(name, NodeChange.CORDONED)


async def cordon(client: Client, changed_nodes: ChangedNodeList, name: str, cordoned: bool) -> Plan:
    node, verb = await read_node(client, name), Verb.CORDON if cordoned else Verb.UNCORDON
    preview = drain_previews.cordon(node) if cordoned else drain_previews.uncordon(node)
    if node.cordoned == cordoned:
        return Plan.of(preview, Action(verb), None)
    await require_cordon_access(client, name)

    async def run(_: Emit) -> None:
        await set_cordon(client, changed_nodes, name, cordoned)

    return Plan.of(preview, Action(verb, node=name), run, command=kubectl(client, None, verb, name))
