"""What a replacement depends on: the objects that it names, new nodes, devices and numeric tolerations."""

from pathlib import Path

import pytest

from cockpit.cli.main import execute
from cockpit.decode.needs import noted_needs, with_needs_noted
from cockpit.model.cluster import KARPENTER_POOL
from cockpit.model.needs import NamedObject
from cockpit.model.objects import HOSTNAME
from cockpit.model.pod import Taint, Toleration
from cockpit.sources.saved.files import read_files
from cockpit.sources.saved.snapshot_file import snapshot_text
from tests.analysis.dumps import app, as_whole_dump, machine, protection, thing, write_list
from tests.analysis.dumps import ask as ask

SNAPSHOT = Path(__file__).parents[1] / "fixtures/snapshot-format-1.json"
NODES = [machine("a"), machine("b")]
OTHERS = [thing(kind, "other") for kind in ("Secret", "ConfigMap", "ServiceAccount", "RuntimeClass")]
OTHERS += [thing("PersistentVolumeClaim", "other"), thing("PersistentVolume", "other")]
WINDOW, DRAIN = "maintain a --dry-run", "drain a --dry-run"
IT = {"name": "it"}
FROM_SECRET = {"container": {"envFrom": [{"secretRef": IT}]}}


def mounted(**source):
    return {
        "container": {"volumeMounts": [{"name": "v", "mountPath": "/v"}]},
        "volumes": [{"name": "v", **source}],
    }


def variable(**source):
    return {"container": {"env": [{"name": "A", "valueFrom": source}]}}


def manifest(raw):
    metadata = {key: raw["metadata"][key] for key in ("name", "namespace")}
    return raw | {"metadata": metadata, "status": {}}


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("Secret", FROM_SECRET),
        ("Secret", variable(secretKeyRef=IT)),
        ("Secret", mounted(secret={"secretName": "it"})),
        ("Secret", mounted(projected={"sources": [{"secret": IT}]})),
        ("Secret", mounted(csi={"driver": "vault", "nodePublishSecretRef": IT})),
        ("ConfigMap", variable(configMapKeyRef=IT)),
        ("ConfigMap", mounted(configMap=IT)),
        ("ConfigMap", {"initContainers": [{"name": "setup", "envFrom": [{"configMapRef": IT}]}]}),
        ("ServiceAccount", {"serviceAccountName": "it"}),
        ("RuntimeClass", {"runtimeClassName": "it"}),
    ],
)
def test_a_window_is_blocked_by_an_object_that_does_not_exist(ask, kind, fields):
    objects = [*NODES, *OTHERS, *app("web", "ab", **fields)]
    ran = ask(WINDOW, objects)
    assert ran.json["verdict"] == "blocked" and f"the {kind} it, which does not exist" in ran.out
    assert ask(WINDOW, [*objects, thing(kind, "it")]).json["verdict"] == "ok"


def test_a_claim_that_is_gone_or_going_stops_the_replacement(ask):
    objects = [*NODES, *OTHERS, *app("web", "ab", **mounted(persistentVolumeClaim={"claimName": "it"}))]
    assert "the PersistentVolumeClaim it, which does not exist" in ask(DRAIN, objects).json["pods"][0]["fit"]
    claim = thing("PersistentVolumeClaim", "it", spec={"volumeName": "other"})
    assert ask(WINDOW, [*objects, claim]).json["verdict"] == "ok"
    claim["metadata"]["deletionTimestamp"] = "2020-01-01T00:00:00Z"
    ran = ask(WINDOW, [*objects, claim])
    assert ran.json["verdict"] == "blocked" and "claim it is being deleted" in ran.out


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        (mounted(secret={"secretName": "it", "optional": True}), "ok"),
        (variable(configMapKeyRef=IT | {"optional": True}), "ok"),
        ({"imagePullSecrets": [IT], "serviceAccountName": "default"}, "ok"),
        ({"volumes": [{"name": "unmounted", "configMap": IT}]}, "unknown"),
    ],
)
def test_some_missing_objects_do_not_stop_a_pod(ask, fields, verdict):
    assert ask(WINDOW, [*NODES, *OTHERS, *app("web", "ab", **fields)]).json["verdict"] == verdict


