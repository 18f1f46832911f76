"""The screen on the bundled recording, which needs no cluster."""

import pytest
from textual._styles_cache import StylesCache

from cockpit.cli.recording import bundled_recording
from cockpit.engine.replay import ReplayEngine
from cockpit.present.layout import short
from cockpit.present.panes import PANES
from cockpit.present.panes.view import Frame
from tests.widgets.driver import running
from widgets.replay_app import ReplayCockpit


@pytest.fixture
def engine():
    replay = ReplayEngine(bundled_recording())
    replay.paused = True
    return replay


async def test_pause_seek_speed_and_jump(engine):
    async with running(ReplayCockpit(engine), (100, 28)) as user:
        await user.sees("recording 0:00/.* paused", "real kubelets")
        await user.presses("right", "right", "left", then="recording 0:10/")
        said = engine.snapshot.history.timeline
        await user.presses("n")
        assert engine.snapshot.history.timeline != said
        await user.presses("plus", "plus", "space", then="4×")
        await user.presses("end", then=("ended", "BACK"))
        await user.presses("i", then="no cluster to act on")


async def test_an_ascii_terminal_gets_only_ascii(engine, monkeypatch):
    monkeypatch.setenv("COCKPIT_ASCII", "1")
    engine.seek(engine.end)
    async with running(ReplayCockpit(engine), (80, 24)) as user:
        await user.sees("HPA - cpu", "Spread", "Rollout", "PDB", "Probe")
        assert user.screen.isascii()


async def test_closed_dialogs_do_not_pile_up_in_textuals_cache(engine):
    async with running(ReplayCockpit(engine), (80, 24)) as user:
        counts = []
        for _ in range(8):
            await user.presses("question_mark", then="Cancel, or go back")
            await user.presses("escape", then=list(PANES))
            counts.append(StylesCache.get_inner_outer.cache_info().currsize)
    assert min(counts[-3:]) <= max(counts[:3])


async def test_any_size_and_any_full_screen_is_safe(engine):
    engine.seek(engine.end)
    async with running(ReplayCockpit(engine), (80, 24)) as user:
        for size in ((20, 6), (1, 1), (250, 70), (80, 24)):
            await user.pilot.resize_terminal(*size)
            await user.presses("P", "P")
        await user.presses("5", "f", then="Rounds|round")
        await user.presses("6", then="Timeline ─ newest first")
        await user.presses("escape", then=list(PANES))


def test_every_pane_has_an_answer_at_every_moment(engine):
    for second in range(3, int(engine.end - engine.start), 3):
        engine.seek(engine.start + second)
        for viewer in PANES.values():
            for frame in (Frame(engine.now(), 38, 5, selected=""), Frame(engine.now(), 76, 20, full=True)):
                view = viewer(engine.snapshot, frame)
                assert view.answer
                assert view.lines


def test_a_shortened_name_keeps_its_random_suffix():
    assert short("a-very-long-deployment-name-5cc6d7f8b9-qbzsl", 20).endswith("-qbzsl")
