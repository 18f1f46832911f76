"""Scripted stand-ins for operators. Each does to Pods, budgets and evictions what its operator's source does.

None runs a database or moves data. What takes the real one time, such as a rebuild, ends when the test says.
"""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web

from cockpit.decode.pods import pod as decode_pod
from cockpit.kube.paths import path
from cockpit.lab.credentials import Authority, encoded
from cockpit.model.objects import HOSTNAME
from tests.analysis.scripted import pod_spec, workload
from tests.kube.proxies import Server, server_tls
from tests.support import until
from tests.window.towns import apart

NODES = "abc"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"


def owned_by(api_version, kind, name, uid=None):
    """The garbage collector leaves an object alone if the cluster does not serve its owner's kind."""
    return [{"apiVersion": api_version, "kind": kind, "name": name, "uid": uid or name, "controller": True}]


class StandIn:
    size: int  # It has this many Pods.
    webhook = ""  # This is the name of its webhook on evictions, if it has one.

    def __init__(self, stage, space):
        self.stage, self.script, self.client, self.space = stage, stage.script, stage.client, space
        self.pods, self.cordoned = {}, set()
        self.asked = []  # These Pods' evictions have reached the webhook, and not as dry runs.
        self._lock, self._webhook_was_called = asyncio.Lock(), False

    async def install(self):
        raise NotImplementedError

    async def act(self):
        """Takes the operator's next steps, given `self.pods` and `self.cordoned`."""

    def refusal(self, pod):
        """Returns the code and the message with which the webhook denies an eviction, or None."""

    async def reconcile(self):
        async with self._lock:
            listed = await self.client.list(path("Pod", self.space))
            self.pods = {pod.name: pod for pod in map(decode_pod, listed)}
            nodes = await self.client.list(path("Node"))
            self.cordoned = {raw["metadata"]["name"] for raw in nodes if raw["spec"].get("unschedulable")}
            await self.act()

    async def keep_reconciling(self):
        while True:
            await self.reconcile()
            await asyncio.sleep(0.2)

    async def is_settled(self):
        """True once every Pod is Ready, and every budget has counted them."""
        await self.reconcile()
        for raw in await self.client.list(path("PodDisruptionBudget", self.space)):
            wanted = raw["spec"]["selector"]["matchLabels"].items()
            covered = sum(wanted <= pod.labels.items() for pod in self.pods.values())
            if raw["status"]["currentHealthy"] != covered:
                return False
        return len(self.pods) == self.size and all(pod.healthy for pod in self.pods.values())

    async def add_resource(self, api_version, kind, plural, name, **body):
        """Makes the custom resource whose status `report` writes, and returns owner references to it."""
        group, version = api_version.split("/")
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        if not await self.client.find(f"{_DEFINITIONS}/{plural}.{group}"):
            await self.client.create(_DEFINITIONS, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})

        async def is_served():
            groups = (await self.client.get("/apis"))["groups"]
            return group in (each["name"] for each in groups) and await self.client.find(
                f"/apis/{api_version}"
            )

        await until(is_served)
        url = f"/apis/{api_version}/namespaces/{self.space}/{plural}"
        manifest = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **body}
        made = await self.client.create(url, manifest)
        self._resource, self._status = f"{url}/{name}", None
        return owned_by(api_version, kind, name, made["metadata"]["uid"])

    async def report(self, **status):
        if status != self._status:
            await self.client.patch(self._resource, {"status": status})
            self._status = status

    async def add_pod(self, name, labels, owner, **spec):
        await self.script.pod(self.space, name, labels, pod_spec(**spec), ownerReferences=owner)

    async def add_budget(self, name, labels, owner=(), **rule):
        spec, metadata = {"selector": {"matchLabels": labels}, **rule}, {"ownerReferences": list(owner)}
        await self.script.add("PodDisruptionBudget", self.space, name, metadata=metadata, spec=spec)

    async def change_budget(self, name, **rule):
        await self.client.patch(path("PodDisruptionBudget", self.space, name), {"spec": rule})

    async def delete_budget(self, name):
        await self.client.delete(path("PodDisruptionBudget", self.space, name))

    async def add_one_on_each_node(self, kind, name, **labels):
        spec = pod_spec(affinity=apart({"app": name}))
        await self.script.apply(self.space, workload(kind, name, {"app": name, **labels}, spec, len(NODES)))

    @asynccontextmanager
    async def serving_webhook(self, folder):
        authority = Authority(folder, "webhook")
        async with Server(self._review, server_tls(authority.server("hook", ["127.0.0.1"]))) as server:
            rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/eviction"]}
            hook = {
                "name": self.webhook,
                "clientConfig": {"url": server.url, "caBundle": encoded(authority.certificate)},
                "rules": [{**rule, "operations": ["CREATE"]}],
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.space}},
                "sideEffects": "NoneOnDryRun",
                "admissionReviewVersions": ["v1"],
                "timeoutSeconds": 30,
            }
            await self.client.create(_WEBHOOKS, {"metadata": {"name": self.space}, "webhooks": [hook]})

            async def is_called():
                await self.script.evict(next(iter(self.pods.values())), dryRun="All")
                return self._webhook_was_called

            try:
                await until(is_called)
                self.asked.clear()
                yield
            finally:
                await self.client.delete(f"{_WEBHOOKS}/{self.space}")

    async def _review(self, http_request):
        review = await http_request.json()
        request, self._webhook_was_called = review["request"], True
        # OpenKruise looks for a dry run only here, and not in the request.
        if not request["object"].get("deleteOptions", {}).get("dryRun"):
            self.asked.append(request["name"])
        raw = await self.client.find(path("Pod", self.space, request["name"]))
        response = {"uid": request["uid"], "allowed": True}
        if refusal := raw and self.refusal(decode_pod(raw)):
            response |= {"allowed": False, "status": {"code": refusal[0], "message": refusal[1]}}
        return web.json_response({**review, "request": None, "response": response})


