from cockpit.present.arrangement import Need, Row, heights
from cockpit.present.panes.view import ENDLESS

ROWS = [Row({"chart": 1}), Row({"list": 1}), Row({"log": 1}, 0.5)]


def test_spare_lines_go_to_the_panes_that_can_use_them():
    needs = {"chart": Need(3, 8, ENDLESS), "list": Need(3, 6), "log": Need(2, 4, ENDLESS)}
    assert heights(ROWS, needs, 45) == [26, 6, 13]


def test_a_long_list_shares_the_screen_with_the_chart():
    needs = {"chart": Need(3, 8, ENDLESS), "list": Need(3, 9, 491), "log": Need(2, 4, ENDLESS)}
    assert heights(ROWS, needs, 45) == [18, 18, 9]


def test_every_pane_keeps_its_answer_on_a_small_screen():
    needs = {"chart": Need(1, 8, ENDLESS), "list": Need(2, 9, 491), "log": Need(1, 4, ENDLESS)}
    assert heights(ROWS, needs, 4) == [1, 2, 1]
