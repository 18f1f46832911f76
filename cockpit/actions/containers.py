"""Finds the container behind a node of a local cluster, and stops or starts it. No shell is involved."""

import asyncio
import json
import shlex
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from cockpit.actions.local_clusters import Expected, expected_container
from cockpit.model.errors import NotAllowed, Unreachable
from cockpit.model.objects import Node
from cockpit.model.text import clean

_ENGINE_SECONDS = 60
_START_SECONDS = 300  # minikube sets the node up again


@dataclass(frozen=True)
class Machine:
    """What runs a node."""

    running: bool | None  # None when the driver cannot tell
    control_plane: bool
    stop_command: str
    start_command: str
    stop: Callable[[], Awaitable[object]]
    start: Callable[[], Awaitable[object]]
    orderly: bool = False  # its stop lets the node's processes shut down


class NodeDriver(Protocol):
    async def machine(self, name: str, node: Node | None, kill: bool = False) -> Machine:
        """`node` is None when the API server cannot be asked. With `kill`, its stop is a power cut."""


@dataclass(frozen=True)
class ContainerDriver:
    context: str

    async def machine(self, name: str, node: Node | None, kill: bool = False) -> Machine:
        expected = expected_container(self.context, name, node)
        engine, description = await _inspect(expected, name)
        try:
            (container,) = json.loads(description)
            labels, running = container["Config"]["Labels"] or {}, container["State"]["Running"]
            networks = (container["NetworkSettings"].get("Networks") or {}).values()
        except (ValueError, KeyError, TypeError):
            raise Unreachable(f"{engine} gave no usable description of container {name}") from None
        # The labels are never quoted: k3d keeps the cluster's token in one.
        if any(labels.get(key) not in values for key, values in expected.labels.items()):
            raise NotAllowed(
                f"the labels of container {name} do not show it to be a node of {expected.cluster}"
            )
        addresses = {network.get(key) for network in networks for key in ("IPAddress", "GlobalIPv6Address")}
        if running and node and node.addresses and not addresses & set(node.addresses):
            raise NotAllowed(
                f"container {name} does not have this node's address; it belongs to another cluster"
            )
        stop, start = (engine, "kill" if kill else "stop", name), expected.start or (engine, "start", name)
        if not shutil.which(start[0]):
            raise Unreachable(f"{start[0]} is not on PATH, and only it can start {name} again")
        key, value = expected.control_plane
        return Machine(
            running,
            labels[key] == value,
            shlex.join(stop),
            shlex.join(start),
            lambda: _call(*stop),
            lambda: _call(*start, seconds=_START_SECONDS),
            orderly=not kill,
        )


async def _inspect(expected: Expected, name: str) -> tuple[str, bytes]:
    """Returns the engine that has the container, and that engine's description of it."""
    failures = []
    for engine in list(filter(shutil.which, expected.engines)) or expected.engines[:1]:
        try:
            return engine, await _call(engine, "container", "inspect", name)
        except Unreachable as failure:
            failures.append(str(failure))
    raise Unreachable(
        f"found no container {name} of {expected.cluster} here, and only a node in a local container "
        f"can be stopped or started: {'; '.join(failures)}"
    )


async def _call(engine: str, *words: str, seconds: float = _ENGINE_SECONDS) -> bytes:
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            engine, *words, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        raise Unreachable(f"cannot run {engine}: {error.strerror}") from None
    try:
        async with asyncio.timeout(seconds):
            output, complaint = await process.communicate()
    except TimeoutError:
        raise Unreachable(f"{engine} {words[0]} gave no answer in {seconds:g} s") from None
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise Unreachable(
            f"{engine} {' '.join(words)} failed: {clean(complaint.decode(errors='replace'), 300)}"
        )
    return output
