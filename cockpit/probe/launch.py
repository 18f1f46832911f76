"""Starts the probe Pod or the load Job, says why if the cluster will not run it, and removes it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from copy import deepcopy

from cockpit.decode.objects import notice as decode_notice
from cockpit.decode.pods import pod as decode_pod
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.watch import Interrupted, Relisted, Updated, follow
from cockpit.kube.writes import create_object, delete_object
from cockpit.model.errors import ApiError, CockpitError, Unreachable
from cockpit.model.pod import Pod
from cockpit.model.record import Json
from cockpit.probe.pods import INSTANCE, START_SECONDS
from cockpit.system.tasks import background

_BAD_IMAGE = ("Err", "ImagePull", "ImageInspect", "InvalidImage", "StartError", "ContainerCannotRun")
_NOBODY = 65534


class _NeedsUid(Unreachable):
    """Nothing assigned a UID, and the image's own user is root or has only a name."""


async def create(client: Client, namespace: str, manifest: Json, dry_run: bool = False) -> None:
    kind = manifest["kind"]
    try:
        if dry_run:
            await client.create(path(kind, namespace), manifest, dryRun="All")
        else:
            await create_object(client, path(kind, namespace), manifest)
    except ApiError as error:
        if error.code not in (400, 403, 422):
            raise
        other_ways = ". To probe without it, use --from POD or --via-proxy" if kind == "Pod" else ""
        refusal = Unreachable(f"the cluster refuses the {kind}: {str(error).rstrip('.')}{other_ways}")
        refusal.exit_code = error.exit_code
        raise refusal from None


@asynccontextmanager
async def running(client: Client, namespace: str, manifest: Json) -> AsyncIterator[Pod]:
    """Creates a Pod or a Job, yields its first running Pod, and removes it whatever happens."""
    async with AsyncExitStack() as stack:
        try:
            pod = await stack.enter_async_context(_running(client, namespace, manifest))
        except _NeedsUid:
            pod = await stack.enter_async_context(_running(client, namespace, _as_nobody(manifest)))
        yield pod


def _as_nobody(manifest: Json) -> Json:
    """Returns the manifest with the user `nobody`, and a new name because the first may not be gone yet."""
    second = deepcopy(manifest)
    second["metadata"]["name"] += "-2"
    template = second["spec"].get("template", second)
    template["metadata"]["labels"][INSTANCE] = second["metadata"]["name"]
    template["spec"]["securityContext"]["runAsUser"] = _NOBODY
    return second


@asynccontextmanager
async def _running(client: Client, namespace: str, manifest: Json) -> AsyncIterator[Pod]:
    kind, name = manifest["kind"], manifest["metadata"]["name"]
    pod = None
    try:
        await create(client, namespace, manifest)
        async with background() as tasks:
            if kind == "Job":  # to the end: one refused Pod among several means less load than was asked for
                tasks.start(_raise_if_refused(client, namespace, name))
            pod = await _first_running(client, namespace, kind, name)
            yield pod
    finally:
        try:
            # It makes only the fewest tries, because the user may be waiting to leave.
            options: Json = {"propagationPolicy": "Background"}
            if manifest["metadata"].get("ownerReferences"):  # A drain may be waiting out its grace period.
                options["gracePeriodSeconds"] = 0
            await delete_object(client, path(kind, namespace, name), options, 0)
        except CockpitError as error:
            # A probe Pod only sleeps until its deadline, but a Job goes on sending.
            if pod and kind == "Job":
                raise Unreachable(
                    f"Job {name} could not be removed, so it sends load until its time is up: {error}"
                ) from None


async def _first_running(client: Client, namespace: str, kind: str, name: str) -> Pod:
    state = f"no Pod was seen; the events of the {kind} may say why"
    try:
        async with asyncio.timeout(START_SECONDS):
            async for pod in _pods(client, namespace, name, patient=False):
                if pod.phase in ("Running", "Succeeded"):
                    return pod
                _raise_if_it_cannot_run(pod)
                if pod.phase == "Failed":  # as when a kubelet turns it away
                    raise Unreachable(f"Pod {pod.name} failed ({_state(pod)})")
                state = _state(pod)
    except TimeoutError:
        pass
    raise Unreachable(f"{kind} {name} did not start in {START_SECONDS} s ({state})")


async def watch_over(client: Client, first: Pod) -> None:
    """Raises if one of a Job's Pods cannot do its work."""
    async for pod in _pods(client, first.namespace, first.labels[INSTANCE], patient=True):
        _raise_if_it_cannot_run(pod)


async def _pods(client: Client, namespace: str, name: str, patient: bool) -> AsyncIterator[Pod]:
    async for event in follow(client, path("Pod", namespace), decode_pod, labelSelector=f"{INSTANCE}={name}"):
        match event:
            case Interrupted(error) if not patient:
                raise error
            case Relisted(pods):
                for pod in pods:
                    yield pod
            case Updated(pod):
                yield pod


def _state(pod: Pod) -> str:
    return f"{pod.status}: {pod.message}" if pod.message else pod.status


def _raise_if_it_cannot_run(pod: Pod) -> None:
    if pod.terminating:
        return
    if pod.status.startswith("CreateContainer"):
        failure = _NeedsUid if "runAsNonRoot" in pod.message else Unreachable
        raise failure(f"the node refuses to run Pod {pod.name} ({_state(pod)})")
    if pod.status.startswith(_BAD_IMAGE):
        raise Unreachable(
            f"Pod {pod.name} cannot run {pod.spec.images} ({_state(pod)}). "
            "With --probe-image, name an image that the cluster can pull, with sh and curl 7.84 or later"
        )


async def _raise_if_refused(client: Client, namespace: str, job: str) -> None:
    """Raises if the Job's Pods are refused. The Job itself is accepted, so only its events tell."""
    fields = f"involvedObject.kind=Job,involvedObject.name={job},reason=FailedCreate"
    async for event in follow(client, path("Event", namespace), decode_notice, fieldSelector=fields):
        match event:
            case Relisted([notice, *_]) | Updated(notice):
                raise Unreachable(f"the cluster refuses the Pods of Job {job}: {notice.message}")
