"""Random workloads that mix all that decides an evicted Pod's fate, for test_replacements.py.

Each case has a namespace, node labels, host ports and a resource of its own, so all share five nodes.
"""

import random

from cockpit.kube.paths import path
from cockpit.model.objects import HOSTNAME
from tests.analysis.scripted import pod_spec, spread_rule, workload

DRAINED, OTHERS = "n0", ["n1", "n2", "n3", "n4"]
ZONE_LABEL = "topology.kubernetes.io/zone"
ZONES = {"n0": "a", "n1": "a", "n2": "b", "n3": "b", "n4": "c"}
PRIORITIES = {"low": (-10, None), "high": (100, None), "polite": (100, "Never")}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
CLOSED = "example.com/closed"  # a namespace with this label is refused new Pods by a policy
ON_DISRUPTION = {"onPodConditions": [{"type": "DisruptionTarget"}]}


class Pool:
    def __init__(self, seed):
        self.seed, self._random = seed, random.Random(seed)
        self.pick = self._random.choice
        self.name, self.next_door = f"case-{seed}", f"case-{seed}-next-door"
        self.rack, self.resource = f"example.com/rack-{seed}", f"example.com/r-{seed}"
        self.racks = {node: self.pick("xxyz") for node in ZONES}
        self.room = {node: self.pick("022346") for node in OTHERS} | {DRAINED: "6"}
        self.has_next_door = self.chance(0.15)
        self.owners, self._volumes = [], 0

    def chance(self, share):
        return self._random.random() < share

    def _term(self, apps):
        term = {"topologyKey": self.pick([HOSTNAME, self.rack, self.rack])}
        term["labelSelector"] = {"matchLabels": {"app": self.pick(apps), "case": self.name}}
        if self.has_next_door:
            scopes = [{"namespaceSelector": {"matchLabels": {"of": self.name}}}, {"namespaceSelector": {}}]
            term |= self.pick([*scopes, {"namespaces": [self.next_door]}])
        return {REQUIRED: [term]}

    def _spec(self, size, priorities, ports=0.2):
        container = {"name": "app", "image": "demo", "resources": {"limits": {self.resource: size}}}
        if self.chance(ports):
            address = self.pick([None, None, "127.0.0.2", "127.0.0.3"])
            port = {"containerPort": 80, "hostPort": 10_000 + self.seed, "hostIP": address}
            container["ports"] = [port | {"protocol": self.pick(["TCP", "TCP", "TCP", "UDP"])}]
        return pod_spec(containers=[container], priorityClassName=self.pick(priorities), affinity={})

    async def _claim(self, script, name, users=1):
        """A bound claim on a volume that is tied to nodes in one of the ways that clusters use."""
        self._volumes += 1
        volume, labels = f"{self.name}-{self._volumes}", {}
        modes = [self.pick(["ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"])]
        if users > 1 and modes == ["ReadWriteOncePod"]:  # the scheduler would never have let both run
            modes = ["ReadWriteOnce"]
        size = {"storage": "1Gi"}
        spec = {"accessModes": modes, "capacity": size, "nfs": {"server": "192.0.2.1", "path": "/"}}
        key, value = self.pick(
            [(HOSTNAME, DRAINED), (self.rack, self.racks[DRAINED]), (ZONE_LABEL, ""), ("", "")]
        )
        if key == ZONE_LABEL:
            labels[key] = self.pick(["a", "a__b"])
        elif key:
            term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        await script.add("PersistentVolume", None, volume, metadata={"labels": labels}, spec=spec)
        claim = {"accessModes": modes, "volumeName": volume, "resources": {"requests": size}}
        await script.add("PersistentVolumeClaim", self.name, name, spec=claim)
        return {"name": "data", "persistentVolumeClaim": {"claimName": name}}

    async def build(self, script):
        await script.namespace(self.name)
        if self.has_next_door:
            await script.namespace(self.next_door)
            await script.client.patch(
                path("Namespace", None, self.next_door), {"metadata": {"labels": {"of": self.name}}}
            )
        for number in range(self.pick(range(1, 6))):
            await self._resident(script, f"old-{number}")
        for app in self.pick(["x", "x", "xy"]):
            await self._mover(script, app)
        if self.chance(0.15):  # Pending until the Pod that it avoids has left
            spec = self._spec(self.pick("12"), [None, None, "high"], ports=0)
            spec["affinity"] = {"podAntiAffinity": self._term("x")}
            spec["nodeSelector"] = {self.rack: self.racks[DRAINED]}
            await script.pod(self.name, "waiting", {"app": "w", "case": self.name}, spec)

    async def _resident(self, script, name):
        spec = self._spec(self.pick("0112"), [None, None, "low", "low", "high"]) | {
            "nodeName": self.pick(OTHERS)
        }
        if self.chance(0.08):
            spec["affinity"] = {"podAntiAffinity": self._term("xy")}
        namespace = self.next_door if self.has_next_door and self.chance(0.5) else self.name
        await script.pod(namespace, name, {"app": self.pick("zzw"), "case": self.name}, spec)
        # Distinct, since the scheduler spares the older of two equal victims.
        status = {"phase": "Running", "startTime": f"2020-01-01T00:00:0{name[-1]}Z"}
        # It has been resized down, and still holds more. Before 1.33 no kubelet would report that.
        if self.chance(0.1) and await script.minor_version() >= 33:
            held = {"name": "app", "image": "demo", "imageID": "", "ready": True, "restartCount": 0}
            status["containerStatuses"] = [held | {"resources": {"requests": {self.resource: "3"}}}]
        await script.client.patch(path("Pod", namespace, name, "status"), {"status": status})

    def _template(self, labels):
        spec = self._spec(self.pick("011223"), [None, None, None, "high", "high", "polite"])
        if self.chance(0.2):
            spec["affinity"]["podAffinity"] = self._term("zzzwxy")
        if self.chance(0.2):
            spec["affinity"]["podAntiAffinity"] = self._term("zwxx")
        if self.chance(0.15):
            policy = self.pick(["Honor", "Ignore"])
            spec["topologySpreadConstraints"] = [spread_rule(labels, self.rack, nodeTaintsPolicy=policy)]
        if self.chance(0.1):
            spec["nodeSelector"] = {self.rack: self.pick("xy")}
        if self.chance(0.05):
            spec["tolerations"] = [{"operator": "Exists"}]
        return spec

    async def _mover(self, script, app):
        kind, labels = (
            self.pick(["ReplicaSet"] * 4 + ["StatefulSet"] * 2 + ["Job"]),
            {"app": app, "case": self.name},
        )
        template, more = self._template(labels), {}
        nodes = self.pick([[DRAINED], [DRAINED], [DRAINED, DRAINED], [self.pick(OTHERS), DRAINED]])
        own_claims = kind == "StatefulSet" and self.chance(0.7)
        if not own_claims and self.chance(0.15):
            template["volumes"] = [await self._claim(script, f"shared-{app}", len(nodes))]
        if kind == "Job":
            template["restartPolicy"] = "Never"
        for index, node in enumerate(nodes):
            name, spec = f"{app}-{index}", template | {"nodeName": node}
            if own_claims:
                spec["volumes"] = [await self._claim(script, f"data-{name}")]
            if self.chance(0.1):  # resized in place, or older than its template
                spec["containers"] = [spec["containers"][0] | {"resources": {"limits": {self.resource: "0"}}}]
            own = {"statefulset.kubernetes.io/pod-name": name} if kind == "StatefulSet" else {}
            await script.pod(self.name, name, labels | own, spec, "ready")
        if self.chance(0.04):
            template = template | {"schedulingGates": [{"name": "example.com/later"}]}
        if kind == "StatefulSet":
            policy = self.pick(["OrderedReady", "Parallel"])
            more = {"updateStrategy": {"type": "OnDelete"}, "podManagementPolicy": policy}
        if own_claims:
            claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
            more["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
        owner = workload(kind, app, labels, template, len(nodes), **more)
        self.owners.append(self._as_job(owner) if kind == "Job" else owner)

    def _as_job(self, owner):
        spec, count = owner["spec"], owner["spec"].pop("replicas")
        spec |= {"manualSelector": True, "parallelism": count, "completions": count}
        spec["backoffLimit"] = self.pick([0, 1, 6])
        if action := self.pick([None, None, "Ignore", "FailJob", "Count"]):
            spec["podFailurePolicy"] = {"rules": [{"action": action, **ON_DISRUPTION}]}
        return owner | {"apiVersion": "batch/v1"}

    async def restrict(self, script):
        """Rules that came after the Pods did."""
        if self.chance(0.15):
            limits = [{"pods": self.pick("3456")}, {f"requests.{self.resource}": self.pick("3579")}]
            quota = {"hard": self.pick([*limits, *limits, {"requests.memory": "1Gi"}])}
            if self.chance(0.3):
                scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}
                quota["scopeSelector"] = {"matchExpressions": [scope]}
            await script.add("ResourceQuota", self.name, "quota", spec=quota)
        if self.chance(0.1):
            limit = self.pick([{"default": {"memory": "8Mi"}}, {"default": {"memory": "1Ti"}}])
            limit = self.pick([limit | {"type": "Container"}, {"type": "Pod", "max": {"memory": "1Gi"}}])
            await script.add("LimitRange", self.name, "limits", spec={"limits": [limit]})
        if self.chance(0.04):
            labels = self.pick([{CLOSED: "yes"}, {"pod-security.kubernetes.io/enforce": "restricted"}])
            await script.client.patch(path("Namespace", None, self.name), {"metadata": {"labels": labels}})
