"""Random HPAs for the real controller to decide on."""

import time

from cockpit.model.text import utc
from tests.analysis.hpa.scripted_hpas import Case, ScriptedPod, cpu_metric, plain_pod

SOURCES = ("Resource", "ContainerResource", "Pods", "Object", "External")


def awkward(chance, name):
    """Pods in every state, odd requests, surges, and one to three metrics of any type."""
    replicas = chance.choice([0, 1, 1, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 9])
    count = max(0, min(replicas, 6) + chance.choice([0, 0, 0, 0, -1, 1, 2]))
    load = chance.choice([0.1, 0.3, 0.6, 0.8, 0.9, 1, 1.1, 1.2, 1.5, 2, 3, 6])
    shape = chance.choice(["plain", "plain", "two", "sidecar", "init", "pod-level"])
    minimum = chance.choice([1, 1, 1, 1, 2, 3])
    spec = {
        "minReplicas": minimum,
        "maxReplicas": minimum + chance.choice([2, 6, 9, 12, 30, 30]),
        "metrics": [_metric(chance, name) for _ in range(chance.choice([1, 1, 1, 2, 3]))],
    }
    if chance.random() < 0.7:
        spec["behavior"] = _behavior(chance, [None, 0, 0, 0, 0, 0, 0, 60], [15, 60])

    def total():
        return f"{round(10_000 * load * chance.choice([1, 1, max(replicas, 1)]))}m"

    return Case(
        name,
        replicas,
        spec,
        [_pod(chance, shape, load) for _ in range(count)],
        kind=chance.choice(["Deployment", "Deployment", "StatefulSet", "ReplicaSet", "Herd"]),
        existing=count,
        selects=chance.random() > 0.1,
        object_value=total() if chance.random() > 0.08 else None,
        external=chance.choice([None, [], *[[total()]] * 8, *[[total(), "1500m", "1n"]] * 4]),
    )


def _metric(chance, name):
    source = chance.choice(["Resource", *SOURCES])
    if source in ("Resource", "ContainerResource"):
        resource = chance.choice(["cpu", "cpu", "cpu", "memory"])
        target = {"type": "Utilization", "averageUtilization": chance.choice([50, 50, 50, 35, 70, 120])}
        if chance.random() < 0.25:
            target = {"type": "AverageValue", "averageValue": "60m" if resource == "cpu" else "60Mi"}
        body = {"name": resource, "target": target}
        if source == "ContainerResource":
            body["container"] = chance.choice(["app", "app", "app", "helper"])
    else:
        average = source == "Pods" or chance.random() < 0.5
        target = {"type": "AverageValue", "averageValue": "10"} if average else {"type": "Value", "value": 10}
        body = {"metric": {"name": f"hits-{name}"}, "target": target}
        if source == "External":
            body["metric"]["selector"] = {"matchLabels": {"app": name}}
        if source == "Object":
            version, kind = chance.choice([("v1", "Service"), ("v1", "Namespace"), ("apps/v1", "Deployment")])
            body["describedObject"] = {"apiVersion": version, "kind": kind, "name": name}
    return {"type": source, source[0].lower() + source[1:]: body}


def _behavior(chance, windows, periods):
    def rules():
        made = {"stabilizationWindowSeconds": chance.choice(windows)}
        if chance.random() < 0.65:
            made["selectPolicy"] = chance.choice(["Max"] * 5 + ["Min"] * 4 + ["Disabled"])
            made["policies"] = [
                {"type": unit, "value": chance.choice(values), "periodSeconds": chance.choice(periods)}
                for unit, values in chance.sample(
                    [("Pods", [1, 2, 3]), ("Percent", [10, 34, 50, 80, 100])], chance.randint(1, 2)
                )
            ]
        return made

    return {"scaleUp": rules(), "scaleDown": rules()}


def _pod(chance, shape, load):
    def container(name, **more):
        requests = {"cpu": chance.choice(["100m", "100m", "0.15", "33m"]), "memory": "100Mi"}
        if chance.random() < (0.3 if shape == "pod-level" else 0.015):
            requests = {}
        return {"name": name, "image": "none", "resources": {"requests": requests}, **more}

    spec = {"containers": [container("app"), *([container("helper")] if shape == "two" else [])]}
    if shape == "sidecar":
        spec["initContainers"] = [container("helper", restartPolicy="Always")]
    if shape in ("init", "pod-level"):
        spec["initContainers"] = [container("setup")]
    if shape == "pod-level":
        spec["resources"] = {"requests": chance.choice([{"cpu": "200m"}, {"memory": "128Mi"}])}

    # The hpas's CPU initialisation period is an hour, so no Pod crosses a boundary during the test.
    now = time.time()
    started = now - chance.choice([600, 7200])
    since = chance.choice([started + 5, started + 100, started + 100, now - 10])
    ready = chance.choice(["True"] * 12 + ["False", "False", "Unknown", None])
    status = {"phase": chance.choice(["Running"] * 20 + ["Pending", "Pending", "Failed", "Succeeded"])}
    if chance.random() > 0.03:
        status["startTime"] = utc(started)
    if ready:
        status["conditions"] = [{"type": "Ready", "status": ready, "lastTransitionTime": utc(since)}]

    def usage(name):
        level = load * chance.uniform(0.85, 1.15)
        amounts = {"cpu": f"{round(level * 50e6)}n", "memory": f"{round(level * 51200)}Ki"}
        if chance.random() < 0.02:
            del amounts["cpu"]
        return {"name": name, "usage": amounts}

    names = ["app", "helper"] if shape in ("two", "sidecar") and chance.random() > 0.05 else ["app"]
    sampled = chance.random() > 0.12
    return ScriptedPod(
        spec,
        status,
        [usage(name) for name in names] if sampled else chance.choice([None, None, []]),
        now,
        f"{round(load * chance.uniform(8500, 11500))}m" if sampled else None,
        terminating=chance.random() < 0.05,
    )


def restless(chance, name):
    """Two steady Pods, under windows and policies that end halfway between two ticks."""
    spec = {"minReplicas": chance.randint(1, 2), "maxReplicas": chance.choice([8, 20, 40])}
    spec["metrics"] = [cpu_metric()]
    if chance.random() < 0.75:
        spec["behavior"] = _behavior(chance, [None, 0, 0, 3, 5, 7], [1, 3, 5, 7])
        for rules in spec["behavior"].values():
            rules.setdefault("policies", [{"type": "Percent", "value": 100, "periodSeconds": 3}])
    return Case(name, chance.randint(2, 8), spec, [plain_pod("100m"), plain_pod("100m")], existing=2)


def change_load(chance, case):
    if chance.random() < 0.6:
        level = chance.choice([chance.randint(1, 120), chance.randint(1, 600)])
        for pod in case.pods:
            pod.usage = [{"name": "app", "usage": {"cpu": f"{level}m"}}]
