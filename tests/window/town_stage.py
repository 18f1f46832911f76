"""A stage with failovers, work that ends, and DaemonSets that stop with their node."""

import asyncio
import random
import time
from contextlib import asynccontextmanager, suppress

from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.model.errors import ApiError
from cockpit.system.tasks import background
from tests.analysis.scripted import each
from tests.support import until
from tests.window.stage import Stage
from tests.window.witness import Witness

ROLE_SECONDS = 0.7  # A new member has no role for this long, which is longer than a held Pod waits.
FAILOVER_SECONDS = 2  # This is longer than a primary takes to be replaced.
WORK_SECONDS = 1  # A Pod that runs once ends this long after its node is cordoned, so a window meets it.
BOOT_SECONDS = 0.3


class TownStage(Stage):
    async def start(self, pod):
        """The Pods from before a window have been Ready for long, and those in it only from now on."""
        if self.witness is None:
            await super().start(pod)
        else:
            await self._report_ready(pod, True)

    async def _report_ready(self, pod, is_ready):
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        condition = {"type": "Ready", "status": str(is_ready), "lastTransitionTime": now}
        patch = {"metadata": {"uid": pod.uid}, "status": {"phase": "Running", "conditions": [condition]}}
        await self.client.patch(path("Pod", pod.namespace, pod.name, "status"), patch, "strategic")

    async def work_is_done(self, nodes):
        """The work stops the DaemonSets' Pods, and they are Ready again only some time after it."""
        await super().work_is_done(nodes)
        await self.caught_up()
        self.witness.see_work_begin()
        daemons = [pod for pod in self.pods.values() if pod.node in nodes and pod.owner.kind == "DaemonSet"]
        daemons = [pod for pod in daemons if pod.healthy]
        await each(self._report_ready(pod, False) for pod in daemons)
        self._tasks.start(self._boot(daemons))

    async def _boot(self, pods):
        await asyncio.sleep(BOOT_SECONDS)
        with suppress(ApiError):  # The town may have been cleared.
            await each(self._report_ready(pod, True) for pod in pods)

    @asynccontextmanager
    async def watched(self, town):
        """Yields the set in which a witness notes all harm. Meanwhile the Pods that run once can end."""
        self.start_counting()
        self.witness = Witness(town, self.pods)
        try:
            async with background() as tasks:
                tasks.start(self._end_work())
                yield self.witness.seen
                await self.caught_up()
        finally:
            self.witness = None

    async def _end_work(self):
        while True:
            working = [pod for pod in self.pods.values() if pod.spec.never_restarts and pod.healthy]
            out = {node.name for node in await read(self.client, "Node") if node.cordoned} if working else ()
            await asyncio.sleep(WORK_SECONDS)
            for pod in working:
                if pod.node in out:
                    with suppress(ApiError):  # It may have been evicted.
                        await self.script.report(pod.namespace, pod.name, "finished")

    @asynccontextmanager
    async def promoting(self, town):
        """Gives each Ready member of the town's sets a role, and goes on doing so."""
        chance = random.Random(town.seed)

        async def promote(name):
            while True:
                await until(lambda: self._lacks_a_role(name), timeout=float("inf"))
                if self.witness:
                    has_primary = any(pod.labels.get("role") == "primary" for pod in self._members(name))
                    await asyncio.sleep(ROLE_SECONDS if has_primary else FAILOVER_SECONDS)
                await self._give_roles(name, chance)

        async with background() as tasks:
            for name in town.with_roles:
                tasks.start(promote(name))
            await until(lambda: not any(map(self._lacks_a_role, town.with_roles)))
            yield

    def _members(self, name):
        ready = (pod for pod in self.pods.values() if pod.labels["app"] == name and pod.healthy)
        return sorted(ready, key=lambda pod: pod.name)

    def _lacks_a_role(self, name):
        roles = [pod.labels.get("role") for pod in self._members(name)]
        return bool(roles) and (None in roles or "primary" not in roles)

    async def _give_roles(self, name, chance):
        members = self._members(name)
        roles = {pod.uid: "replica" for pod in members if "role" not in pod.labels}
        if members and not any(pod.labels.get("role") == "primary" for pod in members):
            roles[chance.choice(members).uid] = "primary"
        for pod in (pod for pod in members if pod.uid in roles):
            patch = {"metadata": {"uid": pod.uid, "labels": {"role": roles[pod.uid]}}}
            with suppress(ApiError):  # It may be gone by now.
                await self.client.patch(path("Pod", pod.namespace, pod.name), patch)
        await self.caught_up()