class CloudNativePG(StandIn):
    """It has a primary on a, whose budget allows nothing, and a replica on b."""

    size = 2
    switches_over = True
    is_catching_up = False  # A new instance is Ready before the operator calls the Cluster healthy.
    primary = "pg-1"
    _ROLE = "cnpg.io/instanceRole"

    async def install(self):
        self._owner = await self.add_resource(
            "postgresql.cnpg.io/v1", "Cluster", "clusters", "pg", spec={"instances": 2}
        )
        await self._add_instance("pg-1", "primary", nodeName="a")
        await self._add_instance("pg-2", "replica", nodeName="b")
        primary = {"cnpg.io/cluster": "pg", self._ROLE: "primary"}
        await self.add_budget("pg-primary", primary, self._owner, minAvailable=1)
        await self.script.add(
            "Service", self.space, "pg-rw", spec={"selector": primary, "ports": [{"port": 1}]}
        )

    async def _add_instance(self, name, role, **spec):
        await self.add_pod(
            name, {"app": "pg", "cnpg.io/cluster": "pg", self._ROLE: role}, self._owner, **spec
        )

    async def act(self):
        if self.switches_over and self.pods[self.primary].node in self.cordoned:
            (heir,) = {"pg-1", "pg-2"} - {self.primary}
            for name, role in ((heir, "primary"), (self.primary, "replica")):
                await self.client.patch(
                    path("Pod", self.space, name), {"metadata": {"labels": {self._ROLE: role}}}
                )
            self.primary = heir
        for name in {"pg-1", "pg-2"} - self.pods.keys():
            self.is_catching_up = True
            await self._add_instance(name, "replica")
        await self.report(
            phase="Waiting for the instances to become active"
            if self.is_catching_up
            else "Cluster in healthy state",
            readyInstances=sum(pod.healthy for pod in self.pods.values()),
            currentPrimary=self.primary,
            targetPrimary=self.primary,
        )


