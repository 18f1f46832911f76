"""Each rule, by spoiling one thing in the lab's healthy manifest."""

import copy
import json
import re
from importlib.resources import files
from pathlib import Path

import pytest
import yaml

from cockpit.analysis.audit import audit
from cockpit.decode.by_kind import DECODERS
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.objects import HOSTNAME
from cockpit.model.workload import LAST_APPLIED, Ref
from cockpit.present.words.findings import message_and_fix

HPA, PDB = "HorizontalPodAutoscaler", "PodDisruptionBudget"


class Shop:
    """The lab's objects as the server would hold them, ready to be edited."""

    def __init__(self):
        self.objects = list(yaml.safe_load_all((files("scenarios") / "manifests/shop.yaml").read_text()))[1:]
        self.deployment, self.service, self.hpa, self.pdb = self.objects
        self.deployment["spec"]["replicas"] = 2
        self.pdb["spec"]["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
        self.spec = self.deployment["spec"]["template"]["spec"]
        self.container = self.spec["containers"][0]
        self.target = self.hpa["spec"]["metrics"][0]["resource"]["target"]
        self.nodes = {"control": {"taints": [{"key": "control", "effect": "NoSchedule"}]}, "a": {}, "b": {}}
        self.hosts = ["a", "b"]

    def twin(self, raw, **metadata):
        self.objects.append(twin := copy.deepcopy(raw))
        twin["metadata"].update({"name": "twin", **metadata})
        return twin

    def findings(self, target=None, unseen=(), **settings):
        owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "Deployment/web"}
        metadata = {
            "namespace": "shop",
            "ownerReferences": [owner | {"controller": True}],
        }
        pods = [
            {
                "kind": "Pod",
                "metadata": {**metadata, "name": f"web-{n}", "labels": {"app": "web", "index": str(n)}},
                "spec": {**self.spec, "nodeName": host},
            }
            for n, host in enumerate(self.hosts)
        ]
        room = {"allocatable": {"cpu": "4", "pods": "110"}}
        nodes = [
            {
                "kind": "Node",
                "metadata": {"name": name, "labels": {HOSTNAME: name}},
                "spec": spec,
                "status": room,
            }
            for name, spec in self.nodes.items()
        ]

        def records(kind):
            chosen = [
                raw for raw in self.objects + pods + nodes if raw["kind"] == kind and kind not in unseen
            ]
            for raw in chosen:
                raw["metadata"]["uid"] = f"{kind}/{raw['metadata']['name']}"
            return tuple(map(DECODERS[kind], chosen))

        kinds = ("Node", "Pod", "Deployment", PDB, HPA, "Service")
        unread = {kind: Unread(kind.lower()) for kind in unseen}
        cluster = Cluster.of((item for kind in kinds for item in records(kind)), unread)
        return audit(cluster, ControllerSettings(**settings), target and target.namespace, target)


def applied(shop):
    shop.deployment["metadata"]["annotations"] = {LAST_APPLIED: json.dumps({"spec": {"replicas": 4}})}


def applied_on_the_server(shop):
    entry = {"manager": "helm", "operation": "Apply", "fieldsV1": {"f:spec": {"f:replicas": {}}}}
    shop.deployment["metadata"]["managedFields"] = [entry]


def above_the_minimum(shop):
    shop.deployment["spec"]["replicas"] = 4
    shop.pdb["spec"]["minAvailable"] = 2


def canary(shop):
    spec = shop.twin(shop.deployment)["spec"]
    spec["selector"]["matchLabels"]["track"] = spec["template"]["metadata"]["labels"]["track"] = "canary"


def unsynced(shop):
    condition = {
        "type": "DisruptionAllowed",
        "status": "False",
        "reason": "SyncFailed",
        "message": "no scale",
    }
    shop.pdb["status"] = {"conditions": [condition]}


def trapped(shop):
    del shop.spec["topologySpreadConstraints"][0]["nodeTaintsPolicy"]
    shop.hpa["spec"]["maxReplicas"] = 2


def cordoned(shop):
    shop.nodes["control"]["unschedulable"] = True


