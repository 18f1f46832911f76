"""The supervisor starts the cluster, reports its progress on stdout, and then answers the control socket."""

import asyncio
import json
import logging
import os
import resource
import shutil
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from cockpit.lab import control
from cockpit.lab.cluster import LabCluster
from cockpit.lab.copy.cluster import CopyCluster
from cockpit.lab.folders import LabFolder
from cockpit.lab.kept.saving import Saver
from cockpit.lab.net.egress import Egress
from cockpit.lab.settings import LAST_SAVE_SECONDS, Settings
from cockpit.model.errors import CockpitError

_OPEN_FILES = 10240  # connections to a stopped node pile up


async def supervise(folder: LabFolder, settings: Settings) -> None:
    asyncio.get_running_loop().add_reader(sys.stdin, _vanish, folder)  # the keeper is gone
    try:
        cluster = CopyCluster(folder, settings) if settings.is_copy else LabCluster(folder, settings)
        async with asyncio.TaskGroup() as tasks:
            _report_progress("starting etcd and the API server")
            tasks.create_task(Egress(folder.egress_socket, cluster.network).serve())
            await cluster.control_plane.start_api_server(tasks)
            await cluster.start(tasks, _report_progress)
            commands: dict[str, control.Command] = {
                "service_url": cluster.proxy.url,
                "restart": cluster.control_plane.restart,
            }
            server = await control.serve(folder.control_socket, {**commands, **cluster.commands()})
            _link_tools(folder, settings)
            _describe(folder, settings, cluster)
            if isinstance(cluster, LabCluster) and cluster.saver:  # A lab that is not ready saves nothing.
                _save_until_the_end(folder, cluster.saver, tasks)
            _report({"ready": True})
            await server.serve_forever()
    except* CockpitError as errors:
        error = errors.exceptions[0]
        assert isinstance(error, CockpitError)
        _report(control.describe_error(error))


def _save_until_the_end(folder: LabFolder, saver: Saver, tasks: asyncio.TaskGroup) -> None:
    """From now on the lab is saved once more before it vanishes, whatever has ended its caller or keeper."""
    loop, ending = asyncio.get_running_loop(), asyncio.Event()

    def begin_to_end() -> None:
        loop.remove_reader(sys.stdin)
        ending.set()

    async def save_and_vanish() -> None:
        await ending.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_SAVE_SECONDS):
                await saver.try_to_save()
        _vanish(folder)

    loop.add_reader(sys.stdin, begin_to_end)
    loop.add_signal_handler(signal.SIGTERM, begin_to_end)
    tasks.create_task(saver.keep_saving())
    tasks.create_task(save_and_vanish())


def _link_tools(folder: LabFolder, settings: Settings) -> None:
    folder.tools.mkdir()
    for name, place in (("kubectl", settings.programs), ("cockpit", os.path.dirname(sys.executable))):
        if program := shutil.which(name, path=place):
            (folder.tools / name).symlink_to(program)


def _describe(folder: LabFolder, settings: Settings, cluster: LabCluster | CopyCluster) -> None:
    description = {
        "kubectl": shutil.which("kubectl", path=settings.programs),
        "controller_flags": cluster.control_plane.flags["kube-controller-manager"],
        "metrics_resolution": settings.metrics_resolution,
        "proxy_delay": settings.proxy_delay,
        "fast": settings.fast,
        "bare": settings.bare,
        "private": settings.private,
        "copy": asdict(cluster.copy) if isinstance(cluster, CopyCluster) and cluster.copy else None,
    }
    folder.description.write_text(json.dumps(description))


def _report_progress(message: str) -> None:
    _report({"progress": message})


def _report(message: dict[str, object]) -> None:
    with suppress(BrokenPipeError):  # the caller listens only until the lab is ready
        os.write(sys.stdout.fileno(), json.dumps(message).encode() + b"\n")


def _vanish(folder: LabFolder) -> NoReturn:
    """Kill the lab, this process included, and then remove its folder.

    A child outside the process group does both, as a process that still ran could write to the folder again.
    """
    group = os.getpgrp()
    if child := os.fork():
        os.waitpid(child, 0)
    else:
        os.setsid()
        os.killpg(group, signal.SIGKILL)
        folder.remove()
    os._exit(1)


def main(root: str, settings: str) -> None:
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    os.umask(0o077)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        allowed = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    try:
        # Not asyncio.run: its orderly shutdown would only delay the keeper's kill.
        asyncio.new_event_loop().run_until_complete(
            supervise(LabFolder(Path(root)), Settings(**json.loads(settings)))
        )
    except ExceptionGroup as errors:
        logging.critical("the supervisor failed", exc_info=errors.exceptions[0])
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
