"""`cockpit watch` follows a change that another tool makes, and says what it cost."""

import argparse
import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from rich.text import Text

from cockpit.analysis.watch.outcome import is_ok
from cockpit.cli import options
from cockpit.cli.connect import live_engine
from cockpit.cli.output import Output, document
from cockpit.cli.release import add_guard_times, guard_options
from cockpit.engine import LiveEngine, ReleaseGuard, ReleaseProbes, WatchOptions, WatchSession
from cockpit.model.errors import BadInput
from cockpit.model.selector import Selector
from cockpit.model.text import clean
from cockpit.model.watch import WatchScope
from cockpit.model.window import DEFAULT_MAX_LOSS
from cockpit.present.report.terminal import account_lines
from cockpit.present.report.watch import watch_period, watch_sections, watch_title
from cockpit.present.watch import WatchNews, watch_lines
from cockpit.present.words.release_guard import release_document
from cockpit.present.words.watch import scope_text
from cockpit.system.progress import progress_hidden
from cockpit.system.tasks import background

EXAMPLES = {
    "watch": (
        "watch -n shop --probe svc/web --exec 'helm upgrade shop ./chart'",
        "watch --guard --exec 'helm upgrade shop ./chart' --undo 'helm rollback shop'",
        "watch -A --record upgrade.jsonl    # until Ctrl-C",
        "watch web db --duration 10m -o json",
    )
}
_FRAME_SECONDS = 1
_KEPT_LINES = 1000


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "targets",
        nargs="*",
        metavar="TARGET",
        help="watch only these workloads (default: the whole namespace)",
    )
    add("-l", "--selector", default="", metavar="SELECTOR", help="watch only the workloads with these labels")
    add("-A", "--all-namespaces", action="store_true", help="watch every namespace")
    add(
        "--exec",
        dest="shell_command",
        metavar="CMD",
        help="run this shell command, and watch until it and the rollouts that it starts have ended",
    )
    add(
        "--duration",
        type=options.duration,
        metavar="TIME",
        help="watch for this long; with --exec, for at least this long (default: until Ctrl-C)",
    )
    add(
        "--timeout",
        type=options.duration,
        default=WatchOptions.timeout,
        metavar="TIME",
        help="wait this long for the rollouts once the command has ended; 0 means for ever (default: 10m)",
    )
    add(
        "--probe",
        action="append",
        default=[],
        metavar="URL|svc/NAME",
        help="count the requests that this address loses; repeat it for more",
    )
    add(
        "--max-loss",
        type=options.rate,
        default=100 * DEFAULT_MAX_LOSS,
        metavar="PERCENT",
        help=f"count it as harm if more of the requests are lost (default: {100 * DEFAULT_MAX_LOSS:g})",
    )
    add = parser.add_argument_group("the guard, which lasts as long as this command").add_argument
    add(
        "--guard",
        action="store_true",
        help="judge the release as one, and undo all of it if any of it is bad",
    )
    add(
        "--undo",
        metavar="CMD",
        help="undo a bad release with this shell command (default: put back only the Pod templates)",
    )
    add_guard_times(add)
    options.add_record(parser)
    options.add_write_flags(parser)
    options.add_request_flags(parser, timeout_flag="--probe-timeout")


def _check(args: argparse.Namespace) -> None:
    if args.targets and (args.selector or args.all_namespaces):
        raise BadInput("name the workloads, or choose them with -l or -A, but not both")
    if args.selector and Selector.parse(args.selector) is None:
        raise BadInput(f'"{clean(args.selector)}" is not a label selector; write it like app=web')
    if args.shell_command is not None and not args.shell_command.strip():
        raise BadInput("the command of --exec is empty")
    if args.undo is not None and not args.undo.strip():
        raise BadInput("the command of --undo is empty")
    if args.duration == 0:
        raise BadInput("the duration must be above zero")
    if args.max_loss >= 100:
        raise BadInput("--max-loss must be below 100%")


async def _chosen(args: argparse.Namespace, engine: LiveEngine) -> WatchOptions:
    namespace = None if args.all_namespaces else engine.namespace
    if namespace and not args.shell_command:  # A command may be about to create the namespace.
        await engine.read.require_namespace(namespace)
    targets = tuple([await engine.read.resolve(target) for target in args.targets])
    scope = WatchScope(namespace, targets, Selector.parse(args.selector))
    settings, max_loss = options.probe_settings(args), args.max_loss / 100
    return WatchOptions(
        scope, args.shell_command or "", args.duration, args.timeout, tuple(args.probe), settings, max_loss
    )


async def run(args: argparse.Namespace) -> int:
    _check(args)
    output = Output(args)
    view = _LiveView(output)
    async with live_engine(args) as engine:
        session = WatchSession(engine, await _chosen(args, engine), view.command_printed)
        probes = ReleaseProbes(engine.connection, session, engine.namespace)
        guard = None
        if args.guard:
            guard = ReleaseGuard(engine, session, probes, guard_options(args), args.undo or "")
        previews = [await guard.plan()] if guard else []
        previews += await session.plan()
        if previews:
            from cockpit.present.plans import plan_lines

            for preview in previews:
                output.show(plan_lines(preview, engine.context, output.width))
            await output.ask_to_go_ahead()
        output.show(await probes.choose_paths())
        async with session.running(), view.showing(session):
            with suppress(asyncio.CancelledError):  # Ctrl-C still gives the report.
                await (guard.run() if guard else session.follow())
    watch, now = session.watch, time.time()
    output.show(
        account_lines(watch_title(watch), watch_period(watch, now), watch_sections(watch, now), output.width)
    )
    if output.json:
        from cockpit.present.report.watch_document import watch_document

        guarded = {"guard": release_document(guard.report, guard.options)} if guard else {}
        document(watch_document(watch, now) | guarded)
    return 0 if is_ok(watch) else 1


class _LiveView:
    """Shows the watch as one live screen on a terminal, and otherwise as a line for each event."""

    def __init__(self, output: Output) -> None:
        self._output, self._news = output, WatchNews()
        self._printed: deque[str] = deque(maxlen=_KEPT_LINES)

    def command_printed(self, line: str) -> None:
        if self._output.is_terminal:
            self._printed.append(line)
        else:
            self._output.say(f"| {line}")

    @asynccontextmanager
    async def showing(self, session: WatchSession) -> AsyncIterator[None]:
        show = self._keep_drawing if self._output.is_terminal else self._keep_telling
        try:
            with progress_hidden():
                async with background() as tasks:
                    tasks.start(show(session))
                    yield
        finally:
            self._output.show(self._printed)  # The live screen has taken the command's output with it.

    async def _keep_telling(self, session: WatchSession) -> None:
        watch = session.watch
        self._output.say(f"Watching {scope_text(watch.scope)} on {watch.context}.")
        while True:
            self._output.show(self._news.lines(session.watch, time.time(), session.watching.logs.lines))
            await asyncio.sleep(_FRAME_SECONDS)

    async def _keep_drawing(self, session: WatchSession) -> None:
        ends = "the command and the watch" if session.options.command else "the watch"
        hint = Text(f"Ctrl-C ends {ends}, and gives the report.", "dim")
        with suppress(OSError), self._output.full_screen() as draw:  # The link may drop.
            while True:
                (width, height), logs = self._output.size, session.watching.logs.lines
                lines = watch_lines(session.watch, time.time(), width, height - 2, logs, list(self._printed))
                draw([*lines, Text(), hint])
                await asyncio.sleep(_FRAME_SECONDS)
