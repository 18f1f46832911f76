"""A load trace from a Prometheus range query."""

import math
import os
import ssl

import httpx
import truststore

from cockpit.model.errors import BadInput, NotAllowed, Unreachable
from cockpit.model.record import Json
from cockpit.model.text import clean, count, span, utc, without_secrets
from cockpit.model.trace import MOST_ROWS, RangeQuery, Trace

TOKEN_VARIABLE = "COCKPIT_PROMETHEUS_TOKEN"
_MOST_POINTS = 11_000  # Prometheus refuses a query for more
_ANSWER_SECONDS = 130  # it gives up by itself after two minutes


async def query_trace(query: RangeQuery) -> Trace:
    step, rows = query.step, int(query.seconds // query.step) + 1
    if rows > MOST_ROWS:
        raise BadInput(f"that is {rows:,} points, and the limit is {MOST_ROWS:,}; give a longer --step")
    first, server = math.floor(query.end) - (rows - 1) * step, without_secrets(query.url)
    loads: dict[int, float] = {}
    async with _client(query.url) as client:
        for start in range(0, rows, _MOST_POINTS):
            last = min(start + _MOST_POINTS, rows) - 1
            asked = {"query": query.text, "start": first + start * step, "end": first + last * step}
            for at, load in _loads(await _answer(client, {**asked, "step": step}, server)):
                if (row := round((at - first) / step)) in loads:
                    raise BadInput(
                        "the query gives several series at once, and a trace is one total. "
                        f"Add them up: sum({clean(query.text, 200)})"
                    )
                loads[row] = load
    if len(loads) < 2:
        raise BadInput(
            f"the query gives {count(len(loads), 'value')} in the {span(query.seconds)} up to "
            f"{utc(query.end)}, "
            "and a trace needs two at least. Check the query, --since and --until"
        )
    found = ((first + row * step, loads.get(row)) for row in range(rows))
    return Trace.of(clean(query.text, 80), found, dated=True, regular=False)


def _client(url: str) -> httpx.AsyncClient:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise BadInput("write Prometheus's address like http://localhost:9090")
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise BadInput(f"{TOKEN_VARIABLE} must hold the token alone, on one line")
    return httpx.AsyncClient(
        base_url=address.copy_with(query=None, fragment=None),
        headers={"Authorization": f"Bearer {token}"} if token else {},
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
            f"Put a bearer token in {TOKEN_VARIABLE}, or user:password@ in the address"
        )
    try:
        body = response.json()
        if body["status"] != "success":
            failure = BadInput if response.status_code in (400, 422) else Unreachable
            raise failure(f"Prometheus refused the query: {clean(body['error'], 300)}")
        return list(body["data"]["result"])
    except (ValueError, KeyError, TypeError):
        raise Unreachable(
            f"{server} did not answer as Prometheus does (HTTP status {response.status_code}). "
            "Give the address that stands before /api/v1"
        ) from None


def _loads(series: list[Json]) -> list[tuple[float, float]]:
    """NaN and infinity come of dividing by zero, and are gaps."""
    try:
        values = [(float(at), float(text)) for each in series for at, text in each.get("values", ())]
    except (ValueError, TypeError, AttributeError):
        raise Unreachable("Prometheus's answer holds something other than times and numbers") from None
    known = [(at, load) for at, load in values if math.isfinite(load)]
    for at, load in known:
        if load < 0:
            raise BadInput(f"the query gives {load:g} at {utc(at)}, and a load cannot be negative")
    return known
