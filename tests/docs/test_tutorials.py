"""Each tutorial does what its page says."""

import re

import pytest

from tests.docs.tutorial import FOLDER, follow_all, is_shown_in, steps_of

NAMES = ("operator", "teacher", "student")


@pytest.mark.cluster
async def test_the_tutorials_can_be_followed():
    await follow_all()


def test_every_tutorial_is_followed_and_every_picture_is_drawn():
    assert {page.stem for page in FOLDER.glob("*.md")} == set(NAMES)
    drawn = {text for name in NAMES for kind, text in steps_of(name) if kind == "picture"}
    assert drawn == {picture.name for picture in FOLDER.glob("*.svg")}


def test_no_picture_shows_a_path_or_fetches_a_font():
    for picture in FOLDER.parent.rglob("*.svg"):
        assert not re.search(r"/(tmp|home|root|work|Users)/|url\(\"?http", picture.read_text("utf-8")), (
            picture
        )


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("web 2 26s", "web   2   1m3s\n", True),
        ("web 2 26s", "web 3 26s", False),
        ("first\n...\nlast", "first\nsecond\nlast", True),
        ("first\n...\nlast", "last\nfirst", False),
        ("first", "first\nan error", False),
    ],
)
def test_shown_output_may_differ_only_in_spacing_ages_and_what_it_leaves_out(shown, printed, same):
    assert is_shown_in(shown, printed) is same
