from cockpit.system.progress import Activity, counted, listening
from cockpit.system.tasks import in_thread


def test_with_no_listener_the_items_pass_through():
    assert list(counted("abc", "Spelling")) == ["a", "b", "c"]


async def test_a_listener_hears_the_outermost_loop_of_another_thread():
    def work():
        return [
            activity.count_text()
            for _ in counted(["only"], "Alone")
            for _ in counted("ab", "Planning")
            for _ in counted("xy", "Sampling")
        ]

    with listening(activity := Activity(print)):
        assert await in_thread(work) == ["Planning, 1 of 2"] * 2 + ["Planning, 2 of 2"] * 2
        assert activity.count_text() == ""


def test_a_loop_that_is_left_early_is_no_longer_counted():
    with listening(activity := Activity(print)):
        for _ in counted(range(5000), "Searching"):
            assert activity.count_text() == "Searching, 1 of 5,000"
            break
        assert activity.count_text() == ""
