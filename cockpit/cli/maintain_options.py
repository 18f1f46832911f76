"""The flags of `cockpit maintain`, and which of them go together."""

import argparse
import os
import time

from cockpit.analysis.guard import GuardOptions
from cockpit.cli import options
from cockpit.engine import Amendments
from cockpit.model.errors import BadInput
from cockpit.model.text import listing
from cockpit.model.window import DEFAULT_MAX_LOSS, DEFAULT_TIMEOUT, Expect, WindowOptions, WindowRules, Work
from cockpit.model.window_options import allowed_outage, checked_rules, service_path, window_deadline
from cockpit.probe.settings import ProbeSettings

_PURPOSES = ("--resume", "--abort", "--status", "--pause")
_OF_A_NEW_WINDOW = (
    *("NODE", "-l", "--dry-run", "--rehearse", "-f", "--parallel", "--fix", "--force"),
    *("--delete-emptydir-data", "--probe", "--max-loss"),
)
_AMENDABLE = ("--exec", "--gate", "--expect", "--timeout", "--until", "--allow-outage", "--rebalance")
_OF_A_RESUME = ("--skip", "--done", "--redo")
_FOR_NODES = ("--exec", "--gate", "--expect", "--parallel", "--fix", "--rehearse", "-f")
_DESTINATIONS = {"NODE": "nodes", "-l": "selector", "-f": "files"}


def add_flags(parser: argparse.ArgumentParser) -> None:
    options.add_nodes(
        parser,
        "the nodes, in the order in which to do them",
        "do the nodes with these labels, in the safest order",
    )
    _add_plan_flags(parser)
    _add_work_flags(parser.add_argument_group("the work on each node, and when to wait"))
    _add_unfinished_flags(parser.add_argument_group("an unfinished window, from any machine"))
    _add_probe_flags(parser.add_argument_group("counting lost requests"))
    options.add_files(parser, "with --dry-run or --rehearse, take the cluster from this")
    options.add_record(parser)
    options.add_write_flags(parser)


def _add_plan_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dry-run", action="store_true", help="print the plan and change nothing; exit 1 unless it is ok")
    add(
        "--rehearse",
        action="store_true",
        help="run the window on a private copy of the cluster, and change nothing; exit 1 unless it is ok",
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
        help="add a temporary replica, where that is safe and averts a block or an outage",
    )
    add(
        "--allow-outage",
        action="append",
        default=[],
        metavar="NS/NAME",
        help="let this workload or CronJob go down, or with NS/* any in the namespace; repeat it for more",
    )
    add("--force", action="store_true", help="evict Pods that no controller would replace")
    add("--delete-emptydir-data", action="store_true", help="evict Pods whose emptyDir data is then lost")
    add(
        "--rebalance",
        action="store_true",
        help="at the end, spread the workloads that are all on one node; with no nodes, do only that",
    )


def _add_work_flags(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--exec",
        metavar="CMD",
        help="run this shell command once each node is empty; $COCKPIT_NODE holds the node's name",
    )
    add(
        "--expect",
        choices=[Expect.REBOOT.value, Expect.NOTHING.value],
        help="whether the work restarts the node (default: watch for a restart for two minutes)",
    )
    add(
        "--gate",
        action="append",
        default=[],
        metavar="CMD",
        help="wait before each node until this command exits 0; repeat it for more",
    )
    add("--until", metavar="TIME", help="begin no node that would not be done by then, such as 05:30 or 2h")
    add(
        "--timeout",
        type=options.duration,
        metavar="TIME",
        help="stop if one wait, or the command, lasts this long; 0 means never (default: 30m)",
    )


def _add_unfinished_flags(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--status",
        action="store_true",
        help="show who owns the window, whether it is running, and how far it has got",
    )
    add("--pause", action="store_true", help="have the window finish its present node, and then stop")
    add(
        "--resume",
        action="store_true",
        help="go on with the window; you may give the flags for the work again",
    )
    add("--abort", action="store_true", help="end the window, and put back all that it has changed")
    for flag, meaning in (
        ("--skip", "leave this node out, and uncordon it"),
        ("--done", "take the work on this node as done"),
        ("--redo", "do the work on this node again"),
    ):
        add(flag, action="append", default=[], metavar="NODE", help=f"with --resume, {meaning}")


