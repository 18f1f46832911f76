"""`cockpit maintain`: plan a window over many nodes, run it, resume it or abort it."""

import argparse
import asyncio
import os
import time

from cockpit.analysis.guard import GuardOptions
from cockpit.analysis.window.outcome import is_ok
from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.cli.window_watch import TerminalAttendant
from cockpit.engine import LiveEngine, Maintenance
from cockpit.model.errors import BadInput
from cockpit.model.text import listing
from cockpit.model.window import (
    DEFAULT_MAX_LOSS,
    DEFAULT_TIMEOUT,
    Ending,
    Window,
    WindowOptions,
    WindowRules,
    Work,
)
from cockpit.model.window_options import checked_rules, service_path
from cockpit.present.layout import notes, wrapped
from cockpit.present.report.window import window_document
from cockpit.present.window_plan import window_plan_document, window_plan_lines
from cockpit.present.window_report import report_lines, unfinished_lines
from cockpit.present.words import window_run as words
from cockpit.present.words.window import refusal_text
from cockpit.probe.settings import ProbeSettings

EXAMPLES = {
    "maintain": (
        "maintain -l pool=general --dry-run",
        "maintain -l pool=general --fix --rehearse",
        "maintain worker-1 worker-2 --fix --probe shop/svc/web --exec './patch.sh \"$COCKPIT_NODE\"'",
        "maintain --resume",
    )
}
_NEW_WINDOW_ONLY = {  # a resumed window keeps its own
    "nodes": "NODE",
    "selector": "-l",
    "dry_run": "--dry-run",
    "rehearse": "--rehearse",
    "files": "-f",
    "exec": "--exec",
    "parallel": "--parallel",
    "fix": "--fix",
    "allow_outage": "--allow-outage",
    "force": "--force",
    "delete_emptydir_data": "--delete-emptydir-data",
    "probe": "--probe",
    "max_loss": "--max-loss",
    "timeout": "--timeout",
}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    options.add_nodes(
        parser,
        "the nodes, in the order in which to do them",
        "do the nodes with these labels, in the safest order",
    )
    add = parser.add_argument
    add("--dry-run", action="store_true", help="print the plan and change nothing; exit 1 unless it is ok")
    add(
        "--rehearse",
        action="store_true",
        help="run the window on a private copy of the cluster, and change nothing; exit 1 unless it is ok",
    )
    add(
        "--exec",
        metavar="CMD",
        help="your shell runs this for each empty node, whose name is in $COCKPIT_NODE",
    )
    add(
        "--parallel",
        type=options.whole,
        metavar="N",
        help="take up to N nodes out at once, where that is safe",
    )
    add(
        "--fix",
        action="store_true",
        help="add a replica for the moment, where that is safe and averts a block or an outage",
    )
    add(
        "--allow-outage",
        action="append",
        default=[],
        metavar="NS/NAME",
        help="let this workload go down, or with NS/* any in the namespace; repeat it for more",
    )
    add("--force", action="store_true", help="evict Pods that no controller would replace")
    add("--delete-emptydir-data", action="store_true", help="evict Pods whose emptyDir data is then lost")
    add(
        "--timeout",
        type=options.duration,
        metavar="TIME",
        help="stop if one wait, or the command, lasts this long; 0 means never (default: 30m)",
    )
    add("--resume", action="store_true", help="go on with the unfinished window, with its own options")
    add("--abort", action="store_true", help="put back all that the unfinished window has changed")
    options.add_files(parser, "with --dry-run or --rehearse, take the cluster from this")
    options.add_record(parser)
    options.add_write_flags(parser)
    group = parser.add_argument_group("counting lost requests")
    add = group.add_argument
    add(
        "--probe",
        action="append",
        default=[],
        metavar="[NS/]svc/NAME",
        help="send requests to this Service throughout; repeat it for more",
    )
    add(
        "--rate",
        type=options.rate,
        default=10,
        metavar="N",
        help="to each Service, this many a second (default: 10)",
    )
    add("--path", default="", metavar="PATH", help="ask for this path (default: the readiness probe's)")
    add(
        "--max-loss",
        type=options.rate,
        metavar="PERCENT",
        help=f"exit 1 if a Service loses more of its requests (default: {100 * DEFAULT_MAX_LOSS:g})",
    )
    options.add_probe_pod_flags(group)


