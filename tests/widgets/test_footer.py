import pytest

from cockpit.actions.local_clusters import is_local
from cockpit.model.objects import Node
from widgets import keys


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (Node("demo-worker", {}, provider_id="kind://docker/demo/demo-worker"), True),
        (Node("k3d-demo-agent-0", {}, provider_id="k3s://k3d-demo-agent-0"), True),
        (Node("minikube", {"minikube.k8s.io/name": "minikube"}), True),
        (Node("edge-1", {}, provider_id="k3s://edge-1"), False),
        (Node("ip-10-0-0-11", {}, provider_id="aws:///eu-west-1a/i-0abc"), False),
        (Node("rack-4", {}), False),
    ],
)
def test_only_a_node_in_a_local_container_counts_as_one_that_can_be_stopped(node, expected):
    assert is_local(node) is expected


@pytest.mark.parametrize("can_stop_nodes", [True, False])
def test_the_footers_offer_stop_and_start_only_where_they_work(can_stop_nodes):
    for footer in (keys.footer(300, can_stop_nodes), keys.exercise_footer(300, False, can_stop_nodes)):
        assert ("X stop" in footer.plain, "S start" in footer.plain) == (can_stop_nodes, can_stop_nodes)
        assert "D drain" in footer.plain
