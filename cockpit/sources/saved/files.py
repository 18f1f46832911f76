"""Reads snapshots, dumps and manifests into one SavedCluster. Of two objects of one name, the later wins."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cockpit.decode.fields import uid_of
from cockpit.decode.saved.allow_list import SHAPES, trimmed
from cockpit.decode.saved.documents import Document, documents, kinds_named
from cockpit.kinds import KINDS, POD_STARTERS
from cockpit.kube.paths import CLUSTER_SCOPED, api_version_of, type_fields
from cockpit.model.errors import BadInput
from cockpit.model.needs import NEEDED_KINDS
from cockpit.model.record import Json
from cockpit.model.saved import Key, Omission, Place, SavedCluster, Sign, key_of
from cockpit.model.shape import Misfit
from cockpit.model.text import clean, listing
from cockpit.model.workload import LAST_APPLIED, group_of, kind_key
from cockpit.sources.saved.gaps import fill_gaps
from cockpit.sources.saved.needs import from_file, settle_needs
from cockpit.sources.saved.omissions import omissions
from cockpit.sources.saved.snapshot_file import taking_of
from cockpit.sources.saved.take import is_of_workload
from cockpit.sources.saved.what_if import apply_manifests
from cockpit.system.files import MIB, read_at_most, text_of

MOST_BYTES = 512 * MIB  # of all the files together
MOST_FILES = 20_000
MOST_OBJECTS = 200_000

_SUFFIXES = (".yaml", ".yml", ".json")
_REMOVED = ("extensions/v1beta1", "apps/v1beta1", "apps/v1beta2", "autoscaling/v2beta1")
_OUTDATED = ("policy/v1beta1", "autoscaling/v2beta2")  # removed too, but of the same shape as today's
_PATCH_HINT = " If it is a Kustomize patch, use: kustomize build FOLDER | cockpit check -f -"


def read_files(names: Sequence[str], namespace: str | None) -> SavedCluster:
    """Reads the files and folders in order. An object that names no namespace is put in `namespace`."""
    if names.count("-") > 1:
        raise BadInput("standard input can be read only once, so give -f - once")
    inputs = [each for name in names for each in _inputs(name)]
    if sum(file.stat().st_size for file, _ in inputs if file.is_file()) > MOST_BYTES:
        raise BadInput(f"the files are larger than the limit of {MOST_BYTES // MIB} MiB")
    reading = _Collector(namespace)
    for name in names:
        before = reading.count
        reading.seen.clear()
        for file, shown in _inputs(name):
            text = text_of(read_at_most(file, MOST_BYTES, shown))
            found = _in_folder(text, shown, reading.saved) if os.path.isdir(name) else documents(text, shown)
            for document in found:
                reading.take(document, shown)
        if reading.count == before:  # as when the command before the pipe has failed
            shown = "standard input" if name == "-" else clean(name)
            raise BadInput(f"{shown} holds no Kubernetes object: nothing in it has an apiVersion and a kind")
    saved = reading.saved
    if saved.has_live_state and not saved.taking:
        saved.omissions += omissions(saved, reading.has_real_nodes)
    fill_gaps(saved, reading.manifests)
    apply_manifests(saved, reading.manifests)
    settle_needs(saved)
    if saved.has_live_state:  # A plan looks for these kinds by name.
        saved.left_aside = {kind: n for kind, n in saved.left_aside.items() if kind not in saved.wholly_named}
    return saved


def _in_folder(text: str, shown: str, saved: SavedCluster) -> list[Document]:
    """A file that does not parse is passed over, unless it may hold an object that some rule reads."""
    if "apiVersion" not in text:
        return []
    try:
        return list(documents(text, shown))
    except BadInput as error:
        read_by_rules = {type_fields(key)["kind"] for key in SHAPES}
        if any(not kind or kind in read_by_rules or kind.endswith("List") for kind in kinds_named(text)):
            raise
        saved.unparsed.append(str(error))
        return []


def _inputs(name: str) -> list[tuple[Path, str]]:
    if name == "-":
        if os.isatty(0):
            raise BadInput("-f - reads standard input, but nothing is piped in")
        return [(Path("/dev/stdin"), "standard input")]
    if "://" in name:
        raise BadInput("-f reads files, not URLs. Fetch it first, as in: curl -L URL | cockpit check -f -")
    if not os.path.isdir(name):
        return [(Path(name), clean(name))]
    found = []
    for file in _files_below(name):
        found.append((Path(file), clean(file)))
        if len(found) > MOST_FILES:
            raise BadInput(f"{clean(name)} holds more than the limit of {MOST_FILES:,} files")
    if not found:
        raise BadInput(f"the folder {clean(name)} holds no {listing(_SUFFIXES, last='or')} file")
    return found


def _files_below(root: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise BadInput(f"cannot read {clean(error.filename)}: {error.strerror}")

    visited = set()  # links can lead in a circle
    for folder, below, files in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            below.clear()
            continue
        visited.add(real)
        below[:] = sorted(name for name in below if not name.startswith("."))
        for name in sorted(files):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                yield os.path.join(folder, name)


class _Collector:
    def __init__(self, namespace: str | None) -> None:
        self.saved, self.count, self._namespace = SavedCluster(), 0, namespace
        self.manifests: dict[Key, Json] = {}  # those that change a cluster that was read before them
        self.seen: set[Key] = set()  # in this -f
        self._in_snapshot = False
        self.has_real_nodes = False  # A real kubelet lists its images, and a simulated one does not.

    def take(self, document: Document, file: str) -> None:
        content, place, self._in_snapshot = document.content, Place(file, document.line), False
        if isinstance(content, list):  # as from jq .items
            content = {"kind": "List", "items": content}
        if not (
            isinstance(content, dict) and str(content.get("kind")).endswith("List") and "items" in content
        ):
            return self._take_object(content, place)
        try:
            taking = taking_of(content)
        except Misfit as misfit:
            raise BadInput(f"{file}: {misfit}") from None
        if taking and self.saved.taking:
            raise BadInput(f"{file} is a second snapshot; give one, and then any manifests")
        self.saved.taking, self._in_snapshot = taking or self.saved.taking, taking is not None
        self.count += content["kind"] != "List" or "apiVersion" in content
        # The API server's own lists say the kind only once.
        shared = {"apiVersion": content.get("apiVersion"), "kind": content["kind"].removesuffix("List")}
        items = content["items"] if isinstance(content["items"], list) else []
        if isinstance(content.get("metadata"), dict) and content["metadata"].get("continue"):
            self.saved.omissions.append(Omission(Sign.ONE_PAGE, (clean(shared["kind"], 80), "", "")))
        lines = document.item_lines if len(document.item_lines) == len(items) else [place.line] * len(items)
        for item, line in zip(items, lines, strict=True):
            whole = shared | item if shared["kind"] and isinstance(item, dict) else item
            self._take_object(whole, Place(file, line))
        return None

    def _take_object(self, raw: Any, place: Place) -> None:
        if not (isinstance(raw, dict) and isinstance(kind := raw.get("kind"), str)):
            return
        where, version = f"{place.file}, line {place.line}", raw.get("apiVersion")
        if not isinstance(version, str):
            if kind in SHAPES and "metadata" in raw:
                raise BadInput(f"{where}: this {kind} has no apiVersion")
            return
        self.count += 1
        if self.count > MOST_OBJECTS:
            raise BadInput(f"the files hold more than the limit of {MOST_OBJECTS:,} objects")
        key = kind_key(kind, version)
        is_ours = key in SHAPES and group_of(version) == group_of(api_version_of(key))
        # An operator's group has a dot in it, and may have kinds of the same names.
        if kind in SHAPES and (version in _REMOVED or not (is_ours or "." in group_of(version))):
            raise BadInput(
                f"{where}: Kubernetes has no {kind} in {clean(version, 60)}; use {api_version_of(kind)}"
            )
        if version in _OUTDATED:
            self.saved.outdated.setdefault(version, place)
        if kind in NEEDED_KINDS and version == api_version_of(kind):
            self._note_name(kind, raw.get("metadata"))
        if kind == "List" and isinstance(raw.get("items"), list):
            for item in raw["items"]:
                self._take_object(item, place)
        elif is_ours:
            try:
                self._keep(key, raw, place)
            except Misfit as misfit:
                is_partial = misfit.problem == "is missing" and misfit.path.startswith(".spec")
                hint = f".{_PATCH_HINT}" if is_partial else ""
                raise BadInput(f"{where}: in {_title(kind, raw)}, {misfit}{hint}") from None
        else:
            name = clean(kind if kind not in SHAPES else f"{kind}.{group_of(version)}", 80)
            self.saved.left_aside[name] = self.saved.left_aside.get(name, 0) + 1

    def _namespace_for(self, given: str) -> str:
        return given or self._namespace or (self.saved.taking.namespace if self.saved.taking else "default")

    def _note_name(self, kind: str, metadata: Any) -> None:
        """Keeps nothing but the name of an object that a Pod may need."""
        if not (isinstance(metadata, dict) and isinstance(metadata.get("name"), str)):
            return
        namespace = "" if kind in CLUSTER_SCOPED else self._namespace_for(clean(metadata.get("namespace")))
        self.saved.names.setdefault((kind, namespace), set()).add(metadata["name"])
        if "uid" in metadata:  # A manifest does not show what else the cluster has.
            self.saved.wholly_named.add(kind)

    def _keep(self, kind: str, raw: Json, place: Place) -> None:
        metadata = raw.get("metadata")
        if isinstance(metadata, dict) and not metadata.get("name") and metadata.get("generateName"):
            raw = raw | {"metadata": metadata | {"name": metadata["generateName"]}}
        if kind == "ControllerRevision" and not is_of_workload(trimmed("Namespace", raw)):
            return
        found = type_fields(kind) | trimmed(kind, raw)
        if kind in POD_STARTERS or kind == "Deployment":
            found = from_file(found, raw, self._in_snapshot)
        metadata = found["metadata"]
        given = metadata.pop("namespace", "")
        if kind not in CLUSTER_SCOPED:
            metadata["namespace"] = self._namespace_for(given)
        key = key_of(found)
        if kind == "Node" and (raw.get("status") or {}).get("images"):
            self.has_real_nodes = True
        if key in self.seen:
            self.saved.shadowed.append((key, self.saved.places[key]))
        self.seen.add(key)
        self.saved.places[key] = place
        # Generators write a status that is full of zeros.
        is_manifest = (
            "uid" not in metadata and not any(found.get("status", {}).values()) and kind != "PodMetrics"
        )
        if is_manifest:
            found.pop("status", None)
        if kind == "PodDisruptionBudget":
            _check_budget(found.get("spec", {}), self.manifests.get(key) or self.saved.objects.get(key))
        if is_manifest and kind in KINDS and "replicas" in found["spec"]:
            applied = json.dumps({"spec": {"replicas": found["spec"]["replicas"]}})
            metadata.setdefault("annotations", {})[LAST_APPLIED] = applied
        if is_manifest or key in self.saved.objects:  # an edited dump is a change too
            self.manifests[key] = found
        else:
            metadata["uid"] = uid_of(kind, found)
            self.saved.objects[key] = found


def _check_budget(spec: Json, earlier: Json | None) -> None:
    if {"minAvailable", "maxUnavailable"} <= spec.keys():
        raise Misfit("cannot be set together with minAvailable", ".spec.maxUnavailable")
    if earlier and "selector" in earlier.get("spec", {}) and "selector" not in spec:
        raise Misfit("is missing", ".spec.selector")


def _title(kind: str, raw: Json) -> str:
    name = raw["metadata"].get("name") if isinstance(raw.get("metadata"), dict) else None
    return f"{kind} {clean(name, 80)}" if isinstance(name, str) else f"this {kind}"
