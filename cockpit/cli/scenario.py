"""`cockpit scenarios` lists the bundled lessons, and `cockpit run` runs a lesson or a drill."""

import argparse
from dataclasses import asdict

from rich.text import Text

from cockpit.cli import options
from cockpit.cli.output import Output, document
from cockpit.drill.scenario import Scenario, bundled, load
from cockpit.drill.slides import Slide, slide_count
from cockpit.model.errors import CockpitError, Refused, Unreachable
from cockpit.model.lesson import ShownChange
from cockpit.model.snapshot import Guide, Snapshot
from cockpit.present.commands import narration_lines, news_lines, passed_line, scenario_lines
from cockpit.present.layout import FAINT, wrapped
from cockpit.present.words.lesson import GOING_ON
from cockpit.present.words.timeline import Topic

EXAMPLES = {
    "scenarios": ("scenarios", "scenarios -o json"),
    "run": (
        "run 08-prestop --lab --fast",
        "run my-drill.yaml -n shop --record drill.jsonl",
        "run 9 --set new-image=registry.example/demo:1.6.1",
        "run my-drill.yaml --validate",
    ),
}


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    if command == "scenarios":
        return options.add_output(parser)
    parser.add_argument(
        "scenario", metavar="NAME|FILE", help="a bundled lesson's name or number, or a scenario file"
    )
    parser.add_argument("--validate", action="store_true", help="only check the file; needs no cluster")
    options.add_scenario_flags(parser)
    options.add_write_flags(parser)
    options.add_request_flags(parser)
    return options.add_overrides(parser)


async def run(args: argparse.Namespace) -> int:
    output = Output(args)
    if args.command == "run" and not args.validate:
        return await _run(args, load(args.scenario, dict(args.set), args.allow_outage), output)
    found = (
        [load(args.scenario, dict(args.set))] if args.command == "run" else [load(name) for name in bundled()]
    )
    items = [
        {
            "name": s.name,
            "title": s.title,
            "workload": s.workload,
            "steps": slide_count(s.steps),
            "lab_only": bool(s.lab_only),
            "parameters": s.parameters,
        }
        for s in found
    ]
    if output.json:
        document({"items": items})
    else:
        output.show(scenario_lines(items, output.width))
    return 0


class _Progress:
    """Prints what is new: the narration, and the timeline without its Pod churn."""

    def __init__(self, output: Output) -> None:
        self._output, self._told = output, 0.0
        self._guide: Guide | None = None

    def tell(self, snapshot: Snapshot) -> None:
        said, before = snapshot.scenario.guide, self._guide and (self._guide.step, self._guide.text)
        if said and said.text != GOING_ON and (said.step, said.text) != before:
            self._output.show(narration_lines(said, self._output.width))
        self._output.show(news_lines(snapshot, self._told, Topic.POD, Topic.ENDPOINT))
        self._guide, self._told = said, snapshot.at

    async def present(self, slide: Slide) -> None:
        width, answer, outcome = self._output.width, slide.asides.answer, slide.asides.outcome
        choices = [f"[{key}] {text}" for key, text in enumerate(answer.choices if answer else (), 1)]
        asides = [
            row for text in filter(None, [outcome, *choices]) for row in wrapped(text, width, lead="  ")
        ]
        self._output.show([*asides, *slide.lines(width)])

    def show_change(self, change: ShownChange) -> None:
        self._output.show([Text(f"$ {change.for_a_log or change.command}", FAINT)])


async def _run(args: argparse.Namespace, scenario: Scenario, output: Output) -> int:
    from cockpit.cli.connect import live_engine
    from cockpit.drill.runner import Runner
    from cockpit.drill.setup import ScenarioSetup

    settings, failure = options.probe_settings(args), None
    async with live_engine(args) as engine:
        setup = ScenarioSetup(engine, scenario, args.namespace)
        plan = await setup.preview(settings.image)
        args.yes = args.yes or engine.lab is not None
        await output.confirm(plan, engine)

        progress = _Progress(output)
        engine.listeners.append(lambda: progress.tell(engine.snapshot))
        runner = Runner(engine, scenario, setup, settings)
        try:
            await runner.run(progress.present, progress.show_change)
        except CockpitError as error:
            failure = error
        finally:
            await output.changed_nodes(engine)
        failure = failure or (Unreachable("; ".join(runner.left_behind)) if runner.left_behind else None)
        checks = engine.snapshot.scenario.checks
    if output.json:
        assertions = [asdict(check) for check in checks]
        document(
            {
                "name": scenario.name,
                "ok": not failure,
                "failure": failure and str(failure),
                "namespace": setup.namespace,
                "assertions": assertions,
            }
        )
    if failure:
        raise Refused(f"FAILED {failure}") if isinstance(failure, Refused) else failure
    output.say(passed_line(scenario.name, len(checks)))
    return 0
