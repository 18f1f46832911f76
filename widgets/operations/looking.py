"""These operations only look, or switch to another workload."""

from functools import partial

from rich.text import Text

from cockpit.model.pod import Pod
from cockpit.present.audit import finding_lines
from cockpit.present.layout import FAINT, wrapped
from cockpit.present.words.pod import pod_description
from widgets.dialogs.ask import Form
from widgets.dialogs.base import Page
from widgets.dialogs.logs import Logs
from widgets.operations.conversation import Conversation, Row


async def audit(talk: Conversation) -> None:
    target = talk.engine.snapshot.target
    findings = await talk.engine.read.audit(target.namespace, target)
    lines = partial(finding_lines, findings, flags=talk.engine.flags)
    await talk.ask(Page(f"Audit of {target}", lines, search=lines))


async def _pod(talk: Conversation, verb: str) -> Pod:
    pods, selected = talk.engine.snapshot.objects.pods, talk.selected_in("rollout")
    rows: list[Row[Pod]] = [([pod.name, pod.status, Text(pod.node, FAINT)], pod) for pod in pods]
    chosen = next((pod for pod in pods if pod.name == selected), None)
    return chosen or await talk.pick(f"{verb} which Pod?", rows, "this workload has no Pods")


async def describe(talk: Conversation) -> None:
    pod = await _pod(talk, "Describe")
    now = talk.engine.now() + talk.engine.snapshot.cluster.clock_offset
    texts = pod_description(pod, await talk.engine.read.events_of(pod), now)
    await talk.ask(Page(f"Pod {pod.name}", lambda width: [row for t in texts for row in wrapped(t, width)]))


async def logs(talk: Conversation) -> None:
    await talk.ask(Logs(await _pod(talk, "Show the log of"), talk.engine.read.log))


async def switch_workload(talk: Conversation, namespace: str = "") -> None:
    namespace = namespace or talk.engine.snapshot.target.namespace or talk.engine.namespace
    rows = [([str(ref)], ref) for ref in await talk.engine.read.workloads(namespace)]
    empty = f"namespace {namespace} has no workloads"
    talk.engine.switch_to(await talk.pick(f"Which workload in {namespace}?", rows, empty))


async def switch_namespace(talk: Conversation) -> None:
    async def accept(values: dict[str, str]) -> str:
        return values["namespace"]

    if names := await talk.engine.read.namespaces():
        namespace = await talk.pick("Which namespace?", [([name], name) for name in names], "")
    else:
        namespace = await talk.ask(
            Form(
                "Which namespace?",
                "You may not list namespaces, so type its name.",
                {"namespace": ""},
                accept,
            )
        )
    await switch_workload(talk, namespace)
