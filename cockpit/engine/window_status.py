"""Reads, follows and pauses a cluster's window from any machine."""

import time
from contextlib import suppress

from cockpit.actions.maintenance import lock
from cockpit.actions.maintenance.shared_copy import unpacked
from cockpit.engine.connection import Connection
from cockpit.kube.client import Client
from cockpit.model.errors import BadInput
from cockpit.model.window import WindowStatus


def _status(client: Client, lease: lock.WindowLease) -> WindowStatus:
    now, window = time.time() + client.clock_offset, None
    with suppress(BadInput):  # The Lease still tells whose the window is.
        window = unpacked(lease.progress).window if lease.progress else None
    silent = None if lease.renewed is None else max(0, now - lease.renewed)
    alive = lease.is_alive(now) if lease.custodian else None
    return WindowStatus(lease.owner, lease.note, alive, silent, lease.pause_asked_by, window)


async def read_window_status(connection: Connection) -> WindowStatus | None:
    lease = await lock.find(connection.client)
    return _status(connection.client, lease) if lease else None


async def pause_window(connection: Connection) -> WindowStatus | None:
    client = connection.client
    if (lease := await lock.find(client)) is None:
        return None
    if _status(client, lease).alive:
        lease = await lock.ask_for_pause(client, lease)
    return _status(client, lease)
