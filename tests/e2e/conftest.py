"""A namespace of our own on the current context, which must be a disposable kind-style cluster.

COCKPIT_E2E_LAB=1 runs the same experiments on the lab instead, for comparison.
"""

import json
import os
import secrets
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from cockpit.lab.handle import Lab, LabOptions, start_lab
from cockpit.probe.settings import DEFAULT_IMAGE
from tests.support import cockpit, run, until

IMAGES = (
    os.environ.get("COCKPIT_E2E_IMAGE", "demo:1.6.0"),
    os.environ.get("COCKPIT_E2E_NEXT_IMAGE", "demo:1.6.1"),
)
PROBE_IMAGE = os.environ.get("COCKPIT_PROBE_IMAGE") or DEFAULT_IMAGE
BUSYBOX_IMAGE = os.environ.get("COCKPIT_E2E_BUSYBOX_IMAGE", "busybox:1.37")


@pytest.fixture(scope="session", autouse=True)
def private_home():
    """Unlike the other tests, these use the user's kubeconfig and list of changed nodes."""


@dataclass
class Cluster:
    namespace: str
    program: str
    lab: Lab | None

    async def kubectl(self, *words, **options):
        ran = await run(self.program, "-n", self.namespace, *words, **options)
        assert ran.code == 0, ran.err
        return ran

    async def cockpit(self, *words, code=0, **options):
        ran = await cockpit("-n", self.namespace, *words, **options)
        assert ran.code == code, ran.out + ran.err
        return ran

    async def items(self, kind, selector):
        return (await self.kubectl("get", kind, "-l", selector, "-o", "json")).json["items"]

    async def apply(self, *objects):
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        await self.kubectl("apply", "-f", "-", stdin=json.dumps(listed))

    async def deploy(self, name, pre_stop=0, tolerations=()):
        """Two replicas on different nodes, behind a Service."""
        labels = {"app": name}
        container = {
            "name": "web",
            "image": IMAGES[0],
            "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 2},
            "lifecycle": {"preStop": {"sleep": {"seconds": pre_stop}}} if pre_stop else {},
        }
        spread = {
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "DoNotSchedule",
            "nodeTaintsPolicy": "Honor",
            "matchLabelKeys": ["pod-template-hash"],
            "labelSelector": {"matchLabels": labels},
        }
        pod = {"containers": [container], "topologySpreadConstraints": [spread], "tolerations": tolerations}
        deployment = {
            "replicas": 2,
            "selector": {"matchLabels": labels},
            "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        service = {"selector": labels, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]}
        await self.apply(
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": deployment},
            {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": service},
        )
        await self.kubectl("rollout", "status", f"deploy/{name}", "--timeout=60s")

        async def routed():  # kube-proxy and DNS follow a moment later
            words = ["probe", f"svc/{name}", "--yes", "--duration", "0.5s", "--max-loss", "0"]
            ran = await cockpit("-n", self.namespace, *words)
            assert ran.code in (0, 1), ran.out + ran.err
            return ran.code == 0

        await until(routed, 45)


@pytest.fixture(scope="module")
def cluster():
    """Each file has a namespace of its own, since a window would also have to move what another left."""
    with ExitStack() as stack:
        lab = stack.enter_context(start_lab(LabOptions())) if os.environ.get("COCKPIT_E2E_LAB") else None
        if lab:
            os.environ["KUBECONFIG"] = str(lab.kubeconfig)
        program, namespace = str(lab.kubectl) if lab else "kubectl", f"cockpit-e2e-{secrets.token_hex(3)}"
        query = [program, "get", "nodes", "-o", "jsonpath={.items[*].spec.providerID}"]
        providers = subprocess.run(query, stdout=subprocess.PIPE, text=True, timeout=30).stdout.split()
        if len(providers) < 3 or not all(p.startswith(("kind://", "lab://")) for p in providers):
            pytest.exit("the current context must be a disposable kind cluster with two workers or more", 2)
        subprocess.run([program, "create", "namespace", namespace], check=True)
        stack.callback(subprocess.run, [program, "delete", "namespace", namespace, "--timeout=120s"])
        yield Cluster(namespace, program, lab)
