"""The node test: stop a node's machine without warning, and start it again."""

import asyncio
import time

from cockpit.actions.containers import NodeDriver
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.plan import Emit, Plan
from cockpit.analysis.disruption.node_loss import node_loss
from cockpit.journal.events import NodeSwitched
from cockpit.kinds import KINDS
from cockpit.kube.client import Client
from cockpit.kube.lists import read_node
from cockpit.model.action import Action, Verb
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, BadInput, NeedsForce, NotAllowed, Unreachable
from cockpit.model.history import NodeChange
from cockpit.model.objects import Node
from cockpit.model.pod import OWN_LABEL
from cockpit.present.words import node_previews
from cockpit.sources.reader import Selection, read_cluster
from cockpit.system.tasks import to_the_end

# A set's size and its budget say what its majority is.
_SETS = tuple(key for key, kind in KINDS.items() if kind.keeps_pod_names)
_PREVIEWED = ("Node", "Pod", "PodDisruptionBudget", "Service", *_SETS)


def _hosts_probe_pod(cluster: Cluster, node: str) -> bool:
    """True if a probe Pod runs on the node, whether it is ours or another cockpit's."""
    return any(
        pod.labels.get(OWN_LABEL) == "probe" and pod.phase == "Running" and not pod.terminating
        for pod in cluster.pods.on_node(node)
    )


async def stop_node(
    client: Client,
    changed_nodes: ChangedNodeList,
    driver: NodeDriver,
    name: str,
    force: bool = False,
    probe_node: str = "",
    kill: bool = False,
) -> Plan:
    node = await read_node(client, name)
    machine = await driver.machine(name, node, kill)
    if machine.running is False:
        return Plan.of(node_previews.already_stopped(name), Action(Verb.STOP_NODE), None)
    cluster = await read_cluster(client, Selection(_PREVIEWED))
    hosts_probe = name == probe_node or _hosts_probe_pod(cluster, name)
    risks = node_previews.stop_risks(name, node.control_plane or machine.control_plane, hosts_probe)
    if risks and not force:
        raise NeedsForce("; ".join(risks))

    async def run(emit: Emit) -> None:
        await changed_nodes.add(name, NodeChange.STOPPED, machine.start_command)
        asked = time.time()
        await to_the_end(machine.stop())  # or a clean-up would find it running, and leave it
        emit(NodeSwitched(name, running=False, since=asked))

    loss = node_loss(cluster, name, await changed_nodes.names(NodeChange.STOPPED))
    preview = node_previews.stop_node(name, loss, machine.orderly, risks, node)
    return Plan.of(
        preview, Action(Verb.STOP_NODE, node=name), run, command=machine.stop_command, uses_api=False
    )


async def start_node(client: Client, changed_nodes: ChangedNodeList, driver: NodeDriver, name: str) -> Plan:
    try:
        await client.credentials.headers()  # a login takes longer than the server is given
        async with asyncio.timeout(3):
            node: Node | None = await read_node(client, name)
    except (TimeoutError, Unreachable, ApiError, NotAllowed):
        node = None  # it may be the control plane that is stopped
    except BadInput:
        if name not in (entry.node for entry in await changed_nodes.entries()):
            raise
        node = None
    machine = await driver.machine(name, node)
    preview, action = node_previews.start_node(name, bool(machine.running)), Action(Verb.START_NODE)
    if machine.running:
        await changed_nodes.remove(name, NodeChange.STOPPED)
        return Plan.of(preview, action, None)

    async def run(emit: Emit) -> None:
        asked = time.time()
        await machine.start()
        await changed_nodes.remove(name, NodeChange.STOPPED)
        emit(NodeSwitched(name, running=True, since=asked))

    return Plan.of(preview, action, run, command=machine.start_command, opens_round=False, uses_api=False)
