"""`cockpit drain`: the plan, then the evictions."""

import argparse
from dataclasses import asdict

from cockpit.actions.drain import drain
from cockpit.analysis.documents import drain_document
from cockpit.analysis.drain import DrainOptions
from cockpit.cli import options
from cockpit.cli.connect import connect
from cockpit.cli.output import Output, document
from cockpit.journal.events import Draining, Event
from cockpit.model.errors import Refused
from cockpit.model.snapshot import Eviction
from widgets.views.plans import eviction_lines, plan_lines

EXAMPLES = {"drain": ("drain kind-worker --dry-run", "drain kind-worker --delete-emptydir-data --timeout 5m")}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("node", metavar="NODE")
    parser.add_argument(
        "--dry-run", action="store_true", help="print the plan and change nothing; exit 1 if it is blocked"
    )
    parser.add_argument("--force", action="store_true", help="also evict Pods that have no controller")
    parser.add_argument(
        "--delete-emptydir-data", action="store_true", help="also evict Pods with an emptyDir"
    )
    parser.add_argument(
        "--ignore-daemonsets", action="store_true", help="always so; accepted as kubectl's habit"
    )
    parser.add_argument(
        "--timeout",
        type=options.duration,
        default=DrainOptions().timeout,
        metavar="D",
        help="(10m; 0 waits for ever)",
    )
    options.add_write_flags(parser)


async def run(args: argparse.Namespace) -> int:
    output, states = Output(args), dict[str, Eviction]()

    def report(event: Event) -> None:
        if isinstance(event, Draining):
            news = [eviction for eviction in event.evictions if states.get(eviction.pod) != eviction]
            states.update((eviction.pod, eviction) for eviction in news)
            output.show(eviction_lines([e for e in news if e.state != "evicting"], output.width))

    async with connect(args) as site:
        chosen = DrainOptions(args.force, args.delete_emptydir_data, args.timeout)
        plan = await drain(site.client, site.ledger, args.node.removeprefix("node/"), chosen)
        assert plan.drain
        if args.dry_run:
            if output.json:
                document(drain_document(plan.drain))
            else:
                output.show(plan_lines(plan, site.context, output.width))
            return int(plan.drain.blocked)
        await output.confirm(plan, site)
        try:
            ok, text = True, await site.perform(plan, report)
        except Refused as refusal:
            ok, text = False, str(refusal)
        finally:
            await output.debts(site)
        output.outcome(
            plan, text, ok, **drain_document(plan.drain), evictions=[asdict(e) for e in states.values()]
        )
        return 0 if ok else 1
