"""The exercise format, the facts about objects, the order of a check and its drawing, all with no cluster."""

import asyncio
import json

import pytest

from cockpit.drill.exercise import Goal, bundled_exercises, load_exercise
from cockpit.drill.exercise_check import judge_together
from cockpit.drill.facts import FactInputs, expectation
from cockpit.drill.object_facts import LAST_APPLIED
from cockpit.drill.scenario import load
from cockpit.model.errors import BadInput, Refused
from cockpit.model.exercise import ExerciseView, GoalResult
from cockpit.present.exercise import bar_lines, task_lines
from cockpit.present.words.drain_progress import came_back_text
from cockpit.present.words.exercise import finding_text
from tests.drill.test_facts import folded
from tests.support import all_of, cockpit

PARTS = {
    "format": "1",
    "manifests": "[deployment.yaml]",
    "task": "Make it three.",
    "solution": "[kubectl scale deploy/web --replicas=3]",
    "goals": "[{text: Three., check: [wait: {ready: 3}]}]",
}


@pytest.fixture
def written(tmp_path):
    def write(**changes):
        file = tmp_path / "mine.yaml"
        lines = (f"{key}: {value}\n" for key, value in (PARTS | changes).items() if value is not None)
        file.write_text("".join(lines), encoding="utf-8")
        return str(file)

    return write


def checking(steps):
    return {"goals": f"[{{text: A goal., check: [{steps}, assert: {{ready: 1}}]}}]"}


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"task": None}, 'line 1: an exercise needs "task"'),
        ({"task": '""'}, "line 3: this is empty"),
        ({"hint": "[a]"}, 'line 6: unknown word "hint". Did you mean "hints"?'),
        ({"level": "eazy"}, 'line 6: unknown level "eazy". Did you mean "easy"?'),
        ({"level": "HARD", "solution": "[]"}, "needs at least one kubectl command"),
        ({"goals": "[]"}, "line 5: an exercise needs at least one goal"),
        ({"goals": "[{text: A goal.}]"}, 'line 5: a goal needs "check"'),
        ({"goals": "[{text: A goal., check: [restart]}]"}, "line 5: this goal tests nothing"),
        (
            {"goals": "[{text: A., check: [drain: busiest]}, {text: B., check: [assert: {ready: 1}]}]"},
            "line 5: this goal only looks, so put it before",
        ),
        ({"solution": "[rm -r work]"}, 'line 4: each line of the solution starts with "kubectl"'),
        ({"steps": "[say: Hello.]"}, "line 6: say cannot be among the steps that set an exercise up"),
        (checking("scale: 3"), "line 5: scale cannot be in a check"),
        (checking("undo"), "line 5: undo cannot be in a check"),
        (checking("apply: pdb.yaml"), "line 5: apply cannot be in a check"),
        (checking("delete: pdb/web"), "line 5: a check keeps the student's work"),
        (checking("drain: {node: busiest, force: yes}"), 'it may not use "force"'),
        (checking("restart: {guard: yes}"), 'it may not use "guard"'),
        (checking("assert: {exists pdb: yes}"), 'line 5: "exists pdb" is not valid; write it like'),
        (checking("assert: {exists pdb/web: maybe}"), "line 5: exists pdb/web is yes or no"),
        (
            checking("assert: {feild deploy/web spec: present}"),
            'line 5: unknown word "feild deploy/web spec"',
        ),
        (checking("assert: {field deploy/web spec.replicas: above few}"), '"above" needs a number'),
        (checking("assert: {count pods: many}"), "count pods is a number"),
    ],
)
def test_a_mistake_is_told_with_its_place(written, changes, told):
    with pytest.raises(BadInput) as raised:
        load_exercise(written(**changes))
    assert "mine.yaml, line" in str(raised.value)
    assert told in str(raised.value)


def test_an_exercise_is_not_run_as_a_scenario(written):
    with pytest.raises(BadInput, match="this file is an exercise"):
        load(written())


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("kubectl get po", "kubectl -n exercise get po"),
        (
            "kubectl get po -o yaml | kubectl apply -f -",
            "kubectl -n exercise get po -o yaml | kubectl -n exercise apply -f -",
        ),
        ("kubectl get po -n shop && kubectl get po", "kubectl get po -n shop && kubectl -n exercise get po"),
        (
            "kubectl delete $(kubectl get po -o name)",
            "kubectl -n exercise delete $(kubectl -n exercise get po -o name)",
        ),
        (
            "kubectl run a --image=busybox -- echo -n hi",
            "kubectl -n exercise run a --image=busybox -- echo -n hi",
        ),
        ("kubectl get po --no-headers | head -n 1", "kubectl -n exercise get po --no-headers | head -n 1"),
        (
            "kubectl logs $(kubectl get po -n exercise -o name)",
            "kubectl -n exercise logs $(kubectl get po -n exercise -o name)",
        ),
    ],
)
def test_each_kubectl_of_the_solution_names_its_namespace(written, line, printed):
    (command,) = load_exercise(written(solution=json.dumps([line]))).solution
    assert command.run == printed


WEB = {
    "metadata": {
        "labels": {"app.kubernetes.io/name": "web"},
        "annotations": {LAST_APPLIED: json.dumps({"kind": "Deployment", "spec": {"replicas": 5}})},
    },
    "spec": {
        "replicas": 2,
        "paused": False,
        "surge": "25%",
        "containers": [{"name": "side"}, {"name": "web", "image": "demo:1.6.0", "cpu": "250m"}],
    },
    "status": {"conditions": [{"type": "Available", "status": "True"}]},
}


