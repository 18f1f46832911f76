"""The workloads of a small shop, each of which makes a window hard in its own way."""

from tests.analysis.scripted import spread_rule, workload
from tests.window.towns import apart, budget

SERVED = ("web", "api", "pay", "db", "cache")


def _spec(**more):
    container = {
        "name": "app",
        "image": "demo:1.6.0",
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "20m"}},
        "readinessProbe": {
            "httpGet": {"path": "/healthz", "port": "http"},
            "periodSeconds": 1,
            "timeoutSeconds": 3,
        },
        "lifecycle": {"preStop": {"sleep": {"seconds": 3}}},
    }
    return {"containers": [container], "terminationGracePeriodSeconds": 10, **more}


def manifests():
    """`api` and `pay` have one replica each, and `pay` a budget that needs it."""
    spread = [spread_rule({"app": "web"}, nodeTaintsPolicy="Honor")]
    job = {"template": {"metadata": {"labels": {"app": "report"}}, "spec": _spec(restartPolicy="Never")}}
    services = (
        {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": name},
            "spec": {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": "http"}]},
        }
        for name in SERVED
    )
    return [
        workload("Deployment", "web", {"app": "web"}, _spec(topologySpreadConstraints=spread), 2),
        workload("Deployment", "api", {"app": "api"}, _spec()),
        workload("Deployment", "pay", {"app": "pay"}, _spec()),
        workload("StatefulSet", "db", {"app": "db"}, _spec(), 2, serviceName="db"),
        workload("Deployment", "cache", {"app": "cache"}, _spec(affinity=apart({"app": "cache"})), 2),
        workload("DaemonSet", "agent", {"app": "agent"}, _spec()),
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "report"}, "spec": job},
        *({"apiVersion": "policy/v1", **budget(name, minAvailable=1)} for name in ("web", "pay")),
        *services,
    ]
