"""Words each audit finding, and its fix."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from cockpit.analysis.apart import Apart
from cockpit.analysis.audit import (
    ChangedByWindow,
    KindNotChecked,
    NodeCordoned,
    NodeNotReady,
    NotChecked,
    OnlyScaleChecked,
    RestoreOverdue,
    TemporaryChange,
    health,
    majorities,
    scaling,
    volumes,
    workloads,
)
from cockpit.analysis.audit import autoscalers as hpa
from cockpit.analysis.audit import budgets as pdb
from cockpit.analysis.audit.finding import Evidence, Finding
from cockpit.analysis.hpa.pods import Lack
from cockpit.model.objects import Budget
from cockpit.model.text import count, listing, span
from cockpit.model.workload import Ref
from cockpit.present.words.access import unread_text
from cockpit.present.words.budgets import SYNC_ADVICE, allow_unhealthy, loosening_text, rule_text, the_sum
from cockpit.present.words.doubts import doubt_text
from cockpit.present.words.expiry import NOT_BY_ITSELF, expiry_text
from cockpit.present.words.hpa_advice import trouble_words
from cockpit.present.words.operators import keeper_text, successor_advice
from cockpit.present.words.placement import TRAP_FIX, obstacles_text, short_key, trap_text
from cockpit.present.words.rollout import stuck_advice, stuck_detail
from cockpit.present.words.rollout_forecast import blocked_text
from cockpit.present.words.sentences import capital

_APART = {Apart.ANTI_AFFINITY: "Its anti-affinity", Apart.HOST_PORT: "Its host port"}
# The usual fix for each of these edits the workload, which its operator would undo.
_ASKED_OF_OPERATOR: dict[type[Evidence], str] = {
    workloads.NoPreStop: "a preStop hook",
    workloads.NoReadinessProbe: "a readiness probe",
    workloads.PreStopExceedsGrace: "a longer grace period",
    workloads.SingleReplica: "a second replica",
    workloads.SingleNode: "anti-affinity or a spread constraint",
    workloads.SpreadTaintTrap: "nodeTaintsPolicy: Honor",
    workloads.SelectorOverlap: "labels of its own",
    workloads.RolloutDeadlock: "maxUnavailable: 1",
    volumes.VolumeNeededTwice: "the strategy Recreate",
    volumes.VolumeSharedOnNode: "the strategy Recreate",
}


def finding_words(finding: Finding, flags: Sequence[str] = ()) -> tuple[str, str]:
    """Gives the message and the fix, which for an operator's workload is one that will last."""
    evidence, operator = finding.evidence, finding.operator
    if operator and isinstance(evidence, health.RolloutStuck):
        evidence = replace(evidence, stuck=replace(evidence.stuck, undo_helps=False))
    message, fix = message_and_fix(evidence, flags)
    if operator and (wish := _ASKED_OF_OPERATOR.get(type(evidence))):
        fix = f"{capital(operator)} would undo a direct change, so ask for {wish} in the operator's resource."
    elif operator and isinstance(evidence, pdb.NoBudget | pdb.NoBudgetButApart):
        fix = f"See whether {operator} can keep a budget. If not, add one with maxUnavailable: 1."
    return message, fix


