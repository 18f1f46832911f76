"""Finds out why budgets refuse a drain's evictions.

The API server says only "needs 2 healthy pods and has 3 currently". That reads as satisfied while the
budget's status lags, and reads the same whether or not waiting can help.
"""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.hold import Hold, Holds
from cockpit.kube.client import Client
from cockpit.kube.lists import read
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, CockpitError
from cockpit.model.history import StuckCause
from cockpit.model.pod import Pod
from cockpit.present.words.drain_progress import budget_refusal_text
from cockpit.system.tasks import together

BUDGET_CAUSE = "DisruptionBudget"
_SERVERS_WORDS = re.compile(r"The disruption budget (\S+) needs (\d+) healthy pods and has (\d+) currently")
_READ_SECONDS = 5
_SURE_SECONDS = 5  # an owner makes a replacement sooner than this, if it makes one at all
_AT_ONCE = 8


def is_overlap(error: ApiError) -> bool:
    return error.code == 500 and "more than one PodDisruptionBudget" in str(error)


def refusal_text(error: ApiError) -> str:
    said = error.causes.get(BUDGET_CAUSE) or str(error)
    if numbers := _SERVERS_WORDS.match(said):
        return budget_refusal_text(numbers[1], int(numbers[2]), int(numbers[3]))
    return said


class Refusals:
    def __init__(self, client: Client, plan: DrainPlan) -> None:
        self._client, self._autoscaled = client, bool(plan.node_autoscaler)
        self._of_jobs = {p.pod.uid for p in plan.pods if p.outlook and p.outlook.job_must_end}
        # By uid, since when nothing has been in sight that would open its budget.
        self._closed = {p.pod.uid: -float("inf") for p in plan.pods if p.verdict is Verdict.BLOCKED}
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def holds(self, pods: Sequence[Pod]) -> dict[str, Hold]:
        """Returns what holds each Pod, by its UID. A Pod whose budget cannot be read is left out."""
        found: dict[str, Hold] = {}

        async def judge(namespace: str) -> None:
            here = [pod for pod in pods if pod.namespace == namespace]
            with suppress(CockpitError):
                cluster = await self._read(namespace, here)
                holds = Holds(cluster, time.time() + self._client.clock_offset)
                for pod in here:
                    if hold := holds.of(
                        cluster.pods.named(namespace, pod.name) or pod, pod.uid in self._of_jobs
                    ):
                        found[pod.uid] = hold

        with suppress(TimeoutError):
            async with asyncio.timeout(_READ_SECONDS):
                await together(map(judge, {pod.namespace for pod in pods}))
        for uid, hold in found.items():
            if hold.keeper:  # Only the plan can tell that an operator has no instance to switch over to.
                continue
            if hold.opens or self._awaits_new_node(hold):
                self._closed.pop(uid, None)
            else:
                self._closed.setdefault(uid, time.monotonic())
        return found

    def is_blocked(self, uid: str) -> bool:
        return uid in self._closed and time.monotonic() - self._closed[uid] > _SURE_SECONDS

    def _awaits_new_node(self, hold: Hold) -> bool:
        return self._autoscaled and bool(hold.troubled and hold.troubled.cause is StuckCause.UNSCHEDULABLE)

    async def _read(self, namespace: str, pods: list[Pod]) -> Cluster:
        async def listed(kind: str, selector: str = "") -> list[object]:
            async with self._turns:
                return await read(self._client, kind, namespace, labelSelector=selector or None)

        budgets = Cluster.of(await listed("PodDisruptionBudget"))
        selectors = {str(budget.selector) for pod in pods for budget in budgets.budgets_of(pod)}
        peers = await together(listed("Pod", selector) for selector in selectors)
        return Cluster.of([*budgets.budgets, *(peer for some in peers for peer in some)])
