"""From the cluster flags to an engine: on a kubeconfig's cluster, or on the lab."""

import argparse
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cockpit.cli.options import overrides
from cockpit.cli.stdio import write_aside
from cockpit.engine.connection import connect
from cockpit.engine.live import LiveEngine
from cockpit.model.errors import BadInput, Unreachable
from cockpit.model.options import ClusterOptions

if TYPE_CHECKING:
    from cockpit.lab.handle import Lab


def new_lab(args: argparse.Namespace) -> "Lab":
    from cockpit.lab.handle import LabOptions, start_lab

    binaries = Path(args.lab_binaries) if args.lab_binaries else None
    try:
        return start_lab(LabOptions(fast=args.fast, binaries=binaries, proxy_delay=args.proxy_delay))
    except Unreachable as error:
        raise Unreachable(
            f"{error}\nEven without a cluster, you can watch a recording: cockpit replay"
        ) from None


def _find_lab(kubeconfig: Path | None = None) -> "Lab | None":
    from cockpit.lab.handle import find_lab

    return find_lab(kubeconfig)


def cluster_options(args: argparse.Namespace) -> ClusterOptions:
    return ClusterOptions(
        kubeconfig=args.kubeconfig,
        context=args.context,
        namespace=args.namespace,
        impersonate=args.impersonate,
        readonly=args.readonly,
        cluster=args.cluster,
        user=args.user,
        groups=tuple(args.as_group),
        request_timeout=args.request_timeout,
    )


@asynccontextmanager
async def live_engine(args: argparse.Namespace) -> AsyncIterator[LiveEngine]:
    """An engine on the chosen cluster, recording if --record asks for it."""
    flags, recorder, lab = overrides(args), None, None
    async with AsyncExitStack() as stack:
        if "record" in args and args.record:
            from cockpit.journal.recording import Recorder

            recorder = stack.enter_context(Recorder(Path(args.record)))
        if args.lab or args.command == "lab":
            if args.kubeconfig or not {args.context, args.cluster} <= {None, "", "lab"}:
                raise BadInput(
                    "the lab is a cluster of its own, so leave out --kubeconfig, --context and --cluster"
                )
            lab = stack.enter_context((args.command != "lab" and _find_lab()) or new_lab(args))
        options = cluster_options(args)
        connection = await stack.enter_async_context(connect(options, lab, _find_lab, flags))
        yield await stack.enter_async_context(LiveEngine(connection, recorder))
    if recorder and recorder.warning:
        write_aside(f"cockpit: {recorder.warning}\n")
