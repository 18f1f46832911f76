"""`cockpit restore`: puts back what `scale --for` changed."""

import argparse
from contextlib import suppress

from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.engine import choose_to_scale, plan_restore
from cockpit.model.errors import BadInput, NotAllowed, Refused
from cockpit.model.several import ChosenWorkloads
from cockpit.model.text import utc
from cockpit.model.workload import Ref
from cockpit.present.words.access import unread_text
from cockpit.present.words.expiry import restored_text

EXAMPLES = {"restore": ("restore web", "restore -l tier=front", "restore -A --due --yes    # from cron")}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help=f"{options.TARGET_HELP} (default: all in the namespace)")
    add("-l", "--selector", metavar="SELECTOR", help="restore the workloads that have these labels")
    add("-A", "--all-namespaces", action="store_true", help="restore the workloads of every namespace")
    add("--due", action="store_true", help="restore only those whose deadline has passed")
    add("--forget", action="store_true", help="keep the values as they are, and forget the earlier ones")
    options.add_write_flags(parser)


async def run(args: argparse.Namespace) -> int:
    is_chosen = bool(args.targets) or args.selector is not None
    if is_chosen and args.all_namespaces:
        raise BadInput("name a workload or give -A, but not both")
    output = Output(args)
    failures: dict[Ref, str] = {}
    async with live_engine(args) as engine:
        chosen = (
            await choose_to_scale(engine, args.targets, args.selector) if is_chosen else ChosenWorkloads(())
        )
        namespace = None if args.all_namespaces else engine.namespace
        found, plan = await plan_restore(
            engine.connection.client, namespace, chosen.refs, args.due, args.forget, failures
        )
        unread = [*found.unread, *chosen.unread]
        if plan.run:
            await output.confirm(plan, engine)
            with suppress(Refused):  # `failures` has them
                await engine.perform(plan)
    if output.json:
        items = [
            {
                "namespace": item.ref.namespace,
                "kind": item.ref.kind,
                "name": item.ref.name,
                "restored": item.ref not in failures and not args.forget,
                "reason": failures.get(item.ref),
                "values": item.expiry.before,
                "until": None if item.expiry.problem else utc(item.expiry.until),
                "by": item.expiry.by,
            }
            for item in found.items
        ]
        document({"items": items, "complete": not unread})
    else:
        output.say(*[restored_text([item], args.forget, failures) for item in found.items] or [plan.done])
    if unread and not failures:
        raise NotAllowed(f"there may be more to restore, as {unread_text(unread[0])}")
    return 1 if failures else 0
