"""`cockpit scale` sets the replicas or the HPA's bounds of workloads, for good or for a time."""

import argparse
import asyncio
import time

from cockpit.cli import operation, options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output
from cockpit.engine import JointScale, LiveEngine, Plan, choose_to_scale, follow_several, plan_several
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput, CockpitError
from cockpit.model.expiry import require_deadline
from cockpit.present.documents import Document, several_document
from cockpit.present.words.rollout import left_running_text, rollout_end_text
from cockpit.present.words.several import HPAS_ACT_LATER, followed_text

EXAMPLES = {
    "scale": (
        "scale web --replicas 4",
        "scale web --replicas 300 --dry-run    # how many fit?",
        "scale web --min 3 --max 10 --target 60    # the HPA's bounds and target",
        "scale web --min 8 --for 2h    # and cockpit restore puts it back",
        "scale web cart --min 18 --dry-run    # do they all fit?",
        "scale -l tier=front --min 18 --until 22:00",
    )
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        default=[],
        metavar="TARGET",
        help="the workloads, like web, deploy/web or sts/db",
    )
    parser.add_argument(
        "-l", "--selector", metavar="SELECTOR", help="scale the workloads that have these labels"
    )
    operation.add_flags(command, parser)
    group = parser.add_argument_group("a temporary change (it lasts until you run cockpit restore)")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--for",
        dest="lasting",
        type=options.duration,
        metavar="TIME",
        help="mark it as due to be put back after this long, like 2h or 3d",
    )
    add(
        "--until",
        type=options.deadline,
        metavar="WHEN",
        help="mark it as due to be put back at this time, like 18:00 or 2025-03-01T18:00Z",
    )


async def run(args: argparse.Namespace) -> int:
    if bool(args.targets) == (args.selector is not None):
        raise BadInput("scale takes either one TARGET or more, or -l SELECTOR")
    until = args.until if args.lasting is None else time.time() + args.lasting
    until = None if until is None else require_deadline(until, time.time())
    (verb, values), output = operation.verb_and_values(args), Output(args)
    async with live_engine(args) as engine:
        chosen = await choose_to_scale(engine, args.targets, args.selector)
        if args.targets and len(chosen.refs) == 1:
            plan = await engine.bare_plan(verb, chosen.refs[0], **values, until=until)
            plan = await operation.foreseen(args, engine, plan)
            return await operation.carry_out(args, engine, chosen.refs[0], plan, output)
        joint = await plan_several(engine, chosen, verb, values, until)
        plan = await operation.foreseen(args, engine, joint.plan)
        if args.dry_run:
            return operation.only_show(plan, engine, output, **_details(joint, plan))
        await output.confirm(plan, engine)
        return await _carry_out(args, engine, joint, plan, output)


def _details(joint: JointScale, plan: Plan) -> Document:
    return several_document(joint.chosen, list(joint.parts.values()), plan.forecast)


async def _carry_out(
    args: argparse.Namespace, engine: LiveEngine, joint: JointScale, plan: Plan, output: Output
) -> int:
    lines: list[str] = []
    ok = True

    def tell(text: str) -> None:
        lines.append(text)
        output.say(text)

    try:
        tell(await engine.perform(plan))
        if plan.action.verb is Verb.BOUNDS:
            if plan.run:
                tell(HPAS_ACT_LATER)
        elif not args.no_wait:
            async for ref, end in follow_several(engine, joint, args.timeout):
                undo = operation.undo_command(args, engine, ref)
                tell(followed_text(ref, rollout_end_text(end, ref, args.timeout, undo, engine.flags)))
                ok = ok and end.ok
    except asyncio.CancelledError:
        text = left_running_text(True, None) if lines else joint.written_text("the command was interrupted")
        Output(args, aside=True).say(text)
        raise
    except CockpitError as error:
        if output.json:
            output.outcome(plan, "\n".join([*lines, str(error)]), False, **_details(joint, plan))
        raise
    if output.json:
        output.outcome(plan, "\n".join(lines), ok, **_details(joint, plan))
    return 0 if ok else 1
