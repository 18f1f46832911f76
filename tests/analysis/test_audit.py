"""Each rule, by spoiling one thing in the lab's healthy manifest."""

import json
import re
from pathlib import Path

import pytest

from cockpit.decode.expiry import annotation
from cockpit.model.autoscaler import MetricProblem, Reading
from cockpit.model.expiry import EXPIRY_NOTE, Expiry
from cockpit.model.objects import Notice
from cockpit.model.text import utc
from cockpit.model.workload import LAST_APPLIED, Ref
from cockpit.present.audit import audit_document, finding_lines
from cockpit.present.words.findings import message_and_fix
from tests.analysis.shop import NOW, PDB, Shop, ready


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
    spec["replicas"] = 0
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


def in_a_window(shop):
    shop.deployment["metadata"]["annotations"] = {"cockpit.kube/window": "replicas was 1 before window 1a2b"}


def one_on_each_node(shop):
    shop.objects.remove(shop.hpa)
    shop.container["ports"] = [{"containerPort": 80, "hostPort": 80}]


def for_a_time(shop, until):
    note = annotation(Expiry(until, "root on lab", {"replicas": 1}, {"replicas": 2}))
    shop.deployment["metadata"]["annotations"] = {EXPIRY_NOTE: note}


def scaled(shop, hosts):
    shop.deployment["spec"]["replicas"], shop.hosts = len(hosts), hosts


def without_hpa(shop, hosts):
    shop.objects.remove(shop.hpa)
    scaled(shop, hosts)


def alone(shop):
    without_hpa(shop, ["a"])
    shop.objects.remove(shop.pdb)


def pinned(shop):
    shop.hpa["spec"]["maxReplicas"], shop.load = 2, 100


def hpa_reports(shop, desired=2, **condition):
    conditions = [{"type": "AbleToScale", "status": "True", **condition}]
    shop.hpa["status"] = {"currentReplicas": 2, "desiredReplicas": desired, "conditions": conditions}


def scaled_by_hand(shop):
    hpa_reports(shop, desired=6)
    scaled(shop, list("abababa"))


def unready(shop):
    shop.pods[0] = {"status": {"conditions": ready("False")}}


