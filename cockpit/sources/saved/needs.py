"""Carries through files what the owners' Pods name, and which of those objects exist.

The answer is kept in the owner's annotation `cockpit.kube/needs`. A snapshot holds no names of Secrets or
ConfigMaps. So for a new template, the plan is unknown at best unless the manifests bring the objects that it
names. An object that the snapshot found missing stays so until the manifests bring every object of that kind
that the template names.
"""

from collections import defaultdict
from dataclasses import replace

from cockpit.decode.fields import controller
from cockpit.decode.needs import needs_of, noted_needs, with_needs_noted
from cockpit.kinds import POD_STARTERS
from cockpit.model.makers import PodMaker
from cockpit.model.needs import HOLD_DATA, NEEDED_KINDS, NamedObject
from cockpit.model.record import Json
from cockpit.model.saved import Key, SavedCluster

_NOT_LOOKED_FOR = tuple(NamedObject(kind) for kind in HOLD_DATA)


def for_snapshot(owner: Json, maker: PodMaker | None) -> Json:
    """Notes on a trimmed owner the needs that were not found, with no Secret's or ConfigMap's name."""
    if maker is None:
        return owner
    needs = (need for need in maker.needs if need.kind in NEEDED_KINDS)
    return with_needs_noted(owner, (replace(n, name="") if n.kind in HOLD_DATA else n for n in needs))


def from_file(trimmed: Json, raw: Json, is_of_snapshot: bool) -> Json:
    """Notes on a trimmed owner what its whole template names. In a snapshot that template is gone."""
    if is_of_snapshot and noted_needs(raw) is None:
        return with_needs_noted(trimmed, _NOT_LOOKED_FOR)
    needs = needs_of(raw)
    return with_needs_noted(trimmed, needs) if needs or noted_needs(raw) is not None else trimmed


def pass_needs_on(saved: SavedCluster, before: dict[Key, Json]) -> None:
    """Gives the needs of each manifest to the owner that has its Pods after the rollout."""
    makers_before, makers = _makers_by_workload(before), _makers_by_workload(saved.objects)
    for key in saved.changed & makers.keys():
        needs = noted_needs(saved.objects[key]) or ()
        needs = tuple(need for need in needs if not _is_in_files(saved, key[1], need))
        # A snapshot does not say which Secret was missing, so it may be any that no manifest brings.
        unproven = {need.kind for need in needs}
        earlier = (need for each in makers_before.get(key, ()) for need in noted_needs(before[each]) or ())
        still_missing = [need for need in earlier if need.missing and not need.name and need.kind in unproven]
        for each in makers[key]:
            saved.objects[each] = with_needs_noted(saved.objects[each], [*needs, *still_missing])


def _is_in_files(saved: SavedCluster, namespace: str, need: NamedObject) -> bool:
    return need.name in saved.names.get((need.kind, "" if need.kind == "RuntimeClass" else namespace), ())


def _makers_by_workload(objects: dict[Key, Json]) -> dict[Key, list[Key]]:
    """A Deployment makes its Pods through its ReplicaSets. Any other workload makes its own."""
    found = defaultdict(list)
    for key, raw in objects.items():
        if key[0] in POD_STARTERS and raw["spec"].get("replicas", 1):
            owner = controller(raw["metadata"])
            found[("Deployment", key[1], owner.name) if owner and owner.kind == "Deployment" else key].append(
                key
            )
    return found


def settle_needs(saved: SavedCluster) -> None:
    """Marks what the files show to be missing. A copy, which has none of these objects, goes by that."""
    for key, raw in saved.objects.items():
        if key[0] in POD_STARTERS and (needs := noted_needs(raw)):
            marked = (replace(need, missing=need.missing or _lacks(saved, key[1], need)) for need in needs)
            saved.objects[key] = with_needs_noted(raw, marked)


def _lacks(saved: SavedCluster, namespace: str, need: NamedObject) -> bool:
    names = saved.names_in(need.kind, namespace)
    return names is not None and bool(need.name) and need.name not in names