def message_and_fix(evidence: Evidence, flags: Sequence[str] = ()) -> tuple[str, str]:
    """Words the finding. `flags` make a pasted command reach the cluster that was checked."""
    match evidence:
        case TemporaryChange(expiry, ref, now) | RestoreOverdue(expiry, ref, now):
            restore = _command(flags, "restore", ref)
            fix = f"{NOT_BY_ITSELF} To put it back: {restore}. To keep it, add --forget."
            return expiry_text(expiry, now), fix
        case NodeCordoned(node):
            return "It is cordoned and takes no new Pods.", shlex.join(["cockpit", "uncordon", node, *flags])
        case ChangedByWindow(note):
            return (
                f"A maintenance window has changed it, and not yet put it back: {note}.",
                "Leave it while that window runs. If the window has stopped, its owner can end it with "
                "cockpit maintain --resume or --abort.",
            )
        case NotChecked(unread) | volumes.VolumeNotChecked(unread):
            fix = (
                "Add what is missing to the files, or use cockpit snapshot."
                if unread.not_in_files
                else "Ask for read access to it."
            )
            return f"Some rules could not be checked, as {unread_text(unread)}.", fix
        case NodeNotReady(node, readiness):
            state = "has stopped reporting" if readiness == "Unknown" else "is NotReady"
            look = shlex.join(["kubectl", *flags, "describe", "node", node])
            return f"It {state}, so its Pods may be down.", look
        case KindNotChecked(kind, pods):
            return (
                f"The workload rules do not cover the kind {kind}, which owns {count(pods, 'Pod')} here.",
                f"If it has a scale subresource, cockpit check {kind.lower()}/NAME checks its Pods.",
            )
        case OnlyScaleChecked(ref):
            return (
                f"The cockpit can read only the scale subresource of {ref}, "
                "so its template, its budgets and the spread of its Pods were not checked.",
                "Check those by hand.",
            )
    words = _of_workload(evidence, flags) or _of_health(evidence, flags)
    words = words or _of_majority(evidence) or _of_volume(evidence)
    words = words or _of_autoscaler(evidence) or _of_scaling(evidence) or _of_budget(evidence, flags)
    assert words, f"rule {evidence.rule} has no words"
    return words


def _of_workload(evidence: Evidence, flags: Sequence[str]) -> tuple[str, str] | None:
    match evidence:
        case workloads.SelectorOverlap(selector, others):
            return (
                f"Its selector ({selector}) also matches the Pods of {listing(map(str, others))}.",
                "Give each workload a label of its own and select on it.",
            )
        case workloads.NoPreStop(service):
            return (
                f"It has no preStop hook, so it is stopped while Service {service} still sends it requests.",
                "Add lifecycle.preStop.sleep.seconds: 5, unless the app waits by itself. "
                "Before Kubernetes 1.30, use an exec hook that runs sleep 5.",
            )
        case workloads.NoReadinessProbe(service):
            return (
                f"It has no readiness probe, so Service {service} sends it requests before it listens.",
                "Add a readinessProbe.",
            )
        case workloads.PreStopExceedsGrace(container, seconds, grace):
            return (
                f"The preStop hook of container {container} takes {seconds:g} s of a {grace} s grace period, "
                "which leaves the app no time to stop.",
                f"Set terminationGracePeriodSeconds to {seconds + 10:g}.",
            )
        case workloads.SingleReplica(ref, service, under_hpa, claim):
            grow = (
                "raise its HPA's minReplicas to 2"
                if under_hpa
                else _command(flags, "scale", ref, "--replicas", "2")
            )
            return (
                f"It is the only replica behind Service {service}, so a drain or a crash takes it down.",
                f"A second replica would need its own volume, as only one node can use claim {claim}."
                if claim
                else f"If the app can run twice, {grow}",
            )
        case workloads.RolloutDeadlock(workload, blocked):
            setting = (
                "maxUnavailable: 1" if workload.kind == "Deployment" else "maxSurge: 0 and maxUnavailable: 1"
            )
            cost = "no Pod" if workload.replicas == 1 else "one Pod fewer"
            return (
                "Its next rollout gets stuck at once: no Pod may go before a new one is Ready, "
                f"and {blocked_text(blocked)}.",
                f"Make room for one more Pod. Or set {setting}, which leaves {cost} Ready for a time. "
                f"To check: {_command(flags, 'restart', workload.ref, '--dry-run')}",
            )
        case workloads.SpreadTaintTrap(trap):
            return trap_text(trap), TRAP_FIX
        case workloads.SingleNode(ref, pods, node, can_restart):
            move = _command(flags, "restart", ref) if can_restart else "delete one of its Pods"
            return (
                f"All {pods} replicas are on {node}, and nothing rebalances them.",
                f"Add a spread constraint, and see that another node has room. Then: {move}",
            )
    return None


