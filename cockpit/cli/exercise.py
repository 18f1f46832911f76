"""`cockpit exercises` lists the bundled exercises, and `cockpit exercise` takes a student through one."""

import argparse
import asyncio
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

from rich.text import Text

from cockpit.cli import options
from cockpit.cli.output import Output, document
from cockpit.drill.exercise import Exercise, bundled_exercises, load_exercise
from cockpit.drill.results import place_for, save_result, student_name
from cockpit.model.errors import BadInput, CockpitError, Refused, Unreachable
from cockpit.model.exercise import NAMESPACE, Attempt, GoalResult
from cockpit.present import exercise as draw
from cockpit.present.layout import FAINT, notes, table, wrapped_table
from cockpit.present.words.exercise import saved_text
from cockpit.system.progress import counting

if TYPE_CHECKING:
    from cockpit.drill.exercise_session import ExerciseSession
    from cockpit.engine import LiveEngine

ACTIONS = ("start", "check", "hint", "solution", "reset", "validate")
EXAMPLES = {
    "exercises": ("exercises", "exercises -o json"),
    "exercise": (
        "exercise start 1 --lab    # on a lab that is running",
        "exercise check 1 --lab",
        "exercise check 1 --lab --save result.json --student 'Ada Lovelace'",
        "exercise hint 1 --lab",
        "exercise solution 1 --lab",
        "exercise reset 1 --lab",
        "exercise validate my-exercise.yaml",
    ),
}
_NOTE_SECONDS = 10


def configure(command: str, parser: argparse.ArgumentParser) -> None:
    if command == "exercises":
        return options.add_output(parser)
    parser.add_argument(
        "action",
        choices=ACTIONS,
        metavar="ACTION",
        help="start sets the exercise up, check tests its goals, hint gives the next hint, solution prints "
        "the worked solution, reset sets it up afresh, and validate only reads the file for mistakes",
    )
    parser.add_argument(
        "exercise",
        type=options.file_name,
        metavar="NAME|FILE",
        help="a bundled exercise's name or number, or a file",
    )
    parser.add_argument(
        "--save",
        type=options.file_name,
        metavar="FILE|DIR",
        help="with check, write the result in this file or folder, to hand in for cockpit grade",
    )
    parser.add_argument(
        "--student", metavar="NAME", help="your name in that result (default: your login name)"
    )
    options.add_write_flags(parser)
    options.add_request_flags(parser)
    return options.add_overrides(parser)


async def run(args: argparse.Namespace) -> int:
    output = Output(args)
    if args.command == "exercises":
        return _list([load_exercise(name) for name in bundled_exercises()], output)
    exercise = chosen_exercise(args)
    if args.save and args.action != "check":
        raise BadInput("--save has no effect without check")
    match args.action:
        case "validate":
            return _list([exercise], output)
        case "hint":
            return await _hint(args, exercise, output)
        case "solution":
            return await _solution(args, exercise, output)
        case "check":
            return await _check(args, exercise, output)
    return await _start(args, exercise, output)


def chosen_exercise(args: argparse.Namespace) -> Exercise:
    if args.namespace not in (None, "", NAMESPACE):
        raise BadInput(f"an exercise is always in namespace {NAMESPACE}, so leave out --namespace")
    return load_exercise(args.exercise)


def _list(exercises: Sequence[Exercise], output: Output) -> int:
    if output.json:
        items = [
            {"name": e.name, "title": e.title, "level": e.level, "goals": len(e.goals), "hints": len(e.hints)}
            for e in exercises
        ]
        document({"items": items})
    else:
        rows = [[Text(e.name, "bold"), Text(e.level, FAINT), Text(e.title)] for e in exercises]
        output.show(wrapped_table(rows, output.width))
    return 0


@asynccontextmanager
async def _session(
    args: argparse.Namespace, exercise: Exercise
) -> "AsyncIterator[tuple[LiveEngine, ExerciseSession]]":
    from cockpit.cli.connect import live_engine
    from cockpit.drill.exercise_session import ExerciseSession
    from cockpit.lab.handle import find_lab

    if args.lab and not find_lab():
        start = shlex.join(["cockpit", "lab", "--exercise", exercise.source])
        raise BadInput(
            "no lab is running, and one that this command started would end with it. "
            f"Start a lab with the exercise in it: {start}"
        )
    async with live_engine(args) as engine:
        yield engine, ExerciseSession(engine, exercise, options.probe_settings(args))


