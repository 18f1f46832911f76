"""`cockpit scenarios` and `cockpit run`."""

import argparse
from dataclasses import asdict

from rich.text import Text

from cockpit.cli import options
from cockpit.cli.output import Output, document
from cockpit.drill.scenario import Scenario, bundled, load
from cockpit.model.errors import CockpitError, Refused, Unreachable
from cockpit.model.snapshot import Guide, Snapshot
from widgets.views.common import ACCENT, FAINT, WARN, table, wrapped
from widgets.views.timeline import entry_line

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
    parser.add_argument("scenario", metavar="NAME|FILE")
    parser.add_argument("--validate", action="store_true", help="only check the file; needs no cluster")
    options.add_journal_flags(parser)
    options.add_write_flags(parser)
    options.add_request_flags(parser)
    return options.add_overrides(parser)


async def run(args: argparse.Namespace) -> int:
    output = Output(args)
    if args.command == "run" and not args.validate:
        return await _run(args, load(args.scenario, dict(args.set)), output)
    found = (
        [load(args.scenario, dict(args.set))] if args.command == "run" else [load(name) for name in bundled()]
    )
    if output.json:
        items = [
            {
                "name": s.name,
                "title": s.title,
                "workload": s.workload,
                "steps": len(s.steps),
                "lab_only": bool(s.lab_only),
                "parameters": s.parameters,
            }
            for s in found
        ]
        document({"items": items})
    else:
        output.show(
            table(
                [
                    [
                        Text(s.name, "bold"),
                        s.title + " (lab only)" * bool(s.lab_only),
                        Text(f"{len(s.steps)} steps", FAINT),
                    ]
                    for s in found
                ]
            )
        )
    return 0


class _Progress:
    """Prints what is new: the narration, and the timeline without its Pod churn."""

    def __init__(self, output: Output) -> None:
        self._output, self._told = output, 0.0
        self._guide: Guide | None = None

    def tell(self, snapshot: Snapshot) -> None:
        if (said := snapshot.guide) and said != self._guide:
            lead, style = ("?", WARN) if said.question else ("›", ACCENT)
            self._output.show(
                wrapped(said.text, self._output.width, f"bold {style}", f"{lead} [{said.step}/{said.steps}] ")
            )
        news = (e for e in snapshot.timeline if e.at > self._told and e.topic not in ("pod", "endpoint"))
        self._output.show(map(entry_line, news))
        self._guide, self._told = said, snapshot.at


async def _run(args: argparse.Namespace, scenario: Scenario, output: Output) -> int:
    from cockpit.cli.connect import live_engine
    from cockpit.drill.runner import Runner
    from cockpit.drill.stage import Stage

    settings, failure = options.probe_settings(args), None
    async with live_engine(args) as engine:
        stage = Stage(engine, scenario, args.namespace)
        plan = await stage.preview(settings.image)
        args.yes = args.yes or engine.site.lab is not None
        await output.confirm(plan, engine.site)

        progress = _Progress(output)
        engine.listeners.append(lambda: progress.tell(engine.snapshot))
        runner = Runner(engine, scenario, stage, settings)
        try:
            await runner.run()
        except CockpitError as error:
            failure = error
        finally:
            await output.debts(engine.site)
        failure = failure or (Unreachable("; ".join(runner.left_behind)) if runner.left_behind else None)
        checks = engine.snapshot.checks
    if output.json:
        assertions = [asdict(check) for check in checks]
        document(
            {
                "name": scenario.name,
                "ok": not failure,
                "failure": failure and str(failure),
                "namespace": stage.namespace,
                "assertions": assertions,
            }
        )
    if failure:
        raise Refused(f"FAILED {failure}") if isinstance(failure, Refused) else failure
    output.say(Text(f"PASSED {scenario.name}: {len(checks)} assertions", "bold green"))
    return 0
