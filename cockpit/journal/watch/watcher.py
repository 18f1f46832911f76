"""Fills in a `Watch` from the changes of a cluster, and tells the journal of each difference."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cockpit.analysis.disruption.services import endpoints
from cockpit.analysis.watch.scope import covers, covers_workload
from cockpit.journal.events import Event, WatchChanged
from cockpit.journal.observer import Observer
from cockpit.journal.watch.changes import LONGEST_GAP, ChangeLog, service_ref, workload_changes
from cockpit.journal.watch.incidents import Incidents
from cockpit.journal.watch.standings import Standings
from cockpit.kinds import is_revision, workload_ref
from cockpit.model.availability import Availability
from cockpit.model.cluster import Cluster
from cockpit.model.objects import Node, Notice, Service
from cockpit.model.pod import Pod
from cockpit.model.watch import ChangeKind, Incident, IncidentKind, NodeAbsence, SeenChange, Watch
from cockpit.model.workload import Ref, Workload


class Watcher:
    """Call `see` for each object that changes, and `look` for each burst of changes.

    Each time is on our clock, and `clock_offset` is the cluster's clock minus ours.
    """

    def __init__(
        self, watch: Watch, cluster: Cluster, emit: Callable[[Event], None], clock_offset: float
    ) -> None:
        self.watch, self._emit, self._scope = watch, emit, watch.scope
        self._cluster, self._now = cluster, watch.began
        self._workloads = {w.ref: w for w in cluster.workloads if self._is_watched(w)}
        self._records: dict[Ref, Availability] = {}  # The observer sees more than the scope covers.
        self._covered: set[Ref] = set()
        self._untold: dict[Ref, Availability] = {}
        self._happenings: list[SeenChange | NodeAbsence] = []
        self._primaries: dict[Ref, str] = {}  # This is the Pod that each primary's Service last led to.
        self._old_services = {service_ref(service) for service in cluster.services}
        self._incidents, self._standings = Incidents(), Standings()
        self._log = ChangeLog(cluster, self._happenings.append, watch.began)
        self._observer = Observer(self._take_record, longest_gap=LONGEST_GAP)
        self._standings.begin(cluster, self._workloads, watch.began + clock_offset)
        emit(WatchChanged(watch, whole=True))
        self.look(cluster, watch.began, clock_offset)

    def _is_watched(self, workload: Workload) -> bool:
        return not is_revision(workload) and covers_workload(self._scope, workload)

    def follows(self, workload: Ref) -> bool:
        return workload in self._workloads or workload in self._covered

    def see(self, item: object, deleted: bool, now: float) -> None:
        self._now = now
        if isinstance(item, Pod):
            self._log.see_pod(item, deleted, now)
            self._observer.see_pod(item, deleted, now)
            if (ref := workload_ref(item)) in self._workloads:
                self._standings.touch(ref)
                if deleted:
                    self._standings.see_pod_gone(ref, item)
        elif isinstance(item, Workload):
            self._see_workload(item, deleted, now)
        elif isinstance(item, Node):
            self._log.see_node(item, deleted, now)
        elif isinstance(item, Service):
            self._log.see_service(item, deleted, now)

    def _see_workload(self, workload: Workload, deleted: bool, now: float) -> None:
        ref = workload.ref
        old = self._workloads.get(ref)
        if old is None and (deleted or not self._is_watched(workload)):
            return
        if deleted and old and old.uid != workload.uid:  # A new list has told of its successor first.
            return
        for change in workload_changes(old, None if deleted else workload, now):
            self._log.note(change)
            self._standings.see_change(self._cluster, change)
        if deleted:
            del self._workloads[ref]
            self._log.forget(SeenChange(now, ChangeKind.DELETED, ref))
        else:
            self._workloads[ref] = workload
        self._standings.touch(ref)

    def _take_record(self, seen: Availability) -> None:
        self._incidents.see(self._records.get(seen.workload), seen, self._now)
        self._records[seen.workload] = self._untold[seen.workload] = seen
        if seen.workload in self._workloads:  # Its Pods may have stopped serving only as their node is down.
            self._standings.touch(seen.workload)

    def see_refusals(self, refusals: dict[Ref, tuple[Notice, ...]]) -> None:
        """Takes the FailedCreate Events of the workloads whose status does not tell of them."""
        self._standings.refusals = refusals

    def count_lost(self, address: str, sent: float) -> None:
        self._incidents.count_lost(address, sent)

    def look(self, cluster: Cluster, now: float, clock_offset: float, is_last: bool = False) -> None:
        self._cluster, self._now = cluster, now
        self._observer.see_cluster(cluster, now, is_last)
        untold, self._untold = self._untold.values(), {}
        self._covered.update(each.workload for each in untold if covers(self._scope, cluster, each))
        seen = [each for each in untold if each.workload in self._covered]
        self._note_new_primaries()
        incidents = self._incidents.take_news(self._cause_of, now)
        changes = [each for each in self._happenings if isinstance(each, SeenChange)]
        absences = [each for each in self._happenings if isinstance(each, NodeAbsence)]
        self._happenings.clear()
        self.tell(
            workloads=tuple(each for each in seen if not each.is_service),
            services=tuple(each for each in seen if each.is_service),
            states=tuple(self._standings.take_news(cluster, self._workloads, now + clock_offset)),
            changes=tuple(c for c in changes if c.subject.kind != "Service" or c.subject in self._covered),
            incidents=tuple(each for each in incidents if each.lost or each.subject in self._covered),
            absences=tuple(absences),
        )
        if is_last:
            found_any = self._workloads or self.watch.workloads or self.watch.states
            self.tell(found_no_workload=not found_any, left_empty=tuple(self._left_empty()))

    def _left_empty(self) -> Iterator[Ref]:
        """Yields the Services that have no endpoint as their workload was taken away, or as they are new."""
        takes_new_ones = not (self._scope.targets or self._scope.selector)
        for service in self._cluster.services:
            ref = service_ref(service)
            if ref in self._covered:
                if not (self._records[ref].ready or self._records[ref].went_down):
                    yield ref
            elif takes_new_ones and ref not in self._old_services:
                is_in_scope = self._scope.namespace in (None, ref.namespace)
                if is_in_scope and service.selector and not endpoints(self._cluster, service):
                    yield ref

    def tell(self, **fields: Any) -> None:
        """Changes the watch. A list among the fields holds only the records that are new or different."""
        nothing = self.watch.without_lists()
        if (change := replace(nothing, **fields)) != nothing:
            self.watch = self.watch.updated(change)
            self._emit(WatchChanged(change))

    def awaited(self, now: float, clock_offset: float) -> list[Ref]:
        """Returns the workloads that have yet to settle, and the Services that wait for a new primary."""
        failing_over = (ref for ref in self._incidents.harmed if self._records[ref].selects_primary)
        return [*self._standings.awaited(now + clock_offset), *self._covered.intersection(failing_over)]

    def _note_new_primaries(self) -> None:
        for seen in self.watch.services:
            ref = seen.workload
            service = self._cluster.service(ref.namespace, ref.name) if seen.selects_primary else None
            if service and len(pods := endpoints(self._cluster, service)) == 1:
                before, self._primaries[ref] = self._primaries.get(ref, pods[0].name), pods[0].name
                if before != pods[0].name:
                    self._happenings.append(
                        SeenChange(self._now, ChangeKind.PRIMARY, ref, "", before, pods[0].name)
                    )

    def _cause_of(self, incident: Incident) -> SeenChange | None:
        if incident.kind is not IncidentKind.REQUESTS_LOST:
            seen = self._records[incident.subject]
            subjects = [seen.workload, *filter(None, [seen.behind]), *seen.parts]
            return self._log.cause_of(self._cluster, subjects, incident.began)
        behind = [loss.workload for loss in self.watch.losses if loss.service == incident.subject.name]
        subjects = list(filter(None, behind))
        # A Service also fails for want of the workloads that it calls.
        own = self._log.cause_of(self._cluster, subjects, incident.began)
        return own or self._log.last_change_before(incident.began)
