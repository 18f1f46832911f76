"""Answers from files, with no cluster."""

import json
from pathlib import Path

import pytest
import yaml

from cockpit.cli.main import execute
from cockpit.decode.needs import with_needs_noted
from cockpit.decode.saved.allow_list import trimmed
from cockpit.decode.saved.documents import documents
from cockpit.decode.saved.messages import LEFT_OUT, own_words
from cockpit.kinds import POD_STARTERS
from cockpit.sources.saved import files
from cockpit.sources.saved.snapshot_file import snapshot_text
from tests.saved.estate import manifests, named_by_pay
from tests.support import Ran
from tests.window.towns import autoscaler, budget, deployment

SNAPSHOT = Path(__file__).parents[1] / "fixtures/snapshot-format-1.json"
WINDOW = ("maintain", "-l", "pool=general", "--dry-run", "-o", "json", "-f", SNAPSHOT)
WEB = """\
# The shop's front end, by Zoë.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rules}
data: {summary: "{{ $labels.pod }} is down"}
---
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  creationTimestamp: null
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app: web}
  template:
    metadata:
      labels:
        <<: *labels
        released: 2024-01-31
    spec:
      containers:
        - {name: app, image: web:1.10, resources: {requests: {cpu: 0.5}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 2, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: web}}}
"""


@pytest.fixture
def cockpit(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, **contents):
        for name, content in contents.items():
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Ran(execute(list(map(str, words))), *capsys.readouterr())

    return run


def rules(ran):
    return [(item["rule"], item["name"], item.get("line")) for item in ran.json["items"]]


def estate(kind, name, **spec):
    found = next(each for each in manifests() if (each["kind"], each["metadata"]["name"]) == (kind, name))
    version = {"PodDisruptionBudget": "policy/v1", "HorizontalPodAutoscaler": "autoscaling/v2"}.get(
        kind, "v1"
    )
    return {"apiVersion": version} | found | {"spec": found["spec"] | spec}


@pytest.mark.parametrize(
    "content",
    [
        WEB.encode(),
        WEB.replace("\n", "\r\n").encode("utf-8-sig"),
        WEB.encode("utf-16"),
        WEB.encode("cp1252"),
        WEB.replace("apiVersion: policy", "\ufeffapiVersion: policy").encode(),
    ],
)
def test_check_names_the_file_and_line_and_the_skipped_rules(cockpit, content):
    ran = cockpit("check", "-f", "web", "-o", "json", web=content)
    assert (ran.code, rules(ran)) == (1, [("budget-never-allows", "web", 27)])
    assert ran.json["items"][0]["file"] == "web" and not ran.json["complete"]
    assert {"no-ready-pod", "hpa-at-max"} <= set(ran.json["skipped"])
    assert "ConfigMap (1)" in ran.err
    assert "web:27" in cockpit("check", "-f", "web").out


def test_json_reads_as_yaml_does(cockpit):
    items = [document.content for document in documents(WEB, "web") if document.content]
    listed = {"apiVersion": "v1", "kind": "List", "items": items}
    forms = (
        json.dumps(listed, indent="\t"),
        "\n".join(map(json.dumps, items)),
        json.dumps(items),
        yaml.safe_dump(listed),
    )
    for form in forms:
        ((rule, _, line),) = rules(cockpit("check", "-f", "web", "-o", "json", web=form))
        assert rule == "budget-never-allows" and "policy/v1" in "".join(
            form.splitlines()[line - 1 : line + 1]
        )


def test_a_folder_is_read_whole_and_in_every_namespace(cockpit, tmp_path):
    for folder in ("k8s/deep", "k8s/.git"):
        (tmp_path / folder).mkdir(parents=True)
    contents = {
        "k8s/deep/web.yml": WEB.replace("{name: web}", "{name: web, namespace: other}"),
        "k8s/values.yaml": "kind: Deployment",
        "k8s/tsconfig.json": '{"a": 1, // no JSON',
        "k8s/README.md": "{{",
        "k8s/.git/x.json": "{{",
    }
    ran = cockpit("check", "-f", "k8s", "-o", "json", **contents)
    assert rules(ran) == [("no-budget", "web", 9), ("budget-matches-nothing", "web", 27)]


