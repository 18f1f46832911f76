"""A raw ReplicaSet, StatefulSet or Job as the maker of Pods."""

from cockpit.decode.fields import conditions, number
from cockpit.decode.pods import pod_spec
from cockpit.model.makers import FailureAction, JobRules, PodMaker
from cockpit.model.pod import Owner
from cockpit.model.record import Json
from cockpit.model.workload import Template, group_of

_JOB_IS_OVER = ("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet")
_KUBELET_CONDITIONS = ("Ready", "ContainersReady", "Initialized", "PodScheduled", "PodReadyToStartContainers")


def _replica_set(raw: Json) -> Json:
    return {}


def claim_templates(raw: Json) -> tuple[str, ...]:
    return tuple(claim["metadata"]["name"] for claim in raw["spec"].get("volumeClaimTemplates") or [])


def _stateful_set(raw: Json) -> Json:
    spec = raw["spec"]
    partition = ((spec.get("updateStrategy") or {}).get("rollingUpdate") or {}).get("partition") or 0
    return {
        "claim_templates": claim_templates(raw),
        "one_by_one": spec.get("podManagementPolicy") != "Parallel",
        "first_updated": partition + ((spec.get("ordinals") or {}).get("start") or 0),
    }


def job_is_over(raw: Json) -> bool:
    return any(conditions(raw).get(name, {}).get("status") == "True" for name in _JOB_IS_OVER)


def _job(raw: Json) -> Json | None:
    spec, status = raw["spec"], raw.get("status") or {}
    if spec.get("managedBy") not in (None, "kubernetes.io/job-controller"):
        return None
    uncounted = (status.get("uncountedTerminatedPods") or {}).get("failed") or []
    per_index = spec.get("backoffLimitPerIndex")
    rules = JobRules(
        failed=status.get("failed", 0) + len(uncounted),
        backoff_limit=number(spec.get("backoffLimit"), 6 if per_index is None else 2**31 - 1),
        backoff_limit_per_index=per_index,
        on_eviction=_actions_on_eviction((spec.get("podFailurePolicy") or {}).get("rules") or []),
    )
    queue_is_empty = spec.get("completions") is None and status.get("succeeded")
    if job_is_over(raw) or queue_is_empty or spec.get("suspend"):
        return {"job": rules, "makes_pods": False}
    return {"job": rules}


def _actions_on_eviction(rules: list[Json]) -> tuple[FailureAction, ...]:
    """The first rule that matches decides, and only DisruptionTarget is sure to."""
    possible: list[FailureAction] = []
    for rule in rules:
        patterns = {(p["type"], p.get("status") or "True") for p in rule.get("onPodConditions") or []}
        if ("DisruptionTarget", "True") in patterns:
            return (*possible, FailureAction(rule["action"]))
        if rule.get("onExitCodes") or any(name in _KUBELET_CONDITIONS for name, _ in patterns):
            possible.append(FailureAction(rule["action"]))
    return (*possible, FailureAction.COUNT)


_OWN_FIELDS = {
    ("apps", "ReplicaSet"): _replica_set,
    ("apps", "StatefulSet"): _stateful_set,
    ("batch", "Job"): _job,
}


def is_known(owner: Owner) -> bool:
    return (group_of(owner.api_version), owner.kind) in _OWN_FIELDS


def template_of(raw: Json) -> Template:
    """Of a Pod template, or of a Pod."""
    return Template((raw.get("metadata") or {}).get("labels") or {}, pod_spec(raw["spec"]))


def pod_maker(owner: Owner, raw: Json) -> PodMaker | None:
    """None where another controller than the built-in one is in charge."""
    own = _OWN_FIELDS[group_of(owner.api_version), owner.kind](raw)
    if own is None:
        return None
    template = raw["spec"]["template"]
    if raw["metadata"].get("deletionTimestamp"):
        own["makes_pods"] = False
    return PodMaker(owner.uid, template_of(template), node_name=template["spec"].get("nodeName") or "", **own)
