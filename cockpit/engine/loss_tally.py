"""Counts a window's requests, and puts each lost one down to the nodes that were out when it was sent."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cockpit.actions.maintenance.progress import Progress
from cockpit.analysis.disruption.services import endpoints
from cockpit.analysis.loss import added
from cockpit.analysis.window.outcome import is_announced_gap
from cockpit.analysis.window.recent_loss import LossBrake
from cockpit.decode.objects import lease as decode_lease
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.model.errors import CockpitError
from cockpit.model.probing import Outcome, Result
from cockpit.model.record import record
from cockpit.model.window import Phase, ServiceLoss
from cockpit.model.workload import Ref
from cockpit.present.words import window_run as words
from cockpit.probe.service import Route
from cockpit.sources.live_cluster import LiveCluster

_FAILOVER_TAIL_SECONDS = 5  # Routing follows a new primary's label a moment later.
_REMEMBERED_SECONDS = 120  # Kubernetes notices a silent node well within this time.
_UNNOTICED_SECONDS = 50  # A node that restarts within this time may never be marked NotReady.


@record
class _Request:
    service: str
    sent: float
    out: tuple[str, ...]
    is_lost: bool


class LossTally:
    def __init__(
        self, client: Client, progress: Progress, live: LiveCluster, routes: Sequence[Route]
    ) -> None:
        self._client, self._progress, self._live = client, progress, live
        options, earlier = progress.options, {loss.service: loss for loss in progress.window.losses}
        self._losses = {
            service: replace(
                earlier.get(service, ServiceLoss(service)), workload=route.workload, path=route.bare_path
            )
            for service, route in zip(options.services, routes, strict=True)
        }
        self._brakes = {service: LossBrake(options.max_loss, options.probe_rate) for service in self._losses}
        self._recent: deque[_Request] = deque()
        self._last_failover: dict[str, float] = {}  # This is when each Service was last seen in one.
        self._endpoints: dict[
            str, set[str]
        ] = {}  # These are the UIDs of the Pods behind each primary's Service.
        self._were_ready: set[str] = set()
        self._boot_ids: dict[str, str] = {}
        self._looked_at = 0.0
        self._fallen: set[str] = set()  # These nodes have stopped being Ready while the window ran.

    @property
    def losses(self) -> list[ServiceLoss]:
        return [self._losses[name] for name in sorted(self._losses)]

    @property
    def has_baseline(self) -> bool:
        return all(brake.has_baseline for brake in self._brakes.values())

    def tell(self) -> None:
        self._progress.tell(losses=tuple(self.losses))

    def note(self, service: str, proves: str = "", problem: str = "") -> None:
        loss = self._losses[service]
        self._losses[service] = replace(loss, proves=proves or loss.proves, problem=problem or loss.problem)

    def count(self, service: str, result: Result) -> None:
        loss, is_lost = self._losses[service], result.outcome != Outcome.OK
        if result.outcome == Outcome.CLIENT_FAULT:
            problem = loss.problem or words.probe_gap_text(f"the prober {result.detail}")
            self._losses[service] = replace(loss, uncounted=loss.uncounted + 1, problem=problem)
            return
        self._losses[service] = loss = replace(loss, counts=added(loss.counts, [result]))
        if self._is_failing_over(service, result.sent) and is_lost:
            self._losses[service] = replace(loss, lost_in_failover=loss.lost_in_failover + 1)
            return
        request = _Request(service, result.sent, self._nodes_out_at(result.sent), is_lost)
        self._recent.append(request)
        self._add(request, 1)
        brake = self._brakes[service]
        brake.count(is_lost)
        if brake.failing != loss.failing:
            self._losses[service] = replace(self._losses[service], failing=brake.failing)
            self.tell()

    async def blame_nodes_that_fell(self) -> None:
        """A node is marked NotReady long after it fell silent, so the requests since are counted anew."""
        while self._recent and self._recent[0].sent < time.time() - _REMEMBERED_SECONDS:
            self._recent.popleft()
        were_out, self._looked_at = set(self._nodes_out_at(self._looked_at)), time.time()
        ready = {node.name for node in self._live.cluster.nodes if node.ready}
        down = {node.name for node in self._live.cluster.nodes_down}
        fallen, self._were_ready = down & self._were_ready, self._were_ready | ready
        news, self._fallen = fallen - self._fallen, fallen
        self._blame_quick_restarts(were_out)
        for node in news - were_out:
            with suppress(CockpitError):
                renewed = decode_lease(await self._client.get(path("Lease", "kube-node-lease", node))).renewed
                self._blame(node, renewed - self._client.clock_offset)

    def _blame_quick_restarts(self, were_out: set[str]) -> None:
        for node in self._live.cluster.nodes:
            if self._boot_ids.get(node.name) not in (None, "", node.boot_id) and node.name not in were_out:
                self._blame(node.name, time.time() - _UNNOTICED_SECONDS)
            self._boot_ids[node.name] = node.boot_id

    def _blame(self, node: str, since: float) -> None:
        for index, request in enumerate(self._recent):
            if request.sent >= since and node not in request.out:
                self._add(request, -1)
                self._recent[index] = replace(request, out=tuple(sorted([*request.out, node])))
                self._add(self._recent[index], 1)

    def _nodes_out_at(self, moment: float) -> tuple[str, ...]:
        steps = (step for step in self._progress.window.steps if step.began and step.began <= moment)
        ours = {step.node for step in steps if step.phase is not Phase.DONE or moment <= (step.ended or 0)}
        return tuple(sorted(ours | self._fallen))

    def _add(self, request: _Request, times: int) -> None:
        loss, out = self._losses[request.service], ", ".join(request.out)
        lost, sent = Counter(loss.lost_by_group), Counter(loss.requests_by_group)
        lost[out] += times * request.is_lost
        sent[out] += times
        self._losses[request.service] = replace(
            loss, lost_by_group=dict(+lost), requests_by_group=dict(+sent)
        )

    def _is_failing_over(self, service: str, sent: float) -> bool:
        """True if the request went to a Service whose role was moving because the window moves its Pods."""
        window = self._progress.window
        namespace, _, name = service.partition(":")[0].split("/")
        for seen in window.services:
            if seen.selects_role and (seen.workload.namespace, seen.workload.name) == (namespace, name):
                # A switchover loses requests too, though the Service may never be seen to be empty.
                has_switched = seen.selects_primary and self._has_new_endpoints(service, seen.workload)
                if (has_switched or not seen.ready) and is_announced_gap(window.under_way, seen):
                    self._last_failover[service] = time.time()
        return sent <= self._last_failover.get(service, 0) + _FAILOVER_TAIL_SECONDS

    def _has_new_endpoints(self, service: str, ref: Ref) -> bool:
        cluster = self._live.cluster
        found = (
            each for each in cluster.services if (each.namespace, each.name) == (ref.namespace, ref.name)
        )
        now = {pod.uid for each in found for pod in endpoints(cluster, each)}
        before, self._endpoints[service] = self._endpoints.get(service, now), now
        return now != before
