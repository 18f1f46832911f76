"""`cockpit [TARGET]` and `cockpit lab` open the screen."""

import argparse
import asyncio
import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from cockpit.cli import options
from cockpit.cli.stdio import stdout, write_aside
from cockpit.engine import COMMANDS
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput, Unreachable
from cockpit.model.window import Ending
from cockpit.system.progress import end_progress
from cockpit.system.tasks import background

if TYPE_CHECKING:
    from cockpit.drill.exercise import Exercise
    from cockpit.drill.exercise_session import ExerciseSession
    from cockpit.engine import LiveEngine
    from cockpit.lab.handle import Lab
    from cockpit.model.workload import Ref
    from widgets.app import Cockpit

EXAMPLES = {
    "": (
        "lab",
        "-A",
        "-n shop web",
        "deploy/web --probe svc/web --from client",
        "sts/db --context prod --readonly",
    ),
    "lab": (
        "lab",
        "lab --fast --projector --scenario 01-scale-up-and-down",
        "lab --fast --exercise 1    # cockpit exercises lists them",
        "lab --fast --estate    # several apps, to practise maintenance on",
        "lab --keep course    # goes on where you left it",
        "lab -f prod.json    # a copy of your cluster, from cockpit snapshot",
        "lab --headless    # for kubectl and other commands to use",
    ),
}


def add_screen_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--projector", action="store_true", help="draw large, for the back row of a class")
    parser.add_argument(
        "--theme", choices=("dark", "light"), default="dark", help="the colours (default: dark)"
    )


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help=f"{options.TARGET_HELP} (default: the namespace's only one; if it has more, the overview)",
    )
    parser.add_argument(
        "-A", "--all-namespaces", action="store_true", help="open on the overview of every node and workload"
    )
    if command == "lab":
        options.add_files(parser, "start the lab as a copy of this")
        parser.add_argument(
            "--estate",
            action="store_true",
            help="add more apps, with faults to find and mend, and open on the overview",
        )
        parser.add_argument(
            "--keep",
            type=options.file_name,
            metavar="NAME|DIR",
            help="save the lab's objects under this name or in this folder, and start from them next time",
        )
        parser.add_argument(
            "--headless",
            action="store_true",
            help="open no screen: print the path of the lab's kubeconfig, and run until Ctrl-C",
        )
    parser.add_argument(
        "--probe",
        default="",
        metavar="URL|svc/NAME",
        help="send requests to this URL or Service from the start, and count those that are lost",
    )
    parser.add_argument(
        "--scenario",
        type=options.file_name,
        metavar="NAME|FILE",
        help="step through this bundled lesson or scenario file",
    )
    parser.add_argument(
        "--exercise",
        type=options.file_name,
        metavar="NAME|FILE",
        help="set up this bundled exercise or exercise file, or go on with it",
    )
    parser.set_defaults(yes=False)
    options.add_scenario_flags(parser)
    add_screen_flags(parser)
    options.add_request_flags(parser)
    options.add_overrides(parser)


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


async def run(args: argparse.Namespace) -> int:
    from cockpit.cli.connect import live_engine
    from cockpit.cli.output import Output
    from cockpit.probe.settings import TrafficOptions

    exercise, session = _exercise(args), None
    if getattr(args, "headless", False):
        return await _headless(args, exercise)
    if args.all_namespaces and args.target:
        raise BadInput("give a TARGET or -A, not both")
    settings, scenario = options.probe_settings(args), None
    if args.scenario:
        from cockpit.drill.scenario import load

        scenario = load(args.scenario, dict(args.set), args.allow_outage)
    if args.command == "lab" and not has_terminal():
        raise BadInput(
            "the screen needs a terminal. Without one, leave cockpit lab --headless running, "
            "and use commands like: cockpit --lab status web"
        )
    async with live_engine(args) as engine, background() as tasks:
        # Textual loads while the server answers.
        loading = tasks.start(asyncio.to_thread(import_module, "widgets.live_app"))
        engine.reads_usage = True
        asked = bool(args.probe or args.from_pod)
        if engine.connection.copy and not (args.target or args.namespace or exercise):
            args.all_namespaces = True
        if getattr(args, "keep", None) and not (args.target or args.namespace or exercise or scenario):
            exercise = None if args.all_namespaces else await _exercise_under_way(engine)
            args.all_namespaces |= not (exercise or await engine.read.workloads(engine.namespace))
        if getattr(args, "estate", False) and not (args.target or args.namespace or exercise or scenario):
            args.all_namespaces = True
        needs_none = args.all_namespaces or exercise or (scenario and not engine.lab)
        target = None if needs_none else await _target(engine, args.target)
        if not has_terminal():
            instead = "overview" if args.all_namespaces else f"status {target or 'TARGET'}"
            raise BadInput(f"the screen needs a terminal. Without one, use: cockpit {instead}")
        if exercise:
            session = await _set_up(args, engine, exercise)
            target = session.workload
        if target and asked:  # a mistake in these is told of before the screen opens
            await engine.plan(Verb.PROBE, args.probe or target, namespace=target.namespace, settings=settings)
        if target:
            await engine.follow(target, pods_first=True)
        await loading
        from widgets.live_app import LiveCockpit

        on_demo = (args.lab or args.command == "lab") and not (engine.connection.copy or exercise)
        traffic = TrafficOptions(args.probe, settings, at_once=asked or on_demo)
        app = LiveCockpit(
            engine,
            traffic,
            args.projector,
            args.theme == "light",
            scenario,
            args.namespace,
            args.all_namespaces,
            session,
        )
        try:
            await show(app)
        finally:
            await app.wind_down()
            await engine.wind_down()
            if args.command != "lab":
                await Output(args).changed_nodes(engine)
                Output(args).unfinished_changes(engine)
                if (window := engine.snapshot.window) and window.ending in (None, Ending.STOPPED):
                    from cockpit.present.words.window_run import next_steps

                    command = engine.command("cockpit", None, "maintain")
                    Output(args, aside=True).say("The window is unfinished.", *next_steps(command))
    return 0


