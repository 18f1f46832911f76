"""Measures the facts that a scenario can wait for or assert, and compares them with what it expects."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from cockpit.analysis.disruption.drain import DrainPlan
from cockpit.analysis.disruption.pod_plan import PodPlan, Verdict
from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.forecast import Forecast, forecast
from cockpit.analysis.hpa.pods import MetricFailure, request
from cockpit.analysis.hpa.proposal import MetricProposal
from cockpit.analysis.hpa.taken import taken_decision
from cockpit.analysis.rollout import Rollout, rollout
from cockpit.analysis.simulation.result import Simulation
from cockpit.analysis.spread import next_pod, spread
from cockpit.analysis.stopwatch import windows
from cockpit.analysis.window.plan import WindowPlan
from cockpit.drill.object_facts import (
    ABSENT,
    OBJECT_FACTS,
    PRESENT,
    Found,
    ObjectFact,
    ObjectQuery,
    last_applied,
    object_fact,
)
from cockpit.model.autoscaler import Behavior, ControllerSettings, Rules
from cockpit.model.errors import BadInput
from cockpit.model.history import HPA_MANAGER
from cockpit.model.objects import HOSTNAME, Budget, Node
from cockpit.model.pod import Pod
from cockpit.model.probing import Counts, NodeTest
from cockpit.model.quantity import exact, seconds, typed_number
from cockpit.model.selector import selects
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import clean
from cockpit.present.words.drain import reason_text
from cockpit.present.words.hpa_advice import diagnose
from cockpit.present.words.placement import pending_text, trap_notes
from cockpit.present.words.scenario import fact_text
from cockpit.present.words.timeline import entry_text

T = TypeVar("T")
_PASSING = "node.kubernetes.io/"  # begins the taints that come and go with a cordon or a fault


class Unknown(Exception):
    """A fact cannot be measured now."""


def _known(value: T | None) -> T:
    if value is None:
        raise Unknown
    return value


@dataclass(frozen=True)
class FactInputs:
    snapshot: Snapshot
    now: float
    plan: DrainPlan | None = None  # the latest drain plan
    round: str = ""  # narrows the probe's facts to the rounds with this label
    simulation: Simulation | None = None  # the latest
    objects: Found = field(default_factory=dict)  # those that the step's facts ask for
    window_plan: WindowPlan | None = None  # the latest

    @cached_property
    def rollout(self) -> Rollout:
        return rollout(self.snapshot, self.now)

    @cached_property
    def forecast(self) -> Forecast:
        return forecast(_known(self.snapshot.hpa.inputs), _known(self.snapshot.hpa.memory), self.now)

    @property
    def decision(self) -> Decision:
        """Returns the HPA's latest rescale, where `forecast` holds its next step."""
        return _known(taken_decision(self.snapshot))

    @property
    def pods(self) -> Sequence[Pod]:
        return self.snapshot.objects.pods

    @property
    def nodes(self) -> Sequence[Node]:
        return _known(self.snapshot.objects.nodes or None)  # a cluster has nodes, so none were read

    @property
    def fresh_budgets(self) -> list[Budget]:
        return [budget for budget in self.snapshot.objects.budgets if not budget.stale]

    @property
    def planned(self) -> list[PodPlan]:
        return [p for p in _known(self.plan).pods if p.pod.namespace == self.snapshot.target.namespace]

    @property
    def test(self) -> NodeTest:
        return _known(next(reversed(self.snapshot.traffic.node_tests), None))

    def counts(self, retrying: bool = False) -> Counts:
        # With no request sent, or a prober that broke, nothing is known: not even that none was lost.
        tally = _known(self.snapshot.traffic.tally)
        labelled = [item for item in tally.rounds if item.action and item.action.name == self.round]
        # Without a label, a scenario names a round by its first words, as it is shown.
        words = self.round.split()
        named = labelled or [item for item in tally.rounds if item.label.split()[: len(words)] == words]
        outcomes, versions = Counter[str](), Counter[str]()
        for item in named if self.round else [tally]:
            outcomes.update((item.retrying if retrying else item.plain).outcomes)
            versions.update(item.plain.versions)
        if tally.problem or not outcomes:
            raise Unknown
        return Counts(dict(outcomes), dict(versions))


