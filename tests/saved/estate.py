"""A cluster with one of everything that a snapshot must carry, and a secret wherever one can be put."""

import json

from cockpit.kube.paths import path
from cockpit.model.objects import HOSTNAME
from cockpit.model.workload import CHANGE_CAUSE, LAST_APPLIED
from tests.analysis.scripted import spread_rule, workload
from tests.support import until
from tests.window.towns import ZONE, autoscaler, budget, settled

SECRET = "s3cr3t"
SPACE, NODES = "shop", ("node-a", "node-b", "node-c")


def secret(where):
    return f"{SECRET}-{where}"


def _handlers(where):
    headers = [{"name": secret(f"{where}-header"), "value": secret(f"{where}-token")}]
    get = {"port": 80, "path": f"/{secret(where)}?key={secret('query')}", "host": secret("host")}
    return {"httpGet": get | {"httpHeaders": headers}}, {"exec": {"command": [secret(f"{where}-exec")]}}


def _container(name, cpu="100m"):
    ready, alive = _handlers("probe")
    reference = {"secretKeyRef": {"name": secret("name"), "key": secret("key")}}
    return {
        "name": name,
        "image": "demo:1.6.0",
        "command": [secret("command")],
        "args": [f"--password={secret('args')}"],
        "workingDir": f"/{secret('folder')}",
        "terminationMessagePath": f"/{secret('message-path')}",
        "env": [{"name": "A", "value": secret("env")}, {"name": secret("variable"), "valueFrom": reference}],
        "envFrom": [{"prefix": secret("prefix"), "configMapRef": {"name": secret("map")}}],
        "resources": {"requests": {"cpu": cpu}},
        "volumeMounts": [{"name": "keys", "mountPath": f"/{secret('mount')}"}],
        "readinessProbe": ready,
        "livenessProbe": alive,
        "startupProbe": {"grpc": {"port": 80, "service": secret("grpc")}},
        "lifecycle": {
            "postStart": _handlers("hook")[0],
            "preStop": {"exec": {"command": ["sh", "-c", f"sleep 5; leave {secret('prestop')}"]}},
        },
    }


def pod_spec(**more):
    plain = {k: v for k, v in _container("setup").items() if "Probe" not in k and k != "lifecycle"}
    volumes = [
        {"name": "keys", "secret": {"secretName": secret("volume")}},
        {"name": "store", "csi": {"driver": "vault", "volumeAttributes": {"token": secret("csi")}}},
        {"name": "flex", "flexVolume": {"driver": "a/b", "options": {"password": secret("flex")}}},
        {"name": "host", "hostPath": {"path": f"/{secret('path')}"}},
    ]
    return {
        "containers": [_container("app")],
        "initContainers": [plain],
        "volumes": volumes,
        "imagePullSecrets": [{"name": secret("pull")}],
        "hostAliases": [{"ip": "192.0.2.1", "hostnames": [secret("alias")]}],
        "dnsConfig": {"searches": [secret("dns")]},
        **more,
    }


def _marked(manifest):
    applied = json.dumps({"spec": {"replicas": 2, "note": secret("applied")}})
    notes = {"note": secret("note"), CHANGE_CAUSE: secret("cause"), "argocd.argoproj.io/x": secret("argo")}
    manifest["metadata"]["annotations"] = notes | {LAST_APPLIED: applied}
    if template := manifest.get("spec", {}).get("template"):
        template["metadata"]["annotations"] = {"checksum": secret("template")}
    return manifest


def _workload(kind, name, replicas=1, spec=None, **more):
    return workload(kind, name, {"app": name}, pod_spec(**spec or {}), replicas, **more)


