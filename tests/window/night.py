"""Operators who run real windows as processes, the machines that they work on, and an outside check."""

import base64
import json
import os
import secrets
import signal
import sys
import zlib
from asyncio.subprocess import PIPE
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from aiohttp import web

from cockpit.decode.objects import node as decode_node
from cockpit.kube.paths import path
from cockpit.kube.watch import Updated, follow
from cockpit.system.tasks import background
from tests.kube.proxies import Server
from tests.support import LONGEST_WAIT, Ran, child, until

SPACE = "night"
LEASE = path("Lease", "kube-system", "cockpit-window")
PROGRESS = "cockpit.kube/progress"
# This text is in the command and in its output, and so must never be in the cluster. Base64 has no dash,
# so the stored progress cannot spell it by chance.
SECRET = "hush-hush"
_PROGRAM = Path(__file__).with_name("quick_cockpit.py")


class Cockpit:
    """One process of `cockpit maintain`."""

    def __init__(self, process, user, out, err):
        self.process, self.user, self._out, self._err = process, user, out, err

    @property
    def has_ended(self):
        return self.process.returncode is not None

    @property
    def so_far(self):
        return Ran(self.process.returncode, self._out.read_text(), self._err.read_text())

    async def ended(self):
        await until(lambda: self.has_ended)
        assert "Traceback" not in self.so_far.err and "internal error" not in self.so_far.err, self.so_far.err
        return self.so_far

    async def end_with(self, number):
        self.process.send_signal(number)
        return await self.ended()


class Night:
    def __init__(self, stage, folder, stack):
        self.stage, self.client, self.folder, self._stack = stage, stage.client, folder, stack
        self.url, self.is_failing, self.failed_requests = "", False, 0
        self.faults = []
        self.not_back = set()  # The work on these nodes has begun, and they have yet to come back from it.
        self.must_hold = False
        self._cordoned, self.cockpits = set(), []

    async def answer(self, _):
        self.failed_requests += self.is_failing
        return web.Response(status=500 if self.is_failing else 200)

    async def watch_nodes(self):
        async for event in follow(self.client, path("Node"), decode_node):
            match event:
                case Updated(node) if node.cordoned and node.name not in self._cordoned:
                    if self._cordoned or self.not_back - {node.name} or self.must_hold:
                        self.faults.append(f"{node.name} was cordoned while the window had to hold")
                    self._cordoned.add(node.name)
                case Updated(node) if not node.cordoned and node.name in self._cordoned:
                    if node.name in self.not_back:
                        self.faults.append(f"{node.name} was uncordoned before it was back")
                    self._cordoned.remove(node.name)

    def command(self, code=0):
        """It notes each of its runs, and ends when the test lets it."""
        return (
            f'cd {self.folder}; echo {SECRET}; echo "$COCKPIT_NODE" >> ran; for i in $(seq 2400); do '
            f'[ -e "go-$COCKPIT_NODE" ] && break; sleep 0.1; done; exit {code}'
        )

    def let_command_end(self, node):
        (self.folder / f"go-{node}").touch()

    @property
    def runs(self):
        file = self.folder / "ran"
        return Counter(file.read_text().split() if file.exists() else ())

    def window_files(self, user):
        return list((self.folder / user).rglob("window.json"))

    async def start(self, user, *words, watch=2 * LONGEST_WAIT, asks=False):
        """Each user has a machine of their own, which is to say a folder for the cockpit's state."""
        env = {"XDG_STATE_HOME": str(self.folder / user), "LOGNAME": user}
        env |= {"NIGHT_URL": self.url, "NIGHT_WATCH": str(watch)}
        flags = ("--kubeconfig", self.stage.lab.kubeconfig, "-o", "json", *(() if asks else ("--yes",)))
        out, err = (self.folder / f"{len(self.cockpits)}-{user}.{name}" for name in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            command = (sys.executable, "-P", _PROGRAM, "maintain", *words, *flags)
            starting = child(*command, stdin=PIPE, stdout=stdout, stderr=stderr, env={**os.environ, **env})
            self.cockpits.append(Cockpit(await self._stack.enter_async_context(starting), user, out, err))
        return self.cockpits[-1]

    async def run(self, user, *words, **more):
        return await (await self.start(user, *words, **more)).ended()

    async def while_running(self, cockpit, condition):
        """Waits for the condition, and fails at once on a fault, or if the cockpit ends first."""

        async def holds():
            had_ended, window = cockpit.has_ended, await self.shared_window()
            assert not self.faults, self.faults
            if condition(window):
                return True
            assert not had_ended, cockpit.so_far
            return False

        try:
            await until(holds)
        except TimeoutError:
            raise TimeoutError(cockpit.so_far.err) from None

    async def work_begins(self, cockpit, node, times=1):
        await self.while_running(cockpit, lambda _: self.runs[node] >= times)
        self.not_back.add(node)

    async def waits_for(self, cockpit, awaited, node):
        def is_waiting(window):
            wait = window.get("wait", {})
            return (wait.get("awaited"), wait.get("nodes")) == (awaited, [node])

        await self.while_running(cockpit, is_waiting)

    async def shared_window(self):
        """Reads the Lease with none of the product's code."""
        if (lease := await self.client.find(LEASE)) is None:
            return {}
        packed = lease["metadata"]["annotations"].get(PROGRESS)
        content = zlib.decompress(base64.b64decode(packed)).decode() if packed else '{"window": {}}'
        assert SECRET not in content + json.dumps(lease)
        return json.loads(content)["window"]

    async def kill(self, cockpit):
        await cockpit.end_with(signal.SIGKILL)
        await self.age_the_heartbeat()

    async def age_the_heartbeat(self):
        """Spares the test the time for which a silent owner counts as alive."""
        await self.client.patch(LEASE, {"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})

    async def set_node(self, node, is_ready, **info):
        status = {"conditions": [{"type": "Ready", "status": str(is_ready)}], "nodeInfo": info}
        await self.client.patch(path("Node", None, node, "status"), {"status": status}, "strategic")

    async def restart(self, node, sign="boot ID"):
        """A node that is a container keeps its boot ID, and only its kubelet's Event tells of the restart."""
        self.not_back.discard(node)
        if sign == "boot ID":
            await self.set_node(node, True, bootID=secrets.token_hex(8))
            return
        await self.set_node(node, True)
        await self.announce_start(node, "kubelet")

    async def announce_start(self, node, component):
        event = {
            "metadata": {"generateName": f"{node}."},
            "involvedObject": {"kind": "Node", "name": node},
            "reason": "Starting",
            "source": {"component": component},
        }
        await self.client.create(path("Event", "default"), event)

    async def specs(self):
        """A release leaves a ReplicaSet behind, which counts only if the window has annotated it."""
        found = await self.stage.specs()
        return {key: value for key, value in found.items() if key[0] != "ReplicaSet" or value[1]}


@asynccontextmanager
async def night_on(stage, folder):
    async with AsyncExitStack() as stack, background() as tasks:
        night = Night(stage, folder, stack)
        night.url = (await stack.enter_async_context(Server(night.answer))).url
        tasks.start(night.watch_nodes())
        try:
            yield night
        finally:
            for node in "ab":
                night.let_command_end(node)