def _share(counts: Counts) -> float:
    if not counts.requests:
        raise Unknown
    return 100 * counts.lost / counts.requests


def _rollout_word(facts: FactInputs) -> str:
    state = facts.rollout
    if state.stuck:
        return "stuck"
    if state.settled:
        return "complete"
    return "available" if state.available else "rolling"


def _hpa_reason(facts: FactInputs, condition: str) -> str | None:
    inputs = facts.snapshot.hpa.inputs
    return inputs.autoscaler.status.reason(condition) if inputs and inputs.autoscaler.status else None


def _hpa_notes(facts: FactInputs) -> str:
    decision, snapshot = facts.forecast.decision, facts.snapshot
    return " ".join(diagnose(_known(snapshot.hpa.inputs), _known(snapshot.hpa.memory), decision, facts.now))


def _metric_value(proposal: MetricProposal) -> float | None:
    if proposal.value is None or proposal.metric.target_type == "Utilization":
        return proposal.value
    return proposal.value / 1000


def _moves(facts: FactInputs) -> list[bool]:
    return [s.after > s.before for s in facts.snapshot.history.scalings if s.by == HPA_MANAGER]


def _down_in_window(facts: FactInputs) -> float | None:
    went_through = _known(facts.snapshot.window).workloads
    return next((each.down_seconds for each in went_through if each.workload == facts.snapshot.target), None)


def _hpas(facts: FactInputs) -> int:
    inputs = facts.snapshot.hpa.inputs
    return 1 + len(inputs.rivals) if inputs else 0


def _hpa_target(facts: FactInputs) -> float:
    metric = _known(next(iter(_known(facts.snapshot.hpa.inputs).autoscaler.metrics), None))
    return metric.target if metric.target_type == "Utilization" else metric.target / 1000


def _scale_down(facts: FactInputs) -> Rules:
    return (_known(facts.snapshot.hpa.inputs).autoscaler.behavior or Behavior()).down


def _hpa_down_window(facts: FactInputs) -> float:
    """An HPA that sets no window gets Kubernetes's default here, so that a fast lab gives the same answer."""
    window = _scale_down(facts).window
    return ControllerSettings().downscale_window if window is None else window


def _hpa_missing_requests(facts: FactInputs) -> int:
    """Counts the Pods that lack a request which one of the HPA's targets is a share of."""
    inputs, lacking = _known(facts.snapshot.hpa.inputs), set()
    for metric in inputs.autoscaler.metrics:
        for pod in facts.pods if metric.target_type == "Utilization" else ():
            try:
                request(pod, metric, inputs.settings.minor)
            except MetricFailure:
                lacking.add(pod.name)
    return len(lacking)


def _spread_rule(facts: FactInputs) -> str:
    """Says how firmly the template keeps the workload's own Pods on different nodes."""
    objects = facts.snapshot.objects
    pod = next_pod(_known(objects.workload), objects.revisions)
    rules = [r for r in pod.spec.spread if r.key == HOSTNAME and selects(r.selector, pod.labels)]
    terms = [t for t in pod.spec.anti_affinity if t.key == HOSTNAME and selects(t.selector, pod.labels)]
    if terms or any(rule.hard and rule.max_skew == 1 for rule in rules):
        return "strict"
    return "loose" if rules else "none"


def _on_control_plane(facts: FactInputs) -> int:
    names = {node.name for node in facts.nodes if node.control_plane}
    return sum(pod.active and pod.node in names for pod in facts.pods)


def _open_control_planes(facts: FactInputs) -> int:
    """Counts the control-plane nodes that have lost the taint which keeps ordinary Pods away."""
    return sum(
        not any(t.effect != "PreferNoSchedule" and not t.key.startswith(_PASSING) for t in node.taints)
        for node in facts.nodes
        if node.control_plane
    )


def _pods_by_node(facts: FactInputs) -> list[int]:
    return list(Counter(pod.node for pod in facts.pods if pod.active and pod.node).values())


def _majority_on_one_node(facts: FactInputs) -> str:
    counts = _known(_pods_by_node(facts) or None)
    return "yes" if 2 * max(counts) > sum(counts) else "no"


