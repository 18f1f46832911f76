"""Makes the rows of the lists from which the user chooses a node."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from rich.text import Text

from cockpit.model.objects import Node
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count
from cockpit.present.layout import FAINT, WARN
from cockpit.present.panes.view import node_states

NODE_COLUMNS = ("node", "in all", "this workload", "state")


def node_choices(
    names: Sequence[str], snapshot: Snapshot, all_pods: Mapping[str, int], stopped: Collection[str]
) -> list[list[str | Text]]:
    nodes = {node.name: node for node in snapshot.objects.nodes}
    own = Counter(pod.node for pod in snapshot.objects.pods)
    rows: list[list[str | Text]] = []
    for name in names:
        node = nodes.get(name)
        states = node_states(node or Node(name), name in stopped)
        troubles = " ".join(word for word, style in states if style != FAINT)
        state = Text(troubles, WARN) if troubles else Text("Ready")
        if node and node.control_plane:
            state.append(", control plane", FAINT)
        pods = count(all_pods[name], "Pod") if name in all_pods else Text("unknown", FAINT)
        rows.append([name, pods, count(own[name], "Pod"), state])
    return rows