@pytest.mark.parametrize(
    ("broken", "is_needed"),
    [
        ("apiVersion: v1\nkind: ConfigMap\ndata:\n\ta: b\n", False),
        ("apiVersion: v1\r\nkind: 'Secret'\r\n{{- if .Values.on }}\r\n", False),
        ("apiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nspec:\n  kind: Deployment\n a: [\n", False),
        ('{"apiVersion": "v1", "kind": "ConfigMap", "data": {', False),
        ("apiVersion: v2\nname: a: chart\n", False),
        ("apiVersion: policy/v1\nkind: PodDisruptionBudget\nspec: [\n", True),
        ("apiVersion: v1\nkind: ConfigMap\ndata: [\n---\n" + WEB, True),
        ("apiVersion: v1\nkind: ConfigMap\ndata: [\n---\n{kind: Pod, apiVersion: v1}", True),
        ("apiVersion: v1\nkind: List\nitems: [\n", True),
        ("apiVersion: apps/v1\nkind: {{ .Values.kind }}\n", True),
        ('{"apiVersion": "apps/v1", "kind": "Deplo', True),
    ],
)
def test_a_broken_file_refuses_its_folder_only_if_a_rule_may_need_it(cockpit, broken, is_needed):
    Path("k8s").mkdir()
    ran = cockpit("check", "-f", "k8s", "-o", "json", **{"k8s/a.yaml": broken, "k8s/web.yaml": WEB})
    assert "k8s/a.yaml" in ran.err
    if is_needed:
        assert (ran.code, ran.out) == (2, "")
    else:
        assert rules(ran) == [("budget-never-allows", "web", 27)] and "1 broken file" in ran.err


def test_an_hpa_sets_the_count_of_a_manifest_and_fights_one_that_has_its_own(cockpit):
    def check(text, target="web"):
        hpa = yaml.safe_dump({"apiVersion": "autoscaling/v1", **autoscaler(target, 3, 5)})
        return [
            rule for rule, *_ in rules(cockpit("check", "-f", "a", "-f", "b", "-o", "json", a=text, b=hpa))
        ]

    assert check(WEB.replace("  replicas: 2\n", "")) == []
    assert check(WEB) == ["replicas-under-hpa"]
    assert "hpa-target-missing" in check(WEB, "wbe")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (
            WEB.replace("replicas: 2", "replicas: {{ .Values.n }}"),
            "line 15: this is a template that is not rendered",
        ),
        ("{{- if .Values.on }}\n" + WEB, "line 1: this is a template that is not rendered"),
        (WEB.replace("  name: web", '  name: "{{ .Release.Name }}"'), "a template that is not rendered"),
        (WEB.replace("replicas: 2", "replicas: ${COUNT}"), "a template that is not rendered"),
        (
            WEB.replace("replicas: 2", 'replicas: "2"'),
            'line 9: in Deployment web, spec.replicas must be a whole number, not the text "2"',
        ),
        (WEB.replace("replicas: 2", "replicas: -1"), "spec.replicas must be from 0"),
        (WEB.replace("2024-01-31", "no"), "labels.released must be text in quotes, not false"),
        (WEB.replace("cpu: 0.5", "cpu: half"), "containers[0].resources.requests.cpu must be a quantity"),
        (WEB.replace("  selector:\n", "  other:\n"), "spec.selector is missing. If it is a Kustomize patch"),
        (
            WEB.replace("---\napiVersion: policy", "apiVersion: policy"),
            "line 27: a second object begins with no ---",
        ),
        (
            WEB.replace("apps/v1", "extensions/v1beta1"),
            "Kubernetes has no Deployment in extensions/v1beta1; use apps/v1",
        ),
        (WEB.replace("  name: web", '  name: "web\\e[2J"'), "metadata.name must be a valid name"),
        (WEB.replace("  replicas", "\treplicas"), "indent with spaces"),
        (WEB.replace("kind: ConfigMap", "kind:\u00a0ConfigMap"), "has a no-break space"),
        (WEB.replace("{name: web}", "{name: web, namespace: Shop}"), "namespace must be a name of lower"),
        (
            WEB.replace("      containers:", "      tolerations: [{operator: exists}]\n      containers:"),
            "tolerations[0].operator must be Equal, Exists, Gt or Lt",
        ),
        (
            "apiVersion: v1\nkind: Node\nmetadata: {name: a}\nspec: {taints: [{key: a, effect: never}]}",
            "taints[0].effect must be NoSchedule",
        ),
        (WEB.replace("policy/v1", "v1"), "Kubernetes has no PodDisruptionBudget in v1; use policy/v1"),
        (WEB.replace("minAvailable: 2", "minAvailable: 2, maxUnavailable: 0"), "cannot be set together"),
        (
            WEB + "---\n" + WEB[WEB.index("apiVersion: policy") : WEB.index("spec: {min")],
            "spec.selector is missing",
        ),
        ("", "holds no Kubernetes object"),
        (b"\x1f\x8b\x08\x00\x01", "is not YAML or JSON text"),
        (SNAPSHOT.read_text()[:-99], "not valid JSON, or cut short"),
        (
            SNAPSHOT.read_text().replace('\\"format\\":1', '\\"format\\":2'),
            "format 2, which needs a newer cockpit",
        ),
        (
            SNAPSHOT.read_text().replace('\\"taken', '\\"when'),
            "is not as the cockpit writes it: taken is missing",
        ),
        ("a: " + "[" * 200, "deeper than the limit of 100 levels"),
        ('{"a":' + "[" * 500_000, "deeper than the limit of 100 levels"),
        (
            "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else '0'] * 9)}]\n" for n in range(12)),
            "aliases repeat",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 90 else "",
)
def test_bad_input_is_named(cockpit, content, said):
    ran = cockpit("check", "-f", "file", file=content)
    assert (ran.code, ran.out) == (2, "") and said in ran.err


