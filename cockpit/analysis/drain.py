"""What a drain would do to every Pod on a node, worked out before anything is cordoned."""

from collections import Counter, defaultdict
from dataclasses import replace

from cockpit.analysis.budget import allow_unhealthy, derivation, loosen, needed, the_sum
from cockpit.analysis.placement import Placement, cordoned, summarise
from cockpit.analysis.rollout import trouble
from cockpit.model.cluster import Budget
from cockpit.model.pod import OWN_LABEL, Pod
from cockpit.model.record import record
from cockpit.model.selector import selects
from cockpit.model.snapshot import Survey
from cockpit.model.text import count, listing

EVICT, WAIT, BLOCKED, SKIP = "evict", "wait", "blocked", "skip"
_STARTUP_SECONDS = 60  # a Pod unready for longer is not expected to recover by itself


@record
class DrainOptions:
    force: bool = False
    delete_emptydir_data: bool = False
    timeout: float = 600


@record
class Fate:
    pod: Pod
    verdict: str
    reason: str
    fix: str = ""
    budgets: tuple[Budget, ...] = ()
    needs_flag: bool = False
    fits: bool | None = None  # None when no replacement is judged
    fit: str = ""


@record
class DrainPlan:
    node: str
    fates: tuple[Fate, ...]
    warnings: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()

    @property
    def blocked(self) -> bool:
        return any(fate.verdict == BLOCKED for fate in self.fates)

    @property
    def summary(self) -> str:
        tally = Counter(fate.verdict for fate in self.fates)
        return ", ".join(f"{tally[v]} {v}" for v in (EVICT, WAIT, BLOCKED, SKIP) if tally[v]) or "no Pods"


def plan_drain(survey: Survey, node: str, options: DrainOptions, now: float) -> DrainPlan:
    """`now` is on the cluster's clock."""
    here = sorted(
        (pod for pod in survey.pods if pod.node == node), key=lambda p: (p.namespace, not p.ready, p.name)
    )
    drain = _Simulation(survey, node, now)
    fates = [_filter(pod, drain.budgets_of(pod), options) or drain.admit(pod) for pod in here]
    # Those admitted at once leave together; the others follow as replacements refill their budgets.
    for fate in fates:
        if fate.verdict == EVICT:
            drain.placement.remove(fate.pod)
    fates = [drain.replace_pod(fate) if fate.verdict == EVICT else fate for fate in fates]
    fates = [drain.take_turn(fate) if fate.verdict == WAIT else fate for fate in fates]
    unmodelled = sorted(
        {feature for fate in fates if fate.fits is not None for feature in fate.pod.spec.unmodelled}
    )
    not_checked = (
        *survey.unseen.values(),
        *unmodelled,
        "preemption",
        "node autoscaling",
        "the scheduler's scoring",
    )
    return DrainPlan(node, tuple(fates), tuple(_warnings(survey, fates, drain.landed)), not_checked)


def _filter(pod: Pod, budgets: tuple[Budget, ...], options: DrainOptions) -> Fate | None:
    """kubectl's filters, which come before any budget."""
    if (
        pod.owner
        and pod.owner.kind == "DaemonSet"
        and pod.owner.api_version == "apps/v1"
        and not pod.finished
    ):
        return Fate(pod, SKIP, f"DaemonSet {pod.owner.name} would put it straight back")
    if pod.mirror:
        return Fate(pod, SKIP, "a mirror Pod: the kubelet runs it from a file")
    missing = {}
    if pod.spec.empty_dir and not options.delete_emptydir_data:
        missing["--delete-emptydir-data"] = "its emptyDir data would be lost"
    if pod.owner is None and not options.force and OWN_LABEL not in pod.labels:
        missing["--force"] = "it has no controller, so nothing would replace it"
    if not missing or pod.finished:
        return None
    reason = "; ".join([*(f"{why} ({flag})" for flag, why in missing.items()), *map(_named, budgets)])
    return Fate(pod, BLOCKED, reason, f"add {' and '.join(missing)}", budgets, needs_flag=True)


