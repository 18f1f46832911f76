"""A maintenance window's plan."""

from collections.abc import Iterable
from dataclasses import replace

from cockpit.analysis.disruption.harm import Answer, Down, Fall
from cockpit.analysis.disruption.majority import SMALLEST_SET
from cockpit.analysis.disruption.operators import operators_set
from cockpit.analysis.disruption.pod_plan import PodPlan, Verdict
from cockpit.analysis.disruption.services import RoleGap
from cockpit.analysis.window.plan import MOST_TRIED_AT_ONCE, WindowPlan
from cockpit.analysis.window.step_plan import StepPlan
from cockpit.analysis.window.surge import NoSurge, Surge
from cockpit.kinds import kind_of, workload_ref
from cockpit.model.pod import Pod
from cockpit.model.record import record
from cockpit.model.text import clean_lines, count, listing, plural, span, utc
from cockpit.model.window import BALANCER_SECONDS, WATCH_SECONDS, Expect, NodeMark, WindowOptions, Work
from cockpit.model.workload import Ref
from cockpit.present.words.access import if_they_exist_text, unread_text
from cockpit.present.words.drain import (
    fix_text,
    long_grace_texts,
    order_text,
    reason_clauses,
    role_gap_headline,
    role_gap_text,
    working_texts,
)
from cockpit.present.words.operators import unhealthy_text
from cockpit.present.words.pace import at_once_text, overload_text
from cockpit.present.words.replacements import fit_clauses
from cockpit.present.words.replacements import refusal_text as refusal_words
from cockpit.present.words.sentences import capital, sentence

_FALLS = {
    Fall.LAST_READY_POD: "would go down: its last Ready Pod must leave before another is Ready",
    Fall.MAJORITY: "would lose its majority: no more than half of its members would be left to serve",
    Fall.LAST_ENDPOINT: "would leave Service {service} with no endpoint, as its other Pods are not behind it",
    Fall.WORK_IS_LOST: "would lose the work of a Pod that runs once",
    Fall.STOPS_WITH_NODE: "cannot spare its Pod here, which stops with the node: "
    "its Service would have no endpoint, or its budget would be broken",
    Fall.PREEMPTED: "may go down: a replacement can preempt its last Ready Pod",
    Fall.JOB_FAILS: "would fail for good: an eviction counts as a failure, and it allows no more",
    Fall.JOB_MAY_FAIL: "may fail for good: losing a Pod can use up its retries",
    Fall.LANDS_BACK: "would go down with the node, or lose a Pod that it cannot spare: "
    "the cordon does not keep its replacement off",
}
_NO_SURGES = {
    NoSurge.NOT_A_DEPLOYMENT: "only a Deployment is known to be safe with an extra replica",
    NoSurge.NEVER_SURGES: "its rollouts never run an extra Pod, so that may not be safe",
    NoSurge.SINGLE_WRITER: "it has a volume that two Pods may not be able to share",
    NoSurge.IN_MID_ROLLOUT: "it is in mid-rollout",
    NoSurge.SCALED_BY_ANOTHER: "an operator, KEDA or a second HPA decides its replicas",
    NoSurge.UNREAD: "its Deployment, ReplicaSets or HPAs could not be read",
    NoSurge.NO_ROOM: "an extra replica would not start on any other node",
    NoSurge.DOES_NOT_HELP: "one more replica would not be enough",
}


def pod_name(pod: Pod) -> str:
    """A Pod that an earlier step makes has no name yet, so it goes by the one that it descends from."""
    return pod.name if pod.name == pod.real_name else f"{pod.real_name}'s replacement"


def paths(refs: Iterable[Ref], most: int | None = 3) -> str:
    return listing(dict.fromkeys(ref.path for ref in refs), most)


def _nodes_with(plan: WindowPlan, answer: Answer) -> str:
    return listing(node for step in plan.steps if plan.standing(step) is answer for node in step.nodes)


def _all(nodes: list[str]) -> str:
    return {1: nodes[0], 2: "Both nodes"}.get(len(nodes), f"All {len(nodes):,} nodes")


