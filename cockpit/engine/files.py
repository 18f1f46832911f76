"""Takes a snapshot of the cluster, and lets files answer in place of a cluster."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from cockpit.actions.drain import dry_run_evictions
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.identity import StateFolders
from cockpit.decode.saved.allow_list import SHAPES
from cockpit.engine.connection import Connection
from cockpit.kube.saved_client import SavedClient
from cockpit.model.errors import NotAllowed
from cockpit.model.saved import SavedCluster
from cockpit.present.words.saved import unread_texts
from cockpit.sources.saved import files
from cockpit.sources.saved.saving import require_replaceable as require_replaceable
from cockpit.sources.saved.saving import save as save
from cockpit.sources.saved.snapshot_file import snapshot_text as snapshot_text
from cockpit.sources.saved.take import take_snapshot
from cockpit.system.tasks import in_thread


async def snapshot_of(connection: Connection) -> SavedCluster:
    if connection.saved:
        return connection.saved
    saved = await take_snapshot(connection.client, await connection.settings(), dry_run_evictions)
    if not saved.objects:
        raise NotAllowed(f"there is nothing to take a snapshot of. {' '.join(unread_texts(saved))}")
    return saved


async def read_files(names: Sequence[str], namespace: str | None) -> SavedCluster:
    return await in_thread(partial(files.read_files, names, namespace))


def connection_to_files(
    saved: SavedCluster, namespace: str | None, overrides: tuple[str, ...] = ()
) -> Connection:
    client = SavedClient(saved, tuple(SHAPES), saved.title, namespace or saved.usual_namespace)
    # A snapshot has its cluster's UIDs, but it cannot tell what has been put back there since.
    no_state = ChangedNodeList(client, StateFolders(Path(os.devnull), ""))
    return replace(Connection.over(client, None, overrides), saved=saved, changed_nodes=no_state)
