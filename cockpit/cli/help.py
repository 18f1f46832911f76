"""Writes the help pages, for `cockpit help` and for --help. An ordinary start never imports this."""

import argparse
import shutil
import textwrap
from collections.abc import Iterable
from difflib import get_close_matches

from cockpit.cli.options import add_cluster_flags, add_overrides, add_request_flags
from cockpit.cli.parsers import module_of, parser_of
from cockpit.cli.stdio import stdout
from cockpit.engine import COMMANDS
from cockpit.model.text import clean

EXAMPLES = {
    "help": (
        "help    # every command",
        "help drain    # the same as cockpit drain --help",
        "help screen    # the flags of cockpit with no command",
        "help cluster    # the flags that choose a cluster",
    )
}
TOPICS = (*COMMANDS, "screen", "cluster")
# Each row names one command, or two that belong together. Its text fits a line of 80 columns.
COMMANDS_BY_TASK = {
    "look at a cluster": {
        "overview, status": "print every node and workload, or one workload in full",
        "check": "find what would make a rollout or a drain go wrong",
        "snapshot": "save the cluster to a file, to ask about it offline",
    },
    "maintain nodes": {
        "outage": "say what would go down if nodes or a zone were lost",
        "maintain": "plan a maintenance window over many nodes, and run it",
        "drain": "plan the drain of one node, then evict its Pods",
        "cordon, uncordon": "keep new Pods off a node, or let them on again",
        "stop-node, start-node": "stop or start a node of kind, k3d, minikube or the lab",
    },
    "release a change": {
        "set-image, restart": "replace the Pods, with a new image or the same one",
        "undo": "go back to an earlier revision",
        "pause-rollout": "hold a Deployment's rollout where it is",
        "resume-rollout": "let a paused rollout go on",
        "watch": "measure and guard a change that another tool makes",
        "probe": "send requests, and count those that are lost",
    },
    "scale a workload": {
        "predict": "say what an HPA will do next, and why",
        "simulate": "play a load trace to an HPA, and find better settings",
        "scale, restore": "set the replicas or the HPA's bounds, or put them back",
        "load": "send load to a Service or a URL for a while",
    },
    "learn and teach": {
        "lab": "open the screen on a built-in cluster",
        "scenarios, run": "list the lessons, or run a lesson or a drill",
        "exercises, exercise": "list the exercises, or work on one",
        "grade": "turn the students' result files into one table",
        "replay, report": "play a recording on the screen, or summarise it",
    },
}
# These accept the cluster flags, as every command does, but have no use for them.
WITHOUT_CLUSTER = ("scenarios", "exercises", "grade", "replay", "report", "completion", "help")
_FLAGS_OF_THE_LAB = {
    "the lab": (
        "fast",
        "estate",
        "exercise",
        "scenario",
        "files",
        "keep",
        "headless",
        "lab_binaries",
        "proxy_delay",
    ),
    "the screen": ("all_namespaces", "namespace", "projector", "theme", "record", "readonly"),
}

_INTRODUCTION = """\
usage: cockpit [TARGET] [options]    open the screen on a workload
       cockpit COMMAND ...           run one of the commands below

examples:
  cockpit lab            try it on a built-in cluster; you need no other
  cockpit -A             open the screen on every node and workload
  cockpit -n shop web    open the screen on the workload web
  cockpit check -A       audit the whole cluster, and change nothing"""
_MORE_HELP = """\
more help:
  cockpit help COMMAND   show a command's examples, flags and exit codes
  cockpit help screen    show the screen's flags, like --probe and --record
  cockpit help cluster   show the common flags, like --kubeconfig and --lab
  cockpit completion -h  show how to set up Tab completion
  cockpit --version      show the version"""
_ABOUT_THE_SCREEN = "Open the screen, to watch and change how a workload scales and rolls out."
_ABOUT_CLUSTER_FLAGS = "Every command that uses a cluster takes these flags, before or after its name."
_CLUSTER_FLAGS_IN_SHORT = """\
cluster flags:
  -n, --context, --kubeconfig, --lab, --readonly and more: cockpit help cluster"""
_MORE_FLAGS_OF_THE_LAB = """\
more flags:
  --probe, --set and the screen's other flags: cockpit help screen
  --debug-log: cockpit help cluster"""
_MORE_FLAGS_OF_THE_SCREEN = """\
more flags:
  --rate, --path, --from and others for the requests: cockpit help probe
  --sync-period and other settings of the HPA controller: cockpit help status"""
_EXIT_CODES = """\
exit codes:
  0  all is well
  1  the answer is no: something is blocked, stuck or failed a check
  2  the command or its input is wrong
  3  there is no answer: the cluster is out of reach, or you are not allowed"""
_TEXT_COLUMN = 25
_NARROWEST, _WIDEST = 60, 110


