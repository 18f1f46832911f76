from cockpit.kube.metrics import Samples
from cockpit.model.autoscaler import Reading, Sample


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
