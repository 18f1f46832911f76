"""Takes a write from its parameters, through its plan and the user's consent, to the cluster."""

from collections.abc import Callable, Mapping

from cockpit.engine import OPERATIONS, Operation, Plan, ValueType
from cockpit.model.action import Verb
from cockpit.model.errors import Outdated
from cockpit.model.quantity import seconds, typed_count, typed_number
from cockpit.model.workload import Ref
from widgets.dialogs.ask import Form
from widgets.operations.conversation import Conversation

_PARSERS: dict[ValueType, Callable[[str], object]] = {
    ValueType.COUNT: typed_count,
    ValueType.NUMBER: typed_number,
    ValueType.DURATION: seconds,
    ValueType.IMAGES: str,
}


async def confirm_and_perform(talk: Conversation, plan: Plan) -> None:
    if plan.run and plan.action.verb in OPERATIONS and OPERATIONS[plan.action.verb].can_be_guarded:
        from widgets.operations.guard import confirm_release  # the other keys need not wait for it to load

        await confirm_release(talk, plan)
        return
    if plan.writes:
        await talk.confirm(plan)
    await talk.perform(plan)


async def carry_out(
    talk: Conversation, verb: Verb, subject: Ref | str, plan: Plan | None = None, **values: object
) -> None:
    """Plans, confirms and performs. If the object changed meanwhile, it shows the new plan."""
    turn = talk.asking
    while True:
        try:
            return await confirm_and_perform(talk, plan or await talk.engine.plan(verb, subject, **values))
        except Outdated as error:
            talk.app.notify(f"{error}. Here is the plan again.", severity="warning", markup=False)
            plan, talk.asking = None, turn


async def fill_in(
    talk: Conversation,
    operation: Operation,
    subject: Ref | str,
    title: str,
    note: str,
    fields: Mapping[str, str],
) -> None:
    """Asks for an operation's parameters until they give a plan, and carries it out."""

    async def accept(typed: dict[str, str]) -> tuple[Plan, dict[str, object]]:
        asked = (parameter for parameter in operation.parameters if parameter.name in typed)
        values = {p.keyword: _PARSERS[p.type](typed[p.name]) for p in asked}
        return await talk.engine.plan(operation.verb, subject, **values), values

    plan, values = await talk.ask(Form(title, note, fields, accept))
    await carry_out(talk, operation.verb, subject, plan, **values)
