import asyncio
import threading
from contextlib import contextmanager

import pytest

from tests.analysis.scripted import start_scripted_lab
from tests.saved import estate
from tests.window.stage import stage_on


@contextmanager
def _kept_running(lab):
    """The kubelets are played in a thread, as each test has an event loop of its own."""
    built, leaving, failures = threading.Event(), threading.Event(), []

    async def play():
        async with stage_on(lab) as stage:
            await estate.build(stage)
            built.set()
            await asyncio.to_thread(leaving.wait)

    def run():
        try:
            asyncio.run(play())
        except Exception as error:
            failures.append(error)
        built.set()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        built.wait()
        if failures:
            raise failures[0]
        yield
    finally:
        leaving.set()
        thread.join()


@pytest.fixture(scope="module")
def cluster():
    with start_scripted_lab() as lab, _kept_running(lab):
        yield lab
