"""Decodes namespaces, quotas, LimitRanges, priority classes and admission hooks."""

from cockpit.decode.fields import amounts, namespace_of, selector, timestamp
from cockpit.model.admission import AdmissionHook, Limit, LimitRange, Namespace, PriorityClass, Quota, Webhook
from cockpit.model.record import Json
from cockpit.model.selector import Requirement, Selector
from cockpit.model.text import clean

_PODS = frozenset({"pods", "*", "*/*", "pods/*"})
_EVICTIONS = frozenset({"pods/eviction", "pods/*", "*/eviction", "*/*"})


def namespace(raw: Json) -> Namespace:
    metadata = raw["metadata"]
    return Namespace(
        metadata["name"],
        metadata.get("labels") or {},
        timestamp(metadata.get("deletionTimestamp")),
        assumed="uid" not in metadata,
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
    webhooks = tuple(map(_webhook, raw.get("webhooks") or []))
    of_policy = _created(((raw.get("spec") or {}).get("matchConstraints") or {}).get("resourceRules"))
    return AdmissionHook(
        clean(raw["metadata"]["name"]),
        sees_pods=bool(of_policy & _PODS) or any(each.sees_pods for each in webhooks),
        sees_evictions=bool(of_policy & _EVICTIONS) or any(each.sees_evictions for each in webhooks),
        webhooks=webhooks,
    )


def _webhook(raw: Json) -> Webhook:
    resources, service = _created(raw.get("rules")), (raw.get("clientConfig") or {}).get("service")
    return Webhook(
        clean(raw.get("name")),
        sees_pods=bool(resources & _PODS),
        sees_evictions=bool(resources & _EVICTIONS),
        service=(clean(service["namespace"]), clean(service["name"])) if service else None,
        must_answer=raw.get("failurePolicy") != "Ignore",
        namespaces=selector(raw.get("namespaceSelector")) or Selector(),
        objects=selector(raw.get("objectSelector")) or Selector(),
        has_conditions=bool(raw.get("matchConditions")),
    )


def _created(rules: list[Json] | None) -> set[str]:
    """Returns the namespaced resources of the core group whose creation these rules cover."""
    return {
        resource
        for rule in rules or []
        if {"CREATE", "*"} & set(rule.get("operations") or ())
        and {"", "*"} & set(rule.get("apiGroups") or ())
        and rule.get("scope") != "Cluster"
        for resource in rule.get("resources") or ()
    }
