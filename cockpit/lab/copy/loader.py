"""Fills an API server before its controllers start, so that they find every Pod in its place."""

import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any

from cockpit.decode.fields import controller, timestamp
from cockpit.kinds.job import job_is_over
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab.clock import stamp
from cockpit.lab.copy.manifests import creatable, usual_nodes
from cockpit.lab.copy.revisions import as_go_writes_it, current_revision
from cockpit.lab.copy.stand_ins import StandIns
from cockpit.model.errors import ApiError
from cockpit.model.record import Json
from cockpit.system.tasks import together

_AT_ONCE = 12
_REPORT_SECONDS = 5
_TIMES = ("startTime", "startedAt", "lastTransitionTime")
_REPLICA_COUNTS = ("replicas", "readyReplicas", "availableReplicas")
# What its controller cannot work out afresh, or would act on before it had.
_KEPT_STATUS = {
    "ReplicaSet": _REPLICA_COUNTS,
    "StatefulSet": (*_REPLICA_COUNTS, "currentRevision", "updateRevision"),
    "Job": ("failed", "succeeded", "completedIndexes"),
}


class Loader:
    """The loader creates only the kinds that it names. No webhook, policy or APIService is among them."""

    def __init__(
        self,
        client: Client,
        objects: list[Json],
        taken: float,
        stand_ins: StandIns,
        progress: Callable[[str], None],
    ) -> None:
        self._client, self._stand_ins, self._progress = client, stand_ins, progress
        self._age, self._told = time.time() - taken, 0.0
        self._saved: dict[str, list[Json]] = defaultdict(list)
        self._owned: dict[tuple[str, str], list[Json]] = defaultdict(list)
        for raw in objects:
            self._saved[raw["kind"]].append(raw)
            if owner := controller(raw["metadata"]):
                self._owned[raw["kind"], owner.uid].append(raw)
        self._saved["Node"] = self._saved["Node"] or usual_nodes()
        self._runtime_classes = {raw["metadata"]["name"] for raw in self._saved["RuntimeClass"]}
        self._uids: dict[str, str] = {}
        self._claims: dict[str, Json] = {}  # by the name of their volume
        self.pods: set[str] = set()  # the uids of those that are meant to stay
        self.refused: list[str] = []

    async def load(self) -> None:
        await self._each("Namespace", self._namespace)
        await self._each("Node", self._node)
        for kind in ("CSINode", "PriorityClass", "RuntimeClass", "Service", "Deployment", "ReplicaSet"):
            await self._each(kind, self._create)
        for kind in ("StatefulSet", "DaemonSet"):
            await self._each(kind, self._with_revisions)
        await self._each("Job", self._job)
        await self._each("PersistentVolumeClaim", self._claim)
        await self._each("PersistentVolume", self._volume)
        await self._each("Pod", self._pod)
        # These come last, as they would refuse or alter Pods that are older than they are.
        await self._each("PriorityClass", self._make_default)
        for kind in ("PodDisruptionBudget", "HorizontalPodAutoscaler", "LimitRange", "ResourceQuota"):
            await self._each(kind, self._create)

    async def _each(self, kind: str, load: Callable[[Json], Awaitable[object]]) -> None:
        waiting = iter(enumerate(self._saved[kind]))

        async def work() -> None:
            for number, raw in waiting:
                if time.monotonic() - self._told > _REPORT_SECONDS and number >= _AT_ONCE:
                    self._told = time.monotonic()
                    self._progress(f"copying {kind} {number:,} of {len(self._saved[kind]):,}")
                try:
                    await load(raw)
                except ApiError as error:
                    name = "/".join(filter(None, (raw["metadata"].get(key) for key in ("namespace", "name"))))
                    self.refused.append(f"{kind} {name}: {error}")

        await together(work() for _ in range(_AT_ONCE))

    async def _create(self, raw: Json, **spec: Json) -> Json | None:
        """Create the object and return it, or return None for one that every cluster has already."""
        kind, metadata = raw["kind"], raw["metadata"]
        if kind == "PriorityClass" and metadata["name"].startswith("system-"):
            return None
        if (kind, metadata.get("namespace"), metadata["name"]) == ("Service", "default", "kubernetes"):
            return None
        body = creatable(raw, self._uids, self._runtime_classes)
        if spec:
            body["spec"] |= spec
        created = await self._client.create(path(kind, metadata.get("namespace")), body)
        self._uids[metadata.get("uid", "")] = created["metadata"]["uid"]
        status = raw.get("status", {})
        if kept := {key: status[key] for key in _KEPT_STATUS.get(kind, ()) if status.get(key)}:
            await self._report(raw, kept)
        return created

    async def _report(self, raw: Json, status: Json) -> None:
        where = path(raw["kind"], raw["metadata"]["namespace"], raw["metadata"]["name"], "status")
        await self._client.patch(where, {"status": status})

    async def _namespace(self, raw: Json) -> None:
        where = path("Namespace", None, raw["metadata"]["name"])
        await self._client.patch(where, creatable(raw, {}, ()), "apply", force="true")

    async def _node(self, raw: Json) -> None:
        if created := await self._create(raw):
            self._stand_ins.add_node(created)

    async def _with_revisions(self, raw: Json) -> None:
        created, uid = await self._create(raw), raw["metadata"]["uid"]
        assert created
        revisions = self._owned["ControllerRevision", uid]
        current = current_revision(raw, created, revisions, self._owned["Pod", uid])
        if current is None:
            return
        where, headers = (
            path("ControllerRevision", raw["metadata"]["namespace"]),
            [("Content-Type", "application/json")],
        )
        async with self._client.stream("POST", where, {}, headers, as_go_writes_it(current), timed=True):
            pass
        for earlier in revisions:
            if earlier["metadata"]["name"] != current["metadata"]["name"]:
                await self._create(earlier)

    async def _job(self, raw: Json) -> None:
        if not job_is_over(raw):
            await self._create(raw)

    async def _claim(self, raw: Json) -> None:
        if (created := await self._create(raw)) and (volume := created["spec"].get("volumeName")):
            self._claims[volume] = {key: created["metadata"][key] for key in ("namespace", "name", "uid")}

    async def _volume(self, raw: Json) -> None:
        if claim := self._claims.get(raw["metadata"]["name"]):  # a free one might be bound to anything
            await self._create(raw, claimRef=claim)

    async def _pod(self, raw: Json) -> None:
        metadata, node = raw["metadata"], raw["spec"].get("nodeName", "")
        terminating = "deletionTimestamp" in metadata
        if terminating and not metadata.get("finalizers") and self._stand_ins.is_up(node):
            return  # it would be gone in a moment
        created = await self._create(raw)
        assert created
        status = _later(raw.get("status", {}), self._age)
        if status and (node or status.get("phase") != "Pending"):
            await self._report(raw, status | self._stand_ins.adopt(created, status))
        if terminating:
            with suppress(ApiError):
                await self._client.delete(path("Pod", metadata["namespace"], metadata["name"]))
        elif status and status.get("phase") not in ("Succeeded", "Failed"):
            self.pods.add(created["metadata"]["uid"])

    async def _make_default(self, raw: Json) -> None:
        if raw.get("globalDefault"):
            await self._client.patch(
                path("PriorityClass", None, raw["metadata"]["name"]), {"globalDefault": True}
            )

    def kinds_among(self, kinds: Iterable[str]) -> list[str]:
        return [kind for kind in kinds if self._saved[kind]]


def _later(value: Any, seconds: float) -> Any:
    """Move the times in a status forward, so that each is as long ago as it was when it was saved."""
    if isinstance(value, list):
        return [_later(item, seconds) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: stamp(max(0, timestamp(inner) or 0) + seconds) if key in _TIMES else _later(inner, seconds)
        for key, inner in value.items()
    }