def _options(args: argparse.Namespace, namespace: str) -> WindowOptions:
    if args.exec is not None and not args.exec.strip():
        raise BadInput("the command of --exec is empty")
    ProbeSettings(args.rate)  # refuses a rate that is out of range
    if args.max_loss is not None and not args.probe:
        raise BadInput("--max-loss goes with --probe; add that")
    max_loss = DEFAULT_MAX_LOSS if args.max_loss is None else args.max_loss / 100
    GuardOptions(max_loss)  # refuses a share that is out of range
    parallel = 1 if args.parallel is None else args.parallel
    rules = WindowRules(args.force, args.delete_emptydir_data, args.fix, parallel, tuple(args.allow_outage))
    without_command = Work.NOTHING if args.yes else Work.BY_HAND
    return WindowOptions(
        checked_rules(rules),
        Work.COMMAND if args.exec else without_command,
        args.exec or "",
        os.getcwd(),
        DEFAULT_TIMEOUT if args.timeout is None else args.timeout,
        tuple(dict.fromkeys(service_path(text, namespace) for text in args.probe)),
        args.rate,
        args.path,
        args.probe_image,
        dict(args.probe_label),
        max_loss,
    )


def _require_one_purpose(args: argparse.Namespace) -> None:
    if args.resume and args.abort:
        raise BadInput("give --resume or --abort, not both")
    if args.resume or args.abort:
        values = ((flag, vars(args)[name]) for name, flag in _NEW_WINDOW_ONLY.items())
        if given := [flag for flag, value in values if value or (value is not False and value == 0)]:
            raise BadInput(
                f"an unfinished window keeps its own nodes and options, so leave out {listing(given)}"
            )
    elif args.dry_run and args.rehearse:
        raise BadInput("give --dry-run or --rehearse, not both")
    elif args.files and not (args.dry_run or args.rehearse):
        raise BadInput("a real window needs a real cluster, so -f goes with --dry-run or --rehearse")
    elif bool(args.nodes) == bool(args.selector):
        raise BadInput("name the nodes, or choose them with -l SELECTOR, but not both")


async def run(args: argparse.Namespace) -> int:
    _require_one_purpose(args)
    checked = _options(args, "default")  # a mistake in them is told of before any cluster is asked
    if args.rehearse:
        from cockpit.cli import rehearse

        return await rehearse.run(args, checked)
    output = Output(args)
    async with live_engine(args) as engine:
        maintenance = Maintenance(engine)
        try:
            if args.resume or args.abort:
                window = await _go_back_to(args, engine, maintenance, output)
            else:
                window = await _begin(args, engine, maintenance, output)
        except asyncio.CancelledError:
            if cut := maintenance.left_unfinished():
                aside = Output(args, aside=True)
                aside.show(unfinished_lines(cut.window, engine.context, time.time(), aside.width))
                aside.show([*notes(cut.work_notes, aside.width), *words.next_steps(maintenance.command)])
            raise
        if isinstance(window, int):
            return window
        output.show(report_lines(window, time.time(), output.width))
        if window.ending is Ending.STOPPED:
            output.say("", *words.next_steps(maintenance.command))
        if output.json:
            document(window_document(window, time.time(), maintenance.checks))
        return 0 if is_ok(window) else 1


async def _begin(
    args: argparse.Namespace, engine: LiveEngine, maintenance: Maintenance, output: Output
) -> Window | int:
    """The window once it has ended, or the exit code if none was begun."""
    chosen = _options(args, engine.namespace)
    if not args.dry_run:  # a plan that is made in the middle of another window would mislead
        await maintenance.require_no_other_window()
    proposal = await maintenance.propose(options.node_names(args), args.selector, chosen)
    plan = proposal.plan
    if not (args.dry_run and output.json):
        output.show(
            window_plan_lines(plan, None if args.dry_run else proposal.options, engine.context, output.width)
        )
    if args.dry_run or not plan.may_start:
        if not args.dry_run:
            output.say("", refusal_text(plan))
        if output.json:
            document(window_plan_document(plan))
        return int(not plan.ok)
    await maintenance.require_startable(proposal)
    await output.ask_to_go_ahead()
    async with TerminalAttendant(engine, output).watching() as attendant:
        return await maintenance.start(proposal, attendant)


async def _go_back_to(
    args: argparse.Namespace, engine: LiveEngine, maintenance: Maintenance, output: Output
) -> Window | int:
    if (stored := await maintenance.unfinished()) is None:
        await maintenance.require_no_other_window()
        if args.resume:
            raise BadInput(words.NONE_UNFINISHED)
        output.say(f"There is nothing to put back: {words.NONE_UNFINISHED}.")
        if output.json:
            document({"ok": True, "rehearsed": False, "steps": []})
        return 0
    output.show(unfinished_lines(stored.window, engine.context, time.time(), output.width))
    output.show(notes(stored.work_notes, output.width))
    effect = words.abort_text(stored.options) if args.abort else words.resume_text(stored.options)
    output.show(["", *wrapped(effect, output.width)])
    maintenance.require_writable()
    if args.resume:
        stored.require_resumable()
    await output.ask_to_go_ahead()
    if args.abort:
        return await maintenance.abort()
    async with TerminalAttendant(engine, output).watching() as attendant:
        return await maintenance.resume(attendant)
