"""An outside observer of a window. It knows the town's manifests, and none of the product's rules."""

import math
import time
from collections import namedtuple

# `subject` is the name of a workload, or of a Service. For a pace, `missing` of its siblings had no node.
Seen = namedtuple("Seen", "harm subject node missing", defaults=("", 0))

DOWN, MINORITY, EMPTY, BUDGET = "went down", "lost its majority", "had no endpoint", "broke its budget"
HASTY = "lost a Pod beyond its pace, while a sibling was on its way"
SHORT = "lost a Pod beyond its pace, while siblings had no node"
PRIMARY_FIRST, CUT_SHORT = "lost its primary before a replica on that node", "was cut short"
LEADERLESS = "had no primary yet when the work began"


def _number(amount, of, rounded):
    return rounded(int(amount[:-1]) * of / 100) if isinstance(amount, str) else amount


class Promise:
    """What the manifests of one workload ask for."""

    def __init__(self, manifest, budget, nodes):
        spec, self.kind = manifest["spec"], manifest["kind"]
        size = spec.get("replicas", nodes)
        self.min_ready = spec.get("minReadySeconds", 0)
        self.budget = self.majority = 0
        if budget and "minAvailable" in budget:
            self.budget = _number(budget["minAvailable"], size, math.ceil)
        elif budget:
            self.budget = size - _number(budget["maxUnavailable"], size, math.ceil)
        strategy = spec.get("strategy") or spec.get("updateStrategy") or {}
        if self.kind == "StatefulSet":
            self.at_once = 1
            if size >= 3:
                self.majority = min(size // 2 + 1, self.budget if budget else size)
        elif budget or strategy.get("type") == "Recreate":
            self.at_once = math.inf
        else:
            default = "25%" if self.kind == "Deployment" else 1
            allowed = strategy.get("rollingUpdate", {}).get("maxUnavailable", default)
            self.at_once = max(1, _number(allowed, size, math.floor))


class Witness:
    """Call `see` with all the Pods, by UID, after each change of one."""

    def __init__(self, town, pods):
        budgets = {name: each["spec"] for name, each in town.of_kind("PodDisruptionBudget").items()}
        self._selectors = {name: each["spec"]["selector"] for name, each in town.of_kind("Service").items()}
        daemons = town.of_kind("DaemonSet")
        workloads = town.of_kind("Deployment") | town.of_kind("StatefulSet")
        workloads |= {name: daemons[name] for name in daemons if name in budgets or name in self._selectors}
        self.promises = {
            name: Promise(manifest, budgets.get(name), len(town.nodes))
            for name, manifest in workloads.items()
        }
        self._pods, self._turned_down, self.seen = dict(pods), set(), set()
        self._at_first = {name: len(self._ready({"app": name})) for name in self.promises}
        self._served = [name for name, labels in self._selectors.items() if self._ready(labels)]

    def see(self, pods):
        before, self._pods = self._pods, dict(pods)
        self._turned_down |= {uid for uid, pod in pods.items() if pod.message and not pod.node}
        for uid, old in before.items():
            new = pods.get(uid)
            if old.spec.never_restarts and old.active and (new is None or new.terminating):
                self.seen.add(Seen(CUT_SHORT, old.labels["app"]))
            if old.healthy and not (new and new.healthy) and old.labels["app"] in self.promises:
                self._see_loss(old)
        self.seen |= {Seen(EMPTY, name) for name in self._served if not self._ready(self._selectors[name])}

    def see_work_begin(self):
        for name, labels in self._selectors.items():
            if labels.get("role") == "primary" and self._ready({"app": name}) and not self._ready(labels):
                self.seen.add(Seen(LEADERLESS, name))

    def _ready(self, labels):
        return [pod for pod in self._pods.values() if pod.healthy and labels.items() <= pod.labels.items()]

    def _see_loss(self, lost):
        name = lost.labels["app"]
        promise, at_first, ready = self.promises[name], self._at_first[name], self._ready({"app": name})
        for harm, least in ((DOWN, 1), (MINORITY, promise.majority), (BUDGET, min(promise.budget, at_first))):
            if len(ready) < least <= at_first:
                self.seen.add(Seen(harm, name))
        others = [pod for pod in self._pods.values() if pod.labels["app"] == name and pod.uid != lost.uid]
        if lost.labels.get("role") == "primary" and any(p.active and p.node == lost.node for p in others):
            self.seen.add(Seen(PRIMARY_FIRST, name))
        available = {pod.uid for pod in ready if pod.readiness_since + promise.min_ready <= time.time()}
        if at_first - len(available) <= promise.at_once:
            return
        placed = [pod for pod in others if pod.node and pod.uid not in available | self._turned_down]
        if any(pod.active or promise.kind == "StatefulSet" for pod in placed):
            self.seen.add(Seen(HASTY, name))
        else:
            self.seen.add(Seen(SHORT, name, lost.node, at_first - len(available) - 1))
