import pytest

from cockpit.decode.pods import pod
from cockpit.journal.timeline import entries_for
from cockpit.model.probing import Burst, Counts
from tests.analysis.test_loss import explained

HOOK = {"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}}
PROBE = {"readinessProbe": {"tcpSocket": {"port": 80}}}


def web(ready=True, deleted=False, **container):
    metadata = {"name": "web-1", "namespace": "shop", "uid": "1"}
    metadata |= (
        {"deletionTimestamp": "2001-01-01T00:00:00Z"} if deleted else {}
    )  # the cluster's clock is not used
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}
    spec = {"nodeName": "w", "containers": [{"name": "web", "image": "demo", **container}]}
    return pod({"metadata": metadata, "spec": spec, "status": status})


@pytest.mark.parametrize(
    ("old", "new", "delay", "cause"),
    [
        (web(), web(deleted=True), 0.2, "0.2 s after web-1 began terminating (no preStop)"),
        (web(), web(deleted=True), 7, "unexplained"),
        (web(**HOOK), web(deleted=True, **HOOK), 7, "7.0 s after web-1 began terminating (preStop 5 s)"),
        (web(), None, 1, "1.0 s after web-1 was removed with no grace"),
        (web(deleted=True), None, 1, "unexplained"),
        (web(False), web(), 1, "1.0 s after web-1 got traffic with no readiness probe"),
        (web(False, **PROBE), web(**PROBE), 1, "unexplained"),
        (web(), web(False), 0, "just as web-1 turned unready"),
    ],
)
def test_a_change_of_a_pod_explains_the_loss_that_it_can_cause(old, new, delay, cause):
    timeline = list(entries_for("pods", old, new, 100))
    assert explained(Burst(100 + delay, 110, Counts()), timeline, ()) == cause
