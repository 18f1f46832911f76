"""`check`, `predict` and `status` say the same of a broken namespace, and the controllers agree."""

import pytest

from cockpit.kube.lists import read
from cockpit.kube.paths import path
from tests.analysis.hpa.scripted_hpas import HPA, cpu_metric
from tests.analysis.scripted import Script, each, pod_spec, workload
from tests.support import cockpit, connection_to, kubectl, until

SPACE = "broken"
QUEUE = {"type": "External", "external": {"metric": {"name": "q"}, "target": {"type": "Value", "value": "1"}}}
# Each HPA's target and metric, the controller's reason, and the audit's rule.
HPAS = {
    "misnamed": ("Deployment", "lonley", cpu_metric(), "FailedGetScale", "hpa-target-missing"),
    "other-kind": ("StatefulSet", "lonely", cpu_metric(), "FailedGetScale", "hpa-target-missing"),
    "daemons": ("DaemonSet", "daemons", cpu_metric(), "FailedGetScale", "hpa-target-missing"),
    "idle": ("Deployment", "idle", QUEUE, "ScalingDisabled", "hpa-switched-off"),
    "lonely": ("Deployment", "lonely", QUEUE, "FailedGetExternalMetric", "hpa-metric-unknown"),
    "stuck": ("Deployment", "stuck", cpu_metric(), "FailedGetResourceMetric", "hpa-missing-request"),
}
WORKLOADS = {
    "deploy/lonely": {"single-replica", "no-prestop", "no-readiness-probe"},
    "deploy/stuck": {"rollout-stuck"},
    "deploy/down": {"no-ready-pod", "rollout-stuck"},
    "deploy/idle": set(),
    "sts/db": {"no-ready-pod", "rollout-stuck", "single-replica"},
    "ds/daemons": set(),
}


async def break_things(lab, client):
    script = Script(client)
    await script.namespace(SPACE)
    for kind, name, spec, replicas in [
        ("Deployment", "lonely", pod_spec(), 1),
        ("Deployment", "stuck", pod_spec(), 1),
        ("Deployment", "down", pod_spec("demo:absent"), 1),
        ("Deployment", "idle", pod_spec(), 0),
        ("StatefulSet", "db", pod_spec(serviceAccountName="absent"), 1),  # only an Event tells of this
        ("DaemonSet", "daemons", pod_spec(nodeSelector={"no": "node"}), 0),
    ]:
        await script.apply(SPACE, workload(kind, name, {"app": name}, spec, replicas))
    await script.add(
        "Service", SPACE, "lonely", spec={"selector": {"app": "lonely"}, "ports": [{"port": 80}]}
    )
    await script.add("Service", SPACE, "db", spec={"selector": {"app": "db"}, "clusterIP": "None"})
    for name, (kind, target, metric, _, _) in HPAS.items():
        ref = {"apiVersion": "apps/v1", "kind": kind, "name": target}
        await script.add(
            HPA, SPACE, name, spec={"scaleTargetRef": ref, "maxReplicas": 2, "metrics": [metric]}
        )
    await kubectl(lab, "-n", SPACE, "rollout", "status", "deploy/stuck", "deploy/lonely", "--timeout=2m")
    await kubectl(lab, "-n", SPACE, "set", "image", "deploy/stuck", "app=demo:absent")

    async def controllers_have_spoken():
        failures = {
            hpa.name: [c.reason for c in hpa.status.conditions.values() if c.status == "False"]
            for hpa in await read(client, HPA, SPACE)
            if hpa.status
        }
        pulls = [pod for pod in await read(client, "Pod", SPACE) if pod.status == "ImagePullBackOff"]
        refused = await client.list(path("Event", SPACE), fieldSelector="reason=FailedCreate")
        return refused and len(pulls) == 2 and all(row[3] in failures.get(n, ()) for n, row in HPAS.items())

    await until(controllers_have_spoken)


@pytest.mark.spoils_lab
async def test_check_reports_whatever_predict_and_status_know_to_be_broken(lab):
    async with connection_to(lab) as connection:
        await break_things(lab, connection.client)
    commands = [("check",), ("check", "lonely"), ("predict",), *(("status", name) for name in WORKLOADS)]
    flags = ("-n", SPACE, "--kubeconfig", lab.kubeconfig, "--readonly", "-o", "json")
    checked, of_one, predicted, *statuses = await each((cockpit(*words, *flags) for words in commands), 3)
    assert (checked.code, checked.json["complete"]) == (1, True)

    def findings(kind, name):
        here = (item for item in checked.json["items"] if (item["kind"], item["name"]) == (kind, name))
        return {item["rule"]: item["message"] for item in here if item["severity"] != "info"}

    forecasts = {item["name"]: item for item in predicted.json["items"]}
    for name, (*_, reason, rule) in HPAS.items():
        found, forecast = findings(HPA, name), forecasts[name]
        assert (forecast["code"], list(found)) == (reason, [rule]), name
        if rule != "hpa-missing-request":  # the audit names the newest Pod, the forecast the first
            assert forecast["notes"][0].startswith(found[rule])

    for rules, status in zip(WORKLOADS.values(), (ran.json for ran in statuses), strict=True):
        found, stuck = findings(status["kind"], status["name"]), status["rollout"]["stuck"]
        assert set(found) == rules, status["name"]
        assert ("no-ready-pod" in found) == (status["replicas"] > 0 and status["ready"] == 0)
        assert ("rollout-stuck" in found) == bool(stuck)
        assert not stuck or stuck["cause"] in found["rollout-stuck"]
        if status["hpa"]:
            forecast = forecasts[status["hpa"]["name"]]
            assert (status["hpa"]["code"], status["hpa"]["notes"]) == (forecast["code"], forecast["notes"])

    heard_of = {item["name"] for item in of_one.json["items"] if item["kind"] == HPA}
    assert heard_of == {"lonely", "misnamed", "other-kind"}
