"""What a lesson says must be what was measured, and what it shows must be what it did."""

import re
from dataclasses import replace

import pytest

from cockpit.drill.changes import shown_change
from cockpit.drill.excerpts import Excerpt
from cockpit.drill.facts import FactInputs
from cockpit.drill.narrator import Narrator
from cockpit.drill.scenario import bundled, load
from cockpit.drill.slides import with_plans_shown
from cockpit.engine import Plan
from cockpit.model.action import Action, Verb
from cockpit.model.errors import BadInput, ReleaseUndone
from cockpit.model.lesson import AnswerField
from cockpit.model.snapshot import ClusterInfo, Objects, Snapshot
from cockpit.model.workload import Ref, Workload
from cockpit.present.commands import scenario_lines
from cockpit.present.panes.guide import change_lines
from cockpit.present.words.lesson import value_text
from cockpit.present.words.scenario import refusal_text
from tests.support import cockpit

WEB = Ref("Deployment", "shop", "web")
THREE = Snapshot(
    5,
    WEB,
    ClusterInfo(flags=("--context", "kind")),
    objects=Objects(Workload("Deployment", "web", "shop", replicas=3)),
)
CHOICES = "choices: [{text: More, when: {replicas: above 2}}, {text: Fewer, when: {replicas: 1}}, Never]"


@pytest.fixture
def read(tmp_path):
    def read(steps):
        file = tmp_path / "lesson.yaml"
        file.write_text(f"format: 1\nworkload: deploy/web\nsteps:\n{steps}\n")
        return load(str(file))

    return read


def slides(scenario, answer=""):
    narrator, made = Narrator(scenario, guided=True), []
    for step in scenario.steps:
        made.append(narrator.slide(step, FactInputs(THREE, 6), ()))
        narrator.go_on_from(step, made[-1], answer)
    return [*made, narrator.last_slide()]


def test_a_quote_holds_the_screen_on_its_snapshot_and_an_unknown_value_is_no_number(read):
    quoted, plain, _ = slides(
        read("- say: '{=replicas} Pods lost {=loss}% {=x} {= 1'\n- say: '{{ .Values }} {a}'")
    )
    assert (quoted.guide.text, quoted.held) == ("3 Pods lost (unknown) {=x} {= 1", replace(THREE, at=6))
    assert (plain.guide.text, plain.held) == ("{{ .Values }} {a}", None)


def test_a_small_value_is_never_rounded_to_zero():
    shown = [value_text(n) for n in (0, 0.004, 8.823, 29.53, 1200, 50.0)]
    assert shown == ["0", "0.004", "8.82", "29.5", "1,200", "50"]


@pytest.mark.parametrize(
    ("question", "answer", "matches", "said"),
    [
        ("number: replicas", "3", True, "Your answer was right: 3."),
        ("number: replicas", "4", False, "Your answer: 4. What happened: 3."),
        ("number: replicas, give-or-take: 1", "4", True, "close enough to what happened: 3."),
        ("number: replicas", "", None, "The answer: 3."),
        ("number: lost", "0", None, "Your answer: 0. What Kubernetes did is not known"),
        (CHOICES, "1", True, "Your answer was right: More."),
        (CHOICES, "3", False, "Your answer: Never. What happened: More."),
        (CHOICES, "", None, "The answer: More."),
        ("choices: [{text: A, when: {lost: 0}}, B]", "1", None, "not known"),
    ],
)
def test_an_answer_is_compared_with_what_was_measured(read, question, answer, matches, said):
    steps = f"- ask: {{text: Well, {question}}}\n- say: Wait\n- say: {{text: So, reveal: true}}"
    *_, revealed, last = slides(read(steps), answer)
    assert revealed.asides.matches is matches
    assert said in revealed.asides.outcome
    assert ("You got" in last.guide.text) == (matches is not None)


@pytest.mark.parametrize(
    ("choices", "keys", "typed"),
    [
        ((), ["1", "2", "backspace", ",", ".", "5"], "1.5"),
        ((), ["."], "0."),
        ("ab", ["2", "3", "0", "."], "2"),
    ],
)
def test_only_a_number_or_a_choice_can_be_typed(choices, keys, typed):
    field = AnswerField(tuple(choices))
    for key in keys:
        field = field.after_key(key)
    assert (field.typed, field.after_key("P"), field.after_key("²")) == (typed, None, None)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("- say: a {=replica}", 'line 4: unknown fact "replica". Did you mean "replicas"'),
        ("- say: a {=replicas", 'has no "}"'),
        ("- say: a {=field web}", "write it like"),
        ("- say: a {=lost in round later}\n- undo: {label: later}", 'no earlier step opens a round "later"'),
        ("- say: {text: a, rounds: [baseline, b]}", 'no earlier step opens a round "b"'),
        ("- say: {text: a, reveal: true}", "nothing to reveal"),
        ("- ask: {text: a, number: ready}", "line 4: this answer is never compared"),
        ("- ask: {text: a, number: image}", "image is not a number"),
        ("- ask: {text: a, choices: [b, c]}", "no choice can be right"),
        ("- ask: {text: a, choices: [{text: b, when: {ready: 1}}]}", "between 2 and 9"),
        ("- ask: {text: a, choices: [{text: b, when: {redy: 1}}, c]}", 'Did you mean "ready"'),
        (f"- ask: {{text: a, number: ready, {CHOICES}}}", "either as"),
        ("- say: {text: a, picture: hpa, show: pdb}", "keep one"),
        ("- say: {text: a, manifest: deploy/web}", "name an object and its fields"),
        ("- say: a\npanes: [hpa, sprd]", 'Did you mean "spread"'),
        ("- say: a\nremember: a {=ready}", "only in the text of say or ask"),
    ],
)
def test_a_mistake_in_a_narration_is_found_when_the_file_is_read(read, steps, message):
    with pytest.raises(BadInput, match=message):
        read(steps)


