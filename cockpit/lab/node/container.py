"""Pulls, runs, probes, restarts and stops one container of a Pod."""

import asyncio
import signal
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from cockpit.lab.clock import stamp
from cockpit.lab.node import images, probes
from cockpit.lab.node.commands import ContainerCommands
from cockpit.lab.node.events import PodEvents
from cockpit.lab.node.images import LabImage
from cockpit.lab.node.log import ContainerLog
from cockpit.lab.node.process import Process
from cockpit.lab.node.shell.interpreter import NOT_FOUND
from cockpit.lab.node.shell.surroundings import Surroundings
from cockpit.lab.waiting import LoggedTasks
from cockpit.model.quantity import milli
from cockpit.model.record import Json
from cockpit.system.tasks import background, set_within

Role = Literal["init", "sidecar", "main"]

_FIRST_BACKOFF, _LONGEST_BACKOFF = 10, 300
_HEALTHY_RUN = 600  # a run this long forgives earlier crashes
_ERROR_SHOWN = 3  # seconds of ErrImagePull or Error, before the back-off shows
_LEAST_SIGTERM_TIME = 2  # what a kubelet grants even when preStop has used up the grace period


@dataclass(frozen=True)
class Sandbox:
    """The sandbox holds what a container needs from its Pod."""

    pod_name: str
    restart_policy: str
    grace: float
    folder: Path
    events: PodEvents
    locate: Callable[[int], Path | None]
    changed: Callable[[], None]
    surroundings: Callable[[Json, ContainerLog], Surroundings]


