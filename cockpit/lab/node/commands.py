"""Interprets the command, hooks and exec probes of one run of a container, and warns of what it cannot."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from cockpit.lab.net.network import Destination
from cockpit.lab.node.console import ContainerConsole
from cockpit.lab.node.images import LabImage
from cockpit.lab.node.log import ContainerLog
from cockpit.lab.node.process import Process
from cockpit.lab.node.shell.interpreter import KNOWN, NOT_FOUND, interpret
from cockpit.lab.node.shell.surroundings import LoopPace, MemoryFiles, Surroundings
from cockpit.lab.node.shell.syntax import LONGEST_TEXT, NotUnderstood
from cockpit.model.record import Json
from cockpit.model.text import clean

_MOST_WARNINGS = 10
_SET_BY_THE_SYSTEM = re.compile(r"RANDOM|SECONDS|PATH|HOME|PWD|USER|NGINX_VERSION|\w+_SERVICE_(HOST|PORT)")


@dataclass(frozen=True)
class LabWide:
    """What the commands of all the Pods share. `route` takes the caller's namespace, a host and a port."""

    route: Callable[[str, str, int], Destination | None]
    pace: LoopPace = field(default_factory=LoopPace)


class ContainerCommands:
    def __init__(
        self,
        spec: Json,
        process: Process,
        surroundings: Surroundings,
        event: Callable[[str, str], None],
    ) -> None:
        self.process = process
        self.console = ContainerConsole(process.log, spec.get("stdin", False), spec.get("tty", False))
        self.was_attached = False
        self.cannot_run = ""  # says why, if the command was not understood and the container fails for it
        self._spec = spec
        self._surroundings = surroundings
        self._event = event
        self._warnings: set[str] = set()

    async def run_main(self, image: LabImage, code_instead: int | None, serve: Callable[[], None]) -> None:
        """Run the container's command. `serve` hands the container over to the image's own program.

        A command that is not understood ends with `code_instead`. If that is None, the program takes over.
        """

        async def serve_for_ever() -> int:
            serve()
            await self.process.exited.wait()
            return 0

        command = [_with_variables(word, self._surroundings.variables) for word in image.command(self._spec)]
        surroundings = replace(
            self._surroundings, servers=dict.fromkeys(image.server_commands, serve_for_ever)
        )
        try:
            if not command:
                raise NotUnderstood("an init container that has no command")
            self.process.finish(await interpret(command, surroundings, self.console))
        except NotUnderstood as what:
            surroundings.files.known = False
            if code_instead is not None:
                self._warn(
                    what, f"The container skips the rest of its command, and ends with code {code_instead}"
                )
                self.cannot_run = f"the lab does not understand {clean(what, 200)}" if code_instead else ""
                self.process.finish(code_instead)
            else:
                instead = f"serves on port {image.port}" if image.port else "waits until it is stopped"
                self._warn(what, f"The container skips the rest of its command, and {instead}")
                serve()

    async def run_hook(self, name: str) -> bool:
        """Run the postStart or preStop hook if there is one, and say whether it succeeded."""
        hook = self._spec.get("lifecycle", {}).get(name, {})
        try:
            if "sleep" in hook:
                await asyncio.sleep(hook["sleep"]["seconds"])
            elif "exec" in hook:
                if problem := await self._problem_of(hook["exec"].get("command", [])):
                    self._event(
                        f"Failed{name[0].upper()}{name[1:]}Hook", f"The {name} hook failed: {problem}"
                    )
                    return False
            elif hook:
                raise NotUnderstood(f"{next(iter(hook))} hooks")
        except NotUnderstood as what:
            self._warn(what, f"The {name} hook ends there, and counts as a success")
        return True

    async def run_probe(self, kind: str, probe: Json) -> str | None:
        """Run an exec or gRPC probe once, and return the problem if there is one."""
        try:
            if "exec" not in probe:
                raise NotUnderstood("gRPC probes")
            async with asyncio.timeout(probe["timeoutSeconds"]):
                return await self._problem_of(probe["exec"].get("command", []))
        except TimeoutError:
            return f"command timed out after {probe['timeoutSeconds']}s"
        except NotUnderstood as what:
            self._warn(what, f"The {kind} probe counts as passed")
            return None

    async def run_for_user(self, command: Sequence[str], console: ContainerConsole) -> int:
        """Run the command of a `kubectl exec`."""
        try:
            return await interpret(command, self._surroundings, console)
        except NotUnderstood as what:
            console.log.write(f"The lab does not understand {what}. {KNOWN}\n", is_error=True)
            return NOT_FOUND

    async def _problem_of(self, command: Sequence[str]) -> str | None:
        console = ContainerConsole(ContainerLog())
        code = await interpret(command, self._surroundings, console)
        return (clean(console.log.text.strip(), 300) or f"exit code {code}") if code else None

    def _warn(self, what: NotUnderstood, instead: str) -> None:
        message = f"The lab does not understand {clean(what, 200)}. {instead}."
        if message not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
            self._warnings.add(message)
            self._event("NotUnderstood", message)
            log = self.process.log
            log.write(f"{message}\n" if log.at_line_start else f"\n{message}\n", is_error=True)


def surroundings_of(
    pod: Json, spec: Json, log: ContainerLog, route: Callable[[str, int], Destination | None], pace: LoopPace
) -> Surroundings:
    metadata = pod["metadata"]
    hostname = pod["spec"].get("hostname") or metadata["name"]
    fields = {f"metadata.{key}": metadata.get(key) for key in ("name", "namespace", "uid")}
    fields |= {f"spec.{key}": pod["spec"].get(key) for key in ("nodeName", "serviceAccountName")}
    fields |= {f"status.{key}": pod["status"].get(key) for key in ("podIP", "hostIP")}
    variables, unread = {"HOSTNAME": hostname}, set()
    for each in spec.get("env", []):
        if "valueFrom" not in each:
            variables[each["name"]] = _with_variables(each.get("value", ""), variables)
        elif value := fields.get(each["valueFrom"].get("fieldRef", {}).get("fieldPath")):
            variables[each["name"]] = value
        else:
            unread.add(each["name"])

    def is_unread(name: str) -> bool:
        return name in unread or "envFrom" in spec or bool(_SET_BY_THE_SYSTEM.fullmatch(name))

    files = MemoryFiles(metadata["namespace"])
    return Surroundings(hostname, route, pace, log.write, variables, is_unread, files)


def _with_variables(text: str, variables: dict[str, str]) -> str:
    """Replace `$(NAME)` as a kubelet does, leaving a name that is not the container's own as it is."""

    def value(match: re.Match[str]) -> str:
        return variables.get(match[1], match[0]) if match[1] else "$"

    # One character too many is kept, so that a script that was cut is refused for its length.
    return re.sub(r"\$\$|\$\((\w+)\)", value, text[: LONGEST_TEXT + 1])[: LONGEST_TEXT + 1]
