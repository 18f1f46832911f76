"""Rollout forecasts beside what the real controllers and scheduler then do. The test plays the kubelets."""

import os
import random
import shlex
import time
from collections import Counter
from contextlib import suppress

import pytest

from cockpit.analysis.rollout_forecast.result import RolloutVerdict
from cockpit.decode.pods import pod as decode_pod
from cockpit.decode.workloads import workload as decode_workload
from cockpit.engine.live import LiveEngine
from cockpit.kinds import kind_of
from cockpit.kube.paths import path
from cockpit.model.action import Verb
from cockpit.model.errors import ApiError
from cockpit.model.objects import HOSTNAME
from cockpit.model.workload import Ref
from tests.analysis.scripted import Script, each, spread_rule, start_scripted_lab, workload
from tests.rest import awaits_scheduler, is_observed, scheduler_turns_down_again
from tests.support import LONGEST_WAIT, connection_to, kubectl, until
from tests.window.towns import ZONE, apart, container

CASES = int(os.environ.get("COCKPIT_ROLLOUTS") or (300 if os.environ.get("COCKPIT_LONG") else 24))
FIRST_SEED = int(os.environ.get("COCKPIT_SEED") or 0)
AT_ONCE, ATTEMPTS = 6, 10
LABELS = {"app": "web"}


