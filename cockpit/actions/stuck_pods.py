"""The broken Pods that a StatefulSet waits for, whatever its template says, and their deletion."""

import asyncio
from contextlib import suppress
from functools import partial

from cockpit.actions.plan import Emit, Plan, kubectl
from cockpit.decode.pods import pod as decode_pod
from cockpit.kinds import kind_of
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import read_workload
from cockpit.kube.lists import read
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.kube.writes import delete_object
from cockpit.model.action import Action, Verb
from cockpit.model.errors import ApiError, NotAllowed, Refused
from cockpit.model.pod import Pod
from cockpit.model.workload import Ref, Workload
from cockpit.present.words import previews

_OBSERVE_TRIES = 100


async def blocking_pods(client: Client, workload: Workload, revision: Workload | None = None) -> list[Pod]:
    """Returns the Pods that would hold up a rollout to `revision`, or to a new revision."""
    kind = kind_of(workload)
    if not kind.keeps_pod_names:
        return []
    wanted = kind.revision_key(revision) if revision else None
    with suppress(ApiError):  # following the rollout then says that the Pods may not be read
        pods = await read(client, "Pod", workload.namespace, labelSelector=str(workload.selector))
        return [
            p for p in pods if kind.waits_for(workload, p) and kind.pod_revision_key(workload, p) != wanted
        ]
    return []


async def deletion(client: Client, workload: Workload, pods: list[Pod], revision: Workload) -> Plan | None:
    """Plans the deletion that follows an undo to `revision`. It is None if the user may delete nothing."""
    if not pods:
        return None
    try:
        for pod in pods:
            await require_access(client, "delete", Ref("Pod", pod.namespace, pod.name, "v1"))
    except NotAllowed:
        return None

    async def run(_: Emit) -> str | None:
        await _await_controller(client, workload, revision)
        deleted = [pod for pod in pods if await _delete_if_broken(client, pod)]
        return previews.deleted_text(deleted)

    command = kubectl(client, workload.namespace, "delete", "pod", *(pod.name for pod in pods))
    return Plan.of(
        previews.delete_pods(workload, pods), Action(Verb.DELETE), run, command=command, opens_round=False
    )


async def _await_controller(client: Client, workload: Workload, revision: Workload) -> None:
    """A Pod deleted before the controller has seen the undo would come back as broken as it was."""
    for _ in range(_OBSERVE_TRIES):
        fresh = await retry(partial(read_workload, client, workload.ref))
        if fresh is None or (fresh.uid, fresh.template.digest) != (workload.uid, revision.template.digest):
            raise Refused(f"{workload.ref.full_name} changed again after the undo; no Pod was deleted")
        if fresh.observed:
            return
        await asyncio.sleep(0.2)
    raise Refused(f"the controller of {workload.ref.full_name} has not seen the undo; no Pod was deleted")


async def _delete_if_broken(client: Client, pod: Pod) -> bool:
    url = path("Pod", pod.namespace, pod.name)
    raw = await retry(partial(client.find, url))
    if raw is None or (fresh := decode_pod(raw)).uid != pod.uid or fresh.ready:
        return False
    await delete_object(client, url, {"preconditions": {"uid": pod.uid}})
    return True
