"""List, then watch, for ever: resumes, relists when the server has forgotten, and backs off."""

import asyncio
import json
import random
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cockpit.kube.client import ApiError, Client, Json
from cockpit.model.errors import CockpitError, Unreachable

T = TypeVar("T")

# Short watches make a silent connection show within seconds; resuming one is cheap.
WATCH_SECONDS = 12
LONGEST_BACKOFF = 4.0


@dataclass(frozen=True)
class Relisted(Generic[T]):
    """The whole truth: whatever is not here is gone."""

    items: tuple[T, ...]


@dataclass(frozen=True)
class Changed(Generic[T]):
    item: T


@dataclass(frozen=True)
class Deleted(Generic[T]):
    item: T


@dataclass(frozen=True)
class Interrupted:
    """What was yielded so far may be out of date, until the next Relisted."""

    error: CockpitError


async def follow(
    client: Client, path: str, decode: Callable[[Json], T], **params: Any
) -> AsyncIterator[Relisted[T] | Changed[T] | Deleted[T] | Interrupted]:
    backoff = 0.25
    while True:
        try:
            items: list[T] = []
            async for page in client.pages(path, **params):
                items += map(decode, page.get("items") or [])
                version = page["metadata"]["resourceVersion"]
            yield Relisted(tuple(items))
            del items, page
            while True:
                pace = asyncio.get_running_loop().time() + 1
                async for kind, raw in _watch(client, path, version, params):
                    version = raw["metadata"]["resourceVersion"]
                    if kind != "BOOKMARK":
                        yield Deleted(decode(raw)) if kind == "DELETED" else Changed(decode(raw))
                backoff = 0.25
                await asyncio.sleep(pace - asyncio.get_running_loop().time())
        except (ValueError, KeyError, TypeError):
            yield Interrupted(Unreachable(f"the server sent malformed data for {path}"))
        except CockpitError as error:
            code = error.code if isinstance(error, ApiError) else None
            if code != 410:
                yield Interrupted(error)
            if code in (403, 404):
                await asyncio.sleep(30)
        await asyncio.sleep(backoff * random.uniform(0.75, 1))
        backoff = min(backoff * 2, LONGEST_BACKOFF)


async def _watch(client: Client, path: str, version: str, params: Json) -> AsyncIterator[tuple[str, Json]]:
    query = {
        **params,
        "watch": "true",
        "resourceVersion": version,
        "allowWatchBookmarks": "true",
        "timeoutSeconds": WATCH_SECONDS,
    }
    async with client.stream("GET", path, query, patience=WATCH_SECONDS + 4) as response:
        # Split on bytes: text line splitting also breaks at separators that JSON strings may hold.
        rest = b""
        async for chunk in response.aiter_bytes():
            *lines, rest = (rest + chunk).split(b"\n")
            for line in filter(None, lines):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"].get("code", 500), event["object"])
                yield event["type"], event["object"]
