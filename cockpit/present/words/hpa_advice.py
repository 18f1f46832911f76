"""Says what would change an HPA's answer, and why it is not doing what one might expect."""

import math
import sys
from bisect import bisect_left

from cockpit.analysis.hpa import diagnosis
from cockpit.analysis.hpa.decision import Decision
from cockpit.analysis.hpa.pods import Lack
from cockpit.analysis.hpa.proposal import Tolerance
from cockpit.model.scaling import HpaInputs, HpaMemory
from cockpit.model.text import count, listing, plural, span

ONCE_A_SYNC = "Custom and external metrics are read once for each sync, so the HPA may act on a newer value."
_FIXES = {
    Lack.API: "Install metrics-server, or the adapter that serves this metric.",
    Lack.REQUEST: "Utilization is a share of the request: set one on every container.",
    Lack.SAMPLE: "A new Pod has a sample only once its use has been measured twice.",
}
_KIND_FIX = (
    "Check its Pod. On kind, metrics-server rejects the kubelets' self-signed certificates until it is "
    "given --kubelet-insecure-tls; that is for labs only."
)


def thresholds(inputs: HpaInputs, decision: Decision) -> list[str]:
    """Names the values of the deciding metric at which the recommendation changes."""
    winner, autoscaler, current = decision.winner, inputs.autoscaler, decision.current
    if winner is None or winner.at_value is None:
        return []
    metric, tolerance, ask = winner.metric, Tolerance.of(inputs), winner.at_value
    values = range(min(metric.target * 100, sys.maxsize // 2))

    def covered(value: int) -> bool:
        return tolerance.covers(value / metric.target)

    low = bisect_left(values, True, key=lambda value: value >= metric.target or covered(value))
    high = bisect_left(values, True, key=lambda value: value > metric.target and not covered(value)) - 1
    lines = [f"The HPA takes {metric.show(low)} to {metric.show(high)} as on target."]
    # Outside the tolerance the count rises with the value, so each side can be searched.
    fewer = bisect_left(values, current, hi=low, key=ask) - 1
    more = bisect_left(values, current + 1, lo=high + 1, key=ask)
    for value, bound, possible in (
        (fewer, "less", current > autoscaler.minimum and fewer >= 0),
        (more, "more", current < autoscaler.maximum and more < len(values)),
    ):
        if possible:
            replicas = min(max(ask(value), autoscaler.minimum), autoscaler.maximum)
            direction = "up" if replicas > current else "down"
            level = f"{metric.show(value)} or {bound}" if value else metric.show(value)
            lines.append(f"At {level} it scales {direction} to {replicas}.")
    return lines


def trouble_texts(inputs: HpaInputs, memory: HpaMemory, decision: Decision, now: float) -> list[str]:
    found = diagnosis.troubles(inputs, memory, decision, now)
    return [_trouble_text(trouble) for trouble in found if not _passes_by_itself(trouble)]


def _trouble_text(trouble: diagnosis.Trouble) -> str:
    return " ".join(trouble_words(trouble)).strip()


def _passes_by_itself(trouble: diagnosis.Trouble) -> bool:
    return isinstance(trouble, diagnosis.MetricUnknown) and trouble.passes_by_itself


def remarks(inputs: HpaInputs, decision: Decision, now: float) -> list[str]:
    """Gives the facts that are worth knowing although nothing is wrong."""
    awaited = filter(_passes_by_itself, diagnosis.failures(inputs, decision, now))
    texts = [*map(_trouble_text, awaited), *_sample_age(inputs, decision, now)]
    if keda := inputs.autoscaler.keda:
        texts.insert(0, f"Made by KEDA: edit ScaledObject {keda}, not the HPA.")
        texts.insert(1, "KEDA itself scales to and from 0.")
    return texts


def diagnose(inputs: HpaInputs, memory: HpaMemory, decision: Decision, now: float) -> list[str]:
    return trouble_texts(inputs, memory, decision, now) + remarks(inputs, decision, now)


def trouble_words(trouble: diagnosis.Trouble) -> tuple[str, str]:
    """Says what is wrong, and what to do about it. The advice is empty where it is obvious."""
    match trouble:
        case diagnosis.Halted():
            return _halted(trouble)
        case diagnosis.MetricUnknown(metric, lack, failure):
            kubelets = lack is Lack.ANSWER and metric.from_resource
            fix = "" if lack is Lack.SAMPLE and not metric.per_pod else _FIXES.get(lack, "")
            return f"{metric.label} is <unknown>: {failure}.", _KIND_FIX if kubelets else fix
        case diagnosis.ControllerFails(condition):
            detail = ": ".join(filter(None, [condition.reason, condition.message.rstrip(".")]))
            return f"At its last sync the HPA controller reported {detail}.", ""
        case diagnosis.PinnedAtMax(wanted):
            return f"Pinned at max: the load asks for {wanted} replicas.", ""
        case diagnosis.PendingPods(pods):
            pending = count(pods, "new Pod is", "new Pods are")
            return f"{pending} Pending: more replicas add nothing until they fit.", ""
        case diagnosis.Flapping(turns, seconds):
            return (
                f"Flapping: {turns} changes of direction in {span(seconds)}.",
                "Raise scaleDown.stabilizationWindowSeconds.",
            )
        case diagnosis.ManualScale(replicas):
            return f"The manual scale to {replicas} is about to be undone: the HPA decides the count.", ""
        case diagnosis.ManifestFights(workload):
            applied = workload.applied_replicas
            return f"A manifest fights the HPA: {applied}, so each apply resets the count.", ""


def _halted(halted: diagnosis.Halted) -> tuple[str, str]:
    target = halted.target
    match halted.why:
        case diagnosis.Halt.NO_TARGET:
            return (
                f"The HPA scales nothing: its target, {target.kind} {target.name}, cannot be found.",
                "Correct its scaleTargetRef, or delete it.",
            )
        case diagnosis.Halt.NO_SCALE:
            return (
                f"The HPA scales nothing: a {target.kind} has no replica count.",
                "Correct its scaleTargetRef, or delete it.",
            )
        case diagnosis.Halt.NO_SELECTOR:
            return (
                f"The HPA scales nothing: the scale subresource of {target} gives no usable selector.",
                "Set labelSelectorPath in its CustomResourceDefinition, and have its operator fill that in.",
            )
        case diagnosis.Halt.SHARED_PODS:
            return (
                f"HPA {listing(halted.rivals)} selects the same Pods, so neither scales.",
                "Keep one HPA for each set of Pods.",
            )
        case diagnosis.Halt.ZERO_REPLICAS:
            return (
                f"{target} has 0 replicas, which switches the HPA off.",
                "Scale it to 1 or more to switch the HPA on.",
            )


def _sample_age(inputs: HpaInputs, decision: Decision, now: float) -> list[str]:
    """Says how old the custom and external metrics are, since they are read only once for each sync."""
    times = {
        metric.label: sample.at
        for metric in (proposal.metric for proposal in decision.proposals)
        if not metric.from_resource and metric.key in inputs.readings
        for sample in inputs.readings[metric.key].samples.values()
        if 0 < sample.at < math.inf  # a what-if's value was never read
    }
    if not times:
        return []
    age = span(now + inputs.clock_offset - min(times.values()))
    return [f"{listing(times)} {plural(len(times), 'was', 'were')} read {age} ago. {ONCE_A_SYNC}"]
