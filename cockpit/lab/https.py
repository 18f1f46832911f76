"""Serves an aiohttp application to the API server, on a free loopback port."""

import ssl

from aiohttp import web

from cockpit.lab.net.addresses import LOOPBACK


async def listen(application: web.Application, tls: ssl.SSLContext) -> int:
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, LOOPBACK, 0, ssl_context=tls).start()
    return int(runner.addresses[0][1])


def failure(code: int, reason: str, message: str) -> web.Response:
    """Return an error response in the form that Kubernetes clients read."""
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure"}
    return web.json_response({**status, "code": code, "reason": reason, "message": message}, status=code)
