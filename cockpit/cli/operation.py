"""Makes the command of a write from its row in the table: it plans, asks, writes and follows the rollout."""

import argparse
import asyncio
from collections.abc import Callable
from functools import partial

from cockpit.analysis.rollout_forecast.result import RolloutVerdict, Room
from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output
from cockpit.engine import (
    OPERATIONS,
    LiveEngine,
    Operation,
    Parameter,
    Plan,
    Subject,
    ValueType,
    rollout_outcome,
)
from cockpit.kinds import kind_of
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput, Refused
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import listing
from cockpit.model.workload import Ref
from cockpit.present.commands import news_lines
from cockpit.present.documents import NOTHING_TO_FORESEE
from cockpit.present.plans import plan_lines
from cockpit.present.words.previews import declined_text
from cockpit.present.words.rollout import left_running_text, rollout_end_text
from cockpit.present.words.timeline import Topic

EXAMPLES = {
    "undo": ("undo web", "undo sts/db --to-revision 3"),
    "pause-rollout": ("pause-rollout web",),
    "resume-rollout": ("resume-rollout web --yes",),
    "cordon": ("cordon kind-worker",),
    "uncordon": ("uncordon kind-worker --yes",),
}


def _offered_by(command: str) -> list[Operation]:
    return [
        operation
        for operation in OPERATIONS.values()
        if command in (operation.name, operation.shares_command)
    ]


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    operations = _offered_by(command)
    if operations[0].subject is Subject.NODE:
        parser.add_argument("subject", metavar="NODE", help="the node's name")
    else:
        parser.add_argument("subject", metavar="TARGET", help=options.TARGET_HELP)
    add_flags(command, parser)


def add_flags(command: str, parser: argparse.ArgumentParser) -> None:
    operations = _offered_by(command)
    for operation in operations:
        for parameter in operation.parameters:
            _add_parameter(parser, parameter, parameter.required and len(operations) == 1)
    if operations[0].rolls_out:
        parser.add_argument(
            "--dry-run", action="store_true", help="show the preview and its forecast, and change nothing"
        )
        parser.add_argument("--no-wait", action="store_true", help="do not follow the rollout")
        parser.add_argument(
            "--timeout",
            type=options.duration,
            default=600,
            metavar="TIME",
            help="follow the rollout for this long at most (default: 10m)",
        )
    options.add_write_flags(parser)


def _add_parameter(parser: argparse.ArgumentParser, parameter: Parameter, required: bool) -> None:
    add = partial(parser.add_argument, help=parameter.help)
    match parameter.type:
        case ValueType.IMAGES:
            add(parameter.keyword, nargs="+", metavar="[CONTAINER=]IMAGE")
        case ValueType.SWITCH:
            add(f"--{parameter.name}", action="store_true", default=None)
        case ValueType.COUNT:
            add(f"--{parameter.name}", type=options.whole, required=required, metavar="N")
        case ValueType.NUMBER:
            add(f"--{parameter.name}", type=options.number, required=required, metavar="VALUE")
        case ValueType.DURATION:
            add(f"--{parameter.name}", type=options.duration, required=required, metavar="TIME")


def _given(args: argparse.Namespace, operation: Operation) -> dict[str, object]:
    values = {parameter.keyword: vars(args)[parameter.keyword] for parameter in operation.parameters}
    return {name: " ".join(v) if isinstance(v, list) else v for name, v in values.items() if v is not None}


def _chosen(args: argparse.Namespace) -> Operation:
    """Returns the command's operation. Where several share a command, the given flags choose among them."""
    operations = _offered_by(args.command)
    meant = [operation for operation in operations if len(operations) == 1 or _given(args, operation)]
    if len(meant) != 1:
        ways = (listing((f"--{parameter.name}" for parameter in o.parameters), None) for o in operations)
        raise BadInput(f"{args.command} takes either {', or '.join(ways)}")
    return meant[0]


def verb_and_values(args: argparse.Namespace) -> tuple[Verb, dict[str, object]]:
    operation = _chosen(args)
    return operation.verb, _given(args, operation)


def node_name(args: argparse.Namespace) -> str:
    return str(args.subject).removeprefix("node/")


async def plan_for_node(args: argparse.Namespace, engine: LiveEngine, **more: object) -> Plan:
    operation = _chosen(args)
    return await engine.plan(operation.verb, node_name(args), **_given(args, operation), **more)


