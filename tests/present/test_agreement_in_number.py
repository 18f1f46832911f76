import pytest

from cockpit.model.text import agreeing
from cockpit.present.words.window import moves_text


@pytest.mark.parametrize(
    ("part", "whole", "verb"), [(0, 1, "is"), (1, 1, "is"), (1, 3, "is"), (0, 3, "are"), (2, 3, "are")]
)
def test_the_verb_of_a_share_is_singular_if_either_number_is_one(part, whole, verb):
    assert agreeing(part, whole, "is", "are") == verb


@pytest.mark.parametrize(
    ("moved", "again", "text"),
    [
        (1, 0, "1 Pod moves."),
        (1, 1, "1 Pod moves, probably more than once."),
        (3, 1, "3 Pods move, and 1 will probably move again."),
    ],
)
def test_a_plan_says_how_many_pods_move_and_how_many_move_again(moved, again, text):
    assert moves_text(moved, again) == text