def stuck(shop):
    unready(shop)
    shop.deployment["status"] = {"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2}


def held_by_a_finalizer(shop):
    shop.hosts.append("a")
    shop.pods[2] = {"metadata": {"deletionTimestamp": utc(NOW - 600), "finalizers": ["example.com/hold"]}}


def old_pod_without_request(shop):
    shop.pods[0] = {"spec": {"containers": [{"name": "web", "image": "demo"}]}}
    shop.pods[1] = {"metadata": {"creationTimestamp": utc(NOW)}}


def skewed(shop, when="DoNotSchedule"):
    scaled(shop, list("aaab"))
    shop.deployment["status"] = {"replicas": 4, "updatedReplicas": 4}
    rule = shop.spec["topologySpreadConstraints"][0]
    rule.update(whenUnsatisfiable=when, matchLabelKeys=[])


def out_of_room(shop):
    shop.pdb["status"] = {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1}


def operators_pod(shop):
    shop.hosts.append("a")
    owner = {"apiVersion": "db.test/v1", "kind": "Database", "name": "db", "uid": "db", "controller": True}
    shop.pods[2] = {"metadata": {"ownerReferences": [owner], "labels": {}}}


def too_new_for_a_sample(shop):
    shop.pods = {n: {"status": {"conditions": ready(since=utc(NOW - 5))}} for n in (0, 1)}
    shop.reading = Reading()


def answers(problem):
    return lambda shop: setattr(shop, "reading", Reading(problem=problem, detail="metrics.k8s.io"))


def aimed_at(**target):
    return lambda shop: shop.hpa["spec"]["scaleTargetRef"].update(target)


def voting(shop, hosts="aab", **zones):
    without_hpa(shop, list(hosts))
    shop.deployment["kind"], shop.zones = "StatefulSet", zones
    shop.pdb["spec"]["minAvailable"] = 2
    shop.nodes["c"] = {}


def with_disk(shop, mode="ReadWriteOnce"):
    shop.objects.remove(shop.hpa)
    shop.spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    metadata = {"name": "data", "namespace": "shop"}
    shop.objects.append(
        {"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {"accessModes": [mode]}}
    )


def on_one_node_with_disk(shop):
    with_disk(shop)
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    shop.spec["affinity"] = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


DATABASE = {"apiVersion": "db.test/v1", "kind": "Database", "name": "db", "uid": "db", "controller": True}


def kept_closed(shop):
    shop.pdb["metadata"]["ownerReferences"] = [DATABASE]
    shop.pdb["spec"] = {"selector": shop.pdb["spec"]["selector"], "maxUnavailable": 0}
    shop.pdb["status"] = {"observedGeneration": 1, "currentHealthy": 2, "desiredHealthy": 2}


def lone_primary(shop):
    without_hpa(shop, ["a"])
    shop.objects.remove(shop.service)
    kept_closed(shop)
    shop.pods[0] = {"metadata": {"labels": {"app": "web", "application": "spilo"}}}


def apart_without_budget(shop):
    without_hpa(shop, ["a", "b"])
    shop.objects.remove(shop.pdb)
    shop.nodes["c"] = {}
    shop.container["ports"] = [{"containerPort": 80, "hostPort": 80}]


SPOILED = [
    ("majority-on-one-node", "warning", "2 of its 3 members are on node a", voting),
    (
        "majority-in-one-zone",
        "warning",
        "are in zone east",
        lambda s: voting(s, "abc", a="east", b="east", c="west"),
    ),
    ("rollout-needs-volume-twice", "warning", "ReadWriteOnce claim data", with_disk),
    ("rollout-needs-volume-twice", "warning", "stays Pending", lambda s: with_disk(s, "ReadWriteOncePod")),
    ("rollout-needs-volume-twice", "info", "share a node", on_one_node_with_disk),
    ("budget-kept-by-operator", "info", "operator of Database db keeps the budget", kept_closed),
    ("budget-kept-by-operator", "warning", "a second instance", lone_primary),
    ("no-budget", "info", "host port lets a drain take only one", apart_without_budget),
    ("hpa-target-missing", "error", "Did you mean Deployment web", aimed_at(name="wbe")),
    ("hpa-target-missing", "error", "StatefulSet web, cannot be found", aimed_at(kind="StatefulSet")),
    ("hpa-target-missing", "error", "has no replica count", aimed_at(kind="DaemonSet")),
    (
        "hpa-inactive",
        "error",
        "FailedUpdateScale: denied",
        lambda s: hpa_reports(s, status="False", reason="FailedUpdateScale", message="denied"),
    ),
    (
        "hpa-inactive",
        "error",
        "FailedGetResourceMetric",
        lambda s: hpa_reports(s, type="ScalingActive", status="False", reason="FailedGetResourceMetric"),
    ),
    ("hpa-switched-off", "warning", "0 replicas", lambda s: scaled(s, [])),
    ("hpa-metric-unknown", "error", "Install metrics-server", answers(MetricProblem.ABSENT)),
    ("hpa-metric-unknown", "error", "is unavailable", answers(MetricProblem.UNAVAILABLE)),
    ("hpa-metric-unknown", "error", "no ready Pod has a sample", answers(MetricProblem.EMPTY)),
    ("hpa-missing-request", "error", "Pod web-0", old_pod_without_request),
    ("hpa-at-max", "warning", "asks for 8", pinned),
    ("hpa-undoes-scale", "info", "scale to 7", scaled_by_hand),
    ("no-ready-pod", "error", "should have 2", lambda s: (s.objects.remove(s.hpa), s.hosts.clear())),
    ("rollout-stuck", "error", "web-0 has not been Ready", stuck),
    ("rollout-deadlock", "warning", "maxUnavailable: 1", one_on_each_node),
    ("temporary-change", "info", "replicas 1 is due in 1 h", lambda s: for_a_time(s, NOW + 3600)),
    ("restore-overdue", "warning", "cockpit restore deploy/web", lambda s: for_a_time(s, NOW - 60)),
    ("rollout-paused", "info", "paused", lambda s: s.deployment["spec"].update(paused=True)),
    ("pod-not-ready", "warning", "web-0 has not been Ready", unready),
    ("pod-stuck-terminating", "warning", "example.com/hold", held_by_a_finalizer),
    ("single-replica", "warning", "cockpit scale deploy/web --replicas 2 -n shop", alone),
    ("spread-skewed", "warning", "is 2, above maxSkew 1", skewed),
    ("spread-skewed", "info", "is 2, above maxSkew 1", lambda s: skewed(s, "ScheduleAnyway")),
    ("budget-blocks-now", "warning", "1 healthy − 1 needed = 0", out_of_room),
    ("node-not-ready", "warning", "stopped reporting", lambda s: s.node_readiness.update(a="Unknown")),
    ("not-checked", "info", "may not read metrics.k8s.io", answers(MetricProblem.FORBIDDEN)),
    ("not-checked", "info", "the scheduler volcano", lambda s: s.spec.update(schedulerName="volcano")),
    ("not-checked", "info", "resource claims", lambda s: s.spec.update(resourceClaims=[{"name": "gpu"}])),
    (
        "not-checked",
        "info",
        "not bound yet",
        lambda s: s.spec.update(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
    ),
    ("not-checked", "info", "Check again", too_new_for_a_sample),
    ("not-checked", "info", "kind Database, which owns 1 Pod", operators_pod),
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
    ("budget-overlap", "error", "web and twin", lambda s: s.twin(s.pdb)),
    ("budget-overlap", "error", "web and twin", lambda s: s.twin(s.pdb)["spec"].update(selector={})),
    ("budget-matches-nothing", "warning", "would in namespace shop", lambda s: s.twin(s.pdb, namespace="x")),
    ("budget-matches-nothing", "warning", "no selector", lambda s: s.twin(s.pdb)["spec"].pop("selector")),
    ("budget-unhealthy-policy", "info", "AlwaysAllow", lambda s: s.pdb["spec"].popitem()),
    ("hpa-missing-request", "error", "requests.cpu", lambda s: s.container.pop("resources")),
    ("replicas-under-hpa", "warning", "replicas: 4", applied),
    ("replicas-under-hpa", "warning", "helm", applied_on_the_server),
    ("hpa-duplicate", "error", "web and twin", lambda s: s.twin(s.hpa)),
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
    ("spread-taint-trap", "warning", "control is tainted, yet it counts as an empty domain", trapped),
    ("single-node", "warning", "All 2 replicas are on a", lambda s: setattr(s, "hosts", ["a", "a"])),
    ("selector-overlap", "warning", "deploy/twin", canary),
    ("node-cordoned", "warning", "uncordon control", cordoned),
    ("changed-by-window", "warning", "replicas was 1", in_a_window),
]


@pytest.mark.parametrize(("rule", "severity", "words", "spoil"), SPOILED, ids=[row[0] for row in SPOILED])
def test_one_fault_gives_one_finding(rule, severity, words, spoil):
    spoil(shop := Shop())
    (finding,) = shop.findings()
    assert (finding.rule, finding.severity) == (rule, severity)
    assert words in " ".join(message_and_fix(finding.evidence))
    fix = message_and_fix(finding.evidence, ["--context", "prod eu"])[1]
    if re.search(r"(cockpit|kubectl) .*(-n shop|worker)", fix):
        assert "--context 'prod eu'" in fix


def test_a_limit_stands_in_for_a_request():
    shop = Shop()
    del shop.container["resources"]["requests"]
    shop.hosts = []
    assert [finding.rule for finding in shop.findings()] == ["no-ready-pod", "not-checked"]


def test_a_short_window_that_the_cluster_sets_is_only_noted():
    shop = Shop()
    del shop.hpa["spec"]["behavior"]
    assert [(f.rule, f.severity) for f in shop.findings(downscale_window=20)] == [("hpa-flapping", "info")]


@pytest.mark.parametrize("kind", ["Node", "Pod", PDB])
def test_what_may_not_be_read_is_not_taken_to_be_absent(kind):
    shop = Shop()
    shop.deployment["status"] = {"readyReplicas": 2}
    shop.objects.remove(shop.hpa)
    findings = shop.findings(unseen=[kind])
    assert [(f.rule, f.kind) for f in findings] == [("not-checked", kind)]
    assert finding_lines(findings, 100)[0].plain.startswith("Incomplete: 1 thing could not be checked")
    assert not audit_document(findings)["complete"]


def test_volumes_that_may_not_be_read_are_a_gap_only_where_they_are_used():
    shop = Shop()
    assert shop.findings(unseen=["PersistentVolume"]) == []
    shop.spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    (finding,) = shop.findings(unseen=["PersistentVolume"])
    assert "you may not list persistentvolume" in message_and_fix(finding.evidence)[0]


def test_only_a_whole_and_clean_audit_reads_as_fine():
    findings = Shop().findings()
    assert [row.plain for row in finding_lines(findings, 100)] == ["No warnings or errors."]
    assert audit_document(findings) == {"items": [], "complete": True, "skipped": []}


def test_a_maximum_beyond_what_is_placed_is_not_taken_to_fit():
    shop = Shop()
    shop.nodes |= {f"more-{n}": {} for n in range(6)}
    shop.hpa["spec"]["maxReplicas"] = 900
    (finding,) = shop.findings()
    assert finding.rule == "not-checked"
    assert "502 of maxReplicas 900" in message_and_fix(finding.evidence)[0]


def test_pods_on_silent_nodes_are_not_taken_to_be_ready():
    shop = Shop()
    shop.node_readiness = {"a": "Unknown", "b": "Unknown"}
    assert "no-ready-pod" in [finding.rule for finding in shop.findings()]


def test_only_a_service_that_routes_calls_for_prestop_and_readiness():
    shop = Shop()
    del shop.container["lifecycle"], shop.container["readinessProbe"]
    routed = shop.twin(shop.service, name="zz")
    shop.service["spec"]["clusterIP"] = "None"
    assert [(f.rule, f.evidence.service) for f in shop.findings()] == [
        ("no-prestop", "zz"),
        ("no-readiness-probe", "zz"),
    ]
    shop.objects.remove(routed)
    assert shop.findings() == []


def test_a_replica_with_company_behind_its_service_is_not_single():
    shop = Shop()
    alone(shop)
    shop.hosts.append("b")
    shop.pods[1] = {"metadata": {"ownerReferences": []}}
    assert shop.findings() == []


def test_hpas_of_two_targets_that_share_pods_are_both_inactive():
    shop = Shop()
    shop.twin(shop.deployment)
    hpa_reports(shop, type="ScalingActive", status="False", reason="AmbiguousSelector")
    shop.twin(shop.hpa)["spec"]["scaleTargetRef"]["name"] = "twin"
    inactive = [f for f in shop.findings() if f.rule == "hpa-inactive"]
    assert {f.name: message_and_fix(f.evidence)[0].split()[1] for f in inactive} == {
        "web": "twin",
        "twin": "web",
    }


def test_a_stuck_rollout_gives_the_probes_own_message():
    stuck(shop := Shop())
    shop.warnings["shop", "web-0"] = (Notice("web-0.1", "Pod", "Unhealthy", "statuscode: 503", NOW, True),)
    (finding,) = shop.findings()
    assert message_and_fix(finding.evidence)[0].endswith("statuscode: 503")


def test_a_workload_may_share_labels_with_the_one_that_holds_its_template():
    canary(shop := Shop())
    shop.deployment["spec"]["workloadRef"] = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "twin"}
    assert shop.findings() == []


def test_keda_may_scale_to_zero():
    shop = Shop()
    scaled(shop, [])
    shop.hpa["metadata"]["labels"] = {"scaledobject.keda.sh/name": "web"}
    assert shop.findings() == []


def test_system_namespaces_come_last_however_bad():
    shop = Shop()
    shop.twin(shop.hpa, namespace="kube-system")
    shop.container.pop("lifecycle")
    findings = shop.findings()
    assert [(f.namespace, f.severity) for f in findings] == [("shop", "warning"), ("kube-system", "error")]
    text = "\n".join(row.plain for row in finding_lines(findings, 100))
    assert text.startswith("2 findings to act on, 1 of them in system namespaces.")
    assert text.index("no-prestop") < text.index("In system namespaces") < text.index("hpa-target-missing")


@pytest.mark.parametrize("wrong", [{"name": "wbe"}, {"kind": "StatefulSet"}])
def test_a_target_hears_of_the_hpa_that_was_meant_for_it(wrong):
    aimed_at(**wrong)(shop := Shop())
    shop.twin(shop.hpa, name="mail")["spec"]["scaleTargetRef"]["name"] = "mail"
    findings = shop.findings(Ref("Deployment", "shop", "web"))
    assert [(f.rule, f.name) for f in findings] == [("hpa-target-missing", "web")]


def test_a_target_hears_only_of_itself():
    shop = Shop()
    canary(shop)
    shop.target["averageUtilization"] = 95
    assert shop.findings(Ref("Deployment", "shop", "twin")) == []
    assert len(shop.findings(Ref("Deployment", "shop", "web"))) == 2


def said(findings):
    return "\n".join(row.plain for row in finding_lines(findings, 200))


@pytest.mark.parametrize("zones", [{}, dict.fromkeys("abc", "east"), {"a": "1", "b": "2", "c": "3"}])
def test_a_majority_is_in_one_zone_only_where_there_is_another(zones):
    voting(shop := Shop(), "abc", **zones)
    assert shop.findings() == []


def test_a_budget_that_lets_the_majority_go_says_that_the_set_does_not_vote():
    voting(shop := Shop())
    shop.pdb["spec"]["minAvailable"] = 1
    assert shop.findings() == []


def test_a_member_that_is_not_ready_puts_no_majority_on_any_node():
    voting(shop := Shop(), "abc")
    unready(shop)
    assert [finding.rule for finding in shop.findings()] == ["pod-not-ready"]


@pytest.mark.parametrize(
    ("mode", "strategy"),
    [
        ("ReadWriteMany", {}),
        ("ReadWriteOnce", {"type": "Recreate"}),
        ("ReadWriteOnce", {"rollingUpdate": {"maxUnavailable": "100%"}}),
    ],
)
def test_a_volume_that_is_shared_or_given_up_first_is_not_needed_twice(mode, strategy):
    with_disk(shop := Shop(), mode)
    shop.deployment["spec"]["strategy"] = strategy
    assert shop.findings() == []


def test_a_claim_that_may_not_be_read_is_not_taken_to_be_shared():
    with_disk(shop := Shop())
    assert [finding.rule for finding in shop.findings(unseen=["PersistentVolumeClaim"])] == ["not-checked"]


def test_nothing_offers_to_change_what_an_operator_keeps():
    kept_closed(shop := Shop())
    without_hpa(shop, ["a"])
    shop.deployment["metadata"]["ownerReferences"] = [DATABASE]
    text = said(shop.findings())
    assert "ask for a second replica in the operator's resource" in text
    assert not any(word in text for word in ("error", "patch", "cockpit scale"))


@pytest.mark.parametrize("quiet", ["metrics only", "no replicas"])
def test_what_serves_no_client_gets_no_advice_on_serving(quiet):
    alone(shop := Shop())
    del shop.container["lifecycle"], shop.container["readinessProbe"]
    assert len(shop.findings()) == 3
    if quiet == "no replicas":
        scaled(shop, [])
    else:
        shop.service["spec"]["ports"] = [{"name": "metrics", "port": 9090}]
    assert shop.findings() == []


def test_a_drain_takes_all_replicas_at_once_only_if_they_can_share_a_node():
    shop = Shop()
    without_hpa(shop, ["a", "b"])
    shop.objects.remove(shop.pdb)
    shop.nodes["c"] = {}
    assert "at once" not in said(shop.findings())
    del shop.spec["topologySpreadConstraints"]
    assert "all of them at once" in said(shop.findings())
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    shop.spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    assert "anti-affinity lets a drain take only one" in said(shop.findings())
    term["labelSelector"]["matchLabels"]["app"] = "another"
    assert "all of them at once" in said(shop.findings())


def test_a_repeated_finding_is_said_once_and_keeps_an_item_for_each_object():
    shop = Shop()
    del shop.container["lifecycle"]
    for raw in (shop.deployment, shop.service):
        shop.twin(raw, name="mail", namespace="post")
    findings = [finding for finding in shop.findings() if finding.rule == "no-prestop"]
    text = said(findings)
    assert text.startswith("1 finding to act on, in 2 places.") and text.count("Fix:") == 1
    assert "Deployment post/mail  Service mail" in text and "Deployment shop/web  Service web" in text
    assert [item["name"] for item in audit_document(findings)["items"]] == ["mail", "web"]


def test_an_hpa_whose_metrics_may_not_be_read_is_not_inactive_while_its_pods_are_new():
    too_new_for_a_sample(shop := Shop())
    answers(MetricProblem.FORBIDDEN)(shop)
    hpa_reports(shop, type="ScalingActive", status="False", reason="FailedGetResourceMetric")
    assert [finding.rule for finding in shop.findings()] == ["not-checked"]
    shop.pods.clear()
    assert "hpa-inactive" in [finding.rule for finding in shop.findings()]


def test_the_manual_lists_every_rule():
    manual = (Path(__file__).parents[2] / "docs/reference/audit-rules.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([a-z-]+)` \|", manual, re.M)) == {row[0] for row in SPOILED}