class Case:
    """One workload on nodes of its own."""

    def __init__(self, seed, attempt, lab, script):
        self.seed, self.lab, self.script, self.client = seed, lab, script, script.client
        self.space = f"roll-{seed}-{attempt}"
        chance = self.random = random.Random(seed)
        self.nodes = [f"n{seed}-{attempt}{letter}" for letter in "abcd"[: chance.randint(2, 4)]]
        self.kind = chance.choice(["Deployment"] * 4 + ["StatefulSet", "DaemonSet"])
        self.replicas = (
            len(self.nodes) if self.kind == "DaemonSet" else chance.choice([1, 2, 2, 3, 4, 5, 6, 10])
        )
        self.ref, self.lockstep = Ref(self.kind, self.space, "web"), chance.random() < 0.6
        self.rule = chance.choice(
            ["none", "apart", "apart", "port", "spread", "zones", "tight", "tight", "volume"]
        )
        self.spec = self._spec()
        self.quota = chance.choice([None, None, None, 0, 1, 2])
        self.cordons = self.kind != "DaemonSet" and chance.random() < 0.15
        self.fewest = self.most = self.waves = 0

    @property
    def has_exceeded_its_quota(self):
        """If Kubernetes recounts the Pods just as one is admitted, it lets in one too many."""
        return self.quota is not None and self.most > self.replicas + self.quota

    def _spec(self):
        spec, nodes = {"containers": [container()], "nodeSelector": {"pool": self.space}}, len(self.nodes)
        if self.rule in ("apart", "port") and self.kind != "DaemonSet":
            self.replicas = self.random.choice([nodes, nodes, nodes - 1])
        if self.rule == "apart":
            spec["affinity"] = apart(LABELS)
        elif self.rule == "port":
            spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8000}]
        elif self.rule == "tight":
            spec["containers"] = [container(f"{4000 // -(-self.replicas // nodes)}m")]
        elif self.rule == "volume" and self.kind == "Deployment":
            self.replicas, spec["volumes"] = (
                1,
                [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
            )
        elif self.rule in ("spread", "zones") and self.kind != "DaemonSet":
            keys = {"matchLabelKeys": ["pod-template-hash"]} if self.random.random() < 0.5 else {}
            spec["topologySpreadConstraints"] = [
                spread_rule(LABELS, HOSTNAME if self.rule == "spread" else ZONE, **keys)
            ]
        return spec

    def _strategy(self):
        pick = self.random.choice
        if self.kind != "Deployment" and self.random.random() < 0.1:
            return {"updateStrategy": {"type": "OnDelete"}}
        if self.kind == "StatefulSet":
            rolling = {"partition": pick([0, 0, self.replicas // 2])}
            return {
                "updateStrategy": {"rollingUpdate": rolling},
                "podManagementPolicy": pick(["OrderedReady", "Parallel"]),
            }
        if self.kind == "DaemonSet":
            surge, unavailable = pick([(0, 1), (0, "50%"), (1, 0), ("50%", 0)])
            return {"updateStrategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}
        if self.random.random() < 0.3:
            return pick([{}, {}, {"strategy": {"type": "Recreate"}}])
        surge, unavailable = pick(
            [(1, 0), (0, 1), (2, 1), ("50%", "10%"), (0, "10%"), ("100%", 0), (1, "50%"), ("10%", 3)]
        )
        return {"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}

    async def build(self):
        script, space = self.script, self.space
        await script.namespace(space)
        await each(
            script.node(name, {"pool": space, ZONE: "ab"[n % 2]}, {"cpu": "4"})
            for n, name in enumerate(self.nodes)
        )
        if "volumes" in self.spec:
            common = {"accessModes": [self.random.choice(["ReadWriteOnce", "ReadWriteOncePod"])]}
            term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": self.nodes[:1]}]}
            volume = {
                "capacity": {"storage": "1Gi"},
                "local": {"path": "/data"},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
            }
            await script.add("PersistentVolume", None, space, spec=volume | common)
            claim = {"volumeName": space, "resources": {"requests": {"storage": "1Gi"}}}
            await script.add("PersistentVolumeClaim", space, "data", spec=claim | common)
            await script.bound(space, "data")
        await script.apply(
            space, workload(self.kind, "web", LABELS, self.spec, self.replicas, **self._strategy())
        )
        assert await self.play(lockstep=False), f"seed {self.seed} does not start"
        if self.quota is not None:
            await script.add(
                "ResourceQuota", space, "pods", spec={"hard": {"pods": self.replicas + self.quota}}
            )
            await until(self._quota_is_counted)
        if self.cordons:
            await script.cordon(self.nodes[0])

    async def _quota_is_counted(self):
        return "used" in (await self.client.get(path("ResourceQuota", self.space, "pods")))["status"]

    async def pods(self):
        return [decode_pod(raw) for raw in await self.client.list(path("Pod", self.space))]

    async def is_complete(self):
        found = decode_workload(self.kind, await self.client.get(path(self.kind, self.space, "web")))
        return (
            found.observed
            and found.replicas == found.existing == self.replicas
            and kind_of(found).is_available(found)
        )

    async def play(self, lockstep):
        """Plays the kubelets until nothing more can happen, and returns whether the rollout is complete.

        In lockstep, Pods start only once all else is at rest, and then together. Otherwise at random.
        """
        self.waves, self.fewest, self.most = 0, self.replicas, 0

        async def has_ended():
            pods = await self.pods()
            self.fewest = min(self.fewest, sum(pod.healthy for pod in pods))
            leaving = [pod for pod in pods if pod.terminating]
            starting = [pod for pod in pods if pod.active and pod.node and not pod.ready]
            at_rest = not leaving and (lockstep or not starting) and await self._is_at_rest(pods)
            if at_rest:
                self.most = max(self.most, sum(pod.active for pod in pods))
                if not starting:
                    return True
            if not lockstep:
                leaving, starting = (
                    [pod for pod in some if self.random.random() < 0.5] for some in (leaving, starting)
                )
            elif not at_rest:
                starting = []
            self.waves += bool(starting)
            with suppress(ApiError):  # it may be gone by now
                for pod in leaving:
                    await self.client.delete(
                        path("Pod", self.space, pod.name),
                        {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}},
                    )
                await each(self.script.report(self.space, pod.name, "ready") for pod in starting)
            return False

        await until(has_ended, 5 * LONGEST_WAIT)
        return await self.is_complete()

    async def _is_at_rest(self, pods):
        """True if the controllers and the scheduler, asked anew, leave these Pods as they are."""
        if any(not pod.node and not pod.message for pod in pods) or not await self._quota_counts(pods):
            return False
        sizes = await self._sizes_of_replica_sets_at_rest(pods)
        if sizes is None or not await self._controller_looks_again(pods):
            return False
        if await self._sizes_of_replica_sets_at_rest(pods) != sizes:
            return False
        listed = await self.client.list(path("Pod", self.space))
        if list(map(decode_pod, listed)) != pods:
            return False
        return await scheduler_turns_down_again(self.lab, self.client, list(filter(awaits_scheduler, listed)))

    async def _quota_counts(self, pods):
        url = path("ResourceQuota", self.space, "pods")
        quota = await self.client.find(url)
        if quota is None or int(quota["status"]["used"]["pods"]) == len(pods):
            return True
        # A count that lost a race stays wrong for five minutes, unless one of the quota's limits changes.
        await self.client.patch(url, {"spec": {"hard": {"secrets": quota["metadata"]["resourceVersion"]}}})
        return False

    async def _sizes_of_replica_sets_at_rest(self, pods):
        """None until each has counted its Pods, and has all that it wants or all that the quota allows."""
        quota, sizes = await self.client.find(path("ResourceQuota", self.space, "pods")), {}
        is_full = quota is not None and len(pods) >= int(quota["spec"]["hard"]["pods"])
        for raw in await self.client.list(path("ReplicaSet", self.space)):
            name, status = raw["metadata"]["name"], raw["status"]
            sizes[name], own = raw["spec"]["replicas"], [pod for pod in pods if pod.owner.name == name]
            if len(own) < sizes[name] and not is_full:
                # After refusals by a quota, it may wait 16 minutes. Any write makes it try at once.
                note = {"metadata": {"annotations": {"test/nudged": str(time.time())}}}
                await self.client.patch(path("ReplicaSet", self.space, name), note)
                return None
            counted = status["replicas"], status.get("availableReplicas", 0)
            if len(own) > sizes[name] or counted != (len(own), sum(pod.healthy for pod in own)):
                return None
        return sizes

    async def _controller_looks_again(self, pods):
        """Has the workload's controller look at the Pods, and is true if it counted them as they are.

        Any change to the spec makes it look and report the new generation, even while it backs off.
        """
        url = path(self.kind, self.space, "web")
        await self.script.controllers_caught_up()
        limit = (await self.client.get(url))["spec"]["revisionHistoryLimit"]
        await self.client.patch(url, {"spec": {"revisionHistoryLimit": limit + 1}})

        async def observed():
            raw = await self.client.get(url)
            return is_observed(raw) and raw["status"]

        status = await until(observed)
        if self.kind != "Deployment":
            return True
        # A Deployment's controller sees the Pods only through its ReplicaSets, and may lag behind those.
        counted = status.get("replicas", 0), status.get("availableReplicas", 0)
        return counted == (len(pods), sum(pod.healthy for pod in pods))

    async def clear(self):
        await self.client.delete(path(self.kind, self.space, "web"))
        await self.client.delete(path("Pod", self.space), {"gracePeriodSeconds": 0})
        await each(self.client.delete(path("Node", None, name)) for name in self.nodes)


async def judge(case, engine, lab, tally):
    """Returns the faults, or None if Kubernetes exceeded the quota and the case must be played again."""
    await case.build()
    plan = await engine.with_forecast(
        await engine.bare_plan(Verb.SET_IMAGE, case.ref, image="demo:1.6.1"), None
    )
    said = plan.forecast
    await plan.run(lambda _: None)
    completed = await case.play(case.lockstep)
    faults = []
    if said.verdict is not RolloutVerdict.UNKNOWN and completed != (said.verdict is RolloutVerdict.COMPLETES):
        faults.append("it completed" if completed else "it got stuck")
    if case.has_exceeded_its_quota and not faults and case.fewest >= said.min_ready:
        tally["played again"] += 1
        await case.clear()
        return None
    tally.update([str(said.verdict), case.kind])
    exact = case.lockstep and said.verdict is not RolloutVerdict.UNKNOWN
    if case.fewest < said.min_ready or case.most > said.max_pods:
        faults.append("it left the bounds")
    if exact and not said.waves[0] <= case.waves <= said.waves[1]:
        faults.append("it took another number of waves")
    tally["in lockstep"] += exact
    tally["bounds reached"] += exact and (case.fewest, case.most) == (said.min_ready, said.max_pods)
    real = f"{case.fewest} Ready, {case.most} Pods, {case.waves} waves"
    if said.cure and not completed:
        tally["cured"] += 1
        await kubectl(lab, "-n", case.space, *shlex.split(plan.cure_command)[-4:])
        if not await case.play(lockstep=False) or case.fewest < min(said.cure.min_ready, said.min_ready):
            faults.append(f"{said.cure} did not cure it")
    await case.clear()
    told = f"{said.verdict}, {said.min_ready} Ready, {said.max_pods} Pods, {said.waves} waves"
    return [f"seed {case.seed}: {fault}: {real}, but said {told}" for fault in faults]


@pytest.mark.cluster
async def test_rollouts_go_as_forecast():
    tally = Counter()
    with start_scripted_lab() as lab:
        async with connection_to(lab) as connection, LiveEngine(connection) as engine:

            async def one(seed):
                for attempt in range(ATTEMPTS):
                    case = Case(seed, attempt, lab, Script(connection.client))
                    if (faults := await judge(case, engine, lab, tally)) is not None:
                        print(time.strftime("%X"), seed, dict(tally), *faults, flush=True)
                        return faults
                return [f"seed {seed}: it exceeded its quota in each of {ATTEMPTS} attempts"]

            results = await each(map(one, range(FIRST_SEED, FIRST_SEED + CASES)), AT_ONCE)
    assert [fault for faults in results for fault in faults] == []
    assert min(tally[kind] for kind in ("completes", "stuck", "cured")) > 0
    assert tally["unknown"] <= CASES // 10
