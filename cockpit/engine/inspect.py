"""On-demand reads for the UI: a Pod's details and logs, and what else could be shown."""

import time

from cockpit.kube.client import ApiError, Client
from cockpit.kube.discovery import names, workloads_in
from cockpit.kube.paths import path
from cockpit.kube.survey import read
from cockpit.model.pod import Pod
from cockpit.model.quantity import show
from cockpit.model.text import clean_lines, span, utc
from cockpit.model.workload import Ref

_LOG_LINES = 200


async def describe(client: Client, pod: Pod) -> list[str]:
    owner = f"{pod.owner.kind} {pod.owner.name}{' (adopted)' * pod.adopted}" if pod.owner else "none"
    facts = {
        "Status": f"{pod.status}  {pod.message}",
        "Ready": pod.readiness or "not reported",
        "Node": pod.node or "none yet",
        "Owner": owner,
        "Created": utc(pod.created),
        "Deletion": f"{utc(pod.deletion)} (the deadline, not the request)" if pod.deletion else "",
        "Restarts": str(pod.restarts),
        "Grace": f"{pod.spec.grace} s",
        "Labels": ", ".join(f"{key}={value}" for key, value in pod.labels.items()),
    }
    lines = [f"{name:<10}{value}".rstrip() for name, value in facts.items() if value] + ["", "Containers"]
    for container in pod.spec.containers:
        traits = [
            container.role if container.role != "app" else "",
            *(f"{resource} {show(amount, resource)}" for resource, amount in container.requests.items()),
            f"readiness {container.readiness_path or 'probe'}"
            if container.has_readiness
            else "no readiness probe",
            "preStop" if container.has_pre_stop else "no preStop",
        ]
        lines.append(f"  {container.name}  {container.image}  {', '.join(filter(None, traits))}")
    try:
        notices = await read(client, "Event", pod.namespace, fieldSelector=f"involvedObject.uid={pod.uid}")
    except ApiError as error:
        return [*lines, "", f"Events: {error}"]
    now = time.time() + client.clock_offset
    told = [
        f"  {span(now - n.at):>7} ago  {n.reason}: {n.message}" for n in sorted(notices, key=lambda n: n.at)
    ]
    return [*lines, "", "Events", *(told or ["  none"])]


async def logs(client: Client, pod: Pod) -> list[str]:
    lines = []
    for container in pod.spec.containers:
        lines += [f"── {container.name} ──"] if len(pod.spec.containers) > 1 else []
        try:
            url = path("Pod", pod.namespace, pod.name, "log")
            text = await client.text(url, container=container.name, tailLines=_LOG_LINES, limitBytes=1 << 20)
            lines += clean_lines(text) or ["(no output)"]
        except ApiError as error:
            lines.append(f"({error})")
    return lines


async def workloads(client: Client, namespace: str) -> list[Ref]:
    return await workloads_in(client, namespace)


async def namespaces(client: Client) -> list[str]:
    return await names(client, "Namespace")
