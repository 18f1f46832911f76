"""Joins the streams of `kubectl attach` or `kubectl exec` to a container."""

import asyncio
import codecs
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import groupby

from aiohttp import web

from cockpit.lab.node import spdy
from cockpit.lab.node.commands import ContainerCommands
from cockpit.lab.node.console import ContainerConsole
from cockpit.lab.node.log import ContainerLog
from cockpit.model.record import Json
from cockpit.system.tasks import background

_KILLED = 137
_PARTING_SECONDS = 5


async def attach(request: web.Request, commands: ContainerCommands, spec: Json) -> None:
    log = commands.console.log
    # A command starts faster here than kubectl can attach, so the first to attach is shown what it missed.
    seen = 0 if spec.get("stdin") and not commands.was_attached else log.written
    commands.was_attached = True
    ends_input = spec.get("stdinOnce", False) and not spec.get("tty")

    async def show(streams: spdy.SpdyStreams) -> int:
        await _show(streams, commands.console, seen)
        return 0  # kubectl reads a container's exit code from its Pod

    await _converse(request, commands.console, ends_input, show)


async def execute(request: web.Request, commands: ContainerCommands) -> None:
    query = request.query
    console = ContainerConsole(ContainerLog(), query.get("input") == "1", query.get("tty") == "1")

    async def container_end() -> int:
        await commands.process.exited.wait()
        return _KILLED

    async def run(streams: spdy.SpdyStreams) -> int:
        async with background() as tasks:
            showing = tasks.start(_show(streams, console, 0))
            running = tasks.start(commands.run_for_user(query.getall("command", []), console))
            container_ended = tasks.start(container_end())
            await asyncio.wait([running, container_ended], return_when=asyncio.FIRST_COMPLETED)
            code = running.result() if running.done() else _KILLED
            running.cancel()
            console.log.close()
            await showing
        return code

    await _converse(request, console, True, run)


async def _converse(
    request: web.Request,
    console: ContainerConsole,
    ends_input: bool,
    work: Callable[[spdy.SpdyStreams], Awaitable[int]],
) -> None:
    """Pass the client's keys to the console while the work lasts. The work ends if the client leaves."""

    async def listen(streams: spdy.SpdyStreams) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        async for keys in streams.read_input():
            console.type(decoder.decode(keys))
            if not keys and ends_input:
                console.end_input()
        if ends_input:
            console.end_input()

    async def answer(streams: spdy.SpdyStreams) -> None:
        await streams.opened.wait()
        await streams.send("status", json.dumps(_status(await work(streams))).encode())
        streams.finish()
        await asyncio.sleep(_PARTING_SECONDS)  # the client hangs up when it has read everything

    with suppress(OSError):
        async with spdy.upgrade(request) as streams, background() as tasks:
            both = [tasks.start(listen(streams)), tasks.start(answer(streams))]
            await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)


async def _show(streams: spdy.SpdyStreams, console: ContainerConsole, seen: int) -> None:
    async for pieces in console.log.follow(seen):
        for is_error, group in groupby(pieces, lambda piece: piece.is_error and not console.is_terminal):
            text = "".join(piece.text for piece in group)
            text = text.replace("\n", "\r\n") if console.is_terminal else text
            await streams.send("stderr" if is_error else "stdout", text.encode(errors="replace"))


def _status(code: int) -> Json:
    if not code:
        return {"status": "Success"}
    details = {"causes": [{"reason": "ExitCode", "message": str(code)}]}
    return {"status": "Failure", "reason": "NonZeroExitCode", "details": details}
