"""Turns the cluster flags into an engine on a kubeconfig's cluster, on the lab or on files."""

import argparse
import shlex
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cockpit.cli.options import overrides
from cockpit.cli.stdio import write_aside
from cockpit.engine import Connection, LiveEngine, connect
from cockpit.model.errors import BadInput, CockpitError, Unreachable
from cockpit.model.options import ClusterOptions
from cockpit.system.progress import progress_hidden
from cockpit.system.tasks import to_the_end

if TYPE_CHECKING:
    from cockpit.journal.recording import Recorder
    from cockpit.lab.handle import Lab
    from cockpit.model.copy import Copy
    from cockpit.model.saved import SavedCluster


def _lab_binaries(args: argparse.Namespace) -> Path | None:
    return Path(args.lab_binaries) if args.lab_binaries else None


def _start_copy(
    args: argparse.Namespace, saved: "SavedCluster", tell: Callable[[str], None]
) -> "AbstractAsyncContextManager[Lab]":
    from cockpit.lab.private_copy import private_copy

    return private_copy(_lab_binaries(args), saved, tell)


def tell_of_copy(copy: "Copy | None") -> None:
    if copy:
        from cockpit.present.words.copy import copy_text, flaw_texts

        write_aside("".join(f"{text}\n" for text in (copy_text(copy), *flaw_texts(copy))))


@asynccontextmanager
async def new_lab(args: argparse.Namespace) -> "AsyncIterator[Lab]":
    """Starts a lab that ends with the block."""
    from cockpit.lab.folders import kept_folder
    from cockpit.lab.handle import LabOptions, start_lab

    original, keep = None, getattr(args, "keep", None)
    estate = getattr(args, "estate", False)
    if getattr(args, "files", None):
        from cockpit.cli.files import saved_cluster

        if keep:
            raise BadInput("a copy of a cluster cannot be kept, so leave out --keep or -f")
        if estate:
            raise BadInput("a copy of a cluster has only its own workloads, so leave out --estate or -f")
        original = await saved_cluster(args)
    folder = kept_folder(keep) if keep else None
    chosen = LabOptions(
        args.fast, _lab_binaries(args), args.proxy_delay, original=original, keep=folder, estate=estate
    )
    try:
        with progress_hidden():  # the lab tells of its own start
            lab = start_lab(chosen)
    except Unreachable as error:
        raise Unreachable(
            f"{error}\nEven without a cluster, you can watch a recording: cockpit replay"
        ) from None
    with lab:
        try:
            yield lab
        finally:
            if folder:
                await to_the_end(_save(args, lab, folder))


async def _save(args: argparse.Namespace, lab: "Lab", folder: Path) -> None:
    try:
        await lab.save()
    except CockpitError as error:
        raise Unreachable(
            f"the lab could not be saved, so {folder} holds its last save, if any: {error}"
        ) from None
    words = ["cockpit", "lab", "--keep", args.keep, *(["--fast"] if args.fast else [])]
    words += ["--lab-binaries", args.lab_binaries] if args.lab_binaries else []
    words += ["--exercise", args.exercise] if args.exercise else []
    write_aside(f"lab: saved in {folder}. To go on: {shlex.join(words)}\n")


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
async def _connection(args: argparse.Namespace, flags: tuple[str, ...]) -> AsyncIterator[Connection]:
    if getattr(args, "files", None) and args.command != "lab":
        from cockpit.cli.files import connect_to_files

        yield await connect_to_files(args, flags)
        return
    async with AsyncExitStack() as stack:
        lab = None
        if args.lab or args.command == "lab":
            if args.kubeconfig or not {args.context, args.cluster} <= {None, "", "lab"}:
                raise BadInput(
                    "the lab is a cluster of its own, so leave out --kubeconfig, --context and --cluster"
                )
            lab = (args.command != "lab" and _find_lab()) or await stack.enter_async_context(new_lab(args))
        try:
            connection = await stack.enter_async_context(
                connect(cluster_options(args), lab, _find_lab, flags)
            )
        except CockpitError:
            # The commands that the cockpit suggests on a lab name its context, which only its own shell has.
            if args.context == "lab" and not (lab or args.kubeconfig) and _find_lab():
                write_aside(
                    "cockpit: to use the lab that is running, write --lab in place of --context lab\n"
                )
            raise
        tell_of_copy(connection.copy)
        yield connection


@asynccontextmanager
async def live_engine(args: argparse.Namespace) -> AsyncIterator[LiveEngine]:
    """Opens an engine on the chosen cluster. It records if --record asks for that."""
    flags, recorder = overrides(args), None
    async with AsyncExitStack() as stack:
        if "record" in args and args.record:
            from cockpit.journal.recording import Recorder

            recorder = stack.enter_context(Recorder(Path(args.record)))
            stack.callback(_tell_if_cut_short, recorder)
        connection = await stack.enter_async_context(_connection(args, flags))
        connection = replace(connection, start_copy=partial(_start_copy, args))
        engine = await stack.enter_async_context(LiveEngine(connection, recorder))
        engine.recording_path = str(recorder.path.resolve()) if recorder else ""
        yield engine
    if recorder and not recorder.path.exists():
        write_aside(f"cockpit: there was nothing to record, so {recorder.path} was not written\n")


def _tell_if_cut_short(recorder: "Recorder") -> None:
    if recorder.warning:
        write_aside(f"cockpit: {recorder.warning}\n")
