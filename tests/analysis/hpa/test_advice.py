"""What would change the answer, why nothing moves, and what-if."""

import re
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit.analysis.hpa.forecast import forecast
from cockpit.analysis.hpa.whatif import Changes, with_changes
from cockpit.model.autoscaler import Behavior
from cockpit.model.errors import BadInput
from cockpit.model.pod import Container, PodSpec
from cockpit.model.scaling import HpaMemory, Score, ScoredForecast, TimedCount
from cockpit.present.words.hpa_advice import diagnose, thresholds, trouble_texts
from tests.analysis.hpa.build import CPU, NOW, QUEUE, decided, inputs, status, with_reading


def notes(base, **memory):
    return " ".join(diagnose(base, HpaMemory(NOW, **memory), decided(base), NOW))


def on_workload(base, **fields):
    return replace(base, workload=replace(base.workload, **fields))


def test_thresholds():
    base = inputs([38] * 4, low=2, high=6)
    expected = [
        "The HPA takes 45% to 55% as on target.",
        "At 37% or less it scales down to 3.",
        "At 56% or more it scales up to 5.",
    ]
    assert thresholds(base, decided(base)) == expected


@given(st.integers(2, 30), st.integers(5, 200), st.integers(0, 2))
def test_each_threshold_is_the_first_value_that_moves(count, target, unsampled):
    def at(percent):
        return inputs([percent] * count + [None] * unsampled, metric=replace(CPU, target=target))

    current = count + unsampled
    for line in thresholds(at(target), decided(at(target)))[1:]:
        percent, side, replicas = re.fullmatch(r"At (\d+)%.* scales (\w+) to (\d+)\.", line).groups()
        assert decided(at(int(percent))).recommendation == int(replicas) != current
        assert decided(at(int(percent) + (1 if side == "down" else -1))).recommendation == current


@pytest.mark.parametrize(
    ("reading", "words"),
    [
        ({"problem": "absent"}, "Install metrics-server"),
        ({"problem": "unavailable"}, "--kubelet-insecure-tls; that is for labs only"),
        ({"problem": "forbidden", "detail": "metrics.k8s.io"}, "you may not read metrics.k8s.io"),
        ({}, "no ready Pod has a sample yet"),
    ],
)
def test_unknown_is_never_zero(reading, words):
    base = with_reading(inputs([50] * 3), CPU, **reading)
    assert (decided(base).replicas, decided(base).proposals[0].value) == (3, None)
    assert "<unknown>" in notes(base)
    assert words in notes(base)


def test_one_failed_pod_without_a_request_is_named():
    old = (None, {"phase": "Failed", "spec": PodSpec((Container("log"),))})
    assert "container log of Pod web-1 has no cpu request" in notes(inputs([90, old]))


def test_forbidden_metrics_give_an_estimate():
    base = with_reading(inputs([None] * 2, status=status(2, 2, 72)), CPU, problem="forbidden")
    made = forecast(base, HpaMemory(NOW), NOW)
    assert (made.estimate, made.decision.replicas, made.low, made.high) == (True, 3, 2, 3)


def test_names_what_stands_in_the_way():
    calm = inputs([50] * 3, status=status(3, 3, 50))
    assert notes(calm) == ""
    assert "Pinned at max: the load asks for 12" in notes(inputs([100] * 6, high=6))
    unplaced = (None, {"phase": "Pending", "node": "", "message": "0/3 nodes are available"})
    assert "1 new Pod is Pending" in notes(inputs([90, unplaced]))
    assert "manifest fights the HPA" in notes(on_workload(calm, applied_replicas="it sets replicas"))
    moves = tuple(ScoredForecast(NOW - 100 + n, 2 + n % 2, 0, 3 - n % 2, 0, 0, 0) for n in range(4))
    assert "Flapping: 3 changes" in notes(calm, score=Score(notable=moves))
    assert notes(calm, score=Score(notable=moves[1:])) == ""


def test_a_manual_scale_is_about_to_be_undone():
    base = inputs([50] * 8, high=6, status=status(3, 3, 50))
    assert "manual scale to 8" in notes(on_workload(base, scaled_by="kubectl"))
    assert notes(on_workload(base, scaled_by="kube-controller-manager")) == ""


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (Changes(), 4),
        (Changes(value=Fraction(70)), 6),
        (Changes(target=Fraction(40)), 5),
        (Changes(request=Fraction(1, 5)), 2),
        (Changes(minimum=5), 5),
        (Changes(value=Fraction(90), maximum=7), 7),
    ],
)
def test_what_if(changes, expected):
    assert decided(with_changes(inputs([50] * 4), changes)).replicas == expected


@pytest.mark.parametrize("behavior", [None, Behavior(down=replace(Behavior().down, window=120))])
def test_what_if_the_window_were_shorter(behavior):
    base, history = inputs([20] * 4, behavior=behavior), (TimedCount(NOW - 60, 4),)
    assert decided(base, recommendations=history).replicas == 4
    assert decided(with_changes(base, Changes(window=30)), recommendations=history).replicas == 2


def test_what_if_on_an_external_metric():
    base = with_reading(inputs([None] * 2, metric=QUEUE), QUEUE, total=8000)
    assert decided(with_changes(base, Changes(value=Fraction(6)))).replicas == 3
    with pytest.raises(BadInput, match="request plays no part"):
        with_changes(base, Changes(request=Fraction(1)))


def test_new_pods_that_await_their_first_sample_are_a_remark_and_no_trouble():
    old = with_reading(inputs([50] * 3), CPU)
    new = replace(old, pods=tuple(replace(pod, readiness_since=NOW - 5) for pod in old.pods))
    assert trouble_texts(old, HpaMemory(NOW), decided(old), NOW)
    assert not trouble_texts(new, HpaMemory(NOW), decided(new), NOW)
    assert "A new Pod has a sample only once" in notes(new)
