"""The lab's healthy manifest as a cluster to audit, for tests to spoil."""

import copy
from importlib.resources import files

import yaml

from cockpit.analysis.audit import audit
from cockpit.analysis.hpa.inputs import hpa_inputs
from cockpit.decode.by_kind import DECODERS
from cockpit.model.autoscaler import ControllerSettings, Reading, Sample
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.live_state import LiveState
from cockpit.model.objects import HOSTNAME
from cockpit.model.text import utc

HPA, PDB = "HorizontalPodAutoscaler", "PodDisruptionBudget"
NOW, LONG_AGO = 1_000_000, utc(1000)


def ready(status="True", since=LONG_AGO):
    return [{"type": "Ready", "status": status, "lastTransitionTime": since}]


class Shop:
    """The lab's objects as the server would hold them, ready to be edited."""

    def __init__(self):
        self.objects = list(yaml.safe_load_all((files("scenarios") / "manifests/shop.yaml").read_text()))[1:]
        self.deployment, self.service, self.hpa, self.pdb = self.objects
        self.deployment["spec"]["replicas"] = 2
        self.pdb["spec"]["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
        self.spec = self.deployment["spec"]["template"]["spec"]
        self.container = self.spec["containers"][0]
        self.target = self.hpa["spec"]["metrics"][0]["resource"]["target"]
        self.nodes = {"control": {"taints": [{"key": "control", "effect": "NoSchedule"}]}, "a": {}, "b": {}}
        self.hosts = ["a", "b"]
        self.pods = {}  # by number: what differs from a Pod that has long been Ready
        self.node_readiness, self.warnings, self.zones = {}, {}, {}
        self.load, self.reading = 25, None  # each Pod's millicores, or another answer of the metrics API

    def twin(self, raw, **metadata):
        self.objects.append(twin := copy.deepcopy(raw))
        twin["metadata"].update({"name": "twin", **metadata})
        return twin

    def zone_label(self, node):
        return {"topology.kubernetes.io/zone": self.zones[node]} if node in self.zones else {}

    def findings(self, target=None, unseen=(), **settings):
        kind = self.deployment["kind"]
        owner = {"apiVersion": "apps/v1", "kind": kind, "name": "web", "uid": f"{kind}/web"}
        metadata = {
            "namespace": "shop",
            "ownerReferences": [owner | {"controller": True}],
        }
        pods = [
            {
                "kind": "Pod",
                "metadata": {**metadata, "name": f"web-{n}", "labels": {"app": "web", "index": str(n)}}
                | self.pods.get(n, {}).get("metadata", {}),
                "spec": {**self.spec, "nodeName": host} | self.pods.get(n, {}).get("spec", {}),
                "status": {"phase": "Running", "startTime": LONG_AGO, "conditions": ready()}
                | self.pods.get(n, {}).get("status", {}),
            }
            for n, host in enumerate(self.hosts)
        ]
        room = {"allocatable": {"cpu": "4", "pods": "110"}}
        nodes = [
            {
                "kind": "Node",
                "metadata": {"name": name, "labels": {HOSTNAME: name} | self.zone_label(name)},
                "spec": spec,
                "status": room | {"conditions": ready(self.node_readiness.get(name, "True"))},
            }
            for name, spec in self.nodes.items()
        ]

        def records(kind):
            chosen = [
                raw for raw in self.objects + pods + nodes if raw["kind"] == kind and kind not in unseen
            ]
            for raw in chosen:
                raw["metadata"]["uid"] = f"{kind}/{raw['metadata']['name']}"
            return tuple(map(DECODERS[kind], chosen))

        kinds = ("Node", "Pod", "Deployment", PDB, HPA, "Service", "StatefulSet", "PersistentVolumeClaim")
        unread = {kind: Unread(kind.lower()) for kind in unseen}
        cluster = Cluster.of((item for kind in kinds for item in records(kind)), unread)
        flags = ControllerSettings(**settings)
        reading = self.reading or Reading({pod.name: Sample(self.load, NOW, 15) for pod in cluster.pods})
        hpas = (
            hpa_inputs(cluster, a, {a.metrics[0].key: reading}, flags, 0, "") for a in cluster.autoscalers
        )
        return audit(
            cluster,
            flags,
            target and target.namespace,
            target,
            LiveState(NOW, hpas=tuple(hpas), warnings=self.warnings),
        )