def _owners(facts: FactInputs) -> str:
    owners = (pod.owner for pod in facts.pods if pod.active)
    return " ".join(sorted({f"{owner.kind}/{owner.name}" if owner else "none" for owner in owners}))


def _reapply_moves(facts: FactInputs) -> int:
    """Works out how far applying the workload's last manifest again would move its replicas."""
    live = _known(next(iter(facts.objects.get(ObjectQuery(), ())), None))
    spec = _known(last_applied(live)).get("spec")
    wanted = spec.get("replicas") if isinstance(spec, dict) else None
    return abs(wanted - int(live["spec"].get("replicas", 1))) if isinstance(wanted, int) else 0


NUMBERS: dict[str, Callable[[FactInputs], float | None]] = {
    "replicas": lambda m: _known(m.snapshot.objects.workload).replicas,
    "pods": lambda m: sum(not pod.finished for pod in m.pods),
    "ready": lambda m: sum(pod.healthy for pod in m.pods),
    "unready": lambda m: sum(pod.active and pod.phase == "Running" and not pod.ready for pod in m.pods),
    "unschedulable": lambda m: sum(pod.active and not pod.node and bool(pod.message) for pod in m.pods),
    "terminating": lambda m: sum(pod.terminating for pod in m.pods),
    "old-pods": lambda m: len(m.rollout.old_pods),
    "old-serving": lambda m: sum(pod.name in m.rollout.serving for pod in m.rollout.old_pods),
    "overloaded-seconds": lambda m: _known(m.simulation).figures.overloaded_seconds,
    "replica-hours": lambda m: _known(m.simulation).figures.replica_hours,
    "orphans": lambda m: sum(pod.owner is None for pod in m.pods),
    "adopted": lambda m: sum(pod.adopted and pod.active for pod in m.pods),
    "nodes-used": lambda m: len({pod.node for pod in m.pods if pod.active and pod.node}),
    "skew": lambda m: max((s.skew for s in spread(m.snapshot).skews), default=spread(m.snapshot).plain_skew),
    "most-on-one-node": lambda m: max(_pods_by_node(m), default=None),
    "reapply-moves": _reapply_moves,
    "on-control-plane": _on_control_plane,
    "open-control-planes": _open_control_planes,
    "cordoned": lambda m: sum(node.cordoned for node in m.nodes),
    "nodes-down": lambda m: sum(not node.ready for node in m.nodes),
    "revision": lambda m: next((r.record.revision for r in m.rollout.revisions if r.current), None),
    "hpas": _hpas,
    "hpa-min": lambda m: _known(m.snapshot.hpa.inputs).autoscaler.minimum,
    "hpa-max": lambda m: _known(m.snapshot.hpa.inputs).autoscaler.maximum,
    "hpa-target": _hpa_target,
    "hpa-down-window": _hpa_down_window,
    "hpa-missing-requests": _hpa_missing_requests,
    "decision-from": lambda m: m.decision.current,
    "decision-to": lambda m: m.decision.replicas,
    "decision-value": lambda m: _metric_value(_known(m.decision.winner)),
    "hpa-value": lambda m: _metric_value(_known(next(iter(m.forecast.decision.proposals), None))),
    "hpa-asks": lambda m: m.forecast.decision.recommendation,
    "hpa-next": lambda m: m.forecast.decision.replicas,
    "rescales": lambda m: len(_moves(m)),
    "reversals": lambda m: sum(a != b for a, b in pairwise(_moves(m))),
    "budgets": lambda m: len(m.snapshot.objects.budgets),
    "pdb-healthy": lambda m: min((b.healthy for b in m.fresh_budgets), default=None),
    "pdb-needed": lambda m: max((b.needed for b in m.fresh_budgets), default=None),
    "pdb-allowed": lambda m: min((b.allowed for b in m.fresh_budgets), default=None),
    "plan-evict": lambda m: sum(p.verdict is Verdict.EVICT for p in m.planned),
    "plan-wait": lambda m: sum(p.verdict is Verdict.WAIT for p in m.planned),
    "plan-blocked": lambda m: sum(p.verdict is Verdict.BLOCKED for p in m.planned),
    "maintain-down-seconds": _down_in_window,
    "requests": lambda m: m.counts().requests,
    "lost": lambda m: m.counts().lost,
    "loss": lambda m: _share(m.counts()),
    "loss-with-retries": lambda m: _share(m.counts(retrying=True)),
    "failure-window": lambda m: m.test.failure_end and round(windows(m.test, m.now)[0], 1),
    "capacity-window": lambda m: m.test.replaced and round(windows(m.test, m.now)[1], 1),
    "window-requests": lambda m: m.test.plain.requests or None,
    "window-lost": lambda m: m.test.plain.lost if m.test.plain.requests else None,
    "window-loss": lambda m: _share(m.test.plain),
    "window-loss-with-retries": lambda m: _share(m.test.retrying),
}
WORDS: dict[str, Callable[[FactInputs], str | None]] = {
    "rollout": _rollout_word,
    "stuck": lambda m: m.rollout.stuck.cause if m.rollout.stuck else "no",
    "revisions": lambda m: " ".join(str(r.record.revision) for r in reversed(m.rollout.revisions)),
    "image": lambda m: _known(m.snapshot.objects.workload).template.spec.images,
    "pod-images": lambda m: " ".join(sorted({pod.spec.images for pod in m.pods if pod.active})),
    "versions": lambda m: " ".join(sorted(m.counts().versions)),
    "hpa-able": lambda m: _hpa_reason(m, "AbleToScale"),
    "hpa-active": lambda m: _hpa_reason(m, "ScalingActive"),
    "hpa-limited": lambda m: _hpa_reason(m, "ScalingLimited"),
    "decision-sum": lambda m: _known(m.decision.winner).steps[-1].partition(": ")[2],
    "hpa-notes": _hpa_notes,
    "hpa-scales-down": lambda m: "no" if _scale_down(m).select == "Disabled" else "yes",
    "spread-rule": _spread_rule,
    "spread-notes": lambda m: " ".join(
        [*map(pending_text, spread(m.snapshot).pending), *trap_notes(spread(m.snapshot))]
    ),
    "timeline": lambda m: "; ".join(map(entry_text, m.snapshot.history.timeline)),
    "majority-on-one-node": _majority_on_one_node,
    "owners": _owners,
    "plan-verdict": lambda m: str(_known(m.plan).answer),
    "maintain-verdict": lambda m: str(_known(m.window_plan).answer),
    "plan-reasons": lambda m: " ".join(map(reason_text, m.planned)),
}
_OF_PODS = "pods ready unready unschedulable terminating old-pods orphans adopted nodes-used skew pod-images"
_OF_PODS += " most-on-one-node majority-on-one-node owners on-control-plane hpa-missing-requests"
_SOURCES = {"budgets": "budgets", "hpas": "autoscalers", "old-serving": "endpoints"} | dict.fromkeys(
    _OF_PODS.split(), "pods"
)
ROLLOUT_STATES = ("complete", "available", "rolling", "stuck")
_COMPARISONS = {
    "at least": operator.ge,
    "at most": operator.le,
    "above": operator.gt,
    "below": operator.lt,
    "not": operator.ne,
}