def test_limits(cockpit, monkeypatch):
    with open("huge", "wb") as file:
        file.truncate(files.MOST_BYTES + 1)
    assert "larger than the limit of 512 MiB" in cockpit("check", "-f", "huge").err
    monkeypatch.setattr(files, "MOST_OBJECTS", 2)
    assert "more than the limit of 2 objects" in cockpit("check", "-f", "web", web=WEB).err


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("overview -f web", "no running nodes"),
        ("drain a -f web", "-f goes with --dry-run"),
        ("maintain a -f web", "-f goes with --dry-run or --rehearse"),
        ("maintain a --dry-run --rehearse", "not both"),
        ("check -f web --context prod", "leave out"),
        ("check -f absent", "cannot read absent"),
        ("check -f https://example.com/web.yaml", "not URLs"),
        (f"check -f {SNAPSHOT} -f {SNAPSHOT}", "a second snapshot"),
        (f"drain node-x --dry-run -f {SNAPSHOT}", 'there is no Node "node-x"'),
        ("snapshot web", "is not a snapshot, so it is left alone"),
        ("snapshot absent/file", "its folder does not exist"),
    ],
)
def test_wrong_commands(cockpit, words, said):
    ran = cockpit(*words.split(), web=WEB)
    assert ran.code == 2 and said in ran.err
    assert Path("web").read_text() == WEB


def window_with_nothing_missing():
    """Returns the words that plan a window on the snapshot, as if it had found all that its Pods name."""
    listed = json.loads(SNAPSHOT.read_text())
    listed["items"] = [with_needs_noted(i, []) if i["kind"] in POD_STARTERS else i for i in listed["items"]]
    Path("checked").write_text(json.dumps(listed))
    return *WINDOW[:-1], "checked"


def test_format_1_opens_whole(cockpit):
    saved = files.read_files([str(SNAPSHOT)], None)
    assert len(saved.objects) == len(json.loads(SNAPSHOT.read_text())["items"]) == 53
    Path("again").write_text(snapshot_text(saved))
    assert files.read_files(["again"], None).taking == saved.taking
    steps = [(step["node"], step["verdict"]) for step in cockpit(*WINDOW).json["steps"]]
    # It does not say whether the Secrets that its Pods name existed.
    assert steps == [("node-a", "unknown"), ("node-c", "blocked"), ("node-b", "unknown")]
    steps = [
        (step["node"], step["verdict"]) for step in cockpit(*window_with_nothing_missing()).json["steps"]
    ]
    assert steps == [("node-a", "ok"), ("node-c", "blocked"), ("node-b", "ok")]
    found = {rule for rule, *_ in rules(cockpit("check", "-f", SNAPSHOT, "-o", "json"))}
    assert {"no-ready-pod", "replicas-under-hpa", "hpa-metric-unknown"} <= found and "no-prestop" not in found
    trace = ("--trace", "load", "--per-pod", 10, "-o", "json")
    ran = cockpit("simulate", "web", "-f", SNAPSHOT, *trace, load="0,10\n600,9000\n4000,9000\n")
    assert (ran.json["points"][0]["replicas"], ran.json["points"][-1]["replicas"]) == (2, 40)


