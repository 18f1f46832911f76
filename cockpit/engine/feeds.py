"""Keeps the watches and the metrics poll that one workload needs, and turns them into events."""

import asyncio
import time
from dataclasses import replace

from cockpit.actions.plan import Emit
from cockpit.decode.by_kind import decoder_for
from cockpit.engine.connection import Connection
from cockpit.engine.queries import Query, wanted
from cockpit.engine.usage import UsageFeed
from cockpit.journal import events
from cockpit.journal.fold import Fold
from cockpit.journal.stopped_nodes import is_open
from cockpit.kinds import kind_of
from cockpit.kube import watch
from cockpit.kube.access import lacking
from cockpit.kube.client import PAGE, NoAnswer
from cockpit.kube.discovery import read_workload
from cockpit.kube.flood import Flood
from cockpit.kube.metrics import Adapters, Samples, list_usage, read_metrics
from cockpit.kube.paths import RESOURCES, path
from cockpit.model.autoscaler import Reading
from cockpit.model.errors import ApiError, CockpitError
from cockpit.model.objects import Lease
from cockpit.model.record import Json
from cockpit.model.workload import NO_WORKLOAD, Workload
from cockpit.system.tasks import Background, set_within

# One watch is kept this short, to notice a dead link sooner than the others would.
_SENTINEL_SECONDS = 4
_REST_AFTER = 5  # seconds with no change
_ONLY_COUNTS = ("workload", "revisions", "budgets")  # in their status, of which no history is kept
_FLOODED = ("pods", "endpoints", *_ONLY_COUNTS)  # by a large rollout
_FIRST = ("workload", "pods", "revisions")
# Without the workload these would look empty, when they are only unknown.
_NEED_WORKLOAD = ("pods", "revisions", "autoscalers", "budgets", "services")


