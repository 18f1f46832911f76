"""`set-image`, `undo`, `restart` and `scale`: make the change, then follow it."""

import argparse
import asyncio
import shlex
import time
from functools import partial
from operator import is_not

from cockpit.actions import scale, template
from cockpit.actions.plan import Plan, cluster_flags
from cockpit.analysis.rollout import past_deadline, rollout
from cockpit.cli import options
from cockpit.cli.connect import connect
from cockpit.cli.output import Output
from cockpit.engine.live import LiveEngine
from cockpit.kube.client import Client
from cockpit.kube.discovery import resolve
from cockpit.model.errors import BadInput, Unreachable
from cockpit.model.text import span
from cockpit.model.workload import Ref
from widgets.views.timeline import entry_line

EXAMPLES = {
    "set-image": ("set-image web demo:1.6.1", "set-image deploy/web proxy=envoy:1.31 --yes --no-wait"),
    "undo": ("undo web", "undo sts/db --to-revision 3"),
    "restart": ("restart web --yes",),
    "scale": ("scale web --replicas 4", "scale web --min 3 --max 10    # the HPA's bounds"),
}
_HOPELESS = ("image pull", "crash loop", "container config", "quota")
_NO_LIMIT = 1e9
_PATIENCE = 10  # seconds for which a hopeless state must last, since one failed pull can be bad luck


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="web, deploy/web, sts/db")
    if command == "set-image":
        parser.add_argument("images", nargs="+", metavar="[CONTAINER=]IMAGE")
    elif command == "undo":
        parser.add_argument(
            "--to-revision", type=options.whole, default=0, metavar="N", help="default: the one before"
        )
    elif command == "scale":
        parser.add_argument("--replicas", type=options.whole, metavar="N")
        parser.add_argument("--min", type=options.whole, metavar="A", help="the HPA's minReplicas")
        parser.add_argument("--max", type=options.whole, metavar="B", help="the HPA's maxReplicas")
    parser.add_argument("--no-wait", action="store_true", help="do not follow the rollout")
    parser.add_argument(
        "--timeout", type=options.duration, default=600, metavar="D", help="for following it (10m)"
    )
    options.add_write_flags(parser)


async def _plan(args: argparse.Namespace, client: Client, ref: Ref) -> Plan:
    match args.command:
        case "set-image":
            return await template.set_image(client, ref, " ".join(args.images))
        case "undo":
            return await template.undo(client, ref, args.to_revision)
        case "restart":
            return await template.restart(client, ref)
    if args.replicas is not None:
        return await scale.scale(client, ref, args.replicas)
    return await scale.set_bounds(client, ref, args.min, args.max)


async def run(args: argparse.Namespace) -> int:
    if args.command == "scale" and (args.replicas is None) == (args.min is None and args.max is None):
        raise BadInput("scale takes either --replicas, or --min and --max")
    output = Output(args)
    async with connect(args) as site, LiveEngine(site) as engine:
        ref = await resolve(site.client, args.target)
        plan = await _plan(args, site.client, ref)
        await output.confirm(plan, site)
        if args.no_wait or plan.run is None or (args.command == "scale" and args.replicas is None):
            output.outcome(plan, await site.perform(plan, lambda _: None))
            return 0
        await engine.follow(ref)
        await engine.complete()
        await engine.perform(plan)
        undo = [
            "cockpit",
            "undo",
            str(ref),
            *cluster_flags(site.client, ref.namespace),
            *["--lab"] * args.lab,
        ]
        try:
            ok, text = await _follow(engine, output, args.timeout, shlex.join(undo))
        except asyncio.CancelledError:
            aside = Output(args, aside=True)
            aside.say("Stopped following. The change was made, and the rollout goes on in the cluster.")
            if args.command != "scale":
                aside.say(f"To undo: {shlex.join(undo)}")
            raise
        output.outcome(plan, text, ok)
        return 0 if ok else 1


async def _follow(engine: LiveEngine, output: Output, timeout: float, undo: str) -> tuple[bool, str]:
    await engine.catch_up()
    deadline, told, since, headline = time.monotonic() + (timeout or _NO_LIMIT), 0.0, time.monotonic(), ""
    while True:
        if not await engine.until(lambda seen: seen.stale_since is None, max(0, deadline - time.monotonic())):
            raise Unreachable(f"the change was made, but the data is stale after {span(timeout)}")
        snapshot = engine.snapshot
        output.show(
            entry_line(entry) for entry in snapshot.timeline if entry.at > told and entry.topic != "endpoint"
        )
        told, state, workload = snapshot.at, rollout(snapshot, engine.now()), snapshot.workload
        if state.headline != headline:
            since, headline = time.monotonic(), state.headline
        lasted = time.monotonic() - since
        if workload is None:
            return False, headline
        lingering = state.available and lasted > workload.template.spec.grace + _PATIENCE
        if state.settled or lingering or workload.paused or workload.strategy == "OnDelete":
            return True, headline
        late = time.monotonic() > deadline
        if stuck := state.stuck:
            hopeless = stuck.cause in _HOPELESS or past_deadline(workload)
            if late or (hopeless and lasted > _PATIENCE):
                offer = f"\nTo undo: {undo}" if stuck.undo_helps else ""
                return False, f"{headline}. {stuck.detail}\n{stuck.advice}{offer}"
        if late:
            return state.available, f"after {span(timeout)}: {headline}"
        await engine.until(partial(is_not, snapshot), 1)
