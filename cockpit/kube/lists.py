"""Lists objects as records."""

from collections.abc import Callable, Sequence
from typing import Any

from cockpit.decode import objects
from cockpit.decode.by_kind import decoder_for
from cockpit.kube.client import Client
from cockpit.kube.discovery import require
from cockpit.kube.paths import CLUSTER_SCOPED, path
from cockpit.model.errors import ApiError, BadInput, unknown
from cockpit.model.objects import Node
from cockpit.model.record import Json
from cockpit.model.text import clean
from cockpit.system.progress import counting


async def read(
    client: Client,
    kind: str,
    namespace: str | None = None,
    decode: Callable[[Json], Any] | None = None,
    **params: Any,
) -> list[Any]:
    """Decodes each page as it arrives, and leaves out an object that decodes to None.

    A refusal is raised. To go on without the objects, use `sources/reader.py`, which notes the gap.
    """
    decode, found, seen = decode or decoder_for(kind), [], 0
    with counting(f"Reading the {kind} objects") as position:
        async for page in client.pages(path(kind, None if kind in CLUSTER_SCOPED else namespace), **params):
            items = page.get("items") or []
            found += [item for item in map(decode, items) if item is not None]
            seen += len(items)
            if remaining := page.get("metadata", {}).get("remainingItemCount"):
                position.number, position.total = seen, seen + remaining
    return found


async def read_node(client: Client, name: str) -> Node:
    if not name:
        raise BadInput("give the name of a node")
    return objects.node(await require(client, "Node", None, name))


async def heard_since(client: Client, node: str, since: float) -> bool | None:
    """True if the node has renewed its lease after `since`, and None if the user may not read the lease.

    A node that was stopped only briefly reads Ready all along, so only its lease shows that it is back.
    """
    try:
        renewed = objects.lease(await client.get(path("Lease", "kube-node-lease", node))).renewed
    except ApiError as error:
        if error.code == 403:
            return None
        return error.code == 404  # then its Ready condition is all that there is to go by
    return renewed - client.clock_offset > since


async def choose_nodes(client: Client, names: Sequence[str], selector: str) -> list[Node]:
    """Returns the named nodes in that order, or else all the nodes that the selector matches."""
    found: list[Node] = await read(client, "Node", labelSelector=selector or None)
    by_name = {node.name: node for node in found}
    for name in names:
        if name not in by_name:
            raise unknown("node", name, by_name)
        if names.count(name) > 1:
            raise BadInput(f"the node {name} is named twice")
    if not found:
        raise BadInput(f'no node matches "{clean(selector)}"' if selector else "the cluster has no nodes")
    return [by_name[name] for name in names] or found
