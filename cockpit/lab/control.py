"""Holds both ends of the control socket. A request is one line of JSON, and so is its answer."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from cockpit.model.errors import BadInput, CockpitError, Refused, Unreachable

Command = Callable[..., Awaitable[object]]

_PATIENCE = 120
_LONGEST_ANSWER = 1 << 26


def describe_error(error: CockpitError) -> dict[str, Any]:
    return {"error": str(error), "exit_code": error.exit_code}


def raise_if_error(message: Mapping[str, Any]) -> None:
    if "error" in message:
        raise {1: Refused, 2: BadInput}.get(message["exit_code"], Unreachable)(message["error"])


async def call(socket_path: Path, command: str, arguments: Sequence[object]) -> object:
    try:
        async with asyncio.timeout(_PATIENCE):
            reader, writer = await asyncio.open_unix_connection(socket_path, limit=_LONGEST_ANSWER)
            with closing(writer):
                writer.write(_line({"command": command, "arguments": arguments}))
                answer = json.loads(await reader.readline())
    except TimeoutError:
        raise Unreachable(f"the lab did not answer within {_PATIENCE} s") from None
    except (OSError, ValueError):
        raise Unreachable("the lab has stopped; start another with `cockpit lab`") from None
    raise_if_error(answer)
    return answer["result"]


async def serve(socket_path: Path, commands: Mapping[str, Command]) -> asyncio.Server:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError):
            if not (line := await reader.readline()):
                return  # only a check that the lab is alive
            request = json.loads(line)
            try:
                reply = {"result": await commands[request["command"]](*request["arguments"])}
            except CockpitError as error:
                reply = describe_error(error)
            writer.write(_line(reply))
            await writer.drain()

    return await asyncio.start_unix_server(answer, socket_path)


def _line(message: Mapping[str, object]) -> bytes:
    return json.dumps(message).encode() + b"\n"
