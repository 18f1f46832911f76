"""Seeded random clusters: a few nodes under a few workloads, with the rules that make a window hard."""

import random

from cockpit.kube.paths import path
from cockpit.model.objects import HOSTNAME
from tests.analysis.scripted import each, spread_rule, workload
from tests.support import until

ZONE = "topology.kubernetes.io/zone"


def container(cpu="100m", **more):
    return {"name": "app", "image": "demo:1.6.0", "resources": {"requests": {"cpu": cpu}}, **more}


def apart(labels):
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": labels}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def budget(name, **rule):
    spec = {"selector": {"matchLabels": {"app": name}}, **rule}
    return {"kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec}


def service(name, **selector):
    return {
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"selector": selector, "ports": [{"port": 80}]},
    }


def autoscaler(name, least, most):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    return {"kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}


def deployment(name, replicas, spec=None, **more):
    return workload(
        "Deployment", name, {"app": name}, {"containers": [container()], **(spec or {})}, replicas, **more
    )


class Town:
    def __init__(self, seed):
        self.seed, self.namespace, self.random = seed, f"town-{seed}", random.Random(seed)
        chance = self.random
        self.nodes = [f"n{seed}-{letter}" for letter in "abcd"[: chance.choice([2, 3, 3, 3, 4])]]
        self.manifests, self.volumes = [], []
        self.with_roles, self.features = [], set()
        names = [f"w{number}" for number in range(chance.randint(1, 4))]
        for name in names:
            self._add_workload(name)
        if chance.random() < 0.25:
            self._add_wide_deployment()
        if chance.random() < 0.5:
            self._add_daemon_set()
        self._add_work_that_ends()
        self.window = chance.sample(self.nodes, chance.randint(2, len(self.nodes)))
        self.cordoned = chance.choice(self.window) if chance.random() < 0.1 else None
        self.rules = {
            "fix": chance.random() < 0.8,
            "parallel": chance.choice([1, 1, 2, 3]),
            "allowed_outages": tuple(f"{self.namespace}/{n}" for n in names if chance.random() < 0.1),
        }

    def of_kind(self, kind):
        return {each["metadata"]["name"]: each for each in self.manifests if each["kind"] == kind}

    def _min_ready(self):
        if self.random.random() >= 0.15:
            return {}
        self.features.add("minReadySeconds")
        return {"minReadySeconds": 1}

    def _add_wide_deployment(self):
        rolling = {"rollingUpdate": {"maxUnavailable": self.random.choice([0, 2, "25%", "50%"])}}
        spec = {"containers": [container("10m")]}
        self.manifests.append(deployment("wide", 6, spec, strategy=rolling, **self._min_ready()))
        self.features.add("a wide Deployment")

    def _add_daemon_set(self):
        chance, spec = self.random, {"containers": [container()]}
        self.manifests.append(workload("DaemonSet", "agent", {"app": "agent"}, spec, **self._min_ready()))
        rules = [{"minAvailable": 1}, {"minAvailable": len(self.nodes) - 1}, {"maxUnavailable": 1}]
        served, guarded = service("agent", app="agent"), budget("agent", **chance.choice(rules))
        if added := chance.choice([[], [served], [guarded], [served, guarded]]):
            self.manifests += added
            self.features.add("a DaemonSet that serves")

    def _add_work_that_ends(self):
        """These Pods request nothing, so the moment at which they end changes no other Pod's room."""
        chance, spec = self.random, {"containers": [container("0")], "restartPolicy": "Never"}
        if chance.random() < 0.3:
            template = {"metadata": {"labels": {"app": "job"}}, "spec": spec}
            job = {"template": template, "backoffLimit": chance.choice([0, 0, 6])}
            self.manifests.append({"kind": "Job", "metadata": {"name": "job"}, "spec": job})
        if chance.random() < 0.25:
            owner = {"apiVersion": "example.com/v1", "kind": "Workflow", "name": "step", "uid": "step"}
            metadata = {"name": "step", "labels": {"app": "step"}}
            metadata["ownerReferences"] = [owner | {"controller": True}]
            self.manifests.append({"kind": "Pod", "metadata": metadata, "spec": spec})

    def _add_workload(self, name):
        chance, labels = self.random, {"app": name}
        is_set = chance.random() < 0.45
        replicas = chance.choice([2, 3, 3, 3, 5] if is_set else [1, 1, 2, 2, 3, 3, 4])
        spec = {"containers": [container(chance.choice(["100m", "100m", "100m", "400m", "900m", "1500m"]))]}
        rule = chance.choice(["none", "none", "apart", "spread", "zones", "port", "zone"])
        if rule in ("apart", "port"):
            replicas = min(replicas, len(self.nodes))
        if rule == "apart":
            spec["affinity"] = apart(labels)
        elif rule == "port":
            spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8000 + int(name[1:])}]
        elif rule == "zone":
            spec["nodeSelector"] = {ZONE: "a"}
        elif rule != "none":
            policy = chance.choice(["Honor", "Ignore"])
            key = HOSTNAME if rule == "spread" else ZONE
            spec["topologySpreadConstraints"] = [spread_rule(labels, key, nodeTaintsPolicy=policy)]
        if is_set:
            self._add_stateful_set(name, replicas, spec, pinned=rule == "none")
        else:
            strategy = {"type": "Recreate" if chance.random() < 0.1 else "RollingUpdate"}
            self.manifests.append(deployment(name, replicas, spec, strategy=strategy, **self._min_ready()))
            if chance.random() < 0.5:
                self.manifests.append(service(name, app=name))
            if chance.random() < 0.25:
                self.manifests.append(autoscaler(name, replicas, replicas + chance.choice([0, 3])))
        rules = [{"maxUnavailable": 1}] * 6 + [{"minAvailable": 1}] * 6 + [{"minAvailable": "50%"}] * 4
        rules += [{"minAvailable": replicas}, {"minAvailable": replicas}, {"maxUnavailable": 0}]
        if chance.random() < 0.6:
            self.manifests.append(budget(name, **chance.choice(rules)))

    def _add_stateful_set(self, name, replicas, spec, pinned):
        more = {"podManagementPolicy": self.random.choice(["OrderedReady", "Parallel"]), **self._min_ready()}
        if replicas >= 3:
            self.features |= {"a majority", "a pinned majority"} if pinned else {"a majority"}
        if self.random.random() < 0.6:
            self.with_roles.append(name)
            self.manifests.append(service(name, app=name, role="primary"))
            if self.random.random() < 0.5:
                self.manifests.append(service(f"{name}-ro", app=name, role="replica"))
        if pinned:
            claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
            more["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
            self.volumes += [(f"data-{name}-{n}", self.nodes[n % len(self.nodes)]) for n in range(replicas)]
        self.manifests.append(workload("StatefulSet", name, {"app": name}, spec, replicas, **more))

    async def build(self, stage):
        script = stage.script
        await script.namespace(self.namespace)
        await each(script.node(name, {ZONE: "ab"[n % 2]}, {"cpu": "4"}) for n, name in enumerate(self.nodes))
        await each(self._add_volume(script, claim, node) for claim, node in self.volumes)
        await each(script.apply(self.namespace, manifest) for manifest in self.manifests)
        await settled(stage, self.namespace)
        if self.cordoned:
            await script.cordon(self.cordoned)

    async def _add_volume(self, script, claim, node):
        name, modes = f"{self.namespace}-{claim}", {"accessModes": ["ReadWriteOnce"]}
        term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]}
        volume = {
            "capacity": {"storage": "1Gi"},
            "local": {"path": "/data"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        }
        await script.add("PersistentVolume", None, name, spec=volume | modes)
        wanted = {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
        await script.add("PersistentVolumeClaim", self.namespace, claim, spec=wanted | modes)
        await script.bound(self.namespace, claim)


async def settled(stage, namespace):
    """The Pods are at rest, and the statuses of workloads and budgets say what the Pods do."""

    async def agreed():
        ready = stage.ready()
        for kind, key in (
            ("Deployment", "readyReplicas"),
            ("StatefulSet", "readyReplicas"),
            ("PodDisruptionBudget", "currentHealthy"),
        ):
            for raw in await stage.client.list(path(kind, namespace)):
                status, name = raw.get("status", {}), raw["metadata"]["name"]
                if any(each.get("reason") == "SyncFailed" for each in status.get("conditions") or []):
                    continue  # Kubernetes cannot work out a share of a DaemonSet.
                if (
                    status.get("observedGeneration") != raw["metadata"]["generation"]
                    or status.get(key, 0) != ready[name]
                ):
                    return False
        return True

    await stage.at_rest()
    await until(agreed)
