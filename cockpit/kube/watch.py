"""Lists objects and then watches them for ever. After a failure it pauses and lists them again."""

import asyncio
import json
import random
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any, Generic, TypeVar

from cockpit.kube.client import Client
from cockpit.kube.flood import Event, Flood, gathered, without_passing_statuses
from cockpit.kube.retry import LONGEST_RETRY_AFTER
from cockpit.model.errors import ApiError, CockpitError, InternalError, Unreachable
from cockpit.model.record import Json, record
from cockpit.system.debug_log import log_failure

T = TypeVar("T")

# Short watches make a silent connection show within seconds; resuming one is cheap.
WATCH_SECONDS = 15
_OVERDUE = 3
LONGEST_BACKOFF = 3.0
_FIRST_BACKOFF = 0.25
_REFUSED_BACKOFF = 30.0
_PATIENT_REFUSALS = 10


@record
class Relisted(Generic[T]):
    """This is the complete list, so any object that is not in it is gone."""

    items: tuple[T, ...]


@record
class Updated(Generic[T]):
    item: T


@record
class Deleted(Generic[T]):
    item: T


@record
class Interrupted:
    """What was yielded so far may be out of date, until the next Relisted."""

    error: CockpitError
    listed: bool = False  # the list worked, and the watch failed


async def follow(
    client: Client,
    path: str,
    decode: Callable[[Json], T],
    seconds: int = WATCH_SECONDS,
    cached: bool = False,
    flood: Flood | None = None,
    latest_status: bool = False,
    **params: Any,
) -> AsyncIterator[Relisted[T] | Updated[T] | Deleted[T] | Interrupted]:
    """Yields the list of the objects, and then each change to them.

    With `cached`, the first list may come from the server's cache, which is quicker but is not paged. With
    `latest_status`, a status that has been replaced by the time that it is read is left out.
    """
    failures, refusals = 0, _PATIENT_REFUSALS
    while True:
        listed = False
        try:
            items: list[T] = []
            oldest, cached = "0" if cached else None, False
            async for page in client.pages(path, **params, resourceVersion=oldest):
                version, objects = _page(page, path)
                items += (_decoded(decode, raw, path) for raw in objects)
            listed, refusals = True, refusals if failures else 0
            yield Relisted(tuple(items))
            del items, page, objects
            while True:
                pace = asyncio.get_running_loop().time() + 1
                async with aclosing(_watch(client, path, version, seconds, params)) as batches:
                    async for lines in batches:
                        events = (_event(line, path) for line in lines if line)
                        for kind, raw in without_passing_statuses(events) if latest_status else events:
                            version = _version(raw, path)
                            if kind != "BOOKMARK":
                                item = _decoded(decode, raw, path)
                                yield Deleted(item) if kind == "DELETED" else Updated(item)
                        if flood:
                            await flood.after(len(lines))
                failures = refusals = 0
                await asyncio.sleep(pace - asyncio.get_running_loop().time())
        except CockpitError as caught:
            error = caught
        code, asked = (error.code, error.retry_after) if isinstance(error, ApiError) else (None, None)
        # One 410 is routine, and the new list mends it at once. A run of them is an outage.
        if failures or code != 410:
            yield Interrupted(error, listed)
        backoff = min(_FIRST_BACKOFF * 2 ** min(failures, 8), LONGEST_BACKOFF) * random.uniform(0.75, 1)
        failures += 1
        # A server that is starting refuses for a moment what it allowed before, so ask again soon at first.
        if code in (403, 404) and (refusals := refusals + 1) > _PATIENT_REFUSALS:
            backoff = _REFUSED_BACKOFF
        await asyncio.sleep(max(backoff, min(asked or 0, LONGEST_RETRY_AFTER)))


async def _watch(
    client: Client, path: str, version: str, seconds: int, params: Json
) -> AsyncGenerator[list[bytes]]:
    """Opens one watch, and each time yields all the lines that have come since the last time."""
    query = {
        **params,
        "watch": "true",
        "resourceVersion": version,
        "allowWatchBookmarks": "true",
        "timeoutSeconds": seconds,
    }
    async with (
        client.stream("GET", path, query, patience=seconds + _OVERDUE) as response,
        aclosing(gathered(response.aiter_bytes())) as chunks,
    ):
        # Split on bytes: text line splitting also breaks at separators that JSON strings may hold.
        rest = b""
        async for chunk in chunks:
            *lines, rest = (rest + chunk).split(b"\n")
            yield lines


def _event(line: bytes, path: str) -> Event:
    try:
        event = json.loads(line)
        kind, raw = event["type"], event["object"]
    except (ValueError, TypeError, KeyError):
        raise _malformed(path) from None
    if not (isinstance(kind, str) and isinstance(raw, dict)):
        raise _malformed(path)
    if kind == "ERROR":
        raise ApiError(raw.get("code", 500), raw)
    return kind, raw


def _malformed(path: str) -> Unreachable:
    return Unreachable(f"the server sent malformed data for {path}")


def _version(raw: Json, path: str) -> str:
    metadata = raw.get("metadata")
    if isinstance(metadata, dict) and isinstance(version := metadata.get("resourceVersion"), str):
        return version
    raise _malformed(path)


def _page(page: Json, path: str) -> tuple[str, list[Json]]:
    match page:
        case {"items": None}:
            return _version(page, path), []
        case {"items": list(objects)} if all(isinstance(raw, dict) and "metadata" in raw for raw in objects):
            return _version(page, path), objects
    raise _malformed(path)


def _decoded(decode: Callable[[Json], T], raw: Json, path: str) -> T:
    """The server sent an object, so a failure here is ours. It makes the data stale, and says why."""
    try:
        return decode(raw)
    except Exception as error:
        log_failure(error)
        raise InternalError(error, f"reading {path}") from None
