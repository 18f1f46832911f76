from dataclasses import replace

import pytest

from cockpit.kube.metrics import Samples, next_request
from cockpit.model.autoscaler import Reading, Sample
from tests.analysis.hpa.build import NOW, inputs, status


def polled(source):
    """The seconds of a minute in which a poll is made, and those in which it brings news."""
    samples, polls, news = Samples(), [], []
    for now in range(100, 160):
        if samples.due(now):
            polls.append(now)
            news += [now] if samples.differ({"cpu": Reading(source(now))}, now) else []
    return polls, news


def scraped(now, window=15):
    return {"web": Sample(1, now // 15 * 15, window)}


def test_the_poll_rests_between_scrapes_and_misses_none():
    polls, news = polled(scraped)
    assert news == [100, 105, 120, 135, 150]
    assert len(polls) < 25


def test_a_pod_that_leaves_is_not_taken_for_a_scrape():
    _, news = polled(lambda now: scraped(now) | ({"old": Sample(1, 90, 15)} if now < 103 else {}))
    assert news == [100, 103, 105, 120, 135, 150]


def test_a_source_that_changes_all_the_time_or_has_no_window_is_always_polled():
    assert len(polled(lambda now: {"web": Sample(1, now, 60)})[0]) == 60
    assert len(polled(lambda now: scraped(now, window=0))[0]) == 60


@pytest.mark.parametrize("opened", range(15))
@pytest.mark.parametrize("clock_offset", [0, 100])
def test_an_adapter_is_asked_once_for_each_reconcile_and_shortly_before_it(opened, clock_offset):
    hpa = inputs([50], status=status(1, 1, 50, written=NOW + clock_offset))
    hpa, asked = replace(hpa, clock_offset=clock_offset), [NOW + 1 + opened]
    for now in range(asked[0], NOW + 300):
        if now >= next_request(hpa, asked[-1]):
            asked.append(now)
    # The controller reconciles at NOW + 0.5, and every 15 s from then.
    assert asked[1:] == list(range(NOW + 28, NOW + 300, 15))
