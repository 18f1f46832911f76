import asyncio
import time
from collections import Counter

import pytest

from cockpit.model.probing import Outcome, Result
from cockpit.probe.pacer import BEHIND, pace
from cockpit.probe.settings import ProbeSettings
from tests.support import LONGEST_WAIT


@pytest.fixture
def never_gives_up(monkeypatch):
    """However late a busy machine makes a request, it is sent."""
    monkeypatch.setattr("cockpit.probe.pacer._LATEST", LONGEST_WAIT)


async def paced(send, **options):
    results = []
    await asyncio.wait_for(
        pace(send, ProbeSettings(**options), results.append, asyncio.Event()), LONGEST_WAIT
    )
    return results


async def test_sending_does_not_wait_for_replies(never_gives_up):
    everyone = asyncio.Barrier(3)

    async def send():
        await everyone.wait()
        return Result(time.time(), Outcome.OK)

    assert [result.outcome for result in await paced(send, rate=100, duration=0.03)] == [Outcome.OK] * 3


async def test_a_stalled_prober_blames_itself_for_what_it_missed_and_for_the_timeouts():
    sent = []

    async def send():
        sent.append(began := time.time())
        if len(sent) > 1:
            return Result(began, Outcome.OK)
        time.sleep(0.8)  # the stall under test
        await asyncio.sleep(0.05)
        return Result(began, "timeout")

    results = await paced(send, rate=50, duration=0.8, timeout=0.5)
    details = Counter(result.detail for result in results if result.outcome == Outcome.CLIENT_FAULT)
    assert len(results) == 40
    assert details[BEHIND] == 40 - len(sent) > 0
    assert {result.outcome for result in results} <= {Outcome.OK, Outcome.CLIENT_FAULT}


async def test_a_request_that_raises_still_has_an_outcome(never_gives_up):
    async def send():
        raise KeyError

    (result,) = await paced(send, rate=1, duration=1)
    assert (result.outcome, result.detail) == (Outcome.CLIENT_FAULT, "failed with KeyError")


async def test_a_retried_request_keeps_its_first_time_and_stops_at_success(never_gives_up):
    answers = [Result(1, "refused"), Result(2, "refused"), Result(3, Outcome.OK, 0.5)]

    async def send():
        return answers.pop(0)

    assert await paced(send, rate=1, duration=1, retries=5) == [
        Result(1, "refused"),
        Result(2, Outcome.OK, 1.5, retrying=True),
    ]
