"""A StatefulSet's strategy Recreate is behind a feature gate, so its forecast is tested with no server."""

import pytest

from cockpit.analysis.rollout_forecast import forecast_rollout
from cockpit.analysis.rollout_forecast.result import RolloutVerdict
from cockpit.analysis.rollout_forecast.stage import Release
from cockpit.decode.by_kind import DECODERS
from cockpit.kinds.base import REVISION_HASH
from cockpit.model.cluster import Cluster
from cockpit.model.makers import PodMaker
from cockpit.model.workload import Template
from tests.analysis.build import spec
from tests.analysis.dumps import app, machine


def forecast(cpu, **fields):
    objects = app("db", "aab", kind="StatefulSet")
    objects[0]["spec"] |= {"updateStrategy": {"type": "Recreate"}, **fields}
    records = [DECODERS[raw["kind"]](raw) for raw in (*objects, machine("a"), machine("b"))]
    maker = PodMaker(records[0].uid, Template({"app": "db", REVISION_HASH: "next"}, spec(cpu)))
    return forecast_rollout(Cluster.of(records), Release(records[0], maker, "next"))


@pytest.mark.parametrize(("policy", "waves"), [("OrderedReady", 3), ("Parallel", 1)])
def test_every_old_pod_goes_first(policy, waves):
    found = forecast(100, podManagementPolicy=policy)
    assert (found.verdict, found.min_ready, found.max_pods) == (RolloutVerdict.COMPLETES, 0, 3)
    assert found.waves == (waves, waves)


def test_it_gets_stuck_where_the_new_pods_do_not_fit():
    found = forecast(3000)
    assert (found.verdict, found.min_ready, found.updated) == (RolloutVerdict.STUCK, 0, 2)