def test_a_namesake_in_another_namespace_does_not_count(ask):
    objects = [*NODES, thing("Secret", "it", "policy"), *app("web", "ab", **FROM_SECRET)]
    assert ask(WINDOW, objects).json["verdict"] == "blocked"


def test_a_replacement_that_cannot_start_is_no_spare(ask):
    plan = ask(DRAIN, [*NODES, *OTHERS, *app("web", "aa", **FROM_SECRET), protection("web", 2, 1)]).json
    assert [pod["verdict"] for pod in plan["pods"]] == ["evict", "blocked"]
    assert plan["fits"] is False and "first let new Pods start" in plan["pods"][1]["fix"]
    ran = ask(f"{WINDOW} --fix", [*NODES, *OTHERS, *app("web", "a", **FROM_SECRET)])
    assert ran.json["verdict"] == "blocked" and "--fix cannot help" in ran.out


def test_a_job_that_could_not_start_again_is_not_evicted(ask):
    job = app("report", "a", kind="Job", restartPolicy="Never", **FROM_SECRET)
    assert ask(WINDOW, [*NODES, *OTHERS, thing("Secret", "it"), *job]).json["verdict"] == "ok"
    assert ask(WINDOW, [*NODES, *OTHERS, *job]).json["verdict"] != "ok"


@pytest.mark.parametrize("command", [WINDOW, DRAIN])
@pytest.mark.parametrize(
    ("resource", "fields"),
    [
        ("secrets", FROM_SECRET),
        ("configmaps", mounted(configMap=IT)),
        ("serviceaccounts", {"serviceAccountName": "it"}),
    ],
)
def test_an_object_that_could_not_be_looked_for_is_unknown(ask, command, resource, fields):
    ran = ask(command, [*NODES, *app("web", "ab", **fields)])
    condition = f"if the {resource} that the new Pods name exist, but the files lack the {resource} of shop"
    assert (ran.code, ran.json["verdict"]) == (1, "unknown") and condition in ran.json["headline"]
    (pod,) = ran.json.get("steps", [ran.json])[0]["pods"]
    assert pod["fits"] is None and ran.json.get("fits") is None and "fits on b" in pod["fit"]


@pytest.mark.parametrize("command", [WINDOW, DRAIN])
def test_an_unseen_object_that_cannot_matter_is_no_doubt(ask, command):
    token = mounted(
        projected={"sources": [{"serviceAccountToken": {}}, {"configMap": {"name": "kube-root-ca.crt"}}]}
    )
    objects = [
        *app("web", "ab", serviceAccountName="default", imagePullSecrets=[IT], **token),
        *app("api", "ab", **mounted(secret={"secretName": "it", "optional": True})),
        *app("elsewhere", "bb", **FROM_SECRET),
        *app("agent", "ab", kind="DaemonSet", **FROM_SECRET),
        protection("agent", 2, 1),
    ]
    assert ask(command, [*NODES, *objects]).json["verdict"] == "ok"


def test_the_overview_names_the_kind_that_it_could_not_look_for(capsys, tmp_path):
    dump = write_list(tmp_path / "dump.json", as_whole_dump([*NODES, *app("web", "ab", **FROM_SECRET)]))
    assert execute(["overview", "-f", dump]) == 0
    assert "as the secrets cannot be seen" in capsys.readouterr().out


def test_an_unseen_object_hides_no_worse_answer_and_keeps_nodes_together(ask):
    lone = app("web", "a", **FROM_SECRET)
    assert ask(WINDOW, [*NODES, *lone]).json["verdict"] == "outage"
    assert ask(WINDOW, [*NODES, *lone, protection("web", 1, 1)]).json["verdict"] == "blocked"
    assert ask(f"{WINDOW} --fix", [*NODES, *lone]).json["steps"][0]["fixes"] == ["shop/web"]
    objects = [*map(machine, "abc"), *app("web", "ac", **FROM_SECRET), *app("api", "bc", **FROM_SECRET)]
    plan = ask("maintain a b --parallel 2 --dry-run", objects).json
    assert [(step["group"], step["verdict"]) for step in plan["steps"]] == [(1, "unknown")] * 2


