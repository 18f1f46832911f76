"""Each run of a container is one process of the demo app, with its own log and usage.

While the node agent interprets a container's command, the process only stands by.
"""

import asyncio
import os
import secrets
import signal
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cockpit.lab.node.log import ContainerLog

_DEMO_APP = str(Path(__file__).with_name("demo_app.py"))


@dataclass(frozen=True)
class ProcessUsage:
    clock: float
    cpu_ns: int
    memory: int


class Process:
    def __init__(self, folder: Path) -> None:
        self.id = secrets.token_hex(32)
        self.socket_path = folder / f"{self.id[:12]}.sock"
        self.listening = False
        self.started_at = time.time()
        self.log = ContainerLog()
        self.exited = asyncio.Event()
        self._can_listen = False
        self._in_charge = False
        self._command_code: int | None = None
        self._child: asyncio.subprocess.Process | None = None
        self._channel, self._far_end = socket.socketpair()
        self._channel.setblocking(False)
        self._talking = asyncio.Lock()

    async def start(self, arguments: Sequence[str]) -> None:
        """Start the program, and wait until it is at work or has already ended."""
        with self._far_end:
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", _DEMO_APP, str(self.socket_path), *arguments),
                stdin=self._far_end.fileno(),
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
            )
        self._can_listen = await self._receive() == b"listening\n"

    def take_charge(self) -> None:
        """Make the program the container's first process: its port opens, and it hears SIGTERM."""
        self._in_charge, self.listening = True, self._can_listen

    def finish(self, code: int) -> None:
        """End the run with the exit code of the container's command."""
        self._command_code = code
        self.send(signal.SIGKILL)

    async def wait(self) -> int:
        """Collect the log until the process ends, and return its exit code as a runtime reports it."""
        assert self._child and self._child.stdout
        async for line in self._child.stdout:
            self.log.write(line.decode(errors="replace"))
        code = await self._child.wait()
        if code == -signal.SIGKILL and self._command_code is not None:
            return self._command_code
        return code if code >= 0 else 128 - code

    def send(self, number: signal.Signals) -> None:
        if number == signal.SIGTERM and not self._in_charge:
            return  # a shell or `sleep` ignores it, as a container's first process
        self.listening = self._can_listen = False
        # Not Popen's send_signal, which may reap the child behind asyncio's back.
        if self._child and self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._child.pid, number)

    async def dispose(self) -> None:
        self.send(signal.SIGKILL)
        self.exited.set()
        self.log.close()
        self.socket_path.unlink(missing_ok=True)
        if self._child:
            await self._child.wait()
        async with self._talking:
            self._channel.close()

    async def read_usage(self) -> ProcessUsage | None:
        """Ask the process for its own CPU clock, since the 10 ms ticks in /proc are too coarse."""
        async with self._talking:
            with suppress(OSError, ValueError):
                async with asyncio.timeout(1):
                    self._channel.send(b"?")
                    cpu, memory = (await self._receive()).split()[-2:]
                    return ProcessUsage(time.monotonic(), int(cpu), int(memory))
        return None

    async def _receive(self) -> bytes:
        return await asyncio.get_running_loop().sock_recv(self._channel, 4096)
