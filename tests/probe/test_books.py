"""The tally equals the server's own books, whether httpx sends the requests or the in-cluster script does."""

import asyncio
import os
import shutil
import socket
import sys
import threading
import time
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from cockpit.engine.streams import Prober
from cockpit.engine.traffic import RequestSource, url_probe
from cockpit.journal.fold import Fold
from cockpit.model.errors import BadInput, Unreachable
from cockpit.present.preview import Preview
from cockpit.probe import curl, pods
from cockpit.probe.http import DNS_SILENT, UrlSender
from cockpit.probe.service import Route
from cockpit.probe.settings import ProbeSettings
from cockpit.system.tasks import background
from tests.probe.server import ACTS, certified, refusing, serving
from tests.probe.stalls import Stalled, repeated_if_stalled, require_steady
from tests.support import LONGEST_WAIT, all_of, run, until

HANGING = [act for act, (_, outcome, _) in ACTS.items() if outcome == "timeout"]
SHELLS = {"sh": ["sh"], "bash": ["bash"], "busybox": ["busybox", "sh"]}
senders = pytest.mark.parametrize("sender", ["httpx", "sh"])


def patient(**options):
    return ProbeSettings(**{"timeout": LONGEST_WAIT, **options})


class LocalShell:
    """Stands where the exec stream does."""

    complaint = ""

    def __init__(self, process):
        self.process = process

    async def write(self, text):
        self.process.stdin.write(text.encode())

    async def lines(self):
        async for line in self.process.stdout:
            yield line.removesuffix(b"\n")
        self.complaint = (await self.process.stderr.read()).decode()


@asynccontextmanager
async def probing(sender, url, env=None, **options):
    settings, fold, shell = patient(**options), Fold(), None
    if sender == "httpx":
        source = url_probe(url, settings)
    else:
        program, *words = SHELLS[sender] + curl.shell_command(url, settings)[1:]
        if not shutil.which(program):
            pytest.skip(f"no {program} here")
        shell = await asyncio.create_subprocess_exec(
            shutil.which(program), *words, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env
        )
        pod, route = SimpleNamespace(name="client", node="a"), Route("shop", "web", 80, "/")
        source = RequestSource(
            lambda probe: curl.probe_over(LocalShell(shell), pod, route, settings, probe),
            settings,
            Preview("probe", ""),
        )
    async with background() as tasks:
        prober = Prober(lambda event: fold.apply(time.time(), event), tasks)
        try:
            await prober.plan(source).run(None)
            yield prober, fold, shell
        finally:
            await prober.stop(0)
            if shell:
                shell.stdin.close()  # The end of its input is all that it is told.
                await asyncio.wait_for(shell.wait(), LONGEST_WAIT)


async def tally_of(sender, url, requests=3, **options):
    async with probing(sender, url, duration=requests / 20, **options) as (prober, fold, _):
        await prober.finished()
    require_steady(fold.snapshot().traffic.tally.faults)
    return fold.snapshot().traffic.tally


def require_all_arrived(tally, books):
    if len(books.requests) < tally.plain.requests:
        raise Stalled("a request timed out before the server had read it")


@pytest.mark.parametrize("sender", ["httpx", *SHELLS])
@pytest.mark.parametrize(
    ("acts", "timeout"),
    [([act for act in ACTS if act not in HANGING], LONGEST_WAIT), (HANGING, 1)],
    ids=["ending", "hanging"],
)
@repeated_if_stalled
async def test_every_misbehaviour_is_counted_as_the_server_counts_it(sender, acts, timeout):
    async with serving(*acts) as books:
        tally = await tally_of(sender, books.url, len(acts) + 2, timeout=timeout)
    require_all_arrived(tally, books)
    assert (tally.plain.outcomes, tally.plain.versions) == (books.outcomes, books.versions)
    assert tally.plain.requests == books.connections == len(books.requests) == len(acts) + 2
    assert all(request.startswith("GET / ") for request in books.requests)


@senders
@repeated_if_stalled
async def test_a_closed_port_is_refused(sender):
    with refusing() as url:
        assert (await tally_of(sender, url)).plain.outcomes == {"refused": 3}