def shown(scenario, verb, command):
    plan = Plan("", "", action=Action(verb), run=None, command=f"kubectl --context kind -n shop {command}")
    change = shown_change(scenario.steps[0], plan, scenario, THREE)
    return " ".join(" ".join(row.plain for row in change_lines([change], 200)).split())


def test_a_patch_shows_a_command_that_can_be_typed_and_its_lines(read):
    scenario = read("- patch: {object: pdb/web, with: {spec: {minAvailable: null, maxUnavailable: 30%}}}")
    assert shown(scenario, Verb.PATCH, "patch pdb/web --type=strategic --patch-file=FILE") == (
        """Next: $ kubectl patch pdb/web -p '{"spec":{"minAvailable":null,"maxUnavailable":"30%"}}' """
        "pdb/web spec - minAvailable: … + maxUnavailable: 30%"
    )


@pytest.mark.parametrize(
    "step",
    [
        "patch: {object: deploy/web, with: {containers: [{name: a, env: [{name: P, value: hunter2}]}]}}",
        "patch: {object: deploy/web, type: json, with: [{op: add, path: /spec/env/0/value, value: hunter2}]}",
        "apply: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: hunter2}}",
    ],
)
def test_a_value_that_may_be_a_password_is_not_shown_to_the_room(read, step):
    text = shown(read(f"- {step}"), Verb.PATCH, "patch deploy/web FILE")
    assert "(not shown)" in text
    assert "hunter2" not in text


def test_an_excerpt_holds_only_the_named_fields_and_says_which_are_not_set():
    raw = {
        "kind": "Pod",
        "metadata": {"name": "a", "uid": "1"},
        "spec": {"containers": [{"image": "demo", "name": "web", "ports": []}]},
    }
    assert Excerpt.read("pod/a spec.containers.image spec.nodeName").lines(raw) == [
        *("kind: Pod", "metadata:", "  name: a", "spec:", "  containers:", "  - name: web"),
        *("    image: demo", "# spec.nodeName is not set"),
    ]


def test_an_undone_release_is_not_called_refused():
    assert refusal_text("set-image", ReleaseUndone("The release was undone.")) == "The release was undone."


async def test_the_list_gives_the_number_of_steps_that_the_screen_shows():
    for item in (await cockpit("scenarios", "-o", "json")).json["items"]:
        scenario = load(item["name"])
        told = replace(scenario, steps=tuple(s for s in with_plans_shown(scenario.steps) if s.narrates))
        numbers = [(slide.guide.step, slide.guide.steps) for slide in slides(told)]
        assert numbers == [(n + 1, item["steps"]) for n in range(item["steps"])]


@pytest.mark.parametrize("name", bundled())
def test_every_lesson_names_its_panes_takes_an_answer_and_ends_with_what_to_remember(name):
    scenario = load(name)
    assert scenario.panes
    assert scenario.remember
    assert any("question" in step.options for step in scenario.steps)
    assert not any(step.options.get("full") for step in scenario.steps), "full shows small print"


def test_the_teachers_warning_names_every_lesson_that_drains_or_stops_a_node():
    with open("docs/teaching.md", encoding="utf-8") as page:
        warning = re.search(r"Lessons ([\d, and]+) drain or stop a real node", " ".join(page.read().split()))
    harsh = [
        name[:2]
        for name in bundled()
        if any(step.verb in ("drain", "stop-node", "maintain") for step in load(name).steps)
    ]
    assert re.findall(r"\d+", warning[1]) == harsh


def test_the_teachers_guide_lists_every_lesson():
    with open("docs/teaching.md", encoding="utf-8") as page:
        lessons = page.read().partition("## Set an exercise")[0]
    assert re.findall(r"(?m)^\| `(\d\d-[a-z-]+)` \|", lessons) == list(bundled())


def test_the_list_of_lessons_breaks_a_long_title_between_words():
    item = {"name": "08-prestop", "title": "An update that loses requests", "steps": 7, "lab_only": False}
    assert [row.plain.rstrip() for row in scenario_lines([item], 36)] == [
        "08-prestop  An update that loses",
        "            requests (7 steps)",
    ]
