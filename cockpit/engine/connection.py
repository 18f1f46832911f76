"""A Connection holds one cluster and the means to act on it. Every Plan that writes is performed here."""

import asyncio
import shlex
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cockpit.actions.containers import ContainerDriver, NodeDriver
from cockpit.actions.lab_nodes import LabDriver, NodePower
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.identity import StateFolders
from cockpit.actions.plan import Emit, Plan
from cockpit.decode import objects as decode
from cockpit.journal.events import WriteBegan, WriteEnded
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import kubeconfig_files
from cockpit.kube.metrics import read_settings
from cockpit.kube.paths import path
from cockpit.kube.retry import is_temporary
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.copy import Copy
from cockpit.model.errors import CockpitError
from cockpit.model.history import ChangedNode, NodeChange
from cockpit.model.options import ClusterOptions
from cockpit.present.words.sentences import with_command
from cockpit.system.tasks import together

if TYPE_CHECKING:
    from cockpit.analysis.window.rehearsal import Pace
    from cockpit.model.saved import SavedCluster


class LabServices(NodePower, Protocol):
    """The built-in cluster offers these in place of kubelets, kube-proxy and a readable controller Pod."""

    kubeconfig: Path
    tools: Path  # a folder for PATH, with the lab's kubectl
    controller_flags: tuple[str, ...]
    proxy_delay: float
    copy: Copy | None

    async def service_url(self, namespace: str, name: str, port: int) -> str: ...

    async def set_metrics(self, available: bool) -> None: ...

    def set_namespace(self, namespace: str) -> None: ...

    async def pace(self) -> "Pace": ...


Tell = Callable[[str], None]
StartCopy = Callable[["SavedCluster", Tell], AbstractAsyncContextManager[LabServices]]


@dataclass(frozen=True)
class Connection:
    client: Client
    driver: NodeDriver
    changed_nodes: ChangedNodeList
    lab: LabServices | None = None
    overrides: tuple[str, ...] = ()  # controller-manager flags that the user vouches for
    saved: "SavedCluster | None" = None  # where files answer in place of a cluster
    start_copy: StartCopy | None = None  # for a rehearsal

    @classmethod
    def over(cls, client: Client, lab: LabServices | None, overrides: tuple[str, ...] = ()) -> "Connection":
        if lab is None:
            changed_nodes = ChangedNodeList(client, StateFolders.for_server(client.context.server))
            # kind, k3d and minikube give a cluster the name of its context.
            driver = ContainerDriver(client.context.other_cluster or client.context.name)
            return cls(client, driver, changed_nodes, None, overrides)
        folders = StateFolders(lab.kubeconfig.parent, "changed-nodes")  # They go when the lab does.
        changed_nodes = ChangedNodeList(client, folders)
        return cls(client, LabDriver(lab, changed_nodes), changed_nodes, lab, overrides)

    @property
    def copy(self) -> Copy | None:
        return self.lab.copy if self.lab else None

    async def settings(self) -> ControllerSettings:
        if self.saved:
            settings = self.saved.taking.settings if self.saved.taking else ControllerSettings()
        else:
            settings = await read_settings(self.client)
        if self.lab:
            settings = settings.with_flags(self.lab.controller_flags, "the lab's flags")
        if self.overrides:
            settings = settings.with_flags(self.overrides, f"{settings.source}, with your overrides")
        return settings

    async def perform(self, plan: Plan, emit: Emit) -> str:
        if plan.run is None:
            return plan.done
        self.client.require_writable(plan.label)
        emit(WriteBegan(plan.label, plan.command, plan.opens_round, plan.action))
        try:
            outcome = await plan.run(emit) or plan.done
        except (CockpitError, asyncio.CancelledError) as error:
            if plan.uses_api and plan.command and is_temporary(error):
                error.args = (with_command(str(error), plan.command),)
            emit(WriteEnded(plan.label, str(error) or "cancelled", ok=False))
            raise
        emit(WriteEnded(plan.label, outcome, ok=True))
        return outcome

    async def still_changed(self, patience: float = 2) -> list[ChangedNode]:
        """Returns the nodes that we cordoned or stopped, and that nobody has put back since."""
        held: set[ChangedNode] = set()  # To uncordon one of these by hand would go behind a window's back.

        async def is_back(entry: ChangedNode) -> bool:
            raw = await self.client.find(path("Node", None, entry.node))
            if raw is None:
                return True
            node = decode.node(raw)
            if entry.state is NodeChange.CORDONED:
                if node.window_note:
                    held.add(entry)
                return not node.cordoned
            return bool((await self.driver.machine(entry.node, node)).running)

        async def strike_off(entry: ChangedNode) -> None:
            with suppress(CockpitError):
                if await is_back(entry):
                    entries.remove(entry)
                    await self.changed_nodes.remove(entry.node, entry.state)

        entries = await self.changed_nodes.entries(patience)
        with suppress(TimeoutError):  # the list then errs towards telling of a node
            async with asyncio.timeout(patience):
                await together(map(strike_off, entries.copy()))
        abort = shlex.join(["cockpit", "maintain", "--abort", *self.client.flags])
        return [replace(entry, restore=abort) if entry in held else entry for entry in entries]


@asynccontextmanager
async def connect(
    options: ClusterOptions,
    lab: LabServices | None,
    find_lab: Callable[[Path], LabServices | None],
    overrides: tuple[str, ...],
) -> AsyncIterator[Connection]:
    """Yields a Connection. `find_lab` returns the running lab that a kubeconfig leads to, if there is one."""
    kubeconfig = str(lab.kubeconfig) if lab else options.kubeconfig
    client = Client.connect(replace(options, kubeconfig=kubeconfig))
    try:
        if options.kubeconfig:
            client.named_kubeconfig = str(kubeconfig_files(options.kubeconfig)[0].absolute())
        if lab is None and client.context.name == "lab" and len(files := kubeconfig_files(kubeconfig)) == 1:
            lab = find_lab(files[0])
        yield Connection.over(client, lab, overrides)
    finally:
        await client.aclose()
