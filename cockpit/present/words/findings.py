"""Each audit finding, and its fix."""

from cockpit.analysis.audit import NodeCordoned, NotChecked, workloads
from cockpit.analysis.audit import autoscalers as hpa
from cockpit.analysis.audit import budgets as pdb
from cockpit.analysis.audit.finding import Evidence
from cockpit.model.objects import Budget
from cockpit.model.text import count, listing, span
from cockpit.present.words.access import unread_text
from cockpit.present.words.budgets import SYNC_ADVICE, allow_unhealthy, loosening_text, rule_text
from cockpit.present.words.placement import TRAP_FIX, obstacles_text, trap_text


def message_and_fix(evidence: Evidence) -> tuple[str, str]:
    match evidence:
        case NodeCordoned(node):
            return "It is cordoned and takes no new Pods.", f"cockpit uncordon {node}"
        case NotChecked(unread):
            return f"Partial sight: {unread_text(unread)}.", "Ask for read access to it."
    words = _of_workload(evidence) or _of_autoscaler(evidence) or _of_budget(evidence)
    assert words, f"rule {evidence.rule} has no words"
    return words


def _of_workload(evidence: Evidence) -> tuple[str, str] | None:
    match evidence:
        case workloads.SelectorOverlap(selector, others):
            return (
                f"Its selector ({selector}) also matches the Pods of {listing(map(str, others))}.",
                "Give each workload a label of its own and select on it.",
            )
        case workloads.NoPreStop(service):
            return (
                f"Behind Service {service} with no preStop: SIGTERM comes while traffic is still routed.",
                "Add lifecycle.preStop.sleep.seconds: 5, unless the app waits by itself.",
            )
        case workloads.NoReadinessProbe(service):
            return (
                f"Behind Service {service} with no readiness probe: it gets traffic before it listens.",
                "Add a readinessProbe.",
            )
        case workloads.PreStopExceedsGrace(container, seconds, grace):
            return (
                f"The preStop of {container} takes {seconds:g} s of a {grace} s grace period.",
                f"Set terminationGracePeriodSeconds to {seconds + 10:g}.",
            )
        case workloads.SpreadTaintTrap(trap):
            return trap_text(trap), TRAP_FIX
        case workloads.SingleNode(ref, pods, node, can_restart):
            move = f"cockpit restart {ref} -n {ref.namespace}" if can_restart else "delete one of its Pods"
            return (
                f"All {pods} replicas are on {node}, and nothing rebalances them.",
                f"With another node open and a spread constraint: {move}",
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
                f"HPA {name} owns the count, but {workload.applied_replicas}.",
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
                f"At a {metric.label} target of {metric.target}%, idle noise moves the replica count.",
                "Aim for 50% to 80%, and lower the request.",
            )
        case hpa.ShortWindow(seconds) | hpa.ShortClusterWindow(seconds):
            whose = "a" if isinstance(evidence, hpa.ShortWindow) else "the cluster's"
            return (
                f"With {whose} scale-down window of {span(seconds)}, every dip in load removes Pods.",
                "Set behavior.scaleDown.stabilizationWindowSeconds to 60 or more.",
            )
        case hpa.MissingRequest(metric, failure):
            return (
                f"{metric.label} stays <unknown>: {failure}.",
                f"Set resources.requests.{metric.name} on every container.",
            )
        case hpa.MaxUnschedulable(fitting, maximum, obstacles):
            why = obstacles_text(obstacles) or "there are no nodes"
            return (
                f"Only {fitting} of maxReplicas {maximum} can be scheduled ({why}).",
                f"Add room, relax that rule, or set maxReplicas to {max(fitting, 1)}.",
            )
    return None


def _of_budget(evidence: Evidence) -> tuple[str, str] | None:
    match evidence:
        case pdb.NoBudget(replicas):
            return (
                f"{replicas} replicas and no budget: a drain may evict all of them at once.",
                "Add a PodDisruptionBudget with maxUnavailable: 1.",
            )
        case pdb.BudgetOverlap(names):
            return (
                f"Budgets {listing(names, 9)} cover the same Pods, so every eviction fails with 500.",
                "Delete or narrow all but one.",
            )
        case pdb.MatchesNothing(budget, elsewhere):
            return _matches_nothing(budget, elsewhere), "Correct its selector or namespace, or delete it."
        case pdb.DefaultUnhealthyPolicy(budget):
            return "Under the default policy, a Pod that is not Ready can block a drain.", allow_unhealthy(
                budget
            )
        case pdb.FailsToSync(budget):
            return f"It fails to sync, so it allows nothing: {budget.failure}", f"Use {SYNC_ADVICE}."
        case pdb.CountsNoPod(pods, cure):
            return (
                f"{rule_text(cure.budget)} counts only Pods with a controller; of its {pods}, none has one.",
                f"To let one go, {loosening_text(cure)}",
            )
        case pdb.NeedsEveryPod(needed, cure, under_hpa):
            everyone = count(cure.budget.expected, "Pod")
            return (
                f"{rule_text(cure.budget)} needs {needed} of {everyone}, so no drain can finish.",
                f"To let one go, {loosening_text(cure, under_hpa)}",
            )
        case pdb.BlocksAtHpaMinimum(needed, cure):
            fewest = cure.budget.expected
            return (
                f"At the HPA's minimum of {fewest}, {rule_text(cure.budget)} needs {needed}: none may go.",
                f"To let one go, {loosening_text(cure, under_hpa=True)}",
            )
    return None


def _matches_nothing(budget: Budget, elsewhere: tuple[str, ...]) -> str:
    if budget.selector is None:
        return "It has no selector, so it matches no Pod."
    if not budget.selector.requirements:
        return "Its empty selector matches every Pod here, and there is none."
    text = f"Its selector ({budget.selector}) matches no Pod here"
    return f"{text}, but would in namespace {listing(elsewhere)}." if elsewhere else f"{text}."
