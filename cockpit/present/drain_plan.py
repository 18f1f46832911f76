"""A drain's plan: the verdict, then each workload, the worst first."""

from collections import defaultdict
from dataclasses import replace

from rich.text import Text

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.disruption.drain_warnings import DrainWarning, Harm
from cockpit.analysis.disruption.harm import Answer
from cockpit.analysis.disruption.pod_plan import PodPlan, Verdict
from cockpit.kinds import workload_ref
from cockpit.model.workload import Ref
from cockpit.present.layout import BAD, FAINT, GOOD, WARN, line, notes, wrapped
from cockpit.present.pod_groups import Fate, Group, PodLine, bar_lines, group_lines
from cockpit.present.words import drain as words
from cockpit.present.words.replacements import fit_clauses
from cockpit.present.words.sentences import sentences

_POD_FATES = {
    Verdict.BLOCKED: Fate(0, "×", BAD, "is blocked", "are blocked", "blocked"),
    Verdict.WAIT: Fate(1, "▒", WARN, "waits its turn", "wait their turn", "waiting"),
    Verdict.EVICT: Fate(2, "█", GOOD, "leaves now", "leave now", "leaving"),
    Verdict.SKIP: Fate(3, "░", FAINT, "stays", "stay", "staying"),
}
_BLOCKED = Fate(0, "✗", BAD, "is blocked", "are blocked")
_FAILS = Fate(1, "✗", BAD, "fails", "fail")
_MAY_FAIL = Fate(1, "✗", BAD, "may fail", "may fail")
_DOWN = Fate(2, "✗", BAD, "goes down", "go down")
_NO_MAJORITY = Fate(2, "✗", BAD, "loses its majority", "lose their majority")
_NO_ENDPOINT = Fate(2, "✗", BAD, "leaves a Service empty", "leave a Service empty")
_SHORT = Fate(3, "!", WARN, "is left short of Pods", "are left short of Pods")
_UNKNOWN = Fate(4, "?", WARN, "has an unknown outcome", "have an unknown outcome")
_UNREPLACED = Fate(5, "!", WARN, "is not replaced", "are not replaced")
_PREEMPTS = Fate(6, "!", WARN, "preempts other Pods", "preempt other Pods")
_BUNCHED = Fate(7, "!", WARN, "is no longer spread out", "are no longer spread out")
_IN_TURNS = Fate(8, "✓", GOOD, "can leave in turns", "can leave in turns")
_LEAVES = Fate(9, "✓", GOOD, "can leave", "can leave")
_STAYS = Fate(10, "·", FAINT, "stays on the node", "stay on the node")
_HARM_FATES = {
    Harm.JOB_FAILS: _FAILS,
    Harm.JOB_MAY_FAIL: _MAY_FAIL,
    Harm.WORK_IS_LOST: _MAY_FAIL,
    Harm.NO_READY_POD: _DOWN,
    Harm.NO_MAJORITY: _NO_MAJORITY,
    Harm.NO_ENDPOINT: _NO_ENDPOINT,
    Harm.REPLACEMENTS_PENDING: _SHORT,
    Harm.REPLACEMENTS_NOT_CREATED: _SHORT,
    Harm.ALL_ON_ONE_NODE: _BUNCHED,
}


def verdict_lines(plan: DrainPlan, width: int) -> list[Text]:
    if plan.answer in (Answer.BLOCKED, Answer.OUTAGE):
        mark, tone = "✗", BAD
    elif plan.answer is Answer.UNKNOWN:
        mark, tone = "?", WARN
    elif (
        plan.warnings
        or plan.bystanders
        or any(_share_of_workload(planned).tone == WARN for planned in plan.pods)
    ):
        mark, tone = "!", WARN
    else:
        mark, tone = "✓", GOOD
    text = line((words.answer_text(plan), "bold"), f" {words.consequences_text(plan)}")
    text.rstrip()
    return wrapped(text, width, tone, f"{mark} ") + bar_lines(map(_pod_fate, plan.pods), width)


def workload_lines(plan: DrainPlan, width: int, query: str = "") -> list[Text]:
    found = group_lines(_groups(plan), _reason, width, query)
    if query:
        return found
    cautions = notes((f"{text}." for text in words.gap_texts(plan) + words.caution_texts(plan)), width)
    if not (found or plan.blind_spots):
        found = [Text("No Pod is on this node.")]
    return [*cautions, Text(), *found] if cautions and found else cautions or found


def unchecked_lines(plan: DrainPlan, width: int) -> list[Text]:
    return wrapped(f"Not checked: {'; '.join(words.not_checked(plan))}.", width, FAINT)


def _pod_fate(planned: PodPlan) -> Fate:
    return _POD_FATES[Verdict.BLOCKED if planned.stays_terminating else planned.verdict]


def _share_of_workload(planned: PodPlan) -> Fate:
    """Returns the best fate that the Pod's workload can have, given this Pod's."""
    if planned.cannot_leave:
        return _BLOCKED
    if planned.fits is False:
        return _SHORT
    if planned.in_doubt:
        return _UNKNOWN
    if planned.replacement and not planned.is_replaced:
        return _UNREPLACED
    if planned.victims:
        return _PREEMPTS
    return {Verdict.WAIT: _IN_TURNS, Verdict.EVICT: _LEAVES, Verdict.SKIP: _STAYS}[planned.verdict]


def _groups(plan: DrainPlan) -> list[Group[PodPlan]]:
    members: dict[Ref, list[PodPlan]] = defaultdict(list)
    harms: dict[Ref, list[DrainWarning]] = defaultdict(list)
    for planned in plan.pods:
        pod = planned.pod
        ref = None if pod.mirror else workload_ref(pod)
        members[ref or Ref("Pod", pod.namespace, pod.name, "v1")].append(planned)
    for warning in plan.warnings:  # also of workloads that only lose Pods to preemption
        harms[warning.workload].append(warning)
    # Where a budget or a webhook may be out of sight, no workload is known to be free to go.
    unsure = bool(plan.blind_spots) or plan.evictions_in_doubt
    groups = []
    for ref in dict.fromkeys([*members, *harms]):
        fate = min([*map(_share_of_workload, members[ref]), *(_HARM_FATES[w.harm] for w in harms[ref])])
        pods = tuple(_pod_line(plan, planned) for planned in members[ref])
        fate = _UNKNOWN if unsure and fate.tone == GOOD else fate
        groups.append(Group(ref, fate, pods, tuple(map(words.harm_text, harms[ref]))))
    return groups


def _pod_line(plan: DrainPlan, planned: PodPlan) -> PodLine[PodPlan]:
    # Pods fare alike whichever node each replacement gets, and whomever it preempts.
    anywhere = replace(
        planned, victims=(), replacement=planned.replacement and replace(planned.replacement, node="")
    )
    reason = (*words.reason_clauses(planned), *fit_clauses([anywhere]), bool(planned.victims))
    fix, working = words.fix_text(plan, planned), tuple(words.working_texts(planned))
    return PodLine(planned.pod.name, _pod_fate(planned), reason, planned, fix, working)


def _reason(alike: list[PodPlan]) -> str:
    return sentences([*words.reason_clauses(alike[0], len(alike)), *fit_clauses(alike)])