async def set_up(
    engine: "LiveEngine", session: "ExerciseSession", output: Output, afresh: bool = False
) -> bool:
    """Returns False if the exercise was under way already, and so was left as it is."""
    work = await session.agree_to_start(lambda plan: output.confirm(plan, engine), afresh)
    if work:
        await work()
    _raise_leftovers(session)
    return work is not None


def _raise_leftovers(session: "ExerciseSession") -> None:
    if left := session.take_leftovers():
        raise Unreachable("; ".join(left))


def tell_task(engine: "LiveEngine", session: "ExerciseSession", output: Output) -> None:
    exercise = session.exercise
    where = ["--lab"] if engine.lab else engine.flags
    kubectl = engine.command("kubectl", NAMESPACE, "get", "all")
    if engine.lab:
        kubectl = f"export KUBECONFIG={shlex.quote(str(engine.lab.kubeconfig))}; kubectl get all"
    next_steps = [
        ("Look", kubectl),
        ("Watch", shlex.join(["cockpit", "--exercise", exercise.source, *where])),
        ("Check", session.command("check")),
        ("Hint", session.command("hint")),
    ]
    output.say(
        *draw.task_lines(exercise.view, output.width),
        "",
        *table([[Text(a, FAINT), b] for a, b in next_steps]),
    )


async def _start(args: argparse.Namespace, exercise: Exercise, output: Output) -> int:
    async with _session(args, exercise) as (engine, session):
        fresh = await set_up(engine, session, output, args.action == "reset")
        if not fresh:
            output.say(f"{exercise.name} is under way already, and your work is kept.", "")
        tell_task(engine, session, output)
        output.show(notes(await session.node_notes(), output.width))
    if output.json:
        document(
            {
                "exercise": exercise.name,
                "title": exercise.title,
                "namespace": NAMESPACE,
                "fresh": fresh,
                "task": "\n".join(exercise.task),
                "goals": [{"text": goal.text} for goal in exercise.goals],
            }
        )
    return 0


async def _check(args: argparse.Namespace, exercise: Exercise, output: Output) -> int:
    def tell(results: Sequence[GoalResult]) -> None:
        position.number = min(len(results) + 1, position.total)
        if results:
            output.show(draw.goal_lines(results[-1], output.width))

    student = student_name(args.student) if args.save else ""
    file = place_for(args.save, student, exercise.name) if args.save else None
    async with _session(args, exercise) as (engine, session):
        await session.agree_to_check(lambda plan: output.confirm(plan, engine))
        try:
            with counting("Checking the goals", len(exercise.goals)) as position:
                result = await session.check(tell)
        finally:
            await output.changed_nodes(engine)
    output.say(draw.verdict_line(result.goals))
    if output.json:
        document({"solved": result.solved, **asdict(result)})
    if file:
        save_result(file, student, result)
        output.say(saved_text(str(file), student))
    _raise_leftovers(session)
    return 0 if result.solved else Refused.exit_code


async def _noted(
    args: argparse.Namespace, exercise: Exercise, note: "Callable[[ExerciseSession], Awaitable[Attempt]]"
) -> Attempt | CockpitError:
    """A hint or the solution can be read with no cluster. It is noted where the exercise is under way."""
    try:
        async with asyncio.timeout(_NOTE_SECONDS), _session(args, exercise) as (_, session):
            return await note(session)
    except TimeoutError:
        return Unreachable("the cluster did not answer")
    except CockpitError as error:
        return error


async def _hint(args: argparse.Namespace, exercise: Exercise, output: Output) -> int:
    noted, total = await _noted(args, exercise, lambda session: session.take_hint()), len(exercise.hints)
    taken = exercise.hints[: noted.hints if isinstance(noted, Attempt) else 1]
    output.show(draw.hint_lines(taken, total, output.width))
    if len(taken) == total:
        output.say(
            Text(f"For the worked solution: cockpit exercise solution {shlex.quote(exercise.source)}", FAINT)
        )
    elif isinstance(noted, CockpitError):
        Output(args, aside=True).say(f"The later hints come once the exercise is under way: {noted}")
    if output.json:
        document({"exercise": exercise.name, "hints": taken, "left": total - len(taken)})
    return 0


async def _solution(args: argparse.Namespace, exercise: Exercise, output: Output) -> int:
    await _noted(args, exercise, lambda session: session.see_solution())
    if output.json:
        document({"exercise": exercise.name, "commands": [command.run for command in exercise.solution]})
    else:
        output.show(draw.solution_lines(((c.run, c.why) for c in exercise.solution), output.width))
    return 0
