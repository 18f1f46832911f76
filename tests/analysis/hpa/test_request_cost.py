from cockpit.analysis.hpa.request_cost import request_cost
from cockpit.model.probing import Load
from cockpit.model.scaling import ChartPoint
from cockpit.model.snapshot import HpaState, Snapshot, TrafficState
from cockpit.model.workload import Ref


def seen(totals, load, now=1000):
    chart = tuple(ChartPoint(at, None, 2, total=total) for at, total in totals.items())
    return Snapshot(
        now, Ref("Deployment", "shop", "web"), hpa=HpaState(chart=chart), traffic=TrafficState(last_load=load)
    )


LOAD = Load(20, "/", until=400, since=100)


def test_the_cost_is_the_settled_rise_and_outlasts_the_load():
    cost = request_cost(seen({0: 10, 115: 40, 130: 90, 300: 300, 315: 90, 420: 10}, LOAD))
    assert (cost.before, cost.during, cost.total_at(200)) == (10, 90, 810)


def test_no_cost_is_claimed_from_a_short_load_a_small_rise_or_no_reading_before():
    assert request_cost(seen({0: 10, 115: 90}, LOAD, now=130)) is None
    assert request_cost(seen({0: 1000, 115: 1080}, LOAD)) is None
    assert request_cost(seen({115: 90}, LOAD)) is None