def answer_text(plan: WindowPlan) -> str:
    downs = [down for step in plan.steps for down in step.down]
    match plan.answer:
        case Answer.BLOCKED:
            return f"Blocked: the window cannot get past {_nodes_with(plan, Answer.BLOCKED)}."
        case Answer.OUTAGE:
            return f"Outage: the window would take down {paths(d.workload for d in downs if not d.allowed)}."
        case Answer.UNKNOWN if plan.blind_spots:
            return f"Unknown: {unread_text(plan.blind_spots[0])}."
        case Answer.UNKNOWN if plan.evictions_in_doubt:
            return "Unknown: an admission rule may refuse an eviction, and none could be tried as a dry run."
        case Answer.UNKNOWN if plan.is_otherwise_ok:
            unseen = (kind for step in plan.steps for kind in step.unseen)
            return f"Unknown: the window gets past {listing(plan.nodes)} {if_they_exist_text(unseen)}."
        case Answer.UNKNOWN if gaps := _role_gaps_if_nothing_else(plan):
            return f"Unknown: {role_gap_headline(gaps)}."
        case Answer.UNKNOWN:
            nodes = _nodes_with(plan, Answer.UNKNOWN)
            return f"Unknown: the plan cannot tell whether the window gets past {nodes}."
        case Answer.OK:
            nodes = _all(plan.nodes)
            if downs:
                return f"{nodes} can be done, with the allowed outage of {paths(d.workload for d in downs)}."
            if any(operators_set(p.pod) for step in plan.steps for p in step.pods if p.is_evicted):
                return f"{nodes} can be done, and every workload or operator's set keeps a Ready Pod."
            if any(
                not planned.pod.ready and planned.is_replaced for step in plan.steps for planned in step.pods
            ):
                return f"{nodes} can be done, and every workload that has a Ready Pod keeps one."
            return f"{nodes} can be done, and every workload keeps a Ready Pod."


def _role_gaps_if_nothing_else(plan: WindowPlan) -> list[RoleGap]:
    if all(replace(step, role_gaps=()).standing is Answer.OK for step in plan.steps):
        return [gap for step in plan.steps for gap in step.role_gaps]
    return []


def moves_text(moved: int, again: int) -> str:
    text = count(moved, "Pod moves", "Pods move")
    if not again:
        return f"{text}."
    if moved == 1:
        return f"{text}, probably more than once."
    return f"{text}, and {again:,} will probably move again."


def totals_text(plan: WindowPlan) -> str:
    text = moves_text(len(plan.moves), plan.moved_twice)
    if len(plan.nodes) < 2 or not plan.at_once:
        return text
    if plan.at_once == 1:
        return f"{text} Only one node can be out at once" + (
            "." if len(plan.nodes) == 2 else ", at the start."
        )
    if plan.at_once == len(plan.nodes):
        which = _all(plan.nodes)
    else:
        which = (
            f"{'At least the' if plan.at_once >= MOST_TRIED_AT_ONCE else 'The'} first {plan.at_once:,} nodes"
        )
    flag = f" (--parallel {plan.at_once})" if plan.rules.parallel < plan.at_once else ""
    return f"{text} {which} can be out at once{flag}."


def refusal_text(plan: WindowPlan) -> str:
    return f"{answer_text(plan)} It does not start, and nothing was changed."


def node_text(step: StepPlan, node: str) -> str:
    here = [planned for planned in step.pods if planned.pod.node == node]
    staying, blocked = sum(p.verdict is Verdict.SKIP for p in here), sum(p in step.blocked for p in here)
    leaving = len(here) - staying - blocked
    parts = [count(leaving, "Pod leaves", "Pods leave") if leaving else "No Pod leaves"]
    parts += [f"{blocked:,} cannot"] if blocked else []
    parts += [f"{staying:,} {plural(staying, 'stays', 'stay')} on it"] if staying else []
    return ", ".join(parts)


def _alike(plans: Iterable[PodPlan]) -> dict[str, list[PodPlan]]:
    """Groups the plans by the name of their workload, or of the Pod if it has none."""
    found: dict[str, list[PodPlan]] = {}
    for planned in plans:
        ref, pod = workload_ref(planned.pod), planned.pod
        found.setdefault(ref.full_name if ref else f"Pod {pod.namespace}/{pod.name}", []).append(planned)
    return found


