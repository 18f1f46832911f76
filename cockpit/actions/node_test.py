"""The node test: stop a node's machine without warning, and start it again."""

import asyncio
import time

from cockpit.actions.containers import NodeDriver
from cockpit.actions.cordon import read_node
from cockpit.actions.ledger import STOPPED, Ledger
from cockpit.actions.plan import Emit, Plan
from cockpit.journal.events import NodeSwitched
from cockpit.kube.client import ApiError, Client
from cockpit.kube.paths import path
from cockpit.model.cluster import Node
from cockpit.model.errors import BadInput, NotAllowed, Refused, Unreachable
from cockpit.model.pod import OWN_LABEL
from cockpit.system.tasks import to_the_end


class NeedsForce(Refused):
    pass


async def _hosts_probe_pod(client: Client, node: str) -> bool:
    """The probe may be another cockpit's."""
    fields = f"spec.nodeName={node},status.phase=Running"
    try:
        found = await client.list(path("Pod", None), labelSelector=f"{OWN_LABEL}=probe", fieldSelector=fields)
    except ApiError:
        return False
    return any("deletionTimestamp" not in pod["metadata"] for pod in found)


async def stop_node(
    client: Client, ledger: Ledger, driver: NodeDriver, name: str, force: bool = False, probe_node: str = ""
) -> Plan:
    node = await read_node(client, name)
    machine = await driver.machine(name, node)
    label, subject = f"stop node {name}", f"Node {name}"
    if machine.running is False:
        return Plan(label, subject, (f"{name} is already stopped; nothing to change.",), "", None)
    risks = []
    if node.control_plane or machine.control_plane:
        risks.append(f"{name} is the control plane: nothing would notice, or react to, its loss")
    if name == probe_node or await _hosts_probe_pod(client, name):
        risks.append(f"{name} hosts the probe: the measurement would stop with it")
    if risks and not force:
        raise NeedsForce(f"{'; '.join(risks)}. Use --force to stop it anyway.")

    async def run(emit: Emit) -> str:
        ledger.add(name, STOPPED, machine.start_command)
        asked = time.time()
        await to_the_end(machine.stop())  # or a clean-up would find it running, and leave it
        emit(NodeSwitched(name, running=False, since=asked))
        return f"{name} stopped"

    effects = (
        "Its Pods die with it. No budget applies, and nothing is evicted first.",
        "Kubernetes keeps routing to them until it notices the silence.",
    )
    return Plan(
        label,
        subject,
        effects,
        machine.stop_command,
        run,
        tuple(f"{risk}." for risk in risks),
        uses_api=False,
    )


async def start_node(client: Client, ledger: Ledger, driver: NodeDriver, name: str) -> Plan:
    try:
        async with asyncio.timeout(3):
            node: Node | None = await read_node(client, name)
    except (TimeoutError, Unreachable, ApiError, NotAllowed):
        node = None  # it may be the control plane that is stopped
    except BadInput:
        if name not in (debt.node for debt in ledger.debts()):
            raise
        node = None
    machine = await driver.machine(name, node)
    label, subject = f"start node {name}", f"Node {name}"
    if machine.running:
        ledger.remove(name, STOPPED)
        return Plan(label, subject, (f"{name} is running; nothing to change.",), "", None)

    async def run(emit: Emit) -> str:
        asked = time.time()
        await machine.start()
        ledger.remove(name, STOPPED)
        emit(NodeSwitched(name, running=True, since=asked))
        return f"{name} started"

    effects = ("It rejoins the cluster. Pods that were replaced do not move back.",)
    return Plan(label, subject, effects, machine.start_command, run, opens_round=False, uses_api=False)
