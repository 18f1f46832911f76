"""Each pane's headline must be true of the rows below it, as text and as a projector's picture."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from cockpit.journal.events import Narrated
from cockpit.journal.fold import Fold
from cockpit.journal.recording import read_recording
from cockpit.model.history import Scaling
from cockpit.model.snapshot import Guide
from cockpit.present import projector
from cockpit.present.panes import PANES
from cockpit.present.panes.view import Frame
from cockpit.present.words.timeline import entry_text
from tests.present.headlines import CHECKS
from tests.present.random_snapshots import random_snapshot
from tests.support import until
from tests.widgets.gallery import showing

FIXTURES = Path(__file__).parents[1] / "fixtures"
RECORDINGS = [*sorted(FIXTURES.glob("recording-*.gz")), *sorted(FIXTURES.glob("lessons/*.gz"))]
LONG = bool(os.environ.get("COCKPIT_LONG"))
SEEDS = 3000 if LONG else 400
EVERY = {} if LONG else {"HPA": 4, "Probe": 8}  # These change with each sample, so a quick run skips some.
# Each has a width, a height, and whether it is on a projector: alone there, or with one other pane.
SCREENS = ((118, 30, False), (98, 19, True), (98, 9, True))
FACTS = {
    "HPA": lambda s: (s.sources, s.hpa),
    "Spread": lambda s: (s.sources, s.objects, s.silent_nodes),
    "Rollout": lambda s: (s.sources, s.objects, s.silent_nodes),
    "PDB": lambda s: (s.sources, s.objects),
    "Probe": lambda s: s.traffic,
}


def hold_to_rows(pane, snapshot, where):
    for width, height, on_projector in SCREENS:
        frame = Frame(snapshot.at, width, height)
        plain = PANES[pane](snapshot, frame)
        view = projector.pictured(pane, plain, snapshot, frame) if on_projector else plain
        rows, pictured = [row.plain for row in view.lines], view is not plain
        screen = "\n".join([f"{where}, {width}x{height}: {view.answer}", *rows])
        if re.match(r"Reading…|Unknown: (reading )?it ", view.answer):
            assert not re.search("[█▒●]", screen), screen
        elif pictured or not on_projector:
            assert not pictured or all(len(row.rstrip()) <= width for row in rows), screen
            if not re.search(r"and \d+ more nodes?", screen):
                try:
                    CHECKS[pane](view.answer, rows, pictured)
                except Exception as error:
                    raise AssertionError(screen) from error


@pytest.fixture(scope="module")
def snapshots():
    return [random_snapshot(seed) for seed in range(SEEDS)]


@pytest.mark.parametrize("pane", PANES)
def test_random_snapshots(pane, snapshots):
    for seed, snapshot in enumerate(snapshots):
        hold_to_rows(pane, snapshot, f"seed {seed}")


@pytest.mark.parametrize("file", RECORDINGS, ids=lambda file: file.name)
def test_recorded_snapshots(file):
    fold, seen = Fold(), {}
    for number, (at, event) in enumerate(read_recording(file).events):
        fold.apply(at, event)
        snapshot = fold.snapshot()
        for pane, facts in FACTS.items():
            if (
                snapshot.target.name
                and number % EVERY.get(pane, 1) == 0
                and seen.get(pane) != facts(snapshot)
            ):
                seen[pane] = facts(snapshot)
                hold_to_rows(pane, snapshot, f"event {number}")


def at_step(lesson, step, **shown):
    """Gives the Snapshot at which a recorded lesson tells this step, with these wishes for the panes."""
    fold = Fold()
    for at, event in read_recording(FIXTURES / f"lessons/{lesson}.jsonl.gz").events:
        fold.apply(at, event)
        if (guide := fold.snapshot().scenario.guide) and guide.step == step:
            fold.apply(at, Narrated(replace(guide, **shown)))
            return fold.snapshot()
    raise AssertionError(f"lesson {lesson} has no step {step}")


def text_of(pane, snapshot):
    view = PANES[pane](snapshot, Frame(snapshot.at, 118, 30))
    return "\n".join([view.answer, *(row.plain for row in view.lines)])


def test_a_lesson_holds_the_hpa_pane_on_the_rescale_that_it_teaches():
    held = at_step(1, 2, decision=True)
    assert text_of("HPA", held).startswith("Scaled up from 2 to 3 replicas, when cpu was 67%")
    assert "2 Pods × 67% ÷ 50% = 2.68, rounded up to 3" in text_of("HPA", held)
    assert "Scaled up" not in text_of("HPA", at_step(1, 2))
    hold_to_rows("HPA", held, "lesson 1")
    by_hand = replace(held.history, scalings=(Scaling(held.at, 3, 5, "kubectl"),))
    assert "Scaled up" not in text_of("HPA", replace(held, history=by_hand))


def test_orphans_and_adopted_pods_are_marked_and_keep_their_figures():
    assert len(re.findall(r"Ready, orphan +lab-worker\d? +none", text_of("Rollout", at_step(16, 2)))) == 3
    adopted = at_step(16, 4)
    assert len(re.findall(r"Ready, adopted +lab-worker\d? +none", text_of("Rollout", adopted))) == 3
    assert sum("was adopted by ReplicaSet web" in entry_text(e) for e in adopted.history.timeline) == 3


def test_budgets_overlap_only_where_a_pod_is_under_both(snapshots):
    for snapshot in snapshots:
        budgets, pods = snapshot.objects.budgets, [pod for pod in snapshot.objects.pods if pod.active]
        if len(budgets) == 2 and pods and snapshot.sources.shows("budgets"):
            under_both = any(all(b.selector.matches(pod.labels) for b in budgets) for pod in pods)
            assert ("overlap" in text_of("PDB", snapshot)) == under_both


async def test_a_replay_gives_room_only_to_the_panes_that_the_lesson_names():
    async with showing("under-load", (100, 28)) as user:
        engine = user.app.engine
        engine.fold.apply(engine.now(), Narrated(Guide("Look.", 1, 2, panes=("spread", "pdb"))))
        user.app.paint()
        await until(lambda: "HPA" not in user.screen and "Spread" in user.screen and "PDB" in user.screen)
        assert [pane.title for pane in user.app.panes if pane.display] == ["Spread", "PDB"]