@record
class Remark:
    """Says one thing of a step. A plan gives each of its sentences a line, and JSON joins them."""

    fact: str
    causes: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return " ".join([self.fact, *self.causes, *self.actions])


def _surge_advice(step: StepPlan, ref: Ref | None) -> tuple[list[str], list[str]]:
    """Returns why --fix cannot help, as a cause, and that it can, as an action."""
    if ref and ref in step.unfixed:
        return [f"--fix cannot help, as {_NO_SURGES[step.unfixed[ref]]}."], []
    return [], ["--fix adds a temporary replica."] if ref in step.fixable else []


def _each_a_sentence(clauses: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(sentence, filter(None, clauses)))


def blocked_remarks(plan: WindowPlan, step: StepPlan) -> list[Remark]:
    remarks = []
    for who, alike in _alike(step.blocked).items():
        first = alike[0]
        why = _each_a_sentence([*reason_clauses(first, len(alike)), *working_texts(first)])
        no_surge, actions = _surge_advice(step, workload_ref(first.pod))
        if fix := fix_text(plan.as_drain(step, first.pod.node), first):
            actions.append(f"Or {fix}" if actions else capital(fix))
        fact = f"{who} has {count(len(alike), 'Pod')} that cannot leave."
        remarks.append(Remark(fact, (*why, *no_surge), tuple(actions)))
    stranded = {new.like.uid: new for new in step.stranded}
    for who, alike in _alike(p for p in step.pods if p.pod.uid in stranded).items():
        fact = f"{who} stays short of Pods even once the node is back."
        remarks.append(Remark(fact, _each_a_sentence(fit_clauses(alike))))
    return remarks


def blocked_texts(plan: WindowPlan, step: StepPlan) -> list[str]:
    return [remark.text for remark in blocked_remarks(plan, step)]


def down_remark(step: StepPlan, down: Down) -> Remark:
    harm = f"{down.workload.full_name} {_FALLS[down.fall].format(service=down.service)}."
    if down.allowed:
        return Remark(f"{harm} You have allowed that.")
    may_surge = down.fall in (Fall.LAST_READY_POD, Fall.LAST_ENDPOINT)
    no_surge, surge = _surge_advice(step, down.workload if may_surge else None)
    return Remark(harm, tuple(no_surge), (*surge, f"To accept it: --allow-outage {down.name_to_allow.path}"))


def down_text(plan: WindowPlan, step: StepPlan, down: Down) -> str:
    return down_remark(step, down).text


def doubt_texts(step: StepPlan) -> list[str]:
    of_pods = (f"{who}: {'; '.join(clauses)}." for who, clauses in _doubts_of_pods(step).items())
    return [*of_pods, *_other_doubt_texts(step)]


def doubt_remarks(step: StepPlan) -> list[Remark]:
    of_pods = (
        Remark(f"{who}: {clauses[0]}.", _each_a_sentence(clauses[1:]))
        for who, clauses in _doubts_of_pods(step).items()
        if clauses
    )
    return [*of_pods, *map(Remark, _other_doubt_texts(step))]


def _doubts_of_pods(step: StepPlan) -> dict[str, list[str]]:
    doubts = {}
    for who, alike in _alike(step.doubtful).items():
        unplaced = [planned for planned in alike if planned.is_replaced and planned.fits is None]
        clauses = fit_clauses(unplaced) if unplaced else reason_clauses(alike[0], len(alike))
        waiting = next((p for p in alike if p.waits_for_operator), None)
        if unplaced and waiting:
            clauses = [*reason_clauses(waiting), *clauses]
        doubts[who] = clauses
    return doubts