def too_large():
    pay = estate("Deployment", "pay", replicas=2)
    pay["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "64"
    return [pay, estate("PodDisruptionBudget", "pay")]


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ([estate("Deployment", "pay")], "blocked"),
        ([estate("Deployment", "pay", replicas=2)], "ok"),
        ([{"apiVersion": "autoscaling/v2", **autoscaler("pay", 2, 3)}], "ok"),
        ([estate("PodDisruptionBudget", "pay", minAvailable=0)], "outage"),
        (
            [
                estate("Deployment", "pay", replicas=2),
                estate("PodDisruptionBudget", "pay", minAvailable="100%"),
            ],
            "blocked",
        ),
        (
            [
                estate("Deployment", "pay", replicas=2),
                {"apiVersion": "policy/v1", **budget("db", maxUnavailable=0)},
            ],
            "blocked",
        ),
        # The dry runs in the snapshot say nothing of a namespace that has become stricter.
        (
            [
                estate("Deployment", "pay", replicas=2),
                {
                    "apiVersion": "v1",
                    "kind": "Namespace",
                    "metadata": {
                        "name": "shop",
                        "labels": {"pod-security.kubernetes.io/enforce": "restricted"},
                    },
                },
            ],
            "unknown",
        ),
    ],
)
def test_would_this_change_make_the_window_safe(cockpit, changes, verdict):
    change = yaml.safe_dump_all([*changes, *named_by_pay()])
    assert cockpit(*window_with_nothing_missing(), "-f", "change", change=change).json["verdict"] == verdict


def test_a_change_whose_rollout_would_stall_gets_no_plan(cockpit):
    ran = cockpit(*WINDOW, "-f", "change", change=yaml.safe_dump_all(too_large()))
    assert (ran.code, ran.out) == (1, "") and "2 new Pods of Deployment shop/pay would not start" in ran.err
    assert ("no-ready-pod", "pay", 1) in rules(
        cockpit("check", "pay", "-o", "json", "-f", SNAPSHOT, "-f", "change")
    )


def test_more_pods_of_a_broken_workload_are_not_ready(cockpit):
    ran = cockpit(
        "overview",
        "-o",
        "json",
        "-f",
        SNAPSHOT,
        "-f",
        "change",
        change=json.dumps(estate("Deployment", "broken", replicas=3)),
    )
    assert [(w["ready"], w["desired"]) for w in ran.json["workloads"] if w["name"] == "broken"] == [(0, 3)]


def test_a_generators_empty_status_is_no_status(cockpit):
    alone = {"apiVersion": "apps/v1", **deployment("alone", 1), "status": {"replicas": 0}}
    change = yaml.safe_dump_all([estate("Deployment", "pay", replicas=2), alone])
    ran = cockpit(*WINDOW, "-f", "change", change=change)
    assert "shop/alone" in [name for step in ran.json["steps"] for name in step["down"]]
    assert "add Deployment shop/alone" in ran.err


def test_a_manifests_budget_does_not_show_that_a_dump_has_them_all(cockpit):
    items = [
        item
        for item in json.loads(SNAPSHOT.read_text())["items"]
        if item["kind"] not in ("PodDisruptionBudget", "MutatingWebhookConfiguration")
    ]
    change = yaml.safe_dump_all(
        [estate("Deployment", "pay", replicas=2), estate("PodDisruptionBudget", "web")]
    )
    ran = cockpit(*WINDOW[:-1], "dump", "-f", "change", "-n", "shop", dump=json.dumps(items), change=change)
    assert (
        ran.json["verdict"] == "unknown"
        and "the files lack the poddisruptionbudgets" in ran.json["not_checked"]
    )


def dump(*without):
    """The snapshot's objects as kubectl prints them. Each of `without` is a kind or the start of a name."""
    items = [
        item
        for item in json.loads(SNAPSHOT.read_text())["items"]
        if item["kind"] not in (*without, "MutatingWebhookConfiguration", "StatefulSet", "Event")
        and not item["metadata"]["name"].startswith((*without, "db-", "job", "static"))
    ]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def answers_about_node_b(cockpit, content):
    def ask(*words):
        return cockpit(*words, "-f", "dump", "-o", "json", dump=content)

    drain, overview = ask("drain", "node-b", "--dry-run"), ask("overview").json
    return drain.err, {
        "drain": drain.json["verdict"],
        "maintain": ask("maintain", "node-b", "--dry-run").json["verdict"],
        "overview": next(node["drain"] for node in overview["nodes"] if node["name"] == "node-b"),
        "outage is complete": ask("outage", "node-b").json["cases"][0]["complete"],
    }


