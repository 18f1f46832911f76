"""How kind, k3d and minikube mark the container that runs a node. A name alone proves nothing.

A minikube in a virtual machine, or in a Podman that needs sudo, has no container that we can see, and is
refused. Starting minikube's control plane again can move the API server's port, and a running cockpit keeps
the old one.
"""

import re
from dataclasses import dataclass

from cockpit.model.errors import BadInput, Unreachable
from cockpit.model.objects import Node

_NAME = r"[A-Za-z0-9][\w.-]*"
_KIND_PROVIDER = re.compile(rf"kind://(docker|podman|nerdctl)/({_NAME})/({_NAME})")
_MINIKUBE_PROFILE = "minikube.k8s.io/name"


@dataclass(frozen=True)
class Expected:
    """What the node's container must look like."""

    cluster: str  # for messages, as "kind cluster demo"
    engines: tuple[str, ...]  # those that may hold it
    labels: dict[str, tuple[str, ...]]  # with the values that each may have
    control_plane: tuple[str, str]  # the label and value that mark one
    start: tuple[str, ...] = ()  # where the engine's own start would not bring the node back


def expected_container(context: str, name: str, node: Node | None) -> Expected:
    """`node` is None when the API server cannot be asked."""
    if node is None:
        return _by_context(context, name)
    if (found := _KIND_PROVIDER.fullmatch(node.provider_id)) and found[3] == name:
        return _kind(found[2], (found[1],))
    if node.provider_id == f"k3s://{name}" and name.startswith("k3d-"):  # any k3s has such a providerID
        return _k3d(context)
    if _is_minikube_node(profile := node.labels.get(_MINIKUBE_PROFILE, ""), name):
        return _minikube(profile, name)
    raise BadInput(
        "stopping or starting a node is offered on kind, k3d, minikube and the lab only: the labels and "
        f"providerID of {name} ({node.provider_id or 'none'}) name no local container, "
        "and the cockpit never stops a real machine"
    )


def is_local(node: Node) -> bool:
    """True if the Node says that it runs in a container of kind, k3d or minikube."""
    try:
        expected_container("", node.name, node)
    except BadInput:
        return False
    return True


def _by_context(context: str, name: str) -> Expected:
    if re.fullmatch(_NAME, name):
        if context.startswith("kind-"):
            return _kind(context.removeprefix("kind-"), ("docker", "podman", "nerdctl"))
        if context.startswith("k3d-"):
            return _k3d(context)
        if _is_minikube_node(context, name):
            return _minikube(context, name)
    raise Unreachable(
        f"the API server does not answer, and {context} is not the kind, k3d or minikube context of that node"
    )


def _kind(cluster: str, engines: tuple[str, ...]) -> Expected:
    labels = {"io.x-k8s.kind.cluster": (cluster,), "io.x-k8s.kind.role": ("worker", "control-plane")}
    return Expected(f"kind cluster {cluster}", engines, labels, ("io.x-k8s.kind.role", "control-plane"))


def _k3d(context: str) -> Expected:
    labels: dict[str, tuple[str, ...]] = {"app": ("k3d",), "k3d.role": ("server", "agent")}
    cluster = "a k3d cluster"
    if context.startswith("k3d-"):  # the Node does not name its cluster
        labels["k3d.cluster"] = (context.removeprefix("k3d-"),)
        cluster = f"k3d cluster {context.removeprefix('k3d-')}"
    return Expected(cluster, ("docker", "podman"), labels, ("k3d.role", "server"))


def _is_minikube_node(profile: str, name: str) -> bool:
    return bool(re.fullmatch(_NAME, profile) and re.fullmatch(rf"{re.escape(profile)}(-m\d+)?", name))


def _minikube(profile: str, name: str) -> Expected:
    return Expected(
        f"minikube profile {profile}",
        ("docker", "podman"),
        {"created_by.minikube.sigs.k8s.io": ("true",), "name.minikube.sigs.k8s.io": (name,)},
        ("name.minikube.sigs.k8s.io", profile),
        ("minikube", "node", "start", name, "--profile", profile),  # its kubelet does not start at boot
    )