def _topic(text: str) -> str:
    if text not in TOPICS:
        near = get_close_matches(text, TOPICS, 1)
        advice = f"Did you mean {near[0]}?" if near else "cockpit help lists the commands."
        raise argparse.ArgumentTypeError(f'there is no command "{clean(text)}". {advice}')
    return text


def configure(_: str, parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "topic",
        nargs="?",
        type=_topic,
        choices=TOPICS,
        metavar="COMMAND",
        help="a command, or the word screen or cluster (default: list the commands)",
    )


async def run(args: argparse.Namespace) -> int:
    stdout.write(page(args.topic or ""))
    return 0


def page(topic: str) -> str:
    """Returns the help on one of TOPICS, or the list of the commands if the topic is empty."""
    if not topic:
        tasks = (_section(task, rows.items()) for task, rows in COMMANDS_BY_TASK.items())
        parts = [_INTRODUCTION, *tasks, _MORE_HELP]
    elif topic == "cluster":
        parts = [_ABOUT_CLUSTER_FLAGS, *_flag_sections(_cluster_parser(), hidden=set())]
    else:
        parts = _command_parts("" if topic == "screen" else topic)
    return "\n\n".join(parts) + "\n"


def _cluster_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    add_cluster_flags(parser)
    return parser


def _command_parts(command: str) -> list[str]:
    parser, about = parser_of(command), _ABOUT_THE_SCREEN
    if command:
        summary = COMMANDS[command].summary
        about = f"{summary[0].upper()}{summary[1:]}."
    hidden = {"help", *(action.dest for action in _cluster_parser()._actions)}
    if command:
        hidden.add("version")
    parts = [
        parser.format_usage().splitlines()[0],
        textwrap.fill(about, _width()),
        "\n".join(["examples:", *_example_lines(module_of(command).EXAMPLES[command])]),
    ]
    if command == "lab":
        parts += [*_lab_sections(parser), _MORE_FLAGS_OF_THE_LAB]
    elif not command:
        parts += [*_flag_sections(parser, hidden | _borrowed_flags()), _MORE_FLAGS_OF_THE_SCREEN]
    else:
        parts += _flag_sections(parser, hidden)
    if command not in (*WITHOUT_CLUSTER, "lab"):
        parts.append(_CLUSTER_FLAGS_IN_SHORT)
    return [*parts, _EXIT_CODES]


def _borrowed_flags() -> set[str]:
    """Names the screen's flags that the pages of other commands describe."""
    parser = argparse.ArgumentParser(add_help=False)
    add_request_flags(parser)
    add_overrides(parser)
    return {action.dest for action in parser._actions}


def _lab_sections(parser: argparse.ArgumentParser) -> list[str]:
    rows = {action.dest: _row(action) for action in parser._actions}
    titles = {"arguments": ("target",), **_FLAGS_OF_THE_LAB}
    return [_section(title, (rows[name] for name in names)) for title, names in titles.items()]


def _example_lines(examples: Iterable[str]) -> list[str]:
    """An example is never broken, so that it can be pasted. A comment that does not fit goes above it."""
    lines = []
    for example in examples:
        words, _, comment = (part.strip() for part in example.partition("  # "))
        typed = f"  cockpit {words}".rstrip()
        if not comment:
            lines.append(typed)
        elif len(both := f"{typed}    # {comment}") <= _width():
            lines.append(both)
        else:
            lines += [f"  # {comment}", typed]
    return lines


def _flag_sections(parser: argparse.ArgumentParser, hidden: set[str]) -> list[str]:
    sections = []
    for group in parser._action_groups:
        rows = [_row(action) for action in group._group_actions if action.dest not in hidden]
        if rows:
            sections.append(_section("arguments" if group is parser._positionals else str(group.title), rows))
    return sections


def _row(action: argparse.Action) -> tuple[str, str]:
    return _spelling(action), (action.help or "").replace("%%", "%")


def _spelling(action: argparse.Action) -> str:
    names = ", ".join(action.option_strings)
    if action.nargs == 0:
        return names
    value = action.metavar or "|".join(action.choices or [action.dest.upper()])
    return f"{names} {value}".strip()


def _section(title: str, rows: Iterable[tuple[str, str]]) -> str:
    lines, indent = [f"{title}:"], " " * _TEXT_COLUMN
    for name, text in rows:
        first = f"  {name}  ".ljust(_TEXT_COLUMN)
        if len(first) > _TEXT_COLUMN:
            lines.append(first.rstrip())
            first = indent
        lines += textwrap.wrap(
            text, _width(), initial_indent=first, subsequent_indent=indent, break_on_hyphens=False
        )
    return "\n".join(lines)


def _width() -> int:
    return max(_NARROWEST, min(shutil.get_terminal_size().columns, _WIDEST))
