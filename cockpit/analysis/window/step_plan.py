"""What a window's plan says of one step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from cockpit.analysis.admission import Refusal
from cockpit.analysis.disruption.harm import Answer, Down
from cockpit.analysis.disruption.operator_health import Unhealthy
from cockpit.analysis.disruption.pod_plan import PodPlan
from cockpit.analysis.disruption.services import RoleGap
from cockpit.analysis.disruption.serving import serving_workload
from cockpit.analysis.owners import NewPod
from cockpit.analysis.window.strain import Strain
from cockpit.analysis.window.surge import NoSurge, Surge
from cockpit.kinds import workload_ref
from cockpit.model.cluster import Unread
from cockpit.model.pod import Pod
from cockpit.model.workload import Ref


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
    role_gaps: tuple[RoleGap, ...] = ()
    strains: tuple[Strain, ...] = ()
    operators_unhealthy: tuple[Unhealthy, ...] = ()  # These are as they were when the plan was made.
    # These DaemonSets name an object that is missing, so their Pods here may not start after a restart.
    residents_in_doubt: Mapping[Ref, Refusal] = field(default_factory=dict)

    @property
    def without_majority(self) -> list[Ref]:
        return [strain.group for strain in self.strains if strain.lacks_majority]

    @property
    def overloaded(self) -> list[Strain]:
        return [strain for strain in self.strains if strain.overload]

    @property
    def surges_in_doubt(self) -> list[Surge]:
        return [surge for surge in self.surges if surge.reverter]

    @property
    def is_safe_as_a_group(self) -> bool:
        """True if having these nodes out together is no harder on any workload than one node would be."""
        if self.standing is not Answer.OK:
            return False
        # An outage is allowed where it cannot be helped, and not so that more nodes can be out.
        harmed = [down.workload for down in self.down]
        if any(sum(ref in self.workloads_on(node) for node in self.nodes) > 1 for ref in harmed):
            return False
        return not any(strain.is_beyond_its_pace and len(strain.nodes) > 1 for strain in self.strains)

    @cached_property
    def blocked(self) -> list[PodPlan]:
        return [planned for planned in self.pods if planned.cannot_leave]

    @cached_property
    def doubtful(self) -> list[PodPlan]:
        # Where a replacement may land back on the node, the runs in which it does show what follows.
        return [planned for planned in self.pods if planned.leaving_is_in_doubt]

    @cached_property
    def unseen(self) -> list[Unread]:
        """Returns the kinds of the objects that the replacements name, and that could not be looked for."""
        return list(dict.fromkeys(kind for planned in self.pods for kind in planned.unseen))

    @property
    def lacks_room(self) -> bool:
        """True if the step is refused, and some replacement finds no node."""
        return self.standing in (Answer.BLOCKED, Answer.OUTAGE) and bool(self.may_wait)

    def workloads_on(self, node: str) -> set[Ref]:
        return {ref for p in self.pods if p.pod.node == node and (ref := workload_ref(p.pod))}

    def down_on(self, node: str) -> list[Down]:
        """A fall that no node of the group is seen to cause counts against the first node."""
        if not self.down:
            return []
        elsewhere = {ref for other in self.nodes if other != node for ref in self.workloads_on(other)}
        here = self.workloads_on(node)
        return [
            down
            for down in self.down
            if down.workload in here or (node == self.nodes[0] and down.workload not in elsewhere)
        ]

    def pending_on(self, node: str) -> list[Ref]:
        """Returns the workloads with a replacement that must wait for the node."""
        waiting = (p.pod for p in self.pods if p.pod.node == node and p.fits is False)
        return list(dict.fromkeys(filter(None, map(serving_workload, waiting))))

    @cached_property
    def standing(self) -> Answer:
        """The answer for this step, in which an allowed outage does not count."""
        if self.contested:
            return Answer.UNKNOWN
        if self.blocked or self.stranded:
            return Answer.BLOCKED
        if not all(down.allowed for down in self.down):
            return Answer.OUTAGE
        unsure = self.doubtful or self.risky_preemption or self.other_images or self.not_ready
        if unsure or self.role_gaps or self.overloaded or self.operators_unhealthy or self.surges_in_doubt:
            return Answer.UNKNOWN
        return Answer.UNKNOWN if self.without_majority or self.residents_in_doubt else Answer.OK
