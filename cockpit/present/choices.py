"""The rows of the lists from which a node is chosen."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from rich.text import Text

from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count
from cockpit.present.layout import FAINT, WARN

NODE_COLUMNS = ("node", "in all", "this workload", "state")


def node_choices(
    names: Sequence[str], snapshot: Snapshot, all_pods: Mapping[str, int], stopped: Collection[str]
) -> list[list[str | Text]]:
    nodes = {node.name: node for node in snapshot.objects.nodes}
    own = Counter(pod.node for pod in snapshot.objects.pods)
    rows: list[list[str | Text]] = []
    for name in names:
        node = nodes.get(name)
        states = {
            "cordoned": node and node.cordoned,
            "NotReady": node and not node.ready,
            "stopped": name in stopped,
        }
        troubles = " ".join(word for word, applies in states.items() if applies)
        state = Text(troubles, WARN) if troubles else Text("Ready")
        if node and node.control_plane:
            state.append(", control plane", FAINT)
        pods = count(all_pods[name], "Pod") if name in all_pods else Text("unknown", FAINT)
        rows.append([name, pods, count(own[name], "Pod"), state])
    return rows
