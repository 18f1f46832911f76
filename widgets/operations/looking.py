"""The keys that only look, and the switch to another workload."""

from functools import partial

from rich.text import Text

from cockpit.engine import inspect
from cockpit.model.pod import Pod
from widgets.dialogs.ask import Form
from widgets.dialogs.base import Page
from widgets.operations.conversation import Conversation, Row
from widgets.views.common import FAINT, wrapped
from widgets.views.plans import finding_lines


class LookingOperations(Conversation):
    async def audit(self) -> None:
        target = self.engine.snapshot.target
        findings = await self.site.audit(target.namespace, target)
        await self.ask(Page(f"Audit of {target}", partial(finding_lines, findings)))

    async def _pod(self, verb: str) -> Pod:
        pods, selected = self.engine.snapshot.pods, self.selected_in("rollout")
        rows: list[Row[Pod]] = [([pod.name, pod.status, Text(pod.node, FAINT)], pod) for pod in pods]
        chosen = next((pod for pod in pods if pod.name == selected), None)
        return chosen or await self.pick(f"{verb} which Pod?", rows, "this workload has no Pods")

    async def describe(self) -> None:
        pod = await self._pod("Describe")
        texts = await inspect.describe(self.client, pod)
        await self.ask(
            Page(f"Pod {pod.name}", lambda width: [row for t in texts for row in wrapped(t, width)])
        )

    async def logs(self) -> None:
        pod = await self._pod("Logs of")
        texts = await inspect.logs(self.client, pod)
        await self.ask(Page(f"Logs of {pod.name}", lambda _: list(map(Text, texts)), from_end=True))

    async def switch_workload(self, namespace: str = "") -> None:
        namespace = namespace or self.engine.snapshot.target.namespace or self.client.context.namespace
        rows = [([str(ref)], ref) for ref in await inspect.workloads(self.client, namespace)]
        empty = f"namespace {namespace} has no workloads"
        await self.engine.follow(await self.pick(f"Which workload in {namespace}?", rows, empty))

    async def switch_namespace(self) -> None:
        async def accept(values: dict[str, str]) -> str:
            return values["namespace"]

        if names := await inspect.namespaces(self.client):
            namespace = await self.pick("Which namespace?", [([name], name) for name in names], "")
        else:
            namespace = await self.ask(
                Form("Which namespace?", "You may not list them.", {"namespace": ""}, accept)
            )
        await self.switch_workload(namespace)
