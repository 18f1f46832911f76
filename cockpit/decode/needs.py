"""Finds the objects that an owner's Pod template names."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from cockpit.model.needs import NEEDED_KINDS, NEEDS_NOTE, NamedObject
from cockpit.model.record import Json
from cockpit.model.shape import Misfit, flag, kept, one_of, text

# Kubernetes puts these in every namespace, and puts them back if they are deleted.
_ALWAYS_THERE = (("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default"))
_REFERENCE = {"name": text, "secretName": text, "optional": flag}
_KINDS_BY_FIELD = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), "ConfigMap"),
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef", "nodePublishSecretRef"), "Secret"),
}
_SOURCE = dict.fromkeys(_KINDS_BY_FIELD, _REFERENCE)
_CONTAINER = {"env": [{"valueFrom": _SOURCE}], "envFrom": [_SOURCE], "volumeMounts": [{"name": text}]}
# Without an image pull secret the kubelet still tries the pull, so those are not among the references.
_NAMING_FIELDS = {
    "serviceAccountName": text,
    "serviceAccount": text,
    "runtimeClassName": text,
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "volumes": [{"name": text, **_SOURCE, "projected": {"sources": [_SOURCE]}, "csi": _SOURCE}],
}
_NOTED = [{"kind!": one_of(*NEEDED_KINDS), "name": text, "missing": flag, "unmounted": flag}]


def needs_of(owner: Json) -> tuple[NamedObject, ...]:
    """Returns what the template names, and what the annotation of a saved owner adds to that."""
    shape = {"spec": {"template": {"spec": _NAMING_FIELDS}}}
    spec = kept(shape, owner).get("spec", {}).get("template", {}).get("spec", {})
    noted = noted_needs(owner) or ()
    settled = {*_ALWAYS_THERE, *((need.kind, need.name) for need in noted)}
    named = (need for need in _named_in(spec) if need.name and (need.kind, need.name) not in settled)
    return tuple(dict.fromkeys([*named, *noted]))


def _named_in(spec: Json) -> Iterator[NamedObject]:
    yield NamedObject("ServiceAccount", spec.get("serviceAccountName") or spec.get("serviceAccount", ""))
    yield NamedObject("RuntimeClass", spec.get("runtimeClassName", ""))
    mounted = set()
    for container in (*spec.get("initContainers", ()), *spec.get("containers", ())):
        variables = (variable.get("valueFrom", {}) for variable in container.get("env", ()))
        yield from _required_by([*container.get("envFrom", ()), *variables])
        mounted |= {mount.get("name") for mount in container.get("volumeMounts", ())}
    for volume in spec.get("volumes", ()):
        sources = [volume, volume.get("csi", {}), *volume.get("projected", {}).get("sources", ())]
        yield from _required_by(sources, unmounted=volume.get("name") not in mounted)


def _required_by(sources: Iterable[Json], unmounted: bool = False) -> Iterator[NamedObject]:
    for source in sources:
        for field, kind in _KINDS_BY_FIELD.items():
            if (reference := source.get(field)) and not reference.get("optional"):
                yield NamedObject(
                    kind, reference.get("name") or reference.get("secretName", ""), unmounted=unmounted
                )


def noted_needs(owner: Json) -> tuple[NamedObject, ...] | None:
    """Returns None if the owner has no such annotation, or one that the cockpit did not write."""
    note: Any = (owner["metadata"].get("annotations") or {}).get(NEEDS_NOTE)
    try:
        return tuple(NamedObject(**each) for each in kept(_NOTED, json.loads(note)))
    except (TypeError, ValueError, RecursionError, Misfit):
        return None


def with_needs_noted(owner: Json, needs: Iterable[NamedObject]) -> Json:
    noted = [asdict(need) for need in dict.fromkeys(needs)]
    annotations = owner["metadata"].get("annotations", {}) | {NEEDS_NOTE: json.dumps(noted)}
    return owner | {"metadata": owner["metadata"] | {"annotations": annotations}}
