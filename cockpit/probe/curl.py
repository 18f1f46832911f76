"""Probes from inside the cluster with curl, over one exec stream.

Each line that we write starts one curl. So the pace and the clock are ours, and when the cockpit dies
the shell reads the end of its input and exits.

A port-forward is never used, since it pins one Pod. The app's version must lie in the first 3 KB of a reply,
and with keep-alive the requests of one connection share those 3 KB. curl cannot tell a host with no route
from a refusal, so both read `refused`.
"""

import asyncio
import itertools
import re
import time
from contextlib import suppress
from urllib.parse import urlsplit

from cockpit.kube.client import Client
from cockpit.kube.exec import Session, default_container, run_in_pod
from cockpit.model.errors import BadInput, Unreachable
from cockpit.model.pod import Pod
from cockpit.model.probing import Outcome, Result, Via
from cockpit.model.text import clean
from cockpit.present.words.loss import vantage_point
from cockpit.probe.http import DNS_SILENT, status_outcome
from cockpit.probe.pacer import pace
from cockpit.probe.run import Run
from cockpit.probe.service import Route
from cockpit.probe.settings import ProbeSettings
from cockpit.probe.thread import in_own_thread
from cockpit.system.tasks import Background, background, set_within

# An answer is one write of under 4 KB, which a pipe never interleaves: id, curl's figures, then the bodies.
# The rest of a body is read and dropped. `jobs` makes the shell forget the requests that have ended.
_SCRIPT = r"""
set -f
for tool in curl head cat; do command -v $tool >/dev/null || { echo "it has no $tool" >&2; exit 1; }; done
url=$1; shift
eol=$(printf '\r\n.'); eol=${eol%.}; tab=$(printf '\t')
ask() {
  id=$1 n=$2; shift 2
  while [ "$n" -gt 0 ]; do set -- "$@" --url "$url"; n=$((n - 1)); done
  out=$({
    body=$({ curl -q "$@" 2>&3; printf '%s|' "$?" >&3; } | { head -c 3000; exec cat >/dev/null; })
    printf %s "$body"
  } 3>&1 2>/dev/null)
  IFS=$eol; set -- $out; IFS=$tab
  printf %s "$id|$*${eol#?}"
}
echo ready
while read -r id n; do ask "$id" "$n" "$@" & jobs >/dev/null; done
wait
"""
_CURL_OUTCOMES = {
    code: outcome
    for outcome, codes in {
        Outcome.DNS: (6,),
        Outcome.REFUSED: (7,),
        Outcome.TIMEOUT: (28,),
        Outcome.RESET: (18, 52, 55, 56),
        Outcome.TLS: (35, 51, 58, 60),
        Outcome.PROTOCOL: (1, 8),
    }.items()
    for code in codes
}
_START_SECONDS = 15
_LATE_SECONDS = 2
_RESOLVER_SECONDS = 2  # a lookup that fails this late was given up; "no such name" comes at once
_FORGOTTEN_SECONDS = 30
_CONNECTION_SECONDS = 2  # with keep-alive, one curl and its connection carry this much of the stream
_MOST_ON_CONNECTION = 40
_SEPARATOR = "\x1f"


def request_words(url: str, settings: ProbeSettings) -> list[str]:
    """Returns curl's arguments: the URL, and then the options that probe and load share."""
    options = ["-s", "-g", "--noproxy", "*", "-m", f"{settings.timeout:g}"]
    options += ["-k"] if settings.insecure else []
    options += ["--cacert", settings.ca_file] if settings.ca_file else []
    options += [word for name, value in settings.headers for word in ("-H", f"{name}: {value}")]
    if settings.host and (parts := urlsplit(url)).scheme == "https":  # curl takes the TLS name from the URL
        options += ["--connect-to", f"::{parts.netloc}"]
        url = parts._replace(netloc=settings.host).geturl()
    return [url, *options]


def _probe_options(settings: ProbeSettings) -> list[str]:
    options = ["--http1.1", "--limit-rate", "20M"]  # an endless body must not take the Pod's whole CPU
    # %{exitcode} and --rate need a recent curl, so only keep-alive uses them.
    code = "%{exitcode}" if settings.keep_alive else "-"
    figures = "%{http_code} %{time_total} %{time_namelookup} %{size_request}"
    options += ["-w", f"{_SEPARATOR}%{{stderr}}{figures} {code};"]
    options += (
        ["--rate", f"{max(1, round(settings.rate * 60))}/m"]
        if settings.keep_alive
        else ["-H", "Connection: close"]
    )
    return [*options, "-i"] if settings.version_header else options


def _seconds(figure: str) -> float:
    return float(figure.replace(",", "."))


