import json

import pytest

from cockpit.drill.scenario import bundled, load
from cockpit.model.errors import BadInput
from tests.support import cockpit

HEAD = "format: 1\nworkload: deploy/web\n"
DRILL = HEAD + "steps:\n- say: Café\n- pause: 90\n- wait: {replicas: at least 3, within: 1m30s}\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **overrides):
        file = tmp_path / "drill.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(str(file), overrides)

    return read


@pytest.mark.parametrize(
    "content",
    [
        DRILL,
        DRILL.encode("utf-8-sig"),
        DRILL.encode("utf-16"),
        DRILL.replace("\n", "\r\n"),
        f"---\n{DRILL}\n---\n",
        DRILL.replace("pause: 90", "pause: 90s").replace("1m30s", "90"),
    ],
)
def test_files_as_people_save_them(read, content):
    say, pause, wait = read(content).steps
    assert (say.options["text"], pause.options["for"], wait.options["within"]) == ("Café", 90, 90)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("- undo\n- set-imge: a", r'drill.yaml, line 5: unknown step "set-imge". Did you mean "set-image"\?'),
        ("- wait:\n    replica: 3", r'line 5: unknown word "replica". Did you mean "replicas"\?'),
        ("- wait: {rollout: compleet}", 'Did you mean "complete"'),
        ("- wait: {replicas: many}", "line 4: replicas is a number"),
        ("- wait: {replicas: 4..2}", "replicas is a number"),
        ("- wait: {replicas: " + "9" * 400 + "}", "replicas is a number"),
        ("- assert: {lost: at most 1%}", "not a percentage; for a share, use loss"),
        ("- apply: |\n    kind: Secret\n    data: " + "x" * 300, 'without "|"'),
        ('- say: "\\U00110000"', "not readable text"),
        ("- wait: {within: 5s}", "needs a fact"),
        ("- pause: soon", '"soon" is not a duration'),
        ("- drain: {timeout: 5}", 'drain needs "node"'),
        ("- probe: {retries: 9999}", "line 4: .*at most 10"),
        ("- probe: {to: 'http://['}", "neither a URL"),
        ("- undo: {label: back}\n- assert: {round: bak, lost: 0}", 'line 5: .*Did you mean "back"'),
        ('- say: "a\\e[2J"', "control character"),
        ("- scale: 2.5", "not a whole number"),
        ("- restart: {label: a, label: b}", "given twice"),
        ("- set-image: $new-imag", 'unknown parameter "new-imag". Did you mean "new-image"'),
        ("- say: a\n  pause: 1", "one word with its settings"),
        ("- say: a: b", "line 4: not valid YAML"),
        ("- say:\n\tx", "not tabs"),
        ("- say: !!python/object/apply:os.system [ls]", "holds no code"),
        ("- apply: deploymnet.yaml", 'Did you mean "deployment.yaml"'),
        (
            "- apply: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: prod}}",
            "leave out metadata.namespace",
        ),
        ("- repeat: {times: 2000, steps: [undo]}", "1,000 steps"),
        ("- say: " + "[" * 60 + "]" * 60, "limit of 40 levels"),
        ("- say: " + "[" * 5000, "limit of 40 levels"),
        ("- &a [*a]", "limit of 40 levels"),
        ("- &a0 [x]\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)), "50,000 values"),
        ("- say: " + "x" * 2**20, "1 MiB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named_with_its_place(read, steps, message):
    with pytest.raises(BadInput, match=message):
        read(f"{HEAD}steps:\n{steps}\n")


def test_a_newer_format_is_refused_by_name(read):
    with pytest.raises(BadInput, match="scenario format 2"):
        read("format: 2\nnovelty: true\n")


def test_an_unquoted_tag_keeps_its_zero(read):
    scenario = read(
        HEAD + "parameters: {tag: 1.10}\nsteps:\n- set-image: demo:$tag\n"
        "- patch: "
        "{object: deploy/web, with: {a: 1.10, b: $tag, c: 0.5, d: 3, e: '3', f: no, $patch: merge}}\n"
    )
    assert scenario.steps[0].options["image"] == "demo:1.10"
    expected = {"a": "1.10", "b": "1.10", "c": 0.5, "d": 3, "e": "3", "f": "no", "$patch": "merge"}
    assert scenario.steps[1].options["with"] == expected


def test_a_doubled_dollar_keeps_a_shell_variable_that_looks_like_a_parameter(read):
    patch = "steps:\n- patch: {object: deploy/web, with: {run: 'kill $$; $$image $${images} $image'}}\n"
    assert read(HEAD + patch, image="a").steps[0].options["with"] == {"run": "kill $$; $image ${images} a"}


def test_variants_alternate_and_parameters_can_be_set(read):
    steps = "steps:\n- repeat: {times: 2, variants: [{to: $image}, {to: b}], steps: [{set-image: $to}]}\n"
    assert [step.options["image"] for step in read(HEAD + steps, image="a").steps] == ["a", "b", "a", "b"]
    with pytest.raises(BadInput, match='no parameter "imag"'):
        read(HEAD + steps, imag="a")


async def test_the_list_needs_no_cluster():
    items = (await cockpit("scenarios", "-o", "json")).json["items"]
    assert [item["name"] for item in items] == list(bundled())
    assert len(items) == 19
    assert [item["name"] for item in items if item["lab_only"]] == ["05-dead-metrics"]


def test_a_format_1_scenario_still_reads_whole():
    scenario = load("tests/fixtures/scenario-format-1.yaml")
    assert [manifest.label for manifest in scenario.manifests] == [
        "Deployment web",
        "ConfigMap notes",
        "Service web",
    ]
    assert json.dumps(scenario.manifests[0].content).count('"replicas": 2') == 1
    assert " ".join(step.verb for step in scenario.steps) == (
        "say wait probe load ask set-image set-image set-image set-image undo "
        "restart scale bounds cordon uncordon "
        "plan-drain drain stop-node start-node patch apply delete metrics pause hold assert compare"
    )
