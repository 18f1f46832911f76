"""Runs etcd, the API server, the controller manager and the scheduler, and keeps them running."""

import asyncio
import os
import platform
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab import flags
from cockpit.lab.credentials import LabCredentials
from cockpit.lab.folders import LabFolder
from cockpit.lab.net.addresses import LOOPBACK
from cockpit.lab.processes import cannot_run, die_with_parent, last_words
from cockpit.lab.settings import Settings
from cockpit.lab.waiting import wait_until
from cockpit.model.errors import CockpitError, Unreachable, unknown
from cockpit.model.options import ClusterOptions

API_SERVER = "kube-apiserver"
CONTROLLER_MANAGER = "kube-controller-manager"
SCHEDULER = "kube-scheduler"
COMPONENTS = (API_SERVER, CONTROLLER_MANAGER, SCHEDULER)

_LEADER_LEASE = path("Lease", "kube-system", CONTROLLER_MANAGER)
# A program that ends by itself sooner than this would only do so again.
_SHORTEST_HEALTHY_RUN = 10
_ENVIRONMENT = {
    # Old etcd builds refuse other architectures unless told that this is known.
    "ETCD_UNSUPPORTED_ARCH": platform.machine().replace("aarch64", "arm64"),
    # Go's own settings let someone who runs many labs on one host trade memory for CPU time.
    **{name: os.environ[name] for name in ("GOGC", "GOMAXPROCS") if name in os.environ},
}


class ControlPlane:
    def __init__(
        self, folder: LabFolder, settings: Settings, credentials: LabCredentials, namespace: str
    ) -> None:
        self._folder = folder
        self._programs = Path(settings.programs)
        self._processes: dict[str, asyncio.subprocess.Process] = {}
        self._restarting = asyncio.Lock()
        self._killed: set[int] = set()
        port = self._reserve_port()
        server = f"https://{LOOPBACK}:{port}"
        system = folder.root / "system.kubeconfig"
        credentials.write_kubeconfig(system, server, "lab-system", namespace)
        credentials.write_kubeconfig(folder.kubeconfig, server, "lab-admin", namespace)
        self.client = Client.connect(ClusterOptions(kubeconfig=str(system)))
        self.flags = {
            "etcd": flags.etcd(),
            API_SERVER: flags.api_server(folder, settings, credentials, port),
            CONTROLLER_MANAGER: flags.controller_manager(settings, credentials, system),
            SCHEDULER: flags.scheduler(system),
        }

    async def start_api_server(self, tasks: asyncio.TaskGroup) -> None:
        tasks.create_task(self._keep_running("etcd"))
        self.flags[API_SERVER] += flags.api_server_gates(await self._version())
        await wait_until("etcd", self._etcd_listens)
        tasks.create_task(self._keep_running(API_SERVER))
        await self._wait_for_api_server()

    def start_controllers(self, tasks: asyncio.TaskGroup) -> None:
        tasks.create_task(self._keep_running(CONTROLLER_MANAGER))
        tasks.create_task(self._keep_running(SCHEDULER))

    async def restart(self, component: str) -> None:
        if component not in COMPONENTS:
            raise unknown("component", component, COMPONENTS)
        async with self._restarting:
            old = self._processes[component]
            old_leader = await self._leader()
            self._killed.add(old.pid)
            with suppress(ProcessLookupError):
                old.kill()

            async def replaced() -> bool:
                if self._processes[component] is old:
                    return False
                if component != CONTROLLER_MANAGER or not old_leader:
                    return True
                return await self._leader() not in (old_leader, None)

            await wait_until(f"a new {component}", replaced)
            await self._wait_for_api_server()

    async def _keep_running(self, name: str) -> None:
        """Restart a program as a kubelet would. A controller manager exits if it loses its lease."""
        while True:
            started = time.monotonic()
            process = self._processes[name] = await self._spawn(name)
            await process.wait()
            if process.pid not in self._killed and time.monotonic() - started < _SHORTEST_HEALTHY_RUN:
                raise Unreachable(f"{name} stopped: {last_words(self._folder.log(name).read_bytes())}")
            if name == CONTROLLER_MANAGER:
                await self._wait_for_api_server()
                # Release the dead leader's lease, or its successor would idle until that runs out.
                with suppress(CockpitError):
                    await self.client.patch(_LEADER_LEASE, {"spec": {"holderIdentity": ""}})

    async def _spawn(self, name: str) -> asyncio.subprocess.Process:
        with self._folder.log(name).open("ab") as log:
            try:
                return await asyncio.create_subprocess_exec(
                    self._programs / name,
                    *self.flags[name],
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self._folder.root,
                    env=_ENVIRONMENT,
                    preexec_fn=die_with_parent,
                )
            except OSError as error:
                raise cannot_run(self._programs / name, error) from error

    async def _version(self) -> str:
        program = self._programs / API_SERVER
        try:
            process = await asyncio.create_subprocess_exec(
                program, "--version", stdout=asyncio.subprocess.PIPE
            )
        except OSError as error:
            raise cannot_run(program, error) from error
        return (await process.communicate())[0].decode(errors="replace")

    async def _leader(self) -> str | None:
        lease = await self.client.find(_LEADER_LEASE)
        return (lease["spec"].get("holderIdentity") or None) if lease else None

    async def _etcd_listens(self) -> bool:
        return (self._folder.root / flags.ETCD_SOCKET).exists()

    async def _wait_for_api_server(self) -> None:
        await wait_until("the API server", lambda: self.client.text("/readyz"))

    def _reserve_port(self) -> int:
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind((LOOPBACK, 0))
        port: int = self._reservation.getsockname()[1]
        # Linux lets the API server listen beside a bound socket, which keeps the port ours across restarts.
        if sys.platform != "linux":
            self._reservation.close()
        return port
