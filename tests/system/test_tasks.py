import asyncio

import pytest

from cockpit.model.errors import NotAllowed
from cockpit.system.tasks import a_few_at_a_time, background, to_the_end, together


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


async def test_a_few_at_a_time_keeps_the_order_and_bounds_the_work_under_way():
    running, most = set(), 0

    async def work(number):
        nonlocal most
        running.add(number)
        most = max(most, len(running))
        for _ in range(number % 5 + 1):
            await asyncio.sleep(0)
        running.remove(number)
        return -number

    assert await a_few_at_a_time(range(30), work, "Counting") == [-number for number in range(30)]
    assert most == 8
