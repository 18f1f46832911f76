"""`cockpit lab --estate` beside the lab's other flags. The operator's tutorial tests the estate itself."""

from cockpit.cli.main import parse
from tests.support import cockpit


def test_a_lab_with_no_screen_may_have_the_estate():
    assert parse(["lab", "--headless", "--estate", "--keep", "course"]).estate


async def test_a_copy_of_a_cluster_gets_no_estate(tmp_path):
    ran = await cockpit("lab", "--headless", "--estate", "-f", tmp_path / "prod.json")
    assert (ran.code, "leave out --estate or -f" in ran.err) == (2, True)
