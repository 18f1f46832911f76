"""Reads a scenario's manifests, which are written in place or taken from a file with a few changes."""

from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from cockpit.drill.source import Value, nearest, read_documents
from cockpit.model.workload import Ref

BUNDLED = files("scenarios")


@dataclass(frozen=True)
class Manifest:
    place: str
    content: dict[str, Any]

    def ref(self, namespace: str) -> Ref:
        return Ref.of(self.content, namespace)

    @property
    def label(self) -> str:
        return f"{self.content['kind']} {self.content['metadata']['name']}"


@dataclass(frozen=True)
class Manifests:
    folder: Traversable  # file names are tried here, then among the bundled manifests

    def read(self, value: Value) -> tuple[Manifest, ...]:
        if value.is_mapping and "kind" in value.fields():
            return (_checked(value, value.data()),)
        given = value.fields(("file", "change", "kind")) if value.is_mapping else {"file": value}
        if "file" not in given:
            raise value.error('a manifest needs "kind", or "file" to name where it is')
        documents = read_documents(
            self.find(given["file"], "manifests"), given["file"].text(), value.parameters
        )
        if not documents or ("change" in given and len(documents) > 1):
            raise value.error(
                f"{given['file'].text()} must hold {'one manifest to change' if documents else 'a manifest'}"
            )
        change = given["change"].data() if "change" in given else {}
        return tuple(_checked(document, _overlaid(document.data(), change)) for document in documents)

    def find(self, value: Value, bundled: str) -> Traversable:
        name, folders = value.text(), (self.folder, BUNDLED / bundled)
        if "\n" in name or len(name.encode()) > 255:
            raise value.error('expected a file name; write a manifest as a mapping, without "|"')
        if found := next((folder / name for folder in folders if (folder / name).is_file()), None):
            return found
        known = [
            file.name
            for folder in folders
            for file in folder.iterdir()
            if file.name.endswith((".yaml", ".yml", ".csv"))
        ]
        raise value.error(f'there is no file "{name}". {nearest(name, known)}')


def _overlaid(base: Any, change: Any) -> Any:
    """Mappings merge, null removes, and lists of named things merge by name. Anything else replaces."""
    if isinstance(base, dict) and isinstance(change, dict):
        merged = base | {key: _overlaid(base.get(key), value) for key, value in change.items()}
        return {key: value for key, value in merged.items() if value is not None}
    lists = isinstance(base, list) and isinstance(change, list) and change
    if lists and all(isinstance(item, dict) and isinstance(item.get("name"), str) for item in base + change):
        return list(_overlaid(*({item["name"]: item for item in side} for side in (base, change))).values())
    return change


def _checked(value: Value, content: Any) -> Manifest:
    metadata = content.get("metadata") if isinstance(content, dict) else None
    if not isinstance(metadata, dict) or not all(
        isinstance(part, str) and part
        for part in (content.get("apiVersion"), content.get("kind"), metadata.get("name"))
    ):
        raise value.error("a manifest needs apiVersion, kind and metadata.name")
    if "namespace" in metadata:
        raise value.error("leave out metadata.namespace: the scenario chooses the namespace")
    return Manifest(value.place, content)
