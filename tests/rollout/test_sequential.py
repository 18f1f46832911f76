from random import Random

from cockpit.analysis.sequential import is_above, is_below, requests_needed


def first_yes(test, loss, limit, seed, requests=1500):
    """It looks after every request."""
    random, lost = Random(seed), 0
    for number in range(1, requests + 1):
        failed = random.random() < loss
        lost += failed
        if (failed or test is is_below) and test(lost, number, limit):
            return number
    return None


def test_looking_again_and_again_at_a_loss_on_the_limit_raises_hardly_any_alarm():
    assert sum(bool(first_yes(is_above, 0.02, 0.02, seed)) for seed in range(1000)) <= 2


def test_nor_does_it_pass_such_a_loss_more_than_one_time_in_twenty():
    assert sum(bool(first_yes(is_below, 0.02, 0.02, seed, 600)) for seed in range(400)) <= 20


def test_a_loss_of_a_third_is_caught_within_seconds():
    assert max(first_yes(is_above, 1 / 3, 0.01, seed) for seed in range(200)) < 60


def test_one_lost_request_is_no_alarm_unless_none_is_allowed():
    assert not is_above(1, 1, 0.01) and is_above(1, 10_000, 0)
    assert not is_below(1, 10_000, 0) and is_below(0, requests_needed(0), 0)


def test_the_requests_needed_are_no_fewer_than_a_single_look_takes():
    for limit in (0.001, 0.01, 0.05):
        assert 3 / limit < requests_needed(limit) < 4 / limit
        assert not is_below(0, requests_needed(limit) - 1, limit)