async def test_a_name_that_does_not_resolve_is_dns(monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert (await UrlSender("http://web.invalid/", patient())()).outcome == "dns"


async def test_a_resolver_that_hangs_or_gives_up_is_not_the_workloads_loss(monkeypatch):
    released = threading.Event()

    def silent(*_):
        released.wait(30)
        raise socket.gaierror(socket.EAI_AGAIN, "no answer")

    monkeypatch.setattr(socket, "getaddrinfo", silent)
    hung = await UrlSender("http://web.invalid/", ProbeSettings(timeout=0.1))()
    released.set()
    gave_up = await UrlSender("http://web.invalid/", patient())()
    assert {(result.outcome, result.detail) for result in (hung, gave_up)} == {("client_fault", DNS_SILENT)}


@pytest.mark.parametrize("keep_alive", [False, True])
@repeated_if_stalled
async def test_a_dns_timeout_in_the_pod_is_not_the_workloads_loss(tmp_path, keep_alive):
    """curl is made to ask a resolver on loopback, which never answers."""
    with socket.create_server(("127.0.0.1", 0)) as resolver:
        asks = f"--doh-url https://127.0.0.1:{resolver.getsockname()[1]}/"
        (tmp_path / "curl").write_text(f'#!/bin/sh\nexec {shutil.which("curl")} "$@" {asks}\n')
        (tmp_path / "curl").chmod(0o755)
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        tally = await tally_of("sh", "http://web.invalid/", 1, env=env, timeout=0.3, keep_alive=keep_alive)
    assert (tally.plain.requests, tally.faults) == (0, {DNS_SILENT: 1})


@pytest.mark.parametrize(
    ("figures", "outcome"),
    [
        ("000 0.004 0.000000 0 -;6|", "dns"),  # a headless Service with no ready Pod has no name
        ("000 5.004 0.000000 0 -;6|", "client_fault"),
        ("000 2.001 0.000000 80 28;28|", "timeout"),  # on a kept connection
    ],
)
def test_what_curls_figures_say_about_dns(figures, outcome):
    assert curl.parse_answer(figures.encode(), 0, 1, ProbeSettings())[0].outcome == outcome


@senders
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@repeated_if_stalled
async def test_a_connection_that_is_never_accepted_is_still_a_loss(sender, host):
    with (
        socket.create_server(("127.0.0.1", 0), backlog=0) as full,
        socket.create_connection(full.getsockname()),
    ):
        tally = await tally_of(sender, f"http://{host}:{full.getsockname()[1]}/", 1, timeout=1)
    require_steady(tally.faults, DNS_SILENT)  # Its time was up before it had looked the name up.
    assert tally.plain.outcomes == {"timeout": 1}


async def test_off_linux_a_url_is_verified_by_truststore(tmp_path, monkeypatch):
    context, ca_file = certified(tmp_path, "shop.test")
    settings = patient(headers=(("Host", "shop.test"),))
    async with serving("old", tls=context) as books:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "darwin")
            send = UrlSender(books.url, settings)
        assert (await send()).outcome == "tls"
        monkeypatch.setenv("SSL_CERT_FILE", ca_file)  # only truststore reads it this late
        assert (await send()).outcome == "ok"


async def test_a_name_with_several_closed_addresses_is_refused(monkeypatch):
    with refusing() as first, refusing() as second:
        found = [
            (socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", urlsplit(url).port))
            for url in (first, second)
        ]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_: found)
        assert (await UrlSender("http://web.invalid/", patient())()).outcome == "refused"


async def test_a_kept_connection_is_used_again_only_while_it_is_sound():
    async with serving("old", "cut short", "large", "reset", "chunked", "new") as books:
        send = UrlSender(books.url, patient(keep_alive=True))
        outcomes = [(await send()).outcome for _ in range(6)]
    assert outcomes == ["ok", "reset", "ok", "reset", "ok", "ok"]
    assert (books.connections, len(books.requests)) == (3, 6)


@senders
@repeated_if_stalled
async def test_requests_in_flight_at_the_stop_get_their_outcome(sender):
    async with serving("hang") as books, probing(sender, books.url, timeout=2) as (prober, fold, _):
        await until(lambda: len(books.requests) >= 5)
        await prober.stop()
    tally = fold.snapshot().traffic.tally
    require_steady(tally.faults)
    require_all_arrived(tally, books)
    assert tally.plain.outcomes == books.outcomes


