"""Puts a kept lab's objects into an empty control plane, before its controllers start."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from functools import partial

from cockpit.kube.client import Client
from cockpit.kube.paths import path, resource_path
from cockpit.kube.retry import is_temporary, retry
from cockpit.lab.kept.saving import base_of
from cockpit.lab.node.status import TERMINAL_PHASES
from cockpit.lab.waiting import wait_until
from cockpit.model.errors import ApiError, BadInput, CockpitError, Unreachable
from cockpit.model.record import Json
from cockpit.model.text import clean

_FIRST = ("Namespace", "CustomResourceDefinition", "PriorityClass", "RuntimeClass", "Node", "ServiceAccount")
# These judge new objects, so they would refuse or change some that were there before them.
_JUDGES = ("ResourceQuota", "LimitRange")
_JUDGES_GROUP = "admissionregistration.k8s.io/"
_ENFORCE = "pod-security.kubernetes.io/enforce"
# No controller could work these kinds' status out again. A finished Job, for one, would run anew.
_REMEMBER_STATUS = ("Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "ResourceQuota")
_GIVEN_BY_THE_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")
_NODE_DOWN = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_READY_SECONDS = 60


class Restorer:
    def __init__(self, client: Client, objects: list[Json]) -> None:
        self._client, self._objects = client, objects
        self._by_uid = {raw["metadata"]["uid"]: raw for raw in objects}
        self._begun: set[str] = set()
        self._new_uids: dict[str, str] = {}
        self._plurals: dict[tuple[str, str], str] = {}
        self.refused: list[str] = []  # a sentence for each object that Kubernetes did not take

    async def restore_objects(self) -> None:
        def turn(raw: Json) -> tuple[int, str]:
            rank = _FIRST.index(raw["kind"]) if raw["kind"] in _FIRST else len(_FIRST)
            return rank, str(raw["metadata"].get("creationTimestamp"))

        await self._restore(sorted((raw for raw in self._objects if not _is_judge(raw)), key=turn))

    async def restore_judges(self) -> None:
        for raw in self._objects:
            if raw["kind"] == "Namespace" and raw["metadata"]["uid"] in self._new_uids:
                metadata = raw["metadata"]
                if level := metadata.get("labels", {}).get(_ENFORCE):
                    label = {"metadata": {"labels": {_ENFORCE: level}}}
                    await self._client.patch(path("Namespace", None, metadata["name"]), label)
        await self._restore(filter(_is_judge, self._objects))

    async def wait_for_pods(self) -> None:
        """A Deployment in mid-rollout may remove old Pods that are unready, so they get time to start."""
        awaited = {new for old, new in self._new_uids.items() if _is_ready_pod(self._by_uid[old])}

        async def all_ready() -> bool:
            await asyncio.sleep(0.4)
            pods = await self._client.list(path("Pod"))
            return all(
                _is_ready_pod({"kind": "Pod", **pod}) for pod in pods if pod["metadata"]["uid"] in awaited
            )

        with suppress(Unreachable):  # The screen will say what is wrong with them.
            await wait_until("the Pods", all_ready, _READY_SECONDS)

    async def _restore(self, objects: Iterable[Json]) -> None:
        """Each object comes after those that it names by UID, since it must be given their new ones."""
        for raw in objects:
            metadata = raw["metadata"]
            if metadata["uid"] in self._begun:
                continue
            self._begun.add(metadata["uid"])
            try:
                named = (self._by_uid.get(reference.get("uid")) for reference in _references(raw))
                await self._restore(filter(None, named))
                await self._create(raw)
            except (ApiError, BadInput, AttributeError, KeyError, TypeError) as error:
                why = str(error) if isinstance(error, CockpitError) else "it is damaged"
                name = "/".join(filter(None, (metadata.get("namespace"), metadata["name"])))
                self.refused.append(clean(f"{raw['kind']} {name} could not be restored: {why}", 400))

    async def _create(self, raw: Json) -> None:
        metadata, body = raw["metadata"], _as_new(raw)
        for reference in _references(body):
            reference["uid"] = self._new_uids.get(reference["uid"], reference["uid"])
        where = partial(
            resource_path, base_of(raw["apiVersion"]), await self._plural(raw), metadata.get("namespace")
        )
        try:
            created = await retry(partial(self._client.create, where(), body))
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise
            created = await self._client.patch(where(metadata["name"]), body)
        self._new_uids[metadata["uid"]] = created["metadata"]["uid"]
        if status := _lasting_status(raw):
            await self._client.patch(where(metadata["name"], "status"), {"status": status})
        # Otherwise the lab would own every field, and `kubectl apply` or the panes would misjudge who set it.
        if owners := metadata.get("managedFields"):
            await self._client.patch(where(metadata["name"]), {"metadata": {"managedFields": owners}})

    async def _plural(self, raw: Json) -> str:
        api_version, kind = key = raw["apiVersion"], raw["kind"]

        async def look_up() -> str:
            listed = await self._client.find(f"/{base_of(api_version)}") or {"resources": []}
            for resource in listed["resources"]:
                if resource["kind"] == kind and "/" not in resource["name"]:
                    return str(resource["name"])
            raise BadInput(f"this Kubernetes has no {kind} in {api_version}")

        if key not in self._plurals:
            # A definition that has just been restored takes a moment to be served.
            is_custom = any(
                each["kind"] == "CustomResourceDefinition" and each["spec"]["names"]["kind"] == kind
                for each in self._objects
            )
            self._plurals[key] = await retry(look_up, lambda error: is_custom or is_temporary(error))
        return self._plurals[key]


def _is_judge(raw: Json) -> bool:
    return raw["kind"] in _JUDGES or raw["apiVersion"].startswith(_JUDGES_GROUP)


def _is_ready_pod(raw: Json) -> bool:
    conditions = raw.get("status", {}).get("conditions", []) if raw["kind"] == "Pod" else []
    return any((each.get("type"), each.get("status")) == ("Ready", "True") for each in conditions)


def _references(raw: Json) -> list[Json]:
    claim = raw["spec"].get("claimRef", {}) if raw["kind"] == "PersistentVolume" else {}
    return [*raw["metadata"].get("ownerReferences", []), *([claim] if "uid" in claim else [])]


def _as_new(raw: Json) -> Json:
    """Returns the object as Kubernetes takes it in a create."""
    body = deepcopy(raw)
    for name in _GIVEN_BY_THE_SERVER:
        body["metadata"].pop(name, None)
    if body["kind"] != "Node":  # A Node's status holds its capacity and addresses.
        body.pop("status", None)
    match body["apiVersion"], body["kind"]:
        case "v1", "Node":
            taints = body["spec"].get("taints", [])
            body["spec"]["taints"] = [taint for taint in taints if taint["key"] not in _NODE_DOWN]
        case "v1", "Namespace":
            body["metadata"].get("labels", {}).pop(_ENFORCE, None)
        case "v1", "Pod":
            body["spec"].pop("ephemeralContainers", None)
            _unmerge_label_keys([body["spec"].get("topologySpreadConstraints"), body["spec"].get("affinity")])
        case "batch/v1", "Job":
            body["spec"]["manualSelector"] = True  # Its selector and its Pods hold its old UID.
    return body


def _unmerge_label_keys(part: object) -> None:
    """The API server adds a new Pod's matchLabelKeys to its selectors, and refuses them a second time."""
    if isinstance(part, dict):
        keys = [*part.get("matchLabelKeys", []), *part.get("mismatchLabelKeys", [])]
        if keys and (expressions := part["labelSelector"].get("matchExpressions")):
            expressions[:] = [each for each in expressions if each["key"] not in keys]
        part = list(part.values())
    if isinstance(part, list):
        for each in part:
            _unmerge_label_keys(each)


def _lasting_status(raw: Json) -> Json:
    status = raw.get("status") or {}
    has_ended = raw["kind"] == "Pod" and status.get("phase") in TERMINAL_PHASES
    if not (has_ended or raw["kind"] in _REMEMBER_STATUS):
        return {}
    return {
        key: value
        for key, value in status.items()
        if key not in ("observedGeneration", "uncountedTerminatedPods")
    }
