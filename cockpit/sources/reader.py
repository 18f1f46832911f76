"""Lists or watches objects, with one rule for a read that the server refuses.

- If the cluster does not have the kind, because its operator is not installed, there are no such objects.
- If the user may not read the kind, it is noted as `Unread`, and whatever depends on it is unknown.
  After a refusal across the cluster, the user's own namespace is read, and the kind still counts as unread.
- A kind of which the files hold only a part counts as unread too.
- Any other failure is an error.
"""

import builtins
from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial
from typing import Any

from cockpit.decode.by_kind import decoder_for
from cockpit.kube.client import Client, NoConnection
from cockpit.kube.discovery import is_served
from cockpit.kube.lists import read
from cockpit.kube.paths import CLUSTER_SCOPED, MAY_BE_MISSING, RESOURCES, path
from cockpit.kube.retry import BUSY, retry
from cockpit.kube.watch import Deleted, Interrupted, Relisted, Updated, follow
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.errors import ApiError, CockpitError
from cockpit.model.record import Json, record
from cockpit.system.tasks import together

_EXPIRED = 410  # The server has forgotten where a long list had got to.


@record
class Selection:
    """Says which kinds an analysis needs, and where to read them."""

    kinds: tuple[str, ...]
    namespace: str | None = None
    everywhere: tuple[str, ...] = ()  # These kinds are read in every namespace.
    node: str = ""  # If it is given, only this node's Pods are read.


class KindReader:
    """Reads the objects of one kind, and remembers what the server refused."""

    def __init__(
        self,
        client: Client,
        kind: str,
        namespace: str | None = None,
        *,
        own_namespace: str | None = None,
        fields: str | None = None,
        labels: str | None = None,
        decode: Callable[[Json], Any] | None = None,
    ) -> None:
        """`fields` and `labels` are selectors. A list leaves out an object that `decode` turns into None."""
        self.kind, self._client = kind, client
        self._selectors: dict[str, Any] = {"fieldSelector": fields, "labelSelector": labels}
        self._decode = decode or decoder_for(kind)
        self._namespaces: tuple[str | None, ...] = (None, own_namespace or client.context.namespace)
        if kind in CLUSTER_SCOPED:
            self._namespaces = (None,)
        elif namespace:
            self._namespaces = (namespace,)
        self.refusal: ApiError | None = None
        self.unread: Unread | None = None
        self.read_in = ""  # This is the one namespace that could be listed after a refusal.

    async def list(self) -> builtins.list[Any]:
        for namespace in self._namespaces:
            attempt = partial(read, self._client, self.kind, namespace, self._decode, **self._selectors)
            try:
                items = await retry(attempt, is_worth_repeating, seconds=0)
            except ApiError as error:
                if not self._is_refusal(error):
                    raise
                if not await self._note_refusal(error, namespace):
                    break
            else:
                if self.unread and namespace:
                    self.read_in = namespace
                if namespace is None and self.kind in self._client.partial_kinds:
                    self.unread = Unread(RESOURCES[self.kind][1], not_in_files=True, partial=True)
                return items
        return []

    async def watch(self) -> AsyncIterator[Relisted[Any] | Updated[Any] | Deleted[Any] | Interrupted]:
        """Yields changes for ever. If every list is refused, it yields one empty list and ends."""
        for namespace in self._namespaces:
            url, was_listed = path(self.kind, namespace), False
            async for event in follow(self._client, url, self._decode, **self._selectors):
                match event:
                    case Relisted():
                        was_listed = True
                    case Interrupted(ApiError() as error) if self._is_refusal(error) and not was_listed:
                        break
                yield event
            if not await self._note_refusal(error, namespace):
                break
        yield Relisted(())

    def _is_refusal(self, error: ApiError) -> bool:
        return error.code == 403 or (error.code == 404 and self.kind in MAY_BE_MISSING)

    async def _note_refusal(self, error: ApiError, namespace: str | None) -> bool:
        """Returns whether a narrower read may still succeed."""
        if error.code == 404:
            self.refusal, self.unread = error, None
            return False
        if not await is_served(self._client, self.kind):
            return False
        self.refusal = error
        self.unread = Unread(RESOURCES[self.kind][1], namespace, error.not_in_files)
        return not error.not_in_files


def is_worth_repeating(error: CockpitError) -> bool:
    """True if the server was busy. The Client has already repeated a read that came with Retry-After."""
    if isinstance(error, NoConnection):
        return True
    if not isinstance(error, ApiError) or error.not_in_files or error.retry_after is not None:
        return False
    return error.code in (*BUSY, _EXPIRED)


def unread_by_kind(readers: Iterable[KindReader]) -> dict[str, Unread]:
    return {reader.kind: reader.unread for reader in readers if reader.unread}


async def read_cluster(client: Client, selection: Selection) -> Cluster:
    """Lists the kinds once. Those that may not be read are named in the Cluster's `unread`."""
    namespaces = dict.fromkeys(selection.kinds, selection.namespace) | dict.fromkeys(selection.everywhere)
    fields = {"Pod": f"spec.nodeName={selection.node}"} if selection.node else {}
    readers = [
        KindReader(client, kind, namespace, own_namespace=selection.namespace, fields=fields.get(kind))
        for kind, namespace in namespaces.items()
    ]
    lists = await together(reader.list() for reader in readers)
    return Cluster.of((item for items in lists for item in items), unread_by_kind(readers))
