"""Opens the dialog that an operation's row in the table names."""

from collections.abc import Sequence
from pkgutil import resolve_name

from cockpit.engine import Operation, Subject
from cockpit.model.workload import Ref
from widgets.operations import nodes, workload, writing
from widgets.operations.conversation import Conversation


async def open_dialog(talk: Conversation, operation: Operation, chosen: Sequence[str]) -> None:
    """`chosen` are nodes of the overview. Only the dialog of an operation on nodes is given them."""
    if not operation.dialog:
        await _default_dialog(talk, operation, chosen)
        return
    dialog = resolve_name(f"widgets.operations.{operation.dialog}")
    if operation.subject in (Subject.NODE, Subject.NODES):
        await dialog(talk, chosen)
    else:
        await dialog(talk)


async def _default_dialog(talk: Conversation, operation: Operation, chosen: Sequence[str]) -> None:
    subject: str | Ref
    title = operation.name.capitalize()
    if operation.subject is Subject.NODE:
        subject = await nodes.choose_node(talk, chosen, title)
    else:
        subject = (await workload.on_screen(talk)).ref
    if blanks := {parameter.name: "" for parameter in operation.parameters if parameter.required}:
        await writing.fill_in(talk, operation, subject, f"{title} {subject}", "", blanks)
    else:
        await writing.carry_out(talk, operation.verb, subject)