async def plan_for_workload(args: argparse.Namespace, engine: LiveEngine, **more: object) -> tuple[Ref, Plan]:
    (verb, values), ref = verb_and_values(args), await engine.read.resolve(args.subject)
    return ref, await foreseen(args, engine, await engine.bare_plan(verb, ref, **values, **more))


async def foreseen(args: argparse.Namespace, engine: LiveEngine, plan: Plan) -> Plan:
    if getattr(args, "dry_run", False):  # the forecast is the point, however long it takes
        return await engine.with_forecast(plan, None)
    return await engine.with_quick_forecast(plan)


async def run(args: argparse.Namespace) -> int:
    operation, output = _chosen(args), Output(args)
    async with live_engine(args) as engine:
        if operation.subject is Subject.NODE:
            await output.confirm(plan := await plan_for_node(args, engine), engine)
            output.outcome(plan, await engine.perform(plan))
            await output.changed_nodes(engine)
            return 0
        ref, plan = await plan_for_workload(args, engine)
        return await carry_out(args, engine, ref, plan, output)


def only_show(plan: Plan, engine: LiveEngine, output: Output, **more: object) -> int:
    """Ends a dry run. It passes only if the forecast, where one is needed, says that the change completes."""
    output.show(plan_lines(plan, engine.context, output.width))
    found = plan.forecast
    is_only_a_maximum = isinstance(found, Room) and not found.required
    ok = found is None or is_only_a_maximum or found.verdict is RolloutVerdict.COMPLETES
    more |= {} if found else {"forecast": NOTHING_TO_FORESEE}
    output.outcome(plan, "This was a dry run, so nothing was changed.", ok, dry_run=True, **more)
    return 0 if ok else 1


async def carry_out(
    args: argparse.Namespace, engine: LiveEngine, ref: Ref, plan: Plan, output: Output
) -> int:
    if getattr(args, "dry_run", False):
        return only_show(plan, engine, output)
    await output.confirm(plan, engine)
    # A retried command has nothing to change, but the rollout of its first try may still be stuck.
    if _chosen(args).rolls_out and not args.no_wait:
        return await _perform_and_follow(args, engine, ref, plan, output)
    outcome = await engine.perform(plan)
    await _offer_follow_up(engine, plan, output)
    output.outcome(plan, outcome)
    return 0


def undo_command(args: argparse.Namespace, engine: LiveEngine, ref: Ref) -> str:
    return engine.command("cockpit", ref.namespace, "undo", str(ref)) + (" --lab" if args.lab else "")


def news_teller(output: Output) -> Callable[[Snapshot], None]:
    told = 0.0

    def tell(snapshot: Snapshot) -> None:
        nonlocal told
        output.show(news_lines(snapshot, told, Topic.ENDPOINT))
        told = snapshot.at

    return tell


async def _offer_follow_up(engine: LiveEngine, plan: Plan, output: Output) -> None:
    if plan.follow_up is None:
        return
    output.say(plan.done, "")
    try:
        await output.confirm(plan.follow_up, engine)
    except (BadInput, Refused):  # the answer was no, or there was none; the first change stands
        output.say(declined_text(plan.follow_up))
        return
    output.say(await engine.perform(plan.follow_up))


async def _perform_and_follow(
    args: argparse.Namespace, engine: LiveEngine, ref: Ref, plan: Plan, output: Output
) -> int:
    tell, undo = news_teller(output), undo_command(args, engine, ref)
    await engine.follow(ref)
    await engine.complete()
    made = False
    try:
        await engine.perform(plan)
        made = True
        await _offer_follow_up(engine, plan, output)
        end = await rollout_outcome(engine, args.timeout, tell)
    except asyncio.CancelledError:
        can_undo = plan.action.verb is not Verb.SCALE and Verb.UNDO in kind_of(ref).verbs
        Output(args, aside=True).say(left_running_text(made, undo if can_undo else None))
        raise
    if end.ok and plan.run is None:
        output.outcome(plan, plan.done, state=end.state)
        return 0
    text = rollout_end_text(end, ref, args.timeout, undo, engine.flags)
    output.outcome(plan, text, end.ok, state=end.state)
    return 0 if end.ok else 1