def test_a_whole_dump_gets_a_definite_answer(cockpit):
    _, answers = answers_about_node_b(cockpit, dump())
    assert answers == {"drain": "ok", "maintain": "ok", "overview": "ok", "outage is complete": True}


def elsewhere(kind, **fields):
    metadata = {"name": "other", "namespace": "other", "uid": "other"}
    return json.dumps({"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields})


def with_real_nodes(content):
    return content.replace('"allocatable"', '"images": [{"names": ["pause"]}], "allocatable"')


@pytest.mark.parametrize(
    ("content", "sign"),
    [
        (dump("kubernetes"), "they have objects of namespace shop, and of no other"),
        (dump("kubernetes", "Namespace"), "they have objects of namespace shop, and of no other"),
        (dump("kubernetes", "kube-", "default"), "they have objects of namespace shop, and of no other"),
        (dump("kubernetes") + elsewhere("Service"), "they lack Service default/kubernetes"),
        (with_real_nodes(dump("Service")) + elsewhere("LimitRange"), "no Pod of namespace kube-system"),
        (dump("pay-59889cc94f-"), "Deployment shop/pay counts more Pods than they have"),
        (dump("agent-csr4z"), "DaemonSet shop/agent counts more Pods than they have"),
        (dump("pay-", "Deployment"), "PodDisruptionBudget shop/pay counts more Pods than they have"),
        (dump("node-c"), "they lack Node node-c"),
        (dump() + '{"kind": "PodList", "metadata": {"continue": "x"}, "items": []}', "one page of a PodList"),
    ],
    ids=lambda value: value if len(value) < 90 else "",
)
def test_a_partial_dump_gets_unknown(cockpit, content, sign):
    said, answers = answers_about_node_b(cockpit, content)
    assert sign in " ".join(said.split())
    assert answers == dict.fromkeys(("drain", "maintain", "overview"), "unknown") | {
        "outage is complete": False
    }
    ran = cockpit("maintain", "node-b", "--rehearse", "-f", "dump")
    assert ran.code == 2 and "would prove nothing" in ran.err


def test_a_dump_of_one_namespace_can_still_be_checked_and_shows_its_outages(cockpit):
    whole = cockpit("check", "-f", "dump", "-o", "json", dump=dump())
    partial = cockpit("check", "-f", "dump", "-o", "json", dump=dump("kubernetes"))
    assert set(rules(whole)) - set(rules(partial)) == {("hpa-max-unschedulable", "web", 1)}
    assert "hpa-max-unschedulable" in partial.json["skipped"]  # It depends on the other Pods' requests.
    assert ("no-ready-pod", "broken", 1) in rules(partial)
    assert cockpit("outage", "node-c", "-f", "dump").code == 1


def test_no_webhook_was_asked_about_the_eviction_of_a_new_pod(cockpit):
    watchful = SNAPSHOT.read_text().replace('"resources":["pods"]', '"resources":["pods/eviction"]')
    change = json.dumps(estate("Deployment", "pay", replicas=2))
    assert (
        cockpit(*WINDOW[:-1], "saved", "-f", "change", saved=watchful, change=change).json["verdict"]
        == "unknown"
    )


def test_an_object_that_one_input_has_twice_is_told_of(cockpit):
    ran = cockpit("check", "-f", "web", web=WEB + WEB.replace("minAvailable: 2", "minAvailable: 1"))
    assert ran.code == 0 and "PodDisruptionBudget default/web in web:27 is not checked, as web:57" in ran.err


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("0/3 nodes are available: 3 Insufficient cpu.",) * 2,
        ('pods "web-1" is forbidden: exceeded quota: room, requested: pods=1',) * 2,
        (
            'admission webhook "a.b" denied the request: KEY=hunter2',
            f'admission webhook "a.b" denied the request {LEFT_OUT}',
        ),
        ("Liveness probe failed: hunter2", f"Liveness probe failed {LEFT_OUT}"),
        ('exec: "hunter2": executable file not found', LEFT_OUT),
    ],
)
def test_a_message_keeps_only_kubernetes_own_words(message, kept):
    assert own_words(message) == kept == own_words(kept)


def test_templates_that_differ_only_in_a_secret_still_differ():
    def template(salt, value):
        web = estate("Deployment", "web")
        web["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] = value
        return trimmed("Deployment", web, salt)["spec"]["template"]

    assert template("salt", "a") == template("salt", "a") != template("salt", "b")
    assert template("salt", "a") != template("other", "a")  # so the mark confirms no guess