class Feeds:
    def __init__(
        self, connection: Connection, fold: Fold, emit: Emit, tasks: Background, usage: bool
    ) -> None:
        self._connection, self._client = connection, connection.client
        self._fold, self._emit, self._spawn = fold, emit, tasks.start
        self._watches: dict[str, tuple[Query | None, asyncio.Future[None] | None]] = {}
        self._poll_now, self._widened = asyncio.Event(), asyncio.Event()
        self._polling: asyncio.Future[None] | None = None
        self._adapters = Adapters(self._client)  # outlives a poll that is started again
        self._unanswered: set[str] = set()  # sources whose latest query has had no answer yet
        self._usage = UsageFeed(self._client, fold, emit) if usage else None
        self._counting: asyncio.Future[None] | None = None
        self._flood = Flood()
        self._usage_due = self._last_change = 0.0
        self.steer()

    def awaited(self) -> list[str]:
        """Returns the sources that have neither answered nor failed."""
        snapshot = self._fold.snapshot()
        heard = (snapshot.sources.loaded - self._unanswered) | snapshot.sources.problems.keys()
        awaited = [source for source in ("workload", *wanted(snapshot), "metrics") if source not in heard]
        inputs = snapshot.hpa.inputs
        if inputs and not inputs.measured and "metrics" not in snapshot.sources.problems:
            awaited.append("metrics")
        return list(dict.fromkeys(awaited))

    def widen(self) -> None:
        """Until this is called, the workload and its Pods are only listed, and nothing else is read."""
        if self._polling is None:
            self._polling = self._spawn(self._poll())
            self._counting = self._spawn(self._usage.keep_counting()) if self._usage else None
            self._widened.set()
            self.steer()

    def recount(self) -> None:
        if self._usage:
            self._usage.recount.set()

    def close(self) -> None:
        for task in [self._polling, self._counting, *(task for _, task in self._watches.values())]:
            if task:
                task.cancel()

    def steer(self) -> None:
        queries = wanted(self._fold.without_hpa())
        if self._polling is None:
            queries = {source: query for source, query in queries.items() if source in _FIRST}
        for source in [name for name in self._watches if name not in queries and events.family_of(name)]:
            if task := self._watches.pop(source)[1]:
                task.cancel()
            self._emit(events.Listed(source, ()))
        for source, query in queries.items():
            if source in self._watches and self._watches[source][0] == query:
                continue
            self._start(source, query)
            if query is None:
                self._emit(events.Listed(source, ()))

    def _start(self, source: str, query: Query | None) -> None:
        if source in self._watches and (task := self._watches[source][1]):
            task.cancel()
        if query:
            self._unanswered.add(source)
        else:
            self._unanswered.discard(source)
        self._watches[source] = (query, self._spawn(self._follow(source, query)) if query else None)

    async def _follow(self, source: str, query: Query) -> None:
        decoder = decoder_for(query.kind)

        def decode(raw: Json) -> events.Item:
            item: events.Item = decoder(raw)
            # The leader renews its lease every two seconds; only a change of holder is news.
            return replace(item, renewed=0) if source == "leader" and isinstance(item, Lease) else item

        snapshot = self._fold.without_hpa()
        sentinel = "workload" if kind_of(snapshot.target).has_template else "pods"
        # Otherwise the server may read the namespace's every Pod from etcd to find these few.
        few = snapshot.objects.workload is not None and snapshot.objects.workload.existing <= PAGE
        cached = few and source == "pods" and source not in snapshot.sources.loaded
        seconds = _SENTINEL_SECONDS if source == sentinel else watch.WATCH_SECONDS
        url, shape = path(query.kind, query.namespace), None
        async for change in watch.follow(
            self._client,
            url,
            decode,
            seconds,
            cached,
            flood=self._flood if source in _FLOODED else None,
            latest_status=source in _ONLY_COUNTS,
            labelSelector=query.labels,
            fieldSelector=query.fields,
        ):
            before, shape = shape, None
            match change:
                case watch.Relisted(items):
                    self._unanswered.discard(source)
                    self._emit(events.Listed(source, items))
                case watch.Updated(item) if self._fold.holds(source, item):
                    continue
                case watch.Updated(item):
                    self._emit(events.Changed(source, item))
                    shape = (item.selector, item.template.digest) if isinstance(item, Workload) else None
                case watch.Deleted(item):
                    self._emit(events.Removed(source, item.name))
                case watch.Interrupted(error, listed):
                    verbs = "watch" if listed else "list and watch"
                    self._lose(source, error, lacking(verbs, RESOURCES[query.kind][1], query.namespace))
                    if listed and isinstance(error, NoAnswer):
                        self._reconnect_others(source, error)
            self._last_change = time.monotonic()
            # A rollout writes the workload's status for every Pod, and that changes no query.
            if source in ("workload", "services") and (shape is None or shape != before):
                self.steer()
            if source == "pods" and isinstance(change, watch.Relisted):  # their labels may bring a Service in
                self.steer()
            if source == "autoscalers" or (source == "workload" and shape is None):
                self._poll_now.set()
            if source == "nodes" or (source == "workload" and shape is None):
                self.recount()
            await self._widened.wait()  # until then, the next list can have this connection

    def _reconnect_others(self, silent: str, error: NoAnswer) -> None:
        """What killed one connection has probably killed the rest, which would wait on in silence."""
        problems = self._fold.without_hpa().sources.problems
        for source, (query, _) in list(self._watches.items()):
            if query and source != silent and source not in problems:
                self._lose(source, error)
                self._start(source, query)
        if self._polling:
            self._polling.cancel()
            self._lose("metrics", error)
            self._polling = self._spawn(self._poll())

    def _lose(self, source: str, error: CockpitError, lack: str = "") -> None:
        forbidden = isinstance(error, ApiError) and error.code == 403
        message, snapshot = (forbidden and lack) or str(error), self._fold.without_hpa()
        blind = source == "workload" and source not in snapshot.sources.loaded
        for name in (source, *(_NEED_WORKLOAD if blind else ())):
            known = snapshot.sources.problems.get(name)
            if known is None or known.message != message:
                silence = error.silence if isinstance(error, NoAnswer) else 0
                self._emit(events.Lost(name, message, forbidden, silence))

    async def _poll(self) -> None:
        """The metrics APIs and /scale cannot be watched."""
        configured, samples, steered = False, Samples(), None
        while True:
            urged = self._poll_now.is_set()
            self._poll_now.clear()
            news = None
            try:
                target = self._fold.without_hpa().target
                if target != NO_WORKLOAD and not kind_of(target).has_template:
                    await self._read_scale()
                if not configured:
                    self._emit(events.Configured(await self._connection.settings()))
                    configured = True
                if (urged or samples.due(time.monotonic())) and (
                    readings := await self._measure()
                ) is not None:
                    news = events.Measured(readings) if samples.differ(readings, time.monotonic()) else None
            except CockpitError as error:
                self._lose("metrics", error)
                samples = Samples()
            self._emit(news or events.Pulse(self._client.clock_offset))
            snapshot = self._fold.without_hpa()
            # Time alone changes what is wanted for a Pod that stays unready, and for a node test.
            waiting = snapshot.traffic.node_tests or not all(pod.healthy for pod in snapshot.objects.pods)
            if waiting or snapshot.objects is not steered:
                steered = snapshot.objects
                self.steer()
            pause = min(1, snapshot.cluster.settings.sync_period / 8)
            large = len(snapshot.objects.pods) > PAGE  # each poll and each pulse goes through all of them
            if large or (not samples.due(time.monotonic() + pause) and self._is_at_rest()):
                pause *= 2
            if urged:  # however many changes urge it, the next poll waits a moment
                await asyncio.sleep(0.05)
            await set_within(self._poll_now, pause)

    def _is_at_rest(self) -> bool:
        """True if nothing is happening, so that a pulse only has to move the clock every other second."""
        snapshot = self._fold.without_hpa()
        counting = snapshot.traffic.tally is not None and snapshot.traffic.tally.stopped is None
        timing = any(map(is_open, snapshot.traffic.node_tests))
        polled = not kind_of(snapshot.target).has_template
        return time.monotonic() - self._last_change > _REST_AFTER and not (counting or timing or polled)

    async def _read_scale(self) -> None:
        snapshot = self._fold.without_hpa()
        try:
            workload = await read_workload(self._client, snapshot.target)
        except CockpitError as error:
            lack = lacking("get", f"the scale of {snapshot.target}", snapshot.target.namespace)
            self._lose("workload", error, lack)
        else:
            if (
                workload
                and self._fold.holds("workload", workload)
                and "workload" not in snapshot.sources.problems
            ):
                return
            self._emit(events.Listed("workload", (workload,) if workload else ()))
        self.steer()

    async def _measure(self) -> dict[str, Reading] | None:
        snapshot = self._fold.snapshot()
        inputs = snapshot.hpa.inputs
        if "autoscalers" not in snapshot.sources.loaded and "autoscalers" not in snapshot.sources.problems:
            return None
        workload, usage = snapshot.objects.workload, None
        hpa_reads_it = inputs is not None and any(m.from_resource for m in inputs.autoscaler.metrics)
        if (
            self._usage
            and workload
            and workload.selector
            and (hpa_reads_it or time.monotonic() > self._usage_due)
        ):
            self._usage_due = time.monotonic() + snapshot.cluster.settings.sync_period
            usage = await list_usage(self._client, workload.namespace, str(workload.selector))
            self._usage.take(usage)
        if inputs is None:
            return {}
        self._adapters.keep_only([inputs.autoscaler])
        return await read_metrics(self._client, inputs, self._adapters, usage)
