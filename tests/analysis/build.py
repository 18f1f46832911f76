"""Small clusters of records, for rules that are tested with no server."""

from cockpit.model.cluster import Cluster
from cockpit.model.makers import PodMaker
from cockpit.model.objects import HOSTNAME, Budget, Node
from cockpit.model.pod import Container, Owner, Pod, PodSpec
from cockpit.model.selector import Selector
from cockpit.model.workload import Template

APP = {"app": "web"}


def node(name, cpu=4000, labels=None, **more):
    return Node(name, {HOSTNAME: name, **(labels or {})}, allocatable={"cpu": cpu, "pods": 110_000}, **more)


def spec(cpu=100, **more):
    return PodSpec((Container("app", "demo", {"cpu": cpu}),), **more)


def owner(kind="ReplicaSet", name="web"):
    return Owner(kind, name, f"{kind}/{name}", "apps/v1")


def pod(name, on, **more):
    given = {"labels": APP, "owner": owner(), "spec": spec(), "readiness": "True", **more}
    return Pod(name, "shop", name, node=on, **given)


def budget(pods, needed, name="web", **more):
    given = {"min_available": needed, "healthy": pods, **more}
    allowed = max(0, given["healthy"] - needed)
    return Budget(name, "shop", Selector.of(APP), expected=pods, needed=needed, allowed=allowed, **given)


def maker(like, **more):
    return PodMaker(like.owner.uid, **{"template": Template(like.labels, like.spec), **more})


def cluster(*records, unread=None):
    """Unless a maker is given, each owner's template is that of its Pods."""
    makers = [maker(item) for item in records if isinstance(item, Pod) and item.owner]
    return Cluster.of([*makers, *records], unread)
