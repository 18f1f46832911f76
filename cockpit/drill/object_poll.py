"""Reads the objects that a step's facts name, again and again for as long as the step lasts."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cockpit.drill.object_facts import Found, ObjectQuery
from cockpit.drill.setup import ScenarioSetup
from cockpit.drill.steps import ScenarioStep
from cockpit.engine import LiveEngine
from cockpit.model.errors import ApiError, NotAllowed, Unreachable
from cockpit.model.record import Json
from cockpit.system.tasks import background

_READ_AGAIN_SECONDS = 0.5


@asynccontextmanager
async def objects_polled(
    engine: LiveEngine, setup: ScenarioSetup, step: ScenarioStep
) -> AsyncIterator[Found]:
    queries = {wanted.query for wanted in step.expectations if wanted.query}
    found: dict[ObjectQuery, list[Json]] = {}

    async def read() -> None:
        for query in queries:
            ref = setup.ref(query.subject) if query.subject else engine.snapshot.target
            try:
                found[query] = await engine.read.objects(ref, query.selector)
            except (ApiError, NotAllowed, Unreachable):
                found.pop(query, None)

    async def keep_reading() -> None:
        while queries:
            await asyncio.sleep(_READ_AGAIN_SECONDS)
            await read()

    await read()
    async with background() as tasks:
        tasks.start(keep_reading())
        yield found
