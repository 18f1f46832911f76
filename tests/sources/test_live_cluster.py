"""What a LiveCluster watches, and what it tells its listeners."""

from cockpit.sources.live_cluster import LiveCluster
from cockpit.system.tasks import background
from tests.sources.test_reader import DEPLOYMENTS, IN_SHOP, client_of, page
from tests.support import until


def pods(**states):
    """Each Pod is given by its name, as its uid and whether it is Ready."""
    items = [
        {
            "metadata": {"name": name, "namespace": "shop", "uid": uid},
            "spec": {"containers": []},
            "status": {"conditions": [{"type": "Ready", "status": str(is_ready)}]},
        }
        for name, (uid, is_ready) in states.items()
    ]
    return page() | {"items": items}


async def test_listeners_are_told_what_a_later_list_changed_with_the_ready_pods_first():
    first = pods(failing=("f", True), gone=("g", True), reborn=("r1", True), same=("s", True))
    later = pods(failing=("f", False), new=("n", True), reborn=("r2", True), same=("s", True))
    lists, told = iter([first]), []
    answers = {"/api/v1/pods": lambda: next(lists, later)}
    async with client_of(answers, may_watch=False) as client, background() as tasks:
        live = LiveCluster(client)
        live.listeners.append(lambda pod, deleted: told.append((pod.uid, deleted)))
        tasks.start(live.keep_up(["Pod"]))
        await until(lambda: told)
    assert told == [("n", False), ("r2", False), ("f", False), ("g", True), ("r1", True)]


async def test_one_namespace_is_watched_alone_and_the_nodes_as_ever():
    answers = {DEPLOYMENTS: page("web", "other"), IN_SHOP: page("web"), "/api/v1/nodes": page("a")}
    async with client_of(answers) as client, background() as tasks:
        live = LiveCluster(client)
        tasks.start(live.keep_up(["Deployment", "Node"], "shop"))
        await live.until_read("Deployment", "Node")
    assert [each.name for each in (*live.cluster.workloads, *live.cluster.nodes)] == ["web", "a"]
    assert not live.cluster.unread
