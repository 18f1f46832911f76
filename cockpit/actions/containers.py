"""Finds the container behind a kind node, and stops or starts it. No shell is involved."""

import asyncio
import json
import re
import shlex
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from cockpit.model.errors import BadInput, NotAllowed, Unreachable
from cockpit.model.objects import Node
from cockpit.model.text import clean

_ENGINES = ("docker", "podman", "nerdctl")
_NAME = r"[A-Za-z0-9][\w.-]*"
_PROVIDER = re.compile(rf"kind://({'|'.join(_ENGINES)})/({_NAME})/({_NAME})")
_ENGINE_SECONDS = 60


@dataclass(frozen=True)
class Machine:
    """What runs a node."""

    running: bool | None  # None when the driver cannot tell
    control_plane: bool
    stop_command: str
    start_command: str
    stop: Callable[[], Awaitable[object]]
    start: Callable[[], Awaitable[object]]


class NodeDriver(Protocol):
    async def machine(self, name: str, node: Node | None) -> Machine:
        """`node` is None when the API server cannot be asked."""


@dataclass(frozen=True)
class KindDriver:
    context: str

    async def machine(self, name: str, node: Node | None) -> Machine:
        engine, cluster = self._identify(name, node)
        try:
            (container,) = json.loads(await _call(engine, "container", "inspect", name))
            labels, running = container["Config"]["Labels"] or {}, container["State"]["Running"]
            networks = (container["NetworkSettings"].get("Networks") or {}).values()
        except (ValueError, KeyError, TypeError):
            raise Unreachable(f"{engine} gave no usable description of container {name}") from None
        role = labels.get("io.x-k8s.kind.role")
        if labels.get("io.x-k8s.kind.cluster") != cluster or role not in ("worker", "control-plane"):
            raise NotAllowed(
                f"the labels of container {name} do not show it to be a node of kind cluster {cluster}"
            )
        addresses = {network.get(key) for network in networks for key in ("IPAddress", "GlobalIPv6Address")}
        if running and node and node.addresses and not addresses & set(node.addresses):
            raise NotAllowed(
                f"container {name} does not have this node's address; it belongs to another cluster"
            )
        return Machine(
            running,
            role == "control-plane",
            shlex.join([engine, "stop", name]),
            shlex.join([engine, "start", name]),
            lambda: _call(engine, "stop", name),
            lambda: _call(engine, "start", name),
        )

    def _identify(self, name: str, node: Node | None) -> tuple[str, str]:
        if node is None:
            if not (self.context.startswith("kind-") and re.fullmatch(_NAME, name)):
                raise Unreachable(f"the API server does not answer, and {self.context} is not a kind context")
            return next(filter(shutil.which, _ENGINES), "docker"), self.context.removeprefix("kind-")
        found = _PROVIDER.fullmatch(node.provider_id)
        if not found or found[3] != name:
            raise BadInput(
                f"the node test is offered on kind and on the lab only: the providerID of {name} "
                f"({node.provider_id or 'none'}) names no local container, "
                "and a real machine is not ours to stop"
            )
        return found[1], found[2]


async def _call(engine: str, *words: str) -> bytes:
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            engine, *words, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        raise Unreachable(f"cannot run {engine}: {error.strerror}") from None
    try:
        async with asyncio.timeout(_ENGINE_SECONDS):
            output, complaint = await process.communicate()
    except TimeoutError:
        raise Unreachable(f"{engine} {words[0]} gave no answer in {_ENGINE_SECONDS} s") from None
    finally:
        if process.returncode is None:
            process.kill()
    if process.returncode:
        raise Unreachable(
            f"{engine} {' '.join(words)} failed: {clean(complaint.decode(errors='replace'), 300)}"
        )
    return output
