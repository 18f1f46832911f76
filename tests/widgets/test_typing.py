"""Keys that arrive in one write, as over a slow link, act as if they had been typed slowly."""

import sys

import pytest

from tests.support import kubectl
from tests.terminal import Terminal
from widgets.escape_parser import EscapeParser

BACKSPACE, ENTER, ESC, CTRL_U, TAB = "\x7f", "\r", "\x1b", "\x15", "\t"
LEFT, DOWN, END = "\x1b[D", "\x1b[B", "\x1b[F"
BURSTS = {
    f"s5{BACKSPACE}3{ENTER}": "replicas: 2 → 3 ",
    f"idemo:1.6.2{BACKSPACE}1{ENTER}": "demo:1.6.0 → demo:1.6.1 ",
    f"i{END}{CTRL_U}demo:unready{ENTER}": "demo:1.6.0 → demo:unready ",
    f"s14{LEFT}{BACKSPACE}2..{ENTER}": "2 to 4 replicas, instead of 2 to 6",
    f"sx{ENTER}{BACKSPACE}7{ENTER}": "replicas: 2 → 7 ",
    f"i\x1b[200~demo:1.6.9\x1b[201~{BACKSPACE}1{ENTER}": "demo:1.6.0 → demo:1.6.1 ",
    f"L79{BACKSPACE}{TAB}/x{TAB}9s{ENTER}": "7 requests a second to /x for 9 s",
    f"c{DOWN}{ENTER}": "Node lab-worker2",
    f"2{DOWN}c": "Node lab-worker ",
    f"idemo{ESC}s4{ENTER}": "replicas: 2 → 4 ",
    f":rollout resx{BACKSPACE}tart{ENTER}": "new Pods of the same image",
}


def opened(lab):
    return Terminal(sys.executable, "-m", "cockpit", "web", "--kubeconfig", lab.kubeconfig)


async def generation(lab):
    return (await kubectl(lab, "get", "deploy/web", "-o", "json")).json["metadata"]["generation"]


async def test_a_burst_plans_what_was_typed_and_its_y_confirms_nothing(lab):
    before = await generation(lab)
    with opened(lab) as terminal:
        await terminal.shows("2/2 ready")
        for burst, plan in BURSTS.items():
            terminal.type(burst + "yy")
            await terminal.shows("y confirm", plan)
            terminal.type(f"{ESC}{ESC}?")  # once the help shows, every key before it has acted
            await terminal.shows("Cancel, or go back", absent="y confirm")
            terminal.type(ESC)
            await terminal.shows("Nothing has happened yet", absent="Cancel, or go back")
    assert await generation(lab) == before
    assert "SchedulingDisabled" not in (await kubectl(lab, "get", "nodes")).out


async def test_a_y_after_the_plan_has_shown_confirms_it(lab):
    with opened(lab) as terminal:
        await terminal.shows("HPA")
        terminal.type(f"s2..9{BACKSPACE}7{ENTER}")
        await terminal.shows("y confirm")
        terminal.type("y")
        await terminal.shows("2 to 7 replicas allowed")
    await kubectl(lab, "patch", "hpa/web", "-p", '{"spec": {"maxReplicas": 6}}')


async def test_a_burst_fills_the_what_if_fields_of_a_replay():
    with Terminal(sys.executable, "-m", "cockpit", "replay") as terminal:
        await terminal.shows("the target is")
        terminal.type(f"{END}w99{BACKSPACE}0{TAB}4{CTRL_U}30")
        await terminal.shows("90% ÷ the target 30% = 3")


@pytest.mark.parametrize(
    ("writes", "keys"),
    [
        ([f"{ESC}s{ESC}2{DOWN}"], ["escape", "s", "escape", "2", "down"]),
        ([ESC, "D"], ["escape", "D"]),
        ([ESC, "[B"], ["down"]),
        ([f"{ESC}{ESC}{ENTER}"], ["escape", "escape", "enter"]),
        ([f"{ESC}b", f"{ESC}f"], ["ctrl+left", "ctrl+right"]),
    ],
)
def test_escape_is_not_taken_for_alt(writes, keys):
    parser = EscapeParser()
    assert [event.key for data in writes for event in parser.feed(data)] == keys
