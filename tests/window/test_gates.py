"""The loop that runs a window's gates."""

from dataclasses import replace

import pytest

from cockpit.actions.maintenance.gate import Gate, Turn, wait_for
from cockpit.actions.maintenance.progress import Progress
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.analysis.window.obstacles import NodeNotBack
from cockpit.model.errors import Refused, Unreachable
from cockpit.model.window import Awaited, GateState, NodeStep, Window, WindowOptions
from cockpit.present.night.gates import GATE_NAMES
from cockpit.present.report.window_document import window_document
from cockpit.sources.live_cluster import LiveCluster


class Scripted(Gate):
    """Gives its answers in turn, and notes what the window's record said before each."""

    awaited = Awaited.NODE

    def __init__(self, folder, answers, timeout=0):
        stored = StoredWindow(Window("id", "prod", 0, (NodeStep("a"),)), WindowOptions(timeout=timeout))
        progress = Progress(WindowStore(folder), stored, lambda _: None)
        super().__init__(Turn(None, LiveCluster(None), progress, ("a",)))
        self.answers, self.shown = iter(answers), []

    async def obstacles(self):
        self.shown.append(self.turn.progress.window.wait)
        if isinstance(answer := next(self.answers), Exception):
            raise answer
        return answer


async def test_a_closed_gate_says_why_and_since_when_and_outlasts_a_lost_server(tmp_path):
    gate = Scripted(tmp_path, [[NodeNotBack("a")], Unreachable("no route"), []])
    await wait_for(gate)
    _, first, second = gate.shown
    assert first.reasons == ("a is not Ready.",) and "no route" in second.reasons[0]
    assert first.since == second.since and gate.turn.progress.window.wait is None


async def test_a_gate_that_stays_closed_stops_the_window_with_its_reason(tmp_path):
    with pytest.raises(Refused, match=r"for a to be back\. a is not Ready"):
        await wait_for(Scripted(tmp_path, [[NodeNotBack("a")]] * 2, timeout=0.001))


def test_a_long_wait_is_kept_for_the_report(tmp_path):
    progress = Scripted(tmp_path, []).turn.progress
    closed = GateState(Awaited.NODE, ("a",), 0, ("a is not Ready.",))
    for since in (0, float("inf")):
        progress.keep_gate(replace(closed, since=since))
    (kept,) = window_document(progress.store.load().window, 0)["steps"][0]["gates"]
    assert (kept["name"], kept["reasons"]) == ("node", ["a is not Ready."]) and kept["opened"]


def test_the_picture_has_a_name_for_every_gate():
    assert set(GATE_NAMES) == set(Awaited)
