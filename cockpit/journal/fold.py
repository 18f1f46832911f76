"""Folds events into Snapshots. The same events always give the same Snapshots."""

from collections import deque
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

from cockpit.analysis.hpa.tracker import HpaTracker
from cockpit.analysis.loss import cause_of
from cockpit.analysis.rollout import Rollout, rollout
from cockpit.analysis.rollout_end import overwrite_of
from cockpit.journal import events, stopped_nodes, tally, traffic, writes
from cockpit.journal.elsewhere import Attribution, effect_of
from cockpit.journal.store import Store
from cockpit.journal.timeline import entries_for
from cockpit.kinds import kind_of
from cockpit.model.action import Action, Verb
from cockpit.model.history import HPA_MANAGER, Entry, Happened, Milestones, Scaling, StuckCause, Write
from cockpit.model.probing import Burst, BurstCause, Tally
from cockpit.model.scaling import ChartPoint, HpaInputs, ScoredForecast
from cockpit.model.snapshot import (
    ClusterInfo,
    History,
    HpaState,
    Problem,
    ScenarioState,
    Snapshot,
    Sources,
    TrafficState,
)
from cockpit.model.usage import UsageState
from cockpit.model.watch import Watch
from cockpit.model.window import Window
from cockpit.model.workload import Ref, Workload

FORECAST_SOURCES = ("workload", "autoscalers", "pods")
_QUIET_SECONDS = 3  # a round ends once the workload has been at rest for this long
_SAME_RESCALE = 3  # seconds within which a change of count and its cause are heard of
KEPT = 500
_NO_HPA = HpaState()

T = TypeVar("T")


def _with_own_containers(original: T) -> T:
    twin = copy(original)
    vars(twin).update(
        {name: copy(v) for name, v in vars(original).items() if isinstance(v, dict | list | deque)}
    )
    return twin


