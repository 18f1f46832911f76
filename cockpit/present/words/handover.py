"""Says whose a window is, whether its owner is alive, and what a colleague must give to take it over."""

from collections.abc import Sequence

from cockpit.model.objects import Node
from cockpit.model.text import agreeing, count, listing, plural, span, utc
from cockpit.model.window import NodeStep, Phase, Window, WindowStatus

NO_WINDOW = "This cluster has no unfinished maintenance window."
DRILL_TAKES_NO_COMMAND = (
    "this window is a drill, and has passed some nodes with no work, so it cannot take --exec now. "
    "End it with --abort, and begin a new one"
)
COMMAND_IS_NOT_KEPT = (
    "this window runs a command for each node, and a command is never stored in the cluster. "
    "Give it again: cockpit maintain --resume --exec CMD"
)
CHANGED_SINCE_THE_PREVIEW = (
    "someone else has had this window since you looked at it, so nothing was changed. "
    "See how far it is now: cockpit maintain --status"
)


def gates_are_not_kept_text(gates: int) -> str:
    return (
        f"this window has {count(gates, 'gate command')}, and a command is never stored in the cluster. "
        f"Give {plural(gates, 'it', 'them')} again with --gate CMD, or go on with none by giving --gate true"
    )


def work_elsewhere_text(step: NodeStep) -> str:
    if step.exit_code is not None:
        return f"The command for {step.node} failed on another machine, with exit code {step.exit_code}."
    return (
        f"The command for {step.node} was begun on another machine, and nobody knows how it ended. "
        "It may still be running there."
    )


def undecided_text(nodes: Sequence[str]) -> str:
    node = nodes[0]
    return (
        f"nobody knows how the command for {listing(nodes, None)} ended, so the window neither repeats nor "
        f"skips it unasked. Look at the node, and then add --done {node} if the work is done, "
        f"--redo {node} to run the command again, or --skip {node} to leave the node out"
    )


def ended_elsewhere_text(window: Window, other: str) -> str:
    return (
        f"your window of {utc(window.began)} has been ended elsewhere, so its file was removed. This cluster "
        f"now has another ({other}), which was left alone. See how far it is: cockpit maintain --status"
    )


def still_alive_text(owner: str) -> str:
    return (
        f"{owner} is running this window, so it cannot be taken over. "
        "To have it stop after the present node: cockpit maintain --pause"
    )


def owner_text(status: WindowStatus) -> str:
    if status.window is None:
        return f"This cluster has an unfinished window ({status.note}), which keeps no progress here."
    if status.alive:
        return f"{status.owner} is running a maintenance window."
    if status.silent_seconds is None:
        return (
            f"A maintenance window of {status.owner} has {'paused' if status.window.paused else 'stopped'}."
        )
    return (
        f"A maintenance window of {status.owner} has shown no sign of life for {span(status.silent_seconds)}."
    )


def banner_text(status: WindowStatus) -> str:
    if (window := status.window) is None:
        return owner_text(status)
    done = sum(step.phase is Phase.DONE for step in window.steps)
    holds = f" It holds {listing(step.node for step in window.under_way)}." if window.under_way else ""
    verb = agreeing(done, len(window.steps), "is", "are")
    progress = f" {done:,} of {count(len(window.steps), 'node')} {verb} done."
    return f"{owner_text(status)}{holds}{progress if window.steps else ''}"


def pause_text(status: WindowStatus) -> str:
    if not status.alive:
        return "Nobody is running the window, so there is nothing to pause."
    return f"{status.pause_asked_by} has asked it to pause. It finishes the present node, and then stops."


def held_node_warnings(node: Node | None) -> tuple[str, ...]:
    """Warns a colleague who is about to change a node that a window has taken out."""
    if node is None or not node.window_note:
        return ()
    return (
        f"A maintenance window holds {node.name} ({node.window_note}), so it may be half patched or about to "
        "restart. See how far the window is: cockpit maintain --status",
    )
