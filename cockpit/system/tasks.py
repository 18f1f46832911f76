"""Runs tasks so that none outlives the block that started it, and no failure goes unheard."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from typing import Any, TypeVar

from cockpit.system.progress import counted

S = TypeVar("S")
T = TypeVar("T")

_AT_ONCE = 8  # With more connections, httpx spends much more CPU on each request.


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """Opens a TaskGroup that raises its first failure unwrapped, so that callers can catch it by class."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
        return
    except BaseExceptionGroup as failures:
        first = failures.exceptions[0]
    raise first


async def together(works: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Runs the coroutines at once, and returns their results in order. A failure cancels the others."""
    async with task_group() as group:
        tasks = [group.create_task(work) for work in works]
    return [task.result() for task in tasks]


async def a_few_at_a_time(items: Sequence[S], work: Callable[[S], Awaitable[T]], what: str) -> list[T]:
    """Does the work for each item and returns the results in order. The progress is shown as `what`."""
    waiting, results = enumerate(counted(items, what)), dict[int, T]()

    async def take_turns() -> None:
        for index, item in waiting:
            results[index] = await work(item)

    await together(take_turns() for _ in range(min(_AT_ONCE, len(items))))
    return [results[index] for index in range(len(items))]


class Background:
    """Holds the tasks that run beside the body of a `background` block."""

    def __init__(self, group: asyncio.TaskGroup) -> None:
        self._group = group
        self._running: set[asyncio.Task[Any]] = set()
        self._closed = False

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        """Starts a task. If the block is already being left, the work is cancelled before it begins."""
        if not self._closed:
            with suppress(RuntimeError):  # another task has failed
                task = self._group.create_task(work)
                self._running.add(task)
                task.add_done_callback(self._running.discard)
                return task
        work.close()
        never: asyncio.Future[T] = asyncio.Future()
        never.cancel()
        return never

    def close(self) -> None:
        self._closed = True
        for task in self._running:
            task.cancel()


@asynccontextmanager
async def background() -> AsyncIterator[Background]:
    """Leaving the block cancels its tasks and waits for them. A task that fails ends the block."""
    async with task_group() as group:
        tasks = Background(group)
        try:
            yield tasks
        finally:
            tasks.close()


async def to_the_end(work: Awaitable[object]) -> None:
    """Finishes work that must not be left half done, and only then passes a cancellation on."""
    task, cancelled = asyncio.ensure_future(work), False  # noqa: TID251
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
    task.result()
    if cancelled:
        raise asyncio.CancelledError


async def set_within(event: asyncio.Event, seconds: float | None) -> bool:
    """Waits for the event for at most `seconds`, and says whether it is set.

    It avoids `asyncio.wait_for`, which in Python 3.11 swallows a cancellation that comes with the event.
    """
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


async def in_thread(work: Callable[[], T]) -> T:
    """Runs blocking work in a thread. Unlike `asyncio.to_thread`, it never delays the program's exit."""
    result: Future[T] = Future()

    def compute() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

    threading.Thread(target=copy_context().run, args=(compute,), daemon=True).start()
    return await asyncio.wrap_future(result)
