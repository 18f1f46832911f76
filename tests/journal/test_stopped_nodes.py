from dataclasses import replace

import pytest

from cockpit.analysis.stopwatch import laps
from cockpit.decode import objects as decode
from cockpit.decode.pods import pod
from cockpit.journal.stopped_nodes import advance, begin, count
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.probing import NodeTest, Outcome, Result
from cockpit.model.snapshot import ClusterInfo, Objects, Snapshot
from cockpit.model.workload import Ref
from cockpit.present.panes.stopwatch import stopwatch_lines
from cockpit.present.panes.view import Frame
from cockpit.present.words.stopwatch import lap_note, node_test_summary

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def with_pods(**tolerated):
    def raw(name, lengths):
        tolerations = [{"operator": "Exists", "tolerationSeconds": seconds} for seconds in lengths]
        spec = {"nodeName": "w", "containers": [], "tolerations": tolerations}
        return {"metadata": {"name": name, "namespace": "shop", "uid": name}, "spec": spec, "status": READY}

    node = decode.node({"metadata": {"name": "w"}, "spec": {}, "status": READY})
    pods = tuple(pod(raw(name, lengths)) for name, lengths in tolerated.items())
    return Snapshot(0, Ref("Deployment", "shop", "web"), objects=Objects(pods=pods, nodes=(node,)))


def notes(test, now):
    return {lap.phase: lap_note(lap, test, now) for lap in laps(test, ControllerSettings())}


def test_each_pod_counts_down_from_its_own_toleration():
    test = replace(begin("w", 100, with_pods(a=[30, 5], b=[None], c=[])), not_ready=150, tainted=150)
    assert test.tolerations == {"a": 30, "b": None, "c": 0}
    assert notes(test, 160)["tainted NoExecute"] == (
        "tolerated by a for 30 s (20 s left), by b for ever and by c for 0 s"
    )


@pytest.mark.parametrize(("started", "renewed", "back"), [(None, 6, False), (8, 6, False), (8, 9, True)])
def test_a_node_that_was_never_missed_is_back_only_by_a_renewal_after_its_start(started, renewed, back):
    snapshot = replace(with_pods(a=[300]), cluster=ClusterInfo(clock_offset=30))
    lease = decode.lease({"metadata": {"name": "w"}, "spec": {"renewTime": f"1970-01-01T00:00:3{renewed}Z"}})
    test = advance(replace(begin("w", 1, snapshot), started=started), snapshot, lease, 10)
    assert (test.back, test.last_lease) == ((10, None) if back else (None, renewed))


@pytest.mark.parametrize("room", [4, 5, 6, 7])
def test_a_short_pane_shows_the_laps_around_the_present(room):
    test = NodeTest("w", 100, ("a",), 2, 1, 2, 300, not_ready=145, unrouted=145, tainted=150)
    lines = stopwatch_lines(test, with_pods(), Frame(160, 160, 30), room)
    text = "\n".join(line.plain for line in lines)
    assert (len(lines), "+50.0 s" in text, "replacement Pods Ready" in text) == (room, True, True)


def test_measured_loss_covers_the_failure_window_alone():
    test = NodeTest("w", 100, ("a",), 2, 1, 2, 300, not_ready=145, unrouted=145, tainted=150)
    sent = [
        (99, Outcome.OK),
        (101, "timeout"),
        (120, Outcome.CLIENT_FAULT),
        (144, Outcome.OK),
        (146, Outcome.OK),
    ]
    test = count(test, [Result(*result) for result in sent])
    assert node_test_summary(test, 160) == [
        "requests went to dead Pods for 45 s; Pods were missing for 60 s so far",
        "expected loss 50%, as 1 of 2 endpoints died",
        "measured loss 1 of 2 (50.0%, likely 9.45% to 90.5%)",
    ]
    assert notes(test, 160)["stopped"] == "reported Ready and given requests for 45 s"
    assert notes(test, 160)["replacement Ready"] == "due in 4 min 50 s"