class Fold:
    def __init__(self) -> None:
        self._earlier: tuple[Snapshot, ...] = ()
        self._window: Window | None = None
        self._watch: Watch | None = None
        self._open(0, Ref("", "", ""), ClusterInfo())

    def _open(self, at: float, target: Ref, cluster: ClusterInfo) -> None:
        self._at, self._target, self._cluster = at, target, cluster
        self._sources, self._traffic, self._scenario = Sources(), TrafficState(), ScenarioState()
        self._history, self._usage, self._attribution = History(opened=at), UsageState(), Attribution()
        self._untold: list[Entry] = []  # a burst of these joins the timeline in one go
        self._chart: tuple[ChartPoint, ...] = ()
        self._peak: ChartPoint | None = None
        self._store, self._tracker = Store(), HpaTracker()
        self._snapshot: Snapshot | None = None
        self._reviewed = self._restless = at
        self._last_scored: ScoredForecast | None = None
        self._explained: object = None  # the bursts when their causes were last sought, and the suspects

    def _switch(self, event: events.Opened) -> None:
        before, attribution = self._current(), self._attribution
        self._earlier = self.chapters()[-20:]
        cluster = ClusterInfo(event.context, event.lab, event.readonly, copy=event.copy, flags=event.flags)
        self._open(self._at, event.target, cluster)
        if event.continues and before.target.name:
            history, self._attribution = before.history, attribution
            ongoing = writes.carried_over(history.writes)
            self._remember(timeline=history.timeline, evictions=history.evictions, writes=ongoing)
            self._traffic = replace(before.traffic, node_tests=())  # those follow one workload's Pods
            self._tell(Happened.SWITCHED, event.target)

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            self._snapshot = self._current()
        return self._snapshot

    def without_hpa(self) -> Snapshot:
        """Returns a Snapshot without the HPA, whose inputs take most of the time to build."""
        return self._snapshot_with(_NO_HPA)

    def chapters(self) -> tuple[Snapshot, ...]:
        """Returns the last Snapshot of each workload that was followed."""
        return (*self._earlier, self.snapshot()) if self._target.name else self._earlier

    def fork(self) -> "Fold":
        """Returns an independent copy. Records are frozen, so only the containers are copied."""
        twin = _with_own_containers(self)
        twin._store, twin._tracker = _with_own_containers(self._store), _with_own_containers(self._tracker)
        twin._attribution = _with_own_containers(self._attribution)
        twin._store.items.update({source: dict(items) for source, items in self._store.items.items()})
        return twin

    def holds(self, source: str, item: events.Item) -> bool:
        return self._store.items[source].get(item.name) == item

    def apply(self, at: float, event: events.Event) -> None:
        self._at, self._snapshot, scalings = at, None, self._history.scalings
        self._take(event)
        source = event.source if isinstance(event, events.AboutSource) else ""
        pulse = isinstance(event, events.Pulse | events.Measured)
        answered = isinstance(event, events.Listed | events.Lost) and source in FORECAST_SOURCES
        # What follows reads every Pod, so a large workload gets it once for each burst of changes.
        due = at - self._reviewed >= (len(self._store.items["pods"]) - 50) / 2000
        rescaled = self._history.scalings is not scalings
        if answered or source in ("autoscalers", "leader") or (source == "workload" and (due or rescaled)):
            self._credit_autoscaler()
            self._follow_autoscaler()
        elif pulse:
            self._follow_autoscaler()
        if pulse or (source and due):
            self._review()

    def _current(self) -> Snapshot:
        return self._snapshot_with(
            HpaState(self._hpa_inputs(), self._tracker.memory, self._chart, self._peak, self._tracker.rescale)
        )

    def _snapshot_with(self, hpa: HpaState) -> Snapshot:
        self._timeline()
        return Snapshot(
            self._at,
            self._target,
            self._cluster,
            self._sources,
            self._store.objects(),
            hpa,
            self._traffic,
            self._history,
            self._scenario,
            self._usage,
            self._window,
            self._watch,
        )

    def _hpa_inputs(self) -> HpaInputs | None:
        return self._store.hpa_inputs(self._target, self._cluster, self._sources)

    def _timeline(self) -> tuple[Entry, ...]:
        if self._untold:
            self._remember(timeline=(*self._history.timeline, *self._untold)[-KEPT:])
            self._untold = []
        return self._history.timeline

    def _remember(self, **fields: Any) -> None:
        self._history = replace(self._history, **fields)

    def _tell(self, happened: Happened, about: object) -> None:
        self._untold.append(Entry(self._at, happened, about))

    def _take(self, event: events.Event) -> None:
        match event:
            case events.Opened():
                self._switch(event)
            case events.Configured(settings):
                self._cluster = replace(self._cluster, settings=settings)
            case events.Pulse(clock_offset):
                self._cluster = replace(self._cluster, clock_offset=clock_offset)
            case events.Listed(source, items):
                fresh = {item.name: item for item in items}
                for name in [*sorted(self._store.items[source].keys() - fresh.keys()), *fresh]:
                    self._change(source, name, fresh.get(name))
                self._heard(source)
            case events.Changed(source, item):
                self._change(source, item.name, item)
            case events.Removed(source, name):
                self._change(source, name, None)
            case events.Lost():
                self._lose(event)
            case events.Measured(readings):
                self._store.readings = readings
                self._heard("metrics")
            case events.PodsMeasured(pods):
                self._usage = replace(self._usage, pods=pods)
            case events.RequestsCounted(nodes, problem):
                others = {} if problem else self._usage.others | nodes
                self._usage = replace(self._usage, others=others, others_problem=problem)
            case events.WriteBegan() | events.WriteEnded() | events.Draining():
                self._take_write(event)
            case events.Wrote(change):
                self._remember(change=change)
            case events.Narrated(guide):
                self._scenario = replace(self._scenario, guide=guide)
            case events.Checked(check):
                self._scenario = replace(self._scenario, checks=(*self._scenario.checks, check)[-KEPT:])
                self._tell(Happened.CHECKED, check)
            case events.WindowChanged(window, whole):
                self._window = window if whole or not self._window else self._window.updated(window)
            case events.WatchChanged(watch, whole):
                self._watch = watch if whole or not self._watch else self._watch.updated(watch)
            case events.Noted(text, checking):
                if checking is not None:
                    self._attribution.is_checking = checking
                self._tell(Happened.NOTED, text)
            case events.Probed(results):
                if self._traffic.tally:
                    self._count(tally.count(self._traffic.tally, results))
                    tests = tuple(stopped_nodes.count(test, results) for test in self._traffic.node_tests)
                    self._traffic = replace(self._traffic, node_tests=tests)
            case _:
                self._traffic, entry = traffic.switched(self._current(), event)
                self._untold.append(entry)

    def _heard(self, source: str) -> None:
        problems = {name: problem for name, problem in self._sources.problems.items() if name != source}
        self._sources = Sources(self._sources.loaded | {source}, problems)

    def _lose(self, event: events.Lost) -> None:
        problems = self._sources.problems
        since = problems[event.source].since if event.source in problems else self._at - event.silence
        problem = Problem(since, event.message, event.forbidden)
        self._sources = replace(self._sources, problems={**problems, event.source: problem})
        if event.source in FORECAST_SOURCES and not event.forbidden:
            self._tracker.lose_sight()

    def _change(self, source: str, name: str, new: events.Item | None) -> None:
        old = self._store.put(source, name, new)
        if source in self._sources.loaded and old != new:
            in_our_window = self._window is not None and self._window.ending is None
            effect = None if in_our_window else effect_of(source, old, new)
            if effect and (write := self._attribution.made_elsewhere(effect, self.without_hpa())):
                self._note_elsewhere(write)
            self._untold += entries_for(source, old, new, self._at)
        if source == "nodes" and new is None:  # a node that went silent and was deleted never comes back
            tests = (test for test in self._traffic.node_tests if not (test.elsewhere and test.node == name))
            self._traffic = replace(self._traffic, node_tests=tuple(tests))
        if not (source == "workload" and isinstance(old, Workload) and isinstance(new, Workload)):
            return
        if old.replicas != new.replicas:
            scaling = Scaling(self._at, old.replicas, new.replicas, new.scaled_by or self._ours(new.replicas))
            self._tell(Happened.SCALED, scaling)
            self._remember(scalings=(*self._history.scalings, scaling)[-KEPT:])
        self._note_overwrite(old, new)
        if kind_of(old).rolls and old.template.digest != new.template.digest:
            self._remember(milestones=Milestones(self._at))
            self._tell(Happened.ROLLOUT_BEGAN, new.template.spec.images)
            self._remember(writes=writes.rollout_began(self._history.writes))

    def _note_elsewhere(self, write: Write) -> None:
        verb, counted = write.action.verb, self._traffic.tally
        self._remember(writes=(*self._history.writes, write)[-KEPT:])
        self._tell(Happened.DONE_ELSEWHERE, write)
        if verb is Verb.STOP_NODE:
            self._traffic = traffic.with_silent_node(self._current(), write.action.node, write.at)
        if counted and traffic.measures(counted, write.action, self._target):
            self._restless = self._at
            self._traffic = replace(self._traffic, tally=tally.with_round_for(counted, write))

    def _note_overwrite(self, old: Workload, new: Workload) -> None:
        """Notes that another writer undid our change. A rescale has a line in the timeline already."""
        change = self._history.change
        if not change or change.replicas is not None or change.uid != new.uid or overwrite_of(change, old):
            return
        if overwrite := overwrite_of(change, new):
            self._tell(Happened.OVERWRITTEN, overwrite)

    def _ours(self, replicas: int) -> str:
        """Returns our own name as a field manager if we have just asked for this count."""
        for write in self._history.writes[-1:]:
            if write.action.replicas == replicas and self._at - write.at < _SAME_RESCALE:
                return "cockpit"
        return ""

    def _credit_autoscaler(self) -> None:
        """Asks the HPA's status who scaled, since the server names no writer where no manifest sets it."""
        scalings = self._history.scalings
        if not scalings or (last := scalings[-1]).by or self._at - last.at > _SAME_RESCALE:
            return
        inputs = self._hpa_inputs()
        status = inputs.autoscaler.status if inputs else None
        if status and (status.current, status.desired) == (last.before, last.after):
            credited = replace(last, by=HPA_MANAGER)
            timeline = (replace(e, about=credited) if e.about is last else e for e in self._timeline())
            self._remember(timeline=tuple(timeline), scalings=(*scalings[:-1], credited))

    def _follow_autoscaler(self) -> None:
        inputs, at, problems = self._hpa_inputs(), self._at, self._sources.problems
        if inputs is None:
            self._tracker = HpaTracker()
            return
        sources = (*FORECAST_SOURCES, "metrics")
        seeing = all(problems[s].forbidden if s in problems else s in self._sources.loaded for s in sources)
        if not (seeing and inputs.measured):
            return
        decision = self._tracker.observe(inputs, at).decision
        value = decision.proposals[0].value if decision.proposals else None
        total = inputs.readings[inputs.autoscaler.metrics[0].key].sum if decision.proposals else None
        point = ChartPoint(at, value, decision.current, decision.recommendation, total)
        if not self._chart or replace(self._chart[-1], at=at) != point:
            self._chart = (*self._chart, point)[-KEPT:]
        measured = (p for p in (self._peak, point) if p and p.load is not None and p.asked is not None)
        self._peak = max(measured, key=lambda p: (p.asked, p.load), default=None)
        notable = self._tracker.memory.score.notable if self._tracker.memory else ()
        # A late status write can still correct a score, so wait before telling of a miss.
        if (
            notable
            and notable[-1] != self._last_scored
            and at - notable[-1].at > inputs.settings.sync_period / 2
        ):
            self._last_scored = notable[-1]
            if not notable[-1].hit:
                self._tell(Happened.FORECAST_MISSED, notable[-1])

    def _review(self) -> None:
        snapshot = self.without_hpa()
        self._reviewed = at = self._at
        tests, objects = self._traffic.node_tests, snapshot.objects
        if any(map(stopped_nodes.is_open, tests)):
            advanced = (
                stopped_nodes.advance(test, snapshot, self._store.lease(test.node), at) for test in tests
            )
            self._traffic = replace(self._traffic, node_tests=tuple(advanced))
        state = rollout(snapshot, at)
        self._note_failure(objects.workload, state)
        self._note_milestones(state)
        writing = any(write.ok is None for write in self._history.writes)
        node_down = any(test.ended is None for test in tests)
        if writing or node_down or not state.settled or any(pod.terminating for pod in objects.pods):
            self._restless = at
        if counted := self._traffic.tally:
            # Only the workload that is followed is known to be at rest.
            action = counted.rounds[-1].action
            over = (
                at - self._restless >= _QUIET_SECONDS
                and action
                and traffic.concerns(counted, action, self._target)
            )
            self._count(tally.close_round(counted, at) if over else counted)

    def _note_failure(self, workload: Workload | None, state: Rollout) -> None:
        """Remembers a template that did not roll out, so that an undo to it can warn."""
        stuck, failed = state.stuck, self._history.failed_templates
        if not (stuck and (state.old_pods or stuck.undo_helps) and workload):
            return
        if (marks := self._history.milestones) and marks.old_gone is None:
            self._remember(writes=writes.rollout_stuck(self._history.writes, stuck.cause))
        if stuck.cause is StuckCause.TERMINATING:  # no fault of a template
            return
        own = (r.record for r in state.revisions if any(pod is stuck.pod for pod in r.pods))
        if (digest := next(own, workload).template.digest) not in failed:
            self._remember(failed_templates={**dict(list(failed.items())[-50:]), digest: stuck.cause})
            self._tell(Happened.ROLLOUT_STUCK, stuck.cause)

    def _note_milestones(self, state: Rollout) -> None:
        marks, at = self._history.milestones, self._at
        if marks and marks.available is None and state.available:
            self._remember(milestones=(marks := replace(marks, available=at)))
            self._tell(Happened.NEW_PODS_AVAILABLE, at - marks.started)
        if marks and marks.old_gone is None and state.settled:
            self._remember(milestones=replace(marks, old_gone=at))
            self._tell(Happened.OLD_PODS_GONE, at - marks.started)
            self._remember(writes=writes.rollout_completed(self._history.writes))

    def _count(self, counted: Tally) -> None:
        """Keeps the tally, with the causes of its recent bursts looked at again."""

        def cause(burst: Burst) -> BurstCause:
            entries: Iterable[Entry] = self._timeline()
            if counted.workload != self._target:  # this workload's Pods get none of its requests
                opened = self._history.opened
                entries = (e for e in entries if e.at < opened or e.happened is Happened.NODE_NOT_READY)
            return cause_of(burst, entries, self._traffic.node_tests)

        suspects = counted.workload, self._timeline(), self._traffic.node_tests
        if (counted.bursts, suspects) != self._explained:
            counted = tally.explain(counted, self._at - 10, cause)
            self._explained = counted.bursts, suspects
        self._traffic = replace(self._traffic, tally=counted)

    def _take_write(self, event: events.WriteBegan | events.WriteEnded | events.Draining) -> None:
        made, counted = self._history.writes, self._traffic.tally
        match event:
            case events.WriteBegan(label, command, opens_round, action):
                write = Write(self._at, action, label, command)
                self._remember(writes=(*made, write)[-KEPT:])
                if action.verb in writes.CHANGES:
                    self._remember(change=None)
                if action.verb is Verb.DRAIN:
                    self._remember(evictions=())
                self._tell(Happened.WRITE_BEGAN, write)
                self._attribution.expect(write)
                if opens_round and counted and traffic.measures(counted, write.action, self._target):
                    self._restless = self._at
                    self._traffic = replace(self._traffic, tally=tally.open_round(counted, write))
            case events.WriteEnded(label, outcome, ok):
                self._remember(writes=writes.ended(made, label, outcome, ok))
                if not ok:
                    self._tell(Happened.WRITE_FAILED, Write(self._at, Action(), label, "", outcome, ok))
            case events.Draining(evictions):
                self._remember(evictions=evictions)
