"""The maintain key, with a run that the test ends by hand."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from cockpit.model.errors import Refused
from cockpit.model.window import Ending, NodeStep, Window
from cockpit.probe.settings import TrafficOptions
from cockpit.system.tasks import background
from tests.support import until
from widgets.operations import maintain
from widgets.operations.conversation import Cancelled

STOPPED = Window("id", "prod", 0, (NodeStep("a"),), ending=Ending.STOPPED)


async def test_m_offers_to_resume_a_stopped_window_whose_run_is_still_closing(monkeypatch):
    lease_is_back, asked = asyncio.Event(), []

    async def closing():
        await lease_is_back.wait()
        return STOPPED

    async def ask_how_to_go_on(*_):
        asked.append(lease_is_back.is_set())
        raise Cancelled

    monkeypatch.setattr(maintain, "Maintenance", lambda _: AsyncMock())
    monkeypatch.setattr(maintain, "window_for_banner", AsyncMock(return_value=None))
    monkeypatch.setattr(maintain, "ask_how_to_go_on", ask_how_to_go_on)
    engine = SimpleNamespace(snapshot=SimpleNamespace(window=STOPPED), connection=None)
    key = maintain.MaintainKey(Mock(engine=engine, traffic=TrafficOptions()))

    async def run():
        with pytest.raises(Refused, match="Press m to resume"):
            await key._run(closing())

    async with background() as tasks:
        running = tasks.start(run())
        await until(lambda: key.is_running)
        asyncio.get_running_loop().call_soon(lease_is_back.set)  # That comes once the key has to wait.
        with pytest.raises(Cancelled):
            await key.press()
        await running
    assert asked == [True]
