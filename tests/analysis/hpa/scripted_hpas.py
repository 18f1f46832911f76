"""A real HPA controller with everything around it scripted: targets, Pods and the three metrics APIs."""

import asyncio
import secrets
import time
from collections import defaultdict
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from aiohttp import web

from cockpit.kube.paths import path, resource_path
from cockpit.lab import https
from cockpit.lab.credentials import Authority
from cockpit.lab.handle import LabOptions
from cockpit.model.errors import ApiError
from cockpit.model.text import utc
from tests.lab.helpers import condition
from tests.support import connection_to, kubectl, until

PERIOD = 2
OPTIONS = LabOptions(
    fast=True,
    bare=True,
    controller_flags=(
        # With no other controller, the scripted Pods and statuses stay as they were written.
        "--controllers=horizontal-pod-autoscaler-controller,serviceaccount-controller",
        "--kube-api-qps=2000",
        "--kube-api-burst=2000",
        "--leader-elect-retry-period=500ms",
        f"--horizontal-pod-autoscaler-sync-period={PERIOD}s",
        "--horizontal-pod-autoscaler-downscale-stabilization=5s",
        "--horizontal-pod-autoscaler-cpu-initialization-period=1h",
        "--horizontal-pod-autoscaler-initial-readiness-delay=30s",
    ),
)
APIS = ("metrics.k8s.io/v1beta1", "custom.metrics.k8s.io/v1beta2", "external.metrics.k8s.io/v1beta1")
HPA = "HorizontalPodAutoscaler"
_LEASE = path("Lease", "kube-system", "kube-controller-manager")
_SCALE = {
    "specReplicasPath": ".spec.replicas",
    "statusReplicasPath": ".status.replicas",
    "labelSelectorPath": ".status.selector",
}
_HERDS = {
    "metadata": {"name": "herds.farm.test"},
    "spec": {
        "group": "farm.test",
        "scope": "Namespaced",
        "names": {"kind": "Herd", "plural": "herds"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
                },
                "subresources": {"scale": _SCALE},
            }
        ],
    },
}


@dataclass
class ScriptedPod:
    spec: dict
    status: dict
    usage: list | None = None  # the containers of its PodMetrics
    sampled: float = 0
    custom: str | None = None
    terminating: bool = False


@dataclass
class Case:
    """One HPA, its target and Pods, and what the metrics APIs say of them. All share the name."""

    name: str
    replicas: int
    spec: dict
    pods: list[ScriptedPod]
    kind: str = "Deployment"
    existing: int = 0
    selects: bool = True
    labels: dict = field(default_factory=dict)
    object_value: str | None = None
    external: list[str] | None = None


def plain_pod(cpu, request="100m"):
    long_ago = utc(time.time() - 7200)
    resources = {"requests": {"cpu": request}} if request else {}
    return ScriptedPod(
        {"containers": [{"name": "app", "image": "none", "resources": resources}]},
        {
            "phase": "Running",
            "startTime": long_ago,
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": long_ago}],
        },
        [{"name": "app", "usage": {"cpu": cpu}}],
        time.time(),
    )


def cpu_metric(percent=50):
    target = {"type": "Utilization", "averageUtilization": percent}
    return {"type": "Resource", "resource": {"name": "cpu", "target": target}}


