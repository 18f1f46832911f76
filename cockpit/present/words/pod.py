"""One Pod, described."""

from collections.abc import Mapping, Sequence

from cockpit.model.errors import CockpitError
from cockpit.model.objects import Notice
from cockpit.model.pod import Container, Pod
from cockpit.model.quantity import show
from cockpit.model.text import clean_lines, span, utc


def pod_description(pod: Pod, notices: Sequence[Notice] | CockpitError, now: float) -> list[str]:
    """`now` is on the cluster's clock."""
    owner = f"{pod.owner.kind} {pod.owner.name}" if pod.owner else "none"
    facts = {
        "Status": f"{pod.status}  {pod.message}",
        "Ready": pod.readiness or "not reported",
        "Node": pod.node or "none yet",
        "Owner": f"{owner} (adopted)" if pod.adopted else owner,
        "Created": utc(pod.created),
        "Deletion": f"{utc(pod.deletion)} (the deadline, not the request)" if pod.deletion else "",
        "Restarts": str(pod.restarts),
        "Grace": f"{pod.spec.grace} s",
        "Labels": ", ".join(f"{key}={value}" for key, value in pod.labels.items()),
    }
    lines = [f"{name:<10}{value}".rstrip() for name, value in facts.items() if value]
    lines += ["", "Containers", *map(_container, pod.spec.containers), ""]
    if isinstance(notices, CockpitError):
        return [*lines, f"Events: {notices}"]
    told = [
        f"  {span(now - n.at):>7} ago  {n.reason}: {n.message}" for n in sorted(notices, key=lambda n: n.at)
    ]
    return [*lines, "Events", *(told or ["  none"])]


def _container(container: Container) -> str:
    traits = [
        container.role if container.role != "app" else "",
        *(f"{resource} {show(amount, resource)}" for resource, amount in container.requests.items()),
        f"readiness {container.readiness_path or 'probe'}"
        if container.has_readiness
        else "no readiness probe",
        "preStop" if container.has_pre_stop else "no preStop",
    ]
    return f"  {container.name}  {container.image}  {', '.join(filter(None, traits))}"


def log_lines(logs: Mapping[str, str | CockpitError]) -> list[str]:
    """By container."""
    lines = []
    for container, text in logs.items():
        if len(logs) > 1:
            lines.append(f"── {container} ──")
        lines += [f"({text})"] if isinstance(text, CockpitError) else clean_lines(text) or ["(no output)"]
    return lines