def _of_majority(evidence: Evidence) -> tuple[str, str] | None:
    not_voting = "If it needs no majority, give it a budget that lets that many Pods be down at once."
    match evidence:
        case majorities.MajorityOnOneNode(node, members, size):
            return (
                f"{members} of its {size} members are on node {node}, and without them it has no majority.",
                f"Keep the members apart with anti-affinity, and move one at a time. {not_voting}",
            )
        case majorities.MajorityInOneZone(zone, members, size, zones, of_control_plane):
            fix = "Spread the members over three zones" + (
                f"; the cluster has {zones}." if zones < 3 else "."
            )
            return (
                f"{members} of its {size} members are in zone {zone}, and without them it has no majority.",
                fix if of_control_plane else f"{fix} {not_voting}",
            )
    return None


def _of_volume(evidence: Evidence) -> tuple[str, str] | None:
    match evidence:
        case volumes.VolumeNeededTwice(claim, mode):
            end = (
                "The new Pod stays Pending, and the rollout is stuck."
                if mode == volumes.ONE_POD
                else "On another node the new Pod cannot attach it, and the rollout is then stuck."
            )
            return (
                f"Its rolling update starts a new Pod while an old one still holds "
                f"the {mode} claim {claim}. {end}",
                "Set the strategy to Recreate, which leaves no Pod Ready for a time.",
            )
        case volumes.VolumeSharedOnNode(claim):
            return (
                f"Its rolling update runs an old and a new Pod on the ReadWriteOnce claim {claim}. "
                "They share a node, so both can mount it, and both may write to it.",
                "Set the strategy to Recreate, unless two Pods may safely write at once.",
            )
    return None


def _command(flags: Sequence[str], verb: str, ref: Ref, *more: str) -> str:
    return shlex.join(["cockpit", verb, str(ref), *more, "-n", ref.namespace, *flags])


def _of_health(evidence: Evidence, flags: Sequence[str]) -> tuple[str, str] | None:
    match evidence:
        case health.NoReadyPod(ref, wanted):
            return (
                f"No Pod is Ready, though it should have {wanted}.",
                f"See why: {_command(flags, 'status', ref)}",
            )
        case health.RolloutStuck(ref, stuck):
            way = (
                f"To undo: {_command(flags, 'undo', ref)}"
                if stuck.undo_helps
                else f"See more: {_command(flags, 'status', ref)}"
            )
            advice = stuck_advice(stuck, flags)
            return (
                f"Stuck: {stuck.cause}. {stuck_detail(stuck)}",
                f"{advice} {way}" if advice.endswith(".") else advice,
            )
        case health.RolloutPaused(ref):
            return (
                "It is paused, so changes to its template do not roll out.",
                "Resume it when the pause has done its job.",
            )
        case health.PodsNotReady(ref, pods, first):
            return (
                f"{count(pods, 'Pod is', 'Pods are')} not likely to become Ready. {stuck_detail(first)}",
                f"See more: {_command(flags, 'status', ref)}",
            )
        case health.StuckTerminating(pod, overdue):
            late = f"Pod {pod.name} should have been gone {span(overdue)} ago"
            if pod.finalizers:
                return (
                    f"{late}; it has the finalizer {listing(pod.finalizers)}.",
                    "Check the controller that removes that finalizer.",
                )
            return f"{late}.", f"Check the kubelet of node {pod.node}."
        case health.Skewed(ref, skew) | health.SoftSkewed(ref, skew):
            return (
                f"Its Pods are spread unevenly: the skew over {short_key(skew.rule.key)} is {skew.skew}, "
                f"above maxSkew {skew.rule.max_skew}, and nothing rebalances it.",
                "Make room where it has the fewest Pods. Then delete Pods where it has most, one at a time.",
            )
    return None


