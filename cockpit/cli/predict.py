"""`cockpit predict` forecasts the next decision of HPAs, as they are or with other values."""

import argparse
import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from cockpit.analysis.hpa.whatif import Changes, calculate, with_changes
from cockpit.cli import options
from cockpit.cli.output import Output, document
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.errors import BadInput, CockpitError
from cockpit.present.documents import Document, decision_document, forecast_document
from cockpit.present.words.hpa_advice import ONCE_A_SYNC
from cockpit.system.progress import end_progress

if TYPE_CHECKING:
    from cockpit.engine import Observed

EXAMPLES = {
    "predict": (
        "predict web -n shop",
        "predict -A -o json",
        "predict web --watch",
        "predict web --value 90 --max 10            # what if",
        "predict --replicas 3 --value 57 --target 50 --min 2 --max 6    # no cluster",
    )
}


def _figure(text: str) -> str:
    """Checks a number but keeps it as typed, because a unit tells the calculator that it is no percentage."""
    options.number(text)
    return text.strip()


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="HPA", help="an HPA or its workload (default: all in the namespace)"
    )
    parser.add_argument(
        "-A", "--all-namespaces", action="store_true", help="forecast the HPAs of every namespace"
    )
    parser.add_argument(
        "-w", "--watch", action="store_true", help="keep forecasting, and count how many forecasts were right"
    )
    options.add_output(parser)
    group = parser.add_argument_group("what if (nothing is written)")
    group.add_argument(
        "--replicas", type=options.whole, metavar="N", help="calculate for N ready Pods, with no cluster"
    )
    group.add_argument(
        "--value",
        "--load",
        type=_figure,
        metavar="VALUE",
        help="suppose that the first metric has this value, like 57, 57%% or 57,5",
    )
    group.add_argument(
        "--target", type=_figure, metavar="VALUE", help="suppose that the first metric has this target"
    )
    group.add_argument(
        "--request",
        type=options.number,
        metavar="AMOUNT",
        help="suppose that each Pod requests this much, like 100m",
    )
    group.add_argument("--min", type=options.whole, metavar="N", help="suppose that minReplicas is N")
    group.add_argument("--max", type=options.whole, metavar="N", help="suppose that maxReplicas is N")
    group.add_argument(
        "--window",
        type=options.duration,
        metavar="TIME",
        help="suppose that the HPA waits this long before it scales down",
    )
    options.add_overrides(parser)


async def run(args: argparse.Namespace) -> int:
    value, target = (None if text is None else options.number(text) for text in (args.value, args.target))
    changes = Changes(value, target, args.request, args.min, args.max, args.window)
    if args.replicas is not None:
        if args.value is None or args.target is None or args.name or args.watch or args.all_namespaces:
            raise BadInput("the calculator takes --replicas, --value and --target, and no HPA")
        if args.request is not None or args.window is not None:
            raise BadInput("--request and --window play no part in the calculator; name an HPA instead")
        settings = ControllerSettings().with_flags(options.overrides(args), "")
        percent = not (args.value[-1].isalpha() or args.target[-1].isalpha())
        _print(args, [decision_document(*calculate(args.replicas, changes, settings, percent))])
        return 0
    from cockpit.cli.connect import live_engine

    async with live_engine(args) as engine:
        forecasts = engine.read.forecasts(None if args.all_namespaces else engine.namespace, args.name)
        found = await forecasts.now()
        items = _documents(found, changes)
        if args.watch:
            if any(not metric.from_resource for seen in found for metric in seen.inputs.autoscaler.metrics):
                Output(args, aside=True).say(ONCE_A_SYNC)
            end_progress()
            with suppress(asyncio.CancelledError):
                await forecasts.keep_up(_News(args, changes).tell)
        else:
            _print(args, items)
    return 0


def _documents(found: "list[Observed]", changes: Changes) -> list[Document]:
    return [forecast_document(with_changes(seen.inputs, changes), seen.memory, seen.at) for seen in found]


class _News:
    """Prints the forecasts whenever one of them says something else."""

    def __init__(self, args: argparse.Namespace, changes: Changes) -> None:
        self._args, self._changes = args, changes
        self._said: object = None

    def tell(self, found: "list[Observed] | CockpitError") -> None:
        if isinstance(found, CockpitError):
            Output(self._args, aside=True).say(f"stale: {found}")
            return
        items = _documents(found, self._changes)
        gist = [(item["name"], item["next"], item["range"], item["steps"], item["score"]) for item in items]
        if gist != self._said:
            self._said = gist
            _print(self._args, items)


def _print(args: argparse.Namespace, items: list[Document]) -> None:
    if args.output == "json":
        document({"items": items}, one_line=args.watch)
    else:
        from cockpit.present.commands import forecast_lines

        output = Output(args)
        output.show(forecast_lines(items, output.width, time.time() if args.watch else None))