def test_an_outage_does_not_count_on_a_replacement_whose_secret_is_unseen(ask):
    (case,) = ask("outage a", [*NODES, *app("web", "ab", **FROM_SECRET)]).json["cases"]
    assert "the files lack the secrets" in case["workloads"][0]["unknown"]


def test_a_manifest_that_brings_the_object_settles_the_doubt(ask):
    objects, needy = [*NODES, *app("web", "ab")], manifest(app("web", "ab", **FROM_SECRET)[0])
    assert ask(WINDOW, objects, [needy]).json["verdict"] == "unknown"
    assert ask(WINDOW, objects, [needy, manifest(thing("Secret", "it"))]).json["verdict"] == "ok"


def test_an_old_snapshot_does_not_pass_for_checked(capsys):
    execute(["maintain", "-l", "pool=general", "--dry-run", "-o", "json", "-f", str(SNAPSHOT)])
    told = capsys.readouterr()
    assert "whether the secrets that the new Pods name exist, as the files lack" in told.out
    assert "do not say which Pods answer for the webhook" in told.err


def test_manifests_can_bring_a_need_and_can_meet_it(ask):
    objects, needy = [*NODES, *OTHERS, *app("web", "ab")], manifest(app("web", "ab", **FROM_SECRET)[0])
    assert ask(WINDOW, objects, [needy]).json["verdict"] == "blocked"
    assert ask(WINDOW, objects, [needy, manifest(thing("Secret", "it"))]).json["verdict"] == "ok"
    cured = manifest(app("web", "ab")[0])
    assert ask(WINDOW, [*NODES, *OTHERS, *app("web", "ab", **FROM_SECRET)], [cured]).json["verdict"] == "ok"


def test_a_manifest_does_not_hide_what_a_snapshot_found_missing(ask):
    objects = app("web", "ab")
    objects[1] = with_needs_noted(objects[1], [NamedObject("Secret", missing=True)])
    again = manifest(app("web", "ab", **FROM_SECRET)[0])
    assert ask(WINDOW, [*NODES, *objects], [again]).json["verdict"] == "blocked"
    assert ask(WINDOW, [*NODES, *objects], [again, manifest(thing("Secret", "it"))]).json["verdict"] == "ok"


def test_of_a_secret_in_a_file_only_the_name_is_kept(ask, tmp_path):
    secret = thing("Secret", "it", stringData={"a": "hunter2"})
    secret["metadata"]["annotations"] = {"note": "hunter2"}
    ask(WINDOW, [*NODES, secret, *app("web", "ab", **FROM_SECRET)])
    saved = read_files([str(tmp_path / "0.json")], None)
    assert saved.names == {("Secret", "shop"): {"it"}} and "hunter2" not in f"{saved} {snapshot_text(saved)}"


@pytest.mark.parametrize("note", ["{", "7", '[{"kind": "Pod"}]'])
def test_a_note_that_is_not_ours_is_passed_over(note):
    assert noted_needs({"metadata": {"annotations": {"cockpit.kube/needs": note}}}) is None


POOL = {KARPENTER_POOL: "spot"}
FULL = app("filler", "b", container={"resources": {"requests": {"cpu": "4"}}})


def sized(cpu):
    return {"container": {"resources": {"requests": {"cpu": cpu}}}}


@pytest.mark.parametrize(
    ("pooled", "fields", "fits"),
    [
        ({}, {}, None),
        ({"unschedulable": True}, {}, None),
        ({}, sized("5"), False),
        ({}, {"nodeSelector": {"disk": "fast"}}, False),
        ({}, {"nodeSelector": {HOSTNAME: "b"}}, False),
        ({"taints": [{"key": "spot", "effect": "NoSchedule"}]}, {}, False),
        ({"taints": [{"key": "spot", "effect": "NoSchedule"}]}, {"tolerations": [{"key": "spot"}]}, None),
    ],
)
def test_an_autoscaler_counts_only_for_a_pod_that_could_use_its_nodes(ask, pooled, fields, fits):
    nodes = [machine("a", "8", {"disk": "fast"}), machine("b", labels=POOL, **pooled)]
    assert ask(DRAIN, [*nodes, *FULL, *app("web", "a", **fields)]).json["fits"] is fits