def _of_scaling(evidence: Evidence) -> tuple[str, str] | None:
    match evidence:
        case scaling.MissingRequest(metric, failure):
            return (
                f"{metric.label} stays <unknown>: {failure}.",
                f"Set resources.requests.{metric.name} on every container.",
            )
        case scaling.TargetMissing(halted, meant):
            message, fix = trouble_words(halted)
            return (
                message,
                f"Did you mean {meant.kind} {meant.name} ({meant.api_version})? {fix}" if meant else fix,
            )
        case scaling.Inactive(trouble) | scaling.SwitchedOff(trouble) | scaling.HpaMetricUnknown(trouble):
            message, fix = trouble_words(trouble)
            return message, fix or "See the HPA's events, with kubectl describe hpa."
        case scaling.AtMaximum(pinned):
            return trouble_words(pinned)[0], f"Raise maxReplicas from {pinned.maximum}, or lower the load."
        case scaling.UndoesManualScale(manual):
            return trouble_words(manual)[0], "Change the HPA's minReplicas or maxReplicas instead."
        case scaling.MetricNotChecked(unknown, not_in_files=True) if unknown.lack is Lack.PERMISSION:
            return f"The files hold no reading of {unknown.metric.label}.", "Check it on the cluster."
        case scaling.MetricNotChecked(unknown):
            forbidden = unknown.lack is Lack.PERMISSION
            return (
                trouble_words(unknown)[0],
                "Ask for read access to it."
                if forbidden
                else "Check again once a Pod has been Ready for 3 min.",
            )
        case scaling.TargetNotChecked(target, not_in_files=True):
            return (
                f"It was checked only in part, as the files lack its target, {target}.",
                "Add it, or use cockpit snapshot.",
            )
        case scaling.TargetNotChecked(target):
            return (
                f"It was checked only in part, as you may not read its target, {target}.",
                "Ask for read access to it.",
            )
    return None


def _of_autoscaler(evidence: Evidence) -> tuple[str, str] | None:
    match evidence:
        case hpa.DuplicateHpas(names):
            return (
                f"HPAs {listing(names)} share this target, so none of them scales it.",
                "Keep one HPA and give it all the metrics.",
            )
        case hpa.ReplicasUnderHpa(name, workload):
            return (
                f"HPA {name} decides the number of replicas, but {workload.applied_replicas}.",
                "Remove replicas from the applied copy (kubectl apply edit-last-applied), "
                "then from the manifest.",
            )
        case hpa.HighTarget(metric):
            return (
                f"A {metric.label} target of {metric.target}% leaves little room while new Pods start.",
                "Aim for 50% to 80%, or raise the request.",
            )
        case hpa.LowTarget(metric):
            return (
                f"At a {metric.label} target of {metric.target}%, even tiny changes in load cause a rescale.",
                "Aim for 50% to 80%, and lower the request.",
            )
        case hpa.ShortWindow(seconds) | hpa.ShortClusterWindow(seconds):
            whose = "a" if isinstance(evidence, hpa.ShortWindow) else "the cluster's"
            return (
                f"With {whose} scale-down stabilization of {span(seconds)}, every dip in load removes Pods.",
                "Set behavior.scaleDown.stabilizationWindowSeconds to 60 or more.",
            )
        case hpa.MaxNotChecked(fitting, maximum, doubt):
            why = doubt_text(doubt, pods=2) if doubt else "the audit does not try more Pods than that"
            return (
                f"{fitting} of maxReplicas {maximum} can be scheduled. The rest is unknown: {why}.",
                "Check by hand that there is room for them.",
            )
        case hpa.MaxUnschedulable(fitting, maximum, obstacles):
            why = obstacles_text(obstacles) or "there are no nodes"
            return (
                f"Only {fitting} of maxReplicas {maximum} can be scheduled ({why}).",
                f"Add room, relax that rule, or set maxReplicas to {max(fitting, 1)}.",
            )
    return None


