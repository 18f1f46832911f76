"""The keys that change the workload."""

from functools import partial

from rich.text import Text

from cockpit.actions import scale, template
from cockpit.actions.plan import Plan
from cockpit.analysis.rollout import rollout
from cockpit.model.errors import BadInput
from cockpit.model.quantity import typed_count
from cockpit.model.workload import Workload
from widgets.dialogs.ask import Form
from widgets.operations.conversation import Conversation, Row
from widgets.views.common import BAD, FAINT


class WorkloadOperations(Conversation):
    @property
    def _workload(self) -> Workload:
        if (workload := self.engine.snapshot.workload) is None:
            raise BadInput("there is no workload on screen to act on")
        return workload

    async def _until_read(self, *sources: str) -> None:
        """A key can be pressed before the first data has come."""
        await self.engine.until(lambda seen: seen.loaded.union(seen.problems).issuperset(sources), 5)

    async def set_image(self) -> None:
        await self._until_read("workload")
        ref, containers = self._workload.ref, self._workload.template.spec.containers
        today = (
            containers[0].image
            if len(containers) == 1
            else " ".join(f"{c.name}={c.image}" for c in containers)
        )
        lab = "The lab has demo:1.6.0, demo:1.6.1, demo:unready and demo:crash."
        typed = [today]

        async def accept(values: dict[str, str]) -> Plan:
            typed[0] = values["image"]
            return await template.set_image(self.client, ref, typed[0])

        note = lab if self.site.lab else "IMAGE, or CONTAINER=IMAGE for each container to change."
        plan = await self.ask(Form(f"Set the image of {ref}", note, {"image": today}, accept))
        await self.carry_out(lambda: template.set_image(self.client, ref, typed[0]), plan)

    async def undo(self) -> None:
        await self._until_read("workload", "revisions")
        ref, failed = self._workload.ref, self.engine.snapshot.failed_templates
        earlier = [
            r.record for r in rollout(self.engine.snapshot, self.engine.now()).revisions if not r.current
        ]
        rows: list[Row[int]] = [
            (
                [
                    f"rev {record.revision}",
                    record.template.spec.images,
                    Text(
                        f"failed: {failed[record.template.digest]}"
                        if record.template.digest in failed
                        else "",
                        BAD,
                    ),
                    Text(record.change_cause, FAINT),
                ],
                record.revision,
            )
            for record in earlier
        ]
        number = 0 if not rows else await self.pick(f"Undo {ref} to which revision?", rows, "")
        await self.carry_out(partial(template.undo, self.client, ref, number, failed))

    async def restart(self) -> None:
        await self._until_read("workload")
        await self.carry_out(partial(template.restart, self.client, self._workload.ref))

    async def scale(self) -> None:
        await self._until_read("workload", "autoscalers")
        ref, situation = self._workload.ref, self.engine.snapshot.situation
        bounds = f"{situation.autoscaler.minimum}..{situation.autoscaler.maximum}" if situation else ""

        async def accept(values: dict[str, str]) -> Plan:
            low, dots, high = values["replicas"].partition("..")
            if not dots:
                return await scale.scale(self.client, ref, typed_count(low))
            return await scale.set_bounds(self.client, ref, typed_count(low), typed_count(high))

        note = f"A count, or new bounds for the HPA, now {bounds}." if bounds else "The number of replicas."
        plan = await self.ask(Form(f"Scale {ref}", note, {"replicas": str(self._workload.replicas)}, accept))
        await self.confirm(plan)
        await self.perform(plan)