def test_a_new_node_has_its_daemon_sets_and_no_local_volume(ask):
    nodes = [machine("a", labels=POOL), machine("b", labels=POOL)]
    agents = app("agent", "ab", kind="DaemonSet", **sized("1"))
    assert ask(DRAIN, [*nodes, *FULL, *app("web", "a", **sized("3500m"))]).json["fits"] is None
    assert ask(DRAIN, [*nodes, *FULL, *agents, *app("web", "a", **sized("3500m"))]).json["fits"] is False
    here = {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["a"]}]}]
    }
    disk = [
        thing("PersistentVolumeClaim", "it", spec={"volumeName": "it"}),
        thing("PersistentVolume", "it", spec={"nodeAffinity": {"required": here}}),
    ]
    local = app("web", "a", **mounted(persistentVolumeClaim={"claimName": "it"}))
    assert ask(DRAIN, [*nodes, *disk, *local]).json["fits"] is False


@pytest.mark.parametrize(
    ("resource", "status", "verdict"),
    [
        ("vendor.example/tpu", {}, "blocked"),
        ("vendor.example/tpu", {"extendedResourceClaimStatus": {"requestMappings": []}}, "unknown"),
        (
            "vendor.example/tpu",
            {"extendedResourceClaimStatus": {"requestMappings": [{"resourceName": "vendor.example/tpu"}]}},
            "unknown",
        ),
        ("deviceclass.resource.kubernetes.io/tpu", {}, "unknown"),
    ],
)
def test_an_extended_resource_may_come_from_a_claim(ask, resource, status, verdict):
    trainer = app("trainer", "ab", container={"resources": {"limits": {resource: "2"}}}, status=status)
    assert ask(WINDOW, [*NODES, *trainer]).json["verdict"] == verdict


@pytest.mark.parametrize(
    ("operator", "value", "tainted", "tolerated"),
    [
        ("Gt", "9", "10", True),
        ("Gt", "10", "10", False),
        ("Lt", "10", "10", False),
        ("Lt", "10", "-3", True),
        ("Gt", "9", "gold", False),
        ("Gt", "9", "010", False),
        ("Lt", "9", "", False),
    ],
)
def test_numeric_tolerations(operator, value, tainted, tolerated):
    assert Toleration("tier", operator, value).tolerates(Taint("tier", "NoSchedule", tainted)) is tolerated


@pytest.mark.parametrize(("above", "verdict"), [("6", "ok"), ("7", "outage")])
def test_an_extra_replica_needs_a_taint_above_its_toleration(ask, above, verdict):
    nodes = [machine("a"), machine("b", taints=[{"key": "tier", "value": "7", "effect": "NoSchedule"}])]
    web = app("web", "a", tolerations=[{"key": "tier", "operator": "Gt", "value": above}])
    assert ask(f"{WINDOW} --fix", [*nodes, *web]).json["verdict"] == verdict


def crashing(pod):
    state = {"name": "app", "restartCount": 12, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    conditions = [{"type": "Ready", "status": "False"}]
    pod["status"] = {"phase": "Running", "conditions": conditions, "containerStatuses": [state]}


def test_a_crashing_pod_is_not_said_to_get_a_ready_replacement(ask):
    web = app("web", "ab")
    crashing(web[2])
    (planned,) = ask(DRAIN, [*NODES, *web]).json["pods"]
    assert "web-0 keeps crashing, so the plan does not count on a Ready Pod" in planned["fit"]


def test_a_stateful_set_waits_for_the_replacement_of_its_crashing_pod(ask):
    db = app("db", "aab", kind="StatefulSet")
    assert ask(DRAIN, [*NODES, *db]).json["fits"] is True
    crashing(db[1])
    (second,) = (pod for pod in ask(DRAIN, [*NODES, *db]).json["pods"] if pod["name"] == "db-1")
    assert second["fits"] is None and "first waits for db-0" in second["fit"]
