import pytest

from cockpit.decode.pods import pod
from cockpit.decode.replicas import ReplicaDecoder


def replica(name, image="a", claim="data", cpu="1"):
    token = {"name": f"token-{name}"}
    container = {"name": "app", "image": image, "volumeMounts": [token]}
    spec = {
        "nodeName": f"node-{name}",
        "containers": [container],
        "initContainers": [container | {"name": "first", "resources": {"requests": {"cpu": cpu}}}],
        "volumes": [token | {"projected": {}}, {"name": "d", "persistentVolumeClaim": {"claimName": claim}}],
    }
    return {"metadata": {"name": name}, "spec": spec}


@pytest.mark.parametrize("difference", [{}, {"image": "b"}, {"claim": "other"}, {"cpu": "2"}])
def test_replicas_read_as_they_would_alone_and_share_a_spec_only_if_it_is_the_same(difference):
    decode, raws = ReplicaDecoder(), [replica("a"), replica("b", **difference)]
    first, second = map(decode, raws)
    assert [first, second] == list(map(pod, raws))
    assert (first.spec is second.spec) == (not difference)
