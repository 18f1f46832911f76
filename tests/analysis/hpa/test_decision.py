"""One reconcile: known values, and the invariants."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit.decode.autoscalers import _approximate
from cockpit.model.autoscaler import Behavior, Metric, Rules, Sample, ScalingPolicy
from cockpit.model.pod import Container, PodSpec
from cockpit.model.scaling import TimedCount
from cockpit.model.workload import Condition
from tests.analysis.hpa.build import APP, CPU, NOW, PENDING, QUEUE, decided, inputs, status, with_reading

STARTING = {"started": NOW - 20, "readiness": "False"}


@pytest.mark.parametrize(
    ("count", "percent", "expected"),
    [(3, 54, 3), (3, 57, 4), (3, 40, 3), (2, 72, 3), (4, 38, 4), (4, 90, 6), (6, 20, 3)],
)
def test_the_textbook_values(count, percent, expected):
    assert decided(inputs([percent] * count, low=2, high=6)).replicas == expected


@pytest.mark.parametrize(
    ("base", "recommendation", "replicas", "code"),
    [
        (inputs([187] * 3, high=6), 12, 6, "TooManyReplicas"),
        (inputs([187] * 3, high=10), 12, 6, "ScaleUpLimit"),
        (inputs([187] * 3, high=10, behavior=Behavior()), 12, 7, "ScaleUpLimit"),
        (inputs([400] * 3, high=6), 24, 6, "TooManyReplicas"),
        (inputs([400], high=10), 8, 4, "ScaleUpLimit"),
        (inputs([400], high=10, behavior=Behavior()), 8, 5, "ScaleUpLimit"),
        (inputs([80, 80, PENDING, PENDING]), 4, 4, "DesiredWithinRange"),
        (inputs([10, 10, 10, None]), 3, 3, "DesiredWithinRange"),
        (inputs([20, 20, 20, PENDING]), 2, 2, "DesiredWithinRange"),
        (inputs([40] * 6, current=4), 5, 5, "DesiredWithinRange"),
        (inputs([1] * 4, low=2), 1, 2, "TooFewReplicas"),
        (inputs([400], current=0), None, 0, "ScalingDisabled"),
        (inputs([50] * 8, high=6), None, 6, "AboveMaximum"),
        (inputs([50], low=3), None, 3, "BelowMinimum"),
        (replace(inputs([400]), rivals=("twin",)), None, 1, "AmbiguousSelector"),
        (replace(inputs([400]), workload=None), None, 0, "FailedGetScale"),
    ],
)
def test_traced_cases(base, recommendation, replicas, code):
    decision = decided(base)
    assert (decision.recommendation, decision.replicas, decision.code) == (recommendation, replicas, code)


def test_starting_pods_damp_a_scale_up():
    decision = decided(inputs([120, (300, STARTING), (300, STARTING)], metric=replace(CPU, target=60)))
    assert decision.replicas == 3
    assert [row.why for row in decision.winner.rows] == ["", "starting, not Ready", "starting, not Ready"]


@pytest.mark.parametrize(("total", "expected"), [(41, 10), (45, 12)])
def test_an_external_average(total, expected):
    base = with_reading(inputs([None] * 10, metric=QUEUE), QUEUE, total=total * 1000)
    assert decided(base).replicas == expected


def test_floats_round_as_the_controllers_do():
    assert decided(inputs([14] * 25)).recommendation == 8
    assert decided(inputs([290] * 7, metric=replace(CPU, target=70))).recommendation == 30
    assert "= 7.0000000000000009, rounded up to 8" in decided(inputs([14] * 25)).reason
    paced = Behavior(Rules((ScalingPolicy("Percent", 10, 15),)), Rules((ScalingPolicy("Percent", 80, 15),)))
    assert decided(inputs([100] * 50, behavior=paced)).replicas == 56
    assert decided(inputs([1] * 10, behavior=paced)).replicas == 1
    assert _approximate("350m") == 350 * 1e-3 != 0.35


@pytest.mark.parametrize(("minor", "percent", "expected"), [(32, 55, 11), (33, 55, 10), (32, 45, 10)])
def test_the_edge_of_the_tolerance_depends_on_the_version(minor, percent, expected):
    assert decided(inputs([percent] * 10, minor=minor)).replicas == expected


@pytest.mark.parametrize(("percent", "expected"), [(52, 11), (36, 10), (34, 7)])
def test_a_tolerance_for_each_direction(percent, expected):
    behavior = Behavior(replace(Behavior().up, tolerance=0.01), replace(Behavior().down, tolerance=0.3))
    assert decided(inputs([percent] * 10, behavior=behavior, minor=35)).replicas == expected


def test_which_requests_count():
    def value(spec, minor=34):
        return decided(inputs([(100, {"spec": spec})], minor=minor)).proposals[0].value

    assert value(PodSpec((Container("proxy", requests={"cpu": 100}, role="sidecar"), APP))) == 50
    assert value(PodSpec((Container("setup", requests={"cpu": 900}, role="init"), APP))) == 100
    assert value(PodSpec((APP,), pod_requests={"cpu": 400})) == 25
    assert value(PodSpec((APP,), pod_requests={"cpu": 400}), minor=33) == 100


@pytest.mark.parametrize(("minor", "fails"), [(32, True), (33, False), (34, False), (35, True)])
def test_a_pod_without_the_named_container(minor, fails):
    metric = Metric("ContainerResource", "cpu", "Utilization", 50, container="app")
    base = inputs([50, (None, {"spec": PodSpec((Container("other"),))})], metric=metric, minor=minor)
    base = with_reading(base, metric, samples={"web-0": Sample(50, NOW)}, without_container=("web-1",))
    assert (decided(base).code == "FailedGetContainerResourceMetric") == fails


@pytest.mark.parametrize(("minor", "by_hpa", "expected"), [(35, False, 3), (36, False, 0), (36, True, 3)])
def test_waking_from_zero(minor, by_hpa, expected):
    asleep = replace(status(0, 0, 0), conditions={"ScaledToZero": Condition(str(by_hpa))})
    base = inputs([], low=0, metric=QUEUE, minor=minor, status=asleep)
    assert decided(with_reading(base, QUEUE, total=9000)).replicas == expected


def test_a_failed_metric_blocks_only_a_scale_down():
    down, up = (decided(with_reading(inputs([percent] * 4), QUEUE)) for percent in (10, 70))
    assert (down.replicas, down.recommendation, down.code) == (4, None, "FailedGetExternalMetric")
    assert up.replicas == 6


def test_an_old_spike_pushes_only_without_behavior():
    spike = (TimedCount(NOW - 15, 24),)
    assert decided(inputs([10] * 6), recommendations=spike).replicas == 12
    assert decided(inputs([10] * 6, behavior=Behavior()), recommendations=spike).replicas == 6


def test_a_policy_counts_earlier_rescales_until_its_period_ends():
    base = inputs([200] * 4, behavior=Behavior(up=Rules((ScalingPolicy("Pods", 2, 60),))))
    assert decided(base, added=(TimedCount(NOW - 45, 2),)).replicas == 4
    assert decided(base, added=(TimedCount(NOW - 60, 2),)).replicas == 6


usages = st.integers(0, 600)
states = st.sampled_from([{}, STARTING, {"phase": "Pending"}, {"phase": "Failed"}, {"deletion": NOW}])
pods = st.lists(st.tuples(st.none() | usages, states), max_size=12)
policies = st.builds(
    ScalingPolicy, st.sampled_from(["Pods", "Percent"]), st.integers(1, 200), st.integers(1, 120)
)
rules = st.builds(
    Rules,
    st.lists(policies, min_size=1, max_size=3).map(tuple),
    st.sampled_from(["Max", "Min", "Disabled"]),
    st.none() | st.integers(0, 300),
)
behaviors = st.builds(Behavior, rules, rules)
records = st.lists(st.builds(TimedCount, st.integers(NOW - 400, NOW - 15), st.integers(0, 30))).map(tuple)
counts = st.integers(1, 15)


@given(pods, counts, counts, counts, st.none() | behaviors, records, records, records)
def test_stays_within_bounds(pods, current, one, other, behavior, history, added, removed):
    low, high = sorted((one, other))
    base = inputs(pods, current, low, high, behavior=behavior)
    assert low <= decided(base, recommendations=history, added=added, removed=removed).replicas <= high


@given(pods, usages, counts)
def test_the_second_pass_never_moves_against_the_first(pods, usage, current):
    decision = decided(inputs([usage, None, *pods], current))
    assert (decision.recommendation - current) * (decision.winner.value - CPU.target) >= 0


@given(pods, usages, counts, behaviors, records, records, records)
def test_behavior_only_ever_holds_back(pods, usage, current, behavior, history, added, removed):
    base = inputs([usage, *pods], current, behavior=behavior)
    decision = decided(base, recommendations=history, added=added, removed=removed)
    assert min(current, decision.recommendation) <= decision.replicas <= max(current, decision.recommendation)
    if (behavior.up if decision.recommendation > current else behavior.down).select == "Disabled":
        assert decision.replicas == current
