"""A Job runs its Pods until enough of them have succeeded."""

from dataclasses import replace

from cockpit.kinds.base import WorkloadKind
from cockpit.model.makers import FailureAction, JobRules, PodMaker
from cockpit.model.record import Json
from cockpit.model.shape import flag, integer, one_of, text, whole
from cockpit.model.text import clean

_ENDINGS = ("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet")
_KUBELET_CONDITIONS = ("Ready", "ContainersReady", "Initialized", "PodScheduled", "PodReadyToStartContainers")


class Job(WorkloadKind):
    name = "Job"
    plural = "jobs"
    api_version = "batch/v1"
    replaces_pods = True
    runs_to_completion = True

    def saved_fields(self) -> Json:
        failure_rule = {
            "action!": one_of(*FailureAction),
            "onExitCodes": {"containerName": text, "operator": text, "values": [integer]},
            "onPodConditions": [{"type!": text, "status": text}],
        }
        return {
            "spec": {
                **dict.fromkeys(
                    ("parallelism", "completions", "backoffLimit", "backoffLimitPerIndex"), whole
                ),
                **dict.fromkeys(("completionMode", "podReplacementPolicy", "managedBy"), text),
                "maxFailedIndexes": whole,
                "suspend": flag,
                "podFailurePolicy": {"rules": [failure_rule]},
            },
            "status": {
                "failed": whole,
                "succeeded": whole,
                "completedIndexes": text,
                "uncountedTerminatedPods": {"failed": [text]},
            },
        }

    def pod_maker(self, plain: PodMaker, raw: Json) -> PodMaker | None:
        spec, status = raw["spec"], raw.get("status") or {}
        if spec.get("managedBy") not in (None, "kubernetes.io/job-controller"):
            return None
        per_index, limit = spec.get("backoffLimitPerIndex"), spec.get("backoffLimit")
        if limit is None:
            limit = 6 if per_index is None else 2**31 - 1
        uncounted = (status.get("uncountedTerminatedPods") or {}).get("failed") or []
        rules = JobRules(
            failed=status.get("failed", 0) + len(uncounted),
            backoff_limit=limit,
            backoff_limit_per_index=per_index,
            on_eviction=_actions_on_eviction((spec.get("podFailurePolicy") or {}).get("rules") or []),
            cron_job=cron_job_of(raw),
        )
        queue_is_empty = spec.get("completions") is None and status.get("succeeded")
        if job_is_over(raw) or queue_is_empty or spec.get("suspend"):
            return replace(plain, job=rules, makes_pods=False)
        return replace(plain, job=rules)


def cron_job_of(raw: Json) -> str:
    owners = raw["metadata"].get("ownerReferences") or []
    return next((clean(owner["name"]) for owner in owners if owner["kind"] == "CronJob"), "")


def job_is_over(raw: Json) -> bool:
    conditions = (raw.get("status") or {}).get("conditions") or []
    return any(each["type"] in _ENDINGS and each.get("status") == "True" for each in conditions)


def _actions_on_eviction(rules: list[Json]) -> tuple[FailureAction, ...]:
    """The first rule that matches decides, and only a rule on DisruptionTarget is sure to match."""
    possible: list[FailureAction] = []
    for rule in rules:
        patterns = {(p["type"], p.get("status") or "True") for p in rule.get("onPodConditions") or []}
        if ("DisruptionTarget", "True") in patterns:
            return (*possible, FailureAction(rule["action"]))
        if rule.get("onExitCodes") or any(name in _KUBELET_CONDITIONS for name, _ in patterns):
            possible.append(FailureAction(rule["action"]))
    return (*possible, FailureAction.COUNT)