@senders
async def test_keep_alive_reuses_connections_and_says_what_it_hides(sender):
    async with (
        serving("old", "503", "new") as books,
        probing(sender, books.url, keep_alive=True, rate=5) as (prober, fold, _),
    ):
        await until(lambda: len(books.requests) > max(5, books.connections))
        await prober.stop()
    tally = fold.snapshot().traffic.tally
    assert (tally.plain.outcomes, tally.plain.versions) == (books.outcomes, books.versions)
    assert not tally.vantage.sees_routing


@repeated_if_stalled
async def test_curls_own_second_try_does_not_hide_a_lost_request():
    async with serving("old", "close", "old", "old") as books:
        tally = await tally_of("sh", books.url, 3, keep_alive=True)
    assert books.outcomes["reset"] == 1
    assert tally.plain.outcomes == {"ok": 2, "reset": 1}


@senders
@repeated_if_stalled
async def test_tls_is_verified_against_the_ca_file_and_the_host_override(sender, tmp_path):
    context, ca_file = certified(tmp_path, "shop.test")
    headers = (("Host", "shop.test"), ("X-Token", "a b"))
    async with serving("old", tls=context) as books:
        tallies = await all_of(
            tally_of(sender, books.url, 1, headers=headers, ca_file=ca_file),
            tally_of(sender, books.url, 1, headers=headers, insecure=True),
            tally_of(sender, books.url, 1, headers=headers),
            tally_of(sender, books.url, 1, ca_file=ca_file),
        )
    assert [tally.plain.outcomes for tally in tallies] == [{"ok": 1}, {"ok": 1}, {"tls": 1}, {"tls": 1}]
    assert ["Host: shop.test\r\n" in r and "X-Token: a b\r\n" in r for r in books.requests] == [True, True]


@senders
@repeated_if_stalled
async def test_the_version_can_come_from_a_header_a_pattern_or_another_field(sender):
    async with serving("not json") as page, serving("new") as api:
        tallies = await all_of(
            tally_of(sender, page.url, 1, version_header="X-BUILD"),
            tally_of(sender, page.url, 1, version_pattern=r"build (\d+)"),
            tally_of(sender, api.url, 1, version_field="note"),
        )
    assert [list(tally.plain.versions) for tally in tallies] == [["b7"], ["42"], ["a|b * %s \\c"]]


@repeated_if_stalled
async def test_retries_are_a_stream_of_their_own():
    async with serving("503") as books:
        tally = await tally_of("httpx", books.url, retries=2)
    assert tally.plain.outcomes == tally.retrying.outcomes == {"http_503": 3}
    assert len(books.requests) == 3 + 3 * 3


async def test_a_pod_without_curl_is_told_of(tmp_path):
    with refusing() as url, pytest.raises(BadInput, match="it has no curl"):
        await tally_of("sh", url, env={"PATH": str(tmp_path)})


async def test_a_broken_stream_is_the_probers_failure_and_no_loss():
    async with serving("old") as books, probing("sh", books.url) as (prober, fold, shell):
        await until(lambda: fold.snapshot().traffic.tally.plain.requests)
        shell.kill()
        with pytest.raises(Unreachable, match="lost the connection to Pod"):
            await prober.finished()
    tally = fold.snapshot().traffic.tally
    assert tally.problem and not tally.plain.lost


@repeated_if_stalled
async def test_the_load_script_sends_whole_seconds_of_requests_and_ends_by_itself():
    async with serving("old") as books:
        route = SimpleNamespace(url=books.url + "burn?ms=1&a=[1]", selectors=())
        job = pods.load_job("load", route, patient(rate=5, duration=2))
        command = job["spec"]["template"]["spec"]["containers"][0]["command"]
        assert (await run(*(word.replace("$$", "$") for word in command))).code == 0
    if not books.requests:
        raise Stalled("the two seconds were over before the first request")
    assert len(books.requests) in (5, 10)
    assert all(request.startswith("GET /burn?ms=1&a=[1] ") for request in books.requests)