class LabContainer:
    def __init__(self, spec: Json, role: Role, sandbox: Sandbox) -> None:
        self.spec = spec
        self.name: str = spec["name"]
        self.role = role
        self.state: Json = {"waiting": {"reason": "ContainerCreating"}}
        self.last_state: Json = {}
        self.runs = 0
        self.ready = False
        self.started = False
        self.finished = False  # will never run again
        self.unblocks_next = asyncio.Event()  # an init container has succeeded, or a sidecar has started
        self.process: Process | None = None  # only while it runs
        self.history: list[Process] = []  # the last two runs, for their logs
        self.image: str = spec["image"]  # of the latest run
        self.commands: ContainerCommands | None = None  # of the latest run
        self._pulled: LabImage | None = None
        self._sandbox = sandbox
        self._stopping = False
        self._interrupted = asyncio.Event()
        self._background = LoggedTasks()

    def resume(self, status: Json) -> None:
        """Carry on from the status that was reported before the node lost power."""
        state = status.get("state", {})
        self.last_state = status.get("lastState", {})
        self.runs = status["restartCount"] + ("waiting" not in state or bool(self.last_state))
        if "running" in state:
            self.state = _terminated(255, "Unknown", state["running"].get("startedAt"))
        elif "terminated" in state:
            self.state = state
        if "terminated" in self.state and not self._restarts_after(self.state["terminated"]["exitCode"]):
            self._finish()

    def update(self, spec: Json) -> None:
        replaced = spec["image"] != self.spec["image"]
        self.spec = spec
        if replaced and not self._stopping:
            self._interrupted.set()
            reason = f"Container {self.name} definition changed, will be restarted"
            self._background.start(self._halt_for(reason))

    def declares(self, port: int) -> bool:
        return any(declared["containerPort"] == port for declared in self.spec.get("ports", []))

    def answers_on(self, port: int) -> bool:
        return self._pulled is not None and self._pulled.answers_on(port, self.spec)

    async def run(self) -> None:
        backoff = 0  # the first restart is immediate
        try:
            while not self.finished and (image := await self._pull()):
                began = time.monotonic()
                code = await self._run_once(image)
                if self._stopping:
                    break
                if self.image != self.spec["image"]:
                    backoff = 0
                elif not self._restarts_after(code):
                    self._finish()
                else:
                    backoff = 0 if time.monotonic() - began > _HEALTHY_RUN else backoff
                    await self._back_off_restart(backoff)
                    backoff = _longer(backoff)
        finally:
            await self._background.cancel()

    def forbid_restart(self) -> None:
        self._stopping = True
        self._interrupted.set()

    async def stop(self, deadline: Callable[[], float]) -> None:
        """Stop the container for good. `deadline` is a function, as a second delete can bring it forward."""
        await self._halt(f"Stopping container {self.name}", deadline)
        if "waiting" in self.state:
            self.state = self.last_state or _terminated(137, "ContainerStatusUnknown", None)
            self.last_state = {}
        self.finished = True
        self._sandbox.changed()

    async def _pull(self) -> LabImage | None:
        """Wait until the image exists and return it. Return None if the Pod is deleted first."""
        backoff = _FIRST_BACKOFF
        while not self._stopping:
            self._interrupted.clear()
            image = self.spec["image"]
            if found := images.find(image):
                self._event("Pulled", f'Container image "{image}" already present on machine')
                if found.stand_in:
                    self._event("StandIn", f'In place of "{image}", the lab runs {found.stand_in}')
                return found
            problem = f'Failed to pull image "{image}": not found; {images.why_not_found(image)}'
            await self._wait_as("ErrImagePull", "Failed", problem, _ERROR_SHOWN)
            await self._wait_as("ImagePullBackOff", "BackOff", f'Back-off pulling image "{image}"', backoff)
            backoff = _longer(backoff)
        return None

    async def _back_off_restart(self, backoff: int) -> None:
        if backoff:
            await set_within(self._interrupted, _ERROR_SHOWN)
            message = f"back-off {backoff}s restarting failed container {self.name}"
            await self._wait_as("CrashLoopBackOff", "BackOff", message, backoff - _ERROR_SHOWN)

    async def _wait_as(self, reason: str, event: str, message: str, seconds: float) -> None:
        if not self._interrupted.is_set():
            self._enter({"waiting": {"reason": reason, "message": message}})
            self._event(event, message)
            await set_within(self._interrupted, seconds)

    async def _run_once(self, image: LabImage) -> int:
        self.image, self._pulled = self.spec["image"], image
        process = Process(self._sandbox.folder)
        probing = LoggedTasks()
        try:
            await process.start(self._arguments(image))
            if self._stopping or self.image != self.spec["image"]:  # overtaken while it was starting
                return 0
            self.process, self.history = process, [*self.history[-1:], process]
            self.runs += 1
            self._enter({"running": {"startedAt": stamp(process.started_at)}})
            self._event("Started", f"Started container {self.name}")
            surroundings = self._sandbox.surroundings(self.spec, process.log)
            commands = self.commands = ContainerCommands(self.spec, process, surroundings, self._event)
            if self.role == "init" or image.command(self.spec):
                serve = partial(self._serve, process, image)
                probing.start(commands.run_main(image, self._code_if_not_understood(), serve))
            else:
                self._serve(process, image)
            probing.start(self._probe(probing, commands))
            code = await process.wait()
            self.process, self.ready, self.started = None, False, False
            reason = "ContainerCannotRun" if commands.cannot_run else "Error" if code else "Completed"
            self._enter(_terminated(code, reason, stamp(process.started_at), commands.cannot_run))
            return code
        finally:
            process.send(signal.SIGKILL)  # first, as the waits may be cancelled
            await probing.cancel()
            await process.dispose()

    def _arguments(self, image: LabImage) -> list[str]:
        limit = milli(self.spec.get("resources", {}).get("limits", {}).get("cpu", 0)) / 1000
        return [self._sandbox.pod_name, image.program, images.tag_of(self.image), str(limit)]

    def _code_if_not_understood(self) -> int | None:
        """An init container must not hold up its Pod, but a Job must not pass for complete."""
        if self.role == "init":
            return 0
        return None if self._restarts_after(0) else NOT_FOUND

    def _serve(self, process: Process, image: LabImage) -> None:
        process.take_charge()
        if process.listening:
            name = f"the lab's stand-in for {image.program}" if image.stand_in else image.program
            process.log.write(f"{name} {images.tag_of(self.image)} serving on port {image.port}\n")
        self._sandbox.changed()

    async def _probe(self, probing: LoggedTasks, commands: ContainerCommands) -> None:
        if not await commands.run_hook("postStart"):
            await self._halt_for("FailedPostStartHook")
            return
        if "startupProbe" in self.spec and not await anext(self._verdicts("startup", commands)):
            await self._halt_for(f"Container {self.name} failed startup probe, will be restarted")
            return
        self.started = True
        self.ready = self.role != "init" and "readinessProbe" not in self.spec
        if self.role == "sidecar":
            self.unblocks_next.set()
        self._sandbox.changed()
        if "livenessProbe" in self.spec:
            probing.start(self._watch_liveness(commands))
        if "readinessProbe" in self.spec:
            async for passed in self._verdicts("readiness", commands):
                if passed != self.ready and self.process:
                    self.ready = passed
                    self._sandbox.changed()

    async def _watch_liveness(self, commands: ContainerCommands) -> None:
        async for passed in self._verdicts("liveness", commands):
            if not passed and not self._stopping:
                await self._halt_for(f"Container {self.name} failed liveness probe, will be restarted")

    def _verdicts(self, kind: str, commands: ContainerCommands) -> AsyncIterator[bool]:
        def complain(problem: str) -> None:
            self._event("Unhealthy", f"{kind.title()} probe failed: {problem}")

        probe = self.spec[f"{kind}Probe"]
        if "httpGet" in probe or "tcpSocket" in probe:
            return probes.verdicts(probe, partial(probes.over_network, probe, self._locate), complain)
        return probes.verdicts(probe, partial(commands.run_probe, kind, probe), complain)

    def _locate(self, port: int | str) -> Path | None:
        named = {declared.get("name"): declared["containerPort"] for declared in self.spec.get("ports", [])}
        number = named.get(port, port)
        return self._sandbox.locate(number) if isinstance(number, int) else None

    async def _halt_for(self, reason: str) -> None:
        deadline = time.monotonic() + self._sandbox.grace
        await self._halt(reason, lambda: deadline)

    async def _halt(self, reason: str, deadline: Callable[[], float]) -> None:
        """Wait for the preStop hook, send SIGTERM, and send SIGKILL when the grace period is over."""
        if (process := self.process) is None or self.commands is None:
            return
        self._event("Killing", reason)
        if "preStop" in self.spec.get("lifecycle", {}):
            async with background() as tasks:
                hook = tasks.start(self.commands.run_hook("preStop"))
                while (
                    not (hook.done() or process.exited.is_set())
                    and (left := deadline() - time.monotonic()) > 0
                ):
                    await asyncio.wait([hook], timeout=min(left, 0.25))
        earliest_kill = time.monotonic() + _LEAST_SIGTERM_TIME
        process.send(signal.SIGTERM)
        self._sandbox.changed()
        await _until_exit(process, lambda: max(earliest_kill, deadline()))
        process.send(signal.SIGKILL)
        await process.exited.wait()

    def _restarts_after(self, code: int) -> bool:
        policy = self._sandbox.restart_policy
        if self.role == "sidecar" or (self.role == "main" and policy == "Always"):
            return True
        return code != 0 and policy != "Never"

    def _finish(self) -> None:
        self.finished = True
        if self.role == "init" and self.state["terminated"]["exitCode"] == 0:
            self.ready = True
            self.unblocks_next.set()
        self._sandbox.changed()

    def _enter(self, state: Json) -> None:
        if "terminated" in self.state:
            self.last_state = self.state
        self.state = state
        self._sandbox.changed()

    def _event(self, reason: str, message: str) -> None:
        field = "containers" if self.role == "main" else "initContainers"
        self._sandbox.events.post(f"spec.{field}{{{self.name}}}", reason, message)


def _terminated(code: int, reason: str, started_at: str | None, message: str = "") -> Json:
    times = {"startedAt": started_at, "finishedAt": stamp()}
    return {"terminated": {"exitCode": code, "reason": reason, "message": message or None, **times}}


def _longer(backoff: int) -> int:
    return min(backoff * 2 or _FIRST_BACKOFF, _LONGEST_BACKOFF)


async def _until_exit(process: Process, deadline: Callable[[], float]) -> None:
    while not process.exited.is_set() and (left := deadline() - time.monotonic()) > 0:
        await set_within(process.exited, min(left, 0.25))
