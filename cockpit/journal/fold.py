"""Folds events into Snapshots. The same events always give the same Snapshots."""

from collections import deque
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

from cockpit.analysis.hpa.tracker import HpaTracker
from cockpit.analysis.loss import cause_of
from cockpit.analysis.rollout import Rollout, rollout
from cockpit.journal import events, outages, tally
from cockpit.journal.narration import narrate, scaling_entry
from cockpit.journal.store import Store
from cockpit.model.probing import Tally
from cockpit.model.scaling import Point, Verdict
from cockpit.model.snapshot import HPA_MANAGER, Entry, Milestones, Problem, Scaling, Snapshot, Write
from cockpit.model.text import count
from cockpit.model.workload import ROLLING_KINDS, Ref, Workload

_FORECAST_SOURCES = ("workload", "autoscalers", "pods")
_QUIET_SECONDS = 3  # a round ends once the workload has been at rest for this long
_SAME_RESCALE = 3  # seconds within which a change of count and its cause are heard of
KEPT = 500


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
        self._open(Snapshot(0, "", Ref("", "", "")))

    def _open(self, base: Snapshot) -> None:
        self._base = base  # everything that is not derived from the store
        self._store = Store()
        self._tracker = HpaTracker()
        self._timeline: deque[Entry] = deque(maxlen=KEPT)
        self._snapshot: Snapshot | None = None
        self._reviewed = self._restless = base.at
        self._told: Verdict | None = None

    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            base = replace(self._base, memory=self._tracker.memory, timeline=tuple(self._timeline))
            self._snapshot = self._store.fill(base)
        return self._snapshot

    def chapters(self) -> tuple[Snapshot, ...]:
        """The last Snapshot of each workload that was followed."""
        return (*self._earlier, self.snapshot()) if self._base.target.name else self._earlier

    def fork(self) -> "Fold":
        """An independent copy. Records are frozen, so only the containers are copied."""
        twin = _with_own_containers(self)
        twin._store, twin._tracker = _with_own_containers(self._store), _with_own_containers(self._tracker)
        twin._store.items.update({source: dict(items) for source, items in self._store.items.items()})
        return twin

    def holds(self, source: str, item: events.Item) -> bool:
        return self._store.items[source].get(item.name) == item

    def _set(self, **fields: Any) -> None:
        self._base, self._snapshot = replace(self._base, **fields), None

    def _tell(self, topic: str, text: str) -> None:
        self._timeline.append(Entry(self._base.at, topic, text))
        self._snapshot = None

    def apply(self, at: float, event: events.Event) -> None:
        self._set(at=at)
        base = self._base
        match event:
            case events.Opened(context, target, lab, readonly):
                self._earlier = self.chapters()[-20:]
                self._open(Snapshot(at, context, target, lab, readonly, opened=at))
            case events.Configured(settings):
                self._set(settings=settings)
            case events.Listed(source, items):
                fresh = {item.name: item for item in items}
                for name in [*sorted(self._store.items[source].keys() - fresh.keys()), *fresh]:
                    self._change(source, name, fresh.get(name))
                self._heard(source)
            case events.Changed(source, item):
                self._change(source, item.name, item)
            case events.Removed(source, name):
                self._change(source, name, None)
            case events.Lost(source, message, forbidden, silence):
                since = base.problems[source].since if source in base.problems else at - silence
                self._set(problems={**base.problems, source: Problem(since, message, forbidden)})
                if source in _FORECAST_SOURCES and not forbidden:
                    self._tracker.lose_sight()
            case events.Measured(readings):
                self._store.readings = readings
                self._heard("metrics")
            case events.Pulse(clock_offset):
                self._set(clock_offset=clock_offset)
            case events.ProbeStarted() | events.Probed() | events.ProbeStopped():
                self._probe(event)
            case _:
                self._act(event)
        source = getattr(event, "source", "")
        pulse = isinstance(event, events.Pulse | events.Measured)
        # What follows reads every Pod, so a large workload gets it once for each burst of changes.
        due = at - self._reviewed >= (len(self._store.items["pods"]) - 50) / 2000
        rescaled = self._base.scalings is not base.scalings
        answered = isinstance(event, events.Listed | events.Lost) and source in _FORECAST_SOURCES
        if answered or source in ("autoscalers", "leader") or (source == "workload" and (due or rescaled)):
            self._credit_autoscaler()
            self._follow_autoscaler()
        elif pulse:
            self._follow_autoscaler()
        if pulse or (source and due):
            self._review()

    def _heard(self, source: str) -> None:
        problems = {name: problem for name, problem in self._base.problems.items() if name != source}
        self._set(loaded=self._base.loaded | {source}, problems=problems)

    def _change(self, source: str, name: str, new: events.Item | None) -> None:
        old = self._store.put(source, name, new)
        self._snapshot = None
        if source in self._base.loaded and old != new:
            self._timeline.extend(narrate(source, old, new, self._base.at))
        if not (source == "workload" and isinstance(old, Workload) and isinstance(new, Workload)):
            return
        if old.replicas != new.replicas:
            ours = any(
                w.label.rpartition(": ")[2] == f"scale to {new.replicas}"
                and self._base.at - w.at < _SAME_RESCALE
                for w in self._base.writes[-1:]
            )
            scaling = Scaling(self._base.at, old.replicas, new.replicas, new.scaled_by or "cockpit" * ours)
            self._timeline.append(scaling_entry(scaling))
            self._set(scalings=(*self._base.scalings, scaling)[-KEPT:])
        if old.kind in ROLLING_KINDS and old.template.digest != new.template.digest:
            self._set(milestones=Milestones(self._base.at))
            self._tell("rollout", f"rollout of {new.template.spec.images} began")

    def _credit_autoscaler(self) -> None:
        """Where no manifest sets `replicas`, the server names no writer of it, so ask the HPA's status."""
        scalings = self._base.scalings
        if not scalings or (last := scalings[-1]).by or self._base.at - last.at > _SAME_RESCALE:
            return
        situation = self.snapshot().situation
        status = situation.autoscaler.status if situation else None
        if status and (status.current, status.desired) == (last.before, last.after):
            self._set(scalings=(*scalings[:-1], credited := replace(last, by=HPA_MANAGER)))
            told = scaling_entry(last)
            self._timeline = deque(
                (scaling_entry(credited) if e == told else e for e in self._timeline), KEPT
            )

    def _follow_autoscaler(self) -> None:
        snapshot, at = self.snapshot(), self._base.at
        situation, problems = snapshot.situation, snapshot.problems
        sources = (*_FORECAST_SOURCES, "metrics")
        seeing = all(problems[s].forbidden if s in problems else s in snapshot.loaded for s in sources)
        if situation is None:
            self._tracker, self._snapshot = HpaTracker(), None
        if (
            situation is None
            or not seeing
            or not all(m.key in situation.readings for m in situation.autoscaler.metrics)
        ):
            return
        decision = self._tracker.observe(situation, at).decision
        point = Point(
            at,
            decision.proposals[0].value if decision.proposals else None,
            decision.current,
            decision.recommendation,
        )
        chart = snapshot.chart
        same = chart and replace(chart[-1], at=at) == point
        measured = (p for p in (snapshot.peak, point) if p and p.load is not None and p.asked is not None)
        peak = max(measured, key=lambda p: (p.asked, p.load), default=None)
        self._set(chart=chart if same else (*chart, point)[-KEPT:], peak=peak)
        notable = self._tracker.memory.score.notable if self._tracker.memory else ()
        # A verdict can still be corrected by a late status write, so wait before telling of a miss.
        if (
            notable
            and (verdict := notable[-1]) != self._told
            and at - verdict.at > situation.settings.sync_period / 2
        ):
            self._told = verdict
            if not verdict.hit:
                text = (
                    f"forecast missed: said {verdict.predicted}, the HPA chose {verdict.actual}; "
                    f"{verdict.cause}"
                )
                self._tell("hpa", text)

    def _review(self) -> None:
        snapshot = self.snapshot()
        self._reviewed = at = snapshot.at
        if any(map(outages.is_open, snapshot.outages)):
            advanced = (outages.advance(o, snapshot, self._store.lease(o.node), at) for o in snapshot.outages)
            self._set(outages=tuple(advanced))
        state = rollout(snapshot, at)
        self._note_failure(snapshot, state)
        self._note_milestones(state)
        writing = any(write.ok is None for write in snapshot.writes)
        node_down = any(outage.back is None for outage in snapshot.outages)
        if writing or node_down or not state.settled or any(pod.terminating for pod in snapshot.pods):
            self._restless = at
        if counted := snapshot.tally:
            counted = tally.close_round(counted, at) if at - self._restless >= _QUIET_SECONDS else counted
            self._set(tally=self._explained(counted))

    def _note_failure(self, snapshot: Snapshot, state: Rollout) -> None:
        """Remembers a template that did not roll out, so that an undo to it can warn."""
        if not (state.stuck and (state.old_pods or state.stuck.undo_helps) and snapshot.workload):
            return
        named = (r.record for r in state.revisions if any(pod.name == state.stuck.pod for pod in r.pods))
        digest = next(named, snapshot.workload).template.digest
        if digest not in snapshot.failed_templates:
            earlier = dict(list(snapshot.failed_templates.items())[-50:])
            self._set(failed_templates={**earlier, digest: state.stuck.cause})
            self._tell("rollout", f"rollout stuck: {state.stuck.cause}")

    def _note_milestones(self, state: Rollout) -> None:
        marks, at = self._base.milestones, self._base.at
        if marks and marks.available is None and state.available:
            self._set(milestones=(marks := replace(marks, available=at)))
            self._tell("rollout", f"new Pods available after {at - marks.started:.1f} s")
        if marks and marks.old_gone is None and state.settled:
            self._set(milestones=replace(marks, old_gone=at))
            self._tell("rollout", f"old Pods gone after {at - marks.started:.1f} s")

    def _explained(self, counted: Tally) -> Tally:
        return tally.explain(
            counted, self._base.at - 10, lambda b: cause_of(b, self._timeline, self._base.outages)
        )

    def _probe(self, event: events.ProbeStarted | events.Probed | events.ProbeStopped) -> None:
        base, counted = self._base, self._base.tally
        match event:
            case events.ProbeStarted(vantage, rate):
                self._set(tally=tally.resumed(counted, vantage, rate, base.at))
                self._tell("note", f"prober on: {vantage.name}")
            case events.Probed(results) if counted:
                self._set(
                    tally=self._explained(tally.count(counted, results)),
                    outages=tuple(outages.count(outage, results) for outage in base.outages),
                )
            case events.ProbeStopped(problem):
                self._set(tally=counted and replace(counted, stopped=base.at, problem=problem))
                self._tell("note", f"prober off{f': {problem}' if problem else ''}")

    def _act(self, event: events.Event) -> None:
        base, at = self._base, self._base.at
        match event:
            case events.WriteBegan(label, command, opens_round):
                self._set(writes=(*base.writes, Write(at, label, command))[-KEPT:])
                if label.rpartition(": ")[2].startswith("drain "):
                    self._set(evictions=())
                self._tell("action", label)
                if opens_round and base.tally and base.tally.stopped is None:
                    self._restless = at
                    self._set(tally=tally.open_round(base.tally, label, at))
            case events.WriteEnded(label, outcome, ok):
                ended = (
                    replace(w, outcome=outcome, ok=ok) if w.label == label and w.ok is None else w
                    for w in base.writes
                )
                self._set(writes=tuple(ended))
                if not ok:
                    self._tell("loss", f"{label}: {outcome}")
            case events.Draining(evictions):
                self._set(evictions=evictions)
            case events.NodeSwitched(node, False, since):
                outage = outages.begin(node, since or at, self.snapshot())
                self._set(outages=(*base.outages[-20:], outage))
                self._tell("node", f"{node} stopped, with {count(len(outage.pods), 'Pod')} of this workload")
            case events.NodeSwitched(node, True, since):
                started = (
                    replace(o, started=o.started or since or at) if o.node == node else o
                    for o in base.outages
                )
                self._set(outages=tuple(started))
                self._tell("node", f"{node} started")
            case events.LoadChanged(load):
                self._set(load=load)
                self._tell("note", f"load on: {load.rate:g}/s to {load.path}" if load else "load off")
            case events.Narrated(guide):
                self._set(guide=guide)
            case events.Checked(check):
                self._set(checks=(*base.checks, check)[-KEPT:])
                self._tell("note" if check.ok else "loss", f"{'✓' if check.ok else '× failed:'} {check.text}")
            case events.Noted(text):
                self._tell("note", text)
