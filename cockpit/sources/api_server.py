"""A Cluster, read once from the API server."""

from typing import Any

from cockpit.kube.client import Client
from cockpit.kube.discovery import is_served
from cockpit.kube.lists import read
from cockpit.kube.paths import CLUSTER_SCOPED, ON_EVERY_CLUSTER, RESOURCES
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.errors import ApiError
from cockpit.sources import Selection
from cockpit.system.tasks import together


class ApiServer:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def read(self, selection: Selection) -> Cluster:
        unread: dict[str, Unread] = {}

        async def attempt(kind: str, namespace: str | None) -> list[Any]:
            on_node = f"spec.nodeName={selection.node}" if selection.node and kind == "Pod" else None
            if kind in self._client.partial_kinds and (namespace is None or kind in CLUSTER_SCOPED):
                unread[kind] = Unread(RESOURCES[kind][1], not_in_files=True, partial=True)
            try:
                return await read(self._client, kind, namespace, fieldSelector=on_node)
            except ApiError as error:
                if error.code == 404 and kind not in ON_EVERY_CLUSTER:
                    return []  # its operator is not installed, or the server is too old for it
                if error.code != 403:
                    raise
                absent = error.not_in_files
            if not await is_served(self._client, kind):
                return []
            unread[kind] = Unread(RESOURCES[kind][1], namespace, absent)
            if namespace or absent or kind in CLUSTER_SCOPED:
                return []
            return await attempt(kind, selection.namespace or self._client.context.namespace)

        scopes = dict.fromkeys(selection.kinds, selection.namespace) | dict.fromkeys(selection.everywhere)
        lists = await together(attempt(kind, namespace) for kind, namespace in scopes.items())
        in_order = {kind: unread[kind] for kind in scopes if kind in unread}
        return Cluster.of((item for records in lists for item in records), in_order)
