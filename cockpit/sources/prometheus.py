"""Reads a load trace from Prometheus, or from a server with its API, such as Thanos or Mimir."""

import math
import os
import re
import ssl

import httpx
import truststore

from cockpit.model.errors import BadInput, NotAllowed, Unreachable
from cockpit.model.record import Json
from cockpit.model.text import clean, count, span, utc, without_secrets
from cockpit.model.trace import MOST_ROWS, RangeQuery, Trace

TOKEN_VARIABLE = "COCKPIT_PROMETHEUS_TOKEN"
_MOST_POINTS = 11_000  # Prometheus refuses a query for more.
_ANSWER_SECONDS = 130  # Prometheus gives up by itself after two minutes.


async def query_trace(query: RangeQuery) -> Trace:
    step, rows = query.step, int(query.seconds // query.step) + 1
    if rows > MOST_ROWS:
        raise BadInput(f"that is {rows:,} points, and the limit is {MOST_ROWS:,}; give a longer --step")
    first, server = math.floor(query.end) - (rows - 1) * step, without_secrets(query.url)
    loads: dict[float, float] = {}
    async with _client(query) as client:
        for start in range(0, rows, _MOST_POINTS):
            last = min(start + _MOST_POINTS, rows) - 1
            asked = {"query": query.text, "start": first + start * step, "end": first + last * step}
            loads |= _loads(await _answer(client, {**asked, "step": step}, server), query)
    if len(loads) < 2:
        raise BadInput(
            f"the query gives {count(len(loads), 'value')} in the {span(query.seconds)} up to "
            f"{utc(query.end)}, and a trace needs two at least. Check the query, --since and --until"
        )
    return Trace.of(clean(query.text, 80), _with_gaps(loads, first, rows, step), dated=True, regular=False)


def _with_gaps(
    loads: dict[float, float], first: float, rows: int, step: float
) -> list[tuple[float, float | None]]:
    """Gives a row for each step that was asked for, with None where the server had no value.

    Thanos, Mimir and other caches move the times back to a multiple of the step, so the rows are counted
    from the server's first time and not from ours.
    """
    anchor = min(loads)
    rows_before = math.ceil(round((anchor - first) / step, 2))
    by_row: dict[int, float | None] = dict.fromkeys(range(-rows_before, rows - rows_before))
    by_row |= {round((at - anchor) / step): load for at, load in loads.items()}
    return [(anchor + row * step, load) for row, load in by_row.items()]


def _client(query: RangeQuery) -> httpx.AsyncClient:
    try:
        address = httpx.URL(query.url if "://" in query.url else f"http://{query.url}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise BadInput("write Prometheus's address like http://localhost:9090")
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise BadInput(f"{TOKEN_VARIABLE} must hold the token alone, on one line")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    if query.tenant:
        if not re.fullmatch(r"[!-~]+", query.tenant):
            raise BadInput("--tenant takes the tenant's ID, which has only ASCII characters and no spaces")
        headers["X-Scope-OrgID"] = query.tenant
    return httpx.AsyncClient(
        base_url=address.copy_with(query=None, fragment=None),
        headers=headers,
        verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        timeout=httpx.Timeout(_ANSWER_SECONDS, connect=10),
    )


async def _answer(client: httpx.AsyncClient, parameters: Json, server: str) -> list[Json]:
    try:
        response = await client.get("api/v1/query_range", params=parameters)
    except httpx.HTTPError as error:
        raise Unreachable(f"cannot reach Prometheus at {server}: {clean(error) or 'it timed out'}") from None
    if response.status_code in (401, 403):
        raise NotAllowed(
            f"Prometheus at {server} wants credentials ({response.status_code}). "
            f"Put a bearer token in {TOKEN_VARIABLE}, or user:password@ in the address. "
            "Mimir and Cortex also need --tenant"
        )
    try:
        body = response.json()
        if body["status"] != "success":
            failure = BadInput if response.status_code in (400, 422) else Unreachable
            raise failure(f"Prometheus refused the query: {clean(body['error'], 300)}")
        _require_whole(body, server)
        return list(body["data"]["result"])
    except (ValueError, KeyError, TypeError):
        raise Unreachable(
            f"{server} did not answer as Prometheus does (HTTP status {response.status_code}). "
            "Give the address that stands before /api/v1"
        ) from None


def _require_whole(body: Json, server: str) -> None:
    """A server that could not read all its data still answers "success", with a load that is too low."""
    # Prometheus 2 puts mere hints, such as about a metric's name, among its warnings.
    warnings = [text for text in body.get("warnings") or () if not str(text).startswith("PromQL info:")]
    if body.get("isPartial"):  # This is how VictoriaMetrics says it.
        warnings.append("some of its storage did not answer")
    if warnings:
        raise Unreachable(
            f"the answer from {server} may lack some of the load, so nothing was simulated. "
            f"The server warns: {clean(warnings[0], 300)}"
        )


def _loads(series: list[Json], query: RangeQuery) -> dict[float, float]:
    """Gives the loads by time. NaN and infinity come of dividing by zero, so they are left out as gaps."""
    try:
        values = [(float(at), float(text)) for each in series for at, text in each.get("values", ())]
    except (ValueError, TypeError, AttributeError):
        raise Unreachable("Prometheus's answer holds something other than times and numbers") from None
    known: dict[float, float] = {}
    for at, load in values:
        if not (math.isfinite(at) and math.isfinite(load)):
            continue
        if load < 0:
            raise BadInput(f"the query gives {load:g} at {utc(at)}, and a load cannot be negative")
        if at in known:
            raise BadInput(
                "the query gives several series at once, and a trace is one total. "
                f"Add them up: sum({clean(query.text, 200)})"
            )
        known[at] = load
    return known