def parse_answer(answer: bytes, sent: float, count: int, settings: ProbeSettings) -> list[Result]:
    text = answer.decode(errors="replace")
    found = re.fullmatch(r"((?:\d{3} [\d.,]+ [\d.,]+ \d+ (?:\d+|-);)+)(\d+)\|(.*)", text, re.DOTALL)
    if not found or found[1].count(";") != count:
        return [Result(sent, Outcome.CLIENT_FAULT, detail=f"could not run curl: {clean(text, 80)}")] * count
    results, bodies = [], itertools.chain(found[3].split(_SEPARATOR), itertools.repeat(""))
    transfers = [figures.split() for figures in found[1].split(";")[:-1]]
    once = min((int(size) for *_, size, _ in transfers if int(size)), default=0)
    for (status, seconds, lookup, size, own_code), body in zip(transfers, bodies, strict=False):
        code, latency = int(found[2] if own_code == "-" else own_code), _seconds(seconds)
        outcome = _CURL_OUTCOMES.get(code, Outcome.CLIENT_FAULT) if code else status_outcome(int(status))
        if int(size) > once:  # a kept connection died under the request, and curl quietly sent it again
            outcome = Outcome.RESET
        detail = f"got exit code {code} from curl" if outcome == Outcome.CLIENT_FAULT else ""
        # curl times a lookup only once it has ended, and makes none for a kept connection.
        unresolved = outcome == Outcome.TIMEOUT and not _seconds(lookup) and not int(size)
        if unresolved or (outcome == Outcome.DNS and latency >= _RESOLVER_SECONDS):
            outcome, detail = Outcome.CLIENT_FAULT, DNS_SILENT
        if outcome == Outcome.OK:
            lines = (line.partition(":") for line in reversed(body.split("\t")))
            detail = settings.version({name.lower(): value for name, _, value in lines}, body.encode())
        results.append(Result(sent, outcome, latency, detail))
        sent += max(latency, 1 / settings.rate)
    return results


class _CurlSender:
    def __init__(self, session: Session, settings: ProbeSettings, tasks: Background) -> None:
        self._session, self._settings, self._tasks = session, settings, tasks
        self._ids = itertools.count()
        self._waiting: dict[bytes, asyncio.Future[bytes]] = {}
        self._due: dict[bytes, float] = {}  # when each unanswered curl should have ended, oldest first
        self._gathering: tuple[list[None], asyncio.Future[list[Result]]] | None = None
        self.ready = asyncio.Event()

    async def until_ready(self) -> None:
        await set_within(self.ready, _START_SECONDS)

    async def listen(self) -> None:
        with suppress(Unreachable):  # the caller sees that this has ended
            async for line in self._session.lines():
                self.ready.set()
                key, _, answer = line.partition(b"|")
                self._due.pop(key, None)
                if (future := self._waiting.get(key)) and not future.done():
                    future.set_result(answer)
        for future in self._waiting.values():
            if not future.done():
                future.set_exception(Unreachable("the exec stream broke"))

    async def __call__(self) -> Result:
        if not self._settings.keep_alive:
            return (await self._ask(1))[0]
        if self._gathering is None:
            seats: list[None] = []
            self._gathering = (seats, self._tasks.start(self._ask_together(seats)))
        seats, together = self._gathering
        seats.append(None)
        seat = len(seats) - 1
        return (await together)[seat]

    async def _ask_together(self, seats: list[None]) -> list[Result]:
        await asyncio.sleep(min(_CONNECTION_SECONDS, _MOST_ON_CONNECTION / self._settings.rate))
        self._gathering = None
        return await self._ask(len(seats))

    def _overdue(self) -> float:
        """Returns by how many seconds the oldest unanswered curl is late.

        A curl that never answers is forgotten in the end, so that it does not pause the prober for good.
        """
        while self._due:
            key, due = next(iter(self._due.items()))
            if (late := time.monotonic() - due) < _FORGOTTEN_SECONDS:
                return late
            del self._due[key]
        return 0

    async def _ask(self, count: int) -> list[Result]:
        key, sent, longest = b"%d" % next(self._ids), time.time(), count * self._settings.timeout
        # More processes would only starve a Pod that is already behind, and it may be somebody's real one.
        if self._overdue() > _LATE_SECONDS:
            return [Result(sent, Outcome.CLIENT_FAULT, detail="paused while its Pod was behind")] * count
        future = self._waiting[key] = asyncio.get_running_loop().create_future()
        self._due[key] = time.monotonic() + longest
        try:
            await self._session.write(f"{key.decode()} {count}\n")
            async with asyncio.timeout(longest + 5):
                return parse_answer(await future, sent, count, self._settings)
        except (TimeoutError, Unreachable):
            return [Result(sent, Outcome.CLIENT_FAULT, detail="heard nothing from its Pod")] * count
        finally:
            del self._waiting[key]


async def probe_over(session: Session, pod: Pod, route: Route, settings: ProbeSettings, probe: Run) -> None:
    async with background() as tasks:
        sender = _CurlSender(session, settings, tasks)
        listening, ready = tasks.start(sender.listen()), tasks.start(sender.until_ready())
        await asyncio.wait([listening, ready], return_when=asyncio.FIRST_COMPLETED)
        if not sender.ready.is_set():
            raise BadInput(f"cannot probe from Pod {pod.name}, which needs sh and curl: {session.complaint}")
        probe.started(vantage_point(Via.POD, str(route), settings.keep_alive, pod))
        listening.add_done_callback(lambda _: probe.stop.set())
        await pace(sender, settings, probe.report, probe.stop)
        if listening.done():
            raise Unreachable(
                f"lost the connection to Pod {pod.name}, which sent the requests: {session.complaint}"
            )


def shell_command(url: str, settings: ProbeSettings) -> list[str]:
    return ["sh", "-c", _SCRIPT, "cockpit-probe", *request_words(url, settings), *_probe_options(settings)]


async def probe_from(client: Client, pod: Pod, route: Route, settings: ProbeSettings, probe: Run) -> None:
    command, container = shell_command(route.url, settings), default_container(pod)

    async def send(own_client: Client, own_probe: Run) -> None:
        async with run_in_pod(own_client, pod.namespace, pod.name, container, command) as session:
            await probe_over(session, pod, route, settings, own_probe)

    await in_own_thread(client, send, probe)
