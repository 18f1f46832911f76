"""Starts a lab or finds a running one, and controls it. Code outside the lab goes through this module."""

from __future__ import annotations

import json
import math
import re
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cockpit.lab import control, folders
from cockpit.lab.folders import LabFolder
from cockpit.lab.settings import Settings
from cockpit.model.copy import Copy
from cockpit.model.errors import BadInput, Unreachable
from cockpit.model.saved import SavedCluster

if TYPE_CHECKING:
    from cockpit.analysis.window.rehearsal import Pace

LONGEST_PROXY_DELAY = 60
_LONGEST_NAMESPACE = 63
_NAMESPACE_LINE = re.compile(rb"^( +namespace: )\S+$", re.MULTILINE)


@dataclass(frozen=True)
class LabOptions:
    fast: bool = False
    binaries: Path | None = None
    proxy_delay: float = 0.5  # seconds that the Service proxy lags behind EndpointSlices
    bare: bool = False  # the control plane only: no nodes, metrics API or workload
    controller_flags: tuple[str, ...] = ()  # added last, so they win
    original: SavedCluster | None = None  # to be a copy of
    private: bool = False  # a copy that nobody else finds, and that skips its Pods' delays
    keep: Path | None = None  # the folder from which it starts, and in which it saves its objects
    estate: bool = False  # a new lab also gets the apps of scenarios/manifests/estate.yaml


class Lab:
    """This is a handle on a running lab. Closing it stops the lab only if this handle started it."""

    def __init__(self, folder: LabFolder, stop: Callable[[], None] | None = None) -> None:
        self._folder = folder
        self._stop = stop
        description = json.loads(folder.description.read_text())
        self.kubeconfig = folder.kubeconfig
        self.tools = folder.tools
        self.kubectl = Path(description["kubectl"]) if description["kubectl"] else None
        self.controller_flags: tuple[str, ...] = tuple(description["controller_flags"])
        self.metrics_resolution: float = description["metrics_resolution"]
        self.proxy_delay: float = description["proxy_delay"]
        self.fast: bool = description["fast"]
        self.bare: bool = description["bare"]
        self.private: bool = description["private"]
        copy = description["copy"]
        self.copy = Copy(**copy | {"refused": tuple(copy["refused"])}) if copy else None

    def __enter__(self) -> Lab:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._stop:
            self._stop()

    def alive(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.settimeout(2)
            probe.connect(str(self._folder.control_socket))
            return True
        return False

    def set_namespace(self, namespace: str) -> None:
        """Make this the namespace in which kubectl lands with the lab's kubeconfig."""
        text = self.kubeconfig.read_bytes()
        changed = _NAMESPACE_LINE.sub(rb"\g<1>" + namespace.encode(), text, count=1)
        if changed != text:
            draft = self.kubeconfig.with_suffix(".new")
            draft.touch(0o600)
            draft.write_bytes(changed)
            draft.replace(self.kubeconfig)

    async def stop_node(self, name: str) -> None:
        """Cut a node's power. Kubernetes is told nothing."""
        await self._call("stop_node", name)

    async def start_node(self, name: str) -> None:
        await self._call("start_node", name)

    async def service_url(self, namespace: str, name: str, port: int) -> str:
        """Return the URL at which the Service proxy offers this port, for the rest of the lab's life."""
        return str(await self._call("service_url", namespace, name, port))

    async def set_metrics(self, available: bool) -> None:
        """Switch the metrics API on or off, and wait until its APIService's Available condition agrees."""
        await self._call("set_metrics", available)

    async def restart(self, component: str) -> None:
        """Kill and start kube-apiserver, kube-controller-manager or kube-scheduler."""
        await self._call("restart", component)

    async def save(self) -> None:
        """Save a kept lab now. It also saves itself as it ends, but can then tell nobody of a failure."""
        await self._call("save")

    async def pace(self) -> Pace:
        """Return for how long a copy has been idle, and which waits it has skipped."""
        from cockpit.analysis.window.rehearsal import Pace

        answer = await self._call("pace")
        return Pace(answer["idle"], tuple(map(tuple, answer["skips"])))

    async def _call(self, command: str, *arguments: object) -> Any:
        return await control.call(self._folder.control_socket, command, arguments)


def _progress(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def start_lab(options: LabOptions, progress: Callable[[str], None] = _progress) -> Lab:
    """Start a lab that lasts until it is closed or this process ends, and wait until it is ready."""
    if sys.platform == "win32":
        raise Unreachable("the lab needs Linux or macOS; on Windows, run it inside WSL")
    if not (math.isfinite(options.proxy_delay) and 0 <= options.proxy_delay <= LONGEST_PROXY_DELAY):
        raise BadInput(f"the proxy delay must be from 0 to {LONGEST_PROXY_DELAY} seconds")
    from cockpit.lab import binaries, launch  # Unix only
    from cockpit.lab.copy.original import described

    original = described(options.original) if options.original else None
    programs = binaries.locate(options.binaries, progress)
    settings = Settings(
        str(programs),
        options.fast,
        options.bare,
        options.proxy_delay,
        options.controller_flags,
        original is not None,
        options.private,
        str(options.keep or ""),
        options.estate,
    )
    return Lab(*launch.launch(settings, progress, original))


def find_lab(kubeconfig: Path | None = None) -> Lab | None:
    """Return the running lab that owns `kubeconfig`, or else this user's newest one that has nodes."""
    for folder in folders.registered():
        with suppress(OSError, ValueError, KeyError):  # still starting, or gone
            lab = Lab(folder)
            wanted = (
                not (lab.bare or lab.private)
                if kubeconfig is None
                else _same_text(lab.kubeconfig, kubeconfig)
            )
            if wanted and lab.alive():
                return lab
    return None


def _same_text(ours: Path, other: Path) -> bool:
    """Compare the files' content, since a copy of a lab's kubeconfig leads to that lab too.

    An exercise changes the namespace in the lab's own file, so that line may differ.
    """
    if abs(ours.stat().st_size - other.stat().st_size) > _LONGEST_NAMESPACE:
        return False
    return _NAMESPACE_LINE.sub(b"", ours.read_bytes()) == _NAMESPACE_LINE.sub(b"", other.read_bytes())
