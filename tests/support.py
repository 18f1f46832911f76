"""Helpers shared by the tests."""

import asyncio
import inspect
import time


async def until(condition, timeout=30):
    """Waits for a sync or async condition to hold, and returns its value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            raise TimeoutError(f"not within {timeout} s: {inspect.getsource(condition).strip()}")
        await asyncio.sleep(0.1)