class Longhorn(StandIn):
    """Each node has an instance manager under a closed budget, and a Pod of `web` that uses a volume."""

    size = 6
    is_rebuilding = False

    async def install(self):
        await self.add_resource("longhorn.io/v1beta2", "Volume", "volumes", "data")
        await self.add_one_on_each_node("Deployment", "web")
        self._guarded = set()

    async def act(self):
        in_use = {pod.node for pod in self.pods.values() if pod.labels.get("app") == "web"}
        for node in NODES:
            name = f"instance-manager-{node}"
            labels = {"longhorn.io/component": "instance-manager", "longhorn.io/node": node}
            if node in self._guarded and node in self.cordoned and node not in in_use:
                self._guarded.remove(node)
                self.is_rebuilding = True
                await self.delete_budget(name)
            if node not in self.cordoned and name not in self.pods:
                self._guarded.add(node)
                owner = owned_by("longhorn.io/v1beta2", "InstanceManager", name)
                await self.add_pod(name, labels, owner, nodeName=node, restartPolicy="Never")
                await self.add_budget(name, labels, minAvailable=1)
        await self.report(state="attached", robustness="degraded" if self.is_rebuilding else "healthy")


class Rook(StandIn):
    """Node a has two OSDs and the others have one each. Each node is a failure domain."""

    size = 4
    recovers = False
    draining = ""
    _HOST = "topology-location-host"

    async def install(self):
        self._owner, self.most_domains_down = owned_by("ceph.rook.io/v1", "CephCluster", "ceph"), 0
        self._homes = {str(number): node for number, node in enumerate("aabc")}
        for number, node in self._homes.items():
            labels = {"app": "rook-ceph-osd", "osd": number, self._HOST: node}
            spec, name = pod_spec(nodeSelector={HOSTNAME: node}), f"rook-ceph-osd-{number}"
            await self.script.apply(
                self.space, workload("Deployment", name, labels, spec, strategy={"type": "Recreate"})
            )
        await until(lambda: self.stage.ready()["rook-ceph-osd"] == self.size)
        await self._add_default_budget()

    async def _add_default_budget(self):
        await self.add_budget("rook-ceph-osd", {"app": "rook-ceph-osd"}, self._owner, maxUnavailable=1)

    async def act(self):
        up = {pod.labels["osd"] for pod in self.pods.values() if pod.healthy}
        down = {node for number, node in self._homes.items() if number not in up}
        self.most_domains_down = max(self.most_domains_down, len(down))
        if down and not self.draining:
            self.draining = min(down)
            for node in NODES.replace(self.draining, ""):
                await self.add_budget(
                    f"rook-ceph-osd-host-{node}", {self._HOST: node}, self._owner, maxUnavailable=0
                )
            await self.delete_budget("rook-ceph-osd")
        elif self.draining and self.recovers and not down:
            await self._add_default_budget()
            for node in NODES.replace(self.draining, ""):
                await self.delete_budget(f"rook-ceph-osd-host-{node}")
            self.draining = ""


class ECK(StandIn):
    """Its budget is open only while the health is green, and a Pod that goes makes the health yellow."""

    size = 3
    health = "green"
    _LABELS = (("elasticsearch.k8s.elastic.co/cluster-name", "es"),)

    async def install(self):
        owner = await self.add_resource(
            "elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "elasticsearches", "es"
        )
        await self.add_one_on_each_node("StatefulSet", "es-es-data", **dict(self._LABELS))
        await until(lambda: self.stage.ready()["es-es-data"] == self.size)
        await self.add_budget("es-es-default", dict(self._LABELS), owner, minAvailable=2)

    async def act(self):
        if sum(pod.healthy for pod in self.pods.values()) < self.size:
            self.health = "yellow"
        if self._status != {"health": (health := self.health)}:
            await self.change_budget("es-es-default", minAvailable=2 if health == "green" else 3)
            await self.report(health=health)


