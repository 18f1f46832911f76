"""Finds a cluster's unfinished window: in this machine's file, or in the copy that the cluster keeps."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from cockpit.actions.maintenance import lock
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.identity import identify, is_this_cluster
from cockpit.actions.maintenance.ledger import read_left_changed
from cockpit.actions.maintenance.shared_copy import unpacked
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.kube.client import Client
from cockpit.model.errors import BadInput, Refused
from cockpit.model.history import NodeChange


@dataclass(frozen=True)
class FoundWindow:
    store: WindowStore
    stored: StoredWindow
    lease: lock.WindowLease | None  # This is the cluster's Lease, which may be another window's.
    is_alive_elsewhere: bool = False

    @property
    def has_its_lease(self) -> bool:
        return self.lease is not None and self.lease.window_id == self.stored.window.id


async def find_window(client: Client, changed_nodes: ChangedNodeList) -> FoundWindow | None:
    lease = await lock.find(client)
    store, local = await _find_file(client, changed_nodes, lease)
    if store and local and lease and lease.window_id == local.window.id:
        if lease.custodian in ("", local.custodian):
            return FoundWindow(store, local, lease)
    elif store and local:
        if not await _discard_if_ended_elsewhere(client, changed_nodes, store, local):
            return FoundWindow(store, local, lease)
        store, local = None, None
    if lease is None or not lease.progress:
        return None
    shared = unpacked(lease.progress)
    shared = _with_own_commands(shared, local) if local else replace(shared, custodian=secrets.token_hex(8))
    store = store or WindowStore(changed_nodes.folders.of(await identify(client, shared.cluster.nodes)))
    is_alive = lease.is_alive(time.time() + client.clock_offset)
    return FoundWindow(store, replace(shared, has_lease=True), lease, is_alive)


def _with_own_commands(shared: StoredWindow, local: StoredWindow) -> StoredWindow:
    """A colleague has had the window meanwhile, so the progress is the cluster's, and only these are ours."""
    own = local.options
    gates = own.gates if len(own.gates) == len(shared.options.gates) else shared.options.gates
    options = replace(
        shared.options, command=own.command, folder=own.folder, gates=gates, probe_image=own.probe_image
    )
    return replace(
        shared,
        options=options,
        variables=local.variables,
        custodian=local.custodian,
        recording=local.recording,
    )


async def _discard_if_ended_elsewhere(
    client: Client, changed_nodes: ChangedNodeList, store: WindowStore, local: StoredWindow
) -> bool:
    """A window whose Lease has gone, and that has left nothing changed, was ended by a colleague."""
    if not (local.has_lease and local.window.unfinished) or await read_left_changed(client, local.window):
        return False
    with suppress(Refused), store.held():
        store.remove()
        for each in local.window.altered:
            if each.is_cordon:
                await changed_nodes.remove(each.target.name, NodeChange.CORDONED)
        return True
    return False


async def _find_file(
    client: Client, changed_nodes: ChangedNodeList, lease: lock.WindowLease | None
) -> tuple[WindowStore, StoredWindow] | tuple[None, None]:
    folders = changed_nodes.folders
    for file in sorted(folders.root.glob("*/window.json")):
        store = WindowStore(file.parent)
        try:
            stored = store.load()
        except BadInput:
            if file.parent in (folders.by_address, folders.of(await identify(client, {}))):
                raise
            continue  # Another cluster's damaged file must not keep this one from having a window.
        if stored is None:
            continue
        # If all the window's nodes have been replaced, its Lease may be the only sign that is left.
        if (lease and lease.window_id == stored.window.id) or await is_this_cluster(client, stored.cluster):
            return store, replace(stored, custodian=stored.custodian or secrets.token_hex(8))
    return None, None
