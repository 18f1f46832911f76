from cockpit.kube.metrics import Samples
from cockpit.model.autoscaler import Reading, Sample


def after(*values, window=15):
    samples = Samples()
    news = [samples.differ({"cpu": Reading({"web": Sample(value, 0, window)})}) for value in values]
    return news, samples.due()


def test_the_poll_rests_only_after_a_scrape():
    assert after(1, 1, 2) == ([True, False, True], False)
    assert after(1, 1, 1) == ([True, False, False], True)


def test_a_source_that_changes_all_the_time_or_has_no_window_is_always_polled():
    assert after(1, 2, 3)[1]
    assert after(1, 1, 2, window=0)[1]
