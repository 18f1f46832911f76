"""A scripted cluster on which windows run: the test plays the kubelets, and watches every Pod."""

import asyncio
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

from cockpit.actions.maintenance.gate import Gate
from cockpit.decode.pods import pod as decode_pod
from cockpit.engine.live import LiveEngine
from cockpit.engine.maintenance import Maintenance
from cockpit.kube.paths import path
from cockpit.kube.watch import Deleted, Relisted, Updated, follow
from cockpit.model.errors import ApiError
from cockpit.model.window import WindowOptions, WindowRules
from cockpit.system.tasks import background
from tests.analysis.scripted import Script, each
from tests.rest import is_at_rest
from tests.support import LONGEST_WAIT, connection_to, until

START_SECONDS, STOP_SECONDS = 0.15, 0.1
SLOW_STOP_SECONDS = 1.2  # longer than a refused eviction waits, so that other workloads take turns meanwhile
OWNERS = ("Deployment", "StatefulSet", "DaemonSet", "Job")
WITH_SPECS = ("Node", *OWNERS, "ReplicaSet", "PodDisruptionBudget", "HorizontalPodAutoscaler")


class Stage:
    """Each workload's Pods have the label `app`, with its name."""

    def __init__(self, script, tasks, lab):
        self.script, self.client, self._tasks, self.lab = script, script.client, tasks, lab
        self.pods, self.fewest, self.dead_nodes, self.never_ready = {}, {}, set(), set()
        self.on_nodes_at_work, self.printed = [], []
        self.witness = None  # It is shown all the Pods after each change.
        self._handled = set()

    async def play_kubelets(self):
        async for event in follow(self.client, path("Pod"), decode_pod):
            match event:
                case Relisted(pods):
                    self.pods = {pod.uid: pod for pod in pods}
                case Updated(pod):
                    self.pods[pod.uid] = pod
                case Deleted(pod):
                    self.pods.pop(pod.uid, None)
            if self.witness:
                self.witness.see(self.pods)
            ready = self.ready()
            self.fewest = {app: min(least, ready[app]) for app, least in self.fewest.items()}
            for pod in self.pods.values():
                due = pod.terminating or pod.phase == "Pending"
                if (
                    due
                    and pod.node
                    and pod.node not in self.dead_nodes
                    and (pod.uid, pod.terminating) not in self._handled
                ):
                    self._handled.add((pod.uid, pod.terminating))
                    self._tasks.start(self._run(pod))

    async def _run(self, pod):
        stop = SLOW_STOP_SECONDS if pod.owner and pod.owner.kind == "StatefulSet" else STOP_SECONDS
        await asyncio.sleep(stop if pod.terminating else START_SECONDS)
        url = path("Pod", pod.namespace, pod.name)
        with suppress(ApiError):  # it may be gone by now
            if pod.terminating:
                ended = {"metadata": {"uid": pod.uid}, "status": {"phase": "Failed"}}
                await self.client.patch(f"{url}/status", ended)
                await self.client.delete(url, {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}})
            elif pod.uid in self.pods and not self.pods[pod.uid].terminating:
                await self.start(pod)

    async def start(self, pod):
        state = "broken" if pod.labels.get("app") in self.never_ready else "ready"
        await self.script.report(pod.namespace, pod.name, state)

    def ready(self):
        counts = defaultdict(int)
        for pod in self.pods.values():
            counts[pod.labels.get("app")] += pod.healthy
        return counts

    def start_counting(self):
        self.fewest, self.on_nodes_at_work = {app: n for app, n in self.ready().items() if n}, []

    async def at_rest(self):
        """Waits until every Pod runs or has been turned down, and `self.pods` shows them as they are."""

        def awaits_kubelet(pod):
            due = pod.terminating or (pod.node and pod.phase == "Pending")
            return due and pod.node not in self.dead_nodes

        async def rests():
            if any(map(awaits_kubelet, self.pods.values())):  # This costs no request.
                return False
            return await is_at_rest(self.lab, self.client, awaits_kubelet, job_retries=False)

        await until(rests)
        await self.caught_up()

    async def caught_up(self):
        async def agrees():
            return self.pods == {pod.uid: pod for pod in map(decode_pod, await self.client.list(path("Pod")))}

        await until(agrees)

    async def specs(self):
        """With the annotations, of everything that a window might change."""
        lists = await each(self.client.list(path(kind)) for kind in WITH_SPECS)
        found = {}
        for kind, items in zip(WITH_SPECS, lists, strict=True):
            for item in items:
                item["spec"].pop("taints", None)  # they follow `unschedulable`, a moment later
                notes = [key for key in item["metadata"].get("annotations") or {} if "cockpit" in key]
                found[kind, item["metadata"]["name"]] = (
                    None if kind == "ReplicaSet" else item["spec"],
                    notes,
                )
        return found | {"lock": await self.client.find(path("Lease", "kube-system", "cockpit-window"))}

    async def clear(self, namespace):
        for kind in (*OWNERS, "ReplicaSet", "PodDisruptionBudget", "HorizontalPodAutoscaler"):
            await self.client.delete(path(kind, namespace), {"propagationPolicy": "Background"})
        await self.client.delete(path("Node"))

        async def emptied():
            await self.client.delete(path("Pod", namespace), {"gracePeriodSeconds": 0})
            return not self.pods

        await until(emptied)
        self.dead_nodes, self.never_ready, self.fewest = set(), set(), {}

    async def work_is_done(self, nodes):
        listed = await self.client.list(path("Pod"))
        here = (pod for pod in map(decode_pod, listed) if pod.node in nodes and not pod.finished)
        self.on_nodes_at_work += [pod.name for pod in here if pod.owner.kind != "DaemonSet"]

    def command_printed(self, node, line):
        self.printed.append((node, line))

    @asynccontextmanager
    async def maintenance(self):
        """On a connection of its own, as a new process would have."""
        async with connection_to(self.lab) as connection, LiveEngine(connection) as engine:
            yield Maintenance(engine)


def options(timeout=LONGEST_WAIT, **rules):
    return WindowOptions(WindowRules(**rules), timeout=timeout)


def time_out_only_at(monkeypatch, words):
    """Keeps a test's short timeout from ending the ordinary waits before the one that the test is about."""
    give_up_if_due = Gate.give_up_if_due

    def patient(gate, state, found, waited):
        if waited > LONGEST_WAIT or any(words in reason for reason in state.reasons):
            give_up_if_due(gate, state, found, waited)

    monkeypatch.setattr(Gate, "give_up_if_due", patient)


@asynccontextmanager
async def stage_on(lab, kind=Stage):
    async with connection_to(lab) as connection, background() as tasks:
        stage = kind(Script(connection.client), tasks, lab)
        tasks.start(stage.play_kubelets())
        yield stage
