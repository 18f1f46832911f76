"""Decodes the fields that many kinds share. A null reads as if the field were left out, as on the server."""

import hashlib
import json
from datetime import datetime

from cockpit.model.pod import Amounts, NodeTerm, Owner
from cockpit.model.quantity import milli
from cockpit.model.record import Json
from cockpit.model.selector import Requirement, Selector
from cockpit.model.text import clean
from cockpit.model.workload import WINDOW_NOTE, Condition

_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
KEEP_MARKS = (_DO_NOT_DISRUPT, _SAFE_TO_EVICT, _SCALE_DOWN_DISABLED)


def namespace_of(raw: Json) -> str:
    return str(raw["metadata"].get("namespace") or "default")


def uid_of(kind: str, raw: Json) -> str:
    """A manifest has no uid yet, so its kind, namespace and name stand in for one."""
    return str(raw["metadata"].get("uid") or f"{kind}/{namespace_of(raw)}/{raw['metadata']['name']}")


def number(value: int | None, default: int) -> int:
    """Fills in the default of a field for which zero is a value of its own."""
    return default if value is None else value


def timestamp(text: str | None) -> float | None:
    return datetime.fromisoformat(text).timestamp() if text else None


def digest(raw: object) -> str:
    return hashlib.sha256(json.dumps(raw, sort_keys=True).encode()).hexdigest()[:16]


def amounts(raw: Json | None) -> Amounts:
    return {resource: milli(quantity or 0) for resource, quantity in (raw or {}).items()}


def conditions(raw: Json) -> dict[str, Json]:
    return {condition["type"]: condition for condition in (raw.get("status") or {}).get("conditions") or []}


def condition_records(raw: Json) -> dict[str, Condition]:
    return {
        clean(name): Condition(clean(c["status"]), clean(c.get("reason")), clean(c.get("message")))
        for name, c in conditions(raw).items()
    }


def controller(metadata: Json) -> Owner | None:
    for owner in metadata.get("ownerReferences") or []:
        if owner.get("controller"):
            return _owner(owner)
    return None


def any_owner(metadata: Json) -> Owner | None:
    """Returns the controller, or else the first owner."""
    return controller(metadata) or next(map(_owner, metadata.get("ownerReferences") or []), None)


def _owner(raw: Json) -> Owner:
    return Owner(clean(raw["kind"]), clean(raw["name"]), raw["uid"], clean(raw["apiVersion"]))


def selector(raw: Json | None) -> Selector | None:
    if raw is None:
        return None
    exact = Selector.of(raw.get("matchLabels") or {})
    return Selector(exact.requirements + expressions(raw.get("matchExpressions")).requirements)


def expressions(raw: list[Json] | None) -> Selector:
    return Selector(
        tuple(
            Requirement(e["key"], e["operator"], tuple(map(clean, e.get("values") or ()))) for e in raw or []
        )
    )


def node_terms(raw: Json | None) -> tuple[NodeTerm, ...] | None:
    if raw is None:
        return None
    return tuple(
        NodeTerm(expressions(term.get("matchExpressions")), expressions(term.get("matchFields")))
        for term in raw["nodeSelectorTerms"]
    )


def keep_mark(metadata: Json) -> str:
    """Returns the annotation, if any, that asks Karpenter or cluster-autoscaler to leave the object alone."""
    annotations = metadata.get("annotations") or {}
    marks = {
        _DO_NOT_DISRUPT: annotations.get(_DO_NOT_DISRUPT, "false") != "false",  # true, or a duration
        _SAFE_TO_EVICT: annotations.get(_SAFE_TO_EVICT) == "false",
        _SCALE_DOWN_DISABLED: annotations.get(_SCALE_DOWN_DISABLED) == "true",
    }
    return next((clean(f"{key}={annotations[key]}") for key, is_set in marks.items() if is_set), "")


def window_note(metadata: Json) -> str:
    return clean((metadata.get("annotations") or {}).get(WINDOW_NOTE), 300)
