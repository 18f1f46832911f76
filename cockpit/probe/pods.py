"""The short-lived Pods that the cockpit creates: the probe Pod and the load Job."""

import asyncio
import math
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cockpit.decode.pods import pod as decode_pod
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.watch import Changed, Interrupted, Relisted, follow
from cockpit.model.errors import ApiError, BadInput, CockpitError, Unreachable
from cockpit.model.objects import CONTROL_PLANE
from cockpit.model.pod import OWN_LABEL, Pod
from cockpit.model.record import Json
from cockpit.probe.curl import request_words
from cockpit.probe.service import Route
from cockpit.probe.settings import ProbeSettings

PROBE_POD_SECONDS = 3600
_START_SECONDS = 120
_RATE_PER_LOAD_POD = 100
_CANNOT_RUN = ("Err", "ImagePull", "InvalidImage", "CreateContainer", "StartError", "ContainerCannotRun")
_INSTANCE = "cockpit.kube/instance"

# A curl for each second, started in the background: slow replies do not slow the sending.
_LOAD_SCRIPT = """
trap 'exit 0' TERM
end=$(($(date +%s) + $1)); n=$2 gap=$3 url=$4; shift 4
set -- "$@" --rate "$n/s"
curl -q --rate 1/s --version >/dev/null || exit 1
while [ "$n" -gt 0 ]; do set -- "$@" --url "$url"; n=$((n - 1)); done
while [ "$(date +%s)" -lt "$end" ]; do curl -q "$@" >/dev/null & sleep "$gap"; done
"""


def new_name(role: str) -> str:
    return f"cockpit-{role}-{secrets.token_hex(3)}"


def _template(name: str, role: str, route: Route, settings: ProbeSettings, command: list[str]) -> Json:
    labels = {**dict(settings.labels), OWN_LABEL: role, _INSTANCE: name}
    for selector in route.selectors:
        if selector.matches(labels):
            raise BadInput(
                f"with these labels the {role} Pod would match {selector} and be taken for a replica"
            )
    # Each request that hangs holds a curl process.
    rate = (
        min(settings.rate, _RATE_PER_LOAD_POD) if role == "load" else settings.rate * (1 + settings.retries)
    )
    mebibytes = min(4096, max(256, math.ceil(3 * rate * settings.timeout)))
    container = {
        "name": role,
        "image": settings.image,
        "command": [word.replace("$", "$$") for word in command],  # the kubelet expands $(NAME) and $$
        "resources": {
            "requests": {"cpu": "100m", "memory": "32Mi"},
            "limits": {"cpu": "2", "memory": f"{mebibytes}Mi"},
        },
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "containers": [container],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65534,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    return {"metadata": {"labels": labels}, "spec": spec}


def probe_pod(name: str, route: Route, settings: ProbeSettings) -> Json:
    lifetime = math.ceil(settings.duration + _START_SECONDS) if settings.duration else PROBE_POD_SECONDS
    pod = _template(name, "probe", route, settings, ["sleep", str(lifetime)])
    # On the control plane where that is possible, so that draining or stopping a worker spares the probe.
    preference = {
        "weight": 100,
        "preference": {"matchExpressions": [{"key": CONTROL_PLANE, "operator": "Exists"}]},
    }
    pod["metadata"]["name"] = name
    pod["spec"] |= {
        "activeDeadlineSeconds": lifetime,
        "tolerations": [{"key": CONTROL_PLANE, "operator": "Exists", "effect": "NoSchedule"}],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}},
    }
    return {"apiVersion": "v1", "kind": "Pod", **pod}


def load_job(name: str, route: Route, settings: ProbeSettings) -> Json:
    seconds, pods = math.ceil(settings.duration or 0), math.ceil(settings.rate / _RATE_PER_LOAD_POD)
    each = max(1, round(settings.rate / pods))
    arguments = [str(seconds), str(each), f"{each * pods / settings.rate:.3f}"]
    arguments += [*request_words(route.url, settings), "-H", "Connection: close"]
    spec = {
        "parallelism": pods,
        "backoffLimit": 6,
        "activeDeadlineSeconds": seconds + _START_SECONDS,
        "ttlSecondsAfterFinished": 30,
        "template": _template(
            name, "load", route, settings, ["sh", "-c", _LOAD_SCRIPT, "cockpit-load", *arguments]
        ),
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": {OWN_LABEL: "load"}},
        "spec": spec,
    }


@asynccontextmanager
async def running(client: Client, namespace: str, manifest: Json) -> AsyncIterator[Pod]:
    """Creates a Pod or a Job, yields its first running Pod, and removes it whatever happens."""
    kind, name = manifest["kind"], manifest["metadata"]["name"]
    pod = None
    try:
        await client.create(path(kind, namespace), manifest)
        try:
            async with asyncio.timeout(_START_SECONDS):
                pod = await watch_over(client, namespace, name, True)
        except TimeoutError:
            raise Unreachable(f"{kind} {name} did not start in {_START_SECONDS} s") from None
        yield pod
    finally:
        try:
            await client.delete(path(kind, namespace, name), {"propagationPolicy": "Background"})
        except CockpitError as error:
            # A probe Pod only sleeps until its deadline, but a Job goes on sending.
            if pod and kind == "Job" and not (isinstance(error, ApiError) and error.code == 404):
                raise Unreachable(
                    f"Job {name} was not removed, and runs until its deadline: {error}"
                ) from None


async def watch_over(client: Client, namespace: str, name: str, until_running: bool = False) -> Pod:
    """Raises if one of the Pods cannot do its work."""
    async for event in follow(
        client, path("Pod", namespace), decode_pod, labelSelector=f"{_INSTANCE}={name}"
    ):
        if isinstance(event, Interrupted) and until_running:
            raise event.error
        for pod in (
            event.items if isinstance(event, Relisted) else [event.item] if isinstance(event, Changed) else []
        ):
            if until_running and pod.phase in ("Running", "Succeeded"):
                return pod
            if pod.status.startswith(_CANNOT_RUN) and not pod.terminating:
                raise Unreachable(
                    f"Pod {pod.name} cannot run {pod.spec.images} ({pod.status}). "
                    "With --probe-image, name one that the cluster can pull, with sh and curl 7.84 or later"
                )
    raise AssertionError("a watch never ends")