def _add_probe_flags(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--probe",
        action="append",
        default=[],
        metavar="[NS/]svc/NAME",
        help="send requests to this Service throughout, and hold while it fails; repeat it for more",
    )
    add(
        "--rate",
        type=options.rate,
        default=10,
        metavar="N",
        help="send each Service this many requests a second (default: 10)",
    )
    add("--path", default="", metavar="PATH", help="ask for this path (default: the readiness probe's)")
    add(
        "--max-loss",
        type=options.rate,
        metavar="PERCENT",
        help=f"the share of its requests that a Service may lose (default: {100 * DEFAULT_MAX_LOSS:g})",
    )
    options.add_probe_pod_flags(group)


def _given(args: argparse.Namespace, flags: tuple[str, ...]) -> list[str]:
    values = {flag: vars(args)[_DESTINATIONS.get(flag) or flag[2:].replace("-", "_")] for flag in flags}
    return [flag for flag, value in values.items() if value or (value is not False and value == 0)]


def only_spreads(args: argparse.Namespace) -> bool:
    return args.rebalance and not (args.nodes or args.selector or _given(args, _PURPOSES))


def require_one_purpose(args: argparse.Namespace) -> None:
    purposes = _given(args, _PURPOSES)
    if len(purposes) > 1:
        raise BadInput(
            f"give {listing(purposes, None, 'or')}, not {'both' if len(purposes) == 2 else 'several'}"
        )
    if not args.resume and (given := _given(args, _OF_A_RESUME)):
        raise BadInput(f"{given[0]} goes with --resume")
    if purposes:
        if given := _given(args, _OF_A_NEW_WINDOW + (() if args.resume else _AMENDABLE)):
            raise BadInput(
                f"an unfinished window keeps its own nodes and options, so leave out {listing(given)}"
            )
    elif only_spreads(args):
        if given := _given(args, _FOR_NODES):
            raise BadInput(f"with no nodes, --rebalance only spreads Pods, so leave out {listing(given)}")
    elif args.dry_run and args.rehearse:
        raise BadInput("give --dry-run or --rehearse, not both")
    elif args.files and not (args.dry_run or args.rehearse):
        raise BadInput("a real window needs a real cluster, so -f goes with --dry-run or --rehearse")
    elif bool(args.nodes) == bool(args.selector):
        raise BadInput("name the nodes, or choose them with -l SELECTOR, but not both")
    elif args.expect == Expect.REBOOT and args.yes and args.exec is None:
        raise BadInput("with --yes and no --exec no work is done, so no reboot would come; add --exec")


def _require_commands(args: argparse.Namespace) -> None:
    if args.exec is not None and not args.exec.strip():
        raise BadInput("the command of --exec is empty")
    if not all(gate.strip() for gate in args.gate):
        raise BadInput("the command of --gate is empty")


def window_options(args: argparse.Namespace, namespace: str) -> WindowOptions:
    _require_commands(args)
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
        Expect(args.expect or Expect.UNSURE),
        tuple(args.gate),
        None if args.until is None else window_deadline(args.until, time.time()),
        args.rebalance,
    )


def amendments(args: argparse.Namespace, recording: str) -> Amendments:
    _require_commands(args)
    skip, done, redo = (
        tuple(name.removeprefix("node/") for name in names) for names in (args.skip, args.done, args.redo)
    )
    return Amendments(
        skip,
        done,
        redo,
        args.exec or "",
        tuple(args.gate),
        Expect(args.expect) if args.expect else None,
        args.timeout,
        None if args.until is None else window_deadline(args.until, time.time()),
        tuple(map(allowed_outage, args.allow_outage)),
        args.rebalance,
        args.probe_image,
        recording,
    )
