"""Finds out which other tools write an object, and which of its fields they set.

Helm and Flux keep no manifest on the object. Once another writer has changed `replicas`, `minReplicas` or a
ScaledObject's bounds, nothing shows that they set that field.
"""

import json
import re
from collections.abc import Iterator, Sequence

from cockpit.decode.fields import timestamp
from cockpit.model.record import Json
from cockpit.model.text import clean
from cockpit.model.workload import ARGO_CD, FLUX, HELM_RELEASE, LAST_APPLIED, OWN_MANAGER, Writer

FieldPath = tuple[str, ...]  # an item of a list goes by its name

_KUBECTL = "kubectl apply"
_TOOLS = {
    "argocd-controller": ARGO_CD,
    "kustomize-controller": FLUX,
    "helm-controller": FLUX,
    "helm": "Helm",
}
TOOL_MARKS = re.compile(r"(argocd\.argoproj\.io|.*\.toolkit\.fluxcd\.io)/.*|meta\.helm\.sh/release-name")
_NAMED_LISTS = ("containers", "initContainers", "env", "volumes")
_REQUIRED = ("image", "maxReplicas")  # every manifest sets these, whoever wrote them last


def tools(metadata: Json) -> tuple[str, ...]:
    """Returns the tools that have left their marks on the object."""
    marks = {*(metadata.get("annotations") or {}), *(metadata.get("labels") or {})}
    domains = {mark.rpartition("/")[0] for mark in marks}
    fields = metadata.get("managedFields") or []
    appliers = {entry.get("manager") for entry in fields if entry.get("operation") == "Apply"}
    signs = {
        ARGO_CD: "argocd.argoproj.io" in domains or "argocd-controller" in {e.get("manager") for e in fields},
        FLUX: any(domain.endswith(".toolkit.fluxcd.io") for domain in domains),
        "Helm": HELM_RELEASE in marks,
        _KUBECTL: LAST_APPLIED in marks or "kubectl" in appliers,
    }
    return tuple(tool for tool, seen in signs.items() if seen)


def setters(metadata: Json, paths: Sequence[FieldPath]) -> tuple[str, ...]:
    """Returns the tools that set one of these fields from a manifest, and so would put their value back."""
    marked, found = tools(metadata), []
    if any(path[-1] in _REQUIRED for path in paths):
        found += [tool for tool in marked if tool != _KUBECTL]
    applied = _last_applied(metadata)
    if any(_sets(applied, path) for path in paths):
        found.append(ARGO_CD if ARGO_CD in marked else _KUBECTL)  # Argo CD applies as kubectl does
    for entry in metadata.get("managedFields") or []:
        manager, applies = clean(entry.get("manager")), entry.get("operation") == "Apply"
        if entry.get("subresource") or not (applies or manager in _TOOLS) or manager.startswith(OWN_MANAGER):
            continue
        if any(_owns(entry, path) or _must_set(entry, path) for path in paths):
            found.append(_KUBECTL if manager == "kubectl" else _TOOLS.get(manager, manager))
    return tuple(dict.fromkeys(found))


def applied_replicas(manifest: str) -> int | None:
    """Reads the replica count from the text of kubectl's last applied manifest."""
    try:
        return int(json.loads(manifest)["spec"]["replicas"])
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        return None


def template_writers(metadata: Json) -> tuple[Writer, ...]:
    return tuple(
        Writer(clean(entry.get("manager")), timestamp(entry.get("time")) or 0)
        for entry in metadata.get("managedFields") or []
        if _owns(entry, ("spec", "template"))
    )


def last_writer(metadata: Json, path: FieldPath) -> str:
    """A write that changes a field takes it from its other managers, so whoever has it now has set it."""
    owners = [entry for entry in metadata.get("managedFields") or [] if _owns(entry, path)]
    return clean(owners[-1].get("manager")) if owners else ""


def differences(before: object, after: object, path: FieldPath) -> Iterator[FieldPath]:
    """Yields the fields below `path` in which the two values differ."""
    if before == after:
        return
    old, new = _members(before, path[-1]), _members(after, path[-1])
    if not (old or new):
        yield path
    for key in sorted(old.keys() | new.keys()):
        yield from differences(old.get(key), new.get(key), (*path, key))


def _members(value: object, key: str) -> Json:
    if isinstance(value, list) and key in _NAMED_LISTS:
        return {str(item.get("name")): item for item in value if isinstance(item, dict)}
    return value if isinstance(value, dict) else {}


def _last_applied(metadata: Json) -> object:
    try:
        return json.loads((metadata.get("annotations") or {})[LAST_APPLIED])
    except (KeyError, TypeError, ValueError):
        return None


def _sets(manifest: object, path: FieldPath) -> bool:
    for parent, key in zip(("", *path), path, strict=False):
        manifest = _members(manifest, parent).get(key)
    return manifest is not None


def _owns(entry: Json, path: FieldPath) -> bool:
    fields = entry.get("fieldsV1") or {}
    for key in path:
        below = fields.get(f"f:{key}", fields.get(f'k:{{"name":"{key}"}}'))
        if below is None:
            return False
        fields = below
    return True


def _must_set(entry: Json, path: FieldPath) -> bool:
    """A write by hand takes a field from its manager, but a whole manifest cannot do without some."""
    whole = _owns(entry, ("spec", "selector")) or _owns(entry, ("spec", "scaleTargetRef"))
    return whole and path[-1] in _REQUIRED and _owns(entry, path[:-1])
