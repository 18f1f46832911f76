"""The screen on the bundled recording, which needs no cluster."""

import re

import pytest
from rich.segment import Segment
from textual._styles_cache import StylesCache
from textual.events import MouseScrollUp

from cockpit.cli.recording import bundled_recording
from cockpit.engine.replay import ReplayEngine
from cockpit.present.layout import short
from cockpit.present.panes import PANES
from cockpit.present.panes.view import Frame
from cockpit.present.projector import PICTURES
from tests.support import until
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
        await until(lambda: engine.snapshot.history.timeline != said)
        await user.presses("plus", "plus", "space", then="4×")
        await user.presses("end", then="ended")
        await user.presses("2", "f", then="BACK")
        await user.presses("i", then="no cluster to act on")


async def test_the_players_keys_are_heard_during_a_seek(engine, monkeypatch):
    monkeypatch.setattr("cockpit.engine.replay._LONGEST_FOLD", -1)  # so that it never arrives
    async with running(ReplayCockpit(engine), (100, 28)) as user:
        await user.presses("end", then="seeking")
        await user.presses("plus", "space")
        await until(lambda: engine.speed == 2 and not engine.paused)
        assert engine.seeking


async def test_an_ascii_terminal_gets_only_ascii(engine, monkeypatch):
    monkeypatch.setenv("COCKPIT_ASCII", "1")
    engine.seek(engine.end)
    async with running(ReplayCockpit(engine), (80, 24)) as user:
        await user.sees("HPA - Staying at 4", "Spread", "Rollout", "PDB", "Probe")
        assert user.screen.isascii()


async def test_closed_dialogs_do_not_pile_up_in_textuals_cache(engine):
    async with running(ReplayCockpit(engine), (80, 24)) as user:
        counts = []
        for _ in range(8):
            await user.presses("question_mark", then="Cancel, or go back")
            await user.presses("escape", then=list(PANES))
            counts.append(StylesCache.get_inner_outer.cache_info().currsize)
    assert min(counts[-3:]) <= max(counts[:3])


def test_lines_that_were_cut_do_not_pile_up_in_richs_cache():
    for number in range(1000):
        assert Segment(f"漢 {number}").split_cells(2) == (Segment("漢"), Segment(f" {number}"))
    assert 0 < Segment._split_cells.cache_info().currsize < 200


async def test_any_size_and_any_full_screen_is_safe(engine):
    engine.seek(engine.end)
    async with running(ReplayCockpit(engine), (80, 24)) as user:
        for size in ((20, 6), (1, 1), (250, 70), (80, 24)):
            await user.pilot.resize_terminal(*size)
            await user.presses("P", "P")
        await user.presses("5", "f", then="Rounds|round")
        await user.presses("6", then=("Timeline", "The newest comes first"))
        await user.presses("escape", then=list(PANES))


def test_every_pane_has_an_answer_at_every_moment(engine):
    for second in range(3, int(engine.end - engine.start), 3):
        engine.seek(engine.start + second)
        for viewer in PANES.values():
            for frame in (Frame(engine.now(), 38, 5, selected=""), Frame(engine.now(), 76, 20, full=True)):
                view = viewer(engine.snapshot, frame)
                assert view.answer
            for picture in PICTURES.values():
                for width, height in ((30, 3), (76, 7), (196, 18)):
                    lines = picture(engine.snapshot, Frame(engine.now(), width, height))
                    assert all(text.cell_len <= width for text in lines[: height - 1]), (second, picture)


async def test_a_filter_narrows_a_pane_and_escape_widens_it_again(engine):
    engine.seek(engine.end)
    kept, other, *_ = (pod.name for pod in engine.snapshot.objects.pods)
    async with running(ReplayCockpit(engine), (120, 40), notifications=False) as user:
        await user.presses("slash", then="Filter /")
        await user.types(kept[-5:])
        await user.presses("enter", then=(kept, "is in 1 of"))
        assert other not in user.screen
        await user.presses("escape", then=(kept, other))
        await user.presses("escape", then=list(PANES))


async def test_a_filter_narrows_a_page_and_its_letters_are_no_commands(engine):
    async with running(ReplayCockpit(engine), (80, 24), notifications=False) as user:
        await user.presses("question_mark", then="Drain a node")
        await user.presses("slash", "q", "u", "i", "enter", then=("Filter /qui", "Quit"))
        assert "Drain a node" not in user.screen
        await user.presses("escape", then="Drain a node")


async def test_the_help_opens_afresh_after_a_filter_a_scroll_and_a_resize(engine):
    async with running(ReplayCockpit(engine), (60, 16), notifications=False) as user:
        await user.presses("question_mark", then="Overview of the cluster")
        await user.presses("end", then="or ask")
        await user.presses("q", then="HPA")
        await user.presses("question_mark", then="Overview of the cluster")
        await user.presses("slash", "q", "u", "i", "enter", then="Filter /qui")
        await user.presses("q", then="HPA")
        await user.pilot.resize_terminal(120, 40)
        await user.presses(
            "question_mark", then=("Overview of the cluster +\\S+ +\\w+", "or ask", "Esc close")
        )


async def test_a_click_selects_a_row_and_the_wheel_moves_on(engine):
    engine.seek(engine.end)
    async with running(ReplayCockpit(engine), (120, 40), notifications=False) as user:
        await user.sees("worker2 +●")
        row = next(y for y, text in enumerate(user.screen.splitlines()) if re.search("worker2 +●", text))
        pane = user.app.query_one("#spread")
        await user.pilot.click(offset=(4, row))
        await until(lambda: pane.selection == "rig-worker2")
        await user.pilot._post_mouse_events([MouseScrollUp], offset=(4, row))
        await until(lambda: pane.selection == "rig-worker")
        await user.pilot.double_click(offset=(4, row))
        await user.sees("Spread constraints")


def test_a_shortened_name_keeps_its_random_suffix():
    assert short("a-very-long-deployment-name-5cc6d7f8b9-qbzsl", 20).endswith("-qbzsl")
