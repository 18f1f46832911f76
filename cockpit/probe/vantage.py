"""Sends a probe from this machine or through the API server, and says what each way can prove."""

import asyncio
import json
import re
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from urllib.parse import parse_qsl, unquote

import httpx

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.errors import BadInput, CockpitError, Unreachable
from cockpit.model.probing import Outcome, Result, VantagePoint, Via
from cockpit.model.text import clean, without_secrets
from cockpit.present.words.loss import vantage_point
from cockpit.probe.http import measure, tls_context
from cockpit.probe.pacer import pace
from cockpit.probe.run import Run, Vantage
from cockpit.probe.service import Route
from cockpit.probe.settings import ProbeSettings
from cockpit.probe.thread import in_own_thread
from cockpit.system.tasks import background

_LAST_WORDS_SECONDS = 10  # The worker ends at once, unless the machine is very busy.


def checked_url(text: str, url_path: str = "") -> httpx.URL:
    try:
        url = httpx.URL(text)
        named = url.host and "%" not in url.host  # httpx escapes what no host name may hold
        if url.scheme in ("http", "https") and named and 0 < (url.port or 80) < 65536:
            return url.join("/" + url_path.lstrip("/")) if url_path else url  # a path never changes the host
    except (httpx.InvalidURL, ValueError):
        pass
    raise BadInput(
        f'"{clean(without_secrets(text))}" is neither a URL like http://host/path nor a Service like svc/web'
    )


def from_here(url: httpx.URL, settings: ProbeSettings, where: VantagePoint | None = None) -> Vantage:
    tls_context(settings)  # a bad CA file is told of now, not by the worker
    where = where or vantage_point(Via.THIS_MACHINE, without_secrets(str(url)), settings.keep_alive)

    async def run(probe: Run) -> None:
        pipe = asyncio.subprocess.PIPE
        worker = await asyncio.create_subprocess_exec(
            sys.executable,
            "-P",
            "-m",
            "cockpit.probe.worker",
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        assert worker.stdin and worker.stdout and worker.stderr
        orders = worker.stdin
        orders.write(json.dumps({"url": str(url), "settings": asdict(settings)}).encode() + b"\n")

        async def pass_stop_on() -> None:
            await probe.stop.wait()
            orders.close()

        async def pass_results_on(results: asyncio.StreamReader) -> None:
            async for line in results:
                if line.strip():
                    probe.report(Result(*json.loads(line)))

        try:
            async with background() as tasks:
                tasks.start(pass_stop_on())
                complaint = tasks.start(worker.stderr.read())
                if await worker.stdout.readline():
                    probe.started(where)
                await pass_results_on(worker.stdout)
                if await worker.wait():
                    detail = clean((await complaint).decode(errors="replace").strip().rpartition("\n")[2])
                    raise Unreachable(
                        f"the prober's process failed with exit code {worker.returncode}. {detail}".rstrip()
                    )
        finally:
            with suppress(ProcessLookupError, TimeoutError):
                worker.terminate()
                async with asyncio.timeout(_LAST_WORDS_SECONDS):
                    await pass_results_on(worker.stdout)
                    await worker.wait()
            if worker.returncode is None:
                worker.kill()
            await worker.wait()

    return run


def through_api_server(client: Client, route: Route, settings: ProbeSettings, refusal: str = "") -> Vantage:
    if any(name.lower() in ("host", "authorization") for name, _ in settings.headers):
        raise BadInput("the API server's proxy cannot carry a Host or an Authorization header")
    name = f"{route.scheme}:{route.service}:{route.port}"
    bare, _, query = route.path.partition("?")
    if ".." in unquote(bare).split("/"):  # it would lead out of the proxy, to the rest of the API
        raise BadInput("the API server's proxy cannot take a path with /../ in it")
    url = path("Service", route.namespace, name, "proxy") + bare
    where = vantage_point(Via.API_PROXY, str(route), settings.keep_alive, refusal=refusal)

    def judge(response: httpx.Response, body: bytes) -> str | None:
        """Tells the API server's own answers from the application's."""
        if response.status_code < 400 or not re.search(rb'"kind":\s*"Status"', body):
            return None
        if response.status_code != 503:
            return Outcome.CLIENT_FAULT
        signs = {
            b"no endpoints": Outcome.NO_ENDPOINTS,
            b"refused": Outcome.REFUSED,
            b"timeout": Outcome.TIMEOUT,
            b"no route": Outcome.UNREACHABLE,
        }
        return next((outcome for sign, outcome in signs.items() if sign in body), Outcome.RESET)

    async def send(own_client: Client) -> Result:
        opening = own_client.stream(
            "GET",
            url,
            dict(parse_qsl(query, True)),
            settings.headers,
            patience=settings.timeout + 1,
            check=False,
        )
        try:
            result = await measure(opening, settings, judge)
        except CockpitError as error:
            return Result(time.time(), Outcome.CLIENT_FAULT, detail=f"lost the API server: {error}")
        refused = result.outcome == Outcome.CLIENT_FAULT
        return (
            Result(result.sent, Outcome.CLIENT_FAULT, detail="was turned away by the API server")
            if refused
            else result
        )

    async def run(own_client: Client, probe: Run) -> None:
        probe.started(where)
        await pace(partial(send, own_client), settings, probe.report, probe.stop)

    return partial(in_own_thread, client, run)
