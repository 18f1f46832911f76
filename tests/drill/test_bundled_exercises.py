"""Does the bundled exercises as a student would, with kubectl in a shell.

COCKPIT_LONG=1 does all of them, with every shortcut and every other solution. COCKPIT_NORMAL_LAB=1 uses
a lab with Kubernetes's own periods.
"""

import os
import re
from pathlib import Path

import pytest

from cockpit.drill.exercise import LEVELS, bundled_exercises, load_exercise
from cockpit.lab.handle import LabOptions, start_lab
from cockpit.model.exercise import ExerciseView, GoalResult
from cockpit.present.exercise import bar_lines
from tests.drill.exercise_answers import ANSWERS, CONTROL_PLANE
from tests.support import cockpit, kubectl, run

LONG = bool(os.environ.get("COCKPIT_LONG"))
IN_CI = ("unknown-hpa", "blocked-drain", "replicas-in-manifest", "greedy-selector")
SOUND = [(name, way) for name in ANSWERS for way in ANSWERS[name].sound if LONG]
SHORTCUTS = [(name, way) for name in ANSWERS for way in list(ANSWERS[name].shortcuts)[1:] if LONG]


@pytest.fixture(scope="module")
def own_lab():
    with start_lab(LabOptions(fast=not os.environ.get("COCKPIT_NORMAL_LAB"))) as running:
        yield running


@pytest.fixture
async def lab(own_lab):
    yield own_lab
    await kubectl(own_lab, "uncordon", "lab-worker", "lab-worker2")
    await kubectl(own_lab, "taint", "node", "lab-control-plane", f"{CONTROL_PLANE}:NoSchedule", "--overwrite")


async def set_up(name):
    ran = await cockpit("exercise", "reset", name, "--lab", "--yes", timeout=600)
    assert ran.code == 0, ran.out + ran.err


async def type_in(lab, commands):
    env = {
        "KUBECONFIG": str(lab.kubeconfig),
        "KUBECACHEDIR": str(lab.kubeconfig.parent / "kubectl-cache"),
        "PATH": f"{lab.kubectl.parent}{os.pathsep}{os.environ['PATH']}",
    }
    ran = await run("sh", "-ec", commands, env=env)
    assert ran.code == 0, ran.err


async def check(name):
    ran = await cockpit("exercise", "check", name, "--lab", "-o", "json", timeout=900)
    assert ran.code in (0, 1), ran.err
    assert ran.json["solved"] == (ran.code == 0) == all(goal["met"] for goal in ran.json["goals"])
    return [goal for goal in ran.json["goals"] if not goal["met"]]


async def is_refused(name, reason):
    unmet = await check(name)
    assert unmet, "the check passed"
    assert reason in unmet[0]["reason"], unmet


@pytest.mark.parametrize("name", ANSWERS if LONG else IN_CI)
async def test_it_is_unsolved_refuses_a_shortcut_and_accepts_its_own_solution(lab, name):
    answers = ANSWERS[name]
    shortcut = next(iter(answers.shortcuts.values()))
    await set_up(name)
    await is_refused(name, answers.unsolved)
    await type_in(lab, shortcut.commands)
    await is_refused(name, shortcut.reason)

    await set_up(name)
    if LONG:  # A failed check must not get in the way of the solution.
        await is_refused(name, answers.unsolved)
    for command in (await cockpit("exercise", "solution", name, "--lab", "-o", "json")).json["commands"]:
        await type_in(lab, command)
    assert await check(name) == []
    if LONG:  # The first check has moved Pods, or left the HPA scaled up.
        assert await check(name) == []


@pytest.mark.parametrize(("name", "way"), SOUND)
async def test_another_sound_solution_passes(lab, name, way):
    await set_up(name)
    await type_in(lab, ANSWERS[name].sound[way])
    assert await check(name) == []


@pytest.mark.parametrize(("name", "way"), SHORTCUTS)
async def test_a_shortcut_is_refused_with_its_reason(lab, name, way):
    shortcut = ANSWERS[name].shortcuts[way]
    await set_up(name)
    await type_in(lab, shortcut.commands)
    await is_refused(name, shortcut.reason)


def test_they_go_from_easy_to_hard_and_each_has_answers_here():
    assert [name[3:] for name in bundled_exercises()] == list(ANSWERS)
    levels = [LEVELS.index(load_exercise(name).level) for name in ANSWERS]
    assert levels == sorted(levels)
    assert set(levels) == {0, 1, 2}


@pytest.mark.parametrize("name", ANSWERS)
def test_every_way_to_fail_has_a_reason(name):
    exercise, answers, reasons = load_exercise(name), ANSWERS[name], []
    for goal in exercise.goals:
        judging = [step for step in goal.steps if step.expectations or step.verb in ("drain", "restart")]
        reasons += [step.options.get("reason", goal.reason) for step in judging]
    assert all(reasons)
    for words in (answers.unsolved, *(shortcut.reason for shortcut in answers.shortcuts.values())):
        assert any(words in reason for reason in reasons), words
    assert len(exercise.hints) >= 3


@pytest.mark.parametrize("name", ANSWERS)
def test_its_task_and_goals_fit_under_the_panes_at_80x24(name):
    exercise = load_exercise(name)
    view = ExerciseView(exercise.title, exercise.task, tuple(GoalResult(g.text) for g in exercise.goals))
    shown = " ".join(" ".join(row.plain for row in bar_lines(view, 78, 7)).split())
    for text in (*exercise.task, *(goal.text for goal in exercise.goals)):
        assert text in shown


@pytest.mark.parametrize("name", ANSWERS)
async def test_its_solution_is_valid_shell(name):
    for command in load_exercise(name).solution:
        ran = await run("sh", "-n", stdin=command.run + "\n")
        assert (ran.code, ran.err) == (0, "")


def test_the_manual_lists_them_all():
    manual = (Path(__file__).parents[2] / "docs/teaching.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\| `(\d\d-[a-z-]+)` \| (\w+) \|", manual)
    assert listed == [(name, load_exercise(name).level) for name in bundled_exercises()]


def test_the_teachers_warning_names_every_exercise_that_touches_a_node():
    manual = (Path(__file__).parents[2] / "docs/teaching.md").read_text(encoding="utf-8")
    warning = re.search(r"exercises ([\d, and]+) cordon a real node", " ".join(manual.split()))
    touching = []
    for name in bundled_exercises():
        exercise = load_exercise(name)
        steps = [*exercise.scenario.steps, *(step for goal in exercise.goals for step in goal.steps)]
        verbs = {step.verb for step in steps}
        assert "stop-node" not in verbs, "the warning does not say that an exercise stops a node"
        if verbs & {"drain", "cordon"}:
            touching.append(int(name[:2]))
    assert [int(number) for number in re.findall(r"\d+", warning[1])] == touching