def _other_doubt_texts(step: StepPlan) -> list[str]:
    texts = list(map(role_gap_text, step.role_gaps))
    texts += map(overload_text, step.overloaded)
    texts += [
        f"{ref.full_name} has no majority of Ready members even now, and loses one more here."
        for ref in step.without_majority
    ]
    texts += [
        f"{ref.full_name} may not start again if the work restarts the node ({refusal_words(lack)})."
        for ref, lack in step.residents_in_doubt.items()
    ]
    if step.unseen:
        texts.append(unseen_needs_text(step))
    texts += map(revert_doubt_text, step.surges_in_doubt)
    for answer in step.operators_unhealthy:
        texts.append(unhealthy_text(answer))
    texts += [
        f"{ref.full_name}: its replacements run another image than its Pods do, and may not become Ready."
        for ref in step.other_images
    ]
    texts += [
        f"{node} is not Ready, and the window stops unless the work revives it." for node in step.not_ready
    ]
    if step.preempted:
        names = listing((f"{pod.namespace}/{pod_name(pod)}" for pod in step.preempted), 5)
        texts.append(f"To make room, the scheduler may preempt {names}. No budget prevents that.")
    return texts


def unseen_needs_text(step: StepPlan) -> str:
    needy = filter(None, (workload_ref(planned.pod) for planned in step.pods if planned.unseen))
    return f"The replacements of {paths(needy)} start only {if_they_exist_text(step.unseen)}."


CONTESTED = "This depends on where the scheduler puts the Pods. At worst:"


def pending_remarks(step: StepPlan) -> list[Remark]:
    troubled = {down.workload for down in step.down} | {workload_ref(new.like) for new in step.stranded}
    waiting = (p for p in step.pods if p.fits is False and workload_ref(p.pod) not in troubled)
    beyond = {strain.group.full_name: strain for strain in step.strains if strain.is_beyond_its_pace}
    remarks = []
    for who, alike in _alike(waiting).items():
        text = f"{who} runs {count(len(alike), 'Pod')} short until the node is back"
        if who in beyond and (limit := beyond[who].limit):
            text += f", though it otherwise loses {at_once_text(limit)}"
        remarks.append(Remark(f"{text}.", _each_a_sentence(fit_clauses(alike))))
    return remarks


def first_text(step: StepPlan) -> str:
    if not step.first:
        return ""
    first = [replace(pod, name=pod_name(pod)) for pod in step.first]
    return f"Replacements compete for room here, so {order_text(first)}."


def restarted_jobs_text(step: StepPlan) -> str:
    failing = {down.workload for down in step.down}
    refs = (workload_ref(p.pod) for p in step.pods if p.is_replaced)
    batches = (ref for ref in dict.fromkeys(refs) if ref and kind_of(ref).runs_to_completion)
    jobs = [ref for ref in batches if ref not in failing]
    if not jobs:
        return ""
    starts = plural(len(jobs), "starts", "start")
    return f"{plural(len(jobs), 'Job')} {paths(jobs)} {starts} the evicted Pods' work afresh."


def surge_text(surge: Surge) -> str:
    workload, hpa, more = surge.workload, surge.autoscaler, surge.workload.replicas + 1
    text = f"{workload.ref.full_name} goes from {count(workload.replicas, 'replica')} to {more:,}, and back"
    if hpa is None:
        return f"{text}."
    bounds = f"minReplicas of HPA {hpa.name} ({hpa.minimum:,} to {max(more, hpa.minimum):,})"
    return f"{text}, through {bounds}" + (
        f" and its maxReplicas ({hpa.maximum:,} to {more:,})." if hpa.maximum < more else "."
    )


def revert_doubt_text(surge: Surge) -> str:
    return (
        f"{surge.reverter} manages {surge.workload.ref.full_name}, and may take the extra replica away. "
        "The window then stops at once. Suspend its sync first, to be sure."
    )


def marked_nodes(plan: WindowPlan) -> dict[NodeMark, list[str]]:
    nodes = {mark: [node for node in plan.nodes if mark in plan.marks.get(node, ())] for mark in NodeMark}
    return {mark: names for mark, names in nodes.items() if names}


def mark_text(mark: NodeMark, nodes: list[str]) -> str:
    names, gets = listing(nodes), plural(len(nodes), "gets", "each get")
    if mark is NodeMark.OUT_OF_BALANCERS:
        return (
            f"{names} {gets} the label {mark} from {span(BALANCER_SECONDS)} before the work until the node "
            "is back, so that the load balancers send it nothing."
        )
    autoscaler = "Karpenter" if mark is NodeMark.KEPT_FROM_KARPENTER else "cluster-autoscaler"
    return (
        f"{names} {gets} the annotation {mark} while cordoned, so that {autoscaler} does not remove the node."
    )


