"""Runs an exercise's steps in its fixed namespace, and leaves the objects there afterwards."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from cockpit.drill.manifests import Manifest
from cockpit.drill.object_facts import LAST_APPLIED
from cockpit.drill.scenario import Scenario
from cockpit.drill.setup import ScenarioSetup
from cockpit.engine import LiveEngine, Plan
from cockpit.model.errors import Refused
from cockpit.model.exercise import NAMESPACE
from cockpit.model.workload import Ref
from cockpit.system.tasks import to_the_end


class ExerciseSetup(ScenarioSetup):
    def __init__(self, engine: LiveEngine, scenario: Scenario) -> None:
        super().__init__(engine, scenario)
        self.namespace = self.drains_only = NAMESPACE

    async def set_up(self) -> None:
        await self._engine.follow(self.workload)
        await self._engine.complete()

    @asynccontextmanager
    async def in_use(self, left_behind: list[str]) -> AsyncIterator[None]:
        """Follows the workload afresh. However the block ends, the traffic stops and the nodes go back."""
        interrupted = True

        async def restore() -> None:
            left_behind.extend(await self.restore(interrupted))

        try:
            await self.set_up()
            yield
            interrupted = False
        finally:
            await to_the_end(restore())

    async def apply(self, manifests: Sequence[Manifest]) -> Plan:
        return await super().apply([_as_kubectl_applies(manifest) for manifest in manifests])


class CheckSetup(ExerciseSetup):
    async def delete(self, ref: Ref, orphan: bool) -> Plan:
        if any(pod.name == ref.name and pod.owner is None for pod in self._engine.snapshot.objects.pods):
            raise Refused(f"{ref} has no controller to replace it, so the check did not delete it")
        return await super().delete(ref, orphan)


def _as_kubectl_applies(manifest: Manifest) -> Manifest:
    """Adds kubectl's annotation, so that the student's `kubectl apply` can also remove a field."""
    content, metadata = manifest.content, manifest.content["metadata"]
    annotations = metadata.get("annotations") or {}
    applied = content | {"metadata": metadata | {"annotations": annotations, "namespace": NAMESPACE}}
    noted = {LAST_APPLIED: json.dumps(applied, sort_keys=True, separators=(",", ":")) + "\n", **annotations}
    return replace(manifest, content=content | {"metadata": metadata | {"annotations": noted}})