class UnknownOperator(StandIn):
    """The table does not have it. It owns a budget and reports a Ready condition, which the test sets."""

    size = 3

    async def install(self):
        self.owner = await self.add_resource("example.com/v1", "Queue", "queues", "mail")
        await self.add_one_on_each_node("StatefulSet", "mail")
        await self.add_budget("mail", {"app": "mail"}, self.owner, minAvailable=2)


class KubeVirt(StandIn):
    """One machine runs on a, with a disk that was plugged in."""

    size = 2
    webhook = "virt-launcher-eviction-interceptor.kubevirt.io"
    strategy, can_migrate = "LiveMigrate", True

    async def install(self):
        await self._add_launcher("launcher-1", nodeName="a")
        launcher = await self.client.get(path("Pod", self.space, "launcher-1"))
        owner = owned_by("v1", "Pod", "launcher-1", launcher["metadata"]["uid"])
        await self.add_pod("hp-volume", {"kubevirt.io": "hotplug-disk"}, owner, nodeName="a")
        self._has_moved = False

    async def _add_launcher(self, name, **spec):
        labels, owner = (
            {"app": "vm", "kubevirt.io": "virt-launcher"},
            owned_by("kubevirt.io/v1", "VirtualMachineInstance", "vm"),
        )
        await self.add_pod(name, labels, owner, restartPolicy="Never", **spec)

    def refusal(self, pod):
        if self._has_moved or self.strategy == "None":
            return None
        if pod.name == "hp-volume":
            return 429, "cannot evict hotplug pod: hp-volume associated with running vmi: vm"
        if not self.can_migrate:
            return 429, "VMI vm is configured with an eviction strategy but is not live-migratable"
        return 429, f'Eviction triggered evacuation of VMI "{self.space}/vm"'

    async def act(self):
        if self._has_moved or "launcher-1" not in self.asked:
            return
        if "launcher-2" not in self.pods:
            await self._add_launcher("launcher-2")
        elif self.pods["launcher-2"].healthy:
            await self.script.report(self.space, "launcher-1", "finished")
            self._has_moved = True


class Strimzi(StandIn):
    """It has five brokers, of which two are on a. It makes their Pods itself, and has no budget."""

    size = 5
    replacements_to_make = 100

    async def install(self):
        self._names = [f"kafka-{number}" for number in range(self.size)]
        for name, node in zip(self._names, "aabcc", strict=True):
            await self._add_broker(name, nodeName=node)

    async def _add_broker(self, name, **spec):
        labels = {"app": "kafka", "strimzi.io/kind": "Kafka", "strimzi.io/name": "shop-kafka"}
        await self.add_pod(name, labels, owned_by("core.strimzi.io/v1", "StrimziPodSet", "kafka"), **spec)

    async def act(self):
        for name in self._names:
            if name not in self.pods and self.replacements_to_make:
                self.replacements_to_make -= 1
                await self._add_broker(name)


class StrimziWithDrainCleaner(Strimzi):
    """It restarts at once each broker that it is asked for, so only the cockpit keeps them apart."""

    webhook = "strimzi-drain-cleaner.strimzi.io"

    def refusal(self, pod):
        return 500, "The pod will be rolled by the Strimzi Cluster Operator"

    async def act(self):
        await super().act()
        for pod in self.pods.values():
            if pod.name in self.asked and pod.node in self.cordoned:
                await self.client.delete(path("Pod", self.space, pod.name))


class OpenKruise(StandIn):
    """Its webhook enforces a PodUnavailableBudget."""

    size = 3
    webhook = "vpodeviction.kb.io"
    is_closed = False

    async def install(self):
        await self.add_one_on_each_node("Deployment", "web")

    def refusal(self, pod):
        message = (
            'podunavailablebudget.policy.kruise.io "web" is forbidden: pub unavailable allowed is negative'
        )
        return (403, message) if self.is_closed else None