def manifests():
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "web"}}}
    term["matchLabelKeys"] = ["pod-template-hash"]
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    spread = [spread_rule({"app": "web"}, ZONE, nodeTaintsPolicy="Honor", maxSkew=2)]
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    job = {"template": {"metadata": {"labels": {"app": "job"}}, "spec": pod_spec(restartPolicy="Never")}}
    limits = [{"type": "Container", "defaultRequest": {"memory": "64Mi"}}]
    service = {"selector": {"app": "web"}, "ports": [{"port": 80}], "externalIPs": ["192.0.2.7"]}
    return [
        {"kind": "LimitRange", "metadata": {"name": "usual"}, "spec": {"limits": limits}},
        {"kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"key": secret("config")}},
        _workload("Deployment", "web", 2, {"affinity": apart, "topologySpreadConstraints": spread}),
        _workload("Deployment", "pay", 1, {"priorityClassName": "high", "runtimeClassName": "boxed"}),
        _workload("Deployment", "broken"),
        _workload(
            "StatefulSet", "db", 2, volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": claim}]
        ),
        _workload("DaemonSet", "agent"),
        {"kind": "Job", "metadata": {"name": "job"}, "spec": job},
        {"kind": "Service", "metadata": {"name": "web"}, "spec": service},
        budget("web", maxUnavailable="50%"),
        budget("pay", minAvailable=1),
        autoscaler("web", 2, 40),
        {"kind": "ResourceQuota", "metadata": {"name": "room"}, "spec": {"hard": {"pods": "30"}}},
    ]


def named_by_pay():
    """A snapshot keeps no such names, so a change to the workload must bring these to be known to start."""
    named = [("Secret", secret("name")), ("Secret", secret("volume")), ("ConfigMap", secret("map"))]
    return [{"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} for kind, name in named]


async def add_secret(script, name):
    """kubectl apply leaves a Secret's data in its metadata too."""
    metadata = {"annotations": {LAST_APPLIED: json.dumps({"stringData": {"a": secret("data")}})}}
    await script.add("Secret", SPACE, name, metadata=metadata, stringData={"a": secret("data")})


async def build(stage):
    script, client = stage.script, stage.client
    stage.never_ready.add("broken")
    for number, node in enumerate(NODES):
        await script.node(node, {ZONE: f"zone-{number % 2}", "pool": "general"}, {"cpu": "4"})
        await client.patch(path("Node", None, node), {"metadata": {"annotations": {"note": secret("node")}}})
    await script.add("PriorityClass", None, "high", value=1000, description=secret("class"))
    await script.add(
        "RuntimeClass", None, "boxed", handler=secret("handler"), overhead={"podFixed": {"cpu": "50m"}}
    )
    for name in ("name", "volume"):
        await add_secret(script, secret(name))
    await script.add("ConfigMap", SPACE, secret("map"), data={"key": secret("mapped")})
    for number in range(2):
        source = {
            "driver": "disk",
            "volumeHandle": secret(number),
            "volumeAttributes": {"key": secret("disk")},
        }
        zone = [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["zone-0"]}]}]
        spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "csi": source}
        spec |= {
            "mountOptions": [secret("option")],
            "nodeAffinity": {"required": {"nodeSelectorTerms": zone}},
        }
        await script.add("PersistentVolume", None, f"disk-{number}", spec=spec)
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    hook = {
        "name": "a.example.com",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "rules": [rule],
    }
    hook |= {"clientConfig": {"url": f"https://127.0.0.1:1/{secret('url')}"}}
    hook |= {"matchConditions": [{"name": "never", "expression": f"'{secret('match')}' == ''"}]}
    await script.add("MutatingWebhookConfiguration", None, "injector", webhooks=[hook])
    for manifest in manifests():
        await script.apply(SPACE, _marked(manifest))
    await until(lambda: stage.ready()["db"] == 2 and stage.ready()["agent"] == 3)
    # Second revisions, which differ from the first only in what a snapshot leaves out.
    newer = {"spec": {"template": {"metadata": {"annotations": {"checksum": secret("newer")}}}}}
    for kind, name in (("Deployment", "web"), ("StatefulSet", "db"), ("DaemonSet", "agent")):
        await client.patch(path(kind, SPACE, name), newer)
    await script.pod(
        "shop",
        "static",
        {"app": "static"},
        pod_spec(nodeName=NODES[0])
        | {
            "volumes": None,
            "imagePullSecrets": None,
            "initContainers": None,
            "containers": [{"name": "a", "image": "a"}],
            "automountServiceAccountToken": False,
        },
        "ready",
        annotations={"kubernetes.io/config.mirror": secret("mirror")},
    )
    await settled(stage, SPACE)
    broken = next(pod for pod in stage.pods.values() if pod.labels["app"] == "broken")
    waiting = {"reason": "CrashLoopBackOff", "message": f"exec: {secret('waiting')}: not found"}
    ended = {"exitCode": 1, "message": secret("termination")}
    state = {
        "name": "app",
        "restartCount": 9,
        "state": {"waiting": waiting},
        "lastState": {"terminated": ended},
    }
    status = {"message": secret("status"), "containerStatuses": [state]}
    await client.patch(path("Pod", SPACE, broken.name, "status"), {"status": status})
    about = {"kind": "Pod", "namespace": SPACE, "name": broken.name}
    event = {
        "type": "Warning",
        "reason": "Unhealthy",
        "message": f"Readiness probe failed: {secret('reply')}",
    }
    await script.add("Event", SPACE, "unhealthy", involvedObject=about, **event)
    await settled(stage, SPACE)