def cautions(plan: WindowPlan) -> list[str]:
    texts = []
    if kept := plan.stay_cordoned:
        texts.append(f"{listing(kept)} {plural(len(kept), 'is', 'are')} cordoned already, and will stay so.")
    if plan.control_plane:
        texts.append(f"The control plane runs on {listing(plan.control_plane)}. {_etcd_text(plan)}")
    texts += long_grace_texts((planned for step in plan.steps for planned in step.pods), plan.timeout)
    if plan.node_autoscaler:
        texts.append(f"{plan.node_autoscaler} may remove an empty node once its turn is over.")
    if plan.answer is Answer.UNKNOWN:
        texts.append(
            "The window may start all the same. It checks each node again first, and stops where it must."
        )
    return texts


def _etcd_text(plan: WindowPlan) -> str:
    if plan.etcd_members >= SMALLEST_SET:
        return "The plan counts the members of its etcd, but not its API servers."
    if plan.etcd_members:
        members = count(plan.etcd_members, "member")
        return f"Its etcd has only {members}, so the API server stops answering while one of them is down."
    return "The plan does not know whether the API server and etcd keep working meanwhile."


def work_text(options: WindowOptions) -> str:
    match options.work:
        case Work.COMMAND:
            command = "\n".join(clean_lines(options.command))
            work = f"this command runs, with the node's name in $COCKPIT_NODE: {command}"
        case Work.BY_HAND:
            work = "you do your work on it, and say when that is done."
        case Work.NOTHING:
            work = "no work is done on it, as this window is a drill."
    return f"Once a node is empty, {work}"


def proof_text(options: WindowOptions) -> str:
    if options.work is Work.NOTHING or options.expect is Expect.NOTHING:
        return ""
    if options.expect is Expect.REBOOT:
        return "Each node stays cordoned until it has restarted, and the window stops if it does not."
    if options.work is Work.BY_HAND:
        return ""
    return (
        f"A node that shows no sign of a restart stays cordoned for {span(WATCH_SECONDS)}, in case one comes."
    )


def brake_texts(options: WindowOptions) -> list[str]:
    texts = [
        f"Before each node, this command must succeed: {' '.join(clean_lines(gate))}"
        for gate in options.gates
    ]
    if options.until:
        texts.append(f"The window begins a node only if it expects to finish it by {utc(options.until)}.")
    if options.rebalance:
        texts.append("At the end, the workloads that are all on one node are spread again.")
    return texts


def limit_text(options: WindowOptions) -> str:
    return sentence(
        f"a wait that lasts over {span(options.timeout)} stops the window"
        if options.timeout
        else "no wait has a limit"
    )


def not_checked(plan: WindowPlan) -> list[str]:
    gaps = ["whether the API server accepts each new Pod"] if plan.unasked_templates else []
    if plan.is_otherwise_ok and any(step.may_wait for step in plan.steps):
        gaps.append("a rare placement of the Pods, which could leave one with no room")
    return [
        *gaps,
        *map(unread_text, plan.unread),
        "whether a replacement that gets a node becomes Ready",
        "whether the remaining Pods can carry the load, unless an HPA measures their utilization",
        "static Pods, and DaemonSets with no Service or budget, which stop if their node does",
    ]


def allowance_texts(step: StepPlan) -> list[str]:
    """Tells how to have the Pods that run once evicted rather than waited for."""
    names = dict.fromkeys(each.allowed_as.path for each in step.pods if each.allowed_as)
    if not names:
        return []
    return [
        f"To evict such Pods instead, and lose their work: --allow-outage {' --allow-outage '.join(names)}"
    ]


def reason_texts(plan: WindowPlan, step: StepPlan, node: str) -> list[str]:
    """Says why a node's step is not simply ok."""
    return [
        *([CONTESTED] if step.contested else []),
        *blocked_texts(replace(plan, flags=()), step),  # so that a snapshot gives the very same answer
        *(down_text(plan, step, down) for down in step.down_on(node)),
        *doubt_texts(step),
        *allowance_texts(step),
    ]
