"""Answers the API server as a kubelet would. It serves logs, attach and exec, but not port-forward.

Attach and exec serve kubectl, but not clients that use the older WebSocket protocol, such as Python's.
"""

import time
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from aiohttp import web

from cockpit.lab import https
from cockpit.lab.clock import stamp
from cockpit.lab.credentials import LabCredentials
from cockpit.lab.node import sessions, spdy
from cockpit.lab.node.agent import NodeAgent
from cockpit.lab.node.container import LabContainer
from cockpit.lab.node.log import LogPiece
from cockpit.lab.node.process import Process

_NO_FORWARDING = (
    "the lab cannot forward ports. To see a Service's page, run "
    "kubectl get --raw /api/v1/namespaces/NAMESPACE/services/NAME:PORT/proxy/"
)
_ONLY_KUBECTL = "the lab serves exec and attach only to kubectl. To probe the lab, give cockpit --lab"


async def serve(agents: Mapping[str, NodeAgent], credentials: LabCredentials) -> int:
    """Start the one server that stands for every node, and return its port."""
    application = web.Application()
    application.router.add_get("/containerLogs/{namespace}/{pod}/{container}", partial(_logs, agents))
    application.router.add_route(
        "*", "/{verb:exec|attach}/{namespace}/{pod}/{container}", partial(_session, agents)
    )
    application.router.add_route("*", "/portForward/{rest:.*}", _refuse_forwarding)
    return await https.listen(application, credentials.kubelet.server_context(credentials.authority))


async def _refuse_forwarding(_: web.Request) -> web.Response:
    return https.failure(400, "BadRequest", _NO_FORWARDING)


async def _session(agents: Mapping[str, NodeAgent], request: web.Request) -> web.Response:
    if not spdy.is_offered(request):
        return https.failure(400, "BadRequest", _ONLY_KUBECTL)
    container = _container(agents, request.match_info)
    commands, attaching = container.commands, request.match_info["verb"] == "attach"
    # `kubectl run -i` may come too late for a short command, and is still shown its output.
    if not commands or not (container.process or (attaching and not commands.was_attached)):
        return https.failure(400, "BadRequest", f'container "{container.name}" is not running')
    if attaching:
        await sessions.attach(request, commands, container.spec)
    else:
        await sessions.execute(request, commands)
    return web.Response()  # never sent, as the connection is closed


async def _logs(agents: Mapping[str, NodeAgent], request: web.Request) -> web.StreamResponse:
    query = request.query
    log = _run_of(_container(agents, request.match_info), request).log
    since, seen = _since(query), log.written
    pieces = log.tail(int(query["tailLines"])) if "tailLines" in query else list(log.pieces)

    def render(chosen: list[LogPiece]) -> bytes:
        stamped = query.get("timestamps") == "true"
        return "".join(
            f"{stamp(piece.at, 'microseconds')} {piece.text}" if stamped and piece.starts_line else piece.text
            for piece in chosen
            if piece.at >= since
        ).encode(errors="replace")

    if query.get("follow") != "true":
        limit = int(query["limitBytes"]) if "limitBytes" in query else None
        return web.Response(body=render(pieces)[:limit], content_type="text/plain")
    response = web.StreamResponse()
    await response.prepare(request)
    await response.write(render(pieces))
    async for pieces in log.follow(seen):
        await response.write(render(pieces))
    return response


def _container(agents: Mapping[str, NodeAgent], names: Mapping[str, str]) -> LabContainer:
    for agent in agents.values():
        for runner in agent.pods.values():
            metadata = runner.pod["metadata"]
            if (metadata["namespace"], metadata["name"]) == (names["namespace"], names["pod"]):
                for container in runner.containers:
                    if container.name == names["container"]:
                        return container
    raise web.HTTPNotFound(text=f'pod "{names["pod"]}" has no container "{names["container"]}" here')


def _run_of(container: LabContainer, request: web.Request) -> Process:
    subject = f'container "{container.name}" in pod "{request.match_info["pod"]}"'
    waiting = container.state.get("waiting")
    if request.query.get("previous") == "true":
        # While it waits to restart, the previous run is also the latest one.
        if runs := container.history if waiting else container.history[:-1]:
            return runs[-1]
        raise web.HTTPBadRequest(text=f"previous terminated {subject} not found")
    if container.history:
        return container.history[-1]
    problem = f"is waiting to start: {waiting['reason']}" if waiting else "has no log"
    raise web.HTTPBadRequest(text=f"{subject} {problem}")


def _since(query: Mapping[str, str]) -> float:
    if "sinceSeconds" in query:
        return time.time() - int(query["sinceSeconds"])
    return datetime.fromisoformat(query["sinceTime"]).timestamp() if "sinceTime" in query else 0
