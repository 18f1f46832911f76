"""Finds a cluster's unfinished window: in this machine's file, or in the copy that the cluster keeps."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from cockpit.actions.maintenance import lock
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.identity import identify, is_this_cluster
from cockpit.actions.maintenance.ledger import read_left_changed, read_signed
from cockpit.actions.maintenance.shared_copy import unpacked
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.kube.client import Client
from cockpit.model.errors import BadInput, Refused
from cockpit.model.history import NodeChange
from cockpit.model.window import Window
from cockpit.present.words.handover import ended_elsewhere_text


@dataclass(frozen=True)
class FoundWindow:
    store: WindowStore
    stored: StoredWindow
    lease: lock.WindowLease | None  # This is the cluster's Lease, which may be another window's.
    is_alive_elsewhere: bool = False

    @property
    def has_its_lease(self) -> bool:
        return _is_of(self.lease, self.stored)


async def find_window(client: Client, changed_nodes: ChangedNodeList) -> FoundWindow | None:
    lease = await lock.find_if_allowed(client)
    store, local = await _find_file(client, changed_nodes, lease)
    if store and local:
        if local.lease_namespace and not _is_of(lease, local):
            # A refusal of this read is an error, because only a Lease that has surely gone ends a window.
            own = await lock.find_in(client, local.lease_namespace)
            lease = own if _is_of(own, local) else lease
        if lease and _is_of(lease, local):
            if lease.custodian in ("", local.custodian):
                return FoundWindow(store, local, lease)
        elif not await _discard_if_ended_elsewhere(client, changed_nodes, store, local):
            return FoundWindow(store, local, lease)
        elif lease:  # The user may mean their own window, and must not abort a colleague's by mistake.
            raise Refused(ended_elsewhere_text(local.window, lease.whose))
    if lease is None or not lease.progress:
        return None
    shared = await _read_shared(client, lease)
    if local:
        shared = _with_own_commands(shared, local)
    store = store or WindowStore(changed_nodes.folders.of(await identify(client, shared.cluster.nodes)))
    return FoundWindow(store, shared, lease, lease.is_alive(time.time() + client.clock_offset))


def _is_of(lease: lock.WindowLease | None, stored: StoredWindow) -> bool:
    return lease is not None and lease.window_id == stored.window.id


async def _read_shared(client: Client, lease: lock.WindowLease) -> StoredWindow:
    """Each takeover gets a new custodian, so that no older file can pass for the present one."""
    try:
        shared = unpacked(lease.progress)
        if not _is_of(lease, shared):
            raise BadInput("the progress in the window's Lease is of another window")
    except BadInput as error:
        raise BadInput(
            f"{str(error).rstrip('.')}. It can still be ended where it ran last ({lease.owner}). "
            + lock.last_resort_text(client, lease)
        ) from None
    window = await _without_unsigned_values(client, shared.window)
    return replace(shared, window=window, custodian=secrets.token_hex(8), lease_namespace=lease.namespace)


async def _without_unsigned_values(client: Client, window: Window) -> Window:
    """Whoever may write a Lease must not be able to have a workload scaled with a colleague's rights."""
    signed = await read_signed(client, window)
    unsigned = tuple(each for each in window.altered if each.before and each not in signed)
    differing = await read_left_changed(client, replace(window, altered=unsigned))
    return replace(
        window,
        altered=tuple(each for each in window.altered if each not in unsigned),
        overtaken=(*window.overtaken, *(each.target for each in differing)),
    )


def _with_own_commands(shared: StoredWindow, local: StoredWindow) -> StoredWindow:
    """A colleague has had the window meanwhile, so the progress is the cluster's, and only these are ours."""
    own = local.options
    gates = own.gates if len(own.gates) == len(shared.options.gates) else shared.options.gates
    options = replace(
        shared.options, command=own.command, folder=own.folder, gates=gates, probe_image=own.probe_image
    )
    shared = _as_own_work(shared, local.custodian)
    return replace(shared, options=options, variables=local.variables, recording=local.recording)


def _as_own_work(stored: StoredWindow, earlier_custodian: str) -> StoredWindow:
    """Notes that the work of the earlier custodian ran on this machine."""
    steps = tuple(
        replace(step, work_ran_for=stored.custodian)
        if step.work_began and step.work_ran_for == earlier_custodian
        else step
        for step in stored.window.steps
    )
    return replace(stored, window=replace(stored.window, steps=steps))


async def _discard_if_ended_elsewhere(
    client: Client, changed_nodes: ChangedNodeList, store: WindowStore, local: StoredWindow
) -> bool:
    """A window that has no Lease, and whose changes are nowhere to be seen, is over or has never begun.

    A cordon or a number of replicas does not count without the window's annotation: anyone may have set it
    since, and to resume the window would repeat the work that a colleague has finished.
    """
    window = local.window
    lacks_only_its_report = bool(window.steps) and not window.unfinished
    if not local.lease_namespace or lacks_only_its_report or await read_signed(client, window):
        return False
    if any(each.mark for each in await read_left_changed(client, window)):
        return False
    with suppress(Refused), store.held():
        store.remove()
        for each in window.altered:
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
        if not (_is_of(lease, stored) or await is_this_cluster(client, stored.cluster)):
            continue
        if stored.custodian:
            return store, stored
        # An earlier release wrote this file. It kept no heartbeat, and all of its commands ran here.
        window = replace(stored.window, last_seen=file.stat().st_mtime)
        return store, _as_own_work(replace(stored, window=window, custodian=secrets.token_hex(8)), "")
    return None, None
