"""A running window's picture and its log, from records and with no cluster."""

from dataclasses import replace

import pytest

from cockpit.actions.maintenance.picturing import PictureTaker
from cockpit.analysis.disruption.drain import plan_drain
from cockpit.analysis.disruption.pod_plan import DrainOptions
from cockpit.analysis.overview import overview
from cockpit.journal.codec import decoder, encode
from cockpit.model.window import Awaited, GateState, NodeStep, Phase, Touched, Window
from cockpit.model.window_picture import Arrival, PodTally, RequestSample, WindowPicture
from cockpit.present.ascii import to_ascii
from cockpit.present.overview import overview_document, overview_lines
from cockpit.present.window_news import WindowNews
from cockpit.present.window_progress import window_lines
from tests.analysis.build import cluster, node
from tests.widgets import night
from tests.window.test_plan import deployment

NOW = 100_000


def drawn(window, width=196, height=51, output=()):
    return "\n".join(row.plain for row in window_lines(window, NOW, width, height, output))


def with_step(window, name, **fields):
    return replace(window, steps=tuple(replace(s, **fields) if s.node == name else s for s in window.steps))


@pytest.mark.parametrize("size", [(76, 20), (80, 22), (100, 30), (116, 36), (196, 51)])
@pytest.mark.parametrize("nodes", [4, 200])
def test_at_any_size_it_shows_the_hold_the_node_that_is_out_and_each_service(size, nodes):
    window = night.evicting(NOW, nodes)
    hold = GateState(Awaited.BRAKES, (window.steps[2].node,), NOW - 9, ("shop/pay has gone down.",))
    picture = drawn(replace(window, wait=hold), *size, output=["worker-3 | patching"])
    for part in ("✗ brakes", "shop/pay has gone down", "evicting, cordoned", "svc/api", "svc/web", " left"):
        assert part in picture
    assert max(map(len, picture.splitlines())) <= size[0]
    assert "?" not in to_ascii(picture)


@pytest.mark.parametrize("make", [night.evicting, night.holding, night.spreading])
def test_a_tiny_terminal_gets_no_more_lines_than_it_has(make):
    for width, height in ((1, 0), (12, 3), (40, 9), (300, 12), (30, 70)):
        assert len(window_lines(make(NOW), NOW, width, height, ["printed"])) <= height


def test_the_time_left_says_when_the_work_has_not_been_timed():
    assert "plus the work, which is not timed yet" in drawn(night.evicting(NOW, done=0))
    assert "not timed" not in drawn(night.evicting(NOW))


def test_the_restart_gate_reads_passed_only_after_a_restart():
    returning = replace(with_step(night.evicting(NOW), "worker-3", phase=Phase.SETTLING), wait=None)
    assert "– restart" in drawn(returning)
    assert "✓ restart" in drawn(with_step(returning, "worker-3", rebooted=True))


def test_a_long_night_keeps_few_samples_and_its_one_lost_request():
    picture = WindowPicture()
    for second in range(0, 20_000, 2):
        sample = RequestSample(NOW - 20_000 + second, 10 * second, int(second > 7000))
        picture = picture.updated(WindowPicture(requests={"shop/svc/web": (sample,)}))
    assert 100 <= len(picture.requests["shop/svc/web"]) <= 400
    window = replace(night.evicting(NOW), began=NOW - 20_000, picture=picture)
    (row,) = (row for row in drawn(window, 76, 20).splitlines() if row.startswith("shop/svc/web"))
    chart = row.split()[1]
    assert chart.index("×") / len(chart) == pytest.approx(0.35, abs=0.05)


def test_the_journal_gets_only_what_has_changed_and_a_replay_adds_it_up():
    workload, first, second, third = deployment("a", "b", "b")
    step = NodeStep("a", phase=Phase.EVICTING, began=10, touched=(Touched(night.WEB, 2),))
    window, nodes = Window("id", "lab", 0, (step,)), [node(name) for name in "abcd"]
    before = cluster(*nodes, workload, first, second)
    after = cluster(*nodes[:3], workload, second, third)
    taker = PictureTaker(before)
    changes = [taker.change(before, window, 11)]
    assert taker.change(before, window, 12) is None
    taker.see_pod(third, deleted=False, now=13)
    changes.append(taker.change(after, window, 14))
    assert [each.node for each in changes[1].nodes] == ["a", "b", "d"]
    replayed = window
    for change in (*changes, None):
        replayed = replayed.updated(decoder(Window)(encode(replace(window, picture=change))))
    assert {each.node: each.pods.total for each in replayed.picture.nodes} == {"a": 0, "b": 2, "c": 0}
    assert replayed.picture.arrivals == (Arrival(night.WEB, "b", PodTally(ready=1)),)


def test_the_log_tells_once_of_a_hold_its_end_a_pause_a_restart_and_a_rebalance():
    news, held = WindowNews(), night.holding(NOW)

    def told(window):
        return "\n".join(row.plain for row in news.lines(window, NOW))

    first = told(night.evicting(NOW)) + told(held)
    assert "has opened" not in first
    for part in (
        "The window is on hold",
        "lost 60 of its last 100",
        "sre@desk asked for a pause",
        "1 gate command",
    ):
        assert part in first
    recounted = replace(held.wait, reasons=(held.wait.reasons[0].replace("60", "61"),))
    assert told(replace(held, wait=recounted)) == ""
    assert 'The gate "brakes" has opened, after 20 s' in told(replace(held, wait=None))
    assert "worker-3: has restarted" in told(with_step(held, "worker-3", rebooted=True))
    assert "Evicted shop/api-a, to spread its workload again" in told(night.spreading(NOW))


def test_the_overview_never_calls_a_node_ok_that_a_window_holds():
    whole = cluster(replace(node("a"), window_note="window 1, begun by ops"), node("b"))
    drains = {name: plan_drain(whole, name, DrainOptions(), 1000) for name in "ab"}
    found = overview(whole, 1000)
    assert [each["drain"] for each in overview_document(found, drains)["nodes"]] == ["unknown", "ok"]
    answer, _, held, free, *_ = (row.plain for row in overview_lines(found, drains, None, 120))
    assert "A window holds a. 1 could be drained now." in answer
    assert "held by a window" in held and "ok" not in held and "✓ ok" in free
