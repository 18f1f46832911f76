"""Makes the reads that explain a trouble: a failing Pod's log, a refused Pod, and a blocked drain's plan."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from cockpit.analysis.disruption.pod_plan import DrainOptions, Verdict
from cockpit.analysis.disruption.serving import members, stays_on_node
from cockpit.journal.watch.watcher import Watcher
from cockpit.kinds import kind_of, workload_ref
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.errors import CockpitError
from cockpit.model.history import StuckCause
from cockpit.model.pod import Pod
from cockpit.model.text import clean_lines, without_credentials
from cockpit.model.watch import BlockedDrain
from cockpit.model.workload import Ref, Workload
from cockpit.sources.live_cluster import LiveCluster
from cockpit.sources.reader import KindReader
from cockpit.system.tasks import in_thread

_LOOK_SECONDS = 1
_LOG_LINES, _LOG_BYTES, _LOG_SECONDS = 5, 4096, 5
_MOST_LOGS = _MOST_REFUSED = 10
_REFUSAL_SECONDS = 4
_HELD_SECONDS = 3  # A drain that has waited this long for a budget is worth a plan.
_PLAN_AGAIN_SECONDS = 60


class FailureLogs:
    """Holds the last log lines of failing Pods. They may hold secrets, so the journal never gets them."""

    def __init__(self, client: Client, live: LiveCluster, watcher: Watcher) -> None:
        self._client, self._live, self._watcher = client, live, watcher
        self.lines: dict[Ref, tuple[str, ...]] = {}  # by workload
        self._read: dict[Ref, tuple[str, int]] = {}  # These are the Pod that was read, and its restarts then.

    async def keep_up(self) -> None:
        while True:
            await self.read()
            await asyncio.sleep(_LOOK_SECONDS)

    async def read(self) -> None:
        has_run = (StuckCause.CRASH_LOOP, StuckCause.READINESS)
        failing = {each.workload: each.pod for each in self._watcher.watch.states if each.cause in has_run}
        for ref in self._read.keys() - failing.keys():
            del self._read[ref]
            self.lines.pop(ref, None)
        for ref, name in list(failing.items())[-_MOST_LOGS:]:
            pod = next((pod for pod in members(self._live.cluster, ref) if pod.name == name), None)
            if pod and self._read.get(ref) != (pod.uid, pod.restarts):
                self._read[ref] = pod.uid, pod.restarts
                self.lines[ref] = await self._last_lines(pod) or self.lines.get(ref, ())

    async def _last_lines(self, pod: Pod) -> tuple[str, ...]:
        url = path("Pod", pod.namespace, pod.name, "log")
        query = {"container": pod.failing_container, "tailLines": _LOG_LINES, "limitBytes": _LOG_BYTES}
        for previous in ("true", "false") if pod.restarts else ("false",):
            with suppress(CockpitError, TimeoutError):  # The reason is shown all the same.
                async with (
                    asyncio.timeout(_LOG_SECONDS),
                    self._client.stream("GET", url, {**query, "previous": previous}) as response,
                ):
                    text = without_credentials((await response.aread()).decode(errors="replace"))
                if lines := tuple(line for line in clean_lines(text) if line.strip()):
                    return lines[-_LOG_LINES:]
        return ()


class RefusedPods:
    """Only an Event tells that the API server refuses the Pods of a StatefulSet or a DaemonSet."""

    def __init__(self, client: Client, live: LiveCluster, watcher: Watcher) -> None:
        self._client, self._live, self._watcher = client, live, watcher

    async def keep_up(self) -> None:
        while True:
            await asyncio.sleep(_REFUSAL_SECONDS)
            refusals = {}
            for workload in list(self._lacking_pods())[-_MOST_REFUSED:]:
                fields = f"involvedObject.uid={workload.uid},reason=FailedCreate"
                with suppress(CockpitError):  # The watch then waits for the workload until its timeout.
                    events = await KindReader(self._client, "Event", workload.namespace, fields=fields).list()
                    refusals[workload.ref] = tuple(events)
            self._watcher.see_refusals(refusals)

    def _lacking_pods(self) -> Iterator[Workload]:
        for state in self._watcher.watch.states:
            if state.is_at_rest or state.was_troubled_before:
                continue
            cluster = self._live.cluster
            workload = cluster.workload(state.workload)
            if workload is None or kind_of(workload).revision_kind != "ControllerRevision":
                continue
            if len(members(cluster, workload.ref)) == state.ready < state.wanted:
                yield workload


class BlockedDrains:
    """Nothing shows a refused eviction to a bystander, so a cordoned node's drain is planned instead."""

    def __init__(self, client: Client, live: LiveCluster, watcher: Watcher) -> None:
        self._client, self._live, self._watcher = client, live, watcher
        self._held_since: dict[tuple[str, Ref], float] = {}
        self._planned_at: dict[tuple[str, Ref], float] = {}
        self._blocked: dict[tuple[str, Ref], BlockedDrain] = {}

    async def keep_up(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            now = time.time()
            self._held_since = {key: self._held_since.get(key, now) for key in self._held()}
            self._planned_at = {key: at for key, at in self._planned_at.items() if key in self._held_since}
            for key in self._blocked.keys() - self._held_since.keys():
                self._end(key)
            due = [
                key
                for key, since in self._held_since.items()
                if now - since >= _HELD_SECONDS and now - self._planned_at.get(key, 0) > _PLAN_AGAIN_SECONDS
            ]
            if due:
                self._planned_at |= dict.fromkeys(due, now)
                with suppress(CockpitError):  # The next plan is tried in a minute.
                    await self._plan(due)

    def _held(self) -> Iterator[tuple[str, Ref]]:
        """Yields each cordoned node with each watched workload whose Pod there could not be evicted now."""
        cluster = self._live.cluster
        for node in (node for node in cluster.marked_nodes if node.cordoned):
            for pod in cluster.pods.on_node(node.name):
                budgets = cluster.budgets_of(pod) if pod.active and not stays_on_node(pod) else ()
                is_held = len(budgets) > 1 or any(not budget.allowed for budget in budgets)
                if is_held and (ref := workload_ref(pod)) and self._watcher.follows(ref):
                    yield node.name, ref

    async def _plan(self, due: list[tuple[str, Ref]]) -> None:
        # The planner is large, and most watches never need it.
        from cockpit.analysis.disruption.drain import plan_drain
        from cockpit.present.words.drain import fix_text, reason_text
        from cockpit.sources.drain import read_for_nodes

        nodes = list(dict.fromkeys(node for node, _ in due))
        cluster = await read_for_nodes(self._client, nodes, self._watcher.watch.scope.namespace)
        options, now = (
            DrainOptions(force=True, delete_emptydir_data=True),
            time.time() + self._client.clock_offset,
        )
        for node in filter(cluster.node, nodes):
            plan = await in_thread(partial(plan_drain, cluster, node, options, now, dry_run_forbidden=True))
            plan = replace(plan, flags=tuple(self._client.flags))
            blocked = {
                workload_ref(p.pod): p for p in plan.pods if p.verdict is Verdict.BLOCKED and p.budgets
            }
            for key in (key for key in due if key[0] == node):
                if planned := blocked.get(key[1]):
                    texts = reason_text(planned), fix_text(plan, planned)
                    names = tuple(budget.name for budget in planned.budgets)
                    self._blocked[key] = BlockedDrain(*key, self._held_since[key], *texts, names)
                    self._watcher.tell(blocked_drains=(self._blocked[key],))
                elif key in self._blocked:
                    self._end(key)

    def _end(self, key: tuple[str, Ref]) -> None:
        self._watcher.tell(blocked_drains=(replace(self._blocked.pop(key), ended=time.time()),))
