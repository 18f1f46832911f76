"""Lists objects as records."""

from typing import Any

from cockpit.decode import objects
from cockpit.decode.by_kind import DECODERS
from cockpit.kube.client import Client
from cockpit.kube.discovery import require
from cockpit.kube.paths import CLUSTER_SCOPED, path
from cockpit.model.errors import BadInput
from cockpit.model.objects import Node


async def read(client: Client, kind: str, namespace: str | None = None, **params: Any) -> list[Any]:
    """Trimmed to records page by page."""
    pages = client.pages(path(kind, None if kind in CLUSTER_SCOPED else namespace), **params)
    return [DECODERS[kind](item) async for page in pages for item in page.get("items") or []]


async def read_node(client: Client, name: str) -> Node:
    if not name:
        raise BadInput("give the name of a node")
    return objects.node(await require(client, "Node", None, name))
