"""Describes one Pod."""

from collections.abc import Sequence

from cockpit.model.errors import CockpitError
from cockpit.model.objects import Notice
from cockpit.model.pod import Container, Pod
from cockpit.model.quantity import show
from cockpit.model.text import listing, span, utc


def pod_description(pod: Pod, notices: Sequence[Notice] | CockpitError, now: float) -> list[str]:
    """Lists the Pod's facts, containers and Events. `now` is on the cluster's clock."""
    owner = f"{pod.owner.kind} {pod.owner.name}" if pod.owner else "none"
    facts = {
        "Status": f"{pod.status}  {pod.message}",
        "Ready": pod.readiness or "not reported",
        "Node": pod.node or "none yet",
        "Owner": f"{owner} (adopted)" if pod.adopted else owner,
        "Created": utc(pod.created),
        "Deletion": f"{utc(pod.deletion)} (deletionTimestamp, the deadline to stop)" if pod.deletion else "",
        "Restarts": str(pod.restarts),
        "Shutdown": f"it has {pod.spec.grace} s to stop before it is killed",
        "Labels": ", ".join(f"{key}={value}" for key, value in pod.labels.items()),
    }
    lines = [f"{name:<10}{value}".rstrip() for name, value in facts.items() if value]
    lines += ["", "Containers", *(text for c in pod.spec.containers for text in _container(c)), ""]
    if isinstance(notices, CockpitError):
        return [*lines, f"Its Events cannot be read: {notices}"]
    told = [
        f"  {span(now - n.at):>7} ago  {n.reason}: {n.message}" for n in sorted(notices, key=lambda n: n.at)
    ]
    return [*lines, "Events", *(told or ["  none"])]


def _container(container: Container) -> list[str]:
    role = "" if container.role == "app" else f" ({container.role})"
    requests = listing(
        (f"{show(amount, name)} of {name}" for name, amount in container.requests.items()), None
    )
    probe = f"asks for {container.readiness_path}" if container.readiness_path else "is set"
    return [
        f"  {container.name}{role} runs {container.image}",
        f"    It requests {requests or 'nothing'}.",
        f"    Its readiness probe {probe}." if container.has_readiness else "    It has no readiness probe.",
        f"    It has {'a' if container.has_pre_stop else 'no'} preStop hook.",
    ]
