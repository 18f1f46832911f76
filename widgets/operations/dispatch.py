"""From a key to its dialogs. An operation with none of its own is asked for its subject and parameters."""

from collections.abc import Awaitable, Callable
from functools import partial

from cockpit.engine.operations import OPERATIONS, Subject
from cockpit.model.action import Verb
from cockpit.model.workload import Ref
from cockpit.probe.settings import TrafficOptions
from widgets.operations import looking, nodes, workload
from widgets.operations.conversation import Conversation
from widgets.operations.drain import DrainKey
from widgets.operations.traffic import TrafficKeys


class Operations:
    def __init__(self, talk: Conversation, options: TrafficOptions) -> None:
        self._talk = talk
        traffic = TrafficKeys(talk, options)
        self._dialogs: dict[str, Callable[[], Awaitable[None]]] = {
            Verb.SET_IMAGE: partial(workload.set_image, talk),
            Verb.UNDO: partial(workload.undo, talk),
            Verb.PAUSE: partial(workload.pause_or_resume, talk),
            Verb.SCALE: partial(workload.scale, talk),
            Verb.DRAIN: DrainKey(talk).press,
            Verb.UNCORDON: partial(nodes.uncordon, talk),
            Verb.STOP_NODE: partial(nodes.stop_node, talk),
            Verb.START_NODE: partial(nodes.start_node, talk),
            Verb.PROBE: traffic.probe,
            Verb.LOAD: traffic.load,
            "audit": partial(looking.audit, talk),
            "describe": partial(looking.describe, talk),
            "logs": partial(looking.logs, talk),
            "switch_workload": partial(looking.switch_workload, talk),
            "switch_namespace": partial(looking.switch_namespace, talk),
        }

    async def run(self, name: str) -> None:
        if name in self._dialogs:
            await self._dialogs[name]()
            return
        operation, talk = OPERATIONS[Verb(name)], self._talk
        subject: str | Ref
        if operation.subject is Subject.NODE:
            subject = await nodes.choose_node(talk, name.capitalize())
        else:
            subject = (await workload.on_screen(talk)).ref
        if blanks := {parameter.name: "" for parameter in operation.parameters if parameter.required}:
            await talk.fill_in(operation, subject, f"{operation.key_help}: {subject}", "", blanks)
        else:
            await talk.carry_out(operation.verb, subject)
