import math
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit.analysis.loss import added, cause_of, latency_bucket, percentiles, wilson
from cockpit.model.history import Entry, Happened
from cockpit.model.pod import Pod
from cockpit.model.probing import Burst, Counts, NodeTest, Outcome, Result
from cockpit.present.words.loss import cause_text, loss_text


@pytest.mark.parametrize(
    ("lost", "requests", "text"),
    [
        (5, 2049, "5 of 2,049 (0.24%, likely 0.10% to 0.57%)"),
        (29, 1569, "29 of 1,569 (1.85%, likely 1.29% to 2.64%)"),
        (0, 472, "0 of 472 (likely below 0.81%)"),
        (0, 1_000_000, "0 of 1,000,000 (likely below 0.0004%)"),
        (0, 0, "no requests yet"),
    ],
)
def test_loss_is_given_with_its_interval(lost, requests, text):
    assert loss_text(Counts({Outcome.OK: requests - lost, "timeout": lost})) == text


def explained(burst, timeline, node_tests):
    return cause_text(replace(burst, cause=cause_of(burst, timeline, node_tests)))


@given(st.integers(1, 10**6), st.integers(1, 10**6))
def test_the_bounds_are_where_the_score_test_begins_to_reject(lost, served):
    requests = lost + served
    for bound in wilson(lost, requests):
        score = abs(lost / requests - bound) / math.sqrt(bound * (1 - bound) / requests)
        assert score == pytest.approx(1.96, abs=1e-3)


@given(st.lists(st.floats(1e-4, 10), min_size=1))
def test_percentiles_are_near_the_exact_ones(latencies):
    found = percentiles(Counter(map(latency_bucket, latencies)))
    for rank in (50, 95, 99):
        exact = sorted(latencies)[-(-len(latencies) * rank // 100) - 1]
        assert found[f"p{rank}"] == pytest.approx(exact * 1000, rel=0.016)


def test_a_version_that_differs_in_every_reply_takes_bounded_room():
    counts = added(Counts(), (Result(0, Outcome.OK, detail=str(number)) for number in range(1000)))
    assert len(counts.versions) == 25 and sum(counts.versions.values()) == 1000


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (50, "unexplained"),
        (99.7, "just as a began terminating (no preStop)"),
        (100.2, "0.2 s after a began terminating (no preStop)"),
        (103.5, "0.5 s after b restarted"),
        (120, "unexplained"),
        (210, "while node w was down and its Pods were still in the Service"),
        (260, "unexplained"),
    ],
)
def test_a_burst_is_tied_to_the_nearest_event_that_can_cost_requests(start, cause):
    timeline = [
        Entry(100, Happened.POD_TERMINATING, Pod("a")),
        Entry(103, Happened.POD_RESTARTED, Pod("b")),
        Entry(120, Happened.POD_CREATED, Pod("c")),
    ]
    outages = [NodeTest("w", 200, dead_endpoints=1, unrouted=245), NodeTest("empty", 40)]
    assert explained(Burst(start, start, Counts()), timeline, outages) == cause


def test_a_node_that_someone_else_stopped_is_blamed_once_it_is_noticed():
    noticed = [Entry(150, Happened.NODE_NOT_READY, "w")]
    assert (
        explained(Burst(102, 150, Counts()), noticed, []) == "from 48 s before node w was reported NotReady"
    )
    assert explained(Burst(20, 21, Counts()), noticed, []) == "unexplained"
