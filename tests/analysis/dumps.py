"""Small made-up clusters as kubectl would dump them, and the plans that the command line gives for them."""

import json

import pytest

from cockpit.cli.main import execute
from cockpit.kube.paths import type_fields
from cockpit.model.objects import HOSTNAME
from tests.analysis.scripted import LONG_AGO
from tests.support import Ran


def thing(kind, name, namespace="shop", labels=None, **body):
    metadata = {"name": name, "namespace": namespace, "uid": f"{kind}-{name}", "labels": labels or {}}
    return type_fields(kind) | {"metadata": metadata, **body}


def machine(name, cpu="4", labels=None, **spec):
    status = {"allocatable": {"cpu": cpu, "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}
    return thing("Node", name, "", {HOSTNAME: name, **(labels or {})}, spec=spec, status=status)


def _owned(item, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    item["metadata"]["ownerReferences"] = [
        reference | {key: owner["metadata"][key] for key in ("name", "uid")}
    ]
    item["metadata"]["generateName"] = f"{owner['metadata']['name']}-"
    return item


def app(name, hosts, namespace="shop", kind="Deployment", container=None, status=None, **pod_spec):
    """Returns a workload with one Ready Pod on each of the hosts."""
    sized = {"name": "app", "image": "demo:1", "resources": {"requests": {"cpu": "100m"}}}
    spec, labels = {"containers": [sized | (container or {})], **pod_spec}, {"app": name}

    def owner(kind, name, labels):
        template = {"metadata": {"labels": labels}, "spec": spec}
        wanted = {"replicas": len(hosts), "selector": {"matchLabels": labels}, "template": template}
        counts = dict.fromkeys(
            ("replicas", "readyReplicas", "availableReplicas", "updatedReplicas"), len(hosts)
        )
        return thing(kind, name, namespace, spec=wanted, status=counts | {"observedGeneration": 1})

    owners = [owner(kind, name, labels)]
    if kind == "Deployment":
        labels = labels | {"pod-template-hash": "h"}
        owners.append(_owned(owner("ReplicaSet", f"{name}-h", labels), owners[0]))
    ready = [{"type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO}]
    status = {"phase": "Running", "conditions": ready} | (status or {})
    pods = [
        thing("Pod", f"{name}-{n}", namespace, labels, spec=spec | {"nodeName": host}, status=status)
        for n, host in enumerate(hosts)
    ]
    for pod in pods if kind == "StatefulSet" else ():
        pod["metadata"]["labels"] = labels | {"statefulset.kubernetes.io/pod-name": pod["metadata"]["name"]}
    return [*owners, *(_owned(pod, owners[-1]) for pod in pods)]


def protection(name, pods, needed):
    spec = {"selector": {"matchLabels": {"app": name}}, "minAvailable": needed}
    counts = {"expectedPods": pods, "currentHealthy": pods, "desiredHealthy": needed}
    status = counts | {"observedGeneration": 1, "disruptionsAllowed": pods - needed}
    return thing("PodDisruptionBudget", name, spec=spec, status=status)


def write_list(file, items):
    file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return str(file)


def as_whole_dump(objects):
    spaces = [thing("Namespace", name, "", {"team": name}) for name in ("shop", "policy")]
    return [*spaces, protection("nothing", 0, 0), *objects]


@pytest.fixture
def ask(capsys, tmp_path):
    """Each list of objects is one file. The first gets what a dump needs to count as whole."""

    def run(command, objects, *manifests):
        words = [*command.split(), "-o", "json"]
        for number, items in enumerate((as_whole_dump(objects), *manifests)):
            words += ["-f", write_list(tmp_path / f"{number}.json", items)]
        return Ran(execute(words), *capsys.readouterr())

    return run
