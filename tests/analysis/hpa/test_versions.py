"""What Kubernetes 1.37 changes. The right values are traced from its controller's source."""

from dataclasses import replace

import pytest

from cockpit.analysis.hpa.forecast import cold_memory, forecast
from cockpit.analysis.hpa.tracker import HpaTracker
from cockpit.analysis.hpa.whatif import Changes, with_changes
from cockpit.decode.autoscalers import autoscaler
from cockpit.model.autoscaler import Behavior, Rules, ScalingPolicy
from cockpit.model.workload import Condition
from cockpit.present.words.forecast import forecast_headline
from tests.analysis.hpa.build import NOW, QUEUE, decided, inputs, status, with_reading

ASLEEP = replace(status(0, 0, 0), conditions={"ScaledToZero": Condition("True")})


def at_generation(base, generation, observed):
    old = base.autoscaler.status
    new = replace(old, observed_generation=observed, digest=f"{old.digest} {observed}")
    return replace(base, autoscaler=replace(base.autoscaler, generation=generation, status=new))


def follow(tracker, base, start, end):
    return [tracker.observe(base, NOW + second) for second in range(start, end)][-1]


def headline(base, second):
    return forecast_headline(forecast(base, cold_memory(base, NOW + second), NOW + second), NOW + second)


def test_generations_are_decoded():
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 3}
    reported = {"observedGeneration": 2, "conditions": [{"type": "AbleToScale", "status": "True"}]}
    hpa = autoscaler({"metadata": {"name": "web", "generation": 3}, "spec": spec, "status": reported})
    assert (hpa.generation, hpa.status.observed_generation) == (3, 2)


@pytest.mark.parametrize(
    ("minor", "percent", "said"),
    [
        (36, 100, "2 → 4 in 12 s"),
        (37, 100, "2 → 4 now"),
        (36, 10, "2 → 1 in 5 min 12 s"),
        (37, 10, "2 → 1 in 5 min"),
    ],
)
def test_a_new_hpa(minor, percent, said):
    base = inputs([percent] * 2, minor=minor)
    assert headline(replace(base, autoscaler=replace(base.autoscaler, created=NOW)), 3.5) == said


@pytest.mark.parametrize(("minor", "said"), [(36, "2 → 5 in 10 s"), (37, "2 → 5 now")])
def test_an_edit(minor, said):
    assert (
        headline(at_generation(inputs([50] * 2, low=5, minor=minor, status=status(2, 2, 50)), 2, 1), 5.5)
        == said
    )


def test_a_what_if_of_the_spec_is_an_edit_and_one_of_the_load_is_not():
    base = at_generation(inputs([50] * 2, minor=37, status=status(2, 2, 50)), 1, 1)
    assert headline(with_changes(base, Changes(minimum=5)), 5.5) == "2 → 5 now"
    assert headline(with_changes(base, Changes(value=100)), 5.5) == "2 → 4 in 10 s"


@pytest.mark.parametrize("edit_seen_alone", [True, False])
def test_an_edit_leaves_the_ticks_where_they_were_and_uses_up_the_policy(edit_seen_alone):
    def seen(current, high, reported, *generations):
        slow = Behavior(up=Rules((ScalingPolicy("Pods", 2, 15),), window=0))
        return at_generation(
            inputs([400] * 2, current, 1, high, behavior=slow, minor=37, status=reported), *generations
        )

    tracker, pinned = HpaTracker(), status(2, 2, 400, limited="TooManyReplicas")
    follow(tracker, seen(2, 2, pinned, 1, 1), 1, 21)  # ticks fall at 0.5, 15.5, 30.5 and 45.5
    score = tracker.memory.score
    if edit_seen_alone:
        made = tracker.observe(seen(2, 20, pinned, 2, 1), NOW + 20.9)
        assert (made.decision.replicas, made.due) == (4, NOW + 20.9)
    made = tracker.observe(seen(4, 20, status(2, 4, 400, "SucceededRescale", "ScaleUpLimit"), 2, 2), NOW + 21)
    # At 30.5 the rescale is 9.5 s old, and so still inside the policy's 15 s.
    assert (made.due, made.decision.replicas) == (NOW + 30.5, 4)
    assert (made.later.at, made.later.replicas) == (NOW + 45.5, 6)
    assert tracker.memory.score == score


def test_a_hold_after_an_edit_ends_on_a_tick():
    def seen(low, *generations):
        return at_generation(inputs([50] * 6, low=low, minor=37, status=status(6, 6, 50)), *generations)

    tracker = HpaTracker()
    follow(tracker, seen(1, 1, 1), 1, 21)
    edited = seen(1, 2, 1)
    (metric,) = edited.autoscaler.metrics
    edited = replace(edited, autoscaler=replace(edited.autoscaler, metrics=(replace(metric, target=100),)))
    made = tracker.observe(edited, NOW + 21)
    assert (made.due, made.decision.replicas) == (NOW + 21, 6)
    assert (made.later.at, made.later.replicas) == (NOW + 315.5, 3)


@pytest.mark.parametrize(("minor", "ends"), [(36, 415), (37, 400)])
def test_a_restarted_controller_starts_the_window_at_its_first_reconcile(minor, ends):
    tracker, held = (
        HpaTracker(),
        inputs([20] * 6, minor=minor, status=status(6, 6, 20, "ScaleDownStabilized")),
    )
    follow(tracker, replace(held, leader="a"), 1, 100)
    assert follow(tracker, replace(held, leader="b"), 100, 130).later.at == NOW + ends


def test_an_empty_queue_scales_to_zero():
    base = inputs([50], low=0, metric=QUEUE, minor=37)
    assert decided(with_reading(base, QUEUE, total=0)).replicas == 0


@pytest.mark.parametrize(
    ("reported", "low", "total", "replicas", "code"),
    [
        (ASLEEP, 0, 9000, 3, "DesiredWithinRange"),
        (ASLEEP, 0, 0, 0, "DesiredWithinRange"),
        (status(0, 0, 0), 0, 9000, 0, "ScalingDisabled"),  # a person's zero stays
        (ASLEEP, 2, 12_000, 3, "DesiredWithinRange"),
        (ASLEEP, 2, 0, 2, "TooFewReplicas"),
        (ASLEEP, 6, 40_000, 6, "ScaleUpLimit"),
        (ASLEEP, 2, None, 0, "FailedGetExternalMetric"),
    ],
)
def test_waking_from_zero(reported, low, total, replicas, code):
    decision = decided(
        with_reading(inputs([], low=low, metric=QUEUE, minor=37, status=reported), QUEUE, total=total)
    )
    assert (decision.replicas, decision.code) == (replicas, code)
