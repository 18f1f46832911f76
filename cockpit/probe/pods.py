"""Builds the manifests of the short-lived Pods that the cockpit creates: the probe Pod and the load Job.

Both end by themselves if the cockpit dies. The load Job does not report how its requests ended.
"""

import math
import secrets

from cockpit.model.errors import BadInput
from cockpit.model.objects import CONTROL_PLANE
from cockpit.model.pod import OWN_LABEL
from cockpit.model.record import Json
from cockpit.probe.curl import request_words
from cockpit.probe.service import Route
from cockpit.probe.settings import ProbeSettings

PROBE_POD_SECONDS = 3600
START_SECONDS = 120
_HANDOVER_SECONDS = 20  # An evicted probe Pod goes on sending for this long, unless its successor is sooner.
_RATE_PER_LOAD_POD = 100
_MILLICORES_PER_CURL = 25  # for one started each second, with room to spare
INSTANCE = "cockpit.kube/instance"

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


def _limits(role: str, settings: ProbeSettings) -> Json:
    """Returns limits that grow with the work, and at the usual rates fit a LimitRange or a quota."""
    if role == "load":
        rate, processes = min(settings.rate, _RATE_PER_LOAD_POD), 1.0
    else:
        rate = processes = settings.rate * (1 + settings.retries)
    millicores = min(2000, max(500, math.ceil(_MILLICORES_PER_CURL * processes)))
    mebibytes = min(4096, max(128, math.ceil(3 * rate * settings.timeout)))  # a hung request holds a curl
    return {"cpu": f"{millicores}m", "memory": f"{mebibytes}Mi"}


def _template(name: str, role: str, route: Route, settings: ProbeSettings, command: list[str]) -> Json:
    labels = {**dict(settings.labels), OWN_LABEL: role, INSTANCE: name}
    for selector in route.selectors:
        if selector.matches(labels):
            raise BadInput(
                f"with these labels the {role} Pod would match the selector {selector}, and be taken "
                "for one of the workload's own Pods. Choose another --probe-label"
            )
    container = {
        "name": role,
        "image": settings.image,
        "command": [word.replace("$", "$$") for word in command],  # the kubelet expands $(NAME) and $$
        "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": _limits(role, settings)},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "containers": [container],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        # No UID: OpenShift assigns one from the namespace's range, and refuses any other.
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    return {"metadata": {"labels": labels}, "spec": spec}


def probe_pod(name: str, route: Route, settings: ProbeSettings) -> Json:
    lifetime = math.ceil(settings.duration + START_SECONDS) if settings.duration else PROBE_POD_SECONDS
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
    if settings.outlasts_drain:
        # kubectl drain refuses a Pod that has no controller, and our Pod must not fail the user's drain.
        owner = {"apiVersion": "v1", "kind": "Service", "name": route.service, "uid": route.service_uid}
        pod["metadata"]["ownerReferences"] = [{**owner, "controller": True}]
        pod["spec"]["terminationGracePeriodSeconds"] = _HANDOVER_SECONDS
    return {"apiVersion": "v1", "kind": "Pod", **pod}


def load_job(name: str, route: Route, settings: ProbeSettings) -> Json:
    seconds, pods = math.ceil(settings.duration or 0), math.ceil(settings.rate / _RATE_PER_LOAD_POD)
    each = max(1, round(settings.rate / pods))
    arguments = [str(seconds), str(each), f"{each * pods / settings.rate:.3f}"]
    arguments += [*request_words(route.url, settings), "-H", "Connection: close"]
    spec = {
        "parallelism": pods,
        "backoffLimit": 6,
        "activeDeadlineSeconds": seconds + START_SECONDS,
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
