"""Manifests, and Nodes and Pods whose status the test writes, for a control plane with no node agents."""

import asyncio
import secrets
from contextlib import suppress

import pytest

from cockpit.kube.paths import path
from cockpit.lab.handle import LabOptions, start_lab
from cockpit.model.errors import ApiError
from cockpit.model.objects import CORDON, HOSTNAME
from tests.support import until

LONG_AGO = "2020-01-01T00:00:00Z"


def start_scripted_lab(*more):
    """Scripted Nodes send no heartbeats, so the node controller is told not to miss them."""
    flags = ("node-monitor-grace-period=2h", "node-startup-grace-period=2h", "kube-api-qps=500")
    return start_lab(LabOptions(fast=True, bare=True, controller_flags=(*(f"--{f}" for f in flags), *more)))


async def each(work, at_once=8):
    turns = asyncio.Semaphore(at_once)

    async def one(step):
        async with turns:
            return await step

    return await asyncio.gather(*map(one, work))


def pod_spec(image="demo:1.6.0", **more):
    return {"terminationGracePeriodSeconds": 0, "containers": [{"name": "app", "image": image}], **more}


def workload(kind, name, labels, spec, replicas=1, selector=None, **more):
    body = {
        "selector": {"matchLabels": selector or labels},
        "template": {"metadata": {"labels": labels}, "spec": spec},
        **({} if kind == "DaemonSet" else {"replicas": replicas}),
        **more,
    }
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": body}


def spread_rule(labels, key=HOSTNAME, **more):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {**rule, "labelSelector": {"matchLabels": labels}, **more}


class Script:
    def __init__(self, client):
        self.client = client

    async def add(self, kind, namespace, name, **body):
        metadata = {"name": name, **body.pop("metadata", {})}
        return await self.client.create(path(kind, namespace), {"metadata": metadata, **body})

    async def apply(self, namespace, manifest):
        return await self.client.create(path(manifest["kind"], namespace), manifest)

    async def namespace(self, name):
        await self.add("Namespace", None, name)
        with suppress(ApiError):  # unless its controller was quicker
            await self.add("ServiceAccount", name, "default")
        return name

    async def node(self, name, labels=None, room=None, **spec):
        room = {"cpu": "64", "memory": "256Gi", "pods": "1000", **(room or {})}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        metadata = {"labels": {HOSTNAME: name, **(labels or {})}}
        await self.add("Node", None, name, metadata=metadata, spec=spec, status=status)
        await self.tainted(name, spec.get("unschedulable", False))

    async def cordon(self, name):
        await self.client.patch(path("Node", None, name), {"spec": {"unschedulable": True}})
        await self.tainted(name, True)

    async def tainted(self, name, cordoned):
        async def agreed():
            taints = (await self.client.get(path("Node", None, name)))["spec"].get("taints", [])
            automatic = {taint["key"] for taint in taints if taint["key"].startswith("node.kubernetes.io/")}
            return automatic == ({CORDON.key} if cordoned else set())

        await until(agreed)

    async def pod(self, namespace, name, labels, spec, state="pending", **metadata):
        """`state` is pending, ready, broken, finished or terminating."""
        finalizers = ["example.com/hold"] if state == "terminating" else []
        metadata = {"labels": labels, "finalizers": finalizers, **metadata}
        await self.add("Pod", namespace, name, metadata=metadata, spec=spec)
        if state != "pending":
            await self.report(namespace, name, state)
        if state == "terminating":
            await self.client.delete(path("Pod", namespace, name))

    async def controllers_caught_up(self):
        """They share one ordered cache of Pods, so once they count a new Pod they have seen all before it."""
        space, name = "kube-public", f"marker-{secrets.token_hex(3)}"
        await until(lambda: self.client.find(path("ServiceAccount", space, "default")))
        await self.pod(space, name, {"app": name}, pod_spec(schedulerName="none"))
        budget = {"selector": {"matchLabels": {"app": name}}, "minAvailable": 0}
        await self.add("PodDisruptionBudget", space, name, spec=budget)
        url = path("PodDisruptionBudget", space, name)

        async def counted():
            return (await self.client.get(url))["status"]["expectedPods"]

        await until(counted)
        await self.client.delete(url)
        await self.client.delete(path("Pod", space, name))

    async def bound(self, namespace, claim):
        async def is_bound():
            raw = await self.client.get(path("PersistentVolumeClaim", namespace, claim))
            return raw["status"]["phase"] == "Bound"

        await until(is_bound)

    async def report(self, namespace, name, state):
        ready = {"type": "Ready", "status": str(state in ("ready", "terminating"))}
        status = {
            "phase": "Succeeded" if state == "finished" else "Running",
            "podIP": "198.51.100.1",
            "startTime": LONG_AGO,
            "conditions": [{**ready, "lastTransitionTime": LONG_AGO}],
        }
        await self.client.patch(path("Pod", namespace, name, "status"), {"status": status}, "strategic")

    async def evict(self, pod, **params):
        """The server's answer, as a status code."""
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        try:
            await self.client.create(path("Pod", pod.namespace, pod.name, "eviction"), body, **params)
        except ApiError as error:
            return error.code
        return 201

    async def minor_version(self):
        return int((await self.client.get("/version"))["minor"])

    async def forbid(self, name, group, resource, operation, allowed):
        """An admission policy that refuses what the expression `allowed` does not allow."""
        if await self.minor_version() < 30:
            pytest.skip("admission policies came with Kubernetes 1.30")
        base = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"
        rule = {
            "apiGroups": [group],
            "apiVersions": ["*"],
            "operations": [operation],
            "resources": [resource],
        }
        policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": allowed}]}
        await self.client.create(f"{base}ies", {"metadata": {"name": name}, "spec": policy})
        binding = {"policyName": name, "validationActions": ["Deny"]}
        await self.client.create(f"{base}ybindings", {"metadata": {"name": name}, "spec": binding})
