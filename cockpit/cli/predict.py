"""`cockpit predict`: the next decision of one HPA or of many, a what-if, or the calculator."""

import argparse
import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from cockpit.analysis.documents import Document, decision_document, forecast_document
from cockpit.analysis.hpa.forecast import cold_memory
from cockpit.analysis.hpa.tracker import HpaTracker
from cockpit.analysis.hpa.whatif import Changes, calculate, with_changes
from cockpit.cli import options
from cockpit.cli.output import Output, document
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.errors import BadInput, CockpitError, unknown
from cockpit.model.text import clock
from cockpit.system.tasks import background, set_within

if TYPE_CHECKING:
    from cockpit.kube.client import Client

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
    """Checked here, but kept as typed: a unit tells the calculator that it is no percentage."""
    options.number(text)
    return text.strip()


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="HPA", help="an HPA or its target; default: all in the namespace"
    )
    parser.add_argument("-A", "--all-namespaces", action="store_true")
    parser.add_argument("-w", "--watch", action="store_true", help="keep forecasting, and keep score")
    options.add_output(parser)
    group = parser.add_argument_group("what if (nothing is written)")
    group.add_argument(
        "--replicas", type=options.whole, metavar="N", help="calculate for N ready Pods, with no cluster"
    )
    group.add_argument(
        "--value", "--load", type=_figure, metavar="V", help="of the first metric: 57, 57%% or 57,5"
    )
    group.add_argument("--target", type=_figure, metavar="T")
    group.add_argument("--request", type=options.number, metavar="Q", help="for each Pod, like 100m")
    group.add_argument("--min", type=options.whole, metavar="A")
    group.add_argument("--max", type=options.whole, metavar="B")
    group.add_argument("--window", type=options.duration, metavar="D", help="the scale-down window")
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
    from cockpit.cli.connect import connect
    from cockpit.kube import discovery, survey

    async with connect(args) as site:
        client, name = site.client, args.name
        namespace = None if args.all_namespaces else client.context.namespace
        settings = await site.settings()
        found = await survey.situations(client, settings, namespace, name)
        if not found and namespace:
            await discovery.require_namespace(client, namespace)
        if not found and name:
            known = await discovery.names(client, "HorizontalPodAutoscaler", namespace)
            raise unknown("HPA", name, known, f"namespace {namespace}" if namespace else "any namespace")
        if args.watch:
            with suppress(asyncio.CancelledError):
                await _watch(args, client, settings, namespace, name, changes)
            return 0
        now = time.time()
        _print(args, [forecast_document(with_changes(s, changes), cold_memory(s, now), now) for s in found])
    return 0


async def _watch(
    args: argparse.Namespace,
    client: "Client",
    settings: ControllerSettings,
    namespace: str | None,
    name: str | None,
    changes: Changes,
) -> None:
    from cockpit.kube import survey, watch
    from cockpit.kube.paths import path

    written, trackers, said = asyncio.Event(), dict[str, HpaTracker](), None

    async def listen() -> None:
        # The moment at which a status is written gives the phase of the controller's ticks.
        async for _ in watch.follow(client, path("HorizontalPodAutoscaler", namespace), lambda _: None):
            written.set()

    async with background() as tasks:
        tasks.start(listen())
        while True:
            written.clear()
            asked = time.time()
            try:
                found = await survey.situations(client, settings, namespace, name)
            except CockpitError as error:
                Output(args, aside=True).say(f"stale: {error}")
                for tracker in trackers.values():
                    tracker.lose_sight()
                await asyncio.sleep(2)
                continue
            trackers = {s.autoscaler.uid: trackers.get(s.autoscaler.uid) or HpaTracker() for s in found}
            items = []
            for situation, tracker in zip(found, trackers.values(), strict=True):
                tracker.observe(situation, asked)
                items.append(
                    forecast_document(
                        with_changes(situation, changes),
                        tracker.memory or cold_memory(situation, asked),
                        asked,
                    )
                )
            gist = [
                (item["name"], item["next"], item["range"], item["steps"], item["score"]) for item in items
            ]
            if gist != said:
                said = gist
                _print(args, items)
            await asyncio.sleep(time.time() - asked)  # at most half the time is spent asking
            await set_within(written, min(1, settings.sync_period / 8))


def _print(args: argparse.Namespace, items: list[Document]) -> None:
    if args.output == "json":
        return document({"items": items}, one_line=args.watch)
    from rich.text import Text

    from widgets.views.common import FAINT, WARN, header, notes, table, wrapped

    output = Output(args)

    def answer(item: Document) -> str:
        low, high = item["range"]
        plain = (
            f"stays at {item['next']}"
            if item["next"] == item["current"]
            else f"{item['current']} → {item['next']}"
        )
        doubt = " (estimate)" if item.get("estimate") else f" ({low}..{high})" if low != high else ""
        return f"{item.get('headline', plain)}{doubt}"

    if not items:
        output.say("There are no HPAs here.")
    elif len(items) == 1 and not args.watch:
        (item,) = items
        title = f"{item['namespace']}/{item['name']}: " if item["namespace"] else ""
        output.say(Text(title + answer(item), "bold"))
        for index, step in enumerate(item["steps"], 1):
            output.show(wrapped(step, output.width, lead=f"{index:>2}. "))
        output.show(
            notes(item["thresholds"], output.width, FAINT, "    ")
            + notes(item.get("notes", []), output.width, WARN)
        )
        output.show([Text(f"    controller flags: {item['settings']}", FAINT)] if "settings" in item else [])
    else:
        stamp = clock(time.time()) if args.watch else ""
        rows = [
            [stamp, item["namespace"], item["name"], Text(answer(item), "bold"), item["reason"]]
            for item in items
        ]
        output.show(table(rows if args.watch else [header("", "NAMESPACE", "NAME", "NEXT", "REASON"), *rows]))
    return None
