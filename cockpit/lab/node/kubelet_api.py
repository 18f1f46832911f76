"""Answers the API server as a kubelet would. It serves logs, and refuses exec, attach and port-forward."""

import time
from collections.abc import Mapping
from datetime import datetime
from functools import partial

from aiohttp import web

from cockpit.lab import https
from cockpit.lab.clock import stamp
from cockpit.lab.credentials import LabCredentials
from cockpit.lab.node.agent import NodeAgent
from cockpit.lab.node.container import LabContainer
from cockpit.lab.node.process import Process
from cockpit.system.tasks import set_within

_NO_STREAMS = "the lab's Pods are plain processes: exec, attach and port-forward are not available"


async def serve(agents: Mapping[str, NodeAgent], credentials: LabCredentials) -> int:
    """Start the one server that stands for every node, and return its port."""
    application = web.Application()
    application.router.add_get("/containerLogs/{namespace}/{pod}/{container}", partial(_logs, agents))
    application.router.add_route("*", "/{stream:exec|attach|portForward}/{rest:.*}", _refuse)
    return await https.listen(application, credentials.kubelet.server_context(credentials.authority))


async def _refuse(_: web.Request) -> web.Response:
    return https.failure(400, "BadRequest", _NO_STREAMS)


async def _logs(agents: Mapping[str, NodeAgent], request: web.Request) -> web.StreamResponse:
    query = request.query
    process = _run_of(_container(agents, request.match_info), request)
    lines = [line for line in process.log if line[0] >= _since(query)]
    if "tailLines" in query:
        lines = lines[max(len(lines) - int(query["tailLines"]), 0) :]

    def render(chosen: list[tuple[float, str]]) -> bytes:
        stamped = query.get("timestamps") == "true"
        return "".join(
            f"{stamp(at, 'microseconds')} {text}" if stamped else text for at, text in chosen
        ).encode()

    if query.get("follow") != "true":
        limit = int(query["limitBytes"]) if "limitBytes" in query else None
        return web.Response(body=render(lines)[:limit], content_type="text/plain")
    response = web.StreamResponse()
    seen = len(process.log)
    await response.prepare(request)
    await response.write(render(lines))
    while not process.exited.is_set() or seen < len(process.log):
        await set_within(process.exited, 0.25)
        lines, seen = process.log[seen:], len(process.log)
        await response.write(render(lines))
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
