"""The helpers that every sentence shares."""

import pytest

from cockpit.model.errors import unknown
from cockpit.model.text import count, listing, plural


@pytest.mark.parametrize(
    ("names", "text"),
    [("", ""), ("a", "a"), ("ab", "a and b"), ("abc", "a, b and c"), ("abcde", "a, b, c and 2 more")],
)
def test_a_list_reads_as_english(names, text):
    assert listing(names) == text


def test_a_list_can_be_whole_and_offer_a_choice():
    assert listing(range(1, 6), None, "or") == "1, 2, 3, 4 or 5"


def test_words_agree_with_their_number():
    assert [count(n, "Pod") for n in (0, 1, 1200)] == ["0 Pods", "1 Pod", "1,200 Pods"]
    assert [count(n, "Pod is", "Pods are") for n in (1, 2)] == ["1 Pod is", "2 Pods are"]
    assert [plural(n, "it", "them") for n in (1, 2)] == ["it", "them"]


@pytest.mark.parametrize(
    ("known", "hint"),
    [
        ([], "There are none."),
        (["api"], "The only one is api."),
        (["db", "api", "cart"], "Choose from api, cart and db."),
        (["api", "shop"], "Did you mean shop?"),
    ],
)
def test_a_wrong_name_is_answered_with_the_right_ones(known, hint):
    told = unknown("workload", "shpo", known, "namespace a")
    assert str(told) == f'there is no workload "shpo" in namespace a. {hint}'
