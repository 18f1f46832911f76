"""Answers the client's requests from files, so that the same code reads a cluster and a snapshot of it."""

from __future__ import annotations

import builtins
import time
from collections import defaultdict
from typing import Any, NoReturn
from urllib.parse import unquote, urlencode

from cockpit.kinds import POD_MAKERS
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.kube.paths import RESOURCES
from cockpit.model.errors import NOT_IN_FILES, ApiError, BadInput
from cockpit.model.record import Json
from cockpit.model.saved import SavedCluster
from cockpit.model.selector import Selector
from cockpit.model.text import clean

_KIND_AT = {place: kind for kind, place in RESOURCES.items()}


def not_in_files(what: str, code: int = 403) -> ApiError:
    return ApiError(code, {"reason": NOT_IN_FILES, "message": f"the files do not hold {what}"})


def eviction_question(namespace: str, pod_uid: str = "") -> str:
    """With no Pod, it stands for all in the namespace that have no reply of their own."""
    return f"evict {namespace}/{pod_uid or '*'}"


def creation_question(namespace: str, owner_uid: str) -> str:
    return f"create {namespace}/{owner_uid}"


def names_question(path: str) -> str:
    """A snapshot holds a reply to this only if the list was refused."""
    return f"names {path}"


class SavedClient(Client):
    def __init__(self, saved: SavedCluster, kinds: tuple[str, ...], name: str, namespace: str) -> None:
        """`kinds` are those that it can list."""
        super().__init__(Context(name, namespace, {"server": "https://localhost"}, {}), readonly=True)
        self.saved, self._kinds = saved, kinds
        self.partial_kinds = saved.partial_kinds.difference(saved.absent)
        self._refusals = saved.taking.refusals if saved.taking else {}
        self._replies = saved.taking.replies if saved.taking else {}
        self.clock_offset = saved.taking.at - time.time() if saved.taking else 0
        self._lists: dict[str, builtins.list[Json]] = defaultdict(builtins.list)
        for key in sorted(saved.objects, key=lambda key: f"{key[1]}/{key[2]}"):  # the server's order
            self._lists[key[0]].append(saved.objects[key])

    def stream(self, method: str, path: str, *_: Any, **__: Any) -> NoReturn:
        raise not_in_files(path)

    async def names(self, path: str, **params: Any) -> builtins.list[str]:
        return [item["metadata"]["name"] for item in await self.list(path, **params)]

    async def only_names(self, path: str) -> set[str]:
        kind, namespace, _, _ = _parts(path)
        if (names := self.saved.names_in(kind, namespace)) is not None:
            return names
        if names_question(path) in self._replies:
            raise ApiError(403, {"message": f"{RESOURCES[kind][1]} could not be listed for the snapshot"})
        raise not_in_files(RESOURCES[kind][1])

    async def get(self, path: str, **params: Any) -> Json:
        kind, namespace, name, subresource = _parts(path)
        if kind not in self._kinds or subresource:
            query = urlencode(sorted((key, value) for key, value in params.items() if value is not None))
            return await self._ask(f"get {path}?{query}".rstrip("?"), path, params)
        if raw := self.saved.objects.get((kind, namespace, name)):
            return raw
        self._require_read(kind, namespace)
        if not name:
            return {"items": _chosen(self._lists[kind], namespace, params)}
        if not self.saved.taking and kind in POD_MAKERS and self.saved.has_live_state:
            raise not_in_files(f"{kind} {namespace}/{name}")  # a dump may have been narrowed by a label
        raise ApiError(404, {"message": f'{RESOURCES[kind][1]} "{name}" not found'})

    async def create(self, path: str, body: Json, **params: Any) -> Json:
        if path.endswith("/selfsubjectaccessreviews"):
            return {"status": {"allowed": True}}  # the reply to the dry run will tell
        if not params.get("dryRun"):
            self.require_writable(f"POST {path}")
        _, namespace, _, subresource = _parts(path)
        if subresource == "eviction":
            question = eviction_question(namespace, body["deleteOptions"]["preconditions"]["uid"])
        else:
            question = creation_question(namespace, body["metadata"]["ownerReferences"][0]["uid"])
        return await self._ask(question, path, params, body)

    async def _ask(self, question: str, path: str, params: Json, body: Json | None = None) -> Json:
        verb, _, subject = question.partition(" ")
        if verb == "evict" and question not in self._replies:
            question = eviction_question(subject.partition("/")[0])
        if (reply := self._replies.get(question)) is None:
            # A dry run that was not made must not read as a refusal of the Pod.
            raise not_in_files(f"the answer to {question}", 503 if verb == "create" else 403)
        if "code" in reply:
            raise ApiError(reply["code"], reply)
        return reply

    def _require_read(self, kind: str, namespace: str) -> None:
        plural = RESOURCES[kind][1]
        if kind in self.saved.absent:
            raise not_in_files(plural)
        if (refusal := self._refusals.get(kind)) and not (namespace and namespace == refusal.read_in):
            raise ApiError(
                refusal.code, {"message": f"{plural} could not be read when the snapshot was taken"}
            )


def _parts(path: str) -> tuple[str, str, str, str]:
    """The kind, if it is one of ours, and the namespace, the name and the subresource."""
    parts = [unquote(part) for part in path.strip("/").split("/")]
    length = 2 if parts[0] == "api" else 3
    base, rest, namespace = "/".join(parts[:length]), parts[length:], ""
    if len(rest) > 2 and rest[0] == "namespaces":
        namespace, rest = rest[1], rest[2:]
    plural, name, subresource = [*rest, "", "", ""][:3]
    return _KIND_AT.get((base, plural), ""), namespace, name, subresource


def _chosen(items: builtins.list[Json], namespace: str, params: Json) -> builtins.list[Json]:
    if namespace:
        items = [raw for raw in items if raw["metadata"]["namespace"] == namespace]
    if labels := params.get("labelSelector"):
        if (selector := Selector.parse(labels)) is None:
            raise BadInput(f'"{clean(labels)}" is not a label selector; write it like pool=general')
        items = [raw for raw in items if selector.matches(raw["metadata"].get("labels", {}))]
    match (params.get("fieldSelector") or "").partition("="):
        case "spec.nodeName", _, node:
            return [raw for raw in items if raw["spec"].get("nodeName") == node]
        case "type", _, wanted:
            return [raw for raw in items if raw.get("type") == wanted]
    return items
