"""Whole screens of the stored recordings, cell for cell. `make golden` rewrites them after a change."""

import os
import time
from pathlib import Path

import pytest

from cockpit.engine.replay import ReplayEngine
from cockpit.journal.recording import read_recording
from tests.widgets.driver import running
from widgets.replay_app import ReplayCockpit

FIXTURES = Path(__file__).parents[1] / "fixtures"
SCREENS = {  # the recording, and the second at which it is paused
    "under-load": ("recording-format-1", 45),
    "mid-rollout": ("recording-format-1", 55),
    "node-down": ("recording-format-1", 100),
    "stuck-rollout": ("recording-format-1-writes", 9.92),
    "blocked-drain": ("recording-format-1-writes", 12),
}


@pytest.fixture(autouse=True)
def same_everywhere():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        patch.setenv("COCKPIT_ASCII", "0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids=["80x24", "160x48"])
@pytest.mark.parametrize("name", SCREENS)
async def test_screen(name, size):
    recording, second = SCREENS[name]
    engine = ReplayEngine(read_recording(FIXTURES / f"{recording}.jsonl.gz"))
    engine.paused = True
    engine.seek(engine.start + second)
    golden = FIXTURES / "screens" / f"{name}-{size[0]}x{size[1]}.txt"
    async with running(ReplayCockpit(engine), size, notifications=False) as user:
        await user.sees("paused", "HPA ─", "Probe ─", "q quit")
        user.app.paint()
        await user.pilot.pause()
        screen = "".join(f"{row.rstrip()}\n" for row in user.screen.splitlines())
    if os.environ.get("COCKPIT_REWRITE_SCREENS"):
        golden.write_text(screen, encoding="utf-8")
    assert screen == golden.read_text(encoding="utf-8")
