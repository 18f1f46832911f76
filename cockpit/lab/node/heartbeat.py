"""Registers a Node and keeps telling the control plane that it is alive."""

import asyncio
import platform
import sys
import uuid
from contextlib import suppress

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab.clock import stamp
from cockpit.lab.net.addresses import KUBELET_PORT, LabMachine
from cockpit.model.errors import CockpitError
from cockpit.model.record import Json

_CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane"
_CAPACITY = {"cpu": "4", "memory": "8Gi", "ephemeral-storage": "100Gi", "pods": "110"}
_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_HEALTHY = (
    ("MemoryPressure", "False", "KubeletHasSufficientMemory"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID"),
    ("Ready", "True", "KubeletReady"),
)


class Heartbeat:
    def __init__(self, client: Client, machine: LabMachine, period: float) -> None:
        self._client = client
        self._machine = machine
        self._period = period
        self._node = path("Node", name=machine.name)
        self._boot_id = str(uuid.uuid4())  # A node that is stopped and started again has been rebooted.

    async def register(self) -> None:
        if await self._client.find(self._node) is None:
            version = (await self._client.get("/version"))["gitVersion"]
            await self._client.create(path("Node"), _node(self._machine, version), fieldManager="kubelet")
        await self._beat()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._period)
            with suppress(CockpitError):  # the API server is away, or someone deleted the Node
                await self._beat()

    async def _beat(self) -> None:
        node = await self._client.get(self._node)
        await renew_lease(self._client, node, self._period)
        observed = {each["type"]: each["status"] for each in node["status"].get("conditions", [])}
        has_booted = node["status"].get("nodeInfo", {}).get("bootID") != self._boot_id
        if has_booted or any(observed.get(kind) != holds for kind, holds, _ in _HEALTHY):
            patch = {"status": {"conditions": healthy_conditions(), "nodeInfo": {"bootID": self._boot_id}}}
            await self._client.patch(f"{self._node}/status", patch, "strategic", fieldManager="kubelet")


async def renew_lease(client: Client, node: Json, period: float) -> None:
    name = node["metadata"]["name"]
    owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}
    lease = {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": name, "ownerReferences": [owner]},
        "spec": {
            "holderIdentity": name,
            "leaseDurationSeconds": round(period * 4),
            "renewTime": stamp(precision="microseconds"),
        },
    }
    where = path("Lease", "kube-node-lease", name)
    await client.patch(where, lease, "apply", fieldManager="kubelet", force="true")


def healthy_conditions() -> list[Json]:
    times = {"lastHeartbeatTime": stamp(), "lastTransitionTime": stamp()}
    return [
        {
            "type": kind,
            "status": holds,
            "reason": reason,
            "message": "the lab's node agent is running",
            **times,
        }
        for kind, holds, reason in _HEALTHY
    ]


def _node(machine: LabMachine, version: str) -> Json:
    labels = {
        "kubernetes.io/hostname": machine.name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": _ARCHITECTURE,
    }
    spec: Json = {"providerID": f"lab://{machine.name}", "podCIDR": str(machine.pod_range)}
    if machine.control_plane:
        labels[_CONTROL_PLANE_ROLE] = ""
        spec["taints"] = [{"key": _CONTROL_PLANE_ROLE, "effect": "NoSchedule"}]
    status = {
        "capacity": _CAPACITY,
        "allocatable": _CAPACITY,
        "conditions": healthy_conditions(),
        "addresses": [
            {"type": "InternalIP", "address": machine.address},
            {"type": "Hostname", "address": machine.name},
        ],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": KUBELET_PORT}},
        "nodeInfo": {
            "kubeletVersion": version,
            "kernelVersion": platform.release(),
            "operatingSystem": "linux",
            "architecture": _ARCHITECTURE,
            "osImage": "cockpit lab",
            "containerRuntimeVersion": f"python://{sys.version.split()[0]}",
        },
    }
    return {"metadata": {"name": machine.name, "labels": labels}, "spec": spec, "status": status}