SPOILED = [
    ("no-budget", "warning", "2 replicas", lambda s: s.objects.remove(s.pdb)),
    ("budget-never-allows", "error", "minReplicas to 3", lambda s: s.pdb["spec"].update(minAvailable=2)),
    ("budget-never-allows", "error", "needs 2 of 2", lambda s: s.pdb["spec"].update(minAvailable="51%")),
    ("budget-never-allows", "error", "neither", lambda s: s.pdb["spec"].pop("minAvailable")),
    ("budget-never-allows", "error", "no scale", unsynced),
    (
        "budget-never-allows",
        "error",
        "needs 1 of 1",
        lambda s: s.pdb["spec"]["selector"].update(matchLabels={"index": "0"}),
    ),
    ("budget-blocks-at-hpa-min", "warning", "minimum of 2", above_the_minimum),
    ("budget-overlap", "error", "web, twin", lambda s: s.twin(s.pdb)),
    ("budget-overlap", "error", "web, twin", lambda s: s.twin(s.pdb)["spec"].update(selector={})),
    ("budget-matches-nothing", "warning", "would in namespace shop", lambda s: s.twin(s.pdb, namespace="x")),
    ("budget-matches-nothing", "warning", "no selector", lambda s: s.twin(s.pdb)["spec"].pop("selector")),
    ("budget-unhealthy-policy", "info", "AlwaysAllow", lambda s: s.pdb["spec"].popitem()),
    ("hpa-missing-request", "error", "requests.cpu", lambda s: s.container.pop("resources")),
    ("replicas-under-hpa", "warning", "replicas: 4", applied),
    ("replicas-under-hpa", "warning", "helm", applied_on_the_server),
    ("hpa-duplicate", "error", "web, twin", lambda s: s.twin(s.hpa)),
    ("hpa-high-target", "warning", "95%", lambda s: s.target.update(averageUtilization=95)),
    ("hpa-flapping", "warning", "5%", lambda s: s.target.update(averageUtilization=5)),
    (
        "hpa-flapping",
        "warning",
        "0 s",
        lambda s: s.hpa["spec"]["behavior"]["scaleDown"].update(stabilizationWindowSeconds=0),
    ),
    ("hpa-max-unschedulable", "warning", "Only 160 of", lambda s: s.hpa["spec"].update(maxReplicas=200)),
    ("no-prestop", "warning", "Service web", lambda s: s.container.pop("lifecycle")),
    ("no-readiness-probe", "warning", "Service web", lambda s: s.container.pop("readinessProbe")),
    (
        "prestop-exceeds-grace",
        "warning",
        "5 s of a 5 s",
        lambda s: s.spec.update(terminationGracePeriodSeconds=5),
    ),
    ("spread-taint-trap", "warning", "control takes no Pod", trapped),
    ("single-node", "warning", "All 2 replicas are on a", lambda s: setattr(s, "hosts", ["a", "a"])),
    ("selector-overlap", "warning", "deploy/twin", canary),
    ("node-cordoned", "warning", "uncordon control", cordoned),
]


@pytest.mark.parametrize(("rule", "severity", "words", "spoil"), SPOILED, ids=[row[0] for row in SPOILED])
def test_one_fault_gives_one_finding(rule, severity, words, spoil):
    spoil(shop := Shop())
    (finding,) = shop.findings()
    assert (finding.rule, finding.severity) == (rule, severity)
    assert words in " ".join(message_and_fix(finding.evidence))


def test_a_limit_stands_in_for_a_request():
    shop = Shop()
    del shop.container["resources"]["requests"]
    shop.hosts = []
    assert shop.findings() == []


def test_a_short_window_that_the_cluster_sets_is_only_noted():
    shop = Shop()
    del shop.hpa["spec"]["behavior"]
    assert [(f.rule, f.severity) for f in shop.findings(downscale_window=20)] == [("hpa-flapping", "info")]


@pytest.mark.parametrize("kind", ["Node", "Pod", PDB])
def test_what_may_not_be_read_is_not_taken_to_be_absent(kind):
    assert [(f.rule, f.kind) for f in Shop().findings(unseen=[kind])] == [("not-checked", kind)]


def test_a_target_hears_only_of_itself():
    shop = Shop()
    canary(shop)
    shop.target["averageUtilization"] = 95
    assert shop.findings(Ref("Deployment", "shop", "twin")) == []
    assert len(shop.findings(Ref("Deployment", "shop", "web"))) == 2


def test_the_manual_lists_every_rule():
    manual = (Path(__file__).parents[2] / "docs/audit.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([a-z-]+)` \|", manual, re.M)) == {row[0] for row in SPOILED} | {
        "not-checked"
    }