def _of_budget(evidence: Evidence, flags: Sequence[str]) -> tuple[str, str] | None:
    match evidence:
        case pdb.NoBudget(replicas) | pdb.NoBudgetButApart(replicas):
            return (
                f"It has {replicas} replicas and {no_budget_text(evidence)}",
                "Add a PodDisruptionBudget with maxUnavailable: 1.",
            )
        case pdb.KeptByOperator(operator):
            return (
                f"It allows no eviction now. {capital(keeper_text(operator))}.",
                "Leave it as it is, since the operator relies on it. A drain waits for the operator.",
            )
        case pdb.NoSuccessor(operator):
            return (
                f"It allows no eviction, and {operator.name} has no other instance to switch over to.",
                f"Before a drain, {successor_advice(operator)}.",
            )
        case pdb.BlocksNow(budget):
            return (
                f"It allows no eviction now: {the_sum(budget)}.",
                "Get more of its Pods Ready before a drain.",
            )
        case pdb.BudgetOverlap(names, kept):
            return (
                f"Budgets {listing(names, 9)} cover the same Pods, so every eviction fails with error 500.",
                f"An operator keeps {listing(kept)}, so delete or narrow the rest."
                if kept
                else "Delete or narrow all but one.",
            )
        case pdb.MatchesNothing(budget, elsewhere):
            return _matches_nothing(budget, elsewhere), "Correct its selector or namespace, or delete it."
        case pdb.DefaultUnhealthyPolicy(budget):
            fix = allow_unhealthy(budget, flags)
            return "Under the default policy, a Pod that is not Ready can block a drain.", fix
        case pdb.FailsToSync(budget):
            return f"It fails to sync, so it allows no eviction: {budget.failure}", f"Use {SYNC_ADVICE}."
        case pdb.CountsNoPod(pods, cure):
            return (
                f"{rule_text(cure.budget)} counts only Pods with a controller, and no Pod of the {pods} "
                "that it selects has one.",
                f"To let a Pod be evicted, {loosening_text(cure, flags)}",
            )
        case pdb.NeedsEveryPod(needed, cure, under_hpa):
            everyone = count(cure.budget.expected, "Pod")
            return (
                f"{rule_text(cure.budget)} needs {needed} of {everyone}, so no drain can finish.",
                f"To let a Pod be evicted, {loosening_text(cure, flags, under_hpa)}",
            )
        case pdb.BlocksAtHpaMinimum(needed, cure):
            fewest = cure.budget.expected
            return (
                f"At the HPA's minimum of {fewest}, {rule_text(cure.budget)} needs {needed}, "
                "so no Pod may be evicted.",
                f"To let a Pod be evicted, {loosening_text(cure, flags, under_hpa=True)}",
            )
    return None


def no_budget_text(evidence: pdb.NoBudget | pdb.NoBudgetButApart) -> str:
    if isinstance(evidence, pdb.NoBudgetButApart):
        only_one = f"{_APART[evidence.by]} lets a drain take only one"
        return f"no budget. {only_one}, but the next drain can begin before the replacement is Ready."
    if evidence.spread:
        return "no budget, so a second drain can evict more of them before the replacements are Ready."
    return "no budget, so a drain may evict all of them at once."


def _matches_nothing(budget: Budget, elsewhere: tuple[str, ...]) -> str:
    if budget.selector is None:
        return "It has no selector, so it matches no Pod."
    if not budget.selector.requirements:
        return "Its empty selector matches every Pod here, and there is none."
    text = f"Its selector ({budget.selector}) matches no Pod here"
    return f"{text}, but would in namespace {listing(elsewhere)}." if elsewhere else f"{text}."
