"""These dialogs act on one node."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle

from cockpit.model.action import Verb
from cockpit.model.errors import NeedsForce
from cockpit.model.history import NodeChange
from cockpit.model.snapshot import Snapshot
from cockpit.present.choices import NODE_COLUMNS, node_choices
from cockpit.present.words.node_previews import timed_start
from widgets.dialogs.ask import CONFIRMED
from widgets.operations.conversation import Conversation
from widgets.operations.writing import carry_out

_RESTART_DELAYS = (0, 30, 90, 420)
_LIST_SECONDS = 5  # a key pressed right at the start waits this long for the nodes


async def _stopped(talk: Conversation) -> set[str]:
    return {entry.node for entry in await talk.engine.changed_nodes() if entry.state is NodeChange.STOPPED}


async def choose_node(
    talk: Conversation, chosen: Sequence[str], verb: str, likely: Callable[[Snapshot], set[str]] | None = None
) -> str:
    """Takes the node that is selected in the overview or in the Spread pane, or else asks for one."""
    if chosen:
        return chosen[0]
    if selected := talk.selected_in("spread"):
        return selected
    await talk.engine.until(lambda seen: seen.sources.answered("nodes"), _LIST_SECONDS)
    snapshot = talk.engine.snapshot
    nodes, meant = {node.name: node for node in snapshot.objects.nodes}, likely(snapshot) if likely else set()
    names = sorted({*nodes, *meant})
    cells = node_choices(names, snapshot, await talk.engine.read.pod_counts(names), await _stopped(talk))
    rows = list(zip(cells, names, strict=True))
    meant = meant or {name for name, node in nodes.items() if not node.control_plane}
    problem = snapshot.sources.problems.get("nodes")
    none = (
        "there are no nodes" if "nodes" in snapshot.sources.loaded else "the nodes have not been listed yet"
    )
    first = next((index for index, name in enumerate(names) if name in meant), 0)
    return await talk.pick(
        f"{verb} which node?", rows, problem.message if problem else none, first, NODE_COLUMNS
    )


async def uncordon(talk: Conversation, chosen: Sequence[str]) -> None:
    node = await choose_node(
        talk, chosen, "Uncordon", lambda seen: {n.name for n in seen.objects.nodes if n.cordoned}
    )
    await carry_out(talk, Verb.UNCORDON, node)


async def start_node(talk: Conversation, chosen: Sequence[str]) -> None:
    stopped = await _stopped(talk)
    node = await choose_node(talk, chosen, "Start", lambda seen: stopped | seen.silent_nodes)
    await carry_out(talk, Verb.START_NODE, node)


async def stop_node(talk: Conversation, chosen: Sequence[str]) -> None:
    node, force, kill = await choose_node(talk, chosen, "Stop"), False, False
    try:
        plan = await talk.engine.plan(Verb.STOP_NODE, node)
    except NeedsForce as refusal:
        choices = [
            ([f"Leave it running: {refusal.risks}."], False),
            (["Stop it all the same (--force)"], True),
        ]
        if not (force := await talk.pick(f"Refused to stop {node}", choices, "")):
            return
        plan = await talk.engine.plan(Verb.STOP_NODE, node, force=True)
    delays = cycle(_RESTART_DELAYS)
    delay = next(delays)
    while True:
        options = {"t": "timed restart"}
        if not talk.engine.lab:  # the lab's stop is always a kill
            options["k"] = "orderly stop" if kill else "kill"
        answer = await talk.confirm(replace(plan, effects=(*plan.effects, timed_start(delay))), options)
        if answer == CONFIRMED:
            break
        if answer == "t":
            delay = next(delays)
        else:
            kill = not kill
            plan = await talk.engine.plan(Verb.STOP_NODE, node, force=force, kill=kill)
    await talk.perform(plan)
    if delay:
        talk.engine.restart_later(node, delay)
