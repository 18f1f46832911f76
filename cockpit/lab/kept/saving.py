"""Saves every object that the lab would not make again by itself."""

import asyncio
import logging
from collections.abc import AsyncIterator
from pathlib import Path

from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import load_context
from cockpit.kube.paths import path, resource_path
from cockpit.lab.kept.store import KeptLab, KeptStore
from cockpit.model.errors import CockpitError
from cockpit.model.options import ClusterOptions
from cockpit.model.record import Json
from cockpit.system.tasks import in_thread, to_the_end

_PERIOD = 60  # Only a power cut, or a kill of the lab's own processes, loses what came after the last save.
_SKIPPED_GROUPS = ("events.k8s.io", "flowcontrol.apiserver.k8s.io", "apiregistration.k8s.io")
_SKIPPED_KINDS = ("Event", "IPAddress", "ServiceCIDR")
_NOT_BUILT_IN = "kubernetes.io/bootstrapping!=rbac-defaults"
_DERIVED_KINDS = ("Endpoints", "EndpointSlice", "ConfigMap", "Lease")
_log = logging.getLogger(__name__)


class Saver:
    def __init__(self, client: Client, store: KeptStore, kubeconfig: Path) -> None:
        self._client, self._store, self._kubeconfig = client, store, kubeconfig
        self._saving = asyncio.Lock()

    async def save(self) -> None:
        async with self._saving:
            objects = [each async for each in self._objects() if _is_worth_keeping(each)]
            namespaces = {each["metadata"]["name"] for each in objects if each["kind"] == "Namespace"}
            # What is in a namespace that is being deleted goes with it.
            objects = [each for each in objects if each["metadata"].get("namespace") in {None, *namespaces}]
            lab = KeptLab(self._namespace(namespaces), objects)
            await to_the_end(in_thread(lambda: self._store.write(lab)))

    async def try_to_save(self) -> None:
        try:
            await self.save()
        except CockpitError as error:
            _log.error("the lab could not be saved: %s", error)

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_PERIOD)
            await self.try_to_save()

    def _namespace(self, existing: set[str]) -> str:
        try:
            namespace = load_context(ClusterOptions(kubeconfig=str(self._kubeconfig))).namespace
        except CockpitError:  # The student's kubectl can write to this file.
            return "default"
        return namespace if namespace in existing else "default"

    async def _objects(self) -> AsyncIterator[Json]:
        """Reads every kind as it was at one moment, so that no Pod is saved without its owner."""
        moment = (await self._client.get(path("Namespace"), limit=1))["metadata"]["resourceVersion"]
        exactly = {"resourceVersion": moment, "resourceVersionMatch": "Exact", "labelSelector": _NOT_BUILT_IN}
        async for api_version, resource in self._resources():
            listed = await self._client.get(resource_path(base_of(api_version), resource["name"]), **exactly)
            for item in listed.get("items") or []:
                yield {"apiVersion": api_version, "kind": resource["kind"], **item}

    async def _resources(self) -> AsyncIterator[tuple[str, Json]]:
        """Yields each kind that is stored in etcd once, in its preferred version."""
        services = [each["spec"] for each in await self._client.list(path("APIService"))]
        skipped = {*_SKIPPED_GROUPS, *(spec["group"] for spec in services if spec.get("service"))}
        groups = [["v1"]] + [
            [version["groupVersion"] for version in group["versions"]]  # The preferred one is first.
            for group in (await self._client.get("/apis"))["groups"]
            if group["name"] not in skipped
        ]
        for versions in groups:
            seen = set(_SKIPPED_KINDS)
            for api_version in versions:
                for resource in (await self._client.get(f"/{base_of(api_version)}"))["resources"]:
                    if {"list", "create"} <= set(resource["verbs"]) and resource["kind"] not in seen:
                        seen.add(resource["kind"])
                        yield api_version, resource


def base_of(api_version: str) -> str:
    return f"apis/{api_version}" if "/" in api_version else f"api/{api_version}"


def _is_worth_keeping(raw: Json) -> bool:
    metadata = raw["metadata"]
    if "deletionTimestamp" in metadata or metadata.get("namespace") == "kube-node-lease":
        return False
    writers = {entry["manager"] for entry in metadata.get("managedFields", [])}
    if raw["kind"] == "Namespace" or not writers:
        return True
    if raw["kind"] in _DERIVED_KINDS:
        writers.discard("kube-controller-manager")
    return not writers <= {"kube-apiserver"}
