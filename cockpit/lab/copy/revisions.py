"""Writes the ControllerRevision by which a StatefulSet or a DaemonSet takes its Pods as up to date.

The controller would hash the trimmed template, get another hash than the Pods carry, and replace them all.
But it keeps the hash of a revision whose bytes equal those that it would write itself.
"""

import json
from collections import Counter

from cockpit.kinds.base import REVISION_HASH
from cockpit.model.record import Json


def current_revision(saved: Json, created: Json, revisions: list[Json], pods: list[Json]) -> Json | None:
    """Return the revision that matches the workload's Pods, or None if no hash is known for them.

    `revisions` and `pods` are the saved ones that the workload owns. `created` is the workload in the copy.
    """
    name, newest = saved["metadata"]["name"], max(revisions, key=_number, default=None)
    hashes = Counter(pod["metadata"].get("labels", {}).get(REVISION_HASH, "") for pod in pods)
    mark = next((mark for mark, _ in hashes.most_common(1)), "")
    template = created["spec"]["template"]
    labels = dict(template["metadata"].get("labels", {}))
    if saved["kind"] == "StatefulSet":
        own_name = mark = saved.get("status", {}).get("updateRevision") or mark
    else:
        mark = newest["metadata"].get("labels", {}).get(REVISION_HASH, mark) if newest else mark
        own_name, labels[REVISION_HASH] = f"{name}-{mark}", mark
    if not mark:
        return None
    owner = {"apiVersion": "apps/v1", "kind": saved["kind"], "name": name, "uid": created["metadata"]["uid"]}
    metadata = {"name": own_name, "namespace": saved["metadata"]["namespace"], "labels": labels}
    is_newest = newest is not None and newest["metadata"]["name"] == own_name
    return {
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": metadata | {"ownerReferences": [owner | {"controller": True}]},
        "revision": (_number(newest) if newest else 0) + (not is_newest),
        "data": {"spec": {"template": template | {"$patch": "replace"}}},
    }


def _number(revision: Json) -> int:
    return int(revision.get("revision", 0))


def as_go_writes_it(value: Json) -> bytes:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return text.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026").encode()