@dataclass(frozen=True)
class Expectation:
    fact: str
    wanted: str
    accepts: Callable[[float | str], bool]
    searches: bool = False  # for words within a long text, which is then not repeated
    about: ObjectFact | None = None

    @property
    def query(self) -> ObjectQuery | None:
        """Returns what must be read from the API server, if the Snapshot does not hold the fact."""
        if self.about:
            return self.about.query
        return ObjectQuery() if self.fact == "reapply-moves" else None

    def measure(self, facts: FactInputs) -> float | str | None:
        """Returns the fact's value, or None if it is not known. An unknown fact meets no expectation."""
        if self.about:
            return self.about.measure(facts.objects)
        if _SOURCES.get(self.fact) in facts.snapshot.sources.problems:  # forbidden must not count as none
            return None
        try:
            return (NUMBERS.get(self.fact) or WORDS[self.fact])(facts)
        except Unknown:
            return None

    def holds(self, facts: FactInputs) -> bool:
        return (value := self.measure(facts)) is not None and self.accepts(value)

    def describe(self, facts: FactInputs) -> str:
        if self.searches and self.holds(facts):
            return f"{self.fact} {self.wanted}"
        return fact_text(self.fact, self.measure(facts), self.wanted)


def names(given: Iterable[str]) -> list[str]:
    """Lists the facts' names. Those about an object have arguments, so they are taken from `given`."""
    return [*NUMBERS, *WORDS, *OBJECT_FACTS, *(key for key in given if key.partition(" ")[0] in OBJECT_FACTS)]


