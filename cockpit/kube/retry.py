"""The one loop that repeats a request to the API server after a failure that may pass.

Which function to use:

- To write, call a function of `kube/writes.py`. Each of them already retries as far as that is safe.
- To read something that a write depends on, or to do anything else that is harmless when done twice,
  wrap it: `raw = await retry(partial(client.find, url))`.
- A loop that has more to do than repeat a request, such as a wait that shows its reason, keeps its own
  pace and asks `is_temporary(error)` whether to go on.

The Client by itself repeats only a read that is answered with Retry-After, and a write that was certainly
not carried out. It never repeats an eviction, and neither should you with `retry`: a 429 is then the answer
of a budget or a webhook, a 500 can mean that two budgets select the Pod, and whether the Pod can be spared
must be checked again before each try. An evictor tells a passing refusal by `error.code in BUSY`.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from cockpit.model.errors import ApiError, CockpitError, Unreachable

T = TypeVar("T")

BUSY = (429, 502, 503, 504)  # These statuses are about the server's state, and not about the request.
PATIENCE = 20.0
LONGEST_RETRY_AFTER = 5.0
_FEWEST_TRIES = 4
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 3.0


class NotSent(Unreachable):
    """No connection could be made, so the server never saw the request."""


def is_temporary(error: BaseException) -> bool:
    """True if the server could not be reached, is busy or has failed, so a later try may succeed."""
    if isinstance(error, ApiError):
        return (error.code == 429 or error.code >= 500) and not error.not_in_files
    return isinstance(error, Unreachable)


def was_not_carried_out(error: BaseException) -> bool:
    """True for a temporary failure that certainly changed nothing.

    A 503 does not count, because a proxy also sends it when it loses the server in mid-request.
    """
    return isinstance(error, NotSent) or (isinstance(error, ApiError) and error.code == 429)


async def retry(
    attempt: Callable[[], Awaitable[T]],
    when: Callable[[CockpitError], bool] = is_temporary,
    seconds: float = PATIENCE,
) -> T:
    """Calls `attempt` until it succeeds, and returns its result.

    An error for which `when` is false is raised at once. Any other is raised once there have been four
    tries and `seconds` have passed. The pauses grow, and are never shorter than the server's Retry-After
    (up to five seconds).
    """
    deadline, tries, pause = time.monotonic() + seconds, 0, _FIRST_PAUSE
    while True:
        try:
            return await attempt()
        except CockpitError as error:
            tries += 1
            if not when(error) or (tries >= _FEWEST_TRIES and time.monotonic() >= deadline):
                raise
            asked = error.retry_after if isinstance(error, ApiError) else None
        await asyncio.sleep(max(pause * random.uniform(0.75, 1), min(asked or 0, LONGEST_RETRY_AFTER)))
        pause = min(2 * pause, _LONGEST_PAUSE)