def _named(budget: Budget) -> str:
    return f"budget {budget.name} ({derivation(budget)}): {the_sum(budget)}"


class _Simulation:
    def __init__(self, survey: Survey, node: str, now: float) -> None:
        nodes = [cordoned(n) if n.name == node else n for n in survey.nodes]
        self.placement = Placement(nodes, (pod for pod in survey.pods if not pod.terminating))
        self.landed: dict[str, str] = {}  # Pod UID -> the node of its replacement
        self._survey, self._now = survey, now
        self._down = {n.name for n in survey.nodes if not n.ready}
        self._pods: dict[str, list[Pod]] = defaultdict(list)
        for pod in survey.pods:
            self._pods[pod.namespace].append(pod)
        self._spent: Counter[tuple[str, str]] = Counter()
        self._lost: dict[tuple[str, str], list[str]] = defaultdict(list)  # evicted and not coming back Ready
        self._outlook: dict[tuple[str, str], Budget] = {}

    def budgets_of(self, pod: Pod) -> tuple[Budget, ...]:
        return tuple(
            b
            for b in self._survey.budgets
            if b.namespace == pod.namespace and selects(b.selector, pod.labels)
        )

    def admit(self, pod: Pod) -> Fate:
        """The Eviction API's own order of checks."""
        budgets = self.budgets_of(pod)

        def fate(verdict: str, reason: str, fix: str = "") -> Fate:
            return Fate(pod, verdict, reason, fix, budgets)

        if not pod.active or pod.phase == "Pending":
            state = "already terminating" if pod.terminating else pod.phase
            return fate(
                EVICT,
                f"{state}, so no budget applies" + (f" ({listing(b.name for b in budgets)})" * bool(budgets)),
            )
        if not budgets:
            unseen = "PodDisruptionBudget" in self._survey.unseen
            return fate(EVICT, "its budgets could not be read" if unseen else "no budget covers it")
        if len(budgets) > 1:
            names = " and ".join(f"{budget.name} ({budget.rule})" for budget in budgets)
            reason = f"budgets {names} overlap: the server answers 500, and waiting cannot help"
            return fate(BLOCKED, reason, "delete or narrow all but one of them")
        budget, key = budgets[0], (pod.namespace, budgets[0].name)
        named = _named(budget)
        if not pod.ready and budget.always_allow_unhealthy:
            return fate(EVICT, f"not Ready, and the policy is AlwaysAllow; {named}")
        if not pod.ready and budget.healthy >= budget.needed > 0:
            return fate(EVICT, f"not Ready, and its budget is met without it; {named}")
        if budget.failure:
            fix = "use a whole-number minAvailable, or select only Pods of a scalable controller"
            return fate(
                BLOCKED, f"budget {budget.name} failed to sync ({budget.failure}); waiting will not help", fix
            )
        if budget.stale:
            return fate(WAIT, f"budget {budget.name} ({budget.rule}) has a stale status until its next sync")
        if budget.allowed > self._spent[key]:
            self._spent[key] += 1
            return fate(EVICT, named)
        taken = f", {self._spent[key]} taken by this drain" if self._spent[key] else ""
        return fate(WAIT, named + taken)

    def take_turn(self, fate: Fate) -> Fate:
        """Whether the budget opens by itself for a Pod that it refuses now."""
        pod = fate.pod
        budget = self._settled(fate.budgets[0])
        lost = self._lost[pod.namespace, budget.name]
        healthy = budget.healthy - len(lost)
        broken = not self._will_be_ready(pod)
        # A broken Pod needs the budget merely met, unless it needs nobody: the server's own quirk.
        spare = 0 if broken and budget.needed else 1
        if budget.expected and healthy - budget.needed >= spare:
            self.placement.remove(pod)
            helps = "" if budget.stale else "; waiting helps, as other Pods become Ready"
            return self.replace_pod(replace(fate, reason=fate.reason + helps))
        fix = f"let unready Pods go: {allow_unhealthy(budget)}" if broken else loosen(budget, healthy)
        why = f"no Ready Pod will replace {listing(lost)}" if lost else "the budget will not open by itself"
        return replace(fate, verdict=BLOCKED, reason=f"{fate.reason}; waiting will not help: {why}", fix=fix)

    def _will_be_ready(self, pod: Pod) -> bool:
        if pod.terminating:  # only a StatefulSet waits for a Pod to go before it makes the next
            return pod.owner is not None and pod.owner.kind == "StatefulSet" and pod.node not in self._down
        return pod.active and not trouble(pod, self._now, _STARTUP_SECONDS)

    def _settled(self, budget: Budget) -> Budget:
        """The budget once its controller has caught up and every starting Pod is Ready."""
        key = (budget.namespace, budget.name)
        if key not in self._outlook:
            pods = [pod for pod in self._pods[budget.namespace] if selects(budget.selector, pod.labels)]
            expected, need = budget.expected, budget.needed
            if isinstance(budget.min_available, int):
                expected, need = sum(pod.active for pod in pods), budget.min_available
            elif budget.stale:
                ruled = budget.min_available is not None or budget.max_unavailable is not None
                expected = sum(pod.active and pod.owner is not None for pod in pods) if ruled else 0
                need = needed(budget, expected)
            healthy = sum(map(self._will_be_ready, pods))
            self._outlook[key] = replace(budget, expected=expected, needed=need, healthy=healthy)
        return self._outlook[key]

    def replace_pod(self, fate: Fate) -> Fate:
        pod = fate.pod
        if pod.node in self._down:
            fate = replace(fate, reason=f"{fate.reason}; it stays Terminating while its node is down")
        if not pod.active:
            return fate
        if pod.owner is None:
            fate = replace(fate, fit="nothing will replace it")
        elif pod.owner.kind == "StatefulSet" and pod.node in self._down:
            self.landed[pod.uid] = ""
            fate = replace(fate, fits=False, fit="no replacement until its node is back or deleted")
        elif not self._survey.nodes:  # they may not be listed, so there is nothing to judge by
            return fate
        else:
            node, reasons = self.placement.place(replace(pod, name=f"{pod.name}+"))
            self.landed[pod.uid] = node
            text = (
                f"replacement fits on {node}" if node else f"replacement stays Pending ({summarise(reasons)})"
            )
            fate = replace(fate, fits=bool(node), fit=text)
        if self._will_be_ready(pod) and not fate.fits:
            for budget in fate.budgets:
                self._lost[pod.namespace, budget.name].append(pod.name)
        return fate


