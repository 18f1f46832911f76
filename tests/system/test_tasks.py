import asyncio

import pytest

from cockpit.model.errors import NotAllowed
from cockpit.system.tasks import background, to_the_end, together


async def forbidden():
    raise NotAllowed("no")


async def waiting(ended):
    try:
        await asyncio.Event().wait()
    finally:
        await asyncio.sleep(0)
        ended.append(True)


async def test_when_one_fails_the_others_have_ended_before_it_is_raised():
    ended = []
    with pytest.raises(NotAllowed):
        await together([waiting(ended), waiting(ended), forbidden()])
    assert ended == [True, True]


async def test_a_background_failure_ends_the_block_and_nothing_starts_after_it():
    ended = []
    with pytest.raises(NotAllowed):
        async with background() as tasks:
            tasks.start(forbidden())
            try:
                await waiting(ended)
            finally:
                late = tasks.start(waiting(ended))
    assert (ended, late.cancelled()) == ([True], True)


async def test_work_that_must_end_outlives_a_cancellation():
    begun, allowed, done = asyncio.Event(), asyncio.Event(), []

    async def work():
        begun.set()
        await allowed.wait()
        done.append(True)

    task = asyncio.create_task(to_the_end(work()))
    await begun.wait()
    task.cancel()
    asyncio.get_running_loop().call_soon(allowed.set)
    with pytest.raises(asyncio.CancelledError):
        await task
    assert done
