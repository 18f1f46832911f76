"""From the cluster flags to a Site: a kubeconfig's cluster, or the lab."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cockpit.actions.containers import KindDriver, Machine
from cockpit.actions.ledger import STOPPED, Ledger
from cockpit.cli.options import overrides
from cockpit.cli.stdio import write_aside
from cockpit.engine.site import LabHooks, Site
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import ClusterOptions, kubeconfig_files
from cockpit.model.cluster import Node
from cockpit.model.errors import BadInput, Unreachable

if TYPE_CHECKING:
    from cockpit.engine.live import LiveEngine
    from cockpit.lab.handle import Lab


@dataclass(frozen=True)
class LabDriver:
    lab: Lab
    ledger: Ledger

    async def machine(self, name: str, node: Node | None) -> Machine:
        if node and not node.provider_id.startswith("lab://"):
            raise BadInput(f"{name} is not one of the lab's own nodes, so there is nothing to stop or start")
        stopped = any(debt.node == name and debt.state == STOPPED for debt in self.ledger.debts())
        return Machine(
            running=False if stopped else (node and node.ready) or None,
            control_plane=False,
            stop_command=shlex.join(["cockpit", "--lab", "stop-node", name]),
            start_command=shlex.join(["cockpit", "--lab", "start-node", name]),
            stop=partial(self.lab.stop_node, name),
            start=partial(self.lab.start_node, name),
        )


def new_lab(args: argparse.Namespace) -> Lab:
    from cockpit.lab.handle import LabOptions, start_lab

    binaries = Path(args.lab_binaries) if args.lab_binaries else None
    try:
        return start_lab(LabOptions(fast=args.fast, binaries=binaries, proxy_delay=args.proxy_delay))
    except Unreachable as error:
        raise Unreachable(
            f"{error}\nWith no cluster at all, you can still watch a recording: cockpit replay"
        ) from None


def _find_lab(kubeconfig: Path | None = None) -> Lab | None:
    from cockpit.lab.handle import find_lab

    return find_lab(kubeconfig)


def site_on(client: Client, lab: Lab | None, flags: tuple[str, ...] = ()) -> Site:
    if lab is None:
        return Site(
            client, KindDriver(client.context.name), Ledger.of_server(client.context.server), None, flags
        )
    ledger = Ledger(lab.kubeconfig.parent / "changed-nodes")  # it goes when the lab does
    hooks = LabHooks(lab.controller_flags, lab.proxy_delay, lab.service_url, lab.set_metrics)
    return Site(client, LabDriver(lab, ledger), ledger, hooks, flags)


@asynccontextmanager
async def connect(args: argparse.Namespace) -> AsyncIterator[Site]:
    flags, lab = overrides(args), None
    async with AsyncExitStack() as stack:
        if args.lab or args.command == "lab":
            if args.kubeconfig or args.context not in (None, "lab"):
                raise BadInput("the lab is its own cluster; leave out --kubeconfig and --context")
            lab = stack.enter_context((args.command != "lab" and _find_lab()) or new_lab(args))
        kubeconfig = str(lab.kubeconfig) if lab else args.kubeconfig
        client = Client.connect(
            ClusterOptions(kubeconfig, args.context, args.namespace, args.impersonate, args.readonly)
        )
        stack.push_async_callback(client.aclose)
        if args.kubeconfig:
            client.named_kubeconfig = str(kubeconfig_files(args.kubeconfig)[0].absolute())
        if lab is None and client.context.name == "lab" and len(files := kubeconfig_files(kubeconfig)) == 1:
            lab = _find_lab(files[0])
        yield site_on(client, lab, flags)


@asynccontextmanager
async def live_engine(args: argparse.Namespace) -> AsyncIterator[LiveEngine]:
    """An engine on the chosen cluster, recording if --record asks for it."""
    from cockpit.engine.live import LiveEngine

    async with AsyncExitStack() as stack:
        recorder = None
        if args.record:
            from cockpit.journal.recording import Recorder

            recorder = stack.enter_context(Recorder(Path(args.record)))
        site = await stack.enter_async_context(connect(args))
        yield await stack.enter_async_context(LiveEngine(site, recorder))
    if recorder and recorder.warning:
        write_aside(f"cockpit: {recorder.warning}\n")