def holds(fact, text, objects):
    wanted = expectation(fact, text)
    return wanted.holds(FactInputs(folded(), 0, objects={} if objects is None else {wanted.query: objects}))


@pytest.mark.parametrize(
    ("fact", "right", "wrong"),
    [
        ("exists deploy/web", "yes", "no"),
        ("count deploy app=web", "1", "at least 2"),
        ("field deploy/web spec.replicas", "2..3", "above 2"),
        ("field deploy/web spec.replicas", "not 0", "not 2"),
        ("field deploy/web spec.paused", "false", "absent"),
        ("field deploy/web spec.surge", "at least 25%", "at least 1"),
        ("field deploy/web spec.containers[web].cpu", "0.25", "at least 1"),
        ("field deploy/web spec.containers[side].cpu", "absent", "at most 1"),
        ("field deploy/web spec.containers[1].image", "contains 1.6", "not contains 1.6"),
        ("field deploy/web spec.containers[7].image", "not present", "contains abs"),
        ("field deploy/web spec.containers[*].name", "side web", "web"),
        ("field deploy/web spec.replicas.deeper", "absent", "present"),
        ("field deploy/web status.conditions[type=Available].status", "True", "False"),
        ("field deploy/web metadata.labels[app.kubernetes.io/name]", "web", "absent"),
        ("manifest deploy/web spec.replicas", "5", "2"),
        ("reapply-moves", "3", "0"),
    ],
)
def test_a_fact_about_an_object(fact, right, wrong):
    assert holds(fact, right, [WEB])
    assert not holds(fact, wrong, [WEB])
    assert not holds(fact, right, None), "it could not be read"
    assert not holds(fact, wrong, None)


def test_to_delete_an_object_or_its_manifest_is_not_to_remove_a_field():
    assert not holds("field deploy/web spec.replicas", "absent", [])
    assert holds("exists deploy/web", "no", [{"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}])
    for annotations in ({}, {LAST_APPLIED: "{}"}, {LAST_APPLIED: "not JSON"}):
        bare = {"metadata": {"annotations": annotations}, "spec": {}}
        assert not holds("manifest deploy/web spec.replicas", "absent", [bare])
        assert not holds("reapply-moves", "0", [bare])


async def test_a_failure_cuts_short_the_later_goals_but_not_the_earlier():
    failed, results = asyncio.Event(), []

    async def judge(goal):
        if goal.text == "slow":
            await failed.wait()
        elif goal.text == "fails":
            failed.set()
        elif goal.text == "endless":
            await asyncio.Event().wait()
        return GoalResult(goal.text, goal.text != "fails", True)

    goals = [Goal(text, "", ()) for text in ("slow", "fails", "endless", "quick")]
    await judge_together(goals, judge, results.append, grace=0.01)
    assert [(r.met, r.checked) for r in results] == [
        (True, True),
        (False, True),
        (False, False),
        (True, True),
    ]


def test_a_check_does_not_say_that_the_node_which_it_put_back_stays_cordoned():
    assert "stays cordoned" not in finding_text(Refused(came_back_text("worker", [])))
    assert finding_text(Refused("1 Pod did not leave, and a stays cordoned. b is blocked.")) == (
        "1 Pod did not leave. b is blocked."
    )


@pytest.mark.parametrize(
    "sentence", ["予算を残したままノードを空にしてください。" * 5, "Größe prüfen [bold]. " * 9, "Short."]
)
@pytest.mark.parametrize(("goals", "most"), [(1, 3), (3, 7), (9, 7), (9, 3), (4, 12)])
def test_any_language_fits_and_the_failed_goal_stays_in_view(sentence, goals, most):
    results = (*[GoalResult(sentence, True, True)] * (goals - 1), GoalResult(sentence, False, True, sentence))
    view = ExerciseView(sentence, (sentence,), results, (sentence,), 2, status="Not solved", judged=True)
    bar, page = bar_lines(view, 78, most), task_lines(view, 78)
    assert len(bar) <= most
    assert max(row.cell_len for row in (*bar, *page)) <= 78
    assert [sum(word in row.plain for row in bar) for word in ("Not solved", "not met", "why")] == [1, 1, 1]
    whole = "".join("".join(row.plain.split()) for row in page)
    assert whole.count("".join(sentence.split())) >= goals


async def test_what_the_commands_do_with_no_cluster(written):
    file = written(hints="[Zuerst., Danach.]")
    listed, solution, hint, start, elsewhere = await all_of(
        cockpit("exercises", "-o", "json"),
        cockpit("exercise", "solution", file, "-o", "json"),
        cockpit("exercise", "hint", file, "-o", "json"),
        cockpit("exercise", "start", file, "--lab", env={"COCKPIT_LAB_HOME": f"{file}.labs"}),
        cockpit("exercise", "start", file, "-n", "shop"),
    )
    assert [item["name"] for item in listed.json["items"] if item["title"]] == list(bundled_exercises())
    assert solution.json["commands"] == ["kubectl -n exercise scale deploy/web --replicas=3"]
    assert (hint.json["hints"], hint.json["left"]) == (["Zuerst."], 1)
    assert (start.code, "cockpit lab --exercise" in start.err) == (2, True)
    assert (elsewhere.code, "always in namespace exercise" in elsewhere.err) == (2, True)