def _exercise(args: argparse.Namespace) -> "Exercise | None":
    if not args.exercise:
        return None
    if args.scenario or args.target or args.all_namespaces:
        raise BadInput("an exercise brings its own workload, so leave out TARGET, -A and --scenario")
    from cockpit.cli.exercise import chosen_exercise

    return chosen_exercise(args)


async def _exercise_under_way(engine: "LiveEngine") -> "Exercise | None":
    """Returns the bundled exercise that a kept lab was left in. A teacher's file must be named again."""
    from cockpit.drill.exercise import bundled_exercises, load_exercise
    from cockpit.engine import ExerciseStore

    with suppress(BadInput):  # The namespace is not an exercise's.
        held = await ExerciseStore(engine.connection).read()
        if held and held.ready and held.exercise in bundled_exercises():
            return load_exercise(held.exercise)
    return None


async def _set_up(args: argparse.Namespace, engine: "LiveEngine", exercise: "Exercise") -> "ExerciseSession":
    from cockpit.cli.exercise import set_up
    from cockpit.cli.output import Output
    from cockpit.drill.exercise_session import ExerciseSession

    session = ExerciseSession(engine, exercise, options.probe_settings(args))
    write_aside(f"Opening exercise {exercise.name}.\n")
    await set_up(engine, session, Output(args, aside=True))
    return session


async def _set_up_headless(args: argparse.Namespace, lab: "Lab", exercise: "Exercise") -> None:
    from cockpit.cli.exercise import tell_task
    from cockpit.cli.output import Output
    from cockpit.engine import LiveEngine, connect
    from cockpit.model.options import ClusterOptions

    async with (
        connect(ClusterOptions(), lab, lambda _: None, ()) as connection,
        LiveEngine(connection) as engine,
    ):
        tell_task(engine, await _set_up(args, engine, exercise), Output(args, aside=True))


async def show(app: "Cockpit") -> None:
    end_progress()
    async with background() as tasks:
        running = tasks.start(app.run_async())
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            app.exit()  # so that it restores the terminal
            await asyncio.wait([running], timeout=3)
            raise
    if app.failure:
        raise app.failure


async def _target(engine: "LiveEngine", name: str | None) -> "Ref | None":
    from difflib import get_close_matches

    namespace = engine.namespace
    if name:
        try:
            return await engine.read.resolve(name)
        except BadInput as error:
            near = get_close_matches(name, COMMANDS, 1, 0.75)
            raise BadInput(
                f"{error} Or did you mean the command {near[0]}?" if near else str(error)
            ) from None
    found = await engine.read.workloads(namespace)
    if not found:
        await engine.read.require_namespace(namespace)
        raise BadInput(f"namespace {namespace} has no workloads; choose another with -n")
    return found[0] if len(found) == 1 else None


async def _headless(args: argparse.Namespace, exercise: "Exercise | None") -> int:
    from cockpit.cli.connect import new_lab, tell_of_copy

    async with new_lab(args) as lab:
        tell_of_copy(lab.copy)
        if exercise:
            await _set_up_headless(args, lab, exercise)
        stdout.write(f"{lab.kubeconfig}\n")
        write_aside("lab: ready. Add --lab to another cockpit command to use it. Ctrl-C stops it.\n")
        end_progress()
        try:
            while await asyncio.to_thread(lab.alive):
                await asyncio.sleep(2)
        except asyncio.CancelledError:
            return 0
    raise Unreachable("the lab has stopped unexpectedly")
