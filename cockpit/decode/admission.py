"""Decodes namespaces, quotas, LimitRanges, priority classes and admission hooks."""

from cockpit.decode.fields import amounts, namespace_of, timestamp
from cockpit.model.admission import AdmissionHook, Limit, LimitRange, Namespace, PriorityClass, Quota
from cockpit.model.record import Json
from cockpit.model.selector import Requirement, Selector
from cockpit.model.text import clean


def namespace(raw: Json) -> Namespace:
    metadata = raw["metadata"]
    return Namespace(
        metadata["name"], metadata.get("labels") or {}, timestamp(metadata.get("deletionTimestamp"))
    )


def quota(raw: Json) -> Quota:
    spec = raw.get("spec") or {}
    scopes = [Requirement(scope, "Exists") for scope in spec.get("scopes") or []]
    for term in (spec.get("scopeSelector") or {}).get("matchExpressions") or []:
        scopes.append(Requirement(term["scopeName"], term["operator"], tuple(term.get("values") or ())))
    return Quota(
        raw["metadata"]["name"], namespace_of(raw), amounts(spec.get("hard")), Selector(tuple(scopes))
    )


def _limit(raw: Json) -> Limit:
    least, most = amounts(raw.get("min")), amounts(raw.get("max"))
    ratio = amounts(raw.get("maxLimitRequestRatio"))
    if raw["type"] == "Pod":
        return Limit(True, least, most, ratio)
    default_limits = most | amounts(raw.get("default"))
    return Limit(
        False, least, most, ratio, default_limits, least | default_limits | amounts(raw.get("defaultRequest"))
    )


def limit_range(raw: Json) -> LimitRange:
    limits = (raw.get("spec") or {}).get("limits") or []
    of_pods = tuple(_limit(limit) for limit in limits if limit["type"] in ("Pod", "Container"))
    return LimitRange(raw["metadata"]["name"], namespace_of(raw), of_pods)


def priority_class(raw: Json) -> PriorityClass:
    preempts = raw.get("preemptionPolicy") != "Never"
    return PriorityClass(
        raw["metadata"]["name"], raw.get("value") or 0, preempts, bool(raw.get("globalDefault"))
    )


def hook(raw: Json) -> AdmissionHook:
    rules = [rule for webhook in raw.get("webhooks") or [] for rule in webhook.get("rules") or []]
    rules += ((raw.get("spec") or {}).get("matchConstraints") or {}).get("resourceRules") or []
    resources = {
        resource
        for rule in rules
        if {"CREATE", "*"} & set(rule.get("operations") or ())
        and {"", "*"} & set(rule.get("apiGroups") or ())
        for resource in rule.get("resources") or ()
    }
    return AdmissionHook(
        clean(raw["metadata"]["name"]),
        sees_pods=bool(resources & {"pods", "*", "*/*", "pods/*"}),
        sees_evictions=bool(resources & {"pods/eviction", "pods/*", "*/eviction", "*/*"}),
    )
