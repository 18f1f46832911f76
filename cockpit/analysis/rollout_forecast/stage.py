"""The cluster during one imagined rollout: its Pods are made, scheduled, started and deleted."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from dataclasses import replace

from cockpit.analysis.admission import Refusal
from cockpit.analysis.doubts import Cause, Doubt
from cockpit.analysis.owners import Landing, NewPod, on_node_that_is_down, replacement
from cockpit.analysis.scheduling import Scheduler, as_it_stands
from cockpit.analysis.strategy import Chance
from cockpit.kinds import kind_of
from cockpit.model.cluster import Cluster
from cockpit.model.makers import PodMaker
from cockpit.model.pod import Owner, Pod
from cockpit.model.record import record
from cockpit.model.workload import Workload


@record
class Release:
    """A workload, and the template that it is to get."""

    workload: Workload
    maker: PodMaker  # of the new Pods; its labels hold their revision's hash
    revision_key: str  # as the kind's `pod_revision_key` gives it for those Pods
    revisions: tuple[Workload, ...] = ()
    deleted: tuple[str, ...] = ()  # the names of broken Pods that are deleted along with the change
    should_stop: Callable[[], bool] | None = None  # says that nobody waits for the answer any more

    @property
    def owner(self) -> Owner:
        return Owner(self.workload.kind, self.workload.name, self.maker.uid, self.workload.api_version)

    def pods_in(self, cluster: Cluster) -> list[Pod]:
        owners = dict.fromkeys([self.workload.uid, self.maker.uid, *(each.uid for each in self.revisions)])
        return [pod for uid in owners for pod in cluster.pods.owned_by(uid) if not pod.finished]

    def like(self, cluster: Cluster, name: str) -> Pod:
        """Returns the Pod that a new one is modelled on, where it takes no one Pod's place."""
        bare = Pod("", self.workload.namespace, spec=self.maker.template.spec)
        sibling = next((pod for pod in self.pods_in(cluster) if pod.node), bare)
        return replace(sibling, name=name, uid=name, owner=self.owner, finalizers=())


class Stage:
    def __init__(self, cluster: Cluster, release: Release, chance: Chance) -> None:
        self.release, self.chance, self._scheduler = release, chance, Scheduler(cluster, chance)
        self.waves, self.made = 0, 0
        self.blocked: NewPod | None = None
        self.doubt: Doubt | None = None
        self.throttled: Refusal | None = None
        self._waiting: dict[str, NewPod] = {}  # new Pods that are not Ready yet, by name
        self.min_ready, self.max_pods = len([pod for pod in self.pods if pod.ready]), len(self.pods)
        self._leaving = list(cluster.pods.terminating())
        for pod in self.pods:
            if pod.node and not pod.ready and self.is_new(pod):
                self.doubt = Doubt(Cause.ALREADY_UNREADY, pod.name)

    @property
    def cluster(self) -> Cluster:
        return self._scheduler.cluster

    @property
    def victims(self) -> list[Pod]:
        return [each.victim for each in self._scheduler.preemptions if self.is_own(each.by)]

    @property
    def pods(self) -> list[Pod]:
        return [pod for pod in self.release.pods_in(self.cluster) if pod.active]

    def is_own(self, pod: Pod) -> bool:
        return pod.owner is not None and pod.owner.uid == self.release.maker.uid

    def is_new(self, pod: Pod) -> bool:
        workload = self.release.workload
        return kind_of(workload).pod_revision_key(workload, pod) == self.release.revision_key

    def create(self, like: Pod) -> bool:
        """Makes a new Pod, and returns False if the API server refuses it."""
        new = replacement(self.cluster, like)
        if new.made is None:
            self.blocked = new
            return False
        if kind_of(self.release.workload).one_pod_per_node:
            pinned = {"node_affinity": like.spec.node_affinity, "tolerations": like.spec.tolerations}
            new = replace(new, made=replace(new.made, spec=replace(new.made.spec, **pinned)))  # type: ignore[arg-type]
        assert new.made
        self._waiting[new.made.name], self.made = new, self.made + 1
        self._scheduler.change(added=[new.made])
        return True

    def delete(self, pods: Iterable[Pod]) -> None:
        leaving = [replace(pod, deletion=0) for pod in pods]
        if leaving:
            self._scheduler.change(added=leaving)
            self._leaving += leaving

    def let_go(self) -> bool:
        """The terminating Pods end, but for those on a node that is down. False if none did."""
        if self.chance.happens():  # new Pods are tried while they still hold their room
            self._scheduler.settle()
        gone = [pod for pod in self._leaving if not on_node_that_is_down(self.cluster, pod)]
        self._leaving = [pod for pod in self._leaving if on_node_that_is_down(self.cluster, pod)]
        self._scheduler.change(removed=gone)
        return bool(gone)

    def start(self) -> bool:
        """New Pods that get a node become Ready. False if there is none."""
        if self.release.should_stop and self.release.should_stop():
            raise CancelledError
        self._scheduler.settle()
        pods = self.pods
        self.min_ready = min(self.min_ready, sum(pod.ready for pod in pods))
        self.max_pods = max(self.max_pods, len(pods))
        starting = [pod for pod in pods if pod.node and not pod.ready and self.is_new(pod)]
        if not self.chance.strategy.pods_start_together:
            starting = starting[:1] + [pod for pod in starting[1:] if self.chance.happens()]
        for pod in starting:
            if on_node_that_is_down(self.cluster, pod):
                self.doubt = Doubt(Cause.NODE_IS_DOWN, pod.node)
            elif (new := self._waiting.pop(pod.name, None)) and not self.doubt:
                self.doubt = as_it_stands(self.cluster, new).doubt
        self._scheduler.change(added=[replace(pod, phase="Running", readiness="True") for pod in starting])
        self.waves += bool(starting)
        return bool(starting)

    def note_what_blocks(self) -> None:
        """Finds the new Pod that the rollout waits for, once nothing moves any more."""
        for pod in self.pods:
            if self.is_new(pod) and not pod.node:
                new = self._waiting.get(pod.name) or NewPod(pod, Landing.PENDING, made=pod)
                self.blocked = as_it_stands(self.cluster, new)
                self.doubt = self.doubt or self.blocked.doubt
                return
