"""Forecasts over time: windows, cold starts and the score."""

from dataclasses import replace

from cockpit.analysis.hpa.forecast import cold_memory, forecast
from cockpit.analysis.hpa.tracker import HpaTracker
from cockpit.present.words.forecast import forecast_headline, miss_cause
from tests.analysis.hpa.build import NOW, inputs, status


def seen(count, percent, reported, leader="a"):
    return replace(inputs([percent] * count, low=2, high=6, status=reported), leader=leader)


def follow(tracker, base, start, end):
    return [tracker.observe(base, NOW + second) for second in range(start, end)][-1]


def cold(base, second):
    return forecast(base, cold_memory(base, NOW + second), NOW + second)


def test_the_window_runs_from_the_last_high_recommendation():
    tracker, steady = HpaTracker(), replace(status(6, 6, 50), last_scale=NOW)
    follow(tracker, seen(6, 50, steady), 1, 602)
    follow(tracker, seen(6, 20, steady), 602, 615)
    held = seen(6, 20, status(6, 6, 20, "ScaleDownStabilized"))
    made = follow(tracker, held, 615, 863)
    assert (made.decision.replicas, made.low, made.high) == (6, 6, 6)
    assert forecast_headline(made, NOW + 862) == "6 → 3 in 38 s"
    made = follow(tracker, held, 863, 899)
    assert (made.decision.replicas, made.due) == (3, NOW + 900)


def test_a_new_hpa_holds_its_first_count_for_one_window():
    base = seen(6, 20, None)
    made = cold(replace(base, autoscaler=replace(base.autoscaler, created=NOW)), 1)
    assert (made.decision.replicas, made.low, made.high) == (6, 6, 6)
    assert (made.due, made.later.replicas, made.later.at) == (NOW + 15.5, 3, NOW + 315.5)


def test_a_cold_start_in_a_window_gives_a_range():
    held = seen(6, 20, status(6, 6, 20, "ScaleDownStabilized"))
    made = cold(held, 100)
    assert (made.decision.replicas, made.low, made.high) == (6, 3, 6)
    assert forecast_headline(made, NOW + 100.5) == "6 → 3 within 3 min 5 s"
    assert cold(held, 275).decision.replicas == 3


def test_a_cold_start_knows_the_last_recommendation_from_the_reported_value():
    assert cold(seen(6, 5, status(6, 6, 30, "ScaleDownStabilized")), 275).decision.replicas == 4
    spiked = inputs([10] * 6, status=status(3, 6, 400, "SucceededRescale", "ScaleUpLimit"))
    assert cold(spiked, 5).decision.replicas == 12


def test_a_cold_start_does_not_skip_a_tick_that_may_still_be_to_come():
    assert forecast_headline(cold(seen(2, 72, status(2, 2, 50)), 15.7), NOW + 15.7) == "2 → 3 now"


def test_a_restarted_controller_starts_the_window_again():
    tracker, reported = HpaTracker(), status(6, 6, 20, "ScaleDownStabilized")
    follow(tracker, seen(6, 20, reported), 1, 100)
    follow(tracker, seen(6, 20, reported, leader=""), 100, 110)
    made = follow(tracker, seen(6, 20, reported, leader="b"), 110, 130)
    assert (made.later.at, made.low) == (NOW + 425, 6)


def test_scores_rescales_apart_from_holds():
    tracker = HpaTracker()
    follow(tracker, seen(2, 50, status(2, 2, 50)), 1, 35)
    follow(tracker, seen(2, 72, status(2, 2, 50)), 35, 45)
    tracker.observe(seen(3, 72, status(2, 3, 72, "SucceededRescale")), NOW + 45)
    score = tracker.memory.score
    assert (score.rescales, score.rescales_right, score.holds, score.holds_right) == (1, 1, 2, 2)
    assert score.notable[0].lead == 10


def test_a_sample_seen_only_after_the_decision_is_a_miss_with_its_cause():
    tracker, rescaled = HpaTracker(), status(2, 3, 72, "SucceededRescale")
    follow(tracker, seen(2, 50, status(2, 2, 50)), 1, 15)
    for second, percent in ((15, 50), (16, 72)):
        tracker.observe(inputs([percent] * 2, current=3, status=rescaled), NOW + second)
    (verdict,) = tracker.memory.score.notable
    assert (verdict.predicted, verdict.actual, verdict.sample_age) == (2, 3, 0)
    assert miss_cause(verdict) == "a new sample arrived just before the decision"


def test_a_decision_during_a_gap_is_not_scored():
    tracker = HpaTracker()
    follow(tracker, seen(2, 72, status(2, 2, 50)), 1, 10)
    tracker.lose_sight()
    tracker.observe(seen(3, 48, status(2, 3, 72, "SucceededRescale", written=NOW + 15)), NOW + 20)
    assert tracker.memory.score.rescales == 0