def expectation(fact: str, text: str) -> Expectation:
    about = object_fact(fact)
    if fact in ("majority-on-one-node", "hpa-scales-down") or (about and about.word == "exists"):
        answer = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}.get(text.strip().lower())
        if answer is None:
            raise BadInput(f"{fact} is yes or no")
        return Expectation(fact, answer, lambda value: value == answer, about=about)
    if about and about.word != "count":
        return Expectation(fact, clean(text), _test_of_field(text.strip()), about=about)
    return replace(_plain_expectation(fact, text), about=about)


def _quantity(text: str) -> Fraction | None:
    try:
        return exact(text)
    except BadInput:
        return None


def _test_of_field(text: str) -> Callable[[float | str], bool]:
    """A field may hold anything, so the test's own words say whether it compares amounts or text."""
    if text == PRESENT:
        return lambda value: value != ABSENT
    if text.startswith("not "):
        opposite = _test_of_field(text.removeprefix("not ").strip())
        return lambda value: not opposite(value)
    if text.startswith("contains "):
        return lambda value: value != ABSENT and text.removeprefix("contains ") in str(value)
    word = next((word for word in _COMPARISONS if text.startswith(f"{word} ")), "")
    rest = text.removeprefix(word).strip()
    bounds = [_quantity(part.removesuffix("%")) for part in rest.split("..")]
    amounts = [bound for bound in bounds if bound is not None]
    if len(amounts) != len(bounds) or len(bounds) > (1 if word else 2):
        if word:
            raise BadInput(f'"{word}" needs a number or a quantity, like 3, 25% or 250m')
        return lambda value: value == text

    def accepts(value: float | str) -> bool:
        amount = _quantity(str(value).removesuffix("%"))
        if amount is None or str(value).endswith("%") != rest.endswith("%"):  # 25% of the Pods is not 25 Pods
            return False
        return bool(_COMPARISONS[word](amount, amounts[0])) if word else amounts[0] <= amount <= amounts[-1]

    return accepts


def _plain_expectation(fact: str, text: str) -> Expectation:
    found = re.fullmatch(rf"(?:({'|'.join(_COMPARISONS)}|contains) +)?(.*)", text.strip(), re.DOTALL)
    assert found
    text = clean(text)
    word, rest = found.groups("")
    if fact in WORDS:
        if word not in ("", "not", "contains"):
            raise BadInput(f'{fact} is a word, so "{word}" does not apply; use a value, "not" or "contains"')
        if word == "not" and rest.startswith("contains "):
            return Expectation(fact, text, lambda value: rest.removeprefix("contains ") not in str(value))
        if word == "contains":
            return Expectation(fact, text, lambda value: rest in str(value), searches=True)
        return Expectation(fact, text, lambda value: (value == rest) != (word == "not"))
    if "%" in rest and "loss" not in fact and fact not in ("hpa-value", "hpa-target", "decision-value"):
        hint = "; for a share, use loss" if fact == "lost" else ""
        raise BadInput(f"{fact} is not a percentage{hint}")
    try:
        bounds = [
            seconds(part) if fact.endswith("-window") else float(typed_number(part))
            for part in rest.split("..")
        ]
    except (BadInput, OverflowError):
        bounds = []
    if len(bounds) == 2 and not word and bounds[0] <= bounds[1]:
        return Expectation(fact, text, lambda value: bounds[0] <= float(value) <= bounds[1])
    if len(bounds) != 1 or word == "contains":
        raise BadInput(
            f'{fact} is a number; write it like 3, 2..4, "at least 3", "at most", "above", "below" or "not"'
        )
    return Expectation(
        fact, text, lambda value: bool(_COMPARISONS.get(word, operator.eq)(float(value), bounds[0]))
    )