class ScriptedHpas:
    def __init__(self, lab, connection):
        self.lab, self.connection, self.client = lab, connection, connection.client
        self.space = f"test-{secrets.token_hex(3)}"
        self.cases = {}
        self.ticks = defaultdict(list)  # when the controller asked for each case's metrics
        self.broken = False

    async def add(self, cases):
        turns = asyncio.Semaphore(6)

        async def one(case):
            async with turns:
                self.cases[case.name] = case
                for number, pod in enumerate(case.pods):
                    await self._add_pod(case, f"{case.name}-{number}", pod)
                await self._add_target(case)
                await self.autoscale(case, case.name)

        await asyncio.gather(*map(one, cases))

    async def autoscale(self, case, name):
        version = "farm.test/v1" if case.kind == "Herd" else "apps/v1"
        spec = {**case.spec, "scaleTargetRef": {"apiVersion": version, "kind": case.kind, "name": case.name}}
        metadata = {"name": name, "labels": case.labels}
        await self.client.create(path(HPA, self.space), {"metadata": metadata, "spec": spec})

    async def _add_pod(self, case, name, pod):
        metadata = {"name": name, "labels": {"app": case.name}}
        spec = {**pod.spec, "nodeName": "nowhere", "automountServiceAccountToken": False}
        if pod.terminating:
            metadata["finalizers"] = ["farm.test/kept"]
        await self.client.create(path("Pod", self.space), {"metadata": metadata, "spec": spec})
        await self.client.patch(path("Pod", self.space, name, "status"), {"status": pod.status})
        if pod.terminating:
            await self.client.delete(path("Pod", self.space, name))

    async def _add_target(self, case):
        metadata, labels = {"name": case.name}, {"app": case.name}
        if case.kind == "Herd":
            status = {"replicas": case.existing, "selector": f"app={case.name}" if case.selects else ""}
            body = {"apiVersion": "farm.test/v1", "kind": "Herd", "metadata": metadata, "status": status}
            url = resource_path("apis/farm.test/v1", "herds", self.space)
            await self.client.create(url, {**body, "spec": {"replicas": case.replicas}})
            return
        template = {"metadata": {"labels": labels}, "spec": plain_pod("0").spec}
        spec = {"replicas": case.replicas, "selector": {"matchLabels": labels}, "template": template}
        await self.client.create(path(case.kind, self.space), {"metadata": metadata, "spec": spec})
        status = {"status": {"replicas": case.existing}}
        await self.client.patch(path(case.kind, self.space, case.name, "status"), status)

    @asynccontextmanager
    async def controller_stopped(self):
        """Restarts the controller manager, and keeps the new one waiting for its lease until the end."""

        async def hold():
            # The restart ends when the holder changes, so it gets a new name each time.
            spec = {"holderIdentity": secrets.token_hex(4), "leaseDurationSeconds": 3600}
            return (await self.client.patch(_LEASE, {"spec": spec}))["spec"].get("acquireTime")

        async def restarted_and_waiting():
            """The lab frees the lease during a restart, and the new controller may take it before we do."""
            acquired = await hold()
            restart = asyncio.create_task(self.lab.restart("kube-controller-manager"))

            async def restarted():
                await hold()
                return restart.done()

            await until(restarted)
            await restart
            return await hold() == acquired

        await until(lambda: self.client.find(_LEASE))
        await until(restarted_and_waiting)
        try:
            yield
        finally:
            await self.client.patch(_LEASE, {"spec": {"holderIdentity": ""}})

    async def serve(self, folder):
        application = web.Application()
        application.router.add_get("/apis/{group}/{version}", self._discovery)
        application.router.add_get("/apis/{group}/{version}/{rest:.+}", self._metrics)
        pair = Authority(folder, "own").server("own-api", hosts=["localhost"])
        tls = pair.server_context(self.lab.kubeconfig.parent / "pki" / "front-proxy-ca.crt")
        service = {"namespace": self.space, "name": "metrics", "port": await https.listen(application, tls)}
        for group, version in (api.split("/") for api in APIS):
            spec = {"group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100}
            spec |= {"insecureSkipTLSVerify": True, "service": service}
            body = {"metadata": {"name": f"{version}.{group}"}, "spec": spec}
            await self.client.create(path("APIService"), body)

        async def discovered():
            services = await self.client.list(path("APIService"))
            available = all(condition(each, "Available") == "True" for each in services)
            listed = available and (await kubectl(self.lab, "api-versions")).out.split()
            return listed and {*APIS, "farm.test/v1"} <= set(listed)

        await until(discovered)

    async def _discovery(self, request):
        version = "{group}/{version}".format(**request.match_info)
        resource = {"name": "pods", "namespaced": True, "kind": "PodMetrics", "verbs": ["get", "list"]}
        resources = [resource] if version == APIS[0] else []
        listed = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version}
        return web.json_response({**listed, "resources": resources})

    async def _metrics(self, request):
        if self.broken:
            return https.failure(503, "ServiceUnavailable", "switched off")
        if "watch" in request.query:  # the controller of 1.32 tries a streaming list before each plain one
            return https.failure(405, "MethodNotAllowed", "metrics cannot be watched")
        version = "{group}/{version}".format(**request.match_info)
        words = request.match_info["rest"].split("/")[2:]
        name = request.query.get("labelSelector", "").removeprefix("app=")
        if name and "controller" in request.headers.get("User-Agent", ""):
            self.ticks[name].append(time.time())
        if version == APIS[0]:
            kind, items = "PodMetricsList", self._usage([self.cases[name]] if name else self.cases.values())
        elif version == APIS[1]:
            kind, items = "MetricValueList", self._custom(name, words)
        else:
            kind, values = "ExternalMetricValueList", self.cases[name].external
            items = values and [{"metricName": words[0], "value": value} for value in values]
        if items is None:
            return https.failure(404, "NotFound", "no such metric")
        return web.json_response({"kind": kind, "apiVersion": version, "metadata": {}, "items": items})

    def _usage(self, cases):
        return [
            {
                "metadata": {"name": f"{case.name}-{number}", "namespace": self.space},
                "timestamp": utc(pod.sampled),
                "window": "15s",
                "containers": pod.usage,
            }
            for case in cases
            for number, pod in enumerate(case.pods)
            if pod.usage is not None
        ]

    def _custom(self, name, words):
        if words[:2] == ["pods", "*"]:
            values = {f"{name}-{number}": pod.custom for number, pod in enumerate(self.cases[name].pods)}
        elif words[0] in ("metrics", "services", "deployments.apps"):
            name = words[-1].removeprefix("hits-")
            values = {name: self.cases[name].object_value}
        else:
            return None
        return [
            {"describedObject": {"name": owner}, "metric": {"name": words[-1]}, "value": value}
            for owner, value in values.items()
            if value is not None
        ] or None


@asynccontextmanager
async def stage_on(lab, kind=ScriptedHpas):
    async with connection_to(lab) as connection:
        hpas, client = kind(lab, connection), connection.client
        await client.create(path("Namespace"), {"metadata": {"name": hpas.space}})
        await until(lambda: client.find(path("ServiceAccount", hpas.space, "default")))
        alias = {"type": "ExternalName", "externalName": "localhost"}
        await client.create(path("Service", hpas.space), {"metadata": {"name": "metrics"}, "spec": alias})
        if not await client.find(path("CustomResourceDefinition", name="herds.farm.test")):
            await client.create(path("CustomResourceDefinition"), _HERDS)
        try:
            yield hpas
        finally:
            await client.delete(path(HPA, hpas.space))
            for group, version in (api.split("/") for api in APIS):
                with suppress(ApiError):
                    await client.delete(path("APIService", name=f"{version}.{group}"))
