"""Runs a command in a Pod, over a WebSocket on the client's own connection.

The `kubernetes` package's exec is not used: it drops impersonation headers and needs keys on disk.
"""

import asyncio
import base64
import json
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

import httpcore
from wsproto.connection import Connection, ConnectionType
from wsproto.events import BytesMessage, CloseConnection, Event, Ping
from wsproto.utilities import ProtocolError

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError, Unreachable
from cockpit.model.pod import Pod
from cockpit.model.text import clean

_STDIN, _STDOUT, _STDERR, _STATUS = range(4)
_BROKEN = (httpcore.NetworkError, httpcore.TimeoutException, ProtocolError, OSError)


class Session:
    def __init__(self, stream: httpcore.AsyncNetworkStream) -> None:
        self._stream = stream
        self._socket = Connection(ConnectionType.CLIENT)
        self._writing = asyncio.Lock()
        self._said = {_STDERR: b"", _STATUS: b""}

    @property
    def complaint(self) -> str:
        """Says why the command ended, from its standard error or the server's status."""
        status = ""
        with suppress(ValueError, AttributeError):
            status = json.loads(self._said[_STATUS]).get("message", "")
        return (
            clean(self._said[_STDERR].decode(errors="replace") or status, 300) or "the connection was closed"
        )

    async def write(self, text: str) -> None:
        await self._send(BytesMessage(bytes([_STDIN]) + text.encode()))

    async def _send(self, event: Event) -> None:
        try:
            async with self._writing:
                await self._stream.write(self._socket.send(event), 5)
        except _BROKEN:
            raise Unreachable(self.complaint) from None

    async def lines(self) -> AsyncIterator[bytes]:
        """Yields the lines of standard output, until the command or the connection ends."""
        message = output = b""
        with suppress(*_BROKEN):
            while data := await self._stream.read(65536):
                self._socket.receive_data(data)
                for event in self._socket.events():
                    if isinstance(event, CloseConnection):
                        return
                    if isinstance(event, Ping):
                        await self._send(event.response())
                    elif isinstance(event, BytesMessage):
                        message += event.data
                        if event.message_finished and message:
                            channel, payload, message = message[0], message[1:], b""
                            if channel in self._said:
                                self._said[channel] = (self._said[channel] + payload)[-2000:]
                            elif channel == _STDOUT:
                                *whole, output = (output[-65536:] + payload).split(b"\n")
                                for line in whole:
                                    yield line


def default_container(pod: Pod) -> str:
    """Chooses as kubectl does: the container that the Pod's annotation names, or else the first."""
    if any(container.name == pod.default_container for container in pod.spec.containers):
        return pod.default_container
    return pod.spec.apps[0].name


@asynccontextmanager
async def run_in_pod(
    client: Client, namespace: str, pod: str, container: str, command: Sequence[str]
) -> AsyncIterator[Session]:
    client.require_writable(f"run a command in Pod {pod}")
    query = {
        "command": list(command),
        "container": container,
        "stdin": "true",
        "stdout": "true",
        "stderr": "true",
    }
    headers = [
        ("Connection", "Upgrade"),
        ("Upgrade", "websocket"),
        ("Sec-WebSocket-Version", "13"),
        ("Sec-WebSocket-Key", base64.b64encode(os.urandom(16)).decode()),
        ("Sec-WebSocket-Protocol", "v4.channel.k8s.io"),
    ]
    url = path("Pod", namespace, pod, "exec")
    async with client.stream("GET", url, query, headers, timed=True) as response:
        if response.status_code != 101:
            raise ApiError(
                response.status_code, {"message": f"the API server would not run a command in Pod {pod}"}
            )
        yield Session(response.extensions["network_stream"])