def _warnings(survey: Survey, fates: list[Fate], landed: dict[str, str]) -> list[str]:
    def workload_of(pod: Pod) -> str:
        if pod.owner is None:
            return ""
        # A Deployment names its ReplicaSets after itself and the template's hash.
        name = pod.owner.name.removesuffix(f"-{pod.labels.get('pod-template-hash')}")
        return f"{pod.owner.kind if name == pod.owner.name else 'Deployment'} {pod.namespace}/{name}"

    leaving = {fate.pod.uid: fate for fate in fates if fate.verdict in (EVICT, WAIT) and fate.pod.active}
    members: dict[str, list[Pod]] = {workload_of(fate.pod): [] for fate in leaving.values() if fate.pod.owner}
    for pod in survey.pods:
        if pod.active and (name := workload_of(pod)) in members:
            members[name].append(pod)
    warnings = []
    for name, pods in members.items():
        ready = [pod for pod in pods if pod.ready]
        if ready and all(pod.uid in leaving and leaving[pod.uid].verdict == EVICT for pod in ready):
            warnings.append(f"{name} loses all its Ready Pods ({len(ready)}) until replacements start")
        if pending := sum(landed.get(pod.uid) == "" for pod in pods):
            warnings.append(f"{name} is left with {count(pending, 'replacement')} Pending")
        after = [node for pod in pods if (node := landed.get(pod.uid, pod.node))]
        if len(after) > 1 == len(set(after)):
            warnings.append(f"{name} ends with all {len(after)} Pods on one node, {after[0]}")
    return warnings
