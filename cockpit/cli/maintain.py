"""`cockpit maintain`: plan a window over many nodes, run it, look at it, pause it, resume it or abort it."""

import argparse
import asyncio
import time
from pathlib import Path

from cockpit.analysis.window.outcome import is_ok
from cockpit.cli import maintain_options as flags
from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.cli.window_watch import TerminalAttendant
from cockpit.engine import LiveEngine, Maintenance, pause_window, read_window_status
from cockpit.model.errors import BadInput, CockpitError
from cockpit.model.window import Ending, Window
from cockpit.present.layout import notes, wrapped
from cockpit.present.report.window_document import spreading_document, window_document
from cockpit.present.window_plan import window_plan_document, window_plan_lines
from cockpit.present.window_report import report_lines, spreading_lines, unfinished_lines
from cockpit.present.window_status import status_document, status_lines
from cockpit.present.words import handover
from cockpit.present.words import window_run as words
from cockpit.present.words.window import refusal_text

EXAMPLES = {
    "maintain": (
        "maintain -l pool=general --dry-run",
        "maintain -l pool=general --fix --rehearse",
        "maintain -l pool=general --probe shop/svc/web --expect reboot --exec './patch.sh \"$COCKPIT_NODE\"'",
        "maintain --status",
        "maintain --resume",
    )
}


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    flags.add_flags(parser)


async def run(args: argparse.Namespace) -> int:
    flags.require_one_purpose(args)
    # A mistake in the options is told of before any cluster is asked.
    checked = flags.window_options(args, "default")
    if args.rehearse:
        from cockpit.cli import rehearse

        return await rehearse.run(args, checked)
    output, continued = Output(args), ""
    if (args.resume or args.abort) and args.record and Path(args.record).exists():
        continued, args.record = str(Path(args.record).resolve()), None
    async with live_engine(args) as engine:
        maintenance = Maintenance(engine)
        if args.status or args.pause:
            return await _status(args, engine, maintenance, output)
        try:
            if args.resume or args.abort:
                window = await _go_back_to(args, engine, maintenance, output, continued)
            elif flags.only_spreads(args):
                window = await _spread(args, engine, maintenance, output)
            else:
                window = await _begin(args, engine, maintenance, output)
        except CockpitError:
            # A refused start leaves nothing behind, so that the same command can be given again.
            if engine.recording_path and not (args.resume or args.abort or maintenance.left_unfinished()):
                Path(engine.recording_path).unlink(missing_ok=True)
            raise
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


async def _status(
    args: argparse.Namespace, engine: LiveEngine, maintenance: Maintenance, output: Output
) -> int:
    status = await (pause_window if args.pause else read_window_status)(engine.connection)
    if output.json:
        document(status_document(status))
        return 0
    output.show(status_lines(status, maintenance.command, output.width))
    if args.pause and status and not status.alive:
        output.say(handover.pause_text(status))
    return 0


async def _begin(
    args: argparse.Namespace, engine: LiveEngine, maintenance: Maintenance, output: Output
) -> Window | int:
    """Returns the window once it has ended, or the exit code if none was begun."""
    chosen = flags.window_options(args, engine.namespace)
    if not args.dry_run:  # A plan that is made in the middle of another window would mislead.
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


async def _spread(
    args: argparse.Namespace, engine: LiveEngine, maintenance: Maintenance, output: Output
) -> Window | int:
    chosen = flags.window_options(args, engine.namespace)
    if not args.dry_run:
        await maintenance.require_no_other_window()
    plans = await maintenance.propose_spreading(chosen)
    output.show(spreading_lines(plans, engine.context, output.width))
    if args.dry_run or not plans:
        if output.json:
            document(spreading_document(plans))
        return 0
    await maintenance.require_rights(plans[0].node, [pod for plan in plans for pod in plan.to_move])
    await output.ask_to_go_ahead()
    async with TerminalAttendant(engine, output).watching() as attendant:
        return await maintenance.start_spreading(chosen, attendant)


async def _go_back_to(
    args: argparse.Namespace, engine: LiveEngine, maintenance: Maintenance, output: Output, continued: str
) -> Window | int:
    """`continued` is the file of --record if that exists already, as only the window's own recording may."""
    if (unfinished := await maintenance.unfinished()) is None:
        await maintenance.require_no_other_window()
        if args.resume:
            raise BadInput(words.NONE_UNFINISHED)
        output.say(f"There is nothing to put back: {words.NONE_UNFINISHED}.")
        if output.json:
            document({"ok": True, "rehearsed": False, "steps": []})
        return 0
    if continued and continued != unfinished.recording:
        raise BadInput(f"{continued} exists, and is not this window's recording; choose another name")
    output.show(unfinished_lines(unfinished.window, engine.context, time.time(), output.width))
    output.show(notes(unfinished.work_notes, output.width))
    if args.abort:
        output.show(["", *wrapped(words.abort_text(unfinished.options), output.width)])
        maintenance.require_writable()
        await output.ask_to_go_ahead()
        return await maintenance.abort()
    resumption = await maintenance.propose_resuming(flags.amendments(args, engine.recording_path))
    if resumption.plan:
        output.show(["", *window_plan_lines(resumption.plan, None, "", output.width)])
    output.show(["", *wrapped(words.resume_text(resumption.options), output.width)])
    await output.ask_to_go_ahead()
    async with TerminalAttendant(engine, output).watching() as attendant:
        return await maintenance.resume(attendant, resumption)
