"""Checks how an HPA is running. It reports the troubles that `predict` and the pane show."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import assert_never

from cockpit.analysis.audit.finding import Evidence, Severity
from cockpit.analysis.audit.subjects import AuditSubjects
from cockpit.analysis.hpa import diagnosis
from cockpit.analysis.hpa.decision import decide
from cockpit.analysis.hpa.diagnosis import Halt
from cockpit.analysis.hpa.forecast import cold_memory, next_tick
from cockpit.analysis.hpa.pods import Lack
from cockpit.kinds import is_revision, kind_of
from cockpit.model.action import Verb
from cockpit.model.autoscaler import Metric
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs
from cockpit.model.workload import Ref


@record
class MissingRequest(Evidence):
    rule = "hpa-missing-request"
    severity = Severity.ERROR
    metric: Metric
    failure: str


@record
class TargetMissing(Evidence):
    rule = "hpa-target-missing"
    severity = Severity.ERROR
    trouble: diagnosis.Halted
    meant: Ref | None


@record
class Inactive(Evidence):
    rule = "hpa-inactive"
    severity = Severity.ERROR
    trouble: diagnosis.Halted | diagnosis.ControllerFails


@record
class SwitchedOff(Evidence):
    rule = "hpa-switched-off"
    trouble: diagnosis.Halted


@record
class HpaMetricUnknown(Evidence):
    rule = "hpa-metric-unknown"
    severity = Severity.ERROR
    trouble: diagnosis.MetricUnknown


@record
class AtMaximum(Evidence):
    rule = "hpa-at-max"
    trouble: diagnosis.PinnedAtMax


@record
class UndoesManualScale(Evidence):
    rule = "hpa-undoes-scale"
    severity = Severity.INFO
    trouble: diagnosis.ManualScale


@record
class MetricNotChecked(Evidence):
    rule = "not-checked"
    severity = Severity.INFO
    trouble: diagnosis.MetricUnknown
    not_in_files: bool = False


@record
class TargetNotChecked(Evidence):
    rule = "not-checked"
    severity = Severity.INFO
    target: Ref
    not_in_files: bool = False


def check(subjects: AuditSubjects, inputs: HpaInputs, now: float) -> Iterator[Evidence]:
    memory, target = cold_memory(inputs, now), inputs.autoscaler.target
    decision = decide(inputs, memory, next_tick(memory, inputs.settings.sync_period, now))
    if inputs.unseen == str(target):
        yield TargetNotChecked(target)
    for trouble in diagnosis.troubles(inputs, memory, decision, now):
        if evidence := _evidence(subjects, inputs, trouble):
            yield evidence


def _evidence(subjects: AuditSubjects, inputs: HpaInputs, trouble: diagnosis.Trouble) -> Evidence | None:
    match trouble:
        case diagnosis.Halted():
            return _halted(subjects, inputs, trouble)
        case diagnosis.MetricUnknown(metric, lack, failure, warming_up):
            if lack is Lack.REQUEST:
                return MissingRequest(metric, failure)
            if lack is Lack.PERMISSION or warming_up:
                return MetricNotChecked(trouble)
            return HpaMetricUnknown(trouble)
        case diagnosis.ControllerFails():
            return Inactive(trouble)
        case diagnosis.PinnedAtMax():
            return AtMaximum(trouble)
        case diagnosis.ManualScale():
            return UndoesManualScale(trouble)
        case diagnosis.PendingPods() | diagnosis.ManifestFights():
            return None  # reported of the workload, whether or not it has an HPA that runs
        case diagnosis.Flapping():
            return None  # it takes a history, which one reading does not have
    assert_never(trouble)


def _halted(subjects: AuditSubjects, inputs: HpaInputs, halted: diagnosis.Halted) -> Evidence | None:
    if halted.why in (Halt.NO_TARGET, Halt.NO_SCALE):
        return TargetMissing(halted, _meant(subjects, halted.target))
    if halted.why is Halt.ZERO_REPLICAS:
        return SwitchedOff(halted)
    twins = {autoscaler.name for autoscaler in subjects.cluster.autoscalers_of(halted.target)}
    if halted.why is Halt.SHARED_PODS and twins.issuperset(inputs.rivals):
        return None  # hpa-duplicate
    return Inactive(halted)


def _meant(subjects: AuditSubjects, target: Ref) -> Ref | None:
    """Guesses the workload that the HPA was meant for: one of another kind, or with a similar name."""
    scalable = {
        workload.name: workload.ref
        for workload in subjects.cluster.workloads
        if workload.namespace == target.namespace
        and Verb.SCALE in kind_of(workload).verbs
        and not is_revision(workload)
    }
    return next((scalable[name] for name in get_close_matches(target.name, scalable, 1)), None)
