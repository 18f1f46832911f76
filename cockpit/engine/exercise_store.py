"""Keeps the student's attempt at an exercise in an annotation of the exercise's Namespace."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from functools import partial

from cockpit.engine.connection import Connection
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.kube.writes import create_object, delete_object, patch_afresh
from cockpit.model.errors import BadInput, CockpitError, Unreachable
from cockpit.model.exercise import NAMESPACE, Attempt
from cockpit.model.pod import OWN_LABEL
from cockpit.model.record import Json
from cockpit.model.text import clean, span
from cockpit.model.workload import Ref
from cockpit.system.tasks import background, to_the_end

_ANNOTATION, _ROLE = "cockpit.kube/exercise", "exercise"
_REF, _PATH = Ref("Namespace", "", NAMESPACE, "v1"), path("Namespace", None, NAMESPACE)
_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
_BUSY_SECONDS, _RENEW_SECONDS, _RELEASE_SECONDS = 20, 5, 2
_REMOVAL_SECONDS, _LOOK_SECONDS = 180, 0.3


class ExerciseStore:
    def __init__(self, connection: Connection) -> None:
        self._client = connection.client

    def _now(self) -> float:
        return time.time() + self._client.clock_offset

    async def _find(self) -> Json | None:
        return await retry(partial(self._client.find, _PATH))

    async def read(self) -> Attempt | None:
        """Returns None if there is no such namespace or it is being deleted. Raises if it is not ours."""
        raw = await self._find()
        return None if raw is None or raw["metadata"].get("deletionTimestamp") else _attempt_in(raw)

    async def create(self, attempt: Attempt) -> None:
        await self._until_gone()
        metadata = {"name": NAMESPACE, "labels": {OWN_LABEL: _ROLE}, "annotations": _annotations(attempt)}
        await create_object(self._client, path("Namespace"), {"metadata": metadata})

    async def update(self, change: Callable[[Attempt], Attempt]) -> Attempt:
        raw, written = await self._find(), Attempt("")
        if raw is None:
            raise Unreachable(f"namespace {NAMESPACE} has been deleted")

        def build(fresh: Json) -> Json:
            nonlocal written
            written = change(_attempt_in(fresh))
            return {"metadata": {"annotations": _annotations(written)}}

        uid = raw["metadata"]["uid"]
        await patch_afresh(self._client, _REF, uid, build, lambda fresh: _attempt_in(fresh) == written)
        return written

    async def remove(self) -> None:
        if raw := await self._find():
            self.require_idle(_attempt_in(raw))
            await delete_object(self._client, _PATH, {"preconditions": {"uid": raw["metadata"]["uid"]}})

    async def renew_lab_nodes(self) -> None:
        """Uncordons the lab's nodes and gives them their first taints. Kubernetes's own taints stay."""

        def wanted(raw: Json) -> Json:
            taints = [
                t for t in raw["spec"].get("taints") or () if t["key"].startswith("node.kubernetes.io/")
            ]
            if _CONTROL_PLANE in raw["metadata"]["labels"]:
                taints.append({"key": _CONTROL_PLANE, "effect": "NoSchedule"})
            return {"spec": {"unschedulable": None, "taints": taints or None}}

        for node in await self._client.list(path("Node")):
            ref, uid = Ref("Node", "", node["metadata"]["name"], "v1"), node["metadata"]["uid"]
            await patch_afresh(self._client, ref, uid, wanted, lambda _: False)

    async def _until_gone(self) -> None:
        deadline = time.monotonic() + _REMOVAL_SECONDS
        while (raw := await self._find()) and raw["metadata"].get("deletionTimestamp"):
            if time.monotonic() > deadline:
                raise Unreachable(
                    f"namespace {NAMESPACE} is still being deleted after {span(_REMOVAL_SECONDS)}. "
                    f"To see what holds it: kubectl describe namespace {NAMESPACE}"
                )
            await asyncio.sleep(_LOOK_SECONDS)

    def require_idle(self, attempt: Attempt) -> None:
        if attempt.busy_until > self._now():
            raise BadInput(
                f"another cockpit is checking or setting up {attempt.exercise}. Wait until it has finished; "
                f"if it was killed, wait {span(_BUSY_SECONDS)}"
            )

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[None]:
        """Keeps other checks and resets out. A second check would take our cordon for the student's."""

        def renewed(attempt: Attempt) -> Attempt:
            return replace(attempt, busy_until=self._now() + _BUSY_SECONDS)

        def taken(attempt: Attempt) -> Attempt:
            self.require_idle(attempt)
            return renewed(attempt)

        async def keep() -> None:
            while True:
                await asyncio.sleep(_RENEW_SECONDS)
                with suppress(CockpitError):
                    await self.update(renewed)

        async def release(patience: float | None) -> None:
            with suppress(CockpitError, TimeoutError):  # The mark then runs out by itself.
                async with asyncio.timeout(patience):
                    await self.update(lambda attempt: replace(attempt, busy_until=0))

        await self.update(taken)
        patience: float | None = _RELEASE_SECONDS  # Ctrl-C must not wait long.
        try:
            async with background() as tasks:
                tasks.start(keep())
                yield
            patience = None
        finally:
            await to_the_end(release(patience))


def _annotations(attempt: Attempt) -> dict[str, str]:
    return {_ANNOTATION: json.dumps(asdict(attempt))}


def _attempt_in(raw: Json) -> Attempt:
    metadata = raw["metadata"]
    if (metadata.get("labels") or {}).get(OWN_LABEL) != _ROLE:
        raise BadInput(
            f"this cluster has a namespace {NAMESPACE} that the cockpit did not make, so it is left alone. "
            "Use the lab, or delete that namespace yourself"
        )
    try:
        noted = json.loads(metadata["annotations"][_ANNOTATION])
        return Attempt(
            clean(noted["exercise"]),
            float(noted["started"]),
            bool(noted["ready"]),
            max(0, int(noted["tries"])),
            max(0, int(noted["hints"])),
            bool(noted["solution_seen"]),
            float(noted["busy_until"]),
        )
    except (KeyError, TypeError, ValueError, OverflowError):
        return Attempt("an unknown exercise")  # Someone has edited the annotation. A reset mends that.
