"""What a window's plan says of one step."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from cockpit.analysis.disruption.harm import Answer, serving_workload
from cockpit.analysis.disruption.pod_plan import PodPlan, Verdict
from cockpit.analysis.owners import NewPod
from cockpit.analysis.window.surge import NoSurge, Surge
from cockpit.kinds import workload_ref
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.workload import Ref

MOVED = "~"  # takes the place of IMAGINED in the uid of a replacement that has started


class Fall(Enum):
    """How a workload goes down. The run can hold back only the first and the last."""

    LAST_READY_POD = auto()
    PREEMPTED = auto()
    JOB_FAILS = auto()
    JOB_MAY_FAIL = auto()
    LANDS_BACK = auto()


@record
class Down:
    workload: Ref
    fall: Fall
    allowed: bool

    @property
    def preventable(self) -> bool:
        return self.fall in (Fall.LAST_READY_POD, Fall.LANDS_BACK)


@dataclass(frozen=True)
class StepPlan:
    nodes: tuple[str, ...]
    pods: tuple[PodPlan, ...]
    down: tuple[Down, ...] = ()
    stranded: tuple[NewPod, ...] = ()  # replacements that do not start even once the nodes are back
    surges: tuple[Surge, ...] = ()
    unfixed: Mapping[Ref, NoSurge] = field(default_factory=dict)
    fixable: tuple[Ref, ...] = ()  # by an extra replica, which was not asked for
    preempted: tuple[Pod, ...] = ()
    risky_preemption: bool = False
    not_ready: tuple[str, ...] = ()  # of its own nodes, which only the work can bring back
    other_images: tuple[Ref, ...] = ()  # workloads whose replacements run an image that the old Pods do not
    may_wait: Mapping[Ref, int] = field(default_factory=dict)  # replacements that find no node meanwhile
    first: tuple[Pod, ...] = ()  # evicted before the rest, each once the last one's replacement has a node
    contested: bool = False  # this is the worst of runs that differ

    @cached_property
    def blocked(self) -> list[PodPlan]:
        return [p for p in self.pods if p.verdict is Verdict.BLOCKED or p.stays_terminating]

    @cached_property
    def doubtful(self) -> list[PodPlan]:
        # Where a replacement may land back on the node, the runs in which it does show what follows.
        return [planned for planned in self.pods if replace(planned, may_return=False).in_doubt]

    @property
    def lacks_room(self) -> bool:
        """It is refused, and a replacement finds no node."""
        return self.standing in (Answer.BLOCKED, Answer.OUTAGE) and bool(self.may_wait)

    def workloads_on(self, node: str) -> set[Ref]:
        return {ref for p in self.pods if p.pod.node == node and (ref := workload_ref(p.pod))}

    def down_on(self, node: str) -> list[Down]:
        """What no node of the group is seen to cause counts against the first."""
        elsewhere = {ref for other in self.nodes if other != node for ref in self.workloads_on(other)}
        here = self.workloads_on(node)
        return [
            down
            for down in self.down
            if down.workload in here or (node == self.nodes[0] and down.workload not in elsewhere)
        ]

    def pending_on(self, node: str) -> list[Ref]:
        """Workloads with a replacement that must wait for the node."""
        waiting = (p.pod for p in self.pods if p.pod.node == node and p.fits is False)
        return list(dict.fromkeys(filter(None, map(serving_workload, waiting))))

    @cached_property
    def standing(self) -> Answer:
        """Outages that are allowed do not count."""
        if self.contested:
            return Answer.UNKNOWN
        if self.blocked or self.stranded:
            return Answer.BLOCKED
        if not all(down.allowed for down in self.down):
            return Answer.OUTAGE
        unsure = self.doubtful or self.risky_preemption or self.other_images or self.not_ready
        return Answer.UNKNOWN if unsure else Answer.OK
